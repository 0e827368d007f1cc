// The page: the choice of view, the keys that all views share, and the watch on the server.
//
// A view is a function that fills `main`. It returns `leave`, and may return `update`, which is
// called with each new state, `press`, which takes keys, and `undo`.

import { classesView } from "./classes.js";
import { capitalised, empty, fill, sentence, waiting } from "./dom.js";
import { groupsView } from "./groups.js";
import { isSafe, showHeader } from "./header.js";
import { isComposing, isInField, isUndo, viewNumberOf } from "./keyboard.js";
import { labelView } from "./label.js";
import { notify } from "./notices.js";
import { resultView } from "./result.js";
import { reviewView } from "./review.js";
import { call, server, take } from "./server.js";
import { setupView } from "./setup.js";

const VIEWS = {
  label: labelView,
  groups: groupsView,
  review: reviewView,
  result: resultView,
  classes: classesView,
  setup: setupView,
  audit: (main) => labelView(main, true),
};
const POLL_MS = 400;
const main = document.querySelector("main"), links = [...document.querySelectorAll("nav a")];
let view = null, shown = "";

function viewName() {
  const { undecided, kind, to_audit } = server.state, asked = location.hash.slice(1);
  if (undecided) return "setup";
  if (Object.hasOwn(VIEWS, asked) && (asked !== "classes" || kind !== "numbers")) return asked;
  history.replaceState(null, "", to_audit ? "#audit" : "#label");
  return viewName();
}

function leave() {
  view?.leave();
  notify("");
  document.querySelector("dialog")?.close();
  view = null;
  shown = "";
}

// A view is built anew after a restart, and when the labels become another kind of thing.
function show() {
  if (server.loading) {
    const { work, done, total, failure } = server.loading;
    leave();
    return fill(main, failure
      ? empty("The data cannot be used", sentence(failure))
      : waiting(capitalised(work), done, total));
  }
  if (!server.state) return;
  const name = viewName(), wanted = `${server.state.run} ${server.state.kind} ${name}`;
  if (wanted !== shown) {
    leave();
    shown = wanted;
    for (const link of links) {
      link.ariaCurrent = link.hash === `#${name === "audit" ? "result" : name}` ? "page" : null;
    }
    document.title = `${server.state.output} · ${name} · lsgc`;
    fill(main);
    main.focus();
    view = VIEWS[name](main);
  }
  view.update?.();
}

async function poll() {
  const state = await call("state").catch(() => null);
  setTimeout(poll, POLL_MS);
  if (!state) return;
  take(state);
  show();
}

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || isComposing(event)) return;
  const link = links[viewNumberOf(event) - 1];
  const hasTyped = isInField(event) && !event.target.matches("select") && event.target.value;
  if (link && !link.hidden) link.click();
  else if (document.querySelector("dialog")) return;
  else if (isUndo(event) && !hasTyped) view?.undo?.();
  else return view?.press?.(event);
  event.preventDefault();
});
addEventListener("hashchange", show);
addEventListener("beforeunload", (event) => {
  if (server.unsent || (server.state?.problem && !isSafe())) event.preventDefault();
});
server.onchange = showHeader;
// The cookie has the token now, so it need not stay in the address or the history.
history.replaceState(null, "", `/${location.hash}`);
poll();
