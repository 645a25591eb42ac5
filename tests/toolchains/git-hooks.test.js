// The hooks that git's configuration can name since 2.54, with a git that has them.
import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { toolchainsBin } from "../../scripts/lib/toolchains.js";
import { hosted } from "../support/github.js";
import { approve, change, createRunWorld } from "../support/runs.js";

test("configured hooks judge the commit that is made and pushed, and our own git commands fire none", async (t) => {
  const world = await createRunWorld(t, { implementer: change("two\n"), reviewer: approve() });
  mkdirSync(join(world.root, "bin"));
  symlinkSync(join(toolchainsBin, "recent-git"), join(world.root, "bin/git"));
  world.env.PATH = [join(world.root, "bin"), world.env.PATH].join(delimiter);
  hosted(world);
  const log = join(world.root, "log");
  function hook(name, event, command) {
    world.git("config", `hook.${name}.command`, command);
    world.git("config", "--add", `hook.${name}.event`, event);
  }
  hook("a=b", "post-index-change", `echo index >> ${log}; :`);
  world.git("read-tree", "HEAD");
  assert.equal(world.read(log), "index\n", "this git runs no configured hook: install 2.54 or later");
  world.write(log, "");
  await world.approved("--worktree", "--check", "true");
  assert.equal(world.read(log), "");

  hook("lint", "pre-commit", "grep three app.txt");
  const land = (...flags) => world.json(["land", "--yes", "--hooks", ...flags]);
  assert.equal((await land("--pr")).error.code, "hook_failed");
  world.git("config", "hook.lint.enabled", "false");
  hook("sign", "commit-msg", "echo 'Seen: yes' >>");
  hook("push", "pre-push", `cat app.txt >> ${log}; :`);
  const { code, data } = await land("--pr");
  assert.deepEqual([code, data.hooks_run, world.read(log)], [0, ["commit-msg"], "two\n"]);
  assert.match(world.git("log", "-1", "--format=%B", data.branch), /Seen: yes/);
});
