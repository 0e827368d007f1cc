// Talking to the server: its state, and this tab's changes in the order in which they were made.

import { counted, sentence } from "./dom.js";
import { notify, warn } from "./notices.js";

// `state` is the last that was ready. While the server prepares its data, `loading` says how far.
export const server = { state: null, loading: null, lost: "", unsent: 0, onchange: () => {} };

const GONE =
  "The server is gone, so nothing more is saved. Run the same command again, and open its address.";
const MOST_UNDOS = 200;
const CONFLICT = 409;
let sending = Promise.resolve();

export async function call(name, body, run = server.state?.run) {
  const headers = { "Content-Type": "application/json", ...(run && { "X-Run": run }) };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(`/api/${name}`, options).catch(() => null);
  const lost = !response || response.status === 403 ? GONE : "";
  if (lost !== server.lost) {
    server.lost = lost;
    server.onchange();
  }
  if (lost) throw new Error(lost);
  const content = await response.json().catch(() => ({ error: response.statusText }));
  if (response.ok) return content;
  throw Object.assign(new Error(content.error), { status: response.status, near: content.near });
}

export function take(state) {
  server.loading = state.loading ?? null;
  // A slow reply must not hide an answer that is yet to be saved.
  const isOld = state.run === server.state?.run && state.changes < server.state?.changes;
  if (!state.loading && !isOld) server.state = state;
  server.onchange();
}

export function complain(error) {
  if (!server.lost && !server.loading) warn(sentence(error.message));
}

// Make a change, once those before it are made. `body` is a function, as it may need their replies.
export function send(name, body) {
  const { run } = server.state;
  server.unsent += 1;
  server.onchange();
  const sent = sending
    .then(() => call(name, body(), run))
    .then((state) => {
      take(state);
      return state;
    })
    .finally(() => {
      server.unsent -= 1;
      server.onchange();
    });
  sending = sent.catch(() => {});
  return sent;
}

// Resolves once the server has all the changes so far.
export const settled = () => sending;

// A view's `update`, which calls `load` at first and whenever the labels or the fit have changed.
export function whenChanged(load) {
  let seen = "";
  return () => {
    const now = `${server.state.changes} ${server.state.fitted}`;
    if (now !== seen) load();
    seen = now;
  };
}

// The changes that were made in one view of this tab. They outlast a reload, though not the run.
// A change from another view is out of sight, and so must not be undone from this one.
export class Changes {
  constructor(view) {
    this.name = `changes ${server.state.run} ${view}`;
    this.entries = JSON.parse(sessionStorage.getItem(this.name) ?? "[]");
  }

  // After a class has been replaced, earlier answers would bring its name back.
  static forgetAllBut(kept) {
    for (const name of Object.keys(sessionStorage)) {
      if (name.startsWith("changes ") && name !== kept.name) sessionStorage.removeItem(name);
    }
  }

  get last() {
    return this.entries.at(-1);
  }

  // `entry` has the words for `what` was changed, and anything that undoing it will need.
  async make(name, body, entry) {
    this.entries.push(entry);
    try {
      const state = await send(name, () => body);
      entry.change = state.change;
      return state;
    } catch (error) {
      this.entries = this.entries.filter((other) => other !== entry);
      throw error;
    } finally {
      this.store();
    }
  }

  // Give each card the label that `labelOf` it returns. Empty text takes a label away, and null
  // skips the row. Resolves to the cards that were taken. Any others had changed elsewhere
  // meanwhile, and a warning says so.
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
      wasOpen: cards.every((card) => !card.label && !card.skipped),
    };
    try {
      const { refused } = await this.make("answer", { changes, partly: true, ...options }, entry);
      const reasons = new Map(refused);
      if (reasons.size) warn(`The others were saved, but ${[...reasons.values()].join("; ")}.`);
      return cards.filter((card) => !reasons.has(card.row));
    } catch (error) {
      if (error.status !== CONFLICT) throw error;
      complain(error);
      return [];
    }
  }

  // Take back the last change, and resolve to its entry, if there is one.
  async undo({ quietly = false } = {}) {
    const entry = this.entries.pop();
    if (!entry) return notify("There is nothing to undo.");
    this.store();
    await send("undo", () => ({ change: entry.change ?? 0 }));
    if (!quietly) notify(`Took back ${entry.what}.`);
    return entry;
  }

  store() {
    const made = this.entries.filter((entry) => entry.change).slice(-MOST_UNDOS);
    sessionStorage.setItem(this.name, JSON.stringify(made));
  }
}
