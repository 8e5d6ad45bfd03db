// Images from the web: their credits, the crawl's notices and controls, and picking what a name means.

import { api, classOf, events, refreshState, state } from "./api.js";
import { button, counted, h, openDialog, reporting, show, waiting } from "./dom.js";

const SOURCES = { commons: "Wikimedia Commons", openverse: "Openverse", flickr: "Flickr", inaturalist: "iNaturalist" };

/** Addresses come from strangers, and a "javascript:" one would run. */
const linked = (text, href, attributes = {}) =>
  /^https?:\/\//i.test(href)
    ? h("a", { href, target: "_blank", rel: "noopener noreferrer", title: text, ...attributes }, text)
    : h("span", { title: text, ...attributes }, text);

export const creditLine = ({ url, source, title, author, licence, licence_url, page, terms }) => [
  title && linked(title, page),
  author && linked(`by ${author}`),
  linked(licence === "unknown" ? "Licence unknown" : licence, licence_url, { class: "fixed" }),
  source && linked(SOURCES[source] ?? "Source", page || url, { class: "fixed" }),
  terms && linked(terms),
];

export const contactField = () =>
  h("input", {
    value: state.crawl.contact,
    placeholder: "Your email or web page (Wikimedia requires one)",
    title: "Sent with each request, so that a site can reach you",
    "aria-label": "Contact",
  });

export const fetchFromWeb = (wish) => api("POST", "crawl", wish).finally(refreshState);

const dismissed = new Set();
let drawn = "";

/** Strips above the view. They never stand in the way of labelling. */
export function showNotes(element, started) {
  const questions = state.crawl.ambiguous.map(classOf).map((each) => ({
    text: `“${each.name}” has several meanings. Pick one, and the search can use related words.`,
    action: button("Pick the meaning", () => pickSense(each), { class: "primary" }),
  }));
  const all = [...questions, ...state.crawl.notices.map((text) => ({ text }))];
  const notes = all.filter(({ text }) => started && !dismissed.has(text));
  if (drawn === (drawn = JSON.stringify(notes))) return;
  const dismiss = (text) => () => (dismissed.add(text), showNotes(element, started));
  show(
    element,
    notes.map(({ text, action }) =>
      h("div", {}, text, action, button("×", dismiss(text), { class: "quiet", "aria-label": "Dismiss" })),
    ),
  );
}

export const pickSense = reporting(async ({ id, name, sense }) => {
  const body = h("div", { class: "senses" }, waiting("Looking it up…"));
  const dialog = openDialog(`Which “${name}” do you mean?`, body);
  const senses = await api("GET", `classes/${id}/senses`).catch((error) => {
    dialog.close();
    throw error;
  });
  const choice = (value, ...text) =>
    button(
      text,
      reporting(async () => {
        dialog.close();
        await api("PUT", `classes/${id}/sense`, { sense: value });
        await refreshState();
      }),
      { "aria-pressed": String(value === sense) },
    );
  show(
    body,
    senses.map((each) => choice(each.id, each.definition, h("small", {}, each.words.join(", ")))),
    senses.length
      ? choice("none", "None of these", h("small", {}, "Search for the name as it is"))
      : h("p", {}, "WordNet does not have this name, so it is searched for as it is."),
  );
});

export function webSection(signal) {
  const [contact, totals] = [contactField(), h("div", { class: "stack muted" })];
  const count = h("input", { type: "number", min: 1, value: 500, required: true, "aria-label": "Images to fetch" });
  const go = h("button", {}, "Fetch images");
  const stop = button(
    "Stop",
    reporting(() => api("DELETE", "crawl").finally(refreshState)),
  );
  let seen = "";

  async function render() {
    [go.hidden, stop.hidden] = [state.crawl.running, !state.crawl.running];
    if (state.away || seen === (seen = `${state.images} ${state.crawl.running}`)) return;
    const { links, queries } = await api("GET", "crawl");
    const outcomes = Object.entries(links).map(([outcome, number]) => `${number.toLocaleString()} ${outcome}`);
    const total = Object.values(links).reduce((sum, each) => sum + each, 0);
    show(
      totals,
      total > 0 && h("p", {}, `${counted(total, "link")}: ${outcomes.join(", ")}.`),
      queries.length > 0 && h("p", {}, `Images by search: ${queries.map((each) => each.join(" ")).join(", ")}.`),
    );
  }

  events.addEventListener("change", reporting(render), { signal });
  reporting(render)();
  const submit = reporting(async (event) => {
    event.preventDefault();
    await fetchFromWeb({ count: Number(count.value), contact: contact.value });
  });
  return [h("form", { class: "row fetch", onsubmit: submit }, count, contact, go, stop), totals];
}
