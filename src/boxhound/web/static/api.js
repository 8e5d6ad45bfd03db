// Requests, and the project's state as last heard.

export class ApiError extends Error {
  /** `status` is 0 if the server did not answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(method, path, body, timeout = 600000) {
  const json = body !== undefined && !(body instanceof Blob);
  const response = await fetch(`api/${path}`, {
    method,
    body: json ? JSON.stringify(body) : body,
    headers: json ? { "Content-Type": "application/json" } : {},
    signal: AbortSignal.timeout(timeout),
  }).catch(() => {
    throw new ApiError("The server is away. Is Boxhound still running?", 0);
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(detail ?? `The server answered ${response.status}.`, response.status);
}

export const api = async (...values) => (await request(...values)).json();

/** A worker's image has a `path` of its own, which names only its task. */
export const pathOf = (image) => image.path ?? `images/${image.id}`;
export const pictureUrl = (image, size) => `api/${pathOf(image)}/picture${size ? `?size=${size}` : ""}`;

/** `state` is what /api/state last said. `events` fires "change" when it, or anything about saving, may have. */
export const state = { classes: [], errors: [], crawl: { notices: [], ambiguous: [] }, away: false };
export const events = new EventTarget();
export const announce = () => events.dispatchEvent(new Event("change"));

export const classOf = (id) => state.classes.find((each) => each.id === id) ?? { name: "", colour: "#999" };

/** `crypto.randomUUID` is missing on a page that is shared over plain HTTP. */
export const newToken = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

let asked = 0;
let heard = 0;

export async function refreshState() {
  const turn = ++asked;
  let refusal = null;
  const fresh = await api("GET", "state", undefined, 5000).catch((error) => {
    if (error.status === 403) refusal = error.message;
  });
  if (turn < heard) return;
  heard = turn;
  // Another project now has this address. Unsent answers stay stored under their own project.
  if (fresh && state.project && fresh.project !== state.project) return location.reload();
  Object.assign(state, fresh, { away: !fresh, refusal });
  announce();
}
