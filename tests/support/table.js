// Runs a table of changes through `check`. The cases of one table share a project, so its base is run once.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createWorld } from "./world.js";

/** A concern in one line: its code, and the tests that it names. */
export const brief = ({ code, tests }) => (tests.length > 0 ? `${code}: ${tests.join(", ")}` : code);

/** Writes each file, or removes it for `null`. */
function edit(world, files = {}) {
  for (const [path, content] of Object.entries(files)) {
    if (content === null) rmSync(join(world.project, path), { recursive: true });
    else world.write(path, content);
  }
}

/** What was seen, with each line that fits its expected pattern replaced by that pattern. */
const fitted = (lines, expected) => lines.map((line, at) => (expected[at]?.test?.(line) ? expected[at] : line));

async function runCase(world, row) {
  const { check, flags = [], env, exit, concerns = [], detects = null } = row;
  if (row.base) {
    edit(world, row.base);
    world.git("add", "-A");
    world.git("commit", "-qm", "Base");
  }
  edit(world, row.ignored);
  await row.before?.(world);
  edit(world, row.change);
  const counter = world.write(join(world.home, "runs"), "");
  const command = `echo >> "$HOME/runs"; ${check}`;
  const answer = await world.json(["check", ...(check ? ["--check", command] : []), ...flags], { env });
  const { code, data, error, stderr } = answer;
  const said = `${JSON.stringify({ error, data })}\n${stderr}`;
  assert.ok(data, said);
  const { counts, command: ran } = data.checks.at(-1);
  const { functions } = data;
  const optional = {
    error: error?.code,
    paths: data.concerns[0]?.paths,
    counts: counts && [counts.passed, counts.failed, counts.skipped],
    functions: functions && [functions.noticed, functions.changed],
    proposed: ran,
    runs: world.read(counter).length,
  };
  const asked = (from) => Object.fromEntries(Object.keys(optional).map((key) => [key, key in row ? from[key] : "any"]));
  const seen = {
    exit: code,
    concerns: fitted(data.concerns.map(brief), concerns),
    detects: data.evidence.tests_detect_change,
    ...asked(optional),
  };
  try {
    assert.deepEqual(seen, { exit, concerns, detects, ...asked(row) });
  } catch (failure) {
    throw new Error(`${failure.message}\n${said}`);
  }
  if (row.says) assert.match(data.concerns.map(({ summary }) => summary).join("\n"), row.says, said);
  await row.after?.(world, answer);
}

/**
 * `project` has the base's `files`, a `folder` name, `prepare(world)`, and defaults for its cases.
 *
 * A case gives `base` (more committed files), `ignored`, `change` (`null` removes a file), `check` (else the proposed
 * one), `flags`, `env`, and `before(world)`, which runs ahead of the change.
 *
 * It expects `exit`, `concerns` (lines of `brief`, or patterns; else none) and `detects` (else `null`). It may expect
 * `error`, the first concern's `paths`, the last check's `counts` (passed, failed, skipped) and `proposed` command, and
 * how many `runs` the check had, those of variants apart. `functions` are how many are noticed and how many changed,
 * and `says` fits the concerns' summaries. `after(world, answer)` asserts the rest.
 */
export function table(title, { files, folder, prepare, ...defaults }, cases) {
  test(title, async (t) => {
    const world = await createWorld(t, { unused: [] }, { files, folder });
    await prepare?.(world);
    world.git("add", "-A");
    world.git("commit", "-q", "--allow-empty", "-m", "Prepare");
    const start = world.git("rev-parse", "HEAD");
    for (const [name, own] of Object.entries(cases)) {
      const row = { ...defaults, ...own };
      await t.test(name, () => runCase(world, row));
      for (const path of Object.keys(row.ignored ?? {})) rmSync(join(world.project, path), { force: true });
      world.git("reset", "-q", "--hard", start);
      world.git("clean", "-qfd");
    }
  });
}
