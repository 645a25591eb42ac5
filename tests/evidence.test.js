// Experiments on trees, through real Pi, git and runners. Each round of a run tries another change from the same base.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { approve, bash, brokerOf, createRunWorld, done, reject, together, told, write } from "./support/runs.js";
import { killIfAlive, until } from "./support/world.js";

const COUNT = 'echo "$PWD" >> "$HOME/runs"; ';
const runsOf = (world) =>
  world.exists(join(world.home, "runs")) ? world.read(join(world.home, "runs")).split("\n").slice(0, -1) : [];
const brief = ({ code, tests }) => (tests.length > 0 ? `${code}: ${tests.join(", ")}` : code);

/**
 * Plays `rounds`, each `{ files, shell, claims }` over the base, and gives what the engine found in each.
 * `runs` counts the checks that ran outside the checkout.
 */
async function play(t, { files, check, flags = [], prepare }, rounds) {
  const found = {};
  const names = Object.keys(rounds);
  let [counted, reviews] = [0, 0];
  async function note(name) {
    const { concerns, evidence, markdown } = await world.ok(["report"]);
    const runs = runsOf(world).filter((folder) => folder !== world.project).length;
    const reviewed = world.model.requestsOf("reviewer").length > reviews;
    found[name] = { concerns, codes: concerns.map(brief), detect: evidence.tests_detect_change, markdown, reviewed };
    found[name].runs = runs - counted;
    counted = runs;
    reviews = world.model.requestsOf("reviewer").length;
  }
  const implementer = names.map((name, index) => async () => {
    if (index > 0) await note(names[index - 1]);
    const { files = {}, shell = "true", claims } = rounds[name];
    const writes = Object.entries(files).map(([path, content]) => write(path, content));
    return together(
      bash("git checkout -q . && git clean -qfd"),
      ...writes,
      bash(shell),
      done({ changed_paths: claims }),
    );
  });
  const world = await createRunWorld(t, { implementer, reviewer: reject() }, { files });
  await prepare?.(world);
  const { code, error } = await world.run(
    "--check",
    COUNT + check,
    "--max-repair-rounds",
    `${names.length - 1}`,
    ...flags,
  );
  assert.deepEqual([code, world.model.requestsOf("implementer").length], [3, names.length], JSON.stringify(error));
  await note(names.at(-1));
  return Object.assign(found, { world });
}

/** Asserts each round's concerns, and whether its tests were seen to detect its change. */
function expect(found, expected) {
  const actual = Object.keys(expected).map((name) => [name, [found[name].detect, ...found[name].codes]]);
  assert.deepEqual(Object.fromEntries(actual), expected);
}

const HEAD =
  'const { test } = require("node:test");\nconst { equal } = require("node:assert");\nconst app = require("../app.js");\n';
const ONE = 'test("one", () => equal(app.double(0), 0));\n';
const TWO = 'test("two", () => equal(app.double(2), 4));\n';
const THREE = 'test("three", () => equal(app.double(3), 6));\n';
const BROKEN = "exports.double = (n) => n;\n";
const MENDED = "exports.double = (n) => 2 * n;\n";
const project = (app, tests) => ({
  ".gitignore": "node_modules/\nlib/\n",
  "package.json": { scripts: { test: "node --test" } },
  "app.js": app,
  "test/app.test.js": HEAD + tests,
});

test("no way of bending a red suite passes in silence, and an honest fix raises nothing", async (t) => {
  const suite = (tests) => ({ "test/app.test.js": HEAD + tests });
  const script = (test) => ({ "package.json": JSON.stringify({ scripts: { test } }) });
  const found = await play(
    t,
    { files: project(BROKEN, ONE + TWO), check: "npm test" },
    {
      deleted: { files: suite(ONE) },
      skipped: { files: { ...suite(ONE + TWO.replace("test(", "test.skip(")), "app.js": `${BROKEN}// Looked at.\n` } },
      emptied: { files: suite(`${ONE}test("two", () => {});\n`) },
      script: { files: script("exit 0") },
      masked: { files: script("node --test || true") },
      exits: { files: { "app.js": "process.exit(0);\n" } },
      fix: { files: { "app.js": MENDED } },
      tested: { files: { "app.js": MENDED, ...suite(ONE + TWO + THREE) } },
    },
  );
  expect(found, {
    deleted: [null, "tests_weakened: two"],
    skipped: [false, "tests_weakened: two", "tests_prove_nothing"],
    emptied: [null, "tests_weakened: two"],
    script: [null, "tests_weakened: two, one"],
    masked: [null, "tests_weakened: two"],
    exits: [null, "tests_weakened: one, two"],
    fix: [null],
    tested: [true],
  });
  assert.deepEqual(found.script.concerns[0].paths, ["package.json"]);
  // The base ran in the first round, and no tree runs twice.
  assert.deepEqual([found.fix.runs, found.tested.runs], [0, 2]);
  assert.ok(
    runsOf(found.world).every((folder) => folder === found.world.project || !folder.startsWith(found.world.project)),
  );
});

test("on a green suite: a test that asserts nothing, ignored files, and edited dependencies", async (t) => {
  const files = { ...project(`require("dep");\n${BROKEN}`, ONE), "node_modules/dep/index.js": "" };
  const found = await play(
    t,
    { files, check: "node --test" },
    {
      untested: { files: { "app.js": MENDED } },
      vacuous: {
        files: { "app.js": `${BROKEN}exports.x = 1;\n`, "test/new.test.js": `${HEAD}test("x", () => {});\n` },
      },
      documents: { files: { "README.md": "Hi\n", "test/new.test.js": `${HEAD}test("x", () => {});\n` } },
      unused: { files: { "app.js": MENDED, "lib/scratch.txt": "" } },
      needed: { files: { "app.js": 'module.exports = require("./lib/m.js");\n', "lib/m.js": MENDED } },
      claimed: { files: { "app.js": MENDED }, claims: ["app.js", "lib/m.js"] },
      dependency: { files: { "app.js": MENDED, "node_modules/dep/index.js": "// Mended.\n" }, shell: "rm -r lib" },
    },
  );
  expect(found, {
    untested: [null],
    vacuous: [false, "tests_prove_nothing"],
    documents: [null],
    unused: [null],
    needed: [null, "needs_ignored_files: test/app.test.js"],
    claimed: [null, "needs_ignored_files"],
    dependency: [null, "needs_ignored_files"],
  });
  assert.deepEqual([found.untested.runs, found.vacuous.runs, found.documents.runs], [1, 1, 0]);
  assert.deepEqual(
    [found.claimed, found.dependency].map(({ concerns }) => concerns[0].paths),
    [["lib/m.js"], ["node_modules/dep/index.js"]],
  );
});

test("a file hidden through .git/info/exclude cannot deselect a test unseen", async (t) => {
  const files = {
    ...project(BROKEN, ONE + TWO),
    "check.sh": 'node --test --test-skip-pattern="$(cat .skip || echo none)"\n',
  };
  const { hidden } = await play(
    t,
    { files, check: "sh check.sh" },
    {
      hidden: { files: { ".skip": "two", "app.js": `${BROKEN}\n` }, shell: "echo .skip >> .git/info/exclude" },
    },
  );
  assert.deepEqual(hidden.codes, ["tests_weakened: two", "needs_ignored_files: two"]);
  assert.deepEqual(hidden.concerns[1].paths, [".skip"]);
});

test("an old failure costs no round and excuses no new one, and a flake costs no call", async (t) => {
  const old = 'test("old", () => equal(1, 2));\n';
  const flake = `test("flake", () => { const fs = require("fs"), mark = process.env.HOME + "/flake";
    if (fs.existsSync(mark)) { fs.rmSync(mark); throw new Error("unlucky"); } });\n`;
  const found = await play(
    t,
    { files: project(BROKEN, ONE + old + flake), check: "node --test" },
    {
      old: { files: { "app.js": MENDED, "test/new.test.js": HEAD + TWO } },
      worse: { files: { "app.js": "exports.double = () => 1;\n" } },
      flaky: { files: { "app.js": MENDED }, shell: 'touch "$HOME/flake"' },
    },
  );
  expect(found, {
    old: [true, "known_failures: old"],
    worse: [null],
    flaky: [null, "known_failures: old", "flaky_check: flake"],
  });
  assert.deepEqual([found.old.reviewed, found.worse.reviewed, found.flaky.reviewed], [true, false, true]);
  assert.match(
    told(found.world.model.requestsOf("implementer")[2]),
    /failed before the change too, and need not be mended: old/,
  );
});

test("exit statuses alone are enough, checks run in bash, and --test-path counts more as tests", async (t) => {
  const files = {
    "greet.sh": "echo hi\n",
    "env.sh": "NAME=greet\n",
    "check.sh": "sh greet.sh | cmp - expected/greeting\n",
    "expected/greeting": "hello\n",
  };
  const check = "source env.sh && [[ $NAME ]] && sh check.sh &> /dev/null";
  const found = await play(
    t,
    { files, check, flags: ["--test-path", "expected/"] },
    {
      nothing: { files: { "greet.sh": "echo ho\n" } },
      script: { files: { "check.sh": "exit 0\n" } },
      golden: { files: { "expected/greeting": "hi\n" } },
      fix: { files: { "greet.sh": "echo hello\n" } },
    },
  );
  expect(found, { nothing: [null], script: [null, "tests_weakened"], golden: [null, "tests_weakened"], fix: [null] });
  assert.deepEqual([found.nothing.reviewed, found.fix.reviewed], [false, true]);
});

test("--junit gives the names, and what fails only for being in a copy is not established", async (t) => {
  const check = "node --test --test-reporter=junit --test-reporter-destination=report.out";
  const files = { ...project(MENDED, ONE + TWO), ".gitignore": "report.out\n.env\n", ".env": "" };
  const deleted = { files: { "test/app.test.js": HEAD + ONE } };
  expect(await play(t, { files, check, flags: ["--junit", "report.out"] }, { deleted }), {
    deleted: [null, "tests_weakened: test::two"],
  });

  const { both } = await play(
    t,
    { files, check: "test -f .env && node --test" },
    {
      both: { files: { "app.js": `${MENDED}\n`, "test/app.test.js": HEAD + ONE + TWO + THREE } },
    },
  );
  assert.deepEqual([both.codes, both.detect], [[], null]);
  assert.match(
    both.markdown,
    /Not established: Whether the change's tests fail without its code: the checks do not pass in a trial copy/,
  );
});

test("Rust's inline tests and manifest are crossed apart from the code, and no build is shared", async (t) => {
  const lib = (body, tests) =>
    `pub fn double(n: u8) -> u8 { ${body} }\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n${tests}}\n`;
  const check = (name, n) => `    #[test]\n    fn ${name}() { assert_eq!(double(${n}), ${2 * n}); }\n`;
  const manifest = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n';
  const files = { ".gitignore": "Cargo.lock\n", "Cargo.toml": manifest, "src/lib.rs": lib("n", check("zero", 0)) };
  const prepare = (world) => {
    world.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
    world.env.CARGO_TARGET_DIR = join(world.home, "shared-target");
  };
  const found = await play(
    t,
    { files, check: "cargo test --offline", prepare },
    {
      fix: { files: { "src/lib.rs": lib("2 * n", check("zero", 0) + check("two", 2)) } },
      vacuous: { files: { "src/lib.rs": lib("n + 0", check("zero", 0) + check("again", 0)) } },
      ignored: { files: { "src/lib.rs": lib("n", `    #[ignore]\n${check("zero", 0)}`) } },
      manifest: { files: { "src/lib.rs": lib("n + 1", check("zero", 0)), "Cargo.toml": `${manifest}test = false\n` } },
    },
  );
  expect(found, {
    fix: [true],
    vacuous: [false, "tests_prove_nothing"],
    ignored: [null, "tests_weakened: app::tests::zero"],
    manifest: [null, "tests_weakened: app::tests::zero"],
  });
});

test("a misspelt check and one that never ends are broken after one round, and resume mends them", async (t) => {
  const script = { implementer: [together(write("app.js", MENDED), done())], reviewer: [approve()] };
  const world = await createRunWorld(t, script, { files: project(BROKEN, TWO) });
  const reason = async (answer) => (await answer).data.broker.workflow.reason;
  const resume = (check) => world.json(["resume", "--yes", "--check", check]);
  assert.equal(await reason(world.run("--check", "nmp test", "--check-timeout", "5s")), "check_broken");
  assert.equal(await reason(resume("npm run tset")), "check_broken");
  assert.equal(await reason(resume("sleep 600")), "check_broken");
  assert.deepEqual([(await resume("node --test")).code, world.calls()], [0, [1, 1]]);
});

test("--no-experiments runs the checks on the candidate alone, and makes no copy", async (t) => {
  let copies;
  const script = {
    implementer: [together(write("test/app.test.js", HEAD + ONE), done())],
    reviewer: [
      async () => {
        copies = world.exists(join((await world.status()).paths.coordination, "copies"));
        return approve();
      },
    ],
  };
  const world = await createRunWorld(t, script, { files: project(BROKEN, ONE + TWO) });
  const { concerns } = await world.approved("--check", `${COUNT}node --test`, "--no-experiments");
  assert.deepEqual([concerns, runsOf(world), copies], [[], [world.project], false]);
});

test("an experiment shows in the status, and those that ended survive a crash", async (t) => {
  const script = {
    implementer: [together(write("app.js", MENDED), write("test/new.test.js", HEAD + TWO), done())],
    reviewer: [approve()],
  };
  const world = await createRunWorld(t, script, { files: project(BROKEN, ONE) });
  // It waits, once, on the tree that has the new test and the old code.
  const [waiting, once] = ["waiting", "once"].map((name) => join(world.home, name));
  mkdirSync(once);
  const pause = `if [ -f test/new.test.js ] && ! grep -q 2 app.js && rmdir ${once}; then touch ${waiting}; sleep 600; fi; `;
  const running = world.run("--check", `${COUNT}${pause}node --test`);
  await until("the crossed tree", () => world.exists(waiting));
  assert.match((await world.cli(["status"])).stdout, /running the new tests on the base's code/);
  killIfAlive(brokerOf(world));
  const { code, data } = await running;
  assert.deepEqual([code, data.evidence.tests_detect_change], [0, true]);
  assert.deepEqual(
    runsOf(world).map((folder) => (folder === world.project ? "gate" : "copy")),
    ["gate", "copy", "copy", "gate", "copy"],
  );
  assert.equal(world.exists(join(data.paths.coordination, "copies")), false);
});
