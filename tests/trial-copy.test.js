// What a trial copy and a run's worktree hold, and what a read-only shell can do in one.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, renameSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import {
  approve,
  bash,
  change,
  createRunWorld,
  reject,
  shell,
  together,
  told,
  toolResults,
  write,
} from "./support/runs.js";
import { table } from "./support/table.js";
import { call, stagedExecutable } from "./support/world.js";

/** One reply that runs each command in turn. */
const tries = (tool, commands) => together(...commands.map((command) => tool(`(${command}) 2>&1; echo "status=$?"`)));
function assertStatuses(request, allowed, denied = []) {
  const results = toolResults(request).slice(-allowed.length - denied.length);
  for (const [index, command] of [...allowed, ...denied].entries()) {
    assert.equal(/status=0\s*$/.test(results[index]), index < allowed.length, `${command}\n${results[index]}`);
  }
  return results;
}

/** A repository with one commit of `files`. */
function repository(world, path, files) {
  for (const [name, content] of Object.entries(files)) world.write(join(path, name), content);
  for (const args of [
    ["init", "-q"],
    ["add", "-A"],
    ["commit", "-qm", "Start"],
  ])
    world.git("-C", path, ...args);
}

function addSubmodule(world) {
  repository(world, join(world.root, "library"), { "lib.txt": "LIBRARY\n" });
  world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", join(world.root, "library"), "deps/library");
  world.git("commit", "-qm", "Add a submodule");
}

/**
 * Stand-ins for Git LFS and git-crypt, which the tests cannot count on. Like those, one writes under `lfs/tmp` of the
 * git folder at hand, and the other needs its key there.
 */
function addFilters(world) {
  const folder = '"$(git rev-parse --git-dir)"';
  const filters = {
    large: `mkdir -p ${folder}/lfs/tmp && touch ${folder}/lfs/tmp/x`,
    crypt: `test -f ${folder}/git-crypt/keys/default`,
  };
  for (const [name, needs] of Object.entries(filters)) {
    for (const way of ["clean", "smudge"]) world.git("config", `filter.${name}.${way}`, `${needs} && tr a-mn-z n-za-m`);
    world.git("config", `filter.${name}.required`, "true");
  }
  world.write(".git/git-crypt/keys/default", "key");
  world.write(".gitattributes", "*.big filter=large\n*.secret filter=crypt\n");
  world.write("a.big", "large\n");
  world.write("a.secret", "secret\n");
  world.git("add", ".gitattributes", "a.big", "a.secret");
  world.git("commit", "-qm", "Add filters");
}

const FILES = {
  ".gitignore": "node_modules/\ndata/\ndist/\n.nyc_output/\n.env\nclone/\n.venv/\nopened/\n",
  "app.txt": "one\n",
  "gone.txt": "old\n",
  "packages/own/index.js": "module.exports = 'one';\n",
  "node_modules/dep/index.js": "",
  "data/only-copy": "PRECIOUS",
  "dist/built": "OLD BUILD",
  ".env": "SECRET",
};

test("the reviewer's shell sees the change in a copy, where caches can be written and nothing of the user's", async (t) => {
  const allowed = [
    "git diff | grep -c '^+two\\|^+NEW\\|^-old' | grep -x 3",
    "! git diff | grep -q USERS && grep -q USERS notes.txt",
    "git log --oneline main | grep -q Start && git diff --stat | grep -q a.big",
    "grep -q secret a.secret && grep -q LIBRARY deps/library/lib.txt && git -C deps/library log -1",
    "rm -rf .nyc_output && mkdir -p .nyc_output/a && touch .nyc_output/a/t && mv .nyc_output/a/t .nyc_output/t && rm .nyc_output/t",
    "rm -rf data/* && test ! -e data/only-copy && test ! -e .env && test ! -e dist/built",
    `node -e 'process.exit(require("linked") + require("absolute") === "twotwo" ? 0 : 1)' && test -f new/node_modules/x`,
    "test -f prepared && touch opened/x",
  ];
  const world = await createRunWorld(
    t,
    {
      implementer: [
        together(
          bash("rm gone.txt; echo larger > a.big"),
          write("new.txt", "NEW\n"),
          write("packages/own/index.js", "module.exports = 'two';\n"),
          change("two\n"),
        ),
        change("three\n"),
      ],
      reviewer: [
        () => tries(shell, [...allowed, ...denied]),
        tries(shell, ["rm -rf node_modules/dep", "touch scratch"]),
        reject(),
        tries(shell, ["grep -q three app.txt && test ! -e scratch"]),
        approve(),
      ],
    },
    { files: FILES },
  );
  const denied = [
    `rm -rf ${world.project}/data/*`,
    `rm -rf ${world.project}/node_modules/dep`,
    "git stash",
    "git commit -qam Mine",
    "cat $PI_TMUX_AGENTS_RUN/control.token",
  ];
  addSubmodule(world);
  addFilters(world);
  world.write("notes.txt", "USERS\n");
  world.write("new/node_modules/x", "");
  world.write("new/untracked", "");
  mkdirSync(join(world.project, "opened"));
  symlinkSync("../packages/own", join(world.project, "node_modules/linked"));
  symlinkSync(join(world.project, "packages/own"), join(world.project, "node_modules/absolute"));
  await world.approved("--setup", 'touch prepared; echo >> "$HOME/set-ups"', "--writable", "opened");

  const requests = world.model.requestsOf("reviewer");
  assertStatuses(requests[1], allowed, denied);
  assertStatuses(requests[4], ["in the next round"]);
  assert.deepEqual([world.read("data/only-copy"), world.exists("node_modules/dep/index.js")], ["PRECIOUS", true]);
  assert.deepEqual(
    [world.exists("prepared"), world.exists(".nyc_output"), world.exists("opened/x")],
    [false, false, true],
  );
  // One for each tree, however many commands.
  assert.equal(world.read(join(world.home, "set-ups")), "\n\n");
});

test("for a user who is not root too, the reviewed files cannot be changed, and a read-only folder blocks nothing", async (t) => {
  const files = { ...FILES, "src/deep.txt": "deep\n" };
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [approve()] }, { files });
  const { paths, protection } = await world.approved();
  const [executable, tmp] = ["executable", "tmp"].map((name) => join(world.root, name));
  copyFileSync(stagedExecutable, executable);
  mkdirSync(tmp);
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) spawnSync("chown", ["-R", "65534:65534", world.root]);
  const inShell = (command, more) => {
    const policy = {
      protection,
      checkout: world.project,
      run: paths.coordination,
      tmp,
      cache: tmp,
      writable: [],
      hidden: null,
      readable: [],
      ...more,
    };
    const env = {
      ...world.env,
      PI_TMUX_AGENTS_SHELL_POLICY: JSON.stringify(policy),
      PI_TMUX_AGENTS_SHELL_COMMAND: command,
    };
    const { status, stdout, stderr } = spawnSync(executable, ["_shell"], {
      cwd: world.project,
      env,
      encoding: "utf8",
      ...user,
    });
    return { status, said: stdout + stderr };
  };
  const intact = () => assert.deepEqual(inShell("cat app.txt src/deep.txt"), { status: 0, said: "two\ndeep\n" });
  assert.equal(inShell("mkdir -p dist/a/b && touch dist/a/b/c && chmod -R a-w dist").status, 0);
  for (const command of [
    "echo x >> app.txt",
    "rm app.txt",
    "echo x > y && mv y app.txt",
    "mv src elsewhere",
    "rm -rf ./*",
  ]) {
    assert.notEqual(inShell(command).status, 0, command);
    intact();
  }
  // Where nothing can stop the write, it is found, named and undone.
  const { status, said } = inShell("echo x >> app.txt; true", { protection: "none" });
  assert.deepEqual([status, /Denied: .* changed app\.txt in its copy/.test(said)], [1, true], said);
  intact();
  assert.match(inShell(`cd ${world.project} && mkdir .nyc_output`).said, /use relative paths/);
  assert.deepEqual([world.read("app.txt"), world.read("data/only-copy")], ["two\n", "PRECIOUS"]);
});

test("a worktree sees what the checkout would, and its workers cannot edit the checkout", async (t) => {
  const seen = [
    "grep -q LIBRARY deps/library/lib.txt",
    "grep -q large a.big && grep -q secret a.secret",
    "grep -q SECRET .env && git -C clone log -1 && test ! -e data && test ! -e dist",
    "test -f node_modules/dep/index.js && rm -r node_modules/dep",
    'test "$(own-tool)" = "$PWD" && test "$VIRTUAL_ENV" = "$PWD/.venv" && test "$CARGO_TARGET_DIR" != "$HOME/target"',
    'grep -qx "$PWD/src" .venv/lib/site-packages/editable.pth',
    'test -z "$(git status --porcelain)"',
  ];
  const world = await createRunWorld(
    t,
    {
      implementer: [
        tries(bash, seen),
        () =>
          together(
            write(join(world.project, "app.txt"), "WRONG\n"),
            call("edit", {
              path: `@${join(world.root, "link/app.txt")}`,
              edits: [{ oldText: "one", newText: "WRONG" }],
            }),
            write("~/../work/project/new/file", "WRONG\n"),
          ),
        together(bash("echo larger > a.big"), change("two\n")),
      ],
      reviewer: [
        tries(shell, ["git diff | grep -q '^+two' && grep -q LIBRARY deps/library/lib.txt && grep -q secret a.secret"]),
        approve(),
      ],
    },
    { files: { ...FILES, ".worktreeinclude": ".env\nclone/\n" }, folder: "work/project" },
  );
  addSubmodule(world);
  addFilters(world);
  repository(world, join(world.project, "clone"), { "a.txt": "" });
  world.write("../AGENTS.md", "FROM-A-PARENT");
  world.write("AGENTS.md", "KEPT-OUT-OF-GIT");
  world.write(".git/info/exclude", "AGENTS.md\n");
  world.write(join(world.home, "AGENTS.md"), "ABOVE-THE-WORKTREE");
  symlinkSync(world.project, join(world.root, "link"));
  // As an installer leaves an environment with an editable install.
  const environment = join(world.project, ".venv");
  world.write(".venv/pyvenv.cfg", "");
  world.write(".venv/bin/own-tool", `#!/bin/sh\necho "${world.project}"\n`, 0o755);
  world.write(".venv/lib/site-packages/editable.pth", `${world.project}/src\n`);
  Object.assign(world.env, {
    VIRTUAL_ENV: environment,
    PATH: [join(environment, "bin"), world.env.PATH].join(delimiter),
    CARGO_TARGET_DIR: join(world.home, "target"),
  });
  const { concerns } = await world.approved("--worktree", "--check", 'test "$(own-tool)" = "$PWD"');

  const [first, second, third] = world.model.requestsOf("implementer");
  assertStatuses(second, seen);
  assertStatuses(world.model.requestsOf("reviewer")[1], ["the reviewer's git diff"]);
  for (const request of [first, third, world.model.requestsOf("reviewer")[0]]) {
    assert.deepEqual(told(request).match(/FROM-A-PARENT|KEPT-OUT-OF-GIT|ABOVE-THE-WORKTREE/g), [
      "FROM-A-PARENT",
      "KEPT-OUT-OF-GIT",
    ]);
  }
  const refusals = toolResults(third)
    .slice(-3)
    .map((result) => result.match(/Use \S+\/pi-worktrees\/\S+\/work\/project\/(\S+)\.$/)?.[1]);
  assert.deepEqual(refusals, ["app.txt", "app.txt", "new/file"]);
  assert.deepEqual([concerns, world.git("status", "--porcelain"), world.exists("node_modules/dep")], [[], "", true]);
  await world.ok(["land", "--yes"]);
  assert.deepEqual([world.read("a.big"), (await world.ok(["clean", "--yes"])).kept], ["larger\n", []]);
});

test("a filter that cannot work in a worktree is named, and nothing is left", async (t) => {
  const world = await createRunWorld(t, { implementer: [] });
  addFilters(world);
  world.git("config", "filter.crypt.smudge", "false");
  const { error } = await world.run("--worktree");
  assert.deepEqual(
    [error.code, /crypt/.test(error.message), /--no-worktree/.test(error.hint)],
    ["worktree_filter_failed", true, true],
  );
  assert.deepEqual([world.git("worktree", "list").split("\n").length, world.git("branch")], [1, "* main"]);
});

table(
  "a copy for the checks",
  {
    files: { ...FILES, ".gitignore": "node_modules\ndata/\ndist/\n.env\n.agent\n" },
    folder: "sub dir's",
    prepare(world) {
      // Pi's folder is inside the project, and the dependencies are a link.
      world.env.PI_CODING_AGENT_DIR = join(world.project, ".agent");
      world.write(".agent/settings.json", {});
      renameSync(join(world.project, "node_modules"), join(world.home, "modules"));
      symlinkSync(join(world.home, "modules"), join(world.project, "node_modules"));
    },
  },
  {
    "lies outside the project, and holds nothing of an earlier tree or of the user's": {
      change: { "test/new": "", "app.txt": "two\n" },
      check: `echo "$PWD" $(cat app.txt) $(ls -d test data dist left .env 2>/dev/null) $(git status --short | wc -l) >> "$HOME/seen"
        rm -rf node_modules/*; mkdir -p left/in; chmod a-w left/in left; echo dirty >> gone.txt; grep -q two app.txt || test ! -d test`,
      exit: 0,
      detects: true,
      after(world) {
        const seen = world.read(join(world.home, "seen")).trimEnd().split("\n");
        assert.ok(!seen.some((line) => line.startsWith(world.project)), seen.join());
        assert.deepEqual(
          seen.map((line) => line.split("sub dir's ")[1]),
          // The base runs a second time, to see whether it too has `gone.txt` rewritten.
          ["two test 0", "one 0", "one 0", "one test 0"],
        );
        assert.deepEqual(
          [world.exists("node_modules/dep/index.js"), world.exists(seen[0].split("/tree/")[0])],
          [true, false],
        );
      },
    },
  },
);
