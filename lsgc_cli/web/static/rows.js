// A list of rows to choose from: pictures in a grid, texts as lines, and other data as a table.

import { labelSummary, picture, spokenSummary } from "./content.js";
import { button, el, userText } from "./dom.js";
import { server } from "./server.js";

// How far the left and right arrows scroll a wide list, in pixels. It was set by judgement.
const SIDEWAYS_SCROLL = 200;

// Return whether a cell looks like a number, such as "-3.5", "$1,200" or "40 %".
function isNumeric(text) {
  return /^[-+$€£]?\d[\d.,]*\s?%?$/.test(text);
}

// For each of the server's layouts, `item` makes the element of one row, and `container` makes the
// element that holds all the items.
const LAYOUTS = {
  pictures: {
    item(card, checkbox, openButton) {
      const image =
        card.pictures ? picture(card, 0, "small") : el("div", { class: "blank" }, "No picture");
      return el("div", { class: "tile", title: card.title },
        image, checkbox, openButton, labelSummary(card));
    },
    container: (items) => el("div", { class: "grid" }, items),
  },
  texts: {
    item(card, checkbox, openButton) {
      const texts = card.values.map((text, index) => userText(text, index === 0 ? "p" : "small"));
      return el("div", { class: "line", title: card.title },
        checkbox, el("div", { class: "grow" }, texts), labelSummary(card), openButton);
    },
    container: (items) => el("div", { class: "lines" }, items),
  },
  table: {
    item(card, checkbox, openButton) {
      const cell = (text) =>
        el("td", { class: isNumeric(text) ? "numeric" : null }, userText(text, "div"));
      return el("tr", {},
        el("th", { scope: "row" },
          el("div", { class: "lead" }, checkbox, labelSummary(card), openButton)),
        card.values.map(cell),
        el("td", { class: "quiet" }, el("div", {}, card.title)));
    },
    container(items, columns, cards) {
      function heading(name, index) {
        const holdsNumbers = cards.some((card) => isNumeric(card.values[index]));
        return el("th", { scope: "col", class: holdsNumbers ? "numeric" : null }, userText(name));
      }
      const header = el("tr", {},
        el("th", { scope: "col" }, userText(server.state.column)),
        columns.map(heading),
        el("th", { scope: "col" }, "Row"));
      return el("table", { class: "rows" }, el("thead", {}, header), el("tbody", {}, items));
    },
  },
};

// A list of cards, each with a checkbox by which it is chosen. Its element is `node`.
export class RowList {
  // `columns` name the cards' `values`. `open(card)` shows a row whole, and `onchoose()` is called
  // when the choice of rows has changed.
  constructor(cards, columns, { open, onchoose = () => {} }) {
    this.cards = [...cards];
    this.open = open;
    this.onchoose = onchoose;
    this.lastClicked = 0;  // The index from which a Shift-click chooses a range.
    this.layout = LAYOUTS[server.state.layout];
    this.checkboxes = [];
    this.items = this.cards.map((card, index) => this.makeItem(card, index));
    this.node = this.layout.container(this.items, columns, cards);
    this.node.addEventListener("keydown", (event) => this.press(event));
    // Tab stops only at the row that last had the focus, and the arrows go on from there.
    this.node.addEventListener("focusin", ({ target }) => {
      if (!this.checkboxes.includes(target)) return;
      for (const checkbox of this.checkboxes) checkbox.tabIndex = checkbox === target ? 0 : -1;
    });
  }

  // The cards that are chosen.
  get chosen() {
    return this.cards.filter((_, index) => this.checkboxes[index].checked);
  }

  // The card that has the focus, if one does.
  get focused() {
    return this.cards[this.checkboxes.indexOf(document.activeElement)];
  }

  // Choose exactly the cards for which `isChosen(card)` is true.
  choose(isChosen) {
    this.cards.forEach((card, index) => {
      this.checkboxes[index].checked = isChosen(card);
    });
    this.onchoose();
  }

  // Focus the row with this number, or by default the row that last had the focus.
  focus(row) {
    const wanted = this.checkboxes[this.cards.findIndex((card) => card.row === row)];
    const lastFocused = this.checkboxes.find((checkbox) => checkbox.tabIndex === 0);
    (wanted ?? lastFocused)?.focus();
  }

  // Show newer cards in the places of their rows, and keep the choice and the focus.
  replace(cards) {
    for (const card of cards) {
      const index = this.cards.findIndex((other) => other.row === card.row);
      if (index < 0) continue;
      const { checked, tabIndex } = this.checkboxes[index];
      const hadFocus = this.checkboxes[index] === document.activeElement;
      const item = this.makeItem(card, index);
      this.items[index].replaceWith(item);
      this.items[index] = item;
      this.cards[index] = card;
      Object.assign(this.checkboxes[index], { checked, tabIndex });
      if (hadFocus) this.checkboxes[index].focus({ preventScroll: true });
    }
  }

  // Return the element of the card at an index, and store its new checkbox in `checkboxes`.
  makeItem(card, index) {
    const checkbox = el("input", {
      type: "checkbox", tabindex: index === 0 ? 0 : -1, "aria-label": spokenSummary(card),
    });
    const openButton = button("Open", () => this.open(card), {
      class: "opener", tabindex: -1, "aria-label": `Open ${card.title}`,
    });
    const item = this.layout.item(card, checkbox, openButton);
    this.checkboxes[index] = checkbox;
    item.classList.add("item");
    item.addEventListener("click", (event) => {
      if (event.target !== openButton) this.click(event, index);
    });
    item.addEventListener("dblclick", (event) => {
      if (event.target !== checkbox) this.open(card);
    });
    return item;
  }

  // Toggle the row that was clicked. With Shift, all rows back to the previous click follow it.
  click(event, index) {
    const checkbox = this.checkboxes[index];
    // If the checkbox itself was clicked, the browser has toggled it already.
    if (event.target !== checkbox) checkbox.checked = !checkbox.checked;
    const from = event.shiftKey ? this.lastClicked : index;
    for (const other of this.checkboxes.slice(Math.min(from, index), Math.max(from, index) + 1)) {
      other.checked = checkbox.checked;
    }
    this.lastClicked = index;
    checkbox.focus({ preventScroll: true });
    this.onchoose();
  }

  // Open the focused row on Enter, and move with the arrows. Outside a grid, the left and right
  // arrows scroll the list sideways.
  press(event) {
    const index = this.checkboxes.indexOf(event.target);
    if (index < 0 || event.altKey) return;
    const isGrid = this.layout === LAYOUTS.pictures;
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const right = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Enter") {
      this.open(this.cards[index]);
    } else if (down) {
      const perLine =
        isGrid ? getComputedStyle(this.node).gridTemplateColumns.split(" ").length : 1;
      this.moveTo(index + down * perLine);
    } else if (right && isGrid) {
      this.moveTo(index + right);
    } else if (right) {
      this.node.parentElement.scrollBy(right * SIDEWAYS_SCROLL, 0);
    } else {
      return;
    }
    event.preventDefault();
  }

  // Focus the row at an index, if there is one, and scroll up or down to it, but not sideways.
  moveTo(index) {
    this.checkboxes[index]?.focus({ preventScroll: true });
    const { scrollLeft } = this.node.parentElement;
    this.items[index]?.scrollIntoView({ block: "nearest" });
    this.node.parentElement.scrollLeft = scrollLeft;
  }
}
