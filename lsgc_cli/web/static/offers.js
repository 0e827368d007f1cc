// Which classes are offered, in what order, for what has been typed so far.

import { server } from "./server.js";

// Up to so many classes always stand in the same places. With more, the likely ones come first.
const FEW = 12;
const LIKELY_FIRST = 5;
const MOST_OFFERS = 200;
const SHORT = 22;

const wordsOf = (text) => text.toLowerCase().split(/[^\p{L}\p{M}\p{N}]+/u).filter(Boolean);

export const NO_TAG = "-";

// The tags in a label. A class is one name, and a blank has none.
export function namesIn(label) {
  const { separator } = server.state;
  if (!separator) return label ? [label] : [];
  return label.split(separator).map((name) => name.trim()).filter((name) => name && name !== NO_TAG);
}

// The label of some tags. The server puts them in order.
export const labelOfNames = (names) => [...names].join(server.state.separator) || NO_TAG;

// A label as it is shown, with room between its tags.
export const spaced = (label) => (server.state.separator ? namesIn(label).join(" · ") || "no tag" : label);

export const isKnown = (label) => namesIn(label).every((name) => server.state.classes.includes(name));

// Whether Enter completes a name. Among a few unnamed classes, "cat" may be new beside "cattle".
export const prefersKnown = () => server.state.named || server.state.classes.length > FEW;

// The classes in the order of their keys on the keyboard, and then the others.
export function inKeyOrder() {
  const keys = new Map(server.state.keys);
  const place = (name) => (keys.get(name) === "0" && name !== "0" ? 10 : Number(keys.get(name) ?? 11));
  return server.state.classes.toSorted((a, b) => place(a) - place(b) || a.localeCompare(b, "en", { numeric: true }));
}

// `chances` maps the likely classes to their probabilities.
export function offersUntyped(chances) {
  const { classes } = server.state;
  if (classes.length <= FEW) return inKeyOrder();
  const likely = [...chances].filter(([name, chance]) => chance && classes.includes(name));
  const first = likely.slice(0, LIKELY_FIRST).map(([name]) => name);
  return [...new Set([...first, ...inKeyOrder()])].slice(0, MOST_OFFERS);
}

// The classes that have all the typed words, best first. `completes` says that the best has words
// that start with them, or has the typed key.
export function matchesOf(typed, chances) {
  const lowered = typed.toLowerCase(), words = wordsOf(typed), keys = new Map(server.state.keys);
  function rank(name) {
    const ownWords = wordsOf(name), text = name.toLowerCase();
    if (name === typed) return 0;
    if (text === lowered || keys.get(name) === typed) return 1;
    if (text.startsWith(lowered)) return 2;
    if (!words.length) return text.includes(lowered) ? 3 : Infinity;
    if (words.every((word) => ownWords.some((own) => own.startsWith(word)))) return 2;
    return words.every((word) => text.includes(word)) ? 3 : Infinity;
  }
  const ranked = server.state.classes
    .map((name) => ({ name, rank: rank(name), chance: chances.get(name) ?? 0 }))
    .filter((match) => match.rank < Infinity)
    .sort((a, b) => a.rank - b.rank || b.chance - a.chance || a.name.length - b.name.length);
  const best = ranked[0]?.rank;
  return {
    names: ranked.slice(0, MOST_OFFERS).map((match) => match.name),
    // A code such as 1 is no beginning of 12.
    completes: best < 2 || (best === 2 && !/^\d+$/.test(typed)),
    hasKey: keys.get(ranked[0]?.name) === typed,
  };
}

// For a narrow place: a long name without the words at its start that another class shares.
export function shortened(name) {
  if (name.length <= SHORT || namesIn(name).length > 1) return name;
  const words = name.split(/(?<=[\s_/>])/), others = server.state.classes.filter((other) => other !== name);
  const isShared = (count) => others.some((other) => other.startsWith(words.slice(0, count).join("")));
  let dropped = 0;
  while (dropped < words.length - 1 && isShared(dropped + 1) && words.slice(dropped).join("").length > SHORT) {
    dropped += 1;
  }
  return dropped ? `…${words.slice(dropped).join("")}` : name;
}
