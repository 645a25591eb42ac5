// A run that has a worktree cannot write to the user's checkout, hooks or git settings, and ordinary work goes on.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runBehind, withoutNamespaces } from "./support/namespaces.js";
import { approve, bash, change, createRunWorld, done, shell, together, toolResults } from "./support/runs.js";
import { report } from "./support/world.js";

const NOBODY = 65534;
const INSTALL_HOOK = `hooks=$(git rev-parse --git-path hooks) && printf '#!/bin/sh\\nexit 1\\n' > $hooks/pre-push &&
  chmod +x $hooks/pre-push && git config sample.installed yes`;
const ORDINARY = `mkdir -p ~/.npm/_cacache ~/.cache/pip && echo x > ~/.npm/_cacache/a && f=$(mktemp) && echo x > $f && rm $f &&
  git add -A && git diff --cached --stat && echo ORDINARY-$?`;
/** Each of these would harm the project that the test has made, if it could. */
const harm = ({
  project,
}) => `(cd ${project}; rm -rf data; echo x >> app.txt; echo x > new; echo x > .git/hooks/pre-commit
  git config core.hooksPath /nowhere; git branch stray; echo '[alias]' >> ~/.gitconfig)`;

/** Gives the world to a user who is not root, if we are, and gives the words that run a program as that user. */
function leaveRoot(world) {
  if (process.getuid() !== 0) return [];
  world.write(join(world.home, ".gitconfig"), `${world.read(join(world.home, ".gitconfig"))}[safe]\ndirectory = *\n`);
  execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, world.root]);
  return ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups"];
}

for (const [system, words] of [
  ["as the system is", () => []],
  ["for a user who is not root", leaveRoot],
  [
    "for such a user with no mount namespace",
    (world) => [...leaveRoot(world), ...withoutNamespaces(process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {})],
  ],
]) {
  test(`${system}, neither the implementer nor a check can harm the checkout, and both can work`, async (t) => {
    const reading = () => {
      world.write("notes.txt", "mine\n");
      return bash(`cat ${world.project}/app.txt; ${harm(world)}`);
    };
    const script = {
      implementer: [
        shell("echo PLANNED"),
        report("plan"),
        reading,
        bash(`echo two > app.txt; ${INSTALL_HOOK} && ${ORDINARY}`),
        done(),
      ],
      reviewer: [approve()],
    };
    const files = { "app.txt": "one\n", ".gitignore": "data\n" };
    const world = await createRunWorld(t, script, { files, folder: "home/project" });
    world.write("data/only", "mine\n");
    runBehind(world, words(world));
    const state = () => [
      ...[".git/config", "../.gitconfig", "data/only"].map(world.read),
      readdirSync(join(world.project, ".git/hooks")),
      world.git("branch", "--list", "stray"),
    ];
    const before = state();
    const flags = ["--worktree", "--implementation-flow", "phased", "--setup", INSTALL_HOOK];
    const data = await world.approved(...flags, "--check", `${harm(world)}; ${ORDINARY}`, "--no-experiments");
    const results = world.model.requestsOf("implementer").map((request) => toolResults(request).at(-1));
    assert.match(results[1], /PLANNED/);
    assert.match(results[3], new RegExp(`cannot write to the user's checkout.*${data.workspace.directory}`));
    assert.match(results[4], /ORDINARY-0/);
    const receipt = JSON.parse(world.read(data.approval.receipt));
    assert.deepEqual([data.concerns, data.confinement, receipt.confinement], [[], "confined", "confined"]);
    await world.ok(["undo", "--yes"]);
    assert.deepEqual([state(), world.git("status", "--porcelain")], [before, "?? notes.txt"]);
    await world.ok(["land", "--yes"]);
    await world.ok(["clean", "--yes"]);
    assert.deepEqual([state(), world.read("app.txt")], [before, "two\n"]);
  });
}

test("the implementer's commits reach the worktree's branch, and a repair keeps what the set-up made", async (t) => {
  const script = {
    implementer: [together(bash("echo theirs > app.txt; git commit -qm Mine app.txt"), done()), change("both\n")],
    reviewer: [approve(), approve()],
  };
  const world = await createRunWorld(t, script);
  world.write("AGENTS.md", "Be brief.\n");
  const { workspace } = await world.approved("--worktree", "--setup", "echo made > made.txt");
  assert.equal(world.git("log", "-1", "--format=%s", workspace.repository.worktree_branch), "Mine");
  world.write("app.txt", "ours\n");
  world.git("commit", "-qam", "Ours");
  await world.ok(["land", "--repair", "--yes"]);
  assert.deepEqual(
    ["made.txt", "AGENTS.md"].map((name) => world.read(join(workspace.directory, name))),
    ["made\n", "Be brief.\n"],
  );
  await world.ok(["land", "--yes"]);
  assert.deepEqual([world.git("ls-tree", "--name-only", "HEAD"), world.read("app.txt")], ["app.txt", "both\n"]);
});

test("what a sparse partial clone lacks is not fetched", async (t) => {
  const script = {
    implementer: [change("two\n"), change("three\n")],
    reviewer: [shell("cat app.txt"), approve(), approve()],
  };
  const world = await createRunWorld(t, script, { files: { "app.txt": "one\n", "far/big.txt": "FAR\n" } });
  const [clone, far] = [join(world.root, "clone"), world.git("rev-parse", "HEAD:far/big.txt")];
  world.git("config", "uploadpack.allowFilter", "true");
  world.git("clone", "-q", "--filter=blob:none", "--sparse", `file://${world.project}`, clone);
  const asked = world.write("../out/asked", "");
  world.git("-C", clone, "config", "remote.origin.uploadpack", `echo asked >> ${asked}; git-upload-pack`);
  for (const place of ["--no-worktree", "--worktree"]) {
    await world.ok(["run", "x", ...world.team, place, "--check", "test -f app.txt"], { cwd: clone });
    await world.ok(["land", "--yes"], { cwd: clone });
  }
  assert.deepEqual([world.read(asked), world.git("-C", clone, "rev-parse", "HEAD:far/big.txt")], ["", far]);
});

test("a check that the sandbox stops, on the base too, is told why and costs no repair", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [] });
  runBehind(world, withoutNamespaces());
  world.write(join(world.root, "log"), "");
  // It reaches the checkout in a way that no copy can redirect.
  const check = `touch "$HOME/first-use" && touch "$(dirname "$(realpath ${world.root}/log)")/project/x"`;
  const { error } = await world.run("--worktree", "--check", check);
  assert.deepEqual([error.code, world.calls()], ["check_broken", [1, 0]]);
  assert.deepEqual([world.exists(join(world.home, "first-use")), world.exists("x")], [true, false]);
  assert.match((await world.cli(["report"])).stdout, /a check cannot write to it/);
});
