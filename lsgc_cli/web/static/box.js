// The box in which a label is typed, with the classes that it offers.

import { capitalised, el, fill, key, once, sentence, setText, theirs } from "./dom.js";
import { isCharacter, isComposing, isModified } from "./keyboard.js";
import { matchesOf, offersUntyped, prefersKnown } from "./offers.js";
import { complain, server } from "./server.js";

// Nobody judges a new row this quickly. So what is typed this soon after a class's key goes on with
// a name that starts with that digit, such as "24 hours" or "2nd hand".
const SAME_WORD_MS = 450;
const MARKED_CHANCE = 0.1;
let boxes = 0;

export class LabelBox {
  // `give(label, isMeant)` keeps an answer, if `isReady()`; until then it stays in the box. A
  // `listed` box always shows the classes, and their keys pick them. `retract()` takes back the
  // answer that a key gave, if that key turns out to be the start of a name.
  constructor(give, { listed = false, placeholder, isReady, retract }) {
    Object.assign(this, { give, listed, isReady, retract });
    Object.assign(this, { chances: new Map(), query: null, lastKey: null, hasRetracted: false });
    this.isNumber = server.state.kind === "numbers";
    this.list = el("div", {
      id: `offers-${++boxes}`,
      class: "offers",
      role: "listbox",
      tabindex: -1,
      "aria-label": capitalised(server.state.kind),
      onmousedown: (event) => event.preventDefault(),  // The focus stays in the box.
    });
    this.message = el("p", { class: "fault", role: "alert" });
    this.input = el("input", {
      type: "text",
      dir: "auto",
      autocomplete: "off",
      spellcheck: "false",
      placeholder: placeholder ?? (this.isNumber ? "Type a number" : "Type a class, old or new"),
      "aria-label": placeholder ?? server.state.column,
      ...(!this.isNumber && { role: "combobox", "aria-controls": this.list.id }),
      oninput: () => this.setQuery(null),
      onkeydown: (event) => this.press(event),
    });
    this.node = el("div", { class: listed ? "label-box listed" : "label-box" },
      this.input, el("div", { class: "below" }, this.message, this.list));
    this.draw();
  }

  // `likely` has pairs of a class and its probability.
  offer(likely = []) {
    this.chances = new Map(likely);
    this.draw();
  }

  // A row is now in view, with this label or guess. Only tags have something to start from.
  start() {}

  // Whether an answer has been begun, so that the keys which edit it belong to the box.
  get isStarted() {
    return Boolean(this.input.value);
  }

  // Follow a change of the classes, unless that would move what is being chosen.
  update() {
    if (this.at < 0 && this.drawnFor !== this.scheme()) this.draw();
  }

  clear() {
    this.input.value = "";
    this.hasRetracted = false;
    this.setQuery(null);
  }

  complete() {
    this.input.value = this.match;
    this.setQuery(null);
  }

  // A key that was pressed elsewhere in the view is meant for the box.
  redirect(event) {
    const isOnControl = event.target.matches("input, button, a");
    const edits = this.isStarted && !isOnControl && ["Enter", "Backspace", "Escape", " "].includes(event.key);
    if (event.target === this.input || !(edits || (isCharacter(event) && event.key !== " "))) return;
    this.input.focus();
    this.press(event);
  }

  scheme() {
    return JSON.stringify([server.state.classes, server.state.keys]);
  }

  setQuery(query, message = "") {
    this.query = query;
    setText(this.message, message);
    this.draw();
  }

  draw() {
    const typed = this.input.value.trim();
    this.drawnFor = this.scheme();
    this.match = null;
    this.offers = this.listed && !typed ? offersUntyped(this.chances) : [];
    if (typed && !this.isNumber) this.offerFor(typed);
    const keys = new Map(this.listed ? server.state.keys : []);
    fill(this.list, this.offers.map((name, place) => this.option(name, place, keys)));
    this.input.ariaExpanded = this.isNumber ? null : this.offers.length > 0;
    this.list.scrollTop = 0;
    this.highlight(typed && this.offers.length ? 0 : -1);
  }

  // Enter takes the first offer, and Tab the `match`, which is the best of the known classes.
  offerFor(typed) {
    const { names, completes, hasKey } = matchesOf(typed, this.chances), near = this.query?.near;
    this.offers = [...new Set(near ? [near, ...names] : names)];
    this.match = this.offers[0];
    this.isStartOfMatch = completes;
    if (this.offers.includes(typed)) return;
    const isKnownFirst = (hasKey && this.listed) || (prefersKnown() && (completes || near));
    this.offers.splice(isKnownFirst ? this.offers.length : 0, 0, typed);
  }

  option(name, place, keys) {
    const chance = this.chances.get(name), isNew = !server.state.classes.includes(name);
    const percent = chance == null ? "" : `${Math.min(99, Math.round(100 * chance))}%`;
    const node = el("div", {
      id: `${this.list.id}-${place}`,
      role: "option",
      class: chance >= MARKED_CHANCE ? "likely" : null,
      "aria-keyshortcuts": keys.get(name),
      onclick: once(() => this.submit(name)),
    },
      keys.size > 0 && key(keys.get(name) ?? ""),
      theirs(name),
      name === this.match && place > 0 && key("Tab"),
      el("small", {}, isNew ? `new ${server.state.noun}` : percent === "0%" ? "" : percent));
    node.style.setProperty("--chance", percent || "0%");
    return node;
  }

  highlight(place) {
    this.at = place;
    const options = [...this.list.children];
    options.forEach((node, at) => (node.ariaSelected = at === place));
    this.input.setAttribute("aria-activedescendant", options[place]?.id ?? "");
    options[place]?.scrollIntoView({ block: "nearest" });
  }

  // If an answer is queried, it stays in the box, and giving it once more says that it is meant.
  async submit(label) {
    if (!this.isReady()) return;
    const isMeant = label === this.query?.label;
    const doubt = !isMeant && !this.isNumber && !server.state.classes.includes(label) && this.doubtOf(label);
    if (doubt) return this.ask(label, doubt);
    this.clear();
    this.input.focus();
    try {
      await this.give(label, isMeant);
    } catch (error) {
      if (error.status === 422) return this.ask(label, error);
      if (error.status !== 400) return complain(error);
      this.refuse(label, error.message);
    }
  }

  // What only the page can know against a new class. The server has its own doubts.
  doubtOf(label) {
    if (this.isStartOfMatch) {
      return { message: `'${label}' would be a new ${server.state.noun}, beside '${this.match}'`, near: this.match };
    }
    // This may be one row's key, and then the next row's class.
    const rest = label.slice(1).trim();
    if (this.hasRetracted && rest && matchesOf(rest, this.chances).completes) {
      return { message: `'${label}' would be a new class, for the row before. If ${label[0]} was a key, press Esc` };
    }
    return null;
  }

  refuse(text, reason) {
    this.input.value = text;
    this.setQuery(null, sentence(reason));
  }

  ask(label, { message, near }) {
    const advice = near && prefersKnown()
      ? `Enter takes the known ${server.state.noun}; choose the other if you mean it.`
      : "Press Enter again if you mean it.";
    this.input.value = label;
    this.setQuery({ label, near }, `${sentence(message)} ${advice}`);
  }

  // A digit that starts some class's name is typed, and then Enter picks the class with that key.
  classWithKey(digit) {
    const { classes, keys } = server.state, name = keys.find(([, own]) => own === digit)?.[0];
    return classes.some((other) => other !== digit && other.startsWith(digit)) ? undefined : name;
  }

  continuesName(event) {
    const isSoon = this.lastKey && event.timeStamp - this.lastKey.time < SAME_WORD_MS;
    return isSoon && isCharacter(event) && !event.repeat;
  }

  press(event) {
    if (isComposing(event) || isModified(event) || event.key === "Shift") return;
    if (this.continuesName(event)) {
      this.input.value = this.lastKey.digit;
      this.hasRetracted = true;
      this.retract();
    }
    this.lastKey = null;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], count = this.offers.length;
    const keyed = this.listed && !this.input.value && this.isReady() && this.classWithKey(event.key);
    const takesMatch = event.key === "Tab" && this.match && !event.shiftKey;
    let label;
    if (step && count) this.highlight((Math.max(this.at, step < 0 ? 0 : -1) + step + count) % count);
    else if (event.key === "Enter") label = this.offers[this.at] ?? this.input.value.trim();
    else if (takesMatch && this.listed) label = this.match;
    else if (takesMatch && this.match !== this.input.value) this.complete();
    else if (event.key === "Escape" && (this.input.value || this.at >= 0)) this.clear();
    else if (keyed) label = keyed;
    else return;
    event.preventDefault();
    // A key that is held down must not label row after row.
    if (!label || event.repeat) return;
    if (keyed) this.lastKey = { digit: event.key, time: event.timeStamp };
    this.submit(label);
  }
}
