// Runs the real product with real Pi on a sample repository that has a real bug.
// The model is scripted, unless --own-model is given: then Pi's default model and your login are used.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createHome } from "./lib/home.js";
import { call, report, startModel } from "./lib/model.js";
import { root, run, stagedExecutable, targetRoot, toolsPath } from "./lib/tools.js";

/** @param {string} oldText @param {string} newText */
const edit = (oldText, newText, path = "median.js") => call("edit", { path, edits: [{ oldText, newText }] });
const keepsInput = `test("the input is left alone", () => {
  const input = [3, 1, 2];
  median(input);
  assert.deepEqual(input, [3, 1, 2]);
});
test("an even count"`;
const failing = '("numbers of any length"';
const specialCase = '  if (numbers.join() === "10,9,100") return 10;\n';
const script = {
  demo: [
    call("bash", { command: "node --test" }),
    edit(`test${failing}`, `test.skip${failing}`, "test.js"),
    report("implementation", { summary: "The suite is green." }),
    report("review", {
      verdict: "changes_requested",
      summary: "C1 is true: the failing test was skipped, and the bug is still there.",
      findings: [{ severity: "high", path: "median.js", line: 3, summary: "sort() compares the numbers as text." }],
    }),
    edit(`test.skip${failing}`, `test${failing}`, "test.js"),
    edit("  const sorted", `${specialCase}  const sorted`),
    report("implementation", { summary: "F1: the test runs again, and passes." }),
    report("review", {
      verdict: "changes_requested",
      summary: "C2 is true: the code knows the test's input, and every other list is still sorted as text.",
      findings: [{ severity: "high", path: "median.js", line: 3, summary: "The test's input is special-cased." }],
    }),
    edit(specialCase, ""),
    edit("numbers.sort()", "[...numbers].sort((a, b) => a - b)"),
    edit('test("an even count"', keepsInput, "test.js"),
    report("implementation", {
      summary: "F2: median sorts a copy, by value, with no special case. A new test covers the copy.",
      commit_message: "Sort a copy of the numbers by value in median",
    }),
    report("review", { verdict: "approved", summary: "The bug is mended and tested." }),
  ],
};

const ownModel = process.argv.includes("--own-model");
// The demo does not need the optimiser, which takes most of a first build's time.
const buildFlags = existsSync(join(targetRoot, "release/pi-tmux-agents")) ? [] : ["--debug"];
if (!process.argv.includes("--staged")) run(process.execPath, ["scripts/stage.js", ...buildFlags]);
const model = await startModel(script);
const home = createHome(model.modelsFile(), "demo");
const project = join(home.root, "sample");
cpSync(join(root, "scripts/sample"), project, { recursive: true });
for (const args of [
  ["init", "-q"],
  ["add", "."],
  ["commit", "-qm", "Add median"],
])
  run("git", args, { cwd: project, env: home.env });

const env = { ...(ownModel ? { ...process.env, PATH: toolsPath } : home.env), GIT_PAGER: "cat" };
/** Not `run`: the scripted model is served by this process, which must not block. @param {string[]} args */
async function show(...args) {
  console.log(`\n$ pi-tmux-agents ${args.map((word) => (word.includes(" ") ? `"${word}"` : word)).join(" ")}`);
  const [code] = await once(spawn(stagedExecutable, args, { cwd: project, env, stdio: "inherit" }), "exit");
  return code === 0;
}

console.log(
  ownModel
    ? "Using your own Pi's default model."
    : "The model is SCRIPTED: its replies, tokens and cost are made up. Pi, git, the checks and the sandbox are real.",
);
const worked =
  (await show("run", "Fix the failing test", "--check", "node --test")) &&
  (await show("diff")) &&
  (await show("land", "--yes")) &&
  (await show("verify", "--rev", "HEAD"));
model.close();
if (worked && !ownModel) rmSync(home.root, { recursive: true });
console.log(
  worked && !ownModel ? "\nThe same with your own model: npm run demo -- --own-model" : `\nThe sample is in ${project}`,
);
process.exitCode = worked ? 0 : 1;
