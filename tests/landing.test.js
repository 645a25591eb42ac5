import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { refused } from "./support/roles.js";
import { approve, bash, change, createRunWorld, done, together, told, toolResults } from "./support/runs.js";
import { say, until } from "./support/world.js";

const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
const everything = (world) => [
  world.git("rev-parse", "HEAD"),
  world.git("status", "--porcelain"),
  world.git("diff", "HEAD"),
  world.git("worktree", "list"),
];
function commit(world, path, content) {
  world.write(path, content);
  world.git("add", path);
  world.git("commit", "-qm", `Edit ${path}`);
}

test("in place: exactly the change is committed, and earlier uncommitted work stays so", async (t) => {
  const edit = (from, to) =>
    together(bash(`sed -i.bak s/${from}/${to}/ app.txt; rm app.txt.bak`), done({ summary: `Spelt ${to}` }));
  const world = await createRunWorld(
    t,
    { implementer: [edit(9, "nine"), edit("nine", "NINE")], reviewer: [approve(), approve()] },
    { files: { "app.txt": LINES } },
  );
  world.write("app.txt", LINES.replace("1", "mine"));
  world.write("staged.txt", "staged\n");
  world.git("add", "staged.txt");
  const { approval } = await world.approved();
  await refused(world, ["land"], "confirmation_required", "--yes");
  assert.equal((await world.ok(["clean", "--yes"])).kept.length, 1);

  const { commit: landed } = await world.ok(["land", "--yes"]);
  assert.equal(`${world.git("show", "HEAD:app.txt")}\n`, LINES.replace("9", "nine"));
  assert.equal(world.git("status", "--porcelain"), " M app.txt\nA  staged.txt");
  assert.match(
    world.git("log", "-1", "--format=%an%n%B"),
    new RegExp(`^Sample\nChange the app.*\n\nSpelt nine\n\nApproved-Tree: ${approval.tree}\nApproval-Receipt: sha256:`),
  );
  const again = await world.ok(["land", "--yes"]);
  assert.deepEqual([again.commit, again.duplicate], [landed, true]);

  await world.ok(["send", "--message", "Louder"]);
  await world.ok(["resume", "--yes"]);
  await world.ok(["land", "--yes"]);
  assert.equal(`${world.git("show", "HEAD:app.txt")}\n`, LINES.replace("9", "NINE"));
  assert.equal((await world.ok(["clean", "--yes"])).removed.length, 1);
  assert.equal(world.git("for-each-ref", "--format=%(refname)"), "refs/heads/main");
});

test("a repository with no commit is reviewed and landed", async (t) => {
  const world = await createRunWorld(
    t,
    { implementer: [change("new\n", "new.txt")], reviewer: [approve()] },
    { commit: false },
  );
  await refused(world, ["run", "task", "--worktree"], "worktree_needs_commit");
  await world.approved();
  await world.ok(["land", "--yes"]);
  assert.deepEqual(
    [world.git("ls-tree", "--name-only", "HEAD"), world.git("status", "--porcelain")],
    ["new.txt", "?? app.txt"],
  );
});

test("two worktree runs work at once with their includes, set-up and trust, and both land", async (t) => {
  const mine = (request) => together(bash(`cat .env built > ${told(request).match(/FILE-\w/)[0]}`), done());
  const files = {
    "app.txt": "one\n",
    ".gitignore": ".env\nbuilt\n",
    ".worktreeinclude": ".env\n",
    ".env": "KEY\n",
    ".pi/APPEND_SYSTEM.md": "TRUSTED-TEXT",
  };
  const world = await createRunWorld(t, { implementer: mine, reviewer: approve() }, { files });
  world.write(join(world.agentDir, "trust.json"), { [world.project]: true });
  world.write("../checked", "");
  const flags = [
    ...world.team,
    "--worktree",
    "--setup",
    "echo BUILT > built",
    "--check",
    `test -f built && ls FILE-* >> ${world.root}/checked`,
  ];
  const runs = await Promise.all([world.ok(["run", "FILE-a", ...flags]), world.ok(["start", "FILE-b", ...flags])]);
  const sessions = runs.map(({ session }) => session);
  assert.deepEqual(sessions.toSorted(), ["pi-project-agents", "pi-project-agents-2"]);
  assert.equal((await world.rest(sessions[1])).state, "ready");
  assert.ok(world.model.requests.every((request) => told(request).includes("TRUSTED-TEXT")));
  assert.equal(world.git("status", "--porcelain"), "");

  world.write("app.txt", "unrelated edit\n");
  world.write("../checked", "");
  for (const session of sessions) await world.ok(["land", session, "--yes"]);
  assert.equal(
    world.read("../checked"),
    "FILE-a\nFILE-b\n",
    "only the second landing is a merge, and is checked again",
  );
  assert.deepEqual(
    [world.read("FILE-a"), world.read("FILE-b"), world.git("status", "--porcelain")],
    ["KEY\nBUILT\n", "KEY\nBUILT\n", " M app.txt"],
  );
  await world.ok(["stop", "--yes"]);
  assert.equal((await world.ok(["clean", "--older-than", "1h", "--yes"])).removed.length, 0);
  assert.equal((await world.ok(["clean", "--yes"])).removed.length, 2);
  assert.deepEqual(
    [world.git("worktree", "list").split("\n").length, world.git("for-each-ref", "--format=%(refname)")],
    [1, "refs/heads/main"],
  );
});

test("a dirty file, a failed check or a conflict changes nothing; --repair opens a reviewed round", async (t) => {
  const script = {
    implementer: [change("theirs\n"), bash("cat app.txt"), change("both\n")],
    reviewer: [approve(), approve()],
  };
  const world = await createRunWorld(t, script);
  const { session, workspace } = await world.approved("--worktree", "--check", "! ls poison");
  async function blocked(code, words) {
    const before = everything(world);
    await refused(world, ["land", "--yes"], code, words);
    assert.deepEqual(everything(world), before);
  }
  world.write("app.txt", "dirty\n");
  await blocked("dirty_overlap", "app.txt");
  world.git("checkout", "app.txt");
  commit(world, "poison", "x");
  await blocked("check_failed", "poison");
  world.git("rm", "-q", "poison");
  commit(world, "app.txt", "ours\n");
  await blocked("merge_conflict", "--repair");
  assert.equal((await world.json(["clean", session, "--yes"])).error.code, "run_kept");

  await world.ok(["land", "--repair", "--yes"]);
  assert.match(toolResults(world.model.requestsOf("implementer")[2])[0], /<<<<<<<.*\nours\n=======\ntheirs/);
  assert.match(told(world.model.requestsOf("reviewer")[1]), /-ours\n1 \+both/);
  await world.ok(["land", "--yes"]);
  assert.deepEqual([world.read("app.txt"), world.git("status", "--porcelain")], ["both\n", ""]);
  await world.ok(["verify", "--rev", "HEAD"]);

  world.write(join(workspace.directory, "later.txt"), "unlanded\n");
  assert.equal((await world.ok(["clean", "--yes"])).removed.length, 0);
  await world.ok(["clean", "--force", "--yes"]);
  assert.equal(world.exists(workspace.directory), false);
});

test("a waived known failure does not excuse a suite that crashes once merged", async (t) => {
  const suite = `echo "TAP version 13"; echo "not ok 1 - old"
if grep -q two app.txt && test -f theirs.txt; then kill -KILL $$; fi
echo "ok 2 - later"; echo "1..2"; exit 1\n`;
  const script = { implementer: [change("two\n")], reviewer: [approve()] };
  const world = await createRunWorld(t, script, { files: { "app.txt": "one\n", "suite.sh": suite } });
  const { concerns } = await world.approved("--worktree", "--check", "sh suite.sh", "--allow-known-failures");
  assert.deepEqual(
    concerns.map(({ code }) => code),
    ["known_failures"],
  );
  commit(world, "theirs.txt", "");
  const before = everything(world);
  const { code, error } = await world.json(["land", "--yes"]);
  assert.notEqual(code, 0);
  assert.match(error.code, /check/);
  assert.deepEqual(everything(world), before);

  world.git("mv", "theirs.txt", "harmless.txt");
  world.git("commit", "-qm", "Rename");
  await world.ok(["land", "--yes"]);
  assert.equal(world.read("app.txt"), "two\n");
});

test("a question and a stop during a landing's check leave it alone, and a hook gets no terminal to wait on", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [approve(), say("It is fine.")] });
  const gate = world.write("../out/gate", "");
  const check = `if test -f later.txt; then echo begun > ${gate}; until grep -q open ${gate}; do sleep 0.1; done; fi`;
  const { session } = await world.approved("--worktree", "--check", check, "--no-experiments");
  commit(world, "later.txt", "x");
  world.write(".git/hooks/pre-commit", "#!/bin/sh\nread answer < /dev/tty\n", 0o755);
  const landing = world.spawn("tmux", [
    "new-session",
    "-d",
    "-s",
    "person",
    "pi-tmux-agents land --hooks --yes; sleep 100",
  ]);
  await landing.done;
  await until("the check to begin", () => world.read(gate));
  await world.json(["send", session, "--ask", "--role", "reviewer", "--message", "Is it fine?"]);
  await world.json(["stop", session, "--yes"]);
  world.write(gate, "open\n");
  assert.match(await world.screen("person:", /hint:/), /pre-commit[\s\S]*terminal/);
});
