// What works in plain Pi works in a worker.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { approve, bash, change, createRunWorld, done, reject, told, toolNames, toolResults } from "./support/runs.js";
import { call, until } from "./support/world.js";

const extension = (world, name, body) =>
  world.write(join(world.agentDir, `extensions/${name}.js`), `export default (pi) => { ${body} };`);

test("names may have spaces, a model with no price is warned of, and messages may not fill its window", async (t) => {
  const world = await createRunWorld(t, { "my model": [done({ question: "Which?" })] });
  const [provider] = Object.values(world.model.modelsFile().providers);
  world.write(join(world.agentDir, "models.json"), {
    providers: { "LM Studio": { ...provider, models: [{ id: "my model", contextWindow: 32_000 }] } },
  });
  assert.deepEqual(
    (await world.ok(["models"])).models.map(({ provider, model }) => [provider, model]),
    [["LM Studio", "my model"]],
  );
  const { error, stderr } = await world.json(["run", "task", "--model", "LM Studio/my model", "--max-cost", "1"]);
  assert.equal(error.code, "question");
  assert.match(stderr, /warning: .*no price/);
  const send = () => world.json(["send", "--message-file", "-"], { input: "word ".repeat(12_400) });
  assert.deepEqual([(await send()).code, (await send()).error.code], [0, "context_too_small"]);
});

test("a codemode script gets whole results, and an MCP tool that connects late is kept", async (t) => {
  const big = "a line of the file\n".repeat(1200);
  const copy = call("codemode", {
    code: 'await tools.write({ path: "copy.txt", content: await tools.read({ path: "big.txt" }) });',
  });
  const connected = () => until("the server", () => world.exists("../listed")).then(() => bash("true"));
  const script = { implementer: [copy, connected, done(), change("two\n")], reviewer: [reject(), approve()] };
  const world = await createRunWorld(t, script, { files: { "big.txt": big } });
  world.configurePi({ defaultTools: ["+codemode"] });
  const server = world.write(
    "../server.cjs",
    `
    const fs = require("node:fs");
    const results = { initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "late", version: "1" } },
      "tools/list": { tools: [{ name: "look", description: "Looks", inputSchema: { type: "object" } }] } };
    setTimeout(() => require("node:readline").createInterface(process.stdin).on("line", (line) => {
      const { id, method } = JSON.parse(line);
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
      if (method === "tools/list") fs.writeFileSync(${JSON.stringify(join(world.root, "listed"))}, "");
    }), 2000);`,
  );
  world.write(join(world.agentDir, "mcp.json"), {
    mcpServers: { late: { command: process.execPath, args: [server], exposure: "direct" } },
  });
  await world.approved();
  assert.equal(world.read("copy.txt"), big, toolResults(world.model.requests[1]).join());
  assert.ok(toolNames(world.model.requestsOf("implementer")[3]).includes("mcp__late__look"));
});

test("a chosen skill is offered whole with its files, and the implementer gets the user's and a trusted project's", async (t) => {
  const beside = (request) =>
    call("read", { path: `${told(request).match(/<location>(\S+skill-0)\/SKILL.md/)[1]}/notes/more.md` });
  const files = { ".agents/skills/own/SKILL.md": "---\nname: own\ndescription: PROJECTS-SKILL\n---\nText" };
  const world = await createRunWorld(t, { implementer: [change("two\n")], reviewer: [beside, approve()] }, { files });
  world.write("../a/notes/more.md", "BESIDE-IT");
  world.write(`${world.agentDir}/skills/mine/SKILL.md`, "---\nname: mine\ndescription: USERS-SKILL\n---\nText");
  const skills = [
    world.write("../a/SKILL.md", "---\nname: same\ndescription: HIDDEN-ONE\ndisable-model-invocation: true\n---\nText"),
    world.write("../b/SKILL.md", "\ufeff---\r\nname: same\r\ndescription: COLON-ONE: use it: now\r\n---\r\nText"),
  ];
  await world.approved("--approve-project", ...skills.flatMap((skill) => ["--worker-skill", `reviewer=${skill}`]));
  const offered = (request) =>
    told(request)
      .match(/(PROJECTS|USERS)-SKILL/g)
      ?.sort();
  assert.deepEqual(world.model.requests.slice(0, 2).map(offered), [["PROJECTS-SKILL", "USERS-SKILL"], undefined]);
  assert.match(told(world.model.requests.at(-1)), /HIDDEN-ONE[\s\S]*COLON-ONE: use it: now[\s\S]*BESIDE-IT/);
});

test("an extension's dialog is named while it waits in a pane, and reported when it is declined", async (t) => {
  const world = await createRunWorld(t, {
    implementer: [bash("true"), change("two\n"), bash("true"), done()],
    reviewer: [approve(), approve()],
  });
  extension(
    world,
    "ask",
    `pi.on("tool_call", async ({ toolName }, ctx) =>
    toolName === "bash" && !(await ctx.ui.confirm("RUN-THIS?", "Sure?")) ? { block: true, reason: "No" } : undefined);`,
  );
  await world.start();
  const { reason, next } = await world.rest();
  assert.deepEqual(
    [reason, /attach/.test(next), (await world.ok(["report"])).waiting_on],
    ["dialog", true, "RUN-THIS?"],
  );
  world.tmux("send-keys", "-t", (await world.role("implementer")).pane_id, "Enter");
  await until("approval", async () => (await world.workflow()).state === "ready");
  await world.ok(["stop", "--yes"]);
  await world.approved();
  assert.match((await world.cli(["report"])).stdout, /declined[\s\S]*RUN-THIS\?/);
});

test("a Pi or a git that is too old is named, by doctor and at the start", async (t) => {
  const world = await createRunWorld(t, { implementer: [], reviewer: [] });
  // Stand-ins for old releases, which answer for their version and fail at all else.
  for (const [name, version] of [
    ["pi", "1.6.0"],
    ["git", "git version 2.25.1"],
  ]) {
    world.write(
      `../${name}/${name}`,
      `#!/bin/sh\ncase "$*" in *--version) echo ${version};; *) exit 129;; esac`,
      0o755,
    );
    const env = { PATH: `${world.root}/${name}:${world.env.PATH}` };
    assert.match((await world.cli(["doctor"], { env })).stdout, new RegExp(`${version} is older`));
    assert.equal((await world.json(["run", "task", ...world.team], { env })).error.code, `${name}_too_old`);
  }
});
