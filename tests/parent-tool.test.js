import assert from "node:assert/strict";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { createParentWorld, openPi } from "./support/parent.js";
import { approve, change, done, told, toolResults } from "./support/runs.js";
import { call, held, PROVIDER, report, say, stagedPackage, until } from "./support/world.js";

const { core } = await import(join(stagedPackage, "npm/index.js"));
const tool = (params) => call("tmux_orchestrator", params);
const inOneReply = (...calls) => ({ calls: calls.flatMap((params) => tool(params).calls) });

test("the tool and its skill add at most 3,000 bytes to a request, and nothing starts without a user", async (t) => {
  const world = await createParentWorld(t, {
    parent: [say("ok"), tool({ action: "start", task: "Do it" }), say("ok")],
  });
  await world.spawn("pi", ["-p", "Hello"]).done;
  await world.spawn("pi", ["install", stagedPackage]).done;
  await world.spawn("pi", ["-p", "Hello"]).done;
  const [without, installed, after] = world.model.requests;
  const added = Buffer.byteLength(installed.raw) - Buffer.byteLength(without.raw);
  t.diagnostic(`${added} bytes`);
  assert.ok(added <= 3000, `${added} bytes`);
  assert.match(told(installed), /tmux-orchestrator\/SKILL\.md/);
  assert.match(toolResults(after)[0], /needs the user's answer/);
  assert.deepEqual(world.tmuxSessions(), []);
});

test("a model cannot raise a limit, land or invent a role; the user sees every command and confirms", async (t) => {
  const start = { action: "start", task: "Do it" };
  const refusals = [
    [{ ...start, maxCost: 3 }, /raise the user's limit on cost/],
    [{ ...start, maxCalls: "off" }, /raise the user's limit on calls/],
    [{ ...start, maxRepairRounds: 6 }, /limit on repair rounds/],
    [{ ...start, budgetOverrides: { warning: { run: { operational_tokens: null } } } }, /limit on the budget/],
    [{ ...start, own: { customRoles: [{ name: "custom-mine" }] } }, /no parameter own/],
    [{ ...start, modelOverrides: { "custom-mine": { model: "parent" } } }, /not for custom-mine/],
    [{ ...start, forceSpecialists: ["custom-mine"] }, /not on this team/],
    [{ action: "land" }, /action/],
    [{ action: "status", session: "--help" }, /no session "--help"/],
  ];
  const long = `true ${"x".repeat(1500)} END-OF-CHECK`;
  const rare = {
    ...{ session: "named", maxCost: 1, worktree: true, checks: [long], approveProject: true, rpcWorkers: true },
    contextCapsule: { currentState: "STATE-MARKER", outOfScope: ["SCOPE-MARKER"] },
    modelOverrides: { reviewer: { provider: PROVIDER, model: "other", thinking: "off" } },
    workerContext: { implementer: "retain" },
  };
  const named = (action, more) => ({ action, session: "named", ...more });
  const review = held(approve({ summary: "REVIEW-MARKER" }));
  const world = await createParentWorld(
    t,
    {
      parent: [
        inOneReply(...refusals.map(([params]) => params), start),
        tool({ ...start, ...rare }),
        say("WAITING"),
        inOneReply(
          ...["status", "report", "watch", "list"].map((action) => named(action)),
          { action: "models", query: "other" },
          { action: "doctor" },
          named("send", { role: "reviewer", message: "-- thanks" }),
          named("stop"),
        ),
        tool(named("stop")),
        say("ALL-DONE"),
      ],
      implementer: [change("two\n")],
      other: [review],
    },
    { maxCost: 2, maxCalls: 50 },
  );
  const pi = await openPi(world, 80, 24);
  pi.type("Go");
  await pi.at(/Start pi-project-agents\?/, "Escape");
  const results = toolResults(await world.model.request("parent", 2));
  for (const [index, [, pattern]] of refusals.entries()) assert.match(results[index], pattern);
  assert.match(results.at(-1), /declined/);

  await pi.at(/trust this project\?[\s\S]*→ No/, "Enter");
  assert.doesNotMatch(await pi.at(/Start named\?[\s\S]*more lines/, "Enter"), /END-OF-CHECK/);
  await pi.sees(/END-OF-CHECK/);
  assert.deepEqual(world.tmuxSessions(), ["user"]);
  pi.keys("Enter");
  await pi.sees(/WAITING/);
  assert.match(told(await world.model.request("implementer")), /STATE-MARKER\s+out of scope:\s+- SCOPE-MARKER/);
  const status = await world.status("named");
  assert.deepEqual([status.limits.max_cost, status.transport], [1, "rpc"]);
  assert.equal(JSON.parse(world.read(join(status.paths.coordination, "manifest.json"))).approve_project, false);

  review.release();
  await pi.at(/Stop named\?[\s\S]*→ No/, "Enter");
  const answers = toolResults(await world.model.request("parent", 5)).slice(-8);
  const expected = [
    /named: ready/,
    /REVIEW-MARKER/,
    /Approved/,
    /named +ready/,
    /scripted\/other/,
    /tmux/,
    /Sent to reviewer/,
    /declined/,
  ];
  for (const [index, pattern] of expected.entries()) assert.match(answers[index], pattern);
  await pi.at(/Stop named\?[\s\S]*→ No/, "Down", "Enter");
  await pi.sees(/ALL-DONE/);
  assert.deepEqual([(await world.workflow("named")).state, world.calls()], ["stopped", [6, 1, 1]]);
});

test("eight large specialists' reports are cut after the main ones; a deaf observer and a false snapshot do no harm", async (t) => {
  const customRoles = [..."abcdefgh"].map((letter) => ({
    id: `custom-${letter}`,
    provider: PROVIDER,
    model: "big",
    thinking: "off",
  }));
  const findings = Array.from({ length: 16 }, (_, index) => ({
    severity: "low",
    summary: `${index} ${"😀".repeat(440)}`,
  }));
  const first = held(done({ summary: "IMPLEMENTER-MARKER" }));
  const last = held(approve({ summary: "REVIEWER-MARKER" }));
  const world = await createParentWorld(
    t,
    {
      parent: [],
      implementer: [first],
      reviewer: [last],
      big: report("probe", { findings }),
    },
    { customRoles },
  );
  const running = world.json(["run", world.task]);
  await world.model.request("implementer");
  const { paths, roles } = await world.status();
  const hello = core.encodeHello('{"as":"observer"}', world.read(join(paths.coordination, "observer.token")));
  const observe = () => {
    const socket = connect(paths.observer_socket).on("error", () => {});
    socket.write(hello);
    t.after(() => socket.destroy());
    return socket;
  };
  observe().pause();
  const [decoder, messages] = [new core.FrameDecoder(), []];
  observe().on("data", (bytes) => messages.push(...decoder.push(bytes)));
  first.release();
  const underReview = () => messages.find((json) => json.includes('"stage":"reviewing"'));
  const { live } = JSON.parse(await until("a snapshot with every specialist's report", underReview));
  last.release();
  assert.equal((await running).code, 0);

  const { markdown, omitted } = await world.ok(["report", "--brief"]);
  assert.ok(Buffer.byteLength(markdown) <= 192 * 1024);
  assert.match(
    markdown,
    /IMPLEMENTER-MARKER[\s\S]*REVIEWER-MARKER[\s\S]*### custom-a[\s\S]*Left out for size: .*custom-h/,
  );
  assert.equal(markdown.match(/^### custom-/gm).length + omitted.length, 8);

  const pinned = new core.PinnedRun(JSON.stringify(roles));
  assert.match(pinned.observe(JSON.stringify(live)).progress, /^round 1, reviewer working/);
  for (const forge of [
    (team) => Object.assign(team, { "custom-new": team["custom-a"] }),
    (team) => delete team.reviewer,
    (team) => Object.assign(team["custom-a"].last_report, { verdict: "approved" }),
    (team) => Object.assign(team["custom-a"].last_report, { kind: "django" }),
  ]) {
    const forged = structuredClone(live);
    forge(forged.run.roles);
    assert.throws(() => pinned.observe(JSON.stringify(forged)), { code: "observer_mismatch" });
  }
  const twice = JSON.stringify(live).replace(
    '"roles":{',
    () => `"roles":{"reviewer":${JSON.stringify(live.run.roles.reviewer)},`,
  );
  assert.throws(() => pinned.observe(twice), /appears twice/);
});
