// The Review view, which lists guesses or labels so that they can be confirmed or corrected.
//
// A list keeps its rows and their order until it is refreshed, however the fit changes meanwhile.

import { openRow } from "./detail.js";
import {
  button, counted, el, emptyState, formatNumber, keyCap, setChildren, setText,
} from "./dom.js";
import { isInField, isModified, shortcutOf } from "./keyboard.js";
import { availableLists, textsOfList } from "./lists.js";
import { notify } from "./notices.js";
import { isKnown, labelOfNames, namesIn, shortened } from "./offers.js";
import { RowList } from "./rows.js";
import { ChangeHistory, allChangesSent, request, server, showError } from "./server.js";
import { makeLabelBox } from "./tags.js";

// The pause in typing after which a search starts, in milliseconds. It was set by judgement.
const SEARCH_DELAY_MS = 200;

// The parameters of /api/review: the list to `show`, the `name` of a class, and the words to
// `search` for. They outlast the view.
const filter = { show: "guesses", name: "", search: "" };

// Go to the Review view, with the list `show` for the class `name`.
export function goToReviewList(show, name) {
  Object.assign(filter, { show, name, search: "" });
  location.hash = "#review";
}

// Give a menu these pairs of a value and a text, and select a value. Whatever is unchanged is left
// alone, so that polling does not disturb an open menu.
function setOptions(select, pairs, selected) {
  if (select.dataset.options !== JSON.stringify(pairs)) {
    select.dataset.options = JSON.stringify(pairs);
    setChildren(select, pairs.map(([value, text]) => el("option", { value }, text)));
  }
  if (select.value !== selected) select.value = selected;
}

// Return what is shown when the list has no rows.
function emptyList() {
  const isNarrowed = filter.search || (filter.name && filter.show !== "like");
  if (!isNarrowed) return emptyState(...textsOfList(filter.show).empty);
  return emptyState("Nothing matches", `Try other words, or all ${server.state.kind}.`);
}

// Return the label that confirming gives a card. In the list "like", it is or includes that class.
function labelToConfirm(card) {
  const shownLabel = card.label || card.guess;
  if (filter.show !== "like") return shownLabel;
  if (server.state.kind !== "tags") return filter.name;
  return labelOfNames([...namesIn(shownLabel), filter.name]);
}

export function reviewView(main) {
  let listing = null;  // The last reply of /api/review.
  let listingStart = 0;  // The position in the whole list at which `listing.rows` begin.
  let pageStart = 0;  // The position in the whole list of the first row in view.
  let list = null;  // The `RowList` of the page in view.
  let latestRequest = 0;  // Counts the requests, so that a reply to an earlier one is ignored.
  let searchTimer;
  let isAnswering = false;
  let autoChosen = null;  // The focused card, if the key `e` chose it because none was chosen.
  let usesKeysInMenu = false;  // Then each arrow changes the list, and the focus must stay there.
  const changes = new ChangeHistory("review");
  const answerOptions = { how: "reviewed" };

  // The controls.

  const shortcuts = {
    a: chooseAllOrNone,
    c: confirmChosen,
    e: startCorrecting,
    x: removeChosen,
    r: () => load(),
    p: () => turnPage(-1),
    n: () => turnPage(1),
    "/": () => searchInput.focus(),
  };

  function shortcutButton(letter, text, attributes) {
    const content = [keyCap(letter), el("span", {}, text)];
    return button(content, shortcuts[letter], { "aria-keyshortcuts": letter, ...attributes });
  }

  // Return a menu that sets one key of `filter`.
  function filterMenu(key, label) {
    return el("select", {
      "aria-label": label,
      onchange: (event) => changeFilter({ [key]: event.target.value }),
      onkeydown() {
        usesKeysInMenu = true;
      },
      onpointerdown() {
        usesKeysInMenu = false;
      },
    });
  }

  const listMenu = filterMenu("show", "List");
  const classMenu = filterMenu("name", "Class");
  const searchInput = el("input", {
    type: "search",
    placeholder: "Search (/)",
    "aria-label": "Search",
    value: filter.search,
    oninput() {
      clearTimeout(searchTimer);
      searchTimer = setTimeout(() => changeFilter({ search: searchInput.value }), SEARCH_DELAY_MS);
    },
  });
  const refreshButton = shortcutButton("r", "Refresh", {
    class: "offer", hidden: true, title: "lsgc has learnt more since this list was made",
  });
  const position = el("span", { class: "quiet", role: "status" });
  const previousButton = shortcutButton("p", "‹", { "aria-label": "Previous page" });
  const nextButton = shortcutButton("n", "›", { "aria-label": "Next page" });
  const chosenCount = el("span", { class: "tally" });
  const confirmButton = shortcutButton("c", "", { class: "primary" });
  const removeButton = shortcutButton("x", "");
  const box = makeLabelBox(correctChosen, {
    placeholder: "Correct them to…",
    isReady: () => !isAnswering,
  });
  const body = el("div", { class: "list" });

  // Loading and drawing.

  // Make a request once all changes are sent. Resolve to null if a later one has been made since.
  async function requestLatest(route, fields) {
    const thisRequest = ++latestRequest;
    await allChangesSent();
    const reply = await request(route, fields).catch(showError);
    return thisRequest === latestRequest ? reply : null;
  }

  // Fetch the list afresh, in the order of the newest fit, and show its page from `start`.
  async function load(start = 0) {
    const { classes } = server.state;
    if (filter.show === "like" && !classes.length) filter.show = "guesses";
    if (!classes.includes(filter.name)) filter.name = filter.show === "like" ? classes[0] : "";
    drawControls();
    const reply = await requestLatest(`review?${new URLSearchParams({ ...filter, start })}`);
    if (!reply) return;
    listing = reply;
    listingStart = start;
    drawPage(start, listing.cards);
  }

  function changeFilter(values) {
    clearTimeout(searchTimer);
    // The class of the list "like" would otherwise narrow the next list unasked.
    if (values.show && filter.show === "like") filter.name = "";
    Object.assign(filter, values);
    return load();
  }

  // Show the next page for 1 or the previous one for -1, in the kept order as far as that reaches.
  async function turnPage(step) {
    if (!listing) return;
    const start = pageStart + step * listing.page;
    if (start < 0 || start >= listing.total) return;
    const offset = start - listingStart;
    if (offset < 0 || offset >= listing.rows.length) {
      await load(start);
      return;
    }
    const rows = listing.rows.slice(offset, offset + listing.page);
    const reply = await requestLatest("cards", { rows, columns: listing.columns });
    if (reply) drawPage(start, reply.cards);
  }

  // Show the cards of the page that begins at `start`. They get the focus, unless it is in use.
  function drawPage(start, cards) {
    const focused = document.activeElement;
    const keepsFocus = focused.matches("select")
      ? usesKeysInMenu
      : focused.matches("[type=search], [type=text], dialog *");
    pageStart = start;
    list = new RowList(cards, listing.columns, { open, onchoose: drawChosenCount });
    setChildren(body, cards.length ? list.node : emptyList());
    body.scrollTo(0, 0);
    const range = `${formatNumber(start + 1)}–${formatNumber(start + cards.length)}`;
    setText(position, cards.length ? `${range} of ${formatNumber(listing.total)}` : "");
    previousButton.disabled = start === 0;
    nextButton.disabled = start + listing.page >= listing.total;
    refreshButton.hidden = server.state.fitted <= listing.fitted;
    drawChosenCount();
    if (!keepsFocus) list.focus();
  }

  function drawChosenCount() {
    setText(chosenCount, `${list.chosen.length} chosen`);
  }

  // Bring the menus and the texts of the buttons up to date with the filter and the classes.
  function drawControls() {
    const { classes, kind } = server.state;
    const listOptions = availableLists().map((name) => [name, textsOfList(name).title]);
    setOptions(listMenu, listOptions, filter.show);
    const classOptions = classes.map((name) => [name, shortened(name)]);
    if (filter.show !== "like") classOptions.unshift(["", `All ${kind}`]);
    setOptions(classMenu, classOptions, filter.name);
    classMenu.hidden = kind === "numbers";
    const texts = textsOfList(filter.show);
    confirmButton.hidden = !texts.confirm;
    setText(confirmButton.lastChild, texts.confirm ?? "");
    setText(removeButton.lastChild, texts.remove ?? "Remove label");
  }

  // Show what these rows have become. Answered rows stay in their places.
  async function reloadCards(rows) {
    const page = list;  // Another page may be in view by the time of the reply.
    const visible = rows.filter((row) => page.cards.some((card) => card.row === row));
    const fields = { rows: visible, columns: listing.columns };
    const reply = await request("cards", fields).catch(showError);
    if (reply) page.replace(reply.cards);
  }

  // Return whether the filter or a shown guess names a class that no longer exists. One that was
  // renamed or removed in another tab must not come back by being confirmed here.
  function showsLostClass() {
    const { kind, fitting } = server.state;
    const names = [filter.name, ...(list?.cards ?? []).map((card) => card.guess)];
    return kind !== "numbers" && !fitting && !names.every(isKnown);
  }

  // Choosing and answering.

  // Give each of `cards` the label `labelOf(card)`. They are those of the chosen cards to which the
  // action applies. `verb` starts the notice that reports it, as in "Confirmed 3 rows."
  async function give(cards, labelOf, verb, isConfirmed = false) {
    if (isAnswering) return;
    if (!list?.chosen.length) {
      notify("Choose some rows first.");
      return;
    }
    if (!cards.length) {
      notify("That does not apply to the chosen rows.");
      return;
    }
    isAnswering = true;
    try {
      const options = { ...answerOptions, meant: isConfirmed };
      const accepted = await changes.answer(cards, labelOf, options);
      if (accepted.length) notify(`${verb} ${counted(accepted.length, "row")}.`);
      unchoose(cards);
      list.focus();
      await reloadCards(cards.map((card) => card.row));
    } finally {
      isAnswering = false;
    }
  }

  function unchoose(cards) {
    const { chosen } = list;
    list.choose((card) => chosen.includes(card) && !cards.includes(card));
  }

  function correctChosen(label, isConfirmed) {
    return give(list?.chosen ?? [], () => label, "Labelled", isConfirmed);
  }

  function confirmChosen() {
    if (!list || confirmButton.hidden) return;
    if (box.input.value.trim()) {
      // Confirming would save the guess, though the person has just typed another label.
      notify("Press Enter to give the label that you typed, or Esc to drop it.");
      box.input.focus();
      return;
    }
    const verb = { doubted: "Kept", like: "Labelled" }[filter.show] ?? "Confirmed";
    give(list.chosen.filter(labelToConfirm), labelToConfirm, verb).catch(showError);
  }

  // Remove the labels of the chosen rows. Skipped rows will be asked about again.
  function removeChosen() {
    const cards = (list?.chosen ?? []).filter((card) => card.label || card.skipped);
    const verb = filter.show === "skipped" ? "Brought back" : "Removed the label of";
    give(cards, () => "", verb).catch(showError);
  }

  // Choose no row if any is chosen, and otherwise all. Rows that have a label by now are left out,
  // except in the lists of labels.
  function chooseAllOrNone() {
    const isAnyChosen = list?.chosen.length > 0;
    const listsLabels = ["given", "doubted"].includes(filter.show);
    list?.choose((card) => !isAnyChosen && (listsLabels || !card.label));
  }

  // Move to the box, to type a label for the chosen rows, or for the focused one if none is chosen.
  function startCorrecting() {
    const focused = list?.focused;
    autoChosen = focused && !list.chosen.length ? focused : null;
    if (autoChosen) list.choose((card) => card === focused);
    const chosen = list?.chosen ?? [];
    box.startFrom(chosen.length === 1 ? chosen[0].label || chosen[0].guess : "");
    box.input.focus();
  }

  function returnToList() {
    if (!list) return;
    if (autoChosen) unchoose([autoChosen]);
    autoChosen = null;
    list.focus();
  }

  // Move from the search to its results. Escape also ends the search.
  async function leaveSearch(event) {
    event.preventDefault();
    if (event.key === "Escape") searchInput.value = "";
    if (searchInput.value !== filter.search) await changeFilter({ search: searchInput.value });
    list?.focus();
  }

  // Take back the last answer, and choose its rows again.
  async function undo() {
    const entry = await changes.undo().catch(showError);
    if (!entry || !list) return;
    await reloadCards(entry.rows);
    list.choose((card) => entry.rows.includes(card.row));
  }

  function open(card) {
    openRow(card.row, {
      rows: list.cards.map((listed) => listed.row),
      changes,
      answerOptions,
      onchange: (row) => reloadCards([row]),
      onclose: (row) => list.focus(row),
    });
  }

  setChildren(main, el("div", { class: "reviewing" },
    el("div", { class: "bar" },
      listMenu, classMenu, searchInput, el("span", { class: "grow" }),
      refreshButton, position, previousButton, nextButton),
    el("div", { class: "bar" },
      shortcutButton("a", "All or none"), chosenCount, confirmButton,
      keyCap("e"), box.node, removeButton, button("Undo", undo)),
    body,
    el("small", {},
      "Arrows move, space chooses, Shift-click takes a range, and Enter opens a row.")));
  load();

  return {
    update() {
      if (showsLostClass()) {
        load();
        return;
      }
      drawControls();
      if (!listing || server.state.fitted <= listing.fitted) return;
      // There is a newer fit. An empty list has no order to keep, so it is refreshed at once.
      if (listing.total) refreshButton.hidden = false;
      else load();
    },
    press(event) {
      if (event.target === searchInput && ["Escape", "Enter"].includes(event.key)) {
        leaveSearch(event);
      } else if (event.key === "Escape") {
        returnToList();
      } else if (!isInField(event) && !isModified(event)) {
        const isArrow = event.key.startsWith("Arrow");
        const action = isArrow ? () => list?.focus() : shortcuts[shortcutOf(event)];
        if (!action) return;
        event.preventDefault();
        if (!event.repeat) action();
      }
    },
    undo,
    leave() {
      latestRequest += 1;
      clearTimeout(searchTimer);
    },
  };
}
