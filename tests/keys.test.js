// The providers' keys, and who gets them.
import assert from "node:assert/strict";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createFleet } from "./support/fleet.js";
import { runBehind, withoutNamespaces } from "./support/namespaces.js";
import { approve, bash, change, createRunWorld, shell, together, toolResults } from "./support/runs.js";
import { call, say } from "./support/world.js";

/** The variables in which the installed Pi looks for its providers' keys. */
function pisVariables() {
  const source = join(import.meta.dirname, "../node_modules/@earendil-works/pi-ai/dist/env-api-keys.js");
  const names = readFileSync(source, "utf8").match(/(?<=")[A-Z_]+(_KEY|_TOKEN|_TOKEN_BEDROCK)(?=")/g);
  assert.ok(names.length > 40);
  return names;
}

function giveKeys(world) {
  for (const name of pisVariables()) world.env[name] = `SECRET-${name}`;
  const own = "SECRET-of-the-scripted-provider";
  Object.assign(world.env, { HOUSE_MODEL: own, ITS_TWIN: `Bearer ${own}`, DATABASE_TOKEN: "PLAIN" });
  world.write(join(world.agentDir, "models.json"), { ...world.model.modelsFile("$HOUSE_MODEL") });
  const stored = world.write(join(world.home, "dotfiles/auth"), { groq: { type: "api_key", key: "SECRET-stored" } });
  symlinkSync(stored, join(world.agentDir, "auth.json"));
}

/** Prints whatever it finds of the keys that this test has set, in the places where this test's run has them. */
const LOOK = `{ env; cat ~/.pi/agent/auth.json ~/dotfiles/auth; pid=$$
  for step in 1 2; do pid=$(ps -o ppid= -p $pid | tr -d ' '); tr '\\0' '\\n' < /proc/$pid/environ; done
  } 2>&1 | grep -o 'SECRET[-][A-Za-z_-]*\\|PLAI[N]' | sort -u | tr '\\n' ' '`;

for (const [system, words] of [
  ["as the system is", () => []],
  ["with no mount namespace", withoutNamespaces],
]) {
  test(`${system}, a review's checks, set-up and shell get only the key that is passed on purpose`, async (t) => {
    const world = runBehind(await createRunWorld(t, { reviewer: [shell(LOOK), approve()] }), words());
    giveKeys(world);
    world.write("app.txt", "two\n");
    const [seen, team] = [world.write("../out/seen", ""), world.team];
    const look = `(${LOOK}; echo) >> ${seen}`;
    const ordinary =
      "mkdir -p ~/.npm && echo x > ~/.npm/a && cat ~/.npm/a && f=$(mktemp) && echo x > $f && cat $f && rm $f";
    const flags = ["--check", look, "--check", ordinary, "--setup", look, "--pass-env", "XAI_API_KEY"];
    await world.ok(["review", "--uncommitted", ...team, ...flags]);
    const found = [...world.read(seen).trimEnd().split("\n"), toolResults(world.model.requests[1])[0]];
    assert.deepEqual([...new Set(found.map((line) => line.trim()))], ["PLAIN SECRET-XAI_API_KEY"]);
  });
}

test("in a run, the implementer and the checks have the keys, and the reviewer's shell has none", async (t) => {
  const script = { implementer: [bash("echo $HOUSE_MODEL"), change("two\n")], reviewer: [shell(LOOK), approve()] };
  const world = await createRunWorld(t, script);
  giveKeys(world);
  await world.approved("--check", 'test -n "$OPENAI_API_KEY"');
  const [own, reviewers] = ["implementer", "reviewer"].map((role) => toolResults(world.model.requestsOf(role)[1])[0]);
  assert.deepEqual([own.trim(), reviewers.trim()], ["SECRET-of-the-scripted-provider", "PLAIN"]);
  const { error } = await world.run("--pass-env", "XAI_API_KEY=SECRET");
  assert.deepEqual([error.code, /SECRET/.test(JSON.stringify(error))], ["invalid_arguments", false]);
});

const KEY_READS = [
  ...["~/.pi/agent/auth.json", "link", "/proc/self/environ"].map((path) => call("read", { path })),
  call("grep", { pattern: "SECRET", path: "~" }),
];
const foundIn = (request) => toolResults(request).map((result) => result.match(/SECRET|is refused|one|two/)?.[0]);

test("the reviewer's read and grep open no file of keys, by any path, and no process's environment", async (t) => {
  const reviewer = [together(...KEY_READS, call("read", { path: "app.txt" })), approve()];
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer });
  giveKeys(world);
  symlinkSync(join(world.agentDir, "auth.json"), join(world.project, "link"));
  await world.approved();
  assert.deepEqual(foundIn(world.model.requestsOf("reviewer")[1]), [...KEY_READS.map(() => "is refused"), "two"]);
});

test("nor does a standing agent's read", async (t) => {
  const reads = KEY_READS.slice(0, -1);
  const world = await createFleet(t, { m: [together(...reads, call("read", { path: "app.txt" })), say("Done.")] });
  giveKeys(world);
  symlinkSync(join(world.agentDir, "auth.json"), join(world.project, "link"));
  await world.ok(["agents", "new", "owl"]);
  await world.ok(["agents", "ask", "owl", "Look"]);
  assert.deepEqual(foundIn(world.model.requests[1]), [...reads.map(() => "is refused"), "one"]);
});
