// Talking to the server: its state, and this tab's answers in the order given.

import { notify, sentence } from "./dom.js";

export const server = { state: null, lost: "", unsent: 0, onchange: () => {} };

const GONE =
  "The server is gone, so nothing more is saved. Run the same command again, and open its address.";
let undoable = [];
let sending = Promise.resolve();

export async function call(name, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  const response = await fetch(`/api/${name}`, options).catch(() => null);
  const lost = !response || response.status === 403 ? GONE : "";
  if (lost !== server.lost) {
    server.lost = lost;
    server.onchange();
  }
  if (lost) throw new Error(lost);
  const content = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(content.error), { status: response.status });
  return content;
}

export function take(state) {
  // A slow reply must not hide an answer that is yet to be saved.
  if (!(state.changes < server.state?.changes)) server.state = state;
  server.onchange();
}

export function complain(error) {
  if (!server.lost) notify(sentence(error.message), true);
}

// Each request waits for those before it. `body` is a function, since it may depend on their replies.
function send(name, body, onreply = () => {}) {
  server.unsent += 1;
  server.onchange();
  const sent = sending
    .then(() => call(name, body()))
    .then((state) => {
      onreply(state);
      take(state);
    })
    .finally(() => {
      server.unsent -= 1;
      server.onchange();
    });
  sending = sent.catch(() => {});
  return sent;
}

// Resolves once the server has all the answers so far.
export const settled = () => sending;

// Give cards a label, or with null skip them. `labelOf` may also be a function of the card.
export async function answer(cards, labelOf, options = {}) {
  const changes = cards.map((card) => ({
    row: card.row,
    was: card.label,
    label: typeof labelOf === "function" ? labelOf(card) : (labelOf ?? card.label),
    skipped: labelOf === null,
  }));
  const entry = { cards };
  undoable.push(entry);
  try {
    await send("answer", () => ({ changes, ...options }), (state) => (entry.change = state.change));
  } catch (error) {
    if (undoable.includes(entry)) undoable.splice(undoable.indexOf(entry), 1);
    throw error;
  }
}

// An answer that was given in another view is out of sight, and must not be undone unseen.
export const forgetAnswers = () => { undoable = []; };

// Take back this view's last answer, and give its cards.
export async function undo() {
  if (!undoable.length) throw new Error("there is nothing to undo");
  const entry = undoable.pop(), { cards } = entry;
  await send("undo", () => ({ change: entry.change ?? 0 }));
  notify(`Took back the answer for ${cards.length === 1 ? cards[0].title : `${cards.length} rows`}.`);
  return cards;
}

// Put back the answers that were taken out of the output, or leave them out for good.
export const settleMissing = (restore) => send("missing", () => ({ restore }));
