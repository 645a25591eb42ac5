import assert from "node:assert/strict";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { refused } from "./support/roles.js";
import { approve, assertNothingLeft, bash, change, createRunWorld, toolResults } from "./support/runs.js";
import { held, stagedPackage, until } from "./support/world.js";

const oneRound = () => ({ implementer: [change("two\n")], reviewer: [approve()] });

test("bad input is refused with its cause, and leaves nothing", async (t) => {
  const world = await createRunWorld(t, oneRound());
  world.tmux("new-session", "-d", "-s", "taken");
  await refused(world, ["start", "  "], "task_empty");
  await refused(world, ["start", "x".repeat(65537)], "task_too_large", "64 KiB");
  await refused(world, ["run", "task", "--project", "/no/such"], "project_not_found", "/no/such");
  await refused(world, ["start", "task", "--session", "taken"], "session_exists", "taken");
  await refused(world, ["start", "task", "--session", "my.app"], "invalid_session_name", "tmux");
  await refused(world, ["status"], "session_not_found", "no run");
  await assertNothingLeft(world, ["taken"]);
});

for (const verb of ["start", "run"]) {
  test(`${verb}: an unknown model, or a Pi that exits at once, fails before any work`, async (t) => {
    const world = await createRunWorld(t, oneRound());
    await refused(world, [verb, "task", "--model", "scripted/reviewr"], "model_unknown", "scripted/reviewer");
    await assertNothingLeft(world);

    world.write(join(world.agentDir, "extensions/broken.js"), 'throw new Error("BROKEN-EXTENSION");');
    const { code, error } = await world.json([verb, "task", "--worktree"]);
    assert.deepEqual([code, error.code], [1, "pi_failed"]);
    assert.match(error.message, /BROKEN-EXTENSION/);
    await assertNothingLeft(world);
    assert.deepEqual([world.git("for-each-ref", "--format=%(refname)"), world.calls()], ["refs/heads/main", [0, 0]]);
  });
}

test("a missing login is reported before any work", async (t) => {
  const world = await createRunWorld(t, oneRound());
  await refused(world, ["run", "task", "--model", "anthropic/claude-sonnet-4-5"], "login_missing", "anthropic");
  await assertNothingLeft(world);
});

test("a worker whose addon cannot load refuses to start", async (t) => {
  const world = await createRunWorld(t, oneRound());
  const copy = join(world.root, "package");
  cpSync(stagedPackage, copy, { recursive: true });
  writeFileSync(join(copy, "npm/native/addon.node"), "not a library");
  const { code, stderr } = await world.spawn(join(copy, "npm/native/pi-tmux-agents"), ["run", "task"]).done;
  assert.deepEqual([code, world.calls()], [1, [0, 0]]);
  assert.match(stderr, /cannot load its addon/);
});

test("of starts that race for a name one wins, and a second writer is refused", async (t) => {
  const world = await createRunWorld(t, { implementer: [held(change("two\n"))], reviewer: [] });
  const start = (...flags) => world.json(["start", "task", ...world.team, ...flags]);
  const answers = await Promise.all([1, 2, 3].map(() => start("--session", "same")));
  assert.deepEqual(answers.map(({ error }) => error?.code).sort(), ["session_exists", "session_exists", undefined]);
  assert.equal((await world.workflow("same")).state, "active");
  const { error } = await start();
  assert.equal(error.code, "checkout_busy");
  assert.match(error.hint, /--worktree/);
  assert.equal((await world.json(["wait", "--timeout", "0.1"])).code, 4);
});

test("a hostile folder name, odd tmux options and a long TMPDIR are harmless; workers get the caller's key", async (t) => {
  const script = { implementer: [bash("echo [$STALE]"), change("two\n")], reviewer: [approve()] };
  const world = await createRunWorld(t, script, { folder: "p#(touch ran)x; $(touch ran)" });
  const options = ["base-index 7", "pane-base-index 3", "default-shell /bin/bash", "default-command 'sleep 999'"];
  world.write(join(world.home, ".tmux.conf"), options.map((option) => `set -g ${option}\n`).join(""));
  world.write(join(world.home, ".bashrc"), "sleep 999\n");
  world.write(join(world.agentDir, "models.json"), world.model.modelsFile("$SCRIPTED_KEY"));
  const old = ["new-session", "-d", "-s", "old", ";", "set", "-t", "old", "destroy-unattached", "off"];
  await world.spawn("tmux", [...old, ";", "set", "-g", "destroy-unattached", "on"], {
    env: { SCRIPTED_KEY: "old", STALE: "yes" },
  }).done;
  const before = world.tmux("show-options", "-g");
  const TMPDIR = join(world.root, "t".repeat(200));
  mkdirSync(TMPDIR);

  const env = { SCRIPTED_KEY: "NEW-SECRET", TMPDIR };
  const { code, stdout, stderr } = await world.cli(["start", "task", ...world.team], { env });
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^Started (\S+) in [\s\S]*\nNext: pi-tmux-agents attach \1\n$/);
  assert.equal((await world.rest()).state, "ready");
  assert.deepEqual(
    [...new Set(world.model.requests.map(({ headers }) => headers.authorization))],
    ["Bearer NEW-SECRET"],
  );
  assert.match(toolResults(world.model.requestsOf("implementer")[1])[0], /^\[\]/);
  assert.equal(world.tmux("show-options", "-g"), before);
  assert.equal((await world.spawn("grep", ["-rl", "NEW-SECRET", world.root]).done).stdout, "");
  assert.equal((await world.spawn("find", [world.root, "-name", "ran"]).done).stdout, "");
});

test("a set-up command that fails or is interrupted leaves nothing", async (t) => {
  const world = await createRunWorld(t, oneRound());
  const { error } = await world.json(["start", "task", "--worktree", "--setup", "echo NO-SUCH-PACKAGE; exit 7"]);
  assert.match(error.message, /exit status 7:\nNO-SUCH-PACKAGE/);
  const run = world.spawn("pi-tmux-agents", [
    "run",
    "task",
    "--worktree",
    "--setup",
    `touch ${world.home}/began; sleep 999`,
  ]);
  await until("the set-up", () => world.exists(`${world.home}/began`));
  run.child.kill("SIGINT");
  assert.match((await run.done).stderr, /Interrupted/);
  await assertNothingLeft(world);
  assert.deepEqual([world.processes(), world.git("for-each-ref", "--format=%(refname)")], [[], "refs/heads/main"]);
});

test("a model chosen in the pane, or by restart, is the one that status and the receipt name", async (t) => {
  const implementation = held(change("two\n"));
  const world = await createRunWorld(t, {
    implementer: [implementation],
    reviewer: [],
    second: [],
    third: [approve()],
  });
  await world.start();
  await refused(
    world,
    ["restart", "--role", "reviewer", "--model", "secnd", "--yes"],
    "model_unknown",
    "scripted/second",
  );
  await world.ok(["restart", "--role", "reviewer", "--model", "second", "--yes"]);
  await world.untilRole("reviewer", ({ connected, generation }) => connected && generation === 2);
  const { model, pane_id } = await world.role("reviewer");
  assert.equal(model, "second");
  world.type(pane_id, "/model scripted/third");
  await until("the switch", async () => {
    // The first Enter may only accept Pi's completion.
    world.tmux("send-keys", "-t", pane_id, "Enter");
    return (await world.role("reviewer")).model === "third";
  });
  implementation.release();
  await world.rest();
  assert.equal(JSON.parse(world.read((await world.status()).approval.receipt)).roles.reviewer.model, "third");
});
