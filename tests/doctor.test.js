import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { refused, writeConfig } from "./support/roles.js";
import { createWorld, PROVIDER } from "./support/world.js";

const setUp = (t) => createWorld(t, { "coder-large": [], "coder-small": [], other: [] });
const statuses = (findings) => Object.fromEntries(findings.map(({ name, status }) => [name, status]));

/** An environment whose PATH has only these programs. */
function only(world, names) {
  const bin = join(world.root, `bin-${names.join("-")}`);
  mkdirSync(bin);
  for (const name of names) {
    const path = execFileSync("sh", ["-c", 'command -v "$0"', name], { env: world.env, encoding: "utf8" });
    symlinkSync(path.trim(), join(bin, name));
  }
  return { env: { PATH: bin } };
}

test("doctor passes with no configuration, and starts no server", async (t) => {
  const world = await setUp(t);
  const data = await world.ok(["doctor"]);
  assert.deepEqual(Object.keys(statuses(data.commands)), ["pi", "tmux", "node", "git", "rg", "fd"]);
  assert.ok(data.commands.slice(0, 4).every(({ status, path }) => status === "ok" && world.exists(path)));
  const checks = data.model_checks.map(({ role, provider, model, available }) => [role, provider, model, available]);
  const roles = ["implementer", "reviewer", "probe", "playwright", "django"];
  assert.deepEqual(
    checks,
    roles.map((role) => [role, PROVIDER, "coder-large", true]),
  );
  assert.deepEqual([data.model_policy.configured, data.budget_policy.configured], [false, false]);
  assert.deepEqual([data.tmux.server_running, data.paths.project], [false, world.project]);
  assert.equal(world.exists(data.paths.state_root), false);
});

test("a model fails doctor only if the project's team uses it", async (t) => {
  const world = await setUp(t);
  const roles = { probe: { model: "coder" } };
  writeConfig(world, { version: 4, roles });
  assert.equal(statuses((await world.ok(["doctor"])).findings)["probe model"], "warn");
  writeConfig(world, { version: 4, roles, projects: [{ directory: world.project, specialists: ["probe"] }] });
  const { code, data, error } = await world.json(["doctor"]);
  assert.deepEqual([code, error.code, data.model_checks[2].available], [1, "doctor_failed", false]);
  assert.match(error.hint, new RegExp(`closest are ${PROVIDER}/coder-\\w+, ${PROVIDER}/coder-`));
});

test("doctor names a broken configuration, and a missing login", async (t) => {
  const world = await setUp(t);
  const config = writeConfig(world, { version: 4, defaultProfile: "cheap" });
  const broken = await world.cli(["doctor"]);
  assert.equal(broken.code, 1);
  assert.match(broken.stdout, /FAIL +settings +\S+, at \$\.defaultProfile/);
  rmSync(config);
  rmSync(join(world.agentDir, "models.json"));
  const { code, error } = await world.json(["doctor"]);
  assert.equal(code, 1);
  assert.match(`${error.message} ${error.hint}`, /no login.*\/login/);
  await refused(world, ["models"], "login_missing", "/login");
});

test("a missing program fails doctor if a run needs it", async (t) => {
  const world = await setUp(t);
  const bare = await world.json(["doctor"], only(world, ["tmux"]));
  const expected = { pi: "fail", tmux: "ok", node: "fail", git: "fail", rg: "warn", fd: "warn" };
  assert.deepEqual([bare.code, statuses(bare.data.commands)], [1, expected]);
  const noTmux = only(world, ["pi", "node", "git"]);
  assert.match((await world.json(["doctor"], noTmux)).error.message, /^Not ready: tmux\./);
  await world.ok(["doctor", "--headless"], noTmux);
});

test("models lists exact ids, filtered by words", async (t) => {
  const world = await setUp(t);
  const data = await world.ok(["models", "CODER"]);
  const ids = data.models.map(({ provider, model }) => `${provider}/${model}`);
  assert.deepEqual(ids.sort(), [`${PROVIDER}/coder-large`, `${PROVIDER}/coder-small`]);
  assert.deepEqual(data.default, { provider: PROVIDER, model: "coder-large" });
  assert.match((await world.cli(["models", "othre"])).stdout, new RegExp(`closest are ${PROVIDER}/other`));
});
