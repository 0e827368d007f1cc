// The view of lists of guesses or labels, to confirm or correct.
//
// A list keeps its rows and their order until it is refreshed, however the fit moves meanwhile.

import { openRow } from "./detail.js";
import { button, counted, el, empty, fill, key, number, setText } from "./dom.js";
import { isInField, isModified, shortcutOf } from "./keyboard.js";
import { notify } from "./notices.js";
import { isKnown, labelOfNames, namesIn, shortened } from "./offers.js";
import { RowList } from "./rows.js";
import { Changes, call, complain, server, settled } from "./server.js";
import { labelBox } from "./tags.js";

// For each list: its name, the words on its buttons, and what it says when it is empty.
const LISTS = {
  guesses: {
    title: "Guesses, least sure first",
    confirm: "Confirm",
    nothing: ["No guesses here", "They appear once a few rows are labelled, and not all alike."],
  },
  doubted: {
    title: "Doubted labels",
    confirm: "Keep",
    nothing: ["No label is doubted", "A label appears here if the others contradict it."],
  },
  given: { title: "Your labels", nothing: ["No labels here", "Give some under Label or Groups."] },
  skipped: {
    title: "Skipped rows",
    confirm: "Confirm",
    remove: "Ask again",
    nothing: ["No row is skipped", "Those that you skip under Label appear here."],
  },
  far: {
    title: "Farthest from every label",
    confirm: "Confirm",
    nothing: ["No rows here", "They appear once some row is labelled."],
  },
  like: {
    title: "Most like a class",
    confirm: "Put in that class",
    forTags: { title: "Most likely to have a tag", confirm: "Confirm, with that tag" },
    nothing: ["No rows here", "They appear once the class has a label."],
  },
};
const TYPING_MS = 200;
const filter = { show: "guesses", name: "", search: "" };

const wordsFor = (name) => ({ ...LISTS[name], ...(server.state.kind === "tags" && LISTS[name].forTags) });

export function reviewList(show, name) {
  Object.assign(filter, { show, name, search: "" });
  location.hash = "#review";
}

export function reviewView(main) {
  // `found.rows` are the list's rows from `first` on, and the page shows those from `start`.
  let found = null, first = 0, start = 0, list = null, fitted = -1, asked = 0, typing;
  let isAnswering = false;
  let chosenToCorrect = null;  // The row that `e` chose, since none was chosen.
  let usesKeysInSelect = false;  // Then each arrow changes the list, and the focus must stay.
  const changes = new Changes("review"), options = { how: "reviewed" };
  const shown = el("div", { class: "list" }), place = el("span", { class: "quiet", role: "status" });
  const tally = el("span", { class: "tally" });
  const box = labelBox((label, meant) => give(list?.chosen ?? [], () => label, "Labelled", meant), {
    placeholder: "Correct them to…",
    isReady: () => !isAnswering,
  });

  async function fetchInTurn(name, body) {
    const mine = ++asked;
    await settled();
    const reply = await call(name, body).catch(complain);
    return mine === asked ? reply : null;
  }

  async function load(from = 0) {
    const { classes } = server.state;
    if (filter.show === "like" && !classes.length) filter.show = "guesses";
    if (!classes.includes(filter.name)) filter.name = filter.show === "like" ? classes[0] : "";
    drawTools();
    const reply = await fetchInTurn(`review?${new URLSearchParams({ ...filter, start: from })}`);
    if (!reply) return;
    found = reply;
    first = from;
    ({ fitted } = found);
    drawPage(from, found.cards);
  }

  async function turn(step) {
    const from = start + step * (found?.page ?? 0);
    if (!found || from < 0 || from >= found.total) return;
    if (from < first || from >= first + found.rows.length) return load(from);
    const rows = found.rows.slice(from - first, from - first + found.page);
    const reply = await fetchInTurn("cards", { rows, columns: found.columns });
    if (reply) drawPage(from, reply.cards);
  }

  function drawPage(from, cards) {
    const focused = document.activeElement;
    const isBusy = focused.matches("select") ? usesKeysInSelect : focused.matches("[type=search], [type=text], dialog *");
    start = from;
    list = new RowList(cards, found.columns, { open, onchoose: drawTally });
    const isNarrowed = filter.search || (filter.name && filter.show !== "like");
    const nothing = isNarrowed ? ["Nothing matches", `Try other words, or all ${server.state.kind}.`] : LISTS[filter.show].nothing;
    fill(shown, cards.length ? list.node : empty(...nothing));
    shown.scrollTo(0, 0);
    setText(place, cards.length ? `${number(start + 1)}–${number(start + cards.length)} of ${number(found.total)}` : "");
    previous.disabled = !start;
    next.disabled = start + found.page >= found.total;
    refresh.hidden = server.state.fitted <= fitted;
    drawTally();
    if (!isBusy) list.focus();
  }

  function drawTally() {
    setText(tally, `${list.chosen.length} chosen`);
  }

  function drawTools() {
    const { classes, kind } = server.state, words = wordsFor(filter.show);
    const lists = Object.keys(LISTS).filter((name) => name !== "like" || classes.length);
    const isLike = filter.show === "like";
    setOptions(showChoice, lists.map((name) => [name, wordsFor(name).title]), filter.show);
    const names = classes.map((name) => [name, shortened(name)]);
    setOptions(classChoice, isLike ? names : [["", `All ${kind}`], ...names], filter.name);
    classChoice.hidden = kind === "numbers";
    confirm.hidden = !words.confirm;
    setText(confirm.lastChild, words.confirm ?? "");
    setText(remove.lastChild, words.remove ?? "Remove label");
  }

  function setOptions(select, pairs, value) {
    if (select.dataset.options !== JSON.stringify(pairs)) {
      select.dataset.options = JSON.stringify(pairs);
      fill(select, pairs.map(([own, text]) => el("option", { value: own }, text)));
    }
    if (select.value !== value) select.value = value;
  }

  // Rows that have been answered stay in their places, and show what they have become.
  async function renew(rows) {
    const renewed = list, visible = rows.filter((row) => list.cards.some((card) => card.row === row));
    const reply = await call("cards", { rows: visible, columns: found.columns }).catch(complain);
    if (reply) renewed.replace(reply.cards);
  }

  async function give(cards, labelOf, done, meant = false) {
    if (isAnswering) return;
    if (!list?.chosen.length) return notify("Choose some rows first.");
    if (!cards.length) return notify("That does not apply to the chosen rows.");
    isAnswering = true;
    try {
      const taken = await changes.answer(cards, labelOf, { ...options, meant });
      if (taken.length) notify(`${done} ${counted(taken.length, "row")}.`);
      unchoose(cards);
      list.focus();
      await renew(cards.map((card) => card.row));
    } finally {
      isAnswering = false;
    }
  }

  function unchoose(cards) {
    const { chosen } = list;
    list.choose((card) => chosen.includes(card) && !cards.includes(card));
  }

  function confirmChosen() {
    function labelOf(card) {
      const shownLabel = card.label || card.guess;
      if (filter.show !== "like") return shownLabel;
      return server.state.kind === "tags" ? labelOfNames([...namesIn(shownLabel), filter.name]) : filter.name;
    }
    const done = { doubted: "Kept", like: "Labelled" }[filter.show] ?? "Confirmed";
    if (list && !confirm.hidden) give(list.chosen.filter(labelOf), labelOf, done).catch(complain);
  }

  function removeChosen() {
    const cards = (list?.chosen ?? []).filter((card) => card.label || card.skipped);
    give(cards, () => "", filter.show === "skipped" ? "Brought back" : "Removed the label of").catch(complain);
  }

  function chooseAll() {
    const isAnyChosen = list?.chosen.length > 0, listsLabels = ["given", "doubted"].includes(filter.show);
    list?.choose((card) => !isAnyChosen && (listsLabels || !card.label));
  }

  function correct() {
    const card = list?.focused;
    chosenToCorrect = card && !list.chosen.length ? card : null;
    if (chosenToCorrect) list.choose((other) => other === card);
    const [only, ...others] = list?.chosen ?? [];
    box.start(only && !others.length ? only.label || only.guess : "");
    box.input.focus();
  }

  function backToList() {
    if (!list) return;
    if (chosenToCorrect) unchoose([chosenToCorrect]);
    chosenToCorrect = null;
    list.focus();
  }

  async function undo() {
    const entry = await changes.undo().catch(complain);
    if (!entry || !list) return;
    await renew(entry.rows);
    list.choose((card) => entry.rows.includes(card.row));
  }

  function open(card) {
    openRow(card.row, {
      rows: list.cards.map((each) => each.row),
      changes,
      options,
      onchange: (row) => renew([row]),
      onclose: (row) => list.focus(row),
    });
  }

  // A class that has been renamed or removed in another tab must not come back from this list.
  function showsLostClass() {
    const { kind, fitting } = server.state;
    const names = [filter.name, ...(list?.cards ?? []).map((card) => card.guess)];
    return kind !== "numbers" && !fitting && !names.every(isKnown);
  }

  function change(values) {
    clearTimeout(typing);
    // The class that rows were to be like would narrow the next list unasked.
    if (values.show && filter.show === "like") filter.name = "";
    Object.assign(filter, values);
    return load();
  }

  // Leave the search, and with Escape end it.
  async function leaveSearch(event) {
    event.preventDefault();
    if (event.key === "Escape") search.value = "";
    if (search.value !== filter.search) await change({ search: search.value });
    list?.focus();
  }

  const choice = (name, label) => el("select", {
    "aria-label": label,
    onchange: ({ target }) => change({ [name]: target.value }),
    onkeydown: () => (usesKeysInSelect = true),
    onpointerdown: () => (usesKeysInSelect = false),
  });
  const showChoice = choice("show", "List"), classChoice = choice("name", "Class");
  const search = el("input", {
    type: "search",
    placeholder: "Search (/)",
    "aria-label": "Search",
    value: filter.search,
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(() => change({ search: search.value }), TYPING_MS);
    },
  });
  const shortcuts = {
    a: chooseAll,
    c: confirmChosen,
    e: correct,
    x: removeChosen,
    r: () => load(),
    p: () => turn(-1),
    n: () => turn(1),
    "/": () => search.focus(),
  };
  const tool = (letter, text, attributes) =>
    button([key(letter), el("span", {}, text)], shortcuts[letter], { "aria-keyshortcuts": letter, ...attributes });
  const previous = tool("p", "‹", { "aria-label": "Previous page" }), next = tool("n", "›", { "aria-label": "Next page" });
  const confirm = tool("c", "", { class: "primary" }), remove = tool("x", "");
  const refresh = tool("r", "Refresh", { class: "offer", hidden: true, title: "lsgc has learnt more since this list was made" });
  fill(main, el("div", { class: "reviewing" },
    el("div", { class: "bar" }, showChoice, classChoice, search, el("span", { class: "grow" }), refresh, place, previous, next),
    el("div", { class: "bar" },
      tool("a", "All or none"), tally, confirm, key("e"), box.node, remove, button("Undo", undo)),
    shown,
    el("small", {}, "Arrows move, space chooses, Shift-click takes a range, and Enter opens a row.")));
  load();

  return {
    update() {
      if (showsLostClass()) return load();
      drawTools();
      if (!found || server.state.fitted <= fitted) return;
      if (found.total) refresh.hidden = false;
      else load();
    },
    press(event) {
      if (event.target === search && ["Escape", "Enter"].includes(event.key)) return leaveSearch(event);
      if (event.key === "Escape") return backToList();
      if (isInField(event) || isModified(event)) return;
      const action = event.key.startsWith("Arrow") ? () => list?.focus() : shortcuts[shortcutOf(event)];
      if (!action) return;
      event.preventDefault();
      if (!event.repeat) action();
    },
    undo,
    leave() {
      asked += 1;
      clearTimeout(typing);
    },
  };
}
