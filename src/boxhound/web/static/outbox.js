// Answers wait here, in the browser's storage, until the server says that they are on disk.

import { announce, api, refreshState, state } from "./api.js";
import { toast } from "./dom.js";

let serial = 0;
let sending = null;

const prefix = () => `boxhound:${state.project}:`;

// One key to a message, so that two tabs never overwrite each other's.
const keys = () =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(prefix()))
    .sort();

export const outbox = {
  trouble: "",

  get size() {
    return keys().length;
  },

  /** The images whose answers the server may not have yet. */
  get images() {
    return keys().flatMap((key) => JSON.parse(localStorage.getItem(key))?.body.image ?? []);
  },

  post(path, body) {
    serial = Math.max(serial + 1, Date.now());
    const message = { path, body: { ...body, project: state.project } };
    localStorage.setItem(`${prefix()}${serial}:${body.token}`, JSON.stringify(message));
    this.flush();
  },

  /** Send everything in order, stopping at the first message that must wait. */
  flush() {
    sending ??= send().finally(() => {
      sending = null;
    });
    return sending;
  },
};

async function send() {
  let sent = false;
  outbox.trouble = keys().length ? outbox.trouble : "";
  for (let key; (key = keys()[0]); sent = true) {
    const message = JSON.parse(localStorage.getItem(key));
    try {
      if (message) await api("POST", message.path, message.body, 15000);
    } catch (error) {
      if (![400, 404, 413, 422].includes(error.status)) {
        outbox.trouble = error.message;
        return announce();
      }
      toast(`An answer was refused: ${error.message}`, "error");
    }
    localStorage.removeItem(key);
    outbox.trouble = "";
  }
  if (sent) refreshState();
}
