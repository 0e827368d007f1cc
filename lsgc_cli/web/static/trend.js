// The chart of the estimated error against the number of labels.

import { counted, el } from "./dom.js";

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Each round has a number of labels, the error, and the error as text.
export function trend(rounds) {
  if (rounds.length < 2) return el("p", { class: "quiet" }, "Its course appears here as you label.");
  const [first, last] = [rounds[0], rounds.at(-1)], top = Math.max(...rounds.map((round) => round[1])) || 1;
  const x = ([labels]) => 30 + (400 * (labels - first[0])) / (last[0] - first[0]);
  const y = ([, error]) => 125 - (100 * error) / top;
  const text = (round, height, words) => svg("text", { x: x(round), y: height, "text-anchor": "middle" }, words);
  const point = (round) =>
    svg("circle", { cx: x(round), cy: y(round), r: 3 }, svg("title", {}, `${round[2]} at ${round[0]} labels`));
  return svg("svg", { viewBox: "0 0 460 150", role: "img", "aria-label": `From ${first[2]} to ${last[2]}` },
    svg("line", { x1: 30, x2: 430, y1: 125, y2: 125 }),
    svg("polyline", { points: rounds.map((round) => `${x(round)},${y(round)}`).join(" ") }),
    ...rounds.map(point),
    ...[first, last].flatMap((round) => [
      text(round, y(round) - 9, round[2]),
      text(round, 143, counted(round[0], "label")),
    ]));
}
