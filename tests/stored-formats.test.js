// Each fixture is a run as release 0.1 stored it. Never regenerate one.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { approve, bash, change, createRunWorld, together, told } from "./support/runs.js";
import { assertHolds, withOneCommand } from "./support/shapes.js";
import { stagedExecutable, until } from "./support/world.js";

const FIXTURES = join(import.meta.dirname, "fixtures");

function restoreFolder(world, folder) {
  const rooted = (file) => readFileSync(file, "utf8").replaceAll("/ROOT", world.root);
  const manifest = JSON.parse(rooted(join(folder, "manifest.json")));
  cpSync(folder, manifest.coord, { recursive: true });
  for (const name of readdirSync(folder, { recursive: true }).filter((name) => /^manifest.json$|\.jsonl$/.test(name))) {
    world.write(join(manifest.coord, name), rooted(join(folder, name)));
  }
  world.write(join(manifest.coord, "control.token"), "e".repeat(32));
  return manifest;
}

/** A world with the run, its repository and its files as they were. `captured` has the release's own answers. */
async function released(t, name, script = { implementer: [], reviewer: [] }) {
  const world = await createRunWorld(t, script, { commit: false });
  const fixture = join(FIXTURES, "released/runs", name);
  const captured = JSON.parse(readFileSync(join(fixture, "world.json")), withOneCommand);
  const manifest = restoreFolder(world, join(fixture, "run"));
  execFileSync("git", ["unpack-objects", "-q"], {
    cwd: world.project,
    input: readFileSync(join(fixture, "objects.pack")),
  });
  for (const [ref, object] of Object.entries(captured.refs)) world.git("update-ref", ref, object);
  world.git("reset", "-q", "--hard");
  const { root, worktree_branch } = manifest.workspace.repository;
  if (worktree_branch) world.git("worktree", "add", "-q", root, worktree_branch);
  world.write(join(root, "app.txt"), captured.app);
  const stored = (file) => join(manifest.coord, file);
  const sql = (use) => {
    const database = new DatabaseSync(stored("state.sqlite3"));
    try {
      return use(database);
    } finally {
      database.close();
    }
  };
  const versions = () => [
    JSON.parse(world.read(stored("manifest.json"))).version,
    sql((database) => database.prepare("PRAGMA user_version").get().user_version),
  ];
  return { world, captured, stored, sql, versions };
}

async function assertWhole(world, { workflow, usage, checks, reports }) {
  const report = await world.ok(["report", "stored"]);
  assertHolds({ ...report, checks: (await world.status("stored")).checks }, { workflow, usage, checks, reports });
}

for (const name of ["question", "killed-in-review", "approved-in-worktree", "landed"]) {
  test(`the released run "${name}" reads as it did, and reading changes no stored byte`, async (t) => {
    const { world, captured, stored, versions } = await released(t, name);
    // Opening it also moves a killed run's log into the database, as SQLite does for any reader.
    assert.deepEqual(versions(), [8, 1]);
    const bytes = () => ["manifest.json", "state.sqlite3"].map((file) => readFileSync(stored(file)));
    const before = bytes();
    await assertWhole(world, captured);
    assert.match((await world.cli(["diff", "stored"])).stdout, /-one\n\+two/);
    for (const args of [["events"], ["logs"], ["supervisor", "usage"]]) await world.ok([...args, "stored"]);
    const { sessions, retained } = await world.ok(["list"]);
    assert.equal([...sessions, ...retained][0].valid, true);
    assert.deepEqual(bytes(), before);
  });
}

test("a released run that asked is answered, knows its old commands, and lands", async (t) => {
  const { world, versions } = await released(t, "question", {
    implementer: [change("three\n")],
    reviewer: [approve()],
  });
  const send = (message, ...rest) => world.ok(["send", "stored", "--message", message, ...rest]);
  assert.equal((await send("STORED-MESSAGE", "--command-id", "a".repeat(32))).duplicate, true);
  assert.equal((await world.ok(["resume", "stored", "--yes", "--command-id", "b".repeat(32)])).duplicate, true);
  await send("THE-ANSWER");
  assert.deepEqual(versions(), [9, 3]);
  await world.ok(["resume", "--yes"]);
  for (const text of ["STORED-MESSAGE", "STORED-FINDING", "THE-ANSWER"])
    assert.ok(told(world.model.requests[0]).includes(text), text);
  await world.ok(["verify"]);
  await world.ok(["land", "--yes"]);
  assert.equal(world.git("show", "HEAD:app.txt"), "three");
});

test("a released run is guarded from when it is resumed", async (t) => {
  const implementer = [together(bash("rm notes.txt; : > .gitignore"), change("three\n"))];
  const { world } = await released(t, "question", { implementer, reviewer: [approve()] });
  for (const [path, text] of Object.entries({ "notes.txt": "mine\n", ".gitignore": ".env\n", ".env": "SECRET\n" }))
    world.write(path, text);
  await world.ok(["send", "stored", "--message", "Go on"]);
  assert.equal((await world.json(["resume", "--yes"])).error.code, "concerns");
  assert.deepEqual((await world.ok(["report"])).concerns[0].paths, [".gitignore", "notes.txt"]);
  assert.doesNotMatch((await world.cli(["diff"])).stdout, /SECRET/);
  await world.ok(["undo", "--yes"]);
  assert.deepEqual(["notes.txt", ".env", "app.txt"].map(world.read), ["mine\n", "SECRET\n", "one\n"]);
});

test("a released run that was killed in review goes on, and one approved in a worktree lands and is cleaned", async (t) => {
  const killed = await released(t, "killed-in-review", { implementer: [], reviewer: [approve()] });
  await killed.world.ok(["resume", "--yes"]);
  for (const { world } of [killed, await released(t, "approved-in-worktree")]) {
    await world.ok(["verify"]);
    await world.ok(["land", "--yes"]);
    await world.ok(["verify", "--rev", "HEAD"]);
    assert.equal((await world.ok(["clean", "--yes"])).removed.length, 1);
    assert.deepEqual(
      [world.git("for-each-ref", "--format=%(refname)"), world.read("app.txt")],
      ["refs/heads/main", "two\n"],
    );
  }
});

test("an upgrade that is killed halfway leaves the old run, which is then upgraded", async (t) => {
  const { world, captured, stored, sql, versions } = await released(t, "question");
  // The step has rewritten the state when it reaches the records. There this fills the log, and then never ends.
  const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
  sql((database) =>
    database.exec(`CREATE TABLE ballast(bytes); CREATE TRIGGER slow AFTER UPDATE ON records BEGIN
      INSERT INTO ballast VALUES (zeroblob(8000000)); SELECT (${endless}); END`),
  );
  const { child, done } = world.spawn(stagedExecutable, ["abort", "stored", "--role", "implementer"]);
  await until(
    "the upgrade to be under way",
    () => world.exists(stored("state.sqlite3-wal")) && world.read(stored("state.sqlite3-wal")).length > 1e6,
  );
  child.kill("SIGKILL");
  await done;
  assert.deepEqual(versions(), [9, 1]);
  sql((database) => database.exec("DROP TRIGGER slow; DROP TABLE ballast"));
  await assertWhole(world, captured);
  await world.ok(["send", "stored", "--message", "KEPT"]);
  assert.deepEqual(versions(), [9, 3]);
  assert.deepEqual((await world.status("stored")).checks, captured.checks);
});

test("a manifest or a database of a later release is refused by name, and even a forced clean leaves it", async (t) => {
  const { world, stored, sql } = await released(t, "landed");
  const manifest = JSON.parse(world.read(stored("manifest.json")));
  const later = [
    () => world.write(stored("manifest.json"), { ...manifest, version: 99 }),
    () => {
      world.write(stored("manifest.json"), manifest);
      sql((database) => database.exec("PRAGMA user_version = 99"));
    },
  ];
  for (const change of later) {
    change();
    const { error } = await world.json(["status", "stored"]);
    assert.deepEqual([error.code, /version 99/.test(error.message)], ["format_unsupported", true]);
    assert.equal((await world.ok(["clean", "--force", "--yes"])).kept.length, 1);
  }
});

test("a paused run of manifest 8 and database 1 opens whole, and goes on to approval", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("four\n")], reviewer: [approve()] });
  restoreFolder(world, join(FIXTURES, "run-8-1"));
  for (const content of ["two\n", "three\n"]) {
    world.write("app.txt", content);
    world.git("add", "app.txt");
    world.git("write-tree");
  }
  const { workflow, markdown, usage } = await world.ok(["report", "stored"]);
  assert.deepEqual([workflow.reason, workflow.round, usage.provider_calls], ["repair_round_limit", 3, 4]);
  assert.match(markdown, /TASK-MARKER[\s\S]*Approved\.[\s\S]*STORED-MESSAGE[\s\S]*STORED-FINDING/);
  assert.match((await world.cli(["diff", "--round", "1"])).stdout, /-one\n\+two/);
  await world.ok(["continue", "--yes"]);
  assert.match(told(world.model.requests[0]), /TASK-MARKER[\s\S]*STORED-MESSAGE[\s\S]*STORED-FINDING/);
  await world.ok(["verify"]);
});
