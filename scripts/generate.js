// Writes what is derived from the Rust code: the addon's typings, the JSON Schemas and the CLI reference.
// With --check it writes nothing, and fails if any is stale. It reads the executable that was last built.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { root, run } from "./lib/tools.js";

/** @param {string[]} args */
const ask = (...args) =>
  run(join(root, "npm/native/pi-tmux-agents"), args, { stdio: ["ignore", "pipe", 2], env: { COLUMNS: "100" } });

/** The napi macros describe each export while they expand, if they are given a folder. */
function typings() {
  const folder = mkdtempSync(join(tmpdir(), "typings-"));
  run("cargo", ["check", "--workspace", "--locked", "--release", "--quiet"], {
    env: { NAPI_TYPE_DEF_TMP_FOLDER: folder },
  });
  const lines = readFileSync(join(folder, "agents-napi"), "utf8").trim().split("\n");
  rmSync(folder, { recursive: true });
  const items = lines.map((line) => JSON.parse(line));
  /** @param {any} item */
  const body = (item) => item.def.trim().replace(/^ */gm, "  ");
  /** @type {Record<string, (item: any) => string>} */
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
  return `// Made by \`npm run generate\`.\n\n${text}`;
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

/** @type {Record<string, string>} */
const files = { "npm/addon.d.ts": typings(), "docs/cli.md": reference() };
for (const [name, schema] of Object.entries(JSON.parse(ask("--json", "_schemas")).data)) {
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
