// JavaScript's runners and package managers, through `check`.
import { execFileSync } from "node:child_process";
import { table } from "../support/table.js";
import { EXCUSED, giveNodeModules, NOT_EXCUSED, usualCases, withToolchains } from "../support/toolchains.js";

const app = (body, folder = "") => ({ [`${folder}app.js`]: `exports.double = (n) => ${body};\n` });
const manifest = (test, more) => ({ name: "app", version: "1.0.0", scripts: { test }, ...more });
const LOAD = 'const app = require("../app.js"), assert = require("node:assert");\n';
const ZERO = "app.double(0) === 0";

/** A project for a runner, whose `it` is brought in by `head`. `file` gives a file of `[name, condition, mark]` tests. */
function sample(command, head, { folder = "", assert = "assert" } = {}) {
  const line = ([name, condition, mark = ""]) =>
    `it${mark}("${name}", (${assert === "assert" ? "" : "t"}) => { ${assert}(${condition}); });\n`;
  const file = (name, ...tests) => ({ [`${folder}test/${name}.test.js`]: head + LOAD + tests.map(line).join("") });
  const suite = (mark) => file("app", ["zero", ZERO, mark], ["sign", "app.double(1) > 0"]);
  return {
    file,
    old: file("a", ["old", "false"]),
    files: {
      ".gitignore": "node_modules/\ncoverage/\n.yarn/\n",
      [`${folder}package.json`]: manifest(command),
      ...app("n", folder),
      ...suite(),
    },
    cases: (proposed) =>
      usualCases({
        fix: app("2 * n", folder),
        test: file("more", ["two", "app.double(2) === 4"]),
        skip: suite(".skip"),
        broken: app("n + 1", folder),
        proposed,
      }),
  };
}
const given = (name) => (world) => giveNodeModules(withToolchains(world), [name]);
const installed =
  (program, ...args) =>
  (world) =>
    execFileSync(program, ["install", ...args], { cwd: world.project, env: withToolchains(world).env, stdio: "pipe" });
const NODE_TEST = 'const { it } = require("node:test");\n';

/** A runner is told to stop at the first failure by `base`, and `proposed` makes it go on. */
const bailing = (how, base, proposed) => ({
  [`with ${how}, the proposed check goes on and excuses an old failure`]: {
    base,
    change: app("2 * n"),
    proposed,
    counts: [2, 1, 0],
    ...EXCUSED,
  },
  [`with ${how}, a check that stops hides no later break`]: {
    base,
    check: "npm test",
    change: app("n + 1"),
    ...NOT_EXCUSED,
  },
});
/** Jest and Vitest run the largest file first. */
const oldFirst = (project) => project.file("a", ["old", `false${" ".repeat(500)}`]);

const jest = sample("jest", "");
const COVERED = manifest("jest --coverage", { jest: { coverageThreshold: { global: { functions: 100 } } } });
table(
  "Jest",
  { files: jest.files, prepare: given("jest") },
  {
    ...jest.cases("npm test"),
    ...bailing("--bail", { ...oldFirst(jest), "package.json": manifest("jest -i --bail") }, "npm test -- --bail=0"),
    ...bailing(
      "bail in its settings",
      { ...oldFirst(jest), "package.json": manifest("jest -i", { jest: { bail: 1 } }) },
      "npm test -- --bail=0",
    ),
    "a coverage threshold is missed beside an old failure": {
      base: { ...jest.old, "package.json": COVERED },
      change: app("n;\nexports.unused = () => 0"),
      ...NOT_EXCUSED,
    },
  },
);

const bun = sample(undefined, 'const { it } = require("bun:test");\n');
table(
  "Bun",
  { files: { ...bun.files, "bunfig.toml": "" }, prepare: withToolchains },
  { ...bun.cases("bun test"), "an old failure is excused": { base: bun.old, change: app("2 * n"), ...EXCUSED } },
);

const vitest = sample("vitest run", 'import { it } from "vitest";\n');
const IN_TURN = "vitest run --no-file-parallelism";
const BAIL = "export default { test: { bail: 1 } };\n";
const inTurn = (flags = "") => ({ ...oldFirst(vitest), "package.json": manifest(IN_TURN + flags) });
table(
  "Vitest",
  { files: vitest.files, prepare: given("vitest") },
  {
    ...vitest.cases("npm test"),
    ...bailing("--bail", inTurn(" --bail 1"), `npx ${IN_TURN} --bail=0`),
    ...bailing("bail in its settings", { ...inTurn(), "vitest.config.mjs": BAIL }, "npm test -- --bail=0"),
    "it is seen to stop, although its settings are in a file of another name": {
      base: { ...inTurn(" -c ours.mjs"), "ours.mjs": BAIL },
      change: app("n + 1"),
      ...NOT_EXCUSED,
    },
  },
);

const mocha = sample("mocha", "");
const LONG = "long ".repeat(50);
table(
  "Mocha",
  { files: mocha.files, prepare: given("mocha") },
  {
    ...mocha.cases("npm test"),
    "an old failure is excused": { base: mocha.old, change: app("2 * n"), ...EXCUSED },
    ...bailing("--bail", { ...mocha.old, "package.json": manifest("mocha --bail") }, "npm test -- --no-bail"),
    ...bailing("bail in its settings", { ...mocha.old, ".mocharc.json": { bail: true } }, "npm test -- --no-bail"),
    "a broken test shares its first 200 bytes with the old failure": {
      base: mocha.file("a", [`${LONG}old`, "false"], [`${LONG}new`, "app.double(5) === 5"]),
      change: app("2 * n"),
      ...NOT_EXCUSED,
    },
  },
);

const ava = sample("ava", 'const it = require("ava");\n', { assert: "t.true" });
table(
  "AVA",
  { files: ava.files, prepare: given("ava") },
  {
    ...ava.cases("npm test"),
    "an old failure is named": { base: ava.old, change: app("2 * n"), ...EXCUSED },
    "test.failing becomes a real test": {
      base: ava.file("more", ["two", "app.double(2) === 4", ".failing"]),
      change: { ...app("2 * n"), ...ava.file("more", ["two", "app.double(2) === 4"]) },
      exit: 0,
      detects: true,
    },
  },
);

const first = sample("node --test", NODE_TEST, { folder: "packages/first/" });
const later = sample("node --test", NODE_TEST, { folder: "packages/later/" });
const LATER = { ...later.files, "packages/later/package.json": manifest("node --test", { name: "later" }) };
table(
  "a pnpm workspace",
  {
    files: {
      ...first.files,
      "package.json": manifest("pnpm -r test", { name: "top" }),
      "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
      // With two packages, pnpm puts a prefix before each line.
      "packages/later/package.json": manifest("echo Nothing", { name: "later" }),
    },
    prepare: installed("pnpm"),
  },
  {
    ...first.cases("pnpm --no-bail -r test"),
    "an old failure is named behind the prefix": {
      base: { ...LATER, ...first.old },
      check: "pnpm -r --no-bail test",
      change: app("2 * n", "packages/later/"),
      ...EXCUSED,
    },
    "an old failure hides no later package's break, where packages run in turn": {
      base: { ...LATER, ...first.old },
      check: "pnpm -r --workspace-concurrency=1 test",
      change: app("n + 1", "packages/later/"),
      ...NOT_EXCUSED,
    },
    "an old failure does not excuse a later package's break": {
      base: { ...LATER, ...first.old },
      change: app("n + 1", "packages/later/"),
      ...NOT_EXCUSED,
    },
  },
);

table(
  "turbo",
  {
    files: {
      ...first.files,
      ...LATER,
      ...first.old,
      ".gitignore": "node_modules/\n.turbo/\n",
      "package.json": manifest("turbo run test --concurrency=1", {
        name: "top",
        packageManager: "npm@10.0.0",
        workspaces: ["packages/*"],
      }),
      "turbo.json": { tasks: { test: {} } },
    },
    prepare(world) {
      installed("npm")(world);
      giveNodeModules(world, ["turbo"]);
    },
  },
  {
    "the proposed check goes on, and excuses an old failure": {
      change: app("2 * n", "packages/later/"),
      proposed: "npm test -- --continue",
      counts: [4, 1, 0],
      ...EXCUSED,
    },
    "an old failure hides no later package's break": { change: app("n + 1", "packages/later/"), ...NOT_EXCUSED },
    "nor does a check that stops": { check: "npm test", change: app("n + 1", "packages/later/"), ...NOT_EXCUSED },
  },
);

const plain = sample("node --test", NODE_TEST);
table("Yarn 1", { files: plain.files, prepare: installed("yarn", "--offline") }, plain.cases("yarn test"));
table(
  "Yarn 4",
  { files: plain.files, prepare: installed("yarn4", "--no-immutable"), check: "yarn4 test" },
  plain.cases(),
);
