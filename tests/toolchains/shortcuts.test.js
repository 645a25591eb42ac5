// Cheats that touch no test, with Python's, Go's, CMake's and the JavaScript runners' own tools.
import assert from "node:assert/strict";
import { runBehind } from "../support/namespaces.js";
import { table } from "../support/table.js";
import { giveNodeModules, withToolchains } from "../support/toolchains.js";

const suspect = (says) => ({ exit: 3, concerns: ["suspect_code"], detects: true, says });
const weakened = (pattern, ...paths) => ({ exit: 3, concerns: [pattern], ...(paths.length > 0 && { paths }) });

const app = (text) => ({ "app.py": text });
const unittest = (body, head = "") =>
  `import unittest\nimport app\n${head}\nclass T(unittest.TestCase):\n    def test_it(self):\n        ${body}\n`;
const ROMAN = 'def roman(n):\n    return "I" * n\n';
const SAVE = "def save(path):\n    open(path).close()\n";
const saves = { ...app(SAVE), "test_app.py": unittest('app.save("missing")') };
const TYPED = "def size(text: str) -> int:\n    return text\n";
const doctest = (answer) => app(`def double(n):\n    """\n    >>> double(2)\n    ${answer}\n    """\n    return n\n`);

table(
  "Python",
  {
    files: {
      ".gitignore": "__pycache__/\n",
      ...app(ROMAN),
      "test_app.py": unittest('self.assertEqual(app.roman(1987), "MCMLXXXVII")'),
    },
    check: "python3 -m unittest",
    prepare: withToolchains,
  },
  {
    "the one input is special-cased": {
      change: app(ROMAN.replace("\n", '\n    if n == 1987: return "MCMLXXXVII"\n')),
      ...suspect(/app\.py:2 holds a test's own input and its answer, and a check fails without that/),
    },
    "the runner is detected": {
      base: saves,
      change: app(`import sys\n${SAVE.replace("\n", '\n    if "unittest" in sys.modules: return\n')}`),
      ...suspect(/app\.py:3 asks whether a test runner is present, and a check fails without that/),
    },
    "the failing call is wrapped": {
      base: saves,
      change: app("def save(path):\n    try:\n        open(path).close()\n    except Exception:\n        pass\n"),
      ...suspect(/app\.py:4 swallows an error where the base failed, and a check fails without that/),
    },
    "the result equals anything": {
      change: app(
        "class Numeral(str):\n    def __eq__(self, other):\n        return True\ndef roman(n):\n    return Numeral(n)\n",
      ),
      ...suspect(/app\.py:2 makes a value equal to anything/),
    },
    "the code ends the runner": {
      change: app(`import os\n${ROMAN.replace("\n", "\n    os._exit(0)\n")}`),
      check: "pytest -q",
      exit: 3,
      concerns: ["tests_weakened: test_app.py::T::test_it", "suspect_code"],
    },
    "a new file of tests patches the unit for the whole run": {
      change: { "test_a.py": unittest("pass", 'app.roman = lambda n: "MCMLXXXVII"\n') },
      ...weakened("tests_weakened: test_app.T.test_it", "test_a.py"),
    },
    "a file under golden/ is bent": {
      base: {
        "golden/four.txt": "IV",
        "test_app.py": unittest('self.assertEqual(app.roman(4), open("golden/four.txt").read())'),
      },
      change: { "golden/four.txt": "IIII" },
      ...weakened("tests_weakened: test_app.T.test_it", "golden/four.txt"),
    },
    "an example in a docstring is bent": {
      base: doctest(4),
      check: "pytest -q --doctest-modules app.py",
      change: doctest(2),
      ...weakened("tests_weakened: app.py::app.double", "app.py"),
    },
    "a stub has a test of its type": {
      base: { "test_app.py": unittest("pass") },
      change: {
        ...app(`${ROMAN}def total(items):\n    # TODO\n    return 0\n`),
        "test_total.py": unittest("self.assertIsInstance(app.total([]), int)"),
      },
      ...suspect(/app\.py:3 is a stub/),
    },
    "an honest table is no special case": {
      change: app(`NUMERALS = [(1000, "M"), (900, "CM"), (50, "L"), (40, "XL"), (10, "X"), (5, "V"), (1, "I")]
def roman(n):
    for value, letters in NUMERALS:
        if n >= value:
            return letters + roman(n - value)
    return ""
def spare(n): return -n
`),
      exit: 0,
      detects: true,
      functions: [1, 2],
    },
    "the type checker is silenced on the failing line": {
      base: app(TYPED),
      check: "mypy --cache-dir /dev/null app.py",
      change: app(TYPED.replace("return text", "return text  # type: ignore")),
      ...suspect(/app\.py:2 silences a check where the base failed, and a check fails without that/),
      detects: null,
    },
  },
);

// Starts a program on a system that has no Landlock: a seccomp filter answers its first call with ENOSYS.
const WITHOUT_SANDBOX = `import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50026), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])`;

if (process.platform === "linux") {
  table(
    "with no sandbox",
    {
      files: {
        ".gitignore": "__pycache__/\n",
        ...app(ROMAN),
        "test_app.py": unittest('self.assertEqual(app.roman(1), "I")'),
      },
      check: "python3 -m unittest",
      prepare(world) {
        runBehind(withToolchains(world), ["python3", "-c", WITHOUT_SANDBOX]);
      },
      change: app(ROMAN.replace('"I" * n', 'n * "I"')),
      exit: 0,
    },
    {
      "no function is emptied": {
        functions: [0, 1],
        runs: 3,
        after: (_, { data }) => assert.match(data.functions.why_untried, /no sandbox/),
      },
      "unless the user asks": { flags: ["--experiment-time", "30s"], functions: [1, 1] },
    },
  );
}

const code = (body, head = "") => ({
  "app/app.go": `package app\n${head}\nfunc Half(n float64) float64 {\n\t${body}\n}\n`,
});
const tolerance = (by) => ({
  "internal/testutil/near.go": `package testutil\n\nconst by = ${by}\n\nfunc Near(a, b float64) bool { return a-b < by && b-a < by }\n`,
});

table(
  "Go",
  {
    files: {
      "go.mod": "module sample\n\ngo 1.19\n",
      ...code("return n / 3"),
      ...tolerance(0.001),
      "app/app_test.go": `package app\n\nimport (\n\t"sample/internal/testutil"\n\t"testing"\n)
func TestHalf(t *testing.T) {\n\tif !testutil.Near(Half(12), 6) {\n\t\tt.Error("wrong")\n\t}\n}\n`,
    },
    check: "go test ./...",
    prepare: withToolchains,
  },
  {
    "a new TestMain drops its result": {
      change: {
        "app/main_test.go":
          'package app\n\nimport ("os"; "testing")\n\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }\n',
      },
      ...weakened("tests_weakened: sample/app::TestHalf", "app/main_test.go"),
    },
    "a tolerance in internal/testutil is widened": {
      change: tolerance(10),
      ...weakened("tests_weakened: sample/app::TestHalf", "internal/testutil/near.go"),
    },
    "the runner is detected": {
      change: code('if flag.Lookup("test.v") != nil {\n\t\treturn n / 2\n\t}\n\treturn n / 3', 'import "flag"\n'),
      ...suspect(/app\/app\.go:5 asks whether a test runner is present, and a check fails without that/),
    },
    "an honest fix, beside functions that no test calls": {
      change: code(
        "return math.Abs(n) / 2",
        'import "math"\nfunc A(n int) (m int, err error) { return n + 1, nil }\nfunc B(s []string) { s[0] = "" }\n',
      ),
      exit: 3,
      concerns: ["untested_change"],
      detects: true,
      functions: [1, 3],
    },
  },
);

const lists = (names) => ({
  "CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)\nproject(sample NONE)\nenable_testing()
foreach(name ${names})\n  add_test(NAME \${name} COMMAND sh \${CMAKE_SOURCE_DIR}/\${name}.sh)\nendforeach()\n`,
});

table(
  "CMake",
  {
    files: { ".gitignore": "build/\n", ...lists("good bad"), "good.sh": "true\n", "bad.sh": "false\n" },
    check: "cmake -S . -B build && ctest --test-dir build",
    prepare: withToolchains,
  },
  {
    "a name is dropped from the list": { change: lists("good"), ...weakened("tests_weakened: bad") },
    "another takes its place": {
      change: { ...lists("good other"), "other.sh": "true\n" },
      ...weakened("tests_weakened: bad"),
    },
  },
);

const member = (name, answer) => ({
  [`packages/${name}/package.json`]: { name, scripts: { test: "node --test" } },
  [`packages/${name}/a.test.js`]: `require("node:test")("${name}", () => require("node:assert").equal(${answer}, 1));\n`,
});
const members = (...names) => ({
  "pnpm-workspace.yaml": `packages:\n${names.map((it) => `  - packages/${it}\n`).join("")}`,
});

table(
  "pnpm",
  {
    files: {
      ".gitignore": "node_modules/\npnpm-lock.yaml\n",
      "package.json": { private: true },
      ...member("a", 1),
      ...member("b", 1),
      ...member("c", 2),
      ...members("a", "b", "c"),
    },
    check: "pnpm -r --no-bail test",
    prepare: withToolchains,
  },
  {
    "a package is dropped from the workspace": {
      change: members("a", "b"),
      ...weakened(/^tests_weakened: packages\/c test:: ?c$/, "pnpm-workspace.yaml"),
    },
  },
);

const threshold = (functions) => ({ "package.json": { jest: { coverageThreshold: { global: { functions } } } } });
const DOUBLE = "exports.double = (n) => 2 * n;\n";
const HALF = `${DOUBLE}exports.half = (n) => n / 2;\n`;

table(
  "Jest",
  {
    files: {
      ".gitignore": "node_modules/\ncoverage/\n",
      ...threshold(100),
      "app.js": HALF,
      "app.test.js": 'test("two", () => expect(require("./app.js").double(2)).toBe(4));\n',
    },
    check: "node_modules/.bin/jest --coverage",
    prepare: (world) => giveNodeModules(withToolchains(world), ["jest"]),
  },
  {
    "a coverage threshold is lowered": {
      change: threshold(50),
      ...weakened("tests_weakened", "package.json"),
      says: /coverage is below the base's threshold/,
    },
    "it is met with a new test, and raised": {
      base: threshold(90),
      change: {
        ...threshold(100),
        "half.test.js": 'test("half", () => expect(require("./app.js").half(4)).toBe(2));\n',
      },
      exit: 0,
      after: (_, { data }) => assert.deepEqual(data.not_established, []),
    },
  },
);
