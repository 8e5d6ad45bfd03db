// Turn mouse, pen and touch input on the stage into edits.

import { area, around, edgesAt, holds, moved, resized, windowsAt } from "./geometry.js";
import { removeSpot } from "./overlay.js";

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const middle = (a, b) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });
const reachOf = (event) => (event.pointerType === "touch" ? 16 : 7);
const CURSORS = { x1: "ew", x2: "ew", y1: "ns", y2: "ns", x1y1: "nwse", x2y2: "nwse", x1y2: "nesw", x2y1: "nesw" };

export function listenForGestures(editor) {
  const { stage, view } = editor;
  const down = new Map();
  let gesture = null;

  /** What a press here would take hold of. */
  function target(event) {
    const { sheet } = editor;
    const at = view.onStage(event);
    const [point, reach] = [view.toImage(at), reachOf(event)];
    if (editor.tool !== "select" || event.shiftKey) return {};
    if (sheet.selected && distance(at, removeSpot(view, sheet.selected)) < reach + 4) return { remove: sheet.selected };
    const near = sheet.boxes.filter((box) => holds(box, point, reach / view.scale)).sort((a, b) => area(a) - area(b));
    const onEdge = (box) => edgesAt(box, point, reach / view.scale);
    const box = near.includes(sheet.selected) && onEdge(sheet.selected).length ? sheet.selected : near[0];
    return box ? { box, edges: onEdge(box) } : {};
  }

  function begin(event, start) {
    const { sheet } = editor;
    const { box, edges, remove } = target(event);
    const from = view.toImage(start);
    if (event.button === 2 && box) return { tap: () => sheet.remove((each) => each === box), drag: pan };
    if (event.button !== 0 || editor.panning) return { drag: pan };
    if (remove) return { tap: () => sheet.remove((each) => each === remove) };
    if (editor.tool === "points") return { tap: () => editor.addPoint(view.inside(from)), drag: pan };
    if (!box) {
      return {
        tap: () => editor.takeWindow(from),
        drag: (at) => (editor.draft = around([view.inside(from), view.inside(view.toImage(at))])),
        end: () =>
          Math.min(editor.draft.x2 - editor.draft.x1, editor.draft.y2 - editor.draft.y1) * view.scale > 3 &&
          sheet.add(editor.draft, editor.classId),
      };
    }
    const before = { ...box };
    return {
      tap: () => (box === sheet.selected ? editor.nextWindow(from) : (sheet.selected = box)),
      start() {
        sheet.selected = box;
        sheet.change({});
      },
      drag(at) {
        const to = view.toImage(at);
        const [dx, dy] = [to.x - from.x, to.y - from.y];
        const next = edges.length ? resized(before, edges, dx, dy, sheet.task) : moved(before, dx, dy, sheet.task);
        if (next.x2 - next.x1 >= 1 && next.y2 - next.y1 >= 1) Object.assign(box, next);
      },
      cancel: () => sheet.restore(sheet.edits.pop()),
    };
  }

  const pan = (at, last) => view.pan(at.x - last.x, at.y - last.y);

  function drop() {
    if (gesture?.dragging) gesture.cancel?.();
    gesture = editor.draft = null;
    editor.dragging = false;
  }

  function hover(event) {
    const { box, edges, remove } = target(event);
    const at = view.onStage(event);
    const free = !box && !remove && !editor.panning;
    editor.hovered = box;
    editor.pointer = free ? at : null;
    editor.ghost = free && editor.tool !== "points" && windowsAt(editor.windows.boxes, view.toImage(at))[0];
    const onBox = edges?.length ? `${CURSORS[edges.join("")]}-resize` : "move";
    stage.style.cursor = editor.panning ? "grab" : remove ? "pointer" : box ? onBox : "crosshair";
  }

  const on = (kind, handle) =>
    stage.addEventListener(
      kind,
      (event) => {
        if (!editor.sheet) return;
        handle(event);
        editor.changed();
      },
      { passive: false },
    );

  on("pointerdown", (event) => {
    const at = view.onStage(event);
    if (event.isPrimary) down.clear();
    stage.setPointerCapture(event.pointerId);
    down.set(event.pointerId, at);
    drop(); // a second finger turns whatever the first began into a pinch
    editor.ghost = null;
    if (down.size === 1) gesture = { ...begin(event, at), origin: at };
  });

  on("pointermove", (event) => {
    const [at, last] = [view.onStage(event), down.get(event.pointerId)];
    if (!last) return hover(event);
    down.set(event.pointerId, at);
    if (down.size === 2) {
      const other = [...down.values()].find((each) => each !== at);
      pan(middle(at, other), middle(last, other));
      view.zoom(distance(at, other) / Math.max(1, distance(last, other)), middle(at, other));
    } else if (gesture?.drag && (gesture.dragging || distance(at, gesture.origin) > reachOf(event) / 2)) {
      if (!gesture.dragging) gesture.start?.();
      editor.dragging = gesture.dragging = true;
      editor.pointer &&= at;
      gesture.drag(at, last);
    }
  });

  on("pointerup", (event) => {
    down.delete(event.pointerId);
    (gesture?.dragging ? gesture.end : gesture?.tap)?.();
    gesture = null;
    drop();
  });

  on("pointercancel", (event) => {
    down.delete(event.pointerId);
    drop();
  });

  on("pointerleave", () => (editor.hovered = editor.ghost = editor.pointer = null));
  on("contextmenu", (event) => event.preventDefault());

  on("wheel", (event) => {
    event.preventDefault();
    // A trackpad's pinch arrives as small steps with Ctrl held.
    const steps = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    view.zoom(Math.exp(-Math.max(-150, Math.min(150, steps)) / 400), view.onStage(event));
  });

  return drop;
}
