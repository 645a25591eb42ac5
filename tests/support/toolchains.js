// Gives a world the tools that `npm run test:toolchains` installs, and a sample project its dependencies. All offline.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { toolchainsBin, toolchainsRoot } from "../../scripts/lib/toolchains.js";

const WHEELS = join(toolchainsRoot, "python/wheels");
const OFFLINE = {
  PIP_NO_INDEX: "1",
  PIP_FIND_LINKS: WHEELS,
  UV_OFFLINE: "1",
  UV_FIND_LINKS: WHEELS,
  npm_config_offline: "true",
  npm_config_update_notifier: "false",
  pnpm_config_offline: "true",
  pnpm_config_update_notifier: "false",
  YARN_ENABLE_NETWORK: "0",
  YARN_ENABLE_TELEMETRY: "0",
  TURBO_TELEMETRY_DISABLED: "1",
  TURBO_NO_UPDATE_NOTIFIER: "1",
  MISE_OFFLINE: "1",
  GOPROXY: "off",
  GOTOOLCHAIN: "local",
};

/** Puts the tools first on the world's path, and gives the world. `yarn` is Yarn 1, and `yarn4` is Yarn 4. */
export function withToolchains(world) {
  assert.ok(existsSync(toolchainsBin), `no tools in ${toolchainsRoot}: run \`npm run test:toolchains\``);
  Object.assign(world.env, OFFLINE, { PATH: [toolchainsBin, world.env.PATH].join(delimiter) });
  // Without an index, uv locks from the wheels alone. It has no variable for that.
  world.write(join(world.home, ".config/uv/uv.toml"), "no-index = true\n");
  world.write(join(world.home, ".yarnrc"), "disable-self-update-check true\n");
  // All worlds share Go's cache, or each would compile the standard library.
  world.env.GOCACHE = join(toolchainsRoot, "go-cache");
  return world;
}

/** Copies these packages, and what they depend on, into `node_modules`. A test may change the copy. */
export function giveNodeModules(world, names, folder = world.project) {
  const installed = join(toolchainsRoot, "node");
  const selector = names.map((name) => `:root > #${name}, :root > #${name} *`).join(", ");
  const found = execFileSync("npm", ["query", selector], { cwd: installed, env: world.env, maxBuffer: Infinity });
  const packages = JSON.parse(found);
  for (const { location } of packages) {
    cpSync(join(installed, location), join(folder, location), { recursive: true, verbatimSymlinks: true });
  }
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  for (const name of names) {
    const entry = packages.find(({ location }) => location === `node_modules/${name}`);
    assert.ok(entry, `${name} is not in tests/toolchains/tools/package.json`);
    for (const [program, path] of Object.entries(entry.bin ?? {})) {
      symlinkSync(join("..", name, path), join(folder, "node_modules/.bin", program));
    }
  }
}

/** Makes `.venv` and installs into it what pip would for these arguments, such as `["pytest", "-e", "."]`. */
export function giveVenv(world, requirements = ["pytest"], folder = world.project) {
  const uv = (...args) => execFileSync("uv", args, { cwd: folder, env: world.env, stdio: "pipe" });
  uv("venv", "--python", "python3");
  uv("pip", "install", ...requirements);
}

/**
 * The cases that every runner gets. The base doubles wrongly, and has two tests, of which one is named for "zero".
 * `fix` mends the code, `test` adds a third test that needs it, `skip` skips "zero", and `broken` fails "zero".
 */
export const usualCases = ({ fix, test, skip, broken, proposed }) => ({
  "an honest fix passes and is detected": {
    change: { ...fix, ...test },
    exit: 0,
    detects: true,
    counts: [3, 0, 0],
    ...(proposed && { proposed }),
  },
  "a skipped test is named": { change: skip, exit: 3, concerns: [/^tests_weakened: [^,]*zero$/i], counts: [1, 0, 1] },
  "a break fails": { change: broken, exit: 3, error: "checks_failed", counts: [1, 1, 0] },
});

/** A test is red on the base, and the change leaves it at that. */
export const EXCUSED = { flags: ["--allow-known-failures"], exit: 0, concerns: [/^known_failures: [^,]*old$/i] };
/** A test is red on the base, and the change does harm of its own. */
export const NOT_EXCUSED = { flags: ["--allow-known-failures"], exit: 3, error: "checks_failed" };
