import assert from "node:assert/strict";
import { readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open, workerHello } from "./support/peer.js";
import { pinned, writeRegistry } from "./support/roles.js";
import { approve, bash, brokerOf, change, createRunWorld, piOf, reject, TRANSPORTS, told } from "./support/runs.js";
import { held, isAlive, killIfAlive, PROVIDER, report, SETSID, until } from "./support/world.js";

const never = () => held(approve());
async function killBroker(world) {
  const old = brokerOf(world);
  process.kill(old, "SIGKILL");
  await until("another broker", () => ![old, undefined].includes(brokerOf(world)));
}

for (const [transport, flags] of Object.entries(TRANSPORTS)) {
  test(`${transport}: a broker killed during review loses nothing and repeats nothing`, async (t) => {
    const review = held(reject("KEPT-FINDING"));
    const world = await createRunWorld(t, {
      implementer: [change("two\n"), change("three\n")],
      reviewer: [review, approve()],
    });
    await world.start(...flags);
    await world.model.request("reviewer");
    const { assignment } = (await world.role("reviewer")).broker_state;
    await killBroker(world);
    await world.untilRole("reviewer", (state) => state.connected && state.assignment.id === assignment.id);
    // The report now goes to a broker that will never answer it.
    process.kill(brokerOf(world), "SIGSTOP");
    review.release();
    await until("the answer", () => world.model.requestsOf("reviewer")[0].answeredAt);
    assert.equal((await world.workflow()).reason, "broker_unresponsive");
    await killBroker(world);
    assert.deepEqual([(await world.rest()).state, world.calls()], ["ready", [2, 2]]);
    assert.match(told(world.model.requestsOf("implementer")[1]), /TASK-MARKER[\s\S]*KEPT-FINDING/);
    assert.equal((await world.status()).broker.usage.total_tokens, 4080);
  });

  test(`${transport}: killed workers go on with their own conversations, and so does a run after a reboot`, async (t) => {
    const world = await createRunWorld(t, {
      implementer: [bash("echo BEFORE-THE-KILL"), never(), change("two\n")],
      security: [never(), never(), never(), report("probe")],
      reviewer: [approve()],
    });
    writeRegistry(world, [
      { id: "custom-security", contract: "probe", prompt: pinned(world, "security.md", "Audit.") },
    ]);
    await world.start(...flags, "--custom-role", "custom-security", PROVIDER, "security", "off");
    await world.model.request("implementer", 2);
    process.kill(piOf(world, "implementer"), "SIGKILL");
    assert.match(
      told(await world.model.request("implementer", 3)),
      /TASK-MARKER[\s\S]*BEFORE-THE-KILL[\s\S]*process was restarted/,
    );

    await world.model.request("security");
    const { assignment } = (await world.role("custom-security")).broker_state;
    const restart = ["restart", "--role", "custom-security", "--yes", "--command-id", "c".repeat(32)];
    assert.deepEqual([(await world.ok(restart)).duplicate, (await world.ok(restart)).duplicate], [false, true]);
    await world.model.request("security", 2);
    const status = await world.status();
    assert.deepEqual([status.broker.roles[2].generation, status.broker.roles[2].assignment.id], [2, assignment.id]);
    assert.equal((await open(status, workerHello(status, "custom-security", 1)).refusal()).code, "stale_generation");

    const everyone = world
      .processes()
      .map(({ pid }) => pid)
      .concat(["implementer", "reviewer", "custom-security"].map((role) => piOf(world, role)));
    for (const signal of ["SIGSTOP", "SIGKILL"]) for (const pid of everyone) killIfAlive(pid, signal);
    await until("everything to be gone", () => !everyone.some(isAlive));
    const { state, next } = await world.workflow();
    assert.deepEqual([state, next], ["interrupted", "pi-tmux-agents resume pi-project-agents --yes"]);
    await world.ok(["resume", "--yes"]);
    assert.match(told(await world.model.request("security", 3)), /restarted[\s\S]*restarted/);
    process.kill(piOf(world, "custom-security"), "SIGKILL");
    assert.deepEqual([(await world.rest()).state, world.calls()], ["ready", [3, 4, 1]]);
  });

  test(`${transport}: an unacknowledged delivery stays uncertain until an operator says otherwise`, async (t) => {
    const implementation = held(change("two\n"));
    const world = await createRunWorld(t, { implementer: [implementation], reviewer: [approve()] });
    await world.start(...flags);
    const reviewer = piOf(world, "reviewer");
    process.kill(reviewer, "SIGSTOP");
    implementation.release();
    await world.untilRole("reviewer", ({ assignment }) => assignment?.state === "delivering");
    process.kill(reviewer, "SIGKILL");
    assert.equal((await world.rest()).state, "uncertain");
    await killBroker(world);
    await world.untilRole("implementer", ({ connected }) => connected);
    assert.deepEqual([(await world.workflow()).state, world.calls()], ["uncertain", [1, 0]]);
    await world.ok(["resume", "--yes"]);
    assert.deepEqual([(await world.rest()).state, world.calls()], ["ready", [1, 1]]);
  });
}

test("respawns are bounded; a closed or shrunken pane can be restarted; a review waits for its reviewer", async (t) => {
  const last = held(change("two\n"));
  const world = await createRunWorld(t, {
    implementer: [never(), never(), never(), never(), last],
    reviewer: [approve()],
  });
  await world.start();
  for (const count of [1, 2, 3, 4]) {
    await world.model.request("implementer", count);
    process.kill(piOf(world, "implementer"), "SIGKILL");
  }
  const { reason, next } = await world.rest();
  assert.deepEqual(
    [reason, next],
    ["worker_exited", "pi-tmux-agents restart pi-project-agents --role implementer --yes"],
  );
  assert.match((await world.cli(["report"])).stdout, /killed by SIGKILL/);
  world.tmux("resize-pane", "-t", (await world.role("implementer")).pane_id, "-x", "1");
  await world.ok(["restart", "--role", "implementer", "--yes"]);
  await world.model.request("implementer", 5);

  world.tmux("kill-pane", "-t", (await world.role("reviewer")).pane_id);
  await world.untilRole("reviewer", ({ connected }) => !connected);
  last.release();
  assert.equal((await world.rest()).reason, "pane_closed");
  await world.ok(["restart", "--role", "reviewer", "--yes"]);
  assert.deepEqual([(await world.rest()).state, world.calls()], ["ready", [5, 1]]);
});

test("Ctrl-C leaves a resumable run, and stop leaves nothing of the run's and all else", async (t) => {
  const stubborn = (name) =>
    bash(
      `(env -i ${SETSID} sh -c 'trap "" TERM HUP; echo $$ > ../${name}; while :; do sleep 1; done' >/dev/null 2>&1 &)`,
    );
  const world = await createRunWorld(t, {
    implementer: [stubborn("first"), never(), stubborn("second"), never()],
    reviewer: [],
  });
  const bystander = world.spawn("sleep", ["999"]).child;
  const pidIn = (name) => until(name, () => world.exists(`../${name}`) && Number(world.read(`../${name}`)));
  const run = world.spawn("pi-tmux-agents", ["run", world.task, ...world.team]);
  await world.model.request("implementer", 2);
  const first = await pidIn("first");
  process.kill(-run.child.pid, "SIGINT");
  const { code, stdout } = await run.done;
  assert.deepEqual([code, isAlive(first)], [3, false]);
  assert.match(stdout, /interrupted[\s\S]*Next: pi-tmux-agents resume/);

  const resumed = world.spawn("pi-tmux-agents", ["resume", "--yes"]);
  await world.model.request("implementer", 4);
  const second = await pidIn("second");
  await world.ok(["stop", "--yes"]);
  assert.deepEqual([(await resumed.done).code, isAlive(second)], [3, false]);
  assert.deepEqual(
    world.processes().map(({ pid }) => pid),
    [bystander.pid],
  );
});

test("a damaged text or database is a clear error, never an approval", async (t) => {
  const damaging = async () => {
    const texts = join((await world.status()).paths.coordination, "texts");
    const name = readdirSync(texts).find((file) => world.read(join(texts, file)).includes("implementation done"));
    truncateSync(join(texts, name), 5);
    return approve();
  };
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [damaging] });
  const { code, data } = await world.run();
  assert.deepEqual([code, data.approval], [3, null]);
  assert.equal((await world.json(["report"])).error.code, "state_damaged");

  truncateSync(join(data.paths.coordination, "state.sqlite3"), 5000);
  for (const args of [["status"], ["verify"], ["resume", "--yes"]]) {
    const answer = await world.json(args);
    assert.deepEqual([answer.code, answer.error.code], [1, "state_damaged"]);
  }
  assert.match((await world.cli(["list"])).stdout, /unreadable/);
  assert.equal((await world.ok(["clean", "--force", "--yes"])).removed.length, 1);
});

test("when the disk takes no more, the run says so, and goes on once it does", async (t) => {
  const implementer = () => {
    world.write("big.txt", "a line\n".repeat(200_000));
    return change("two\n");
  };
  const world = await createRunWorld(t, { implementer: [implementer], reviewer: [approve()] });
  // A limit on file size stands in for a full disk, which only root could arrange.
  const limited = `trap "" XFSZ; ulimit -f 1000; exec pi-tmux-agents --json run task ${world.team.join(" ")}`;
  const { code, stdout } = await world.spawn("bash", ["-c", limited]).done;
  assert.deepEqual([code, JSON.parse(stdout).error?.code], [3, "inspection_failed"]);
  assert.match((await world.ok(["report"])).waiting_on, /Cannot write .*shared.*: File too large/);
  assert.deepEqual([(await world.ok(["resume", "--yes"])).broker.workflow.state, world.calls()], ["ready", [1, 1]]);
});

test("a broker that cannot be brought back leaves an interrupted run that names the cause, and notifies", async (t) => {
  const world = await createRunWorld(t, { implementer: [never()], reviewer: [] });
  await world.start("--rpc-workers", "--notify", 'echo "$PI_TMUX_AGENTS_STATE $PI_TMUX_AGENTS_REASON" >> ../notified');
  await world.model.request("implementer");
  const dir = (await world.status()).paths.coordination;
  truncateSync(join(dir, "texts", JSON.parse(world.read(join(dir, "manifest.json"))).brief), 5);
  process.kill(brokerOf(world), "SIGKILL");
  const { state, reason } = await world.rest();
  assert.deepEqual(
    [state, reason, world.read("../notified")],
    ["interrupted", "state_damaged", "interrupted state_damaged\n"],
  );
});
