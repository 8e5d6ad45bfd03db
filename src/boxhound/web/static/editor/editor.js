// The stage: one image, its boxes, and the tool in hand.

import { h, show, svg } from "../dom.js";
import { around, holds, moved, windowsAt } from "./geometry.js";
import { listenForGestures } from "./gestures.js";
import { drawOverlay } from "./overlay.js";
import { Viewport } from "./viewport.js";

export class Editor {
  sheet = null;
  classId = null;
  tool = "select"; // or "draw", or "points"
  points = [];
  #taken = null; // the last window taken by a click, and the others that were there

  constructor(onChange) {
    this.onChange = onChange;
    this.frame = h("div", { class: "frame" });
    this.overlay = svg("svg", { class: "overlay" });
    this.stage = h("div", { class: "stage" }, this.frame, this.overlay);
    this.view = new Viewport(this.stage);
    this.dropGesture = listenForGestures(this);
    new ResizeObserver(() => {
      if (!this.view.zoomed) this.view.fit();
      this.changed();
    }).observe(this.stage);
  }

  get windows() {
    return this.sheet.windows(this.classId);
  }

  open(sheet) {
    this.dropGesture();
    Object.assign(this, { sheet, points: [], hovered: null, ghost: null });
    show(this.frame, sheet?.picture);
    if (sheet) {
      this.view.fit(sheet.task);
      this.chooseClass(sheet.task.classes.includes(this.classId) ? this.classId : sheet.task.classes[0], false);
    }
    this.changed();
  }

  changed() {
    const { x, y, scale, image } = this.view;
    Object.assign(this.frame.style, {
      transform: `translate(${x}px, ${y}px)`,
      width: `${image.width * scale}px`,
      height: `${image.height * scale}px`,
    });
    show(this.overlay, drawOverlay(this));
    this.onChange();
  }

  chooseClass(id, relabel = true) {
    this.classId = id;
    this.ghost = null;
    this.sheet.windows(id);
    if (relabel && this.sheet.selected && this.sheet.selected.class_id !== id) this.sheet.change({ class_id: id });
  }

  chooseTool(tool) {
    this.tool = this.tool === tool ? "select" : tool;
    this.points = [];
    this.ghost = null;
  }

  /** The box around an object's top, bottom, leftmost and rightmost points, in any order. */
  addPoint(point) {
    this.sheet.selected = null;
    this.points.push(point);
    if (this.points.length === 4) this.sheet.add(around(this.points.splice(0)), this.classId);
  }

  async takeWindow(point) {
    const { sheet, classId, windows } = this;
    sheet.selected = null;
    await windows.ready;
    const choices = windowsAt(windows.boxes, point).slice(0, 6);
    if (sheet !== this.sheet || !choices.length) return;
    this.#taken = { box: sheet.add(choices[0], classId), choices, index: 0 };
    this.changed();
  }

  /** A click on the box just taken swaps it for the next best window. */
  nextWindow(point) {
    const taken = this.#taken;
    if (taken?.box !== this.sheet.selected || taken.box.x1 !== taken.choices[taken.index].x1) return;
    const order = taken.choices.map((_, step) => (taken.index + 1 + step) % taken.choices.length);
    taken.index = order.find((index) => holds(taken.choices[index], point)) ?? taken.index;
    const { x1, y1, x2, y2 } = taken.choices[taken.index];
    this.sheet.change({ x1, y1, x2, y2 });
  }

  selectNext(step) {
    const { boxes, selected } = this.sheet;
    this.sheet.selected =
      boxes.at(selected ? (boxes.indexOf(selected) + step) % boxes.length : Math.min(step, 0)) ?? null;
  }

  nudge(dx, dy) {
    this.sheet.change(moved(this.sheet.selected, dx, dy, this.sheet.task));
  }

  escape() {
    this.dropGesture();
    if (this.points.length) this.points = [];
    else if (this.sheet.selected) this.sheet.selected = null;
    else this.tool = "select";
  }
}
