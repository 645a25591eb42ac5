import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { createFleet, SESSION, toolsOf } from "./support/fleet.js";
import { call, held, say, stagedPackage, until } from "./support/world.js";

const EXTENSION = ["--extension", join(stagedPackage, "extension/fleet/index.js")];
const TOOLS = ["agent_registry", "dispatch_agent", "standing_agent_spawn"];
const openPi = (world, name, ...args) =>
  world.tmux(
    "new-session",
    "-d",
    "-x",
    "160",
    "-y",
    "60",
    "-s",
    name,
    "-c",
    world.project,
    "pi",
    ...EXTENSION,
    ...args,
  );
const type = (world, name, text) => {
  world.tmux("send-keys", "-t", `${name}:0`, "-l", text);
  world.tmux("send-keys", "-t", `${name}:0`, "Enter");
};
const count = (request, text) => request.raw.split(text).length - 1;

test("without a fleet, and inside a worker, a request is the same as without the extension", async (t) => {
  const world = await createFleet(t, { m: say("Hi") });
  const ask = async (args, env) => {
    const { code, stderr } = await world.spawn("pi", [...args, "--no-session", "-p", "Hello"], { env }).done;
    assert.equal(code, 0, stderr);
    return world.model.requests.at(-1).raw;
  };
  const bare = await ask([]);
  assert.equal(await ask(EXTENSION), bare);
  assert.equal(world.exists(world.launches), false);
  world.agent("owl");
  assert.equal(await ask(EXTENSION, { PI_TMUX_AGENTS_RUN: world.root }), bare);
});

test("the tools appear with the first agent, and list, dispatch and refuse", async (t) => {
  const dispatch = { name: "dispatch_agent", args: { agent: "owl", task: 1, objective: "-x Look" } };
  const registry = ["refresh", "lint", "show"].map((action) => ({ name: "agent_registry", args: { action } }));
  const world = await createFleet(t, {
    other: [],
    m: [{ calls: registry }, { calls: [dispatch] }, say("Owl's answer"), { calls: [dispatch] }, say("Finished")],
  });
  openPi(world, "parent", "--model", "scripted/m");
  await world.screen("parent", /fleet/);
  type(world, "parent", "/agents");
  await world.screen("parent", /There are no standing agents/);
  world.agent("owl", { role: "Night watch" });
  await world.task();
  type(world, "parent", "/agents");
  await world.screen("parent", /owl +Night watch/);
  type(world, "parent", "Go");
  await world.screen("parent", /Finished/);

  const [first, , child, , last] = world.model.requests;
  assert.deepEqual([toolsOf(first).slice(-3), toolsOf(child)], [TOOLS, ["read"]]);
  const results = last.body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  const expected = [
    /Night watch/,
    /agent-fleet-lint\/1/,
    /^missing_agent/,
    /^Owl's answer\n\nReceipt: /,
    /^dispatch_already_recorded \(confirmed_no_effects\)/,
  ];
  for (const [index, pattern] of expected.entries()) assert.match(results[index], pattern);
});

test("a parent Pi spawns a child, and it alone gets one ACK and one FINAL", async (t) => {
  const answer = held(say("The owl's findings"));
  const world = await createFleet(t, {
    parent: [
      call("standing_agent_spawn", { agent: "owl", task: 1, objective: "Look" }),
      say("Launched"),
      say("Got it"),
      say("Still here"),
    ],
    child: [answer, say("An afterthought")],
    bystander: [say("Nothing here")],
  });
  world.agent("owl", { defaults: { model: "scripted/child" } });
  await world.task();
  openPi(world, "bystander", "--model", "scripted/bystander");
  openPi(world, "parent", "Go");
  await world.screen("parent:0", /Launched/);
  await world.screen("parent:0", /PEER_ACK/);
  answer.release();
  await world.screen("parent:0", /Got it/);

  world.tmux("send-keys", "-t", "parent:owl-task-1", "More", "Enter");
  await world.screen("parent:owl-task-1", /An afterthought/);
  type(world, "parent", "/reload");
  await world.screen("parent:0", /Reloaded/);
  type(world, "parent", "And now?");
  const last = await world.model.request("parent", 4);
  const [{ runId, receipt, evidence }] = (await world.ok(["agents", "show", "owl"])).launches;
  const counts = [
    `PEER_ACK peer_run_id=${runId}`,
    `PEER_FINAL peer_run_id=${runId}`,
    "The owl's findings",
    "afterthought",
  ];
  assert.deepEqual(
    counts.map((text) => count(last, text)),
    [1, 1, 1, 0],
  );
  assert.deepEqual(toolsOf(last).slice(-3), TOOLS);
  assert.deepEqual(
    evidence.map(({ kind, delivered }) => [kind, delivered]),
    [
      ["PEER_ACK", true],
      ["PEER_FINAL", true],
    ],
  );
  assert.deepEqual([receipt.intact, receipt.ack, receipt.taskCompletion], [true, "unproven", "unproven"]);

  type(world, "bystander", "Anything?");
  assert.equal(count(await world.model.request("bystander"), "peer_run_id"), 0);
});

test("messages wait for a parent that is closed", async (t) => {
  const world = await createFleet(t, { parent: [say("Caught up")], child: [say("Early findings")] });
  world.agent("owl", { defaults: { model: "scripted/child" } });
  const id = await world.task();
  await world.ok([
    "agents",
    "spawn",
    "owl",
    "--task",
    `${id}`,
    "--objective",
    "Look",
    "--parent-peer-target",
    `session-${SESSION}`,
  ]);
  const evidence = async () => (await world.ok(["agents", "show", "owl"])).launches[0].evidence;
  await until("both messages", async () => (await evidence()).length === 2);
  openPi(world, "parent", "--session-id", SESSION);
  assert.match(
    (await world.model.request("parent")).raw,
    /PEER_ACK peer_run_id.*PEER_FINAL peer_run_id.*Early findings/,
  );
  await until("both to be delivered", async () => (await evidence()).every(({ delivered }) => delivered));
});
