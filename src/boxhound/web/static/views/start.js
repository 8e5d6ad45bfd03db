// The start page: what, and from where?

import { api, refreshState, state } from "../api.js";
import { contactField, fetchFromWeb } from "../crawl.js";
import { button, counted, h } from "../dom.js";
import { dropZone, folderField, upload } from "../sources.js";

export function startView() {
  let dropped = [];
  const known = state.classes.map(({ name }) => name).join(", ");
  const names = h("input", { id: "names", value: known, placeholder: "pothole, crack", autocomplete: "off" });
  const [folderRow, folder] = folderField();
  // The page comes back here if nothing in the folder could be read.
  const [path, reason] = (!state.images && state.unreadable[0]) || [];
  const fruitless = !state.images && state.crawl.notices.join(" ");
  const trouble = path ? `No image could be read. ${path}: ${reason}.` : fruitless;
  const problem = h("p", { class: "problem", role: "alert" }, trouble);
  const contact = contactField();
  const web = h(
    "div",
    { class: "stack" },
    h("p", { class: "muted" }, "With none of your own, Boxhound searches the web for openly licensed images."),
    contact,
  );
  const fromWeb = () => !folder.value.trim() && !dropped.length && !state.images;
  const showWeb = () => (web.hidden = !fromWeb());
  folder.addEventListener("input", showWeb);
  showWeb();
  const zone = dropZone("or drop images here", (files) => {
    dropped = [...dropped, ...files];
    zone.firstChild.textContent = `${counted(dropped.length, "file")} ready`;
    showWeb();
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
    if (fromWeb()) {
      await api("POST", "classes", classes);
      return fetchFromWeb({ contact: contact.value });
    }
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
    web,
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
