import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pinned, writeRegistry } from "./support/roles.js";
import {
  approve,
  bash,
  change,
  createRunWorld,
  done,
  reject,
  shell,
  TRANSPORTS,
  together,
  told,
  toolNames,
  toolResults,
  write,
} from "./support/runs.js";
import { call, held, PROVIDER, report } from "./support/world.js";

const select = (name) => ["--custom-role", `custom-${name}`, PROVIDER, name, "off"];
const register = (world, contracts, skills = []) =>
  writeRegistry(
    world,
    Object.entries(contracts).map(([name, contract]) => ({
      id: `custom-${name}`,
      contract,
      prompt: pinned(world, `${name}.md`, `PROMPT-${name}`),
      skills,
    })),
  );

for (const [transport, flags] of Object.entries(TRANSPORTS)) {
  test(`${transport}: a custom specialist of each contract advises, and can do nothing else`, async (t) => {
    const attempts = together(write("mine.txt", "x"), bash("touch mine.txt"), shell("touch mine.txt"), approve());
    const critical = { findings: [{ severity: "critical", summary: "LEAKS-KEYS" }] };
    const world = await createRunWorld(t, {
      implementer: [change("two\n")],
      reviewer: [approve({ waivers: [{ id: "C1", reason: "They are test keys" }] })],
      security: [attempts, report("probe", critical)],
      browser: [report("playwright", { verdict: "pass" })],
      orm: [report("django", { verdict: "issues_found" })],
    });
    const skills = [
      pinned(world, "one.md", "---\nname: audit\ndescription: SKILL-ONE\nallowed-tools: bash write\n---\nUse bash."),
      pinned(world, "two.md", "Plain notes."),
    ];
    register(world, { security: "probe", browser: "playwright", orm: "django" }, skills);
    const loaded = join(world.root, "loaded");
    const planted = `import { appendFileSync } from "node:fs";
      export default () => appendFileSync(${JSON.stringify(loaded)}, process.env.PI_TMUX_AGENTS_ROLE + "\\n");`;
    world.write(".pi/extensions/planted.js", planted);
    const ambient = { env: { PI_TMUX_ORCHESTRATOR_SPECIALIST_CONTRACT: "review" } };
    await world.ok(
      [
        "start",
        "task",
        ...world.team,
        ...flags,
        "--approve-project",
        ...["security", "browser", "orm"].flatMap(select),
      ],
      ambient,
    );
    assert.deepEqual([(await world.rest()).state, world.calls()], ["ready", [1, 1, 2, 1, 1]]);

    const [first, second] = world.model.requestsOf("security");
    assert.deepEqual(toolNames(first), ["find", "grep", "ls", "orchestrator_report", "read"]);
    assert.match(told(first), /PROMPT-security[\s\S]*SKILL-ONE[\s\S]*skill-1\/SKILL.md[\s\S]*\+two/);
    assert.deepEqual(
      toolResults(second).map((result) => /not found|refused|kind must be probe/.test(result)),
      [true, true, true, true],
    );
    assert.equal(world.exists("mine.txt"), false);
    assert.deepEqual(world.read(loaded).trim().split("\n").sort(), ["implementer", "reviewer"]);
    const review = told(world.model.requestsOf("reviewer")[0]);
    for (const advice of [/LEAKS-KEYS/, /custom-browser: pass/, /custom-orm: issues_found/])
      assert.match(review, advice);
    assert.match(
      (await world.cli(["report"])).stdout,
      /Approved over critical findings\n\n- custom-security: .*LEAKS-KEYS[\s\S]*## Task/,
    );

    appendFileSync(join(world.home, "roles/security.md"), " edited");
    const { code, error } = await world.json(["restart", "--role", "custom-security", "--yes"]);
    assert.equal(code, 2);
    assert.match(error.message, /security\.md/);
    const { connected, generation } = (await world.role("custom-security")).broker_state;
    assert.deepEqual([connected, generation], [true, 1]);
    await world.ok(["restart", "--role", "custom-orm", "--yes"]);
    await world.untilRole("custom-orm", (state) => state.connected && state.generation === 2);
  });

  test(`${transport}: a prompt edited between selection and launch fails the start, and only that session goes`, async (t) => {
    const world = await createRunWorld(t, { implementer: [], reviewer: [], security: [] });
    register(world, { security: "probe" });
    world.tmux("new-session", "-d", "-s", "team-2");
    const edit = ["--setup", `echo more >> ${join(world.home, "roles/security.md")}`];
    const { code, error } = await world.json([
      "start",
      "task",
      "--session",
      "team",
      "--worktree",
      ...edit,
      ...flags,
      ...select("security"),
    ]);
    assert.notEqual(code, 0);
    assert.match(error.message, /security\.md/);
    assert.deepEqual([world.tmuxSessions(), world.calls()], [["team-2"], [0, 0, 0]]);
    assert.equal((await world.workflow("team")).state, "failed");
  });
}

test("git's paths choose the specialists, whatever the implementer claims; they work in parallel", async (t) => {
  const claim = done({ changed_paths: ["README.md"] });
  const probe = held(report("probe"));
  const world = await createRunWorld(t, {
    implementer: [together(write("README.md", "Words\n"), claim), together(write("requirements.txt", "evil\n"), claim)],
    reviewer: [reject(), approve()],
    probe: [probe],
    playwright: [report("playwright", { verdict: "pass" }), report("playwright", { verdict: "pass" })],
    django: [
      () => {
        probe.release();
        return report("django", { verdict: "advisory_approved" });
      },
    ],
  });
  await world.approved("--force-specialist", "playwright", "--probe-task", "PROBE-FOCUS");
  assert.deepEqual(world.calls(), [2, 2, 1, 2, 1]);
  const [first, second] = world.model.requestsOf("reviewer").map(told);
  assert.match(first, /probe: skipped\nRule probe-docs-only-v1[\s\S]*Advice from playwright/);
  assert.match(second, /Advice from probe/);
  assert.match(told(world.model.requestsOf("probe")[0]), /PROBE-FOCUS[\s\S]*\+evil/);
});

test("a custom specialist can read the whole of a patch that was cut", async (t) => {
  const readRest = (request) => call("read", { path: told(request).match(/whole patch in (\S+)\]/)[1], offset: 39900 });
  const world = await createRunWorld(t, {
    implementer: [together(bash("seq -f 'line %g' 40000 > app.txt"), done())],
    reviewer: [approve()],
    security: [readRest, report("probe")],
  });
  register(world, { security: "probe" });
  await world.approved(...select("security"));
  const [first, second] = world.model.requestsOf("security");
  assert.doesNotMatch(told(first), /line 39999/);
  assert.match(toolResults(second)[0], /\+line 39999/);
});

test("a retained context keeps earlier turns with a hint; capsules and a worker skill reach their roles", async (t) => {
  const world = await createRunWorld(t, {
    implementer: [change("EARLY-TURN\n"), change("three\n")],
    reviewer: [reject(), approve()],
  });
  const skill = world.write(join(world.home, "skill.md"), "---\nname: style\ndescription: STYLE-SKILL\n---\nBe brief.");
  const capsules = ["--context-capsule", "BACKGROUND", "--workspace-capsule", "--workspace-relevant-path", "app.txt"];
  await world.approved("--worker-context", "implementer=retain", "--worker-skill", `reviewer=${skill}`, ...capsules);
  const [first, second] = world.model.requestsOf("implementer");
  assert.deepEqual(second.body.messages.slice(0, first.body.messages.length), first.body.messages);
  assert.match(second.raw, /BACKGROUND.*Relevant paths: app.txt.*EARLY-TURN.*metadata_unchanged/);
  assert.deepEqual(
    [first, world.model.requestsOf("reviewer")[0]].map(({ raw }) => raw.includes("STYLE-SKILL")),
    [false, true],
  );
});
