// A worker's requests. They wait out a server that is away, and an answer outlives a closed tab.

import { api } from "../api.js";

const banner = document.getElementById("banner");
const KEPT = `boxhound-work:${location.hash}`;

export async function patiently(method, path, body) {
  for (let seconds = 0.5; ; seconds = Math.min(2 * seconds, 5)) {
    try {
      const reply = await api(method, path, body, 20000);
      banner.hidden = true;
      return reply;
    } catch (error) {
      banner.hidden = error.status > 0 && error.status < 500 && error.status !== 429;
      if (banner.hidden) throw error;
      banner.textContent = "The server is away. Your work is kept, and will be sent when it is back.";
      await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    }
  }
}

export async function send(path, body) {
  localStorage.setItem(KEPT, JSON.stringify([path, body]));
  await patiently("POST", path, body).finally(() => localStorage.removeItem(KEPT));
}

export async function resend() {
  const kept = JSON.parse(localStorage.getItem(KEPT));
  if (kept) await send(...kept).catch(() => {}); // it was refused for good, or was another worker's
}
