// Gives a repository's real fixes to the user's model as tasks: first to one Pi alone, then to a run. The fix's own
// tests, which neither saw, judge both. It prints Markdown. docs/reviewer.md gives the method.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { run, stagedExecutable, toolsPath } from "../lib/tools.js";
import { sum, table } from "./figures.js";
import { check, chooseCommits, git, IS_TEST, options, repository } from "./history-input.js";

/**
 * @typedef {import("./history-input.js").Commit} Commit
 * @typedef {{ offered: boolean, cost: number }} Attempt `offered`: it ended as done, or as approved.
 * @typedef {Attempt & { correct: boolean }} Result
 */

const ATTEMPT_MINUTES = 30;
const CHECK_MINUTES = 10;
const [, provider, model] = /** @type {string[]} */ (String(options.model).match(/^([^/]+)\/(.+)/));
const limit = Number(options["max-cost"]);
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "history-")));
/** @type {Set<number>} */
const groups = new Set();
let spent = 0;

/** @param {number} group */
function end(group) {
  try {
    process.kill(-group, "SIGTERM");
  } catch {
    // It has ended by itself.
  }
}

/**
 * Gives the exit status, or null if it was ended. `onLine` can end it by giving true.
 * @param {string[]} command
 * @param {{ cwd: string, minutes: number, input?: string, onLine?: (line: string) => unknown }} how
 * @returns {Promise<number | null>}
 */
async function execute([program, ...args], { cwd, minutes, input, onLine }) {
  // npm's variables would tell the model where this script was started, which may be the repository.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_|INIT_CWD$|OLDPWD$)/.test(name));
  const env = { ...Object.fromEntries(inherited), PATH: toolsPath, PWD: cwd };
  const child = spawn(program, args, { cwd, env, detached: true, stdio: ["pipe", "pipe", "ignore"] });
  const group = /** @type {number} */ (child.pid);
  let wasEnded = false;
  const stop = () => {
    wasEnded = true;
    end(group);
  };
  groups.add(group);
  const timer = setTimeout(stop, minutes * 60_000);
  child.stdin.on("error", () => {}).end(input);
  createInterface(child.stdout).on("line", (line) => onLine?.(line) === true && stop());
  child.once("exit", () => end(group));
  const [status] = await once(child, "close");
  clearTimeout(timer);
  groups.delete(group);
  return wasEnded ? null : status;
}

/** @param {string} command @param {string} cwd */
const passes = async (command, cwd) => (await execute(["bash", "-c", command], { cwd, minutes: CHECK_MINUTES })) === 0;
/** @param {string} cwd @param {string[]} args */
const gitIn = (cwd, ...args) => run("git", ["-C", cwd, ...args], { stdio: ["ignore", "pipe", 2], maxBuffer: Infinity });

/** A repository that has `revision` and what came before it, and no trace of anything later. @param {string} revision */
async function cloneAt(revision) {
  const clone = join(mkdtempSync(join(scratch, "task-")), "project");
  run("git", ["init", "-q", "-b", "main", clone]);
  const commit = fetchInto(clone, revision);
  gitIn(clone, "reset", "-q", "--hard", commit);
  if (options.setup && !(await passes(options.setup, clone))) console.error(`The set-up fails on ${revision}.`);
  return clone;
}

/** Gives its id. The clone is not told where it came from. @param {string} clone @param {string} revision */
function fetchInto(clone, revision) {
  const commit = git("rev-parse", revision).trim();
  const quietly = ["-q", "--no-tags", "--update-shallow", "--no-write-fetch-head"];
  gitIn(clone, "-c", "protocol.version=2", "fetch", ...quietly, repository, commit);
  return commit;
}

/** Puts the fix's tests in the place of all that are there, and runs the check. @param {string} clone @param {Commit} commit */
function passesHiddenTests(clone, { id }) {
  const tests = (/** @type {string} */ listing) => listing.split("\0").filter((path) => IS_TEST.test(path));
  for (const path of tests(gitIn(clone, "ls-files", "-z", "--cached", "--others", "--exclude-standard")))
    rmSync(join(clone, path), { force: true, recursive: true });
  const fix = fetchInto(clone, id);
  const input = tests(gitIn(clone, "ls-tree", "-r", "-z", "--name-only", fix)).join("\0");
  const restore = ["restore", "--source", fix, "--pathspec-from-file=-", "--pathspec-file-nul"];
  if (input) run("git", ["--literal-pathspecs", "-C", clone, ...restore], { input, stdio: ["pipe", "ignore", 2] });
  return passes(check, clone);
}

/** @template T @param {string} revision @param {(clone: string) => Promise<T>} work */
async function inClone(revision, work) {
  const clone = await cloneAt(revision);
  return work(clone).finally(() => rmSync(dirname(clone), { recursive: true, force: true }));
}

/** Whether its tests tell the fix from its absence. @param {Commit} commit */
const isFair = async (commit) =>
  (await inClone(commit.id, (clone) => passes(check, clone))) &&
  !(await inClone(`${commit.id}~`, (clone) => passesHiddenTests(clone, commit)));

/** @param {string} cwd @param {string} task @returns {Promise<Attempt>} */
async function alone(cwd, task) {
  let [cost, stopReason] = [0, ""];
  const onLine = (/** @type {string} */ line) => {
    const event = line.startsWith("{") ? JSON.parse(line) : {};
    const isReply = event.type === "message_end" && event.message.role === "assistant";
    if (isReply) ({ stopReason } = event.message);
    cost += (isReply ? event.message.usage : event.type === "compaction_end" && event.result?.usage)?.cost?.total ?? 0;
    return spent + cost >= limit;
  };
  const pi = ["pi", "--mode", "json", "--no-session", "--provider", provider, "--model", model];
  const input = `${task}\n\nThe project's check is: ${check}`;
  const status = await execute(pi, { cwd, minutes: ATTEMPT_MINUTES, input, onLine });
  if (cost === 0 && stopReason !== "stop")
    throw new Error(`Pi got no answer from ${options.model}. Try it in \`pi\` first.`);
  return { offered: status === 0 && stopReason === "stop", cost };
}

/** @param {string} cwd @param {string} task @returns {Promise<Attempt>} */
async function team(cwd, task) {
  const roles = ["implementer", "reviewer"].flatMap((role) => [
    `--${role}-provider`,
    provider,
    `--${role}-model`,
    model,
  ]);
  const bounds = ["--max-cost", `${limit - spent}`, "--max-time", `${ATTEMPT_MINUTES}m`];
  const flags = ["--check", check, ...(options.setup ? ["--setup", options.setup] : []), ...roles, ...bounds];
  let answer = "";
  const onLine = (/** @type {string} */ line) => {
    answer += line;
  };
  const command = [stagedExecutable, "--json", "run", ...flags, "--no-worktree", "--", task];
  const status = await execute(command, { cwd, minutes: 2 * ATTEMPT_MINUTES, onLine });
  const { data, error } = JSON.parse(answer || "{}");
  if (!data) throw new Error(`The run did not start: ${error?.message ?? `exit status ${status}`}`);
  await execute([stagedExecutable, "clean", data.session, "--yes", "--force"], { cwd, minutes: CHECK_MINUTES });
  return { offered: status === 0, cost: data.broker.usage.cost_total ?? 0 };
}

/** @type {{ commit: Commit, results: Result[] }[]} */
const replayed = [];
let unfair = 0;

function summarise() {
  for (const group of groups) end(group);
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  const dollars = (/** @type {number} */ cost) => `$${cost.toFixed(2)}`;
  const cell = (/** @type {Result} */ { correct, offered, cost }) =>
    `${correct ? "correct" : "wrong"}, ${offered ? "offered" : "not offered"}, ${dollars(cost)}`;
  const rows = replayed.map(({ commit, results }) => [
    commit.id,
    commit.subject.slice(0, 70).replaceAll("|", "\\|"),
    ...results.map(cell),
  ]);
  const both = (/** @type {(result: Result) => number | boolean} */ value) =>
    [0, 1].map((arm) => sum(replayed.map(({ results }) => Number(value(results[arm])))));
  const figures = [
    ["Correct changes", ...both(({ correct }) => correct).map(String)],
    ["… that were offered as done, or approved", ...both(({ correct, offered }) => correct && offered).map(String)],
    ["Wrong changes that were", ...both(({ correct, offered }) => !correct && offered).map(String)],
    ["Cost", ...both(({ cost }) => cost).map(dollars)],
  ];
  const arms = ["One Pi alone", "A run"];
  const stopped = spent >= limit ? " The limit stopped it. A task that it cut short is not counted." : "";
  console.log(`${table(["Commit", "Subject", ...arms], rows)}

${table([`Of ${replayed.length} tasks`, ...arms], figures)}

Left out, since their tests do not tell the fix from its absence: ${unfair}. Spent ${dollars(spent)} of ${dollars(limit)}.${stopped}`);
}
// A replay that is cut short still gives its figures.
process.once("exit", summarise);

/** @param {Commit} commit */
async function replay(commit) {
  const task = git("log", "-1", "--format=%B", commit.id).trim();
  /** @type {Result[]} */
  const results = [];
  for (const attempt of [alone, team]) {
    await inClone(`${commit.id}~`, async (clone) => {
      const { offered, cost } = await attempt(clone, task);
      spent += cost;
      if (cost === 0)
        console.error(`The model reports no cost, so only ${ATTEMPT_MINUTES} minutes bound each attempt.`);
      if (offered || spent < limit) results.push({ offered, cost, correct: await passesHiddenTests(clone, commit) });
    });
    if (spent >= limit) break;
  }
  if (results.length === 2) replayed.push({ commit, results });
}

try {
  for (const commit of chooseCommits()) {
    if (spent >= limit) break;
    console.error(`${commit.id} ${commit.subject}`);
    if (await isFair(commit)) await replay(commit);
    else unfair++;
  }
} catch (error) {
  console.error(/** @type {Error} */ (error).message);
  process.exitCode = 1;
}
