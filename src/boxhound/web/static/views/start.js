// The start page: what, and from where?

import { api, refreshState, state } from "../api.js";
import { button, counted, h } from "../dom.js";
import { dropZone, folderField, upload } from "../sources.js";

export function startView() {
  let dropped = [];
  const known = state.classes.map(({ name }) => name).join(", ");
  const names = h("input", { id: "names", value: known, placeholder: "pothole, crack", autocomplete: "off" });
  const [folderRow, folder] = folderField();
  // The page comes back here if nothing in the folder could be read.
  const [path, reason] = (!state.images && state.unreadable[0]) || [];
  const problem = h("p", { class: "problem", role: "alert" }, path && `No image could be read. ${path}: ${reason}.`);
  const zone = dropZone("or drop images here", (files) => {
    dropped = [...dropped, ...files];
    zone.firstChild.textContent = `${counted(dropped.length, "file")} ready`;
  });

  const attempt = (action) => async (event) => {
    event.preventDefault();
    problem.textContent = "";
    fields.disabled = true;
    try {
      await action();
      await refreshState();
    } catch (error) {
      problem.textContent = error.message;
    }
    fields.disabled = false;
  };

  async function start() {
    const classes = names.value === known ? state.classes : parse(names.value);
    if (!classes.length) throw new Error("Type the name of the thing to find.");
    if (!folder.value.trim() && !dropped.length && !state.images)
      throw new Error("Choose a folder, or drop some images.");
    // The folder goes first: if it is wrong, the name can still be changed.
    if (folder.value.trim()) await api("POST", "folders", { path: folder.value });
    await api("POST", "classes", classes);
    await upload(dropped.splice(0));
  }

  const fields = h(
    "fieldset",
    {},
    h("label", { for: "names" }, "What should it find?"),
    names,
    h(
      "p",
      { class: "muted" },
      "Put commas between names. To explain one, use a colon, as in “NG3: a scratch on metal”.",
    ),
    h("label", {}, state.images ? `Any more images, besides the ${state.images} here?` : "Where are the images?"),
    folderRow,
    zone,
    problem,
    h("button", { class: "primary large" }, "Start labelling"),
    !state.images &&
      button(
        "No images at hand? Take the practice scenes",
        attempt(() => api("POST", "practice")),
        { class: "quiet" },
      ),
  );
  requestAnimationFrame(() => (known ? folder : names).focus());
  return h(
    "form",
    { class: "start", onsubmit: attempt(start) },
    h("h1", {}, "Name a thing. Get a detector."),
    h("p", { class: "lead" }, "Boxhound asks about only the most useful images, and learns from every answer."),
    fields,
    h("p", { class: "muted path" }, `Your images stay on this machine. The project is saved in ${state.folder}`),
  );
}

function parse(text) {
  const entries = text.split(/[,;]/).filter((entry) => entry.trim());
  return entries.map((entry) => {
    const [name, ...rest] = entry.split(/:\s/);
    return { name, description: rest.join(": ") };
  });
}
