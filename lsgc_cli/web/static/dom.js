// Building elements. Text is only ever added as text.

const LONGEST_NAME = 200;

export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  fill(node, ...children);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
}

// A screen reader would announce the same text again if it were set again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);

// The second click of a double click would fall on whatever has taken the first one's place.
export const once = (action) => (event) => event.detail > 1 || action(event);

// Do slow work while a part of the page shows that it is busy, unless it is busy already.
export async function exclusively(node, work) {
  if (node.ariaBusy) return;
  node.ariaBusy = true;
  await work().finally(() => (node.ariaBusy = null));
}

export const link = (hash, text, attributes = {}) => el("a", { href: hash, ...attributes }, text);

export const key = (name) => el("kbd", { "aria-hidden": "true" }, name);

// A user's own text, which may run from right to left. A long name_like_this breaks between words.
export function theirs(text, tag = "span") {
  const parts = text.length > LONGEST_NAME ? [text] : text.split(/(?<=_)/);
  return el(tag, { dir: "auto" }, parts.map((part, at) => [at > 0 && el("wbr"), part]));
}

export const empty = (title, ...advice) =>
  el("div", { class: "empty" }, el("h2", {}, title), el("p", {}, advice));

export const waiting = (title, done, total) =>
  el("div", { class: "empty" }, el("h2", {}, title),
    el("progress", { "aria-label": title, value: total ? done : null, max: total || null }),
    total > 0 && el("p", {}, `${number(done)} of ${number(total)}`));

// The first cell of each row is its heading.
export const table = (header, rows, attributes = {}) =>
  el("table", attributes,
    el("thead", {}, el("tr", {}, header.map((cell) => el("th", { scope: "col" }, cell)))),
    el("tbody", {}, rows.map(([heading, ...cells]) =>
      el("tr", {}, el("th", { scope: "row" }, heading), cells.map((cell) => el("td", {}, cell))))));

// A region that scrolls takes the focus, so that the keyboard can scroll it.
export const scroller = (name, kind, ...children) =>
  el("div", { class: kind, role: "region", tabindex: 0, "aria-label": name }, ...children);

export const number = (value) => value.toLocaleString("en");

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export const counted = (count, noun, plural = `${noun}s`) =>
  `${number(count)} ${count === 1 ? noun : plural}`;

// A message with its full stop, and a capital unless it starts with a path or lsgc's name.
export function sentence(text) {
  const startsWithWord = /^[a-z]+[ ,]/.test(text) && !text.startsWith("lsgc");
  return (startsWithWord ? capitalised(text) : text).replace(/[.?…]?$/, (end) => end || ".");
}
