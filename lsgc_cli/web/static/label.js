// The view that asks about one row at a time. In an audit, it has no guess to show.

import { content, picture, pictureAddress, verdict } from "./content.js";
import { openRow } from "./detail.js";
import { button, counted, el, empty, fill, key, link, scroller, setText, theirs, waiting } from "./dom.js";
import { isModified, scrollsWith } from "./keyboard.js";
import { isKnown, shortened } from "./offers.js";
import { Changes, call, complain, server, settled } from "./server.js";
import { labelBox } from "./tags.js";

const PICTURES_AHEAD = 3;

// An answered row in little: its picture, its label, and its longest text or else its title.
function brief(card) {
  const texts = server.state.layout === "texts" ? card.cells.map(([, text]) => text) : [];
  const [longest] = texts.toSorted((a, b) => b.length - a.length);
  return [
    card.pictures > 0 && picture(card, 0, "small"),
    el("div", {}, verdict({ ...card, label: shortened(card.label) }), theirs(longest || card.title, "small")),
  ];
}

export function labelView(main, isAudit = false) {
  // The next cards are here before they are needed, so that a key shows one at once.
  let current = null, ahead = [], left = null, asked = 0, fitted = -1, isOver = false;
  const passed = new Map();  // The cards that have had their turn, by row.
  let putOff = [];  // In an audit, the cards skipped since the last answer. Nothing records those.
  const changes = new Changes(isAudit ? "audit" : "label"), options = { audit: isAudit, how: "asked" };
  const stage = scroller("The row", "stage"), title = el("h2", { dir: "auto", "aria-live": "polite" });
  const recent = el("div", { class: "recent", role: "group", "aria-label": "Your last answers" });
  const hint = el("p", { class: "quiet hint" }), progress = el("p", { class: "audit" });
  stage.ariaLive = "polite";
  const box = labelBox(give, { listed: true, isReady, retract: () => undo({ quietly: true }) });

  function show(card) {
    current = card;
    setText(title, card?.title ?? "");
    box.start();
    box.offer(card?.likely);
    fill(stage, card ? content(card) : withoutQuestion());
    stage.scrollTop = 0;
    box.node.classList.toggle("idle", !card && left === 0);
  }

  function withoutQuestion() {
    const result = link("#result", "See the result", { class: "primary" });
    if (left === null || (left > 0 && !isAudit)) return waiting("Choosing the next row");
    if (!isAudit) return empty("Nothing is left to ask", "Every row is labelled, skipped or a copy. ", result);
    if (!left) return empty(recent.children.length ? "The sample is checked" : "No row is waiting for an audit", result);
    return empty(`${counted(left, "row still needs", "rows still need")} an answer`,
      "Leaving out the hard ones makes the error look too low. ",
      button("Ask again", askAgain, { class: "primary" }));
  }

  function askAgain() {
    passed.clear();
    putOff = [];
    box.input.focus();
    refresh();
  }

  function advanceFrom(card) {
    if (current !== card) return;
    if (!ahead.length) left = null;
    show(ahead.shift() ?? null);
  }

  function goBack(card) {
    passed.delete(card.row);
    if (current && current.row !== card.row) ahead.unshift(current);
    show(card);
  }

  // A row stays in view while an answer to it may still be queried, but takes no second one.
  function isReady() {
    return Boolean(current) && !passed.has(current.row) && !server.lost;
  }

  // With null for a label, the row is skipped.
  async function give(label, meant = false) {
    const card = current;
    passed.set(card.row, card);
    if (label === null || isKnown(label)) advanceFrom(card);
    try {
      putOff = isAudit && label === null ? [...putOff, card] : [];
      if (!putOff.length) await changes.answer([card], () => label, { ...options, meant });
      if (passed.has(card.row)) advanceFrom(card);  // Otherwise it has been undone meanwhile.
    } catch (error) {
      goBack(card);
      throw error;
    } finally {
      refresh();
    }
  }

  // The row comes back before the server replies, since the next key is meant for it.
  async function undo(how) {
    if (putOff.length) return goBack(putOff.pop());
    const row = changes.last?.wasOpen ? changes.last.rows[0] : null, card = passed.get(row);
    if (card) goBack(card);
    try {
      await changes.undo(how);
      if (row !== null && !card) goBack((await call(`row/${row}`)).card);
    } catch (error) {
      complain(error);
    }
    await refresh();
  }

  async function refresh() {
    const mine = ++asked;
    await settled();
    if (mine !== asked || isOver) return;
    const found = await call(isAudit ? "questions?audit" : "questions").catch(complain);
    if (!found || mine !== asked || isOver || server.unsent) return;
    showRecent(found.recent);
    const hasChanged = left !== found.left;
    ({ left } = found);
    ahead = found.cards.filter((card) => card.row !== current?.row && !passed.has(card.row));
    if (!current && (ahead.length || hasChanged)) show(ahead.shift() ?? null);
    else if (current && !box.isStarted && !current.likely?.some(([, chance]) => chance)) {
      current.likely = found.cards.find((card) => card.row === current.row)?.likely;
      if (box.at < 0) box.offer(current.likely);
    }
    showHints();
    for (const card of ahead.slice(0, PICTURES_AHEAD)) {
      if (card.pictures) new Image().src = pictureAddress(card, 0, "large");
    }
  }

  function showRecent(cards) {
    const shown = JSON.stringify(cards.map((card) => [card.row, card.label]));
    if (recent.dataset.shown === shown) return;
    recent.dataset.shown = shown;
    const change = (card) => () => openRow(card.row, {
      rows: cards.map((each) => each.row),
      changes,
      options,
      onchange(row) {
        passed.delete(row);
        refresh();
      },
      onclose: () => box.input.focus(),
    });
    fill(recent, cards.map((card) => button(brief(card), change(card), {
      title: `${card.title}: ${card.label}`,
      "aria-label": `Change ${card.title}: ${card.label || "skipped"}`,
    })));
  }

  function showHints() {
    const { kind, classes, to_audit } = server.state;
    let advice = [];
    if (isAudit) setText(progress, !left ? "" : `Audit: ${counted(left, "row")} to go. The guess is hidden.`);
    else if (to_audit) advice = [link("#audit", `${counted(to_audit, "row")} of the audit`), " still to answer."];
    else if (kind !== "numbers" && !classes.length) {
      advice = ["Name what you see, or start from ", link("#groups", "the groups"), "."];
    } else if (kind === "tags") {
      advice = ["A key, a click or a typed name turns a tag on or off. Enter then moves on."];
    } else if (kind === "classes" && !server.state.keys.length) {
      advice = ["Type to find a class, or use ↓ and Enter."];
    } else if (kind === "classes") advice = ["To type a name that starts with a digit, press space first."];
    const fresh = el("p", {}, advice);
    if (fresh.textContent !== hint.textContent) fill(hint, [...fresh.childNodes]);
  }

  const actions = {
    ArrowLeft: () => undo(),
    ArrowRight: () => isReady() && give(null).catch(complain),
  };
  const actionButton = (arrow, text, name) => button([key(arrow), text], () => {
    box.clear();
    actions[name]();
    box.input.focus();
  });
  fill(main, el("div", { class: "asking" },
    el("aside", { class: "side" },
      progress, title, box.node,
      el("div", { class: "bar" }, hint, actionButton("←", "Undo", "ArrowLeft"), actionButton("→", "Skip", "ArrowRight"))),
    stage, recent));
  show(null);
  box.input.focus();

  return {
    update() {
      box.update();
      showHints();
      if (server.state.fitted !== fitted || !current) refresh();
      fitted = server.state.fitted;
    },
    press(event) {
      const action = !box.input.value && !isModified(event) && actions[event.key];
      if (action && !event.repeat) action();
      else if (!action && !scrollsWith(event, stage)) return box.redirect(event);
      event.preventDefault();
    },
    undo: actions.ArrowLeft,
    leave() { isOver = true; },
  };
}
