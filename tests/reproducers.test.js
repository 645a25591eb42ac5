// Findings that carry a command, which the engine runs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BROKEN, HEAD, MENDED, ONE, project, TWO } from "./support/doubling.js";
import { approve, change, createRunWorld, done, reject, terminal, together, told, write } from "./support/runs.js";
import { report } from "./support/world.js";

const DOUBLES = `node -e 'require("assert").equal(require("./app.js").double(2), 4)'`;
const HALF_DONE = `${BROKEN}// Soon\n`;
const files = project(BROKEN, ONE);
const states = ({ reproductions }) => reproductions.map(({ id, state }) => `${id} ${state}`);
const requestsOf = (world, role) => world.model.requestsOf(role).map(told);

test("a failing one goes to the implementer, and runs again after each repair; one that shows nothing is said to", async (t) => {
  const reviewer = [];
  const implementer = [change(HALF_DONE, "app.js"), change(`${BROKEN}// Later\n`, "app.js"), change(MENDED, "app.js")];
  const world = await createRunWorld(t, { implementer, reviewer }, { files });
  const commands = [
    `cd ${world.project} && echo > left-behind && ${DOUBLES}`,
    `test ! -e left-behind && echo > app.js && ! echo > "$(echo ${world.root})/project/app.js" && ! echo > ~/out`,
    "no-such-program",
    "node /elsewhere/repro.js",
    "echo 'unclosed",
    "sleep 999",
  ];
  const findings = commands.map((reproduce, at) => ({ severity: "high", summary: `Defect ${at}`, reproduce }));
  reviewer.push(
    report("review", { verdict: "changes_requested", findings }),
    reject("Defect 0", { id: "F1" }),
    approve(),
  );
  const status = await world.approved("--check-timeout", "6s");
  assert.deepEqual(states(status), ["F1 mended", ...[2, 3, 4, 5, 6].map((n) => `F${n} not_reproduced`)]);
  assert.deepEqual(
    [status.concerns, world.calls(), world.exists("left-behind"), world.pidsOf(/^sleep 999/)],
    [[], [3, 3], false, []],
  );
  const [, first, second] = requestsOf(world, "implementer");
  for (const said of [
    /F1 fails\.[\s\S]*2 == 4[\s\S]*Keep a good one as a test/,
    /F2 passed from the start, so it did not reproduce/,
    /F3 could not run, so it shows nothing: a program/,
    /F4 could not run.*has no \/elsewhere\/repro\.js/,
    /F5 could not run.*cannot read it/,
    /F6 could not run.*time limit/,
  ])
    assert.match(first, said);
  assert.match(second, /F1 fails\.[\s\S]*2 == 4/);
  const [, still, mended] = requestsOf(world, "reviewer");
  assert.match(still, /C1 finding_reproduces: The reproducer of F1 fails.*Answer it/);
  assert.match(mended, /F1 failed before, and passes now/);
  const shell = terminal(world, "user");
  shell.give("wait");
  assert.match(await shell.sees(/exit 0/), /Evidence[\s\S]*The reproducer of F1 failed before, and passes now/);
  assert.equal(JSON.parse(world.read(status.approval.receipt)).reproductions[0].command, commands[0]);
  assert.match((await world.ok(["report"])).markdown, /Reproducers that the orchestrator ran[\s\S]*2 == 4/);
  assert.doesNotMatch(JSON.stringify(await world.status()), /left-behind/);
});

test("it holds back a reviewer that approves anything, and a dispute reaches the reviewer", async (t) => {
  const disputes = [{ id: "F1", reason: "NOT-ASKED-FOR" }];
  const low = { findings: [{ severity: "low", summary: "Not doubled", reproduce: DOUBLES }] };
  const script = {
    implementer: [change(HALF_DONE, "app.js"), done({ disputes })],
    reviewer: [approve(low), approve(), approve()],
  };
  const world = await createRunWorld(t, script, { files });
  const { code, data } = await world.run("--worktree");
  assert.deepEqual([code, data.broker.workflow.reason, states(data)], [3, "concerns", ["F1 reproduced"]]);
  assert.deepEqual(data.concerns, [{ id: "C1", code: "finding_reproduces", blocking: true, waived_by: null }]);
  assert.match(requestsOf(world, "reviewer")[1], /C1 finding_reproduces[\s\S]*disputes:\n- F1: NOT-ASKED-FOR$/);
});

test("the implementer cannot mend it by editing or removing the test that it runs", async (t) => {
  const path = "test/two.test.js";
  const implementer = [
    together(write(path, HEAD + TWO), change(HALF_DONE, "app.js")),
    change(HEAD + ONE, path),
    together({ calls: [{ name: "bash", args: { command: `rm ${path}` } }] }, done()),
  ];
  const reviewer = [reject("Red", { reproduce: `node ${path}` }), reject("Red"), reject("Red")];
  const world = await createRunWorld(t, { implementer, reviewer }, { files });
  assert.deepEqual(states((await world.run("--max-repair-rounds", "2")).data), ["F1 reproduced"]);
  const [, edited, removed] = requestsOf(world, "reviewer");
  assert.match(edited, /finding_reproduces: The reproducer of F1 passes only with the edits to test\/two\.test\.js/);
  assert.match(removed, /finding_reproduces: The reproducer of F1 failed before, and cannot run now/);
});

test("a finding that asks for a test is mended by that test", async (t) => {
  const reproduce = "sed -i 's/2 \\* n/n/' app.js; ! node --test";
  const implementer = [change(MENDED, "app.js"), change(HEAD + ONE + TWO, "test/app.test.js")];
  const world = await createRunWorld(
    t,
    { implementer, reviewer: [reject("Untested", { reproduce }), approve()] },
    { files },
  );
  assert.deepEqual(states(await world.approved()), ["F1 mended"]);
});

test("in a review it is run at once, with no provider's key, and again on resume", async (t) => {
  const reviewer = [reject("Not doubled", { reproduce: `echo "KEY=$OPENAI_API_KEY."; ${DOUBLES}` }), approve()];
  const world = await createRunWorld(t, { reviewer }, { files });
  world.write("app.js", HALF_DONE);
  const { code, data } = await world.json(["review", "--uncommitted", ...world.team], {
    env: { OPENAI_API_KEY: "sk-1" },
  });
  assert.deepEqual([code, states(data), data.concerns[0].code], [3, ["F1 reproduced"], "finding_reproduces"]);
  assert.match((await world.ok(["report"])).markdown, /\nKEY=\.\n/);
  world.write("app.js", MENDED);
  assert.deepEqual(states(await world.ok(["resume", "--yes"])), ["F1 mended"]);
});
