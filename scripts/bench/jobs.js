// `review` beside `start`, and `batch` as its list and its jobs grow.
import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { processesIn } from "../lib/home.js";
import { call, report } from "../lib/model.js";
import { inPlace, until, writeFiles } from "../lib/place.js";
import { stagedExecutable } from "../lib/tools.js";
import { number, ratio, spread, table, verdict } from "./figures.js";
import { named, peakMebibytes } from "./processes.js";
import * as scenario from "./scenario.js";

const APPROVE = report("review", { verdict: "approved" });
const SLOW_SECONDS = 10;

/** @param {"start" | "review"} command */
const firstRequest = (command) =>
  inPlace({ implementer: [report("implementation")], reviewer: [APPROVE] }, async (place) => {
    await place.repository(scenario.FILES);
    writeFiles(place.project, { "limits.js": "export const RETRIES = 1;\n" });
    const begun = performance.now();
    await place.exec(stagedExecutable, [command, scenario.TASK, ...scenario.TEAM]);
    return (await until("the first request", () => place.model.requests[0])).at - begun;
  });

/** @param {import("./figures.js").Options} options */
export async function review({ repeats }) {
  /** @type {number[][]} */
  const [starts, reviews] = [[], []];
  for (let turn = 0; turn <= repeats; turn++) {
    starts.push(await firstRequest("start"));
    reviews.push(await firstRequest("review"));
  }
  // The first turn warms the caches.
  const [theirs, ours] = [starts.slice(1), reviews.slice(1)];
  return table(
    ["Figure", "`start`", "`review`", "Ratio", "Target", "Result"],
    [["To the first model request", spread(theirs, "ms"), spread(ours, "ms"), ...ratio(ours, theirs, 1)]],
  );
}

/**
 * Each task writes a file of its own, in two model calls. Fails unless each is committed and nothing is left behind.
 * @param {number} count @param {{ jobs?: number, answerSeconds?: number }} [options]
 */
function runBatch(count, { jobs, answerSeconds = 0 } = {}) {
  let [home, mebibytes, reviews] = ["", 0, 0];
  /** @type {import("../lib/model.js").Step} */
  const implementer = async ({ raw }) => {
    await delay(answerSeconds * 1000);
    const path = raw.match(/Write (file-\d+)/)?.[1];
    return {
      calls: [call("write", { path, content: "" }), report("implementation")].flatMap((step) => step.calls ?? []),
    };
  };
  async function reviewer() {
    await delay(answerSeconds * 1000);
    if (++reviews < count || process.platform !== "linux") return APPROVE;
    for (const { pid } of named(processesIn(home), /^\S*pi-tmux-agents /)) mebibytes += peakMebibytes(pid);
    return APPROVE;
  }
  return inPlace({ implementer, reviewer }, async (place) => {
    home = place.home;
    await place.repository({
      "todo.md": Array.from({ length: count }, (_, at) => `- [ ] Write file-${at}\n`).join(""),
    });
    const flags = [...scenario.TEAM, "--check", "true", ...(jobs ? ["--jobs", `${jobs}`] : [])];
    const begun = performance.now();
    await place.exec(stagedExecutable, ["batch", "todo.md", ...flags]);
    const seconds = (performance.now() - begun) / 1000;
    assert.equal(Number(await place.exec("git", ["rev-list", "--count", "HEAD..batch-todo"])), count);
    const left = readdirSync(place.agentDir, { recursive: true, encoding: "utf8" }).filter((path) =>
      /\/copies$/.test(path),
    );
    assert.deepEqual(
      [
        left,
        readdirSync(home).includes("pi-worktrees") ? readdirSync(join(home, "pi-worktrees")) : [],
        processesIn(home),
      ],
      [[], [], []],
    );
    const state = join(place.agentDir, "orchestrations");
    const kept = readdirSync(state, { recursive: true, encoding: "utf8" }).filter((path) => !/\/sessions\//.test(path));
    const kibibytes = kept.reduce((sum, path) => sum + statSync(join(state, path)).size, 0) / 1024 / count;
    return { seconds, mebibytes, kibibytes };
  });
}

export async function batch() {
  const [few, many] = [await runBatch(20), await runBatch(200)];
  /** @param {string} title @param {number} small @param {number} large @param {string} unit */
  const row = (title, small, large, unit) => [
    title,
    spread([small], unit),
    spread([large], unit),
    ...ratio([large], [small], 1.2),
  ];
  return table(
    ["Figure", "20 tasks", "200 tasks", "Ratio", "Target", "Result"],
    [
      row("Time for a task", few.seconds * 50, many.seconds * 5, "ms"),
      row("Peak memory of our processes, at the last task", few.mebibytes, many.mebibytes, "MiB"),
      [
        "What a committed task keeps beyond its conversations",
        ...[few, many].map(({ kibibytes }) => spread([kibibytes], "KiB")),
        "",
        "under 1 MiB",
        Math.max(few.kibibytes, many.kibibytes) < 1024 ? "met" : "missed",
      ],
    ],
  );
}

export async function jobs() {
  const timed = async (/** @type {number} */ jobs) =>
    (await runBatch(8, { jobs, answerSeconds: SLOW_SECONDS })).seconds;
  const [one, four] = [await timed(1), await timed(4)];
  const cells = [`${number(one)} s`, `${number(four)} s`, (one / four).toFixed(2), "≥ 3", verdict(one / four >= 3)];
  return table(
    ["Figure", "`--jobs 1`", "`--jobs 4`", "Speed-up", "Target", "Result"],
    [[`Eight tasks of two calls, each answered in ${SLOW_SECONDS} s`, ...cells]],
  );
}
