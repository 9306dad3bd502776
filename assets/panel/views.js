// The timeline, the running agents, and the registry.

import { act, api, button, el, empty, load, picture, show, tag } from "./common.js";

/**
 * @typedef {object} Call
 * @property {number} id
 * @property {string} time
 * @property {string} tool
 * @property {string} action
 * @property {string} label
 * @property {string} app
 * @property {string | null} verdict
 * @property {string | null} status
 * @property {string | null} answer How the request ended, if the call ended before it.
 * @property {number | null} duration
 * @property {string | null} undo
 * @property {string | null} request
 * @property {string | null} picture
 * @property {string[]} reasons
 *
 * @typedef {{task: string, client: string, calls: Call[]}} Task
 * @typedef {Record<string, {remaining: number, burst: number, per_minute: number}>} Budgets
 * @typedef {{id: string, clients: string[], profile: string, private: boolean, stop_key: string, budgets: Budgets}} Server
 * @typedef {{name: string, server: string | null, level: string, standing: string, calls: number}} Tool
 * @typedef {{name: string, state: string, problem?: string, protocol?: string}} Upstream
 * @typedef {{app: string, standing: string, titles: string[], warning: string | null}} App
 * @typedef {{config: string, id?: string, allowed: string[], open: App[], tools: Tool[], upstreams: Upstream[]}} Config
 * @typedef {[unknown, () => Element]} Part
 */

/**
 * @param {number} count
 * @param {string} noun
 */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @returns {Promise<(main: HTMLElement) => void>} */
export async function timeline() {
  /** @type {Task[]} */
  const tasks = await api("timeline");
  return (main) => {
    /** @type {Part[]} */
    const parts = tasks.map(({ task }) => [task, () => el("section", "card", el("div", "row"), el("ul", "list"))]);
    const none = () => empty("No calls yet", "Whatever an agent does through deskgate is listed here.");
    const cards = show(main, parts.length ? parts : [["no calls", none]]);
    tasks.forEach(({ task, client, calls }, at) => {
      const notices = calls.filter((call) => call.verdict === "notify").length;
      const questions = new Set(calls.flatMap((call) => call.request ?? [])).size;
      const summary = `${counted(calls.length, "call")} · ${counted(notices, "notice")} · ${counted(questions, "question")}`;
      cards[at].children[0].replaceChildren(el("h2", "", client), el("code", "soft grow", task), el("span", "soft", summary));
      show(cards[at].children[1], runs(calls).map((run) => [run, () => line(run)]));
    });
  };
}

/**
 * Calls in a row that are alike make one line.
 * @param {Call[]} calls
 */
function runs(calls) {
  const likeness = (/** @type {Call} */ it) => [it.tool, it.action, it.label, it.app, it.status, it.answer, it.verdict, it.undo].join();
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

/** @param {Call[]} run */
function line(run) {
  const [call] = run;
  const millis = run.reduce((sum, it) => sum + (it.duration ?? 0), 0);
  const action = ["call", ""].includes(call.action) ? call.tool : call.action;
  const key = run.find((it) => it.picture)?.picture;
  const details = el("details", "", el("summary", "", "Picture"));
  details.ontoggle = () => void (key && details.children.length === 1 && details.append(picture(key, "The window")));
  const status = call.answer === "used" ? "ok" : (call.answer ?? call.status ?? "unfinished");
  return el(
    "li",
    "",
    el("time", "", new Date(call.time).toLocaleTimeString([], { hour12: false })),
    el(
      "div",
      "grow",
      `${action} `,
      call.label && el("b", "", el("bdi", "", call.label)),
      el("span", "soft", call.app && ` in ${call.app}`, run.length > 1 && ` × ${run.length}`),
      (call.verdict === "ask" || call.verdict === "deny") && el("p", "soft", call.reasons.join("; ")),
      call.undo && el("p", "soft", el("code", "", `deskgate undo ${call.undo}`)),
    ),
    status !== "ok" && tag(status, ["pending", "unfinished"].includes(status) ? "warn" : "danger"),
    status === "ok" && call.verdict === "ask" && tag("approved", "good"),
    status === "ok" && call.verdict === "notify" && tag("notice", "accent"),
    el("span", "figure", millis < 1000 ? `${Math.round(millis)} ms` : `${(millis / 1000).toFixed(1)} s`),
    key && details,
  );
}

/**
 * @param {HTMLElement} main
 * @param {Server[]} servers
 */
export function showAgents(main, servers) {
  const frame = (/** @type {Server} */ server) =>
    el(
      "section",
      "card",
      el("div", "row"),
      el("div", "budgets"),
      server.private && el("figure", "whole", Object.assign(el("img", ""), { alt: "The private desktop" })),
      el("p", "soft", el("kbd", "", server.stop_key), " stops every agent, from any window."),
    );
  /** @type {Part[]} */
  const parts = servers.map((server) => [server.id, () => frame(server)]);
  const none = () => empty("No agent is connected", "Connect one with ", el("code", "", "deskgate install CLIENT"), ".");
  const cards = show(main, parts.length ? parts : [["no agents", none]]);
  servers.forEach((server, at) => {
    const [head, budgets] = cards[at].children;
    head.replaceChildren(el("h2", "grow", server.clients.join(", ") || "Waiting for its first call"), tag(server.profile));
    budgets.replaceChildren(
      ...Object.entries(server.budgets).map(([name, { remaining, burst, per_minute }]) =>
        el(
          "label",
          "",
          el("span", "row", el("span", "grow", name), el("span", "soft", `${remaining} of ${burst}, +${per_minute}/min`)),
          Object.assign(el("progress", ""), { max: burst, value: remaining }),
        ),
      ),
    );
    cards[at].querySelectorAll("img").forEach((image) => load(image, `server-${server.id}`));
  });
}

/** The tools that are ticked, each after its config. */
const chosen = new Set();

/** @returns {Promise<(main: HTMLElement) => void>} */
export async function registry() {
  /** @type {Config[]} */
  const configs = await api("registry");
  /** @type {(config: Config) => Part[]} */
  const parts = ({ config, id, open, allowed, tools, upstreams }) => [
    [[config, !id], () => el("p", "soft", `Changes go to ${config}.`, !id && " No server is running with it now.")],
    [[config, open, allowed], () => appsCard(config, open, allowed)],
    [[config, tools, upstreams, !id], () => toolsCard(config, tools, upstreams, Boolean(id))],
  ];
  return (main) => void show(main, configs.flatMap(parts));
}

/**
 * @param {string} config
 * @param {App[]} open
 * @param {string[]} allowed
 */
function appsCard(config, open, allowed) {
  const closed = allowed.filter((name) => !open.some(({ app }) => app === name));
  const all = [...open, ...closed.map((app) => ({ app, standing: "allowed", titles: ["not open"], warning: null }))];
  const row = (/** @type {App} */ { app, standing, titles, warning }) => {
    const allow = button("Allow", "", () => act("allow", { app, config }, `${app} is allowed.`));
    allow.ariaLabel = `Allow ${app}`;
    return el(
      "li",
      "",
      el("div", "grow", el("b", "", app), el("span", "soft", ` ${titles.join(" · ")}`), warning && el("p", "warning", warning)),
      standing === "observed" ? allow : tag(standing, standing === "allowed" ? "good" : ""),
    );
  };
  const list = all.length ? el("ul", "list", ...all.map(row)) : el("p", "soft", "No window is open, and no app is allowed.");
  return el("section", "card", el("h2", "", "Apps"), list);
}

/**
 * @param {string} config
 * @param {Tool[]} tools
 * @param {Upstream[]} upstreams
 * @param {boolean} isRunning
 */
function toolsCard(config, tools, upstreams, isRunning) {
  const card = el("section", "card", el("h2", "", "Tools"));
  const bulk = el("div", "row bulk");
  const ticked = () => tools.map(({ name }) => name).filter((name) => chosen.has(config + name));
  /** @type {(() => void)[]} */
  const boxes = [];
  const update = () => {
    const set = (/** @type {string} */ level) => {
      act("levels", { config, tools: ticked(), level }, `Set to ${level}. What a tool is known to do can still raise that.`);
      chosen.clear();
      update();
    };
    const levels = [["L1", "looks"], ["L2", "changes"], ["L3", "asks"]];
    bulk.replaceChildren(el("span", "grow", `Set ${counted(ticked().length, "tool")} to`), ...levels.map(([level, meaning]) => button(`${level} ${meaning}`, "", () => set(level))));
    bulk.hidden = ticked().length === 0;
    boxes.forEach((refresh) => refresh());
  };
  const box = (/** @type {Tool[]} */ group) => {
    const input = Object.assign(el("input", ""), { type: "checkbox", disabled: group.length === 0 });
    input.onchange = () => {
      group.forEach(({ name }) => (input.checked ? chosen.add(config + name) : chosen.delete(config + name)));
      update();
    };
    boxes.push(() => (input.checked = group.length > 0 && group.every(({ name }) => chosen.has(config + name))));
    return input;
  };
  const row = (/** @type {Tool} */ tool) =>
    el(
      "li",
      "",
      el("label", "grow", box([tool]), el("code", "", tool.name)),
      tool.standing !== "available" && tag(tool.standing, tool.standing === "held" ? "danger" : ""),
      tag(tool.level, { L1: "good", L2: "accent", L3: "danger" }[tool.level]),
      el("span", "figure", counted(tool.calls, "call")),
    );
  for (const upstream of [...upstreams, null]) {
    const own = tools.filter(({ server }) => server === (upstream?.name ?? null));
    const live = isRunning ? upstream : null;
    const head = el(
      "li",
      "",
      el("label", "grow", box(own), el("h3", "", upstream?.name ?? "Built in")),
      live && el("span", "soft", live.problem ?? live.protocol),
      live && tag(live.state, { up: "good", down: "danger" }[live.state]),
    );
    card.append(el("ul", "list", head, ...own.map(row)));
  }
  card.append(bulk);
  update();
  return card;
}
