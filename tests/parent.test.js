import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { createParentWorld, openPi } from "./support/parent.js";
import { approve, change, done, reject, told, toolNames } from "./support/runs.js";
import { held, PROVIDER, report, say, stagedPackage, until } from "./support/world.js";

const count = (text, pattern) => text.split(pattern).length - 1;
const NEWS = "A run that you watch has news";

async function replaceBroker(world) {
  const [broker] = world.pidsOf(/ _broker /);
  process.kill(broker, "SIGKILL");
  await until("a new broker", () => world.pidsOf(/ _broker /).some((pid) => pid !== broker));
}

test("80x24: /or-start takes one Enter, each approval starts one turn, and the overlay lands it", async (t) => {
  const review = held(approve({ summary: "REVIEW-ONE" }));
  const world = await createParentWorld(
    t,
    {
      parent: [say("FIRST-VERDICT"), say("SECOND-VERDICT")],
      implementer: [change("two\n"), change("three\n")],
      reviewer: [review, approve({ summary: "REVIEW-TWO" })],
    },
    { checks: ["test -s app.txt"] },
  );
  const pi = await openPi(world, 80, 24);
  pi.type("/or-start Make it two; $(touch owned)");
  const preview = await pi.at(/→ Start/, "Enter");
  assert.match(
    preview,
    /╭─ Start pi-project-agents\?[\s\S]*Task: Make it two; \$\(touch owned\)[\s\S]*implementer: scripted\/implementer[\s\S]*Check: test -s app.txt[\s\S]*Limits: 5 repairs[\s\S]*Guard: [\s\S]*Options…[\s\S]*╰─/,
  );
  await pi.sees(/pi-project-agents: round 1, reviewer/);

  pi.type("/reload");
  await pi.sees(/Reloaded[\s\S]*round 1, reviewer/);
  await replaceBroker(world);
  assert.equal(world.model.requestsOf("parent").length, 0, "progress starts no turn");
  review.release();
  await pi.sees(/FIRST-VERDICT[\s\S]*round 1, ready/);
  assert.match(
    told(world.model.requestsOf("parent")[0]),
    /app\.txt[\s\S]*### implementer[\s\S]*### reviewer: approved[\s\S]*REVIEW-ONE[\s\S]*Left out/,
  );

  pi.type("/reload");
  await pi.sees(/FIRST-VERDICT[\s\S]*Reloaded[\s\S]*round 1, ready/);
  await replaceBroker(world);
  pi.type("/or-send");
  await pi.at(/→ implementer \(idle\)/, "Enter");
  await pi.sees(/Message for implementer/);
  pi.type("Make it three");
  await pi.sees(/SECOND-VERDICT/);
  const second = told(world.model.requestsOf("parent")[1]);
  assert.deepEqual([count(second, NEWS), count(second, "REVIEW-TWO")], [2, 1]);

  pi.type("/or-dashboard");
  await pi.at(/→ pi-project-agents +ready +round 2[\s\S]*o.doctor/, "d");
  await pi.at(/-one[\s\S]*\+three/, "Escape");
  await pi.at(/─ Runs/, "r");
  await pi.at(/Approved in round 2[\s\S]*more lines: PgDn/, "End");
  await pi.at(/Usage, as the providers/, "Escape");
  await pi.at(/─ Runs/, "l");
  await pi.at(/Land pi-project-agents\?[\s\S]*→ No/, "Down", "Enter");
  await pi.at(/landed[\s\S]*Landed as/, "Escape");
  assert.equal(world.git("show", "HEAD:app.txt"), "three");

  await pi.sees(/^(?![\s\S]*─ Runs)/);
  pi.type("/or-stop");
  await pi.at(/Stop pi-project-agents\?[\s\S]*→ No/, "Enter");
  await pi.sees(/^(?![\s\S]*→ No)/);
  assert.equal((await world.status()).running, true);
  pi.type("/or-stop");
  await pi.at(/→ No/, "Down", "Enter");
  await pi.sees(/Stopped pi-project-agents/);
  assert.deepEqual([world.calls(), world.exists("owned")], [[2, 2, 2], false]);
  assert.ok(!toolNames(world.model.requestsOf("implementer")[0]).includes("tmux_orchestrator"));
});

test("200x50: options change the preview, /or-send answers a custom role, and the overlay continues and attaches", async (t) => {
  const security = { id: "custom-security", provider: PROVIDER, model: "security", thinking: "off" };
  const world = await createParentWorld(
    t,
    {
      parent: [say("IT-ASKS"), say("IT-PAUSED"), say("IT-IS-DONE")],
      implementer: [change("two\n", "app.js"), change("three\n", "app.js")],
      reviewer: [reject(), approve()],
      security: [report("probe", { question: "WHICH-THREAT?" }), report("probe"), report("probe")],
    },
    { customRoles: [security] },
  );
  const pi = await openPi(world, 200, 50);
  pi.type("/or-models sec");
  assert.doesNotMatch(await pi.at(/scripted\/security/, "Escape"), /scripted\/reviewer/);
  await pi.sees(/^(?![\s\S]*─ Models)/);

  pi.type("/or-start Never mind");
  await pi.at(/→ Start/, "Escape");
  assert.doesNotMatch(await pi.sees(/^(?![\s\S]*→ Start)/), /cancel|error/i);
  assert.deepEqual(world.tmuxSessions(), ["user"]);

  pi.type("/or-start Harden it");
  const option = async (position) => {
    await pi.at(/→ Start/, "Down", "Enter");
    await pi.at(/→ Team/, ...Array(position).fill("Down"), "Enter");
  };
  await option(0);
  await pi.at(/→ Add probe[\s\S]*Remove custom-security/, "Enter");
  await pi.sees(/probe: scripted\/parent/);
  await option(1);
  await pi.at(/Whose model/, "Down", "Down", "Down", "Enter");
  await pi.at(/Model for probe/, "Down", "Enter");
  await pi.sees(/Start[\s\S]*probe: scripted\/(?!parent)/);
  await option(0);
  await pi.at(/→ Remove probe/, "Enter");
  await option(2);
  await pi.at(/Commands that must pass/, "true", "Enter");
  await option(3);
  await pi.at(/→ Cost/, "Enter");
  await pi.at(/Cost in dollars, or off/, "lots", "Enter");
  await pi.sees(/Not changed/);
  await option(3);
  await pi.at(/→ Cost/, "Up", "Enter");
  await pi.at(/Repair rounds, or off/, "0", "Enter");
  await option(4);
  await pi.at(/→ Work in a git/, "Up", "Enter");
  await pi.at(/trust this project\?[\s\S]*→ No/, "Enter");
  assert.doesNotMatch(
    await pi.at(/custom-security: [\s\S]*Check: true[\s\S]*Limits: 0 repairs/, "Enter"),
    /Trust:|probe:/,
  );

  await pi.sees(/IT-ASKS/);
  assert.match(told(world.model.requestsOf("parent")[0]), /WHICH-THREAT\?/);
  pi.type("/or-send");
  const picker = await pi.at(/custom-security asks:[\s\S]*WHICH-THREAT\?[\s\S]*→ custom-security/, "Enter");
  assert.deepEqual(picker.match(/[a-z-]+(?= \((idle|waiting)\))/g), ["implementer", "reviewer", "custom-security"]);
  await pi.sees(/Message for custom-security/);
  pi.type("INJECTION");
  await pi.sees(/IT-PAUSED/);
  assert.match(told(world.model.requestsOf("security")[1]), /INJECTION/);

  pi.type("/or-dashboard");
  await pi.at(/→ pi-project-agents +needs_attention/, "o");
  await pi.at(/─ doctor[\s\S]*tmux/, "Escape");
  await pi.at(/─ Runs/, "c");
  await pi.at(/one more repair round\?/, "Down", "Enter");
  await pi.sees(/→ pi-project-agents +ready +round 2/);
  await pi.sees(/IT-IS-DONE/);

  world.tmux(
    "new-session",
    "-d",
    "-s",
    "terminal",
    "-x",
    "200",
    "-y",
    "51",
    "env",
    "-u",
    "TMUX",
    "tmux",
    "attach",
    "-t",
    "=user",
  );
  const shown = () => world.tmux("list-clients", "-F", "#{session_name}");
  await until("a client", () => shown() === "user");
  pi.keys("Enter");
  await until("the client to switch", () => shown() === "pi-project-agents");
  assert.deepEqual(world.calls(), [3, 2, 2, 3]);
});

test("the overlay resumes a headless run with a raised limit, and the parent hears the result", async (t) => {
  const world = await createParentWorld(t, { parent: [say("HEARD")], implementer: [done()], reviewer: [approve()] });
  assert.equal((await world.run("--max-calls", "1")).code, 3);
  const pi = await openPi(world, 80, 24);
  pi.type("/or-dashboard");
  await pi.at(/limit of 1 model calls/, "u");
  await pi.at(/Resume with --max-calls/, "Enter");
  await pi.at(/goes on/, "Escape");
  await pi.sees(/HEARD/);
  assert.match(told(world.model.requestsOf("parent")[0]), /Approved in round 1/);
  assert.deepEqual(world.calls(), [1, 1, 1]);
});

test("outside tmux, the overlay lends Pi's terminal to the run until the user detaches", async (t) => {
  const world = await createParentWorld(t, { parent: [], implementer: [done()], reviewer: [approve()] });
  await world.ok(["start", world.task, "--rpc-workers"]);
  await world.rest();
  const pi = await openPi(world, 100, 30, ["env", "-u", "TMUX"]);
  pi.type("/or-dashboard");
  await pi.at(/→ pi-project-agents/, "Enter");
  await pi.at(/─ implementer ─.*─ reviewer ─[\s\S]*─ monitor ─[\s\S]*READY/, "C-b", "d");
  await pi.sees(/Back from pi-project-agents[\s\S]*round 1, ready/);
  assert.deepEqual(world.calls(), [0, 1, 1], "an outcome from before the attach starts no turn");
});

test("an RPC client confirms through its own dialog, and every role gets the parent's model", async (t) => {
  const world = await createParentWorld(t, { unused: [], mine: [change("two\n"), approve(), say("HEARD")] });
  const args = ["--mode", "rpc", "--model", `${PROVIDER}/mine`, "-e", join(stagedPackage, "extension/parent/index.js")];
  const pi = spawn("pi", args, { cwd: world.project, env: world.env, stdio: ["pipe", "pipe", "inherit"] });
  const send = (message) => pi.stdin.write(`${JSON.stringify(message)}\n`);
  const questions = [];
  createInterface({ input: pi.stdout }).on("line", (line) => {
    const { method, id, title } = JSON.parse(line);
    if (method !== "select") return;
    questions.push(title);
    send({ type: "extension_ui_response", id, value: "Start" });
  });
  send({ type: "prompt", message: "/or-start Make it two" });
  const heard = await world.model.request("mine", 3).finally(() => pi.kill());
  assert.match(told(heard), /Approved in round 1/);
  assert.equal(questions.length, 1);
  assert.match(questions[0], /implementer: scripted\/mine[\s\S]*reviewer: scripted\/mine/);
});
