// The names of classes and tags: which to offer for what has been typed, and how to show them.
//
// In this module a tag counts as a class, since the server lists either under `classes`.

import { server } from "./server.js";

// These four were set by judgement, and not tuned.
// Up to this many classes are always offered in the same order.
const FEW_CLASSES = 12;
// Among more classes, this many of the likeliest are offered first.
const LIKELY_FIRST = 5;
// The most classes that are offered at once.
const MAX_OFFERS = 200;
// A name of more characters than this is shortened where space is tight.
const LONGEST_SHORT_NAME = 22;

// The label of a row to which no tag applies.
export const NO_TAG = "-";

// How well a class matches the typed text. The lowest rank is offered first.
const RANK = {
  exact: 0,
  otherCaseOrKey: 1,  // It differs only in letter case, or the class's key was typed.
  prefix: 2,  // The name starts with the text, or each typed word starts one of its words.
  substring: 3,  // The name contains each typed word.
  none: Infinity,
};

// Return a text's runs of letters, combining marks and digits, in lower case.
function wordsOf(text) {
  return text.toLowerCase().split(/[^\p{L}\p{M}\p{N}]+/u).filter(Boolean);
}

// Return the tags in a label. A class is one name, and a blank label has none.
export function namesIn(label) {
  const { separator } = server.state;
  if (!separator) return label ? [label] : [];
  const names = label.split(separator).map((name) => name.trim());
  return names.filter((name) => name && name !== NO_TAG);
}

// Return the label that holds these tags. The server puts them in order.
export function labelOfNames(names) {
  return [...names].join(server.state.separator) || NO_TAG;
}

// Return a label as it is shown, with room between its tags.
export function displayLabel(label) {
  if (!server.state.separator) return label;
  return namesIn(label).join(" · ") || "no tag";
}

// Return whether every name in a label is an existing class.
export function isKnown(label) {
  return namesIn(label).every((name) => server.state.classes.includes(name));
}

// Return whether Enter should complete typed text to a known class. It should not among a few
// classes that the user has not listed beforehand, where "cat" may well be new beside "cattle".
export function prefersKnown() {
  return server.state.named || server.state.classes.length > FEW_CLASSES;
}

// Return the classes in the order of their keys on the keyboard, and then the rest alphabetically.
export function classesInKeyOrder() {
  const keys = new Map(server.state.keys);
  function position(name) {
    if (!keys.has(name)) return 11;
    // The key 0 follows 9, unless it belongs to the class "0".
    return keys.get(name) === "0" && name !== "0" ? 10 : Number(keys.get(name));
  }
  return server.state.classes.toSorted(
    (a, b) => position(a) - position(b) || a.localeCompare(b, "en", { numeric: true }));
}

// Return the classes to offer while nothing is typed. `probabilities` is a Map from the likely
// classes, likeliest first, to their probabilities.
export function defaultOffers(probabilities) {
  const { classes } = server.state;
  if (classes.length <= FEW_CLASSES) return classesInKeyOrder();
  const likely = [...probabilities.keys()]
    .filter((name) => probabilities.get(name) && classes.includes(name))
    .slice(0, LIKELY_FIRST);
  return [...new Set([...likely, ...classesInKeyOrder()])].slice(0, MAX_OFFERS);
}

// Return the RANK of a class for the typed text. `key` is the digit that picks the class, if any.
function rankOf(name, key, typed) {
  const lowerName = name.toLowerCase();
  const lowerTyped = typed.toLowerCase();
  if (name === typed) return RANK.exact;
  if (lowerName === lowerTyped || key === typed) return RANK.otherCaseOrKey;
  if (lowerName.startsWith(lowerTyped)) return RANK.prefix;
  const typedWords = wordsOf(typed);
  if (!typedWords.length) return lowerName.includes(lowerTyped) ? RANK.substring : RANK.none;
  const nameWords = wordsOf(name);
  const startsSomeWord = (word) => nameWords.some((nameWord) => nameWord.startsWith(word));
  if (typedWords.every(startsSomeWord)) return RANK.prefix;
  return typedWords.every((word) => lowerName.includes(word)) ? RANK.substring : RANK.none;
}

// Find the classes that match the typed text, and return an object with:
//
//   names      the matches, by rank, then by probability, and then the shortest first.
//   completes  whether the text is the best match's name, its key, or an abbreviation of it.
//   hasKey     whether the text is the best match's key.
export function matchesOf(typed, probabilities) {
  const keys = new Map(server.state.keys);
  const matches = server.state.classes
    .map((name) => ({
      name,
      rank: rankOf(name, keys.get(name), typed),
      probability: probabilities.get(name) ?? 0,
    }))
    .filter((match) => match.rank < RANK.none)
    .sort((a, b) =>
      a.rank - b.rank || b.probability - a.probability || a.name.length - b.name.length);
  const best = matches[0];
  const isCode = /^\d+$/.test(typed);  // A code such as 1 is no abbreviation of 12.
  return {
    names: matches.slice(0, MAX_OFFERS).map((match) => match.name),
    completes: best?.rank < RANK.prefix || (best?.rank === RANK.prefix && !isCode),
    hasKey: keys.get(best?.name) === typed,
  };
}

// Shorten a long name for a narrow place, by dropping first words that another class starts with
// too. Beside "card_payment_fee_charged", "card_payment_wrong_exchange_rate" becomes
// "…wrong_exchange_rate".
export function shortened(name) {
  if (name.length <= LONGEST_SHORT_NAME || namesIn(name).length > 1) return name;
  const words = name.split(/(?<=[\s_/>])/);  // Each word keeps the space, _, / or > that ends it.
  const others = server.state.classes.filter((other) => other !== name);
  let nDropped = 0;
  while (nDropped < words.length - 1) {
    const prefix = words.slice(0, nDropped + 1).join("");
    const isShared = others.some((other) => other.startsWith(prefix));
    const isShortEnough = words.slice(nDropped).join("").length <= LONGEST_SHORT_NAME;
    if (!isShared || isShortEnough) break;
    nDropped += 1;
  }
  return nDropped ? `…${words.slice(nDropped).join("")}` : name;
}
