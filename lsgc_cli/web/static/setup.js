// The view that asks what the labels will be, and shows how each column was taken.

import { counted, el, exclusively, fill, number, scroller, sentence, setText, table, theirs } from "./dom.js";
import { notify } from "./notices.js";
import { call, complain, send, server } from "./server.js";

const KINDS = {
  number: "Numbers",
  category: "Categories",
  text: "Text",
  date: "Dates",
  image: "Pictures",
  ignore: "Left out",
};
// Among more columns, those that are not plain numbers come first, and only so many are listed.
const CROWD = 40, MOST_LISTED = 1000;

function labelsPart({ named, is_fixed }) {
  const { undecided, kind, column } = server.state;
  const option = (value, title, advice) => el("label", { class: "choice" },
    el("input", {
      type: "radio", name: "kind", value, checked: !undecided && kind === value, disabled: is_fixed && kind !== value,
    }),
    el("span", {}, el("b", {}, title), el("small", {}, advice)));
  return el("fieldset", {},
    el("legend", {}, el("h2", {}, undecided ? "What will the labels be?" : "The labels")),
    option("classes", "Classes", "Each row is one of several things, such as a species or a topic."),
    option("tags", "Tags", "Each row can be several things at once, or none."),
    undecided && el("label", { class: "names" }, "Their names, if you know them: one on each line",
      el("textarea", { name: "classes", rows: 6, dir: "auto", spellcheck: "false" }, named.join("\n"))),
    option("numbers", "Numbers", "Each row has a quantity, such as a price or a weight."),
    el("p", { class: "quiet" }, "They go in the column ", theirs(column, "b"), "."));
}

function columnRow({ name, kind, remark, examples }) {
  const kinds = {
    ...(kind === "boolean" && { boolean: "Yes or no" }),
    ...KINDS,
    ...(!server.state.labels && { label: "The labels" }),
  };
  const select = el("select", { "aria-label": `Take ${name} as`, "data-column": name, "data-kind": kind },
    Object.entries(kinds).map(([value, text]) => el("option", { value, selected: value === kind }, text)));
  return [theirs(name), [select, remark && el("small", {}, remark)], theirs(examples.join(" · "), "small")];
}

const changedIn = (form) =>
  [...form.querySelectorAll("select")].filter((select) => select.value !== select.dataset.kind);

function columnsPart({ columns, pixels, advice }, pending) {
  const leftOut = columns.filter(({ kind }) => kind === "ignore");
  const rank = ({ kind }) => ({ ignore: 0, number: 2 })[kind] ?? 1;
  const listed = columns.length > CROWD ? columns.toSorted((a, b) => rank(a) - rank(b)) : columns;
  const used = `lsgc learns from ${counted(columns.length - leftOut.length, "column")}`;
  return el("section", { class: "panel columns" },
    el("h2", {}, "How the columns were taken"),
    el("p", {}, leftOut.length ? `${used}, and leaves out ${number(leftOut.length)}.` : `${used}.`,
      pixels > 0 && ` ${number(pixels)} numbers are shown as a picture.`,
      listed.length > MOST_LISTED && ` The first ${number(MOST_LISTED)} are listed.`),
    advice.map((text) => el("p", { class: "warning" }, text)),
    scroller("Columns", "scroll", table(["Column", "Taken as", "For example"], listed.slice(0, MOST_LISTED).map(columnRow))),
    pending);
}

export function setupView(main) {
  let wasUndecided, hasSubmitted = false, isOver = false;
  const fault = el("p", { class: "fault", role: "alert" }), submit = el("button", { class: "primary" });

  async function apply(form, named) {
    const changed = changedIn(form);
    const kinds = Object.fromEntries(changed.map((select) => [select.dataset.column, select.value]));
    const kind = form.elements.kind.value, classes = form.elements.classes?.value.split("\n") ?? named;
    // A column that becomes the labels shows for itself what they are.
    const takesLabels = Object.values(kinds).includes("label");
    const declares = !takesLabels && (wasUndecided || kind !== server.state.kind);
    if (!kind && !takesLabels) throw new Error("choose classes, tags or numbers first");
    if (!declares && !changed.length) return notify("Nothing was changed.");
    hasSubmitted = true;
    // This view must stay, in case the columns are refused after the kind is taken.
    if (changed.length) history.replaceState(null, "", "#setup");
    if (declares) await send("kind", () => ({ kind, classes }));
    if (changed.length) await send("columns", () => ({ kinds }));
    if (wasUndecided && location.hash === "#setup") history.replaceState(null, "", "#label");
    dispatchEvent(new Event("hashchange"));
  }

  async function load() {
    wasUndecided = server.state.undecided;
    const found = await call("setup").catch(complain);
    if (!found || isOver) return;
    function onsubmit(event) {
      event.preventDefault();
      setText(fault, "");
      exclusively(event.target, () => apply(event.target, found.named)
        .catch((error) => (isOver ? complain(error) : setText(fault, sentence(error.message)))));
    }
    const pending = el("p", { class: "warning bar", role: "status" });
    function onchange({ currentTarget }) {
      const count = changedIn(currentTarget).length;
      fill(pending, count > 0 && [
        el("span", { class: "grow" }, `${counted(count, "change is", "changes are")} not applied yet.`),
        !wasUndecided && el("button", { class: "primary" }, "Apply and learn afresh"),
      ]);
    }
    setText(submit, wasUndecided ? "Start" : "Apply");
    fill(main, el("form", { class: "setup", onsubmit, onchange },
      el("section", { class: "panel" }, labelsPart(found), submit, fault),
      columnsPart(found, pending)));
    (main.querySelector("input:checked") ?? main.querySelector("input")).focus();
  }

  load();
  return {
    // Another tab may answer the question first.
    update: () => !hasSubmitted && wasUndecided !== server.state.undecided && load(),
    leave() { isOver = true; },
  };
}
