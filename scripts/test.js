// Lints, builds and runs every test. The end-to-end tests use the packed package.
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { root, run } from "./lib/tools.js";

// One profile throughout, so that the dependencies are compiled once. Our own unit tests are not worth optimising.
const cargo = ["--workspace", "--locked", "--release"];
const unoptimised = readdirSync(join(root, "crates"))
  .map((folder) => (folder === "cli" ? "pi-tmux-agents" : `agents-${folder}`))
  .map((name) => `--config=profile.release.package.${name}.opt-level=0`);
/** @type {[string, ...string[]][]} */
const steps = [
  ["cargo", "fmt", "--check"],
  ["biome", "ci", "--error-on-warnings"],
  ["tsc"],
  ["node", "scripts/check-layers.js"],
  ["node", "scripts/stage.js", "--with-simulation"],
  ["node", "scripts/generate.js", "--check", "--lint"],
  ["cargo", "test", ...cargo, ...unoptimised, "--tests", "--", "--skip", "simulated_"],
  ["cargo", "test", ...cargo, "--test", "simulation"],
  [
    "node",
    "--test",
    // A test waits for much of its time, so one more than the cores keeps them busy.
    `--test-concurrency=${availableParallelism() + 1}`,
    "--test-timeout=600000",
    "--test-reporter=spec",
    "tests/*.test.js",
  ],
];
for (const [program, ...args] of steps) {
  console.error(`\n$ ${program} ${args.join(" ")}`);
  const began = Date.now();
  run(program, args);
  console.error(`(${Math.round((Date.now() - began) / 1000)} s)`);
}
