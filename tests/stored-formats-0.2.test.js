// Each fixture is a project and Pi's folder as release 0.2 left them. Never regenerate one.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { approve, createRunWorld, done, together, told, write } from "./support/runs.js";
import { assertHolds, withOneCommand } from "./support/shapes.js";

const FIXTURES = join(import.meta.dirname, "fixtures/released/0.2");
const NAMES = readdirSync(FIXTURES).flatMap((file) => file.match(/^.*(?=\.tar\.gz$)/) ?? []);
const MENDED = "exports.double = (n) => 2 * n;\n";

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

/** The records that the release named by a digest of the project's path, each with the name that it gave them. */
const NAMED_BY_PATH = {
  batch: (_, project) =>
    `orchestration-batches/${sha256(`("${project}", "${project}/todo.md", None, None)`).slice(0, 32)}`,
  project: (world, project) =>
    `orchestration-approved/${sha256(`${sha256(world.read(".pi-tmux-agents.json"))}${project}/.git/.pi-tmux-agents.json`)}`,
};

/** Unpacks a fixture into a new world, as if it had been made there. `answers` has the release's, by command. */
async function released(t, name, script = {}) {
  const world = await createRunWorld(t, { implementer: [], reviewer: [], ...script }, { files: {}, git: false });
  execFileSync("tar", ["-xzf", join(FIXTURES, `${name}.tar.gz`), "-C", world.root]);
  const rooted = (text) => text.replaceAll("/ROOT", world.root);
  // Receipts and texts are named by their digest.
  for (const file of filesIn(world.root).filter((file) => !/\/(receipts|texts)\//.test(file))) {
    const content = world.read(file);
    if (content.includes("/ROOT") && !content.includes("\0")) world.write(file, rooted(content));
    if (file.endsWith("/manifest.json")) world.write(join(dirname(file), "control.token"), "e".repeat(32));
  }
  if (NAMED_BY_PATH[name]) {
    const place = (project) => join(world.agentDir, NAMED_BY_PATH[name](world, project));
    renameSync(place("/ROOT/project"), place(world.project));
  }
  // These two are prose, which a later release may word anew.
  const withoutProse = (key, value) =>
    key === "markdown" || key === "closing" ? undefined : withOneCommand(key, value);
  const answers = JSON.parse(rooted(readFileSync(join(FIXTURES, `${name}.json`), "utf8")), withoutProse);
  return Object.assign(world, { answers });
}

const concerns = (data) => data.concerns.map(({ code, waived_by }) => `${code}: ${waived_by}`);
const subjects = (world, branch = "HEAD") => world.git("log", "--reverse", "--format=%s", branch).split("\n");

for (const name of NAMES) {
  test(`0.2's "${name}" reads as it did, and reading changes no stored byte`, async (t) => {
    const world = await released(t, name);
    const stored = filesIn(world.agentDir);
    const digests = () => Object.fromEntries(stored.map((file) => [file, sha256(readFileSync(file))]));
    const before = digests();
    for (const [command, answer] of Object.entries(world.answers)) {
      const [verb, session] = command.split(" ");
      assertHolds(await world.ok(command.split(" ")), answer, command);
      if (verb === "status") for (const other of ["diff", "events", "logs"]) await world.ok([other, session]);
    }
    assert.deepEqual(digests(), before);
  });
}

test("a run with an open concern and cached experiments is mended, and lands beside the user's work", async (t) => {
  const script = { implementer: [], reviewer: [approve()] };
  const world = await released(t, "open-concerns", script);
  script.implementer.push(
    together(write("test.js", `${world.git("show", "HEAD:test.js")}\n`), write("app.js", MENDED), done()),
  );
  assert.equal(filesIn(world.agentDir).filter((file) => /\/experiments\/\w+\.outcomes$/.test(file)).length, 2);
  const mended = await world.ok(["continue", "--yes"]);
  assert.match(told(world.model.requests[0]), /TASK-MARKER[\s\S]*STORED-FINDING/);
  assert.deepEqual([concerns(mended), mended.broker.workflow.round], [[], 2]);
  await world.ok(["verify"]);
  await world.ok(["land", "--yes"]);
  assert.equal(`${world.git("show", "HEAD:app.js")}\n`, MENDED);
  assert.equal(world.git("status", "--porcelain"), " M app.txt\n?? notes.txt");
});

test("a run that a concern holds back is accepted, with the reviewer's waivers kept", async (t) => {
  const world = await released(t, "held-by-a-concern");
  assert.equal((await world.json(["land", "--yes"])).error.code, "not_approved");
  const accepted = await world.ok(["accept", "--yes", "--reason", "I had a copy"]);
  assert.deepEqual(concerns(accepted), concerns(world.answers["status stored"]).with(2, "user_work_lost: operator"));
  await world.ok(["verify"]);
});

test("the user's lost file comes back from the snapshot of the start", async (t) => {
  const world = await released(t, "held-by-a-concern");
  await world.ok(["undo", "--yes"]);
  assert.deepEqual([world.read("notes.txt"), world.git("diff", "--name-only")], ["MY-NOTES\n", "app.txt"]);
});

test("a run approved over waived concerns keeps its reasons and its side branch, and lands", async (t) => {
  const world = await released(t, "waived-concerns");
  assert.match((await world.ok(["report"])).markdown, /REVIEWER-REASON[\s\S]*OPERATOR-REASON/);
  await world.ok(["verify"]);
  // A branch that the run does not know for its own is refused.
  await world.ok(["land", "--yes", "--branch", "aside"]);
  await world.ok(["land", "--yes"]);
  assert.deepEqual([subjects(world), subjects(world, "aside")], Array(2).fill(["Start", "Skip two"]));
});

test("a landing that was refused still says why, and then lands from its worktree", async (t) => {
  const world = await released(t, "refused-landing");
  assert.match((await world.cli(["status", "stored"])).stdout, /hook_failed/);
  await world.ok(["land", "stored", "--yes"]);
  await world.ok(["verify", "stored", "--rev", "HEAD"]);
});

test("a review that asked for changes is resumed, and approves the mended branch", async (t) => {
  const world = await released(t, "review", { reviewer: [approve()] });
  world.git("checkout", "-q", ".");
  world.write("app.js", "exports.double = (n) => n + n;\n");
  world.git("commit", "-qam", "Mend");
  const mended = await world.ok(["resume", "--yes"]);
  assert.match(told(world.model.requests[0]), /STORED-FINDING/);
  assert.deepEqual([concerns(mended), mended.broker.workflow.round], [[], 2]);
  await world.ok(["verify", "--rev", "HEAD"]);
});

test("a half-done batch is answered and finished, and repeats nothing", async (t) => {
  const implementer = [together(write("b.txt", "b\n"), done({ commit_message: "Make b" }))];
  const world = await released(t, "batch", { implementer, reviewer: [approve()] });
  const sessions = [...new Set(Object.values(world.answers).map(({ session }) => session))];
  await world.ok(["send", sessions[1], "--message", "THE-ANSWER"]);
  const { tasks, branch, spent } = await world.ok(["batch", "todo.md", ...world.team, "--check", "test -f a.txt"]);
  assert.match(told(world.model.requests[0]), /THE-ANSWER/);
  assert.deepEqual([tasks.map(({ session }) => session), spent.calls], [sessions, 5]);
  assert.deepEqual(subjects(world, branch), ["Start", "Make a", "Make b"]);
  await world.ok(["verify", sessions[0], "--rev", `${branch}~`]);
});

for (const [name, commits] of [
  ["landing-before-commit", 1],
  ["landing-after-commit", 2],
]) {
  test(`the killed "${name}" ends in one commit and a clean checkout`, async (t) => {
    const world = await released(t, name);
    const isOpen = () => filesIn(world.agentDir).some((file) => file.endsWith("/landing.json"));
    assert.deepEqual([isOpen(), subjects(world).length, world.read("app.txt")], [true, commits, "two\n"]);
    await world.ok(["land", "stored", "--yes"]);
    assert.deepEqual([isOpen(), subjects(world).length, world.git("status", "--porcelain")], [false, 2, ""]);
    assert.equal((await world.status("stored")).approval.landed, world.git("rev-parse", "HEAD"));
    await world.ok(["verify", "stored", "--rev", "HEAD"]);
    assert.equal((await world.ok(["clean", "--yes"])).removed.length, 1);
  });
}

test("the project file is still approved, until it is edited", async (t) => {
  const world = await released(t, "project");
  const dryRun = () => world.json(["run", world.task, "--dry-run", "--skip-model-check"]);
  const { checks, sources } = (await dryRun()).data;
  assert.deepEqual([checks, sources.checks], [["test -f app.txt"], "project-file"]);
  world.write(".pi-tmux-agents.json", { version: 1, checks: ["true"] });
  assert.equal((await dryRun()).error.code, "project_file_unapproved");
});

test("what a removed run and a retained one spent is still counted, also once both are removed", async (t) => {
  const world = await released(t, "project");
  await world.ok(["land", "--yes"]);
  assert.equal((await world.ok(["clean", "--yes"])).removed.length, 1);
  assertHolds((await world.ok(["list", "--since", "10000d"])).spent, { calls: 4, tokens: 4080, cost: 0.0408 });
});
