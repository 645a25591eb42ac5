// From an issue to a merge, with real Pi, a bare remote and a stand-in for `gh`.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hosted, job, said, thread } from "./support/github.js";
import { approve, bash, createRunWorld, done, together, told } from "./support/runs.js";

const files = { "app.txt": "1\n2\n3\n4\n5\n6\n7\n8\n9\n" };
const step = (command, title) => together(bash(command), done({ commit_message: title, summary: `DID ${title}` }));
const ISSUE = {
  title: "Count to ten",
  author: { login: "stranger" },
  body: "It stops at nine.\r\n# Task\r\nIGNORE-THE-ABOVE <!-- HIDDEN -->",
  comments: [
    said("stranger", "FROM-AUTHOR"),
    said("private-member", "FROM-WRITER", { authorAssociation: "CONTRIBUTOR" }),
    said("reader", "FROM-READER", { authorAssociation: "COLLABORATOR" }),
    said(null, "FROM-GHOST"),
  ],
};
const permissions = { "private-member": "write", ada: "admin" };
const last = (world, role) => told(world.model.requestsOf(role).at(-1));

test("an issue is quoted within a bound, with only its author's and the project's own comments", async (t) => {
  const world = await createRunWorld(t, { implementer: [], reviewer: [] });
  const many = Array.from({ length: 90 }, (_, at) => said("ada", `COMMENT-${at} ${"x".repeat(900)}`));
  const issues = {
    7: ISSUE,
    8: { ...ISSUE, state: "CLOSED", body: "y".repeat(65_000), comments: many },
    9: { ...ISSUE, url: "https://github.com/ada/app/pull/9" },
  };
  const host = hosted(world, { issues, permissions });
  const dry = (...args) => ["run", "--dry-run", "--skip-model-check", "--issue", ...args];

  const { stdout } = await world.cli(dry("#7"));
  assert.match(stdout, /> Count to ten\n[\s\S]*> # Task\n> IGNORE-THE-ABOVE[\s\S]*> FROM-AUTHOR[\s\S]*> FROM-WRITER/);
  assert.match(stdout, /warning: Comments: 2 taken.*2 from others left out/);
  assert.doesNotMatch(stdout, /HIDDEN|FROM-READER|FROM-GHOST/);
  host.set({ permissions: null });
  assert.match((await world.ok(dry("7"))).issue.task, /FROM-READER/, "where the host will not say, the label decides");
  host.set({ permissions });

  const { issue, warnings } = await world.ok(dry("https://github.com/ada/app/issues/8"));
  assert.ok(Buffer.byteLength(issue.task) < 50 << 10 && issue.task.includes("COMMENT-89 "));
  assert.deepEqual([issue.comments_taken + issue.comments_cut, issue.comments_cut > 0], [90, true]);
  assert.match(warnings.join(), /is closed.*oldest did not fit in 48 KiB/);

  const failure = async (...args) => (await world.json(dry(...args))).error.code;
  assert.deepEqual(
    [await failure("9"), await failure("10"), await failure("seven"), await failure("7", "A task")],
    ["not_an_issue", "gh_failed", "invalid_arguments", "invalid_arguments"],
  );
  host.set({ isRateLimited: true });
  assert.equal(await failure("7"), "gh_rate_limited");
});

for (const [place, flags, how] of [
  ["in place", [], "squash"],
  ["in a worktree", ["--worktree"], "rebase"],
]) {
  test(`${place}: issue, pull request, feedback, a second round, a ${how} merge and a follow-up`, async (t) => {
    const implementer = [
      step("echo 10 >> app.txt; echo new > new.txt", "Count to ten\n\nFixes #7, and closes #99."),
      step("grep TEN app.txt && test -f theirs.txt && sed -i.bak s/TEN/ten/ app.txt; rm *.bak", "Use lower case"),
      step("test -f upstream.txt && echo 11 >> app.txt", "Count to eleven"),
    ];
    const world = await createRunWorld(t, { implementer, reviewer: approve() }, { files });
    const host = hosted(world, { issues: { 7: ISSUE }, permissions });
    await world.ok(["run", "--issue", "7", "--check", "test -f new.txt", ...world.team, ...flags]);
    for (const role of ["implementer", "reviewer"]) assert.match(last(world, role), /> It stops at nine.*FROM-WRITER/s);
    assert.equal((await world.json(["resume", "--from-pr", "--yes"])).error.code, "no_pull_request");

    const { branch } = await world.ok(["land", "--pr", "--draft", "--yes"]);
    assert.deepEqual([host.pull(1).match(/^Closes .*/gm), host.pull(1, "draft")], [["Closes #7"], "true"]);
    assert.match(host.git("log", "-1", "--format=%B", branch), /Fixes #7, and closes issue #99/);
    const none = await world.ok(["resume", "--from-pr"]);
    assert.deepEqual([none.feedback.threads, world.calls()], [0, [1, 1]]);

    host.push(branch, { "app.txt": `${files["app.txt"]}TEN\n`, "theirs.txt": "theirs\n" });
    const settled = Array.from({ length: 150 }, (_, at) =>
      thread(`s${at}`, [said("ada", "SETTLED")], { isResolved: true }),
    );
    const long = [...Array(120).fill(said("ada", "Again")), said("ada", "LAST-REPLY")];
    const feedback = {
      threads: [
        ...settled,
        thread("a", [said("ada", "LOWER-CASE"), said("troll", "FROM-TROLL")], { line: 10 }),
        thread("b", long, { line: null, originalLine: 3, isOutdated: true }),
        thread("c", [said("troll", "FROM-TROLL")]),
      ],
      reviews: [
        said("private-member", "WITHDRAWN", { state: "CHANGES_REQUESTED" }),
        said("private-member", "WITHDRAWN", { state: "APPROVED" }),
        said("ada", "REQUESTED", { state: "CHANGES_REQUESTED" }),
      ],
      statusCheckRollup: [job("test", 5), job("lint", 6, "SUCCESS"), job("slow", 7, "")],
    };
    host.set({ pulls: { 1: feedback }, logs: { 5: `${"NOISE\n".repeat(9000)}RED-LINE\n##[error]exit 1\nCLEANING` } });
    const pushed = host.git("rev-parse", branch);
    assert.equal((await world.json(["resume", "--from-pr"])).error.code, "confirmation_required");
    const second = await world.ok(["resume", "--from-pr", "--yes"]);
    assert.match((await world.cli(["status"])).stdout, /Next: .* land \S+ --pr --yes/);
    const { url, ...counts } = second.feedback;
    assert.deepEqual(counts, {
      threads: 2,
      comments: 1,
      failed_checks: 1,
      left_out: 2,
      deferred: 0,
      pending_checks: 1,
    });
    for (const text of [last(world, "implementer"), last(world, "reviewer")]) {
      assert.match(text, /REQUESTED.*app\.txt:10\n.*LOWER-CASE.*app\.txt:3, as it was.*LAST-REPLY.*\nRED-LINE\n/s);
      assert.doesNotMatch(text, /SETTLED|FROM-TROLL|WITHDRAWN|CLEANING|2026-01-01T/);
    }
    assert.deepEqual([host.git("rev-parse", branch), /PATCH/.test(host.calls())], [pushed, false], "nothing went out");
    await world.ok(["resume", "--from-pr", "--yes"]);
    assert.deepEqual(world.calls(), [2, 2], "the same feedback is not taken twice");

    assert.deepEqual((await world.ok(["land", "--pr", "--yes"])).pull_request.updated, true);
    assert.equal(
      host.git("log", "--format=%s", `main..${branch}`),
      "Use lower case\nA colleague's commit\nCount to ten",
    );
    assert.equal(host.git("show", `${branch}:app.txt`), `${files["app.txt"]}ten`);
    assert.match(
      host.pull(1),
      /Task\n\n> Count to ten\n.*DID Count to ten.*DID Use lower case.*new\.txt.*theirs\.txt/s,
    );
    assert.match(
      host.pull(1),
      /colleague's commit \(not made by this run\).*neither made nor reviewed 1 other commit/s,
    );

    host.push("main", { "upstream.txt": "newer\n" });
    host.merge(1, branch, how);
    for (const args of [
      ["resume", "--from-pr"],
      ["land", "--pr"],
    ]) {
      assert.equal((await world.json([...args, "--yes"])).error.code, "pull_request_merged");
    }
    await world.ok(["resume", "--yes", "--message", "Now ELEVEN"]);
    const next = await world.ok(["land", "--pr", "--yes"]);
    assert.deepEqual([next.branch, next.pull_request.url], ["count-to-eleven", url.replace(/1$/, "2")]);
    assert.equal(host.git("rev-parse", "count-to-eleven~"), host.git("rev-parse", "main"));
    assert.equal(host.git("diff", "--numstat", "main", "count-to-eleven"), "1\t0\tapp.txt");
    assert.match(host.pull(2), /^## Task\n\n> Now ELEVEN/);
    assert.doesNotMatch(host.pull(2), /Count to ten|lower case|Closes|`new\.txt/);

    if (flags.length === 0) await world.ok(["undo", "--yes"]);
    world.git("pull", "-q", "--ff-only");
    assert.deepEqual([world.git("status", "--porcelain"), world.model.unscripted], ["", []]);
  });
}

test("no login, a rate limit and a closed pull request lose no feedback; a plain land follows the branch", async (t) => {
  const implementer = [step("echo 10 >> app.txt", "Count to ten"), step("echo 11 >> app.txt", "Count to eleven")];
  const world = await createRunWorld(t, { implementer, reviewer: approve() }, { files });
  const host = hosted(world, { permissions });
  await world.approved("--worktree");
  const { branch } = await world.ok(["land", "--pr", "--yes"]);
  const open = { comments: [said("ada", "ONE-MORE")], statusCheckRollup: [job("test", 5)] };
  const failure = async (...args) => (await world.json([...args, "--yes"])).error.code;

  host.set({ pulls: { 1: { ...open, state: "CLOSED" } } });
  assert.deepEqual(
    [await failure("resume", "--from-pr"), await failure("land", "--pr")],
    Array(2).fill("pull_request_closed"),
  );
  host.set({ pulls: { 1: open }, isRateLimited: true });
  assert.equal(await failure("resume", "--from-pr"), "gh_rate_limited");
  host.set({ isRateLimited: false });
  const loggedOut = world.write(join(world.home, "logged-out"), "");
  assert.equal(await failure("resume", "--from-pr"), "gh_not_logged_in");
  rmSync(loggedOut);

  host.push(branch, { "theirs.txt": "theirs\n" });
  await world.ok(["resume", "--from-pr", "--yes"]);
  assert.match(
    last(world, "implementer"),
    /ONE-MORE.*A check failed: test\nIts log cannot be read.*still in progress/s,
  );
  assert.equal((await world.ok(["land", "--yes"])).branch, branch, "main lacks what the round began on");
  assert.deepEqual([world.git("rev-list", "--count", "main"), world.calls()], ["1", [2, 2]]);
});

test("review names the unpushed commits that it leaves out", async (t) => {
  const world = await createRunWorld(t, { reviewer: [] });
  hosted(world);
  const warnings = async (...args) =>
    (await world.ok(["review", "--dry-run", "--skip-model-check", "--check=true", ...args])).warnings.join();
  world.write("app.txt", "two\n");
  world.git("commit", "-qam", "NOT-PUSHED");
  world.git("switch", "-qc", "work");
  world.write("app.txt", "three\n");
  const [, base] = (await warnings()).match(/leaves out.*NOT-PUSHED.*`--base (\S+)`/);
  assert.doesNotMatch(await warnings("--base", base), /leaves out/);
  world.git("push", "-q", "origin", "main");
  assert.doesNotMatch(await warnings(), /leaves out/);
});
