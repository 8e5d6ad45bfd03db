// Images that the workers could not agree on, with everyone's boxes, for the owner to settle.

import { api, classOf, newToken, pictureUrl, state } from "../api.js";
import { button, counted, h, reporting, show } from "../dom.js";
import { figure } from "../figure.js";
import { outbox } from "../outbox.js";

const PAGE = 12;

export function disputesSection() {
  const [gallery, foot] = ["gallery", "row"].map((name) => h("div", { class: name }));
  const settled = new Set(); // the server may take a moment to catch up
  let limit = PAGE;

  const load = reporting(async () => {
    await outbox.flush();
    const { total, images } = await api("GET", `crowd/disputes?limit=${limit}`);
    show(
      gallery,
      images.filter(({ id }) => !settled.has(id)).map((image) => card(image, settled)),
    );
    show(
      foot,
      h("p", { class: "muted" }, total ? `${counted(total, "image")}. Your answer wins over any worker's.` : "None."),
      button(
        total > limit ? "Show more" : "Refresh",
        () => ((limit = Math.min(1000, limit + PAGE * (total > limit))), load()),
      ),
    );
  });
  load();
  return [foot, gallery];
}

function card(image, settled) {
  const picture = h("div");
  const hue = (at) => `hsl(${(360 * at) / image.answers.length + 20} 90% 62%)`;
  const named = (box) => ({ ...box, caption: state.classes.length > 1 && classOf(box.class_id).name });
  const drawings = image.answers.map(({ boxes }, at) => boxes.map((box) => ({ ...box, colour: hue(at) })));
  const merged = image.merged.map((box) => ({ ...named(box), look: "doubt" }));
  const draw = (boxes) => show(picture, figure(image, pictureUrl(image, 800), boxes));
  const everyone = () => draw([...drawings.flat(), ...merged]);

  /** Pointing at it shows these boxes alone, and a click makes them the owner's answer. */
  function choice(text, boxes, attributes) {
    const settle = () => {
      outbox.post("answers", { token: newToken(), image: image.id, classes: image.classes, boxes });
      settled.add(image.id);
      element.remove();
    };
    const alone = () => draw(boxes.map(named));
    return button(text, settle, {
      onmouseenter: alone,
      onfocus: alone,
      onmouseleave: everyone,
      onblur: everyone,
      ...attributes,
    });
  }

  const theirs = image.answers.map(({ name }, at) =>
    choice([h("span", { class: "swatch" }), `${name}: ${drawings[at].length}`], drawings[at], {
      class: "quiet",
      title: `Use ${name}'s boxes`,
      style: { "--colour": hue(at) },
    }),
  );
  const element = h(
    "div",
    { class: "card dispute" },
    picture,
    h("div", { class: "row wrap" }, theirs),
    h(
      "div",
      { class: "row" },
      choice(`Use merged: ${merged.length}`, merged, { class: "primary" }),
      h("a", { class: "button", href: `#label/${image.id}/crowd` }, "Edit"),
    ),
  );
  everyone();
  return element;
}
