// A world with standing agents in it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createWorld } from "./world.js";

export const SESSION = "0199aaaa-bbbb-7ccc-8ddd-eeeeeeeeeeee";
export const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** The formats' digest, written apart from the product's: compact JSON with sorted keys. */
export function digest(record) {
  const sorted = (_key, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return sha256(JSON.stringify(record, sorted));
}

/** Reads a write-once record, and checks its mode and its own digest. */
export function sealed(path, key = "receiptSha256") {
  const { [key]: claimed, ...rest } = JSON.parse(readFileSync(path, "utf8"));
  assert.equal(claimed, digest(rest), path);
  assert.equal(statSync(path).mode & 0o777, 0o400);
  return rest;
}

export function assertRefused({ code, error }, reason, disposition = "confirmed_no_effects") {
  assert.deepEqual([error?.code, error?.effectDisposition], [reason, disposition], JSON.stringify(error));
  assert.ok(code > 0 && error.message && error.hint);
}

export const toolsOf = (request) => (request.body.tools ?? []).map((tool) => tool.function.name);

export async function createFleet(t, script, options) {
  const world = await createWorld(t, script, options);
  const { env, root, agentDir } = world;
  const bin = join(root, "bin");
  const which = (name) => execFileSync("sh", ["-c", 'command -v "$0"', name], { env, encoding: "utf8" }).trim();
  const real = Object.fromEntries(["git", "tmux", "pi", "node"].map((name) => [name, which(name)]));
  env.PATH = [bin, env.PATH].join(delimiter);

  return Object.assign(world, {
    real,
    agents: join(agentDir, "standing-agents"),
    dispatches: join(agentDir, "dispatch-receipts"),
    launches: join(agentDir, "visible-launch-receipts"),
    files: (folder, suffix = "") => (existsSync(folder) ? readdirSync(folder).filter((n) => n.endsWith(suffix)) : []),
    /** Writes files into a repository, which is made if need be, and commits all. Gives the commit. */
    commit(path, files = {}) {
      mkdirSync(path, { recursive: true });
      for (const [name, content] of Object.entries(files)) world.write(join(path, name), content);
      if (!existsSync(join(path, ".git"))) world.git("-C", path, "init", "-q");
      world.git("-C", path, "add", "-A");
      world.git("-C", path, "commit", "-qm", "Change", "--allow-empty");
      return world.git("-C", path, "rev-parse", "HEAD");
    },
    /** Commits the smallest agent, with `fields` over its manifest. Gives its path. */
    agent(name, fields, files) {
      const manifest = {
        schema: "ai-society.agent/1",
        name,
        system_prompt_file: "persona.md",
        tools: ["read"],
        ...fields,
      };
      world.commit(join(world.agents, name), { "agent.json": manifest, "persona.md": `You are ${name}.\n`, ...files });
      return join(world.agents, name);
    },
    /** Adds and claims a task of the project. Gives its number. */
    async task(...claim) {
      const { id } = await world.ok(["task", "add", "Look around"]);
      await world.ok(["task", "claim", `${id}`, ...claim]);
      return id;
    },
    /** Puts a shell script on the path under a program's name. */
    standIn: (name, body) => world.write(join(bin, name), `#!/bin/sh\n${body}\n`, 0o755),
    /** A stand-in for `ak`, which is not public. `$call` counts its calls. Gives the environment that selects it. */
    ak(task, before = "") {
      const log = world.write(join(root, "ak.log"), "");
      const claimed = { status: "claimed", claimed_by: "ann", lease_expires_at: "2999-01-01T00:00:00+02:00" };
      const answer = world.write(join(root, "ak.json"), {
        id: 7,
        repo: `${world.project}/`,
        title: "T",
        ...claimed,
        ...task,
      });
      world.standIn(
        "ak",
        `printf '%s\\n' "$*" >> ${log}; call=$(($(wc -l < ${log})))\n${before}
if [ "$1" = task ]; then cat ${answer}; else echo "Task #7: Recorded evidence #31"; fi`,
      );
      return { PI_AGENT_REGISTRY_TASKS: "ak" };
    },
    /** An environment whose path holds these programs alone. */
    onlyOnPath(...names) {
      const folder = join(root, `only-${names.join("-")}`);
      mkdirSync(folder);
      for (const name of names) symlinkSync(real[name], join(folder, name));
      return { PATH: folder };
    },
  });
}
