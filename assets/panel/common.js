// What all views use: the server's routes, and elements that can hold nothing but text.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {[unknown, () => Element]} Part */

const TOKEN = "deskgate-token";
/**
 * How long these routes may take until the panel counts as frozen.
 * @type {Record<string, number | undefined>}
 */
const PATIENCE = { tick: 1500, state: 2000, stop: 2000, undo: 3_600_000, changes: 60_000 };

/**
 * @param {string} route
 * @param {object} body
 */
async function post(route, body) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const signal = AbortSignal.timeout(PATIENCE[route] ?? 8000);
  const response = await fetch(`api/${route}`, { method: "POST", headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error(signal.aborted ? "This page has lost touch with deskgate." : "This panel has ended. Run `deskgate panel` to open a new one.");
  });
  if (!response.ok) {
    throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  }
  return response;
}

/**
 * @param {string} route
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function api(route, body = {}) {
  return (await post(route, body)).json();
}

/** Changes the link's ticket for the token. If the ticket has been used, this browser may have the token already. */
export async function enter() {
  const ticket = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  if (ticket) {
    await api("enter", { ticket }).then(({ token }) => localStorage.setItem(TOKEN, token), () => {});
  }
}

/**
 * Does something, says how it went, and has the page look again.
 * @param {string} route
 * @param {object} body
 * @param {string} [done] Unless the server has words for it.
 * @param {string} [advice] For when it fails.
 */
export async function act(route, body, done = "", advice = "") {
  const [message, lasts] = await api(route, body).then(
    ({ warning, message }) => [warning ?? message ?? done, warning ? 60_000 : 5000],
    (/** @type {Error} */ error) => [`${error.message} ${advice}`, 15_000],
  );
  const toast = byId("toast");
  toast.textContent = message;
  toast.hidden = !message;
  setTimeout(() => (toast.hidden ||= toast.textContent === message), lasts);
  dispatchEvent(new Event("acted"));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...Child} children
 */
export function el(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  element.append(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/**
 * @param {string} label
 * @param {string} classes
 * @param {() => unknown} onclick
 */
export function button(label, classes, onclick) {
  return Object.assign(el("button", classes, label), { type: "button", onclick });
}

/**
 * @param {string} text
 * @param {string} [tone]
 */
export function tag(text, tone = "") {
  return el("span", `tag ${tone}`, text.replaceAll("_", " "));
}

/**
 * @param {string} title
 * @param {...Child} more
 */
export function empty(title, ...more) {
  return el("div", "empty", el("h2", "", title), el("p", "", ...more));
}

/**
 * Pictures need the token too, so they are fetched and not linked.
 * @param {HTMLImageElement} image
 * @param {string} key
 */
export async function load(image, key) {
  const blob = await post("picture", { key }).then((response) => response.blob(), () => null);
  if (blob) {
    image.onload = () => URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(blob);
  }
}

/**
 * @param {string} key
 * @param {string} alt
 */
export function picture(key, alt) {
  const image = Object.assign(el("img", ""), { alt });
  load(image, key);
  return el("figure", "", image);
}

/** @type {WeakMap<Element, string>} */
const keys = new WeakMap();

/**
 * Makes `parent` show one child for each key. A child whose key stays is left alone, with its focus and its input.
 * @param {Element} parent
 * @param {Part[]} wanted
 */
export function show(parent, wanted) {
  const present = new Map([...parent.children].map((child) => [keys.get(child), child]));
  const children = wanted.map(([data, make]) => {
    const key = JSON.stringify(data);
    const child = present.get(key) ?? make();
    keys.set(child, key);
    return child;
  });
  [...parent.children].filter((child) => !children.includes(child)).forEach((child) => child.remove());
  children.forEach((child, at) => parent.children[at] === child || parent.insertBefore(child, parent.children[at] ?? null));
  return children;
}
