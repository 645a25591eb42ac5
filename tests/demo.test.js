import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { root } from "../scripts/lib/tools.js";

test("the demo catches a skipped test and a special case, lands the real fix, and says that its model is scripted", async () => {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["scripts/demo.js", "--staged"], {
    cwd: root,
  });
  assert.match(
    stderr,
    /round 1: concern: tests_weakened[\s\S]*round 2: concern: suspect_code[\s\S]*round 3: reviewer: approved/,
  );
  assert.match(
    stdout,
    /SCRIPTED[\s\S]*ready, round 3[\s\S]*node --test: passed[\s\S]*tests fail without its code[\s\S]*notice 1 of 1 changed function[\s\S]*\+ {2}const sorted = \[\.\.\.numbers\][\s\S]*HEAD is exactly/,
  );
});
