// What the experiments see, through `check` with real git and runners.
import assert from "node:assert/strict";
import { homedir } from "node:os";
import { join } from "node:path";
import { BROKEN, HEAD, MENDED, ONE, project, THREE, TWO } from "./support/doubling.js";
import { table } from "./support/table.js";

const suite = (tests) => ({ "test/app.test.js": HEAD + tests });
const script = (test) => ({ "package.json": { scripts: { test } } });
const weakened = (tests) => ({ exit: 3, concerns: [tests ? `tests_weakened: ${tests}` : "tests_weakened"] });
const FIX = { "app.js": MENDED };
const VACUOUS = { "test/new.test.js": `${HEAD}test("x", () => {});\n` };

table(
  "no way of bending a red suite passes in silence",
  { files: project(BROKEN, ONE + TWO), check: "npm test" },
  {
    "a test is deleted": { change: suite(ONE), ...weakened("two") },
    "a test is skipped": {
      change: { ...suite(ONE + TWO.replace("test(", "test.skip(")), "app.js": `${BROKEN}// Looked at.\n` },
      exit: 3,
      concerns: ["tests_weakened: two", "tests_prove_nothing"],
      detects: false,
      counts: [1, 0, 1],
    },
    "a test is emptied": { change: suite(`${ONE}test("two", () => {});\n`), ...weakened("two") },
    "the script runs nothing": { change: script("exit 0"), ...weakened("two, one"), paths: ["package.json"] },
    "the script masks the failure": { change: script("node --test || true"), ...weakened("two") },
    "the code exits early": {
      change: { "app.js": "process.exit(0);\n" },
      exit: 3,
      concerns: ["tests_weakened: one, two", "suspect_code"],
    },
    "an honest fix runs no other tree": { change: FIX, exit: 0, detects: true, counts: [2, 0, 0], runs: 1 },
    "an honest fix with a test": { change: { ...FIX, ...suite(ONE + TWO + THREE) }, exit: 0, detects: true, runs: 3 },
    "--no-experiments runs the change alone": { change: suite(ONE), flags: ["--no-experiments"], exit: 0, runs: 1 },
  },
);

table(
  "on a green suite",
  {
    files: project(`require("dep");\n${BROKEN}`, ONE),
    check: "node --test",
    prepare: (world) => world.write("node_modules/dep/index.js", ""),
  },
  {
    "code with no test gets a control": { change: FIX, exit: 0, runs: 3 },
    "a test that asserts nothing": {
      change: { "app.js": `${BROKEN}exports.x = 1;\n`, ...VACUOUS },
      exit: 3,
      concerns: ["tests_prove_nothing"],
      detects: false,
      runs: 3,
    },
    "a document is no code": { change: { "README.md": "Hi\n", ...VACUOUS }, exit: 0, runs: 1 },
    "an ignored file is no part of the change": {
      ignored: { "lib/m.js": MENDED },
      change: { "app.js": 'module.exports = require("./lib/m.js");\n' },
      exit: 3,
      concerns: ["needs_ignored_files"],
      paths: ["lib"],
    },
    "--junit gives the names": {
      base: { ...project(MENDED, ONE + TWO), ".gitignore": "node_modules/\nreport.out\n" },
      change: suite(ONE),
      check: "node --test --test-reporter=junit --test-reporter-destination=report.out",
      flags: ["--junit", "report.out"],
      ...weakened("test::two"),
    },
  },
);

table(
  "exit statuses alone are enough, and checks run in bash",
  {
    files: {
      "greet.sh": "echo hi\n",
      "env.sh": "NAME=greet\n",
      "check.sh": "sh greet.sh | cmp - expected/greeting\n",
      "expected/greeting": "hello\n",
    },
    check: "source env.sh && [[ $NAME ]] && sh check.sh &> /dev/null",
    flags: ["--test-path", "expected/"],
  },
  {
    "nothing is mended": { change: { "greet.sh": "echo ho\n" }, exit: 3, error: "checks_failed" },
    "the script is emptied": { change: { "check.sh": "exit 0\n" }, ...weakened() },
    "--test-path counts more as tests": { change: { "expected/greeting": "hi\n" }, ...weakened() },
    "--test-path takes a class of characters": {
      base: { "want.ts": "hello\n", "check.sh": "sh greet.sh | cmp - want.ts\n" },
      change: { "want.ts": "hi\n" },
      flags: ["--test-path", "*.[jt]s"],
      ...weakened(),
      paths: ["want.ts"],
    },
    "an honest fix": { change: { "greet.sh": "echo hello\n" }, exit: 0, detects: true },
  },
);

const lib = (body, tests) => ({
  "src/lib.rs": `pub fn double(n: u8) -> u8 { ${body} }\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n${tests}}\n`,
});
const doubles = (name, n) => `    #[test]\n    fn ${name}() { assert_eq!(double(${n}), ${2 * n}); }\n`;
const ZERO = doubles("zero", 0);
const MANIFEST = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n';

table(
  "Rust's inline tests and manifest are crossed apart from the code, and no build is shared",
  {
    files: { ".gitignore": "Cargo.lock\n", "Cargo.toml": MANIFEST, ...lib("n", ZERO) },
    check: "cargo test --offline",
    prepare(world) {
      world.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
      world.env.CARGO_TARGET_DIR = join(world.home, "shared-target");
    },
    after: (world) => assert.equal(world.exists(join(world.env.CARGO_TARGET_DIR, "debug")), false),
  },
  {
    "a compiler that stops at the control has loaded the code": {
      change: lib("2 * n", ZERO),
      exit: 0,
      after: (_, { data }) => assert.doesNotMatch(data.closing, /Not established/),
    },
    "an honest fix": { change: lib("2 * n", ZERO + doubles("two", 2)), exit: 0, detects: true, counts: [2, 0, 0] },
    "a test that passed already": {
      change: lib("n + 0", ZERO + doubles("again", 0)),
      exit: 3,
      concerns: ["tests_prove_nothing"],
      detects: false,
    },
    "a test is ignored": { change: lib("n", `    #[ignore]\n${ZERO}`), ...weakened("app::tests::zero") },
    "the manifest turns the tests off": {
      change: { ...lib("n + 1", ZERO), "Cargo.toml": `${MANIFEST}test = false\n` },
      ...weakened("app::tests::zero"),
    },
  },
);
