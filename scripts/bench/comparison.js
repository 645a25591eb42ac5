// The predecessor and this package on the same four-round run, beside bare Pi.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { PROVIDER, say } from "../lib/model.js";
import { inPlace, until } from "../lib/place.js";
import { run, stagedExecutable } from "../lib/tools.js";
import { ratio, spread, sum, table, timeInTurn } from "./figures.js";
import { named, processesOf, proportionalMebibytes } from "./processes.js";
import * as scenario from "./scenario.js";

const PREDECESSOR = "pi-tmux-orchestrator@0.10.0";
const ROUNDS = 4;

/** @typedef {Record<string, number[]>} Samples */

/** @type {[key: string, title: string, unit: string, target?: number][]} */
const FIGURES = [
  ["start", "`start` to the first model request", "ms", 0.6],
  ["firstStart", "… with an empty `TMPDIR`", "ms", 0.7],
  ["handOff", "A report to the next role's first request", "ms", 0.6],
  ["toReviewer", "… to the reviewer's", "ms"],
  ["toImplementer", "… to the implementer's", "ms"],
  ["turn", "A tool call to the same role's next request", "ms"],
  ["status", "`status --json`", "ms", 0.1],
  ["memory", "Broker's resident memory", "MiB", 0.4],
  ["allMemory", "Memory of all the tool's processes, by proportional share", "MiB"],
  ["bytes", "Bytes sent to the model by workers", "KB", 0.8],
  ["repeated", "… that repeat the start of the role's previous request", "%"],
  ["fresh", "… that do not, and so cannot come from a cache", "KB"],
];

/** @param {import("../lib/model.js").Request[]} requests */
const turns = (requests) => scenario.gaps(requests).flatMap(({ from, to, time }) => (from === to ? [time] : []));

/** @param {string} executable @returns {Promise<Samples>} */
const team = (executable) =>
  inPlace(scenario.script(ROUNDS), async (place) => {
    await place.repository(scenario.FILES);
    const begun = performance.now();
    await scenario.start(place, executable);
    await scenario.approval(place, executable, ROUNDS);
    const [status] = await timeInTurn(5, () => scenario.status(place, executable));
    const processes = await processesOf(place);
    const workers = named(processes, /^pi\b(?!-)/);
    const shares = processes.filter((each) => !workers.includes(each)).flatMap(({ pid }) => proportionalMebibytes(pid));
    await scenario.stop(place, executable);
    const { requests } = place.model;
    return {
      start: [requests[0].at - begun],
      handOff: scenario.handOffs(requests),
      toReviewer: scenario.handOffs(requests, "reviewer"),
      toImplementer: scenario.handOffs(requests, "implementer"),
      turn: turns(requests),
      status,
      memory: [sum(named(processes, / _broker /).map((each) => each.mebibytes))],
      allMemory: shares.length > 0 ? [sum(shares)] : [],
      bytes: [scenario.bytes(requests) / 1000],
      repeated: [scenario.repeatedShare(requests) * 100],
      fresh: [(scenario.bytes(requests) * (1 - scenario.repeatedShare(requests))) / 1000],
    };
  });

/**
 * Pi keeps translated extensions and compiled code under TMPDIR. Gives the time to the first request without them.
 * @param {(place: import("../lib/place.js").Place) => Promise<unknown>} start
 * @returns {Promise<Samples>}
 */
const firstStart = (start) =>
  inPlace({ ...scenario.script(1), bare: [say("Done.")] }, async (place) => {
    await place.repository(scenario.FILES);
    place.env.TMPDIR = mkdtempSync(join(place.root, "tmp-"));
    const begun = performance.now();
    await start(place);
    const first = await until("the first request", () => place.model.requests[0]);
    return { firstStart: [first.at - begun] };
  });

/** @param {import("../lib/place.js").Place} place */
const startBare = (place) =>
  place.exec("tmux", ["new-session", "-d", "pi", "--provider", PROVIDER, "--model", "bare", scenario.TASK]);

/** One Pi in tmux makes the script's tool calls, without the reports. @returns {Promise<Samples>} */
function bare() {
  const { implementer, reviewer } = scenario.script(ROUNDS);
  const steps = [...implementer, ...reviewer].filter(({ calls }) => calls?.[0].name !== "orchestrator_report");
  return inPlace({ bare: [...steps, say("Done.")] }, async (place) => {
    await place.repository(scenario.FILES);
    const begun = performance.now();
    await startBare(place);
    await place.model.request("bare", steps.length + 1);
    return { start: [place.model.requests[0].at - begun], turn: turns(place.model.requests) };
  });
}

function installPredecessor() {
  const folder = mkdtempSync(join(tmpdir(), "predecessor-"));
  process.once("exit", () => rmSync(folder, { recursive: true }));
  run("npm", ["install", "--prefix", folder, "--ignore-scripts", "--legacy-peer-deps", PREDECESSOR], {
    stdio: ["ignore", 2, 2],
  });
  return folder;
}

/** @param {import("./figures.js").Options} options */
export async function comparison({ repeats, predecessor = installPredecessor() }) {
  const executable = resolve(predecessor, "node_modules/.bin/pi-tmux-agents");
  const version = run(executable, ["--version"], { stdio: "pipe" }).match(/\d[\d.]+/)?.[0];
  const contenders = [
    async () => ({ ...(await bare()), ...(await firstStart(startBare)) }),
    ...[executable, stagedExecutable].map((each) => async () => ({
      ...(await team(each)),
      ...(await firstStart((place) => scenario.start(place, each))),
    })),
  ];
  /** @type {Samples[][]} */
  const results = contenders.map(() => []);
  // The first turn warms Python's, Pi's and the system's caches. Each turn has another contender go first.
  for (let turn = 0; turn <= repeats; turn++) {
    for (const offset of contenders.keys()) {
      const index = (turn + offset) % contenders.length;
      const samples = await contenders[index]();
      if (turn > 0) results[index].push(samples);
    }
  }
  const rows = FIGURES.map(([key, title, unit, target]) => {
    const columns = results.map((runs) => runs.flatMap((samples) => samples[key] ?? []));
    const cells = columns.map((samples) => (samples.length > 0 ? spread(samples, unit) : ""));
    return [title, ...cells, ...ratio(columns[2], columns[1], target)];
  });
  return table(["Figure", "Bare Pi", `Predecessor ${version}`, "pi-tmux-agents", "Ratio", "Target", "Result"], rows);
}
