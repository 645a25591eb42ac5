// Steering a run: its plan, questions, edits by hand and follow-ups.
import assert from "node:assert/strict";
import { test } from "node:test";
import { approve, change, createRunWorld, reject, told, toolNames, toolResults, write } from "./support/runs.js";
import { httpError, report, say } from "./support/world.js";

const lists = ["relevant_paths", "relevant_symbols", "required_checks", "risks", "open_questions"];
const plan = (summary) =>
  report("plan", {
    summary,
    intended_changes: [`${summary}-STEP`],
    ...Object.fromEntries(lists.map((it) => [it, []])),
  });
const ask = (world, question, ...flags) => world.json(["send", "--ask", "--message", question, ...flags]);

test("a plan waits, is sent back, and once accepted stays with the implementer and the reviewer", async (t) => {
  const world = await createRunWorld(t, {
    implementer: [plan("FIRST-PLAN"), plan("SECOND-PLAN"), change("two\n"), change("three\n")],
    reviewer: [reject(), approve()],
  });
  const paused = await world.cli(["run", world.task, ...world.team, "--approve-plan"]);
  assert.equal(paused.code, 3);
  assert.match(paused.stdout, /FIRST-PLAN\n.*FIRST-PLAN-STEP[\s\S]*Next: pi-tmux-agents continue \S+ --yes/);
  await world.ok(["send", "--message", "NOT-SO"]);
  assert.equal((await world.json(["resume", "--yes"])).data.broker.workflow.reason, "plan");
  assert.match(told(world.model.requestsOf("implementer")[1]), /NOT-SO[\s\S]*FIRST-PLAN|FIRST-PLAN[\s\S]*NOT-SO/);
  assert.match((await world.ok(["report"])).waiting_on, /^SECOND-PLAN[\s\S]*SECOND-PLAN-STEP/);
  assert.equal(world.git("status", "--porcelain"), "");

  await world.ok(["continue", "--yes"]);
  for (const request of [...world.model.requestsOf("implementer").slice(2), ...world.model.requestsOf("reviewer")]) {
    assert.match(told(request), /operator accepted\n> SECOND-PLAN/);
  }
  assert.deepEqual(world.calls(), [4, 2]);
});

test("a finished headless run answers read-only from its memory, and an edit by hand needs no implementer", async (t) => {
  const world = await createRunWorld(t, {
    implementer: [change("MY-WORK\n"), say("BECAUSE"), write("app.txt", "spoilt\n"), say("I CANNOT"), httpError(400)],
    reviewer: [approve(), approve(), say("IT WAS FINE")],
  });
  const { approval } = await world.approved("--check", "grep WORK app.txt");
  const first = await world.cli(["send", "--ask", "--message", "WHY-SO?"]);
  assert.deepEqual([first.code, first.stdout, world.calls()], [0, "BECAUSE\n", [2, 1]]);
  const asked = world.model.requestsOf("implementer")[1];
  assert.ok(asked.raw.includes("MY-WORK") && told(asked).includes("WHY-SO?"));
  assert.deepEqual(toolNames(asked), ["find", "grep", "ls", "read", "shell"]);
  assert.equal((await ask(world, "Change it, would you?")).data.answer, "I CANNOT");
  assert.match(toolResults(world.model.requestsOf("implementer")[3]).at(-1), /not found|refused/);
  assert.equal((await ask(world, "And now?")).error.code, "no_answer");
  assert.deepEqual((await world.ok(["wait"])).approval, approval);
  assert.match((await world.ok(["report"])).markdown, /WHY-SO\?[\s\S]*BECAUSE/);

  world.write("app.txt", "MY-WORK, mended\n");
  await world.ok(["resume", "--yes", "--max-calls", "8"]);
  assert.match(told(world.model.requestsOf("reviewer")[1]), /\+MY-WORK, mended/);
  await world.ok(["stop", "--yes"]);
  assert.equal((await ask(world, "Was it fine?", "--role", "reviewer")).data.answer, "IT WAS FINE");
  assert.equal((await ask(world, "One more?")).error.code, "max_calls");
  assert.deepEqual([world.calls(), (await world.workflow()).state], [[5, 3], "stopped"]);
  await world.ok(["verify"]);
});

test("in panes: /ask leaves a pause as it is, and a follow-up after land holds only the new work", async (t) => {
  const world = await createRunWorld(t, {
    implementer: [
      report("implementation", { question: "Which?" }),
      say("PANE-ANSWER"),
      change("two\n"),
      change("new\n", "second.txt"),
      say("STOPPED-ANSWER"),
    ],
    reviewer: [approve(), approve()],
  });
  await world.start();
  assert.equal((await world.rest()).reason, "question");
  const { pane_id: pane } = await world.role("implementer");
  world.type(pane, "/ask What do you mean?");
  await world.screen(pane, /PANE-ANSWER/);
  assert.ok(!toolNames(world.model.requestsOf("implementer")[1]).includes("write"));
  assert.equal((await world.rest()).reason, "question");
  await world.ok(["send", "--message", "The first"]);
  assert.equal((await world.rest()).state, "ready");
  await world.ok(["land", "--yes"]);

  world.write("mine.txt", "USERS-COMMIT\n");
  world.git("add", "-A");
  world.git("commit", "-qm", "Mine");
  world.write("draft.txt", "USERS-DRAFT\n");
  const head = world.git("rev-parse", "HEAD");
  world.type(pane, "Add a second file");
  assert.doesNotMatch(told(await world.model.request("reviewer", 2)), /USERS-|\+two/);
  assert.match((await world.cli(["wait"])).stdout, /^Add a second file\n[\s\S]*Files +second.txt \(\+1 -0\)/);
  const receipt = JSON.parse(world.read((await world.status()).approval.receipt));
  assert.deepEqual([receipt.head, receipt.reports.map(({ round }) => round)], [head, [2, 2]]);
  await world.ok(["land", "--yes"]);
  assert.equal(world.git("show", "--format=%P %s", "--name-only"), `${head} Add a second file\n\nsecond.txt`);

  await world.ok(["stop", "--yes"]);
  assert.equal((await ask(world, "Still there?")).data.answer, "STOPPED-ANSWER");
  assert.equal((await world.workflow()).state, "stopped");
});

test("land with no name does not bring back the dropped edits of an earlier review", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("other\n", "other.txt")], reviewer: approve() });
  world.write("app.txt", "dropped\n");
  await world.ok(["review", "--no-checks", "--model", "scripted/reviewer"]);
  world.git("checkout", "app.txt");
  const { run_id } = await world.approved("--worktree");
  const landed = async () => (await world.ok(["land", "--yes"])).run_id;
  assert.deepEqual([await landed(), await landed(), world.git("status", "--porcelain")], [run_id, run_id, ""]);
  assert.notEqual(world.read("app.txt"), "dropped\n");
});

test("worktrees: land passes over a landed run, says what to do after a conflict, and a follow-up catches up", async (t) => {
  const world = await createRunWorld(t, {
    implementer: [change("two\n"), change("other\n", "other.txt"), change("three\n", "third.txt")],
    reviewer: approve(),
  });
  const first = await world.approved("--worktree", "--setup", "echo made > made.txt");
  const second = await world.approved("--worktree");
  await world.ok(["land", "--yes"]);
  world.write("app.txt", "mine\n");
  world.git("commit", "-qam", "Mine");
  assert.equal((await world.json(["land", "--yes"])).error.code, "merge_conflict");
  assert.match((await world.cli(["status", first.session])).stdout, /Next: pi-tmux-agents land \S+ --repair --yes/);
  world.git("revert", "--no-edit", "HEAD");
  assert.equal((await world.ok(["land", "--yes"])).run_id, first.run_id);
  assert.notEqual(first.run_id, second.run_id);

  await world.ok(["send", first.session, "--message", "A third"]);
  await world.ok(["resume", first.session, "--yes"]);
  const there = (path) => world.read(`${first.workspace.directory}/${path}`);
  assert.deepEqual([there("other.txt"), there("made.txt")], ["other\n", "made\n"]);
  assert.match((await world.cli(["diff", first.session, "--stat"])).stdout, /^ third.txt .*\n 1 file changed/);
  await world.ok(["land", "--yes"]);
  assert.equal(world.git("show", "--format=", "--name-only"), "third.txt");
  assert.equal((await world.ok(["clean", second.session, "--yes"])).removed.length, 1);
});
