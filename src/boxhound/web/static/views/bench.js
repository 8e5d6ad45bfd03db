// The labelling bench: ties a deck of images, the editor and the keys together. The owner and workers share it.

import { state } from "../api.js";
import { h, reporting, show, toast } from "../dom.js";
import { Editor } from "../editor/editor.js";
import { actionBar, credit, prompt, sidePanel } from "./panel.js";
import { showShortcuts } from "./shortcuts.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const REPEATABLE = new Set([...Object.keys(ARROWS), "+", "=", "-", "[", "]"]);

/** `idleNotice(deck)` is shown while there is no image. `open(deck)` shows a deck's current one. */
export function bench(signal, idleNotice) {
  const parts = ["prompt", "credit", "panel", "actions", "cover"];
  const [title, origin, panel, bar, notice] = parts.map((name) => h("div", { class: name }));
  const editor = new Editor(render);
  let deck = null;
  let drawn = "";

  function render() {
    const { sheet, classId, tool, points } = editor;
    const { selected, boxes, crowded, edits, answered } = sheet ?? {};
    const flags = selected && [selected.class_id, selected.truncated, selected.unusual];
    const idle = !sheet && [deck?.finished, state.skipped, state.away, state.activity?.[0]];
    // Buttons are replaced only when they differ, since that would swallow a click under way.
    const look = JSON.stringify([
      sheet?.task.id,
      classId,
      tool,
      points.length,
      flags,
      boxes?.length,
      crowded,
      edits?.length,
      answered,
      idle,
      deck?.canUndo,
      state.classes,
    ]);
    if (look === drawn) return;
    drawn = look;
    show(title, prompt(editor));
    show(origin, credit(editor));
    show(panel, sidePanel(editor, run));
    show(bar, actionBar(editor, deck, run));
    show(notice, !sheet && idleNotice(deck));
  }

  function run(key, value) {
    if (!deck) return;
    const { sheet, view } = editor;
    const undo = () =>
      editor.points.pop() ? null : sheet?.edits.length ? sheet.restore(sheet.edits.pop()) : deck.undo();
    const remove = () => sheet.remove((box) => box === sheet.selected);
    const always = { b: () => deck.back(), z: undo, "?": showShortcuts };
    const onImage = sheet && {
      enter: () => (editor.points.length ? toast("Finish the four points, or press Esc.") : deck.accept()),
      n: () => deck.none(),
      s: () => deck.skip(),
      m: () => sheet.toggleCrowded(editor.classId),
      c: () => sheet.remove((box) => box.score !== undefined),
      t: () => sheet.change({ truncated: !sheet.selected?.truncated }),
      u: () => sheet.change({ unusual: !sheet.selected?.unusual }),
      d: () => editor.chooseTool("draw"),
      e: () => editor.chooseTool("points"),
      f: () => view.fit(),
      h: () => (editor.peeking = true),
      " ": () => (editor.panning = true),
      "+": () => view.zoom(1.4),
      "=": () => view.zoom(1.4),
      "-": () => view.zoom(1 / 1.4),
      "[": () => editor.selectNext(-1),
      "]": () => editor.selectNext(1),
      del: remove,
      delete: remove,
      backspace: remove,
      escape: () => editor.escape(),
      class: () => editor.chooseClass(value),
    };
    let command = always[key] ?? onImage?.[key];
    const numbered = /^\d$/.test(key) && sheet?.task.classes[(Number(key) + 9) % 10];
    if (numbered) command = () => editor.chooseClass(numbered);
    if (sheet && key in ARROWS) {
      const [x, y] = ARROWS[key];
      command = () => (sheet.selected ? editor.nudge(x, y) : view.zoomed && view.pan(-60 * x, -60 * y));
    }
    reporting(() => command?.())();
    editor.changed();
    return Boolean(command);
  }

  function keyDown(event) {
    const key = event.key.toLowerCase();
    const forControl = event.target.closest("button, a") && (key === "enter" || key === " ");
    const withModifier = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
    if (forControl || withModifier || document.querySelector("dialog") || (editor.dragging && key !== "escape")) return;
    // A key held down must not answer for images that nobody saw.
    if ((event.repeat && !REPEATABLE.has(key)) || run(key)) event.preventDefault();
  }

  function letGo() {
    editor.peeking = editor.panning = false;
    editor.changed();
  }

  function open(given) {
    deck = given;
    editor.open(deck.current);
  }

  addEventListener("keydown", keyDown, { signal });
  addEventListener("keyup", ({ key }) => " hH".includes(key) && letGo(), { signal });
  addEventListener("blur", letGo, { signal });
  render();
  return { element: h("div", { class: "labelling" }, title, editor.stage, notice, origin, panel, bar), open, render };
}
