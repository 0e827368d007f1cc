// The box in which a row's tags are turned on and off, and then given together.

import { LabelBox } from "./box.js";
import { button, el, keyCap, setChildren, setText, userText } from "./dom.js";
import { isComposing, isModified } from "./keyboard.js";
import { NO_TAG, labelOfNames, namesIn } from "./offers.js";
import { BAD_INPUT, NEEDS_CONFIRMATION, server, showError } from "./server.js";

// Return the box for the table's kind of label. The arguments are those of `LabelBox`.
export function makeLabelBox(give, options) {
  return server.state.kind === "tags" ? new TagBox(give, options) : new LabelBox(give, options);
}

// A `LabelBox` in which picking a name turns that tag on or off. The tags that are on are shown as
// chips, and Enter in the empty field gives them all as the row's label.
class TagBox extends LabelBox {
  constructor(give, options) {
    super(give, { placeholder: options.listed ? "Type a tag, old or new" : undefined, ...options });
    this.hasWarnedOfNoTags = false;  // If so, the next Enter says that no tag applies.
    this.labelToConfirm = null;  // The whole label about which the server has just warned.
    this.chips = el("div", {
      class: "chips",
      role: "group",
      "aria-label": "The tags that are on",
      onmousedown: (event) => event.preventDefault(),  // The focus stays in the field.
    });
    this.list.ariaMultiSelectable = true;
    // Listed tags must not move under the pointer when a chip is added, so the chips go below them.
    if (this.listed) this.list.after(this.chips);
    else this.message.before(this.chips);
    this.setTags([]);
  }

  // Turn on the tags of a row's label or guess. A new question starts with none.
  startFrom(label = "") {
    this.setTags(namesIn(label));
  }

  clear() {
    super.clear();
    this.hasWarnedOfNoTags = false;
  }

  // While a tag is on, Enter must reach the box even though nothing is typed in it.
  get isStarted() {
    return super.isStarted || this.tags.size > 0;
  }

  // Turn on exactly these tags, and empty the field.
  setTags(names) {
    this.tags = new Set(names);
    const chip = (name) => button([userText(name), " ×"], () => this.toggle(name), {
      class: "chip", tabindex: -1, "aria-label": `Turn off ${name}`,
    });
    setChildren(this.chips,
      [...this.tags].map(chip),
      this.tags.size > 0 && button([keyCap("Enter"), "Save"], () => this.finish(), {
        class: "primary", tabindex: -1,
      }),
      button([keyCap(NO_TAG), "None applies"], () => this.giveLabel(NO_TAG), { tabindex: -1 }));
    this.clear();
  }

  // Turn a tag on or off. The list stays where it was scrolled to, unless typing had narrowed it.
  toggle(name) {
    const scrollTop = this.input.value ? 0 : this.list.scrollTop;
    if (this.tags.has(name)) this.setTags([...this.tags].filter((other) => other !== name));
    else this.setTags([...this.tags, name]);
    this.list.scrollTop = scrollTop;
  }

  offerNode(name, index, keys) {
    const node = super.offerNode(name, index, keys);
    // The base class's constructor draws the offers before `tags` exists.
    node.ariaChecked = Boolean(this.tags?.has(name));
    return node;
  }

  // Toggle the tag that was picked. Text with several tags, as when it is pasted, turns them all
  // on.
  submit(text) {
    if (!this.isReady()) return;
    const names = namesIn(text);
    const isNewTag =
      names.length === 1 && !server.state.classes.includes(text) && !this.tags.has(text);
    const isConfirmed = text === this.unconfirmed?.label;
    const warning = isNewTag && !isConfirmed ? this.warningAboutNew(text) : null;
    if (warning) {
      this.askToConfirm(text, warning);
      return;
    }
    if (names.length === 1) this.toggle(names[0]);
    else this.setTags([...this.tags, ...names]);
    this.input.focus();
  }

  // Give the tags that are on. With none on, ask first, so that one Enter too many cannot say of
  // the next row that no tag applies.
  finish() {
    if (this.tags.size || this.hasWarnedOfNoTags) {
      this.giveLabel(labelOfNames(this.tags));
    } else {
      this.hasWarnedOfNoTags = true;
      setText(this.message, "No tag is on. Press Enter again if none applies.");
    }
  }

  // Give a whole label. If the server refuses it or warns of it, the tags are turned on again.
  // After a warning, giving the same label once more confirms it.
  async giveLabel(label) {
    if (!this.isReady()) return;
    const tagsBefore = [...this.tags];
    const isConfirmed = label === this.labelToConfirm;
    this.labelToConfirm = null;
    this.setTags([]);
    try {
      await this.give(label, isConfirmed);
    } catch (error) {
      if (error.status === NEEDS_CONFIRMATION) {
        this.refuse(labelOfNames(tagsBefore), `${error.message}. Press Enter again if you mean it`);
        this.labelToConfirm = label;
      } else if (error.status === BAD_INPUT) {
        this.refuse(labelOfNames(tagsBefore), error.message);
      } else {
        showError(error);
      }
    }
  }

  // A refused label comes back as chips, and not as text in the field.
  refuse(label, reason) {
    this.startFrom(label);
    super.refuse("", reason);
  }

  press(event) {
    if (isComposing(event) || isModified(event)) return;
    const action = this.actionForKey(event.key);
    if (!action) {
      super.press(event);
      return;
    }
    event.preventDefault();
    if (!event.repeat) action();
  }

  // Return a function that does what a key means for tags, or null if it acts as in a `LabelBox`.
  actionForKey(key) {
    const isEmpty = !this.input.value;
    const isBlank = !this.input.value.trim();
    const pickedTag = isEmpty ? this.classWithKey(key) : undefined;
    if (pickedTag) return () => this.submit(pickedTag);
    if (key === "Enter" && isBlank && this.highlighted < 0) return () => this.finish();
    if (key === NO_TAG && isEmpty) return () => this.giveLabel(NO_TAG);
    if (key === "Backspace" && isEmpty && this.tags.size) {
      return () => this.toggle([...this.tags].at(-1));
    }
    if (key === server.state.separator && !isBlank) {
      return () => this.submit(this.offers[this.highlighted]);
    }
    return null;
  }
}
