// The Label view, which asks about one row at a time. It also asks an audit's questions, for which
// it shows no likely answers.

import { labelSummary, picture, pictureAddress, rowContent } from "./content.js";
import { openRow } from "./detail.js";
import {
  button, counted, el, emptyState, keyCap, link, loadingState, scrollRegion, setChildren, setText,
  userText,
} from "./dom.js";
import { isModified, scrollOnPageKey } from "./keyboard.js";
import { isKnown, shortened } from "./offers.js";
import { ChangeHistory, allChangesSent, request, server, showError } from "./server.js";
import { makeLabelBox } from "./tags.js";

// The number of upcoming rows whose pictures are fetched beforehand. It was set by judgement.
const PICTURES_AHEAD = 3;

// Return an answered row in small: its picture, its label, and its longest text or else its title.
function miniature(card) {
  const texts = server.state.layout === "texts" ? card.cells.map(([, text]) => text) : [];
  const [longest] = texts.toSorted((a, b) => b.length - a.length);
  return [
    card.pictures > 0 && picture(card, 0, "small"),
    el("div", {},
      labelSummary({ ...card, label: shortened(card.label) }),
      userText(longest || card.title, "small")),
  ];
}

// Return the advice that is shown below the box, outside an audit, as texts and links.
function adviceParts() {
  const { kind, classes, keys, to_audit } = server.state;
  if (to_audit) {
    return [link("#audit", `${counted(to_audit, "row")} of the audit`), " still to answer."];
  }
  if (kind === "numbers") return [];
  if (!classes.length) {
    return ["Name what you see, or start from ", link("#groups", "the groups"), "."];
  }
  if (kind === "tags") {
    return ["A key, a click or a typed name turns a tag on or off. Enter then moves on."];
  }
  if (!keys.length) return ["Type to find a class, or use ↓ and Enter."];
  return ["To type a name that starts with a digit, press space first."];
}

export function labelView(main, { isAudit = false } = {}) {
  let current = null;  // The card in view.
  let upcoming = [];  // The next cards, fetched beforehand so that a key can show one at once.
  let nLeft = null;  // The number of rows left to ask about, or null while that is unknown.
  const passed = new Map();  // The cards that were answered or skipped here, by row.
  let postponed = [];  // In an audit, the cards skipped since the last answer, and not saved.
  let latestRequest = 0;  // Counts the requests, so that a reply to an earlier one is ignored.
  let fittedSeen = -1;  // The server's `fitted` at the last update.
  let hasLeft = false;
  const changes = new ChangeHistory(isAudit ? "audit" : "label");
  const answerOptions = { audit: isAudit, how: "asked" };

  const stage = scrollRegion("The row", "stage");
  stage.ariaLive = "polite";
  const title = el("h2", { dir: "auto", "aria-live": "polite" });
  const recent = el("div", { class: "recent", role: "group", "aria-label": "Your last answers" });
  const hint = el("p", { class: "quiet hint" });
  const auditProgress = el("p", { class: "audit" });
  const box = makeLabelBox(give, { listed: true, isReady, retract: () => undo({ quietly: true }) });

  // Show a card as the question or, for null, the reason why there is none.
  function show(card) {
    current = card;
    setText(title, card?.title ?? "");
    box.startFrom();
    box.setLikely(card?.likely);
    setChildren(stage, card ? rowContent(card) : whyNoQuestion());
    stage.scrollTop = 0;
    box.node.classList.toggle("idle", !card && nLeft === 0);
  }

  // Return what is shown in place of a question: a wait, the end, or an audit's skipped rows.
  function whyNoQuestion() {
    if (nLeft === null || (nLeft > 0 && !isAudit)) return loadingState("Choosing the next row");
    const resultLink = link("#result", "See the result", { class: "primary" });
    if (!isAudit) {
      const reason = "Every row is labelled, skipped or a copy. ";
      return emptyState("Nothing is left to ask", reason, resultLink);
    }
    if (!nLeft) {
      const hasAnswers = recent.children.length > 0;
      const heading = hasAnswers ? "The sample is checked" : "No row is waiting for an audit";
      return emptyState(heading, resultLink);
    }
    return emptyState(`${counted(nLeft, "row still needs", "rows still need")} an answer`,
      "Leaving out the hard ones makes the error look too low. ",
      button("Ask again", askAgain, { class: "primary" }));
  }

  function askAgain() {
    passed.clear();
    postponed = [];
    box.input.focus();
    refresh();
  }

  // Show the next card, unless the view has already moved on from this one.
  function advanceFrom(card) {
    if (current !== card) return;
    if (!upcoming.length) nLeft = null;
    show(upcoming.shift() ?? null);
  }

  // Ask about a card again. The one in view becomes the next.
  function goBackTo(card) {
    passed.delete(card.row);
    if (current && current.row !== card.row) upcoming.unshift(current);
    show(card);
  }

  // Return whether an answer can be given. A row stays in view while the server may still question
  // its answer, but it takes no second one meanwhile.
  function isReady() {
    return Boolean(current) && !passed.has(current.row) && !server.lost;
  }

  // Give the row in view a label, or skip it if the label is null. After a known class the next row
  // is shown at once, and after anything else only when the server has accepted it.
  async function give(label, isConfirmed = false) {
    const card = current;
    passed.set(card.row, card);
    if (label === null || isKnown(label)) advanceFrom(card);
    try {
      if (isAudit && label === null) {
        postponed.push(card);
      } else {
        postponed = [];
        await changes.answer([card], () => label, { ...answerOptions, meant: isConfirmed });
      }
      if (passed.has(card.row)) advanceFrom(card);  // Otherwise it has been undone meanwhile.
    } catch (error) {
      goBackTo(card);
      throw error;
    } finally {
      refresh();
    }
  }

  function skip() {
    if (isReady()) give(null).catch(showError);
  }

  // Take back the last answer or skip. If that leaves its row unanswered, ask about it again. The
  // row comes back before the server replies, since the next key is meant for it.
  async function undo(options) {
    if (postponed.length) {
      goBackTo(postponed.pop());
      return;
    }
    const row = changes.last?.wasUnanswered ? changes.last.rows[0] : null;
    const card = passed.get(row);
    if (card) goBackTo(card);
    try {
      await changes.undo(options);
      if (row !== null && !card) {
        // The answer is from before this view was built, so its card must be fetched.
        const reply = await request(`row/${row}`);
        goBackTo(reply.card);
      }
    } catch (error) {
      showError(error);
    }
    await refresh();
  }

  // Fetch the upcoming questions and the last answers. The card in view stays.
  async function refresh() {
    const thisRequest = ++latestRequest;
    const isObsolete = () => thisRequest !== latestRequest || hasLeft;
    await allChangesSent();
    if (isObsolete()) return;
    const reply = await request(isAudit ? "questions?audit" : "questions").catch(showError);
    if (!reply || isObsolete() || server.unsent) return;
    showRecent(reply.recent);
    const hasCountChanged = nLeft !== reply.left;
    nLeft = reply.left;
    upcoming = reply.cards.filter((card) => card.row !== current?.row && !passed.has(card.row));
    if (current) addLateProbabilities(reply.cards);
    else if (upcoming.length || hasCountChanged) show(upcoming.shift() ?? null);
    showHints();
    for (const card of upcoming.slice(0, PICTURES_AHEAD)) {
      if (card.pictures) new Image().src = pictureAddress(card, 0, "large");  // Fills the cache.
    }
  }

  // If the card in view came without probabilities, take them from a newer copy of it. That is done
  // only while no answer has been begun, since it may reorder the offers.
  function addLateProbabilities(newCards) {
    const hasProbabilities = current.likely?.some(([, probability]) => probability);
    if (hasProbabilities || box.isStarted) return;
    current.likely = newCards.find((card) => card.row === current.row)?.likely;
    if (box.highlighted < 0) box.setLikely(current.likely);
  }

  // Show the last answers as buttons, each of which opens its row so that it can be changed.
  function showRecent(cards) {
    const signature = JSON.stringify(cards.map((card) => [card.row, card.label]));
    if (recent.dataset.shown === signature) return;
    recent.dataset.shown = signature;
    const open = (row) => openRow(row, {
      rows: cards.map((card) => card.row),
      changes,
      answerOptions,
      onchange(changedRow) {
        passed.delete(changedRow);
        refresh();
      },
      onclose: () => box.input.focus(),
    });
    setChildren(recent, cards.map((card) => button(miniature(card), () => open(card.row), {
      title: `${card.title}: ${card.label}`,
      "aria-label": `Change ${card.title}: ${card.label || "skipped"}`,
    })));
  }

  // Show an audit's progress, or else the advice. Advice that has not changed is left in place, so
  // that a link in it keeps the focus.
  function showHints() {
    if (isAudit) {
      const progress = nLeft ? `Audit: ${counted(nLeft, "row")} to go. The guess is hidden.` : "";
      setText(auditProgress, progress);
      return;
    }
    const advice = el("p", {}, adviceParts());
    if (advice.textContent !== hint.textContent) setChildren(hint, [...advice.childNodes]);
  }

  const keyActions = { ArrowLeft: () => undo(), ArrowRight: skip };
  const actionButton = (arrow, text, action) => button([keyCap(arrow), text], () => {
    box.clear();
    action();
    box.input.focus();
  });
  setChildren(main, el("div", { class: "asking" },
    el("aside", { class: "side" },
      auditProgress,
      title,
      box.node,
      el("div", { class: "bar" },
        hint, actionButton("←", "Undo", undo), actionButton("→", "Skip", skip))),
    stage,
    recent));
  show(null);
  box.input.focus();

  return {
    update() {
      box.update();
      showHints();
      if (server.state.fitted !== fittedSeen || !current) refresh();
      fittedSeen = server.state.fitted;
    },
    press(event) {
      // While there is text in the box, the arrows move its caret.
      const action = box.input.value || isModified(event) ? undefined : keyActions[event.key];
      if (action) {
        if (!event.repeat) action();
        event.preventDefault();
      } else if (scrollOnPageKey(event, stage)) {
        event.preventDefault();
      } else {
        box.takeStrayKey(event);
      }
    },
    undo,
    leave() {
      hasLeft = true;
    },
  };
}
