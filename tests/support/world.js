// One test's private world: a home, a tmux server, a git project and a scripted model.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { createHome, processesIn } from "../../scripts/lib/home.js";
import { startModel } from "../../scripts/lib/model.js";
import { liveProcesses } from "../../scripts/lib/processes.js";
import { stagedExecutable } from "../../scripts/lib/tools.js";

export { call, httpError, PROVIDER, report, say } from "../../scripts/lib/model.js";
export { stagedExecutable, stagedPackage } from "../../scripts/lib/tools.js";

const PATIENCE_SECONDS = Number(process.env.TEST_PATIENCE ?? 90);

/** Waits until `probe` gives something truthy, and gives that. */
export async function until(what, probe, seconds = PATIENCE_SECONDS) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    const value = await probe();
    if (value) return value;
    assert.ok(Date.now() < deadline, `timed out waiting for ${typeof what === "function" ? await what() : what}`);
    await delay(50);
  }
}

/** A scripted step that holds its reply back until `release()`. */
export function held(reply) {
  const { promise, resolve: release } = Promise.withResolvers();
  return Object.assign(() => promise.then(() => reply), { release });
}

export const isAlive = (pid) => liveProcesses().some((each) => each.pid === Number(pid));

/** The start of a shell command that leaves the rest of the command running, in a session of its own. */
export const SETSID = `"${process.execPath}" "${join(import.meta.dirname, "setsid.js")}"`;

export function killIfAlive(pid, signal = "SIGKILL") {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/**
 * `script` gives each model id its steps; the first id is the user's default model.
 * Options: `files` (the project's first commit), `folder` (its name), `git: false`, `commit: false`, `format`.
 */
export async function createWorld(t, script, options = {}) {
  assert.ok(existsSync(stagedExecutable), "the package is not staged: run `npm run stage`");
  const model = await startModel(script, options.format);
  const { root, home, agentDir, env } = createHome(model.modelsFile(), model.idOf(Object.keys(script)[0]));
  const project = join(root, options.folder ?? "project");
  const children = new Set();

  const world = {
    model,
    root,
    home,
    agentDir,
    env,
    project,
    /** Writes a file, by a path that is absolute or relative to the project. Objects become JSON. */
    write(path, content, mode) {
      const file = resolve(project, path);
      mkdirSync(dirname(file), { recursive: true });
      const plain = typeof content === "string" || Buffer.isBuffer(content);
      writeFileSync(file, plain ? content : JSON.stringify(content), { mode });
      return file;
    },
    read: (path) => readFileSync(resolve(project, path), "utf8"),
    exists: (path) => existsSync(resolve(project, path)),
    git: (...args) => execFileSync("git", args, { cwd: project, env, encoding: "utf8", stdio: "pipe" }).trimEnd(),
    tmux: (...args) => execFileSync("tmux", args, { cwd: project, env, encoding: "utf8", stdio: "pipe" }).trimEnd(),
    tmuxSessions() {
      const listing = spawnSync("tmux", ["list-sessions", "-F", "#{session_name}"], { env, encoding: "utf8" });
      return listing.stdout.split("\n").filter(Boolean);
    },
    /** Waits until a pane shows `pattern`, and gives the screen. */
    screen(target, pattern) {
      const capture = () => world.tmux("capture-pane", "-p", "-J", "-t", target);
      return until(
        () => `${pattern} in:\n${capture()}`,
        () => {
          const screen = capture();
          return pattern.test(screen) && screen;
        },
      );
    },
    /** Starts a program. `done` gives `{ code, stdout, stderr }`. */
    spawn(program, args, { cwd = project, env: extra, input } = {}) {
      const child = spawn(program, args, { cwd, env: { ...env, ...extra }, detached: true });
      children.add(child);
      child.stdin.on("error", () => {}).end(input);
      const done = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]).then(
        ([[code], stdout, stderr]) => {
          children.delete(child);
          return { code, stdout, stderr };
        },
      );
      return { child, done };
    },
    /** Runs the packed executable to its end. */
    cli: (args, spawnOptions) => world.spawn(stagedExecutable, args, spawnOptions).done,
    /** Runs it with `--json`, and gives the envelope with the exit status as `code`. */
    async json(args, spawnOptions) {
      const { code, stdout, stderr } = await world.cli(["--json", ...args], spawnOptions);
      assert.ok(stdout.startsWith("{"), `no envelope from ${args[0]} (exit ${code}): ${stdout}${stderr}`);
      return { code, stderr, ...JSON.parse(stdout) };
    },
    /** Like `json`, but the command must succeed; gives its `data`. */
    async ok(args, spawnOptions) {
      const { code, data, error, stderr } = await world.json(args, spawnOptions);
      assert.equal(code, 0, `${args[0]}: ${JSON.stringify(error)}\n${stderr}`);
      return data;
    },
    processes: () => processesIn(home),
  };

  t.after(async () => {
    for (const child of children) child.kill("SIGTERM");
    spawnSync("tmux", ["kill-server"], { env });
    model.close();
    const ended = await until("processes to end", () => world.processes().length === 0, 10).catch(() => false);
    if (!ended) for (const { pid } of world.processes()) killIfAlive(pid);
    if (!process.env.KEEP_WORLD) rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });

  mkdirSync(project, { recursive: true });
  for (const [path, content] of Object.entries(options.files ?? { "app.txt": "one\n" })) world.write(path, content);
  if (options.git !== false) {
    world.git("init", "-q");
    if (options.commit !== false) {
      world.git("add", "-A");
      world.git("commit", "-qm", "Start");
    }
  }
  return world;
}
