// The scripts of package.json where nothing is installed. The copy has neither a lock file nor a crate, so each script
// stops at the first real step that it reaches.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { root } from "../scripts/lib/tools.js";

/** These run when a user installs the package, so they must do without the development dependencies. */
const BUILDS = ["prepare", "build", "release"];

const clone = mkdtempSync(join(tmpdir(), "bare-clone-"));
after(() => rmSync(clone, { recursive: true }));
for (const path of ["package.json", "scripts"]) cpSync(join(root, path), join(clone, path), { recursive: true });

for (const [name, command] of Object.entries(JSON.parse(readFileSync(join(root, "package.json"))).scripts)) {
  const step = BUILDS.includes(name) ? "cargo build" : "npm ci";
  test(`in a bare clone, "${name}" gets as far as ${step}`, () => {
    const { stderr } = spawnSync("sh", ["-c", command], { cwd: clone, encoding: "utf8" });
    assert.match(stderr, new RegExp(`^${step} .* failed: \\d+$`, "m"));
  });
}
