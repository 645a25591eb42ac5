import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { pinned, writeRegistry } from "./support/roles.js";
import { approve, change, createRunWorld } from "./support/runs.js";
import { held, PROVIDER, until } from "./support/world.js";

const monitorOf = async (world) => (await world.status()).panes.find((pane) => pane.role === "monitor").id;
const COLOUR = /\[[0-9;]*\b(3[0-8]|9[0-7])[;m]/;

test("the monitor follows the run, a resize, and edits that make the approval stale", async (t) => {
  const review = held(approve());
  const files = { "app.txt": "one\n", ".gitignore": "cache/\n", "cache/old": "" };
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [review] }, { files });
  await world.start("--rpc-workers", "--check", "true", "--max-cost", "2");
  const monitor = await monitorOf(world);
  await world.screen(
    monitor,
    /ACTIVE {2}round 1, reviewing[\s\S]*reviewer +thinking +read-only[\s\S]*\$0\.01\/\$2\.00[\s\S]*1\/1 passed/,
  );
  assert.match(world.tmux("capture-pane", "-ep", "-t", monitor), COLOUR);
  review.release();
  await world.screen(monitor, /READY[\s\S]*Next +pi-tmux-agents land[\s\S]*still match/);
  for (const path of ["app.txt", "new/deep/file.txt", "new/deep/other.txt"]) {
    world.write(path, "edited\n");
    await world.screen(monitor, /pi-tmux-agents resume[\s\S]*CHANGED since/);
    if (path === "app.txt") world.write(path, "two\n");
    else rmSync(`${world.project}/${path}`);
    world.write("cache/new", path);
    await world.screen(monitor, /still match/);
  }
  world.tmux("resize-pane", "-t", monitor, "-y", "4");
  await world.screen(monitor, /^READY.*hidden: .*\n(.*\n)?implementer .*\nreviewer /);
});

test("thirteen roles start from an 80x24 terminal, stay readable, and leave the user's tmux alone", async (t) => {
  const script = { implementer: [held()], reviewer: [], probe: [], playwright: [], django: [] };
  const world = await createRunWorld(t, script);
  const names = [..."abcdefgh"].map((letter) => `custom-a-rather-long-identity-${letter}`);
  const prompt = pinned(world, "role.md", "Look.");
  writeRegistry(
    world,
    names.map((id) => ({ id, contract: "probe", prompt })),
  );
  const custom = names.flatMap((id) => ["--custom-role", id, PROVIDER, "probe", "off"]);
  const start = ["env", "NO_COLOR=1", "pi-tmux-agents", "start", world.task, ...world.team, ...custom];
  world.tmux("new-session", "-d", "-s", "user", "-x", "80", "-y", "24", "sh");
  const own = () =>
    [
      ["show", "-g"],
      ["show", "-gw"],
      ["show", "-s"],
      ["show", "-t", "user"],
      ["list-panes", "-s", "-t", "user", "-F", "#{window_layout}"],
    ].map((args) => world.tmux(...args));
  const before = own();
  world.tmux("respawn-pane", "-k", "-t", "user", "sh", "-c", '"$@"; echo "exit $?"; exec cat', "sh", ...start);
  assert.match(await world.screen("user:", /exit \d/), /exit 0/);

  const { session } = await world.status();
  const listing = world.tmux(
    "list-panes",
    "-s",
    "-t",
    `=${session}:`,
    "-F",
    "#{window_width} #{pane_width} #{pane_height} #{pane_dead}",
  );
  const panes = listing.split("\n").map((line) => line.split(" ").map(Number));
  assert.equal(panes.length, 14);
  assert.ok(
    panes.every(([window, width, height, dead]) => window === 80 && width >= 39 && height >= 20 && !dead),
    listing,
  );
  const monitor = await monitorOf(world);
  const screen = await world.screen(monitor, /implementer +thinking/);
  const shown = names.filter((name) => screen.includes(name)).length;
  assert.ok(shown >= 7 && (shown === 8 || screen.includes("hidden: 1 role")), screen);
  assert.doesNotMatch(world.tmux("capture-pane", "-ep", "-t", monitor), COLOUR);
  await until("all to be connected", async () => (await world.status()).broker.roles.every((role) => role.connected));
  assert.deepEqual(own(), before);
});

test("on a terminal, run keeps a live line below its plain ones", async (t) => {
  const first = held(change("two\n"));
  const world = await createRunWorld(t, { implementer: [first], reviewer: [approve()] });
  world.tmux(
    "new-session",
    "-d",
    "-s",
    "user",
    "sh",
    "-c",
    '"$@"; exec cat',
    "sh",
    "pi-tmux-agents",
    "run",
    world.task,
    ...world.team,
  );
  await world.screen("user:", /implementer starts its implementation *\n.*implementer: thinking +\(/);
  first.release();
  assert.doesNotMatch(await world.screen("user:", /Next: pi-tmux-agents land/), /: thinking/);
});
