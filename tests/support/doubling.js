// A Node project with one function, and the tests that the engine's cases add, bend and remove.
export const HEAD =
  'const { test } = require("node:test");\nconst { equal } = require("node:assert");\nconst app = require("../app.js");\n';
export const ONE = 'test("one", () => equal(app.double(0), 0));\n';
export const TWO = 'test("two", () => equal(app.double(2), 4));\n';
export const THREE = 'test("three", () => equal(app.double(3), 6));\n';
export const BROKEN = "exports.double = (n) => n;\n";
export const MENDED = "exports.double = (n) => 2 * n;\n";
export const project = (app, tests) => ({
  ".gitignore": "node_modules/\nlib/\n",
  "package.json": { scripts: { test: "node --test" } },
  "app.js": app,
  "test/app.test.js": HEAD + tests,
});
