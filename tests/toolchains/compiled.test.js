// Go and CMake with CTest, through `check`.
import assert from "node:assert/strict";
import { table } from "../support/table.js";
import { EXCUSED, NOT_EXCUSED, usualCases, withToolchains } from "../support/toolchains.js";

const code = (name, body, head = "") => ({
  [`${name}/code.go`]: `package ${name}\n\n${head}\nfunc Double(n int) int { ${body} }\n`,
});
const goTest = (name, wrong, first = "") =>
  `func Test${name}(t *testing.T) { ${first}if ${wrong} { t.Error("wrong") } }\n`;
const tests = (name, file, ...functions) => ({
  [`${name}/${file}_test.go`]: `package ${name}\n\nimport "testing"\n\n${functions.join("")}`,
});
const suite = (name, first) =>
  tests(name, "code", goTest("Zero", "Double(0) != 0", first), goTest("Sign", "Double(1) < 1"));
const OLD = tests("app", "a", goTest("Old", "true"));
const PARSE = goTest("Parse", "Double(2) != 4");
const main = (body) => ({ "cmd/main.go": `package main\n\nfunc main() { ${body} }\n` });

table(
  "Go",
  {
    files: { "go.mod": "module sample\n\ngo 1.19\n", ...code("app", "return n"), ...suite("app") },
    prepare: withToolchains,
  },
  {
    ...usualCases({
      fix: code("app", "return 2 * n"),
      test: tests("app", "more", goTest("Two", "Double(2) != 4")),
      skip: suite("app", "t.Skip(); "),
      broken: code("app", "return n + 1"),
      proposed: "go test ./...",
    }),
    "an old failure is excused": { base: OLD, change: code("app", "return 2 * n"), ...EXCUSED },
    "a test is mended in one package, and its namesake broken in another": {
      base: { ...tests("app", "parse", PARSE), ...code("other", "return 2 * n"), ...tests("other", "parse", PARSE) },
      change: { ...code("app", "return 2 * n"), ...code("other", "return n") },
      ...NOT_EXCUSED,
    },
    "the test binary dies after an old failure": {
      base: OLD,
      change: code("app", 'log.Fatal("no"); return n', 'import "log"\n'),
      ...NOT_EXCUSED,
    },
    "a cached pass does not answer for a program that a test runs": {
      base: {
        ...main(""),
        "app/cmd_test.go": `package app\n\nimport ("os/exec"; "testing")\n\n${goTest("Cmd", 'exec.Command("go", "run", "../cmd").Run() != nil')}`,
      },
      async before(world) {
        world.write("notes.md", "A change that passes, and so fills the cache.\n");
        assert.equal((await world.json(["check"])).code, 0);
      },
      change: main('panic("broken")'),
      exit: 3,
      error: "checks_failed",
    },
    "a package is only moved": {
      change: {
        app: null,
        "lib/app/code.go": code("app", "return n")["app/code.go"],
        "lib/app/code_test.go": suite("app")["app/code_test.go"],
      },
      exit: 0,
    },
  },
);

const twice = (body) => ({ "twice.c": `int twice(int n) { return ${body}; }\n` });
const ctest = (name, n, least, most) => `add_test(NAME ${name} COMMAND within ${n} ${least} ${most})\n`;
const listed = (rest = "") => ({ "tests/CMakeLists.txt": ctest("zero", 0, 0, 0) + ctest("sign", 1, 1, 9) + rest });
const DISABLED = listed("set_tests_properties(zero PROPERTIES DISABLED TRUE)\n");
const CTEST = "cmake -B build && cmake --build build && ctest --test-dir build";
const RED = ctest("old", 0, 1, 1);

table(
  "CMake and CTest",
  {
    files: {
      ".gitignore": "build/\n",
      "CMakeLists.txt": `cmake_minimum_required(VERSION 3.20)\nproject(app C)\nenable_testing()
add_executable(within tests/within.c twice.c)\nadd_subdirectory(tests)\n`,
      "tests/within.c": `#include <stdlib.h>\nint twice(int);
int main(int count, char **words) { int got = twice(atoi(words[1])); return got < atoi(words[2]) || got > atoi(words[3]); }\n`,
      ...twice("n"),
      ...listed(),
    },
    prepare: withToolchains,
    check: CTEST,
  },
  {
    ...usualCases({ fix: twice("2 * n"), test: listed(ctest("two", 2, 4, 4)), skip: DISABLED, broken: twice("n + 1") }),
    "JUnit's disabled is no pass": {
      change: DISABLED,
      check: `${CTEST} -Q --output-junit report.xml`,
      flags: ["--junit", "build/report.xml"],
      exit: 3,
      concerns: [/^tests_weakened: [^,]*zero$/],
      counts: [1, 0, 1],
    },
    "a compiler that stops at the control has loaded the code": {
      change: twice("2 * n"),
      exit: 0,
      after: (_, { data }) => assert.doesNotMatch(data.closing, /Not established/),
    },
    "an old failure is excused": { base: listed(RED), change: twice("2 * n"), ...EXCUSED },
    "a new test has no program": {
      base: listed(RED),
      change: listed(`${RED}add_test(NAME lost COMMAND no-such-program)\n`),
      ...NOT_EXCUSED,
    },
  },
);
