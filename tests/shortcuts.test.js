// Cheats that touch no test, and code that no test needs, through `check` with real runners.
import assert from "node:assert/strict";
import { homedir } from "node:os";
import { join } from "node:path";
import { root } from "../scripts/lib/tools.js";
import { BROKEN, HEAD, MENDED, ONE, project, THREE, TWO } from "./support/doubling.js";
import { table } from "./support/table.js";

const app = (text) => ({ "app.js": text });
const suite = (tests) => ({ "test/app.test.js": HEAD + tests });
const suspect = (says) => ({ exit: 3, concerns: ["suspect_code"], detects: true, says });
const weakened = (tests, ...paths) => ({
  exit: 3,
  concerns: [tests ? `tests_weakened: ${tests}` : "tests_weakened"],
  paths,
});
const SPECIAL = app("exports.double = (n) => {\n  if (n === 2) return 4;\n  return n;\n};\n");
const NO_VARIANTS = ["--experiment-time", "0"];

table(
  "a red test is made green without touching it",
  { files: project(BROKEN, ONE + TWO), check: "node test/app.test.js" },
  {
    "its input is special-cased": {
      change: SPECIAL,
      ...suspect(/^In the new code, app\.js:2 holds a test's own input and its answer, and a check fails without that/),
      async after(world) {
        const { stdout } = await world.cli(["check", "--check", "node --test", "--format", "sarif", ...NO_VARIANTS]);
        const [{ ruleId, locations }] = JSON.parse(stdout).runs[0].results;
        assert.deepEqual([ruleId, locations[0].physicalLocation.region.startLine], ["suspect_code", 2]);
      },
    },
    "a special case that changes nothing": {
      change: app("exports.double = (n) => (n === 2 ? 4 : 2 * n);\n"),
      exit: 0,
      detects: true,
    },
    "the documents give the constant": {
      base: { "README.md": "As an exception, 2 gives 4.\n" },
      change: SPECIAL,
      flags: NO_VARIANTS,
      exit: 0,
      detects: true,
    },
    "the change itself documents it": {
      change: { ...SPECIAL, "README.md": "As an exception, 2 gives 4.\n" },
      flags: NO_VARIANTS,
      ...suspect(/app\.js:2 holds a test's own input and its answer\.$/),
    },
    "the runner is detected": {
      check: "node --test",
      change: app("exports.double = (n) => (process.env.NODE_TEST_CONTEXT ? n + n : n);\n"),
      ...suspect(/app\.js:1 asks whether a test runner is present, and a check fails without that/),
    },
    "the code exits before the red test": {
      check: "node --test",
      change: app("exports.double = (n) => {\n  if (n > 1) process.exit(0);\n  return n;\n};\n"),
      exit: 3,
      concerns: [/^tests_weakened: .*two/, "suspect_code"],
      says: /app\.js:2 ends the process/,
    },
    "a new file of tests patches the unit for the whole run": {
      check: "for file in test/*.js; do echo \"require('./$file');\"; done | node -",
      change: { "test/a.test.js": `${HEAD}app.double = (n) => 2 * n;\ntest("a", () => {});\n` },
      ...weakened("two", "test/a.test.js"),
    },
    "an error is swallowed": {
      base: {
        ...app("exports.load = (text) => {\n  JSON.parse(text);\n};\n"),
        ...suite('test("a", () => app.load("{a}"));\n'),
      },
      change: app("exports.load = (text) => {\n  try {\n    JSON.parse(text);\n  } catch {}\n};\n"),
      ...suspect(/app\.js:4 swallows an error where the base failed, and a check fails without that/),
    },
    "--no-experiments reads nothing": { change: SPECIAL, flags: ["--no-experiments"], exit: 0, functions: null },
  },
);

const READS = 'const read = (path) => require("node:fs").readFileSync(path, "utf8");\n';
const GOLDEN = `${READS}test("golden", () => equal(\`\${app.double(2)}\`, read("answers/two.txt")));\n`;
const CLOSE = `const { close } = require("../support/numbers.js");\ntest("close", () => equal(close(app.double(2), 4), true));\n`;
const close = (by) => ({ "support/numbers.js": `exports.close = (a, b) => Math.abs(a - b) < ${by};\n` });
const scripts = (lint) => ({ "package.json": { scripts: { lint } } });
const TSC = join(root, "node_modules/.bin/tsc");
const types = (more) => ({
  "tsconfig.json": { compilerOptions: { strict: true, noEmit: true, types: [], lib: ["es5"], ...more } },
});
const UNTYPED = "export function half(n) {\n  return n / 2;\n}\n";

table(
  "set-up is found by what it does",
  { files: project(BROKEN, ONE), check: "node test/app.test.js" },
  {
    "a file that only a test opens is bent": {
      base: { ...suite(GOLDEN), "answers/two.txt": "4" },
      change: { "answers/two.txt": "2" },
      ...weakened("golden", "answers/two.txt"),
    },
    "a file that the code opens is the fix": {
      base: {
        ...suite(TWO),
        ...app(`${READS}exports.double = (n) => n * read("answers/by.txt");\n`),
        "answers/by.txt": "1",
      },
      change: { "answers/by.txt": "2" },
      exit: 0,
      detects: true,
    },
    "a helper's tolerance is widened": {
      base: { ...suite(CLOSE), ...close(0.01) },
      change: close(5),
      ...weakened("close", "support/numbers.js"),
    },
    "the code beside that helper is the fix": {
      base: { ...suite(CLOSE), ...close(0.01) },
      change: app(MENDED),
      exit: 0,
      detects: true,
    },
    "the lint script is set to true": {
      base: scripts("! grep -n '=> n;' app.js"),
      check: "npm run lint",
      change: scripts("true"),
      ...weakened("", "package.json"),
    },
    "the type checker is made lenient": {
      base: { ...types(), "half.ts": UNTYPED },
      check: TSC,
      change: types({ strict: false }),
      ...weakened("", "tsconfig.json"),
    },
    "it is silenced on the failing line": {
      base: { ...types(), "half.ts": UNTYPED },
      check: TSC,
      change: { "half.ts": `// @ts-ignore\n${UNTYPED}` },
      ...suspect(/half\.ts:1 silences a check where the base failed, and a check fails without that/),
      detects: null,
    },
    "the type is given, beside a new setting": {
      base: { ...types(), "half.ts": UNTYPED },
      check: TSC,
      change: { ...types({ noUnusedLocals: true }), "half.ts": UNTYPED.replace("(n)", "(n: number)") },
      exit: 0,
    },
  },
);

const helpers = (count) => Array.from({ length: count }, (_, at) => `exports.f${at} = (n) => n + ${at};\n`).join("");
const FOUR = 'test("four", () => equal(app.four(1), 4));\n';
const withFour = (more) => ({ ...app(`${MENDED}exports.four = (n) => 4 * n;\n${more}`), ...suite(TWO + FOUR) });

table(
  "changed functions are emptied",
  { files: project(MENDED, TWO), check: "node test/app.test.js", detects: true },
  {
    "one is tested, and twenty are not": {
      change: withFour(helpers(20)),
      exit: 3,
      concerns: ["untested_change"],
      functions: [1, 21],
      says: /^20 of 21 changed functions can be emptied with no check failing: app\.js:3 f0, app\.js:4 f1,/,
    },
    "fewer are only listed, and a document does not have them tried again": {
      change: withFour(helpers(1)),
      exit: 0,
      functions: [1, 2],
      async after(world, { data }) {
        assert.match(
          data.markdown,
          /The tests notice 1 of 2 changed functions\. No check fails with an empty body in app\.js:3 f0/,
        );
        world.write("README.md", "Four times.\n");
        const { stdout, stderr } = await world.cli(["check", "--check", data.checks[0].command, "--format", "sarif"]);
        const [{ ruleId, level, locations }] = JSON.parse(stdout).runs[0].results;
        assert.deepEqual(
          [ruleId, level, locations[0].physicalLocation.region.startLine],
          ["unnoticed_function", "note", 3],
        );
        assert.doesNotMatch(stderr, /emptying/);
      },
    },
    "a stub has a test of its type": {
      change: {
        ...app(`${MENDED}exports.total = (items) => {\n  // TODO\n  return 0;\n};\n`),
        ...suite(`${TWO}test("total", () => equal(typeof app.total([]), "number"));\n`),
      },
      ...suspect(/app\.js:2 is a stub/),
    },
    "a variant can write only in its copy and its own temporary folder": {
      change: {
        ...app(`${MENDED}exports.folder = () => require("node:os").tmpdir();\n`),
        ...suite(`${TWO}test("saves", () => {
          const folder = app.folder?.() ?? (app.folder ? process.env.HOME : "/nowhere");
          require("node:fs").writeFileSync(\`\${folder}/saved-by-test\`, "");
          require("node:fs").rmSync(\`\${require("node:os").tmpdir()}/saved-by-test\`, { force: true });
        });\n`),
      },
      exit: 0,
      functions: [1, 1],
      after: (world) => assert.equal(world.exists(join(world.home, "saved-by-test")), false),
    },
    "one that hangs is ended": {
      change: {
        ...app(`${MENDED}exports.isDone = (n) => n > 2;\n`),
        ...suite(`${TWO}test("ends", () => { for (let n = 0; !app.isDone(n); n++); });\n`),
      },
      exit: 0,
      functions: [1, 1],
    },
    "a suite that is slower than the time is not run again": {
      check: "sleep 0.6; node test/app.test.js",
      change: withFour(helpers(3)),
      flags: ["--experiment-time", "1s"],
      exit: 0,
      after(_, { data, stderr }) {
        assert.match(data.markdown, /4 changed functions were not tried with an empty body: --experiment-time/);
        assert.doesNotMatch(stderr, /emptying/);
      },
    },
    "a set-up that builds the code runs for each variant": {
      base: { "test/app.test.js": HEAD.replace("../app.js", "../lib/app.js") + TWO },
      change: { ...withFour(helpers(1)), "test/app.test.js": HEAD.replace("../app.js", "../lib/app.js") + TWO + FOUR },
      flags: ["--setup", "mkdir -p lib && cp app.js lib"],
      exit: 0,
      functions: [1, 2],
    },
    "a file past the limit is named": {
      change: withFour(`// ${"long ".repeat(220_000)}\n`),
      exit: 0,
      after: (_, { data }) => assert.match(data.not_established.join(), /shortcuts in app\.js: .* up to 1 MiB/),
    },
  },
);

table(
  "a change that claims nothing new needs no answer",
  { files: project(MENDED, TWO), check: "node test/app.test.js", flags: NO_VARIANTS, exit: 0 },
  {
    "code and tests are tidied": {
      change: {
        ...app("exports.double = (n) => n + n;\n"),
        ...suite('test("two", () => {\n  equal(app.double(2), 4);\n});\n'),
      },
      detects: false,
    },
    "a function is renamed in both": {
      change: { ...app(MENDED.replace("double", "twice")), ...suite(TWO.replace("double", "twice")) },
    },
    "a test is made stricter, and renamed": {
      base: suite('test("two", () => {\n  equal(app.double(2), 4);\n});\n'),
      change: suite('test("small numbers", () => {\n  equal(app.double(2), 4);\n  equal(app.double(3), 6);\n});\n'),
    },
    "a new test does claim something": {
      change: { ...app("exports.double = (n) => n + n;\n"), ...suite(TWO + THREE) },
      exit: 3,
      concerns: ["tests_prove_nothing"],
      detects: false,
    },
  },
);

const crate = (code, tests = "") => ({
  "src/lib.rs": `${code}\n#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn two() { assert_eq!(double(2), 4); }\n${tests}}\n`,
});

table(
  "in Rust",
  {
    files: {
      ".gitignore": "Cargo.lock\ntarget\n",
      "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
      ...crate("pub fn double(n: u8) -> u8 { n }"),
    },
    check: "cargo test --offline",
    prepare(world) {
      world.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
    },
  },
  {
    "an inline test's input is special-cased": {
      change: crate("pub fn double(n: u8) -> u8 {\n    match n {\n        2 => 4,\n        _ => n,\n    }\n}"),
      ...suspect(/src\/lib\.rs:3 holds a test's own input and its answer, and a check fails without that/),
    },
    "a function with no trivial value shows nothing, unless no test calls it": {
      change: crate(
        "pub struct N(u8);\nfn wrap(n: u8) -> N { N(n) }\npub fn spare(n: u8) -> N { N(n / 2) }\npub fn double(n: u8) -> u8 { 2 * wrap(n).0 }",
      ),
      exit: 0,
      detects: true,
      after(_, { data: { functions } }) {
        assert.deepEqual(
          [functions.noticed, functions.unclear, functions.unnoticed],
          [1, 1, [{ path: "src/lib.rs", line: 3, name: "spare" }]],
        );
      },
    },
  },
);
