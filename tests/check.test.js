// `check` as a command: what it chooses, prints and leaves. What the engine sees is in evidence.test.js.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { BREAK, CHEAT, createCheckWorld, FIX, OLD_TESTS, PROJECT, testsOf } from "./support/check.js";
import { stagedExecutable, until } from "./support/world.js";

const codes = (data) => data.concerns.map((concern) => concern.code);
const everything = (world) => execFileSync("sh", ["-c", "find . -type f | sort | xargs cksum"], { cwd: world.project });

describe("check", { concurrency: 2 }, () => {
  test("with no set-up it proposes the checks, counts the tests, and changes and leaves nothing", async (t) => {
    const world = await createCheckWorld(t);
    world.commit({ "app.js": FIX["app.js"] });
    world.edit(FIX);
    const before = everything(world);
    const { code, stdout, stderr } = await world.cli(["check"]);
    assert.equal(code, 0, stderr);
    assert.match(stderr, /would propose: npm test\n.*on the change\n.*on the base\n.*new tests on the base's code/);
    assert.match(stdout, /npm test: passed \(3 passed; on the base, 2 passed\)/);
    assert.match(stdout, /No check is set[\s\S]*The tests fail without the change's code/);
    assert.deepEqual(everything(world), before);
    assert.deepEqual(
      world.leftovers().filter((path) => !path.includes("results") && !path.endsWith("orchestration-checks")),
      [],
    );
  });

  test("the executable alone will do, with no Pi, Node or tmux", async (t) => {
    const world = await createCheckWorld(t, { "size.txt": "1\n", "test.sh": 'test "$(cat size.txt)" -gt 0\n' });
    const bin = join(world.root, "bin");
    mkdirSync(bin);
    copyFileSync(stagedExecutable, join(bin, "pi-tmux-agents"));
    for (const name of ["git", "sh", "cat"]) {
      symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(bin, name));
    }
    const check = () => world.spawn("pi-tmux-agents", ["check", "--check", "sh test.sh"], { env: { PATH: bin } }).done;
    world.edit({ "size.txt": "2\n" });
    assert.equal((await check()).code, 0);
    world.edit({ "size.txt": "0\n" });
    assert.equal((await check()).code, 3);
  });

  test("a bent test fails it in every format, unless that is allowed", async (t) => {
    const world = await createCheckWorld(t);
    world.commit(CHEAT);
    const check = ["check", "--check", world.check];
    const { code, data, error } = await world.json(check);
    assert.deepEqual([code, error.code, data.passed], [3, "concerns", false]);
    assert.deepEqual(data.checks[0].counts, { passed: 1, failed: 0, skipped: 1 });
    const weakened = data.concerns.find((concern) => concern.code === "tests_weakened");
    assert.deepEqual([weakened.paths, weakened.tests, weakened.blocking], [["app.test.js"], ["small"], true]);

    const markdown = await world.cli([...check, "--format", "markdown"]);
    assert.match(markdown.stdout, /\*\*C1 tests_weakened\*\*.*Needs an answer\.\n\n- Test `small`/);
    const [result] = JSON.parse((await world.cli([...check, "--format", "SARIF"])).stdout).runs[0].results;
    const { artifactLocation, region } = result.locations[0].physicalLocation;
    assert.deepEqual([result.ruleId, artifactLocation.uri, region.startLine], ["tests_weakened", "app.test.js", 3]);
    const summary = join(world.root, "summary.md");
    const github = await world.cli([...check, "--format", "github"], { env: { GITHUB_STEP_SUMMARY: summary } });
    assert.match(github.stdout, /^::error file=app.test.js,line=3,title=tests_weakened::C1 .*small/);
    assert.deepEqual([markdown.code, github.code, world.read(summary)], [3, 3, markdown.stdout]);

    const allowed = await world.ok([...check, ...codes(data).flatMap((each) => ["--allow", each])]);
    assert.deepEqual([codes(allowed), allowed.concerns[0].waived_by], [codes(data), "operator"]);
  });

  test("a failure is shown with its output, and what a test prints stays text", async (t) => {
    const world = await createCheckWorld(t);
    world.edit({
      "a,b:c.js": "exports.other = 1;\n",
      "app.js": 'console.log("::add-mask::x\\x1b]0;title\\x07 100%"); exports.size = 9;\n',
    });
    const { code, stdout, stderr } = await world.cli(["check", "--check", world.check]);
    assert.equal(code, 3);
    assert.match(stdout, /failed with exit status 1[\s\S]*It passes on the base\.\nFailing +small\n/);
    assert.match(stderr, /not ok \d+ - small/);
    assert.ok(!`${stdout}${stderr}`.includes("\x1b"));
    const github = await world.cli(["check", "--check", world.check, "--format", "github"]);
    assert.match(github.stdout, /^::error file=a%2Cb%3Ac.js,line=1,title=A check fails::[^\n]*100%25[^\n]*\n$/);
  });

  test("an old failure needs an answer, and does not hide a bent test", async (t) => {
    const tests = { ...OLD_TESTS, red: "false" };
    const world = await createCheckWorld(t, { ...PROJECT, "app.test.js": testsOf(tests) });
    world.edit(FIX);
    const check = ["check", "--check", world.check];
    const { code, data } = await world.json(check);
    assert.deepEqual([code, codes(data)], [3, ["known_failures"]]);
    await world.ok([...check, "--allow-known-failures"]);
    world.edit(BREAK);
    assert.equal((await world.json([...check, "--allow-known-failures"])).error.code, "checks_failed");
  });

  test("it chooses a change as review does, and a range of commits too", async (t) => {
    const world = await createCheckWorld(t);
    world.commit(FIX);
    world.commit(BREAK);
    world.edit({ "app.js": "exports.size = 3;\n" });
    const exit = async (...flags) => (await world.json(["check", "--check", "node --test", ...flags])).code;
    const chosen = [[], ["--base", "main"], ["--uncommitted"], ["--commit", "HEAD"], ["--commit", "HEAD~"]];
    const ranges = ["main..", "main..HEAD~", "main...work~"].map((range) => ["--commit", range]);
    const exits = [];
    for (const flags of [...chosen, ...ranges]) exits.push(await exit("--no-experiments", ...flags));
    assert.deepEqual(exits, [0, 0, 0, 3, 0, 3, 0, 0]);
  });

  test("a missing repository, base, change or check gets its cause and the next step", async (t) => {
    const world = await createCheckWorld(t, { "notes.txt": "one\n" });
    const refusal = async (flags, cwd) => {
      const { code, error } = await world.json(["check", ...flags], { cwd });
      assert.ok(error.message && error.hint);
      return `${code} ${error.code}`;
    };
    assert.equal(await refusal([], world.home), "2 not_a_repository");
    assert.equal(await refusal([]), "2 empty_change");
    world.edit({ "notes.txt": "two\n" });
    assert.equal(await refusal([]), "2 no_checks_found");
    assert.equal(await refusal(["--base", "nowhere"]), "2 revision_not_found");
    assert.equal(await refusal(["--base", "main", "--uncommitted"]), "2 invalid_arguments");
    assert.equal(await refusal(["--check", "no-such-runner"]), "3 check_broken");
    assert.equal(await refusal(["--check", `cat ${world.project}/notes.txt`]), "2 check_names_checkout");
    assert.equal(await refusal(["--check", "true", "--setup", "false"]), "1 setup_failed");
    world.write(".pi-tmux-agents.json", { version: 1, checks: [`touch ${world.home}/ran`] });
    assert.equal(await refusal([]), "2 project_file_unapproved");
    assert.ok(!world.exists(join(world.home, "ran")));
    await world.ok(["check", "--trust-project-file"]);
    assert.ok(world.exists(join(world.home, "ran")));
  });

  test("the base's result is kept until its checks or dependencies change, and clean empties the cache", async (t) => {
    const world = await createCheckWorld(t, { ...PROJECT, ".gitignore": "node_modules\n" });
    world.edit({ "node_modules/a/index.js": "1", "notes.md": "A note.\n" });
    const runs = async (check = world.check) => (await world.ok(["check", "--check", check])) && world.runs();
    assert.deepEqual([await runs(), await runs()], [2, 1]);
    world.edit({ "notes.md": "Another.\n" });
    assert.deepEqual([await runs(), await runs(`${world.check} app.test.js`)], [1, 2]);
    world.edit({ "node_modules/a/index.js": "22" });
    assert.deepEqual([await runs(), await runs()], [2, 1]);
    assert.ok((await world.ok(["clean", "--yes"])).cached > 0);
    assert.deepEqual([world.leftovers(), await runs()], [[], 2]);
  });

  test("the cache is bounded, and a large tree's copy keeps its files and nothing else", async (t) => {
    const many = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`many/${index}.txt`, "one\n"]));
    const world = await createCheckWorld(t, { ...many, ".gitignore": "node_modules\n.env\n", "size.txt": "1\n" });
    const results = join(world.agentDir, "orchestration-checks/results");
    for (let index = 0; index < 1100; index++) world.write(join(results, `${index}.outcomes`), "");
    world.edit({ "node_modules/a.js": "1", ".env": "SECRET", ".worktreeinclude": ".env\n", "size.txt": "2\n" });
    const check = "test ! -e made && cat .env node_modules/a.js size.txt";
    const spoiling = `${check} && grep -qx one many/7.txt && echo two > many/7.txt && touch made`;
    await world.ok(["check", "--check", spoiling]);
    assert.ok(readdirSync(results).length <= 1000);
    const left = world.leftovers();
    assert.ok(left.some((path) => path.endsWith("many/999.txt")));
    assert.deepEqual(
      left.filter((path) => /node_modules|\.env$|made$/.test(path)),
      [],
    );
    await world.ok(["check", "--check", spoiling]);
    assert.equal((await world.json(["check", "--check", "grep -qx 1 size.txt"])).code, 3);
    await world.ok(["clean", "--yes"]);
    assert.deepEqual(world.leftovers(), []);
  });

  test("Ctrl-C leaves nothing behind, and what a kill leaves goes with the next call", async (t) => {
    const world = await createCheckWorld(t);
    world.edit(FIX);
    const sleepers = () => world.processes().filter(({ command }) => command.startsWith("sleep 987"));
    const begin = async () => {
      const call = world.spawn(stagedExecutable, ["check", "--check", "sleep 987 > /dev/null 2>&1 & sleep 987"]);
      await until("the check to start", () => sleepers().length === 2);
      return call;
    };
    const interrupted = await begin();
    process.kill(-interrupted.child.pid, "SIGINT");
    assert.match((await interrupted.done).stderr, /Interrupted/);
    assert.deepEqual([world.processes(), world.leftovers()], [[], []]);

    const killed = await begin();
    killed.child.kill("SIGKILL");
    await killed.done;
    await world.ok(["check", "--check", "true", "--no-experiments"]);
    assert.deepEqual([world.processes(), world.leftovers()], [[], []]);
  });

  test("two at once each judge their own change", async (t) => {
    const world = await createCheckWorld(t);
    world.commit(FIX);
    world.commit(BREAK);
    const meet = (own, other) =>
      `touch ${world.home}/${own}; until [ -e ${world.home}/${other} ]; do sleep 0.05; done; node --test`;
    const both = await Promise.all([
      world.json(["check", "--commit", "HEAD~", "--check", meet("a", "b")]),
      world.json(["check", "--commit", "HEAD", "--check", meet("b", "a")]),
    ]);
    assert.deepEqual([both[0].code, both[0].data.evidence.tests_detect_change, both[1].code], [0, true, 3]);
  });

  test("on a terminal of 80 by 24 it shows its progress, and then the whole verdict", async (t) => {
    const world = await createCheckWorld(t);
    world.commit(CHEAT);
    const gate = join(world.root, "go");
    world.write(join(world.home, "wait.sh"), `until [ -e ${gate} ]; do sleep 0.05; done\n`);
    const line = `pi-tmux-agents check --check 'sh ~/wait.sh; node --test'; echo "exit $?"; cat`;
    const pane = world.tmux("new-session", "-d", "-x", "80", "-y", "24", "-P", "-F", "#{pane_id}", line);
    await world.screen(pane, /running the checks on the change\n.*\ds +sh ~\/wait.sh; node --test/);
    world.write(gate, "");
    const screen = await world.screen(pane, /exit 3/);
    assert.match(screen, /The change is the commits[\s\S]*does not pass[\s\S]*1 passed, 1 skipped/);
    assert.match(screen, /C1 tests_weakened, NOT waived[\s\S]*Tests:\s+small[\s\S]*--allow tests_weakened/);
  });
});
