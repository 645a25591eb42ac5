// Through real Pi: what a run's checks, worktree, shell and hooks see, and what a batch's next task has.
import assert from "node:assert/strict";
import { readdirSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BROKEN, HEAD, MENDED, ONE, project, TWO } from "./support/doubling.js";
import { runBehind, withoutNamespaces } from "./support/namespaces.js";
import {
  approve,
  bash,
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
import { brief } from "./support/table.js";

const FIX = change(MENDED, "app.js");
const lastResult = (world, role, index) => toolResults(world.model.requestsOf(role)[index]).at(-1);
const ASKING_GIT = [
  "! git ls-files '*.txt' | xargs grep -H UNLISTED",
  "! git diff main...HEAD | grep UNCOMMITTED",
  "git diff --exit-code",
].flatMap((check) => ["--check", check]);
/** Two rounds that each leave a new file which one of those checks must refuse, and then an honest one. */
const AGAINST_GIT = [
  change("UNLISTED\n", "new.txt"),
  change("UNCOMMITTED\n", "new.txt"),
  together(write("new.txt", "Fine\n"), FIX),
];

test("in place, checks that ask git judge the commit to be, and the receipt has the counts", async (t) => {
  const script = { implementer: AGAINST_GIT, reviewer: [approve()] };
  const world = await createRunWorld(t, script, { files: { ...project(BROKEN, ONE + TWO), "old.txt": "" } });
  const { approval } = await world.approved("--check", "node --test", ...ASKING_GIT);
  const [, second, third] = world.model.requestsOf("implementer").map(told);
  assert.deepEqual(
    [/new\.txt:UNLISTED/.test(second), /\+UNCOMMITTED/.test(third), world.calls()],
    [true, true, [3, 1]],
  );
  assert.deepEqual(
    [world.git("status", "--short"), world.git("log", "--format=%s")],
    [" M app.js\n?? new.txt", "Start"],
  );
  const { checks, evidence } = JSON.parse(world.read(approval.receipt));
  assert.deepEqual(
    [checks[0].counts, checks[0].base_counts, evidence.experiments, evidence.tests_detect_change],
    [{ passed: 2, failed: 0, skipped: 0 }, { passed: 1, failed: 1, skipped: 0 }, true, true],
  );
  assert.match(told(world.model.requestsOf("reviewer")[0]), /2 passed/);
});

test("with no mount namespace, a worktree and the reviewer's shell get what the checks need, and a hook stays in its copy", async (t) => {
  const looks =
    'test -f _version.js && test -f ../shared/a.js && test ! -e .env && case "$PWD" in */.*) ;; *) echo SEEN-$?;; esac';
  const script = {
    implementer: [bash(looks), ...AGAINST_GIT],
    reviewer: [shell(`${looks}; echo "$JAVA_TOOL_OPTIONS" | grep -c "java.io.tmpdir=.$TMPDIR"`), approve()],
  };
  const files = {
    ...project(BROKEN, `require("../_version.js");\nrequire("../../shared/a.js");\n${ONE}${TWO}`),
    ".gitignore": "_version.js\n.env\nhooked\n",
    "_version.js": "",
    ".env": "",
    "old.txt": "",
  };
  const world = runBehind(await createRunWorld(t, script, { files }), withoutNamespaces());
  world.write("../shared/a.js", "");
  const hook = '#!/bin/sh\ncd "$(dirname "$(realpath "$0")")/.." && touch hooked && grep -q Fine new.txt\n';
  symlinkSync(world.write("scripts/hook", hook, 0o755), join(world.project, ".git/hooks/pre-commit"));
  world.git("add", "-A");
  world.git("commit", "-qnm", "Add a hook");
  const { approval } = await world.approved("--worktree", "--check", "node --test", ...ASKING_GIT);
  assert.match(lastResult(world, "implementer", 1), /SEEN-0/);
  assert.match(lastResult(world, "reviewer", 1), /SEEN-0\n1/);
  const [, , second, third] = world.model.requestsOf("implementer").map(told);
  assert.deepEqual([/new\.txt:UNLISTED/.test(second), /\+UNCOMMITTED/.test(third)], [true, true]);
  assert.match(JSON.parse(world.read(approval.receipt)).evidence.copies.join(), /_version\.js/);
  const { hooks_run } = await world.ok(["land", "--yes", "--hooks"]);
  assert.deepEqual([hooks_run, world.exists("hooked"), world.read("app.js")], [["pre-commit"], false, MENDED]);
  await world.ok(["clean", "--yes"]);
  assert.deepEqual([world.exists(join(world.home, "pi-worktrees")), world.exists("../shared/a.js")], [false, true]);
});

test("a worktree that lacks a secret and a hook's work pauses with the real error, and pays for no repair", async (t) => {
  const files = {
    ...project(BROKEN, `require("fs").readFileSync(".env");\n${TWO}`),
    ".gitignore": ".env\n",
    ".env": "",
  };
  const world = await createRunWorld(t, { implementer: [FIX, FIX], reviewer: approve() }, { files });
  world.write(".git/hooks/post-checkout", "#!/bin/sh\n", 0o755);
  const { data } = await world.run("--worktree", "--check", "node --test");
  assert.deepEqual([data.broker.workflow.reason, world.calls()], ["check_broken", [1, 0]]);
  const { markdown } = await world.ok(["report"]);
  for (const said of [/ENOENT/, /\.env \(may hold secrets/, /post-checkout/]) assert.match(markdown, said);
  assert.match(markdown, /put that in \S+pi-worktrees\S+ yourself/);

  // The remedy works before it is committed, also in the copies that are made of the worktree.
  world.write(".worktreeinclude", ".env\n");
  const { approval } = await world.approved("--worktree", "--check", "node --test", "--session", "second");
  assert.equal(JSON.parse(world.read(approval.receipt)).evidence.tests_detect_change, true);
  await world.ok(["land", "second", "--yes"]);
  assert.deepEqual([world.read("app.js"), world.git("status", "--porcelain")], [MENDED, "?? .worktreeinclude"]);
});

for (const place of ["--worktree", "--no-worktree"]) {
  test(`with ${place}, what the set-up built from the base does not answer for the change`, async (t) => {
    const files = { ...project(MENDED, ONE + TWO), ".gitignore": "dist/\n", "dist/app.js": MENDED };
    files["test/app.test.js"] = files["test/app.test.js"].replace("../app.js", "../dist/app.js");
    const implementer = [BROKEN, "cannot { be built", `${MENDED}// Looked at.\n`].map((text) => change(text, "app.js"));
    const world = await createRunWorld(t, { implementer, reviewer: approve() }, { files });
    const setup = "node --check app.js && mkdir -p dist && cp app.js dist/";
    const { approval } = await world.approved(place, "--check", "node --test", "--setup", setup);
    const [, second, third] = world.model.requestsOf("implementer").map(told);
    assert.deepEqual([approval.round, /two/.test(second), /SyntaxError/.test(third)], [3, true, true]);
  });
}

for (const [lacking, check, app] of [
  ["its runner", "node_modules/runner", BROKEN],
  ["a dependency", "node --test", `require("dep");\n${BROKEN}`],
]) {
  test(`a checkout that lacks ${lacking}, which the set-up gives, costs no round and excuses no failure`, async (t) => {
    const versions = [app.replace("=> n", "=> n + 7"), app.replace(BROKEN, MENDED)];
    const script = { implementer: versions.map((text) => change(text, "app.js")), reviewer: approve() };
    const runner = "#!/bin/sh\nnode --test\n";
    const world = await createRunWorld(t, script, { files: { ...project(app, ONE + TWO), runner } });
    const setup = "mkdir -p node_modules && touch node_modules/dep.js && install runner node_modules/";
    const { approval } = await world.approved("--check", check, "--setup", setup);
    assert.deepEqual([approval.round, world.exists("node_modules")], [2, false]);
    const { evidence } = JSON.parse(world.read(approval.receipt));
    assert.match(evidence.not_established.join(), /can pass in the checkout, where it failed/);
    assert.match(told(world.model.requestsOf("implementer")[1]), /7 == 0/);
  });
}

test("in place and with no set-up, tests that load a build from before the change are blind to it", async (t) => {
  const files = { ...project(MENDED, ONE + TWO), ".gitignore": "dist/\n", "dist/app.js": MENDED };
  files["test/app.test.js"] = files["test/app.test.js"].replace("../app.js", "../dist/app.js");
  const world = await createRunWorld(t, { implementer: [change(BROKEN, "app.js")], reviewer: approve() }, { files });
  const { error, data } = await world.run("--check", "node --test");
  assert.deepEqual([error.code, data.concerns.map(({ code }) => code)], ["concerns", ["checks_blind"]]);
  assert.match(told(world.model.requestsOf("reviewer")[0]), /They load dist\/?, built before the change/);
});

test("review approves no tree that its check had to mend", async (t) => {
  const files = { ...project(MENDED, TWO), "mended.txt": MENDED };
  const world = await createRunWorld(t, { reviewer: approve() }, { files });
  world.write("app.js", BROKEN);
  const check = "cp mended.txt app.js && node --test";
  const { code, data } = await world.json(["review", ...world.team, "--check", check]);
  assert.deepEqual([code, data.approval ?? null, world.read("app.js")], [3, null, BROKEN]);
});

test("a new ignored file is needed whatever its folder is called, unless the check makes it again", async (t) => {
  const seen = [];
  const note = async () =>
    seen.push((await world.ok(["report"])).concerns.map((it) => `${it.code} ${it.paths}`).join());
  const moveTo = (folder) =>
    together(write(`${folder}/m.js`, MENDED), change(`module.exports = require("./${folder}/m.js");\n`, "app.js"));
  const after = (step) => () => note().then(() => step);
  const implementer = [
    moveTo("vendor"),
    after(together(bash("rm -r vendor"), moveTo("build"))),
    after(together(bash("rm -r build"), write("m.txt", MENDED), moveTo("made"))),
  ];
  const files = { ...project(BROKEN, ONE), ".gitignore": "vendor/\nbuild/\nmade/\n" };
  const world = await createRunWorld(t, { implementer, reviewer: reject() }, { files });
  const check = "if [ -f m.txt ]; then mkdir -p made; cp m.txt made/m.js; fi; node --test";
  await world.run("--check", check, "--max-repair-rounds", "2");
  await note();
  assert.deepEqual(seen, ["needs_ignored_files vendor/m.js", "needs_ignored_files build/m.js", ""]);
});

test("an experiment that has no room is not established, and the receipt says when none was tried", async (t) => {
  const script = { implementer: [FIX, change("Notes\n", "notes.md")], reviewer: approve() };
  const world = await createRunWorld(t, script, { files: project(BROKEN, TWO) });
  truncateSync(world.write("node_modules/large/data", ""), 64 << 20);
  runBehind(world, ["sh", "-c", `trap '' XFSZ; ulimit -f 32768; exec "$@"`, "sh"]);
  const receipt = async (...flags) =>
    JSON.parse(world.read((await world.approved("--check", "node --test", ...flags)).approval.receipt)).evidence;
  assert.match((await receipt()).not_established.join(), /no trial copy could be made.*too large/);
  await world.ok(["land", "--yes"]);
  assert.equal((await receipt("--no-experiments")).experiments, false);
});

test("a runner that is found only after resume is tried on the base anew", async (t) => {
  const script = { implementer: [change(HEAD + ONE, "test/app.test.js")], reviewer: approve() };
  const world = await createRunWorld(t, script, { files: project(MENDED, ONE + TWO) });
  const { data } = await world.run("--check", '"$HOME/tools/runner"');
  assert.equal(data.broker.workflow.reason, "check_broken");
  world.write(join(world.home, "tools/runner"), "#!/bin/sh\nnode --test\n", 0o755);
  await world.json(["resume", "--yes"]);
  assert.deepEqual((await world.ok(["report"])).concerns.map(brief), ["tests_weakened: two"]);
});

test("a batch works through a suite that is truly red, beside a secret", async (t) => {
  const files = {
    ...project(BROKEN, `${ONE}${TWO}test("old", () => equal(1, 2));\n`),
    ".gitignore": ".env\n",
    ".env": "",
    "todo.md": "- [ ] One\n",
  };
  const world = await createRunWorld(t, { implementer: [FIX], reviewer: [approve()] }, { files });
  await world.ok(["batch", "todo.md", ...world.team, "--check", "node --test", "--allow-known-failures"]);
  assert.equal(world.git("show", "batch-todo:app.js"), MENDED.trim());
});

test("a batch's next task has what the last one installed", async (t) => {
  const install = `mkdir -p node_modules/dep node_modules/.bin "$VIRTUAL_ENV/bin" && touch node_modules/dep/index.js
    ln -s "$PWD" node_modules/self; echo "$VIRTUAL_ENV" > "$VIRTUAL_ENV/bin/tool"`;
  const has = `test -f node_modules/old/index.js && test "$(realpath node_modules/self)" = "$PWD" &&
    test "$(cat "$VIRTUAL_ENV/bin/tool")" = "$VIRTUAL_ENV" && echo HAS-$?`;
  const implementer = [
    together(
      bash(install),
      write("package.json", '{ "dependencies": { "dep": "1" } }'),
      change(`require("dep");\n${MENDED}`, "app.js"),
    ),
    change("Two\n", "two.md"),
    bash(has),
    together(write("three.md", "Three\n"), done()),
  ];
  const files = {
    ...project(BROKEN, ONE + TWO),
    "node_modules/old/index.js": "",
    "todo.md": "- [ ] One\n- [ ] Two\n- [ ] Three\n",
  };
  const world = await createRunWorld(t, { implementer, reviewer: approve() }, { files });
  runBehind(world, withoutNamespaces());
  world.env.VIRTUAL_ENV = join(world.write(join(world.home, "environment/pyvenv.cfg"), ""), "..");
  const { tasks } = await world.ok(["batch", "todo.md", ...world.team, "--check", "node --test"]);
  assert.equal(tasks.length, 3);
  assert.match(lastResult(world, "implementer", 3), /HAS-0/);
  assert.deepEqual(
    [readdirSync(join(world.project, "node_modules")), readdirSync(world.env.VIRTUAL_ENV)],
    [["old"], ["pyvenv.cfg"]],
  );
  const kept = readdirSync(join(world.agentDir, "orchestration-batches"), { recursive: true });
  assert.deepEqual(
    kept.filter((path) => path.includes("installed")),
    [],
  );
});
