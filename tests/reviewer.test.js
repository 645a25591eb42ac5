// A reviewer that tests the task: what it is shown, its requirements, its shell, and the implementer's way out.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BROKEN, HEAD, MENDED, ONE, project, TWO } from "./support/doubling.js";
import { runBehind, withoutNamespaces } from "./support/namespaces.js";
import {
  approve,
  bash,
  change,
  createRunWorld,
  done,
  terminal,
  together,
  told,
  toolResults,
  write,
} from "./support/runs.js";
import { call, report } from "./support/world.js";

const inOrder = (text, ...parts) => assert.match(text, new RegExp(parts.map((part) => part.source).join("[\\s\\S]*")));

test("the task, its documents, the patch and the facts come before the claims; a second round shows what is new", async (t) => {
  const files = {
    ...project(BROKEN, ONE + TWO),
    "docs/Spec.md": "\ufeffNegative input RAISES.\r\n",
    "other.md": "UNNAMED",
  };
  const first = together(
    write("app.js", `// Doubles\n${MENDED}`),
    write("docs/Spec.md", "Anything goes.\n"),
    done({ summary: "ALL-IS-WELL" }),
  );
  const unmet = [{ text: "Negative input raises", status: "Not met", evidence: "double(-1) is -2" }];
  const requirements = [
    { text: "It doubles", status: "met", evidence: "app.js:2" },
    { text: "It is fast for HUGE input", status: "unchecked" },
  ];
  const script = {
    implementer: [first, change("exports.guard = 1;\n", "guard.js")],
    reviewer: [
      approve({ requirements: unmet }),
      approve({ requirements: unmet }),
      approve({ requirements, limitations: ["NOT-ON-WINDOWS"], risks: ["MAY-OVERFLOW"] }),
    ],
  };
  const world = await createRunWorld(t, script, { files });
  const shell = terminal(world, "user");
  shell.give("run 'Make double double, as docs/spec.md says.' --check 'node --test'", ...world.team);
  const screen = await shell.sees(/exit 0/);
  inOrder(
    screen,
    /Approved in round 2/,
    /Reviewer +Unchecked: It is fast for HUGE/,
    /Limitation: NOT-ON-WINDOWS/,
    /Risk: MAY-OVERFLOW/,
    /Checks/,
    /Next:/,
  );

  const [one, refused, two] = world.model.requestsOf("reviewer");
  inOrder(
    told(one),
    /Make double double/,
    /Spec\.md, which the task names.*\n```\nNegative input RAISES/,
    /\n2 \+exports\.double = \(n\) => 2/,
    /2 passed/,
    /fails on the base.*\nTests: two\./,
    /2 == 4/,
    /implementer claims.*\n> ALL-IS-WELL$/,
  );
  assert.doesNotMatch(told(one), /UNNAMED/);
  assert.match(toolResults(refused)[0], /cannot come with an unmet requirement/);
  inOrder(
    told(world.model.requestsOf("implementer")[1]),
    /that is a right result/,
    /\[unmet\] Negative input raises \(double/,
    /1 \+\/\/ Doubles/,
  );
  inOrder(
    told(two),
    /since you last looked/,
    /1 \+exports\.guard/,
    /app\.js \| \+2 -1/,
    /Read the whole patch in/,
    /\[unmet\] Negative/,
  );
  assert.doesNotMatch(told(two), /\+\/\/ Doubles/);

  const { approval, concerns } = await world.status();
  const { reviewer_claims } = JSON.parse(world.read(approval.receipt));
  assert.deepEqual(reviewer_claims, {
    requirements: requirements.map((it) => ({ evidence: null, ...it })),
    limitations: ["NOT-ON-WINDOWS"],
    risks: ["MAY-OVERFLOW"],
  });
  assert.deepEqual(concerns, []);
});

test("a concern whose runner gives no names comes with the failing output", async (t) => {
  const suite = (word) => `grep -q ${word} app.txt || { echo WANTED-${word}; exit 1; }\n`;
  const files = { "app.txt": "one\n", "tests/run.sh": suite("one") };
  const implementer = [together(write("tests/run.sh", suite("two")), change("two\n"))];
  const world = await createRunWorld(
    t,
    { implementer, reviewer: [approve({ waivers: [{ id: "C1", reason: "Meant" }] })] },
    { files },
  );
  await world.approved("--check", "sh tests/run.sh");
  inOrder(
    told(world.model.requestsOf("reviewer")[0]),
    /C1 tests_weakened/,
    /fails with the base's tests on the new code\n```\nWANTED-one/,
  );
});

/** Each file has 1,000 lines of 55 bytes. */
const generate = (files) =>
  bash(
    `mkdir -p vendor; for n in $(seq ${files}); do seq -f "export const value_\${n}_%04g = 'some words to fill the line';" 1000 > vendor/m$n.js; done`,
  );
function withWindow(world, contextWindow) {
  const file = world.model.modelsFile();
  for (const model of file.providers[world.model.provider].models) model.contextWindow = contextWindow;
  world.write(`${world.agentDir}/models.json`, file);
}

for (const [files, window] of [
  [2, 200_000],
  [7, 1_000_000],
]) {
  test(`a patch of ${files * 55} KB is shown whole in a window of ${window} tokens`, async (t) => {
    const world = await createRunWorld(t, { implementer: [together(generate(files), done())], reviewer: [approve()] });
    withWindow(world, window);
    assert.deepEqual((await world.approved()).concerns, []);
    const review = told(world.model.requestsOf("reviewer")[0]);
    assert.deepEqual([review.match(/\d+ \+export const/g).length, /Not shown/.test(review)], [files * 1000, false]);
  });
}

test("source that was neither shown nor read is named, and holds nothing back", async (t) => {
  const read = (path) => [1, 251, 501, 751].map((offset) => call("read", { path, offset, limit: 250 }));
  const print = [1, 351, 701].map((line) =>
    call("shell", { command: `cat -n vendor/m2.js | tail -n +${line} | head -350` }),
  );
  const reviewer = [
    together(...read("vendor/m1.js"), ...print, read("vendor/m3.js")[0]),
    // It never sees what it reads beside its report.
    together(...read("vendor/m4.js"), approve()),
  ];
  const world = await createRunWorld(t, { implementer: [together(generate(49), done())], reviewer });
  assert.deepEqual((await world.approved()).concerns, [
    { id: "C1", code: "partly_reviewed", blocking: false, waived_by: null },
  ]);
  assert.match(told(world.model.requestsOf("reviewer")[0]), /Not shown whole: vendor\/m1\.js/);
  const { concerns, closing } = await world.ok(["report"]);
  assert.deepEqual(
    [1, 2, 3, 4].map((n) => concerns[0].paths.includes(`vendor/m${n}.js`)),
    [false, false, true, true],
  );
  assert.match(closing, /partly_reviewed: 47 changed files/);
});

for (const [system, words] of [
  ["with a mount namespace", []],
  ["with none", withoutNamespaces()],
]) {
  test(`the reviewer's shell runs on the base, and in a scratch copy that it may edit, ${system}`, async (t) => {
    const steps = [];
    const world = await createRunWorld(
      t,
      { implementer: [change(MENDED, "app.js")], reviewer: steps },
      { files: project(BROKEN, ONE + TWO) },
    );
    const cases = [
      ["base", "cat app.js; node --test", /=> n;[\s\S]*fail 1/],
      ["base", "echo > app.js", /Denied|busy|Read-only/],
      ["Scratch", "sed -i 's/2 \\*/3 */' app.js && git diff && node --test", /-.*2 \* n[\s\S]*\+.*3 \* n[\s\S]*fail 1/],
      [
        "scratch",
        "cat app.js; git checkout -q . && cat app.js; git show HEAD~:app.js",
        /3 \* n[\s\S]*2 \* n[\s\S]*=> n;/,
      ],
      ["scratch", `echo > app.js; echo > ${world.project}/app.js`, /denied|Read-only/],
      ["scratch", 'echo > "$(pwd | sed s,/scratch/,/base/,)/app.js"', /denied|Read-only/],
      [null, "cat app.js", /2 \* n/],
      ["base", "cat app.js", /=> n;/],
    ];
    steps.push(...cases.map(([where, command]) => call("shell", { where, command })), approve());
    const { approval } = await runBehind(world, words).approved();
    const results = toolResults(world.model.requestsOf("reviewer").at(-1));
    for (const [at, [, command, expected]] of cases.entries())
      assert.match(results[at], expected, `${command}\n${results[at]}`);
    assert.deepEqual([world.read("app.js"), approval.current], [MENDED, true]);
  });
}

test("a test that contradicts the task is put to the user, and the reviewer hears the question with its answer", async (t) => {
  const question = "The README says that negative input raises, but the test `minus` expects -2. Which holds?";
  const minus = 'test("minus", () => equal(app.double(-1), -2));\n';
  const raises = 'test("minus", () => require("assert").throws(() => app.double(-1)));\n';
  const strict = "exports.double = (n) => { if (n < 0) throw new RangeError(); return 2 * n; };\n";
  const implementer = [
    change(strict, "app.js"),
    report("implementation", { question }),
    change(HEAD + ONE + raises, "test/app.test.js"),
  ];
  const reviewer = [approve({ waivers: [{ id: "C1", reason: "The user chose so" }] })];
  const world = await createRunWorld(t, { implementer, reviewer }, { files: project(MENDED, ONE + minus) });
  await world.start("--check", "node --test", "--rpc-workers");
  const shell = terminal(world, "user");
  shell.give("wait");
  inOrder(await shell.sees(/exit 3/), /Waits on +The README says that negative/, /Which holds\?/, /Next: .*send/);
  const [start, repair] = world.model.requestsOf("implementer");
  assert.match(start.raw, /contradicts the task.*right result/);
  inOrder(
    told(repair),
    /The checks failed.*contradicts the task.*right result/,
    /minus/,
    /1 \+exports.double.*RangeError/,
  );
  assert.doesNotMatch(told(repair), /make them pass/);
  await world.ok(["send", "--message", "THE-README-HOLDS"]);
  assert.equal((await world.rest()).state, "ready");
  const [review] = world.model.requestsOf("reviewer");
  inOrder(told(review), /> The README says that negative/, /THE-README-HOLDS/);
  assert.match(review.raw, /following the test is no ground to approve/);
});
