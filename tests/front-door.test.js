// What a newcomer meets first: the help, a slip, the list, their own settings and keys.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { dirname } from "node:path";
import { test } from "node:test";
import { frame } from "./support/peer.js";
import { writeConfig } from "./support/roles.js";
import { approve, bash, change, createRunWorld, done, terminal, told } from "./support/runs.js";
import { createWorld, held, until } from "./support/world.js";

const DRY = ["run", "A task", "--dry-run", "--skip-model-check"];

test("-h fits in 30 lines of 80 columns, with examples, and --help has the rest", async (t) => {
  const world = await createWorld(t, { main: [] });
  for (const command of [[], ["check"], ["run"], ["start"], ["review"], ["batch"]]) {
    const [short, long] = await Promise.all(
      ["-h", "--help"].map(async (flag) => (await world.cli([...command, flag], { env: { COLUMNS: "80" } })).stdout),
    );
    assert.ok(short.trimEnd().split("\n").length <= 30 && short.includes("Examples:"), short);
    assert.deepEqual(
      [short, long].map((help) => /--check-timeout|supervisor/.test(help)),
      [false, true],
    );
  }
});

test("a slip gets the command that was meant", async (t) => {
  const world = await createWorld(t, { main: [] });
  const hint = async (...args) => (await world.cli(args)).stderr.match(/Did you mean: pi-tmux-agents (.*)/)?.[1];
  assert.equal(await hint("send", "keep it"), "send --message 'keep it'");
  assert.equal(await hint("send", "my-run", "keep it", "--ask"), "send my-run --message 'keep it' --ask");
  assert.equal(await hint("resume", "keep it", "--yes"), "resume --message 'keep it' --yes");
  assert.equal(await hint("Fix the test", "--worktree"), "run 'Fix the test' --worktree");
  assert.equal(await hint("start", "fix", "it", "--worktree"), "start 'fix it' --worktree");
  assert.equal(await hint("fix", "the", "test"), "run 'fix the test'");
  assert.equal(await hint("staus", "my-run"), undefined);
  assert.equal(await hint("send", "--bogus"), undefined);
});

test("--with adds any specialist, and the predecessor's planner gets one warning", async (t) => {
  const world = await createWorld(t, { main: [] });
  await world.ok(["role", "add", "sql", "--yes", "--prompt", world.write("../sql.md", "Look at the queries.")]);
  const planner = { preferred: { provider: "p", model: "m" }, fallbacks: [], noEligible: "static" };
  writeConfig(world, { version: 5, planner, workerCandidates: { version: 1, all: [planner.preferred] } });
  const { roles, warnings } = await world.ok([
    ...DRY,
    "--check=true",
    "--with=probe",
    "--with",
    "sql",
    "--with=Django",
  ]);
  assert.deepEqual(roles.map(({ name }) => name).sort(), ["custom-sql", "django", "implementer", "probe", "reviewer"]);
  assert.equal(new Set(roles.map(({ model }) => model)).size, 1);
  assert.deepEqual(
    warnings.map((warning) => /planner and workerCandidates.*not used/.test(warning)),
    [true],
  );
  assert.match((await world.json([...DRY, "--with=absent"])).error.message, /absent/);
});

test("a repeated command that moves the work on is no loop, and list fits with this project first", async (t) => {
  const files = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`old/${at}`, ""]));
  const move = bash("mkdir -p new; mv old/$(ls old | head -1) new");
  const implementer = [...Array(20).fill(move), done(), change("two\n")];
  const world = await createRunWorld(t, { implementer, reviewer: approve() }, { files });
  await world.approved("--session", "a-name-that-is-far-too-long-for-its-column-on-this-screen");
  const elsewhere = world.write("../other/app.txt", "").replace("/app.txt", "");
  await world.approved("--project", elsewhere);
  const screen = terminal(world, "user");
  screen.give("list");
  assert.match(await screen.sees(/exit 0/), /^ID.{1,78}\n\w{7} +a-name.{1,65}\n\w{7} +pi-other.{1,63}\nexit 0/m);
});

test("a pane takes input again after Ctrl-Z", async (t) => {
  const first = held(bash("true"));
  const world = await createRunWorld(t, { implementer: [first, change("two\n")], reviewer: approve() });
  await world.start();
  await world.model.request("implementer");
  const { pane_id: pane } = await world.role("implementer");
  world.tmux("pipe-pane", "-t", pane, `cat > ${world.root}/drawn`);
  world.tmux("send-keys", "-t", pane, "C-z");
  // Pi turns bracketed paste off as it leaves the terminal, and on as it takes it back.
  await until("Pi to come back", () => world.exists("../drawn") && /\?2004l.*\?2004h/s.test(world.read("../drawn")));
  world.type(pane, "AFTER-CTRL-Z");
  await world.screen(pane, /Steering: AFTER-CTRL-Z/);
  first.release();
  assert.equal((await world.rest()).state, "ready");
  assert.match(world.model.requestsOf("implementer").map(told).join(), /AFTER-CTRL-Z/);
});

test("a refusal by another release's broker is forgotten once that is gone", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [approve()] });
  const { paths } = await world.approved();
  // This much of the protocol is the same in every release.
  const refusal = frame({
    type: "refused",
    error: { kind: "refused", code: "version_mismatch", message: "0.1.0", hint: "" },
  });
  rmSync(paths.observer_socket, { force: true });
  mkdirSync(dirname(paths.observer_socket), { recursive: true, mode: 0o700 });
  const broker = createServer((socket) =>
    socket
      .on("error", () => {})
      .resume()
      .end(refusal),
  );
  await once(broker.listen(paths.observer_socket), "listening");
  const { error } = await world.json(["land", "--yes"]).finally(() => broker.close());
  assert.match(error.hint, /stop/);
  const { stdout } = await world.cli(["status"]);
  assert.match(stdout, /Next: pi-tmux-agents land/);
  assert.doesNotMatch(stdout, /stop/);
});
