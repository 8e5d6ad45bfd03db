// The yes/no grid: pick the images that show the thing.

import { classOf, pictureUrl } from "../api.js";
import { button, counted, h, kbd, show, toast } from "../dom.js";

/** Calls `done` with the answer, or with null for a skip. */
export async function gridTask(main, { token, classes, images }, signal, done) {
  const yes = new Set();
  const pictures = images.map((_, place) =>
    h("img", {
      src: pictureUrl({ path: `work/tasks/${token}/${place}` }),
      alt: `Image ${place + 1}`,
      draggable: "false",
    }),
  );
  // An image that nobody saw must not pass for a no.
  try {
    await Promise.all(pictures.map((picture) => picture.decode()));
  } catch {
    toast("Those images did not load.", "error");
    return setTimeout(done, 2000, null);
  }
  if (signal.aborted) return;

  const accept = () => done({ yes: [...yes] });
  const submit = button("", accept, { class: "primary", id: "accept" });
  const relabel = () => show(submit, yes.size ? `Yes to ${counted(yes.size, "image")}` : "No to all", kbd("Enter"));
  const tiles = pictures.map((picture, place) => {
    const toggle = () => {
      if (!yes.delete(place)) yes.add(place);
      tile.ariaPressed = yes.has(place);
      relabel();
    };
    const { author, licence } = images[place].credit ?? {};
    const title = licence && [author, licence].filter(Boolean).join(", ");
    const tile = button(picture, toggle, { class: "tile", "aria-pressed": "false", title });
    return tile;
  });
  // Space picks the tile that has the focus, so Enter is free to submit from there.
  const keyDown = (event) => {
    if (event.key !== "Enter" || document.querySelector("dialog") || event.target.closest("button:not(.tile)")) return;
    event.preventDefault();
    if (!event.repeat) accept();
  };
  addEventListener("keydown", keyDown, { signal });
  relabel();
  const things = new Intl.ListFormat("en", { type: "disjunction" }).format(classes.map((id) => classOf(id).name));
  const { synset, definition } = classOf(classes[0]);
  show(
    main,
    h(
      "div",
      { class: "voting" },
      h("div", { class: "prompt" }, h("strong", {}, `Click every image that shows any ${things}`), synset && h("span", { class: "hint", title: definition }, definition)),
      h("div", { class: "tiles" }, tiles),
      h(
        "div",
        { class: "actions" },
        synset && button("This cannot be pictured", () => done({ unpicturable: true })),
        button("Skip", () => done(null)),
        submit,
      ),
    ),
  );
}
