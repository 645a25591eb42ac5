// What each cost does at ten times the usual size.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { inPlace, writeFiles } from "../lib/place.js";
import { stagedExecutable } from "../lib/tools.js";
import { median, number, ratio, settleDisk, spread, table, timeInTurn, verdict } from "./figures.js";
import { named, processesOf } from "./processes.js";
import * as scenario from "./scenario.js";

/** @typedef {import("./figures.js").Options} Options */

/** How much larger a figure may be at ten times the rounds and still count as flat. */
const FLAT = 1.25;

/** The last five rounds of a run. @param {number} count */
const lastRounds = (count) =>
  inPlace(scenario.script(count), async (place) => {
    await place.repository(scenario.FILES);
    await scenario.start(place, stagedExecutable, "--max-repair-rounds", "off");
    await scenario.approval(place, stagedExecutable, count);
    const [broker] = named(await processesOf(place), / _broker /);
    await scenario.stop(place, stagedExecutable);
    const requests = place.model.requests.slice((-5 * place.model.requests.length) / count);
    return [
      scenario.handOffs(requests),
      [Math.max(...requests.map((request) => scenario.bytes([request]))) / 1000],
      [broker.mebibytes],
    ];
  });

export async function rounds() {
  const [few, many] = [await lastRounds(5), await lastRounds(50)];
  /** @type {[title: string, unit: string, target?: number][]} */
  const figures = [
    ["A report to the next role's first request", "ms", FLAT],
    ["Largest request", "KB", FLAT],
    ["Broker's resident memory", "MiB"],
  ];
  return table(
    ["Figure", "Rounds 1–5 of 5", "Rounds 46–50 of 50", "Ratio", "Target", "Result"],
    figures.map(([title, unit, target], at) => [
      title,
      spread(few[at], unit),
      spread(many[at], unit),
      ...ratio(many[at], few[at], target),
    ]),
  );
}

/** @param {number} index */
const path = (index) => `src/${Math.floor(index / 1000)}/${index % 20}/file-${index}.js`;

/** Contents repeat, so that making them does not take longer than all the rest. @param {number} count */
export const manyFiles = (count, folder = "") =>
  Object.fromEntries(
    Array.from({ length: count }, (_, index) => [folder + path(index), `export default ${index % 500};\n`]),
  );

/** @param {import("../lib/place.js").Place} place @param {number} count */
export async function largeRepository(place, count) {
  await place.repository(manyFiles(count));
  // Git reads again every file that is as new as its index, which is not so in a repository that people use.
  await delay(1100);
  await place.exec("git", ["status", "--porcelain"]);
  settleDisk();
}

/** @param {number} count @param {number} repeats */
const snapshotRow = (count, repeats) =>
  inPlace({}, async (place) => {
    await largeRepository(place, count);
    const take = () => place.exec(stagedExecutable, ["_snapshot", place.project, join(place.root, "store")]);
    await take();
    let edits = 0;
    const edit = () => {
      const changed = [path(1), path(count / 2), path(count - 1), "src/new.js"];
      writeFiles(place.project, Object.fromEntries(changed.map((file) => [file, `// ${file}, edit ${edits++}\n`])));
    };
    const trees = new Set();
    const env = { GIT_INDEX_FILE: join(place.root, "index") };
    const byGitAlone = "git -c index.skipHash=true add --all && git -c index.skipHash=true write-tree";
    const [, status, snapshot, , floor] = await timeInTurn(
      3 * repeats,
      edit,
      () => place.exec("git", ["status", "--porcelain"]),
      async () => trees.add(await take()),
      () => {
        edit();
        cpSync(join(place.project, ".git/index"), env.GIT_INDEX_FILE, { preserveTimestamps: true });
      },
      () => place.exec("sh", ["-c", byGitAlone], { env }),
    );
    assert.equal(trees.size, snapshot.length + 1, "each edit gives a new tree");
    return [
      number(count),
      ...[status, floor, snapshot].map((times) => spread(times, "ms")),
      ...ratio(snapshot, status, 2),
    ];
  });

/** @param {Options} options */
export const snapshot = async ({ repeats }) =>
  table(
    ["Files", "`git status`", "`git add` and `write-tree`", "Snapshot", "Ratio", "Target", "Result"],
    [await snapshotRow(5000, repeats), await snapshotRow(50_000, repeats)],
  );

/** @param {Options} options */
export const retained = ({ repeats }) =>
  inPlace(scenario.script(4), async (place) => {
    const ask = async (/** @type {string[]} */ ...args) =>
      JSON.parse(await place.exec(stagedExecutable, ["--json", ...args])).data;
    await place.repository(scenario.FILES);
    await ask("run", scenario.TASK, "--session", scenario.SESSION, ...scenario.TEAM);
    const original = (await ask("status")).paths.coordination;
    const manifest = readFileSync(join(original, "manifest.json"), "utf8");
    const commands = [["list"], ["list", "--since", "7d"], ["status"], ["status", scenario.SESSION]];
    const rows = [];
    let made = 1;
    for (const count of [100, 1000]) {
      for (; made < count; made++) {
        const rename = (/** @type {string} */ text) => text.replaceAll(scenario.SESSION, `pi-copy-${made}`);
        cpSync(original, rename(original), { recursive: true });
        writeFileSync(join(rename(original), "manifest.json"), rename(manifest));
      }
      const listed = (await ask("list", "--all")).retained;
      assert.equal(listed.filter((/** @type {{ valid: boolean }} */ run) => run.valid).length, count, "readable runs");
      assert.equal((await ask("list", "--since", "7d")).spent.calls, count * place.model.requests.length, "calls");
      settleDisk();
      const times = await timeInTurn(3 * repeats, ...commands.map((args) => () => ask(...args)));
      const met = times.every((samples) => median(samples) < 100);
      rows.push([number(count), ...times.map((samples) => spread(samples, "ms")), "< 100 ms", verdict(met)]);
    }
    return table(
      ["Retained runs", "`list`", "`list --since`", "`status`", "`status SESSION`", "Target", "Result"],
      rows,
    );
  });

/** @param {Options} options */
export const lint = ({ repeats }) =>
  inPlace({}, async (place) => {
    const fleet = join(place.root, "fleet");
    const rows = [];
    let made = 0;
    for (const count of [200, 400]) {
      const make = async () => {
        while (made < count) await place.exec(stagedExecutable, ["agents", "new", `a-${made++}`, "--in", fleet]);
      };
      await Promise.all([make(), make(), make(), make()]);
      settleDisk();
      const [times] = await timeInTurn(Math.min(repeats, 3), async () => {
        const report = JSON.parse(await place.exec(stagedExecutable, ["agents", "lint", "--root", `${fleet}/*`]));
        assert.equal(report.repositories.length, count, "linted repositories");
      });
      rows.push([number(count), spread(times, "ms"), `${number(median(times) / count)} ms`]);
    }
    return table(["Repositories", "`agents lint`", "For each"], rows);
  });
