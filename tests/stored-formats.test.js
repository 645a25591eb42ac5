// Each fixture is a run as a release stored it, named by its manifest's and database's versions. Never regenerate one.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { approve, change, createRunWorld, told } from "./support/runs.js";

/** Puts the fixture in place, with the trees that it names. */
function restore(world, name) {
  const fixture = join(import.meta.dirname, "fixtures", name);
  const manifest = JSON.parse(readFileSync(join(fixture, "manifest.json"), "utf8").replaceAll("/ROOT", world.root));
  cpSync(fixture, manifest.coord, { recursive: true });
  world.write(join(manifest.coord, "manifest.json"), manifest);
  world.write(join(manifest.coord, "control.token"), "e".repeat(32));
  for (const content of ["two\n", "three\n"]) {
    world.write("app.txt", content);
    world.git("add", "app.txt");
    world.git("write-tree");
  }
  return manifest;
}

test("a paused run of manifest 8 and database 1 opens whole, and goes on to approval", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("four\n")], reviewer: [approve()] });
  restore(world, "run-8-1");
  const { workflow, markdown, usage } = await world.ok(["report", "stored"]);
  assert.deepEqual([workflow.reason, workflow.round, usage.provider_calls], ["repair_round_limit", 3, 4]);
  assert.match(markdown, /TASK-MARKER[\s\S]*Approved\.[\s\S]*STORED-MESSAGE[\s\S]*STORED-FINDING/);
  assert.match((await world.cli(["diff", "--round", "1"])).stdout, /-one\n\+two/);
  await world.ok(["continue", "--yes"]);
  assert.match(told(world.model.requests[0]), /TASK-MARKER[\s\S]*STORED-MESSAGE[\s\S]*STORED-FINDING/);
  await world.ok(["verify"]);
});

test("a run of a later format is refused by name, and clean leaves it", async (t) => {
  const world = await createRunWorld(t, { implementer: [] });
  const manifest = restore(world, "run-8-1");
  world.write(join(manifest.coord, "manifest.json"), { ...manifest, version: 9 });
  assert.equal((await world.json(["status", "stored"])).error.code, "format_unsupported");
  assert.equal((await world.ok(["clean", "--force", "--yes"])).kept.length, 1);
});
