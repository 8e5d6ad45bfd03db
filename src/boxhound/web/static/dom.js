// Elements are built from nodes and never from markup, so users' text stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const [key, text] of Object.entries(value)) element.style.setProperty(key, text);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return show(element, children);
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const kbd = (key) => h("kbd", { "aria-hidden": "true" }, key);

export const button = (text, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, text);

export const form = (submit, ...children) =>
  h("form", { class: "row", onsubmit: (event) => (event.preventDefault(), submit()) }, children);

export const section = (title, ...children) => h("section", { class: "sheet stack" }, h("h2", {}, title), children);

export const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString()} ${count === 1 ? noun : plural}`;

export const waiting = (text) => h("div", { class: "notice" }, h("span", { class: "spinner" }), h("p", {}, text));

export function toast(text, kind = "") {
  const note = h("div", { class: `toast ${kind}`, onclick: () => note.remove() }, text);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), kind === "error" ? 10000 : 3000);
}

/** Wrap an action so that its failure is shown. */
export const reporting =
  (action) =>
  async (...values) => {
    try {
      await action(...values);
    } catch (error) {
      toast(error.message, "error");
    }
  };

export function openDialog(title, ...children) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const close = button("×", () => dialog.close(), { class: "quiet close", "aria-label": "Close" });
  document.body.append(show(dialog, h("h2", {}, title), children, close));
  dialog.showModal();
  return dialog;
}
