// `batch`: how a list is read, against git alone; and how it is worked through, with real Pi.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { createBatchWorld, list, make, states, taskOf } from "./support/batches.js";
import { hosted } from "./support/github.js";
import { approve, createRunWorld, done, together, told, write } from "./support/runs.js";
import { held, httpError, killIfAlive, PROVIDER, stagedExecutable, until } from "./support/world.js";

test("a dry run shows how the list was read; what is ambiguous or too large is refused", async (t) => {
  const world = await createBatchWorld(
    t,
    "\uFEFF# A\r\n- [x] Old\r\n- [ ] One\r\n  - [ ] detail\r\n# B\r\n- [ ] Two\r\n- [ ] Three\r\n",
  );
  const read = async (...args) => {
    const { code, data, error } = await world.json(["batch", "--dry-run", "--skip-model-check", ...args]);
    return code === 0 ? data.tasks.map(({ title }) => title).join() : `${code} ${error.message} ${error.hint}`;
  };
  assert.match(await read("todo.md"), /^2 .*"A", "B".*--by/);
  assert.equal(await read("todo.md", "--by", "item"), "One,Two,Three");
  assert.equal(await read("todo.md", "--by", "heading"), "A,B");
  assert.deepEqual(await Promise.all(["1/2", "2/2"].map((shard) => read("todo.md", "--by=item", "--shard", shard))), [
    "Two",
    "One,Three",
  ]);
  assert.match(
    (await world.cli(world.command("--by=item", "--dry-run", "--skip-model-check"))).stdout,
    /batch-todo[\s\S]*line 3 +2 lines +One/,
  );

  const files = { "10.md": "Ten", "9.md": "# Nine", "README.md": "About", "8.md": "---\nstatus: Done\n---\nEight" };
  for (const [name, text] of Object.entries(files)) world.write(`tasks/${name}`, text);
  assert.equal(await read("tasks"), "Nine,Ten");
  assert.match(await read(world.write("long.md", list(...Array(1001).keys()))), /^2 .*limit of 1000/);
  assert.match(await read(world.write("large.md", "x".repeat(5 << 20))), /^2 .*limit of 4 MiB/);
  assert.match(await read("app.txt"), /^2 app.txt holds no task/);
  assert.match(await read("absent.md"), /^2 Cannot read tasks from absent.md/);
  world.git("branch", "taken");
  assert.match(await read("tasks", "--branch", "taken"), /^2 The branch taken exists/);
  assert.deepEqual([world.calls(), world.exists(join(world.agentDir, "orchestration-batches"))], [[0, 0], false]);
});

test("killed twice, with its list edited meanwhile, a batch commits each task once and leaves the checkout alone", async (t) => {
  const [inTask, inReview] = [held(make("b")), held(approve())];
  const reviewer = (request) => (taskOf(request) === "c" ? inReview() : approve());
  const world = await createBatchWorld(
    t,
    `THE-PROSE\n\n${list("a", "b", "c")}`,
    { b: [inTask], nothing: [done()] },
    reviewer,
  );
  world.write("app.txt", "uncommitted\n");
  const flags = ["--check", "test -f a.txt", "--notify", 'echo "$PI_TMUX_AGENTS_STATE" >> "$HOME/notified"'];
  const start = () => world.spawn(stagedExecutable, world.command(...flags));

  const first = start();
  await until("the second task", () => world.begun().includes("b"));
  assert.equal((await world.batch()).error.code, "batch_busy");
  first.child.kill("SIGKILL");
  await until("its task to stop with it", () => world.processes().length === 0);
  inTask.release();

  world.write("todo.md", `${list("nothing", "a")}  More detail.\n${list("b", "c")}`);
  const second = start();
  await until("the last review", () => world.model.requestsOf("reviewer").some((request) => taskOf(request) === "c"));
  for (const { pid } of [second.child, ...world.processes()]) killIfAlive(pid);
  await second.done;
  inReview.release();

  const third = await world.batch(...flags);
  assert.deepEqual([third.code, states(third)], [0, ["nothing done", "a done", "b done", "c done"]]);
  assert.deepEqual(world.subjects(third.data.branch), ["Make a", "Make b", "Make c"]);
  assert.deepEqual(world.begun(), ["a", "b", "nothing", "b", "c"]);
  assert.deepEqual(
    [third.data.tasks[0].commit, third.data.tasks[3].commit],
    [null, world.git("rev-parse", "batch-todo")],
  );
  assert.match(told(world.model.requests[0]), /todo\.md[\s\S]*THE-PROSE/);
  assert.doesNotMatch(told(world.model.requests[0]), /Make b/);
  assert.deepEqual([world.git("status", "--porcelain"), world.subjects("HEAD")], [" M app.txt\n M todo.md", []]);
  assert.equal(world.read(join(world.home, "notified")), "ready\n");
  assert.equal(world.git("branch").split("\n").length, 2);
  world.assertTidy();
  await world.ok(["verify", third.data.tasks[3].session, "--rev", "batch-todo"]);

  const calls = world.calls();
  assert.deepEqual([(await world.batch()).code, world.calls()], [0, calls]);
  assert.equal((await world.ok(["clean", "--yes"])).removed.length, 4);
});

test("a bad key pauses it once, a question stops the rest until it is answered, and --max-cost binds the whole", async (t) => {
  const special = { a: [httpError(401)], b: [done({ question: "Which b?" })] };
  const world = await createBatchWorld(t, list("a", "b", "c"), special);
  const refused = await world.batch("--land");
  assert.deepEqual(
    [refused.code, refused.error.code, states(refused)],
    [3, "provider_auth", ["a provider_auth", "b pending", "c pending"]],
  );
  const asked = await world.batch("--land");
  assert.deepEqual([asked.code, states(asked)], [3, ["a done", "b question", "c pending"]]);
  assert.equal((await world.batch()).error.code, "batch_begun_otherwise");
  await world.ok(["send", asked.data.tasks[1].session, "--message", "Any"]);

  // Each answered call costs $0.0102: a has had two, and b three once it is done.
  const spent = await world.batch("--land", "--max-cost", "0.05");
  assert.deepEqual([spent.error.code, states(spent)], ["max_cost", ["a done", "b done", "c pending"]]);
  assert.deepEqual(
    [world.subjects("HEAD"), world.read("b.txt"), world.git("status", "--porcelain")],
    [["Make a", "Make b"], "b\n", ""],
  );
});

test("--jobs works side by side: Ctrl-C stops all, a failure stops only itself, and a conflict gets a reviewed round", async (t) => {
  const edit = (name, text) => together(write("app.txt", text), done({ commit_message: `Make ${name}` }));
  const waiting = { a: held(done()), b: held(done()) };
  const afterA = async () => {
    await until("a to land", () => world.subjects("night").length > 0);
    return edit("b", "b\n");
  };
  const special = {
    a: [waiting.a, edit("a", "a\n")],
    b: [waiting.b, afterA, edit("b", "a\nb\n")],
    c: [done({ question: "Which c?" })],
  };
  const world = await createBatchWorld(t, list("a", "b", "c", "d"), special);
  const flags = [
    "--jobs",
    "2",
    "--branch",
    "night",
    "--check",
    'echo "$(cat app.txt) $(ls d.txt)" >> "$HOME/checked"; ! grep "<<<" app.txt',
  ];
  const { child, done: ended } = world.spawn(stagedExecutable, world.command(...flags));
  await until("both to be at work", () => world.begun().length === 2);
  child.kill("SIGINT");
  assert.deepEqual([(await ended).code, world.processes()], [3, []]);
  for (const step of Object.values(waiting)) step.release();

  const result = await world.batch(...flags);
  assert.deepEqual([result.code, states(result)], [3, ["a done", "b done", "c question", "d done"]]);
  assert.deepEqual(world.subjects("night").sort(), ["Make a", "Make b", "Make d"]);
  assert.equal(world.git("show", "night:app.txt"), "a\nb");
  assert.match(
    world.read(join(world.home, "checked")),
    /^one d\.txt$[\s\S]*^[ab] d\.txt$/m,
    "d began at the base, and was checked again",
  );
});

test("a used-up plan pauses a shard once; with another model its tasks end in one pull request", async (t) => {
  const quota = httpError(429, { error: { type: "insufficient_quota", message: "You exceeded your current quota" } });
  const script = { implementer: quota, other: (request) => make(taskOf(request)), reviewer: approve() };
  const world = await createRunWorld(t, script, { files: { "todo.md": list("a", "b @ada", "c", "d") } });
  const host = hosted(world);
  const batch = (model) =>
    world.json([
      "batch",
      "todo.md",
      "--shard=2/2",
      "--pr",
      "--wait-for-limits=off",
      `--model=${PROVIDER}/${model}`,
      ...world.team.slice(4),
    ]);

  const paused = await batch("implementer");
  assert.deepEqual(
    [paused.code, states(paused), paused.data.pull_request],
    [3, ["b provider_usage_limit", "d pending"], null],
  );
  const { code, data } = await batch("other");
  assert.deepEqual([code, data.pull_request.url], [0, "https://github.com/ada/app/pull/1"]);
  assert.equal(world.git("log", "--format=%s", "origin/batch-todo-2-of-2"), "Make d\nMake b\nStart");
  assert.match(host.pull(1), /- \[x\] Make b (?!@ada).*\n- \[x\] Make d: [0-9a-f]{12}, no check was run\n/);
  assert.doesNotMatch(host.pull(1), /checked/);
  assert.equal(host.pull(1, "title"), "Work through todo.md");

  host.merge(1, "batch-todo-2-of-2");
  world.write("todo.md", list("a", "b @ada", "c", "d", "e", "f"));
  const later = (await batch("other")).data;
  assert.equal(host.git("log", "--format=%s", later.branch), "Make f\nMerged #1\nStart");
  assert.deepEqual(host.pull(2).match(/Make \w/g), ["Make f"]);
});
