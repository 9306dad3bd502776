// The frame of the panel: its views, the Stop button, the keys, and looking again twice a second.

import { act, api, button, byId, el, empty, enter, show } from "./common.js";
import { showRequests } from "./requests.js";
import { settle } from "./settling.js";
import { timeline } from "./timeline.js";
import { registry, showAgents } from "./views.js";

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

const [stop, banner, trouble] = [byId("stop"), byId("banner"), byId("trouble")];
const count = el("span", "count");
const tabs = VIEWS.map((name) => button(name, "", () => choose(name)));
/** Each keeps what is typed in it while another is shown. */
const views = VIEWS.map(() => el("div", "view"));
let view = "";
let looks = 0;
let isFetching = false;

/** @param {string} name */
function choose(name) {
  view = name;
  sessionStorage.setItem("view", name);
  tabs.forEach((tab, at) => (tab.ariaCurrent = VIEWS[at] === name ? "page" : null));
  views.forEach((it, at) => (it.hidden = VIEWS[at] !== name));
  return look();
}

async function look() {
  const mine = ++looks;
  const state = await api("state", { looking: !document.hidden }).catch((/** @type {Error} */ error) => error);
  const isLost = state instanceof Error;
  const waiting = isLost ? 0 : state.requests.length;
  document.body.classList.toggle("lost", isLost);
  Object.assign(trouble, { hidden: !isLost && !state.problem, textContent: isLost ? `${state.message} What you see may be out of date.` : state.problem });
  Object.assign(count, { hidden: !waiting, textContent: waiting });
  document.title = waiting ? `(${waiting}) ${TITLE}` : TITLE;
  banner.hidden = isLost || !state.stopped;
  stop.textContent = banner.hidden ? "Stop" : "Stopped";
  if (isLost) {
    return;
  }
  if (mine === looks) {
    showRequests(views[0], state);
    if (view === "Agents") {
      showAgents(views[2], state.servers);
    }
    settle();
    fetchView();
  }
}

/** Nothing waits for this, so a slow view does not keep the page from noticing that it has lost touch. */
async function fetchView() {
  const [name, wanted] = [view, FETCHED[view]];
  if (wanted && !document.hidden && !isFetching) {
    isFetching = true;
    const draw = await wanted().catch(failed);
    isFetching = false;
    draw(views[VIEWS.indexOf(name)]);
    settle();
  }
}

/**
 * @param {Error} error
 * @returns {(view: HTMLElement) => void}
 */
function failed(error) {
  return (view) => void (view.contains(document.activeElement) || show(view, [[error.message, () => empty("This cannot be shown", error.message)]]));
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target instanceof HTMLSelectElement || (event.target instanceof HTMLInputElement && event.target.type !== "checkbox");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.body.hidden) {
    return;
  }
  const cards = [...views[0].querySelectorAll("article")];
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const at = cards.findIndex((card) => card.contains(document.activeElement));
    cards[Math.max(0, Math.min(cards.length - 1, at + step))]?.focus();
  } else if (VIEWS[Number(event.key) - 1]) {
    choose(VIEWS[Number(event.key) - 1]);
  } else if (event.key === "s") {
    stop.click();
  }
}

/** @type {Element | null} */
let focused = null;

function arrive() {
  focused = document.body.hidden ? focused : document.activeElement;
  document.body.hidden = true;
  setTimeout(() => {
    document.body.hidden = document.hidden;
    /** @type {HTMLElement | null} */ (focused)?.focus();
  }, ARRIVAL);
}

tabs[0].append(Object.assign(count, { hidden: true }));
document.querySelector("nav")?.append(...tabs);
document.querySelector("main")?.append(...views);
// Resume is another button, so that nothing that is done twice lifts the stop.
stop.onclick = () => act("stop", {}, "", "The stop may not have arrived: press the stop key, or run `deskgate stop`.");
banner.append(button("Resume", "answer", () => act("resume", {})));
addEventListener("keydown", onKey);
addEventListener("acted", look);
addEventListener("hashchange", enter);
document.addEventListener("visibilitychange", arrive);
arrive();
await enter();
await choose(VIEWS.find((name) => name === sessionStorage.getItem("view")) ?? VIEWS[0]);
for (;;) {
  await (document.body.classList.contains("lost") ? new Promise((resolve) => setTimeout(resolve, 500)) : api("tick").catch(() => {}));
  await look();
}
