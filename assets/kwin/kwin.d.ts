// What the script uses of KWin's scripting API.

interface KWinRect { x: number; y: number; width: number; height: number }

type KWinFlag =
  | "comboBox" | "criticalNotification" | "deleted" | "desktopWindow" | "dialog" | "dndIcon" | "dock" | "dropdownMenu"
  | "hidden" | "minimized" | "move" | "notification" | "onScreenDisplay" | "outline" | "popupMenu" | "popupWindow"
  | "resize" | "tooltip" | "transient";

interface KWinWindow extends Record<KWinFlag, boolean>, Record<`${"frame" | "client" | "buffer"}Geometry`, KWinRect> {
  internalId: object;
  pid: number;
  caption: string;
  resourceClass: string;
  opacity: number;
  desktops: object[];
  activities: string[];
  setMaximize(vertically: boolean, horizontally: boolean): void;
}

declare const workspace: {
  stackingOrder: KWinWindow[];
  activeWindow: KWinWindow | null;
  screens: { geometry: KWinRect }[];
  cursorPos: { x: number; y: number };
  currentDesktop: object;
  currentActivity: string;
  windowRemoved: { connect(slot: (window: KWinWindow) => void): void };
  windowAt(point: { x: number; y: number }, count: number): KWinWindow[];
  isEffectActive(name: string): boolean;
};

declare class QTimer {
  timeout: { connect(slot: () => void): void };
  start(milliseconds: number): void;
}

declare function callDBus(name: string, path: string, face: string, method: string, argument: string, done?: (answer: string) => void): void;
