// Pi's own providers, each against the scripted model in its wire format.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { approve, bash, change, createRunWorld, done, piOf, told, toolResults } from "./support/runs.js";
import { httpError, killIfAlive, until } from "./support/world.js";

for (const format of ["anthropic", "responses", "gemini", "codex", "codex-http"]) {
  test(`${format}: the call limit is exact, a pause spends nothing, and a killed worker goes on to approval`, async (t) => {
    const implementer = [bash("echo 1"), bash("echo 2"), bash("touch ../started; sleep 999"), change("two\n")];
    const findings = [{ severity: "low", summary: "A nit", reproduce: "true" }];
    const reviewer = [approve({ findings, requirements: [{ text: "Two", status: "met", evidence: null }] })];
    const world = await createRunWorld(t, { implementer, reviewer }, { format });
    await world.start("--rpc-workers", "--max-calls", "2");
    assert.equal((await world.rest()).reason, "max_calls");
    await world.ok(["send", "--message", "WHILE-PAUSED"]);
    assert.deepEqual([(await world.rest()).reason, world.calls()], ["max_calls", [2, 0]]);
    await world.ok(["resume", "--yes", "--max-calls", "9"]);
    await until("the slow call", () => world.exists("../started"));
    killIfAlive(piOf(world, "implementer"));
    assert.equal((await world.rest()).state, "ready");
    const { requests, unscripted } = world.model;
    assert.deepEqual(
      [unscripted.map(told), (await world.status()).broker.usage.provider_calls, requests.length],
      [[], 5, 5],
    );
    assert.match(told(requests[3]), /TASK-MARKER[\s\S]*WHILE-PAUSED[\s\S]*restarted/);
    assert.equal(toolResults(requests[3]).length, 3);
    assert.ok(requests.every((request) => request.overSocket === (format === "codex")));
  });
}

const usageLimit = (seconds) =>
  httpError(429, {
    error: {
      type: "usage_limit_reached",
      message: "The usage limit has been reached",
      resets_at: Math.round(Date.now() / 1000) + seconds,
    },
  });
const gemini = (code, status, message) => httpError(code, { error: { code, status, message } });
const anthropic = (status, type, message, headers) =>
  httpError(status, { type: "error", error: { type, message } }, headers);
const FAILURES = {
  codex: [
    [usageLimit(7200), "provider_usage_limit", /lifts at .* UTC[\s\S]*usage limit has been reached/],
    [
      httpError(400, { error: { message: "The 'x' model is not supported when using Codex with a ChatGPT account." } }),
      "provider_rejected",
      /model is not supported[\s\S]*restart .* --model/,
    ],
  ],
  anthropic: [
    [
      anthropic(429, "rate_limit_error", "This would exceed your rate limit", { "retry-after": "9000" }),
      "provider_usage_limit",
      /lifts at/,
    ],
    [{ stop: "refusal" }, "provider_rejected", /refused[\s\S]*Next: .* resume .* --message /],
  ],
  gemini: [
    [
      gemini(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
      "provider_auth",
      /API key not valid/,
    ],
  ],
};
for (const [format, failures] of Object.entries(FAILURES)) {
  test(`${format}: an error that cannot pass is not retried, and the pause has its cause and words`, async (t) => {
    const world = await createRunWorld(t, { implementer: failures.map(([reply]) => reply), reviewer: [] }, { format });
    for (const [index, [, reason, words]] of failures.entries()) {
      const { code, stdout } = await world.cli(index === 0 ? ["run", "task", ...world.team] : ["resume", "--yes"]);
      assert.deepEqual([code, (await world.workflow()).reason, world.calls()[0]], [3, reason, index + 1]);
      assert.match(stdout.replaceAll(/\s+/g, " "), words);
    }
  });
}

test("after resume, idle roles and checks have the new environment too", async (t) => {
  const refused = gemini(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.");
  const world = await createRunWorld(
    t,
    { implementer: [refused, change("two\n")], reviewer: [approve()] },
    { format: "gemini" },
  );
  world.write(join(world.agentDir, "models.json"), world.model.modelsFile("$KEY"));
  await world.ok(["start", "task", ...world.team, "--rpc-workers", "--check", 'test "$KEY" = new'], {
    env: { KEY: "old" },
  });
  assert.equal((await world.rest()).reason, "provider_auth");
  await world.ok(["resume", "--yes"], { env: { KEY: "new" } });
  assert.equal((await world.rest()).state, "ready");
  assert.deepEqual(
    world.model.requests.map(({ headers }) => headers["x-goog-api-key"]),
    ["old", "new", "new"],
  );
});

test("--wait-for-limits sleeps until the limit lifts, says until when, and outlives its broker", async (t) => {
  let lifts;
  const limited = () => {
    const reply = usageLimit(6);
    lifts = reply.body.error.resets_at * 1000;
    return reply;
  };
  const afterwards = () => (Date.now() >= lifts ? change("two\n") : httpError(400));
  const world = await createRunWorld(
    t,
    { implementer: [limited, afterwards], reviewer: [approve()] },
    { format: "codex" },
  );
  await world.start("--rpc-workers", "--wait-for-limits", "1h");
  const waiting = await until("the wait", async () => {
    const workflow = await world.workflow();
    return workflow.waits_until && workflow;
  });
  assert.deepEqual(
    [waiting.state, waiting.reason, Date.parse(waiting.waits_until) >= lifts],
    ["recovering", "provider_usage_limit", true],
  );
  killIfAlive(world.pidsOf(/^\S+ _broker /)[0]);
  assert.deepEqual([(await world.rest()).state, world.calls()], ["ready", [2, 1]]);
});

test("--backup-model takes a role over with its conversation, and the receipt says who did what", async (t) => {
  const script = {
    implementer: [bash("echo FIRST-STEP"), httpError(503)],
    reviewer: [approve()],
    spare: [change("two\n")],
  };
  const world = await createRunWorld(t, script);
  world.configurePi({ retry: { enabled: false } });
  assert.equal((await world.run("--backup-model", "scripted/spar")).error.code, "model_unknown");
  const { approval } = await world.approved("--backup-model", "scripted/spare");
  assert.deepEqual(toolResults(world.model.requestsOf("spare")[0]), ["FIRST-STEP\n"]);
  const { reports, takeovers } = JSON.parse(world.read(approval.receipt));
  assert.deepEqual(
    reports.map(({ model }) => model.model),
    ["spare", "reviewer"],
  );
  assert.deepEqual(
    takeovers.map(({ role, from, to, cause }) => [role, from.model, to.model, cause]),
    [["implementer", "implementer", "spare", "outage"]],
  );
});

test("a model that repeats itself is nudged once and then paused, and a sloppy report costs no call", async (t) => {
  let stuck = true;
  const sloppy = () =>
    done({ kind: undefined, question: "N/A", risks: "none", mood: "fine", changed_paths: `${world.project}/app.txt` });
  const findings = [{ severity: "Low", summary: "x".repeat(520), line: "42" }];
  const world = await createRunWorld(t, {
    implementer: () => (stuck ? bash("cat app.txt") : sloppy()),
    reviewer: [approve({ verdict: "APPROVED", findings })],
  });
  const { error } = await world.run();
  assert.deepEqual([error.code, world.calls()], ["looping", [17, 0]]);
  assert.equal(told(world.model.requests.at(-1)).split("repeat earlier ones").length, 2);
  assert.match((await world.ok(["report"])).waiting_on, /cat app.txt/);
  stuck = false;
  await world.ok(["send", "--message", "Just report"]);
  await world.ok(["resume", "--yes"]);
  const { reports } = await world.ok(["report"]);
  assert.deepEqual(
    [world.calls(), reports[0].report.changed_paths, reports[1].report.findings[0].line],
    [[18, 1], ["app.txt"], 42],
  );
});
