// The part of deskgate that runs in GNOME Shell. It reports windows and sends input, and decides nothing.
//
// Each request and each answer is one line of JSON, on a socket that sandboxed apps cannot see.
import Clutter from "gi://Clutter";
import Gio from "gi://Gio";
import GLib from "gi://GLib";
import Meta from "gi://Meta";
import Mtk from "gi://Mtk";
import Shell from "gi://Shell";
import St from "gi://St";
import { Extension } from "resource:///org/gnome/shell/extensions/extension.js";
import { getKeyboardManager } from "resource:///org/gnome/shell/misc/keyboardManager.js";
import * as Main from "resource:///org/gnome/shell/ui/main.js";

Gio._promisify(Gio.DataInputStream.prototype, "read_line_async");
Gio._promisify(Gio.OutputStream.prototype, "splice_async");
Gio._promisify(Shell.Screenshot, "composite_to_stream");

const VERSION = 1;
const Event = Clutter.EventType;
const Type = Meta.WindowType;
const KINDS = new Map([
  [Type.NORMAL, "normal"],
  [Type.UTILITY, "normal"],
  [Type.DIALOG, "dialog"],
  [Type.MODAL_DIALOG, "dialog"],
  [Type.DESKTOP, "furniture"],
  [Type.DOCK, "furniture"],
  [Type.TOOLTIP, "passive"],
  [Type.NOTIFICATION, "passive"],
  [Type.DND, "passive"],
]);
/** From the kernel's numbers to Clutter's. */
const BUTTONS = new Map([[0x110, 1], [0x112, 2], [0x111, 3]]);
const SELECTIONS = [Meta.SelectionType.SELECTION_CLIPBOARD, Meta.SelectionType.SELECTION_PRIMARY];
/** Control, Alt and Super. */
const COMMAND = 0b100_1100;
/** In microseconds: how long the input thread may take to hand an event back. */
const PATIENCE = 500_000;

/** @param {GObject} rect */
const edges = (rect) => [rect.x, rect.y, rect.width, rect.height];

/** @returns {boolean} Whether the Shell has all input: in the overview, a menu, a prompt, or while a window is moved. */
const isTaken = () =>
  Main.modalCount > 0 ||
  Main.overview.visible ||
  global.display.is_grabbed() ||
  global.stage.get_grab_actor() instanceof St.Widget;

/** @returns {number | null} The window that gets keys. */
function focus() {
  const isOwn = isTaken() || global.stage.get_key_focus() instanceof St.Widget;
  return isOwn ? null : (global.display.focus_window?.get_id() ?? null);
}

/** @param {number} id */
const find = (id) => global.display.list_all_windows().find((/** @type {GObject} */ window) => window.get_id() === id);

/**
 * @param {number[] | null} at
 * @returns {number | null} The window that gets a click there.
 */
function under(at) {
  let actor = at && !isTaken() ? global.stage.get_actor_at_pos(Clutter.PickMode.REACTIVE, at[0], at[1]) : null;
  while (actor && !(actor instanceof Meta.WindowActor)) actor = actor.get_parent();
  return actor?.meta_window?.get_id() ?? null;
}

/** @param {GObject} actor */
function describe(actor) {
  const window = actor.meta_window;
  const drawn = actor.get_transformed_extents();
  const isMoving = actor.is_scaled() || actor.translation_x !== 0 || actor.translation_y !== 0 || actor.is_destroyed();
  const [frame, isX11] = [window.get_frame_rect(), window.get_client_type() === Meta.WindowClientType.X11];
  const kind = KINDS.get(window.window_type) ?? "popup";
  return {
    id: window.get_id(),
    pid: window.get_pid(),
    title: window.title ?? "",
    class: window.get_wm_class() ?? "",
    kind: kind === "normal" && window.get_transient_for() ? "dialog" : kind,
    shown: actor.visible && !actor.is_destroyed(),
    frame: edges(frame),
    bounds: edges(isX11 && window.decorated ? window.frame_rect_to_client_rect(frame) : frame),
    surface: isX11 ? null : edges(window.get_buffer_rect()),
    drawn: actor.visible ? [drawn.get_x(), drawn.get_y(), drawn.get_width(), drawn.get_height()] : null,
    opaque: actor.get_paint_opacity() === 255 && !isMoving,
    // The overview, the window switcher and some animations show a window in a second place.
    roams: actor.has_mapped_clones() || isMoving,
  };
}

/** Whether the event that is being handled is a deskgate's. */
let isInjected = false;
/** @type {number[]} When each of the selections was last filled, as far as is known. */
let copied = [];

/**
 * Handles the events that are queued, up to the one that has just been sent, so that no app is heard in between.
 * @param {GObject} type
 */
function deliver(type) {
  // IBus would hand a key back later, to whichever window has the focus then, and could turn it into another.
  const source = Main.inputMethod._currentSource;
  Main.inputMethod._currentSource = null;
  try {
    for (const end = GLib.get_monotonic_time() + PATIENCE; GLib.get_monotonic_time() < end; ) {
      const event = Clutter.event_get();
      if (!event) continue;
      isInjected = type === Event.IM_COMMIT || (event.get_source_device()?.get_device_name() ?? "").startsWith("Virtual");
      global.stage.handle_event(event);
      // A notch of the wheel is a smooth event and then a stepped one.
      const isFirstHalf = type === Event.SCROLL && event.type() === type && !event.is_pointer_emulated();
      if (isInjected && event.type() === type && !isFirstHalf) return;
    }
  } finally {
    [isInjected, Main.inputMethod._currentSource] = [false, source];
  }
}

/** One deskgate. Whatever it holds down is let go when its connection ends. */
class Client {
  /** @param {GObject} connection */
  constructor(connection) {
    const seat = (global.stage.context?.get_backend() ?? Clutter.get_default_backend()).get_default_seat();
    this.connection = connection;
    this.pointer = seat.create_virtual_device(Clutter.InputDeviceType.POINTER_DEVICE);
    this.keyboard = seat.create_virtual_device(Clutter.InputDeviceType.KEYBOARD_DEVICE);
    /** @type {Touch[]} The person's input that has not been asked for yet. */
    this.touches = [];
    this.watch = 0;
    /** @type {(nothing?: void) => void} */
    this.wake = () => {};
  }

  /** @param {GObject} cancel */
  async serve(cancel) {
    const lines = new Gio.DataInputStream({ baseStream: this.connection.inputStream });
    const ending = cancel.connect(() => this.wake());
    try {
      for (;;) {
        const [line] = await lines.read_line_async(GLib.PRIORITY_DEFAULT, cancel);
        if (!line?.length) break;
        const [[name, details]] = Object.entries(JSON.parse(new TextDecoder().decode(line)));
        await this.say(await /** @type {GObject} */ (this)[`on_${name}`](details, cancel), cancel);
      }
    } finally {
      [this.pointer, this.keyboard].forEach((device) => device.run_dispose());
      if (this.watch) global.backend.get_core_idle_monitor().remove_watch(this.watch);
      cancel.disconnect(ending);
      this.connection.socket.close();
    }
  }

  /**
   * @param {GObject} answer JSON, or a picture, which follows its length.
   * @param {GObject} cancel
   */
  async say(answer, cancel) {
    const isPicture = answer instanceof GLib.Bytes;
    const source = new Gio.MemoryInputStream();
    source.add_bytes(new TextEncoder().encode(`${JSON.stringify(isPicture ? answer.get_size() : (answer ?? null))}\n`));
    if (isPicture) source.add_bytes(answer);
    await this.connection.outputStream.splice_async(source, 0, GLib.PRIORITY_DEFAULT, cancel);
  }

  on_version() {
    return VERSION;
  }

  /** @param {number[] | null} at */
  on_survey(at) {
    const [x, y, modifiers] = global.get_pointer();
    /** @type {GObject[]} */
    const actors = global.get_window_actors().filter((/** @type {GObject} */ actor) => actor.meta_window);
    return {
      windows: actors.map(describe),
      monitors: Main.layoutManager.monitors.map(edges),
      focus: focus(),
      under: under(at),
      grabbed: actors.some((actor) => !KINDS.has(actor.meta_window.window_type)) && !!global.stage.get_grab_actor(),
      pointer: [x, y],
      modifiers,
    };
  }

  /** @returns {number[]} Which of the keymap's layouts is in use, and the modifiers. */
  on_layout() {
    return [getKeyboardManager().currentLayout?.groupIndex ?? 0, global.get_pointer()[2]];
  }

  on_takes_text() {
    return !!Main.inputMethod.currentFocus;
  }

  /** @param {number[]} key A keycode and modifiers. */
  on_is_taken([keycode, modifiers]) {
    return global.display.get_keybinding_action(keycode, modifiers) !== Meta.KeyBindingAction.NONE;
  }

  /**
   * Says one picture for each strip of an area.
   * @param {number[]} area With the height of a strip.
   * @param {GObject} cancel
   */
  async on_capture([x, y, width, height, strip], cancel) {
    const [rect, flags] = [new Mtk.Rectangle({ x, y, width, height }), Clutter.PaintFlag.NO_CURSORS];
    const texture = global.stage.paint_to_content(rect, 1, flags).get_texture();
    const strips = Array.from({ length: Math.ceil(height / strip) }, async (_, nth) => {
      const [png, top] = [Gio.MemoryOutputStream.new_resizable(), nth * strip];
      await Shell.Screenshot.composite_to_stream(texture, 0, top, width, Math.min(strip, height - top), 1, null, 0, 0, 1, png);
      png.close(null);
      return png.steal_as_bytes();
    });
    for (const png of strips) await this.say(await png, cancel);
  }

  on_copies() {
    return SELECTIONS.map((type, nth) => (global.display.get_selection().get_mimetypes(type).length ? copied[nth] : null));
  }

  /** @param {number} id */
  on_activate(id) {
    // Whatever of the Shell's is open is the person's, but the overview is open after every login.
    if (Main.modalCount === Number(Main.overview.visible) && find(id)) Main.activateWindow(find(id));
  }

  /** @param {[number, number[] | null]} wish */
  on_place([id, to]) {
    const window = find(id);
    window?.[to ? "unmaximize" : "maximize"](Meta.MaximizeFlags.BOTH);
    if (to) window?.move_resize_frame(true, ...to);
  }

  /**
   * Checks where the input would go and sends it, in one turn of the compositor.
   * @param {{expected: {at: number[] | null, under: number | null, focus: number | null} | null, input: Input[]}} order
   */
  on_send({ expected, input }) {
    if (expected && (under(expected.at) !== expected.under || ![null, focus()].includes(expected.focus))) return "changed";
    if (input.some((one) => one.text) && !this.on_takes_text()) return "no text";
    input.forEach((one) => this.carryOut(one));
    // Text goes out when the compositor is next idle.
    if (!input.some((one) => one.text)) return "sent";
    return new Promise((resolve) => GLib.idle_add(GLib.PRIORITY_DEFAULT_IDLE, () => void resolve("sent")));
  }

  /** @param {Input} input */
  carryOut({ move, button, wheel, key, text }) {
    const [now, Way] = [GLib.get_monotonic_time(), Clutter.ScrollDirection];
    if (move) {
      this.pointer.notify_absolute_motion(now, ...move);
      deliver(Event.MOTION);
    } else if (button) {
      this.pointer.notify_button(now, BUTTONS.get(button[0]), Number(button[1]));
      deliver(button[1] ? Event.BUTTON_PRESS : Event.BUTTON_RELEASE);
    } else if (wheel) {
      const way = wheel[0] ? (wheel[0] > 0 ? Way.RIGHT : Way.LEFT) : wheel[1] > 0 ? Way.DOWN : Way.UP;
      this.pointer.notify_discrete_scroll(now, way, Clutter.ScrollSource.WHEEL);
      deliver(Event.SCROLL);
    } else if (key) {
      this.keyboard.notify_key(now, key[0], Number(key[1]));
      deliver(key[1] ? Event.KEY_PRESS : Event.KEY_RELEASE);
    } else {
      Main.inputMethod.commit(text);
      deliver(Event.IM_COMMIT);
    }
  }

  /** @returns {Promise<Touch | undefined>} The person's next input. It names a key only if that is no text. */
  async on_listen() {
    const hear = () => {
      this.watch = global.backend.get_core_idle_monitor().add_user_active_watch(hear);
      const event = isInjected ? null : Clutter.get_current_event();
      if (!event || event.get_flags() & Clutter.EventFlags.FLAG_REPEATED) return;
      const [key, button] = [event.type() === Event.KEY_PRESS, event.type() === Event.BUTTON_PRESS];
      const isCommand = key && (event.get_state() & COMMAND || !event.get_key_unicode() || event.get_key_unicode() < " ");
      if (key || button || !this.touches.length) {
        this.touches.push({ key, button, chord: isCommand ? [event.get_key_symbol(), event.get_state()] : null });
      }
      this.wake();
    };
    this.watch ||= global.backend.get_core_idle_monitor().add_user_active_watch(hear);
    if (!this.touches.length) await new Promise((resolve) => (this.wake = resolve));
    return this.touches.shift();
  }
}

/**
 * @param {GObject} connection
 * @returns {boolean} Whether the kernel says that the program at the other end is deskgate, outside any Flatpak.
 */
function isDeskgate(connection) {
  const process = `/proc/${connection.socket.get_credentials().get_unix_pid()}`;
  const isBoxed = GLib.file_test(`${process}/root/.flatpak-info`, GLib.FileTest.EXISTS);
  return !isBoxed && /\/deskgate( \(deleted\))?$/.test(GLib.file_read_link(`${process}/exe`));
}

export default class Deskgate extends Extension {
  enable() {
    this.socket = `${GLib.get_user_runtime_dir()}/${GLib.getenv("WAYLAND_DISPLAY")}.deskgate`;
    GLib.unlink(this.socket);
    copied = SELECTIONS.map(() => GLib.get_monotonic_time());
    this.copying = global.display.get_selection().connect("owner-changed", (/** @type {GObject} */ _, /** @type {GObject} */ type) => {
      if (SELECTIONS.includes(type)) copied[SELECTIONS.indexOf(type)] = GLib.get_monotonic_time();
    });
    this.cancel = new Gio.Cancellable();
    this.service = new Gio.SocketService();
    const address = Gio.UnixSocketAddress.new(this.socket);
    this.service.add_address(address, Gio.SocketType.STREAM, Gio.SocketProtocol.DEFAULT, null);
    this.service.connect("incoming", (/** @type {GObject} */ _, /** @type {GObject} */ connection) => {
      // A connection that breaks is how every deskgate ends.
      const complain = (/** @type {unknown} */ error) => error instanceof GLib.Error || console.error(error);
      if (isDeskgate(connection)) new Client(connection).serve(this.cancel).catch(complain);
      else connection.socket.close();
      return true;
    });
  }

  /** GNOME also does this when the screen is locked. */
  disable() {
    global.display.get_selection().disconnect(this.copying);
    this.cancel.cancel();
    this.service.close();
    GLib.unlink(this.socket);
  }
}
