// Loads the addon and names the executable, both by absolute path, which a Bun-compiled Pi needs.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

/** @param {string} name */
const native = (name) => fileURLToPath(new URL(`./native/${name}`, import.meta.url));

export const executable = native("pi-tmux-agents");

/** @returns {typeof import("./addon.js")} */
function load() {
  const path = native("addon.node");
  try {
    return createRequire(import.meta.url)(path);
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message.split("\n")[0] : cause;
    throw new Error(
      `pi-tmux-agents cannot load its addon ${path}: ${reason}. Install a package built for ${process.platform}-${process.arch}, or run "npm run build" in a checkout.`,
      { cause },
    );
  }
}

export const core = load();
