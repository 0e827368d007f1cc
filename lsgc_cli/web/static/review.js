// The view of a grid of guesses or labels, to confirm or correct.

import { button, counted, el, empty, fill, key, notify, number } from "./dom.js";
import { labelBox, tile } from "./parts.js";
import { answer, call, complain, server, settled, undo } from "./server.js";

const SHOWS = { guesses: "Guesses, least sure first", doubted: "Doubted labels", given: "Your labels" };
const NOTHING = {
  guesses: ["No guesses here", "They appear once a few rows are labelled, and not all alike."],
  doubted: ["No label is doubted", "A label appears here if the others contradict it."],
  given: ["No labels here", "Give some under Label or Groups."],
};
const filter = { show: "guesses", name: "", search: "", start: 0 };

export function reviewView(main) {
  let found = { cards: [], total: 0, page: 0 }, asked = 0, typing, anchor = 0, fitted = server.state.fitted;
  const chosen = new Set();
  const grid = el("div", { class: "grid" }), place = el("span", { class: "quiet" });
  const tally = el("span", { class: "tally" });
  const boxes = () => [...grid.querySelectorAll("input")];

  function select(name, options) {
    const node = el("select", {
      "aria-label": name, onchange: () => change({ [name]: node.value, start: 0 }),
    }, options.map(([value, text]) => el("option", { value, selected: value === filter[name] }, text)));
    return node;
  }

  function change(values) {
    Object.assign(filter, values);
    load();
  }

  function count() {
    tally.textContent = `${chosen.size} chosen`;
    boxes().forEach((box, at) => (box.checked = chosen.has(found.cards[at])));
  }

  async function load() {
    const mine = ++asked, focused = boxes().indexOf(document.activeElement);
    await settled();
    const page = await call(`review?${new URLSearchParams(filter)}`).catch(complain);
    if (!page || mine !== asked) return;
    if (!page.cards.length && filter.start) return change({ start: 0 });
    found = page;
    chosen.clear();
    fill(grid, found.cards.map((card, at) => {
      const node = tile(card, false, null, el("b", { dir: "auto" }, card.guess ?? card.label), el("small", {}, card.remark ?? card.title));
      node.querySelector("input").addEventListener("click", (event) => {
        const range = event.shiftKey ? found.cards.slice(Math.min(at, anchor), Math.max(at, anchor) + 1) : [card];
        range.forEach((each) => (event.target.checked ? chosen.add(each) : chosen.delete(each)));
        anchor = at;
        count();
      });
      return node;
    }));
    if (!found.total) fill(grid, filter.search ? empty("Nothing matches", "Try other words.") : empty(...NOTHING[filter.show]));
    place.textContent = found.total ? `${filter.start + 1}–${filter.start + found.cards.length} of ${number(found.total)}` : "";
    previous.disabled = !filter.start;
    next.disabled = filter.start + found.page >= found.total;
    confirm.disabled = filter.show !== "guesses";
    boxes()[Math.min(focused, found.cards.length - 1)]?.focus();
    count();
  }

  async function give(label, meant = false) {
    const focused = found.cards[boxes().indexOf(document.activeElement)];
    const cards = chosen.size ? [...chosen] : focused ? [focused] : [];
    if (!cards.length) throw new Error("choose some rows first");
    try {
      await answer(cards, label, { meant, how: "reviewed" });
    } catch (error) {
      if (error.status === 409) load();
      throw error;
    }
    notify(`${typeof label === "function" ? "Confirmed" : "Labelled"} ${counted(cards.length, "row")}.`);
    await load();
  }

  function chooseAll() {
    if (chosen.size) chosen.clear();
    else found.cards.forEach((card) => chosen.add(card));
    count();
  }

  const confirmChosen = () => filter.show === "guesses" && give((card) => card.guess).catch(complain);
  const takeBack = () => undo().then(load, complain);
  const box = labelBox(give, { placeholder: "Correct them to…" });
  const search = el("input", {
    type: "search", placeholder: "Search", "aria-label": "Search", value: filter.search,
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(() => change({ search: search.value, start: 0 }), 200);
    },
  });
  const previous = button("‹", () => change({ start: Math.max(0, filter.start - found.page) }), { "aria-label": "Previous page" });
  const next = button("›", () => change({ start: filter.start + found.page }), { "aria-label": "Next page" });
  const confirm = button([key("c"), "Confirm"], confirmChosen, { class: "primary" });
  const names = server.state.classes.map((name) => [name, name]);
  if (!server.state.classes.includes(filter.name)) filter.name = "";
  fill(main,
    el("div", { class: "tools" },
      el("div", { class: "bar" },
        select("show", Object.entries(SHOWS)), names.length > 0 && select("name", [["", "All classes"], ...names]),
        search, el("span", { class: "grow" }), place, previous, next),
      el("div", { class: "bar" },
        button([key("a"), "All or none"], chooseAll), tally, confirm, key("e"), box.node, button("Undo", takeBack),
        el("small", { class: "quiet" }, "Arrows move, space chooses, / searches"))),
    grid);
  load();

  return {
    // The grid must not move under a person who is choosing, so only an empty one follows the fit.
    update() {
      if (server.state.fitted !== fitted && !found.total) load();
      fitted = server.state.fitted;
    },
    press(event) {
      const isTyping = event.target.matches("input:not([type=checkbox]), select");
      if (isTyping && event.key === "Escape") boxes()[0]?.focus();
      if (isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
      const across = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
      const at = boxes().indexOf(document.activeElement);
      const correct = () => {
        if (!chosen.size && at >= 0) chosen.add(found.cards[at]);
        count();
        box.input.focus();
      };
      const action = { a: chooseAll, c: confirmChosen, e: correct, "/": () => search.focus() }[event.key];
      if (step) boxes()[at < 0 ? 0 : at + step]?.focus();
      else if (!action) return;
      else if (!event.repeat) action();
      event.preventDefault();
    },
    undo: takeBack,
    leave() { asked += 1; },
  };
}
