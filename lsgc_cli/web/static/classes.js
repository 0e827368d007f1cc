// The view of the classes or the tags, in which one can be added, renamed, merged into another or removed.

import {
  button, capitalised, counted, el, empty, exclusively, fill, key, number, once, sentence, setText, table, theirs,
} from "./dom.js";
import { notify } from "./notices.js";
import { inKeyOrder } from "./offers.js";
import { reviewList } from "./review.js";
import { Changes, call, complain, server, settled, whenChanged } from "./server.js";

export function classesView(main) {
  let counts = new Map(), editing = null, queried = null, drawn = "", isOver = false;
  const changes = new Changes("classes"), { kind, noun } = server.state;
  const shown = el("div", {}), fault = el("p", { class: "fault", role: "alert" });
  const names = el("datalist", { id: "class-names" });
  const undoButton = button("Undo", once(undo));

  async function load(focused) {
    await settled();
    const found = await call("classes").catch(complain);
    if (!found || isOver) return;
    counts = new Map(found.classes.map(([name, ...numbers]) => [name, numbers]));
    if (focused !== undefined || (editing === null && drawn !== JSON.stringify(found))) draw(focused);
    drawn = JSON.stringify(found);
  }

  // The focus goes to the class `focused`, or else stays on the button that has it.
  function draw(focused) {
    const keys = new Map(server.state.keys), classes = inKeyOrder().filter((name) => counts.has(name));
    const wanted = focused === undefined ? document.activeElement.ariaLabel : `Rename or merge ${focused}`;
    fill(names, classes.map((name) => el("option", { value: name })));
    fill(shown, classes.length
      ? table([capitalised(noun), "Key", "Labels", "Guesses", ""], classes.map((name) => [
        name === editing ? editor(name) : theirs(name),
        keys.has(name) && el("kbd", {}, keys.get(name)),
        ...counts.get(name).map(number),
        name === editing ? button([key("Esc"), "Cancel"], () => edit(null, name)) : actions(name),
      ]), { class: "classes" })
      : empty(`No ${kind} yet`, "Add one here, or type it when you label a row."));
    setText(undoButton, changes.last ? `Undo ${changes.last.what}` : "Undo");
    undoButton.disabled = !changes.last;
    const kept = [...shown.querySelectorAll("button")].find((node) => wanted && node.ariaLabel === wanted);
    (shown.querySelector("input") ?? kept ?? (focused === undefined ? null : undoButton))?.focus();
  }

  const actions = (name) => el("div", { class: "bar" },
    button("Find more", () => reviewList("like", name), { "aria-label": `Find more like ${name}` }),
    button("Rename or merge", () => edit(name), { "aria-label": `Rename or merge ${name}` }),
    button("Remove", once(() => replace(name, "")), { "aria-label": `Remove ${name}` }));

  function edit(name, focused = name) {
    editing = name;
    queried = null;
    setText(fault, "");
    draw(focused);
    shown.querySelector("input")?.select();
  }

  // Giving a class the name of another merges the two, and the button says so beforehand.
  function editor(name) {
    const typed = () => input.value.trim(), submit = el("button", { class: "primary" }, "Rename");
    const input = el("input", {
      type: "text",
      dir: "auto",
      value: name,
      required: true,
      list: names.id,
      "aria-label": `A new name for ${name}, or the ${noun} to merge it into`,
      oninput: () => setText(submit, typed() !== name && counts.has(typed()) ? "Merge" : "Rename"),
      onkeydown: (event) => event.key === "Escape" && edit(null, name),
    });
    function onsubmit(event) {
      event.preventDefault();
      if (typed() === name) edit(null, name);
      else if (typed()) replace(name, typed());
    }
    return el("form", { class: "bar", onsubmit }, input, submit);
  }

  async function replace(old, name) {
    const labels = counted(counts.get(old)[0], "label");
    const [what, done] = !name ? [`removing ${old}`, `Removed ${old}${kind === "tags" ? " from" : ", and"} its ${labels}.`]
      : counts.has(name) ? [`merging ${old} into ${name}`, `Merged ${old}, with its ${labels}, into ${name}.`]
        : [`renaming ${old} to ${name}`, `Renamed ${old} to ${name}.`];
    await attempt(async () => {
      await changes.make("replace-class", { old, new: name, meant: name === queried }, { what, old })
        .catch((error) => {
          if (error.near) {
            queried = name;
            error.message += `. Type ${error.near} to merge them, or press Enter again to keep them apart`;
          }
          throw error;
        });
      Changes.forgetAllBut(changes);
      notify(done);
      editing = null;
      await load(name);
    });
  }

  async function undo() {
    await attempt(async () => {
      const entry = await changes.undo();
      if (entry) Changes.forgetAllBut(changes);
      editing = null;
      await load(entry?.old);
    });
  }

  async function add(event) {
    event.preventDefault();
    await attempt(async () => {
      await changes.make("add-class", { name: newName.value }, { what: `adding ${newName.value.trim()}` });
      newName.value = "";
      await load();
    });
  }

  // On a large table a change takes a while, since it waits for the new fit and the file.
  function attempt(work) {
    setText(fault, "");
    return exclusively(shown, () => work().catch((error) => setText(fault, sentence(error.message))));
  }

  const newName = el("input", { type: "text", dir: "auto", required: true, placeholder: `A new ${noun}`, "aria-label": `A new ${noun}` });
  fill(main, el("section", { class: "panel narrow" },
    el("div", { class: "top" },
      el("div", { class: "bar" },
        el("form", { class: "bar grow", onsubmit: add }, newName, el("button", {}, "Add")), undoButton),
      fault),
    shown, names));

  return {
    update: whenChanged(() => load()),
    undo,
    leave() { isOver = true; },
  };
}
