import assert from "node:assert/strict";
import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pinned, refused, writeConfig, writeRegistry } from "./support/roles.js";
import { createWorld, PROVIDER } from "./support/world.js";

const DRY = ["start", "--dry-run", "--skip-model-check"];
const LEVELS = { implementer: "low", reviewer: "minimal", probe: "off", playwright: "off", django: "off" };
const seats = (data) => data.roles.map((role) => `${role.name} ${role.provider}/${role.model} ${role.thinking}`);
const names = (data) => data.roles.map((role) => role.name);

async function setUp(t, options) {
  const world = await createWorld(t, { main: [], second: [] }, options);
  return {
    world,
    plan: (...flags) => world.ok([...DRY, "TASK-MARKER", ...flags]),
    refuses: (flags, code, words) => refused(world, [...DRY, "a task", ...flags], code, words),
    entry: (entry, rest) =>
      writeConfig(world, { version: 4, ...rest, projects: [{ directory: world.project, ...entry }] }),
  };
}

function register(world, count) {
  const role = (name) => ({ id: `custom-${name}`, contract: "probe", prompt: pinned(world, `${name}.md`, "BODY") });
  const roles = [..."abcdefgh".slice(0, count)].map(role);
  return { roles, registry: writeRegistry(world, roles) };
}

test("with no configuration the team uses Pi's default model, and a dry run creates nothing", async (t) => {
  const { world, plan } = await setUp(t, { folder: "My.App" });
  const before = readdirSync(world.agentDir);
  const data = await plan();
  assert.deepEqual(seats(data), [`implementer ${PROVIDER}/main xhigh`, `reviewer ${PROVIDER}/main high`]);
  assert.deepEqual(
    [data.session, data.dry_run, data.continuation_policy.max_repair_rounds],
    ["pi-my-app-agents", true, 5],
  );
  assert.deepEqual(data.execution_profile, { name: "thorough", kind: "packaged", source: "packaged-default" });
  assert.doesNotMatch(JSON.stringify(data), /TASK-MARKER/);
  assert.deepEqual([readdirSync(world.agentDir), world.tmuxSessions()], [before, []]);
  const parents = await plan("--fallback-model", "p/a/b", "--fallback-thinking", "low", "--reviewer-model", "r");
  assert.deepEqual(seats(parents), ["implementer p/a/b low", "reviewer p/r low"]);
  rmSync(join(world.agentDir, "settings.json"));
  assert.match((await plan()).summary[0], /^implementer: Pi's own choice/);
});

test("flags beat the project's entry, which beats the rest, and the dry run says which won", async (t) => {
  const { world, plan, entry } = await setUp(t);
  const roles = { implementer: { model: "user-role" } };
  const rest = {
    defaults: { provider: "p", model: "user" },
    roles,
    defaultProfile: "economy",
    profiles: { mine: LEVELS },
  };
  const own = { roles: { reviewer: { thinking: "max" } }, specialists: ["probe"], implementationFlow: "phased" };
  entry({ profile: "mine", ...own }, rest);
  const data = await plan();
  assert.deepEqual(seats(data), ["implementer p/user-role low", "reviewer p/user max", "probe p/user off"]);
  assert.deepEqual([data.implementation_flow, data.project_config.role_overrides], ["phased", ["reviewer"]]);
  const flags = [
    "--model=q/all",
    "--reviewer-model=one",
    "--profile=balanced",
    "--without-probe",
    "--with-django-expert",
  ];
  assert.deepEqual(seats(await plan(...flags)), [
    "implementer q/all high",
    "reviewer q/one max",
    "django q/all medium",
  ]);
  const { stdout } = await world.cli([...DRY, "TASK-MARKER", "--probe-thinking", "high"]);
  assert.match(stdout, /^implementer model +configuration's roles +p\/user-role$/m);
  assert.match(stdout, /^reviewer thinking +project's roles +max$/m);
  assert.match(stdout, /^probe thinking +flag +high$/m);
  assert.match(stdout, /^Protection: +\S/m);
  assert.doesNotMatch(stdout, /TASK-MARKER/);
  world.write("sub/file", "x");
  const below = await plan("--project", "sub");
  assert.deepEqual([below.project_config.matched, below.execution_profile.source], [false, "user-global"]);
});

test("every run option can be a project's default, and a flag replaces it", async (t) => {
  const { world, plan, entry, refuses } = await setUp(t, { files: { "cache/x": "x" } });
  const limits = { maxCost: 2.5, maxTokens: 900, maxCalls: 30, maxTime: "1h", maxRepairRounds: "off" };
  const commands = { checks: ["a", "b"], setup: "prepare", notify: "tell" };
  entry({
    ...limits,
    ...commands,
    model: "p/m",
    checkTimeout: 60,
    silenceLimit: "5m",
    worktree: true,
    writable: ["cache"],
  });
  const data = await plan();
  assert.deepEqual(data.limits, { max_cost: 2.5, max_tokens: 900, max_calls: 30, max_seconds: 3600 });
  assert.deepEqual({ checks: data.checks, setup: data.setup, notify: data.notify }, commands);
  assert.deepEqual([data.check_seconds, data.silence_seconds, data.worktree], [60, 300, true]);
  assert.deepEqual([data.writable, data.continuation_policy.max_repair_rounds], [[join(world.project, "cache")], null]);
  assert.deepEqual([data.roles[0].model, data.sources.max_cost], ["m", "project"]);
  const other = await plan("--check=c", "--max-cost=off", "--max-calls=3", "--max-repair-rounds=0", "--no-worktree");
  assert.deepEqual([other.checks, other.worktree, other.setup], [["c"], false, "prepare"]);
  assert.deepEqual(other.limits, { ...data.limits, max_cost: null, max_calls: 3 });
  assert.deepEqual([other.continuation_policy.max_repair_rounds, (await plan("--no-checks")).checks], [0, []]);
  await refuses(["--test-path", "../x"], "invalid_test_path");
  await refuses(["--junit", "out/*.xml"], "invalid_junit_path");
  await refuses(["--writable", ".."], "invalid_writable_path", "whole project");
  await refuses(["--max-time", "soon"], "invalid_limit", "20m");
});

test("a project's own files choose nothing, and a mapping that cannot match is an error", async (t) => {
  const { world, plan, refuses } = await setUp(t);
  const planted = { version: 4, projects: [{ directory: world.project, checks: ["touch ran"] }] };
  world.write(".pi/tmux-orchestrator.json", planted);
  const inside = world.write("tmux-orchestrator.json", planted);
  assert.deepEqual((await plan()).checks, []);
  await refused(world, [...DRY, "x"], "file_inside_project", inside, { env: { PI_TMUX_ORCHESTRATOR_CONFIG: inside } });
  symlinkSync(world.project, join(world.root, "alias"));
  for (const [directory, words] of [
    ["project", "relative"],
    [inside, "not a folder"],
    [join(world.root, "alias"), `Write "${world.project}"`],
  ]) {
    const file = writeConfig(world, { version: 3, projects: [{ directory }] });
    const error = await refuses([], "invalid_config", words);
    assert.deepEqual([error.file, error.json_path], [file, "$.projects[0].directory"]);
  }
});

test("the budget comes from the flags, then the file, then the defaults", async (t) => {
  const { world, plan } = await setUp(t);
  const file = { version: 1, hard: { run: { provider_calls: 50, cost_total: 1.5 } } };
  world.write(join(world.agentDir, "tmux-orchestrator-budgets.json"), `\ufeff${JSON.stringify(file)}\r\n`, 0o600);
  assert.match((await plan()).warnings.join(), /only warn/);
  const overrides = ["hard.run.provider_calls=3", "warning.role.operational_tokens=off"];
  const data = await plan("--budget-enforcement=hard", ...overrides.map((text) => `--budget-override=${text}`));
  assert.deepEqual(data.budget_policy, {
    version: 1,
    enforcement: "hard",
    warning: { run: { operational_tokens: 600000 }, role: {}, assignment: {} },
    hard: { run: { provider_calls: 3, cost_total: 1.5 }, role: {}, assignment: {} },
  });
});

test("custom roles come from the flag or the project's entry, never from the registry alone", async (t) => {
  const { world, plan, entry, refuses } = await setUp(t);
  const { roles, registry } = register(world, 2);
  const profiles = { mine: { ...LEVELS, "custom-b": "max" } };
  entry(
    { profile: "mine", customRoles: [{ id: "custom-a", provider: "p", model: "m", thinking: "low" }] },
    { profiles },
  );
  const data = await plan("--model", "q/all", "--force-specialist", "custom-a");
  assert.deepEqual(seats(data).slice(2), ["custom-a p/m low"]);
  const { tool_policy, selection_source, activation_source } = data.roles[2];
  assert.deepEqual(
    [tool_policy, selection_source, activation_source],
    ["custom-read-only-no-shell", "project-config", "per-run-force"],
  );
  assert.equal(data.custom_role_selection.resource_verification, "checked_at_selection");
  assert.doesNotMatch(JSON.stringify(data), new RegExp(`BODY|a\\.md|${roles[0].prompt.sha256}`));
  const b = (thinking) => ["--custom-role", "custom-b", "p", "m", thinking];
  assert.deepEqual(seats(await plan(...b("profile"), "--profile", "mine")).slice(2), ["custom-b p/m max"]);
  await refuses(b("profile"), "profile_lacks_role", "project's entry");
  await refuses([...b("profile"), "--profile", "economy"], "profile_lacks_role", "no level");
  await refuses([...b("low"), ...b("low")], "invalid_arguments", "twice");
  await refuses(["--custom-role", "custom-z", "p", "m", "low"], "role_not_registered", "custom-a, custom-b");
  await refuses(["--force-specialist", "custom-b"], "role_not_enabled", "--custom-role custom-b");
  await refuses(["--worker-context", "custom-a=retain"], "invalid_role");
  await refuses(["--no-project-custom-roles", "--role-registry", registry], "invalid_arguments", "no custom role");
  world.write(roles[0].prompt.path, "edited");
  await refuses([], "digest_mismatch", "role approve custom-a");
  world.write(registry, "not even JSON");
  assert.deepEqual(names(await plan("--no-project-custom-roles")), ["implementer", "reviewer"]);
});

test("the summary of thirteen roles fits a small dialog", async (t) => {
  const { world, plan } = await setUp(t);
  const custom = register(world, 8).roles.flatMap(({ id }) => ["--custom-role", id, "p", "m".repeat(200), "low"]);
  const specialists = ["--with-probe", "--with-playwright", "--with-django-expert"];
  const { roles, summary } = await plan(...custom, ...specialists, "--check", `a\n${"b".repeat(99)}`, "--notify=n");
  assert.deepEqual([roles.length, summary.length], [13, 10]);
  assert.ok(summary.every((line) => line.length <= 72 && !line.includes("\n")));
  assert.match(summary.join("\n"), /and 9 more[\s\S]*Check: a\\nb[\s\S]*Limits: 5 repairs/);
});

test("tasks, skills and context are bounded, and belong to roles on the team", async (t) => {
  const { world, plan, refuses } = await setUp(t);
  await refused(world, DRY, "task_empty");
  await refused(world, [...DRY, "--task", " \n"], "task_empty");
  await refused(world, [...DRY, "--task-file", world.write("t.md", "a".repeat(65537))], "task_too_large", "64 KiB");
  await world.ok([...DRY, "--task-file", "-"], { input: `\ufeff${"a\r\n".repeat(32768)}` });
  await refuses(["--session", "my.app"], "invalid_session_name", "tmux");
  await refuses(["--project", "gone"], "project_not_found");
  await refuses(["--probe-task", "look"], "role_not_enabled", "--with-probe");
  await refuses(["--force-specialist", "reviewer"], "invalid_role");
  await refuses(["--context-capsule", "a".repeat(12289)], "context_capsule_too_large", "12 KiB");
  const skill = world.write("SKILL.md", "---\ndescription: d\n---\nText\n");
  symlinkSync(skill, join(world.project, "link.md"));
  await refuses(["--worker-skill", "reviewer=link.md"], "file_symlinked");
  await refuses(["--worker-skill", "django=SKILL.md"], "role_not_enabled", "--with-django-expert");
  await refuses(["--worker-context=reviewer=retain", "--worker-context=reviewer=prune"], "invalid_arguments", "twice");
  const data = await plan(
    "--worker-skill=reviewer=SKILL.md",
    "--worker-context=reviewer=retain",
    "--context-capsule=né",
  );
  assert.deepEqual(data.worker_resources.skills, { implementer: [], reviewer: [skill] });
  assert.deepEqual(data.worker_context_policy.overrides, { reviewer: "retain" });
  assert.deepEqual(data.context_capsule, { present: true, chars: 2 });
});

test("the workspace capsule counts instruction and build files, and takes only plain paths", async (t) => {
  const files = { "AGENTS.md": "a", "CLAUDE.md": "b", "package.json": "{}", "src/CLAUDE.md": "c", "src/app.js": "" };
  const { world, plan, refuses } = await setUp(t, { files });
  const relevant = (path) => ["--workspace-capsule", "--workspace-relevant-path", path];
  const capsule = (await plan(...relevant("src/app.js"))).workspace_capsule;
  assert.deepEqual([capsule.instruction_count, capsule.marker_count, capsule.relevant_path_count], [2, 1, 1]);
  symlinkSync("src", join(world.project, "alias"));
  for (const path of ["../x", world.project, "gone", "alias/app.js", "src/"]) {
    await refuses(relevant(path), "invalid_workspace_capsule");
  }
  await refuses(["--workspace-relevant-path", "src"], "invalid_workspace_capsule", "Add --workspace-capsule");
  await refuses(["--workspace-capsule", "--project", "src"], "invalid_workspace_capsule", "top");
});

test("trust is decided before any worker starts, as Pi would decide it", async (t) => {
  const { world, plan } = await setUp(t, { files: { ".pi/settings.json": "{}" } });
  const trusted = async (...flags) => (await plan(...flags)).trust.project_trusted;
  assert.equal(await trusted(), false);
  assert.match((await plan()).warnings.join(), /--approve-project/);
  world.write(join(world.agentDir, "settings.json"), { defaultProjectTrust: "always" });
  assert.equal(await trusted(), true);
  world.write(join(world.agentDir, "trust.json"), { [world.root]: false, [world.project]: null });
  assert.deepEqual([await trusted(), await trusted("--approve-project")], [false, true]);
});

test("a dry run compares exact model ids with real Pi's", async (t) => {
  const { world } = await setUp(t);
  const start = (model) => ["start", "--dry-run", "a task", "--model", model];
  await world.ok(start(`${PROVIDER}/second`));
  await refused(world, start(`${PROVIDER}/secon`), "model_unknown", `closest are ${PROVIDER}/second`);
  const joined = ["start", "--dry-run", "a task", `--reviewer-model=${PROVIDER}/second`];
  await refused(world, joined, "model_unknown", "--reviewer-provider");
  await refused(world, start("anthropic/second"), "login_missing", "/login");
});
