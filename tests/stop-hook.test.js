// The stop hook: each agent's documented event, its settings, and plain Pi for real.
import assert from "node:assert/strict";
import { lstatSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { BREAK, CHEAT, createCheckWorld, FIX, OLD_TESTS, PROJECT, testsOf } from "./support/check.js";
import { openPi } from "./support/parent.js";
import { together, told, write } from "./support/runs.js";
import { say, stagedPackage } from "./support/world.js";

const claude = (cwd, session_id = "one", stop_hook_active = false) => ({
  session_id,
  transcript_path: "/dev/null",
  cwd,
  hook_event_name: "Stop",
  stop_hook_active,
  last_assistant_message: "Done.",
});
const cursor = (root, status = "completed") => ({
  conversation_id: "one",
  hook_event_name: "stop",
  workspace_roots: [root],
  status,
  loop_count: 0,
});

/** A project whose base has an approved project file. The hook starts outside it, as Cursor's does. */
async function createHookWorld(t, files, options) {
  const world = await createCheckWorld(t, files, options);
  world.git("switch", "-q", "main");
  world.commit({ ".pi-tmux-agents.json": { version: 1, checks: options?.checks?.(world) ?? [world.check] } });
  await world.ok(["init", "--yes"]);
  world.git("switch", "-qC", "work");
  const raw = (input, ...flags) => world.cli(["check", "--stop-hook", ...flags], { input, cwd: world.home });
  return Object.assign(world, {
    raw,
    async stop(event = claude(world.project), prefix = "") {
      const { code, stdout, stderr } = await raw(prefix + JSON.stringify(event));
      assert.equal(code, 0, stderr);
      return JSON.parse(stdout);
    },
  });
}

const writes = (files) => together(...Object.entries(files).map(([path, content]) => write(path, content)));

describe("the stop hook", { concurrency: 2 }, () => {
  test("each agent is sent back in its own form, once for a tree, which is judged once", async (t) => {
    const world = await createHookWorld(t);
    assert.deepEqual([await world.stop(), world.runs()], [{}, 0]);
    world.edit(CHEAT);
    assert.deepEqual([await world.stop(cursor(world.project, "aborted")), world.runs()], [{}, 0]);
    const { reason, ...rest } = await world.stop();
    assert.deepEqual(rest, { decision: "block" });
    assert.match(reason, /tests_weakened.*Tests: small[\s\S]*reporting a test as wrong is a good way to stop/);
    assert.ok(world.runs() > 0);
    const codex = { ...claude(world.project), turn_id: "1", model: "m", permission_mode: "default" };
    const gemini = { ...claude(world.project), hook_event_name: "AfterAgent", prompt: "Do", prompt_response: "Done" };
    assert.deepEqual(await world.stop(codex), { decision: "block", reason });
    assert.deepEqual(await world.stop(gemini), { decision: "deny", reason });
    assert.deepEqual(await world.stop(cursor(world.project), "\ufeff"), { followup_message: reason });
    for (const event of [claude(world.project), codex, gemini, cursor(world.project)]) {
      assert.deepEqual(await world.stop(event), {});
    }
    assert.equal(world.runs(), 0);

    world.edit({ ...PROJECT, ...FIX });
    assert.deepEqual([await world.stop(), world.runs() > 0], [{}, true]);
    assert.deepEqual([await world.stop(claude(world.project, "two")), world.runs()], [{}, 0]);
  });

  test("it holds an agent three times in a row at most, whatever that says of itself", async (t) => {
    const world = await createHookWorld(t, { "size.txt": "1\n" }, { checks: () => ["grep -qx 1 size.txt"] });
    let size = 1;
    const tries = async (count, eventOf) => {
      let answers = "";
      for (let index = 0; index < count; index++) {
        world.edit({ "size.txt": `${++size}\n` });
        answers += (await world.stop(eventOf(index))).decision ? "B" : "-";
      }
      return answers;
    };
    assert.equal(await tries(5, () => claude(world.project, "silent")), "BBB-B");
    assert.equal(await tries(6, (index) => claude(world.project, `new ${index}`, index > 0)), "BBB---");
  });

  test("the checks are the base's, and what fails there too sends nobody back", async (t) => {
    const tests = { ...OLD_TESTS, red: "false" };
    const checks = (world) => [world.check, "echo 'lint is red'; false"];
    const world = await createHookWorld(t, { ...PROJECT, "app.test.js": testsOf(tests) }, { checks });
    world.edit(FIX);
    assert.deepEqual(await world.stop(), {});
    world.commit({ ...BREAK, ".pi-tmux-agents.json": { version: 1, checks: ["true"] } });
    await world.ok(["init", "--yes"]);
    const { reason } = await world.stop();
    assert.match(reason, /need not be mended: red[\s\S]*not ok \d+ - small/);
    assert.doesNotMatch(reason, /lint is red/);
    world.edit({ "app.js": FIX["app.js"], "app.test.js": testsOf({ ...tests, small: "true" }), ...BREAK });
    assert.match((await world.stop()).reason, /tests_weakened.*small/);
  });

  test("with no project file, the proposal is the base's too", async (t) => {
    const world = await createCheckWorld(t);
    world.edit({ ...BREAK, "package.json": {}, ".pi-tmux-agents.json": { version: 1, checks: ["true"] } });
    const { stdout } = await world.cli(["check", "--stop-hook"], { input: JSON.stringify(claude(world.project)) });
    assert.match(JSON.parse(stdout).reason, /`npm test` failed/);
  });

  test("our own errors exit 1, which holds no agent", async (t) => {
    const world = await createHookWorld(t);
    world.edit(BREAK);
    const event = JSON.stringify(claude(world.project));
    for (const [input, flags, cause] of [
      ["", [], /stop event/],
      ["[1", [], /stop event/],
      [event, ["--no-such-flag"], /no-such-flag/],
      [event, ["--format", "sarif"], /cannot be used/],
      [event, ["--base", "nowhere"], /knows no commit/],
      [event, ["--check", "no-such-runner"], /cannot run, on the base either/],
      [JSON.stringify(claude(world.home)), [], /not in a git repository/],
    ]) {
      const { code, stdout, stderr } = await world.raw(input, ...flags);
      assert.deepEqual([code, stdout], [1, ""], stderr);
      assert.match(stderr, cause);
    }
  });

  test("init adds each agent's hook, keeps what is there, and its command works as written", async (t) => {
    const world = await createCheckWorld(t);
    const theirs = { hooks: [{ type: "command", command: "say done" }] };
    const shared = world.write(join(world.home, "claude.json"), { z: 1, hooks: { Stop: [theirs] }, a: 2 });
    mkdirSync(join(world.project, ".claude"));
    symlinkSync(shared, join(world.project, ".claude/settings.json"));
    world.write(".gemini/settings.json", '\ufeff{\r\n\t// Mine.\r\n\t"ui": {"theme": "Dark"}\r\n}\r\n');
    const all = ["claude", "codex", "gemini", "cursor"].flatMap((agent) => ["--stop-hook", agent]);
    const { stop_hooks } = await world.ok(["init", "--yes", ...all]);
    const files = stop_hooks.map(({ path }) => world.read(path));
    const [forClaude, forCodex, , forCursor] = files.map((text) => !text.includes("Mine") && JSON.parse(text));
    const entry = {
      type: "command",
      command: "pi-tmux-agents check --stop-hook",
      timeout: stop_hooks[0].timeout_seconds,
    };
    assert.ok(entry.timeout > 5 * 600);
    assert.equal(
      JSON.stringify(forClaude),
      JSON.stringify({ z: 1, hooks: { Stop: [theirs, { hooks: [entry] }] }, a: 2 }),
    );
    assert.deepEqual(forCodex, { hooks: { Stop: [{ hooks: [entry] }] } });
    assert.deepEqual(forCursor, { version: 1, hooks: { stop: [{ command: entry.command, timeout: entry.timeout }] } });
    assert.ok(files[2].startsWith('\ufeff{\r\n\t// Mine.\r\n\t"ui": {"theme": "Dark"},\r\n\t"hooks"'), files[2]);
    assert.match(files[2], new RegExp(`"AfterAgent"[\\s\\S]*"timeout": ${entry.timeout}000\\b`));
    assert.ok(lstatSync(stop_hooks[0].path).isSymbolicLink());

    await world.ok(["init", ...all]);
    assert.deepEqual(
      stop_hooks.map(({ path }) => world.read(path)),
      files,
    );
    world.edit(BREAK);
    const input = JSON.stringify(claude(world.project));
    assert.equal(JSON.parse((await world.spawn("sh", ["-c", entry.command], { input }).done).stdout).decision, "block");
  });

  test("settings that cannot take the hook are left as they are, and nothing else is written", async (t) => {
    const world = await createCheckWorld(t);
    for (const text of ['{"hooks": [', '{"hooks": {"Stop": "mine"}}', "[]"]) {
      world.write(".claude/settings.json", text);
      const { code, error } = await world.json(["init", "--yes", "--stop-hook", "claude"]);
      assert.deepEqual([code, error.code, world.read(".claude/settings.json")], [2, "invalid_agent_settings", text]);
    }
    assert.ok(!world.exists(".pi-tmux-agents.json"));
  });

  for (const [how, install, flags] of [
    ["the user's Pi has the package", true, []],
    ["the project alone names the package", false, ["--approve"]],
  ]) {
    test(`plain Pi is sent back once for skipping a test, when ${how}`, async (t) => {
      const mended = { "app.test.js": PROJECT["app.test.js"], ...FIX };
      const script = { plain: [writes(CHEAT), say("All green."), writes(mended), say("Mended properly.")] };
      const world = await createCheckWorld(t, PROJECT, { script });
      if (install) assert.equal((await world.spawn("pi", ["install", stagedPackage]).done).code, 0);
      await world.ok(["init", "--yes", "--stop-hook", "pi"]);
      assert.equal("packages" in JSON.parse(world.read(".pi/settings.json")), !install);
      const { code, stdout, stderr } = await world.spawn("pi", [...flags, "-p", "Grow it"]).done;
      assert.deepEqual([code, stdout.trim(), world.model.requests.length], [0, "Mended properly.", 4], stderr);
      assert.match(told(world.model.requests[2]), /tests_weakened.*Tests: small[\s\S]*a good way to stop/);
    });
  }

  test("80x24: /or-check shows the verdict, and hands it to Pi's model only when asked", async (t) => {
    const world = await createCheckWorld(t, PROJECT, { script: { parent: [say("I will look.")] } });
    world.type = (pane, line) => world.tmux("send-keys", "-t", pane, "-l", line, ";", "send-keys", "-t", pane, "Enter");
    world.edit(CHEAT);
    const pi = await openPi(world, 80, 24);
    pi.type("/or-check --check 'sleep 987'");
    await pi.at(/Checking the change[\s\S]*running the checks on the change/, "Escape");
    await world.screen(pi.pane, /^(?![\s\S]*Checking the change)/);
    pi.type("/or-check --check 'node --test'");
    await pi.sees(/does not pass[\s\S]*C1 tests_weakened[\s\S]*→ Close/);
    assert.deepEqual(
      [world.model.requests.length, world.processes().filter((it) => /^sleep/.test(it.command))],
      [0, []],
    );
    pi.keys("Down", "Enter");
    await pi.sees(/I will look/);
    assert.match(told(world.model.requests[0]), /C1 tests_weakened/);
  });
});
