// The lists that the Review view offers, and their words on the page.

import { server } from "./server.js";

// The keys are the server's names for the lists. Each list has:
//
//   title    its name in the menu.
//   confirm  the text of the button that keeps the shown label or guess, if it has that button.
//   remove   the text of the button that removes labels, if it is not "Remove label".
//   empty    a title and advice for when it has no rows.
//   forTags  the texts that differ when the labels are tags.
const LISTS = {
  guesses: {
    title: "Guesses, least sure first",
    confirm: "Confirm",
    empty: ["No guesses here", "They appear once a few rows are labelled, and not all alike."],
  },
  doubted: {
    title: "Doubted labels",
    confirm: "Keep",
    empty: ["No label is doubted", "A label appears here if the others contradict it."],
  },
  given: {
    title: "Your labels",
    empty: ["No labels here", "Give some under Label or Groups."],
  },
  skipped: {
    title: "Skipped rows",
    confirm: "Confirm",
    remove: "Ask again",
    empty: ["No row is skipped", "Those that you skip under Label appear here."],
  },
  far: {
    title: "Farthest from every label",
    confirm: "Confirm",
    empty: ["No rows here", "They appear once some row is labelled."],
  },
  like: {
    title: "Most like a class",
    confirm: "Put in that class",
    forTags: { title: "Most likely to have a tag", confirm: "Confirm, with that tag" },
    empty: ["No rows here", "They appear once the class has a label."],
  },
};

// Return the names of the lists that can be shown now. The list "like" needs a class to resemble.
export function availableLists() {
  return Object.keys(LISTS).filter((name) => name !== "like" || server.state.classes.length > 0);
}

// Return a list's texts for the present kind of label.
export function textsOfList(name) {
  const texts = LISTS[name];
  return server.state.kind === "tags" ? { ...texts, ...texts.forTags } : texts;
}
