// The project: export, more images, and its classes.

import { api, events, refreshState, request, state } from "../api.js";
import { pickSense, webSection } from "../crawl.js";
import { button, counted, form, h, openDialog, reporting, section, show, toast } from "../dom.js";
import { outbox } from "../outbox.js";
import { dropZone, folderField, upload } from "../sources.js";

const FORMATS = {
  coco: "COCO",
  yolo: "YOLO",
  voc: "PASCAL VOC",
  cvat: "CVAT",
  "label-studio": "Label Studio",
  csv: "CSV",
};
const MEASURES = { "": "Balanced", recall: "Recall", precision: "Precision" };
const percent = (share) => Number((100 * share).toFixed(2));

const change = reporting(async (...call) => {
  await outbox.flush();
  await api(...call);
  await refreshState();
});

export function projectView(signal) {
  const [classes, skipped] = [h("div", { class: "stack" }), h("div", { class: "muted" })];
  let drawn = "";

  function render() {
    const { unreadable, unreadable_count: count } = state;
    const lines = unreadable.map(([path, reason]) => h("li", {}, `${path}: ${reason}`));
    show(skipped, count > 0 && [h("p", {}, `${counted(count, "file")} could not be used:`), h("ul", {}, lines)]);
    if (drawn === JSON.stringify(state.classes)) return;
    drawn = JSON.stringify(state.classes);
    show(classes, state.classes.map(classRow), classRow());
  }

  events.addEventListener("change", render, { signal });
  render();
  const labelsOnly = button("Labels only", () => download(format.value, false));
  const format = h(
    "select",
    { "aria-label": "Format", onchange: () => (labelsOnly.disabled = ["voc", "yolo"].includes(format.value)) },
    Object.entries(FORMATS).map(([value, title]) => h("option", { value }, title)),
  );
  const [folderRow, folder] = folderField();
  const addFolder = () => folder.value.trim() && change("POST", "folders", { path: folder.value });
  return h(
    "div",
    { class: "page" },
    h("h1", {}, "Project"),
    h("p", { class: "muted path" }, state.folder),
    section(
      "Export",
      h(
        "p",
        { class: "muted" },
        "The labelled images as a data set, or the detector as one file. To run the detector on a folder: ",
        h("code", {}, "boxhound detect FOLDER -o boxes.csv"),
      ),
      h(
        "div",
        { class: "row" },
        format,
        button("Download images and labels", () => download(format.value, true), { class: "primary" }),
        labelsOnly,
        button("Detector (ONNX)", () => download("onnx")),
      ),
    ),
    section(
      "Add images",
      form(addFolder, folderRow, h("button", {}, "Add folder")),
      dropZone("or drop images here", upload),
      skipped,
    ),
    section("From the web", webSection(signal)),
    section(
      "Classes",
      h("p", { class: "muted" }, "The detector starts from the description, or else from the name."),
      classes,
    ),
  );
}

const download = reporting(async (format, images = true) => {
  await outbox.flush();
  const response = await request("GET", `export?format=${format}&images=${images}`);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: response.headers.get("Content-Disposition").split('"')[1] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  const [count, left] = ["X-Images", "X-Left-Out"].map((name) => Number(response.headers.get(name)));
  const what = `${format === "onnx" ? "a detector from " : ""}${counted(count, "image")}`;
  toast(`Exported ${what}.${left ? ` Left out ${left} that lack a class or have moved.` : ""}`);
});

/** A row to change a class in, or with none given, to add one. */
function classRow(known) {
  const name = h("input", {
    value: known?.name,
    placeholder: "New class",
    "aria-label": known ? "Name" : "New class",
    required: true,
  });
  const description = h("input", {
    value: known?.description,
    placeholder: "Description",
    "aria-label": "Description",
  });
  const values = () => ({ name: name.value, description: description.value });
  const swatch = h("span", { class: "swatch", style: { "--colour": known?.colour ?? "transparent" } });
  if (!known)
    return form(() => change("POST", "classes", [values()]), swatch, name, description, h("button", {}, "Add class"));

  const others = state.classes.filter(({ id }) => id !== known.id);
  return form(
    () => change("PUT", `classes/${known.id}`, values()),
    swatch,
    name,
    description,
    h("button", {}, "Save"),
    button("Sense…", () => pickSense(known)),
    button(known.measure ? `${MEASURES[known.measure]} ${percent(known.target)}%…` : "Aim…", () => askAim(known)),
    others.length > 0 &&
      button("Merge…", () =>
        ask(
          `Merge “${known.name}”`,
          "Its boxes go to the class you choose. This cannot be undone.",
          others.map((other) => [`Into “${other.name}”`, "POST", `classes/${known.id}/merge`, { into: other.id }]),
        ),
      ),
    button("Remove…", () =>
      ask(`Remove “${known.name}”`, "Adding it again brings its labels back.", [
        ["Remove", "DELETE", `classes/${known.id}`],
      ]),
    ),
  );
}

function askAim(known) {
  const options = Object.entries(MEASURES).map(([value, text]) =>
    h("option", { value, selected: value === known.measure }, text),
  );
  const follow = () => (target.disabled = !measure.value);
  const measure = h("select", { "aria-label": "Aim at", onchange: follow }, options);
  const value = percent(known.target || 0.9);
  const target = h("input", {
    type: "number",
    min: 1,
    max: 100,
    step: "any",
    value,
    required: true,
    "aria-label": "Percent",
  });
  follow();
  const save = () => {
    dialog.close();
    return change("PUT", `classes/${known.id}/aim`, measure.value ? { [measure.value]: target.value / 100 } : {});
  };
  const dialog = openDialog(
    `Aim for “${known.name}”`,
    h(
      "p",
      {},
      "Recall is the share of the objects that are found. Precision is the share of the boxes that are right.",
    ),
    form(save, measure, target, "%", h("button", { class: "primary" }, "Set aim")),
  );
}

/** Each choice is its text, followed by the request that it makes. */
function ask(title, text, choices) {
  const buttons = choices.map(([label, ...call]) => button(label, () => (dialog.close(), change(...call))));
  const dialog = openDialog(
    title,
    h("p", {}, text),
    h(
      "div",
      { class: "row wrap" },
      button("Cancel", () => dialog.close()),
      buttons,
    ),
  );
}
