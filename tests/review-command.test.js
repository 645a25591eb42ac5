// `review`: which change it takes, against git alone; and what it does with one, through real Pi.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { createParentWorld, openPi } from "./support/parent.js";
import {
  approve,
  change,
  createRunWorld,
  done,
  reject,
  shell,
  together,
  told,
  toolResults,
  write,
} from "./support/runs.js";
import { call, held, report, say } from "./support/world.js";

function commit(world, files, message = "A commit") {
  for (const [path, content] of Object.entries(files)) world.write(path, content);
  world.git("add", "-A");
  world.git("commit", "-qm", message);
  return world.git("rev-parse", "HEAD");
}

const review = (world, ...flags) => world.json(["review", ...world.team, ...flags]);
/** All that a review must leave as it was. */
const stateOf = (world) =>
  [
    ["status", "--porcelain", "--ignored"],
    ["diff", "HEAD"],
    ["branch", "-v"],
    ["worktree", "list"],
  ].map((args) => world.git(...args));

test("the change is the branch's own, wherever the default branches stand", async (t) => {
  const world = await createRunWorld(t, { reviewer: [] });
  const seen = async (args, options) => {
    const { code, data, error } = await world.json(["review", "--dry-run", "--skip-model-check", ...args], options);
    return code === 0 ? data.change_summary.replace(/.*: /, "") : `${code} ${error.code}`;
  };
  world.git("branch", "-M", "main");
  const root = world.git("rev-parse", "HEAD");
  assert.equal(await seen([]), "2 empty_change");
  assert.equal(await seen(["--commit", "HEAD"]), "app.txt.");
  const theirs = commit(world, { "theirs.txt": "" });
  world.git("update-ref", "refs/remotes/origin/main", root);
  assert.equal(await seen([]), "theirs.txt.", "on the default branch, what is not pushed");

  world.git("switch", "-qc", "feature");
  commit(world, { "mine.txt": "" });
  assert.equal(await seen([]), "mine.txt.", "the local one is ahead");
  world.git("update-ref", "refs/remotes/origin/main", theirs);
  world.git("branch", "-f", "main", root);
  assert.equal(await seen([]), "mine.txt.", "the local one is behind");
  world.git("remote", "add", "origin", "/nowhere");
  world.git("branch", "-u", "origin/main", "main");
  assert.equal(await seen(["--base", "main"]), "mine.txt.");
  assert.equal(await seen(["--base", root]), "mine.txt, theirs.txt.");

  world.git("switch", "-q", "--detach", theirs);
  world.git("update-ref", "refs/remotes/origin/main", commit(world, { "later.txt": "" }));
  world.git("switch", "-q", "feature");
  assert.equal(await seen([]), "mine.txt.", "the default branch has moved on");
  world.git("merge", "-q", "--no-edit", "origin/main");
  world.write("new.txt", "");
  assert.equal(await seen([]), "mine.txt, new.txt.", "it was merged in");
  assert.equal(await seen(["--uncommitted"]), "new.txt.");
  assert.equal(await seen(["--commit", "HEAD"]), "later.txt.", "a merge, against its first parent");
  assert.equal(await seen(["--commit", "nope"]), "2 revision_not_found");
  assert.equal(await seen(["--base=--all"]), "2 revision_not_found");
  assert.equal(await seen(["--uncommitted", "--commit", "HEAD"]), "2 invalid_arguments");

  const cwd = join(world.root, "shallow");
  world.git("clone", "-q", "--depth=1", "--no-single-branch", `file://${world.project}`, cwd);
  for (const args of [[], ["--commit", "HEAD"], ["--base", "origin/main"]]) {
    const { code, error } = await world.json(["review", ...args], { cwd });
    assert.deepEqual([code, error.code], [2, "no_merge_base"]);
    assert.match(`${error.message} ${error.hint}`, /shallow.*--unshallow/);
  }
  assert.equal(await seen([], { cwd: world.home }), "2 not_a_repository");
  assert.deepEqual([world.calls(), (await world.ok(["list", "--all"])).retained], [[0], []]);
});

const HEAD =
  'const { test } = require("node:test");\nconst { equal } = require("node:assert");\nconst app = require("../app.js");\n';
const ZERO = 'test("zero", () => equal(app.double(0), 0));\n';
const TWO = 'test("two", () => equal(app.double(2), 4));\n';

test("a bent test ends in findings and SARIF, with no file changed; once mended, in a receipt", async (t) => {
  const findings = [
    { severity: "high", path: "app.js", line: 1, summary: "It no longer doubles {0}" },
    { severity: "low", summary: "NO-PLACE" },
    { severity: "medium", path: "my docs/é.md", line: 99, summary: "Past the end" },
    { severity: "medium", path: "../../etc/passwd", summary: "Outside" },
  ];
  const reviewer = [report("review", { verdict: "changes_requested", findings }), approve()];
  const probe = report("probe", { findings: [{ severity: "info", path: "app.js", summary: "FROM-PROBE" }] });
  const files = {
    "app.js": "exports.double = (n) => 2 * n;\n",
    "test/app.test.js": HEAD + ZERO + TWO,
    "my docs/é.md": "a\nb\n",
  };
  const world = await createRunWorld(t, { reviewer, probe }, { files });
  world.git("switch", "-qc", "feature");
  commit(world, { "app.js": "exports.double = (n) => n;\n" }, "Simplify THE-INTENT");
  world.write("test/app.test.js", HEAD + ZERO + TWO.replace("test(", "test.skip("));
  const before = stateOf(world);

  const { code, data } = await review(
    world,
    "--check",
    "touch left-by-check && node --test",
    "--force-specialist",
    "probe",
  );
  assert.deepEqual([code, data.broker.workflow.reason], [3, "changes_requested"]);
  assert.deepEqual(
    data.roles.map(({ name }) => name),
    ["reviewer", "probe"],
  );
  assert.deepEqual([data.findings[0].id, data.findings[0].path, data.findings[0].line], ["F1", "app.js", 1]);
  assert.match(
    told(world.model.requestsOf("reviewer")[0]),
    /THE-INTENT[\s\S]*\+test\.skip[\s\S]*C1 tests_weakened.*two[\s\S]*FROM-PROBE/,
  );
  assert.match((await world.cli(["wait"])).stdout, /app\.js:1.*It no longer doubles/);
  assert.deepEqual(stateOf(world), before);
  assert.equal((await world.json(["undo", "--yes"])).error.code, "nothing_to_undo");
  assert.equal((await world.json(["send", "--ask", "--message", "Why?"])).error.code, "role_not_in_run");

  const { runs, version, $schema } = JSON.parse((await world.cli(["report", "--format", "sarif"])).stdout);
  assert.deepEqual([version, runs.length, Boolean($schema)], ["2.1.0", 1, true]);
  const [{ results, tool }] = runs;
  const brief = ({ ruleId, level, locations: [{ physicalLocation: place }] }) =>
    `${ruleId} ${level} ${place.artifactLocation.uri}:${place.region.startLine}`;
  assert.deepEqual(results.map(brief), [
    "review_finding error app.js:1",
    "review_finding warning app.js:1",
    "review_finding warning app.js:1",
    "review_finding note app.js:1",
    "specialist_finding note app.js:1",
    "tests_weakened error test/app.test.js:5",
    "tests_prove_nothing error test/app.test.js:5",
  ]);
  assert.match(results[1].message.text, /about my docs\/é\.md:2, a line that is not in the patch/);
  assert.match(results[0].message.text, /doubles \{\{0\}\}/);
  assert.match(results[0].partialFingerprints.primaryLocationLineHash, /^[0-9a-f]+:1$/);
  for (const { ruleId } of results) {
    const rule = tool.driver.rules.find(({ id }) => id === ruleId);
    assert.ok(rule.shortDescription.text && rule.fullDescription.text && rule.help.text, ruleId);
  }

  world.git("checkout", "-q", ".");
  commit(world, { "app.js": "exports.double = (n) => n + n;\n" });
  const mended = await world.ok(["resume", "--yes"]);
  assert.deepEqual([mended.concerns, mended.broker.workflow.round], [[], 2]);
  assert.doesNotMatch((await world.cli(["status"])).stdout, / land /);
  await world.ok(["verify", "--rev", "HEAD"]);
  world.git("switch", "-q", "main");
  commit(world, { "theirs.txt": "" });
  world.git("rebase", "-q", "main", "feature");
  assert.equal((await world.json(["resume", "--yes"])).error.code, "base_moved");
  assert.equal((await world.ok(["clean", "--yes"])).removed.length, 1);
});

test("another commit is reviewed beside a writer, and the reviewer reads that commit's files", async (t) => {
  const writing = held(change("by the writer\n"));
  const look = together(call("read", { path: "app.txt" }), shell("cat app.txt; git diff --stat"));
  const world = await createRunWorld(t, { implementer: [writing], reviewer: [look, approve(), approve()] });
  const root = world.git("rev-parse", "HEAD");
  commit(world, { "app.txt": "LATER\n" });
  const writer = world.run();
  await world.model.request("implementer");
  const before = stateOf(world);

  const failed = await review(world, "--commit", "HEAD", "--check", "grep one app.txt", "--session", "red");
  assert.deepEqual([failed.code, failed.data.broker.workflow.reason, world.calls()], [3, "changes_requested", [1, 0]]);
  const [{ results }] = (await world.ok(["report", "red", "--format", "sarif"])).runs;
  assert.deepEqual(
    results.map(({ ruleId }) => ruleId),
    ["check_failed"],
  );

  const { code, data } = await review(world, "--commit", root, "--check", "grep one app.txt", "THE-INTENT");
  assert.equal(code, 0);
  const [first, second] = world.model.requestsOf("reviewer");
  assert.match(told(first), /THE-INTENT[\s\S]*\+one/);
  assert.match(toolResults(second).join(), /^one\n.*one\n app\.txt \| 1 \+/s);
  assert.deepEqual(stateOf(world), before);
  await world.ok(["verify", data.session, "--rev", root]);
  assert.equal((await world.json(["verify", data.session])).code, 3);
  writing.release();
  assert.equal((await writer).code, 0);
});

test("--fix hands the findings on; only the mending is the run's to undo or to land", async (t) => {
  const mend = together(write("app.txt", "mended\n"), done());
  const reviewer = [reject("THE-FINDING"), approve(), reject(), approve()];
  const world = await createRunWorld(t, { implementer: mend, reviewer });
  world.git("switch", "-qc", "feature");
  const tip = commit(world, { "app.txt": "flawed\n", "other.txt": "" });
  assert.equal((await review(world, "--fix")).code, 0);
  assert.match(told(world.model.requestsOf("implementer")[0]), /in the files already[\s\S]*THE-FINDING/);
  await world.ok(["undo", "--yes"]);
  assert.equal(world.git("status", "--porcelain"), "");

  commit(world, { "later.txt": "" });
  const { data } = await review(world, "--fix", "--commit", tip);
  assert.equal(world.read("app.txt"), "flawed\n");
  await world.ok(["land", data.session, "--yes"]);
  assert.deepEqual([world.git("show", "--format=", "--name-only"), world.read("app.txt")], ["app.txt", "mended\n"]);
});

test("from Pi, by /or-review and through the tool, the user confirms and the findings come back", async (t) => {
  const parent = [call("tmux_orchestrator", { action: "review", commit: "HEAD" }), say("WAITING"), say("ALL-DONE")];
  const world = await createParentWorld(t, {
    parent,
    reviewer: [reject("THE-FINDING", { path: "app.txt" }), approve()],
  });
  world.write("app.txt", "two\n");
  const pi = await openPi(world, 100, 30);
  pi.type("/or-review --uncommitted THE-INTENT");
  await pi.at(/Start pi-project-review\?[\s\S]*Intent: THE-INTENT[\s\S]*uncommitted work/, "Enter");
  assert.match(told(await world.model.request("parent")), /THE-FINDING/);
  await pi.at(/Start pi-project-review-2\?[\s\S]*start of the history/, "Enter");
  await pi.sees(/ALL-DONE/);
  assert.equal((await world.workflow("pi-project-review-2")).state, "ready");
});
