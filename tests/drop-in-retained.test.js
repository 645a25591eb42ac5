// Runs that the real predecessor made. Manifests 1 to 4 and 6 are its 5 and 7 without their later fields.
import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { refused, sha256 } from "./support/roles.js";
import { walk } from "./support/shapes.js";
import { createWorld } from "./support/world.js";

const fixtures = join(import.meta.dirname, "fixtures");

const nameOf = (role) => role.name ?? role.role;
/** The predecessor lists roles by name, and we put the implementer and the reviewer first. */
const byName = (key, value) => (key === "roles" ? value.sort((a, b) => nameOf(a).localeCompare(nameOf(b))) : value);

async function withOldRuns(t) {
  const world = await createWorld(t, { mine: [] });
  const root = join(world.agentDir, "orchestrations");
  cpSync(join(fixtures, "predecessor-runs"), root, { recursive: true });
  const runOf = (session) => join(root, session, readdirSync(join(root, session))[0]);
  const fingerprint = () =>
    readdirSync(root, { recursive: true }).map((name) => {
      const stat = statSync(join(root, name));
      return [name, stat.mtimeMs, stat.isFile() && sha256(readFileSync(join(root, name)))];
    });
  /** A copy of a run under another name, with its manifest changed. */
  const derive = (from, session, change) => {
    cpSync(join(root, from), join(root, session), { recursive: true });
    const path = join(runOf(session), "manifest.json");
    const manifest = JSON.parse(readFileSync(path));
    change(manifest);
    world.write(path, manifest);
    return runOf(session);
  };
  return Object.assign(world, { runOf, fingerprint, derive });
}

test("we answer about the predecessor's runs what it answered, and change nothing", async (t) => {
  const world = await withOldRuns(t);
  const before = world.fingerprint();
  for (const [command, theirs] of Object.entries(
    JSON.parse(readFileSync(join(fixtures, "predecessor-answers.json"))),
  )) {
    const answer = JSON.stringify(await world.ok(command.split(" "))).replaceAll(world.home, "/home/user");
    assert.doesNotMatch(answer, /TOKEN-MARKER/);
    const ours = new Map(walk(JSON.parse(answer, byName)));
    const plain = (value) =>
      Array.isArray(value) ? value.length : value && typeof value === "object" ? "object" : value;
    const differing = [...walk(theirs)].filter(([path, value]) => plain(ours.get(path)) !== plain(value));
    assert.deepEqual(
      differing.map(([path, value]) => [command, path, value, ours.get(path)]),
      [],
    );
  }
  assert.match(
    (await world.cli(["list"])).stdout,
    /old-custom +needs_attention \(predecessor\) .*\n\w+ +old-rpc +ready/,
  );
  assert.match((await world.cli(["status", "old-custom"])).stdout, /manifest 7[\s\S]*custom-security .* 1\.0k tokens/);
  for (const command of [
    ["stop", "--yes"],
    ["resume", "--yes"],
    ["land", "--yes"],
    ["send", "--message", "x"],
    ["report"],
  ]) {
    await refused(world, [...command, "old-rpc"], "predecessor_run");
  }
  assert.deepEqual(world.fingerprint(), before);
});

test("manifests 1 to 7 are read, a log that was never checkpointed counts, and damage hides no other run", async (t) => {
  const world = await withOldRuns(t);
  const added = {
    2: ["transport"],
    3: ["coordination"],
    4: ["execution_profile"],
    5: ["project_config", "orchestration_config"],
  };
  for (const version of [1, 2, 3, 4]) {
    const dir = world.derive("old-rpc", `v${version}`, (manifest) => {
      manifest.version = version;
      for (const [since, keys] of Object.entries(added))
        for (const key of keys) if (since > version) delete manifest[key];
    });
    if (version < 3) rmSync(join(dir, "broker.sqlite3"));
    if (version < 2) rmSync(join(dir, ".rpc"), { recursive: true });
  }
  const early = new DatabaseSync(join(world.runOf("v3"), "broker.sqlite3"));
  early.exec(
    "DROP TABLE assignment_guardrails; DROP TABLE specialist_activations; ALTER TABLE reports DROP input_tokens",
  );
  early.close();
  const crashed = world.derive("old-custom", "v6", (manifest) => {
    manifest.version = 6;
    delete manifest.roles["custom-security"].custom_policy;
  });
  const writer = new DatabaseSync(join(crashed, "broker.sqlite3"));
  t.after(() => writer.close());
  writer.exec("PRAGMA journal_mode = WAL; UPDATE meta SET value = 'active' WHERE key = 'workflow_state'");
  assert.ok(statSync(join(crashed, "broker.sqlite3-wal")).size > 0);
  world.write(
    join(
      world.derive("old-rpc", "bad-database", () => {}),
      "broker.sqlite3",
    ),
    "not a database",
  );
  world.write(
    join(
      world.derive("old-rpc", "bad-manifest", () => {}),
      "manifest.json",
    ),
    "{",
  );
  const before = world.fingerprint();

  const states = (await world.ok(["list"])).retained.map((run) => [
    run.session,
    run.valid && (run.dashboard.workflow?.state ?? null),
  ]);
  assert.deepEqual(Object.fromEntries(states), {
    ...{ v1: null, v2: null, v3: "ready", v4: "ready", "old-rpc": "ready", v6: "interrupted" },
    ...{ "old-custom": "needs_attention", "bad-database": false, "bad-manifest": false },
  });
  const { sessions, issues } = await world.ok(["supervisor", "sessions"]);
  assert.deepEqual(
    [sessions.length, issues.map((issue) => issue.session).sort()],
    [7, ["bad-database", "bad-manifest"]],
  );
  for (const { session } of sessions) {
    assert.equal((await world.ok(["status", session])).roles[1].name, "reviewer");
    const [, reviewer] = (await world.ok(["supervisor", "events", session])).roles;
    assert.equal(reviewer.events.length > 0, session !== "v1", session);
    const usage = await world.ok(["supervisor", "usage", session]);
    assert.deepEqual(
      [usage.available, usage.assignment_usage_unavailable],
      [!/v[12]/.test(session), session === "v3" ? 2 : 0],
    );
  }
  assert.equal((await world.json(["status", "bad-database"])).error.code, "state_damaged");
  assert.deepEqual(world.fingerprint(), before);
});

test("a later run of the predecessor's has one of our numbers, is known by its shape, and is left alone", async (t) => {
  const world = await withOldRuns(t);
  for (const version of [8, 9, 10, 11]) {
    world.derive("old-rpc", `later-${version}`, (manifest) => {
      Object.assign(manifest, { version, project: world.project, workspace: { kind: "of its own" } });
      manifest.roles.planner = manifest.roles.reviewer;
    });
  }
  const before = world.fingerprint();
  for (const version of [8, 9, 10, 11]) {
    const { predecessor, manifest_version } = await world.ok(["status", `later-${version}`]);
    assert.deepEqual([predecessor, manifest_version], [true, version]);
  }
  await refused(world, ["land", "later-9", "--yes"], "predecessor_run");
  const { removed, kept } = await world.ok(["clean", "--force", "--yes"]);
  assert.deepEqual([removed, kept.length, world.fingerprint()], [[], 4, before]);
});
