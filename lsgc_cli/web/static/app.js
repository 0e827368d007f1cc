// The page: its header, the choice of view, and the watch on the server.

import { button, counted, el, empty, fill, number, sentence, waiting } from "./dom.js";
import { groupsView } from "./groups.js";
import { labelView } from "./label.js";
import { resultView } from "./result.js";
import { reviewView } from "./review.js";
import { call, complain, forgetAnswers, server, settleMissing, take } from "./server.js";

const VIEWS = {
  label: labelView,
  groups: groupsView,
  review: reviewView,
  result: resultView,
  audit: (main) => labelView(main, true),
};
const POLL_MS = 400;
const main = document.querySelector("main");
const [count, saved, alarm, missing] = ["count", "saved", "alarm", "missing"]
  .map((id) => document.getElementById(id));
const dismissed = new Set();
let view = null;

const isSaved = () => !server.unsent && server.state?.saved === server.state?.changes;
const isSafe = () => !server.unsent && server.state?.safe === server.state?.changes;

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function showHeader() {
  const { state, lost } = server;
  const stake = isSafe() ? `Your answers are safe, but ${state?.output} is behind` : "Not saved";
  const problem = lost || (state?.problem && `${stake}: ${sentence(state.problem)} Trying again.`);
  showAlarm(problem, state?.messages ?? []);
  if (!state || state.loading) return;
  setText(count, `${counted(state.labels, "label")} of ${number(state.rows)} rows${state.fitting ? " · learning…" : ""}`);
  const progress = isSafe() ? `Saved; updating ${state.output}…` : "Saving…";
  setText(saved, problem ? "Not saving" : isSaved() ? `Saved in ${state.output}` : progress);
  saved.className = problem ? "fault" : isSaved() ? "good" : "quiet";
  offerMissing(state);
}

// A problem stays until it is gone. Warnings stay until they are dismissed.
function showAlarm(problem, messages) {
  const identify = (text, at) => `${at} ${text}`;
  const warnings = messages.filter((text, at) => !dismissed.has(identify(text, at)));
  const lines = problem ? [problem] : warnings.map((text) => text.replace(/^warning: /, ""));
  if (alarm.dataset.text === lines.join("\n")) return;
  alarm.dataset.text = lines.join("\n");
  alarm.hidden = !lines.length;
  alarm.className = problem ? "fault" : "";
  const dismiss = () => {
    messages.forEach((text, at) => dismissed.add(identify(text, at)));
    showHeader();
  };
  fill(alarm, el("div", {}, lines.map((line) => el("div", {}, line))), !problem && button("Dismiss", dismiss));
}

function offerMissing({ missing: count, output }) {
  if (missing.dataset.count === String(count)) return;
  missing.dataset.count = count;
  missing.hidden = !count;
  const settle = (restore) => () => settleMissing(restore).catch(complain);
  fill(missing,
    el("span", {}, `${counted(count, "earlier answer")} ${count === 1 ? "is" : "are"} gone from ${output}.`),
    button("Restore", settle(true), { class: "primary" }), button("Leave out", settle(false)));
}

function open() {
  const name = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "label";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name === "audit" ? "result" : name}` ? "page" : null;
  }
  if (!server.state || server.state.loading) return;
  view?.leave();
  forgetAnswers();
  fill(main);
  view = VIEWS[name](main);
  view.update?.();
}

async function poll() {
  const state = await call("state").catch(() => null);
  if (state) {
    take(state);
    const { work, done, total, failure } = state.loading ?? {};
    if (failure) fill(main, empty("The data cannot be used", sentence(failure)));
    else if (work) fill(main, waiting(sentence(work).slice(0, -1), done, total));
    else if (view) view.update?.();
    else open();
  }
  setTimeout(poll, POLL_MS);
}

addEventListener("keydown", (event) => {
  const link = event.altKey && document.querySelectorAll("nav a")[event.code.replace("Digit", "") - 1];
  const undoes = (event.ctrlKey || event.metaKey) && event.key === "z" && !event.repeat;
  if (link) link.click();
  else if (undoes && !event.target.matches("input[type=text]:not(:placeholder-shown)")) view?.undo?.();
  else return view?.press?.(event);
  event.preventDefault();
});
addEventListener("hashchange", open);
addEventListener("beforeunload", (event) => {
  if (server.unsent || (server.state?.problem && !isSafe())) event.preventDefault();
});
server.onchange = showHeader;
// The cookie has the token now, so it need not stay in the address or the history.
history.replaceState(null, "", `/${location.hash}`);
open();
poll();
