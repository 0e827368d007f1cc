// The view of what the output holds, its estimated error, and the audit.

import { button, capitalised, counted, el, empty, exclusively, fill, link, number, sentence, setText, table, theirs } from "./dom.js";
import { call, complain, server, settled, take, whenChanged } from "./server.js";
import { trend } from "./trend.js";

const ENDS_AUDIT = "That ends the audit. The table gets new guesses, of which its figures do not speak. "
  + "They stay here, as those of the earlier guesses.";

const panel = (title, ...children) => el("section", { class: "panel" }, el("h2", {}, title), ...children);

// An estimate, with the ends of its interval.
const interval = ([estimate, low, high] = ["–"]) =>
  estimate === "–" ? "–" : [estimate, el("small", {}, ` ${low} to ${high}`)];

function holdings({ filled, labels, guesses, blanks, audit, behind }) {
  const { output } = server.state, yours = counted(labels, "label");
  if (!filled) {
    return [el("p", {}, `It holds your ${yours}, and no guesses yet. Filling writes the ${number(guesses)} that `
      + "are described here, and from then on keeps them up to date.")];
  }
  const differ = behind ? ` lsgc would now guess ${number(behind)} of them otherwise.` : "";
  const upkeep = audit
    ? `The guesses stay as they were when the audit began, so that its figures hold for them.${differ}`
    : "The guesses are kept up to date as you label.";
  return [
    blanks.length
      ? el("p", { class: "warning" }, `${output} is not complete. It has ${blanks.join(", and ")}.`)
      : el("p", { class: "good" }, el("b", {}, "The table is complete.")),
    el("p", {}, `It holds your ${yours} and ${counted(guesses, "guess", "guesses")}. ${upkeep}`),
  ];
}

function auditFigures({ figures, notes = [], checked }) {
  const overall = figures.filter(([name]) => !name.startsWith("share of "));
  return [
    overall.length > 0 && table([`From ${counted(checked, "answer")}`, "estimate", "95% from", "to"], overall),
    notes.map((note) => el("p", { class: "quiet" }, sentence(note))),
  ];
}

// With an audit, recall is the audit's. Until then it is that of held-out labels.
function classesPart({ counts, rates, audit, earlier_audit }) {
  const { kind, noun } = server.state;
  const audited = (audit ?? earlier_audit)?.classes ?? [];
  const countsTable = counts.length > 0 && panel(capitalised(kind),
    table([noun, "labels", "guesses", ...rates.map((rate) => `${rate} of held-out labels`)],
      counts.map(([name, ...numbers]) => [theirs(name), ...numbers])));
  const auditTable = audited.length > 0 && panel(`Each ${noun} in the ${audit ? "audit" : "earlier audit"}`,
    table([noun, "share of all rows", "recall", "precision"],
      audited.map(({ name, share, recall, precision }) => [theirs(name), ...[share, recall, precision].map(interval)])));
  return [auditTable, countsTable];
}

export function resultView(main) {
  let drawn = "", asked = 0, isOver = false;
  const shown = el("div", {});
  // These outlast each drawing, which must not undo what was typed or said.
  const size = el("input", { id: "audit-size", type: "number", min: 1, value: 100, "aria-label": "Rows to check" });
  const folded = el("details", { class: "panel" });
  const [saveNews, auditNews] = [0, 1].map(() => el("p", { role: "status" }));

  const act = (name, body, news, then = load) => exclusively(shown, async () => {
    try {
      const { message = "" } = await call(name, body);
      take(await call("state"));
      news.className = message.includes("warning: ") ? "warning" : "";
      setText(news, message.replaceAll("warning: ", ""));
      await then();
    } catch (error) {
      news.className = "fault";
      setText(news, sentence(error.message));
    }
  });

  function outputPart(found) {
    const { filled, audit, can_sort } = found;
    return panel(server.state.output, holdings(found),
      el("div", { class: "bar" },
        !filled && button("Fill the table", () => act("fill", {}, saveNews), { id: "fill", class: "primary" }),
        can_sort && button("Copy the files into folders", () => act("sort", {}, saveNews), { id: "sort" }),
        audit && button("End the audit and fill afresh…", () => confirm(ENDS_AUDIT) && act("fill", {}, saveNews),
          { id: "refill", class: "plain" })),
      saveNews);
  }

  function auditPart({ audit, earlier_audit }) {
    const latest = audit ?? earlier_audit;
    function onsubmit(event) {
      event.preventDefault();
      act("draw", { count: Math.trunc(Number(size.value)) }, auditNews, () => (location.hash = "#audit"));
    }
    const start = audit ? "Check more rows" : earlier_audit ? "Audit the new guesses" : "Start the audit";
    return panel(!audit && earlier_audit ? "Audit of the earlier guesses" : "Audit",
      !latest && el("p", {}, "For a figure that you can quote, answer a random sample of the guessed rows, "
        + "without seeing their guesses. That fills the table."),
      audit?.left > 0 && el("p", {}, link("#audit", `Answer the ${counted(audit.left, "row")} left`, { class: "primary" })),
      latest && auditFigures(latest),
      !audit?.left && el("form", { class: "bar", novalidate: true, onsubmit },
        size, el("button", { id: "draw", class: audit ? null : "primary" }, start)),
      auditNews);
  }

  // Once there is an audit, its figure is the one to read, and the estimates are folded away.
  function estimatesPart({ audit, rounds, statements, warnings }) {
    const caution = audit
      ? "Quote the audit. The chart, the validated error and the warnings here are of what lsgc would guess now."
      : "These are estimates, and can be far too low. An audit measures the error.";
    const parts = [
      el("p", { class: "quiet" }, caution),
      trend(rounds),
      statements.map((text) => el("p", {}, text)),
      warnings.map((text) => el("p", { class: "warning" }, sentence(text))),
    ];
    if (!audit) return panel("Estimated error", parts);
    fill(folded, el("summary", { id: "estimates" }, "Estimates from the labels"), parts);
    return folded;
  }

  function draw(found) {
    if (!found.can_fill && !found.audit) {
      const needed = {
        classes: "rows of two classes or more", tags: "rows that differ in their tags", numbers: "three rows or more",
      }[server.state.kind];
      return fill(shown, empty("Nothing can be filled yet", link("#label", "Label"), ` ${needed}.`));
    }
    const focused = document.activeElement.id;
    const [output, audit, estimates] = [outputPart(found), auditPart(found), estimatesPart(found)];
    fill(shown, el("div", { class: "panels" },
      el("div", {}, output, found.audit ? estimates : audit),
      el("div", {}, found.audit ? audit : estimates),
      el("div", { class: "across" }, classesPart(found))));
    if (focused) (document.getElementById(focused) ?? main).focus({ preventScroll: true });
  }

  async function load() {
    const mine = ++asked;
    await settled();
    const found = await call("result").catch(complain);
    if (!found || mine !== asked || isOver || drawn === JSON.stringify(found)) return;
    drawn = JSON.stringify(found);
    draw(found);
  }

  fill(main, shown);
  return { update: whenChanged(load), leave() { isOver = true; } };
}
