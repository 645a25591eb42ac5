// Runs the tests that need other ecosystems' tools, having installed those and staged the package if it is stale.
// Usage: npm run test:toolchains -- [--staged] [FILE...]
import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { installToolchains } from "./lib/toolchains.js";
import { root, run, stageRoot } from "./lib/tools.js";

const PACKAGE_SOURCES = [".cargo", "Cargo.*", "crates", "extension", "npm", "package.json", "schemas"];

/** @param {string} path */
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs;

function isStale() {
  const staged = modified(join(stageRoot, "package-lock.json")) ?? 0;
  const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ...PACKAGE_SOURCES];
  const sources = run("git", listing, { stdio: ["ignore", "pipe", 2] }).match(/[^\0]+/g) ?? [];
  return sources.some((path) => (modified(join(root, path)) ?? Infinity) > staged);
}

const { values, positionals } = parseArgs({ allowPositionals: true, options: { staged: { type: "boolean" } } });
installToolchains();
if (!values.staged && isStale()) run(process.execPath, ["scripts/stage.js"]);
const files = positionals.length > 0 ? positionals : ["tests/toolchains/*.test.js"];
run("node", [
  "--test",
  `--test-concurrency=${availableParallelism()}`,
  "--test-timeout=600000",
  "--test-reporter=spec",
  ...files,
]);
