// The page's entry point. It polls the server, shows the view that the address names, and handles
// the keys that all views share.
//
// A view is a function that fills the `main` element and returns an object with these methods:
//
//   leave()       is called before another view replaces it.
//   update()      is called with each new state of the server. It is optional, as are the next two.
//   press(event)  takes a key press that nothing else has handled.
//   undo()        takes back the view's last change.
//
// The modules are:
//
//   setup, label, groups, review, result, classes  one view each. `label` also asks for audits.
//   lists, trend                  the texts of Review's lists, and the chart of Result.
//   content, rows, detail         one row, a list of rows, and a row opened in a dialog.
//   box, tags, offers             the box for typing a label, and the classes that it offers.
//   header, notices               the top of the page, and messages outside the views.
//   server, dom, keyboard         requests and undo, building elements, and the meaning of keys.
//
// A "card" is the server's description of one row; see cards.py.

import { classesView } from "./classes.js";
import { capitalised, emptyState, loadingState, sentence, setChildren } from "./dom.js";
import { groupsView } from "./groups.js";
import { areAnswersSafe, showHeader } from "./header.js";
import { isComposing, isInField, isUndo, viewNumberOf } from "./keyboard.js";
import { labelView } from "./label.js";
import { notify } from "./notices.js";
import { resultView } from "./result.js";
import { reviewView } from "./review.js";
import { acceptState, request, server } from "./server.js";
import { setupView } from "./setup.js";

const VIEWS = {
  label: labelView,
  groups: groupsView,
  review: reviewView,
  result: resultView,
  classes: classesView,
  setup: setupView,
  audit: (main) => labelView(main, { isAudit: true }),
};
// The pause between requests for the server's state, in milliseconds. It was set by judgement.
const POLL_MS = 400;

const main = document.querySelector("main");
const navLinks = [...document.querySelectorAll("nav a")];
let view = null;
let viewBuiltFor = "";  // The run, the kind of label and the name for which `view` was built.

// Return the name of the view to show. If the address names none that applies, correct it.
function currentViewName() {
  const { undecided, kind, to_audit } = server.state;
  if (undecided) return "setup";
  const requested = location.hash.slice(1);
  const applies = requested !== "classes" || kind !== "numbers";
  if (Object.hasOwn(VIEWS, requested) && applies) return requested;
  const fallback = to_audit ? "audit" : "label";
  history.replaceState(null, "", `#${fallback}`);
  return fallback;
}

function leaveView() {
  view?.leave();
  notify("");
  document.querySelector("dialog")?.close();
  view = null;
  viewBuiltFor = "";
}

// Show the progress of loading, or its failure, in place of any view.
function showLoading({ work, done, total, failure }) {
  leaveView();
  if (failure) setChildren(main, emptyState("The data cannot be used", sentence(failure)));
  else setChildren(main, loadingState(capitalised(work), done, total));
}

// Bring the page up to date with the server's state and the address. A view is also built anew
// after a restart of the server, and when the kind of label changes.
function show() {
  if (server.loading) {
    showLoading(server.loading);
    return;
  }
  if (!server.state) return;
  const name = currentViewName();
  const wanted = `${server.state.run} ${server.state.kind} ${name}`;
  if (wanted !== viewBuiltFor) {
    leaveView();
    viewBuiltFor = wanted;
    const currentHash = name === "audit" ? "#result" : `#${name}`;  // An audit has no link.
    for (const link of navLinks) link.ariaCurrent = link.hash === currentHash ? "page" : null;
    document.title = `${server.state.output} · ${name} · lsgc`;
    setChildren(main);
    main.focus();
    view = VIEWS[name](main);
  }
  view.update?.();
}

async function poll() {
  const state = await request("state").catch(() => null);
  setTimeout(poll, POLL_MS);
  if (!state) return;
  acceptState(state);
  show();
}

// Change the view or undo if the key says so, and otherwise pass the key to the view.
function handleKey(event) {
  if (event.defaultPrevented || isComposing(event)) return;
  const viewNumber = viewNumberOf(event);
  const link = viewNumber ? navLinks[viewNumber - 1] : null;
  if (link && !link.hidden) {
    link.click();
    event.preventDefault();
    return;
  }
  if (document.querySelector("dialog")) return;  // An opened row handles its own keys.
  // In a field with text, Ctrl+Z undoes the typing.
  const hasTyped = isInField(event) && !event.target.matches("select") && event.target.value;
  if (isUndo(event) && !hasTyped) {
    view?.undo?.();
    event.preventDefault();
  } else {
    view?.press?.(event);
  }
}

addEventListener("keydown", handleKey);
addEventListener("hashchange", show);
// Have the browser ask before it leaves the page while an answer could be lost.
addEventListener("beforeunload", (event) => {
  if (server.unsent || (server.state?.problem && !areAnswersSafe())) event.preventDefault();
});
server.onchange = showHeader;
// The cookie has the token now, so it need not stay in the address or the history.
history.replaceState(null, "", `/${location.hash}`);
poll();
