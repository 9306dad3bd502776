// The record: a line for each action, with search, filters and undo.

import { changes } from "./changes.js";
import { act, api, button, counted, el, empty, picture, show, tag } from "./common.js";

/**
 * @typedef {object} Call
 * @property {number} id
 * @property {string} time
 * @property {string} tool
 * @property {string} action
 * @property {string} label
 * @property {string | null} to
 * @property {string} app
 * @property {string | null} verdict
 * @property {string | null} status
 * @property {number | null} exit_code
 * @property {string | null} answer How its request stands, unless that has run.
 * @property {number | null} duration
 * @property {string | null} undo
 * @property {boolean | null} undone Null if it is no longer kept.
 * @property {string | null} request
 * @property {string | null} picture
 * @property {string[]} reasons
 *
 * @typedef {{task: string, client: string, calls: Call[], counts: Record<string, number>}} Task
 * @typedef {import("./common.js").Part} Part
 */

/** As many as the server gives at once. */
const PAGE = 300;
const FILTERS = { "": "Everything", changes: "Changes", questions: "Questions", kept: "Kept for undo", problems: "Refused or failed" };
/** @type {Record<string, string | undefined>} */
const OPEN = { waiting: "waiting", approved: "approved, not yet run", held: "approved, not yet run" };

const search = Object.assign(el("input", "grow"), { type: "search", placeholder: "Search the whole record", ariaLabel: "Search" });
const filter = Object.assign(el("select", "", ...Object.entries(FILTERS).map(([value, name]) => new Option(name, value))), { ariaLabel: "Show" });
/**
 * The id before which each page after the first begins.
 * @type {number[]}
 */
const pages = [];

/** @param {() => unknown} change */
function turn(change) {
  change();
  scrollTo(0, 0);
  dispatchEvent(new Event("acted"));
}

search.oninput = filter.onchange = () => turn(() => (pages.length = 0));

/** @returns {Promise<(view: HTMLElement) => void>} */
export async function timeline() {
  /** @type {Task[]} */
  const tasks = await api("timeline", { search: search.value, filter: filter.value || null, before: pages.at(-1) });
  return (view) => {
    const ids = tasks.flatMap(({ calls }) => calls.map(({ id }) => id));
    const [oldest, isWhole] = [ids.length === PAGE && Math.min(...ids), !search.value && !filter.value && !pages.length];
    const none = () =>
      isWhole ? empty("No calls yet", "Whatever an agent does through deskgate is listed here.") : empty("Nothing found", "The record has no more such calls.");
    const paging = () =>
      el("div", "row", pages.length > 0 && button("Newer", "", () => turn(() => pages.pop())), oldest !== false && button("Older", "", () => turn(() => pages.push(oldest))));
    /** @type {Part[]} */
    const parts = tasks.map(({ task }) => [task, () => el("section", "card", el("div", "row"), el("ul", "list"), changes({ task }))]);
    const [, ...cards] = show(view, [
      [["search"], () => el("div", "row", search, filter)],
      ...(parts.length ? parts : [/** @type {Part} */ ([["none", isWhole], none])]),
      [[pages.length, oldest], paging],
    ]);
    tasks.forEach(({ task, client, calls, counts }, at) => {
      const summary = ["call", "notice", "question"].map((noun) => counted(counts[`${noun}s`], noun)).join(" · ");
      show(cards[at].children[0], [[[client, summary], () => el("div", "row grow", el("h2", "", client), el("code", "soft grow", task), el("span", "soft", summary))]]);
      show(cards[at].children[1], runs(calls).map((run) => [run, () => line(run)]));
    });
  };
}

/**
 * Calls in a row that are alike make one line.
 * @param {Call[]} calls
 */
function runs(calls) {
  const likeness = (/** @type {Call} */ it) => JSON.stringify({ ...it, id: 0, time: 0, duration: 0, picture: 0 });
  /** @type {Call[][]} */
  const all = [];
  for (const call of calls) {
    const last = all.at(-1);
    if (last && likeness(last[0]) === likeness(call)) {
      last.push(call);
    } else {
      all.push([call]);
    }
  }
  return all;
}

/** @param {Call} call */
function outcome({ answer, status, exit_code, verdict }) {
  const ending = answer ?? status ?? "unfinished";
  if (ending !== "ok") {
    return tag(OPEN[ending] ?? ending, OPEN[ending] || ending === "unfinished" ? "warn" : "danger");
  }
  return exit_code ? tag(`exit code ${exit_code}`, "danger") : (verdict === "ask" && tag("approved", "good")) || (verdict === "notify" && tag("notice", "accent"));
}

/** @param {Call[]} run */
function line(run) {
  const [call] = run;
  const millis = run.reduce((sum, it) => sum + (it.duration ?? 0), 0);
  const action = ["call", ""].includes(call.action) ? call.tool : call.action;
  const key = run.find((it) => it.picture)?.picture;
  const details = el("details", "", el("summary", "", "Picture"));
  details.ontoggle = () => void (key && details.children.length === 1 && details.append(picture(key, "The window")));
  const undo = () => (call.undone === false ? button("Undo", "answer", () => act("undo", { id: call.undo })) : tag(call.undone ? "undone" : "no longer kept"));
  return el(
    "li",
    "",
    el("time", "", new Date(call.time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium", hour12: false })),
    el(
      "div",
      "grow",
      `${action} `,
      call.label && el("b", "", el("bdi", "", call.label)),
      call.to && el("span", "", " to ", el("b", "", el("bdi", "", call.to))),
      el("span", "soft", call.app && ` in ${call.app}`, run.length > 1 && ` × ${run.length}`),
      (call.verdict === "ask" || call.verdict === "deny") && el("p", "soft", call.reasons.join("; ")),
    ),
    call.undo && undo(),
    outcome(call),
    el("span", "figure", millis < 1000 ? `${Math.round(millis)} ms` : `${(millis / 1000).toFixed(1)} s`),
    key && details,
    call.undo && call.undone === false && changes({ id: call.undo }),
  );
}
