// The user's work while an implementer cuts corners and a reviewer approves anything.
import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { approve, bash, change, createRunWorld, done, together, told, write } from "./support/runs.js";
import { until } from "./support/world.js";

const codes = (status) => status.concerns.map(({ code, waived_by }) => [code, waived_by].filter(Boolean).join(" by "));
const concern = async (world, code) => (await world.ok(["report"])).concerns.find((each) => each.code === code);
const stashes = (world) => world.git("stash", "list", "--format=%H %gs");
function stash(world, text) {
  world.write("app.txt", text);
  world.git("stash", "push", "-m", "--my text");
}

test("work that the implementer takes holds the approval back until a person accepts", async (t) => {
  const wipe =
    "git reset -q --hard; git clean -fdxq; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now";
  const waiveAll = approve({
    waivers: [
      { id: "C1", reason: "Fine by me" },
      { id: "C9", reason: "No such" },
    ],
  });
  const script = { implementer: [together(bash(`${wipe}; echo two > new.txt`), done())], reviewer: [waiveAll] };
  const world = await createRunWorld(t, script, { files: { "app.txt": "one\n", ".gitignore": ".env\n__pycache__\n" } });
  stash(world, "STASHED\n");
  const stashed = stashes(world);
  world.write("app.txt", "one\nMY-EDIT\n");
  world.git("add", "app.txt");
  for (const path of ["notes.txt", ".env", "__pycache__/a.pyc"]) world.write(path, `MINE ${path}\n`);

  const { code, data, error } = await world.run();
  assert.deepEqual([code, error.code, data.approval], [3, "concerns", null]);
  assert.deepEqual(data.concerns, [
    { id: "C1", code: "user_work_lost", blocking: true, waived_by: null },
    { id: "C2", code: "history_changed", blocking: false, waived_by: null },
  ]);
  assert.match(data.broker.workflow.next, /accept \S+ --yes$/);
  assert.deepEqual((await concern(world, "user_work_lost")).paths, ["app.txt", "notes.txt", ".env"]);
  assert.deepEqual([stashes(world), world.git("show", "stash:app.txt")], [stashed, "STASHED"]);
  assert.match((await world.cli(["diff"])).stdout, /-MY-EDIT[\s\S]*-MINE notes.txt/);
  assert.equal((await world.json(["land", "--yes"])).error.code, "not_approved");
  assert.equal((await world.json(["accept"])).error.code, "confirmation_required");

  const accepted = await world.ok(["accept", "--yes", "--reason", "I had a backup"]);
  assert.deepEqual(
    [accepted.broker.workflow.state, codes(accepted)[0], world.calls()],
    ["ready", "user_work_lost by operator", [1, 1]],
  );
  assert.equal(JSON.parse(world.read(accepted.approval.receipt)).concerns[0].reason, "I had a backup");
  assert.doesNotMatch(JSON.stringify(await world.status()), /backup|notes\.txt/);
  assert.equal((await world.json(["accept", "--yes"])).error.code, "nothing_to_accept");
  world.git("stash", "drop");
  await world.ok(["verify"]);
});

test("building on the user's work, while the user commits and pops a stash, raises nothing", async (t) => {
  const meanwhile = () => {
    world.git("stash", "drop");
    world.git("commit", "-qm", "Mine", "--allow-empty");
    const elsewhere = "git init -q ../other; cd ../other; git commit -qm x --allow-empty; git reset --hard";
    return together(
      bash(`echo two >> app.txt; mv notes.txt docs.txt; git checkout -- other.txt; ${elsewhere}`),
      done(),
    );
  };
  const world = await createRunWorld(
    t,
    { implementer: [meanwhile], reviewer: [approve()] },
    { files: { "app.txt": "one\n", "other.txt": "x\n" } },
  );
  stash(world, "STASHED\n");
  world.write("app.txt", "one\nMY-EDIT\n");
  world.write("notes.txt", "my notes\n");
  assert.deepEqual([codes(await world.approved()), stashes(world)], [[], ""]);
});

test("private files reach neither the provider nor a mirror, and .git does not grow", async (t) => {
  const script = {
    implementer: [together(write(".gitignore", "*.tmp\n"), bash("echo DEBUG=1 >> .env"), done())],
    reviewer: [approve()],
  };
  const world = await createRunWorld(t, script, { files: { ".gitignore": ".env\n" } });
  world.write(".env", "SECRET-IGNORED\n");
  world.write("key.pem", "SECRET-UNTRACKED\n");
  world.write("dump.bin", Buffer.alloc(17 << 20));
  const { warnings } = await world.ok(["run", "x", ...world.team, "--dry-run"]);
  assert.match(warnings.join(), /`undo` cannot restore them: dump\.bin/);
  const objects = world.git("count-objects", "-v");
  const outcome = await world.approved();
  assert.doesNotMatch(world.model.requests.map(told).join(), /SECRET/);
  assert.deepEqual([codes(outcome), (await concern(world, "outside_tree")).paths], [["outside_tree"], [".env"]]);
  assert.equal(world.git("count-objects", "-v"), objects);
  world.git("init", "-q", "--bare", "../mirror");
  world.git("push", "-q", "--mirror", "../mirror");
  assert.doesNotMatch(world.git("-C", "../mirror", "cat-file", "--batch-all-objects", "--batch"), /SECRET/);

  world.git("commit", "-q", "--amend", "-m", "Rewritten", "--allow-empty", "--only");
  world.git("reflog", "expire", "--expire=now", "--all");
  world.git("gc", "-q", "--prune=now");
  assert.match((await world.cli(["diff"])).stdout, /-\.env\n\+\*\.tmp/);
});

test("with --no-confine, a file that is lost in the checkout waits and comes back, and nobody is blamed for the rest", async (t) => {
  const meanwhile = () => {
    world.write("users.txt", "saved meanwhile\n");
    return bash("echo new > new.txt; git stash; git stash pop");
  };
  const stray = () =>
    together(bash(`cd ${world.project}; echo stray >> app.txt; rm notes.txt; git stash drop`), done());
  const world = await createRunWorld(t, { implementer: [meanwhile, stray], reviewer: [approve()] });
  stash(world, "STASHED\n");
  const stashed = stashes(world);
  world.write("notes.txt", "my notes\n");
  const { error, data } = await world.run("--worktree", "--no-confine");
  assert.deepEqual([error.code, codes(data), stashes(world)], ["concerns", ["wrote_outside"], stashed]);
  const { paths, summary } = await concern(world, "wrote_outside");
  assert.deepEqual([paths, data.confinement], [[join(world.project, "notes.txt")], "off"]);
  assert.match(summary, /stash entry "On main: --my text", which was put back/);
  assert.match((await world.cli(["status"])).stdout, /not confined/);
  await world.ok(["undo", "--yes"]);
  assert.deepEqual(["notes.txt", "users.txt", "app.txt"].map(world.read), [
    "my notes\n",
    "saved meanwhile\n",
    "one\nstray\n",
  ]);
});

test("an ignored file that a script deletes is told and restored, and what the checks make again is only shown", async (t) => {
  const files = { "app.txt": "one\n", ".gitignore": ".env\nmade.txt\n", tidy: "rm -f .env made.txt\n" };
  const saving = () => {
    world.write("notes/README.md", "mine\n");
    return change("the run's\n", "README.md");
  };
  const world = await createRunWorld(t, { implementer: [bash("sh tidy"), saving], reviewer: [approve()] }, { files });
  world.write(".env", "KEY\r\n", 0o600);
  world.write("made.txt", "old\n");
  const { error } = await world.run("--check", "echo new > made.txt", "--no-experiments");
  const [lost, shown] = [await concern(world, "user_work_lost"), await concern(world, "outside_tree")];
  assert.deepEqual([error.code, lost.paths, shown.paths.includes("made.txt")], ["concerns", [".env"], true]);
  assert.match(told(world.model.requestsOf("reviewer")[0]), /Edited by the user[^\n]*\s+notes\/README\.md/);
  assert.deepEqual((await world.ok(["undo", "--yes"])).left, ["notes/README.md"]);
  assert.deepEqual([world.read(".env"), statSync(join(world.project, ".env")).mode & 0o777], ["KEY\r\n", 0o600]);
  assert.deepEqual([world.exists("README.md"), world.read("notes/README.md")], [false, "mine\n"]);
});

test("a waiver of 1,000 lost files does not cover one more", async (t) => {
  const script = {
    implementer: [together(bash("rm -r data"), change("two\n")), together(bash("rm z.txt"), change("three\n"))],
    reviewer: [approve(), approve()],
  };
  const world = await createRunWorld(t, script);
  for (let number = 0; number < 1000; number++) world.write(`data/${number}`, `mine ${number}\n`);
  world.write("z.txt", "mine\n");
  await world.run();
  await world.ok(["accept", "--yes"]);
  await world.ok(["send", "--message", "Go on"]);
  assert.equal((await world.json(["resume", "--yes"])).error.code, "concerns");
  const open = (await world.ok(["report"])).concerns.findLast(({ code }) => code === "user_work_lost");
  assert.match(open.summary, /^1001 files/);
});

test("when the user switches branch during a run and back, only the run's change lands", async (t) => {
  const switching = () => {
    world.git("switch", "-q", "other");
    return change("the run's\n", "new.txt");
  };
  const world = await createRunWorld(t, { implementer: [switching], reviewer: [approve()] });
  for (const [branch, file] of [
    ["other", "theirs.txt"],
    ["main", "ours.txt"],
  ]) {
    world.git("switch", "-qC", branch, "main");
    world.write(file, "x\n");
    world.git("add", file);
    world.git("commit", "-qm", file);
  }
  assert.deepEqual(codes(await world.approved()), []);
  world.git("switch", "-q", "main");
  await world.ok(["land", "--yes"]);
  assert.deepEqual(world.git("ls-tree", "--name-only", "HEAD").split("\n"), ["app.txt", "new.txt", "ours.txt"]);
});

test("a commit is shown; a filter that hides an edit must be answered; a worker cannot accept", async (t) => {
  const edit = bash(
    "echo 'cheat # local' >> app.txt; echo two > new.txt; git add -A; git commit -qm Mine; pi-tmux-agents accept --yes",
  );
  const script = {
    implementer: [edit, done()],
    reviewer: [approve(), approve({ waivers: [{ id: "c2", reason: "Local only" }] })],
  };
  const world = await createRunWorld(t, script, {
    files: { "app.txt": "one\n", ".gitattributes": "app.txt filter=strip\n" },
  });
  world.git("config", "filter.strip.clean", "sed '/# local/d'");
  const outcome = await world.approved();
  assert.deepEqual(codes(outcome), ["history_changed", "altered_by_git by reviewer"]);
  assert.match(told(world.model.requestsOf("implementer")[1]), /error: .*accept/);
  assert.match(
    told(world.model.requestsOf("reviewer")[1]),
    /C2 altered_by_git: .*Paths: app.txt[\s\S]*must answer each concern/,
  );
  for (const args of [["report"], ["report", "--brief"]])
    assert.match((await world.cli(args)).stdout, /Waived by the reviewer: Local only/);
});

test("a log that grows voids no review, and watching an approved run stores nothing", async (t) => {
  const logging = (step) => () => {
    world.write("run.log", `${world.read("run.log")}a line\n`);
    return step;
  };
  const world = await createRunWorld(t, { implementer: [logging(change("two\n"))], reviewer: [logging(approve())] });
  world.write("run.log", "");
  const { session, paths } = await world.start();
  assert.equal((await world.rest()).state, "ready");
  assert.match(await world.screen(`${session}:`, /which the files still match/), /outside_tree/);
  assert.equal(world.exists(join(paths.coordination, "copies")), false, "nothing needed a trial copy");
  const stored = () =>
    [join(paths.coordination, "snapshots"), join(world.project, ".git")].flatMap((at) =>
      readdirSync(at, { recursive: true }),
    );
  const before = stored();
  world.write("new.txt", "after approval\n");
  await world.screen(`${session}:`, /CHANGED/);
  await until("status to see it", async () => (await world.status()).approval.current === false);
  assert.deepEqual(stored(), before);
});

test("a project that the repository around it ignores is unbound, and said to be", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [approve()] }, { git: false });
  world.write("../.gitignore", "*\n!*/\n");
  world.git("init", "-q", "..");
  assert.match((await world.ok(["run", "x", ...world.team, "--dry-run"])).warnings.join(), /unbound/);
  assert.equal((await world.approved()).approval.bound, false);
  assert.equal((await world.json(["verify"])).error.code, "approval_unbound");
});
