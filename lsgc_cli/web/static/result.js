// The Result view: what the output holds, its estimated error, and the audit.
//
// Throughout, `result` is the reply of /api/result; see result.py.

import {
  button, capitalised, counted, el, emptyState, formatNumber, link, sentence, setChildren, setText,
  table, userText, whileBusy,
} from "./dom.js";
import {
  acceptState, allChangesSent, reloadOnChange, request, server, showError,
} from "./server.js";
import { trendChart } from "./trend.js";

const END_AUDIT_QUESTION = "That ends the audit. The table gets new guesses, of which its figures "
  + "do not speak. They stay here, as those of the earlier guesses.";
// For each kind of label, the least that must be labelled before the table can be filled.
const NEEDED_TO_FILL = {
  classes: "rows of two classes or more",
  tags: "rows that differ in their tags",
  numbers: "three rows or more",
};
// The number of rows that is proposed for an audit, as in `lsgc audit`.
const DEFAULT_AUDIT_SIZE = 100;

function panel(title, ...children) {
  return el("section", { class: "panel" }, el("h2", {}, title), ...children);
}

// Return an estimate with the ends of its interval, or a dash if there is no estimate.
function withInterval([estimate, low, high] = ["–"]) {
  return estimate === "–" ? "–" : [estimate, el("small", {}, ` ${low} to ${high}`)];
}

// Return paragraphs on the labels and guesses in the output, and on whether it is complete.
function describeOutput({ filled, labels, guesses, blanks, audit, behind }) {
  const holdsLabels = `It holds your ${counted(labels, "label")}`;
  if (!filled) {
    const text = `${holdsLabels}, and no guesses yet. Filling writes the ${formatNumber(guesses)} `
      + "that are described here, and from then on keeps them up to date.";
    return [el("p", {}, text)];
  }
  let upkeep = "The guesses are kept up to date as you label.";
  if (audit) {
    upkeep =
      "The guesses stay as they were when the audit began, so that its figures hold for them.";
    if (behind) upkeep += ` lsgc would now guess ${formatNumber(behind)} of them otherwise.`;
  }
  const { output } = server.state;
  const completeness = blanks.length
    ? el("p", { class: "warning" }, `${output} is not complete. It has ${blanks.join(", and ")}.`)
    : el("p", { class: "good" }, el("b", {}, "The table is complete."));
  return [
    completeness,
    el("p", {}, `${holdsLabels} and ${counted(guesses, "guess", "guesses")}. ${upkeep}`),
  ];
}

// Return an audit's overall figures and its notes. The shares are shown by `classPanels` instead.
function auditFigures({ figures, notes = [], checked }) {
  const overall = figures.filter(([name]) => !name.startsWith("share of "));
  return [
    overall.length > 0
      && table([`From ${counted(checked, "answer")}`, "estimate", "95% from", "to"], overall),
    notes.map((note) => el("p", { class: "quiet" }, sentence(note))),
  ];
}

// Return up to two panels with a line for each class: the figures of the latest audit, and the
// counts of labels and guesses with the rates on held-out labels.
function classPanels({ counts, rates, audit, earlier_audit }) {
  const { kind, noun } = server.state;
  const panels = [];
  const audited = (audit ?? earlier_audit)?.classes ?? [];
  if (audited.length) {
    const lines = audited.map(({ name, share, recall, precision }) =>
      [userText(name), withInterval(share), withInterval(recall), withInterval(precision)]);
    panels.push(panel(`Each ${noun} in the ${audit ? "audit" : "earlier audit"}`,
      table([noun, "share of all rows", "recall", "precision"], lines)));
  }
  if (counts.length) {
    const rateHeadings = rates.map((rate) => `${rate} of held-out labels`);
    const header = [noun, "labels", "guesses", ...rateHeadings];
    const lines = counts.map(([name, ...figures]) => [userText(name), ...figures]);
    panels.push(panel(capitalised(kind), table(header, lines)));
  }
  return panels;
}

function drawButtonText({ audit, earlier_audit }) {
  if (audit) return "Check more rows";
  return earlier_audit ? "Audit the new guesses" : "Start the audit";
}

export function resultView(main) {
  let lastReply = "";  // As JSON, to tell whether the view must be redrawn.
  let latestRequest = 0;  // Counts the requests, so that a reply to an earlier one is ignored.
  let hasLeft = false;

  const body = el("div", {});
  // These are reused in each drawing, so that what was typed, unfolded or reported stays.
  const sizeInput = el("input", {
    id: "audit-size",
    type: "number",
    min: 1,
    value: DEFAULT_AUDIT_SIZE,
    "aria-label": "Rows to check",
  });
  const foldedEstimates = el("details", { class: "panel" });
  const outputStatus = el("p", { role: "status" });
  const auditStatus = el("p", { role: "status" });

  // Post a slow action, show its message or its error in `status`, and on success call `next`.
  function runAction(route, fields, status, next = load) {
    return whileBusy(body, async () => {
      try {
        const { message = "" } = await request(route, fields);
        acceptState(await request("state"));
        status.className = message.includes("warning: ") ? "warning" : "";
        setText(status, message.replaceAll("warning: ", ""));
        await next();
      } catch (error) {
        status.className = "fault";
        setText(status, sentence(error.message));
      }
    });
  }

  // Return the panel on the output, with the buttons that fill it or sort its files.
  function outputPanel(result) {
    const fill = () => runAction("fill", {}, outputStatus);
    const sort = () => runAction("sort", {}, outputStatus);
    function endAudit() {
      if (confirm(END_AUDIT_QUESTION)) fill();
    }
    return panel(server.state.output,
      describeOutput(result),
      el("div", { class: "bar" },
        !result.filled && button("Fill the table", fill, { id: "fill", class: "primary" }),
        result.can_sort && button("Copy the files into folders", sort, { id: "sort" }),
        result.audit
          && button("End the audit and fill afresh…", endAudit, { id: "refill", class: "plain" })),
      outputStatus);
  }

  // Return the panel with the latest audit's figures, and a way to answer it or to draw rows.
  function auditPanel(result) {
    const { audit, earlier_audit } = result;
    const latest = audit ?? earlier_audit;
    function onsubmit(event) {
      event.preventDefault();
      const count = Math.trunc(Number(sizeInput.value));
      runAction("draw", { count }, auditStatus, () => {
        location.hash = "#audit";
      });
    }
    const introduction = "For a figure that you can quote, answer a random sample of the guessed "
      + "rows, without seeing their guesses. That fills the table.";
    return panel(!audit && earlier_audit ? "Audit of the earlier guesses" : "Audit",
      !latest && el("p", {}, introduction),
      audit?.left > 0 && el("p", {},
        link("#audit", `Answer the ${counted(audit.left, "row")} left`, { class: "primary" })),
      latest && auditFigures(latest),
      !audit?.left && el("form", { class: "bar", novalidate: true, onsubmit },
        sizeInput,
        el("button", { id: "draw", class: audit ? null : "primary" }, drawButtonText(result))),
      auditStatus);
  }

  // Return the panel of estimates. During an audit it is folded away, since the audit's figure is
  // the one to read.
  function estimatesPanel({ audit, rounds, statements, warnings }) {
    const note = audit
      ? "Quote the audit. The chart, the validated error and the warnings here are of what lsgc "
        + "would guess now."
      : "These are estimates, and can be far too low. An audit measures the error.";
    const parts = [
      el("p", { class: "quiet" }, note),
      trendChart(rounds),
      statements.map((text) => el("p", {}, text)),
      warnings.map((text) => el("p", { class: "warning" }, sentence(text))),
    ];
    if (!audit) return panel("Estimated error", parts);
    const summary = el("summary", { id: "estimates" }, "Estimates from the labels");
    setChildren(foldedEstimates, summary, parts);
    return foldedEstimates;
  }

  // Draw the panels, and give the focus back to the control with the same id.
  function draw(result) {
    if (!result.can_fill && !result.audit) {
      const needed = ` ${NEEDED_TO_FILL[server.state.kind]}.`;
      setChildren(body, emptyState("Nothing can be filled yet", link("#label", "Label"), needed));
      return;
    }
    const focusedId = document.activeElement.id;
    const output = outputPanel(result);
    const audit = auditPanel(result);
    const estimates = estimatesPanel(result);
    // The better measure of the error gets the second column to itself.
    setChildren(body, el("div", { class: "panels" },
      el("div", {}, output, result.audit ? estimates : audit),
      el("div", {}, result.audit ? audit : estimates),
      el("div", { class: "across" }, classPanels(result))));
    if (focusedId) (document.getElementById(focusedId) ?? main).focus({ preventScroll: true });
  }

  // Fetch the result, and redraw if it has changed.
  async function load() {
    const thisRequest = ++latestRequest;
    await allChangesSent();
    const result = await request("result").catch(showError);
    if (!result || thisRequest !== latestRequest || hasLeft) return;
    if (lastReply === JSON.stringify(result)) return;
    lastReply = JSON.stringify(result);
    draw(result);
  }

  setChildren(main, body);
  return {
    update: reloadOnChange(load),
    leave() {
      hasLeft = true;
    },
  };
}
