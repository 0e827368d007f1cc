// The chart of the estimated error against the number of labels.

import { counted, el } from "./dom.js";

// The chart's geometry, in the units of its view box, where y runs downwards.
const VIEW_BOX = "0 0 460 150";
const LEFT = 30;
const WIDTH = 400;
const BASELINE = 125;  // The y of an error of 0.
const HEIGHT = 100;  // The greatest error lies this far above the baseline.
const ERROR_TEXT_GAP = 9;  // An error's text lies this far above its point.
const COUNT_TEXT_Y = 143;  // The y of the numbers of labels.

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Return the chart. Each round is an array of a number of labels, the error, and the error as text.
export function trendChart(rounds) {
  if (rounds.length < 2) {
    return el("p", { class: "quiet" }, "Its course appears here as you label.");
  }
  const [fewestLabels] = rounds[0];
  const [mostLabels] = rounds.at(-1);
  const greatestError = Math.max(...rounds.map(([, error]) => error)) || 1;
  const points = rounds.map(([nLabels, error, errorText]) => ({
    nLabels,
    errorText,
    x: LEFT + (WIDTH * (nLabels - fewestLabels)) / (mostLabels - fewestLabels),
    y: BASELINE - (HEIGHT * error) / greatestError,
  }));
  const first = points[0];
  const last = points.at(-1);

  const circle = ({ x, y, nLabels, errorText }) =>
    svg("circle", { cx: x, cy: y, r: 3 }, svg("title", {}, `${errorText} at ${nLabels} labels`));
  const captions = ({ x, y, nLabels, errorText }) => [
    svg("text", { x, y: y - ERROR_TEXT_GAP, "text-anchor": "middle" }, errorText),
    svg("text", { x, y: COUNT_TEXT_Y, "text-anchor": "middle" }, counted(nLabels, "label")),
  ];
  const description = `From ${first.errorText} to ${last.errorText}`;
  return svg("svg", { viewBox: VIEW_BOX, role: "img", "aria-label": description },
    svg("line", { x1: LEFT, x2: LEFT + WIDTH, y1: BASELINE, y2: BASELINE }),
    svg("polyline", { points: points.map(({ x, y }) => `${x},${y}`).join(" ") }),
    ...points.map(circle),
    ...captions(first),
    ...captions(last));
}
