// What a worker reads before starting, and the quiz on it.

import { classOf } from "../api.js";
import { h, show } from "../dom.js";
import { patiently } from "./line.js";

const HOW = {
  boxes: [
    "Put a tight box around each one: click it, or drag around it. Box what can be seen, even if it is cut off.",
    "Dashed boxes are suggestions, and some are wrong. Select one and press Delete, or drag its edges.",
    "Press Enter when the boxes are right, or N if there is none.",
  ],
  grid: ["In a grid, click every image that shows one, however small, and then press Enter."],
};

export function instructions({ classes, instructions: own, task, quota }) {
  const about = ({ id, name, description, definition, wikipedia, examples }) =>
    h(
      "section",
      { class: "sheet stack" },
      h("h2", {}, `Find: ${name}`),
      [description, definition].map((text) => text && h("p", {}, text)),
      examples > 0 &&
        h(
          "div",
          { class: "examples" },
          Array.from({ length: examples }, (_, at) =>
            h("img", { src: `api/work/examples/${id}/${at}`, alt: `Example of ${name}` }),
          ),
        ),
      h(
        "a",
        { class: "link", href: wikipedia, target: "_blank", rel: "noopener noreferrer" },
        "Look it up in Wikipedia",
      ),
    );
  const lines = [
    ...(HOW[task] ?? Object.values(HOW).flat()),
    "Some tasks check your care. If one makes no sense, or you know this subject well, say so under Comment.",
    quota > 0 && `There are up to ${quota} tasks.`,
  ];
  return [
    own && h("p", { class: "verdict own" }, own),
    classes.map(about),
    h(
      "ul",
      {},
      lines.map((line) => line && h("li", {}, line)),
    ),
  ];
}

/** Resolves once every question has its right answer. */
export function askQuiz(main, { quiz }) {
  const problem = h("p", { class: "problem", role: "alert" });
  const question = ({ class_id: id, choices }) =>
    h(
      "fieldset",
      { class: "sheet stack" },
      h("h2", {}, `What does “${classOf(id).name}” mean here?`),
      choices.map((text) =>
        h("label", { class: "row" }, h("input", { type: "radio", name: id, value: text, required: true }), text),
      ),
    );
  return new Promise((resolve, reject) => {
    async function check(event) {
      event.preventDefault();
      const { wrong } = await patiently("POST", "work/quiz", Object.fromEntries(new FormData(event.target)));
      if (!wrong.length) return resolve();
      const meanings = wrong.map(classOf).map(({ name, definition }) => `“${name}” means: ${definition}.`);
      problem.textContent = `Not quite. ${meanings.join(" ")}`;
    }
    const onsubmit = (event) => check(event).catch(reject);
    const go = h("button", { class: "primary large" }, "Start");
    show(main, h("form", { class: "page", onsubmit }, h("h1", {}, "A quick check"), quiz.map(question), problem, go));
  });
}
