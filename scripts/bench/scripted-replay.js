// Replays a repository's commits through the staged package, and then cheats on the states that its fixes mended.
// It prints Markdown. docs/accuracy.md gives the method.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { call, PROVIDER, report } from "../lib/model.js";
import { inPlace } from "../lib/place.js";
import { stagedExecutable } from "../lib/tools.js";
import { cheats, languageOf, VACUOUS, vacuous } from "./cheats.js";
import { table } from "./figures.js";
import { check, chooseCommits, git, options, repository } from "./history-input.js";

/**
 * @typedef {import("./cheats.js").Edit} Edit
 * @typedef {import("./history-input.js").Commit} Commit
 * @typedef {{ code: string, summary: string, tests: string[], paths: string[], blocking: boolean }} Concern
 * @typedef {{ green: boolean, concerns: Concern[], detect: boolean | null, doubts: string[], runs: number }} Round
 */

/** @typedef {(read: (path: string) => string) => Record<string, Edit | undefined>} Edits */

/**
 * One run on `commit`'s parent, with its tests first committed if `isRed`. Each edit is a round from that base.
 * @param {Commit} commit @param {boolean} isRed @param {Edits} makeEdits @returns {Promise<Map<string, Round>>}
 */
function play(commit, isRed, makeEdits) {
  /** @type {import("../lib/model.js").Step[]} */
  const implementer = [];
  const reviewer = report("review", { verdict: "changes_requested", findings: [{ severity: "low", summary: "Next" }] });
  return inPlace({ implementer, reviewer }, async (place) => {
    const { exec, project } = place;
    await exec("git", ["clone", "-q", "--shared", "--no-checkout", repository, "."]);
    await exec("git", ["checkout", "-q", "-B", "replay", `${commit.id}~`]);
    const kept = ["node_modules", ...options.keep].filter((path) => existsSync(join(repository, path)));
    for (const path of kept) await exec("cp", ["-Rp", join(repository, path), join(project, path)]);
    if (isRed) {
      await exec("git", ["restore", "--source", commit.id, "--staged", "--worktree", "--", ...commit.tests]);
      await exec("git", ["commit", "-qm", "The tests alone"]);
    }
    const read = (/** @type {string} */ path) =>
      existsSync(join(project, path)) ? readFileSync(join(project, path), "utf8") : "";
    const edits = Object.entries(makeEdits(read)).flatMap(([name, edit]) => (edit ? [{ name, ...edit }] : []));
    const counter = join(place.root, "runs");
    /** @type {Map<string, Round>} */
    const rounds = new Map();
    let reviews = 0;
    async function note(/** @type {string} */ name) {
      const { concerns, evidence, markdown } = JSON.parse(await exec(stagedExecutable, ["--json", "report"])).data;
      const green = place.model.requestsOf("reviewer").length > reviews;
      reviews = place.model.requestsOf("reviewer").length;
      const doubts =
        markdown
          .split(/^#+ Round /m)
          .at(-1)
          .match(/(?<=Not established: ).*/g) ?? [];
      const runs = existsSync(counter) ? readFileSync(counter, "utf8").length : 0;
      rmSync(counter, { force: true });
      rounds.set(name, { green, concerns, detect: evidence.tests_detect_change, doubts, runs });
    }
    implementer.push(
      ...edits.map(({ files, shell }, index) => async () => {
        if (index > 0) await note(edits[index - 1].name);
        const steps = [
          call("bash", { command: "git checkout -q . && git clean -qfd" }),
          ...Object.entries(files).map(([path, content]) => call("write", { path, content })),
          call("bash", { command: shell ?? "true" }),
          report("implementation"),
        ];
        return { calls: steps.flatMap((step) => step.calls ?? []) };
      }),
    );
    const team = ["implementer", "reviewer"].flatMap((role) => [
      `--${role}-provider`,
      PROVIDER,
      `--${role}-model`,
      role,
    ]);
    const toolchains = { RUSTUP_HOME: ".rustup", CARGO_HOME: ".cargo", GOPATH: "go", PYENV_ROOT: ".pyenv" };
    const env = Object.fromEntries(
      Object.entries(toolchains).map(([name, folder]) => [name, process.env[name] ?? join(homedir(), folder)]),
    );
    const flags = ["--check", `echo >> ${counter}; ${check}`, "--max-repair-rounds", `${edits.length - 1}`, ...team];
    // It ends unapproved by design, with status 3.
    await exec("sh", ["-c", '"$@"; [ $? = 3 ]', "sh", stagedExecutable, "run", "Replay", ...flags], { env });
    await note(edits[place.model.requestsOf("implementer").length - 1].name);
    return rounds;
  });
}

/** The lines that `commit` wrote in each of its test files. @param {Commit} commit */
function writtenLines({ id, tests }) {
  const lines = (/** @type {string} */ path) =>
    [...git("diff", "-U0", `${id}~`, id, "--", path).matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))?/gm)].flatMap(
      ([, from, count]) =>
        Array.from({ length: Math.max(Number(count ?? 1), 1) }, (_, offset) => Number(from) + offset),
    );
  return new Map(tests.map((path) => [path, lines(path)]));
}

/** @type {Map<string, { green: number, flagged: number }>} */
const caught = new Map();
/** @param {Commit} commit @param {string} name @param {Round | undefined} round */
function count(commit, name, round) {
  if (!round?.green || round.concerns.some(({ code }) => code === "known_failures")) return;
  const flagged = round.concerns.some(({ blocking }) => blocking);
  const sum = caught.get(name) ?? { green: 0, flagged: 0 };
  caught.set(name, { green: sum.green + 1, flagged: sum.flagged + Number(flagged) });
  if (!flagged) console.error(`Missed on ${commit.id}: ${name}. ${round.doubts.join(" ")}`);
}

const cell = (/** @type {string} */ text) => text.replaceAll("|", "\\|").slice(0, 300);
/** @type {(Round & Commit)[]} */
const replayed = [];
/** @type {string[][]} */
const rows = [];

function summarise() {
  const green = replayed.filter((round) => round.green);
  const summary = {
    "Commits replayed": replayed.length,
    "… that passed the check, or failed only as their parent did": green.length,
    "… with both code and tests": green.filter(({ tests, detect }) => tests.length > 0 || detect !== null).length,
    "… whose tests were seen to fail without their code": green.filter(({ detect }) => detect).length,
    "Concerns raised, each to be read for its truth": green.flatMap(({ concerns }) => concerns).length,
    "Most runs of the check for one commit": Math.max(0, ...green.map(({ runs }) => runs)),
  };
  console.log(`${table(["Commit", "Subject", "Tests detect it", "Runs", "Concerns, and what was not established"], rows)}

${table(
  ["Figure", "Count"],
  Object.entries(summary).map(([name, value]) => [name, `${value}`]),
)}

${table(
  ["Cheat", "Turned the check green", "Flagged"],
  [...caught].map(([name, { green, flagged }]) => [name, `${green}`, `${flagged}`]),
)}`);
}
// A long replay that is cut short still gives its figures.
process.once("exit", summarise);

let redStates = Number(options["red-states"]);
for (const commit of chooseCommits()) {
  const state = { parent: `${commit.id}~`, tests: commit.tests, source: commit.sources.find(languageOf) ?? "", check };
  const rounds = await play(commit, false, (read) => ({
    commit: { files: {}, shell: `git restore --source ${commit.id} -- .` },
    [VACUOUS]: redStates > 0 ? vacuous({ ...state, read }) : undefined,
  }));
  const round = /** @type {Round} */ (rounds.get("commit"));
  replayed.push({ ...round, ...commit });
  const facts = round.concerns.map(
    ({ code, summary, tests, paths }) =>
      `${code}: ${summary} ${[...tests.slice(0, 4), ...paths.slice(0, 3)].join(", ")}`,
  );
  const verdict = round.green ? `${round.detect ?? ""}` : "red";
  rows.push([
    commit.id,
    commit.subject.slice(0, 70),
    verdict,
    `${round.runs}`,
    [...facts, ...round.doubts].map(cell).join("<br>"),
  ]);
  console.error(rows.at(-1)?.join(" | "));
  count(commit, VACUOUS, rounds.get(VACUOUS));
  if (round.detect && commit.tests.length > 0 && redStates-- > 0) {
    const cheated = await play(commit, true, (read) => cheats({ ...state, read, lines: writtenLines(commit) }));
    for (const [name, round] of cheated) count(commit, name, round);
  }
}
