// A worker's way to comment, claim expertise, or say that a task makes no sense.

import { api } from "../api.js";
import { h, openDialog, reporting, toast } from "../dom.js";

const KINDS = { comment: "A comment", expert: "I have expertise in this", nonsense: "This makes no sense; skip it" };

/** `task` is the one in hand, if any. */
export function openFeedback(task) {
  const choices = Object.entries(KINDS).map(([value, text], at) =>
    h("label", { class: "row" }, h("input", { type: "radio", name: "kind", value, checked: !at }), text),
  );
  const onsubmit = reporting(async (event) => {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(event.target));
    await api("POST", "work/comments", { ...given, task: task?.token });
    dialog.close();
    toast("Sent to the owner. Thank you.");
    if (given.kind === "nonsense") task?.skip();
  });
  const text = h("textarea", { name: "text", rows: 4, maxlength: 2000, "aria-label": "Your words" });
  const dialog = openDialog(
    "Tell the owner",
    h("form", { class: "stack", onsubmit }, choices, text, h("button", { class: "primary" }, "Send")),
  );
}
