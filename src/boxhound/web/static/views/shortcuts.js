// The list of keys and gestures.

import { h, openDialog } from "../dom.js";

const GROUPS = {
  Answer: {
    Enter: "Accept the boxes shown",
    N: "None here",
    S: "Skip",
    Z: "Undo an edit, then an answer",
    B: "Back to the previous image",
    M: "Too many to box",
  },
  "Add a box": {
    Click: "Take the best window there; again for the next",
    Drag: "Draw",
    "Shift, or D": "Draw over other boxes",
    E: "Click four extreme points",
    "1 to 9, 0": "Choose the class",
  },
  "Change a box": {
    Drag: "Move it, or resize by an edge",
    "Delete, right-click": "Remove it",
    C: "Clear all suggestions",
    "T, U": "Truncated, unusual",
    "[ ], arrows": "Select the next, nudge",
    Esc: "Deselect",
  },
  Look: {
    "Wheel, pinch, + −": "Zoom",
    "Space and drag": "Pan (or two fingers, or right-drag)",
    F: "Fit the image",
    "Hold H": "Hide the boxes",
  },
};

export function showShortcuts() {
  const group = ([title, keys]) => {
    const lines = Object.entries(keys).map(([key, text]) => [h("dt", {}, key), h("dd", {}, text)]);
    return h("section", {}, h("h3", {}, title), h("dl", {}, lines));
  };
  openDialog("Keys and gestures", h("div", { class: "shortcuts" }, Object.entries(GROUPS).map(group)));
}
