// The view of each group's typical rows, which can be named together.

import { LabelBox } from "./box.js";
import { openRow } from "./detail.js";
import { button, counted, el, empty, fill, sentence, setText, theirs, waiting } from "./dom.js";
import { notify } from "./notices.js";
import { RowList } from "./rows.js";
import { Changes, call, complain, server } from "./server.js";

let count = "";

export function groupsView(main) {
  let sections = [], asked = 0;
  const changes = new Changes("groups"), options = { how: "grouped" };
  const shown = el("div", {}), summary = el("p", { class: "grow" });
  const fault = el("p", { class: "fault", role: "alert" });

  function section(group, at, columns) {
    const rows = group.cards.map((card) => card.row), name = `Group ${at + 1}`;
    const list = new RowList(group.cards, columns, {
      open: (card) => openRow(card.row, { rows, changes, options, onchange: renew, onclose: (row) => list.focus(row) }),
    });
    const placeholder = server.state.kind === "classes" ? "Name the ticked rows" : "A number for the ticked rows";
    const box = new LabelBox(give, { placeholder });

    // A group is named for what its rows are, so it shows no guesses.
    async function renew() {
      const reply = await call("cards", { rows, columns }).catch(complain);
      if (reply) list.replace(reply.cards.map((card) => ({ ...card, guess: "", remark: "", far: false })));
    }

    async function give(label, meant) {
      if (!list.chosen.length) throw Object.assign(new Error("tick the rows that belong together first"), { status: 400 });
      try {
        const taken = await changes.answer(list.chosen, () => label, { ...options, meant });
        notify(`Labelled ${counted(taken.length, "row")} ${label}.`);
      } catch (error) {
        if (error.status === 409) renew();
        throw error;
      }
      list.choose(() => false);
      sections[at + 1]?.focus();
      await renew();
    }

    list.choose((card) => !card.label);
    const node = el("section", { class: "group", "aria-label": name },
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
    sections = found.groups.map((group, at) => section(group, at, found.columns));
    fill(shown, sections.map(({ node }) => node));
    if (document.activeElement !== size) shown.querySelector(".label-box input")?.focus({ preventScroll: true });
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
  fill(main,
    el("div", { class: "bar" }, summary, el("label", {}, "Groups ", size), button("Undo", undo)),
    fault, shown);
  load(count);
  return { undo, leave() { asked += 1; } };
}
