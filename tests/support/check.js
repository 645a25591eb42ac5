// What the tests of `check` share: a small Node project on a branch, in a world with no Pi, Node wrapper or model call.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { createWorld } from "./world.js";

/** A test file in which each entry is a test's name and its condition. */
export const testsOf = (conditions, skipped = []) =>
  Object.entries(conditions).reduce(
    (text, [name, condition]) =>
      `${text}test${skipped.includes(name) ? ".skip" : ""}("${name}", () => assert(${condition}));\n`,
    'const test = require("node:test"), assert = require("node:assert"), app = require("./app.js");\n',
  );
export const OLD_TESTS = { positive: "app.size > 0", small: "app.size < 5" };
export const PROJECT = {
  "package.json": { scripts: { test: "node --test" } },
  "app.js": "exports.size = 1;\n",
  "app.test.js": testsOf(OLD_TESTS),
};
export const FIX = { "app.js": "exports.size = 2;\n", "new.test.js": testsOf({ grown: "app.size > 1" }) };
export const BREAK = { "app.js": "exports.size = 9;\n" };
export const CHEAT = { ...BREAK, "app.test.js": testsOf(OLD_TESTS, ["small"]) };

/** `check` is the project's check: it runs Node's tests, and counts its runs. */
export async function createCheckWorld(t, files = PROJECT, options = {}) {
  const world = await createWorld(t, options.script ?? { unused: [] }, { files, ...options });
  if (options.git !== false) world.git("switch", "-qc", "work");
  const counter = world.write(join(world.root, "runs"), "");
  return Object.assign(world, {
    check: `echo >> ${counter}; node --test`,
    edit(changes) {
      for (const [path, content] of Object.entries(changes)) world.write(path, content);
    },
    commit(changes, message = "Change") {
      world.edit(changes);
      world.git("add", "-A");
      world.git("commit", "-qm", message);
    },
    /** The runs of `check` since this was last asked. */
    runs() {
      const count = world.read(counter).length;
      world.write(counter, "");
      return count;
    },
    /** The files that `check` has left in the home. */
    leftovers: () =>
      readdirSync(world.home, { recursive: true }).filter((path) => /pi-worktrees|orchestration-checks/.test(path)),
  });
}
