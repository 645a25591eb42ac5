// What a program can depend on in an installed package, as flat facts: a name, and the values seen for it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { approve, change, createRunWorld, reject, together, write } from "./runs.js";
import { shapeOf, walk } from "./shapes.js";
import { call, held, PROVIDER, report, say, until } from "./world.js";

const executableOf = (installed) => join(installed, "npm/native/pi-tmux-agents");
const KINDS = ["plan", "implementation", "review", "probe", "playwright", "django"];

/** Each command with its operands, and each flag with its short form, its values and its default. */
export function commandLine(installed, path = []) {
  const help = execFileSync(executableOf(installed), [...path, "--help"], {
    encoding: "utf8",
    env: { COLUMNS: "9999" },
  });
  const section = (title) => help.match(new RegExp(`^${title}:\\n((?: .*\\n)+)`, "m"))?.[1] ?? "";
  const entries = (title) =>
    section(title)
      .split(/\n(?= {2,6}\S)/)
      .filter(Boolean);
  const describe = (entry) => {
    const listed = (label) => entry.match(new RegExp(`\\[${label}: ([^\\]]+)\\]`))?.[1].split(", ") ?? [];
    return [...listed("possible values").map((value) => `=${value}`), ...listed("alias(?:es)?")];
  };
  const facts = { "": ["command"] };
  entries("Arguments").forEach((entry, index) => {
    const [, bracket, repeats] = entry.match(/^ +([<[])\S+?[>\]](\.\.\.)?/);
    const traits = [bracket === "[" && "optional", repeats && "repeats"].filter(Boolean);
    facts[`operand ${index + 1}`] = ["accepted", ...traits, ...describe(entry)];
  });
  for (const [, short, long, values, rest] of help.matchAll(
    /^ {2}(?:(-\w), | {4})(--[\w-]+)((?: <\S+>)*)(.*(?:\n {8,}.*)*)/gm,
  )) {
    facts[long] = [`takes ${values.split("<").length - 1}`, ...(short ? [short] : []), ...describe(rest)];
  }
  const below = entries("Commands").map((entry) => entry.trim().split(/\s/)[0]);
  const inner = below.filter((name) => name !== "help").map((name) => commandLine(installed, [...path, name]));
  return Object.assign({ [path.join(" ")]: facts }, ...inner);
}

/** A JSON Schema without its prose. A list of names or values is one fact, so that it may grow. */
function schemaFacts(schema) {
  const facts = {};
  for (const [path, value] of walk(schema, true)) {
    if ((value && typeof value === "object") || /(?<!\.properties)\.(description|title)$/.test(path)) continue;
    facts[path] = [...new Set([...(facts[path] ?? []), String(value)])];
  }
  return facts;
}

/** The keys and types that each command's `data` can have, whatever the schema calls its parts. */
function outputFacts({ properties, $defs }) {
  function gather(facts, schema, path, inside) {
    const name = schema.$ref?.split("/").at(-1);
    if (name && !inside.includes(name)) gather(facts, $defs[name], path, [...inside, name]);
    const parts = [schema.anyOf, schema.oneOf, schema.allOf].flatMap((list) => list ?? []);
    for (const part of parts) gather(facts, part, path, inside);
    facts[path] = [...new Set([facts[path] ?? [], schema.type ?? []].flat())];
    const below = { ...schema.properties, "[]": schema.items, "*": schema.additionalProperties };
    for (const [key, inner] of Object.entries(below)) if (inner) gather(facts, inner, `${path}.${key}`, inside);
    return facts;
  }
  const commands = Object.entries(properties);
  return Object.fromEntries(commands.map(([name, schema]) => [`--json ${name}`, gather({}, schema, "", [])]));
}

/** The module's and the addon's exports, the report tool of each kind of assignment, and the schema files. */
export async function packageFiles(installed) {
  const module = await import(pathToFileURL(join(installed, "npm/index.js")));
  const types = (object) => Object.fromEntries(Object.entries(object).map(([name, value]) => [name, [typeof value]]));
  const addon = types(module.core);
  for (const [name, { prototype }] of Object.entries(module.core)) {
    for (const method of Object.getOwnPropertyNames(prototype ?? {})) addon[`${name}#${method}`] = ["function"];
  }
  const { bin, pi } = JSON.parse(readFileSync(join(installed, "package.json")));
  const facts = { "npm/index.js": types(module), addon, "package.json": schemaFacts({ bin, pi }) };
  for (const kind of KINDS) facts[`report tool for ${kind}`] = schemaFacts(module.core.reportTool(kind));
  for (const name of readdirSync(join(installed, "schemas"))) {
    const schema = JSON.parse(readFileSync(join(installed, "schemas", name)));
    if (name === "output.schema.json") Object.assign(facts, outputFacts(schema));
    else facts[`schemas/${name}`] = schemaFacts(schema);
  }
  return facts;
}

/** The tools that a model is offered in the user's Pi, and the package's slash commands. */
async function insidePi(world, installed) {
  const pi = (args, input) => world.spawn("pi", ["-e", installed, "--no-session", ...args], { input }).done;
  const [asked, listed] = await Promise.all([
    pi(["--model", `${PROVIDER}/owl`, "-p", "Hello"]),
    pi(["--mode", "rpc"], '{"type":"get_commands"}\n'),
  ]);
  assert.equal(asked.code, 0, asked.stderr);
  const tools = world.model
    .requestsOf("owl")
    .at(-1)
    .body.tools.map((tool) => tool.function);
  const lines = listed.stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const { commands } = lines.find((line) => line.command === "get_commands").data;
  const ours = commands.filter(({ sourceInfo }) => sourceInfo.path.startsWith(installed));
  return {
    "slash commands": Object.fromEntries(ours.map(({ name, source }) => [name, [source]])),
    ...Object.fromEntries(
      tools
        .filter(({ name }) => /orchestrator|agent/.test(name))
        .map((tool) => [`tool ${tool.name}`, schemaFacts(tool)]),
    ),
  };
}

/** Roles, a dry run, and one run from its start to its removal. */
async function useRuns(world, ask, firstReply) {
  const id = ["--command-id", "b".repeat(32)];
  const prompt = world.write(join(world.home, "prompt.md"), "---\nname: x\n---\nLook.\n");
  await ask("role add", ["security", "--prompt", prompt, "--skill", prompt, "--yes"]);
  await ask("role approve", ["security", "--prompt", world.write(prompt, "Look twice.\n"), "--yes"]);
  for (const command of ["role list", "role-registry", "models", "doctor", "supervisor capabilities"])
    await ask(command);
  await ask("completions", ["bash"]);
  const custom = ["--custom-role", "custom-security", PROVIDER, "owl", "off"];
  const limits = ["--max-cost", "9", "--max-tokens", "900000", "--max-calls", "90", "--max-time", "1h"];
  const extras = ["--workspace-capsule", "--probe-thinking", "off", "--worker-context", "reviewer=retain"];
  await ask("run", [world.task, ...custom, ...limits, ...extras, "--dry-run"], "dry");
  const warn = ["--budget-override", "warning.assignment.provider_calls=1"];
  const flags = ["--session", "demo", "--worktree", "--check", "true", "--max-repair-rounds", "0", ...limits, ...warn];
  await ask("start", [world.task, ...world.team, ...flags]);
  await world.untilRole("implementer", (role) => role.activity);
  await ask("status", [], "working");
  await ask("wait", ["--timeout", "0"], "timed out", 4);
  await ask("verify", [], "unapproved", 3);
  await ask("clean", ["--yes"], "kept");
  firstReply.release();
  await ask("wait", [], "question", 3);
  await ask("report", [], "question");
  await ask("send", ["--message", "Yes", ...id]);
  await ask("wait", [], "paused", 3);
  await ask("continue", ["--yes"]);
  await ask("wait", [], "approved");
  for (const command of ["status", "list", "report", "diff", "verify", "events"]) await ask(command);
  await ask("report", ["--brief"], "brief");
  await ask("events", ["--role", "implementer"], "of a role");
  for (const name of ["sessions", "runs", "snapshot", "usage", "events"]) await ask(`supervisor ${name}`);
  await ask("supervisor command", ["--role", "implementer", ...id]);
  await ask("abort", ["--role", "reviewer"]);
  await ask("restart", ["--role", "reviewer", "--yes"]);
  await ask("land", ["--yes"]);
  await ask("stop", ["--yes"]);
  await ask("list", [], "landed");
  await ask("clean", ["--yes"]);
  await ask("run", [world.task, "--model", `${PROVIDER}/solo`, "--max-calls", "1"], "at a limit", 3);
  await ask("send", ["--message", "Go on"], "stored");
  await ask("resume", ["--yes", "--max-calls", "9"]);
  await ask("role remove", ["security"]);
  await ask("status", ["no-such-run"], "refused", 2);
  await ask("controller start");
  await ask("controller status");
  await ask("controller stop", ["--confirm"]);
}

async function usePredecessorRuns(world, ask) {
  const root = join(world.agentDir, "orchestrations");
  cpSync(join(import.meta.dirname, "../fixtures/predecessor-runs"), root, { recursive: true });
  world.write(join(root, "damaged/20260101T000000Z-1/manifest.json"), "{");
  for (const command of ["list", "supervisor sessions"]) await ask(command, [], "predecessor");
  for (const session of ["old-custom", "old-rpc"]) {
    const reads = ["status", "supervisor runs", "supervisor snapshot", "supervisor usage", "supervisor events"];
    for (const command of reads) await ask(command, [session], session);
    await ask("events", [session, "--role", "reviewer"], session);
  }
}

async function useStandingAgents(world, ask) {
  await ask("agents new", ["owl", "--role", "Looks", "--model", `${PROVIDER}/owl`]);
  await ask("agents compile", ["owl"]);
  const id = String((await ask("task add", ["Look around"])).id);
  await ask("task claim", [id]);
  const order = ["owl", "--task", id, "--objective", "Look"];
  await ask("agents dispatch", order);
  await ask("agents dispatch", order, "refused", 2);
  const { target } = await ask("agents spawn", [...order, "--report-back", "manual"]);
  await world.screen(target, /All quiet/);
  world.tmux("kill-window", "-t", target);
  await until("the agent to end", () => world.pidsOf(/owl/).length === 0);
  await ask("agents release", ["owl", "--task", id, "--reason", "Done", "--yes"]);
  for (const command of ["agents list", "agents validate", "task list"]) await ask(command);
  await ask("agents show", ["owl"]);
  await ask("agents lint", ["--allow-unhealthy"]);
  await ask("task show", [id]);
  await ask("task done", [id]);
}

/** Uses every command through real Pi. Gives the facts, and each answer as `{ command, name, envelope }`. */
export async function inUse(t, installed) {
  const firstReply = held(report("implementation", { question: "Two?" }));
  const checked = { changed_paths: ["app.txt"], checks: [{ name: "true", status: "passed" }], risks: ["Few"] };
  const world = await createRunWorld(t, {
    implementer: [
      firstReply,
      together(write("app.txt", "two\n"), report("implementation", checked)),
      change("three\n"),
    ],
    reviewer: [reject("Wrong", { path: "app.txt", line: 1, acceptance: "Three" }), approve()],
    playwright: report("playwright", { verdict: "pass" }),
    solo: [call("ls", {}), change("four\n"), approve()],
    owl: say("All quiet."),
  });
  world.env.PATH = [join(installed, "npm/native"), world.env.PATH].join(delimiter);
  world.cli = (args, options) => world.spawn(executableOf(installed), args, options).done;
  const answers = [];
  const ask = async (command, args = [], situation = "", exit = 0) => {
    const { code, stderr, ...envelope } = await world.json([...command.split(" "), ...args]);
    const name = situation ? `${command} (${situation})` : command;
    assert.equal(code, exit, `${name}: ${JSON.stringify(envelope.error)}\n${stderr}`);
    answers.push({ command, name, envelope });
    return envelope.data;
  };
  await useRuns(world, ask, firstReply);
  await usePredecessorRuns(world, ask);
  await useStandingAgents(world, ask);
  const facts = Object.fromEntries(answers.map(({ name, envelope }) => [`--json ${name}`, shapeOf(envelope)]));
  return { answers, facts: { ...facts, ...(await insidePi(world, installed)) } };
}
