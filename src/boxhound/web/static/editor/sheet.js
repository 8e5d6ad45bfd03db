// One image's boxes as they are being edited, with their undo history.

import { api, pathOf, pictureUrl } from "../api.js";

export class Sheet {
  selected = null;
  edits = [];
  #windows = new Map();

  /** `task` is as the server gives it. `picture` is its image element, if one is loading already. */
  constructor(task, picture = Object.assign(new Image(), { src: pictureUrl(task), alt: task.name, draggable: false })) {
    this.task = task;
    this.picture = picture;
    this.boxes = task.boxes.map((box) => ({ ...box }));
    this.crowded = [...task.crowded];
    this.answered = task.answered.length === task.classes.length;
  }

  get snapshot() {
    return structuredClone({ boxes: this.boxes, crowded: this.crowded });
  }

  /** Call before a change, to make it one step of undo. */
  remember() {
    this.edits.push(this.snapshot);
  }

  restore(snapshot) {
    Object.assign(this, snapshot, { selected: null });
  }

  add(edges, classId) {
    const { x1, y1, x2, y2 } = edges;
    if (x2 - x1 < 1 || y2 - y1 < 1) return null;
    this.remember();
    this.selected = { class_id: classId, x1, y1, x2, y2 };
    this.boxes.push(this.selected);
    return this.selected;
  }

  /** Change the selected box, which then is no longer a mere suggestion. */
  change(values) {
    if (!this.selected) return;
    this.remember();
    Object.assign(this.selected, values, { score: undefined });
  }

  remove(unwanted) {
    if (!this.boxes.some(unwanted)) return;
    this.remember();
    this.boxes = this.boxes.filter((box) => !unwanted(box));
    if (!this.boxes.includes(this.selected)) this.selected = null;
  }

  toggleCrowded(classId) {
    this.remember();
    this.crowded = this.crowded.includes(classId)
      ? this.crowded.filter((id) => id !== classId)
      : [...this.crowded, classId];
  }

  /** The detector's windows for a class, as { ready: a promise, boxes: those known so far }. */
  windows(classId) {
    if (!this.#windows.has(classId)) {
      const entry = { boxes: [] };
      entry.ready = api("GET", `${pathOf(this.task)}/windows?class_id=${classId}`).then(
        (boxes) => (entry.boxes = boxes),
        () => this.#windows.delete(classId), // drawing by hand still works, and the next click asks again
      );
      this.#windows.set(classId, entry);
    }
    return this.#windows.get(classId);
  }
}
