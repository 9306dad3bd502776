#!/usr/bin/env node
// Starts the binary in the package for this system, which npm has installed as an optional dependency.
const childProcess = require("child_process");

const name = `deskgate-${process.platform}-${process.arch}`;

/** @returns {string} */
function binary() {
  try {
    return require.resolve(`${name}/deskgate${process.platform === "win32" ? ".exe" : ""}`);
  } catch (error) {
    console.error(`deskgate: the package ${name} is missing. Install again with optional dependencies.\n${error}`);
    // A client takes this status from a hook for a refusal.
    process.exit(2);
  }
}

const child = childProcess.spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) process.on(signal, () => child.kill(signal));
child.on("exit", (code) => process.exit(code === null ? 2 : code));
