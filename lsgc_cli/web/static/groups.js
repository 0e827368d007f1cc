// The view of each group's typical rows, which can be named together.

import { openRow } from "./detail.js";
import { button, counted, el, empty, exclusively, fill, sentence, setText, theirs, waiting } from "./dom.js";
import { notify } from "./notices.js";
import { RowList } from "./rows.js";
import { Changes, call, complain, server } from "./server.js";
import { labelBox } from "./tags.js";

let count = "";

export function groupsView(main) {
  let sections = [], asked = 0;
  const changes = new Changes("groups"), options = { how: "grouped" };
  const shown = el("div", {}), summary = el("p", { class: "grow" });
  summary.style.flexBasis = "16rem"; // In a narrow window, the controls move below it.
  const fault = el("p", { class: "fault", role: "alert" });

  function section(group, at, columns) {
    const rows = group.cards.map((card) => card.row), name = `Group ${at + 1}`;
    const list = new RowList(group.cards, columns, {
      open: (card) => openRow(card.row, { rows, changes, options, onchange, onclose: (row) => list.focus(row) }),
    });
    const placeholder = {
      classes: "Name the ticked rows", tags: "Tag the ticked rows", numbers: "A number for the ticked rows",
    }[server.state.kind];
    const box = labelBox(give, { placeholder, isReady: () => !node.ariaBusy });

    // A group is named for what its rows are, so it shows no guesses.
    async function renew() {
      const reply = await call("cards", { rows, columns }).catch(complain);
      if (reply) list.replace(reply.cards.map((card) => ({ ...card, guess: "", remark: "", far: false })));
    }

    // A row that has got a label of its own is not to be named with the others.
    function onchange(row) {
      const { chosen } = list;
      list.choose((card) => chosen.includes(card) && card.row !== row);
      renew();
    }

    async function give(label, meant) {
      if (!list.chosen.length) return box.refuse(label, "tick the rows that belong together first");
      await exclusively(node, async () => {
        const taken = await changes.answer(list.chosen, () => label, { ...options, meant });
        if (taken.length) notify(`Labelled ${counted(taken.length, "row")} ${label}.`);
        list.choose(() => false);
        sections[at + 1]?.focus();
        await renew();
      });
    }

    // In a group that has been named, the rows without a label are those that did not belong.
    const wasNamed = changes.entries.some((entry) => entry.rows.length > 1 && rows.includes(entry.rows[0]))
      || 2 * group.cards.filter((card) => card.label).length >= rows.length;
    list.choose((card) => !card.label && !wasNamed);
    const node = el("section", { class: "group", "aria-label": name, onkeydown: (event) => box.redirect(event) },
      el("div", { class: "bar" }, el("h2", {}, name), el("span", { class: "quiet" }, counted(group.size, "row")), box.node),
      group.traits.length > 0 && el("p", { class: "quiet" }, theirs(group.traits.join(" · "))),
      el("div", { class: "list" }, list.node));
    function focus() {
      box.input.focus({ preventScroll: true });
      node.scrollIntoView({ block: "nearest" });
    }
    return { node, rows, list, renew, focus };
  }

  async function load(wanted) {
    const mine = ++asked;
    if (!sections.length) fill(shown, waiting("Finding groups"));
    setText(summary, "Finding groups…");
    const found = await call(`groups?count=${wanted}`).catch((error) => ({ error }));
    if (mine !== asked) return;
    setText(fault, found.error ? sentence(found.error.message) : "");
    fill(summary, found.clear === false && el("b", {}, "The data has no clear groups. "),
      "Untick any row that does not belong, then label the rest. Only these rows become labels.");
    if (found.error) {
      count = "";
      if (!sections.length) fill(shown, empty("No groups", button("Choose their number for me", () => load(""))));
      return;
    }
    count = wanted;
    size.value = found.groups.length;
    offer(coarser, found.coarser);
    offer(finer, found.finer);
    sections = found.groups.map((group, at) => section(group, at, found.columns));
    fill(shown, sections.map(({ node }) => node));
    if (document.activeElement !== size) shown.querySelector(".group:has(:checked) .label-box input")?.focus({ preventScroll: true });
  }

  // The button leads to another natural number of groups, or is disabled if there is none.
  function offer(node, number) {
    node.disabled = !number;
    node.value = number ?? "";
    node.title = number ? counted(number, "group") : "";
  }

  // The group comes back as it was just before it was named.
  async function undo() {
    const entry = await changes.undo().catch(complain);
    const found = entry && sections.find(({ rows }) => rows.includes(entry.rows[0]));
    if (!found) return;
    await found.renew();
    found.list.choose((card) => entry.rows.includes(card.row));
    found.focus();
  }

  const size = el("input", { type: "number", min: 1, max: 500, onchange: () => load(size.value) });
  const [coarser, finer] = ["Coarser", "Finer"].map((name) =>
    button(name, (event) => load(event.currentTarget.value), { disabled: true }));
  fill(main,
    el("div", { class: "bar" }, summary, el("label", {}, "Groups ", size), coarser, finer, button("Undo", undo)),
    fault, shown);
  load(count);
  return { undo, leave() { asked += 1; } };
}
