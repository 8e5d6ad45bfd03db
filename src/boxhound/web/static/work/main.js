// A worker's visit: join, read the instructions, pass the quiz, then one task after another.

import { api, state } from "../api.js";
import { button, counted, h, openDialog, show, toast, waiting } from "../dom.js";
import { askQuiz, instructions } from "./briefing.js";
import { boxTask } from "./boxes.js";
import { openFeedback } from "./feedback.js";
import { gridTask } from "./grid.js";
import { patiently, resend, send } from "./line.js";

const [main, help, status] = ["main", "#help", "#status"].map((each) => document.querySelector(each));
const notice = (title, ...children) => show(main, h("div", { class: "notice" }, h("h2", {}, title), children));
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
let inHand = null;

async function join() {
  const query = new URLSearchParams(location.search);
  const [participant, study, session] = ["PROLIFIC_PID", "STUDY_ID", "SESSION_ID"].map((key) => query.get(key) ?? "");
  const enter = (name) =>
    patiently("POST", "work/join", { invitation: location.hash.slice(1), name, participant, study, session });
  // Someone who is coming back, or comes from Prolific, needs no name.
  try {
    return await enter("");
  } catch (error) {
    if (error.status !== 422) throw error;
  }
  const name = h("input", { id: "names", required: true, pattern: ".*\\S.*", maxlength: 80, autocomplete: "name" });
  const fields = [h("label", { for: "names" }, "Your name"), name, h("button", { class: "primary large" }, "Join")];
  await new Promise((resolve) => {
    const onsubmit = (event) => (event.preventDefault(), resolve());
    show(
      main,
      h("form", { class: "start", onsubmit }, h("h1", {}, "Help to teach a detector"), h("fieldset", {}, fields)),
    );
    name.focus();
  });
  await enter(name.value);
}

async function brief(again) {
  const me = await patiently("GET", "work/me");
  state.classes = me.classes;
  if (!again && (me.quiz.length || (!me.done && me.classes.length))) {
    await new Promise((resolve) => {
      const go = button(me.quiz.length ? "Continue" : "Start", resolve, { class: "primary large" });
      show(main, h("div", { class: "page" }, h("h1", {}, "Instructions"), instructions(me), go));
    });
  }
  if (!again && me.quiz.length) await askQuiz(main, me);
  // They never take the focus from a click, so Enter still submits.
  const quiet = { class: "quiet", onmousedown: (event) => event.preventDefault() };
  show(
    help,
    button("Instructions", () => openDialog("Instructions", h("div", { class: "stack" }, instructions(me))), quiet),
    button("Comment", () => openFeedback(inHand), quiet),
  );
}

function finish({ done, code, completion }) {
  const link = h("a", { class: "button primary", href: completion }, "Return to Prolific");
  notice(
    "Thank you",
    h("p", {}, done ? `${counted(done, "answer")} saved. There is no more to do.` : "There is nothing to do just now."),
    code && [h("p", {}, "Your completion code is"), h("code", { id: "code" }, code), link],
  );
}

async function work() {
  for (;;) {
    const next = await patiently("POST", "work/next");
    status.textContent = `${next.done}${next.quota ? ` of ${next.quota}` : ""} done`;
    if (next.state === "finished") return finish(next);
    if (next.state === "quiz") await brief();
    else if (next.state === "wait") {
      show(main, waiting("Waiting for the next image. You can leave this page open, or come back later."));
      await pause(2);
    } else await attempt(next.task);
  }
}

async function attempt(task) {
  if (String(task.classes) !== String(state.classes.map(({ id }) => id))) await brief(true);
  const over = new AbortController();
  const answer = await new Promise((resolve) => {
    inHand = { token: task.token, skip: () => resolve(null) };
    (task.kind === "grid" ? gridTask : boxTask)(main, task, over.signal, resolve);
  });
  over.abort();
  inHand = null;
  main.firstElementChild.inert = true; // it stays in view until the next task has loaded
  const path = `work/tasks/${task.token}`;
  const sending = answer?.unpicturable
    ? patiently("POST", "work/comments", { kind: "unpicturable", task: task.token })
    : answer
      ? send(path, answer)
      : patiently("POST", `${path}/skip`);
  await sending.catch((error) => {
    if (error.status === 403) throw error;
    if (answer || error.status !== 404) toast(error.message, "error");
  });
}

addEventListener("hashchange", () => location.reload());
try {
  await join();
  await resend();
  await brief();
  await work();
} catch (error) {
  notice("Sorry", h("p", { role: "alert" }, error.message));
}
