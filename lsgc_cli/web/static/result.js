// The view of counts, errors and the audit, from which the filled table is saved.

import { button, counted, el, empty, fill, notify, sentence } from "./dom.js";
import { call, complain, server, settled, take } from "./server.js";

const table = (header, rows) => el("table", {},
  el("thead", {}, el("tr", {}, header.map((text) => el("th", {}, text)))),
  el("tbody", {}, rows.map((row) => el("tr", {}, row.map((cell) => el("td", {}, cell))))));

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function trend(rounds) {
  if (rounds.length < 2) return el("p", { class: "quiet" }, "Its course appears here as you label.");
  const [first, last] = [rounds[0], rounds.at(-1)], top = Math.max(...rounds.map((round) => round[1])) || 1;
  const x = ([labels]) => 30 + (400 * (labels - first[0])) / (last[0] - first[0]);
  const y = ([, error]) => 125 - (100 * error) / top;
  const text = (round, height, words) => svg("text", { x: x(round), y: height, "text-anchor": "middle" }, words);
  return svg("svg", { viewBox: "0 0 460 150", role: "img", "aria-label": `From ${first[2]} to ${last[2]}` },
    svg("line", { x1: 30, x2: 430, y1: 125, y2: 125 }),
    svg("polyline", { points: rounds.map((round) => `${x(round)},${y(round)}`).join(" ") }),
    ...rounds.map((round) => svg("circle", { cx: x(round), cy: y(round), r: 3 }, svg("title", {}, `${round[2]} at ${round[0]} labels`))),
    ...[first, last].flatMap((round) => [text(round, y(round) - 9, round[2]), text(round, 143, counted(round[0], "label"))]));
}

export function resultView(main) {
  let fitted = -1, isOver = false;

  const act = (name, body = () => ({}), then = load) => async (event) => {
    event.target.disabled = true;
    try {
      const { message } = await call(name, body());
      take(await call("state"));
      if (message) notify(message);
      await then();
    } catch (error) {
      complain(error);
    }
    event.target.disabled = false;
  };

  function auditPart({ audit, earlier_audit }) {
    const shown = audit ?? earlier_audit;
    const size = el("input", { type: "number", min: 1, value: 100, "aria-label": "Rows to check" });
    const draw = act("draw", () => ({ count: Number(size.value) }), () => (location.hash = "#audit"));
    return el("section", {},
      el("h2", {}, !audit && earlier_audit ? "Audit of the earlier guesses" : "Audit"),
      !audit && el("p", {}, "For a figure that you can quote, answer a random sample of the filled rows, without seeing their guesses."),
      shown?.figures.length > 0 && el("div", { class: "scroll" }, table(["", "estimate", "95% from", "to"], shown.figures)),
      shown?.notes?.map((note) => el("p", { class: "quiet" }, note)),
      el("div", { class: "bar" },
        audit?.left > 0
          ? el("a", { href: "#audit", class: "primary" }, `Answer the ${counted(audit.left, "row")} left`)
          : [size, button(audit ? "Check more rows" : "Start the audit", draw, { class: "primary" })]));
  }

  function savePart({ audit, can_sort }) {
    const refill = act("fill");
    const ends = "That ends the audit: its answers become ordinary labels, and its figures stay those of the earlier guesses.";
    return el("section", {},
      el("h2", {}, "Save"),
      el("p", {}, `Your labels are saved in ${server.state.output} as you go. `,
        audit ? "It also has the guesses that the audit speaks of." : "Filling puts the newest guesses in its other rows."),
      el("div", { class: "bar" },
        button(audit ? "Fill afresh" : "Save the filled table", (event) => (!audit || confirm(ends)) && refill(event), { class: audit ? "" : "primary" }),
        can_sort && button("Copy the pictures into folders", act("sort"))));
  }

  async function load() {
    await settled();
    const found = await call("result").catch(complain);
    if (!found || isOver) return;
    if (!found.can_fill && !found.audit) {
      const needed = server.state.kind === "classes" ? "rows of two classes or more" : "three rows or more";
      return fill(main, empty("Nothing can be filled yet", el("a", { href: "#label" }, "Label"), ` ${needed}.`));
    }
    fill(main, el("div", { class: "panels" },
      el("div", {},
        el("section", {},
          el("h2", {}, "Estimated error"), trend(found.rounds),
          found.statements.map((text) => el("p", {}, text)),
          found.warnings.map((text) => el("p", { class: "warning" }, sentence(text)))),
        found.counts.length > 0 && el("section", {}, el("h2", {}, "Classes"),
          table(["class", "given", "guessed", "recall"], found.counts))),
      el("div", {}, auditPart(found), savePart(found))));
  }

  return {
    update() {
      if (server.state.fitted !== fitted) load();
      fitted = server.state.fitted;
    },
    leave() { isOver = true; },
  };
}
