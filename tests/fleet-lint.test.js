import assert from "node:assert/strict";
import { cpSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createFleet, digest, sha256 } from "./support/fleet.js";
import { stagedExecutable } from "./support/world.js";

const HUGE = "x".repeat(600 * 1024);
const ANSWERS = ".copier-answers.yml";
const OWNERSHIP = "contracts/template-ownership.yml";
const OWNED = `schema: ai-society.template-ownership/1
template_owned: [scripts/**]
agent_owned: [${ANSWERS}, agent.json, "docs/person/**"]
`;
const PROFILES = {
  schema: "engineering-core.skill-profiles/1",
  profiles: { web: ["html"], holed: ["absent"], heavy: ["huge"] },
  deprecated_aliases: { old: "web" },
};
const codes = (diagnostics) => diagnostics.map(({ code, severity }) => code + (severity === "warning" ? " W" : ""));

/** A world with committed profiles and a template, where `variant` makes an agent that is faultless but for a change. */
async function lintWorld(t) {
  const world = await createFleet(t, {});
  const core = join(world.home, "ai-society/core/engineering-core");
  world.commit(core, { "skills/profiles.json": PROFILES, "skills/html/SKILL.md": "x", "skills/huge/SKILL.md": HUGE });
  const template = join(world.root, "templates/tpl-agent-repo");
  const empty = world.commit(join(template, ".."));
  for (const file of ["agent.json.j2", "copier.yml", "scripts/compile-system-prompt.py", OWNERSHIP]) {
    world.write(join(template, file), "x");
  }
  const revision = world.commit(join(template, ".."));
  const answers = (commit = revision, source = template) => `_src_path: "${source}"\n_commit: ${commit}\n`;
  const { path: base } = await world.ok(["agents", "new", "base", "--profile", "web", "--in", world.root]);
  const manifest = JSON.parse(world.read(join(base, "agent.json")));
  const prompt = world.read(join(base, "docs/person/system-prompt.md"));

  function variant(name, { fields, files, remove = [], after } = {}) {
    const path = join(world.agents, name);
    cpSync(base, path, { recursive: true, filter: (source) => !source.endsWith("/.git") });
    const own = JSON.stringify({ ...manifest, name, role: name, ...fields }, null, 2);
    const compiled = prompt.replace(/```json\n.*?\n```/s, () => `\`\`\`json\n${own}\n\`\`\``);
    const all = {
      "agent.json": own,
      "docs/person/system-prompt.md": compiled,
      [ANSWERS]: answers(),
      [OWNERSHIP]: OWNED,
      ...files,
    };
    for (const [file, content] of Object.entries(all)) world.write(join(path, file), content);
    for (const file of remove) rmSync(join(path, file), { recursive: true });
    world.commit(path);
    after?.(path);
    return path;
  }
  const lint = async (...args) => {
    const { code, stdout, stderr } = await world.cli(["agents", "lint", ...args]);
    return { code, stderr, report: stdout && JSON.parse(stdout) };
  };
  return { world, core, template, revision, empty, answers, variant, lint };
}

test("each fault in a repository gives its own diagnostic and no other", async (t) => {
  const { world, template, revision, empty, answers, variant, lint } = await lintWorld(t);
  const loseBlob = (file) => (path) => {
    const oid = world.git("-C", path, "rev-parse", `HEAD:${file}`);
    rmSync(join(path, ".git/objects", oid.slice(0, 2), oid.slice(2)));
  };
  const linkManifest = (path) => {
    symlinkSync("README.md", join(path, "agent.json"));
    world.commit(path);
  };
  const backdate = (path) => {
    world.env.GIT_COMMITTER_DATE = "2020-01-02T03:04:05Z";
    world.commit(path, { "diary/old.md": "x" });
    delete world.env.GIT_COMMITTER_DATE;
  };
  const legacy = (text) => ({ files: { [ANSWERS]: text }, remove: [OWNERSHIP] });
  const cases = [
    ["fleet.manifest_missing", { remove: ["agent.json"] }],
    ["repository.lint_failed", { after: (path) => world.write(join(path, ".git/index"), "junk") }],
    ["revision.invalid", { after: (path) => rmSync(join(path, ".git"), { recursive: true }) }],
    ["revision.worktree_dirty", { after: (path) => world.write(join(path, "agent.json"), "not read") }],
    ["lifecycle.stale_candidate W", { after: backdate }],
    ["lifecycle.activity_unknown W", { remove: ["docs/learnings"] }],
    ["manifest.capture_failed", { files: { "agent.json": HUGE } }],
    ["manifest.committed_blob_invalid", { remove: ["agent.json"], after: linkManifest }],
    ["manifest.invalid", { fields: { creation_task: "7" } }],
    ["manifest.additive_field_ignored W", { fields: { later: "x" } }],
    ["manifest.name_repo_mismatch", { fields: { name: "another" } }],
    ["manifest.role_missing", { fields: { role: undefined } }],
    ["manifest.role_not_reportable", { fields: { role: "Reads ~/secrets" } }],
    ["manifest.creation_task_missing", { fields: { creation_task: undefined } }],
    ["manifest.system_prompt_file_noncanonical", { fields: { system_prompt_file: "README.md" } }],
    ["profile.missing", { fields: { skills: {} } }],
    ["profile.unknown", { fields: { skills: { profile: "nope" } } }],
    ["profile.deprecated_alias W", { fields: { skills: { profile: "old" } } }],
    ["profile.member_missing", { fields: { skills: { profile: "holed" } } }],
    ["profile.member_capture_failed", { fields: { skills: { profile: "heavy" } } }],
    ["skill.extra_revision_unbound", { fields: { skills: { profile: "web", extra: ["html", "mine"] } } }],
    [
      "skill.extra_capture_failed",
      { fields: { skills: { profile: "web", extra: ["mine"] } }, files: { ".pi/skills/mine/SKILL.md": HUGE } },
    ],
    ["prompt.compiled_missing", { remove: ["docs/person/system-prompt.md"] }],
    ["prompt.compiled_stale", { files: { "docs/person/reason.md": "Another reason\n" } }],
    ["prompt.freshness_unproven", { remove: ["docs/person/reason.md"] }],
    ["manifest.additive_field_ignored W,prompt.freshness_unproven", { fields: { weight: 1 } }],
    ["role.exact_collision", { fields: { role: "Ｎight  Watch" } }],
    ["role.exact_collision", { fields: { role: "night watch" } }],
    ["name.exact_collision", { name: "twin" }],
    ["manifest.name_repo_mismatch,name.exact_collision", { fields: { name: "twin" } }],
    ["template.provenance_missing W", { remove: [ANSWERS, OWNERSHIP] }],
    ["template.answers_invalid", { files: { [ANSWERS]: answers() + answers() } }],
    ["template.ownership_invalid", { files: { [OWNERSHIP]: OWNED.replace("scripts", "docs") } }],
    ["template.capture_failed", { after: loseBlob(ANSWERS) }],
    ["template.answers_capture_failed", { files: { [ANSWERS]: HUGE } }],
    ["template.ownership_capture_failed", { files: { [OWNERSHIP]: HUGE } }],
    ["template.revision_unbound", { files: { [ANSWERS]: `_src_path: ${template}\n` } }],
    ["template.revision_unbound W", legacy(`_src_path: ${template}\n`)],
    ["template.revision_invalid", { files: { [ANSWERS]: `${answers()}template_source_sha: v1.2\n` } }],
    ["template.revision_invalid W", legacy(answers(revision, world.project))],
    ["template.revision_unverifiable", { files: { [ANSWERS]: answers(empty) } }],
    ["template.revision_unverifiable W", legacy(answers("1".repeat(40)))],
    ["", { files: { [ANSWERS]: `\ufeff# By Copier\r\n\r\n${answers().replaceAll("\n", "\r\n")}` } }],
  ].map(([expected, change], index) => ({ expected, change, name: change.name ?? `case-${index}` }));
  for (const { name, change } of cases) variant(name, change);

  const { code, report } = await lint();
  for (const { name, expected } of cases) {
    await t.test(expected || "a faultless agent", () => {
      assert.equal(codes(report.repositories.find(({ repoName }) => repoName === name).diagnostics).join(), expected);
    });
  }
  assert.deepEqual([code, report.summary.status, report.summary.staleCandidateSignals], [1, "unhealthy", 1]);
  assert.deepEqual(
    report.collisions.map((one) => `${one.kind}:${one.normalizedValue}`),
    ["name:twin", "role:night watch"],
  );
  assert.equal(report.summary.errors + report.summary.warnings, report.diagnostics.length);
  assert.doesNotMatch(JSON.stringify(report), new RegExp(`${world.root}|secrets`));
  assert.equal((await lint("--allow-unhealthy")).code, 0);
});

test("the report's digests can be recomputed, and the flags and exit statuses hold", async (t) => {
  const { world, template, revision, variant, lint } = await lintWorld(t);
  const owl = variant("owl");
  const { code, report } = await lint("--observed-at", "2020-01-01T02:00:00+02:00", "--pretty");
  const { reportSha256, ...signed } = report;
  const { observedAt, stateSha256, ...state } = signed;
  assert.deepEqual([code, report.diagnostics, observedAt], [0, [], "2020-01-01T00:00:00.000Z"]);
  assert.deepEqual([reportSha256, stateSha256], [digest(signed), digest(state)]);
  assert.deepEqual(
    [report.schema, report.roots, report.profileSource.status],
    ["ai-society.agent-fleet-lint/1", ["standing-agents/*"], "bound"],
  );
  const [entry] = report.repositories;
  const inputs = [
    "agent.json",
    ...["README", "behavior_rules", "dream_goal", "identity", "main_task", "reason"].map(
      (part) => `docs/person/${part}.md`,
    ),
  ];
  assert.equal(
    entry.prompt.inputSha256,
    digest(inputs.map((path) => ({ path, sha256: sha256(world.read(join(owl, path))) }))),
  );
  assert.equal(entry.manifest.blobOid, world.git("-C", owl, "rev-parse", "HEAD:agent.json"));
  assert.equal(entry.template.sourceTreeOid, world.git("-C", template, "rev-parse", `${revision}:tpl-agent-repo`));
  assert.equal((await world.ok(["agents", "lint"])).stateSha256, stateSha256);

  world.env.GIT_DEFAULT_HASH = "sha256";
  assert.deepEqual((await lint("--root", variant("elk"))).report.diagnostics, []);
  const limited = (await lint("--max-repositories", "1")).report;
  assert.deepEqual(
    [codes(limited.diagnostics), limited.summary.omittedRepositories],
    [["fleet.repository_limit_exceeded"], 1],
  );
  const late = await lint(
    "--root",
    owl,
    "--stale-after-days",
    "1",
    "--observed-at",
    new Date(Date.now() + 2 * 864e5).toISOString(),
  );
  assert.deepEqual([late.code, codes(late.report.diagnostics)], [0, ["lifecycle.stale_candidate W"]]);
  const dangling = join(world.root, "dangling");
  symlinkSync("nowhere", dangling);
  assert.deepEqual(codes((await lint("--root", dangling, "--root", owl)).report.diagnostics), [
    "repository.resolve_failed",
  ]);
  for (const args of [
    ["--root", "/nowhere/*"],
    ["--root", owl, "--root", owl],
    ["--ec-profiles", "none.json"],
    ["--observed-at", "today"],
    ["--max-repositories", "5001"],
  ]) {
    assert.equal((await lint(...args)).code, 2, args.join(" "));
  }

  world.tmux(
    "new-session",
    "-d",
    "-x",
    "200",
    "-s",
    "view",
    "sh",
    "-c",
    '"$0" agents lint --root "$1"; read x',
    stagedExecutable,
    dangling,
  );
  await world.screen("view", /SEVERITY.*\n.*error +repository\.resolve_failed[\s\S]*The fleet is unhealthy/);
});

test("the profiles' repository is judged too, and so is a repository that moves during the lint", async (t) => {
  const { world, core, variant, lint } = await lintWorld(t);
  const owl = variant("owl");
  const found = async (...args) => codes((await lint(...args)).report.diagnostics);
  const loose = world.write(join(world.root, "profiles.json"), { web: [] });
  assert.deepEqual(await found("--ec-profiles", loose), ["profile.legacy_schema", "profile.source_invalid"]);

  // The real git, except that something happens before each repository's second status.
  const atRecheck = (action) => {
    for (const path of [owl, core]) rmSync(join(path, ".git/seen"), { force: true });
    world.standIn(
      "git",
      `case "$*" in *" status "*) if [ -e .git/seen ]; then ${action}; fi; touch .git/seen;; esac\nexec ${world.real.git} "$@"`,
    );
  };
  atRecheck("exit 1");
  assert.deepEqual(await found(), ["profile.source_finalize_failed", "revision.finalize_failed"]);
  atRecheck(`${world.real.git} commit -qm Moved --allow-empty`);
  assert.deepEqual(await found(), ["profile.source_concurrent_change", "revision.concurrent_change"]);
  atRecheck("touch new-file");
  assert.deepEqual(await found(), ["profile.source_concurrent_change", "revision.concurrent_change"]);
  const { report } = await lint();
  assert.deepEqual(codes(report.diagnostics), ["profile.source_dirty", "revision.worktree_dirty"]);
  assert.equal(report.repositories[0].revision.statusSha256, sha256("?? new-file\0"));
});

test("the lint runs nothing that a repository names", async (t) => {
  const { world, variant, lint } = await lintWorld(t);
  const ran = join(world.root, "ran");
  const script = `#!/bin/sh\necho "$0 $*" >> ${ran}\ncat\n`;
  const program = world.write(join(world.root, "program"), script, 0o755);
  const owl = variant("owl", { files: { ".gitattributes": "README.md filter=a=b\n", "inner/file": "x" } });
  const inner = join(owl, "module");
  world.commit(inner, { ".gitattributes": "* filter=in\n", file: "x" });
  world.commit(owl);
  world.write(join(owl, ".git/hooks/post-index-change"), script, 0o755);
  world.git("-C", owl, "config", "core.fsmonitor", `${program} monitor </dev/null`);
  world.git("-C", owl, "config", "filter.a=b.clean", `${program} filter`);
  world.git("-C", owl, "config", "filter.a=b.required", "true");
  world.git("-C", inner, "config", "filter.in.clean", `${program} submodule`);
  for (const file of [join(owl, "README.md"), join(inner, "file")]) utimesSync(file, 1, 1);

  assert.deepEqual((await lint()).report.diagnostics, []);
  assert.equal(world.exists(ran), false);
  world.git("-C", owl, "status");
  for (const kind of ["monitor", "filter", "submodule", "post-index-change"])
    assert.match(world.read(ran), new RegExp(kind));
});
