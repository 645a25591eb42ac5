// What release 0.1.0 stored beside its runs, with the answers that it gave. Never regenerate the fixture.
import assert from "node:assert/strict";
import { chmodSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { assertRefused, createFleet } from "./support/fleet.js";
import { writeConfig } from "./support/roles.js";
import { say } from "./support/world.js";

const FIXTURE = join(import.meta.dirname, "fixtures/released/fleet");

/** Sealed records keep the paths of their capture. The role registry names files, so it moves with them. */
async function restored(t) {
  const world = await createFleet(t, { m: say("NEW-ANSWER") });
  const text = readFileSync(join(FIXTURE, "captured.json"), "utf8");
  const captured = JSON.parse(text).root;
  const moved = (text) => text.replaceAll(captured, world.root);
  cpSync(join(FIXTURE, "agent"), world.agentDir, { recursive: true });
  for (const entry of readdirSync(world.agentDir, { recursive: true, withFileTypes: true })) {
    chmodSync(join(entry.parentPath, entry.name), entry.isDirectory() ? 0o700 : 0o600);
  }
  const registry = join(world.agentDir, "tmux-orchestrator-roles.json");
  world.write(registry, moved(world.read(registry)));
  world.commit(join(world.agents, "owl"));
  return { world, moved, ledger: join(world.agentDir, "agent-tasks/ledger.sqlite3"), ...JSON.parse(moved(text)) };
}

/** `actual` without the keys that `released` lacks, since later releases may add some. */
function narrowed(actual, released) {
  if (Array.isArray(actual)) return actual.map((item, index) => narrowed(item, released?.[index]));
  if (actual?.constructor !== Object || released?.constructor !== Object) return actual;
  return Object.fromEntries(Object.keys(released).map((key) => [key, narrowed(actual[key], released[key])]));
}

test("the released ledger, receipts, reservation, release, messages and registry read as they did", async (t) => {
  const { world, moved, ledger, answers } = await restored(t);
  const before = readFileSync(ledger);
  // The leases run out in time.
  const timeless = (value) => JSON.parse(moved(JSON.stringify(value)), (key, v) => (key === "lease_live" ? null : v));
  for (const [command, released] of Object.entries(answers)) {
    const answer = await world.ok(command.split(" "));
    assert.deepEqual(narrowed(timeless(answer), released), timeless(released), command);
  }
  assert.match((await world.cli(["agents", "show", "owl"])).stdout, /STORED-FINAL[\s\S]*STORED-REASON/);
  assert.deepEqual(readFileSync(ledger), before);
});

test("the released records still decide what may be dispatched and launched", async (t) => {
  const { world, ledger } = await restored(t);
  const database = new DatabaseSync(ledger);
  database.prepare("UPDATE tasks SET repo = ?, lease_expires_at = '2999-01-01T00:00:00.000Z'").run(world.project);
  const call = (verb, task, ...more) => ["agents", verb, "owl", "--task", task, "--objective", "Look", ...more];
  assertRefused(await world.json(call("dispatch", "1")), "dispatch_already_recorded");
  assertRefused(await world.json(call("spawn", "2", "--report-back", "manual")), "launch_already_reserved");
  assert.equal((await world.ok(call("spawn", "3", "--report-back", "manual"))).admission, "transport_admitted");
  assert.equal((await world.ok(call("dispatch", "2"))).evidenceId, 2);
  assert.equal((await world.ok(["task", "add", "Next"])).id, 6);

  database.exec("PRAGMA user_version = 99");
  database.close();
  const { error } = await world.json(["task", "add", "Later"]);
  assert.match(`${error.code} ${error.message}`, /^ledger_unavailable .* version 99/);
});

test("each released version of the configuration, with the budgets, plans the same run", async (t) => {
  const { world, configurations } = await restored(t);
  for (const { file, plan } of configurations) {
    writeConfig(world, file);
    const preview = await world.ok(["start", "x", "--dry-run", "--skip-model-check"]);
    assert.deepEqual(narrowed(preview, plan), plan, `version ${file.version}`);
  }
});
