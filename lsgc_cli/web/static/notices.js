// Messages outside the views: notices that vanish, and warnings that stay until they are dismissed.

import { button, el, sentence, setChildren, setText } from "./dom.js";

// How long a notice stays, in milliseconds. It was set by judgement.
const NOTICE_MS = 4000;

const warningBar = document.getElementById("alarm");
const noticeBar = document.getElementById("notice");
let tabWarnings = [];  // The texts of the warnings that arose in this tab.
let serverWarnings = [];  // The server's warnings, each with a `text` and an `id`.
let noticeTimer;
let lastFocused;  // The element that gets the focus back when the warnings are dismissed.

document.querySelector("main").addEventListener("focusin", (event) => {
  lastFocused = event.target;
});

// Show a notice for a few seconds, in place of any earlier one.
export function notify(text) {
  setText(noticeBar, text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => setText(noticeBar, ""), NOTICE_MS);
}

// Show a warning until it is dismissed.
export function warn(text) {
  if (!tabWarnings.includes(text)) tabWarnings.push(text);
  drawWarnings();
}

// Show the server's warnings, except those that were dismissed in this tab. Their list only grows
// during a run, so a position in it tells a repeated warning from a dismissed one.
export function showServerWarnings(run, texts) {
  serverWarnings = texts.map((text, index) => ({
    text: sentence(text),
    id: `${run} ${index} ${text}`,
  }));
  drawWarnings();
}

function dismissWarnings() {
  for (const { id } of serverWarnings) sessionStorage.setItem(id, "dismissed");
  tabWarnings = [];
  drawWarnings();
  lastFocused?.focus({ preventScroll: true });
}

// Redraw the bar of warnings if its text has changed, and scroll to the newest.
function drawWarnings() {
  const undismissed = serverWarnings.filter(({ id }) => !sessionStorage.getItem(id));
  const lines = [...undismissed.map(({ text }) => text), ...tabWarnings];
  if (warningBar.dataset.text === lines.join("\n")) return;
  warningBar.dataset.text = lines.join("\n");
  warningBar.hidden = !lines.length;
  const list = el("div", { class: "grow" }, lines.map((line) => el("div", {}, line)));
  setChildren(warningBar, list, button("Dismiss", dismissWarnings));
  list.scrollTop = list.scrollHeight;
}
