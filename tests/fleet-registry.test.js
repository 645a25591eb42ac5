import assert from "node:assert/strict";
import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createFleet } from "./support/fleet.js";
import { until } from "./support/world.js";

const names = (list) => list.map((entry) => entry.name ?? entry.agent);

test("a new agent is committed and healthy on a machine with no git identity, and compile keeps it so", async (t) => {
  const world = await createFleet(t, {});
  assert.match((await world.cli(["agents", "list"])).stdout, /agents new NAME/);
  rmSync(join(world.home, ".gitconfig"));
  const { path, commit, discovered } = await world.ok(["agents", "new", "owl", "--role", "Auditor"]);
  assert.deepEqual([path, discovered], [join(world.agents, "owl"), true]);
  assert.equal(world.git("-C", path, "rev-parse", "HEAD"), commit);
  const codes = async () => (await world.json(["agents", "lint"])).data.diagnostics.map(({ code }) => code);
  assert.deepEqual(await codes(), ["template.provenance_missing"]);

  world.write(join(world.home, ".gitconfig"), "[user]\nname = A\nemail = a@example.com\n");
  world.commit(path, { "docs/person/identity.md": "\ufeffYou hunt at night.\r\n\r\n" });
  assert.ok((await codes()).includes("prompt.compiled_stale"));
  assert.equal((await world.ok(["agents", "compile", "owl"])).changed, true);
  world.commit(path);
  assert.deepEqual(await codes(), ["template.provenance_missing"]);
  assert.match((await world.ok(["agents", "show", "owl"])).resolved.system_prompt, /\nYou hunt at night\.\n/);

  for (const [args, code, env] of [
    [["new", "owl"], "agent_exists"],
    [["new", "reviewer"], "invalid_request"],
    [["new", "../up"], "invalid_request"],
    [["new", "elk", "--profile", "web"], "profiles_invalid"],
    [["new", "elk"], "no_root_for_agent", { PI_AGENT_REGISTRY_ROOTS: "~/fleet/agent-*" }],
    [["show"], "missing_agent"],
    [["show", "elk"], "unknown_agent"],
    [["validate", "elk"], "unknown_agent"],
  ]) {
    const refusal = await world.json(["agents", ...args], { env });
    assert.deepEqual([refusal.code, refusal.error.code], [2, code]);
  }
  assert.deepEqual(world.files(world.agents), ["owl"]);
});

test("discovery covers the default roots, and one broken agent hides no other", async (t) => {
  const world = await createFleet(t, {});
  const owl = world.agent("owl");
  const society = join(world.home, "ai-society/softwareco/infra/agent-elk");
  cpSync(world.agent("agent-elk"), society, { recursive: true });
  rmSync(join(world.agents, "agent-elk"), { recursive: true });
  cpSync(world.agent("twin"), join(world.agents, "twin-copy"), { recursive: true });
  world.agent("bom", {}, { "agent.json": "\ufeff{}" });
  world.agent("lost", { system_prompt_file: "nowhere.md" });
  world.agent("idle", { activities: ["jobs/*.md"] }, { "jobs/a.txt": "" });
  symlinkSync(world.write("outside.md", "Out"), join(world.agent("leaky", { system_prompt_file: "out.md" }), "out.md"));
  world.write(join(world.agents, "plain/README.md"), "No manifest");
  symlinkSync(owl, join(world.agents, "link"));
  world.agent("dist");

  const { agents, broken } = await world.ok(["agents", "list"]);
  assert.deepEqual(names(agents), ["agent-elk", "idle", "leaky", "lost", "owl"]);
  assert.deepEqual(names(broken), ["bom", "twin", "twin"]);
  assert.match((await world.json(["agents", "show", "bom"])).error.message, /byte-order mark/);
  const { code, data } = await world.json(["agents", "validate"]);
  assert.deepEqual([code, names(data.results.filter(({ ok }) => ok))], [1, ["agent-elk", "owl"]]);

  const listed = (roots) => world.json(["agents", "list"], { env: { PI_AGENT_REGISTRY_ROOTS: roots } });
  const partly = (await listed(`~/ai-society/softwareco/infra/agent-??k:${owl}/:~/gone`)).data;
  assert.deepEqual([names(partly.agents), names(partly.broken)], [["agent-elk", "owl"], ["gone"]]);
  for (const roots of ["~/gone/*", `${owl}:${owl}`, `${owl}:${world.agents}/*`]) {
    assert.equal((await listed(roots)).error.code, "discovery_failed", roots);
  }
});

test("skills come from the profile, then the extras; only an agent with a profile needs the file", async (t) => {
  const world = await createFleet(t, {});
  const shared = join(world.home, "ai-society/core/engineering-core/skills");
  const own = { ".pi/skills/b/SKILL.md": "own", ".pi/skills/c/SKILL.md": "own" };
  const owl = world.agent("owl", { skills: { profile: "old", extra: ["d", "c", "a"] } }, own);
  world.agent("elk", { skills: { extra: ["d"] } });
  for (const name of ["c", "d"]) world.write(join(world.agentDir, "skills", name, "SKILL.md"), "user");
  world.write(join(shared, "profiles.json"), "not JSON");
  const { results } = (await world.json(["agents", "validate"])).data;
  assert.deepEqual(
    results.map(({ agent, ok }) => [agent, ok]),
    [
      ["elk", true],
      ["owl", false],
    ],
  );

  const file = {
    schema: "engineering-core.skill-profiles/1",
    profiles: { web: ["b", "a"] },
    deprecated_aliases: { old: "web" },
  };
  world.write(join(shared, "profiles.json"), file);
  for (const name of ["a", "b"]) world.write(join(shared, name, "SKILL.md"), "shared");
  const { resolved } = await world.ok(["agents", "show", "owl"]);
  assert.equal(resolved.profile, "web");
  assert.deepEqual(
    resolved.skills.map(({ path }) => path),
    [`${shared}/b`, `${shared}/a`, `${world.agentDir}/skills/d`, `${owl}/.pi/skills/c`].map((dir) => `${dir}/SKILL.md`),
  );
});

test("the ledger binds tasks to a repository, and a lease keeps others out until it expires", async (t) => {
  const world = await createFleet(t, {});
  const title = "'); DROP TABLE tasks; -- é";
  const added = await Promise.all([1, 2, 3, 4].map(() => world.ok(["task", "add", title])));
  assert.deepEqual(added.map(({ id }) => id).sort(), [1, 2, 3, 4]);
  assert.deepEqual([added[0].title, added[0].repo, added[0].status], [title, world.project, "open"]);

  const claims = await Promise.all(["a", "b", "c"].map((by) => world.json(["task", "claim", "1", "--by", by])));
  assert.deepEqual(claims.map(({ error }) => error?.code ?? "won").sort(), [
    "task_already_claimed",
    "task_already_claimed",
    "won",
  ]);
  await world.ok(["task", "claim", "2", "--by", "a", "--lease", "1ms"]);
  await until("the lease to expire", async () => !(await world.ok(["task", "show", "2"])).lease_live);
  assert.equal((await world.ok(["task", "claim", "2", "--by", "b"])).claimed_by, "b");
  assert.equal((await world.ok(["task", "done", "2"])).status, "done");

  const other = join(world.root, "other");
  world.commit(other);
  await world.ok(["task", "add", "Elsewhere", "--project", other]);
  assert.equal((await world.ok(["task", "list"])).tasks.length, 4);
  assert.equal((await world.ok(["task", "list", "--all"])).tasks.length, 5);
  for (const [args, code, options] of [
    [["claim", "2"], "task_already_done"],
    [["claim", "3", "--lease", "400days"], "invalid_arguments"],
    [["show", "99"], "task_not_found"],
    [["add", " "], "title_empty"],
    [["add", "x"], "parent_repo_unobservable", { cwd: world.home }],
    [["add", "x"], "task_authority_external", { env: world.ak() }],
    [["list"], "invalid_value", { env: { PI_AGENT_REGISTRY_TASKS: "jira" } }],
  ]) {
    assert.equal((await world.json(["task", ...args], options)).error.code, code);
  }
  assert.equal((await world.ok(["task", "show", "7"], { env: world.ak() })).claimed_by, "ann");
});
