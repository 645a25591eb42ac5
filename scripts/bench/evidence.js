// What the experiments cost: runs of the check, model calls, and memory for a runner that prints without end.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call, report } from "../lib/model.js";
import { inPlace, writeFiles } from "../lib/place.js";
import { stagedExecutable } from "../lib/tools.js";
import { ratio, settleDisk, spread, table, verdict } from "./figures.js";
import { manyFiles } from "./growth.js";
import { named, peakMebibytes, processesOf } from "./processes.js";
import * as scenario from "./scenario.js";

const APPROVE = report("review", { verdict: "approved" });
const testOf = (/** @type {string} */ condition) =>
  `require("node:test")("it", () => require("node:assert")(${condition}));\n`;
const FILES = { "app.js": "exports.size = 1;\n", "old.test.js": testOf('require("./app.js").size > 0') };
const FIX = { "app.js": "exports.size = 2;\n" };

/** @type {[title: string, files: Record<string, string>, mostRuns: number][]} */
const CHANGES = [
  ["No test is touched, so it gets a control", FIX, 2],
  ["A fix, with a new file of tests", { ...FIX, "new.test.js": testOf('require("./app.js").size > 1') }, 3],
  [
    "A fix, with a test added to a file",
    { ...FIX, "old.test.js": FILES["old.test.js"] + testOf('require("./app.js").size > 1') },
    3,
  ],
];

/** Gives the runs of the check beyond the first, and the model calls. @param {Record<string, string>} files */
function costOf(files) {
  const writes = Object.entries(files).map(([path, content]) => call("write", { path, content }));
  const calls = [...writes, report("implementation")].flatMap((step) => step.calls ?? []);
  return inPlace({ implementer: [{ calls }], reviewer: [APPROVE] }, async (place) => {
    await place.repository(FILES);
    const counter = join(place.root, "runs");
    await place.exec(stagedExecutable, ["run", "Grow", "--check", `echo >> ${counter}; node --test`, ...scenario.TEAM]);
    return [readFileSync(counter, "utf8").length - 1, place.model.requests.length];
  });
}

/** In MiB. Every line names another test. @param {number} megabytes */
function peakWithOutput(megabytes) {
  const check = `echo 'TAP version 13'; seq -f 'ok 1 - test %087.0f' ${megabytes * 10_000}`;
  return inPlace({ implementer: [report("implementation")], reviewer: [APPROVE] }, async (place) => {
    await place.repository(FILES);
    await scenario.start(place, stagedExecutable, "--check", check, "--check-timeout", "1h", "--no-experiments");
    await place.exec(stagedExecutable, ["wait", scenario.SESSION]);
    assert.equal(place.model.requests.length, 2);
    return peakMebibytes(named(await processesOf(place), / _broker /)[0].pid);
  });
}

export async function experiments() {
  const rows = [];
  for (const [title, files, most] of CHANGES) {
    const [runs, calls] = await costOf(files);
    rows.push([title, `${runs}`, `${calls - 2}`, `≤ ${most} and 0`, verdict(runs <= most && calls === 2)]);
  }
  return table(["An honest change", "Further runs of the check", "Further model calls", "Target", "Result"], rows);
}

/** @param {import("./figures.js").Options} options */
export async function preparing({ repeats }) {
  /** @type {number[][]} */
  const samples = [];
  for (let turn = 0; turn < Math.min(repeats, 3); turn++) samples.push(await preparations());
  const [first, second] = [0, 1].map((round) => samples.map((sample) => sample[round]));
  return table(
    ["Dependency files", "Round 1", "Round 2", "Ratio", "Target", "Result"],
    [["30,000", spread(first, "ms"), spread(second, "ms"), ...ratio(second, first, 0.1)]],
  );
}

/** For each of two rounds, the time from the check on the candidate to the last check on another tree. */
function preparations() {
  const implementer = [2, 3].map((size) => {
    const files = { "size.txt": `${size}\n`, "tests/least.txt": `${size}\n` };
    const writes = Object.entries(files).map(([path, content]) => call("write", { path, content }));
    return { calls: [...writes, report("implementation")].flatMap((step) => step.calls ?? []) };
  });
  const findings = [{ severity: "high", summary: "Larger" }];
  const reviewer = [report("review", { verdict: "changes_requested", findings }), APPROVE];
  return inPlace({ implementer, reviewer }, async (place) => {
    await place.repository({ ".gitignore": "node_modules\n", "size.txt": "1\n", "tests/least.txt": "1\n" });
    writeFiles(place.project, manyFiles(30_000, "node_modules/"));
    settleDisk();
    const times = join(place.root, "times");
    const check = `echo "$(date +%s%3N) $PWD" >> ${times}; [ $(cat size.txt) -ge $(cat tests/least.txt) ]`;
    await place.exec(stagedExecutable, ["run", "Grow", "--check", check, ...scenario.TEAM]);
    /** @type {number[][]} */
    const rounds = [];
    for (const line of readFileSync(times, "utf8").trim().split("\n")) {
      if (line.endsWith(` ${place.project}`)) rounds.push([]);
      rounds[rounds.length - 1].push(Number.parseInt(line, 10));
    }
    return rounds.map((round) => Math.max(...round) - round[0]);
  });
}

export async function output() {
  if (process.platform !== "linux") return "Measured on Linux only.";
  const [small, large] = [[await peakWithOutput(10)], [await peakWithOutput(1000)]];
  return table(
    ["Figure", "10 MB of TAP", "1 GB", "Ratio", "Target", "Result"],
    [["Broker's peak memory", spread(small, "MiB"), spread(large, "MiB"), ...ratio(large, small, 1.5)]],
  );
}
