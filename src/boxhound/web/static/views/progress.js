// The learning curve, and whether more answers still help.

import { api, state } from "../api.js";
import { counted, h, reporting, show, svg, waiting } from "../dom.js";
import { outbox } from "../outbox.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [820, 340, 44, 20, 12, 46];

export function progressView() {
  const body = h("div", {}, waiting("Measuring…"));
  reporting(async () => {
    await outbox.flush();
    const curve = await api("GET", "progress").finally(() => show(body));
    show(
      body,
      h("p", { class: `verdict ${curve.trend}` }, curve.advice),
      curve.points.length > 0 && summary(curve),
      table(curve),
    );
  })();
  return h("div", { class: "page" }, h("h1", {}, "Progress"), body);
}

function summary({ points, held_out, confidence, own_only, fixed }) {
  const [first, last] = [points[0], points.at(-1)];
  const range = `${Math.round(100 * confidence)}% interval: ${Math.round(last.low)} to ${Math.round(last.high)}`;
  return h(
    "section",
    { class: "sheet" },
    h(
      "div",
      { class: "headline" },
      h("strong", {}, Math.round(last.ap)),
      h(
        "span",
        {},
        "average precision, out of 100",
        h("small", {}, `${range}. From the name alone: ${Math.round(first.ap)}.`),
      ),
    ),
    chart(points),
    h(
      "p",
      { class: "muted" },
      `Measured at IoU 0.5 on ${counted(held_out, fixed ? "validation image" : "random image")} that these models did not train on. ` +
        (own_only ? "All are your own images, not downloads. " : "") +
        (fixed ? "" : "Your detector trains on those too. ") +
        "Images from another camera or place may score lower.",
    ),
  );
}

function chart(points) {
  const most = Math.max(1, points.at(-1).images);
  const x = (images) => LEFT + ((WIDTH - LEFT - RIGHT) * images) / most;
  const y = (ap) => TOP + (HEIGHT - TOP - BOTTOM) * (1 - ap / 100);
  const line = (some, key) => some.map((point) => `${x(point.images)},${y(point[key])}`).join(" ");
  const label = (text, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, String(text));
  const roomy = points.filter((point, at) => !at || x(point.images) - x(points[at - 1].images) > 24);
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Learning curve" },
    [0, 25, 50, 75, 100].map((ap) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(ap)}H${WIDTH - RIGHT}` }),
      label(ap, { x: LEFT - 10, y: y(ap) + 4, "text-anchor": "end" }),
    ]),
    svg("polygon", { class: "band", points: `${line(points, "high")} ${line(points.toReversed(), "low")}` }),
    svg("polyline", { class: "curve", points: line(points, "ap") }),
    points.map(({ images, ap, low, high }) =>
      svg(
        "circle",
        { cx: x(images), cy: y(ap), r: 5 },
        svg("title", {}, `${counted(images, "image")}: ${Math.round(ap)} (${Math.round(low)} to ${Math.round(high)})`),
      ),
    ),
    roomy.map(({ images }) => label(images, { x: x(images), y: HEIGHT - BOTTOM + 20 })),
    label("Images trained on", { x: (WIDTH + LEFT) / 2, y: HEIGHT - 4 }),
  );
}

function table({ counts, classes }) {
  const row = ({ name, colour }) => {
    const { labelled, empty, boxes } = counts[name] ?? {};
    const cells = [labelled, empty, boxes, typeof classes[name] === "number" ? Math.round(classes[name]) : "–"];
    const swatch = h("span", { class: "swatch", style: { "--colour": colour } });
    return h(
      "tr",
      {},
      h("td", {}, swatch, name),
      cells.map((cell) => h("td", {}, cell)),
    );
  };
  const head = h(
    "tr",
    {},
    ["Class", "Images", "Empty", "Boxes", "AP"].map((text) => h("th", {}, text)),
  );
  return h("section", { class: "sheet" }, h("table", {}, head, state.classes.map(row)));
}
