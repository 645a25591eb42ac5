// Measures the packed package and prints Markdown. docs/performance.md gives the method of each figure.
import { availableParallelism, cpus, loadavg, release, totalmem, type } from "node:os";
import { parseArgs } from "node:util";
import { run, stagedExecutable } from "../lib/tools.js";
import { broker } from "./broker.js";
import { check } from "./check.js";
import { comparison } from "./comparison.js";
import { copy, landing, memory } from "./custody.js";
import { experiments, output, preparing } from "./evidence.js";
import { settleDisk } from "./figures.js";
import { lint, retained, rounds, snapshot } from "./growth.js";
import { idle } from "./idle.js";
import { batch, jobs, review } from "./jobs.js";
import { logs } from "./logs.js";
import { record } from "./record.js";
import { reading, slowSuite } from "./shortcuts.js";

/** @type {Record<string, [title: string, measure: (options: import("./figures.js").Options) => Promise<string>]>} */
const SECTIONS = {
  comparison: ["Against the predecessor", comparison],
  rounds: ["Rounds", rounds],
  snapshot: ["Repository size", snapshot],
  memory: ["Size of the change", memory],
  record: ["The record of changes", record],
  copy: ["A trial copy", copy],
  landing: ["Landing", landing],
  experiments: ["Experiments", experiments],
  reading: ["Reading a change", reading],
  slow: ["Emptying with a slow suite", slowSuite],
  preparing: ["Trees in a second round", preparing],
  check: ["`check`", check],
  output: ["Size of a check's output", output],
  review: ["Review", review],
  batch: ["Length of a batch", batch],
  jobs: ["Jobs of a batch", jobs],
  retained: ["Retained runs", retained],
  logs: ["A long conversation", logs],
  idle: ["An idle run", idle],
  broker: ["The broker alone", broker],
  lint: ["Fleet lint", lint],
};

/** @param {string} cause @returns {never} */
function refuse(cause) {
  console.error(`${cause}
Usage: npm run bench -- [--staged] [--only NAME,NAME] [--repeats N] [--predecessor DIR]
Sections: ${Object.keys(SECTIONS).join(", ")}`);
  process.exit(2);
}

function readArguments() {
  try {
    return parseArgs({
      options: {
        staged: { type: "boolean" },
        only: { type: "string", default: Object.keys(SECTIONS).join() },
        repeats: { type: "string", default: "7" },
        predecessor: { type: "string" },
      },
    }).values;
  } catch (error) {
    refuse(/** @type {Error} */ (error).message);
  }
}

const { staged, only, repeats, predecessor } = readArguments();
const names = only.split(",");
for (const name of names) if (!Object.hasOwn(SECTIONS, name)) refuse(`There is no section "${name}".`);
if (!/^[1-9]\d*$/.test(repeats)) refuse(`--repeats must be a whole number from 1, not "${repeats}".`);
// Exiting, unlike dying of the signal, ends the tmux server of the run in progress.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));

const [load] = loadavg();
if (!staged) run(process.execPath, ["scripts/stage.js"]);
const version = (/** @type {string} */ program, flag = "--version") =>
  run(program, [flag], { stdio: "pipe" }).match(/\d[\w.]+/)?.[0];
console.log(`${cpus()[0].model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB, \
${type()} ${release()} on ${process.arch}, load ${load.toFixed(1)} at the start.
pi-tmux-agents ${version(stagedExecutable)}, Pi ${version("pi")}, Node ${version("node")}, \
tmux ${version("tmux", "-V")}, git ${version("git")}, Python ${version("python3")}.
Medians, with the middle half of the samples in brackets; \`--repeats ${repeats}\`.`);

for (const name of names) {
  const [title, measure] = SECTIONS[name];
  settleDisk();
  const begun = performance.now();
  console.log(`\n### ${title}\n\n${await measure({ repeats: Number(repeats), predecessor })}`);
  console.error(`(${name} took ${Math.round((performance.now() - begun) / 1000)} s)`);
}
