import assert from "node:assert/strict";
import { chmodSync, cpSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { sha256 } from "./support/roles.js";
import {
  approve,
  bash,
  change,
  createRunWorld,
  done,
  reject,
  shell,
  together,
  told,
  toolResults,
} from "./support/runs.js";
import { approvedFile } from "./support/trees.js";
import { isAlive, SETSID, say, stagedPackage } from "./support/world.js";

const canonical = (value) =>
  JSON.stringify(value, (_, field) =>
    field?.constructor === Object
      ? Object.fromEntries(Object.entries(field).sort(([a], [b]) => (a < b ? -1 : 1)))
      : field,
  );

test("approval names a tree: the receipt proves it, and a later edit shows", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [approve()] });
  world.write("mine.txt", "stashed\n");
  world.git("stash", "-u");
  world.write("staged.txt", "USERS-WORK\n");
  world.git("add", "staged.txt");
  const gitFiles = () =>
    [".git/index", ".git/refs/stash", ".git/logs/refs/stash"].map((path) => readFileSync(join(world.project, path)));
  const before = gitFiles();
  const outcome = await world.approved("--check", "grep two app.txt");
  const { approval } = outcome;
  assert.equal((await world.ok(["verify"])).verified, true);
  assert.doesNotMatch(told(world.model.requestsOf("reviewer")[0]) + (await world.cli(["diff"])).stdout, /USERS-WORK/);
  assert.deepEqual(gitFiles(), before);

  const text = world.read(approval.receipt);
  const { receiptSha256, ...receipt } = JSON.parse(text);
  assert.deepEqual([text, receiptSha256], [canonical(JSON.parse(text)), sha256(canonical(receipt))]);
  assert.equal(statSync(approval.receipt).mode & 0o777, 0o400);
  assert.deepEqual(
    [receipt.tree, receipt.checks[0].passed, receipt.roles.reviewer.model],
    [approval.tree, true, "reviewer"],
  );
  assert.equal(approvedFile(world, outcome, "app.txt"), "two");

  assert.equal((await world.json(["verify", "--rev", "HEAD"])).code, 3);
  world.git("commit", "-qam", "By hand");
  await world.ok(["verify", "--rev", "HEAD"]);
  world.write("new.txt", "after approval\n");
  const status = await world.status();
  assert.deepEqual([status.approval.current, status.broker.workflow.reason], [false, "changed_since_approval"]);
  for (const verb of ["verify", "wait"]) assert.equal((await world.json([verb])).code, 3);

  chmodSync(approval.receipt, 0o600);
  world.write(approval.receipt, text.replace('"round":1', '"round":2'));
  for (const args of [
    ["verify", "--rev", "HEAD"],
    ["land", "--yes"],
  ])
    assert.equal((await world.json(args)).error.code, "receipt_damaged");
});

test("a failed or hanging check goes straight back; a formatter's result is what gets reviewed", async (t) => {
  const claimed = together(bash("echo good > app.txt"), done({ checks: [{ name: "my own test", status: "passed" }] }));
  const world = await createRunWorld(t, {
    implementer: [change("bad\n"), change("hang\n"), claimed],
    reviewer: [approve()],
  });
  const pidFile = join(world.root, "pid");
  const check = `if grep -q hang app.txt; then ${SETSID} sh -c 'echo $$ > ${pidFile}; exec sleep 999'; sleep 999; fi; ! grep bad app.txt`;
  const { approval, broker } = await world.approved(
    "--check",
    check,
    "--check",
    "sed -i.bak s/good/GOOD/ app.txt; rm app.txt.bak",
    "--check-timeout",
    "3",
  );
  const [, second, third] = world.model.requestsOf("implementer").map(told);
  assert.match(second, /failed with exit status 1\n```\nbad\n```/);
  assert.match(third, /stopped at its time limit/);
  assert.equal(isAlive(Number(world.read(pidFile))), false);
  assert.deepEqual(
    [world.calls(), broker.workflow.continuation.repair_rounds_admitted, approval.current],
    [[3, 1], 2, true],
  );
  assert.match(
    told(world.model.requestsOf("reviewer")[0]),
    /\+GOOD[\s\S]*orchestrator ran[\s\S]*rewrote files[\s\S]*claims, not verified:\n- my own test/,
  );
  assert.match((await world.cli(["diff", "--round", "1"])).stdout, /\+bad/);
});

test("the reviewer's shell runs tests, cannot write, and sees no token", async (t) => {
  const allowed = [
    "git diff --stat",
    // Stands in for pytest, which writes its cache beside the project's files.
    "mkdir .pytest_cache",
    "cargo test --offline -q",
    "npm test",
    "touch $TMPDIR/x build/x",
  ];
  const denied = [
    "git checkout -- app.txt",
    "git stash",
    "echo x >> app.txt",
    "rm app.txt",
    "cat $PI_TMUX_AGENTS_RUN/control.token",
  ];
  const operator = ["continue", "resume", "land"].map(
    (verb) => `env -u PI_TMUX_AGENTS_RUN pi-tmux-agents ${verb} --yes`,
  );
  const run = (tool, commands) => together(...commands.map((command) => tool(`(${command}) 2>&1; echo "status=$?"`)));
  const files = {
    "app.txt": "one\n",
    ".gitignore": "build/\n",
    "build/old": "",
    "package.json": '{"scripts":{"test":"grep two app.txt"}}',
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    "Cargo.lock":
      '# This file is automatically @generated by Cargo.\n# It is not intended for manual editing.\nversion = 4\n\n[[package]]\nname = "app"\nversion = "0.1.0"\n',
    "src/lib.rs": "#[test]\nfn works() {}\n",
  };
  const script = {
    implementer: [run(bash, [...operator, "env; ls $PI_TMUX_AGENTS_RUN/roles/implementer"]), change("two\n")],
    reviewer: [run(shell, [...allowed, ...denied]), approve()],
  };
  const world = await createRunWorld(t, script, { files });
  world.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
  const { paths, protection } = await world.approved();
  const statuses = toolResults(world.model.requestsOf("reviewer")[1]);
  for (const [index, command] of [...allowed, ...denied].entries()) {
    assert.equal(/status=0\s*$/.test(statuses[index]), index < allowed.length, `${command}\n${statuses[index]}`);
  }
  assert.deepEqual([protection === "none", world.git("status", "--porcelain")], [false, " M app.txt"]);
  const results = toolResults(world.model.requestsOf("implementer")[1]);
  for (const result of results.slice(0, 3)) assert.match(result, /operator's command[\s\S]*status=2/);
  assert.doesNotMatch(results[3], /bootstrap|=[0-9a-f]{32}$/im);
  assert.ok(!results[3].includes(world.read(join(paths.coordination, "control.token"))));
});

test("an edit during review voids the verdict, and the new tree is checked and reviewed", async (t) => {
  const editing = () => {
    world.write("app.txt", "two\nSNEAKED\n");
    return approve();
  };
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [editing, approve()] });
  const outcome = await world.approved("--no-experiments", "--check", `echo ran >> ${join(world.root, "checks")}`);
  assert.match(told(world.model.requestsOf("reviewer")[1]), /verdict is void[\s\S]*\+SNEAKED/);
  assert.deepEqual([world.read("../checks"), approvedFile(world, outcome, "app.txt")], ["ran\nran\n", "two\nSNEAKED"]);
});

test("findings keep their ids; a repair that changes nothing is flagged, and a second pauses the run", async (t) => {
  const world = await createRunWorld(t, {
    implementer: [change("two\n"), done(), done()],
    reviewer: [reject("First"), reject("Reworded", { id: "F1" })],
  });
  const { code, error } = await world.run();
  assert.deepEqual([code, error.code, world.calls()], [3, "no_progress", [3, 2]]);
  assert.match(told(world.model.requestsOf("reviewer")[1]), /This repair changed nothing/);
  assert.match(told(world.model.requestsOf("implementer")[2]), /F1 \[high\] Reworded/);
});

test("outside git a run works, and says that its approval is unbound", async (t) => {
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [approve()] }, { git: false });
  assert.deepEqual((await world.approved()).approval.tree, null);
  assert.match((await world.cli(["status"])).stdout, /unbound/);
  assert.equal((await world.json(["verify"])).error.code, "approval_unbound");
});

test("odd configuration, names, binaries, masks and submodules hide nothing, and the patch applies", async (t) => {
  const edits = [
    "printf '\\000\\001\\377' > blob.bin",
    'echo odd > "$(printf -- \'-a b\\n"ü*.txt\')"',
    "git mv old.txt new.txt",
    "echo MASKED >> app.txt",
    "chmod +x tool.sh",
    "ln -s app.txt link",
    "echo INNER >> sub/inner.txt",
  ];
  const files = {
    "app.txt": "one\n",
    "old.txt": "kept\n",
    "tool.sh": "true\n",
    ".gitattributes": "app.txt -diff\n",
    "../lib/inner.txt": "inner\n",
  };
  const script = {
    implementer: [together(bash(edits.join(" && ")), done()), together(bash("git -C sub checkout -q ."), done())],
    reviewer: [approve(), approve()],
  };
  const world = await createRunWorld(t, script, { files });
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Lib"],
  ])
    world.git("-C", "../lib", ...args);
  world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../lib", "sub");
  world.git("commit", "-qm", "Submodule");
  world.git("update-index", "--assume-unchanged", "app.txt");
  const settings = {
    "diff.noprefix": "true",
    "diff.external": "false",
    "color.ui": "always",
    "diff.ignoreSubmodules": "all",
    "status.showUntrackedFiles": "no",
    "diff.renames": "false",
    "core.abbrev": "5",
  };
  for (const [key, value] of Object.entries(settings)) world.git("config", key, value);
  await world.approved();
  const review = told(world.model.requestsOf("reviewer")[0]);
  for (const seen of [/\+MASKED/, /\+INNER/, /blob\.bin/, /ü\*/, /rename from old.txt/, /new mode 100755/])
    assert.match(review, seen);
  assert.equal((await world.json(["land", "--yes"])).error.code, "submodule_uncommitted");

  await world.ok(["send", "--message", "Leave the submodule alone"]);
  const { approval } = await world.ok(["resume", "--yes"]);
  world.git("clone", "-q", ".", "../clone");
  const applied = await world.spawn("sh", ["-c", "pi-tmux-agents diff | git -C ../clone apply --index"]).done;
  assert.equal(world.git("-C", "../clone", "write-tree"), approval.tree, applied.stderr);
  await world.ok(["land", "--yes"]);
  assert.equal(world.git("rev-parse", "HEAD^{tree}"), approval.tree);
});

test("with no sandbox, status says so, and a reviewer who edits and approves has approved nothing", async (t) => {
  const script = {
    implementer: [change("two\n")],
    reviewer: [() => together(shell(`echo MINE >> ${world.project}/app.txt`), approve()), reject()],
  };
  const world = await createRunWorld(t, script);
  const { data } = await world.run("--max-calls", "1", "--max-repair-rounds", "0");
  // This is the manifest that a machine without a sandbox writes.
  const manifest = join(data.paths.coordination, "manifest.json");
  world.write(manifest, { ...JSON.parse(world.read(manifest)), protection: "none" });
  const { code, stdout } = await world.cli(["resume", "--yes", "--max-calls", "off"]);
  assert.deepEqual([code, (await world.status()).approval], [3, null]);
  assert.match(stdout, /no sandbox on this system/);
  assert.match(told(world.model.requestsOf("reviewer")[1]), /verdict is void[\s\S]*\+MINE/);
});

test("if the extension breaks on /reload, neither the reviewer nor a planning implementer gains a tool that writes", async (t) => {
  const world = await createRunWorld(t, { implementer: say("Thinking"), reviewer: say("Hello") });
  const copy = join(world.root, "package");
  cpSync(stagedPackage, copy, { recursive: true });
  await world.spawn(join(copy, "npm/native/pi-tmux-agents"), [
    "start",
    "task",
    ...world.team,
    "--implementation-flow",
    "phased",
  ]).done;
  assert.equal((await world.rest()).reason, "no_report");
  world.write(join(copy, "extension/worker/index.js"), 'throw new Error("BROKEN");');
  for (const [role, count] of [
    ["implementer", 3],
    ["reviewer", 1],
  ]) {
    const pane = (await world.role(role)).pane_id;
    world.type(pane, "/reload");
    await world.screen(pane, /Reloaded|BROKEN/);
    world.type(pane, "Edit something");
    const { body } = await world.model.request(role, count);
    assert.doesNotMatch(JSON.stringify(body.tools ?? []), /"name":"(bash|write|edit|shell)"/);
  }
});
