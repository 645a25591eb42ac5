// What a run's processes use while there is nothing for them to do.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { inPlace } from "../lib/place.js";
import { stagedExecutable } from "../lib/tools.js";
import { number, sum, table, verdict } from "./figures.js";
import { named, processesOf } from "./processes.js";
import * as scenario from "./scenario.js";

const SETTLE_MS = 2000;
const SECONDS = 10;
/** @type {[title: string, command: RegExp, ours: boolean][]} */
const PARTS = [
  ["Broker", / _broker /, true],
  ["Dashboard", / _monitor /, true],
  ["Both keepers", / _run-agent /, true],
  ["Both Pis, for scale", /^pi\b(?!-)/, false],
];

/** The processor time and context switches of all threads so far. @param {{ pid: number }[]} processes */
function used(processes) {
  const threads = processes.flatMap(({ pid }) => readdirSync(`/proc/${pid}/task`).map((id) => `${pid}/task/${id}`));
  const read = (/** @type {string} */ file) => threads.map((thread) => readFileSync(`/proc/${thread}/${file}`, "utf8"));
  const switches = read("status")
    .join()
    .matchAll(/ctxt_switches:\s*(\d+)/g);
  return {
    milliseconds: sum(read("schedstat").map((line) => Number.parseInt(line, 10))) / 1e6,
    wakeUps: sum([...switches].map(([, count]) => Number(count))),
  };
}

/** @param {import("../lib/place.js").Place} place @param {string} state */
async function watch(place, state) {
  await delay(SETTLE_MS);
  const processes = await processesOf(place);
  const measure = () => PARTS.map(([, command]) => used(named(processes, command)));
  const before = measure();
  await delay(SECONDS * 1000);
  return measure().map((after, at) => {
    const [title, , ours] = PARTS[at];
    const wakeUps = after.wakeUps - before[at].wakeUps;
    const time = `${number(after.milliseconds - before[at].milliseconds)} ms`;
    return [state, title, time, number(wakeUps), ...(ours ? ["None", verdict(wakeUps === 0)] : ["", ""])];
  });
}

export async function idle() {
  if (process.platform !== "linux") return "Not measured: the counters come from Linux's `/proc`.";
  const { implementer, reviewer } = scenario.script(1);
  const firstReply = Promise.withResolvers();
  return inPlace({ implementer: [() => firstReply.promise, ...implementer.slice(1)], reviewer }, async (place) => {
    await place.repository(scenario.FILES);
    await scenario.start(place, stagedExecutable);
    await place.model.request("implementer");
    const rows = await watch(place, "Waiting for the model");
    firstReply.resolve(implementer[0]);
    await scenario.approval(place, stagedExecutable, 1);
    rows.push(...(await watch(place, "Approved")));
    await scenario.stop(place, stagedExecutable);
    return table(["The run is", "Process", `Processor time in ${SECONDS} s`, "Wake-ups", "Target", "Result"], rows);
  });
}
