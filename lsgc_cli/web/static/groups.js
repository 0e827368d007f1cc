// The Groups view, which shows each group's typical rows so that they can be labelled together.

import { openRow } from "./detail.js";
import {
  button, counted, el, emptyState, loadingState, sentence, setChildren, setText, userText,
  whileBusy,
} from "./dom.js";
import { notify } from "./notices.js";
import { RowList } from "./rows.js";
import { ChangeHistory, request, server, showError } from "./server.js";
import { makeLabelBox } from "./tags.js";

const PLACEHOLDERS = {
  classes: "Name the ticked rows",
  tags: "Tag the ticked rows",
  numbers: "A number for the ticked rows",
};
// The most groups that can be asked for, which is the limit of the server's clustering.
const MAX_GROUPS = 500;

// The number of groups that was last asked for, or "" to let the server choose. It outlasts the
// view.
let requestedCount = "";

// Make a button lead to another number of groups that suits the data, or disable it if there is
// none.
function offerCount(node, count) {
  node.disabled = !count;
  node.value = count ?? "";
  node.title = count ? counted(count, "group") : "";
}

export function groupsView(main) {
  let sections = [];  // What `makeSection` returned for each group.
  let latestRequest = 0;  // Counts the requests, so that a reply to an earlier one is ignored.
  const changes = new ChangeHistory("groups");
  const answerOptions = { how: "grouped" };

  const body = el("div", {});
  const summary = el("p", { class: "grow" });
  summary.style.flexBasis = "16rem";  // In a narrow window, the controls move below it.
  const errorLine = el("p", { class: "fault", role: "alert" });
  const countInput = el("input", {
    type: "number", min: 1, max: MAX_GROUPS, onchange: () => load(countInput.value),
  });
  const countButton = (text) =>
    button(text, (event) => load(event.currentTarget.value), { disabled: true });
  const coarserButton = countButton("Coarser");
  const finerButton = countButton("Finer");

  // Build one group's section. Return its `node`, its `rows` and their `list`, and the functions
  // `reloadCards` and `focus`.
  function makeSection(group, index, columns) {
    const rows = group.cards.map((card) => card.row);
    const name = `Group ${index + 1}`;
    const list = new RowList(group.cards, columns, { open });
    const box = makeLabelBox(give, {
      placeholder: PLACEHOLDERS[server.state.kind],
      isReady: () => !node.ariaBusy,
    });
    const attributes = {
      class: "group", "aria-label": name, onkeydown: (event) => box.takeStrayKey(event),
    };
    const node = el("section", attributes,
      el("div", { class: "bar" },
        el("h2", {}, name), el("span", { class: "quiet" }, counted(group.size, "row")), box.node),
      group.traits.length > 0 && el("p", { class: "quiet" }, userText(group.traits.join(" · "))),
      el("div", { class: "list" }, list.node));

    // If the group was labelled before, its rows without a label are those that did not belong.
    const wasLabelledHere =
      changes.entries.some((entry) => entry.rows.length > 1 && rows.includes(entry.rows[0]));
    const isHalfLabelled = 2 * group.cards.filter((card) => card.label).length >= rows.length;
    list.choose((card) => !card.label && !wasLabelledHere && !isHalfLabelled);

    function open(card) {
      openRow(card.row, {
        rows, changes, answerOptions, onchange: untick, onclose: (row) => list.focus(row),
      });
    }

    // Untick a row that was answered by itself, so that it is not labelled with the others.
    function untick(row) {
      const { chosen } = list;
      list.choose((card) => chosen.includes(card) && card.row !== row);
      reloadCards();
    }

    // Show the rows' current labels, but no guesses: a group is named for what its rows are.
    async function reloadCards() {
      const reply = await request("cards", { rows, columns }).catch(showError);
      if (!reply) return;
      list.replace(reply.cards.map((card) => ({ ...card, guess: "", remark: "", far: false })));
    }

    // Give the ticked rows a label, and move on to the next group.
    async function give(label, isConfirmed) {
      if (!list.chosen.length) {
        box.refuse(label, "tick the rows that belong together first");
        return;
      }
      await whileBusy(node, async () => {
        const options = { ...answerOptions, meant: isConfirmed };
        const accepted = await changes.answer(list.chosen, () => label, options);
        if (accepted.length) notify(`Labelled ${counted(accepted.length, "row")} ${label}.`);
        list.choose(() => false);
        sections[index + 1]?.focus();
        await reloadCards();
      });
    }

    function focus() {
      box.input.focus({ preventScroll: true });
      node.scrollIntoView({ block: "nearest" });
    }

    return { node, rows, list, reloadCards, focus };
  }

  // Fetch and show `count` groups, or as many as the server chooses if `count` is "".
  async function load(count) {
    const thisRequest = ++latestRequest;
    if (!sections.length) setChildren(body, loadingState("Finding groups"));
    setText(summary, "Finding groups…");
    const reply = await request(`groups?count=${count}`).catch((error) => ({ error }));
    if (thisRequest !== latestRequest) return;
    setText(errorLine, reply.error ? sentence(reply.error.message) : "");
    setChildren(summary,
      reply.clear === false && el("b", {}, "The data has no clear groups. "),
      "Untick any row that does not belong, then label the rest. Only these rows become labels.");
    if (reply.error) {
      requestedCount = "";
      if (!sections.length) {
        const retry = button("Choose their number for me", () => load(""));
        setChildren(body, emptyState("No groups", retry));
      }
      return;
    }
    requestedCount = count;
    countInput.value = reply.groups.length;
    offerCount(coarserButton, reply.coarser);
    offerCount(finerButton, reply.finer);
    sections = reply.groups.map((group, index) => makeSection(group, index, reply.columns));
    setChildren(body, sections.map(({ node }) => node));
    if (document.activeElement !== countInput) {
      // Start at the first group that has ticked rows.
      body.querySelector(".group:has(:checked) .label-box input")?.focus({ preventScroll: true });
    }
  }

  // Take back the last answer, and show its group as it was just before, with the same rows ticked.
  async function undo() {
    const entry = await changes.undo().catch(showError);
    if (!entry) return;
    const section = sections.find(({ rows }) => rows.includes(entry.rows[0]));
    if (!section) return;
    await section.reloadCards();
    section.list.choose((card) => entry.rows.includes(card.row));
    section.focus();
  }

  setChildren(main,
    el("div", { class: "bar" },
      summary,
      el("label", {}, "Groups ", countInput),
      coarserButton,
      finerButton,
      button("Undo", undo)),
    errorLine,
    body);
  load(requestedCount);
  return {
    undo,
    leave() {
      latestRequest += 1;
    },
  };
}
