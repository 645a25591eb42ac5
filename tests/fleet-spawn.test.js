import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { liveProcesses } from "../scripts/lib/processes.js";
import { assertRefused, createFleet, SESSION, sealed, sha256, toolsOf } from "./support/fleet.js";
import { call, held, httpError, say, until } from "./support/world.js";

const MANUAL = ["--report-back", "manual"];
const INTERCOM = ["--parent-peer-target", `session-${SESSION}`];
const args = (name, task, more = MANUAL, objective = "Look") => [
  "agents",
  "spawn",
  name,
  "--task",
  `${task}`,
  "--objective",
  objective,
  ...more,
];
const release = (task) => ["agents", "release", "owl", "--task", `${task}`];
const reservation = (world, task) => join(world.launches, `pair-owl.ak-${task}.reservation.json`);
const finalOf = (world, runId) =>
  until("the FINAL", async () => {
    const { launches } = await world.ok(["agents", "show", "owl"]);
    return launches.find((launch) => launch.runId === runId).evidence.find(({ kind }) => kind === "PEER_FINAL");
  });

test("racing spawns admit one clean, read-only TUI, which has the caller's key and not tmux's", async (t) => {
  const folder = "we ird #{pane_id};";
  const steps = [
    call("shell", { command: "pwd; touch new.txt; echo $PI_PROVENANCE_STANDING_AGENT_VISIBLE_LAUNCH" }),
    say("All quiet."),
  ];
  const world = await createFleet(
    t,
    { m: steps },
    { files: { "AGENTS.md": "House rules", [`${folder}/a`]: "", ".pi/settings.json": "{}" } },
  );
  world.agent("owl", { tools: ["read", "bash"] }, { "persona.md": "---\ntitle: Owl\n---\nHoot.\n" });
  world.write(join(world.agentDir, "models.json"), world.model.modelsFile("$MODEL_KEY"));
  world.write(join(world.agentDir, "skills/ambient/SKILL.md"), "---\nname: ambient\ndescription: ambient\n---\n");
  world.write(join(world.agentDir, "extensions/ambient.js"), 'throw new Error("ambient")');
  execFileSync("tmux", ["new-session", "-d", "-s", "old"], { env: { ...world.env, MODEL_KEY: "stale" } });
  world.tmux("set", "-t", "old", "destroy-unattached", "off", ";", "set", "-g", "destroy-unattached", "on");
  const id = await world.task();
  const objective = "--help; $(date) #{x} é;";
  const command = args("owl", id, [...INTERCOM, "--cwd", folder], objective);
  const racers = await Promise.all([1, 2, 3, 4].map(() => world.json(command, { env: { MODEL_KEY: "fresh-secret" } })));
  const [winner, ...losers] = racers.sort((a, b) => a.code - b.code);
  for (const loser of losers) assertRefused(loser, "launch_already_reserved");
  const { runId, target, receiptPath } = winner.data;
  assert.equal(world.tmuxSessions().length, 2);

  await world.screen(target, /All quiet\./);
  const [first, second] = world.model.requests;
  assert.deepEqual([first.headers.authorization, toolsOf(first)], ["Bearer fresh-secret", ["read", "shell"]]);
  assert.ok(first.body.messages[0].content.startsWith("---\ntitle: Owl"));
  assert.ok(first.raw.includes(objective) && first.raw.includes("House rules") && !first.raw.includes("ambient"));
  const said = second.body.messages.at(-1).content;
  assert.ok(said.includes(folder) && said.includes(`${runId}:ak-${id}:owl`) && /denied|not permitted/.test(said), said);
  assert.equal(world.git("status", "--porcelain"), "");
  assert.equal(spawnSync("grep", ["-r", "fresh-secret", world.home]).status, 1);
  assert.ok(!liveProcesses().some(({ command }) => command.includes("fresh-secret")));

  const final = await finalOf(world, runId);
  assert.deepEqual(
    [final.delivered, final.text],
    [false, `PEER_FINAL peer_run_id=${runId}: owl reports on task ${id}.\n\nAll quiet.`],
  );
  const { launch, observation } = sealed(receiptPath);
  assert.match(receiptPath, /\/visible-owl\.\d{8}T\d{6}Z\.[0-9a-f]{8}\.launch-receipt\.json$/);
  assert.deepEqual(
    [launch.admission, launch.objectiveSha256, observation.inputsStable],
    ["transport_admitted", sha256(objective), true],
  );
  assert.deepEqual([launch.sessionStarted, launch.ack, launch.taskCompletion], ["unproven", "unproven", "unproven"]);
  assert.equal(sealed(reservation(world, id), "sha256").runId, runId);
  assert.deepEqual((await world.ok(["task", "show", `${id}`])).evidence, []);
  assert.match(
    (await world.cli(["agents", "show", "owl"])).stdout,
    /unproven[\s\S]*Evidence[\s\S]*PEER_ACK[\s\S]*PEER_FINAL/,
  );

  world.tmux("kill-server");
  await until("the agent to end with its window", () => world.processes().length === 0);
  assert.deepEqual(await finalOf(world, runId), final);
});

test("each gate refuses in its turn, and reserves nothing", async (t) => {
  const world = await createFleet(t, { m: [] });
  world.agent("owl");
  world.agent("writer", { tools: ["write"], extensions: ["x"] });
  world.agent("extended", { extensions: ["x"] });
  world.write(join(world.agent("dirty"), "notes"), "");
  world.agent("ignored", {}, { ".gitignore": "agent.json" });
  world.agent("unskilled", { skills: { extra: ["absent"] } });
  world.agent("odd", { defaults: { model: "a\0b" } });
  world.commit(join(world.project, "nested"));
  const [live, expired, open] = [
    await world.task(),
    await world.task("--lease", "1ms"),
    (await world.ok(["task", "add", "x"])).id,
  ];
  for (const [reason, command, options] of [
    ["invalid_request", args("owl", live, [], "é".repeat(16_385))],
    ["invalid_request", args("owl", live, ["--report-back", "mail"])],
    ["invalid_parent_peer_target", args("nobody", 99, [])],
    ["invalid_parent_peer_target", args("owl", live, ["--parent-peer-target", "parent"])],
    ["recursive_launch", args("nobody", 99), { env: { PI_PROVENANCE_STANDING_AGENT_DISPATCH: "x" } }],
    ["recursive_launch", args("nobody", 99), { env: { PI_PROVENANCE_STANDING_AGENT_VISIBLE_LAUNCH: "x" } }],
    ["visible_transport_unavailable", args("nobody", 99), { env: world.onlyOnPath("git") }],
    ["unknown_agent", args("nobody", 99)],
    ["agent_not_read_only", args("writer", 99)],
    ["manifest_extensions_unapproved", args("extended", 99), { cwd: world.home }],
    ["parent_repo_unobservable", args("dirty", 99), { cwd: world.home }],
    ["task_repo_mismatch", args("dirty", 99, [...MANUAL, "--cwd", ".."])],
    ["task_repo_mismatch", args("dirty", 99, [...MANUAL, "--cwd", "nested"])],
    ["ak_unavailable", args("dirty", 7), { env: world.ak({}, "exit 1") }],
    ["task_not_found", args("dirty", 99)],
    ["task_not_claimed", args("dirty", open)],
    ["task_lease_expired", args("dirty", expired)],
    ["agent_repo_dirty", args("dirty", live)],
    ["agent_repo_drift", args("ignored", live)],
    ["agent_resolution_failed", args("unskilled", live)],
    ["bootstrap_unavailable", args("odd", live), { env: world.onlyOnPath("git", "tmux") }],
    ["invalid_argv", args("odd", live)],
    [
      "reservation_failed",
      args("owl", live),
      { env: { PI_AGENT_REGISTRY_VISIBLE_LAUNCH_RECEIPTS_DIR: join(world.home, ".gitconfig") } },
    ],
  ]) {
    await t.test(reason, async () => assertRefused(await world.json(command, options), reason));
  }
  assertRefused(await world.json(args("owl", 7), { env: world.ak({}, "kill $PPID") }), "cancelled");
  assert.deepEqual([world.files(world.launches), world.tmuxSessions()], [[], []]);
});

test("whatever ends a launch after its reservation, only the owner's release permits another", async (t) => {
  const world = await createFleet(t, { m: say("Second time") });
  const owl = world.agent("owl");
  // The stand-in for ak acts when the task is read again, which is between the reservation and the window.
  for (const [reason, action] of [
    ["a crash", "kill -KILL $PPID"],
    ["cancelled", "kill $PPID"],
    ["ak_unavailable", `sed s/ann/bo/ ${world.root}/ak.json; exit`],
    ["agent_repo_drift", `git -C ${owl} commit -qm Moved --allow-empty`],
    ["agent_repo_drift", "echo more >> app.txt"],
  ]) {
    await t.test(reason, async () => {
      const env = world.ak({}, `if [ $call = 2 ]; then ${action}; fi`);
      if (reason === "a crash") assert.equal((await world.cli(args("owl", 7), { env })).code, null);
      else assertRefused(await world.json(args("owl", 7), { env }), reason);
      const { runId } = sealed(reservation(world, 7), "sha256");
      const blocked = await world.json(args("owl", 7), { env });
      assertRefused(blocked, "launch_already_reserved");
      assert.deepEqual([blocked.error.runId, world.tmuxSessions()], [runId, []]);
      assert.equal((await world.json(release(7))).error.code, "confirmation_required");
      const { releasePath } = await world.ok([...release(7), "--reason", reason, "--yes"]);
      const record = sealed(releasePath, "sha256");
      assert.deepEqual([record.runId, record.reason], [runId, reason]);
    });
  }
  assert.equal((await world.json([...release(7), "--yes"])).error.code, "not_reserved");
  const env = world.ak();
  world.write(reservation(world, 7), '{"schema": "pi-ag');
  assertRefused(await world.json(args("owl", 7), { env }), "launch_already_reserved");
  await world.ok([...release(7), "--yes"]);

  world.tmux("new-session", "-d", "-s", "mine", "-c", world.project);
  const inside = { TMUX: world.tmux("display-message", "-p", "#{socket_path},#{pid},0"), TMUX_PANE: "%0" };
  const { target } = await world.ok(args("owl", 7), { env: { ...env, ...inside } });
  await world.screen(target, /Second time/);
  assert.deepEqual(
    [world.tmuxSessions(), world.tmux("list-windows", "-F", "#W").split("\n")[1]],
    [["mine"], "owl-task-7"],
  );
  const { releases, launches } = await world.ok(["agents", "show", "owl"]);
  assert.deepEqual([releases.length, launches.map(({ evidence }) => evidence)], [6, [[]]]);
});

test("the terminal's failures, and a stand-in for Ghostty", async (t) => {
  const world = await createFleet(t, { m: say("In a window") });
  const owl = world.agent("owl");
  const ghostty = (before) => {
    const open = `while [ "$1" != -e ]; do echo "$1" >> ${world.root}/options; shift; done; shift; exec tmux new-session -d "$@"`;
    for (const name of ["ghostty", "open"]) world.standIn(name, `${before}\n${open}`);
    return [...MANUAL, "--terminal", "ghostty"];
  };
  const { receiptPath } = await world.ok(args("owl", await world.task(), ghostty("")));
  await world.screen("0:", /In a window/);
  assert.ok(world.read(join(world.root, "options")).includes(`--working-directory=${world.project}\n`));
  assert.equal(sealed(receiptPath).transport.terminal, "ghostty");

  const failing = async (more, reason, disposition, admission) => {
    const id = await world.task();
    const result = await world.json(args("owl", id, more));
    assertRefused(result, reason, disposition);
    assert.equal(result.error.receiptPath && sealed(result.error.receiptPath).launch.admission, admission);
    return id;
  };
  await failing(ghostty("exit 1"), "launch_indeterminate", "effect_indeterminate", "unproven");
  await failing(
    ghostty(`git -C ${owl} commit -qm Moved --allow-empty`),
    "launch_indeterminate",
    "effect_indeterminate",
    "unproven",
  );
  const calls = join(world.root, "calls");
  const broken = world.standIn("tmux", `echo >> ${calls}; echo "no space for a window" >&2; exit 1`);
  const id = await failing(MANUAL, "launch_failed", "confirmed_no_effects", "not_admitted");
  assertRefused(await world.json(args("owl", id)), "launch_already_reserved");
  assert.equal(world.read(calls), "\n");
  world.standIn(
    "tmux",
    `${world.real.tmux} "$@"; mv ${world.launches} ${world.root}/moved; touch ${world.launches}; exit 1`,
  );
  await failing(MANUAL, "receipt_write_failed", "confirmed_no_effects", undefined);
  rmSync(broken);
});

test("an agent that cannot ACK does no work, and one that fails or is closed says so in its FINAL", async (t) => {
  const world = await createFleet(t, { m: [httpError(401), held()] });
  world.agent("owl");
  const mailbox = world.write(join(world.launches, "messages"), "in the way");
  const mute = await world.ok(args("owl", await world.task(), INTERCOM));
  await world.screen(mute.target, /ACK_FAILED/);
  assert.equal(world.model.requests.length, 0);
  rmSync(mailbox);
  mkdirSync(mailbox);

  const refused = await world.ok(args("owl", await world.task(), INTERCOM));
  assert.match((await finalOf(world, refused.runId)).text, /FAILED: .*401/);
  const closed = await world.ok(args("owl", await world.task(), INTERCOM));
  await world.model.request("m", 2);
  world.tmux("kill-window", "-t", closed.target);
  assert.match((await finalOf(world, closed.runId)).text, /FAILED: there is no answer/);
});

test("a provider that an extension supplies works once the owner names that extension", async (t) => {
  const world = await createFleet(t, { m: say("From the extension") });
  const { scripted } = world.model.modelsFile().providers;
  const models = [{ ...scripted.models[0], name: "m", input: ["text"], reasoning: false, maxTokens: 1000 }];
  const source = `export default (pi) => pi.registerProvider("own", ${JSON.stringify({ ...scripted, models, apiKey: "own-key" })});`;
  const env = { PI_AGENT_REGISTRY_PROVIDER_EXTENSIONS: world.write(join(world.root, "provider.js"), source) };
  world.agent("owl", { defaults: { model: "own/m" } });
  const { target, receiptPath } = await world.ok(args("owl", await world.task()), { env });
  await world.screen(target, /From the extension/);
  assert.equal(world.model.requests[0].headers.authorization, "Bearer own-key");
  assert.equal(sealed(receiptPath).bootstrap[0].entrySha256, sha256(source));
});
