// Writes what is derived from the Rust code: the typings of the addon and of the output, the JSON Schemas and the CLI reference.
// With --check it writes nothing, and fails if any is stale. It reads the executable that was last built;
// add --debug after a debug build, to spare compiling the dependencies again.
// With --lint, the pass of Clippy that gives the typings also covers the tests and fails on a warning.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { compile } from "json-schema-to-typescript";
import { root, run } from "./lib/tools.js";

const BANNER = "// Made by `npm run generate`.";

const executable = join(root, "npm/native/pi-tmux-agents");
if (!existsSync(executable)) {
  console.error('Nothing is built yet. Run "npm run build" first.');
  process.exit(2);
}

/** @param {string[]} args */
const ask = (...args) => run(executable, args, { stdio: ["ignore", "pipe", 2], env: { COLUMNS: "100" } });

/** The napi macros describe each export while they expand, if they are given a folder. */
function typings() {
  const folder = mkdtempSync(join(tmpdir(), "typings-"));
  const profile = process.argv.includes("--debug") ? [] : ["--release"];
  // Not --all-targets: the addon would be expanded twice, into one file.
  const lint = process.argv.includes("--lint") ? ["--lib", "--bins", "--tests", "--", "-D", "warnings"] : [];
  run("cargo", ["clippy", ...profile, "--workspace", "--locked", "--quiet", ...lint], {
    env: { NAPI_TYPE_DEF_TMP_FOLDER: folder },
  });
  const lines = readFileSync(join(folder, "agents-napi"), "utf8").trim().split("\n");
  rmSync(folder, { recursive: true });
  /** @typedef {{ kind: string, name: string, def: string, js_doc?: string }} Item */
  /** @type {Item[]} */
  const items = lines.map((line) => JSON.parse(line));
  /** @param {Item} item */
  const body = (item) => item.def.trim().replace(/^ */gm, "  ");
  /** @type {Record<string, (item: Item) => string>} */
  const forms = {
    fn: (item) => `export declare ${item.def.replace(/^(export )?(declare )?/, "")}`,
    interface: (item) => `export interface ${item.name} {\n${body(item)}\n}`,
    struct: ({ name }) =>
      `export declare class ${name} {\n${items
        .filter((item) => item.kind === "impl" && item.name === name)
        .map(body)
        .join("\n")}\n}`,
  };
  const declared = items.filter((item) => item.kind !== "impl").sort((a, b) => (a.name < b.name ? -1 : 1));
  const text = declared.map((item) => `${item.js_doc ?? ""}${forms[item.kind](item)}\n`).join("\n");
  return `${BANNER}\n\n${text}`;
}

/** @param {string[]} path @returns {string} */
function reference(path = []) {
  const help = ask(...path, "--help").replace(/ +$/gm, "");
  const listed = help.match(/^Commands:\n((?: .*\n)+)/m)?.[1].match(/^ {2}[a-z][\w-]*/gm) ?? [];
  const commands = listed.map((name) => name.trim()).filter((name) => name !== "help");
  const title = path.length
    ? `${"#".repeat(path.length + 1)} ${path.join(" ")}`
    : "# CLI reference\n\nMade from `--help` by `npm run generate`.";
  return [`${title}\n\n\`\`\`text\n${help}\`\`\`\n`, ...commands.map((name) => reference([...path, name]))].join("\n");
}

/** @param {import("json-schema-to-typescript").JSONSchema} schema */
function outputTypings(schema) {
  // Beside a description, a reference would be declared anew under a numbered name.
  const plain = JSON.parse(JSON.stringify(schema), (_, value) => (value?.$ref ? { $ref: value.$ref } : value));
  plain.required = Object.keys(plain.properties);
  const options = { bannerComment: BANNER, additionalProperties: false, unreachableDefinitions: true };
  return compile(plain, "Outputs", { ...options, style: { printWidth: 120 } });
}

const schemas = JSON.parse(ask("--json", "_schemas")).data;
/** @type {Record<string, string>} */
const files = {
  "npm/addon.d.ts": typings(),
  "npm/output.d.ts": await outputTypings(schemas["output.json"]),
  "docs/cli.md": reference(),
};
for (const [name, schema] of Object.entries(schemas)) {
  files[`schemas/${name.replace(/(\.schema)?\.json$/, ".schema.json")}`] = `${JSON.stringify(schema, null, 2)}\n`;
}

if (process.argv.includes("--check")) {
  const current = (/** @type {string} */ path) =>
    existsSync(join(root, path)) && readFileSync(join(root, path), "utf8") === files[path];
  const paths = new Set([
    ...Object.keys(files),
    ...readdirSync(join(root, "schemas")).map((name) => `schemas/${name}`),
  ]);
  const stale = [...paths].filter((path) => !current(path));
  if (stale.length > 0) {
    console.error(`Stale: ${stale.join(", ")}. Run "npm run generate" and commit the result.`);
    process.exit(1);
  }
} else {
  rmSync(join(root, "schemas"), { recursive: true, force: true });
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
}
