// Look through the project's images, search them, and pick any to label.

import { api, pictureUrl } from "../api.js";
import { button, form, h, reporting, show, waiting } from "../dom.js";
import { figure } from "../figure.js";
import { outbox } from "../outbox.js";

const PAGE = 48;
const MOST_FOUND = 960;
const LEAST_DRAG = 8; // pixels on the screen
const MARK = "var(--accent)";

// They outlive the view, so that labelling an image comes back to the same results.
let query = {}; // `words`, a `photo`, or an `image` and perhaps a `box`
let shown = null;

export function exploreView(signal) {
  const [asked, gallery, foot] = ["asked", "gallery", "foot"].map((name) => h("div", { class: name }));
  const words = h("input", { type: "search", "aria-label": "Words", placeholder: "a red car", value: query.words });
  const chooser = h("input", { type: "file", accept: "image/*,.heic,.heif", hidden: true });
  chooser.onchange = () => chooser.files.length && search({ photo: chooser.files[0] });

  const load = reporting(async (before) => {
    const wanted = query;
    show(foot, waiting("Looking…"));
    await outbox.flush();
    const found = await fetchPage(wanted, before).finally(() => wanted === query && show(foot));
    if (wanted !== query) return;
    shown = found;
    draw();
  });

  function search(next) {
    [query, shown] = [next, null];
    words.value = next.words ?? "";
    chooser.value = "";
    show(gallery);
    show(asked, question(search));
    document.querySelector("main").scrollTo(0, 0);
    load(null);
  }

  function draw() {
    show(
      gallery,
      shown.images.map((image) => card(image, search)),
    );
    show(foot, shown.more && button("Show more", () => load(shown)));
  }

  show(asked, question(search));
  if (shown) {
    draw();
    const { top } = shown;
    requestAnimationFrame(() => document.querySelector("main").scrollTo(0, top ?? 0));
    if (shown.left) refreshMark(shown.left).then(draw);
  } else load(null);
  addEventListener("paste", ({ clipboardData: { files } }) => files.length && search({ photo: files[0] }), { signal });

  const bar = form(
    () => search(words.value.trim() ? { words: words.value.trim() } : {}),
    words,
    h("button", { class: "primary" }, "Search"),
    button("By a photo", () => chooser.click()),
    chooser,
  );
  return h(
    "div",
    { class: "page wide explore" },
    h("div", { class: "heading" }, h("h1", {}, "Explore"), bar),
    asked,
    gallery,
    foot,
  );
}

/** The images so far, `before`, and a page more. */
async function fetchPage({ words, photo, image, box }, before) {
  if (!words && !photo && !image) {
    const { images, next } = await api("GET", `explore?after=${before?.more ?? 0}`);
    return { images: [...(before?.images ?? []), ...images], more: next };
  }
  const count = (before?.images.length ?? 0) + PAGE;
  const values = new URLSearchParams([["count", count], ...(box ?? []).map((edge) => ["box", edge])]);
  if (words) values.set("words", words);
  const path = image ? `images/${image.id}/similar?${values}` : `similar?${values}`;
  const { images } = await api(photo ? "POST" : "GET", path, photo);
  return { images, more: images.length === count && count < MOST_FOUND };
}

const refreshMark = reporting(async (image) => {
  await outbox.flush();
  image.labelled = (await api("GET", `images/${image.id}`)).answered.length > 0;
});

function question(search) {
  const { words, photo, image, box } = query;
  if (!words && !photo && !image) return null;
  const title = words ? `“${words}”` : `${box ? "This box in " : ""}${(photo ?? image).name}`;
  return [
    image && boxable(image, box, (drawn) => search({ image, box: drawn })),
    h(
      "div",
      { class: "stack" },
      h("h2", {}, title),
      image && h("p", { class: "muted" }, "Drag a box on the image to look for just that."),
      h(
        "div",
        { class: "row" },
        box && button("Whole image", () => search({ image })),
        button("Show all images", () => search({})),
      ),
    ),
  ];
}

const marks = (box) => (box ? [{ x1: box[0], y1: box[1], x2: box[2], y2: box[3], colour: MARK }] : []);

function boxable(image, box, onBox) {
  const holder = h("div", { class: "boxable", style: { "--aspect": image.width / image.height } });
  const draw = (edges) => show(holder, figure(image, pictureUrl(image, 1024), marks(edges)));
  let start = null;

  function edgesTo(end) {
    const { left, top, width, height } = holder.getBoundingClientRect();
    const xs = [start, end].map(({ clientX }) => Math.min(Math.max((clientX - left) / width, 0), 1) * image.width);
    const ys = [start, end].map(({ clientY }) => Math.min(Math.max((clientY - top) / height, 0), 1) * image.height);
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  }

  holder.onpointerdown = (event) => {
    start = event;
    holder.setPointerCapture(event.pointerId);
    event.preventDefault();
  };
  holder.onpointermove = (event) => start && draw(edgesTo(event));
  holder.onpointerup = (event) => {
    if (!start) return;
    const least = Math.min(Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY));
    if (least >= LEAST_DRAG) onBox(edgesTo(event));
    else draw(box);
    start = null;
  };
  return draw(box);
}

function card(image, search) {
  const leave = () => Object.assign(shown, { left: image, top: document.querySelector("main").scrollTop });
  return h(
    "div",
    { class: "card" },
    figure(image, pictureUrl(image, 480), marks(image.box)),
    image.labelled && h("span", { class: "reason" }, "Labelled"),
    h(
      "div",
      { class: "caption" },
      h("span", {}, image.name),
      h("span", { class: "muted" }, image.distance?.toFixed(2)),
    ),
    h(
      "div",
      { class: "row" },
      button("More like this", () => search({ image, box: image.box })),
      h("a", { class: "button", href: `#label/${image.id}/explore`, onclick: leave }, "Label it"),
    ),
  );
}
