// The images of a labelling visit: those answered, the one in hand, and those preloaded.

import { api, newToken, state } from "./api.js";
import { Sheet } from "./editor/sheet.js";
import { outbox } from "./outbox.js";

const PRELOADED = 4;
const REMEMBERED = 100;

export class Deck {
  current = null;
  finished = false;
  picked = false; // the owner looked for its one image, which is so no random check
  #past = [];
  #ahead = []; // left by going back, with their edits
  #ready = [];
  #answers = [];
  #skippedToo = false;
  #seen = new Set();
  #fetching = false;
  #stale = false;
  #model = null;

  /** Given `only`, the deck is that one task, and loads no other. */
  constructor(onChange, only = null) {
    this.onChange = onChange;
    this.single = Boolean(only);
    this.current = only && new Sheet(only);
  }

  get canGoBack() {
    return this.#past.length > 0;
  }

  get canUndo() {
    return this.#answers.length > 0;
  }

  /** Top up the preloaded images, or swap them for those that a newer model prefers. */
  async refill() {
    const full = this.#ready.length >= PRELOADED && this.#model === state.model;
    if (this.single || full || state.away) return;
    this.#stale = this.#fetching;
    if (this.#fetching) return;
    this.#fetching = true;
    try {
      await this.#fetch();
    } catch {
      // The banner says that the server is away, and the next state tries again.
    }
    this.#fetching = false;
    if (this.#stale) this.refill();
  }

  async #fetch() {
    const model = state.model;
    const held = [this.current, ...this.#ahead].filter(Boolean).map(({ task }) => task.id);
    const query = new URLSearchParams({ count: PRELOADED, skipped: this.#skippedToo });
    const recent = this.#skippedToo ? [...this.#seen].slice(-REMEMBERED) : [];
    for (const id of new Set([...held, ...outbox.images, ...recent])) query.append("have", id);
    const before = new Set(this.#seen);
    const { tasks, finished } = await api("GET", `tasks?${query}`);

    const loaded = new Map(this.#ready.map(({ task, picture }) => [task.id, picture]));
    const sheets = tasks.map((task) => new Sheet(task, loaded.get(task.id)));
    const decoded = await Promise.allSettled(sheets.map(({ picture }) => picture.decode()));
    // One that was shown while this request was out must not come twice.
    const fresh = ({ task }) => before.has(task.id) || !this.#seen.has(task.id);
    this.#ready = sheets.filter(
      (sheet, at) => decoded[at].status === "fulfilled" && fresh(sheet) && !this.#holds(sheet),
    );
    this.#model = model;
    this.finished = finished;
    if (!this.current) this.#advance();
  }

  #holds({ task }) {
    return [this.current, ...this.#ahead].some((sheet) => sheet?.task.id === task.id);
  }

  #advance() {
    if (this.current) this.#past = [...this.#past.slice(-REMEMBERED), this.current];
    this.current = this.#ahead.pop() ?? this.#ready.shift() ?? null;
    if (this.current) {
      this.#seen.delete(this.current.task.id);
      this.#seen.add(this.current.task.id);
    }
    this.onChange();
  }

  /** Send the sheet as it is, and move on. `shown` is what an undo brings back. */
  #send(answer, shown) {
    const sheet = this.current;
    const token = newToken();
    outbox.post("answers", { token, image: sheet.task.id, picked: this.picked, ...answer });
    this.#answers = [...this.#answers.slice(-REMEMBERED), { sheet, token, shown, answered: sheet.answered }];
    if (answer.classes.length) {
      for (const box of sheet.boxes) delete box.score;
      sheet.answered = true;
    }
    Object.assign(sheet, { edits: [], selected: null });
    this.#advance();
    this.refill();
  }

  accept(shown = this.current.snapshot) {
    const { task, boxes, crowded } = this.current;
    this.#send({ classes: task.classes, crowded, boxes }, shown);
  }

  /** "None here" is about the classes being asked. Labels given earlier for others stay. */
  none() {
    const sheet = this.current;
    const shown = sheet.snapshot;
    const settled = (id) => !sheet.answered && sheet.task.answered.includes(id);
    sheet.restore({
      boxes: sheet.boxes.filter((box) => settled(box.class_id)),
      crowded: sheet.crowded.filter(settled),
    });
    this.accept(shown);
  }

  skip() {
    if (this.current.answered) this.forward();
    else this.#send({ classes: [] }, this.current.snapshot);
  }

  /** Leave an answered image as it was saved. */
  forward() {
    const sheet = this.current;
    if (sheet.edits.length) sheet.restore(sheet.edits.splice(0)[0]);
    this.#advance();
  }

  back() {
    if (this.canGoBack) this.#turnTo(this.#past.at(-1));
  }

  /** Withdraw the last answer, and show its image as it was. */
  undo() {
    if (!this.canUndo) return;
    const { sheet, token, shown, answered } = this.#answers.pop();
    outbox.post("withdrawals", { token });
    sheet.restore({ ...shown, answered });
    this.#turnTo(sheet);
  }

  #turnTo(sheet) {
    const other = (each) => each && each !== sheet;
    this.#ahead = [...this.#ahead, this.current].filter(other);
    this.#past = this.#past.filter(other);
    this.current = sheet;
    this.onChange();
  }

  revisitSkipped() {
    this.#skippedToo = true;
    this.#seen.clear();
    this.finished = false;
    this.onChange();
    this.refill();
  }
}
