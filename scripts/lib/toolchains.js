// Installs other ecosystems' tools into one folder, at the versions that tests/toolchains/tools pins.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { root, run } from "./tools.js";

export const toolchainsRoot = resolve(root, process.env.TEST_TOOLCHAINS || "target/toolchains");
/** Has only the programs that are named below, so that their dependencies hide nothing on the path. */
export const toolchainsBin = join(toolchainsRoot, "bin");
const PINS = join(root, "tests/toolchains/tools");

/** @param {string} program */
const find = (program) => spawnSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" }).stdout.trim();

/** @param {string} message @returns {never} */
function refuse(message) {
  console.error(message);
  process.exit(2);
}

/** @param {string} folder @param {string[]} names */
const programsIn = (folder, names) => Object.fromEntries(names.map((name) => [name, join(folder, name)]));

/** @param {string} folder */
function fromConda(folder) {
  const names = ["go", "gofmt", "actionlint", "mise"];
  if (find("micromamba")) {
    const source = ["--override-channels", "--channel", "conda-forge", "--file", join(folder, "conda.txt")];
    run("micromamba", ["create", "--yes", "--quiet", "--prefix", join(folder, "env"), ...source]);
    return { ...programsIn(join(folder, "env/bin"), names), "recent-git": join(folder, "env/bin/git") };
  }
  // Their makers publish them on neither PyPI nor npm.
  const missing = names.filter((name) => !find(name));
  if (missing.length > 0) {
    refuse(
      `Not on PATH: ${missing.join(", ")}. Install Go, actionlint and mise, or micromamba to have them installed.`,
    );
  }
  console.error("Without micromamba, the Go, actionlint, mise and git on PATH are used in place of the pinned ones.");
  return {
    ...Object.fromEntries(names.map((name) => [name, resolve(find(name))])),
    "recent-git": resolve(find("git")),
  };
}

/** The wheels are kept, so that a sample project can install them offline. @param {string} folder */
function fromPyPI(folder) {
  if (spawnSync("python3", ["-c", "import sys, ensurepip; sys.exit(sys.version_info < (3, 11))"]).status !== 0) {
    refuse("Install Python 3.11 or later as python3, with its venv module (python3-venv on Debian), then try again.");
  }
  const bin = join(folder, "env/bin");
  /** @param {string[]} args */
  const pip = (...args) => run(join(bin, "pip"), [...args, "--quiet", "-r", "requirements.txt"], { cwd: folder });
  run("python3", ["-m", "venv", join(folder, "env")]);
  pip("download", "--dest", "wheels");
  pip("install", "--no-index", "--find-links", "wheels");
  const python = realpathSync(join(bin, "python3"));
  return {
    ...programsIn(bin, ["pytest", "mypy", "uv", "poetry", "tox", "cmake", "ctest", "pre-commit"]),
    python,
    python3: python,
  };
}

/** @param {string} folder */
function fromNpm(folder) {
  run("npm", ["ci", "--ignore-scripts", "--loglevel=error"], { cwd: folder });
  run("npm", ["rebuild", "pnpm", "bun", "--ignore-scripts=false", "--loglevel=error"], { cwd: folder });
  return {
    ...programsIn(join(folder, "node_modules/.bin"), ["pnpm", "bun", "jest", "vitest", "mocha"]),
    yarn: join(folder, "node_modules/yarn/bin/yarn.js"),
    yarn4: join(folder, "node_modules/@yarnpkg/cli-dist/bin/yarn.js"),
  };
}

/** @type {[name: string, pins: string[], install: (folder: string) => Record<string, string>][]} */
const SOURCES = [
  ["conda", ["conda.txt"], fromConda],
  ["python", ["requirements.txt"], fromPyPI],
  ["node", ["package.json", "package-lock.json"], fromNpm],
];

/** Leaves alone each source that was installed to the end from the same pins. */
export function installToolchains() {
  mkdirSync(toolchainsBin, { recursive: true });
  for (const [name, pins, install] of SOURCES) {
    const folder = join(toolchainsRoot, name);
    const stamp = join(folder, "installed");
    const wanted = pins.map((file) => readFileSync(join(PINS, file), "utf8")).join("");
    if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) continue;
    console.error(`Installing into ${folder}`);
    rmSync(folder, { recursive: true, force: true });
    for (const file of pins) cpSync(join(PINS, file), join(folder, file));
    for (const [program, path] of Object.entries(install(folder))) {
      rmSync(join(toolchainsBin, program), { force: true });
      symlinkSync(path, join(toolchainsBin, program));
    }
    writeFileSync(stamp, wanted);
  }
}
