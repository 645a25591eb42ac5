// Replays a repository's commits through `check`, to see how often honest work raises a concern.
// It prints Markdown. docs/accuracy.md gives the method.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { run, stagedExecutable } from "../lib/tools.js";
import { table } from "./figures.js";

/**
 * @typedef {{ code: string, summary: string, paths: string[] }} Concern
 * @typedef {{ changed: number, noticed: number, unnoticed: unknown[], unclear: number, untried: number }} Functions
 * @typedef {{ data: { concerns: Concern[], functions: Functions | null } | null, error?: { code: string } }} Answer
 */

const USAGE = `Usage: npm run bench:replay -- REPOSITORY [--commits N] [--rev REVISION] [--answers FOLDER]
  [--executable PATH] -- FLAGS OF check. An answer that FOLDER holds is not asked for again.`;
const SOURCE = ["py", "js", "mjs", "cjs", "ts", "rs", "go"].map((ending) => `*.${ending}`);
const NO_PRODUCT = ["*test*", "*bench*", "doc*", "example*", "fuzz", "misc", "setup.py", "*.config.*", "*.d.ts", ".*"];

function readArguments() {
  try {
    const read = parseArgs({
      allowPositionals: true,
      options: {
        commits: { type: "string", default: "25" },
        rev: { type: "string", default: "HEAD" },
        answers: { type: "string" },
        executable: { type: "string", default: stagedExecutable },
      },
    });
    if (read.positionals.length === 0 || !/^\d+$/.test(read.values.commits))
      throw new Error("Name a local repository, and a whole number of commits.");
    return read;
  } catch (error) {
    console.error(`${/** @type {Error} */ (error).message}\n${USAGE}`);
    process.exit(2);
  }
}

const { values: options, positionals } = readArguments();
const here = (/** @type {string} */ path) => resolve(process.env.INIT_CWD ?? ".", path);
const [repository, flags] = [here(positionals[0]), positionals.slice(1)];

/** @param {string} commit @returns {Answer} */
function answerFor(commit) {
  const kept = options.answers && join(here(options.answers), `${commit}.json`);
  if (kept && existsSync(kept)) return JSON.parse(readFileSync(kept, "utf8"));
  const args = ["check", "--json", "--commit", commit, ...flags];
  const { stdout, error } = spawnSync(options.executable, args, {
    cwd: repository,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (error) throw error;
  const answer = JSON.parse(stdout);
  if (kept) {
    mkdirSync(join(kept, ".."), { recursive: true });
    writeFileSync(kept, stdout);
  }
  return answer;
}

const paths = [...SOURCE, ...NO_PRODUCT.map((pattern) => `:!${pattern}`)];
const log = ["log", "--first-parent", "--min-parents=1", "--format=%h %s", options.rev, "--", ...paths];
const commits = run("git", ["-C", repository, ...log], { stdio: ["ignore", "pipe", 2], maxBuffer: Infinity });
/** @type {Map<string, number>} */
const counts = new Map();
const add = (/** @type {string} */ what, count = 1) => counts.set(what, (counts.get(what) ?? 0) + count);
for (const line of commits.trim().split("\n")) {
  if (counts.get("Commits replayed") === Number(options.commits)) break;
  const { data, error } = answerFor(line.split(" ")[0]);
  // The experiments wait until the checks pass, so such a commit would count as quiet without having been tried.
  if (!data || (error && error.code !== "concerns")) {
    add("Commits left out, since their checks fail here");
    continue;
  }
  add("Commits replayed");
  for (const { code, summary, paths } of data.concerns) {
    add(`With \`${code}\``);
    console.log(`- ${line}\n  - \`${code}\`: ${summary} (${paths.join(", ")})`);
  }
  if (!data.functions) continue;
  const { changed, noticed, unnoticed, unclear, untried } = data.functions;
  const functions = { changed, noticed, unnoticed: unnoticed.length, unclear, untried };
  for (const [what, count] of Object.entries(functions)) add(`Functions ${what}`, count);
}
console.log(
  `\n${table(
    ["Figure", "Count"],
    [...counts].sort().map(([what, count]) => [what, `${count}`]),
  )}`,
);
