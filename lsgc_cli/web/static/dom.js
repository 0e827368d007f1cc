// Building elements. Text is only ever added as text.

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
  node.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
}

export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);

export const key = (name) => el("kbd", {}, name);

export const empty = (title, ...advice) =>
  el("div", { class: "empty" }, el("h2", {}, title), el("p", {}, advice));

export const waiting = (title, done, total) =>
  el("div", { class: "empty" }, el("h2", {}, title),
    el("progress", { "aria-label": title, value: total ? done : null, max: total || null }),
    total > 0 && el("p", {}, `${number(done)} of ${number(total)}`));

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

let hiding;

// A passing message. One of a fault stays longer.
export function notify(text, isFault = false) {
  const notice = document.getElementById("notice");
  Object.assign(notice, { textContent: text, hidden: false, className: isFault ? "fault" : "" });
  clearTimeout(hiding);
  hiding = setTimeout(() => (notice.hidden = true), isFault ? 10000 : 4000);
}
