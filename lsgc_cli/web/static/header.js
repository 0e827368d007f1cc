// The top of the page: the count of labels, whether they are saved, and what is wrong.

import { button, counted, el, fill, number, sentence, setText } from "./dom.js";
import { showServerWarnings } from "./notices.js";
import { complain, send, server } from "./server.js";

const [count, saved, problem, missing] = ["count", "saved", "problem", "missing"]
  .map((id) => document.getElementById(id));

const isSaved = () => !server.unsent && server.state?.saved === server.state?.changes;
export const isSafe = () => !server.unsent && server.state?.safe === server.state?.changes;

export function showHeader() {
  const { state, lost } = server;
  const stake = isSafe() ? `Your answers are safe, but ${state?.output} is behind` : "Not saved";
  const fault = lost || (state?.problem ? `${stake}: ${sentence(state.problem)} Trying again.` : "");
  setText(problem, fault);
  problem.hidden = !fault;
  if (!state) return;
  const learning = state.fitting ? " · learning…" : "";
  setText(count, `${counted(state.labels, "label")} of ${number(state.rows)} rows${learning}`);
  const progress = isSafe() ? `Saved; updating ${state.output}…` : "Saving…";
  setText(saved, fault ? "Not saving" : isSaved() ? `Saved in ${state.output}` : progress);
  saved.className = fault ? "fault" : isSaved() ? "good" : "quiet";
  const namesLink = document.querySelector("nav a[href='#classes']");
  namesLink.hidden = state.kind === "numbers";
  setText(namesLink, state.kind === "tags" ? "Tags" : "Classes");
  showServerWarnings(state.run, state.notices);
  offerMissing(state.missing, state.output);
}

// Answers that were taken out of the output can be put back, or left out for good.
function offerMissing(howMany, output) {
  if (missing.dataset.count === String(howMany)) return;
  missing.dataset.count = howMany;
  missing.hidden = !howMany;
  const settle = (restore) => () => send("missing", () => ({ restore })).catch(complain);
  fill(missing,
    el("span", {}, `${counted(howMany, "earlier answer is", "earlier answers are")} gone from ${output}.`),
    button("Restore", settle(true), { class: "primary" }),
    button("Leave out", settle(false)));
}
