// The top of the page: the count of labels, whether they are saved, and any problem with saving.

import { button, counted, el, formatNumber, sentence, setChildren, setText } from "./dom.js";
import { showServerWarnings } from "./notices.js";
import { sendChange, server, showError } from "./server.js";

const labelCount = document.getElementById("count");
const saveStatus = document.getElementById("saved");
const problemBar = document.getElementById("problem");
const missingBar = document.getElementById("missing");

// Return whether every change is in the output file.
function isOutputCurrent() {
  return !server.unsent && server.state?.saved === server.state?.changes;
}

// Return whether every change is in the journal, from which it can be recovered.
export function areAnswersSafe() {
  return !server.unsent && server.state?.safe === server.state?.changes;
}

// Bring everything above the view up to date with `server`.
export function showHeader() {
  const { state } = server;
  const problem = describeProblem();
  setText(problemBar, problem);
  problemBar.hidden = !problem;
  if (!state) return;

  const labels = `${counted(state.labels, "label")} of ${formatNumber(state.rows)} rows`;
  setText(labelCount, state.fitting ? `${labels} · learning…` : labels);
  const { text, className } = describeSaving(problem);
  setText(saveStatus, text);
  saveStatus.className = className;
  const classesLink = document.querySelector("nav a[href='#classes']");
  classesLink.hidden = state.kind === "numbers";
  setText(classesLink, state.kind === "tags" ? "Tags" : "Classes");
  showServerWarnings(state.run, state.notices);
  offerMissingAnswers(state.missing, state.output);
}

// Return why saving fails, or empty text if it does not.
function describeProblem() {
  const { state, lost } = server;
  if (lost) return lost;
  if (!state?.problem) return "";
  const effect =
    areAnswersSafe() ? `Your answers are safe, but ${state.output} is behind` : "Not saved";
  return `${effect}: ${sentence(state.problem)} Trying again.`;
}

// Return the text and the CSS class of the header's line on saving.
function describeSaving(problem) {
  const { output } = server.state;
  if (problem) return { text: "Not saving", className: "fault" };
  if (isOutputCurrent()) return { text: `Saved in ${output}`, className: "good" };
  return { text: areAnswersSafe() ? `Saved; updating ${output}…` : "Saving…", className: "quiet" };
}

// If earlier answers are gone from the output, offer to put them back or to leave them out for
// good.
function offerMissingAnswers(count, output) {
  if (missingBar.dataset.count === String(count)) return;
  missingBar.dataset.count = count;
  missingBar.hidden = !count;
  const settle = (restore) => sendChange("missing", () => ({ restore })).catch(showError);
  const answersAre = counted(count, "earlier answer is", "earlier answers are");
  setChildren(missingBar,
    el("span", {}, `${answersAre} gone from ${output}.`),
    button("Restore", () => settle(true), { class: "primary" }),
    button("Leave out", () => settle(false)));
}
