// The running agents, and the registry.

import { act, api, button, counted, el, empty, load, show, tag } from "./common.js";

/**
 * @typedef {Record<string, {remaining: number, burst: number, per_minute: number}>} Budgets
 * @typedef {{id: string, clients: string[], http: boolean, upstreams: Upstream[], profile: string, private: boolean, stop_key: string, budgets: Budgets}} Server
 * @typedef {{name: string, server: string | null, level: string, standing: string, calls: number}} Tool
 * @typedef {{name: string, state: string, problem?: string, protocol?: string}} Upstream
 * @typedef {{app: string, standing: string, titles: string[], warning: string | null}} App
 * @typedef {{text: string, sentence: string}} Rule
 * @typedef {{clients: string[], upstreams: Upstream[]}} Copies
 * @typedef {{config: string, servers?: Copies[], allowed: string[], written: string[], open: App[], rules: Rule[], tools: Tool[], upstreams: Upstream[]}} Config
 * @typedef {import("./common.js").Part} Part
 */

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
      el("div", ""),
      el("div", "budgets"),
      server.private && el("figure", "whole", Object.assign(el("img", ""), { alt: "The private desktop" })),
      el("p", "soft", el("kbd", "", server.stop_key), " stops every agent, from any window."),
    );
  /** @type {Part[]} */
  const parts = servers.map((server) => [server.id, () => frame(server)]);
  const none = () => empty("No agent is connected", "Connect one with ", el("code", "", "deskgate install CLIENT"), ".");
  const cards = show(main, parts.length ? parts : [["no agents", none]]);
  servers.forEach((server, at) => {
    const [head, down, budgets] = cards[at].children;
    const nobody = server.http ? "No agent has called in the last five minutes" : "No agent has greeted it yet";
    head.replaceChildren(el("h2", "grow", server.clients.join(", ") || nobody), tag(server.profile));
    down.replaceChildren(...server.upstreams.filter(({ state }) => state === "down").map((it) => el("p", "warning", `${it.name} is down: ${it.problem}`)));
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
  const parts = ({ config, servers = [], open, allowed, written, rules, tools, upstreams }) => [
    [[config, servers.length], () => el("p", "soft", `Changes go to ${config}.`, !servers.length && " No server is running with it now.")],
    [[config, open, allowed, written], () => appsCard(config, open, allowed, written)],
    [[config, "rules", rules], () => rulesCard(config, rules)],
    [[config, tools, upstreams, servers], () => toolsCard(config, tools, upstreams, servers)],
  ];
  return (main) => void show(main, configs.flatMap(parts));
}

/**
 * @param {string} config
 * @param {App[]} open
 * @param {string[]} allowed
 * @param {string[]} written Those that the config allows, and not a flag.
 */
function appsCard(config, open, allowed, written) {
  const closed = allowed.filter((name) => !open.some(({ app }) => app === name));
  const all = [...open, ...closed.map((app) => ({ app, standing: "allowed", titles: ["not open"], warning: null }))];
  const row = (/** @type {App} */ { app, standing, titles, warning }) => {
    const allow = button("Allow", "answer", () => act("allow", { app, config }, `${app} is allowed.`));
    const remove = button("Remove", "answer quiet", () => act("disallow", { app, config }, `${app} is off the list.`));
    [allow.ariaLabel, remove.ariaLabel] = [`Allow ${app}`, `Remove ${app}`];
    return el(
      "li",
      "",
      el("div", "grow", el("b", "", app), el("span", "soft", ` ${titles.join(" · ")}`), warning && el("p", "warning", warning)),
      written.includes(app) && remove,
      standing === "observed" ? allow : tag(standing, standing === "allowed" ? "good" : ""),
    );
  };
  const list = all.length ? el("ul", "list", ...all.map(row)) : el("p", "soft", "No window is open, and no app is allowed.");
  return el("section", "card", el("h2", "", "Apps"), list);
}

/**
 * @param {string} config
 * @param {Rule[]} rules
 */
function rulesCard(config, rules) {
  const row = (/** @type {Rule} */ { text, sentence }) => {
    const remove = button("Remove", "answer quiet", () => act("remove-rule", { rule: text, config }, "The rule is gone."));
    return el("li", "", el("div", "grow", el("p", "", sentence), el("code", "soft", text)), Object.assign(remove, { ariaLabel: "Remove the rule" }));
  };
  return el("section", "card", el("h2", "", "Rules"), rules.length ? el("ul", "list", ...rules.map(row)) : el("p", "soft", "The config has none of its own."));
}

/**
 * How an upstream is, for each group of agents whose copies of it are alike.
 * @param {string} name
 * @param {Copies[]} servers
 */
function health(name, servers) {
  const copies = servers.flatMap(({ clients, upstreams }) => upstreams.filter((it) => it.name === name).map((it) => ({ ...it, clients })));
  const states = [...new Set(copies.map(({ state }) => state))];
  return states.flatMap((state) => {
    const alike = copies.filter((it) => it.state === state);
    const whose = states.length > 1 ? ` for ${alike.flatMap(({ clients }) => clients).join(", ")}` : "";
    return [el("span", "soft", alike[0].problem ?? alike[0].protocol), tag(state + whose, { up: "good", down: "danger" }[state])];
  });
}

/**
 * @param {string} config
 * @param {Tool[]} tools
 * @param {Upstream[]} upstreams
 * @param {Copies[]} servers
 */
function toolsCard(config, tools, upstreams, servers) {
  const card = el("section", "card", el("h2", "", "Tools"));
  const bulk = el("div", "row bulk stuck");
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
    bulk.replaceChildren(el("span", "grow", `Set ${counted(ticked().length, "tool")} to`), ...levels.map(([level, meaning]) => button(`${level} ${meaning}`, "answer", () => set(level))));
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
    const head = el(
      "li",
      "",
      el("label", "grow", box(own), el("h3", "", upstream?.name ?? "Built in")),
      ...(upstream ? health(upstream.name, servers) : []),
    );
    card.append(el("ul", "list", head, ...own.map(row)));
  }
  card.append(bulk);
  update();
  return card;
}
