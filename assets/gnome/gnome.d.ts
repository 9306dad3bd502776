// GNOME's libraries are looked up while it runs, so the checker knows their objects only as `GObject`.

declare module "gi://*";
declare module "resource:///org/gnome/shell/*";

type GObject = any;
type Input = { move?: number[]; button?: [number, boolean]; wheel?: number[]; key?: [number, boolean]; text?: string };
type Touch = { key: boolean; button: boolean; chord: number[] | null };

declare const global: GObject;
declare const console: { error(what: unknown): void };
declare class TextDecoder { decode(bytes: Uint8Array): string }
declare class TextEncoder { encode(text: string): Uint8Array }
