// What several views share: a row's content, and the box in which a label is typed.

import { el, fill, key, notify } from "./dom.js";
import { complain, server } from "./server.js";

const LONG = 40;
const MOST_OFFERS = 9;

export const pictureAddress = (card, at, size) =>
  `/picture/${card.row}/${at}/${size}?run=${server.state.run}`;

export function content(card, size) {
  const pictures = Array.from({ length: size === "small" ? Math.min(1, card.pictures) : card.pictures },
    (_, at) => el("img", {
      src: pictureAddress(card, at, size),
      alt: card.title,
      onload: (event) => event.target.classList.toggle("coarse", event.target.naturalWidth < 100),
    }));
  const cells = size === "small" && card.pictures ? [] : card.cells;
  const isText = ([, text]) => text.length > LONG || cells.length === 1;
  return el("div", { class: `content ${size}` },
    pictures,
    cells.filter(isText).map(([name, text]) =>
      el("p", { class: "text", dir: "auto" }, cells.length > 1 && el("small", {}, name), text)),
    el("dl", {}, cells.filter((cell) => !isText(cell)).map(([name, text]) =>
      el("div", {}, el("dt", {}, name), el("dd", { dir: "auto" }, text || "–")))),
    size === "large" && card.more > 0 && el("p", { class: "quiet" }, `and ${card.more} more columns`));
}

// A card in a grid, which a click or the space bar chooses.
export function tile(card, isChosen, onchange, ...caption) {
  const box = el("input", { type: "checkbox", checked: isChosen, onchange, "aria-label": card.title });
  return el("label", { class: "tile", title: card.title }, box, content(card, "small"),
    el("div", { class: "caption" }, caption));
}

// `give(label, isMeant)` keeps an answer. If the server queries it, the same answer once more stands.
export function labelBox(give, { listed = false, placeholder } = {}) {
  const isNumber = server.state.kind === "numbers";
  let likely = [], offers = [], at = -1, queried = null, match;
  const list = el("div", { class: listed ? "offers" : "offers floating" });
  const input = el("input", {
    type: "text",
    autocomplete: "off",
    spellcheck: "false",
    placeholder: placeholder ?? (isNumber ? "Type a number" : "Type a class, old or new"),
    "aria-label": server.state.column,
    oninput: () => show(),
    onkeydown: press,
  });
  // Where classes start with digits, a digit is typed and does not pick.
  const hasShortcuts = () => listed && !input.value && !server.state.classes.some((name) => /^\d/.test(name));
  const areKeys = () => server.state.named && server.state.classes.every((name) => /^\d$/.test(name));

  function show() {
    const typed = input.value.trim(), words = typed.toLowerCase().split(/[\s_]+/);
    const chances = new Map(likely);
    let names = [...new Set([...chances.keys(), ...server.state.classes])];
    const rank = (name) => (name === typed ? 0 : name.toLowerCase().startsWith(words[0]) ? 1 : 2);
    if (typed) {
      names = names.filter((name) => words.every((word) => name.toLowerCase().includes(word)));
      names.sort((a, b) => rank(a) - rank(b));
    }
    offers = typed || listed ? names.slice(0, MOST_OFFERS) : [];
    match = typed ? offers[0] : undefined;
    // Enter takes what was typed, since "male" is no slip for "female", unless the classes are named.
    const isNew = typed && !isNumber && !names.includes(typed);
    const completes = server.state.named && match && rank(match) < 2 && !/^\d+$/.test(typed);
    if (isNew) offers.splice(completes ? offers.length : 0, 0, typed);
    at = typed && offers.length ? 0 : -1;
    fill(list, offers.map((name, place) => el("button", {
      type: "button", tabindex: -1, class: place === at ? "current" : "", onclick: () => submit(name),
    },
      hasShortcuts() && key(String(place + 1)), name === match && name !== typed && key("Tab"),
      el("span", { dir: "auto" }, name),
      el("small", {}, isNew && name === typed ? "new class"
        : chances.get(name) == null ? "" : `${Math.min(99, Math.round(100 * chances.get(name)))}%`))));
  }

  async function submit(label) {
    const isMeant = label === queried, hasMatch = Boolean(match);
    input.value = "";
    queried = null;
    show();
    input.focus();
    try {
      if (hasMatch && !isMeant && !server.state.classes.includes(label)) {
        throw Object.assign(new Error(`'${label}' would be a new class`), { status: 422 });
      }
      await give(label, isMeant);
    } catch (error) {
      if ([400, 422].includes(error.status)) input.value = label;
      show();
      if (error.status !== 422) return complain(error);
      queried = label;
      highlight(offers.indexOf(label));
      notify(`${error.message}. Press Enter again if you mean it.`, true);
    }
  }

  function highlight(place) {
    at = place;
    [...list.children].forEach((node, index) => node.classList.toggle("current", index === at));
  }

  function press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    let label;
    if (step && offers.length) highlight((Math.max(at, step < 0 ? 0 : -1) + step + offers.length) % offers.length);
    else if (event.key === "Enter") label = offers[at] ?? input.value.trim();
    else if (event.key === "Tab" && match && !event.shiftKey) label = match;
    else if (event.key === "Escape") { input.value = ""; show(); }
    else if (hasShortcuts() && offers[event.key - 1]) label = offers[event.key - 1];
    else if (listed && !input.value && areKeys() && server.state.classes.includes(event.key)) label = event.key;
    else return;
    event.preventDefault();
    // A key that is held down must not label row after row.
    if (label && !event.repeat) submit(label);
  }

  show();
  return {
    input,
    node: el("div", { class: "label-box" }, input, list),
    offer(pairs) { likely = pairs ?? []; show(); },
  };
}
