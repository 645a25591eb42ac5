// What each release offered to programs must stay; more may come. To record a release, add its folder to RELEASES
// and set RECORD_SURFACE to its installed package.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import Ajv from "ajv/dist/2020.js";
import { commandLine, inUse, packageFiles } from "./support/surface.js";
import { stagedPackage } from "./support/world.js";

const installed = process.env.RECORD_SURFACE ?? stagedPackage;
/** Each release's folder under fixtures/released, the latest last. */
const RELEASES = [".", "0.2"];

/** A JSON key that was null says nothing of its type, and any key may be null at another moment of a run. */
function keepsType(before, now) {
  const [was, is] = [before, now].map((types) => types.filter((type) => type !== "null"));
  return was.length === 0 || (is.every((type) => was.includes(type)) && (is.length > 0 || before.includes("null")));
}

function keeps(subject, name, before, now) {
  if (subject.startsWith("--json ")) return keepsType(before, now);
  if (name.endsWith(".required.[]")) return now.every((value) => before.includes(value));
  if (name.endsWith(".maximum")) return Math.min(...now) >= Math.min(...before);
  return before.every((value) => now.includes(value));
}

/** What is gone or changed, in words. */
function losses(released, present) {
  return Object.entries(released).flatMap(([subject, facts]) =>
    Object.entries(facts).flatMap(([name, before]) => {
      const now = present[subject]?.[name];
      if (now && keeps(subject, name, before, now)) return [];
      return [`${subject} ${name}: was ${before.join("|")}, is ${now?.join("|") ?? "gone"}`];
    }),
  );
}

function assertKept(file, present) {
  const paths = RELEASES.map((folder) =>
    join(import.meta.dirname, "fixtures/released", folder, `surface-${file}.json`),
  );
  if (process.env.RECORD_SURFACE) {
    const lines = Object.entries(present).map((entry) => entry.map((part) => JSON.stringify(part)).join(": "));
    writeFileSync(paths.at(-1), `{\n${lines.join(",\n")}\n}\n`, { flag: "wx" });
  }
  for (const path of paths) assert.deepEqual(losses(JSON.parse(readFileSync(path)), present), []);
}

test("a loss or a change of type is noticed, and an addition is not", () => {
  const released = {
    "--json stop": { ".gone": ["string"], ".retyped": ["number"], ".emptied": ["string"], ".filled": ["null"] },
    stop: { "--yes": ["takes 0", "-y"], "--run": ["takes 1"] },
    tool: { ".required.[]": ["action"], ".enum.[]": ["a"] },
  };
  const present = {
    "--json stop": { ".retyped": ["string"], ".emptied": ["null"], ".filled": ["string"], ".new": ["string"] },
    stop: { "--yes": ["takes 0"], "--run": ["takes 1", "-r"] },
    tool: { ".required.[]": ["action", "task"], ".enum.[]": ["a", "b"] },
  };
  assert.deepEqual(
    losses(released, present).map((loss) => loss.split(":")[0]),
    ["--json stop .gone", "--json stop .retyped", "--json stop .emptied", "stop --yes", "tool .required.[]"],
  );
});

test("the released commands and flags remain", () => assertKept("commands", commandLine(installed)));

test("the released exports, report tools and schemas remain", async () =>
  assertKept("package", await packageFiles(installed)));

test("the released JSON keys, Pi tools and slash commands remain, and each answer fits its schema", async (t) => {
  const { facts, answers } = await inUse(t, installed);
  assertKept("in-use", facts);
  if (process.env.RECORD_SURFACE) return;

  const schema = JSON.parse(readFileSync(join(installed, "schemas/output.schema.json")));
  const ajv = new Ajv({ validateFormats: false, allowUnionTypes: true }).addSchema(schema, "output");
  const fits = (pointer, value) => ajv.validate(`output#/${encodeURI(pointer)}`, value);
  for (const { command, name, envelope } of answers) {
    assert.ok(fits("$defs/Envelope", envelope), `${name}: ${ajv.errorsText()}`);
    if (envelope.data !== null) assert.ok(fits(`properties/${command}`, envelope.data), `${name}: ${ajv.errorsText()}`);
  }
  const { data } = answers.find(({ name }) => name === "stop").envelope;
  assert.ok(!fits("properties/stop", { ...data, stopped: "yes" }) && !fits("properties/status", data));

  const commands = Object.keys(commandLine(installed));
  const leaves = commands.filter((name) => name && !commands.some((other) => other.startsWith(`${name} `)));
  assert.deepEqual(
    leaves.filter((name) => !schema.properties[name]),
    [],
    "commands without an output schema",
  );
});
