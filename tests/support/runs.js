// What the tests of runs share: scripted steps, and reading a run and its requests.
import assert from "node:assert/strict";
import { liveProcesses } from "../../scripts/lib/processes.js";
import { call, createWorld, report, stagedExecutable, until } from "./world.js";

export const write = (path, content) => call("write", { path, content });
export const bash = (command) => call("bash", { command });
export const shell = (command) => call("shell", { command });
export const done = (fields) => report("implementation", fields);
export const approve = (fields) => report("review", { verdict: "approved", ...fields });
export const reject = (summary = "Still wrong", fields = {}) =>
  report("review", { verdict: "changes_requested", findings: [{ severity: "high", summary, ...fields }] });
/** Several steps' calls in one reply. */
export const together = (...steps) => ({ calls: steps.flatMap((step) => step.calls) });
/** An implementation in one model call. */
export const change = (content, path = "app.txt") => together(write(path, content), done());

/** Everything that a request tells the model. */
export const told = (request) => request.turns.map((turn) => turn.content).join("\n");
export const toolResults = (request) =>
  request.turns.filter((turn) => turn.role === "tool").map((turn) => turn.content);
export const toolNames = (request) => request.tools.map((tool) => tool.name).sort();

/** A world in which each built-in role uses the scripted model of its own name. */
export async function createRunWorld(t, script, options) {
  const world = await createWorld(t, script, options);
  const builtIn = ["implementer", "reviewer", "probe", "playwright", "django"].filter((role) => role in script);
  const team = builtIn.flatMap((role) => [
    ...(role === "implementer" || role === "reviewer" ? [] : [`--with-${role.replace("django", "django-expert")}`]),
    ...[`--${role}-provider`, world.model.provider, `--${role}-model`, world.model.idOf(role)],
  ]);
  const task = "Change the app. TASK-MARKER";
  const status = (...args) => world.ok(["status", ...args]);
  return Object.assign(world, {
    team,
    task,
    /** Adds to Pi's settings. */
    configurePi(settings) {
      const path = `${world.agentDir}/settings.json`;
      world.write(path, { ...JSON.parse(world.read(path)), ...settings });
    },
    status,
    run: (...flags) => world.json(["run", task, ...team, ...flags]),
    start: (...flags) => world.ok(["start", task, ...team, ...flags]),
    /** Runs to approval, having used no call that the script lacks. */
    async approved(...flags) {
      const data = await world.ok(["run", task, ...team, ...flags]);
      assert.deepEqual(world.model.unscripted.map(told), []);
      return data;
    },
    calls: () => Object.keys(script).map((role) => world.model.requestsOf(role).length),
    workflow: async (...args) => (await status(...args)).broker.workflow,
    /** Waits until the run no longer moves. */
    rest: async (...args) =>
      (await world.json(["wait", ...args, "--timeout", process.env.TEST_PATIENCE ?? "100"])).data.broker.workflow,
    role: async (name) => (await status()).roles.find((role) => role.name === name),
    untilRole: (name, test) =>
      until(
        async () => `${name} to be ${test}: ${JSON.stringify((await status()).broker)}`,
        async () => test((await world.role(name)).broker_state),
      ),
    pidsOf: (pattern) => world.processes().flatMap(({ pid, command }) => (pattern.test(command) ? [pid] : [])),
    /** Types a line into a pane. */
    type(pane, line) {
      world.tmux("send-keys", "-t", pane, "-l", line);
      world.tmux("send-keys", "-t", pane, "Enter");
    },
  });
}

/** Asserts that a start left no tmux session, process or run. */
export async function assertNothingLeft(world, otherSessions = []) {
  await until("the processes to end", () => world.pidsOf(/_broker|_monitor|_run-agent|^pi\b/).length === 0);
  assert.deepEqual(world.tmuxSessions(), otherSessions);
  const { sessions, retained } = await world.ok(["list"]);
  assert.deepEqual([sessions, retained], [[], []]);
}

/** The id of a role's Pi: the child of its keeper. */
export function piOf(world, role) {
  const [keeper] = world.pidsOf(new RegExp(`^\\S+ _run-agent .* ${role} \\d+ `));
  return Math.min(...liveProcesses().flatMap(({ pid, parent }) => (parent === keeper ? [pid] : [])));
}

export const brokerOf = (world) => world.pidsOf(/^\S+ _broker /)[0];
export const TRANSPORTS = { tui: [], rpc: ["--rpc-workers"] };

/** A shell in a pane of 80 by 24. */
export function terminal(world, name, ...variables) {
  const size = ["-x", "80", "-y", "24", "-P", "-F", "#{pane_id}"];
  const pane = world.tmux("new-session", "-d", "-s", name, ...size, "env", "PS1=$ ", ...variables, "sh");
  return {
    pane,
    give: (...args) => world.type(pane, `clear; ${stagedExecutable} ${args.join(" ")}; echo "exit $?"`),
    sees: (pattern) => world.screen(pane, pattern),
    styled: () => world.tmux("capture-pane", "-p", "-e", "-t", pane),
  };
}
