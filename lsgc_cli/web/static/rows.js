// Rows to choose from, each kind of data in its own way: in a grid, as lines or as a table.

import { described, picture, verdict } from "./content.js";
import { button, el, theirs } from "./dom.js";
import { server } from "./server.js";

const isNumeric = (text) => /^[-+$€£]?\d[\d.,]*\s?%?$/.test(text);

// Each layout makes one row's `item`, and the `whole` that holds the items.
const LAYOUTS = {
  pictures: {
    item: (card, box, opener) => el("div", { class: "tile", title: card.title },
      card.pictures ? picture(card, 0, "small") : el("div", { class: "blank" }, "No picture"),
      box, opener, verdict(card)),
    whole: (items) => el("div", { class: "grid" }, items),
  },
  texts: {
    item: (card, box, opener) => el("div", { class: "line", title: card.title },
      box,
      el("div", { class: "grow" }, card.values.map((text, at) => theirs(text, at ? "small" : "p"))),
      verdict(card), opener),
    whole: (items) => el("div", { class: "lines" }, items),
  },
  table: {
    item: (card, box, opener) => el("tr", {},
      el("th", { scope: "row" }, el("div", { class: "lead" }, box, verdict(card), opener)),
      card.values.map((text) =>
        el("td", { class: isNumeric(text) ? "numeric" : null }, theirs(text, "div"))),
      el("td", { class: "quiet" }, el("div", {}, card.title))),
    whole: (items, columns, cards) => el("table", { class: "rows" },
      el("thead", {}, el("tr", {},
        el("th", { scope: "col" }, theirs(server.state.column)),
        columns.map((name, at) => {
          const holdsNumbers = cards.some((card) => isNumeric(card.values[at]));
          return el("th", { scope: "col", class: holdsNumbers ? "numeric" : null }, theirs(name));
        }),
        el("th", { scope: "col" }, "Row"))),
      el("tbody", {}, items)),
  },
};

export class RowList {
  // `open(card)` shows a row whole, and `onchoose()` is called when the choice has changed.
  constructor(cards, columns, { open, onchoose = () => {} }) {
    Object.assign(this, { cards: [...cards], open, onchoose, anchor: 0 });
    this.layout = LAYOUTS[server.state.layout];
    this.boxes = [];
    this.items = this.cards.map((card, at) => this.item(card, at));
    this.node = this.layout.whole(this.items, columns, cards);
    this.node.addEventListener("keydown", (event) => this.press(event));
    // Tab comes to one row, and the arrows go on from there.
    this.node.addEventListener("focusin", ({ target }) => {
      if (this.boxes.includes(target)) this.boxes.forEach((box) => (box.tabIndex = box === target ? 0 : -1));
    });
  }

  get chosen() {
    return this.cards.filter((_, at) => this.boxes[at].checked);
  }

  get focused() {
    return this.cards[this.boxes.indexOf(document.activeElement)];
  }

  choose(isChosen) {
    this.cards.forEach((card, at) => (this.boxes[at].checked = isChosen(card)));
    this.onchoose();
  }

  // Focus a row, by default the one that last had the focus.
  focus(row) {
    const box = this.boxes[this.cards.findIndex((card) => card.row === row)];
    (box ?? this.boxes.find((each) => each.tabIndex === 0))?.focus();
  }

  // Show newer cards in the places of their rows.
  replace(cards) {
    for (const card of cards) {
      const at = this.cards.findIndex((other) => other.row === card.row);
      if (at < 0) continue;
      const { checked, tabIndex } = this.boxes[at], hadFocus = this.boxes[at] === document.activeElement;
      const item = this.item(card, at);
      this.items[at].replaceWith(item);
      this.items[at] = item;
      this.cards[at] = card;
      Object.assign(this.boxes[at], { checked, tabIndex });
      if (hadFocus) this.boxes[at].focus({ preventScroll: true });
    }
  }

  item(card, at) {
    const box = el("input", { type: "checkbox", tabindex: at ? -1 : 0, "aria-label": described(card) });
    const opener = button("Open", () => this.open(card), {
      class: "opener", tabindex: -1, "aria-label": `Open ${card.title}`,
    });
    const item = this.layout.item(card, box, opener);
    this.boxes[at] = box;
    item.classList.add("item");
    item.addEventListener("click", (event) => event.target !== opener && this.click(event, at));
    item.addEventListener("dblclick", (event) => event.target !== box && this.open(card));
    return item;
  }

  click(event, at) {
    const box = this.boxes[at];
    if (event.target !== box) box.checked = !box.checked;
    const from = event.shiftKey ? this.anchor : at;
    for (const other of this.boxes.slice(Math.min(from, at), Math.max(from, at) + 1)) {
      other.checked = box.checked;
    }
    this.anchor = at;
    box.focus({ preventScroll: true });
    this.onchoose();
  }

  press(event) {
    const at = this.boxes.indexOf(event.target);
    if (at < 0 || event.altKey) return;
    const isGrid = this.layout === LAYOUTS.pictures;
    const across = isGrid ? getComputedStyle(this.node).gridTemplateColumns.split(" ").length : 1;
    const steps = { ArrowUp: -across, ArrowDown: across, ...(isGrid && { ArrowLeft: -1, ArrowRight: 1 }) };
    const sideways = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = at + steps[event.key];
    if (event.key === "Enter") this.open(this.cards[at]);
    else if (event.key in steps) this.moveTo(next);
    else if (sideways) this.node.parentElement.scrollBy(sideways * 200, 0);
    else return;
    event.preventDefault();
  }

  moveTo(at) {
    this.boxes[at]?.focus({ preventScroll: true });
    const { scrollLeft } = this.node.parentElement;
    this.items[at]?.scrollIntoView({ block: "nearest" });
    this.node.parentElement.scrollLeft = scrollLeft;
  }
}
