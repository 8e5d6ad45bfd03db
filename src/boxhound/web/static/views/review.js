// A gallery of what is labelled, most doubtful first.

import { api, pictureUrl } from "../api.js";
import { button, counted, h, reporting, show, waiting } from "../dom.js";
import { figure } from "../figure.js";
import { outbox } from "../outbox.js";

const WORTH_SAYING = 0.35;
let order = "doubt";

export function reviewView() {
  const [gallery, foot, sorting] = ["gallery", "foot", "row"].map((name) => h("div", { class: name }));

  const load = reporting(async (offset) => {
    const wanted = order;
    const choice = (text, value) =>
      button(text, () => ((order = value), load(0)), { "aria-pressed": String(order === value) });
    show(sorting, choice("Most doubtful first", "doubt"), choice("Newest first", "newest"));
    show(foot, waiting("Checking the labels…"));
    await outbox.flush();
    const { total, images } = await api("GET", `review?order=${order}&offset=${offset}`).finally(() => show(foot));
    if (wanted !== order) return;
    show(gallery, [...gallery.children].slice(0, offset), images.map(card));
    const shown = offset + images.length;
    if (!total) show(foot, h("div", { class: "notice" }, h("p", {}, "Nothing is labelled yet.")));
    if (shown < total)
      show(
        foot,
        button(`Show more (${total - shown} left)`, () => load(shown)),
      );
  });

  load(0);
  const heading = h("div", {}, h("h1", {}, "Review"), h("p", { class: "muted" }, "Click an image to correct it."));
  return h("div", { class: "page wide" }, h("div", { class: "heading" }, heading, sorting), gallery, foot);
}

function card(image) {
  const { amount, reason, boxes } = image.doubt;
  const doubted = amount >= WORTH_SAYING;
  const marks = doubted ? boxes.map((box) => ({ ...box, look: "doubt" })) : [];
  const count = image.boxes.length ? counted(image.boxes.length, "box", "boxes") : "none here";
  return h(
    "a",
    { class: "card", href: `#label/${image.id}` },
    figure(image, pictureUrl(image, 480), [...image.boxes, ...marks]),
    doubted && h("span", { class: "reason" }, reason),
    h(
      "div",
      { class: "caption" },
      h("span", {}, image.name),
      h("span", { class: "muted" }, image.crowded.length ? "too many" : count),
    ),
  );
}
