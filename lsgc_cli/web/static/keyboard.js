// What a key press means, whatever the keyboard's layout or input method.

// The `keyCode` of a key press that belongs to an input method, such as one for Japanese.
const INPUT_METHOD_KEY_CODE = 229;
// The share of a region's height that PageUp and PageDown scroll. The rest stays in view.
const PAGE_SCROLL = 0.85;

// Return whether the key was pressed in a control that has its own use for letters.
export function isInField(event) {
  return event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
}

export function isModified(event) {
  return event.altKey || event.ctrlKey || event.metaKey;
}

// Return whether the key belongs to an input method's composition. Safari ends the composition
// before it sends the Enter that ended it, which is then known only by its code.
export function isComposing(event) {
  return event.isComposing || event.keyCode === INPUT_METHOD_KEY_CODE;
}

// Return whether the key writes a character. AltGr and a Mac's Option do so with a modifier.
export function isCharacter(event) {
  return event.key.length === 1 && !event.metaKey && (!event.ctrlKey || event.altKey);
}

// Return whether the key is a fresh press of Ctrl+Z, or of Command+Z on a Mac.
export function isUndo(event) {
  const isCommand = (event.ctrlKey || event.metaKey) && !event.shiftKey;
  return isCommand && !event.repeat && shortcutOf(event) === "z";
}

// Return the key's name for looking up a shortcut, with a letter in lower case. On a layout without
// Latin letters, a key counts as the one in the same place on an English keyboard.
export function shortcutOf(event) {
  if (event.code === "Slash" && event.key === ".") return "/";  // As on a Russian layout.
  const isPrintableAscii = /^[ -~]$/.test(event.key);
  if (isPrintableAscii) return event.key.toLowerCase();
  const isInLetterPlace = /^Key.$/.test(event.code);
  return isInLetterPlace ? event.code.slice("Key".length).toLowerCase() : event.key;
}

// Return the number of the view that Alt and a digit ask for, or null. On a Mac, Option+3 may type
// "#". That is left alone in a field, and elsewhere the key is known by its place.
export function viewNumberOf(event) {
  if (!event.altKey) return null;
  if (/^\d$/.test(event.key)) return Number(event.key);
  const isInDigitPlace = /^Digit/.test(event.code);
  return isInDigitPlace && !isInField(event) ? Number(event.code.slice("Digit".length)) : null;
}

// Scroll a region if the key is PageUp or PageDown, and return whether it was. This works while the
// focus stays in a field beside the region.
export function scrollOnPageKey(event, region) {
  const direction = { PageUp: -1, PageDown: 1 }[event.key];
  if (direction) region.scrollBy(0, direction * PAGE_SCROLL * region.clientHeight);
  return Boolean(direction);
}
