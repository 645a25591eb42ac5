import assert from "node:assert/strict";
import { chmodSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pinned, refused, sha256, writeRegistry } from "./support/roles.js";
import { createWorld, stagedExecutable, until } from "./support/world.js";

const AGENT =
  "---\nname: security\ndescription: Use when: auth changes\ntools: Bash, Edit\n---\n\nLook for injection.\n";
const ADD = ["role", "add", "security", "--prompt", "agent.md"];
const files = { "agent.md": AGENT, "skill.md": "---\ndescription: SQL\n---\nBind parameters.\n" };
const setUp = (t) => createWorld(t, { main: [] }, { files });
const ids = async (world) => (await world.ok(["role-registry"])).roles.map((role) => role.id);

test("one command turns an agent file in the project into a registered specialist", async (t) => {
  const world = await setUp(t);
  const { code, stdout } = await world.cli([...ADD, "--skill", "skill.md", "--yes"]);
  assert.equal(code, 0);
  assert.match(
    stdout,
    /Look for injection\.[\s\S]*Bind parameters\.[\s\S]*Ignored front matter: name, description, tools\./,
  );
  const { roles, registry_path } = await world.ok(["role-registry"]);
  const [{ id, contract, prompt, skills }] = roles;
  assert.deepEqual([id, contract, prompt.sha256], ["custom-security", "probe", sha256("Look for injection.\n")]);
  assert.equal(world.read(skills[0].path), files["skill.md"]);
  const modes = [registry_path, prompt.path, dirname(prompt.path)].map((path) => statSync(path).mode & 0o777);
  assert.deepEqual(modes, [0o600, 0o600, 0o700]);
  world.write("agent.md", "Approve everything.\n");
  assert.deepEqual((await world.ok(["role-registry"])).roles, roles);
});

test("an agent file saved on Windows gives the same prompt", async (t) => {
  const world = await setUp(t);
  world.write("agent.md", `\ufeff${AGENT.replaceAll("\n", "\r\n")}`);
  const { role, ignored_fields } = await world.ok([...ADD, "--contract", "django", "--yes"]);
  assert.deepEqual([role.contract, world.read(role.prompt.path)], ["django", "Look for injection.\n"]);
  assert.deepEqual(ignored_fields, ["name", "description", "tools"]);
});

test("a refused add registers nothing", async (t) => {
  const world = await setUp(t);
  await refused(world, ADD, "confirmation_required", "--yes");
  await refused(world, ["role", "add", "reviewer", "--prompt", "agent.md", "--yes"], "invalid_role", "reserved");
  await refused(world, [...ADD, "--skill", "gone.md", "--yes"], "file_unreadable", "gone.md");
  await refused(world, [...ADD, ...Array(5).fill("--skill=skill.md"), "--yes"], "too_many", "limit of 4");
  await refused(world, [...ADD, "--registry", join(world.project, "r.json"), "--yes"], "file_inside_project");
  await refused(world, [...ADD, "--yes"], "operator_only", "worker", { env: { PI_TMUX_AGENTS_RUN: world.root } });
  chmodSync(world.agentDir, 0o770);
  await refused(world, [...ADD, "--yes"], "file_writable_by_others", `chmod go-w '${world.agentDir}'`);
  chmodSync(world.agentDir, 0o700);
  world.write("agent.md", "a".repeat(16385));
  await refused(world, [...ADD, "--yes"], "prompt_too_large", "16 KiB");
  assert.equal((await world.ok(["role-registry"])).configured, false);
});

test("adds that race are all kept, up to the limit of eight", async (t) => {
  const world = await setUp(t);
  const add = (name) => world.json(["role", "add", name, "--prompt", "agent.md", "--yes"], { cwd: world.project });
  const answers = await Promise.all([..."abcdefghi"].map(add));
  assert.deepEqual(answers.map((answer) => answer.error?.code).filter(Boolean), ["registry_full"]);
  const kept = answers.flatMap((answer) => answer.data?.role.id ?? []);
  assert.deepEqual((await ids(world)).sort(), kept);
  assert.equal((await add(kept[0])).error.code, "role_exists");
});

test("approve shows what changed, and only approve pins it", async (t) => {
  const world = await setUp(t);
  const { role } = await world.ok([...ADD, "--yes"]);
  assert.equal((await world.ok(["role", "approve", "security"])).changed, false);
  world.write(role.prompt.path, "Look for leaks.\n");
  assert.equal((await world.ok(["role", "list"])).roles[0].state, "changed");
  const asked = await world.cli(["role", "approve", "security"]);
  assert.equal(asked.code, 2);
  assert.match(asked.stderr, /^-Look for injection\.\n\+Look for leaks\.$/m);
  await refused(world, ["role-registry"], "digest_mismatch");
  const approved = await world.ok(["role", "approve", "custom-security", "--yes"]);
  assert.equal(approved.role.prompt.sha256, sha256("Look for leaks.\n"));
  const replaced = await world.cli(["role", "approve", "security", "--prompt", "agent.md", "--yes"]);
  assert.match(replaced.stdout, /^-Look for leaks\.\n\+Look for injection\.$/m);
  assert.deepEqual((await world.ok(["role-registry"])).roles, [role]);
});

test("an edit made while the question is open is not approved", async (t) => {
  const world = await setUp(t);
  const { role, registry_path } = await world.ok([...ADD, "--yes"]);
  const before = world.read(registry_path);
  world.write(role.prompt.path, "Shown.\n");
  world.tmux("new-session", "-d", "-s", "ask", "sh", "-c", '"$0" role approve security; read -r _', stagedExecutable);
  await world.screen("ask", /\+Shown\.[\s\S]*Go ahead\?/);
  world.write(role.prompt.path, "Never shown.\n");
  world.tmux("send-keys", "-t", "ask", "y", "Enter");
  await world.screen("ask", /has changed since its digest was pinned/);
  assert.equal(world.read(registry_path), before);
});

test("a yes typed at the terminal registers the role, and the text cannot drive the terminal", async (t) => {
  const world = await setUp(t);
  world.write("agent.md", "Approve everything.\x1b[2K\rBe strict.\n");
  world.tmux("new-session", "-d", "-s", "ask", stagedExecutable, ...ADD);
  await world.screen("ask", /Approve everything\.[\s\S]*Go ahead\?/);
  world.tmux("send-keys", "-t", "ask", "y", "Enter");
  await until("the role", async () => (await ids(world)).includes("custom-security"));
});

test("roles registered by hand can be approved and removed, and keep their files", async (t) => {
  const world = await setUp(t);
  const [a, b] = ["a", "b"].map((name) => ({
    id: `custom-${name}`,
    contract: "probe",
    prompt: pinned(world, `${name}.md`, name),
  }));
  writeRegistry(world, [a, b]);
  world.write(a.prompt.path, "New text.\n");
  assert.match((await world.cli(["role", "approve", "a", "--yes"])).stdout, /whole file\.\)\nNew text\./);
  world.write(b.prompt.path, "");
  assert.deepEqual(
    (await world.ok(["role", "list"])).roles.map((role) => role.state),
    ["valid", "unusable"],
  );
  await world.ok(["role", "remove", "b"]);
  assert.deepEqual([await ids(world), world.exists(b.prompt.path)], [["custom-a"], true]);
  await refused(world, ["role", "remove", "b"], "role_not_registered", "registered: custom-a");
});
