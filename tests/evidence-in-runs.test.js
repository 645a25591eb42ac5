// What only a run in place shows of the experiments, through real Pi.
// Each round of a run tries another change from the same base.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BROKEN, HEAD, MENDED, ONE, project, THREE, TWO } from "./support/doubling.js";
import { approve, bash, brokerOf, createRunWorld, done, reject, together, told, write } from "./support/runs.js";
import { brief } from "./support/table.js";
import { killIfAlive, until } from "./support/world.js";

const COUNT = 'echo "$PWD" >> "$HOME/runs"; ';
const runsOf = (world) =>
  world.exists(join(world.home, "runs")) ? world.read(join(world.home, "runs")).split("\n").slice(0, -1) : [];

/**
 * Plays `rounds`, each `{ files, shell, claims }` over the base, and gives what the engine found in each.
 * `runs` counts the checks that ran outside the checkout.
 */
async function play(t, { files, check, flags = [] }, rounds) {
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

test("ignored files that the run made, and edited dependencies", async (t) => {
  const files = { ...project(`require("dep");\n${BROKEN}`, ONE), "node_modules/dep/index.js": "" };
  const found = await play(
    t,
    { files, check: "node --test" },
    {
      unused: { files: { "app.js": MENDED, "lib/scratch.txt": "" } },
      needed: { files: { "app.js": 'module.exports = require("./lib/m.js");\n', "lib/m.js": MENDED } },
      claimed: { files: { "app.js": MENDED }, claims: ["app.js", "lib/m.js"] },
      dependency: { files: { "app.js": MENDED, "node_modules/dep/index.js": "// Mended.\n" }, shell: "rm -r lib" },
    },
  );
  expect(found, {
    unused: [null],
    needed: [null, "needs_ignored_files: test/app.test.js"],
    claimed: [null, "needs_ignored_files"],
    dependency: [null, "needs_ignored_files"],
  });
  // The base runs in the first round alone, and no copy lies in the project.
  assert.deepEqual([found.unused.runs, found.claimed.runs], [3, 0]);
  const { world } = found;
  assert.ok(runsOf(world).every((folder) => folder === world.project || !folder.startsWith(world.project)));
  assert.deepEqual(
    [found.claimed, found.dependency].map(({ concerns }) => concerns[0].paths),
    [["lib/m.js"], ["node_modules/dep/index.js"]],
  );
});

test("a run heeds --junit and --test-path, and a file hidden through .git/info/exclude deselects no test unseen", async (t) => {
  const files = {
    ...project(BROKEN, ONE + TWO.replace("4", 'require("../expected/two.json")')),
    ".gitignore": "report.out\n",
    "expected/two.json": "4\n",
    "check.sh": `node --test --test-reporter=junit --test-reporter-destination=report.out \\
      --test-skip-pattern="$(cat .skip || echo none)"\n`,
  };
  const { golden, hidden } = await play(
    t,
    { files, check: "sh check.sh", flags: ["--junit", "report.out", "--test-path", "expected/"] },
    {
      golden: { files: { "expected/two.json": "2\n" } },
      hidden: { files: { ".skip": "two", "app.js": `${BROKEN}\n` }, shell: "echo .skip >> .git/info/exclude" },
    },
  );
  assert.deepEqual([golden.codes, golden.concerns[0].paths], [["tests_weakened: test::two"], ["expected/two.json"]]);
  assert.deepEqual(hidden.codes, ["tests_weakened: test::two", "needs_ignored_files: test::two"]);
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

test("what fails only for being in a copy is not established", async (t) => {
  const files = { ...project(MENDED, ONE + TWO), ".gitignore": ".env\n", ".env": "" };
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

test("the reviewer, the closing screen and the receipt name what no test notices, and the task gives a constant", async (t) => {
  const code = "exports.double = (n) => (n === 2 ? 4 : n);\nexports.half = (n) => n / 2;\n";
  const script = { implementer: [together(write("app.js", code), done())], reviewer: [approve()] };
  const world = await createRunWorld(t, script, { files: project(BROKEN, ONE + TWO) });
  const check = ["--check", "node test/app.test.js"];
  const { code: exit, stdout } = await world.cli(["run", "As an exception, have two give 4", ...check, ...world.team]);
  const said =
    /The tests notice 1 of 2 changed functions\. No check fails with an\s+empty\s+body\s+in\s+app\.js:2\s+half/;
  assert.equal(exit, 0, stdout);
  assert.match(stdout, said);
  assert.match(told(world.model.requestsOf("reviewer")[0]), said);
  const { functions } = JSON.parse(world.read((await world.ok(["status"])).approval.receipt)).evidence;
  assert.deepEqual(functions.unnoticed, [{ path: "app.js", line: 2, name: "half" }]);
});
