// Kills a run's real processes at random moments, does only what `status` says, and checks the end.
// It is no part of CI. Usage: npm run soak -- [RUNS] [FIRST_SEED]
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { FORMATS } from "../scripts/lib/formats.js";
import { approve, change, createRunWorld, reject, told } from "./support/runs.js";
import { killIfAlive, until } from "./support/world.js";

const ROUNDS = 3;
const KILLS = 3;
const VICTIMS = {
  broker: /^\S+ _broker /,
  keeper: /^\S+ _run-agent /,
  supervisor: /^\S+ (_monitor|--json (run|resume)) /,
  pi: /^pi\b/,
  everything: /./,
};

async function soak(seed, tally) {
  let state = seed * 2654435761;
  const random = (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
  // Replies depend on the request alone, so a call that is made again gets the same answer.
  const slowly = (reply) => (request) =>
    delay(300).then(() => reply(Number(told(request).match(/# Assignment: \w+, round (\d+)/)[1])));
  const script = {
    implementer: slowly((round) => change(`round ${round}\n`)),
    reviewer: slowly((round) => (round < ROUNDS ? reject() : approve())),
  };
  const cleanups = [];
  const format = Object.keys(FORMATS)[Math.floor(seed / 3) % Object.keys(FORMATS).length];
  const world = await createRunWorld({ after: (cleanup) => cleanups.push(cleanup) }, script, { format });
  try {
    const check = ["--check", "sleep 0.2"];
    if (seed % 3 === 0) world.run(...check).catch(() => {});
    else await world.start(...check, ...(seed % 3 === 1 ? ["--rpc-workers"] : []));
    await world.model.request("implementer");
    let [kills, commands] = [0, 0];
    for (const deadline = Date.now() + 180_000; ; ) {
      await delay(random(900));
      const { state: standing, next } = await world.workflow();
      assert.ok(Date.now() < deadline, `still ${standing}`);
      if (standing === "ready") break;
      if (["interrupted", "uncertain", "needs_attention"].includes(standing)) {
        commands++;
        assert.match(next, / (resume|restart) /);
        const answer = world.json(next.split(" ").slice(1)).catch(() => {});
        await Promise.race([answer, delay(1500)]);
      } else if (kills < KILLS) {
        const kind = Object.keys(VICTIMS)[random(5)];
        const pids = world.pidsOf(VICTIMS[kind]);
        if (pids.length === 0) continue;
        for (const pid of kind === "everything" ? pids : [pids[random(pids.length)]]) killIfAlive(pid);
        kills++;
        tally[kind] = (tally[kind] ?? 0) + 1;
      }
    }
    await world.ok(["verify"]);
    const { reports, usage } = await world.ok(["report"]);
    assert.deepEqual([world.read("app.txt"), reports.length], [`round ${ROUNDS}\n`, 2 * ROUNDS]);
    assert.ok(usage.provider_calls >= world.model.requests.length, "a call was not counted");
    assert.ok(usage.output_tokens <= 20 * world.model.requests.length, "usage was counted twice");
    assert.deepEqual(world.model.unscripted.map(told), [], `${format} would have refused a request`);
    await world.ok(["stop", "--yes"]);
    await until("the processes to end", () => world.processes().length === 0, 10);
    return commands;
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

const [runs = 100, first = 1] = process.argv.slice(2).map(Number);
const [kills, outcomes] = [{}, { approved: 0, unaided: 0, failed: 0 }];
for (let seed = first; seed < first + runs; seed++) {
  try {
    const commands = await soak(seed, kills);
    outcomes.approved++;
    outcomes.unaided += Number(commands === 0);
    console.log(`seed ${seed}: approved, after ${commands} operator commands`);
  } catch (error) {
    outcomes.failed++;
    console.log(`seed ${seed}: FAILED: ${error.message}`);
  }
}
console.log({ ...outcomes, kills });
process.exit(outcomes.failed > 0 ? 1 : 0);
