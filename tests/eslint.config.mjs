import js from "@eslint/js";
import globals from "globals";

const given = (names) => Object.fromEntries(names.split(" ").map((name) => [name, "readonly"]));

export default [
  js.configs.recommended,
  { files: ["assets/panel/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["assets/gnome/*.js"], languageOptions: { globals: given("console global TextDecoder TextEncoder") } },
  { files: ["assets/kwin/*.js"], languageOptions: { sourceType: "script", globals: given("callDBus QTimer workspace") } },
  { files: ["tests/**/*.mjs", "assets/npm/*.cjs"], languageOptions: { globals: globals.node } },
];
