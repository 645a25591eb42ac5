// `init` writes only what it saw run, and `doctor` says "ready" only of checks that can.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createCheckWorld, PROJECT, testsOf } from "./support/check.js";

const FILE = ".pi-tmux-agents.json";
const workflow = (...steps) =>
  `\ufeffon: pull_request\r\njobs:\r\n  ci:\r\n    steps:\r\n${steps.map((step) => `      - ${step}\r\n`).join("")}`;
const scripts = (all, more) => ({ ...PROJECT, "package.json": { scripts: all, ...more } });

test("a check or a set-up that cannot run is not written", async (t) => {
  const files = scripts(
    { lint: "no-such-linter", test: "node --test" },
    { devDependencies: { absent: "file:../absent.tgz" } },
  );
  const world = await createCheckWorld(t, files);
  const { stdout } = await world.cli(["init", "--yes"]);
  const { checks, setup } = JSON.parse(world.read(FILE));
  assert.deepEqual([checks, setup], [["npm test"], undefined]);
  assert.match(stdout, /Left out `npm run lint`: it [\s\S]*no-such-linter/);
  assert.match(stdout, /`npm install --no-package-lock`, so that is left out/);
  assert.equal((await world.ok(["doctor"])).ready, true);
});

test("with no test that runs, nothing is written, though a linter does", async (t) => {
  const world = await createCheckWorld(t, scripts({ lint: "true", test: "no-such-runner" }));
  const { code, error } = await world.json(["init", "--yes"]);
  assert.deepEqual([code, error.code, world.exists(FILE)], [2, "check_broken", false]);
  assert.match(error.message, /no-such-runner/);
});

test("where the set-up fails, a check that comes to no test is not written, and a red one is", async (t) => {
  const absent = { devDependencies: { absent: "file:../absent.tgz" } };
  const world = await createCheckWorld(t, scripts({ test: "echo Refusing to start; exit 1" }, absent));
  const { error } = await world.json(["init", "--yes"]);
  assert.deepEqual([error.code, world.exists(FILE)], ["check_broken", false]);
  assert.match(error.hint, /^Get `npm install --no-package-lock` to work/);
  world.write("package.json", JSON.stringify({ scripts: { test: "node --test" }, ...absent }));
  world.write("test/red.test.js", 'require("node:test").test("red", () => { throw new Error("no"); });\n');
  assert.match((await world.cli(["init", "--yes"])).stdout, /Left out `npm install --no-package-lock`[\s\S]*absent/);
  assert.deepEqual(JSON.parse(world.read(FILE)), { version: 1, checks: ["npm test"] });
});

test("in a fresh clone the set-up is seen to work in a copy, and doctor is not ready until it has run here", async (t) => {
  const world = await createCheckWorld(t, {
    ...scripts({ test: "runner" }, { devDependencies: { runner: "file:runner" } }),
    ".gitignore": "node_modules/\n",
    ".npmrc": "offline=true\naudit=false\n",
    "runner/package.json": { name: "runner", version: "1.0.0", bin: "run.sh" },
    "runner/run.sh": "#!/bin/sh\nnode --test\n",
  });
  world.git("update-index", "--chmod=+x", "runner/run.sh");
  world.git("commit", "-qm", "Mode");
  world.git("checkout", "-q", ".");
  const install = "npm install --no-package-lock";
  assert.match((await world.cli(["init", "--yes"])).stdout, new RegExp(`Next: ${install}, and then`));
  assert.deepEqual(JSON.parse(world.read(FILE)), { version: 1, checks: ["npm test"], setup: install });
  const { code, data, error } = await world.json(["doctor"]);
  assert.deepEqual([code, data.ready, error.hint.includes(install)], [1, false, true]);
  await world.spawn("sh", ["-c", install]).done;
  assert.match((await world.cli(["doctor"])).stdout, /`npm test` passed \(2 passed\)[\s\S]*Ready to run\.\n$/);
});

test("an environment that git does not ignore is named before it is taken for a change", async (t) => {
  const world = await createCheckWorld(t);
  world.edit({ "env/pyvenv.cfg": "", "env/lib/a.dist-info/RECORD": "", "notes/RECORD": "" });
  const warning = /Git does not ignore env\/, so/;
  assert.match((await world.cli(["init", "--yes"])).stderr, warning);
  assert.match((await world.cli(["check"])).stderr, warning);
  assert.match((await world.cli(["review", "--dry-run"])).stderr, warning);
  world.write(".gitignore", "env/\n");
  assert.doesNotMatch((await world.cli(["check"])).stderr, /does not ignore/);
});

test("the linters of CI are added if they pass and rewrite nothing, and the others are named", async (t) => {
  const world = await createCheckWorld(t, {
    ...scripts({ test: "node --test", "check:types": "sh scripts/tsc", format: "echo >> app.js", style: "exit 7" }),
    "scripts/tsc": "node --check app.js\n",
    ".github/workflows/ci.yaml": workflow(
      "run: npm install -g eslint && npm run check:types && npm test",
      "run: npm run format",
      "run: npm run style",
      "run: no-such-lint .",
      "uses: astral-sh/ruff-action@v3",
      "run: npx knip",
    ),
  });
  assert.match((await world.cli(["init"])).stderr, /npm run check:types/);
  const { checks, left_out } = await world.ok(["init", "--yes"]);
  assert.deepEqual(checks, ["npm test", "npm run check:types"]);
  assert.deepEqual(
    left_out.map(({ command, why }) => [command, why.match(/action|not known|rewrites|7|127/)?.[0]]),
    [
      ["astral-sh/ruff-action", "action"],
      ["npx knip", "not known"],
      ["npm run format", "rewrites"],
      ["npm run style", "7"],
      ["no-such-lint .", "127"],
    ],
  );
  assert.equal(world.git("status", "--porcelain"), `?? ${FILE}`);
});

test("doctor is ready for a red test, not for a suite that cannot load, and changes no file", async (t) => {
  const world = await createCheckWorld(t, { ...PROJECT, "red.test.js": testsOf({ red: "false" }) });
  const doctor = async (file) => {
    world.write(FILE, { version: 1, ...file });
    await world.ok(["init", "--yes"]);
    const { code, data } = await world.json(["doctor"]);
    return [code, data.ready];
  };
  assert.deepEqual(await doctor({ checks: ["echo >> app.js; node --test"] }), [0, true]);
  assert.equal(world.git("status", "--porcelain"), `?? ${FILE}`);
  assert.deepEqual(await doctor({ checks: ["node -r absent --test"] }), [0, false]);
  assert.doesNotMatch((await world.cli(["doctor"])).stdout, /ready/i);
  assert.deepEqual(await doctor({ checks: ["true"], setup: "no-such-installer" }), [0, false]);
  assert.deepEqual(await doctor({ checks: ["true"], setup: "no-such-installer", worktree: true }), [1, false]);
  assert.deepEqual(await doctor({ checks: ["no-such-runner"] }), [1, false]);
});
