// Try the detector on a photo.

import { api, classOf } from "../api.js";
import { counted, h, reporting, show, waiting } from "../dom.js";
import { figure } from "../figure.js";
import { outbox } from "../outbox.js";
import { dropZone } from "../sources.js";

export function tryView(signal) {
  const result = h("div", { class: "tried" });

  async function take([file]) {
    if (!file) return;
    show(result, waiting("Looking…"));
    await outbox.flush();
    const found = await api("POST", "try", file).finally(() => show(result));
    const [picture, summary] = [h("div"), h("strong")];
    const slider = h("input", {
      type: "range",
      min: 0.02,
      max: 0.98,
      step: 0.01,
      value: found.min_score,
      oninput: () => draw({}),
    });

    /** `aimed` has the least scores of the classes with an aim, which hold until the slider is moved. */
    function draw(aimed) {
      const boxes = found.boxes.filter((box) => box.score >= (aimed[box.class_id] ?? slider.value)).toReversed();
      const captioned = boxes.map((box) => ({
        ...box,
        caption: `${classOf(box.class_id).name} ${box.score.toFixed(2)}`,
      }));
      show(picture, figure({ ...found, name: file.name }, found.picture, captioned));
      const rule = Object.keys(aimed).length ? "by the aims set" : `scoring ${Number(slider.value).toFixed(2)} or more`;
      show(summary, `${counted(boxes.length, "box", "boxes")} ${rule}`);
    }

    draw(found.aimed);
    show(result, h("div", { class: "heading" }, summary, h("label", { class: "row" }, "Least score", slider)), picture);
  }

  addEventListener(
    "paste",
    reporting(({ clipboardData }) => take([...clipboardData.files])),
    { signal },
  );
  const zone = dropZone("Drop, paste or choose a photo. It is not added to the project.", take, false);
  return h("div", { class: "page" }, h("h1", {}, "Try the detector"), zone, result);
}
