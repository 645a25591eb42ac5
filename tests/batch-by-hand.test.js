// A batch when a person steps in: its limit, its settings, its branch and its record bind each of its runs.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { createBatchWorld, list, make, states } from "./support/batches.js";
import { approve, bash, done, together, told, write } from "./support/runs.js";
import { say, stagedExecutable } from "./support/world.js";

const asks = (question = "Which one?") => done({ question });

/** Types a command as a screen gave it. */
async function type(world, line) {
  const script = line.replace("pi-tmux-agents", `'${stagedExecutable}' --json`).replace('"..."', "Any");
  return JSON.parse((await world.spawn("sh", ["-c", script]).done).stdout);
}

function bytesBeyondConversations(world, session) {
  const folder = join(world.agentDir, "orchestrations", session);
  const paths = readdirSync(folder, { recursive: true }).filter((path) => !path.includes("/sessions/"));
  return paths.reduce((sum, path) => sum + statSync(join(folder, path)).size, 0);
}

test("tasks that are answered and landed by hand stay within the limit, go to its branch and count once", async (t) => {
  const busy = () => Array(3).fill(bash("true"));
  const special = { a: [asks("WHICH-A?")], b: [asks(), ...busy()], c: [asks(), ...busy()] };
  const world = await createBatchWorld(t, list("a", "b", "c"), special);
  world.write(join(world.home, "checked"), "");
  // Each call costs $0.0102.
  const flags = ["--jobs=2", "--max-cost=0.07", "--branch", "it's", "--check", "echo ran >> $HOME/checked"];
  const { stdout } = await world.cli(world.command(...flags));
  assert.match(stdout, /Task 1 waits.*\n {2}> WHICH-A\?\n {2}Next: pi-tmux-agents resume \S+ --yes --message/);
  const [a, b, c] = [...stdout.matchAll(/Next: (.*)/g)].map(([, line]) => line);

  const answered = (await type(world, a)).data;
  assert.equal((await world.json(["land", answered.session, "--pr", "--yes"])).error.code, "batch_owns_run");
  assert.equal((await type(world, `pi-tmux-agents land ${answered.session} --yes`)).data.branch, "it's");
  await world.ok(["clean", answered.session, "--yes"]);

  const stopped = await type(world, `${b} --max-cost 100`);
  assert.match(stopped.error.message, /batch reached its limit of \$0.07/);
  assert.equal((await type(world, c)).error.code, "max_cost");
  assert.equal(world.model.requests.length, 7);

  world.git("branch", "-m", "it's", "elsewhere");
  assert.match((await world.json(["batch", "todo.md"])).error.hint, /`git branch "it's" \w{12}`/);
  world.git("branch", "-m", "elsewhere", "it's");
  const again = await world.json(["batch", "todo.md"]);
  assert.deepEqual([again.error.code, states(again)[0], world.model.requests.length], ["max_cost", "a done", 7]);

  world.write(join(world.home, "checked"), "");
  await type(world, stopped.error.hint.replace("Next: ", "").replace("0.14", "1"));
  assert.deepEqual([world.subjects("it's").sort(), world.subjects("main")], [["Make a", "Make b", "Make c"], []]);
  assert.equal(world.begun().filter((name) => name === "a").length, 2);
  assert.match(world.read(join(world.home, "checked")), /ran/);
  assert.equal((await world.ok(["batch", "todo.md"])).spent.calls, world.model.requests.length);
});

test("given again with no flags it keeps its checks, wherever they came from, until told otherwise", async (t) => {
  const files = { ".pi-tmux-agents.json": { version: 1, checks: ["test -f a.txt"] } };
  const world = await createBatchWorld(t, list("a"), {}, approve(), files);
  await world.batch("--trust-project-file", "--max-calls=9", "--strict");
  world.git("rm", "-q", ".pi-tmux-agents.json");
  const plan = async (...flags) =>
    (await world.ok(["batch", "todo.md", "--dry-run", "--skip-model-check", ...flags])).plan;
  const [kept, changed, anew] = [await plan(), await plan("--no-checks", "--no-strict"), await plan("--restart")];
  assert.deepEqual(
    [kept, changed, anew].map(({ checks, strict, limits }) => [checks, strict, limits.max_calls]),
    [
      [["test -f a.txt"], true, 9],
      [[], false, 9],
      [[], false, null],
    ],
  );
  assert.equal(kept.roles[1].model, world.model.idOf("reviewer"));
});

test("a committed task is small, and can still be asked, verified and followed up", async (t) => {
  const special = {
    a: [make("a"), say("BECAUSE"), together(bash("cat b.txt >> a.txt"), done({ commit_message: "More a" }))],
    vague: [done({ summary: "I NEED-DETAILS." }), together(bash("cp b.txt c.txt"), done())],
  };
  const world = await createBatchWorld(t, list("a", "b", "vague"), special, approve(), { ".gitignore": "*.sqlite3\n" });
  for (const at of [1, 2, 3, 4]) world.write(`data/${at}`, randomBytes(1 << 20));
  const check = "head -c 4000000 /dev/urandom > test.sqlite3";
  const { stdout } = await world.cli(world.command("--check", check, "--no-confine"));
  assert.match(stdout, /Task 3 changed nothing.\n {2}> I NEED-DETAILS.\n.*resume \S+ --yes --message/);
  const [{ session }] = (await world.ok(["batch", "todo.md"])).tasks;
  assert.ok(bytesBeyondConversations(world, session) < 1 << 20);

  await world.ok(["verify", session]);
  assert.equal((await world.ok(["send", session, "--ask", "--message", "Why?"])).answer, "BECAUSE");
  assert.ok(bytesBeyondConversations(world, session) < 1 << 20);
  world.assertTidy();

  await world.ok(["resume", session, "--yes", "--message", "Add b to it"]);
  await world.ok(["land", session, "--yes"]);
  assert.deepEqual([world.subjects("batch-todo"), world.subjects("main")], [["Make a", "Make b", "More a"], []]);
  assert.equal(world.git("show", "batch-todo:a.txt"), "a\nb");

  const vague = (await type(world, stdout.match(/If it needs more: (.*)/)[1])).data.session;
  const { commit } = await world.ok(["land", vague, "--yes"]);
  assert.deepEqual([world.git("show", "batch-todo:c.txt"), (await world.batch()).data.tasks[2].commit], ["b", commit]);
});

test("two lists get two branches, an edited list says what it makes of it, and a bisect stops nothing", async (t) => {
  const files = { "api/TODO.md": list("x"), "web/TODO.md": `# One\n${list("y")}` };
  const world = await createBatchWorld(t, "", { x: [asks()] }, approve(), files);
  const batch = (path) => world.json(["batch", path, ...world.team]);
  const [api, web] = [await batch("api/TODO.md"), await batch("web/TODO.md")];
  assert.deepEqual([api.data.branch, web.data.branch], ["batch-todo", "batch-todo-2"]);

  for (const message of ["b", "c"]) world.git("commit", "-q", "--allow-empty", "-m", message);
  world.git("bisect", "start", "HEAD", "HEAD~2");
  await world.ok(["send", api.data.tasks[0].session, "--message", "Any"]);
  assert.deepEqual([(await batch("api/TODO.md")).code, world.subjects("batch-todo")], [0, ["Make x"]]);

  world.write("web/TODO.md", `# One\n${list("y")}  And more.\n- [~] Make z\n`);
  assert.match((await batch("web/TODO.md")).stderr, /No task is read from line 4[\s\S]*detail of line 2 was changed/);
  world.write("web/TODO.md", `# Two\n${list("y")}  And more.\n`);
  const { notes, tasks } = await world.ok(["batch", "web/TODO.md", "--dry-run", "--skip-model-check"]);
  assert.deepEqual([tasks[0].state, /another heading/.test(notes[0])], ["pending", true]);
});

test("a set-up that rewrites a lock file holds no task up, and lands only where it must", async (t) => {
  const special = { b: [together(bash("echo b >> lock"), make("b"))] };
  const files = { lock: "version 1\n", other: "version 1\n" };
  const world = await createBatchWorld(t, list("a", "b", "c"), special, approve(), files);
  const setup = "for file in lock other; do sed s/1/2/ $file > new; mv new $file; done";
  const result = await world.batch("--setup", setup, "--check", "test ! -e c.txt || grep 2 other");
  assert.deepEqual([states(result), result.error], [["a done", "b done", "c done"], null]);
  assert.deepEqual(
    [2, 1, 0].map((back) => world.git("show", "--format=", "--name-only", `batch-todo~${back}`)),
    ["a.txt", "b.txt\nlock", "c.txt\nother"],
  );
});

test("killed as a merge repair begins, it still has the conflict resolved", async (t) => {
  const edit = (name, text) => together(write("app.txt", text), done({ commit_message: `Make ${name}` }));
  const resolve = (request) => (/Resolve the conflicts/.test(told(request)) ? edit("b", "a\nb\n") : done());
  const world = await createBatchWorld(t, list("a", "b"), { a: [edit("a", "a\n")], b: [edit("b", "b\n"), resolve] });
  const git = (await world.spawn("sh", ["-c", "command -v git"]).done).stdout.trim();
  const killer = `#!/bin/sh\ncase "$*" in *"reset --quiet --mixed"*) kill -9 $PPID;; esac\nexec '${git}' "$@"\n`;
  world.write(join(world.root, "bin/git"), killer, 0o755);
  const env = { PATH: [join(world.root, "bin"), world.env.PATH].join(delimiter) };
  assert.deepEqual(states(await world.json(world.command("--jobs=1"), { env })), ["a done", "b interrupted"]);
  assert.equal((await world.batch()).code, 0);
  assert.equal(world.git("show", "batch-todo:app.txt"), "a\nb");
});
