// One row's content, and what is known of its label.

import { el, theirs } from "./dom.js";
import { spaced } from "./offers.js";
import { server } from "./server.js";

const LONG = 40;
const SENTENCE = /\S \S+ \S/;
const COARSE = 100;

export const pictureAddress = (card, at, size) =>
  `/picture/${card.row}/${at}/${size}?run=${server.state.run}`;

export const picture = (card, at, size) => el("img", {
  src: pictureAddress(card, at, size),
  alt: card.title,
  draggable: "false",
  onload: ({ target }) => target.classList.toggle("coarse", target.naturalWidth < COARSE),
});

// All that the card has: pictures, then texts, and then short cells.
export function content(card) {
  const { cells } = card, isAmongTexts = server.state.layout === "texts";
  const isText = ([, text]) => text.length > LONG || cells.length === 1 || (isAmongTexts && SENTENCE.test(text));
  return el("div", { class: "content" },
    Array.from({ length: card.pictures }, (_, at) => picture(card, at, "large")),
    cells.filter(isText).map(([name, text]) =>
      el("div", { class: "text" }, cells.length > 1 && theirs(name, "small"), theirs(text, "p"))),
    el("dl", {}, cells.filter((cell) => !isText(cell)).map(([name, text]) =>
      el("div", {}, theirs(name, "dt"), theirs(text || "–", "dd")))),
    card.more > 0 && el("p", { class: "quiet" }, `and ${card.more} more columns`));
}

// The row's label or else its guess, and remarks on that.
export function verdict(card) {
  const remarks = [card.remark, card.far && "far from every label", card.skipped && !card.label && "skipped"];
  return el("div", { class: "verdict" },
    card.label ? el("b", { class: "given" }, theirs(spaced(card.label))) : card.guess && theirs(spaced(card.guess), "b"),
    theirs(remarks.filter(Boolean).join(" · "), "small"));
}

// The same, for a screen reader.
export function described(card) {
  const label = card.label ? `labelled ${card.label}` : card.guess && `guessed ${card.guess}`;
  const start = server.state.layout === "texts" && card.values[0];
  return [card.title, start, label, card.remark].filter(Boolean).join(", ");
}
