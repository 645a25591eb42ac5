// Installs, lints, builds and runs every test. The end-to-end tests use the packed package.
import { availableParallelism } from "node:os";
import { installDependencies, run } from "./lib/tools.js";

installDependencies();
/** @type {[string, ...string[]][]} */
const steps = [
  ["cargo", "fmt", "--check"],
  ["biome", "ci", "--error-on-warnings"],
  ["tsc"],
  ["node", "scripts/check-layers.js"],
  ["cargo", "clippy", "--workspace", "--all-targets", "--locked", "--", "-D", "warnings"],
  ["node", "scripts/stage.js"],
  ["node", "scripts/generate.js", "--check"],
  ["cargo", "test", "--workspace", "--locked", "--", "--skip", "simulated_"],
  // Only the simulation needs optimised code, and the staged build has made most of it.
  ["cargo", "test", "--workspace", "--locked", "--release", "--test", "simulation"],
  [
    "node",
    "--test",
    `--test-concurrency=${availableParallelism()}`,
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
