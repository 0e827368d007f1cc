// What a key press means, whatever the keyboard's layout or input method.

export const isInField = (event) =>
  event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");

export const isModified = (event) => event.altKey || event.ctrlKey || event.metaKey;

// Safari ends a composition before it sends the Enter that ended it, which then has this code.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

// Whether the key writes a character. AltGr and a Mac's Option do so with a modifier.
export const isCharacter = (event) =>
  event.key.length === 1 && !event.metaKey && (!event.ctrlKey || event.altKey);

export const isUndo = (event) =>
  (event.ctrlKey || event.metaKey) && !event.shiftKey && !event.repeat && shortcutOf(event) === "z";

// The key's name. On a layout without Latin letters, a letter is known by its place.
export function shortcutOf(event) {
  if (event.code === "Slash" && event.key === ".") return "/";
  if (/^[ -~]$/.test(event.key)) return event.key.toLowerCase();
  return /^Key.$/.test(event.code) ? event.code.slice(3).toLowerCase() : event.key;
}

// The number of the view that Alt and a digit ask for. In a field, Option+3 may type "#" instead.
export function viewNumberOf(event) {
  if (!event.altKey) return null;
  if (/^\d$/.test(event.key)) return Number(event.key);
  return /^Digit/.test(event.code) && !isInField(event) ? Number(event.code.slice(5)) : null;
}

// PageUp and PageDown scroll a region, though the focus is in a field beside it.
export function scrollsWith(event, region) {
  const direction = { PageUp: -1, PageDown: 1 }[event.key];
  if (direction) region.scrollBy(0, direction * 0.85 * region.clientHeight);
  return Boolean(direction);
}
