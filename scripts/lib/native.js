// Puts what Cargo built where the package has it.
import { copyFileSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { root } from "./tools.js";

const LIBRARY = `libagents_napi.${process.platform === "darwin" ? "dylib" : "so"}`;

/** Each is the folder in which Cargo left it. @param {{ executable: string, addon: string }} folders */
export function placeNative({ executable, addon }) {
  const native = join(root, "npm/native");
  mkdirSync(native, { recursive: true });
  for (const [from, to] of [
    [join(executable, "pi-tmux-agents"), join(native, "pi-tmux-agents")],
    [join(addon, LIBRARY), join(native, "addon.node")],
  ]) {
    // Writing over a file that a running Pi has loaded would crash that Pi.
    copyFileSync(from, `${to}.new`);
    renameSync(`${to}.new`, to);
  }
}
