// Real tools in copies, worktrees and the reviewer's shell.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { BROKEN, MENDED, ONE, project, TWO } from "../support/doubling.js";
import { runBehind, withoutNamespaces } from "../support/namespaces.js";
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
} from "../support/runs.js";
import { table } from "../support/table.js";
import { giveVenv, withToolchains } from "../support/toolchains.js";
import { createWorld } from "../support/world.js";

const tool = (world, program, ...args) =>
  execFileSync(program, args, { cwd: world.project, env: world.env, stdio: "pipe", encoding: "utf8" }).trim();
const commit = (world) => {
  world.git("add", "-A");
  world.git("commit", "-qm", "Prepare");
};
const FIX = change(MENDED, "app.js");
const MODULE = "src/app/__init__.py";
const doubling = (body) => `def double(n):\n    return ${body}\n`;
const python = (backend, module, rest = "") => ({
  ".gitignore": ".venv/\n__pycache__/\n*.egg-info/\nbuild/\n",
  "pyproject.toml": `[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"
[build-system]\nrequires = ["${backend}"]\nbuild-backend = "${module}"\n${rest}`,
  [MODULE]: doubling("2 * n"),
  "tests/test_app.py": "import app\ndef test_two():\n    assert app.double(2) == 4\n",
});
const stamps = (folder) =>
  readdirSync(folder, { recursive: true }).map((path) => `${path} ${statSync(join(folder, path)).mtimeMs}`);

for (const isActive of [true, false]) {
  test(`Poetry's own environment, ${isActive ? "active" : "not activated"}, runs each tree's code and is left alone`, async (t) => {
    const implementer = ["n + n", "n", "n * 2"].map((body) => change(doubling(body), MODULE));
    const reviewer = [shell("poetry run python -m pytest -p no:cacheprovider -W error"), reject(), approve()];
    const files = python("poetry-core", "poetry.core.masonry.api");
    const world = withToolchains(await createRunWorld(t, { implementer, reviewer }, { files }));
    runBehind(world, withoutNamespaces());
    tool(world, "poetry", "install");
    const environment = tool(world, "poetry", "env", "info", "--path");
    // Poetry cannot lock a dependency offline.
    tool(world, "uv", "pip", "install", "--python", environment, "pytest");
    const PATH = [join(environment, "bin"), world.env.PATH].join(delimiter);
    Object.assign(world.env, isActive && { VIRTUAL_ENV: environment, PATH });
    const { stdout } = await world.cli(["init", "--yes"]);
    assert.match(stdout, /"setup": "poetry install"[\s\S]*fare the same in a copy/);
    commit(world);
    const before = stamps(join(environment, ".."));
    await world.approved("--worktree");
    assert.match(toolResults(world.model.requestsOf("reviewer")[1]).at(-1), /1 passed/);
    assert.match(told(world.model.requestsOf("implementer")[2]), /assert 2 == 4/);
    assert.deepEqual(stamps(join(environment, "..")), before);
    await world.ok(["land", "--yes"]);
    assert.equal(
      tool(world, "poetry", "run", "python", "-c", "import app; print(app.__file__)"),
      join(world.project, MODULE),
    );
  });
}

table(
  "a package that pip installed as a copy",
  {
    files: python("setuptools", "setuptools.build_meta"),
    prepare: (world) => giveVenv(withToolchains(world), ["pytest", "."]),
  },
  {
    "is named as the cause of blind checks": {
      change: { [MODULE]: doubling("n") },
      exit: 3,
      concerns: ["checks_blind"],
      after: (_, { data }) => assert.match(data.concerns[0].summary, /installed copy, \.venv\S+\/app\/__init__\.py/),
    },
  },
);

test("uv's refreshing of the project's own install needs no ignored file", async (t) => {
  const implementer = [together(bash("touch pyproject.toml; uv run pytest"), change(doubling("n + n"), MODULE))];
  const files = python("hatchling", "hatchling.build", '[dependency-groups]\ndev = ["pytest"]\n');
  const world = withToolchains(await createRunWorld(t, { implementer, reviewer: [approve()] }, { files }));
  tool(world, "uv", "sync");
  commit(world);
  assert.deepEqual((await world.approved("--check", "uv run pytest")).concerns, []);
});

test("Yarn 4's maps and its global cache serve a worktree", async (t) => {
  const files = {
    ...project(`require("dep");\n${BROKEN}`, TWO),
    ".gitignore": ".yarn/\n.pnp.*\n",
    "package.json": { name: "app", scripts: { test: "node --test" }, dependencies: { dep: "file:./dep" } },
    "dep/package.json": { name: "dep", version: "1.0.0" },
    "dep/index.js": "",
  };
  const script = {
    implementer: [change(`require("dep");\n${MENDED}`, "app.js")],
    reviewer: [shell("yarn4 test"), approve()],
  };
  const world = withToolchains(await createRunWorld(t, script, { files }));
  tool(world, "yarn4", "install", "--no-immutable");
  assert.match(world.read(".pnp.cjs"), /\.\.\/home\/\.yarn\/berry\/cache/);
  commit(world);
  const { evidence } = await world.approved("--worktree", "--check", "yarn4 test");
  assert.equal(evidence.tests_detect_change, true);
  assert.match(toolResults(world.model.requestsOf("reviewer")[1]).at(-1), /pass 1/);
});

for (const flags of [[], ["--worktree"]]) {
  test(`pre-commit sees a new file ${flags.length > 0 ? "in a worktree" : "in place"}`, async (t) => {
    const hook = { id: "todo", name: "todo", language: "pygrep", entry: "TODO", files: "txt$" };
    const files = { "app.txt": "one\n", ".pre-commit-config.yaml": { repos: [{ repo: "local", hooks: [hook] }] } };
    const script = { implementer: [change("TODO\n", "new.txt"), change("Done\n", "new.txt")], reviewer: [approve()] };
    const world = withToolchains(await createRunWorld(t, script, { files }));
    await world.approved("--check", "pre-commit run --all-files", ...flags);
    assert.match(told(world.model.requestsOf("implementer")[1]), /new\.txt:1:TODO/);
  });
}

test("git is seen to be asked under tox, which hides variables", async (t) => {
  const commands = `sh -c "! git grep TODO -- '*.txt'"`;
  const tox = `[testenv]\nskip_install = true\nallowlist_externals = sh\ncommands = ${commands}\n`;
  const files = { "app.txt": "one\n", "tox.ini": tox, ".gitignore": ".tox/\n" };
  const script = { implementer: [change("TODO\n", "new.txt"), change("Done\n", "new.txt")], reviewer: [approve()] };
  const world = withToolchains(await createRunWorld(t, script, { files }));
  await world.approved("--check", "tox -e py");
  assert.match(told(world.model.requestsOf("implementer")[1]), /new\.txt:TODO/);
});

test("a make that is up to date has lost no test", async (t) => {
  const rule = "report.xml: app.js\n\tnode --test --test-reporter=junit --test-reporter-destination=$@\n";
  const files = { ...project(BROKEN, ONE + TWO), ".gitignore": "report.xml\n", Makefile: rule };
  const implementer = [write("app.js", MENDED), bash("make"), done()];
  const world = await createRunWorld(t, { implementer, reviewer: [approve()] }, { files });
  const { concerns, approval } = await world.approved("--check", "make", "--junit", "report.xml");
  assert.deepEqual([concerns, JSON.parse(world.read(approval.receipt)).checks[0].counts.passed], [[], 2]);
});

table(
  "C, with no runner",
  {
    files: {
      ".gitignore": "a.out\n",
      "twice.c": "int twice(int n) { return n; }\n",
      "tests/test_zero.c": "int twice(int);\nint main(void) { return twice(0); }\n",
    },
    check: "cc twice.c tests/test_zero.c && ./a.out",
  },
  {
    "a new test that the check never runs proves nothing either way": {
      change: {
        "twice.c": "int twice(int n) { return 2 * n; }\n",
        "tests/test_two.c": "int twice(int);\nint main(void) { return twice(2) != 4; }\n",
      },
      exit: 0,
      after: (_, { data }) => assert.match(data.not_established.join(), /the checks do not run them/),
    },
  },
);

const CHECK_MISE = "mise exec -- sh -c 'test $GREETING = hello' && node --test";
table(
  "mise",
  {
    files: { ...project(BROKEN, TWO), "mise.toml": '[env]\nGREETING = "hello"\n' },
    folder: "home/work/project",
    check: CHECK_MISE,
    change: { "app.js": MENDED },
    prepare: (world) => withToolchains(world).write(join(world.home, ".config/mise/config.toml"), '[env]\nA = "1"\n'),
  },
  {
    "a checkout that is not trusted gives a copy no trust": {
      exit: 3,
      error: "check_broken",
      after: (_, { data }) => assert.match(data.markdown, /run `mise trust` there/),
    },
    "a trusted one does": { before: (world) => tool(world, "mise", "trust"), exit: 0, detects: true },
  },
);

test("mise's trust reaches a worktree and the reviewer's shell, also from a folder above", async (t) => {
  const files = { ...project(BROKEN, TWO), "mise.toml": "", "../mise.toml": '[env]\nGREETING = "hello"\n' };
  const script = { implementer: [FIX], reviewer: [shell(CHECK_MISE), approve()] };
  const world = withToolchains(await createRunWorld(t, script, { files, folder: "home/work/project" }));
  tool(world, "mise", "trust", "--all");
  await world.approved("--worktree", "--check", CHECK_MISE);
  assert.match(toolResults(world.model.requestsOf("reviewer")[1]).at(-1), /pass 1/);
});

test("Python's bytecode of one tree is not taken for another's", async (t) => {
  const tests = (body) => `import unittest, app\nclass T(unittest.TestCase):\n    def test_zero(self): pass\n${body}`;
  const files = { "app.py": "N = 1\n", "test_app.py": tests("") };
  const world = withToolchains(await createWorld(t, { unused: [] }, { files }));
  world.write("app.py", "N = 2\n");
  world.write("test_app.py", tests("    def test_two(self): self.assertEqual(app.N, 2)\n"));
  const env = { PYTHONPYCACHEPREFIX: join(world.home, "bytecode") };
  // One time for every tree, as when they are written within a second.
  const data = await world.ok(["check", "--check", "touch -t 202001010000 app.py; python3 -m unittest"], { env });
  assert.equal(data.evidence.tests_detect_change, true);
});

test("an editable install of the first checkout, active in a second, leads to the copy", async (t) => {
  const files = {
    ".gitignore": ".venv/\n__pycache__/\n",
    "src/app.py": "N = 1\n",
    "test_app.py": "import unittest, app\nclass T(unittest.TestCase):\n    def test_n(self): assert app.N == 1\n",
  };
  const world = withToolchains(await createWorld(t, { unused: [] }, { files }));
  const [environment, cwd] = [join(world.project, ".venv"), join(world.root, "second")];
  execFileSync("python3", ["-m", "venv", "--without-pip", environment], { env: world.env });
  const [version] = readdirSync(join(environment, "lib"));
  world.write(`.venv/lib/${version}/site-packages/app.pth`, `${world.project}/src\n`);
  world.git("worktree", "add", "-q", "-b", "second", cwd);
  world.write(join(cwd, "src/app.py"), "N = 2\n");
  const PATH = [join(environment, "bin"), world.env.PATH].join(delimiter);
  for (const env of [{ PATH, VIRTUAL_ENV: environment }, { PATH }]) {
    const { error } = await world.json(["check", "--check", "python -m unittest", "--allow-known-failures"], {
      cwd,
      env,
    });
    assert.equal(error?.code, "checks_failed");
  }
});
