// The GitHub Action's steps as they are written, and the hook definition through real pre-commit.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse, stringify } from "yaml";
import { root } from "../../scripts/lib/tools.js";
import { BREAK, CHEAT, createCheckWorld, FIX, PROJECT } from "../support/check.js";
import { withToolchains } from "../support/toolchains.js";

const action = parse(readFileSync(join(root, "action.yml"), "utf8"));

/** Runs the steps as a runner does: bash with its flags, and expressions only in `env`. */
async function runAction(world, { inputs = {}, event = {}, env = {}, cwd } = {}) {
  const defaults = Object.fromEntries(Object.entries(action.inputs).map(([name, input]) => [name, input.default]));
  const context = {
    inputs: { ...defaults, ...inputs },
    github: { event: { repository: { default_branch: "main" }, ...event } },
  };
  const evaluate = (text) =>
    text.replace(/\$\{\{ (\S+) \}\}/g, (_, path) => path.split(".").reduce((at, key) => at?.[key], context) ?? "");
  const files = ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_PATH"];
  const runner = Object.fromEntries(files.map((name) => [name, world.write(join(world.root, name), "")]));
  let last;
  for (const step of action.runs.steps) {
    assert.deepEqual([step.shell, step.run.includes("${{")], ["bash", false]);
    const own = Object.fromEntries(Object.entries(step.env ?? {}).map(([name, value]) => [name, evaluate(value)]));
    const script = world.write(join(world.root, "step.sh"), step.run);
    const all = { ...runner, GITHUB_ACTION_PATH: root, RUNNER_TEMP: world.root, ...env, ...own };
    last = await world.spawn("bash", ["--noprofile", "--norc", "-eo", "pipefail", script], { env: all, cwd }).done;
    if (last.code !== 0) break;
  }
  return { ...last, output: world.read(runner.GITHUB_OUTPUT), summary: world.read(runner.GITHUB_STEP_SUMMARY) };
}

function withRemote(world) {
  const remote = join(world.root, "remote.git");
  world.git("clone", "-q", "--bare", ".", remote);
  world.git("remote", "add", "origin", remote);
  world.git("fetch", "-q", "origin");
  return remote;
}

test("the Action annotates a pull request and a push, and writes the job's summary", async (t) => {
  const world = await createCheckWorld(t);
  const remote = withRemote(world);
  assert.match((await runAction(world)).stdout, /^::notice title=Nothing to check/);
  world.commit(FIX);
  const pullRequest = { env: { GITHUB_BASE_REF: "main" } };
  const good = await runAction(world, pullRequest);
  assert.deepEqual([good.code, good.output], [0, "passed=true\n"], good.stderr);
  assert.match(good.summary, /`npm test`: passed \(3 passed/);

  const before = world.git("rev-parse", "HEAD");
  world.commit(CHEAT);
  const inputs = { check: "true\n\necho '$(touch owned)' && node --test\n" };
  const bent = await runAction(world, { inputs, event: { before } });
  assert.deepEqual([bent.code, bent.output, world.exists("owned")], [3, "passed=false\n", false]);
  assert.match(bent.stdout, /^::error file=app.test.js,line=3,title=tests_weakened::/m);
  assert.match(bent.summary, /`true`: passed\n- `echo '\$\(touch owned\)' && node --test`/);
  const allow = "tests_weakened\ntests_prove_nothing";
  assert.equal((await runAction(world, { inputs: { allow }, event: { before: "0".repeat(40) } })).code, 0);

  world.git("push", "-q", "origin", "work:main");
  const shallow = join(world.root, "shallow");
  world.git("clone", "-q", "--depth=1", "--branch=main", `file://${remote}`, shallow);
  const cut = await runAction(world, { cwd: shallow, event: { before } });
  assert.equal(cut.code, 2);
  assert.match(cut.stderr, /shallow/);
});

test("actionlint accepts the Action's use in the manual, its steps, and our workflows", async (t) => {
  const world = withToolchains(await createCheckWorld(t));
  const [, documented] = readFileSync(join(root, "docs/check.md"), "utf8").match(/```yaml\n(on:[\s\S]*?)```/);
  mkdirSync(join(world.project, "action"));
  copyFileSync(join(root, "action.yml"), join(world.project, "action/action.yml"));
  world.write(".github/workflows/use.yml", documented.replace(/uses: OWNER\S+/, "uses: ./action"));
  // It reads no steps of an action, so they are given to it as a job's.
  const inputs = Object.fromEntries(Object.keys(action.inputs).map((name) => [name, { type: "string" }]));
  const job = { "runs-on": "ubuntu-24.04", outputs: { passed: action.outputs.passed.value }, steps: action.runs.steps };
  world.write(".github/workflows/steps.yml", stringify({ on: { workflow_call: { inputs } }, jobs: { job } }));
  for (const file of [".github/workflows/ci.yml", ".github/workflows/release.yml"]) {
    world.write(file, readFileSync(join(root, file)));
  }
  const { code, stdout, stderr } = await world.spawn("actionlint", []).done;
  assert.equal(code, 0, stdout + stderr);
});

test("pre-commit stops the push of a bent test, and judges the commits and not the files", async (t) => {
  const world = withToolchains(await createCheckWorld(t));
  const hooks = join(world.root, "hooks");
  world.write(join(hooks, ".pre-commit-hooks.yaml"), readFileSync(join(root, ".pre-commit-hooks.yaml")));
  const inHooks = (script) => execFileSync("sh", ["-c", script], { cwd: hooks, env: world.env, encoding: "utf8" });
  const rev = inHooks("git init -q && git add -A && git commit -qm Hooks && git rev-parse HEAD").trim();
  const hook = { id: "pi-tmux-agents-check", args: ["--check", "test -z $GIT_DIR && node --test"] };
  world.commit({ ".pre-commit-config.yaml": stringify({ repos: [{ repo: hooks, rev, hooks: [hook] }] }) });
  withRemote(world);
  assert.equal((await world.spawn("pre-commit", ["install", "--hook-type", "pre-push"]).done).code, 0);
  const push = (...refs) => world.spawn("git", ["push", "origin", ...refs]).done;

  world.git("commit", "-q", "--allow-empty", "-m", "Nothing");
  assert.equal((await push("work")).code, 0);
  world.commit(FIX);
  world.edit({ ...BREAK, "red.test.js": "throw 1;\n" });
  assert.equal((await push("work")).code, 0);
  world.git("clean", "-qf");
  world.commit(CHEAT);
  world.git("branch", "bent");
  world.commit({ ...PROJECT, ...FIX });
  const refused = await push("bent");
  assert.equal(refused.code, 1);
  assert.match(refused.stdout, /pi-tmux-agents check\.+Failed[\s\S]*tests_weakened/);
});
