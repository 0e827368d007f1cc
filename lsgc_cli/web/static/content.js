// Showing one row: its pictures and cells, and its label or guess.

import { el, userText } from "./dom.js";
import { displayLabel } from "./offers.js";
import { server } from "./server.js";

// These two were set by judgement, and not tuned.
// A cell of more characters than this is shown as a paragraph.
const LONGEST_SHORT_CELL = 40;
// A picture that is narrower than this many pixels is enlarged without smoothing.
const MIN_SMOOTH_WIDTH = 100;
// Matches text of at least three words.
const THREE_WORDS = /\S \S+ \S/;

// Return the address of a row's picture, where `size` is "small" or "large". It names the run, so
// that the browser's cache cannot show a picture from a run that numbered the rows differently.
export function pictureAddress(card, index, size) {
  return `/picture/${card.row}/${index}/${size}?run=${server.state.run}`;
}

export function picture(card, index, size) {
  return el("img", {
    src: pictureAddress(card, index, size),
    alt: card.title,
    draggable: "false",
    onload: ({ target }) =>
      target.classList.toggle("coarse", target.naturalWidth < MIN_SMOOTH_WIDTH),
  });
}

// Return all of a card's content: first its pictures, then its texts, and then its short cells.
export function rowContent(card) {
  const { cells } = card;
  function isParagraph([, text]) {
    if (text.length > LONGEST_SHORT_CELL || cells.length === 1) return true;
    return server.state.layout === "texts" && THREE_WORDS.test(text);
  }
  const paragraph = ([name, text]) =>
    el("div", { class: "text" }, cells.length > 1 && userText(name, "small"), userText(text, "p"));
  const shortCell = ([name, text]) =>
    el("div", {}, userText(name, "dt"), userText(text || "–", "dd"));
  return el("div", { class: "content" },
    Array.from({ length: card.pictures }, (_, index) => picture(card, index, "large")),
    cells.filter(isParagraph).map(paragraph),
    el("dl", {}, cells.filter((cell) => !isParagraph(cell)).map(shortCell)),
    card.more > 0 && el("p", { class: "quiet" }, `and ${card.more} more columns`));
}

// Return the row's label or else its guess, with remarks such as the confidence.
export function labelSummary(card) {
  let label = null;
  if (card.label) label = el("b", { class: "given" }, userText(displayLabel(card.label)));
  else if (card.guess) label = userText(displayLabel(card.guess), "b");
  const remarks = [];
  if (card.remark) remarks.push(card.remark);
  if (card.far) remarks.push("far from every label");
  if (card.skipped && !card.label) remarks.push("skipped");
  return el("div", { class: "verdict" }, label, userText(remarks.join(" · "), "small"));
}

// Return one line that describes a listed row to a screen reader.
export function spokenSummary(card) {
  const parts = [card.title];
  if (server.state.layout === "texts") parts.push(card.values[0]);
  if (card.label) parts.push(`labelled ${card.label}`);
  else if (card.guess) parts.push(`guessed ${card.guess}`);
  parts.push(card.remark);
  return parts.filter(Boolean).join(", ");
}
