// The Setup view, which asks what kind of label there will be, and shows how each column was taken.

import {
  counted, el, formatNumber, scrollRegion, sentence, setChildren, setText, table, userText,
  whileBusy,
} from "./dom.js";
import { notify } from "./notices.js";
import { request, sendChange, server, showError } from "./server.js";

// The kinds that any column can be given, with their names on the page.
const COLUMN_KINDS = {
  number: "Numbers",
  category: "Categories",
  text: "Text",
  date: "Dates",
  image: "Pictures",
  ignore: "Left out",
};
// These two were set by judgement, and not tuned.
// With more columns than this, they are listed by `listingOrder`, and not in the table's order.
const MAX_UNSORTED_COLUMNS = 40;
// The most columns that are listed.
const MAX_LISTED_COLUMNS = 1000;

// Return the choice among classes, tags and numbers, for a reply of /api/setup.
function labelKindFieldset({ named, is_fixed }) {
  const { undecided, kind, column } = server.state;
  function choice(value, title, advice) {
    const radio = el("input", {
      type: "radio",
      name: "kind",
      value,
      checked: !undecided && kind === value,
      disabled: is_fixed && kind !== value,
    });
    return el("label", { class: "choice" },
      radio, el("span", {}, el("b", {}, title), el("small", {}, advice)));
  }
  const namesField = () => el("label", { class: "names" },
    "Their names, if you know them: one on each line",
    el("textarea", { name: "classes", rows: 6, dir: "auto", spellcheck: "false" },
      named.join("\n")));
  return el("fieldset", {},
    el("legend", {}, el("h2", {}, undecided ? "What will the labels be?" : "The labels")),
    choice("classes", "Classes",
      "Each row is one of several things, such as a species or a topic."),
    choice("tags", "Tags", "Each row can be several things at once, or none."),
    undecided && namesField(),
    choice("numbers", "Numbers", "Each row has a quantity, such as a price or a weight."),
    el("p", { class: "quiet" }, "They go in the column ", userText(column, "b"), "."));
}

// Return the cells for one column: its name, a menu of kinds, and some of its values.
function columnRow({ name, kind, remark, examples }) {
  const kinds = Object.entries(COLUMN_KINDS);
  if (kind === "boolean") kinds.unshift(["boolean", "Yes or no"]);  // It can only be detected.
  if (!server.state.labels) kinds.push(["label", "The labels"]);
  const attributes = { "aria-label": `Take ${name} as`, "data-column": name, "data-kind": kind };
  const select = el("select", attributes,
    kinds.map(([value, text]) => el("option", { value, selected: value === kind }, text)));
  return [
    userText(name),
    [select, remark && el("small", {}, remark)],
    userText(examples.join(" · "), "small"),
  ];
}

// Return the form's menus in which another kind has been chosen.
function changedMenus(form) {
  const menus = [...form.querySelectorAll("select")];
  return menus.filter((select) => select.value !== select.dataset.kind);
}

// In a wide table, the columns that were left out come first, and plain numbers come last.
function listingOrder({ kind }) {
  if (kind === "ignore") return 0;
  return kind === "number" ? 2 : 1;
}

// Return the panel of columns. `pendingLine` is the element that counts the unapplied changes.
function columnsPanel({ columns, pixels, advice }, pendingLine) {
  const nLeftOut = columns.filter(({ kind }) => kind === "ignore").length;
  const ordered = columns.length > MAX_UNSORTED_COLUMNS
    ? columns.toSorted((a, b) => listingOrder(a) - listingOrder(b))
    : columns;
  const used = `lsgc learns from ${counted(columns.length - nLeftOut, "column")}`;
  const lines = ordered.slice(0, MAX_LISTED_COLUMNS).map(columnRow);
  return el("section", { class: "panel columns" },
    el("h2", {}, "How the columns were taken"),
    el("p", {},
      nLeftOut ? `${used}, and leaves out ${formatNumber(nLeftOut)}.` : `${used}.`,
      pixels > 0 && ` ${formatNumber(pixels)} numbers are shown as a picture.`,
      lines.length < columns.length && ` The first ${formatNumber(lines.length)} are listed.`),
    advice.map((text) => el("p", { class: "warning" }, text)),
    scrollRegion("Columns", "scroll", table(["Column", "Taken as", "For example"], lines)),
    pendingLine);
}

export function setupView(main) {
  let wasUndecided;  // Whether the kind of label was still open when the form was loaded.
  let hasSubmitted = false;
  let hasLeft = false;
  const errorLine = el("p", { class: "fault", role: "alert" });
  const submitButton = el("button", { class: "primary" });

  // Send the kind of label and the kinds of columns, if they have changed. `namedClasses` are the
  // present names of classes, which stay if the form has no field for them.
  async function apply(form, namedClasses) {
    const changed = changedMenus(form);
    const kinds =
      Object.fromEntries(changed.map((select) => [select.dataset.column, select.value]));
    const kind = form.elements.kind.value;
    const classes = form.elements.classes?.value.split("\n") ?? namedClasses;
    // If a column becomes the labels, their kind is detected from its values.
    const setsLabelColumn = Object.values(kinds).includes("label");
    const setsLabelKind = !setsLabelColumn && (wasUndecided || kind !== server.state.kind);
    if (!kind && !setsLabelColumn) throw new Error("choose classes, tags or numbers first");
    if (!setsLabelKind && !changed.length) {
      notify("Nothing was changed.");
      return;
    }
    hasSubmitted = true;
    // This view must stay, in case the columns are refused after the kind of label is accepted.
    if (changed.length) history.replaceState(null, "", "#setup");
    if (setsLabelKind) await sendChange("kind", () => ({ kind, classes }));
    if (changed.length) await sendChange("columns", () => ({ kinds }));
    if (wasUndecided && location.hash === "#setup") history.replaceState(null, "", "#label");
    dispatchEvent(new Event("hashchange"));  // Has app.js show the right view at once.
  }

  // Show an error in the form or, if another view has replaced it, as a warning.
  function showFailure(error) {
    if (hasLeft) showError(error);
    else setText(errorLine, sentence(error.message));
  }

  // Fetch the present setup, and build the form.
  async function load() {
    wasUndecided = server.state.undecided;
    const reply = await request("setup").catch(showError);
    if (!reply || hasLeft) return;
    const pendingLine = el("p", { class: "warning bar", role: "status" });

    function onsubmit(event) {
      event.preventDefault();
      setText(errorLine, "");
      whileBusy(event.target, () => apply(event.target, reply.named).catch(showFailure));
    }

    function onchange(event) {
      const count = changedMenus(event.currentTarget).length;
      const text = `${counted(count, "change is", "changes are")} not applied yet.`;
      setChildren(pendingLine, count > 0 && [
        el("span", { class: "grow" }, text),
        !wasUndecided && el("button", { class: "primary" }, "Apply and learn afresh"),
      ]);
    }

    setText(submitButton, wasUndecided ? "Start" : "Apply");
    setChildren(main, el("form", { class: "setup", onsubmit, onchange },
      el("section", { class: "panel" }, labelKindFieldset(reply), submitButton, errorLine),
      columnsPanel(reply, pendingLine)));
    (main.querySelector("input:checked") ?? main.querySelector("input")).focus();
  }

  load();
  return {
    update() {
      // Another tab may have chosen the kind of label first.
      if (!hasSubmitted && wasUndecided !== server.state.undecided) load();
    },
    leave() {
      hasLeft = true;
    },
  };
}
