// The view that asks about one row at a time. In an audit, it has no guess to show.

import { button, counted, el, empty, fill, key, waiting } from "./dom.js";
import { content, labelBox, pictureAddress } from "./parts.js";
import { answer, call, complain, server, settled, undo } from "./server.js";

const KEYS = { ArrowRight: "skip", ArrowLeft: "undo" };

export function labelView(main, isAudit = false) {
  // The next cards are here before they are needed, so that a key shows one at once.
  let current = null, ahead = [], left = null, asked = 0, fitted = -1, isOver = false;
  const passed = new Set();
  let passedOver = [];  // In an audit, the rows skipped since the last answer. Nothing records those.
  const stage = el("section", { class: "stage" }), title = el("h2", { dir: "auto" });
  const progress = el("p", { class: "quiet" });
  const box = labelBox((label, meant) => give(label, meant), { listed: true });
  const actions = {
    skip: () => give(null).catch(complain),
    async undo() {
      const cards = passedOver.length ? [passedOver.pop()] : await undo().catch(complain);
      if (cards) goBack(cards[0]);
      await refresh();
    },
  };

  function show(card) {
    current = card;
    title.textContent = card?.title ?? "";
    box.offer(card?.likely);
    if (card) {
      fill(stage, content(card, "large"));
      stage.scrollTop = 0;
    } else if (left === 0 || (isAudit && left !== null && left <= passed.size)) {
      fill(stage, isAudit
        ? empty("The sample is checked", "See ", el("a", { href: "#result" }, "the result"), ".")
        : empty("Nothing is left to ask", "Every row is labelled, skipped or a copy. See ",
          el("a", { href: "#result" }, "the result"), "."));
    } else fill(stage, waiting("Choosing the next row"));
  }

  function goBack(card) {
    passed.delete(card.row);
    if (current) ahead.unshift(current);
    show(card);
  }

  async function give(label, meant = false) {
    const card = current;
    if (!card || server.lost) return;
    passed.add(card.row);
    // An answer that the server may query or refuse keeps its row in view until it is taken.
    const isKnown = label === null || server.state.classes.includes(label);
    const advance = () => current === card && show(ahead.shift() ?? null);
    if (isKnown) advance();
    try {
      passedOver = isAudit && label === null ? [...passedOver, card] : [];
      if (!passedOver.length) await answer([card], label, { meant, audit: isAudit, how: "asked" });
      if (isAudit && label !== null) passed.delete(card.row);
      advance();
    } catch (error) {
      if (error.status === 409) advance();
      else if (current !== card) goBack(card);
      else passed.delete(card.row);
      throw error;
    } finally {
      refresh();
    }
  }

  async function refresh() {
    const mine = ++asked;
    await settled();
    if (mine !== asked) return;
    const found = await call(isAudit ? "questions?audit" : "questions").catch(complain);
    if (!found || mine !== asked || isOver || server.unsent) return;
    left = found.left;
    ahead = found.cards.filter((card) => card.row !== current?.row && !passed.has(card.row));
    if (isAudit) progress.textContent = `Audit: ${counted(left, "row")} to go. The guess is hidden.`;
    if (!current) show(ahead.shift() ?? null);
    else if (!box.input.value && !current.likely?.length) box.offer(found.cards.find((c) => c.row === current.row)?.likely);
    for (const card of ahead.slice(0, 3)) {
      if (card.pictures) new Image().src = pictureAddress(card, 0, "large");
    }
  }

  const hint = server.state.kind === "classes" && !server.state.classes.length && !isAudit
    && el("p", { class: "quiet" }, "Name what you see, or start from ", el("a", { href: "#groups" }, "the groups"), ".");
  fill(main, el("div", { class: "asking" }, stage, el("aside", {},
    title, box.node,
    el("div", { class: "bar" },
      button([key("←"), "Undo"], () => { actions.undo(); box.input.focus(); }),
      button([key("→"), "Skip"], () => { actions.skip(); box.input.focus(); })),
    hint, progress)));
  show(null);
  box.input.focus();

  return {
    update() {
      if (hint && server.state.classes.length) hint.remove();
      if (server.state.fitted !== fitted || !current) refresh();
      fitted = server.state.fitted;
    },
    press(event) {
      if (!KEYS[event.key] || box.input.value || event.repeat || event.altKey) return;
      event.preventDefault();
      actions[KEYS[event.key]]();
    },
    undo: actions.undo,
    leave() { isOver = true; },
  };
}
