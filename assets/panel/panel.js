// The frame of the panel: its views, the Stop button, the keys, and looking again twice a second.

import { act, api, button, byId, el, empty, enter, show } from "./common.js";
import { showRequests } from "./requests.js";
import { registry, showAgents, timeline } from "./views.js";

/** deskgate knows the panel's window by this in its title, and keeps agents from seeing or driving it. */
const TITLE = "deskgate panel";
/** A tab that has just come to the front may not have its title on the window yet. */
const ARRIVAL = 400;
const VIEWS = ["Requests", "Timeline", "Agents", "Registry"];

/**
 * The views that ask for more than the state.
 * @type {Record<string, typeof timeline | undefined>}
 */
const FETCHED = { Timeline: timeline, Registry: registry };

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const [stop, banner] = [byId("stop"), byId("banner")];
const count = el("span", "count");
const tabs = VIEWS.map((name) => button(name, "", () => choose(name)));
let view = "";
let isStopped = false;
let looks = 0;

/** @param {string} name */
function choose(name) {
  view = name;
  tabs.forEach((tab, at) => (tab.ariaCurrent = VIEWS[at] === name ? "page" : null));
  return look();
}

async function look() {
  const mine = ++looks;
  try {
    const state = await api("state", { looking: !document.hidden });
    const draw = await FETCHED[view]?.().catch(failed);
    if (mine !== looks) {
      return;
    }
    isStopped = state.stopped;
    Object.assign(stop, { hidden: false, textContent: isStopped ? "Resume" : "Stop", className: isStopped ? "resume" : "" });
    Object.assign(banner, { hidden: !isStopped, textContent: "Stopped. No agent can look or act until you resume." });
    Object.assign(count, { hidden: !state.requests.length, textContent: state.requests.length });
    document.title = state.requests.length ? `(${state.requests.length}) ${TITLE}` : TITLE;
    if (draw) {
      draw(main);
    } else if (view === "Agents") {
      showAgents(main, state.servers);
    } else {
      showRequests(main, state);
    }
  } catch (error) {
    stop.hidden = banner.hidden = count.hidden = true;
    const title = error instanceof TypeError ? "This panel has ended" : String(/** @type {Error} */ (error).message);
    show(main, [[title, () => empty(title, "Run ", el("code", "", "deskgate panel"), " to open a new one.")]]);
  }
}

/**
 * @param {Error} error
 * @returns {(main: HTMLElement) => void}
 */
function failed(error) {
  return (main) => show(main, [[error.message, () => empty("This cannot be shown", error.message)]]);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type === "text";
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.body.hidden) {
    return;
  }
  const cards = [...main.querySelectorAll("article")];
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const at = cards.findIndex((card) => card.contains(document.activeElement));
    cards[Math.max(0, Math.min(cards.length - 1, at + step))]?.focus();
  } else if (VIEWS[Number(event.key) - 1]) {
    choose(VIEWS[Number(event.key) - 1]);
  } else if (event.key === "s") {
    act("stop", {});
  }
}

function arrive() {
  document.body.hidden = true;
  setTimeout(() => (document.body.hidden = document.hidden), ARRIVAL);
}

tabs[0].append(Object.assign(count, { hidden: true }));
document.querySelector("nav")?.append(...tabs);
// The second half of a double click on Stop must not resume.
stop.onclick = (event) => void (event.detail < 2 && act(isStopped ? "resume" : "stop", {}));
addEventListener("keydown", onKey);
addEventListener("acted", look);
addEventListener("hashchange", enter);
document.addEventListener("visibilitychange", arrive);
arrive();
await enter();
await choose(VIEWS[0]);
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 500));
  await look();
}
