// Changes to files: a diff, and what undoing a call or a task would take back.

import { act, api, button, counted, el, tag } from "./common.js";

/**
 * @typedef {object} Changes
 * @property {number} kept
 * @property {number} gone
 * @property {{changed: Record<string, number>, files: {way: string, path: string, detail: string}[], more: number}} preview
 */

/** A longer text is folded. */
const MOST_LINES = 16;
/** @type {Record<string, string>} */
const TONES = { created: "good", modified: "accent", deleted: "danger" };

/**
 * @param {string} text
 * @param {boolean} isDiff
 */
export function lines(text, isDiff) {
  /** @type {Record<string, string>} */
  const tones = isDiff ? { "+": "added", "-": "removed", "@": "hunk" } : {};
  const all = text.split("\n");
  const pre = el("pre", "", ...all.map((line) => el("span", tones[line[0]] ?? "", line)));
  if (all.length <= MOST_LINES && text.length <= MOST_LINES * 100) {
    return pre;
  }
  const whole = `Show all: ${counted(all.length, "line")}, ${counted(text.length, "character")}`;
  const toggle = button(whole, "quiet", () => (toggle.textContent = pre.classList.toggle("unfolded") ? "Fold" : whole));
  pre.classList.add("long");
  return el("div", "", toggle, pre);
}

/**
 * It looks when it is opened. A task's has the button that undoes all of it.
 * @param {{id: string} | {task: string}} what
 */
export function changes(what) {
  const body = el("div", "");
  const details = el("details", "changes", el("summary", "", "task" in what ? "Changes to files" : "Changes"), body);
  const undo = () => act("undo", what).then(look);
  const show = (/** @type {Changes} */ { kept, gone, preview: { changed, files, more } }) => {
    const numbers = Object.entries(changed).map(([way, count]) => `${count} ${way}`);
    const summary = kept ? `As the files are now: ${numbers.join(", ")}.` : "There is nothing to undo.";
    const lost = gone > 0 && el("span", "soft", `${counted(gone, "change")} can no longer be taken back.`);
    const each = files.map(({ way, path, detail }) => el("div", "", el("p", "", tag(way, TONES[way]), " ", el("bdi", "", path)), detail && lines(detail, true)));
    const top = el("div", "row", el("span", "grow", summary), lost, "task" in what && kept > 0 && button("Undo task", "", undo));
    body.replaceChildren(top, ...each, more ? el("p", "soft", `and ${more} more`) : "");
  };
  const look = () => api("changes", what).then(show, (/** @type {Error} */ error) => body.replaceChildren(error.message));
  details.ontoggle = () => void (details.open && look());
  return details;
}
