// Routing, and what every view shares: the status line and the banner.

import { events, refreshState, state } from "./api.js";
import { showNotes } from "./crawl.js";
import { counted, h, show } from "./dom.js";
import { outbox } from "./outbox.js";
import { crowdView } from "./views/crowd.js";
import { exploreView } from "./views/explore.js";
import { labelView } from "./views/label.js";
import { progressView } from "./views/progress.js";
import { projectView } from "./views/project.js";
import { reviewView } from "./views/review.js";
import { startView } from "./views/start.js";
import { tryView } from "./views/try.js";

const VIEWS = {
  label: labelView,
  review: reviewView,
  explore: exploreView,
  progress: progressView,
  try: tryView,
  crowd: crowdView,
  project: projectView,
};

const [nav, main, banner, status] = ["nav", "main", "#banner", "#status"].map((each) => document.querySelector(each));
let current = null;
let leaving = new AbortController();

function route() {
  const [wanted, ...rest] = location.hash.slice(1).split("/");
  const started = state.classes.length && (state.images || state.encoding || state.crawl.running);
  const name = !started ? "start" : Object.hasOwn(VIEWS, wanted) ? wanted : "label";
  if (current === `${name}/${rest}`) return;
  current = `${name}/${rest}`;
  leaving.abort();
  leaving = new AbortController();
  nav.hidden = !started;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  document.activeElement.blur();
  show(main, (VIEWS[name] ?? startView)(leaving.signal, ...rest));
  main.scrollTo(0, 0);
}

function showStatus() {
  const [stage, done, total] = state.activity ?? [];
  const busy = state.training && state.classes.length > 0;
  show(
    status,
    stage && h("span", { class: "activity" }, `${stage} ${done}/${total}`, h("progress", { value: done, max: total })),
    state.images > 0 && [
      h("span", { id: "count" }, `${state.labelled.toLocaleString()} of ${state.images.toLocaleString()} labelled`),
      h("span", { class: `dot ${busy ? "busy" : ""}`, title: busy ? "Training" : "The detector is up to date" }),
    ],
  );
  const unsent = outbox.size;
  const kept = unsent ? ` Kept here, to be sent again: ${counted(unsent, "answer")}.` : "";
  const trouble = state.away ? (state.refusal ?? "The server is away. Trying again.") : outbox.trouble;
  const text = trouble ? trouble + kept : state.errors.join(" ");
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = !text;
}

async function poll() {
  await refreshState();
  if (!state.away) outbox.flush();
  const starting = (state.encoding || state.crawl.running) && state.images < 16;
  setTimeout(poll, (state.training || starting) && state.classes.length && !state.away ? 200 : 800);
}

events.addEventListener("change", () => {
  showStatus();
  if (state.project) route();
  showNotes(document.getElementById("notes"), !nav.hidden);
});
addEventListener("hashchange", route);
addEventListener("beforeunload", (event) => outbox.size && event.preventDefault());
// A file dropped beside a drop zone must not take the page's place.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
poll();
