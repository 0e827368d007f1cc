// The box in which a row's tags are turned on and off, and then given together.

import { LabelBox } from "./box.js";
import { button, el, fill, key, setText, theirs } from "./dom.js";
import { isComposing, isModified } from "./keyboard.js";
import { NO_TAG, labelOfNames, namesIn } from "./offers.js";
import { complain, server } from "./server.js";

// A `LabelBox` for the kind of label that the table has.
export const labelBox = (give, options) => new (server.state.kind === "tags" ? TagBox : LabelBox)(give, options);

// Where a `LabelBox` would give the class that is picked, this turns the tag on or off. Enter in the
// empty box gives all that are on.
class TagBox extends LabelBox {
  constructor(give, options) {
    super(give, { placeholder: options.listed ? "Type a tag, old or new" : undefined, ...options });
    this.isSureOfNone = false;
    this.chips = el("div", { class: "chips", role: "group", "aria-label": "The tags that are on" });
    this.chips.onmousedown = (event) => event.preventDefault();  // The focus stays in the box.
    this.list.ariaMultiSelectable = true;
    // The listed tags must not move under the pointer when a chip is added.
    if (this.listed) this.list.after(this.chips);
    else this.message.before(this.chips);
    this.turnOn([]);
  }

  // Each row starts with the tags of `label`, and so a new question with none.
  start(label = "") {
    this.turnOn(namesIn(label));
  }

  clear() {
    super.clear();
    this.isSureOfNone = false;
  }

  // Enter must reach the box even while nothing is typed in it.
  get isStarted() {
    return super.isStarted || this.on.size > 0;
  }

  turnOn(names) {
    this.on = new Set(names);
    fill(this.chips,
      [...this.on].map((name) => button([theirs(name), " ×"], () => this.toggle(name), {
        class: "chip", tabindex: -1, "aria-label": `Turn off ${name}`,
      })),
      this.on.size > 0 && button([key("Enter"), "Save"], () => this.finish(), { class: "primary", tabindex: -1 }),
      button([key(NO_TAG), "None applies"], () => this.send(NO_TAG), { tabindex: -1 }));
    this.clear();
  }

  toggle(name) {
    const scrolled = this.input.value ? 0 : this.list.scrollTop;
    this.turnOn(this.on.has(name) ? [...this.on].filter((other) => other !== name) : [...this.on, name]);
    this.list.scrollTop = scrolled;
  }

  option(name, place, keys) {
    const node = super.option(name, place, keys);
    node.ariaChecked = Boolean(this.on?.has(name));
    return node;
  }

  // Text with several tags in it, as when it is pasted, turns them all on.
  submit(text) {
    if (!this.isReady()) return;
    const names = namesIn(text), isNew = !server.state.classes.includes(text) && !this.on.has(text);
    const doubt = names.length === 1 && isNew && text !== this.query?.label && this.doubtOf(text);
    if (doubt) return this.ask(text, doubt);
    if (names.length === 1) this.toggle(names[0]);
    else this.turnOn([...this.on, ...names]);
    this.input.focus();
  }

  // One Enter too many must not say of the next row that no tag applies.
  finish() {
    if (this.on.size || this.isSureOfNone) return this.send(labelOfNames(this.on));
    this.isSureOfNone = true;
    setText(this.message, "No tag is on. Press Enter again if none applies.");
  }

  // The tags stay on if they are refused or queried. Giving them once more says that they are meant.
  async send(label) {
    if (!this.isReady()) return;
    const names = [...this.on], isMeant = label === this.queriedLabel;
    this.queriedLabel = null;
    this.turnOn([]);
    try {
      await this.give(label, isMeant);
    } catch (error) {
      if (![400, 422].includes(error.status)) return complain(error);
      this.refuse(labelOfNames(names), error.status === 400 ? error.message : `${error.message}. Press Enter again if you mean it`);
      if (error.status === 422) this.queriedLabel = label;
    }
  }

  refuse(label, reason) {
    this.start(label);
    super.refuse("", reason);
  }

  press(event) {
    if (isComposing(event) || isModified(event)) return;
    const isEmpty = !this.input.value.trim(), keyed = !this.input.value && this.classWithKey(event.key);
    let action;
    if (keyed) action = () => this.submit(keyed);
    else if (event.key === "Enter" && isEmpty && this.at < 0) action = () => this.finish();
    else if (event.key === NO_TAG && !this.input.value) action = () => this.send(NO_TAG);
    else if (event.key === "Backspace" && !this.input.value && this.on.size) action = () => this.toggle([...this.on].at(-1));
    else if (event.key === server.state.separator && !isEmpty) action = () => this.submit(this.offers[this.at]);
    else return super.press(event);
    event.preventDefault();
    if (!event.repeat) action();
  }
}
