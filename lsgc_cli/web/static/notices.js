// What the page says outside its views: news that passes, and warnings that stay until dismissed.

import { button, el, fill, sentence, setText } from "./dom.js";

const NEWS_MS = 4000;
const [alarm, news] = ["alarm", "notice"].map((id) => document.getElementById(id));
let ownWarnings = [], serverWarnings = [], hiding, lastFocused;

document.querySelector("main").addEventListener("focusin", ({ target }) => (lastFocused = target));

export function notify(text) {
  setText(news, text);
  clearTimeout(hiding);
  hiding = setTimeout(() => setText(news, ""), NEWS_MS);
}

export function warn(text) {
  if (!ownWarnings.includes(text)) ownWarnings.push(text);
  draw();
}

// The server's warnings only grow during a run, so each is known by its place.
export function showServerWarnings(run, texts) {
  serverWarnings = texts.map((text, at) => ({ text: sentence(text), id: `${run} ${at} ${text}` }));
  draw();
}

function dismiss() {
  for (const { id } of serverWarnings) sessionStorage.setItem(id, "dismissed");
  ownWarnings = [];
  draw();
  lastFocused?.focus({ preventScroll: true });
}

function draw() {
  const undismissed = serverWarnings.filter(({ id }) => !sessionStorage.getItem(id));
  const lines = [...undismissed.map(({ text }) => text), ...ownWarnings];
  if (alarm.dataset.text === lines.join("\n")) return;
  alarm.dataset.text = lines.join("\n");
  alarm.hidden = !lines.length;
  const list = el("div", { class: "grow" }, lines.map((line) => el("div", {}, line)));
  fill(alarm, list, button("Dismiss", dismiss));
  list.scrollTop = list.scrollHeight;
}
