// What a run's trees hold, against git alone.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gitWith } from "./support/trees.js";
import { createWorld } from "./support/world.js";

/** Runs `before`, records the start, and gives `after`, which runs a script and lists the change from the start. */
async function started(t, files, before = "true") {
  const world = await createWorld(t, { none: [] }, { files: { "app.txt": "one\n", ...files } });
  const sh = (script) => execFileSync("sh", ["-ec", script], { cwd: world.project, env: world.env, stdio: "pipe" });
  // A colon would split a list of folders.
  const store = join(world.root, "the: store");
  const snapshot = () => world.ok(["_snapshot", world.project, store]);
  sh(before);
  const objects = () => readdirSync(join(world.project, ".git/objects"), { recursive: true }).sort();
  const [objectsBefore, base] = [objects(), await snapshot()];
  assert.deepEqual(objects(), objectsBefore);
  const after = async (script) => {
    sh(script);
    const raw = gitWith(world, store, "diff-tree", "-r", "--raw", base, await snapshot());
    return raw
      .replace(/^:\d+ (\d+) \w+ \w+ (\w)\t/gm, "$2 $1 ")
      .split("\n")
      .filter(Boolean);
  };
  return { world, after, inBase: (...args) => gitWith(world, store, "ls-tree", "-r", ...args, base) };
}

test("what was ignored at the start stays out, whatever happens to the rules, its name or the index", async (t) => {
  const files = { ".gitignore": "/.env\n/config/.env\ndata/\nnode_modules/\n*.key\n", "config/a": "a\n" };
  const secrets =
    "mkdir data keys node_modules; for f in .env config/.env data/d keys/a.key node_modules/m; do echo SECRET$f > $f; done";
  const { after } = await started(t, files, secrets);
  assert.deepEqual(await after("git add -f .env; echo MORE >> .env"), []);
  assert.deepEqual(await after("mv config conf; echo x > keys/new.py"), [
    "A 100644 conf/a",
    "D 000000 config/a",
    "A 100644 keys/new.py",
  ]);
  const rewritten =
    "mv conf config; rm keys/new.py; : > .gitignore; echo x > data/new.py; echo x > node_modules/n; git add -A";
  assert.deepEqual(await after(rewritten), ["M 100644 .gitignore", "A 100644 data/new.py"]);
});

test("ignoring and tracking work as in git for the run's own files", async (t) => {
  const { after } = await started(t, { ".gitignore": "lib/\n", "dist/out": "x\n" }, "echo 1 > report.xml");
  assert.deepEqual(await after("mkdir lib; echo x > lib/m.py; echo x > junk"), ["A 100644 junk"]);
  const script =
    "git add -f lib/m.py; printf 'junk\\ndist\\nreport.xml\\n' >> .gitignore; git rm -rq --cached dist; echo 2 > report.xml";
  assert.deepEqual(await after(script), ["M 100644 .gitignore", "D 000000 dist/out", "A 100644 lib/m.py"]);
});

test("no sparse checkout, index flag or mode setting hides a change", async (t) => {
  const files = { "a/f": "a\n", "b/f": "b\n", "b/g": "g\n", "c/h": "h\n", "a/odd": "odd\n", "a/run": "true\n" };
  const before = "git sparse-checkout set --sparse-index a; git config core.fileMode false; chmod +x a/odd";
  const { after, inBase } = await started(t, files, before);
  assert.match(inBase(), /100644 .*\ta\/odd\n[\s\S]*\tc\/h/);
  const edits = `git update-index --assume-unchanged a/f; git update-index --skip-worktree app.txt
    mkdir b; for f in a/f a/odd app.txt b/f b/new; do echo more >> $f; done; chmod +x a/run`;
  const expected = [
    "M 100644 a/f",
    "M 100644 a/odd",
    "M 100755 a/run",
    "M 100644 app.txt",
    "M 100644 b/f",
    "A 100644 b/new",
  ];
  assert.deepEqual(await after(edits), expected);
});

test("a repository that the run makes is plain files, and the user's is followed without being written", async (t) => {
  const repository = (name) =>
    `git init -q ${name}; echo x > ${name}/f; git -C ${name} add f; git -C ${name} commit -qm x`;
  const before = `${repository("theirs")}; git init -q bare; echo note > bare/note; git init -q empty; ${repository("../lib")}`;
  const { world, after, inBase } = await started(t, { ".gitignore": ".env\n" }, before);
  assert.match(inBase(), /\tbare\/note\n160000 .*\ttheirs$/);
  const made = `${repository("web")}; ${repository("web/deep")}; echo SECRET > web/.env; git add web 2>&1`;
  assert.deepEqual(await after(made), ["A 100644 web/deep/f", "A 100644 web/f"]);
  const count = () => world.git("-C", "theirs", "count-objects");
  const objects = count();
  const script =
    "git rm -qf --cached web; rm -rf web; echo y >> theirs/f; git -c protocol.file.allow=always submodule -q add ../lib sub";
  assert.deepEqual(await after(script), ["A 100644 .gitmodules", "A 160000 sub", "M 160000 theirs"]);
  assert.equal(count(), objects);
});

test("a large untracked file, a log and an editor's file do not move the tree", async (t) => {
  const { after, inBase } = await started(
    t,
    {},
    "head -c 17000000 /dev/zero > big; echo start > run.log; echo x > .a.swp",
  );
  assert.deepEqual(inBase("--name-only").split("\n"), [".a.swp", "app.txt", "run.log"]);
  assert.deepEqual(
    await after("echo x >> big; echo more >> run.log; rm .a.swp; echo x > .b.swp; echo x > app.txt~"),
    [],
  );
  assert.deepEqual(await after("echo x > sample.log"), ["A 100644 sample.log"]);
});

test("folders, links and files may replace each other, under any name", async (t) => {
  const { after } = await started(
    t,
    { "d/f": "x\n", file: "x\n" },
    "echo x > ':(odd)*'; echo x > \"$(printf 'caf\\351')\"",
  );
  const script = "mv d e; ln -s e d; rm file; mkdir file; echo x > file/f; echo y > ':(odd)*'";
  const expected = [
    "M 100644 :(odd)*",
    "A 120000 d",
    "D 000000 d/f",
    "A 100644 e/f",
    "D 000000 file",
    "A 100644 file/f",
  ];
  assert.deepEqual(await after(script), expected);
});

test("a file that vanishes while git reads the others costs only another try", async (t) => {
  const { world, after } = await started(t, { ".gitattributes": "flaky filter=once\n" });
  const marker = join(world.root, "failed-once");
  world.git("config", "filter.once.clean", `test -e '${marker}' || { touch '${marker}'; rm -f zz.tmp; exit 1; }; cat`);
  world.git("config", "filter.once.required", "true");
  assert.deepEqual(await after("echo x > flaky; echo x > zz.tmp"), ["A 100644 flaky"]);
});
