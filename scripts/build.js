// Builds the executable and the addon into npm/native. As `prepare`, it may use no development dependency.
// With --debug it builds without optimisation, which is quicker while developing.
import { copyFileSync, mkdirSync, renameSync } from "node:fs";
import { join, resolve } from "node:path";
import { root, run } from "./lib/tools.js";

const debug = process.argv.includes("--debug");
// Built apart, the simulation's own dependencies would make cargo compile our crates a second time.
const targets = process.argv.includes("--with-simulation") ? ["--lib", "--bins", "--test", "simulation"] : [];
run("cargo", ["build", "--workspace", "--locked", ...(debug ? [] : ["--release"]), ...targets], {
  stdio: ["ignore", 2, 2],
});

const built = resolve(root, process.env.CARGO_TARGET_DIR ?? "target", debug ? "debug" : "release");
const library = `libagents_napi.${process.platform === "darwin" ? "dylib" : "so"}`;
const native = join(root, "npm/native");
mkdirSync(native, { recursive: true });
for (const [from, to] of [
  ["pi-tmux-agents", "pi-tmux-agents"],
  [library, "addon.node"],
]) {
  // Writing over a file that a running Pi has loaded would crash that Pi.
  copyFileSync(join(built, from), join(native, `${to}.new`));
  renameSync(join(native, `${to}.new`), join(native, to));
}
