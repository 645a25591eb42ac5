// Registries written by hand, and refusals, for the tests of what happens before a run.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";

export const sha256 = (content) => createHash("sha256").update(content).digest("hex");

/** Writes a private file outside the project, and gives its registry entry. */
export function pinned(world, name, content) {
  mkdirSync(join(world.home, "roles"), { recursive: true, mode: 0o700 });
  return { path: world.write(join(world.home, "roles", name), content, 0o600), sha256: sha256(content) };
}

export const writeRegistry = (world, roles) =>
  world.write(join(world.agentDir, "tmux-orchestrator-roles.json"), { version: 1, roles }, 0o600);

export const writeConfig = (world, config) =>
  world.write(join(world.agentDir, "tmux-orchestrator.json"), config, 0o600);

/** Asserts that the command is refused with `code` and gives no data, and that its cause or hint has `words`. */
export async function refused(world, args, code, words = "", options = undefined) {
  const answer = await world.json(args, options);
  const said = `${answer.error?.message}\n${answer.error?.hint}`;
  assert.deepEqual([answer.code, answer.error?.code, answer.data], [2, code, null], `${args.join(" ")}\n${said}`);
  assert.ok(said.includes(words), `no "${words}" in: ${said}`);
  return answer.error;
}
