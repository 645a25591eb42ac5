import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { approve, bash, change, createRunWorld, done, reject, told, toolResults } from "./support/runs.js";
import { held, httpError, say, until } from "./support/world.js";

const isSummary = (request) => !request.body.tools;

test("/new, /reload and /compact never cost a worker its task or assignment", async (t) => {
  const steps = [held(done()), held(done()), bash("seq 50"), held(done()), change("two\n")];
  const implementer = (request) => {
    const step = isSummary(request) ? say("SUMMARY") : steps.shift();
    return typeof step === "function" ? step() : step;
  };
  const world = await createRunWorld(t, { implementer, reviewer: [approve()] });
  world.configurePi({ compaction: { keepRecentTokens: 10 } });
  await world.start();
  const pane = (await world.role("implementer")).pane_id;
  await world.model.request("implementer");
  world.type(pane, "/new");
  await world.model.request("implementer", 2);
  // Pi reloads only between turns.
  world.tmux("send-keys", "-t", pane, "Escape");
  assert.equal((await world.rest()).reason, "aborted");
  world.type(pane, "/reload");
  await world.model.request("implementer", 4);
  world.type(pane, "/compact");
  await world.model.request("reviewer");
  assert.equal((await world.rest()).state, "ready");
  const working = world.model.requestsOf("implementer").filter((request) => !isSummary(request));
  assert.equal(working.length, 5);
  for (const request of working) assert.match(told(request), /TASK-MARKER[\s\S]*# Assignment: implementation/);
  assert.match(told(working[4]), /SUMMARY/);
  assert.equal((await world.status()).broker.usage.provider_calls, world.model.requests.length);
});

test("automatic compaction keeps the task, and its calls are counted", async (t) => {
  const steps = [
    bash("seq 50"),
    { ...bash("true"), usage: { prompt_tokens: 127_000, completion_tokens: 20 } },
    change("two\n"),
  ];
  const world = await createRunWorld(t, {
    implementer: (request) => (isSummary(request) ? say("SUMMARY") : steps.shift()),
    reviewer: [approve()],
  });
  world.configurePi({ compaction: { keepRecentTokens: 10 } });
  const { broker } = await world.approved();
  assert.match(
    told(world.model.requestsOf("implementer").at(-1)),
    /TASK-MARKER[\s\S]*# Assignment: implementation[\s\S]*SUMMARY/,
  );
  assert.deepEqual(
    [broker.usage.provider_calls, broker.usage.output_tokens],
    [world.model.requests.length, world.model.requests.length * 20],
  );
});

test("a question, and a turn with no report, each wait for a person and notify once", async (t) => {
  const world = await createRunWorld(t, {
    implementer: [done({ question: "WHICH-COLOUR?" }), say("Hm"), say("LAST-WORDS"), change("blue\n")],
    reviewer: [approve()],
  });
  await world.start("--rpc-workers", "--notify", 'echo "$PI_TMUX_AGENTS_STATE $PI_TMUX_AGENTS_REASON" >> ../notified');
  assert.match((await world.rest()).next, /send pi-project-agents --role implementer/);
  assert.equal((await world.ok(["report"])).waiting_on, "WHICH-COLOUR?");
  await world.ok(["send", "--message", "BLUE"]);
  assert.deepEqual([(await world.rest()).reason, world.calls()], ["no_report", [3, 0]]);
  assert.match(told(world.model.requestsOf("implementer")[2]), /BLUE[\s\S]*ended without a report/);
  assert.match((await world.cli(["report"])).stdout, /LAST-WORDS/);
  await world.ok(["send", "--message", "Go on"]);
  await until("the approval's notice", () => /ready/.test(world.read("../notified")));
  assert.equal(world.read("../notified"), "needs_attention question\nneeds_attention no_report\nready \n");
});

test("a refused key is named and resume brings a new one; a passing fault is retried; silence is shown", async (t) => {
  const review = held(approve());
  const world = await createRunWorld(t, {
    implementer: [httpError(401), httpError(429), change("two\n")],
    reviewer: [review],
  });
  world.configurePi({ retry: { enabled: false } });
  world.write(join(world.agentDir, "models.json"), world.model.modelsFile("$KEY"));
  await world.ok(["start", "task", ...world.team, "--rpc-workers", "--silence-limit", "4"], { env: { KEY: "old" } });
  assert.equal((await world.rest()).reason, "provider_auth");
  await world.ok(["resume", "--yes"], { env: { KEY: "new" } });
  assert.equal((await world.model.request("implementer", 2)).headers.authorization, "Bearer new");
  const limited = await until("the back-off", async () => {
    const workflow = await world.workflow();
    return workflow.reason === "provider_rate_limit" && workflow;
  });
  assert.equal(limited.state, "recovering");
  assert.equal((await world.rest()).reason, "worker_silent");
  review.release();
  await until("approval", async () => (await world.workflow()).state === "ready");
});

test("a reviewer who rejects for ever gets five repairs, and continue allows one more", async (t) => {
  let round = 0;
  const world = await createRunWorld(t, { implementer: () => change(`${++round}\n`), reviewer: reject() });
  const { code, error } = await world.run();
  assert.deepEqual([code, error.code, world.calls()], [3, "repair_round_limit", [6, 6]]);
  const again = ["continue", "--yes", "--command-id", "d".repeat(32)];
  assert.equal((await world.json(again)).code, 3);
  assert.deepEqual([(await world.ok(again)).duplicate, world.calls()], [true, [7, 7]]);
  const { data } = await world.json(["resume", "--yes", "--message", "Once more", "--check", "test -f app.txt"]);
  assert.deepEqual([data.checks.map(({ command }) => command), world.calls()[0]], [["test -f app.txt"], 8]);
});

test("limits on calls, tokens, cost and time really stop, and a higher one goes on", async (t) => {
  const world = await createRunWorld(t, {
    implementer: () => (world.calls()[0] > 9 ? bash("sleep 999") : bash("true")),
    reviewer: [],
  });
  const stops = async (answer, reason, calls) => {
    const { code, error } = await answer;
    assert.deepEqual([code, error.code, world.calls()[0]], [3, reason, calls]);
  };
  const resume = (...flags) => world.json(["resume", "--yes", ...flags]);
  await stops(world.run("--max-calls", "3"), "max_calls", 3);
  assert.equal((await resume()).error.code, "limit_not_raised");
  await stops(resume("--max-calls", "off", "--max-tokens", "5000"), "max_tokens", 5);
  await stops(resume("--max-tokens", "off", "--max-cost", "0.07"), "max_cost", 7);
  await stops(
    resume("--max-cost", "off", "--budget-enforcement", "hard", "--budget-override", "hard.role.provider_calls=9"),
    "hard_budget",
    9,
  );
  const seconds = (await world.status()).broker.usage.working_seconds + 12;
  await stops(resume("--budget-enforcement", "warn-only", "--max-time", `${seconds}s`), "max_time", 10);
  assert.deepEqual(world.processes(), []);
});

test("a warning threshold advises the model and does not pause", async (t) => {
  const world = await createRunWorld(t, { implementer: [bash("true"), change("two\n")], reviewer: [approve()] });
  await world.approved("--budget-override", "warning.assignment.provider_calls=1");
  assert.match(toolResults(world.model.requestsOf("implementer")[1])[0], /budget is running low/);
});

test("a git filter that hangs pauses the run instead of leaving it active", async (t) => {
  const files = { "app.txt": "one\n", ".gitattributes": "*.slow filter=slow\n" };
  const world = await createRunWorld(t, { implementer: [change("x", "new.slow")], reviewer: [] }, { files });
  world.git("config", "filter.slow.clean", "sleep 999");
  assert.equal((await world.run("--silence-limit", "5")).error.code, "inspection_failed");
  assert.match((await world.ok(["report"])).waiting_on, /git failed: it had not finished after 5 seconds/);
});
