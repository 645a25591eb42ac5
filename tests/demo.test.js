import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { root } from "../scripts/lib/tools.js";

test("the demo mends a real bug in two rounds, lands it, and says that its model is scripted", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ["scripts/demo.js", "--staged"], { cwd: root });
  assert.match(
    stdout,
    /SCRIPTED[\s\S]*ready, round 2[\s\S]*node --test: passed[\s\S]*\+ {2}const sorted = \[\.\.\.numbers\][\s\S]*HEAD is exactly/,
  );
});
