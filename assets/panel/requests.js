// The requests that wait, and the apps that an agent was refused.

import { act, button, el, empty, picture, show, tag } from "./common.js";

/**
 * @typedef {object} Card
 * @property {string[]} kinds
 * @property {string} app
 * @property {string} window
 * @property {string} dialog
 * @property {string} detail
 * @property {string[]} selection
 * @property {string[]} reasons
 * @property {string} config
 * @property {number[] | null} mark
 *
 * @typedef {object} Waiting
 * @property {string} id
 * @property {string} sentence
 * @property {string} client
 * @property {number} expires
 * @property {boolean} connected
 * @property {boolean} picture
 * @property {string[]} rules
 * @property {Card} card
 *
 * @typedef {{app: string, config: string, warning: string | null}} Suggestion
 */

/** A card that has just appeared or moved takes no yes for this long, since the click was meant for another. */
const SETTLING = 500;
let changed = 0;
let listed = "";

/**
 * @param {HTMLElement} main
 * @param {{requests: Waiting[], suggestions: Suggestion[], now: number}} state
 */
export function showRequests(main, { requests, suggestions, now }) {
  const ids = requests.map((request) => request.id).join();
  const hasMoved = ids !== listed;
  [listed, changed] = [ids, hasMoved ? performance.now() : changed];
  /** @type {[unknown, () => Element][]} */
  const cards = requests.map((request) => [request, () => card(request)]);
  const shown = show(main, [
    ...(cards.length ? cards : [/** @type {[unknown, () => Element]} */ (["none", nothing])]),
    ...suggestions.map((it) => /** @type {[unknown, () => Element]} */ ([it, () => suggestion(it)])),
  ]);
  requests.forEach((request, at) => {
    const seconds = Math.max(0, Math.round((request.expires - now) / 1000));
    const left = seconds < 90 ? `${seconds} s left` : `${Math.round(seconds / 60)} min left`;
    shown[at].querySelector(".left")?.replaceChildren(left);
  });
  if (hasMoved) {
    const yes = main.querySelectorAll(/** @type {"button"} */ (".request .primary"));
    yes.forEach((it) => (it.disabled = true));
    setTimeout(() => yes.forEach((it) => (it.disabled = performance.now() - changed < SETTLING - 20)), SETTLING);
  }
}

function nothing() {
  const key = (/** @type {string} */ name) => el("kbd", "", name);
  return empty(
    "Nothing is waiting",
    "A request appears here when an agent wants to do something that is hard to take back. ",
    ...[key("J"), " and ", key("K"), " choose one, ", key("A"), " approves it and ", key("D"), " denies it."],
  );
}

/** @param {Waiting} request */
function card(request) {
  const { id, card, rules } = request;
  const reason = Object.assign(el("input", "grow"), { type: "text", placeholder: "Why not? (optional)", size: 16 });
  reason.ariaLabel = "A reason for the agent";
  const approve = button("Approve", "primary", () => act("approve", { id }, "Approved."));
  const deny = button("Deny", "", () => act("deny", { id, reason: reason.value }, "Denied."));
  reason.onkeydown = (event) => void (event.key === "Enter" && deny.click());

  const rule = el(
    "div",
    "rule",
    el("p", "soft", `This adds to the rules in ${card.config}:`),
    lines(rules.map((text) => `- ${text}`).join("\n"), false),
    el("div", "row", button("Add and approve", "primary", () => act("always", { id }, "The rule is in force."))),
  );
  rule.hidden = true;
  const facts = [
    ["Window", [card.app, card.window].filter(Boolean).join(" — ")],
    ["Dialog", card.dialog],
    ["About", [...card.selection.slice(0, 20), ...(card.selection[20] ? [`and ${card.selection.length - 20} more`] : [])].join("\n")],
    ["Why", card.reasons.map((it) => it[0].toUpperCase() + it.slice(1)).join("\n")],
  ];
  const article = el(
    "article",
    "card request",
    el(
      "div",
      "row",
      ...card.kinds.map((kind) => tag(kind, ["send", "unknown"].includes(kind) ? "warn" : "danger")),
      el("span", "soft grow", request.client, !request.connected && " (not connected now)"),
      el("span", "soft left"),
    ),
    el("h2", "", request.sentence),
    request.picture && marked(picture(`request-${id}`, "The window, with the target marked"), card.mark),
    card.detail && lines(card.detail, card.detail.startsWith("@@")),
    el("dl", "", ...facts.filter(([, text]) => text).flatMap(([name, text]) => [el("dt", "", name), el("dd", "", text)])),
    el("div", "row", approve, deny, reason, rules.length > 0 && button("Always allow…", "quiet", () => (rule.hidden = !rule.hidden))),
    rule,
  );
  article.tabIndex = 0;
  article.ariaLabel = request.sentence;
  // Only on a card that was chosen, so that typing meant for another window answers nothing.
  article.onkeydown = (event) => {
    if (event.target === article && !event.repeat && !event.ctrlKey && !event.metaKey) {
      ({ a: approve, d: deny })[event.key]?.click();
    }
  };
  return article;
}

/**
 * @param {HTMLElement} figure
 * @param {number[] | null} mark
 */
function marked(figure, mark) {
  if (mark) {
    const [left, top, width, height] = mark.map((share) => `${share * 100}%`);
    Object.assign(figure.appendChild(el("span", "mark")).style, { left, top, width, height });
  }
  return figure;
}

/**
 * @param {string} text
 * @param {boolean} isDiff
 */
function lines(text, isDiff) {
  /** @type {Record<string, string>} */
  const tones = isDiff ? { "+": "added", "-": "removed", "@": "hunk" } : {};
  return el("pre", "", ...text.split("\n").map((line) => el("span", tones[line[0]] ?? "", line)));
}

/** @param {Suggestion} suggested */
function suggestion({ app, config, warning }) {
  return el(
    "section",
    "card",
    el(
      "div",
      "row",
      el("div", "grow", el("h3", "", `Allow ${app}?`), el("p", "soft", "An agent tried to use it, and was refused.")),
      button("Allow", "", () => act("allow", { app, config }, `${app} is allowed.`)),
      button("No", "quiet", () => act("dismiss", { app, config })),
    ),
    warning && el("p", "warning", warning),
  );
}
