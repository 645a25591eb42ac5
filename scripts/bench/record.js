// What the record of who changed what, and the confinement, add to a tool call and to the memory of a run.
import { renameSync } from "node:fs";
import { join } from "node:path";
import { call, report } from "../lib/model.js";
import { inPlace, until, writeFiles } from "../lib/place.js";
import { stagedExecutable } from "../lib/tools.js";
import { median, number, ratio, settleDisk, spread, table, timeInTurn, verdict } from "./figures.js";
import { largeRepository, manyFiles } from "./growth.js";
import { named, peakMebibytes, processesOf } from "./processes.js";
import * as scenario from "./scenario.js";

const APPROVE = report("review", { verdict: "approved" });
const RUN = ["run", scenario.TASK, "--session", scenario.SESSION, ...scenario.TEAM, "--no-experiments"];
/** The first calls pay for what Pi loads on first use, and for the first look at the files. */
const WARM_UP = 4;

/** @param {number} count @param {number} repeats */
function callTimes(count, repeats) {
  const pair = (/** @type {unknown} */ _, /** @type {number} */ index) => [
    call("write", { path: "written.txt", content: `${index}\n` }),
    call("bash", { command: `echo ${index} > commanded.txt` }),
  ];
  const turn = [...Array.from({ length: 3 * repeats + WARM_UP / 2 }, pair).flat(), report("implementation")];
  return inPlace({ implementer: [...turn, ...turn, ...turn], reviewer: APPROVE }, async (place) => {
    await largeRepository(place, count);
    const play = async (/** @type {string[]} */ ...flags) => {
      settleDisk();
      await place.exec(stagedExecutable, [...RUN, ...flags]);
      await place.exec(stagedExecutable, ["clean", "--force", "--yes"]);
      await place.exec("rm", ["-f", "written.txt", "commanded.txt"]);
      const requests = place.model.requestsOf("implementer").slice(WARM_UP - turn.length);
      return scenario.gaps(requests).map(({ time }) => time);
    };
    const [status] = await timeInTurn(repeats, () => place.exec("git", ["status", "--porcelain"]));
    const worked = { "In place": await play("--no-worktree"), "In a worktree": await play("--worktree") };
    renameSync(join(place.project, ".git"), join(place.root, "git-put-aside"));
    return { status, worked, plain: await play() };
  });
}

/** The peaks of the broker and of the implementer's keeper, in MiB. @param {number} count */
function peaksWithIgnored(count) {
  const implementer = [call("bash", { command: "echo more >> README.md" }), report("implementation")];
  return inPlace({ implementer, reviewer: [APPROVE] }, async (place) => {
    await place.repository({ ...scenario.FILES, ".gitignore": "data\n" });
    writeFiles(place.project, manyFiles(count, "data/"));
    await scenario.start(place, stagedExecutable);
    await place.model.request("reviewer");
    await until("the approval", async () => (await scenario.status(place, stagedExecutable)).approval);
    const processes = await processesOf(place);
    const peaks = [/ _broker /, / _run-agent \S+ implementer/].map((it) =>
      peakMebibytes(named(processes, it).at(-1)?.pid ?? 0),
    );
    await scenario.stop(place, stagedExecutable);
    return peaks;
  });
}

/** @param {import("./figures.js").Options} options */
export async function record({ repeats }) {
  const rows = [];
  for (const count of [5000, 50_000]) {
    const { status, worked, plain } = await callTimes(count, repeats);
    const room = count === 5000 ? 0.15 * median(plain) : median(status);
    for (const [where, times] of Object.entries(worked)) {
      const added = median(times) - median(plain);
      const target = `${count === 5000 ? "15%" : "one `git status`"}: ${number(room)} ms`;
      rows.push([
        where,
        number(count),
        spread(plain, "ms"),
        spread(times, "ms"),
        `${number(added)} ms`,
        target,
        verdict(added <= room),
      ]);
    }
  }
  const times = table(["The run works", "Files", "Outside git", "With the record", "Added", "At most", "Result"], rows);
  if (process.platform !== "linux") return times;
  const [few, many] = [await peaksWithIgnored(20_000), await peaksWithIgnored(200_000)];
  const peaks = ["Broker", "Implementer's keeper"].map((name, at) => [
    name,
    ...[few, many].map((peak) => spread([peak[at]], "MiB")),
    ...ratio([many[at]], [few[at]], 1.5),
  ]);
  return `${times}\n\n${table(["Peak memory", "20,000 ignored files", "200,000", "Ratio", "Target", "Result"], peaks)}`;
}
