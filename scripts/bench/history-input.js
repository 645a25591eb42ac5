// What a replay of history is given: its options, the repository and its commits.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { run, stagedExecutable } from "../lib/tools.js";

/** @typedef {{ id: string, subject: string, tests: string[], sources: string[] }} Commit */

const USAGE = `Usage: npm run bench:history -- REPOSITORY --check COMMAND [--commits N] [--red-states N] [--rev REVISION]
  [--with-tests] [--keep IGNORED-PATH]...
With your own model: npm run bench:history -- REPOSITORY --check COMMAND --model PROVIDER/ID --max-cost DOLLARS
  [--commits N] [--rev REVISION] [--setup COMMAND]
Run \`npm run stage\` first.`;
export const IS_TEST = /(^|\/)(tests?|__tests__|tap-snapshots|testdata)\/|(^|\/)test[_.]|[_.](test|spec)\./;
const IS_SOURCE = /^(?!\.|docs?\/|bench|examples\/|fuzz\/).*\.(py|[cm]?[jt]sx?|rs|go|rb|java|c|cc|cpp|sh)$/;

/** @param {string} cause @returns {never} */
function refuse(cause) {
  console.error(`${cause}\n${USAGE}`);
  process.exit(2);
}

function readArguments() {
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        check: { type: "string" },
        commits: { type: "string", default: "20" },
        "red-states": { type: "string", default: "3" },
        rev: { type: "string", default: "HEAD" },
        model: { type: "string" },
        "max-cost": { type: "string" },
        setup: { type: "string" },
        "with-tests": { type: "boolean" },
        keep: { type: "string", multiple: true, default: [] },
      },
    });
  } catch (error) {
    refuse(/** @type {Error} */ (error).message);
  }
}

const { values, positionals } = readArguments();
export const options = values;
export const check = options.check ?? refuse("Give the project's check with --check.");
if (positionals.length !== 1) refuse("Name one local repository.");
if (![options.commits, options["red-states"]].every((count) => /^\d+$/.test(count)))
  refuse("A count is a whole number.");
if (options.model !== undefined && !/^[^/]+\/./.test(options.model)) refuse("Give the model as PROVIDER/ID.");
if (options.model && !(Number(options["max-cost"]) > 0 && Number.isFinite(Number(options["max-cost"]))))
  refuse("This calls your model, so give the most that it may cost in all, with --max-cost.");
if (!options.model && (options["max-cost"] || options.setup)) refuse("--max-cost and --setup go with --model.");
if (!existsSync(stagedExecutable)) refuse("The package is not staged.");
export const repository = resolve(process.env.INIT_CWD ?? ".", positionals[0]);
export const git = (/** @type {string[]} */ ...args) =>
  run("git", ["-C", repository, ...args], { stdio: ["ignore", "pipe", 2], maxBuffer: Infinity });
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));

/** The latest commits of the main line that change a source file, each measured from its first parent. */
export function chooseCommits() {
  /** @type {Commit[]} */
  const commits = [];
  for (const line of git("log", "--first-parent", "--min-parents=1", "--format=%h %s", options.rev, "--")
    .trim()
    .split("\n")) {
    if (commits.length === Number(options.commits)) break;
    const [id] = line.split(" ");
    const paths = git("diff", "--name-only", "--no-renames", "-z", `${id}~`, id).split("\0");
    const tests = paths.filter((path) => IS_TEST.test(path));
    const sources = paths.filter((path) => IS_SOURCE.test(path) && !IS_TEST.test(path));
    if (sources.length > 0 && (tests.length > 0 || !(options["with-tests"] || options.model))) {
      commits.push({ id, subject: line.slice(id.length + 1), tests, sources });
    }
  }
  return commits;
}
