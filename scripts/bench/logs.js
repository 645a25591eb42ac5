// Whether `logs` streams: its memory on a small conversation and on a very large one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inPlace } from "../lib/place.js";
import { stagedExecutable } from "../lib/tools.js";
import { number, table } from "./figures.js";
import * as scenario from "./scenario.js";

/** Its seconds, and its peak memory as last seen while it printed. @param {import("../lib/place.js").Place} place */
async function measure(place) {
  const [begun, child] = [performance.now(), spawn(stagedExecutable, ["logs"], { cwd: place.project, env: place.env })];
  const ended = once(child, "close");
  let kibibytes = 0;
  for await (const _ of child.stdout) {
    try {
      kibibytes = Number(readFileSync(`/proc/${child.pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/)?.[1] ?? kibibytes);
    } catch {
      // It has printed its last line and gone.
    }
  }
  await ended;
  return [`${number((performance.now() - begun) / 1000)} s`, `${number(kibibytes / 1024)} MiB`];
}

export const logs = () =>
  inPlace(scenario.script(4), async (place) => {
    await place.repository(scenario.FILES);
    const started = await place.exec(stagedExecutable, ["--json", "run", scenario.TASK, ...scenario.TEAM]);
    const folder = join(JSON.parse(started).data.paths.coordination, "roles/implementer/sessions");
    const file = join(folder, readdirSync(folder)[0]);
    const conversation = readFileSync(file, "utf8");
    const rows = [];
    let bytes = conversation.length;
    for (const megabytes of [10, 100]) {
      for (; bytes < megabytes * 1e6; bytes += conversation.length) appendFileSync(file, conversation);
      rows.push([`${megabytes} MB`, ...(await measure(place))]);
    }
    return table(["Conversation", "`logs`", "Peak memory"], rows);
  });
