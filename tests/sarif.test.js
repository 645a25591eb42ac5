// Where SARIF puts its results, and what it leaves out. It needs no model.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CHEAT, createCheckWorld, PROJECT } from "./support/check.js";
import { createWorld } from "./support/world.js";

const resultsOf = async (world, ...flags) =>
  JSON.parse((await world.cli(["check", "--format", "sarif", ...flags])).stdout).runs[0].results;

test("a failed check is put on a line of the patch, also where the change renames or deletes", async (t) => {
  const lines = Array.from({ length: 30 }, (_, at) => `line ${at}\n`).join("");
  const world = await createWorld(t, { main: [] }, { files: { "a.txt": "gone\n", "b.txt": lines, "c.txt": "same\n" } });
  world.git("rm", "-q", "a.txt");
  world.git("mv", "c.txt", "aa.txt");
  world.git("mv", "b.txt", "d e.txt");
  world.write("d e.txt", lines.replace("line 19", "changed"));
  const [{ ruleId, locations }] = await resultsOf(world, "--check", "test -f a.txt");
  const { artifactLocation, region } = locations[0].physicalLocation;
  assert.deepEqual([ruleId, artifactLocation.uri, region.startLine], ["check_failed", "d%20e.txt", 20]);
});

test("what was waived is left out", async (t) => {
  const world = await createCheckWorld(t, PROJECT);
  for (const [path, content] of Object.entries(CHEAT)) world.write(path, content);
  const rules = async (...flags) => (await resultsOf(world, "--check", "node --test", ...flags)).map((it) => it.ruleId);
  assert.ok((await rules()).includes("tests_weakened"));
  assert.ok(!(await rules("--allow", "tests_weakened")).includes("tests_weakened"));
});
