// What keeping the user's files safe costs: memory for a large diff, a trial copy, and a landing.
import assert from "node:assert/strict";
import { join } from "node:path";
import { call, report } from "../lib/model.js";
import { inPlace, until, writeFiles } from "../lib/place.js";
import { stagedExecutable } from "../lib/tools.js";
import { number, ratio, settleDisk, spread, table, timeInTurn } from "./figures.js";
import { largeRepository, manyFiles } from "./growth.js";
import { named, peakMebibytes, processesOf } from "./processes.js";
import * as scenario from "./scenario.js";

/** @typedef {import("./figures.js").Options} Options */

const APPROVE = report("review", { verdict: "approved" });
const RUN = ["run", scenario.TASK, "--session", scenario.SESSION, ...scenario.TEAM];
const implementing = (/** @type {string} */ command) => [call("bash", { command }), report("implementation")];

/** In MiB. @param {number} megabytes */
function peakWithDiff(megabytes) {
  const implementer = implementing(`seq -f %099.0f ${megabytes * 10_000} | split -l 10000 - made-`);
  return inPlace({ implementer, reviewer: [APPROVE] }, async (place) => {
    await place.repository(scenario.FILES);
    await scenario.start(place, stagedExecutable);
    await place.model.request("reviewer");
    await until("the approval", async () => (await scenario.status(place, stagedExecutable)).approval);
    const [{ pid }] = named(await processesOf(place), / _broker /);
    const peak = peakMebibytes(pid);
    await scenario.stop(place, stagedExecutable);
    assert.ok((await place.exec(stagedExecutable, ["diff"])).length > megabytes * 1e6, "the size of the diff");
    return peak;
  });
}

export async function memory() {
  if (process.platform !== "linux") return "Measured on Linux only.";
  const [small, large] = [[await peakWithDiff(6)], [await peakWithDiff(60)]];
  return table(
    ["Figure", "A 6 MB diff", "A 60 MB diff", "Ratio", "Target", "Result"],
    [["Broker's peak memory", spread(small, "MiB"), spread(large, "MiB"), ...ratio(large, small, 1.5)]],
  );
}

/** Milliseconds for `cp -r`, and for the reviewer's first and second shell command. */
function copyTimes() {
  const shell = call("shell", { command: "ls node_modules/src/9/19/file-9999.js" });
  const script = { implementer: implementing("echo more >> README.md"), reviewer: [shell, shell, APPROVE] };
  return inPlace(script, async (place) => {
    await place.repository({ ...scenario.FILES, ".gitignore": "node_modules\n" });
    writeFiles(place.project, manyFiles(10_000, "node_modules/"));
    settleDisk();
    const begun = performance.now();
    await place.exec("cp", ["-r", place.project, join(place.root, "copy")]);
    const plain = performance.now() - begun;
    settleDisk();
    await place.exec(stagedExecutable, RUN);
    const requests = place.model.requestsOf("reviewer");
    assert.doesNotMatch(String(requests[1].turns.at(-1)?.content), /No such file/);
    return [plain, ...scenario.gaps(requests).map(({ time }) => time)];
  });
}

/** @param {Options} options */
export async function copy({ repeats }) {
  /** @type {number[][]} */
  const samples = [];
  while (samples.length < repeats) samples.push(await copyTimes());
  const [plain, first, second] = [0, 1, 2].map((at) => samples.map((times) => times[at]));
  return table(
    ["Dependency files", "`cp -r`", "First shell command", "Second", "Ratio, first", "Target", "Result"],
    [["10,000", ...[plain, first, second].map((times) => spread(times, "ms")), ...ratio(first, plain, 1.5)]],
  );
}

/** @param {Options} options */
export function landing({ repeats }) {
  const steps = implementing("for f in src/0/1/file-1.js src/9/0/file-9000.js src/new.js; do echo x >> $f; done");
  return inPlace({ implementer: [...steps, ...steps], reviewer: APPROVE }, async (place) => {
    const count = 50_000;
    await largeRepository(place, count);
    const rows = [];
    for (const [worked, flag, reset] of [
      ["In a worktree", "--worktree", "--hard"],
      ["In place", "--no-worktree", "--mixed"],
    ]) {
      await place.exec(stagedExecutable, [...RUN, flag, "--check", "true", "--no-experiments"]);
      settleDisk();
      const land = async () => {
        const { data } = JSON.parse(await place.exec(stagedExecutable, ["land", scenario.SESSION, "--yes", "--json"]));
        assert.deepEqual([data.files.length, data.checked_again], [3, false]);
      };
      const [status, landed] = await timeInTurn(
        repeats,
        () => place.exec("git", ["status", "--porcelain"]),
        land,
        () => place.exec("git", ["reset", "-q", reset, "HEAD~"]),
      );
      rows.push([worked, number(count), spread(status, "ms"), spread(landed, "ms"), ...ratio(landed, status, 10)]);
      await place.exec(stagedExecutable, ["clean", "--force", "--yes"]);
    }
    return table(["The run worked", "Files", "`git status`", "`land`", "Ratio", "Target", "Result"], rows);
  });
}
