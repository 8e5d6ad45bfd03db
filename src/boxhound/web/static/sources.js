// The ways to give Boxhound images: a folder on this machine, or files dropped on the page.

import { api, refreshState } from "./api.js";
import { button, counted, h, openDialog, reporting, show, toast } from "./dom.js";

const IMAGE_NAME = /^[^.].*\.(jpe?g|jpe|jfif|png|webp|tiff?|bmp|gif|p[pgb]m|jp2|avif|hei[cf])$/i;

/** A path field with a button that browses the server's folders. Returns [the row, the field]. */
export function folderField() {
  const field = h("input", {
    name: "folder",
    placeholder: "~/Pictures/roads",
    "aria-label": "Folder",
    spellcheck: "false",
  });
  return [
    h(
      "div",
      { class: "row" },
      field,
      button(
        "Browse…",
        reporting(() => browse(field)),
      ),
    ),
    field,
  ];
}

async function browse(field) {
  const body = h("div", { class: "browser" });
  const list = (path) => api("GET", `folders?path=${encodeURIComponent(path)}`);
  const link = (text, path) =>
    button(
      text,
      reporting(async () => render(await list(path))),
      { class: "quiet" },
    );

  function render({ path, parent, folders, images }) {
    const choose = () => {
      field.value = path;
      field.dispatchEvent(new Event("input"));
      dialog.close();
    };
    show(
      body,
      h("p", { class: "path" }, path),
      h(
        "div",
        { class: "folders" },
        parent && link("↑ Up", parent),
        folders.map((each) => link(each.name, each.path)),
      ),
      h(
        "div",
        { class: "row" },
        h("span", { class: "muted" }, `${counted(images, "image")} here. Inner folders count too.`),
        button("Use this folder", choose, { class: "primary" }),
      ),
    );
  }

  render(await list(field.value).catch(() => list("")));
  const dialog = openDialog("Choose a folder", body);
}

/** A zone that takes dropped files and folders, or opens a file chooser, and calls `take(files)`. */
export function dropZone(text, take, multiple = true) {
  const chosen = reporting(async () => {
    const files = [...input.files];
    input.value = "";
    await take(files);
  });
  const input = h("input", { type: "file", accept: "image/*,.heic,.heif", multiple, onchange: chosen });
  const dropped = reporting(async ({ dataTransfer }) => {
    zone.classList.remove("over");
    const items = [...dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesIn(entry) : item.getAsFile();
    });
    await take((await Promise.all(found)).flat());
  });
  const zone = h(
    "label",
    {
      class: "drop",
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: dropped,
    },
    h("span", {}, text),
    input,
  );
  return zone;
}

async function filesIn(folder) {
  const reader = folder.createReader();
  const files = [];
  for (let entries; (entries = await new Promise((...then) => reader.readEntries(...then))).length;) {
    for (const entry of entries) {
      if (entry.isDirectory) files.push(entry.name.startsWith(".") ? [] : await filesIn(entry));
      else if (IMAGE_NAME.test(entry.name)) files.push(await new Promise((...then) => entry.file(...then)));
    }
  }
  return files.flat();
}

export async function upload(files) {
  const refused = [];
  const stay = (event) => event.preventDefault();
  addEventListener("beforeunload", stay);
  try {
    for (const [index, file] of files.entries()) {
      await api("POST", `uploads?name=${encodeURIComponent(file.name)}`, file).catch((error) => {
        if (!error.status) throw new Error(`${error.message} Only ${index} of ${files.length} images were added.`);
        refused.push(`${file.name}: ${error.message}`);
      });
    }
  } finally {
    removeEventListener("beforeunload", stay);
  }
  if (refused.length) toast(`Skipped ${counted(refused.length, "file")}. ${refused.slice(0, 3).join("; ")}`, "error");
  await refreshState();
}
