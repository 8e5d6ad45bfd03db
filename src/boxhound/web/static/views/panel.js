// The controls around the stage.

import { classOf } from "../api.js";
import { creditLine } from "../crawl.js";
import { button, counted, h, kbd } from "../dom.js";

/** A button that runs the command for `key`. It never takes the focus from a click, so Enter still accepts. */
const control = (run, text, key, attributes = {}) =>
  button([h("span", {}, text), kbd(key)], () => run(key.toLowerCase()), {
    onmousedown: (event) => event.preventDefault(),
    ...attributes,
  });

const pressed = (on) => ({ "aria-pressed": String(Boolean(on)) });

export function sidePanel({ sheet, classId, tool }, run) {
  if (!sheet) return [];
  const { task, boxes, selected, crowded } = sheet;
  const classButton = (id, at) => {
    const { name, description, colour } = classOf(id);
    const count = boxes.filter((box) => box.class_id === id).length;
    const badge = h("span", { class: "tally" }, crowded.includes(id) ? `${count}+` : count || "");
    return button(
      [
        h("span", { class: "swatch" }),
        h("span", { class: "name" }, name, description && h("small", {}, description)),
        badge,
        at < 10 && kbd((at + 1) % 10),
      ],
      () => run("class", id),
      {
        class: "class",
        style: { "--colour": colour },
        onmousedown: (event) => event.preventDefault(),
        ...pressed(id === classId),
      },
    );
  };
  const flag = (text, key, name) => control(run, text, key, { disabled: !selected, ...pressed(selected?.[name]) });
  const section = (title, ...children) => h("section", {}, h("h3", {}, title), children);
  return [
    h("section", { class: "classes" }, h("h3", {}, "Classes"), task.classes.map(classButton)),
    section(
      "This image",
      control(run, "Too many to box", "M", pressed(crowded.includes(classId))),
      control(run, "Clear suggestions", "C", { disabled: !boxes.some((box) => box.score !== undefined) }),
    ),
    section(
      "Selected box",
      flag("Truncated", "T", "truncated"),
      flag("Unusual", "U", "unusual"),
      control(run, "Remove", "Del", { disabled: !selected }),
    ),
    section(
      "Tools",
      control(run, "Draw over boxes", "D", pressed(tool === "draw")),
      control(run, "Extreme points", "E", pressed(tool === "points")),
      control(run, "Fit image", "F"),
      control(run, "All keys", "?"),
    ),
  ];
}

export function actionBar({ sheet, points }, deck, run) {
  const [count, off] = [sheet?.boxes.length ?? 0, { disabled: !sheet }];
  const verb = sheet?.answered ? "Save" : "Accept";
  const accept =
    count || sheet?.crowded.length || !sheet ? `${verb} ${counted(count, "box", "boxes")}` : `${verb} as empty`;
  return [
    h(
      "div",
      { class: "row" },
      control(run, "Back", "B", { disabled: !deck?.canGoBack && !deck?.single }),
      control(run, "Undo", "Z", { disabled: !deck?.canUndo && !sheet?.edits.length && !points.length }),
    ),
    h(
      "div",
      { class: "row" },
      control(run, "Skip", "S", off),
      control(run, "None here", "N", off),
      control(run, sheet ? accept : verb, "Enter", { class: "primary", id: "accept", ...off }),
    ),
  ];
}

export const credit = ({ sheet }) => sheet?.task.credit && creditLine(sheet.task.credit);

export function prompt({ sheet, tool, points }) {
  if (!sheet) return [];
  const { task, answered } = sheet;
  const asked = task.classes.filter((id) => answered || !task.answered.includes(id)).map((id) => classOf(id).name);
  const things = asked.length > 3 ? "object of these classes" : new Intl.ListFormat("en").format(asked);
  const hint =
    tool === "points"
      ? `Click the top, bottom, leftmost and rightmost points: ${points.length} of 4.`
      : answered
        ? "Answered before. Save to keep your changes."
        : task.unlearned?.length
          ? "Drag around each one. Suggestions begin once a class has its first few boxes."
          : "Click an object, or drag around it. Dashed boxes are suggestions.";
  return [
    h("strong", {}, `Box every ${things}`),
    h("span", { class: "muted hint" }, hint),
    h("span", { class: "muted", id: "image-name" }, task.name),
  ];
}
