import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, linkSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pinned, refused, writeRegistry } from "./support/roles.js";
import { createWorld } from "./support/world.js";

async function registered(t) {
  const world = await createWorld(t, { main: [] });
  const prompt = pinned(world, "security.md", "PROMPT-BODY\n");
  const role = { id: "custom-security", contract: "probe", prompt, skills: [pinned(world, "s.md", "SKILL-BODY\n")] };
  return { world, role, registry: writeRegistry(world, [role]) };
}

test("role-registry gives definitions without their texts, and changes nothing", async (t) => {
  const { world, role, registry } = await registered(t);
  const before = [readdirSync(world.agentDir), world.read(registry)];
  const expected = { version: 1, configured: true, launch_supported: true, registry_path: registry, roles: [role] };
  assert.deepEqual(await world.ok(["role-registry"]), expected);
  const { stdout } = await world.cli(["role-registry"]);
  assert.match(stdout, /custom-security +probe +valid/);
  assert.doesNotMatch(stdout, /BODY/);
  assert.deepEqual([readdirSync(world.agentDir), world.read(registry)], before);
});

test("the flag beats the variable, which beats the default; only the default may be absent", async (t) => {
  const { world, registry } = await registered(t);
  const empty = world.write(join(world.home, "empty.json"), { version: 1, roles: [] }, 0o600);
  const env = { PI_TMUX_ORCHESTRATOR_ROLE_REGISTRY: empty };
  assert.equal((await world.ok(["role-registry"], { env })).registry_path, empty);
  assert.equal((await world.ok(["role-registry", "--registry", registry], { env })).roles.length, 1);
  rmSync(empty);
  rmSync(registry);
  await refused(world, ["role-registry"], "file_missing", empty, { env });
  await refused(world, ["role-registry", "--registry", registry], "file_missing");
  await refused(world, ["role-registry", "--registry", "roles.json"], "path_not_canonical");
  const { configured, roles } = await world.ok(["role-registry"]);
  assert.deepEqual([configured, roles], [false, []]);
});

const linkInstead = (path) => {
  renameSync(path, `${path}.real`);
  symlinkSync(`${path}.real`, path);
};
const pipeInstead = (path) => {
  rmSync(path);
  execFileSync("mkfifo", [path]);
};
/** Each rule: its code, how to break it, and whether the file's folder is the one at fault. */
const FILE_RULES = [
  ["file_missing", (path) => rmSync(path)],
  ["file_symlinked", linkInstead],
  ["file_hard_linked", (path) => linkSync(path, `${path}.twin`)],
  ["file_writable_by_others", (path) => chmodSync(path, 0o620)],
  ["file_writable_by_others", (path) => chmodSync(path, 0o602)],
  ["file_not_regular", pipeInstead],
  ["file_empty", (path, world) => world.write(path, "")],
  ["file_not_utf8", (path, world) => world.write(path, Buffer.from([0x61, 0xff]))],
  ["file_too_large", (path, world) => world.write(path, "a".repeat(64 * 1024 + 1))],
  ["file_symlinked", linkInstead, "folder"],
  ["file_writable_by_others", (path) => chmodSync(path, 0o770), "folder"],
];

test("each file rule holds for the registry, a prompt and a skill, and names the component", async (t) => {
  for (const [code, breakRule, folder] of FILE_RULES) {
    for (const pick of [(it) => it.registry, (it) => it.role.prompt.path, (it) => it.role.skills[0].path]) {
      const world = await createWorld(t, { main: [] }, { git: false });
      const skills = [pinned(world, "s.md", "skill")];
      const role = { id: "custom-a", contract: "django", prompt: pinned(world, "p.md", "prompt"), skills };
      const registry = writeRegistry(world, [role]);
      const file = pick({ registry, role });
      const component = folder ? dirname(file) : file;
      breakRule(component, world);
      const error = await refused(world, ["role-registry", "--registry", registry], code, component);
      assert.equal(error.component, component);
    }
  }
});

test("a file inside the project is refused, however the project is spelled", async (t) => {
  const { world, role } = await registered(t);
  symlinkSync(dirname(role.prompt.path), join(world.root, "alias"));
  await refused(world, ["role-registry", "--project", join(world.root, "alias")], "file_inside_project");
  const inside = world.write("roles.json", { version: 1, roles: [] }, 0o600);
  await refused(world, ["role-registry", "--registry", inside], "file_inside_project", world.project);
});

test("a prompt has 16 KiB and a skill 32 KiB, to the byte", async (t) => {
  const { world, role } = await registered(t);
  const sized = (prompt, skill) => {
    const skills = [pinned(world, "s.md", "s".repeat(skill))];
    writeRegistry(world, [{ ...role, prompt: pinned(world, "p.md", "p".repeat(prompt)), skills }]);
  };
  sized(16384, 32768);
  await world.ok(["role-registry"]);
  sized(16385, 1);
  await refused(world, ["role-registry"], "file_too_large", "16 KiB");
  sized(1, 32769);
  await refused(world, ["role-registry"], "file_too_large", "32 KiB");
});

test("an edited file is refused, and its digest is left alone", async (t) => {
  const { world, role, registry } = await registered(t);
  const before = world.read(registry);
  world.write(role.skills[0].path, "edited\n");
  await refused(world, ["role-registry"], "digest_mismatch", "role approve custom-security");
  assert.equal(world.read(registry), before);
});

test("a registry saved on Windows reads the same; a repeated key does not", async (t) => {
  const { world, role, registry } = await registered(t);
  world.write(registry, `\ufeff${JSON.stringify({ version: 1, roles: [role] }, null, 2).replaceAll("\n", "\r\n")}`);
  assert.deepEqual((await world.ok(["role-registry"])).roles, [role]);
  world.write(registry, '{"version": 1, "roles": [], "roles": []}');
  await refused(world, ["role-registry"], "invalid_registry", 'duplicate key "roles"');
  world.write(registry, { version: 2, roles: [] });
  await refused(world, ["role-registry"], "invalid_registry", "$.version");
});
