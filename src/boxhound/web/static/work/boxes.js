// A worker's box task: the owner's bench, with a deck of one image.

import { show, toast, waiting } from "../dom.js";
import { Sheet } from "../editor/sheet.js";
import { bench } from "../views/bench.js";

/** Calls `done` with the answer, or with null for a skip. */
export async function boxTask(main, { token, classes, images: [image] }, signal, done) {
  // A score of 0 marks a box as a suggestion.
  const boxes = image.boxes.map((box) => ({ ...box, score: 0 }));
  const about = { id: token, path: `work/tasks/${token}/0`, name: "", answered: [], crowded: [] };
  const sheet = new Sheet({ ...image, ...about, classes, boxes });
  try {
    await sheet.picture.decode();
  } catch {
    toast("That image did not load.", "error");
    return setTimeout(done, 2000, null);
  }
  if (signal.aborted) return;
  const { element, open } = bench(signal, () => waiting(""));
  show(main, element);
  open({
    current: sheet,
    accept: () => done({ boxes: sheet.boxes, crowded: sheet.crowded }),
    none: () => done({ boxes: [] }),
    skip: () => done(null),
    back() {},
    undo() {},
  });
}
