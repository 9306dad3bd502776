// The requests that wait, and the apps that an agent was refused.

import { lines } from "./changes.js";
import { act, button, el, empty, picture, show, tag } from "./common.js";
import { unsettle } from "./settling.js";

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
 * @property {boolean} [abandoned]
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
 * @property {string[]} allows
 * @property {Card} card
 *
 * @typedef {{app: string, config: string, warning: string | null}} Suggestion
 * @typedef {import("./common.js").Part} Part
 */

/**
 * The cards that are shown, by the id of their request.
 * @type {Map<string, HTMLElement>}
 */
const cards = new Map();

/**
 * @param {HTMLElement} view
 * @param {{requests: Waiting[], approved: Waiting[], suggestions: Suggestion[], now: number, problem?: string}} state
 */
export function showRequests(view, { requests, approved, suggestions, now, problem }) {
  const chosen = [...cards.values()].findIndex((it) => it.contains(document.activeElement));
  requests.forEach((request) => cards.has(request.id) || cards.set(request.id, card(request)));
  for (const [id, article] of cards) {
    const request = requests.find((it) => it.id === id);
    // While a reason is being typed, its card stays, or the next letters would be shortcuts.
    const isTyping = article.querySelector("input") === document.activeElement && !article.dataset.answered;
    if (request || isTyping) {
      update(article, request, now);
    } else {
      cards.delete(id);
    }
  }
  /** @type {Part[]} */
  const parts = [...cards].map(([id, article]) => [id, () => article]);
  show(view, [
    ...(parts.length || problem ? parts : [/** @type {Part} */ (["none", nothing])]),
    ...approved.map((it) => /** @type {Part} */ ([[it.id, absence(it)], () => unused(it)])),
    ...suggestions.map((it) => /** @type {Part} */ ([it, () => suggestion(it)])),
  ]);
  if (chosen >= 0 && document.activeElement === document.body) {
    unsettle();
    [...cards.values()].at(Math.min(chosen, cards.size - 1))?.focus({ preventScroll: true });
  }
}

/** @param {Waiting} request */
function absence({ card, connected }) {
  return card.abandoned ? " has left, so this will not run" : connected ? "" : " is not connected now";
}

/**
 * @param {HTMLElement} article
 * @param {Waiting | undefined} request
 * @param {number} now
 */
function update(article, request, now) {
  const seconds = Math.max(0, Math.round(((request?.expires ?? 0) - now) / 1000));
  const left = seconds < 90 ? `${seconds} s left` : `${Math.round(seconds / 60)} min left`;
  article.querySelector(".left")?.replaceChildren(request ? left : "No longer waiting");
  article.querySelector(".absence")?.replaceChildren(request ? absence(request) : "");
  article.querySelectorAll("button").forEach((it) => (it.disabled = !request));
}

/** @param {Waiting} request */
function unused(request) {
  const about = el("p", "soft", `Approved, and not yet run. ${request.client}${absence(request) || " has to come back for it"}.`);
  const back = button("Take back", "answer", () => act("deny", { id: request.id }, "Taken back."));
  return el("section", "card", el("div", "row", el("div", "grow", el("h3", "", request.sentence), about), back));
}

function nothing() {
  const key = (/** @type {string} */ name) => el("kbd", "", name);
  return empty(
    "Nothing is waiting",
    "A request appears here when an agent wants to do something that is hard to take back. ",
    ...[key("j"), " and ", key("k"), " choose one, ", key("a"), " approves it and ", key("d"), " denies it."],
  );
}

/** @param {Waiting} request */
function card(request) {
  const { id, card, rules, allows } = request;
  const reason = Object.assign(el("input", "grow"), { type: "text", placeholder: "Why not? (optional)", size: 16 });
  reason.ariaLabel = "A reason for the agent";
  /** @type {(route: string, done?: string) => () => void} */
  const answer = (route, done) => () => {
    article.dataset.answered = route;
    act(route, { id, reason: reason.value }, done);
  };
  const [approve, deny] = [button("Approve", "answer primary", answer("approve")), button("Deny", "answer", answer("deny", "Denied."))];
  reason.oninput = () => delete article.dataset.answered;
  reason.onkeydown = (event) => void (event.key === "Enter" && !event.isComposing && answer("deny", "Denied.")());

  const rule = el(
    "div",
    "rule",
    ...allows.map((sentence) => el("p", "", sentence)),
    el("p", "soft", `This adds to the ${rules.length ? "rules" : "apps"} in ${card.config}, and the Registry can take it back.`),
    rules.length > 0 && lines(rules.map((text) => `- ${text}`).join("\n"), false),
    el("div", "row", button("Add and approve", "answer primary", answer("always", "The rule is in force."))),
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
      el("span", "soft grow", request.client, el("span", "absence warning")),
      el("span", "soft left"),
    ),
    el("h2", "", request.sentence),
    request.picture && marked(picture(`request-${id}`, "The window, with the target marked"), card.mark),
    card.detail && lines(card.detail, card.detail.startsWith("@@")),
    el("dl", "", ...facts.filter(([, text]) => text).flatMap(([name, text]) => [el("dt", "", name), el("dd", "", text)])),
    el("div", "row stuck", approve, deny, reason, allows.length > 0 && button("Always allow…", "quiet", () => (rule.hidden = !rule.hidden))),
    rule,
  );
  article.tabIndex = 0;
  article.ariaLabel = request.sentence;
  // Only on a card that was chosen, so that typing meant for another window answers nothing.
  article.onkeydown = (event) => {
    if (event.target !== reason && !event.repeat && !event.ctrlKey && !event.metaKey) {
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

/** @param {Suggestion} suggested */
function suggestion({ app, config, warning }) {
  return el(
    "section",
    "card",
    el(
      "div",
      "row",
      el("div", "grow", el("h3", "", `Allow ${app}?`), el("p", "soft", "An agent tried to use it, and was refused.")),
      button("Allow", "answer", () => act("allow", { app, config }, `${app} is allowed.`)),
      button("No", "answer quiet", () => act("dismiss", { app, config })),
    ),
    warning && el("p", "warning", warning),
  );
}
