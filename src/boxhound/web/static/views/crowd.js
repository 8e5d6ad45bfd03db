// The owner's view of the crowd: invitations, the budget, the workers, and what they have said.

import { api, classOf } from "../api.js";
import { pickSense } from "../crawl.js";
import { button, counted, form, h, reporting, section, show } from "../dom.js";
import { disputesSection } from "./disputes.js";

const TASKS = { boxes: "Boxes", grid: "Yes/no grid", both: "Boxes and grids" };
const REFRESH_MS = 3000;

const money = (sum) => sum.toLocaleString(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 4 });
const percent = (share) => (share === null ? "–" : `${Math.round(100 * share)}%`);
const outOf = (some, all) => (all ? `${some} of ${all}` : "–");
const field = (text, attributes) => h("label", { class: "field" }, h("small", {}, text), h("input", attributes));
const valuesOf = (element) => Object.fromEntries(new FormData(element));

export function crowdView(signal) {
  const parts = Object.fromEntries(
    ["notes", "links", "terms", "spent", "workers", "comments"].map((name) => [name, h("div", { class: "stack" })]),
  );
  const drawn = {};
  const change = reporting(async (...call) => {
    await api(...call);
    await load();
  });

  /** Only what differs is replaced, which keeps a click or a selection under way. */
  function draw(name, data, render) {
    if (drawn[name] !== (drawn[name] = JSON.stringify(data))) show(parts[name], render(data, change));
  }

  async function load() {
    const { shared, problem, ambiguous, terms, invitations, workers, comments } = await api("GET", "crowd");
    const { answers, cost, ...settings } = terms;
    draw("notes", { shared, problem, ambiguous }, notes);
    draw("links", invitations, invitationRows);
    draw("terms", settings, termsForm);
    draw("spent", terms, () =>
      h("p", { id: "spent" }, `${counted(answers, "answer")} so far${cost ? `, costing ${money(cost)}` : ""}.`),
    );
    draw("workers", workers, workerTable);
    draw(
      "comments",
      comments.map((each) => ({ ...each, name: workers.find(({ worker }) => worker === each.worker)?.name })),
      commentList,
    );
  }

  reporting(load)();
  const timer = setInterval(() => load().catch(() => {}), REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  return h(
    "div",
    { class: "page crowd" },
    h("h1", {}, "Crowd"),
    parts.notes,
    section("Invitations", parts.links, inviteForm(change)),
    section("Budget and instructions", parts.spent, parts.terms),
    section("Workers", parts.workers, parts.comments),
    section("In dispute", disputesSection()),
  );
}

const notes = ({ shared, problem, ambiguous }) => [
  !shared &&
    h(
      "p",
      { class: "verdict" },
      "The links work only while the project is shared: ",
      h("code", {}, "boxhound serve --share"),
    ),
  problem && h("p", { class: "verdict" }, problem),
  ambiguous.map(classOf).map((each) =>
    h(
      "p",
      { class: "verdict rising" },
      `“${each.name}” has several meanings. Pick one, and workers get its definition and a quiz. `,
      button("Pick the meaning", () => pickSense(each)),
    ),
  ),
];

const invitationRows = (invitations, change) =>
  invitations.map(({ id, label, task, code, quota, link, revoked }) => {
    const about = [TASKS[task], quota && `${quota} each`, code && "Prolific"].filter(Boolean).join(" · ");
    const text = h("input", {
      value: revoked ? "Revoked" : link,
      readonly: true,
      disabled: revoked,
      "aria-label": "Link",
      onfocus: () => text.select(),
    });
    const revoke = () =>
      confirm("Shut out everyone who came by this link? Their answers stay.") &&
      change("DELETE", `crowd/invitations/${id}`);
    return h(
      "div",
      { class: "row" },
      h("span", { class: "field" }, label || `Invitation ${id}`, h("small", {}, about)),
      text,
      !revoked && button("Revoke", revoke),
    );
  });

function inviteForm(change) {
  const submit = () => {
    const given = valuesOf(element);
    change("POST", "crowd/invitations", { ...given, quota: given.quota || null });
  };
  const options = Object.entries(TASKS).map(([value, text]) => h("option", { value }, text));
  const element = form(
    submit,
    field("For whom", { name: "label", maxlength: 80 }),
    h("label", { class: "field" }, h("small", {}, "Task"), h("select", { name: "task" }, options)),
    field("Tasks each", { name: "quota", type: "number", min: 1, placeholder: "no end" }),
    field("Prolific completion code", { name: "prolific", placeholder: "if on Prolific" }),
    h("button", {}, "New link"),
  );
  return element;
}

function termsForm(terms, change) {
  const number = (text, name, more) => field(text, { name, type: "number", min: 0, value: terms[name], ...more });
  const element = form(
    () => change("PUT", "crowd/terms", valuesOf(element)),
    number("Budget in answers", "budget", { placeholder: "none" }),
    number("Budget in money", "money", { placeholder: "none", step: "any" }),
    number("Price of an answer", "price", { step: "any", required: true }),
    number("Least for an image", "least", { required: true }),
    number("Most for an image", "most", { required: true }),
    h(
      "textarea",
      { name: "instructions", placeholder: "Your own instructions", "aria-label": "Instructions" },
      terms.instructions,
    ),
    h("button", {}, "Save"),
  );
  return element;
}

function workerTable(workers, change) {
  if (!workers.length) return h("p", { class: "muted" }, "Nobody has joined yet.");
  const columns = {
    Answers: (each) => each.answers,
    Finds: (each) => percent(each.miss_rate === null ? null : 1 - each.miss_rate),
    "False boxes": (each) => each.false_alarms?.toFixed(2) ?? "–",
    "Edge error": (each) => percent(each.edge_error),
    "Votes right": (each) => percent(each.vote_accuracy),
    Checks: (each) => outOf(each.checks_passed, each.checks),
    Traps: (each) => outOf(each.traps_noticed, each.traps),
    Pace: (each) => (each.median_seconds === null ? "–" : `${each.median_seconds.toFixed(1)} s`),
    Cost: (each) => money(each.cost),
  };
  const row = (each) => {
    const toggle = () => change("PUT", `crowd/workers/${each.worker}`, { withdrawn: !each.withdrawn });
    return h(
      "tr",
      { class: each.withdrawn && "muted" },
      h(
        "td",
        {},
        each.name,
        each.expert && h("small", {}, "claims expertise"),
        each.review && h("small", { class: "problem" }, each.review),
      ),
      Object.values(columns).map((cell) => h("td", {}, cell(each))),
      h("td", {}, button(each.withdrawn ? "Restore" : "Withdraw", toggle, { class: "quiet" })),
    );
  };
  const head = h(
    "tr",
    {},
    ["Name", ...Object.keys(columns), ""].map((text) => h("th", {}, text)),
  );
  return [
    h("div", { class: "scrolls" }, h("table", {}, head, workers.map(row))),
    h(
      "p",
      { class: "muted" },
      "False boxes are per image. Checks are images that you labelled; traps are wrong suggestions, counted when removed. Withdrawing takes answers out of the labels, and has no effect on pay. ",
      h("a", { class: "link", href: "api/crowd/workers.csv", download: "workers.csv" }, "Download the report"),
    ),
  ];
}

const SAYS = { comment: "comments", expert: "claims expertise", nonsense: "says this makes no sense" };

const commentList = (comments) =>
  comments.map(({ name, kind, text, image }) =>
    h(
      "p",
      { class: "path" },
      h("span", { class: "muted" }, `${name} ${SAYS[kind]}: `),
      `${text} `,
      image && h("a", { class: "link", href: `#label/${image}/crowd` }, "See the image"),
    ),
  );
