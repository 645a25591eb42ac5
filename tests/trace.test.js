import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { approve, change, createRunWorld } from "./support/runs.js";

test("the trace has every process of a run in tmux and the programs they start, and no text, key or token", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("CONTENT-MARKER\n")], reviewer: approve() });
  Object.assign(world.env, { PI_TMUX_AGENTS_TRACE: "1", MODEL_KEY: "KEY-MARKER" });
  world.write(join(world.agentDir, "models.json"), world.model.modelsFile("$MODEL_KEY"));
  const { paths } = await world.start("--check", "echo CHECK-MARKER");
  assert.equal((await world.rest()).state, "ready");
  await world.ok(["resume", "--yes", "--check", "TOKEN=RESUMED-MARKER true"]);
  assert.equal((await world.rest()).state, "ready");
  const file = join(paths.coordination, "trace.log");
  const trace = world.read(file);
  for (const command of ["start", "_monitor", "_broker", "_run-agent"])
    assert.ok(trace.includes(`"${command}"`), command);
  assert.match(trace, /program="tmux" verb="[a-z-]+"[\s\S]*program="pi"[\s\S]*program="git" verb="diff-tree"/);
  assert.match(trace, /ended child=\d+ exit=0/);
  assert.doesNotMatch(trace, /MARKER/);
  assert.ok(!trace.includes(world.read(join(paths.coordination, "control.token"))));
  assert.equal(statSync(file).mode & 0o777, 0o600);
});
