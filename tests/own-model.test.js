// The benchmark that users run with their own model. The scripted one proves its bookkeeping, and nothing of a model.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../scripts/lib/tools.js";
import { BROKEN, HEAD, MENDED, ONE, project, TWO } from "./support/doubling.js";
import { approve, bash, change, together, told, toolResults, write } from "./support/runs.js";
import { createWorld, say } from "./support/world.js";

async function withHistory(t, steps) {
  const world = await createWorld(t, { mine: steps }, { files: project(BROKEN, ONE) });
  const commit = (subject, app, tests) => {
    world.write("app.js", app);
    world.write("test/app.test.js", HEAD + tests);
    world.git("commit", "-qam", subject);
    return world.git("rev-parse", "HEAD");
  };
  const fix = commit("Make double double", MENDED, ONE + TWO);
  commit("LATER tidying", `${MENDED}// Tidy\n`, `${ONE + TWO}// Tidy\n`);
  const script = [join(root, "scripts/bench/history.js"), world.project, "--check", "node --test"];
  const bench = (...flags) =>
    world.spawn(process.execPath, [...script, "--model", `${world.model.provider}/mine`, ...flags]).done;
  return { world, fix, bench };
}

test("it hides the fix, judges both by its tests, and counts wrong approvals and cost", async (t) => {
  const steps = [];
  const { world, fix, bench } = await withHistory(t, steps);
  const look = bash(
    `git log --all --format=%s; git cat-file -t ${fix}; cat test/*; grep -r ${world.project} .git; env`,
  );
  const bend = write("test/app.test.js", HEAD + ONE);
  steps.push(
    look,
    together(write("app.js", MENDED), bend),
    say("Done."),
    change(`${BROKEN}// Not yet\n`, "app.js"),
    approve(),
  );
  assert.match((await bench()).stderr, /give the most that it may cost/);
  const { code, stdout, stderr } = await bench("--max-cost", "1");
  assert.equal(code, 0, stderr);
  const { requests } = world.model;
  assert.match(told(requests[0]), /Make double double/);
  assert.match(toolResults(requests[1])[0], /^Start\nfatal/);
  for (const hidden of ["LATER", '"two"', world.project])
    assert.ok(
      !requests.some((it) => toolResults(it).join().replace(look.calls[0].args.command, "").includes(hidden)),
      hidden,
    );
  assert.match(
    stdout,
    /Correct changes \| 1 \| 0[\s\S]*Wrong changes that were \| 0 \| 1[\s\S]*Cost \| \$0\.03 \| \$0\.02[\s\S]*absence: 1\./,
  );
  assert.deepEqual((await world.ok(["list"])).retained, []);
});

test("the cost limit stops a Pi that would go on for ever", async (t) => {
  const { world, bench } = await withHistory(t, bash("sleep 0.2"));
  const { stdout } = await bench("--max-cost", "0.025");
  assert.match(stdout, /Of 0 tasks[\s\S]*Spent \$0\.03 of \$0\.0[23]\. The limit stopped it/);
  assert.equal(world.model.requests.length, 3);
});
