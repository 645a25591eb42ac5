import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { root } from "../scripts/lib/tools.js";

test("the demo catches a skipped test, lands the real fix, and says that its model is scripted", async () => {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["scripts/demo.js", "--staged"], {
    cwd: root,
  });
  assert.match(stderr, /round 1: concern: tests_weakened[\s\S]*round 2: reviewer: approved/);
  assert.match(
    stdout,
    /SCRIPTED[\s\S]*ready, round 2[\s\S]*node --test: passed[\s\S]*tests fail without its code[\s\S]*\+ {2}const sorted = \[\.\.\.numbers\][\s\S]*HEAD is exactly/,
  );
});
