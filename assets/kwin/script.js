// The part of deskgate that runs in KWin. It reports windows to the one deskgate that has loaded it, and decides nothing.

/** These show all windows at once, and take all input. */
const OVERVIEWS = ["overview", "windowview", "desktopgrid", "cube", "tileseditor"];
/** These show a window away from its place for a moment. */
const ANIMATIONS = ["slide", "squash", "magiclamp", "windowaperture", "maximize", "fullscreen", "zoom", "magnifier", "fadedesktop"];
/** These draw a window that says that it is opaque with what is behind it showing. */
const BLENDINGS = ["scale", "fade", "glide", "fadingpopups", "translucency"];
/** In milliseconds. A call on the bus times out after 25 s. */
const LASTS = 20000;
/** How long a window that has closed may still be fading out. */
const FADING = 600;

/** @type {{told: ReturnType<typeof describe>, until: number}[]} */
let closed = [];

/** @param {KWinRect} rect */
const edges = (rect) => [rect.x, rect.y, rect.width, rect.height];

/** @param {KWinWindow} window */
const idOf = (window) => parseInt(String(window.internalId).replace(/[{-]/g, "").slice(0, 12), 16);

/** @param {KWinWindow} window Whether it is the window switcher, or a menu of KWin's. */
const isOwn = (window) => String(window).includes("InternalWindow") && !window.hidden && kindOf(window) !== "passive";

/** @param {KWinWindow | null | undefined} window */
const appsOwn = (window) => (window && !window.deleted ? idOf(window) : null);

/** @param {KWinWindow} window */
function kindOf(window) {
  if (window.tooltip || window.notification || window.criticalNotification || window.onScreenDisplay) return "passive";
  if (window.dndIcon || window.outline) return "passive";
  if (window.dock || window.desktopWindow) return "furniture";
  if (window.popupWindow || window.popupMenu || window.dropdownMenu || window.comboBox) return "popup";
  return window.transient || window.dialog ? "dialog" : "normal";
}

/**
 * @param {KWinWindow} window
 * @param {boolean} roams
 */
function describe(window, roams) {
  const isHere =
    (window.desktops.length === 0 || window.desktops.includes(workspace.currentDesktop)) &&
    (window.activities.length === 0 || window.activities.includes(workspace.currentActivity));
  const shown = isHere && !window.minimized && !window.hidden && !window.deleted;
  return {
    id: idOf(window),
    pid: window.pid,
    title: window.caption,
    class: window.resourceClass,
    kind: kindOf(window),
    shown,
    frame: edges(window.frameGeometry),
    bounds: edges(window.clientGeometry),
    surface: String(window).includes("X11") ? null : edges(window.bufferGeometry),
    drawn: shown ? edges(window.frameGeometry) : null,
    opaque: window.opacity === 1 && !BLENDINGS.some(isActive),
    roams,
  };
}

/** @param {number} id */
const find = (id) => workspace.stackingOrder.find((window) => idOf(window) === id);

const answers = {
  /** @param {number[] | null} at */
  survey(at) {
    const all = workspace.stackingOrder;
    const isLocked = all.some((window) => window.resourceClass.includes("kscreenlocker"));
    const isTaken = isLocked || all.some((it) => isOwn(it) || it.move || it.resize) || OVERVIEWS.some(isActive);
    const roams = all.some(isOwn) || OVERVIEWS.concat(ANIMATIONS).some(isActive);
    const windows = all.map((window) => describe(window, roams));
    closed = closed.filter((window) => window.until > Date.now());
    return {
      windows: windows.concat(closed.map((window) => window.told)),
      monitors: workspace.screens.map((screen) => edges(screen.geometry)),
      focus: isTaken ? null : appsOwn(workspace.activeWindow),
      under: at && !isTaken ? appsOwn(workspace.windowAt({ x: at[0], y: at[1] }, 1)[0]) : null,
      grabbed: windows.some((window) => window.kind === "popup" && window.shown),
      pointer: [workspace.cursorPos.x, workspace.cursorPos.y],
      modifiers: 0,
    };
  },

  /** @param {number} id */
  activate(id) {
    const window = find(id);
    if (window) workspace.activeWindow = window;
  },

  /** @param {[number, number[] | null]} wish */
  place([id, to]) {
    const window = find(id);
    if (window) window.setMaximize(!to, !to);
    if (window && to) window.frameGeometry = { x: to[0], y: to[1], width: to[2], height: to[3] };
  },
};

/** @param {string} effect */
function isActive(effect) {
  return workspace.isEffectActive(effect);
}

/**
 * deskgate adds the call of this.
 * @param {string} owner Its name on the bus.
 * @param {string} name This script's name.
 */
// eslint-disable-next-line no-unused-vars
function serve(owner, name) {
  const timer = new QTimer();
  timer.timeout.connect(() => callDBus("org.kde.KWin", "/Scripting", "org.kde.kwin.Scripting", "unloadScript", name));
  workspace.windowRemoved.connect((window) => {
    const told = Object.assign(describe(window, false), { id: 0, kind: "passive", shown: false, drawn: edges(window.frameGeometry) });
    closed.push({ told, until: Date.now() + FADING });
  });
  /** @param {unknown} answer */
  const next = (answer) => {
    timer.start(LASTS);
    callDBus(owner, "/", "local.deskgate", "Next", JSON.stringify(answer ?? null), (request) => {
      const [[question, details]] = Object.entries(JSON.parse(request));
      next(Reflect.get(answers, question)(details));
    });
  };
  next(null);
}
