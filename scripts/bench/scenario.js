// The scripted run that the benchmark plays, and what its requests show.
import assert from "node:assert/strict";
import { call, PROVIDER, report } from "../lib/model.js";
import { until } from "../lib/place.js";
import { sum } from "./figures.js";

/**
 * @typedef {import("../lib/model.js").Request} Request
 * @typedef {import("../lib/place.js").Place} Place
 */

export const TASK = "Raise the retry limit in limits.js until the uploader survives a flaky connection.";
export const SESSION = "pi-bench";
export const ROLES = ["implementer", "reviewer"];
export const TEAM = ROLES.flatMap((role) => [`--${role}-provider`, PROVIDER, `--${role}-model`, role]);
export const FILES = {
  "limits.js": "export const RETRIES = 0;\nexport const TIMEOUT_SECONDS = 30;\n",
  "README.md": "# Uploader\n\nSends files, and tries again when the connection drops.\n",
};

/** Every round edits, looks and reports, then reads and judges. Only the last is approved. @param {number} rounds */
export function script(rounds) {
  const each = Array.from({ length: rounds }, (_, index) => index + 1);
  const edit = (/** @type {number} */ round) => ({
    oldText: `RETRIES = ${round - 1};`,
    newText: `RETRIES = ${round};`,
  });
  return {
    implementer: each.flatMap((round) => [
      call("edit", { path: "limits.js", edits: [edit(round)] }),
      call("bash", { command: "git diff --stat" }),
      report("implementation", {
        summary: `The uploader now tries ${round} more times.`,
        changed_paths: ["limits.js"],
      }),
    ]),
    reviewer: each.flatMap((round) => [
      call("read", { path: "limits.js" }),
      report(
        "review",
        round === rounds
          ? { verdict: "approved", summary: "The limit is high enough." }
          : {
              verdict: "changes_requested",
              summary: "The limit is still too low.",
              findings: [{ severity: "high", path: "limits.js", line: 1, summary: `${round} retries are too few.` }],
            },
      ),
    ]),
  };
}

/** @param {Place} place @param {string} executable @param {string[]} flags */
export const start = (place, executable, ...flags) =>
  place.exec(executable, [
    "start",
    "--project",
    place.project,
    "--session",
    SESSION,
    "--task",
    TASK,
    ...TEAM,
    ...flags,
  ]);

/** @param {Place} place @param {string} executable */
export const status = async (place, executable) =>
  JSON.parse(await place.exec(executable, ["--json", "status", SESSION])).data;

/** @param {Place} place @param {string} executable */
export const stop = (place, executable) => place.exec(executable, ["stop", SESSION, "--yes"]);

/**
 * Waits for the approval, and fails unless the run went exactly as scripted.
 * @param {Place} place @param {string} executable @param {number} rounds
 */
export async function approval(place, executable, rounds) {
  const steps = script(rounds);
  // Asking for the status any sooner would take processor time from the run.
  for (let count = 1; count <= steps.reviewer.length; count++) await place.model.request("reviewer", count);
  await until("the approval", async () => (await status(place, executable)).broker.workflow.state === "ready");
  assert.equal(place.model.requests.length, steps.implementer.length + steps.reviewer.length, "model calls");
  assert.match(await place.exec("git", ["diff"]), new RegExp(`RETRIES = ${rounds};`));
}

/** Milliseconds from each reply to the request after it. @param {Request[]} requests */
export const gaps = (requests) =>
  requests.slice(1).map(({ at, model }, index) => ({
    to: model,
    from: requests[index].model,
    time: at - Number(requests[index].answeredAt),
  }));

/** Milliseconds from each report to the next role's first request. @param {Request[]} requests @param {string} [role] */
export const handOffs = (requests, role) =>
  gaps(requests).flatMap(({ from, to, time }) => (from !== to && to === (role ?? to) ? [time] : []));

/** @param {Request[]} requests */
export const bytes = (requests) => sum(requests.map(({ raw }) => Buffer.byteLength(raw)));

/** The share of bytes with which a request starts as its role's previous one did. @param {Request[]} requests */
export function repeatedShare(requests) {
  /** @type {Map<string, Buffer>} */
  const latest = new Map();
  let repeated = 0;
  let total = 0;
  for (const { model, body } of requests) {
    // A provider caches the tools first and then the messages, whatever their order in the JSON.
    const prompt = Buffer.from(JSON.stringify([body.tools, body.messages]));
    const previous = latest.get(model);
    const differs = prompt.findIndex((byte, index) => byte !== previous?.[index]);
    repeated += differs < 0 ? prompt.length : differs;
    total += prompt.length;
    latest.set(model, prompt);
  }
  return repeated / total;
}
