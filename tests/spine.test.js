import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  approve,
  bash,
  change,
  createRunWorld,
  done,
  reject,
  together,
  told,
  toolNames,
  toolResults,
  write,
} from "./support/runs.js";
import { call, held, report, until } from "./support/world.js";

const twoRounds = () => ({
  implementer: [
    { text: "FIRST-TURN", ...write("app.txt", "two\n") },
    done({ summary: "REPORT-MARKER" }),
    change("three\n"),
  ],
  reviewer: [reject("FINDING-MARKER"), approve()],
});

async function checkTwoRounds(world) {
  assert.deepEqual(world.calls(), [3, 2]);
  assert.equal(world.read("app.txt"), "three\n");
  const [first, , repair] = world.model.requestsOf("implementer");
  assert.deepEqual(toolNames(first), ["bash", "edit", "orchestrator_report", "read", "write"]);
  assert.match(told(repair), /TASK-MARKER[\s\S]*F1 \[high\] FINDING-MARKER/);
  assert.doesNotMatch(repair.raw, /FIRST-TURN/, "the earlier assignment's turns are pruned");
  const [review, second] = world.model.requestsOf("reviewer");
  assert.deepEqual(toolNames(review), ["find", "grep", "ls", "orchestrator_report", "read", "shell"]);
  assert.match(told(review), /TASK-MARKER[\s\S]*\+two[\s\S]*REPORT-MARKER/);
  assert.match(told(second), /Changed since you last looked[\s\S]*-two[\s\S]*Open findings\nF1/);

  const status = await world.status();
  assert.deepEqual([status.broker.workflow.state, status.broker.workflow.round], ["ready", 2]);
  assert.equal(status.approval.current, true);
  assert.deepEqual([status.broker.usage.provider_calls, status.broker.usage.total_tokens], [5, 5100]);
  assert.equal(status.broker.usage.cost_total.toFixed(3), "0.051");
  assert.equal(status.broker.roles[0].latest_assignment_usage.usage.operational_tokens, 1020);
  assert.doesNotMatch(JSON.stringify(status), /MARKER/);
  const dir = status.paths.coordination;
  const metadata = readdirSync(dir).filter((name) => /sqlite|manifest/.test(name));
  assert.ok(metadata.includes("state.sqlite3"));
  for (const name of metadata) assert.doesNotMatch(readFileSync(join(dir, name), "latin1"), /MARKER/, name);
  for (const name of ["", ...metadata, "control.token"]) assert.equal(statSync(join(dir, name)).mode & 0o077, 0, name);
  assert.match((await world.cli(["report"])).stdout, /TASK-MARKER[\s\S]*Round 1[\s\S]*FINDING-MARKER[\s\S]*Round 2/);
}

test("headless: rejected, repaired, approved, and no process is left", async (t) => {
  const world = await createRunWorld(t, twoRounds());
  const { code, stdout, stderr } = await world.cli(["run", world.task, ...world.team]);
  assert.equal(code, 0, stderr);
  assert.match(stdout, /ready, round 2[\s\S]*Next: pi-tmux-agents land/);
  assert.match(stderr, /round 1: reviewer: changes requested[\s\S]*round 2: reviewer: approved/);
  assert.deepEqual([world.processes(), world.tmuxSessions()], [[], []]);
  await checkTwoRounds(world);
});

for (const flags of [[], ["--rpc-workers"]]) {
  test(`tmux ${flags}: two rounds, then a round typed into the pane, then stop`, async (t) => {
    const script = twoRounds();
    script.implementer.push(change("four\n"));
    script.reviewer.push(approve());
    const world = await createRunWorld(t, script);
    const { session } = await world.start(...flags);
    assert.equal((await world.rest()).state, "ready");
    await checkTwoRounds(world);
    const { panes, roles } = await world.status();
    await world.screen(panes.find((pane) => pane.role === "monitor").id, /ready|approv/i);
    await world.screen(roles[1].pane_id, /approved/);

    world.type(roles[0].pane_id, "Make it four");
    assert.match(told(await world.model.request("reviewer", 3)), /Make it four/);
    assert.deepEqual([(await world.rest()).round, world.calls()], [3, [4, 3]]);
    assert.deepEqual(
      (await world.ok(["list"])).sessions.map((run) => run.session),
      [session],
    );

    await world.ok(["stop", "--yes"]);
    await until("the processes to end", () => world.processes().length === 0);
    assert.equal((await world.workflow()).state, "stopped");
    assert.match((await world.cli(["report", session])).stdout, /Round 3/);
  });
}

test("with no configuration every role uses Pi's default model, and a 60 KiB task arrives whole", async (t) => {
  const world = await createRunWorld(t, { mine: [change("two\n"), approve()] });
  const task = `${"é word ".repeat(7680)}END`;
  await world.ok(["run", task]);
  assert.deepEqual(
    world.model.requests.map((request) => told(request).includes(task)),
    [true, true],
  );
});

test("an invalid report names its field and what it takes, and nothing runs after a valid one", async (t) => {
  const world = await createRunWorld(t, {
    implementer: [
      done({ findings: [{ severity: "dire", summary: "x" }] }),
      approve(),
      together(done({ summary: "😀".repeat(1500) }), write("late.txt", "x")),
    ],
    reviewer: [approve()],
  });
  await world.approved();
  const [first, , third] = world.model.requestsOf("implementer");
  assert.match(toolResults(third)[0], /severity must be .*critical/);
  assert.match(toolResults(third)[1], /kind must be implementation/);
  assert.doesNotMatch(JSON.stringify(first.body.tools), /verdict/);
  assert.equal(world.exists("late.txt"), false);
});

test("oversized results are cut, keep their failure lines and say how to get the rest", async (t) => {
  const lines = Array.from({ length: 1500 }, (_, index) => (index === 700 ? "FAILED test_middle" : `line ${index}`));
  const world = await createRunWorld(
    t,
    { implementer: [together(bash("cat big.txt"), call("read", { path: "big.txt" })), done()], reviewer: [approve()] },
    { files: { "big.txt": lines.join("\n") } },
  );
  await world.approved();
  const [output, read] = toolResults(world.model.requestsOf("implementer")[1]);
  assert.match(output, /701: FAILED test_middle[\s\S]*line 1499\n\[Cut\. The whole output is in \//);
  assert.match(read, /line 397\n\n\[Cut\. Read on with offset=399\.\]$/);
});

test("a message steers a working role; a follow-up waits until it is about to finish; abort stops a turn", async (t) => {
  const first = held(bash("true"));
  const world = await createRunWorld(t, {
    implementer: [first, done(), change("two\n")],
    reviewer: [held(approve()), approve()],
  });
  await world.start("--rpc-workers");
  await world.model.request("implementer");
  const id = ["--command-id", "a".repeat(32)];
  assert.equal((await world.ok(["send", "--message", "STEER-NOW", ...id])).duplicate, false);
  assert.equal((await world.ok(["send", "--message", "STEER-NOW", ...id])).duplicate, true);
  assert.equal((await world.json(["send", "--message", "other", ...id])).error.code, "command_id_conflict");
  await world.ok(["send", "--message", "AFTERWARDS", "--delivery", "follow-up"]);
  first.release();
  await world.model.request("reviewer");
  const [, second, third] = world.model.requestsOf("implementer").map(told);
  assert.deepEqual([second.match(/STEER-NOW/g).length, second.includes("AFTERWARDS")], [1, false]);
  assert.equal(third.match(/AFTERWARDS/g).length, 1);

  await world.ok(["abort", "--role", "reviewer"]);
  assert.equal((await world.rest()).reason, "aborted");
  await world.ok(["resume", "--yes"]);
  assert.deepEqual([(await world.rest()).state, world.calls()], ["ready", [3, 2]]);
});

test("the plan phase is read-only, and its plan goes to the implementation", async (t) => {
  const lists = { relevant_symbols: [], required_checks: [], risks: [], open_questions: [] };
  const plan = report("plan", { relevant_paths: ["app.txt"], intended_changes: ["PLAN-STEP"], ...lists });
  const attempts = () =>
    together(
      write("early.txt", "x"),
      bash("touch early.txt"),
      call("shell", { command: `touch early.txt ${world.project}/early.txt` }),
    );
  const world = await createRunWorld(t, { implementer: [attempts, plan, change("two\n")], reviewer: [approve()] });
  await world.approved("--implementation-flow", "phased");
  const [planning, afterAttempts, implementing] = world.model.requestsOf("implementer");
  assert.deepEqual(toolNames(planning), ["find", "grep", "ls", "orchestrator_report", "read", "shell"]);
  assert.match(toolResults(afterAttempts)[2], /Permission denied|not permitted/);
  assert.equal(world.exists("early.txt"), false);
  assert.deepEqual(toolNames(implementing), ["bash", "edit", "orchestrator_report", "read", "write"]);
  assert.match(told(implementing), /PLAN-STEP/);
  assert.match(JSON.stringify(implementing.body.tools), /changed_paths/);
});
