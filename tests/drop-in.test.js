import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pinned, refused, writeRegistry } from "./support/roles.js";
import { approve, change, createRunWorld, done, reject, toolNames } from "./support/runs.js";
import { assertShape, RECORDED } from "./support/shapes.js";
import { call, held, PROVIDER, say, until } from "./support/world.js";

const ID = "b".repeat(32);

test("every key of the predecessor's JSON is there with its type, and cursors page through a TUI run", async (t) => {
  const first = held(change("two\n"));
  const script = { implementer: [first, change("three\n")], reviewer: [reject(), approve()] };
  const world = await createRunWorld(t, { ...script, playwright: [], django: [] });
  const team = world.team.slice(0, 8);
  const unchecked = new Set(Object.keys(RECORDED));
  const same = async (name, ...args) => {
    const envelope = await world.json(args);
    assert.equal(envelope.code, 0, JSON.stringify(envelope.error));
    assertShape(name, envelope);
    unchecked.delete(name);
    return envelope.data;
  };
  writeRegistry(world, [{ id: "custom-security", contract: "probe", prompt: pinned(world, "role.md", "Look.") }]);
  await same("role-registry", "role-registry");
  const start = ["start", "--task", world.task, "--session", "demo", "--max-repair-rounds", "0", ...team];
  await same("start-dry-run", ...start, "--dry-run");
  await same("start", ...start);
  await world.untilRole("implementer", (role) => role.activity);
  await same("status-active", "status", "demo");
  await same("list", "list");
  // The predecessor's answer was recorded with every program present, and these two are only asked their version.
  for (const name of ["rg", "fd"]) world.write(join(world.agentDir, "bin", name), "#!/bin/sh\necho 1.0\n", 0o755);
  await same("doctor", "doctor");
  first.release();
  await world.rest();
  await same("status-paused", "status", "demo");
  await same("continue", "continue", "demo", "--yes");
  await world.rest();
  await same("status", "status", "demo");
  await same("send", "send", "demo", "--role", "reviewer", "--message", "MESSAGE-MARKER", "--command-id", ID);
  await same("abort", "abort", "demo", "--role", "implementer");

  const { events, registry, cursor } = await same("events", "events", "demo", "--role", "reviewer");
  assert.equal(events.find((event) => event.command === "send").command_id, ID);
  assert.deepEqual([registry.command_count, registry.last_event_sequence], [1, cursor.next]);
  for (const name of ["capabilities", "sessions"]) await same(`supervisor-${name}`, "supervisor", name);
  for (const name of ["runs", "snapshot", "usage", "events"]) {
    assert.doesNotMatch(JSON.stringify(await same(`supervisor-${name}`, "supervisor", name, "demo")), /MARKER/);
  }
  const lookUp = ["supervisor", "command", "demo", "--command-id", ID, "--role"];
  assert.equal((await same("supervisor-command", ...lookUp, "reviewer")).command.action, "send");
  await refused(world, [...lookUp, "implementer"], "command_not_found");

  const paged = [];
  for (let page = { cursor: { next: 0, truncated: true } }; page.cursor.truncated; paged.push(...page.events)) {
    const flags = ["--role", "reviewer", "--cursor", `reviewer=${page.cursor.next}`, "--limit", "4"];
    [page] = (await world.ok(["supervisor", "events", "demo", ...flags])).roles;
  }
  assert.ok(events.length > 8);
  assert.deepEqual(paged, events);
  const usage = await world.ok(["supervisor", "usage", "demo", "--limit", "1"]);
  const rounds = usage.roles.map((role) => role.assignments.map((assignment) => assignment.round));
  assert.deepEqual([usage.truncated, rounds, usage.cumulative.provider_calls], [true, [[], [2]], 4]);
  assert.match((await world.cli(["events", "--limit", "2"])).stdout, /^1 .*\n2 .*\nMore follow: add --after 2\n$/);
  await refused(world, ["events", "demo", "--role", "probe"], "role_not_enabled", "implementer, reviewer");
  await refused(world, ["events", "demo", "--limit", "101"], "invalid_arguments", "100");
  await refused(world, ["supervisor", "events", "demo", "--cursor", "reviewer"], "invalid_arguments", "ROLE=SEQUENCE");

  await same("restart", "restart", "demo", "--role", "reviewer", "--yes");
  await same("stop", "stop", "demo", "--yes");
  const custom = ["--custom-role", "custom-security", PROVIDER, "reviewer", "off"];
  await same("start-custom-5-roles", "start", world.task, ...world.team, ...custom);
  assert.deepEqual([...unchecked], []);
});

test("the controller starts with the caller's environment, runs a team elsewhere, and keeps its conversation", async (t) => {
  const world = await createRunWorld(t, { mine: (request) => steps.shift() ?? say(`unscripted ${request.model}`) });
  const steps = [
    call("tmux_orchestrator", { action: "start", task: "Do it" }),
    say("NEEDS-A-PROJECT"),
    done(),
    approve(),
  ];
  world.write(join(world.agentDir, "models.json"), world.model.modelsFile("$FRESH_KEY"));
  world.tmux("new-session", "-d", "-s", "pi-orchestrator-controller");
  await refused(world, ["controller", "start"], "session_exists");
  await refused(world, ["controller", "stop", "--confirm"], "not_running");
  world.tmux("rename-session", "-t", "=pi-orchestrator-controller", "other");

  const start = () => world.ok(["controller", "start"], { env: { FRESH_KEY: "fresh" } });
  const { pane, created_at } = await start();
  await refused(world, ["controller", "start"], "already_running");
  await world.screen(pane.id, /\[Extensions\][\s\S]*128k/);
  world.type(pane.id, "Start a run");
  await world.screen(pane.id, /needs project[\s\S]*NEEDS-A-PROJECT/);
  const [request] = world.model.requests;
  assert.equal(request.headers.authorization, "Bearer fresh");
  assert.deepEqual(toolNames(request), ["bash", "find", "grep", "ls", "read", "tmux_orchestrator"]);
  world.type(pane.id, "/or-start Do it ");
  await world.screen(pane.id, /Use only what I typed/);
  world.tmux("send-keys", "-t", pane.id, "Down", "Enter");
  await world.screen(pane.id, /The project's folder/);
  world.type(pane.id, world.project);
  await world.screen(pane.id, /implementer: scripted\/mine[\s\S]*→ Start/);
  world.tmux("send-keys", "-t", pane.id, "Enter");
  await world.screen(pane.id, /round 1, ready/);

  await refused(world, ["controller", "stop"], "confirmation_required");
  assert.equal((await world.ok(["controller", "stop", "--confirm"])).running, false);
  await until("its session to go", () => world.tmuxSessions().join() === "other,pi-project-agents");
  const again = await start();
  await world.screen(again.pane.id, /reviewer: approved/);
  assert.deepEqual([again.created_at, (await world.ok(["controller", "status"])).running], [created_at, true]);
});

test("completions offer the public commands and their flags", async (t) => {
  const world = await createRunWorld(t, { mine: [] });
  const offers = async (...words) => {
    const script = `source <(pi-tmux-agents completions bash); COMP_WORDS=(pi-tmux-agents "$@"); COMP_CWORD=$#
      $(complete -p pi-tmux-agents | sed 's/.*-F \\([^ ]*\\).*/\\1/') pi-tmux-agents "\${COMP_WORDS[$#]}" "\${COMP_WORDS[$#-1]}"
      echo "\${COMPREPLY[@]}"`;
    return (await world.spawn("bash", ["-c", script, "bash", ...words]).done).stdout.trim();
  };
  assert.equal(await offers("sup"), "supervisor");
  assert.equal(await offers("start", "--max-co"), "--max-cost");
  assert.equal(await offers("_"), "");
});
