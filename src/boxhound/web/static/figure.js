// An image with its boxes on, to look at.

import { classOf } from "./api.js";
import { svg } from "./dom.js";

/** `image` has a width and height. A box may have a `caption`, a `colour` of its own, and a `look` to style it by. */
export function figure(image, url, boxes) {
  const unit = Math.max(image.width, image.height) / 60;
  const shapes = boxes.map((box) =>
    svg(
      "g",
      { class: box.look, style: { color: box.colour ?? classOf(box.class_id).colour } },
      svg("rect", { x: box.x1, y: box.y1, width: box.x2 - box.x1, height: box.y2 - box.y1 }),
      box.caption &&
        svg(
          "text",
          { x: box.x1, y: Math.max(unit, box.y1 - unit / 3), "font-size": unit, "stroke-width": unit / 4 },
          box.caption,
        ),
    ),
  );
  const size = { width: image.width, height: image.height };
  return svg(
    "svg",
    { class: "figure", viewBox: `0 0 ${image.width} ${image.height}`, role: "img", "aria-label": image.name },
    svg("image", { href: url, ...size, preserveAspectRatio: "none" }),
    shapes,
  );
}
