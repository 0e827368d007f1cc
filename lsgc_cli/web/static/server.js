// Talking to the server: its state, and this tab's changes, which are sent in the order made.

import { counted, sentence } from "./dom.js";
import { notify, warn } from "./notices.js";

// The HTTP statuses with which the server refuses a request.
export const BAD_INPUT = 400;
export const NEEDS_CONFIRMATION = 422;
const FORBIDDEN = 403;
const CONFLICT = 409;

const SERVER_GONE =
  "The server is gone, so nothing more is saved. Run the same command again, and open its address.";
// The most changes of one view that can still be undone after a reload. It was set by judgement.
const MAX_UNDOS = 200;

// What this tab knows of the server.
export const server = {
  state: null,  // The latest state of a loaded session. `Views.state` in views.py has its fields.
  loading: null,  // The progress of loading, while the server prepares its data.
  lost: "",  // A message, while the server cannot be reached.
  unsent: 0,  // The number of changes that await the server's reply.
  onchange: () => {},  // Called whenever one of the above may have changed.
};

// Resolves when the last change so far has been answered. It never rejects.
let lastChange = Promise.resolve();

// Request /api/ROUTE, by POST if there is a `body`, and resolve to the reply's JSON.
//
// `run` is the id of the session that the request is meant for. If the server refuses, this throws
// an error with the HTTP `status` and perhaps `near`, the label that may have been meant.
export async function request(route, body, run = server.state?.run) {
  const headers = { "Content-Type": "application/json" };
  if (run) headers["X-Run"] = run;
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(`/api/${route}`, options).catch(() => null);
  // A server that was started again on the same port has a new token, and so forbids the request.
  const lost = !response || response.status === FORBIDDEN ? SERVER_GONE : "";
  if (lost !== server.lost) {
    server.lost = lost;
    server.onchange();
  }
  if (lost) throw new Error(lost);
  const content = await response.json().catch(() => ({ error: response.statusText }));
  if (response.ok) return content;
  throw Object.assign(new Error(content.error), { status: response.status, near: content.near });
}

// Store a state that the server has sent, unless a newer one has already arrived.
export function acceptState(state) {
  server.loading = state.loading ?? null;
  // A slow reply must not hide an answer that is yet to be saved.
  const isOutdated = state.run === server.state?.run && state.changes < server.state?.changes;
  if (!state.loading && !isOutdated) server.state = state;
  server.onchange();
}

// Show an error as a warning. If the server is gone or loading, the page says that instead.
export function showError(error) {
  if (!server.lost && !server.loading) warn(sentence(error.message));
}

// Post a change once all earlier ones are answered, and resolve to the new state. The body comes
// from a function, since it may depend on the replies to those earlier changes.
export function sendChange(route, makeBody) {
  const { run } = server.state;
  server.unsent += 1;
  server.onchange();
  const sent = lastChange
    .then(() => request(route, makeBody(), run))
    .then((state) => {
      acceptState(state);
      return state;
    })
    .finally(() => {
      server.unsent -= 1;
      server.onchange();
    });
  lastChange = sent.catch(() => {});
  return sent;
}

// Return a promise that resolves once the server has answered all the changes so far.
export function allChangesSent() {
  return lastChange;
}

// Return an `update` for a view, which calls `load` at first and when the labels or the fit change.
export function reloadOnChange(load) {
  let lastSeen = "";
  return () => {
    const current = `${server.state.changes} ${server.state.fitted}`;
    if (current !== lastSeen) load();
    lastSeen = current;
  };
}

// The changes that were made in one view of this tab, which it sends and can undo.
//
// Each view has its own history, because a change from another view is out of sight and must not be
// undone from this one. A history outlasts a reload of the page, but not a restart of the server.
export class ChangeHistory {
  constructor(viewName) {
    this.storageKey = `changes ${server.state.run} ${viewName}`;
    this.entries = JSON.parse(sessionStorage.getItem(this.storageKey) ?? "[]");
  }

  // Forget the histories of the other views. After a class has been replaced, undoing an earlier
  // answer would bring its old name back.
  forgetOtherViews() {
    for (const key of Object.keys(sessionStorage)) {
      if (key.startsWith("changes ") && key !== this.storageKey) sessionStorage.removeItem(key);
    }
  }

  get last() {
    return this.entries.at(-1);
  }

  // Send a change, and resolve to the new state. `entry` has `what`, the change in words, and
  // whatever the view needs when it is undone. It gains `change`, the server's number for it.
  async make(route, body, entry) {
    this.entries.push(entry);  // At once, so that it can be undone before the reply arrives.
    try {
      const state = await sendChange(route, () => body);
      entry.change = state.change;
      return state;
    } catch (error) {
      this.entries = this.entries.filter((other) => other !== entry);
      throw error;
    } finally {
      this.store();
    }
  }

  // Give each card the label `labelOf(card)`. Empty text removes its label, and null skips the row.
  // `options` are further fields of /api/answer.
  //
  // Resolve to the cards that were accepted. Any others had changed elsewhere meanwhile, and a
  // warning says so.
  async answer(cards, labelOf, options) {
    const changes = cards.map((card) => ({
      row: card.row,
      was: card.label,
      label: labelOf(card) ?? card.label,
      skipped: labelOf(card) === null,
    }));
    const entry = {
      what: `the answer for ${cards.length === 1 ? cards[0].title : counted(cards.length, "row")}`,
      rows: cards.map((card) => card.row),
      wasUnanswered: cards.every((card) => !card.label && !card.skipped),
    };
    try {
      const { refused } = await this.make("answer", { changes, partly: true, ...options }, entry);
      const reasons = new Map(refused);
      if (reasons.size) warn(`The others were saved, but ${[...reasons.values()].join("; ")}.`);
      return cards.filter((card) => !reasons.has(card.row));
    } catch (error) {
      if (error.status !== CONFLICT) throw error;
      showError(error);
      return [];
    }
  }

  // Take back the last change, and resolve to its entry, or to undefined if there is none.
  async undo({ quietly = false } = {}) {
    const entry = this.entries.pop();
    if (!entry) {
      notify("There is nothing to undo.");
      return undefined;
    }
    this.store();
    await sendChange("undo", () => ({ change: entry.change ?? 0 }));
    if (!quietly) notify(`Took back ${entry.what}.`);
    return entry;
  }

  // Save the latest changes that the server has accepted, for after a reload.
  store() {
    const accepted = this.entries.filter((entry) => entry.change).slice(-MAX_UNDOS);
    sessionStorage.setItem(this.storageKey, JSON.stringify(accepted));
  }
}
