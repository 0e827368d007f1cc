// The view of each group's typical rows, which can be named together.

import { button, counted, el, empty, fill, notify, waiting } from "./dom.js";
import { labelBox, tile } from "./parts.js";
import { answer, call, complain, server, undo } from "./server.js";

let count = "";

export function groupsView(main) {
  let isOver = false;

  function section(group, at) {
    const chosen = new Set(group.cards.filter((card) => !card.label));
    const grid = el("div", { class: "grid strip" });
    const draw = () => fill(grid, group.cards.map((card) => tile(card, chosen.has(card),
      () => chosen.delete(card) || chosen.add(card),
      card.label ? el("b", {}, card.label) : el("small", {}, card.title))));
    const box = labelBox(async (label, meant) => {
      if (!chosen.size) throw new Error("tick the rows that belong together first");
      await answer([...chosen].map((card) => ({ ...card })), label, { meant, how: "grouped" });
      notify(`Named ${counted(chosen.size, "row")} ${label}.`);
      chosen.forEach((card) => (card.label = label));
      chosen.clear();
      draw();
      main.querySelectorAll(".label-box input")[at + 1]?.focus();
    }, { placeholder: "Name the ticked rows" });
    draw();
    return el("section", { class: "group" },
      el("div", { class: "bar" },
        el("h2", {}, `Group ${at + 1}`), el("span", { class: "quiet" }, counted(group.size, "row")),
        server.state.kind === "classes" && box.node),
      group.traits.length > 0 && el("p", { class: "quiet", dir: "auto" }, group.traits.join(" · ")),
      grid);
  }

  async function load() {
    fill(main, waiting("Finding groups"));
    let found;
    try {
      found = await call(`groups?count=${count}`);
    } catch (error) {
      count = "";
      if (!isOver) fill(main, empty("No groups", error.message, " ", button("Choose their number for me", load)));
      return;
    }
    if (isOver) return;
    const size = el("input", {
      type: "number", min: 1, max: 500, value: found.groups.length,
      onchange: () => { count = size.value; load(); },
    });
    fill(main,
      el("div", { class: "bar" },
        el("p", { class: "grow" }, found.clear ? "" : el("b", {}, "The data has no clear groups. "),
          "Untick any row that does not belong, then name the rest. Only these rows become labels."),
        el("label", {}, "Groups ", size), button("Undo", takeBack)),
      found.groups.map(section));
    main.querySelector(".label-box input")?.focus({ preventScroll: true });
  }

  const takeBack = () => undo().then(load, complain);
  load();
  return { undo: takeBack, leave() { isOver = true; } };
}
