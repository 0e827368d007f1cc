// The view that asks about one row at a time. In an audit, it has no guess to show.

import { LabelBox } from "./box.js";
import { content, picture, pictureAddress, verdict } from "./content.js";
import { openRow } from "./detail.js";
import { button, counted, el, empty, fill, key, link, scroller, setText, theirs, waiting } from "./dom.js";
import { isModified, scrollsWith } from "./keyboard.js";
import { Changes, call, complain, server, settled } from "./server.js";

const PICTURES_AHEAD = 3;

export function labelView(main, isAudit = false) {
  // The next cards are here before they are needed, so that a key shows one at once.
  let current = null, ahead = [], left = null, asked = 0, fitted = -1, isOver = false;
  const passed = new Map();  // The cards that have had their turn, by row.
  let putOff = [];  // In an audit, the cards skipped since the last answer. Nothing records those.
  const changes = new Changes(isAudit ? "audit" : "label"), options = { audit: isAudit, how: "asked" };
  const stage = scroller("The row", "stage"), title = el("h2", { dir: "auto", "aria-live": "polite" });
  const recent = el("div", { class: "recent", role: "group", "aria-label": "Your last answers" });
  const hint = el("p", { class: "quiet" }), progress = el("p", { class: "audit" });
  const box = new LabelBox(give, { listed: true, retract });

  function show(card) {
    current = card;
    setText(title, card?.title ?? "");
    box.offer(card?.likely);
    fill(stage, card ? content(card) : withoutQuestion());
    stage.scrollTop = 0;
  }

  function withoutQuestion() {
    const result = ["See ", link("#result", "the result"), "."];
    if (left === null || (left > 0 && !isAudit)) return waiting("Choosing the next row");
    if (!isAudit) return empty("Nothing is left to ask", "Every row is labelled, skipped or a copy. ", result);
    if (!left) return empty("The sample is checked", result);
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

  // With null for a label, the row is skipped.
  async function give(label, meant = false) {
    const card = current;
    if (!card || server.lost) return;
    passed.set(card.row, card);
    // An answer that the server may query or refuse keeps its row in view until it is taken.
    if (label === null || server.state.classes.includes(label)) advanceFrom(card);
    try {
      putOff = isAudit && label === null ? [...putOff, card] : [];
      if (!putOff.length) await changes.answer([card], () => label, { ...options, meant });
      advanceFrom(card);
    } catch (error) {
      if (error.status === 409) advanceFrom(card);
      else goBack(card);
      throw error;
    } finally {
      refresh();
    }
  }

  // The row comes back at once, since the rest of its name is being typed.
  function retract() {
    const card = [...passed.values()].at(-1);
    if (!card || changes.last?.rows[0] !== card.row) return;
    goBack({ ...card });
    changes.undo({ quietly: true }).catch(complain).then(refresh);
  }

  async function undo() {
    if (putOff.length) return goBack(putOff.pop());
    const entry = await changes.undo(), row = entry?.rows[0];
    if (entry?.wasOpen) goBack(passed.get(row) ?? (await call(`row/${row}`)).card);
    await refresh();
  }

  async function refresh() {
    const mine = ++asked;
    await settled();
    if (mine !== asked || isOver) return;
    const found = await call(isAudit ? "questions?audit" : "questions").catch(complain);
    if (!found || mine !== asked || isOver || server.unsent) return;
    const hasChanged = left !== found.left;
    ({ left } = found);
    ahead = found.cards.filter((card) => card.row !== current?.row && !passed.has(card.row));
    if (!current && (ahead.length || hasChanged)) show(ahead.shift() ?? null);
    else if (current && !box.input.value && !current.likely?.some(([, chance]) => chance)) {
      current.likely = found.cards.find((card) => card.row === current.row)?.likely;
      if (box.at < 0) box.offer(current.likely);
    }
    showRecent(found.recent);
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
    const start = (card) => (server.state.layout === "texts" && card.cells.map(([, text]) => text)
      .reduce((a, b) => (b.length > a.length ? b : a), "")) || card.title;
    fill(recent, cards.map((card) => button(
      [card.pictures > 0 && picture(card, 0, "small"), el("div", {}, verdict(card), theirs(start(card), "small"))],
      change(card),
      { title: `${card.title}: ${card.label}`, "aria-label": `Change ${card.title}: ${card.label || "skipped"}` })));
  }

  function showHints() {
    const { kind, classes, to_audit } = server.state;
    let advice = [];
    if (isAudit) setText(progress, left === null ? "" : `Audit: ${counted(left, "row")} to go. The guess is hidden.`);
    else if (to_audit) advice = [link("#audit", `${counted(to_audit, "row")} of the audit`), " still to answer."];
    else if (kind === "classes" && !classes.length) {
      advice = ["Name what you see, or start from ", link("#groups", "the groups"), "."];
    } else if (kind === "classes" && !server.state.keys.length) advice = ["Type to find a class, or use ↓ and Enter."];
    const fresh = el("p", {}, advice);
    if (fresh.textContent !== hint.textContent) fill(hint, [...fresh.childNodes]);
  }

  const actions = {
    ArrowLeft: () => undo().catch(complain),
    ArrowRight: () => give(null).catch(complain),
  };
  const actionButton = (arrow, text, name) => button([key(arrow), text], () => {
    box.clear();
    actions[name]();
    box.input.focus();
  });
  fill(main, el("div", { class: "asking" },
    el("aside", { class: "side" },
      progress, title, box.node, hint,
      el("div", { class: "bar" }, actionButton("←", "Undo", "ArrowLeft"), actionButton("→", "Skip", "ArrowRight"))),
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
