#!/usr/bin/env node
// Installs the development dependencies unless they are newer than the lock file.
// The scripts of package.json run it first, as a program of its own: Node resolves a file's imports before it runs a line
// of it. They name it without `node`, so that the shell first looks for Node when the pinned one is there.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./lib/tools.js";

const stamp = join(root, "node_modules/.package-lock.json");
const current = existsSync(stamp) && statSync(stamp).mtimeMs >= statSync(join(root, "package-lock.json")).mtimeMs;
if (!current || !existsSync(join(root, "node_modules/.bin/node"))) {
  /** Standard output is left to the script that follows. @type {import("node:child_process").SpawnSyncOptions} */
  const options = { stdio: ["ignore", 2, 2] };
  // Without scripts, or our own `prepare` would build before the caller does. Only Node needs its script.
  run("npm", ["ci", "--ignore-scripts", "--include=dev", "--loglevel=error"], options);
  run("npm", ["rebuild", "node", "--ignore-scripts=false"], options);
}
