// What looking for shortcuts costs: reading a large change, and emptying functions under a slow suite.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { inPlace, writeFiles } from "../lib/place.js";
import { stagedExecutable } from "../lib/tools.js";
import { median, ratio, spread, table, verdict } from "./figures.js";
import { peakMebibytes } from "./processes.js";

/** Ten lines each, with a branch on a value for the reader to look up in the tests. @type {Record<string, (n: number) => string>} */
const FUNCTIONS = {
  py: (n) =>
    `def f${n}(kind, items):\n    if kind == "kind-${n}":\n        return ${n + 2}\n    total = 0\n    for item in items:\n        if item.size > ${n}:\n            total += weigh(item, kind)\n    return total\n\n\n`,
  ts: (n) =>
    `export function f${n}(kind: string, items: Item[]): number {\n  if (kind === "kind-${n}") return ${n + 2};\n  let total = 0;\n  for (const item of items) {\n    if (item.size > ${n}) {\n      total += weigh(item, kind);\n    }\n  }\n  return total;\n}\n`,
  rs: (n) =>
    `pub fn f${n}(kind: &str, items: &[Item]) -> u32 {\n    if kind == "kind-${n}" { return ${n + 2}; }\n    let mut total = 0;\n    for item in items {\n        if item.size > ${n} {\n            total += weigh(item, kind);\n        }\n    }\n    total\n}\n`,
  go: (n) =>
    `func F${n}(kind string, items []Item) int {\n\tif kind == "kind-${n}" { return ${n + 2} }\n\ttotal := 0\n\tfor _, item := range items {\n\t\tif item.size > ${n} {\n\t\t\ttotal += weigh(item, kind)\n\t\t}\n\t}\n\treturn total\n}\n`,
};
FUNCTIONS.js = (n) => FUNCTIONS.ts(n).replace(/: (string|Item\[\]|number)/g, "");

/** Files of 500 lines, in the five languages in turn. @param {number} lines */
function source(lines) {
  const endings = Object.keys(FUNCTIONS);
  const file = (/** @type {unknown} */ _, /** @type {number} */ at) => {
    const ending = endings[at % endings.length];
    const functions = Array.from({ length: 50 }, (_, n) => FUNCTIONS[ending](50 * at + n));
    return [`src/part${at}.${ending}`, (ending === "go" ? "package a\n" : "") + functions.join("")];
  };
  return Object.fromEntries(Array.from({ length: lines / 500 }, file));
}

const READ = ["check", "--uncommitted", "--check", "true", "--experiment-time", "0"];

/** @param {number} lines @param {number} repeats */
const readingOf = (lines, repeats) =>
  inPlace({}, async (place) => {
    const calls = Array.from({ length: 2000 }, (_, n) => `assert f${n}("other${n}", []) == 0\n`);
    await place.repository({ "tests/test_all.py": calls.join("") });
    writeFiles(place.project, source(lines));
    await place.exec("git", ["add", "-A"]);
    const where = { cwd: place.project, env: place.env };
    /** In milliseconds, with all that it starts. @param {string[]} command */
    const processorTime = (...command) => {
      const timed = ['TIMEFORMAT="%3U %3S"; time "$@" >/dev/null 2>&1', "bash", ...command];
      const { status, stderr } = spawnSync("bash", ["-c", ...timed], { ...where, encoding: "utf8" });
      assert.equal(status, 0, command.join(" "));
      return stderr.split(" ").reduce((total, seconds) => total + 1000 * Number(seconds), 0);
    };
    const samples = (/** @type {string[]} */ ...command) =>
      Array.from({ length: repeats }, () => processorTime(...command));
    const [diff, times] = [samples("git", "diff", "HEAD"), samples(stagedExecutable, ...READ)];
    const child = spawn(stagedExecutable, READ, { ...where, stdio: "ignore" });
    let peak = 0;
    const look = setInterval(() => {
      // A process that has just ended has no figure.
      try {
        peak = peakMebibytes(Number(child.pid)) || peak;
      } catch {}
    }, 2);
    await once(child, "exit");
    clearInterval(look);
    return { diff, times, peak: [peak] };
  });

/** @param {import("./figures.js").Options} options */
export async function reading({ repeats }) {
  if (process.platform !== "linux") return "Measured on Linux only.";
  const [small, large] = [await readingOf(10_000, repeats), await readingOf(100_000, 1)];
  const isQuick = median(small.times) < Math.max(1000, 5 * median(small.diff));
  const time = [spread(small.diff, "ms"), spread(small.times, "ms"), "< 1 s, or 5 times", verdict(isQuick)];
  const memory = [spread(small.peak, "MiB"), spread(large.peak, "MiB"), ...ratio(large.peak, small.peak, 1.5)];
  return [
    table(["Figure", "`git diff`", "`check`", "Target", "Result"], [["Processor time, 10,000 lines", ...time]]),
    table(["Figure", "10,000 lines", "100,000", "Ratio", "Target", "Result"], [["Peak memory", ...memory]]),
  ].join("\n\n");
}

const [SUITE_SECONDS, TESTED] = [2, 12];

export const slowSuite = () =>
  inPlace({}, async (place) => {
    const numbers = Array.from({ length: TESTED }, (_, n) => n);
    const app = (/** @type {string} */ body) => numbers.map((n) => `exports.f${n} = () => ${body} + ${n};\n`).join("");
    const test = numbers.map((n) => `require("node:assert").equal(require("./app.js").f${n}(), ${n + 2});\n`).join("");
    await place.repository({ "app.js": app("1"), "test.js": test });
    writeFiles(place.project, { "app.js": app("2") });
    // A variant can write to no file of ours, so each run of the check counts itself here.
    let runs = 0;
    const server = createServer((socket) => {
      runs++;
      socket.destroy();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
    const command = `: > /dev/tcp/127.0.0.1/${port}; sleep ${SUITE_SECONDS}; node test.js`;
    const rows = [];
    let usual = 0;
    for (const seconds of [0, 3, 10, 20]) {
      await place.exec(stagedExecutable, ["clean", "--yes"]);
      runs = 0;
      const args = ["check", "--json", "--check", command, "--experiment-time", `${seconds}`];
      const { functions } = JSON.parse(await place.exec(stagedExecutable, args)).data;
      usual ||= runs;
      const [further, most] = [runs - usual, Math.floor(seconds / SUITE_SECONDS)];
      if (seconds > 0)
        rows.push([`${seconds} s`, `${functions.untried}`, `${further}`, `≤ ${most}`, verdict(further <= most)]);
    }
    server.close();
    return table(
      ["`--experiment-time`", `Not tried, of ${TESTED}`, "Further runs of the check", "Target", "Result"],
      rows,
    );
  });
