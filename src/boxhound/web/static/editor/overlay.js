// Draw the boxes in stage pixels, so that lines and handles keep their size at any zoom.

import { classOf, state } from "../api.js";
import { svg } from "../dom.js";

const FLAGS = ["truncated", "unusual", "difficult"];

export function stageBox(view, box) {
  const { x, y } = view.toStage({ x: box.x1, y: box.y1 });
  return { x, y, width: (box.x2 - box.x1) * view.scale, height: (box.y2 - box.y1) * view.scale };
}

/** Where the selected box's remove button sits: off its corner, but on the stage. */
export function removeSpot(view, box) {
  const { x, y, width } = stageBox(view, box);
  return { x: Math.min(x + width + 22, view.stage.clientWidth - 14), y: y < 36 ? y + 34 : y - 22 };
}

export function drawOverlay({ sheet, view, classId, hovered, ghost, draft, points, pointer, peeking }) {
  if (!sheet || peeking) return [];
  const style = { color: classOf(classId).colour };
  const others = sheet.boxes.filter((box) => box !== sheet.selected);
  return [
    pointer && svg("path", { class: "guides", d: `M${pointer.x} 0V9999M0 ${pointer.y}H9999` }),
    ghost && svg("rect", { class: "ghost", style, ...stageBox(view, ghost) }),
    others.map((box) => drawBox(view, box, box === hovered ? "hovered" : "", sheet.boxes.length)),
    sheet.selected && drawBox(view, sheet.selected, "selected"),
    draft && svg("rect", { class: "draft", style, ...stageBox(view, draft) }),
    points
      .map((point) => view.toStage(point))
      .map(({ x, y }) => svg("circle", { class: "point", style, cx: x, cy: y, r: 5 })),
  ];
}

function drawBox(view, box, look, crowd = 0) {
  const { name, colour } = classOf(box.class_id);
  const place = stageBox(view, box);
  // Captions would bury a crowded image, and with one class they say nothing.
  const named = look || (state.classes.length > 1 && crowd <= 12 && place.width > 40);
  const score = look && box.score > 0 && `${Math.round(100 * box.score)}%`;
  const caption = [named && name, score, ...FLAGS.filter((flag) => box[flag])].filter(Boolean).join(" · ");
  return svg(
    "g",
    { class: `box ${look} ${box.score === undefined ? "" : "suggested"}`, style: { color: colour } },
    svg("rect", { class: "shade", ...place }),
    svg("rect", { class: "edge", ...place }),
    caption && svg("text", { x: place.x + 1, y: place.y < 20 ? place.y + 16 : place.y - 8 }, caption),
    look === "selected" && drawHandles(place, removeSpot(view, box)),
  );
}

function drawHandles({ x, y, width, height }, spot) {
  const steps = Math.min(width, height) > 36 ? [0, 0.5, 1] : [0, 1];
  const handles = steps.flatMap((u) => steps.filter((v) => u !== 0.5 || v !== 0.5).map((v) => [u, v]));
  return [
    handles.map(([u, v]) => svg("circle", { class: "handle", cx: x + u * width, cy: y + v * height, r: 4 })),
    svg("circle", { class: "remove", cx: spot.x, cy: spot.y, r: 10 }),
    svg("path", { class: "cross", d: `M${spot.x - 3.5} ${spot.y - 3.5}l7 7m0 -7l-7 7` }),
  ];
}
