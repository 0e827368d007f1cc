// Helpers that build elements and format text.
//
// Text is only ever added as text, never as HTML, so a user's data cannot inject markup.

// The most characters of a text that gets line breaks after its underscores.
const LONGEST_NAME = 200;

// Create an element. An attribute whose name starts with "on" is an event listener. An attribute
// that is false, null or undefined is left out. The children are as for `setChildren`.
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      node.addEventListener(name.slice(2), value);
    } else if (value !== false && value != null) {
      node.setAttribute(name, value === true ? "" : value);
    }
  }
  setChildren(node, ...children);
  return node;
}

// Replace a node's children with elements, texts, or nested arrays of those. Falsy values other
// than 0 are dropped, so `condition && child` is how an optional child is written throughout.
export function setChildren(node, ...children) {
  node.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
}

// Set a node's text only if it differs, since a screen reader would announce the same text again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function button(text, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, text);
}

// Wrap a click handler so that it ignores the second click of a double click. That click would
// fall on whatever has taken the place of the first one's target.
export function firstClickOnly(handler) {
  return (event) => {
    if (event.detail <= 1) handler(event);
  };
}

// Await `work()` while `node` is marked as busy. If the node is busy already, do nothing.
export async function whileBusy(node, work) {
  if (node.ariaBusy) return;
  node.ariaBusy = true;
  await work().finally(() => {
    node.ariaBusy = null;
  });
}

export function link(hash, text, attributes = {}) {
  return el("a", { href: hash, ...attributes }, text);
}

// Return the picture of a keyboard key, which screen readers pass over.
export function keyCap(name) {
  return el("kbd", { "aria-hidden": "true" }, name);
}

// Return an element for text from the user's data, which may run from right to left. A
// name_like_this can break after each underscore.
export function userText(text, tag = "span") {
  const parts = text.length > LONGEST_NAME ? [text] : text.split(/(?<=_)/);
  return el(tag, { dir: "auto" }, parts.map((part, index) => [index > 0 && el("wbr"), part]));
}

// Return what a view shows when it has no content: a title, and advice on what to do.
export function emptyState(title, ...advice) {
  return el("div", { class: "empty" }, el("h2", {}, title), el("p", {}, advice));
}

// Return a title with a progress bar. Without a `total`, the bar only shows that work goes on.
export function loadingState(title, done, total) {
  return el("div", { class: "empty" },
    el("h2", {}, title),
    el("progress", { "aria-label": title, value: total ? done : null, max: total || null }),
    total > 0 && el("p", {}, `${formatNumber(done)} of ${formatNumber(total)}`));
}

// Return a table, from an array of headings and an array of rows. A row's first cell is its
// heading.
export function table(header, rows, attributes = {}) {
  const tableRow = ([heading, ...cells]) =>
    el("tr", {}, el("th", { scope: "row" }, heading), cells.map((cell) => el("td", {}, cell)));
  return el("table", attributes,
    el("thead", {}, el("tr", {}, header.map((cell) => el("th", { scope: "col" }, cell)))),
    el("tbody", {}, rows.map(tableRow)));
}

// Return a named region that can take the focus, so that the keyboard can scroll it.
export function scrollRegion(name, className, ...children) {
  const attributes = { class: className, role: "region", tabindex: 0, "aria-label": name };
  return el("div", attributes, ...children);
}

export function formatNumber(value) {
  return value.toLocaleString("en");
}

export function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

// Return a count with its noun, such as "1 row" or "2,500 rows".
export function counted(count, noun, plural = `${noun}s`) {
  return `${formatNumber(count)} ${count === 1 ? noun : plural}`;
}

// Return a message with a full stop, and with a capital unless it starts with a path or "lsgc".
export function sentence(text) {
  const startsWithWord = /^[a-z]+[ ,]/.test(text) && !text.startsWith("lsgc");
  const started = startsWithWord ? capitalised(text) : text;
  return /[.?…]$/.test(started) ? started : `${started}.`;
}
