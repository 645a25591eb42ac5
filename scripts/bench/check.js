// What `check` and its stop hook cost beside the checks themselves.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inPlace, writeFiles } from "../lib/place.js";
import { stagedExecutable } from "../lib/tools.js";
import { ratio, settleDisk, spread, table, timeInTurn } from "./figures.js";
import { largeRepository } from "./growth.js";

/** @param {import("./figures.js").Options} options */
export const check = ({ repeats }) =>
  inPlace({}, async (place) => {
    await largeRepository(place, 5000);
    writeFiles(place.project, { "size.txt": "0\n", "tests/least.txt": "0\n" });
    await place.exec("sh", ["-c", "git add -A && git commit -qm Test && git switch -qc work"]);
    const counter = join(place.root, "runs");
    const command = `echo >> ${counter}; read size < size.txt; read least < tests/least.txt; [ $size -ge $least ]`;
    const event = JSON.stringify({ session_id: "one", cwd: place.project, hook_event_name: "Stop" });
    /** @param {string} program @param {string[]} args */
    const call = (program, ...args) => {
      const { status, stderr } = spawnSync(program, args, { cwd: place.project, env: place.env, input: event });
      assert.equal(status, 0, String(stderr));
    };
    const ours = (/** @type {string[]} */ ...flags) => call(stagedExecutable, "check", "--check", command, ...flags);
    let size = 0;
    const editCode = () => writeFiles(place.project, { "size.txt": `${++size}\n`, "tests/least.txt": "0\n" });
    const editBoth = () => writeFiles(place.project, { "size.txt": `${++size}\n`, "tests/least.txt": `${size}\n` });
    const emptyCache = () => {
      editCode();
      call(stagedExecutable, "clean", "--yes");
      settleDisk();
    };

    /** @type {[title: string, prepare: () => void, flags: string[], target: number][]} */
    const cases = [
      ["The first call, with an empty cache", emptyCache, [], 10],
      ["A later call: the code has changed", editCode, [], 10],
      ["A later call: the code and a test have", editBoth, [], 10],
      ["The hook, on a tree that it has judged", () => ours("--stop-hook"), ["--stop-hook"], 5],
    ];
    const rows = [];
    for (const [title, prepare, flags, target] of cases) {
      const [, status, times] = await timeInTurn(
        3 * repeats,
        () => {
          prepare();
          writeFileSync(counter, "");
        },
        () => call("git", "status", "--porcelain"),
        () => ours(...flags),
      );
      const runs = String(readFileSync(counter).length);
      rows.push([title, runs, spread(status, "ms"), spread(times, "ms"), ...ratio(times, status, target)]);
    }
    return table(["On 5,000 files", "Runs of the check", "`git status`", "`check`", "Ratio", "Target", "Result"], rows);
  });
