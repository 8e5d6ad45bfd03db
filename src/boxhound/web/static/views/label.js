// The owner's labelling: the next most useful images, or one to correct.

import { api, events, state } from "../api.js";
import { Deck } from "../deck.js";
import { button, counted, h, reporting, waiting } from "../dom.js";
import { outbox } from "../outbox.js";
import { bench } from "./bench.js";

// It outlives the view, so that a look at another page loses neither edits nor history.
let kept = null;

/** With an `imageId`, it labels or corrects that one image and returns to the page that it came `from`. */
export function labelView(signal, imageId, from) {
  const { element, open, render } = bench(signal, idleNotice);
  const leave = () => (location.hash = ["crowd", "explore"].includes(from) ? from : "review");
  let deck = null;

  function turned() {
    if (signal.aborted) return;
    if (deck.single && !deck.current) leave();
    else open(deck);
  }

  function follow() {
    // Images loaded for other classes would be answered wrongly.
    const classes = state.classes.map(({ id }) => id).join();
    if (kept?.classes !== classes) kept = { classes, deck: new Deck(turned) };
    if (deck !== kept.deck) {
      deck = Object.assign(kept.deck, { onChange: turned });
      requestAnimationFrame(turned);
    }
    deck.refill();
    render();
  }

  if (imageId) {
    kept = null; // it may hold this image with its old boxes
    reporting(async () => {
      await outbox.flush();
      const single = new Deck(turned, await api("GET", `images/${encodeURIComponent(imageId)}`));
      await single.current.picture.decode().catch(() => {
        throw new Error(`${single.current.task.name} has been moved or changed. Add the folder where it is now.`);
      });
      deck = Object.assign(single, { back: leave, picked: from === "explore" });
      turned();
    })();
  } else {
    events.addEventListener("change", follow, { signal });
    follow();
  }
  return element;
}

function idleNotice(deck) {
  if (state.away) return waiting("Waiting for the server.");
  if (!deck?.finished) return waiting(state.activity ? `${state.activity[0]}…` : "Choosing an image…");
  return h(
    "div",
    { class: "notice" },
    h("h2", {}, "No images are left to ask about"),
    h("p", {}, "See how good the detector is, or give it more images."),
    h(
      "div",
      { class: "row" },
      h("a", { class: "button primary", href: "#progress" }, "See progress"),
      h("a", { class: "button", href: "#project" }, "Add images"),
      state.skipped > 0 && button(`Revisit ${counted(state.skipped, "skipped image")}`, () => deck.revisitSkipped()),
    ),
  );
}
