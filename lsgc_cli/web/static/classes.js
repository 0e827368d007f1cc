// The Classes view, in which a class or a tag can be added, renamed, merged or removed.

import {
  button, capitalised, counted, el, emptyState, firstClickOnly, formatNumber, keyCap, sentence,
  setChildren, setText, table, userText, whileBusy,
} from "./dom.js";
import { notify } from "./notices.js";
import { classesInKeyOrder } from "./offers.js";
import { goToReviewList } from "./review.js";
import {
  ChangeHistory, allChangesSent, reloadOnChange, request, server, showError,
} from "./server.js";

export function classesView(main) {
  const { kind, noun } = server.state;
  let counts = new Map();  // For each class, its `nLabels` and `nGuesses`.
  let editing = null;  // The class whose name is being edited.
  let nameToConfirm = null;  // A new name about which the server has just warned.
  let lastReply = "";  // As JSON, to tell whether the table must be redrawn.
  let hasLeft = false;
  const changes = new ChangeHistory("classes");

  const body = el("div", {});
  const errorLine = el("p", { class: "fault", role: "alert" });
  const completions = el("datalist", { id: "class-names" });
  const undoButton = button("Undo", firstClickOnly(undo));
  const newNameInput = el("input", {
    type: "text",
    dir: "auto",
    required: true,
    placeholder: `A new ${noun}`,
    "aria-label": `A new ${noun}`,
  });

  // Fetch the counts, and redraw if they have changed and no name is being edited. With a
  // `classToFocus`, always redraw.
  async function load(classToFocus) {
    await allChangesSent();
    const reply = await request("classes").catch(showError);
    if (!reply || hasLeft) return;
    counts = new Map(
      reply.classes.map(([name, nLabels, nGuesses]) => [name, { nLabels, nGuesses }]));
    const hasChanged = lastReply !== JSON.stringify(reply);
    if (classToFocus !== undefined || (editing === null && hasChanged)) draw(classToFocus);
    lastReply = JSON.stringify(reply);
  }

  // Draw the table. The focus goes to the field of a name that is being edited, or else to the row
  // of `classToFocus`, or to Undo if that row is gone. By default it stays on the same button.
  function draw(classToFocus) {
    const keepsFocus = classToFocus === undefined;
    const focusLabel =
      keepsFocus ? document.activeElement.ariaLabel : `Rename or merge ${classToFocus}`;
    const names = classesInKeyOrder().filter((name) => counts.has(name));
    setChildren(completions, names.map((name) => el("option", { value: name })));
    if (names.length) {
      const header = [capitalised(noun), "Key", "Labels", "Guesses", ""];
      setChildren(body, table(header, names.map(tableRow), { class: "classes" }));
    } else {
      const advice = "Add one here, or type it when you label a row.";
      setChildren(body, emptyState(`No ${kind} yet`, advice));
    }
    setText(undoButton, changes.last ? `Undo ${changes.last.what}` : "Undo");
    undoButton.disabled = !changes.last;

    const buttons = [...body.querySelectorAll("button")];
    const wantedButton = buttons.find((node) => focusLabel && node.ariaLabel === focusLabel);
    const target = body.querySelector("input") ?? wantedButton;
    if (target) target.focus();
    else if (!keepsFocus) undoButton.focus();
  }

  // Return the cells of one class's row.
  function tableRow(name) {
    const keys = new Map(server.state.keys);
    const { nLabels, nGuesses } = counts.get(name);
    const isEdited = name === editing;
    return [
      isEdited ? nameForm(name) : userText(name),
      keys.has(name) && el("kbd", {}, keys.get(name)),
      formatNumber(nLabels),
      formatNumber(nGuesses),
      isEdited ? button([keyCap("Esc"), "Cancel"], () => edit(null, name)) : actionButtons(name),
    ];
  }

  function actionButtons(name) {
    const remove = firstClickOnly(() => replace(name, ""));
    return el("div", { class: "bar" },
      button("Find more", () => goToReviewList("like", name), {
        "aria-label": `Find more like ${name}`,
      }),
      button("Rename or merge", () => edit(name), { "aria-label": `Rename or merge ${name}` }),
      button("Remove", remove, { "aria-label": `Remove ${name}` }));
  }

  // Start editing a class's name, or stop editing if `name` is null.
  function edit(name, classToFocus = name) {
    editing = name;
    nameToConfirm = null;
    setText(errorLine, "");
    draw(classToFocus);
    body.querySelector("input")?.select();
  }

  // Return the form for a class's new name. The name of another class merges the two, and the
  // button says so beforehand.
  function nameForm(name) {
    const typed = () => input.value.trim();
    const submitButton = el("button", { class: "primary" }, "Rename");
    const input = el("input", {
      type: "text",
      dir: "auto",
      value: name,
      required: true,
      list: completions.id,
      "aria-label": `A new name for ${name}, or the ${noun} to merge it into`,
      oninput() {
        const isMerge = typed() !== name && counts.has(typed());
        setText(submitButton, isMerge ? "Merge" : "Rename");
      },
      onkeydown(event) {
        if (event.key === "Escape") edit(null, name);
      },
    });
    function onsubmit(event) {
      event.preventDefault();
      if (typed() === name) edit(null, name);
      else if (typed()) replace(name, typed());
    }
    return el("form", { class: "bar", onsubmit }, input, submitButton);
  }

  // Return the words for a replacement: `what` for the Undo button, and a `notice` once it is made.
  function describeReplacement(old, name) {
    const labels = counted(counts.get(old).nLabels, "label");
    if (!name) {
      const notice = kind === "tags"
        ? `Removed ${old} from its ${labels}.`
        : `Removed ${old}, and its ${labels}.`;
      return { what: `removing ${old}`, notice };
    }
    if (counts.has(name)) {
      const notice = `Merged ${old}, with its ${labels}, into ${name}.`;
      return { what: `merging ${old} into ${name}`, notice };
    }
    return { what: `renaming ${old} to ${name}`, notice: `Renamed ${old} to ${name}.` };
  }

  // Rename the class `old`, merge it into the class `name`, or remove it if `name` is empty.
  async function replace(old, name) {
    const { what, notice } = describeReplacement(old, name);
    await runChange(async () => {
      const replacement = { old, new: name, meant: name === nameToConfirm };
      try {
        await changes.make("replace-class", replacement, { what, old });
      } catch (error) {
        if (error.near) {
          nameToConfirm = name;
          error.message +=
            `. Type ${error.near} to merge them, or press Enter again to keep them apart`;
        }
        throw error;
      }
      changes.forgetOtherViews();
      notify(notice);
      editing = null;
      await load(name);
    });
  }

  async function undo() {
    await runChange(async () => {
      const entry = await changes.undo();
      if (entry) changes.forgetOtherViews();
      editing = null;
      await load(entry?.old);
    });
  }

  async function add(event) {
    event.preventDefault();
    await runChange(async () => {
      const name = newNameInput.value;
      await changes.make("add-class", { name }, { what: `adding ${name.trim()}` });
      newNameInput.value = "";
      await load();
    });
  }

  // Run a change while the table is marked as busy, and show any error. On a large table a change
  // takes a while, since the server waits for the new fit and for the file.
  function runChange(work) {
    setText(errorLine, "");
    const showFailure = (error) => setText(errorLine, sentence(error.message));
    return whileBusy(body, () => work().catch(showFailure));
  }

  const addForm = el("form", { class: "bar grow", onsubmit: add },
    newNameInput, el("button", {}, "Add"));
  setChildren(main, el("section", { class: "panel narrow" },
    el("div", { class: "top" }, el("div", { class: "bar" }, addForm, undoButton), errorLine),
    body,
    completions));

  return {
    update: reloadOnChange(load),
    undo,
    leave() {
      hasLeft = true;
    },
  };
}
