// Each installed tool does its job on a small project, offline and in an empty home.
import assert from "node:assert/strict";
import { test } from "node:test";
import { giveNodeModules, giveVenv, withToolchains } from "../support/toolchains.js";
import { createWorld } from "../support/world.js";

const python = (backend, module) => ({
  "pyproject.toml": `[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"
[dependency-groups]\ndev = ["pytest"]\n[build-system]\nrequires = ["${backend}"]\nbuild-backend = "${module}"\n`,
  "src/app/__init__.py": "TWO = 2\n",
  "tests/test_app.py": "import app\ndef test_two():\n    assert app.TWO == 2\n",
});
const node = (runner, head = "") => ({
  "package.json": { name: "app", scripts: { test: runner } },
  "test/app.test.js": `${head}it("two", () => {});\n`,
});
const NODE_TEST = node("node --test", 'const { it } = require("node:test");\n');
const HOOK = "{ id: say, name: say, entry: echo HOOK-RAN, language: system, verbose: true }";

const CASES = {
  pytest: {
    files: python("setuptools", "setuptools.build_meta"),
    give: (world) => giveVenv(world, ["pytest", "-e", "."]),
    command: ".venv/bin/pytest && PYTHONPATH=src pytest",
    shows: /1 passed[\s\S]*1 passed/,
  },
  uv: { files: python("hatchling", "hatchling.build"), command: "uv run pytest", shows: /1 passed/ },
  Poetry: {
    files: python("poetry-core", "poetry.core.masonry.api"),
    give(world) {
      // Poetry cannot lock a dependency offline, so the project names none.
      world.write("pyproject.toml", world.read("pyproject.toml").replace('"pytest"', ""));
      giveVenv(world);
    },
    command: "poetry install && poetry run pytest",
    shows: /1 passed/,
  },
  Go: {
    files: {
      "go.mod": "module app\n\ngo 1.19\n",
      "app_test.go": 'package app\n\nimport "testing"\n\nfunc TestTwo(t *testing.T) {}\n',
    },
    command: "go test -v ./...",
    shows: /PASS: TestTwo/,
  },
  pnpm: { files: NODE_TEST, command: "pnpm install && pnpm test", shows: /pass 1/ },
  "Yarn 1": { files: NODE_TEST, command: "yarn install --offline && yarn test", shows: /yarn run v1[\s\S]*pass 1/ },
  "Yarn 4": {
    files: NODE_TEST,
    command: "yarn4 install --no-immutable && yarn4 test",
    shows: /Yarn 4[\s\S]*pass 1/,
  },
  Jest: {
    files: node("node_modules/.bin/jest"),
    give: (world) => giveNodeModules(world, ["jest"]),
    command: "npm test",
    shows: /Tests: +1 passed/,
  },
  Vitest: {
    files: node("node_modules/.bin/vitest run", 'import { it } from "vitest";\n'),
    give: (world) => giveNodeModules(world, ["vitest"]),
    command: "NO_COLOR=1 npm test",
    shows: /Tests +1 passed/,
  },
  Mocha: {
    files: node("node_modules/.bin/mocha"),
    give: (world) => giveNodeModules(world, ["mocha"]),
    command: "npm test",
    shows: /1 passing/,
  },
  CMake: {
    files: {
      "CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)\nproject(app C)\nenable_testing()
add_executable(two two.c)\nadd_test(NAME two COMMAND two)\n`,
      "two.c": "int main(void) { return 0; }\n",
    },
    command: "cmake -B build && cmake --build build && ctest --test-dir build",
    shows: /100% tests passed/,
  },
  actionlint: {
    files: { ".github/workflows/ci.yml": "on: push\njobs:\n  test:\n    steps:\n      - run: echo\n" },
    command: "! actionlint",
    shows: /"runs-on" section is missing/,
  },
  "pre-commit": {
    files: { ".pre-commit-config.yaml": `repos:\n  - repo: local\n    hooks: [${HOOK}]\n` },
    command: "pre-commit run --all-files",
    shows: /HOOK-RAN/,
  },
};

for (const [tool, { files, give, command, shows }] of Object.entries(CASES)) {
  test(`${tool} runs`, async (t) => {
    const world = withToolchains(await createWorld(t, { main: [] }, { files }));
    give?.(world);
    const { code, stdout, stderr } = await world.spawn("sh", ["-c", command]).done;
    assert.equal(code, 0, stdout + stderr);
    assert.match(stdout + stderr, shows);
  });
}
