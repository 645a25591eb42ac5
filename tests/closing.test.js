// Coming back to a run: the closing screen, `logs`, `diff` and `list`.
import assert from "node:assert/strict";
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { approve, bash, change, createRunWorld, done, terminal, together, write } from "./support/runs.js";
import { report, until } from "./support/world.js";

const ESCAPE = "\x1b";

test("a large, wordy change ends in one screen, and logs and diff show the rest harmlessly", async (t) => {
  const many = "for n in $(seq 40); do echo $n > file-$n.txt; done; while [ ! -e ../go ]; do sleep 0.1; done";
  const words = "and so on, ".repeat(150);
  const world = await createRunWorld(t, {
    implementer: [
      { text: `MY-WORDS ${ESCAPE}[2J\nsecond line`, ...together(write("app.txt", `two ${ESCAPE}[2J\n`), bash(many)) },
      done({
        summary: `THE-SUMMARY ${ESCAPE}[2J ${words}`,
        limitations: [`LEFT-UNDONE ${words}`.slice(0, 400), "more"],
      }),
    ],
    reviewer: [approve({ findings: [{ severity: "low", summary: "A-NIT", path: "app.txt", line: 1 }] })],
  });
  world.write("../task.md", "---\ntitle: THE-TITLE\n---\nChange the app. TASK-MARKER\n");
  const shell = terminal(world, "user", "GIT_PAGER=sed s/^/paged:/");
  shell.give("run --task-file ../task.md --check true", ...world.team);
  await shell.sees(/implementer: bash for n in/);
  const following = world.cli(["logs", "--follow"]);
  world.write("../go", "");
  const screen = await shell.sees(/exit 0/);
  const story =
    /THE-TITLE\n.*ready[\s\S]*Approved in round 1[\s\S]*41 files, \+41 -1[\s\S]*\(\+\d+ more\)[\s\S]*THE-SUMMARY[\s\S]*LEFT-UNDONE[\s\S]*true: passed[\s\S]*Evidence[\s\S]*F1 \[low\] app.txt:1: A-NIT[\s\S]*3 calls.*\$0.03[\s\S]*Next: pi-tmux-agents land \S+ --yes/;
  assert.match(screen, story);
  assert.match(shell.styled(), /\[32m\S*Approved/);

  const plain = terminal(world, "plain", "NO_COLOR=1");
  plain.give("wait");
  assert.match(await plain.sees(/exit 0/), story);
  assert.ok(!plain.styled().includes(ESCAPE));
  assert.match((await world.cli(["report"])).stdout.split("\n").slice(0, 24).join("\n"), story);
  assert.doesNotMatch(JSON.stringify(await world.status()), /THE-TITLE|TASK-MARKER|THE-SUMMARY|A-NIT/);

  const logs = (await world.cli(["logs"])).stdout;
  assert.match(
    logs,
    /implementer \| MY-WORDS �\[2J\n.* \| second line\n.* > write app.txt\n.* > bash for n[\s\S]*reviewer +> orch/,
  );
  assert.equal((await following).stdout, logs);
  assert.doesNotMatch((await world.cli(["logs", "--role", "reviewer"])).stdout, /MY-WORDS/);
  assert.equal((await world.json(["logs", "--role", "probe"])).error.code, "role_not_in_run");
  const sessions = join((await world.status()).paths.coordination, "roles/reviewer/sessions");
  const entry = (text) => `${JSON.stringify({ type: "message", message: { role: "user", content: text } })}\n`;
  appendFileSync(join(sessions, readdirSync(sessions)[0]), `${entry("x".repeat(9 << 20))}torn\n${entry("LAST")}{"ty`);
  assert.match((await world.cli(["logs", "--role=reviewer"])).stdout, /too long to show\)\n.*< LAST\n$/);

  assert.match((await world.cli(["diff", "--stat"])).stdout, /^ app.txt +\| 2 \+-\n[\s\S]* 41 files changed/);
  shell.give("diff | grep -c paged");
  await shell.sees(/^0\nexit/);
  world.git("config", "pager.diff", "grep two");
  shell.give("diff");
  await shell.sees(/^\+two �\[2J\nexit 0/);
  assert.match(shell.styled(), /\[32m\S*\+two/);
  world.git("config", "--unset", "pager.diff");
  shell.give("diff --stat");
  await shell.sees(/paged: 41 files changed/);
});

test("a pause shows its question, runs of one name are told apart, and what they cost outlives them", async (t) => {
  const world = await createRunWorld(t, {
    implementer: [change("two\n"), report("implementation", { question: "WHICH-ONE?" })],
    reviewer: [approve()],
  });
  await world.approved();
  const second = await world.cli(["run", "The second task", ...world.team]);
  assert.equal(second.code, 3);
  assert.match(
    second.stdout,
    /^The second task\n[\s\S]*WHICH-ONE\?[\s\S]*Next: pi-tmux-agents resume \S+ --yes --message/,
  );
  assert.match(
    (await world.cli(["list"])).stdout,
    /needs_attention: question +\d+[sm] +\$0.01 +The second task\n.*ready +\d+[sm] +\$0.02 +Change the app/,
  );
  await world.ok(["stop", "--yes"]);
  const [, first] = (await world.ok(["list"])).retained;
  assert.match((await world.cli(["wait", first.id])).stdout, new RegExp(`Next: pi-tmux-agents land ${first.id} --yes`));
  await world.ok(["land", first.id, "--yes"]);
  assert.match((await world.cli(["list"])).stdout, new RegExp(`${first.id} .* landed `));

  const spent = async (time) => (await world.ok(["list", "--since", time])).spent;
  const before = await spent("7d");
  assert.deepEqual([before.calls, before.tokens, before.cost.toFixed(4)], [3, 3060, "0.0306"]);
  assert.equal((await world.ok(["clean", first.id, "--yes"])).removed.length, 1);
  assert.equal((await world.ok(["clean", "--yes", "--force"])).removed.length, 1);
  assert.deepEqual([(await spent("7d")).calls, (await spent("7d")).tokens], [3, 3060]);
  await until("the period to pass", async () => (await spent("1s")).calls === 0);
  const kept = await world.spawn("grep", ["-rlE", "TASK-MARKER|second task|WHICH-ONE", world.agentDir]).done;
  assert.equal(kept.stdout, "");
});
