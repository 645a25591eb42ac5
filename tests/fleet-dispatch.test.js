import assert from "node:assert/strict";
import { chmodSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertRefused, createFleet, sealed, sha256, toolsOf } from "./support/fleet.js";
import { call, held, httpError, say, stagedExecutable, until } from "./support/world.js";

const args = (name, task, objective = "Look") => [
  "agents",
  "dispatch",
  name,
  "--task",
  `${task}`,
  "--objective",
  objective,
];
const states = async (world) => (await world.ok(["agents", "show", "owl"])).dispatches.map(({ state }) => state);

test("new, claim, dispatch: an answer, a receipt and evidence, with every write denied", async (t) => {
  const nested = `env -i HOME="$HOME" ${stagedExecutable} --json ${args("owl", 2).join(" ")}`;
  const tries = [
    {
      name: "shell",
      args: {
        command: 'cat app.txt; echo two > app.txt; touch "$HOME/x"; echo "mark=$PI_PROVENANCE_STANDING_AGENT_DISPATCH"',
      },
    },
    { name: "shell", args: { command: `${stagedExecutable} --json ${args("owl", 2).join(" ")}; ${nested}` } },
    { name: "write", args: { path: "new.txt", content: "x" } },
    { name: "bash", args: { command: "touch new.txt" } },
  ];
  const world = await createFleet(t, { m: [{ calls: tries }, say("It says one. 🦉")] });
  const { path, commit } = await world.ok(["agents", "new", "owl"]);
  const id = await world.task();
  const objective = "--help @app.txt /é $(date)";
  const result = await world.ok(args("owl", id, objective));

  assert.deepEqual([result.output, result.effectDisposition], ["It says one. 🦉", "settled"]);
  const [first, second] = world.model.requests;
  assert.deepEqual(toolsOf(first), ["read", "shell"]);
  assert.ok(first.raw.includes(objective) && first.raw.includes("You are owl"));
  const [shell, recursion] = second.body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  assert.match(shell, /one\n[\s\S]*(Permission denied|not permitted)/);
  assert.match(shell, /mark=ak-2:owl/);
  assert.match(recursion, /recursive_dispatch/);
  assert.deepEqual([world.git("status", "--porcelain"), world.exists(join(world.home, "x"))], ["", false]);

  assert.equal(result.receiptPath, join(world.dispatches, "ak-2.owl.01.dispatch-receipt.json"));
  const { agent, task, dispatch, observation } = sealed(result.receiptPath);
  const manifestSha256 = sha256(world.read(join(path, "agent.json")));
  assert.deepEqual(
    [agent.agentRepo.commit, agent.manifestSha256, agent.model, task.id],
    [commit, manifestSha256, null, id],
  );
  assert.deepEqual(
    [dispatch.settlement, dispatch.outputSha256, dispatch.objectiveSha256],
    ["settled", sha256(result.output), sha256(objective)],
  );
  assert.equal(dispatch.effectCorrelationId, `pi-agent-registry:ak-2:owl:${manifestSha256.slice(0, 16)}`);
  assert.deepEqual(
    [dispatch.asc.effectiveModel, dispatch.asc.usage.input, world.exists(dispatch.asc.sessionFile)],
    ["scripted/m", 2000, true],
  );
  assert.deepEqual([observation.parentHead, observation.noMutationObserved], [world.git("rev-parse", "HEAD"), true]);
  const { evidence } = await world.ok(["task", "show", `${id}`]);
  assert.deepEqual(
    evidence.map(({ id, details }) => [id, details.receiptSha256]),
    [[result.evidenceId, result.receiptSha256]],
  );
  assert.deepEqual(world.processes(), []);

  assertRefused(await world.json(args("owl", id)), "dispatch_already_recorded");
  const receipt = world.read(result.receiptPath);
  chmodSync(result.receiptPath, 0o600);
  for (const corrupt of [receipt.replaceAll('"settled"', '"not_settled"'), receipt.slice(0, 50), ""]) {
    world.write(result.receiptPath, corrupt);
    const refusal = await world.json(args("owl", id));
    assertRefused(refusal, "dispatch_already_recorded");
    assert.match(refusal.error.message, /corrupt/);
  }
  assert.deepEqual([await states(world), world.model.requests.length], [["corrupt"], 2]);
});

test("a persona that starts with ---, with its scope, skills, model and extension, and nothing ambient", async (t) => {
  const world = await createFleet(t, { users: [], own: say("Done") });
  const persona = `---\ntitle: Owl\n---\n${"Hoot. ".repeat(40_000)}End.\n`;
  const skill = (name) => `---\nname: ${name}\ndescription: About ${name}\ndisable-model-invocation: true\n---\n`;
  const extension = (word) =>
    `export default (pi) => pi.on("input", (e) => ({ action: "transform", text: e.text + " ${word}" }));`;
  world.agent(
    "owl",
    {
      tools: ["bash"],
      defaults: { model: "scripted/own" },
      scope: { forbidden: ["vendor/"] },
      skills: { extra: ["night"] },
      extensions: ["./own.js"],
    },
    { "persona.md": persona, ".pi/skills/night/SKILL.md": skill("night"), "own.js": extension("own-extension") },
  );
  world.write(join(world.agentDir, "skills/ambient/SKILL.md"), "---\nname: ambient\ndescription: ambient\n---\n");
  world.write(join(world.agentDir, "extensions/ambient.js"), extension("ambient"));
  const id = await world.task();
  const input = "😀".repeat(40_000);
  const env = { PI_AGENT_REGISTRY_DISPATCH_RECEIPTS_DIR: "receipts" };
  const { code, stdout, stderr } = await world.cli(
    [...args("owl", id).slice(0, -2), "--objective-file", "-", "--model", "scripted/users"],
    { input, env },
  );
  assert.deepEqual([code, stdout], [0, "Done\n"], stderr);
  const [{ body, raw }] = world.model.requestsOf("own");
  assert.ok(body.messages[0].content.startsWith(persona) && raw.includes(`${input} own-extension`));
  assert.match(body.messages[0].content.slice(persona.length), /vendor\/[\s\S]*About night/);
  assert.ok(!raw.includes("ambient"));
});

test("each gate refuses in its turn, before any effect", async (t) => {
  const world = await createFleet(t, { m: [] });
  const other = join(world.root, "other");
  world.commit(other);
  world.agent("owl");
  world.write(join(world.agent("writer", { tools: ["read", "edit"] }), "dirty"), "");
  rmSync(join(world.agent("loose"), ".git"), { recursive: true });
  world.write(join(world.agent("dirty", { skills: { extra: ["absent"] } }), "notes"), "");
  world.agent("ignored", {}, { ".gitignore": "persona.md" });
  const masked = world.agent("masked");
  world.git("-C", masked, "update-index", "--assume-unchanged", "persona.md");
  world.write(join(masked, "persona.md"), "Someone else");
  world.agent("unskilled", { skills: { extra: ["absent"] } });
  const [live, expired, open] = [
    await world.task(),
    await world.task("--lease", "1ms"),
    (await world.ok(["task", "add", "x"])).id,
  ];
  const marked = { PI_PROVENANCE_STANDING_AGENT_DISPATCH: "ak-1:owl" };
  const noPi = world.onlyOnPath("git");

  // Each case also has the faults of later gates, where it can.
  for (const [reason, command, options] of [
    ["invalid_request", args("nobody", 0), { env: marked }],
    ["invalid_request", args("../owl", live)],
    ["invalid_request", args("owl", live, " ")],
    ["invalid_request", args("owl", live, "x".repeat(100_001))],
    ["recursive_dispatch", args("nobody", 99), { env: { ...marked, ...noPi } }],
    ["asc_execution_unavailable", args("nobody", 99), { env: noPi }],
    ["unknown_agent", args("nobody", 99), { cwd: world.home }],
    ["parent_repo_unobservable", args("writer", 99), { cwd: world.home }],
    ["task_not_found", args("writer", 99)],
    ["task_repo_mismatch", args("writer", open), { cwd: other }],
    ["task_not_claimed", args("writer", open)],
    ["task_lease_expired", args("writer", expired)],
    ["agent_not_read_only", args("writer", live)],
    ["agent_repo_drift", args("loose", live)],
    ["agent_repo_dirty", args("dirty", live)],
    ["agent_repo_drift", args("ignored", live)],
    ["agent_repo_drift", args("masked", live)],
    ["agent_resolution_failed", args("unskilled", live)],
  ]) {
    await t.test(reason, async () => assertRefused(await world.json(command, options), reason));
  }
  assert.deepEqual([world.files(world.dispatches), world.model.requests], [[], []]);
});

test("with a stand-in for ak as the authority", async (t) => {
  const world = await createFleet(t, { m: say("Seen") });
  for (const name of ["owl", "elk"]) world.agent(name);
  for (const [reason, task, before] of [
    ["ak_unavailable", {}, "exit 3"],
    ["ak_unavailable", {}, "echo Welcome"],
    ["task_not_found", { id: 8 }],
    ["task_not_found", { repo: null }],
    ["task_repo_mismatch", { repo: world.home }],
    ["task_not_claimed", { claimed_by: null }],
    ["task_lease_expired", { lease_expires_at: "soon" }],
  ]) {
    assertRefused(await world.json(args("owl", 7), { env: world.ak(task, before) }), reason);
  }
  const { evidenceId, receiptSha256 } = await world.ok(args("owl", 7), { env: world.ak() });
  const [show, record] = world.read(join(world.root, "ak.log")).split("\n");
  const [command, details] = record.split(" --details ");
  assert.deepEqual(
    [show, command],
    ["task show 7 -F json", "evidence record --task 7 --check-type standing-agent-dispatch --result pass"],
  );
  assert.deepEqual([evidenceId, JSON.parse(details).receiptSha256], [31, receiptSha256]);

  const env = world.ak({}, '[ "$1" = evidence ] && exit 1');
  const unrecorded = await world.json(args("elk", 7), { env });
  assertRefused(unrecorded, "evidence_record_failed", "settled");
  assert.equal(unrecorded.error.output, "Seen");
  assertRefused(await world.json(args("elk", 7), { env }), "dispatch_already_recorded");
});

test("racing dispatches run once", async (t) => {
  const answer = held(say("Once"));
  const world = await createFleet(t, { m: answer });
  world.agent("owl");
  const id = await world.task();
  const ended = [];
  const racers = [1, 2, 3, 4].map(() => world.json(args("owl", id)).then((result) => ended.push(result)));
  await until("the losers", () => ended.length === 3);
  for (const loser of ended) assertRefused(loser, "dispatch_in_progress");
  await world.model.request("m");
  assert.deepEqual(await states(world), ["running"]);
  answer.release();
  await Promise.all(racers);
  assert.deepEqual([ended[3].data.output, world.model.requests.length], ["Once", 1]);
});

test("a failed, a killed and an interrupted attempt each count, and the fourth is refused", async (t) => {
  const world = await createFleet(t, {
    m: [httpError(401), held(), call("shell", { command: "sleep 300 & sleep 300" })],
  });
  world.agent("owl", { tools: ["bash"] });
  const id = await world.task();
  const failed = await world.json(args("owl", id));
  assertRefused(failed, "dispatch_failed", "effect_indeterminate");
  assert.match(failed.error.message, /401/);

  const killed = world.spawn(stagedExecutable, args("owl", id));
  await world.model.request("m", 2);
  killed.child.kill("SIGKILL");
  await until("the orphaned Pi to end", () => world.processes().length === 0);

  const interrupted = world.spawn(stagedExecutable, ["--json", ...args("owl", id)]);
  await until("the command to run", () => world.processes().some(({ command }) => command.startsWith("sleep 300")));
  interrupted.child.kill("SIGINT");
  const { error } = JSON.parse((await interrupted.done).stdout);
  assert.deepEqual([sealed(error.receiptPath).dispatch.asc.status, world.processes()], ["aborted", []]);

  assertRefused(await world.json(args("owl", id)), "dispatch_attempts_exhausted");
  assert.deepEqual(await states(world), ["not_settled", "no_receipt", "not_settled"]);
  assert.deepEqual((await world.ok(["task", "show", `${id}`])).evidence, []);
});

test("what goes wrong after the run never settles", async (t) => {
  let meanwhile;
  const world = await createFleet(t, { m: () => Promise.resolve(meanwhile()).then(() => say("Words")) });
  const owl = world.agent("owl");
  world.write("app.txt", "already changed\n");
  for (const [reason, action, hasReceipt, more = []] of [
    ["read_only_violation_observed", () => world.write("app.txt", "changed again\n"), true],
    ["read_only_violation_observed", () => world.commit(owl), true],
    ["dispatch_failed", held(), true, ["--timeout", "1"]],
    ["receipt_write_failed", (id) => mkdirSync(join(world.dispatches, `ak-${id}.owl.01.dispatch-receipt.json`)), false],
    ["parent_repo_unobservable", () => renameSync(join(world.project, ".git"), join(world.root, "moved")), false],
  ]) {
    await t.test(reason, async () => {
      const id = await world.task();
      meanwhile = () => action(id);
      const result = await world.json([...args("owl", id), ...more]);
      assertRefused(result, reason, "effect_indeterminate");
      assert.equal(result.error.output, reason === "dispatch_failed" ? "" : "Words");
      assert.equal(
        result.error.receiptPath && sealed(result.error.receiptPath).dispatch.settlement,
        hasReceipt ? "not_settled" : undefined,
      );
      assert.deepEqual((await world.ok(["task", "show", `${id}`])).evidence, []);
    });
  }
});

test("agents ask: one command, the same receipt, and the answer even if a file was saved meanwhile", async (t) => {
  const saving = () => {
    world.write("app.txt", "saved\n");
    return say("SECOND");
  };
  const world = await createFleet(t, { m: [say("FIRST"), saving] });
  world.agent("owl");
  assert.notEqual((await world.json(["agents", "ask", "nobody", "Who?"])).code, 0);
  const first = await world.ok(["agents", "ask", "owl", "--why so?"]);
  assert.deepEqual([first.output, sealed(first.receiptPath).dispatch.settlement], ["FIRST", "settled"]);
  const second = await world.cli(["agents", "ask", "owl", "And now?"]);
  assert.deepEqual([second.code, second.stdout], [1, "SECOND\n"]);
  assert.match(second.stderr, /warning: Files changed/);
  const { tasks } = await world.ok(["task", "list"]);
  assert.deepEqual(
    tasks.map(({ status }) => status),
    ["done", "done"],
  );
  const { spent } = await world.ok(["list", "--since", "1d"]);
  assert.deepEqual([spent.calls, spent.tokens], [2, 2040]);
});
