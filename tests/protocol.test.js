import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { test } from "node:test";
import { controlToken, core, frame, open, workerHello } from "./support/peer.js";
import { approve, change, createRunWorld, piOf } from "./support/runs.js";
import { held } from "./support/world.js";

const table = readFileSync(new URL("protocol-cases.json", import.meta.url), "utf8");
const cases = JSON.parse(table.replace(/<(\d+) (.)>/gu, (_, count, character) => character.repeat(count)));

test("the addon gives the verdicts of the table that the core is tested with", () => {
  for (const { json, error } of cases.frames) {
    if (error) assert.throws(() => core.encodeFrame(json), { code: error }, json.slice(0, 80));
    else assert.deepEqual(core.encodeFrame(json), frame(json));
  }
  for (const { kind, report, problem } of cases.reports) {
    const validate = () => core.validateReport(kind, JSON.stringify(report));
    if (problem) assert.throws(validate, ({ message }) => message.includes(problem));
    else assert.equal(validate().summary, report.summary);
  }
});

test("a bad frame costs only its connection, and a worker's token gives no other power", async (t) => {
  const implementation = held(change("two\n"));
  const world = await createRunWorld(t, { implementer: [implementation], reviewer: [approve()] });
  const run = world.run();
  await world.model.request("implementer");
  const status = await world.status();
  assert.equal(statSync(status.paths.observer_socket).mode & 0o777, 0o600);
  const reviewer = workerHello(status, "reviewer", 1);
  const stop = { type: "command", id: "b".repeat(32), command: { action: "stop" } };
  const operator = { ...reviewer, peer: { as: "operator" } };
  const observer = {
    ...reviewer,
    token: readFileSync(`${status.paths.coordination}/observer.token`, "utf8"),
    peer: { as: "observer" },
  };
  for (const [code, ...frames] of [
    ["frame_malformed", "{"],
    ["frame_too_large", Buffer.from([255, 255, 255, 255])],
    ["unauthenticated", stop],
    ["unauthenticated", operator, stop],
    ["unauthenticated", { ...workerHello(status, "implementer", 1), token: reviewer.token }],
    ["version_mismatch", { ...operator, token: controlToken(status), version: "0.0.0" }],
    ["stale_generation", workerHello(status, "reviewer", 2)],
    ["duplicate_connection", reviewer],
    ["forbidden", observer, stop],
  ]) {
    assert.equal((await open(status, ...frames).refusal()).code, code);
  }
  // More than the socket holds, so the peer is certain to be still writing when it is refused.
  const talker = open(status, "{");
  assert.ifError(await new Promise((written) => talker.socket.write(Buffer.alloc(4 << 20), written)));
  assert.equal((await talker.refusal()).code, "frame_malformed");

  // With its keeper held still, the reviewer's place is free for a stand-in that has its token.
  const [keeper] = world.pidsOf(/_run-agent .* reviewer 1 /);
  process.kill(keeper, "SIGSTOP");
  process.kill(piOf(world, "reviewer"), "SIGKILL");
  await world.untilRole("reviewer", ({ connected }) => !connected);
  const assignment = status.broker.roles[0].assignment.id;
  const report = { kind: "implementation", summary: "Not mine to give" };
  const standIn = open(status, reviewer, {
    type: "request",
    seq: 1,
    request: { do: "report", assignment, seen: 0, report },
  });
  assert.equal((await standIn.hear("an answer", ({ type }) => type === "answer")).refusal.code, "no_assignment");
  standIn.send(stop);
  assert.equal((await standIn.refusal()).code, "forbidden");
  process.kill(keeper, "SIGCONT");

  implementation.release();
  assert.deepEqual([(await run).code, world.calls()], [0, [1, 1]]);
});
