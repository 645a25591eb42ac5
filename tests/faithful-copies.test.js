// Through `check` and `init`: a copy behaves as the checkout does, runs its own code, and harms nothing of the user's.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BROKEN, HEAD, MENDED, ONE, project, TWO } from "./support/doubling.js";
import { runBehind, withoutNamespaces } from "./support/namespaces.js";
import { table } from "./support/table.js";
import { createWorld, isAlive, stagedExecutable } from "./support/world.js";

const GREEN = project(MENDED, ONE + TWO);
const TOUCH = { "app.js": `${MENDED}// Looked at.\n` };
const BREAK = { "app.js": BROKEN };
const FAILS = { exit: 3, error: "checks_failed" };
const AKF = ["--allow-known-failures"];
const suite = (text) => ({ "test/app.test.js": HEAD + text });
const loading = (path) => ({ "test/app.test.js": HEAD.replace("../app.js", path) + ONE + TWO });
const says =
  (...patterns) =>
  (_, { data }) => {
    for (const pattern of patterns) assert.match(data.markdown, pattern);
  };
const link = (world, target, path) => {
  mkdirSync(join(path, ".."), { recursive: true });
  symlinkSync(target, path);
  return world;
};

const CATALOGUES = Object.fromEntries(["de", "fr", "it", "pl"].map((name) => [`locale/${name}/app.mo`, "\0"]));
const TRANSLATED = suite(`require("../_version.js");\n${ONE}
test("two", { skip: !require("fs").existsSync("locale/de/app.mo") }, () => equal(app.double(2), 4));\n`);
table(
  "ignored files are found by experiment",
  {
    files: { ...GREEN, ...TRANSLATED, ".gitignore": "*.mo\n_version.js\nnotes.txt\n.env\n", ...CATALOGUES },
    check: "test ! -e .env && node --test",
    prepare(world) {
      for (const name of ["_version.js", "notes.txt", ".env"]) world.write(name, "// 1.2.3\n");
    },
  },
  {
    "a break is seen by the tests that would skip, and the files are named": {
      change: BREAK,
      flags: AKF,
      ...FAILS,
      counts: [1, 1, 0],
      after(_, { data }) {
        assert.match(data.copies[0], /need: \*\.mo, _version\.js\.$/);
        assert.deepEqual(data.checks[0].base_counts, { passed: 2, failed: 0, skipped: 0 });
      },
    },
    "the search is paid once": { change: TOUCH, exit: 0, counts: [2, 0, 0], runs: 1 },
    "another check gets them with no search": { change: TOUCH, check: "node --test", exit: 0, runs: 3 },
  },
);

table(
  "a second try",
  { files: GREEN, check: "node --test" },
  {
    "that skips the failed test has not passed": {
      base: suite(`${ONE}const fs = require("fs"), mark = process.env.HOME + "/failed";
test("two", { skip: app.double(2) !== 4 && fs.existsSync(mark) }, () => {
  if (app.double(2) !== 4) fs.writeFileSync(mark, "");
  equal(app.double(2), 4);
});\n`),
      change: BREAK,
      ...FAILS,
      counts: [1, 1, 0],
    },
  },
);

table(
  "a set-up that keeps a record of its build among the dependencies, as uv does",
  {
    files: { ...GREEN, ...loading("../dist/app.js"), ".gitignore": "dist/\nnode_modules/\n", "build.cfg": "" },
    check: "node --test",
    flags: [
      "--setup",
      'test -n "$(find node_modules/built -newer build.cfg)" || { mkdir -p dist node_modules; cp app.js dist/; touch node_modules/built; }',
    ],
  },
  {
    "builds for each tree": {
      change: BREAK,
      ...FAILS,
      after: (_, { data }) => assert.deepEqual(data.checks[0].base_counts, { passed: 2, failed: 0, skipped: 0 }),
    },
  },
);

const needing = (path) => suite(`require("fs").readFileSync("${path}");\n${ONE}${TWO}`);
const BUILD = "mkdir -p dist && cp app.js dist/";
table(
  "what a copy never gets by itself",
  {
    files: { ...GREEN, ".gitignore": ".env\nconfig.json\n*.conf\ndist/\nout/\n*.bin\n" },
    check: "node --test",
    flags: AKF,
  },
  {
    "a secret by its name": {
      base: needing(".env"),
      ignored: { ".env": "A=1\n" },
      change: BREAK,
      exit: 3,
      error: "check_broken",
      after: says(/ENOENT/, /\.env \(may hold secrets/),
    },
    "a secret by its content": {
      base: needing("config.json"),
      ignored: { "config.json": { name: "app", api_key: "abcd1234" } },
      change: BREAK,
      exit: 3,
      error: "check_broken",
      after: says(/config\.json \(may hold secrets/),
    },
    "a secret under a name and a key that no list has": {
      base: needing("db.conf"),
      ignored: { "db.conf": "pass = hunter2222\n" },
      change: BREAK,
      exit: 3,
      error: "check_broken",
      after: says(/db\.conf \(may hold secrets/),
    },
    "but settings whose values the repository has are no secret": {
      base: { ...needing("app.conf"), "README.md": "The mode is `verbose2` or `production`.\n" },
      ignored: { "app.conf": "mode = verbose2\nstage = production\nversion = 1.2.3-beta.14\n" },
      change: TOUCH,
      exit: 0,
      counts: [2, 0, 0],
    },
    ".worktreeinclude brings it": {
      base: { ...needing(".env"), ".worktreeinclude": ".env\n" },
      ignored: { ".env": "A=1\n" },
      change: TOUCH,
      exit: 0,
      counts: [2, 0, 0],
    },
    "a large file": {
      base: needing("model.bin"),
      ignored: { "model.bin": Buffer.alloc(17 << 20) },
      change: TOUCH,
      exit: 3,
      error: "check_broken",
      after: says(/model\.bin \(too large/),
    },
    "a stale build": {
      base: loading("../dist/app.js"),
      ignored: { "dist/app.js": MENDED },
      change: BREAK,
      exit: 3,
      error: "check_broken",
      after: says(/Cannot find module/, /dist \(built from other code/),
    },
    "a stale bundle, whose name is no source's": {
      base: loading("../out/bundle.js"),
      ignored: { "out/bundle.js": MENDED },
      change: BREAK,
      exit: 3,
      error: "check_broken",
      after: says(/out \(built from other code/),
    },
    "the set-up builds each tree's own": {
      base: loading("../dist/app.js"),
      ignored: { "dist/app.js": MENDED },
      flags: ["--setup", BUILD],
      change: BREAK,
      ...FAILS,
      counts: [1, 1, 0],
    },
    "a truly red suite stays usable beside a secret": {
      base: suite(`${ONE}${TWO}test("old", () => equal(1, 2));\n`),
      ignored: { ".env": "A=1\n" },
      change: TOUCH,
      exit: 0,
      concerns: ["known_failures: old"],
    },
    "a suite that cannot load is mended, beside a secret": {
      base: { "app.js": "throw new Error('unfinished');\n" },
      ignored: { ".env": "A=1\n" },
      change: { "app.js": MENDED },
      exit: 0,
      detects: true,
    },
  },
);

table(
  "paths that lead out of the project, and back, with no mount namespace",
  {
    files: GREEN,
    folder: "home/work/project",
    check: "node --test",
    prepare(world) {
      runBehind(world, withoutNamespaces());
      for (const name of ["shared", "store"]) world.write(`../${name}/four.js`, "module.exports = 4;\n");
      symlinkSync("../store", join(world.project, "store"));
      link(world, world.project, join(world.root, "alias"));
      // As `yarn link` leaves it.
      link(world, world.project, join(world.home, ".config/yarn/link/linked"));
      link(world, "../../../.config/yarn/link/linked", join(world.project, "node_modules/linked"));
      link(world, join(world.root, "alias"), join(world.project, "node_modules/aliased"));
      link(world, "project", join(world.project, "../current"));
      world.git("worktree", "add", "-q", "--detach", join(world.root, "second"));
      link(world, join(world.root, "second"), join(world.project, "node_modules/second"));
    },
  },
  {
    "../shared and a committed link are reached, under no dot folder": {
      base: suite(`require("../../shared/four.js");\n${TWO.replace("4", 'require("../store/four.js")')}`),
      check: 'case "$PWD" in */.*) exit 9;; esac; node --test',
      change: TOUCH,
      exit: 0,
      counts: [1, 0, 0],
      after: (world) => assert.equal(world.exists(join(world.home, "pi-worktrees")), false),
    },
    // The checkout holds the break, so the base passes only if it runs its own code.
    ...Object.fromEntries(
      ["linked/app.js", "aliased/app.js", "second/app.js", "../../current/app.js", "../../project/app.js"].map(
        (path) => [
          `${path} is the copy's`,
          { base: loading(path), change: BREAK, flags: AKF, ...FAILS, counts: [1, 1, 0] },
        ],
      ),
    ),
    "NODE_PATH names the checkout through a link": {
      base: loading("app.js"),
      before: (world) => Object.assign(world.env, { NODE_PATH: join(world.root, "alias") }),
      change: BREAK,
      flags: AKF,
      ...FAILS,
    },
  },
);

const DAEMON = `const options = { detached: true, stdio: "ignore", cwd: "/", env: {}, argv0: "server" };
const daemon = require("child_process").spawn("/bin/sleep", ["600"], options);
daemon.unref();
console.log(String(daemon.pid));
`;
const TSC = join(import.meta.dirname, "../node_modules/.bin/tsc");
table(
  "every pass has a control",
  { files: GREEN, check: "node --test" },
  {
    "tests that load an installed copy are blind, and it is named": {
      base: loading("app/app.js"),
      ignored: { "node_modules/app/app.js": MENDED },
      change: BREAK,
      exit: 3,
      concerns: ["checks_blind"],
      paths: ["app.js"],
      after: says(/installed copy, node_modules\/app\/app\.js/),
    },
    "a linter that rejects the broken file is not the tests noticing": {
      base: { "other.js": "exports.a = 1;\n" },
      change: { "other.js": "exports.a = 2;\n" },
      flags: ["--check", "grep -q exports other.js"],
      exit: 3,
      concerns: ["checks_blind"],
    },
    "--no-experiments turns it off": { change: { "other.js": "" }, flags: ["--no-experiments"], exit: 0, runs: 1 },
    "a type test that tsc rejects on the base": {
      base: { "size.ts": "export type Size = 1;\n", "tsconfig.json": { compilerOptions: { noEmit: true, types: [] } } },
      change: {
        "size.ts": "export type Size = 1 | 2;\n",
        "size.test-d.ts": 'import type { Size } from "./size";\nexport const two: Size = 2;\n',
      },
      flags: ["--check", TSC],
      exit: 0,
      detects: true,
    },
    "a daemon that renames and detaches itself has ended before the next check": {
      base: { "daemon.cjs": DAEMON },
      check: `for pid in $(cat "$HOME/daemons"); do kill -0 $pid && echo $pid >> "$HOME/survivors"; done
        node daemon.cjs | cat >> "$HOME/daemons"; node --test`,
      change: TOUCH,
      exit: 0,
      after(world) {
        const pids = world.read(join(world.home, "daemons")).trim().split("\n");
        assert.deepEqual([pids.length, pids.filter(isAlive)], [3, []]);
        assert.equal(world.exists(join(world.home, "survivors")), false);
      },
    },
    "a check that mends the code has not passed on this tree": {
      base: { "mended.txt": MENDED },
      check: "cp mended.txt app.js && node --test",
      change: BREAK,
      ...FAILS,
      after: says(/app\.js/),
    },
  },
);

test("a set-up that fails in a copy shows its output", async (t) => {
  const world = await createWorld(t, { unused: [] }, { files: GREEN });
  world.write("app.js", BROKEN);
  const { error } = await world.json(["check", "--setup", "echo NO-$((6 * 7)) >&2; exit 1"]);
  assert.deepEqual([error.code, /NO-42/.test(error.message)], ["setup_failed", true]);
});

test("a check in a copy cannot write to the checkout or an active environment, and ordinary work goes on", async (t) => {
  const files = { "app.txt": "one\n", "kept.txt": "kept\n" };
  const world = await createWorld(t, { unused: [] }, { files, folder: "home/project" });
  const environment = join(world.home, ".cache/environments/app");
  world.write(join(environment, "pyvenv.cfg"), "");
  world.write("app.txt", "two\n");
  const [project, active] = ['"$HOME/project"', '"$HOME/.cache/environments/app"'];
  const allowed = [
    'made=$(mktemp) && mv "$made" moved && rm moved',
    "mkdir -p ~/.npm/_logs ~/.cache/pip/http && touch ~/.npm/_logs/1",
    'touch "$VIRTUAL_ENV/installed"',
    "echo > /dev/null && git status && git tag mine",
  ];
  const denied = [
    `echo x >> ${project}/kept.txt`,
    `rm ${project}/kept.txt`,
    `touch ${project}/new`,
    `git -C ${project} tag theirs`,
    `touch ${active}/installed`,
  ];
  const script = [...allowed.map((it) => `(${it})`), ...denied.map((it) => `! (${it})`)];
  const check = script.map((it, index) => `${it} || exit ${index + 10}`).join("\n");
  const env = { ...world.env, VIRTUAL_ENV: environment };
  const tryAs = (executable, user) => {
    for (const words of [[], withoutNamespaces(user)]) {
      const [program, ...args] = [...words, executable, "check", "--no-experiments", "--check", check];
      const { status, stdout, stderr } = spawnSync(program, args, {
        cwd: world.project,
        env,
        encoding: "utf8",
        ...user,
      });
      assert.equal(status, 0, `${words[0]} ${user.uid}\n${stdout}${stderr}`);
      for (const made of [".npm", ".cache/pip"]) rmSync(join(world.home, made), { recursive: true });
    }
  };
  tryAs(stagedExecutable, {});
  if (process.getuid() === 0) {
    const executable = join(world.root, "executable");
    copyFileSync(stagedExecutable, executable);
    execFileSync("chown", ["-R", "65534:65534", world.root]);
    tryAs(executable, { uid: 65534, gid: 65534 });
  }
  assert.deepEqual([world.read("kept.txt"), readdirSync(environment)], ["kept\n", ["pyvenv.cfg"]]);
});

test("init compares the counts in a copy, and mends the set-up or says what to do", async (t) => {
  const init = async (files) => {
    const world = await createWorld(
      t,
      { unused: [] },
      { files: { ...GREEN, ".gitignore": "dist/\n.env\n", ...files } },
    );
    const { code, stdout, stderr } = await world.cli(["init", "--yes"]);
    assert.equal(code, 0, stderr);
    return stdout;
  };
  const scripts = { test: "node --test", build: BUILD };
  const built = await init({ ...loading("../dist/app.js"), "dist/app.js": MENDED, "package.json": { scripts } });
  assert.match(built, /"setup": "npm run build"[\s\S]*same in a copy after `npm run build`/);
  const skipping = 'test("two", { skip: !require("fs").existsSync(".env") }, () => {});\n';
  const lacking = await init({ ...suite(ONE + skipping), ".env": "" });
  assert.match(lacking, /2 passed[\s\S]*warning: In a copy.*1 passed, 1 skipped[\s\S]*\.env \(may hold secrets/);
});

test("packages that the base tracks and the change ignores are in every copy", async (t) => {
  const files = { ...project(BROKEN, ONE), ".gitignore": "", "node_modules/dep/index.js": "" };
  const world = await createWorld(t, { unused: [] }, { files });
  world.git("rm", "-rq", "--cached", "node_modules");
  for (const [path, text] of Object.entries(GREEN)) world.write(path, text);
  const check = 'ls node_modules/dep >> "$HOME/seen" 2>&1; node --test';
  assert.equal((await world.ok(["check", "--check", check])).evidence.tests_detect_change, true);
  const seen = world.read(join(world.home, "seen")).trimEnd().split("\n");
  assert.deepEqual([new Set(seen), seen.length > 3], [new Set(["index.js"]), true]);
});
