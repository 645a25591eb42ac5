// Working with a run from the user's Pi: flags, a brief from the conversation, and the overlay's actions.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createParentWorld, openPi } from "./support/parent.js";
import { approve, bash, done, together, told } from "./support/runs.js";
import { report, say } from "./support/world.js";

test("80x24: flags and a brief start a run; the overlay accepts its plan, asks, shows logs, accepts and undoes", async (t) => {
  const lists = [
    "relevant_paths",
    "relevant_symbols",
    "intended_changes",
    "required_checks",
    "risks",
    "open_questions",
  ];
  const world = await createParentWorld(t, {
    parent: [say("I-SEE"), say("THE-BRIEF\nMake it two."), say("PLAN-NEWS"), say("CONCERN-NEWS"), say("DONE-NEWS")],
    implementer: [
      report("plan", { summary: "THE-PLAN", ...Object.fromEntries(lists.map((list) => [list, []])) }),
      together(bash("echo two > app.txt; rm draft.txt"), done({ summary: "THE-SUMMARY" })),
      say("THE-ANSWER"),
    ],
    reviewer: [approve()],
  });
  world.write("draft.txt", "my only copy\n");
  const pi = await openPi(world, 80, 24);
  pi.type("/or-start --worktre fix it");
  await pi.sees(/has no flag --worktre/);
  pi.type("WHAT-WE-DISCUSSED");
  await pi.sees(/I-SEE/);
  pi.type("/or-start --approve-plan --check 'test -s app.txt' fix what we've discussed");
  await pi.at(/→ Write the brief/, "Enter");
  await pi.at(/The team's task[\s\S]*THE-BRIEF/, "Enter");
  assert.match(told(world.model.requestsOf("parent")[1]), /WHAT-WE-DISCUSSED[\s\S]*\nfix what we've discussed$/);
  assert.deepEqual(world.calls(), [2, 0, 0]);
  assert.match(await pi.at(/→ Start/, "Enter"), /Task: THE-BRIEF Make it two.[\s\S]*Check: test -s app.txt/);
  await pi.sees(/PLAN-NEWS/);
  assert.doesNotMatch(told(world.model.requestsOf("implementer")[0]), /--approve-plan|WHAT-WE/);

  pi.type("/or-dashboard");
  await pi.at(/─ Runs[\s\S]*Waits on +THE-PLAN/, "c");
  await pi.at(/THE-PLAN[\s\S]*→ Accept the plan/, "Enter");
  await pi.at(/─ Runs[\s\S]*Summary +THE-SUMMARY[\s\S]*user_work_lost, NOT waived/, "a");
  await pi.at(/Ask whom/, "Enter");
  await pi.sees(/Question for implementer/);
  pi.type("Why?");
  await pi.at(/implementer answers[\s\S]*THE-ANSWER/, "Escape");
  await pi.at(/─ Runs/, "g");
  await pi.at(/implementer > bash echo two/, "Escape");
  await pi.at(/─ Runs/, "y");
  await pi.at(/Accept pi-project-agents\?[\s\S]*draft.txt[\s\S]*→ No/, "Down", "Enter");
  await pi.sees(/Why\? It goes into the receipt/);
  pi.type("NOT-NEEDED");
  await pi.at(/─ Runs[\s\S]*waived by the operator/, "z");
  assert.match((await world.ok(["report"])).concerns[0].reason, /NOT-NEEDED/);
  await pi.at(/Undo pi-project-agents\?[\s\S]*→ No/, "Down", "Enter");
  await pi.sees(/─ Runs[\s\S]*It was undone/);
  assert.deepEqual([world.read("app.txt"), world.read("draft.txt")], ["one\n", "my only copy\n"]);
});
