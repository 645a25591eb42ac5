// What the scripts share: the checkout's paths, and running its tools.
import { spawnSync } from "node:child_process";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
/** Pi and the Node it needs are development dependencies, so they come first on the path. */
export const toolsPath = [join(root, "node_modules/.bin"), process.env.PATH].join(delimiter);
/** Where the packed tarball is installed for the tests, the demo and the benchmark. */
export const stageRoot = join(root, "target/stage");
export const stagedPackage = join(stageRoot, "node_modules/pi-tmux-agents");
export const stagedExecutable = join(stageRoot, "node_modules/.bin/pi-tmux-agents");

/**
 * Runs a program in the checkout, and ends this process if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnSyncOptions} [options]
 */
export function run(program, args, options = {}) {
  const env = { ...process.env, PATH: toolsPath, ...options.env };
  const result = spawnSync(program, args, { cwd: root, stdio: "inherit", ...options, env });
  if (result.status === 0) return String(result.stdout ?? "");
  console.error(`${program} ${args.join(" ")} failed: ${result.error?.message ?? result.signal ?? result.status}`);
  if (result.error) console.error(`Install ${program} and put it on PATH, then try again.`);
  process.exit(result.status ?? 1);
}

export const targetRoot = resolve(root, process.env.CARGO_TARGET_DIR ?? "target");
