// A run that is left alone, on a machine and in a terminal that the user goes on using.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { approve, bash, brokerOf, change, createRunWorld, toolResults } from "./support/runs.js";
import { held, isAlive, killIfAlive, stagedExecutable, until } from "./support/world.js";

test("under nohup a hang-up changes nothing, and the user's session on the implementer's tmux server lives on", async (t) => {
  const finish = held(change("two\n"));
  const script = {
    implementer: [bash("tmux new -d -s its 'sleep 999'; tmux -L own new -d 'sleep 998'"), finish],
    reviewer: [approve()],
  };
  const world = await createRunWorld(t, script);
  const { child, done } = world.spawn("nohup", [stagedExecutable, "run", "task", ...world.team]);
  await world.model.request("implementer", 2);
  world.tmux("new-session", "-d", "-s", "mine");
  child.kill("SIGHUP");
  finish.release();
  assert.equal((await done).code, 0);
  assert.deepEqual([world.tmuxSessions(), world.pidsOf(/^sleep 99/)], [["mine"], []]);
  world.type("mine", `${stagedExecutable} land --yes; echo "status $?"`);
  await world.screen("mine", /status 0/);
});

test("stray keys and a sidebar hook do not stop the supervising, and stop leaves the user's window", async (t) => {
  const finish = held(change("two\n"));
  const world = await createRunWorld(t, { implementer: [finish], reviewer: [approve()] });
  world.write("../home/.tmux.conf", "set-hook -g after-new-session 'split-window -h -l 20 \"sleep 997\"'\n");
  const { session } = await world.start("--notify", "touch ../notified");
  const monitor = (await world.status()).panes.find((pane) => pane.role === "monitor");
  await world.screen(monitor.id, /implementer/);
  world.tmux("send-keys", "-t", monitor.id, "C-s", "C-c", "C-z", "C-\\");
  const usersProgram = world.tmux("new-window", "-d", "-t", `${session}:`, "-P", "-F", "#{pane_pid}", "sleep 999");
  finish.release();
  await until("the notice", () => world.exists("../notified"));
  await world.screen(monitor.id, /READY/);
  await world.ok(["stop", "--yes"]);
  await until("our panes to close", () => world.tmux("list-panes", "-a").split("\n").length === 2);
  await world.ok(["resume", "--yes"]);
  assert.deepEqual(
    [isAlive(usersProgram), world.tmuxSessions().length, (await world.rest()).state],
    [true, 2, "ready"],
  );
});

test("time in which everything is stopped counts against neither a check nor the run", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [approve()] });
  const check = "touch ../checking; until test -e ../woken; do sleep 0.05; done";
  const running = world.run("--no-experiments", "--check", check, "--check-timeout", "4s", "--max-time", "10m");
  await until("the check", () => world.exists("../checking"));
  const before = (await world.status()).broker.usage.working_seconds;
  const pids = world.processes().map(({ pid }) => pid);
  for (const pid of pids) killIfAlive(pid, "SIGSTOP");
  // The time itself is the input here.
  await delay(8000);
  for (const pid of pids) killIfAlive(pid, "SIGCONT");
  const woken = Date.now();
  world.write("../woken", "");
  const { code, data } = await running;
  assert.equal(code, 0);
  assert.ok(
    data.broker.usage.working_seconds < before + (Date.now() - woken) / 1000 + 5,
    JSON.stringify(data.broker.usage),
  );
});

test("a broker that dies in every check cannot dodge --max-time", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [] });
  const check = `sleep 2.1; above=$PPID
    until ps -o args= -p $above | grep -Eq '^[^ ]+ _broker '; do above=$(($(ps -o ppid= -p $above))); done
    kill -9 $above`;
  const { error } = await world.run("--no-experiments", "--check", check, "--max-time", "8s");
  assert.equal(error.code, "max_time");
});

test("a run mends its folder under /tmp, answers while the catalogue is locked, and lets no worker dispatch", async (t) => {
  const dispatch = bash(
    "pi-tmux-agents agents dispatch owl --task 1 --objective Look; env -i HOME=$HOME $(command -v pi-tmux-agents) run task",
  );
  const world = await createRunWorld(t, {
    implementer: [dispatch, change("two\n"), change("three\n")],
    reviewer: [approve(), approve()],
  });
  await world.start("--rpc-workers");
  await world.rest();
  assert.match(
    toolResults(world.model.requests[1])[0],
    /A worker cannot call on a standing agent[\s\S]*operator's command/,
  );
  const { paths } = await world.status();
  rmSync(dirname(paths.observer_socket), { recursive: true });
  await until("the socket", () => world.exists(paths.observer_socket));

  const other = await lockCatalogue(world);
  const sent = world.json(["send", "--message", "More"]);
  const broker = brokerOf(world);
  for (let asked = 0; asked < 5; asked++) assert.equal((await world.workflow()).reason, null);
  assert.deepEqual((await world.ok(["abort", "--role", "reviewer"])).aborted, true);
  other.kill();
  assert.equal((await sent).code, 0);
  assert.deepEqual([(await world.rest()).round, brokerOf(world)], [2, broker]);
});

/** Starts a second run whose git hangs while it holds the catalogue's lock. */
async function lockCatalogue(world) {
  const real = (await world.spawn("sh", ["-c", "command -v git"]).done).stdout.trim();
  world.write(
    "../slow/git",
    `#!/bin/sh\ncase "$*" in *--show-toplevel) touch ../locked; exec sleep 20;; esac\nexec ${real} "$@"`,
    0o755,
  );
  const env = { PATH: `${world.root}/slow:${world.env.PATH}` };
  const { child } = world.spawn(stagedExecutable, ["run", "other", ...world.team], { env });
  await until("the lock", () => world.exists("../locked"));
  return { kill: () => killIfAlive(-child.pid) };
}

test("a home whose path is not UTF-8 is an error, not a panic", async (t) => {
  const world = await createRunWorld(t, { implementer: [] });
  const { code, stdout } = await world.spawn("sh", [
    "-c",
    `HOME=$(printf '%s/\\377' "$HOME") pi-tmux-agents --json run task`,
  ]).done;
  assert.deepEqual([code, JSON.parse(stdout).error.code], [2, "path_not_utf8"]);
});
