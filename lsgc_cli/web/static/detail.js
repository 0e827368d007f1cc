// One row, whole, beside the labelled rows that are most like it. Its label can be changed there.

import { content, picture, verdict } from "./content.js";
import { button, el, fill, key, once, scroller, table, theirs } from "./dom.js";
import { isModified, isUndo, scrollsWith } from "./keyboard.js";
import { call, complain, server, settled } from "./server.js";
import { labelBox } from "./tags.js";

const NEAREST = "The labelled rows most like it";

// The row and its neighbours side by side, with the most telling columns first.
function comparison({ card, nearest, columns }) {
  const cards = [card, ...nearest], cells = cards.map((each) => new Map(each.cells));
  const names = new Set([...columns.filter((name) => cells[0].has(name)), ...cells[0].keys()]);
  const heading = (each) => [theirs(each === card ? "This row" : each.title, "small"), verdict(each)];
  return table(["", ...cards.map(heading)],
    [...names].map((name) => [theirs(name), ...cells.map((own) => theirs(own.get(name) || "–", "div"))]),
    { class: "comparison", "aria-label": `This row, and ${NEAREST.toLowerCase()}` });
}

const neighbour = (card) => el("div", { class: "neighbour" },
  card.pictures ? picture(card, 0, "small") : content(card), verdict(card), theirs(card.title, "small"));

function body(found) {
  if (server.state.layout === "table") return [scroller("The row", "stage wide", comparison(found))];
  const none = found.drawn ? "An audit shows none, so that they do not sway its answers." : "There are none yet.";
  return [
    scroller("The row", "stage", content(found.card)),
    scroller(NEAREST, "nearest", el("h3", {}, NEAREST),
      found.nearest.length ? found.nearest.map(neighbour) : el("p", { class: "quiet" }, none)),
  ];
}

// `rows` are those that the arrows go through. Answers are made as `changes`, with the `options` of
// `Changes.answer`. `onchange(row)` follows each, and `onclose(row)` gets the row last shown.
export function openRow(first, { rows, changes, options, onchange, onclose }) {
  if (document.querySelector("dialog")) return;
  let row = first, asked = 0, card = null;  // There is no card while one is on its way.
  const title = el("h2", { id: "detail-title", dir: "auto", "aria-live": "polite" });
  const state = el("div", { role: "status" });
  const shown = el("div", { class: "shown" }), actions = el("div", { class: "bar" });
  const box = labelBox(give, { listed: true, isReady: () => Boolean(card), retract: () => undo({ quietly: true }) });
  const [previous, next] = [["←", "Previous", -1], ["→", "Next", 1]]
    .map(([arrow, text, step]) => button([key(arrow), text], () => move(step)));
  const dialog = el("dialog", { "aria-labelledby": title.id, onkeydown: press, onclose: close },
    el("div", { class: "bar" },
      title, el("span", { class: "grow" }), rows.length > 1 && [previous, next],
      button([key("Esc"), "Close"], () => dialog.close())),
    el("div", { class: "detail" }, shown, el("div", { class: "side" }, state, box.node, actions)));

  async function load() {
    const mine = ++asked;
    card = null;
    await settled();
    const found = await call(`row/${row}`).catch(fail);
    if (!found || mine !== asked) return;
    ({ card } = found);
    title.textContent = card.title;
    fill(shown, body(found));
    fill(state, el("small", {}, card.label ? "Your label" : card.guess ? "The guess" : "No label"), verdict(card));
    const giving = (label) => once(() => card && give(label).catch(fail));
    // Among tags, the box starts from the label or the guess, and its own button keeps that.
    const canKeep = server.state.kind !== "tags";
    fill(actions,
      canKeep && card.guess && button("Confirm", giving(card.guess), { class: "primary" }),
      canKeep && card.doubted && button("Keep the label", giving(card.label), { class: "primary" }),
      card.label && button("Remove the label", giving("")),
      card.skipped && !card.label && button("Ask again", giving("")));
    previous.disabled = row === rows[0];
    next.disabled = row === rows.at(-1);
    box.start(card.label || card.guess);
    box.offer(card.likely);
    box.input.focus();
  }

  async function give(label, meant = false) {
    const answered = card;
    card = null;
    try {
      const taken = await changes.answer([answered], () => label, { ...options, meant });
      if (!taken.length) dialog.close();
      onchange(answered.row);
    } finally {
      await load();
    }
  }

  // Only an answer for the row in view is taken back from here.
  async function undo(how) {
    const undone = row;
    if (changes.last?.rows.join() !== String(undone)) return;
    card = null;
    await changes.undo(how).catch(fail);
    onchange(undone);
    await load();
  }

  // The page's warnings lie behind the dialog, so it makes way for them.
  function fail(error) {
    dialog.close();
    complain(error);
  }

  function move(step) {
    row = rows[rows.indexOf(row) + step] ?? row;
    box.clear();
    load();
  }

  function press(event) {
    if (event.defaultPrevented) return;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key], stage = shown.querySelector(".stage");
    if (step && !box.input.value && !isModified(event) && event.target !== stage) move(step);
    else if (isUndo(event) && !box.input.value) undo();
    else if (event.target !== box.input || !stage || !scrollsWith(event, stage)) return box.redirect(event);
    event.preventDefault();
  }

  function close() {
    dialog.remove();
    onclose(row);
  }

  document.body.append(dialog);
  dialog.showModal();
  box.input.focus();
  load();
}
