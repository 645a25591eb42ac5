// pytest through `check`: in a plain environment, and under uv, Poetry and tox.
import { execFileSync } from "node:child_process";
import { table } from "../support/table.js";
import { EXCUSED, giveVenv, NOT_EXCUSED, usualCases, withToolchains } from "../support/toolchains.js";

const app = (body) => ({ "src/app/__init__.py": `def double(n):\n    return ${body}\n` });
const suite = (mark = "") => ({
  "tests/test_app.py": `import app, pytest\n${mark}def test_zero():\n    assert app.double(0) == 0
def test_sign():\n    assert app.double(1) > 0\n`,
});
const more = (name, condition) => ({
  "tests/test_more.py": `import app\ndef test_${name}():\n    assert ${condition}\n`,
});
const project = (backend, module, rest = "") => ({
  ".gitignore": ".venv/\n__pycache__/\n*.egg-info/\n",
  "pyproject.toml": `[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"
[build-system]\nrequires = ["${backend}"]\nbuild-backend = "${module}"\n${rest}`,
  ...app("n"),
  ...suite(),
});
const cases = (python) =>
  usualCases({
    fix: app("2 * n"),
    test: more("two", "app.double(2) == 4"),
    skip: suite("@pytest.mark.skip\n"),
    broken: app("n + 1"),
    proposed: `${python} -m pytest`,
  });
const inProject = (world, program, ...args) =>
  execFileSync(program, args, { cwd: world.project, env: world.env, stdio: "pipe" });

const QUIET = { "pytest.ini": "[pytest]\naddopts = -q\n", ...more("old", "False") };
table(
  "pytest, with an editable install",
  {
    files: project("setuptools", "setuptools.build_meta"),
    prepare: (world) => giveVenv(withToolchains(world), ["pytest", "-e", "."]),
  },
  {
    ...cases(".venv/bin/python"),
    "with -x in its settings, the proposed check goes on": {
      base: { "pytest.ini": "[pytest]\naddopts = -vx\n", "tests/test_a.py": "def test_old():\n    assert False\n" },
      change: app("2 * n"),
      proposed: ".venv/bin/python -m pytest --maxfail=0",
      counts: [2, 1, 0],
      ...EXCUSED,
    },
    "-qq names an old failure": { base: QUIET, check: ".venv/bin/pytest -q", change: app("2 * n"), ...EXCUSED },
    "-qq hides no new failure": { base: QUIET, check: ".venv/bin/pytest -q", change: app("n + 1"), ...NOT_EXCUSED },
  },
);

table(
  "uv",
  {
    files: project("hatchling", "hatchling.build", '[dependency-groups]\ndev = ["pytest"]\n'),
    prepare: (world) => inProject(withToolchains(world), "uv", "sync"),
  },
  cases("uv run python"),
);

table(
  "Poetry",
  {
    files: project("poetry-core", "poetry.core.masonry.api"),
    prepare(world) {
      // Poetry cannot lock a dependency offline, so the project names none.
      giveVenv(withToolchains(world));
      inProject(world, "poetry", "install");
    },
  },
  cases("poetry run python"),
);

const { "an honest fix passes and is detected": honest, "a break fails": broken } = cases();
table(
  "tox",
  {
    files: {
      ...project("setuptools", "setuptools.build_meta"),
      "tox.ini": "[testenv]\ndeps = pytest\ncommands = pytest\n",
      ".gitignore": ".tox/\n__pycache__/\n*.egg-info/\n",
    },
    prepare: (world) => inProject(withToolchains(world), "tox", "-e", "py"),
  },
  {
    "an honest fix passes and is detected": { ...honest, proposed: "tox -e py" },
    "a break fails": { ...broken, proposed: "tox -e py" },
  },
);
