// The box in which a class or a number is typed, with the classes that it offers.

import {
  capitalised, el, firstClickOnly, keyCap, sentence, setChildren, setText, userText,
} from "./dom.js";
import { isCharacter, isComposing, isModified } from "./keyboard.js";
import { defaultOffers, matchesOf, prefersKnown } from "./offers.js";
import { BAD_INPUT, NEEDS_CONFIRMATION, server, showError } from "./server.js";

// These two were set by judgement, and not tuned.
// A character that is typed within this many milliseconds of a class's key continues a name that
// starts with that digit, such as "24 hours" or "2nd hand". Nobody judges a new row so quickly.
const SAME_WORD_MS = 450;
// A class with at least this probability is marked as likely.
const LIKELY_PROBABILITY = 0.1;

let boxCount = 0;  // Gives each box's list of offers an id of its own.

// A text field with a list of offered classes and a line for messages. Its element is `node`.
export class LabelBox {
  // `give(label, isConfirmed)` records an answer, and rejects if the server refuses it.
  // The options are:
  //
  //   listed       The classes are shown even while nothing is typed, and their keys pick them.
  //   placeholder  The text of the empty field.
  //   isReady()    Whether an answer can be given now. Until then, it stays in the box.
  //   retract()    Takes back the answer that a key gave, if that digit turns out to start a name.
  constructor(give, { listed = false, placeholder, isReady, retract }) {
    this.give = give;
    this.listed = listed;
    this.isReady = isReady;
    this.retract = retract;
    this.isNumber = server.state.kind === "numbers";
    this.probabilities = new Map();  // Of the classes that are likely for the row in view.
    this.unconfirmed = null;  // The `label` that awaits confirmation, and a class `near` to it.
    this.lastKey = null;  // The `digit` that has just picked a class, and its `time`.
    this.hasRetracted = false;  // Whether the typed text starts with such a digit.
    this.offers = [];  // The names in the list.
    this.highlighted = -1;  // The index of the offer that Enter takes, or -1.
    this.bestMatch = null;  // The known class that Tab takes.
    this.completesToMatch = false;  // Whether the text last typed abbreviates that class.
    this.drawnFor = "";  // The `classesSignature` when the list was last drawn.

    boxCount += 1;
    this.list = el("div", {
      id: `offers-${boxCount}`,
      class: "offers",
      role: "listbox",
      tabindex: -1,
      "aria-label": capitalised(server.state.kind),
      onmousedown: (event) => event.preventDefault(),  // The focus stays in the field.
    });
    this.message = el("p", { class: "fault", role: "alert" });
    this.input = el("input", {
      type: "text",
      dir: "auto",
      autocomplete: "off",
      spellcheck: "false",
      placeholder: placeholder ?? (this.isNumber ? "Type a number" : "Type a class, old or new"),
      "aria-label": placeholder ?? server.state.column,
      role: this.isNumber ? null : "combobox",
      "aria-controls": this.isNumber ? null : this.list.id,
      oninput: () => this.setMessage(""),
      onkeydown: (event) => this.press(event),
    });
    this.node = el("div", { class: listed ? "label-box listed" : "label-box" },
      this.input, el("div", { class: "below" }, this.message, this.list));
    this.draw();
  }

  // Mark the likely classes of the row in view, given as pairs of a class and its probability.
  setLikely(likely = []) {
    this.probabilities = new Map(likely);
    this.draw();
  }

  // Begin an answer from a row's present label or guess. Only a `TagBox` has a use for that.
  startFrom() {}

  // Whether an answer has been begun, so that the keys which edit it belong to the box.
  get isStarted() {
    return Boolean(this.input.value);
  }

  // Redraw the offers if the classes have changed, unless one is highlighted and so must not move.
  update() {
    if (this.highlighted < 0 && this.drawnFor !== classesSignature()) this.draw();
  }

  clear() {
    this.input.value = "";
    this.hasRetracted = false;
    this.setMessage("");
  }

  // Take a key that was pressed elsewhere in the view, if it types a character or edits the answer.
  takeStrayKey(event) {
    if (event.target === this.input) return;
    const isOnControl = event.target.matches("input, button, a");
    const isEditingKey = ["Enter", "Backspace", "Escape", " "].includes(event.key);
    const edits = isEditingKey && this.isStarted && !isOnControl;
    const types = isCharacter(event) && event.key !== " ";
    if (edits || types) {
      this.input.focus();
      this.press(event);
    }
  }

  // Show a message below the field, and redraw. `unconfirmed` is the answer that it asks about.
  setMessage(message, unconfirmed = null) {
    this.unconfirmed = unconfirmed;
    setText(this.message, message);
    this.draw();
  }

  // Work out the offers for what is typed, and show them.
  draw() {
    const typed = this.input.value.trim();
    this.drawnFor = classesSignature();
    this.bestMatch = null;
    this.offers = this.listed && !typed ? defaultOffers(this.probabilities) : [];
    if (typed && !this.isNumber) this.findOffers(typed);
    const keys = new Map(this.listed ? server.state.keys : []);
    setChildren(this.list, this.offers.map((name, index) => this.offerNode(name, index, keys)));
    this.input.ariaExpanded = this.isNumber ? null : this.offers.length > 0;
    this.list.scrollTop = 0;
    this.highlight(typed && this.offers.length ? 0 : -1);
  }

  // Set the offers to the classes that match the typed text, and that text itself as a new class.
  // Enter takes the first offer, so the new class goes last if a known one was probably meant.
  findOffers(typed) {
    const { names, completes, hasKey } = matchesOf(typed, this.probabilities);
    const near = this.unconfirmed?.near;
    this.offers = [...new Set(near ? [near, ...names] : names)];
    this.bestMatch = this.offers[0];
    this.completesToMatch = completes;
    if (this.offers.includes(typed)) return;
    const isKnownMeant = (hasKey && this.listed) || (prefersKnown() && (completes || near));
    if (isKnownMeant) this.offers.push(typed);
    else this.offers.unshift(typed);
  }

  // Return the element of one offer, with its key and its probability. `keys` maps names to digits.
  offerNode(name, index, keys) {
    const probability = this.probabilities.get(name);
    const percent = probability == null ? 0 : Math.min(99, Math.round(100 * probability));
    let remark = "";
    if (!server.state.classes.includes(name)) remark = `new ${server.state.noun}`;
    else if (percent) remark = `${percent}%`;
    const attributes = {
      id: `${this.list.id}-${index}`,
      role: "option",
      class: probability >= LIKELY_PROBABILITY ? "likely" : null,
      "aria-keyshortcuts": keys.get(name),
      onclick: firstClickOnly(() => this.submit(name)),
    };
    const node = el("div", attributes,
      keys.size > 0 && keyCap(keys.get(name) ?? ""),
      userText(name),
      name === this.bestMatch && index > 0 && keyCap("Tab"),
      el("small", {}, remark));
    node.style.setProperty("--probability", `${percent}%`);  // The length of its bar.
    return node;
  }

  // Highlight the offer at an index, or none for -1.
  highlight(index) {
    this.highlighted = index;
    const nodes = [...this.list.children];
    nodes.forEach((node, other) => {
      node.ariaSelected = other === index;
    });
    this.input.setAttribute("aria-activedescendant", nodes[index]?.id ?? "");
    nodes[index]?.scrollIntoView({ block: "nearest" });
  }

  // Move the highlight down by 1 or up by -1, wrapping around. From none, it goes to an end.
  moveHighlight(step) {
    const count = this.offers.length;
    if (this.highlighted < 0) this.highlight(step > 0 ? 0 : count - 1);
    else this.highlight((this.highlighted + step + count) % count);
  }

  // Give a label. If it draws a warning, it stays in the box, and submitting it again confirms it.
  async submit(label) {
    if (!this.isReady()) return;
    const isConfirmed = label === this.unconfirmed?.label;
    const isNewClass = !this.isNumber && !server.state.classes.includes(label);
    const warning = isNewClass && !isConfirmed ? this.warningAboutNew(label) : null;
    if (warning) {
      this.askToConfirm(label, warning);
      return;
    }
    this.clear();
    this.input.focus();
    try {
      await this.give(label, isConfirmed);
    } catch (error) {
      if (error.status === NEEDS_CONFIRMATION) this.askToConfirm(label, error);
      else if (error.status === BAD_INPUT) this.refuse(label, error.message);
      else showError(error);
    }
  }

  // Return a warning if the way that a new class was typed suggests a slip, or else null. The
  // server makes further checks, on the name itself.
  warningAboutNew(label) {
    if (this.completesToMatch) {
      const message = `'${label}' would be a new ${server.state.noun}, beside '${this.bestMatch}'`;
      return { message, near: this.bestMatch };
    }
    // A fast typist may have pressed one row's key, and then typed the next row's class.
    const rest = label.slice(1).trim();
    if (this.hasRetracted && rest && matchesOf(rest, this.probabilities).completes) {
      const message = `'${label}' would be a new class, for the row before. `
        + `If ${label[0]} was a key, press Esc`;
      return { message };
    }
    return null;
  }

  // Put a refused answer back in the field, and show the reason.
  refuse(text, reason) {
    this.input.value = text;
    this.setMessage(sentence(reason));
  }

  // Put a label back in the field with a warning. `near` is the class that may have been meant.
  askToConfirm(label, { message, near }) {
    const advice = near && prefersKnown()
      ? `Enter takes the known ${server.state.noun}; choose the other if you mean it.`
      : "Press Enter again if you mean it.";
    this.input.value = label;
    this.setMessage(`${sentence(message)} ${advice}`, { label, near });
  }

  // Return the class that a key picks at once, if any. A digit that starts some class's name picks
  // none: it is typed, and Enter then picks the class with that key.
  classWithKey(digit) {
    const { classes, keys } = server.state;
    if (classes.some((name) => name !== digit && name.startsWith(digit))) return undefined;
    return keys.find(([, key]) => key === digit)?.[0];
  }

  // If a character quickly follows a class's key, take that answer back and type the digit instead.
  retractKeyIfNameContinues(event) {
    const isSoon = this.lastKey && event.timeStamp - this.lastKey.time < SAME_WORD_MS;
    if (isSoon && isCharacter(event) && !event.repeat) {
      this.input.value = this.lastKey.digit;
      this.hasRetracted = true;
      this.retract();
    }
    this.lastKey = null;
  }

  // Handle a key in the field. One that means nothing here is left to the field and the view.
  press(event) {
    if (isComposing(event) || isModified(event) || event.key === "Shift") return;
    this.retractKeyIfNameContinues(event);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const canPickByKey = this.listed && !this.input.value && this.isReady();
    const pickedClass = canPickByKey ? this.classWithKey(event.key) : undefined;
    const takesMatch = event.key === "Tab" && !event.shiftKey && this.bestMatch;
    let label;
    if (step && this.offers.length) {
      this.moveHighlight(step);
    } else if (event.key === "Enter") {
      label = this.offers[this.highlighted] ?? this.input.value.trim();
    } else if (takesMatch && this.listed) {
      label = this.bestMatch;
    } else if (takesMatch && this.bestMatch !== this.input.value) {
      this.input.value = this.bestMatch;  // Without a list, Tab only completes the name.
      this.setMessage("");
    } else if (event.key === "Escape" && (this.input.value || this.highlighted >= 0)) {
      this.clear();
    } else if (pickedClass) {
      label = pickedClass;
    } else {
      return;
    }
    event.preventDefault();
    // A key that is held down must not label row after row.
    if (!label || event.repeat) return;
    if (pickedClass) this.lastKey = { digit: event.key, time: event.timeStamp };
    this.submit(label);
  }
}

// Return a text that changes whenever the classes or their keys do.
function classesSignature() {
  return JSON.stringify([server.state.classes, server.state.keys]);
}
