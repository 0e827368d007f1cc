// The dialog that shows one row whole, beside its nearest labelled rows, and can change its label.

import { labelSummary, picture, rowContent } from "./content.js";
import {
  button, el, firstClickOnly, keyCap, scrollRegion, setChildren, table, userText,
} from "./dom.js";
import { isModified, isUndo, scrollOnPageKey } from "./keyboard.js";
import { allChangesSent, request, server, showError } from "./server.js";
import { makeLabelBox } from "./tags.js";

const NEAREST_TITLE = "The labelled rows most like it";

// Return a table of the row beside its neighbours, with the most informative columns at the top.
function comparisonTable({ card, nearest, columns }) {
  const cards = [card, ...nearest];
  const cellMaps = cards.map((shown) => new Map(shown.cells));
  const [rowCells] = cellMaps;
  const names = new Set([...columns.filter((name) => rowCells.has(name)), ...rowCells.keys()]);
  const heading = (shown) =>
    [userText(shown === card ? "This row" : shown.title, "small"), labelSummary(shown)];
  const line = (name) =>
    [userText(name), ...cellMaps.map((cells) => userText(cells.get(name) || "–", "div"))];
  return table(["", ...cards.map(heading)], [...names].map(line), {
    class: "comparison",
    "aria-label": `This row, and ${NEAREST_TITLE.toLowerCase()}`,
  });
}

function neighbour(card) {
  return el("div", { class: "neighbour" },
    card.pictures ? picture(card, 0, "small") : rowContent(card),
    labelSummary(card),
    userText(card.title, "small"));
}

// Return the elements that show a reply of /api/row: one table, or the row and then its neighbours.
function rowAndNeighbours(reply) {
  if (server.state.layout === "table") {
    return [scrollRegion("The row", "stage wide", comparisonTable(reply))];
  }
  const whyNone = reply.drawn
    ? "An audit shows none, so that they do not sway its answers."
    : "There are none yet.";
  const neighbours =
    reply.nearest.length ? reply.nearest.map(neighbour) : el("p", { class: "quiet" }, whyNone);
  return [
    scrollRegion("The row", "stage", rowContent(reply.card)),
    scrollRegion(NEAREST_TITLE, "nearest", el("h3", {}, NEAREST_TITLE), neighbours),
  ];
}

function statusOf(card) {
  if (card.label) return "Your label";
  return card.guess ? "The guess" : "No label";
}

// Open the dialog on the row numbered `firstRow`, unless a dialog is open already. The options are:
//
//   rows           The numbers of the rows that the arrows go through.
//   changes        The `ChangeHistory` of the view that opens the dialog.
//   answerOptions  The options for `changes.answer`.
//   onchange(row)  Called after each answer or undo.
//   onclose(row)   Called at the end, with the row that was shown last.
export function openRow(firstRow, { rows, changes, answerOptions, onchange, onclose }) {
  if (document.querySelector("dialog")) return;
  let row = firstRow;
  let card = null;  // It is null while a request is under way, and no answer is taken then.
  let latestRequest = 0;  // Counts the requests, so that a reply to an earlier one is ignored.

  const title = el("h2", { id: "detail-title", dir: "auto", "aria-live": "polite" });
  const status = el("div", { role: "status" });
  const body = el("div", { class: "shown" });
  const actions = el("div", { class: "bar" });
  const box = makeLabelBox(give, {
    listed: true,
    isReady: () => Boolean(card),
    retract: () => undo({ quietly: true }),
  });
  const previousButton = button([keyCap("←"), "Previous"], () => move(-1));
  const nextButton = button([keyCap("→"), "Next"], () => move(1));
  const dialog = el("dialog", { "aria-labelledby": title.id, onkeydown: press, onclose: remove },
    el("div", { class: "bar" },
      title,
      el("span", { class: "grow" }),
      rows.length > 1 && [previousButton, nextButton],
      button([keyCap("Esc"), "Close"], () => dialog.close())),
    el("div", { class: "detail" }, body, el("div", { class: "side" }, status, box.node, actions)));

  // Fetch the current row, and show it.
  async function load() {
    const thisRequest = ++latestRequest;
    card = null;
    await allChangesSent();
    const reply = await request(`row/${row}`).catch(closeWithError);
    if (!reply || thisRequest !== latestRequest) return;
    card = reply.card;
    title.textContent = card.title;
    setChildren(body, rowAndNeighbours(reply));
    setChildren(status, el("small", {}, statusOf(card)), labelSummary(card));
    setChildren(actions, actionButtons());
    previousButton.disabled = row === rows[0];
    nextButton.disabled = row === rows.at(-1);
    box.startFrom(card.label || card.guess);
    box.setLikely(card.likely);
    box.input.focus();
  }

  // Return the buttons that answer for the current row with one click.
  function actionButtons() {
    function answerButton(text, label, attributes) {
      const onclick = firstClickOnly(() => {
        if (card) give(label).catch(closeWithError);
      });
      return button(text, onclick, attributes);
    }
    // A box of tags starts from the label or the guess, and has its own button to keep that.
    const canKeep = server.state.kind !== "tags";
    return [
      canKeep && card.guess && answerButton("Confirm", card.guess, { class: "primary" }),
      canKeep && card.doubted && answerButton("Keep the label", card.label, { class: "primary" }),
      card.label && answerButton("Remove the label", ""),
      card.skipped && !card.label && answerButton("Ask again", ""),
    ];
  }

  // Give the current row a label. If it has changed elsewhere, close the dialog to show the
  // warning.
  async function give(label, isConfirmed = false) {
    const answered = card;
    card = null;
    try {
      const options = { ...answerOptions, meant: isConfirmed };
      const accepted = await changes.answer([answered], () => label, options);
      if (!accepted.length) dialog.close();
      onchange(answered.row);
    } finally {
      await load();
    }
  }

  // Take back the last change, but only if it was an answer for the current row alone.
  async function undo(options) {
    const undoneRow = row;
    const lastRows = changes.last?.rows ?? [];
    if (lastRows.length !== 1 || lastRows[0] !== undoneRow) return;
    card = null;
    await changes.undo(options).catch(closeWithError);
    onchange(undoneRow);
    await load();
  }

  // The page's warnings lie behind the dialog, so it must close for an error to be seen.
  function closeWithError(error) {
    dialog.close();
    showError(error);
  }

  function move(step) {
    row = rows[rows.indexOf(row) + step] ?? row;
    box.clear();
    load();
  }

  // Handle the arrows, undo and scrolling, and pass any other key to the box.
  function press(event) {
    if (event.defaultPrevented) return;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const stage = body.querySelector(".stage");  // While it has the focus, arrows scroll it.
    if (step && !box.input.value && !isModified(event) && event.target !== stage) {
      move(step);
      event.preventDefault();
    } else if (isUndo(event) && !box.input.value) {
      undo();
      event.preventDefault();
    } else if (event.target === box.input && stage && scrollOnPageKey(event, stage)) {
      event.preventDefault();
    } else {
      box.takeStrayKey(event);
    }
  }

  function remove() {
    dialog.remove();
    onclose(row);
  }

  document.body.append(dialog);
  dialog.showModal();
  box.input.focus();
  load();
}
