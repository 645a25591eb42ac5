// What the reviewer is shown, and when its approval does not stand.
import assert from "node:assert/strict";
import { test } from "node:test";
import { approve, bash, change, createRunWorld, done, together, told, write } from "./support/runs.js";
import { report } from "./support/world.js";

test("source comes first and is never called binary, every file is named, and no report is lost", async (t) => {
  const generate = `mkdir gen; for n in $(seq 45); do seq 400 > gen/file$n.py; done; seq 9000 > a.lock
    echo '*.py -diff' > .git/info/attributes; printf 'THE-SOURCE\\000\\n' > src.py; head -c 90000 /dev/urandom > a.png`;
  const implementer = [
    together(bash(generate), done({ summary: "HALF-IS-NOT-DONE" })),
    together(write("ok", ""), done({ summary: "A typo" })),
  ];
  const world = await createRunWorld(t, { implementer, reviewer: [approve()] });
  await world.approved("--check", "test ! -e src.py || test -e ok");
  const review = told(world.model.requestsOf("reviewer")[0]);
  assert.match(
    review,
    /a\.png \| binary[\s\S]*\+THE-SOURCE[\s\S]*diff --git a\/gen\/[\s\S]*HALF-IS-NOT-DONE[\s\S]*A typo/,
  );
  for (let number = 1; number <= 45; number++) assert.ok(review.includes(`gen/file${number}.py | +400 -0`), number);
  assert.doesNotMatch(review, /Binary files/);
  assert.match(world.read(review.match(/Read the whole patch in (\S+)\]/)[1]), /\+9000\n/);
});

test("a specialist's high finding is a concern, which under --strict only a person can waive", async (t) => {
  const findings = [
    { severity: "high", summary: "It races", path: "app.txt" },
    { severity: "medium", summary: "Meh" },
  ];
  const reviewer = [approve({ waivers: [{ id: "C1", reason: "No it does not" }] })];
  const world = await createRunWorld(t, {
    implementer: [change("two\n")],
    probe: [report("probe", { findings })],
    reviewer,
  });
  await world.start("--strict");
  assert.equal((await world.rest()).reason, "concerns");
  assert.match(
    told(world.model.requestsOf("reviewer")[0]),
    /C1 specialist_finding: probe found \(high\): It races.*Only a person/,
  );
  assert.match((await world.cli(["wait"])).stdout, /C1 specialist_finding/);
  const { concerns, broker } = await world.ok(["accept", "--yes"]);
  assert.deepEqual(
    [broker.workflow.state, concerns],
    ["ready", [{ id: "C1", code: "specialist_finding", blocking: true, waived_by: "operator" }]],
  );
});

test("an empty change says so and suggests no landing; after an edit by hand, resume costs only a review", async (t) => {
  const world = await createRunWorld(t, { implementer: [done()], reviewer: [approve(), approve()] });
  assert.deepEqual(
    (await world.approved()).concerns.map(({ code }) => code),
    ["no_change"],
  );
  assert.doesNotMatch((await world.cli(["status"])).stdout, /land/);
  world.write("app.txt", "BY-HAND\n");
  const { concerns, approval } = await world.ok(["resume", "--yes"]);
  assert.deepEqual([concerns, approval.current, world.calls()], [[], true, [1, 2]]);
  assert.match(told(world.model.requestsOf("reviewer")[1]), /\+BY-HAND/);
});
