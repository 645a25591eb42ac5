// The broker alone: a full team of socket peers stands in for Pi, outside git, so that no snapshot is timed.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { chmodSync, closeSync, fsyncSync, openSync, readdirSync, readFileSync, writeSync } from "node:fs";
import { delimiter, join } from "node:path";
import { PROVIDER } from "../lib/model.js";
import { inPlace, until, writeFiles } from "../lib/place.js";
import { stagedExecutable, stagedPackage } from "../lib/tools.js";
import { median, number, percentile, table, timeInTurn, verdict } from "./figures.js";
import { TASK } from "./scenario.js";

const BUILT_IN = ["probe", "playwright", "django"];
const CUSTOM = Array.from({ length: 8 }, (_, index) => `custom-p${index}`);
const TEAM_SIZE = 2 + BUILT_IN.length + CUSTOM.length;
const ROUNDS_PER_REPEAT = 30;
/** It hands over its role's token, and waits for its keeper to end it. */
const STAND_IN = '#!/bin/sh\nmv "$PI_TMUX_AGENTS_BOOTSTRAP" "$HOME/$$.peer"\nexec sleep 3600\n';

/** @param {import("../../extension/worker/link.mjs").Bootstrap} bootstrap */
async function connect({ socket, token, role, generation }) {
  /** @type {typeof import("../../extension/connection.mjs")} */
  const { Connection } = await import(join(stagedPackage, "extension/connection.mjs"));
  /** @type {typeof import("../../npm/index.js")} */
  const { core } = await import(join(stagedPackage, "npm/index.js"));
  const events = new EventEmitter();
  /** @type {(import("../../extension/worker/link.mjs").WorkOrder & { at: number }) | null} */
  let duty = null;
  let seq = 0;
  const greeting = { holding: null, model: { provider: PROVIDER, model: "peer" }, model_usable: true };
  const connection = new Connection(socket, token, {
    peer: () => ({ as: "worker", role, generation, greeting }),
    message(message) {
      if (message.type === "refused") throw new Error(`The broker refused ${role}: ${message.error.message}`);
      if (message.type === "duty") duty = message.duty && { at: performance.now(), ...message.duty };
      events.emit(message.type, message);
    },
  });
  const next = (/** @type {string} */ type) => once(events, type, { signal: AbortSignal.timeout(30_000) });
  /** @param {object} request */
  async function ask(request) {
    connection.write(core.encodeFrame(JSON.stringify({ type: "request", seq: ++seq, request })));
    assert.equal((await next("answer"))[0].refusal, null);
  }
  return {
    role,
    close: () => connection.close(),
    /** Gives the time at which the next assignment arrived. */
    async assigned() {
      while (!duty) await next("duty");
      return duty.at;
    },
    acknowledge: () => ask({ do: "acknowledge", delivery: duty?.delivery }),
    /** Gives the time at which the report left. @param {object} fields */
    async report(fields) {
      const [held, at] = [duty, performance.now()];
      duty = null;
      await ask({ do: "report", assignment: held?.assignment, seen: 0, report: { kind: held?.kind, ...fields } });
      return at;
    },
  };
}

/** @typedef {Awaited<ReturnType<typeof connect>>} Peer */

/** Milliseconds from each stage's last report to the next stage's last assignment. @param {Peer[]} peers @param {number} rounds */
async function play(peers, rounds) {
  const only = (/** @type {string} */ name) => peers.filter(({ role }) => role === name);
  const specialists = peers.filter(({ role }) => BUILT_IN.includes(role) || CUSTOM.includes(role));
  const stages = [only("implementer"), specialists, only("reviewer")];
  const times = stages.map(() => /** @type {number[]} */ ([]));
  let reported = 0;
  for (let round = 1; round <= rounds; round++) {
    /** @type {Record<string, object>} */
    const fields = {
      playwright: { verdict: "pass" },
      django: { verdict: "advisory_approved" },
      reviewer:
        round === rounds
          ? { verdict: "approved" }
          : { verdict: "changes_requested", findings: [{ severity: "high", summary: `Fault ${round}` }] },
    };
    for (const [index, stage] of stages.entries()) {
      const arrivals = await Promise.all(stage.map((peer) => peer.assigned()));
      if (reported) times[index].push(Math.max(...arrivals) - reported);
      for (const peer of stage) await peer.acknowledge();
      // A text that the run already holds would not be written again.
      for (const { report, role } of stage) reported = await report({ summary: `${role} ${round}`, ...fields[role] });
    }
  }
  return times;
}

/** Gives the flags that select every role. @param {import("../lib/place.js").Place} place */
async function registerTeam(place) {
  writeFiles(place.home, { "prompt.md": "Look for faults.\n" });
  const source = ["--yes", "--prompt", join(place.home, "prompt.md")];
  for (const id of CUSTOM) await place.exec(stagedExecutable, ["role", "add", id, ...source]);
  return [
    ...["--with-probe", "--with-playwright", "--with-django-expert"],
    ...CUSTOM.flatMap((id) => ["--custom-role", id, PROVIDER, "peer", "off"]),
    ...[...BUILT_IN, ...CUSTOM].flatMap((id) => ["--force-specialist", id]),
  ];
}

/** @param {string} folder @param {number} count */
async function syncedWrites(folder, count) {
  const file = openSync(join(folder, "synced"), "w");
  const [times] = await timeInTurn(count, () => {
    writeSync(file, Buffer.alloc(4096));
    fsyncSync(file);
  });
  closeSync(file);
  return times;
}

/** @param {import("./figures.js").Options} options */
export const broker = ({ repeats }) =>
  inPlace({ peer: [] }, async (place) => {
    const flags = await registerTeam(place);
    writeFiles(place.root, { "bin/pi": STAND_IN });
    chmodSync(join(place.root, "bin/pi"), 0o700);
    const env = { PATH: [join(place.root, "bin"), place.env.PATH].join(delimiter) };
    const rounds = ROUNDS_PER_REPEAT * repeats;
    /** @type {Peer[]} */
    let peers = [];
    async function standIn() {
      const files = () => readdirSync(place.home).filter((name) => name.endsWith(".peer"));
      await until(`${TEAM_SIZE} workers`, () => files().length === TEAM_SIZE);
      peers = await Promise.all(
        files().map((name) => connect(JSON.parse(readFileSync(join(place.home, name), "utf8")))),
      );
      return play(peers, rounds);
    }
    const approved = place.exec(stagedExecutable, ["run", TASK, "--max-repair-rounds", "off", ...flags], { env });
    const [times] = await Promise.all([standIn(), approved]);
    for (const peer of peers) peer.close();

    /** @param {string} title @param {number[]} samples @param {number} [target] */
    const row = (title, samples, target) => [
      title,
      number(samples.length),
      ...[median(samples), percentile(samples, 0.99)].map((time) => `${number(time)} ms`),
      ...(target ? [`< ${target} ms`, verdict(percentile(samples, 0.99) < target)] : ["", ""]),
    ];
    return table(
      ["Figure", "Samples", "Median", "p99", "Target", "Result"],
      [
        row(`A report to the next assignment, ${TEAM_SIZE} roles`, times.flat(), 10),
        row("… the implementer's, to the last of 11 specialists", times[1]),
        row("… the last specialist's, to the reviewer", times[2]),
        row("… the reviewer's, to the implementer", times[0]),
        row("This disk: one 4 KiB write and `fsync`", await syncedWrites(place.root, 3 * rounds)),
      ],
    );
  });
