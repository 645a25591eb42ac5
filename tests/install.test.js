import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { prebuilt, ROUTES } from "../scripts/lib/installs.js";
import { root, stagedExecutable, stageRoot } from "../scripts/lib/tools.js";
import { createParentWorld, openPi } from "./support/parent.js";
import { approve, change } from "./support/runs.js";
import { say } from "./support/world.js";

const packed = readdirSync(stageRoot).find((name) => name.endsWith(".tgz"));
const tarball = join(stageRoot, packed);

test("the tarball, through npm install -g, completes a reviewed run and gives Pi the commands", () =>
  prebuilt(tarball).tarball());

test("the built package, through pi install, completes a reviewed run and gives Pi the commands", () =>
  prebuilt(tarball).folder());

test("the tarball holds only what runs, and its bin is the native executable", () => {
  const entries = execFileSync("tar", ["-tzf", tarball], { encoding: "utf8" }).trim().split("\n");
  const loadedByPi = /^package\/extension\/.*(\.m?js|\/SKILL\.md)$/;
  const schema = /^package\/schemas\/[^/]+\.json$/;
  assert.deepEqual(
    entries.filter((entry) => !loadedByPi.test(entry) && !schema.test(entry)).sort(),
    [
      "LICENSE",
      "README.md",
      "extension/package.json",
      "npm/index.js",
      "npm/native/addon.node",
      "npm/native/pi-tmux-agents",
      "package.json",
    ].map((path) => `package/${path}`),
  );
  const [elf, machO] = ["7f454c46", "cffaedfe"];
  assert.equal(readFileSync(stagedExecutable).toString("hex", 0, 4), process.platform === "darwin" ? machO : elf);
});

// The staged package lies below the checkout's Pi, as a global install lies beside the user's.
test("neither the parent nor a worker loads a second copy of Pi", async (t) => {
  const script = { parent: [say("HEARD")], implementer: [change("two\n")], reviewer: [approve()] };
  const world = await createParentWorld(t, script);
  const log = join(world.root, "loaded");
  const hook = `const fs = require("node:fs");
    require("node:module").registerHooks({
      load(url, context, next) {
        fs.appendFileSync(${JSON.stringify(log)}, url + "\\n");
        return next(url, context);
      },
    });`;
  world.env.NODE_OPTIONS = `--require ${world.write(join(world.root, "hook.cjs"), hook)}`;
  const pi = await openPi(world, 80, 24);
  pi.type("/or-start Make it two");
  await pi.at(/implementer: scripted/, "Enter");
  await pi.sees(/HEARD/);
  const loaded = world.read(log).split("\n");
  assert.equal(loaded.filter((url) => url.endsWith("/pi-tmux-agents/npm/index.js")).length, 3);
  assert.deepEqual(
    loaded.filter((url) => /@earendil-works\/(?!pi-coding-agent\/dist\/bundle\/)/.test(url)).slice(0, 3),
    [],
  );
});

test("the manual gives the lines that are tried", () => {
  const manual = readFileSync(join(root, "docs/install.md"), "utf8").split("\n");
  for (const line of Object.values(ROUTES).flat()) {
    const typed = line.replace(/"([^"$]*)\$([A-Z_]+)"/g, "$1$2");
    assert.ok(manual.includes(typed), `docs/install.md lacks: ${typed}`);
  }
});
