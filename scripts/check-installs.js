// Tries each way to install the last commit. Name routes to try only those. It compiles the package three times.
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { prebuilt, ROUTES, tryRoute } from "./lib/installs.js";
import { root, run } from "./lib/tools.js";

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ROUTES);
const unknown = names.find((name) => !Object.hasOwn(ROUTES, name));
if (unknown) {
  console.error(`There is no route "${unknown}". Choose from: ${Object.keys(ROUTES).join(", ")}.`);
  process.exit(2);
}

const clone = mkdtempSync(join(tmpdir(), "pi-tmux-agents-clone-"));
process.once("exit", () => rmSync(clone, { recursive: true }));
run("git", ["clone", "--quiet", root, clone]);
const url = pathToFileURL(clone).href;

/** @returns {string} */
function tarball() {
  const packed = readdirSync(clone).find((name) => name.endsWith(".tgz"));
  if (packed) return join(clone, packed);
  run("sh", ["-c", "npm ci && npm pack"], { cwd: clone });
  return tarball();
}

/** @type {Record<string, () => Promise<void>>} */
const trials = {
  tarball: () => prebuilt(tarball()).tarball(),
  folder: () => prebuilt(tarball()).folder(),
  "npm-git": () => tryRoute("npm-git", async () => ({ GIT_URL: url })),
  "pi-git": () =>
    tryRoute("pi-git", async ({ exec }) => {
      // Pi takes no file: URL, so git in the new home is told that this address means the clone.
      const address = "git.invalid/team/pi-tmux-agents";
      await exec("git", ["config", "--global", `url.${url}.insteadOf`, `https://${address}`]);
      return { GIT_URL: `https://${address}`, HOST_AND_PATH: address };
    }),
};

for (const name of names) {
  try {
    await trials[name]();
    console.log(`${name}: installed, completed a reviewed run, and Pi lists the commands`);
  } catch (error) {
    console.error(`${name}: FAILED\n${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
}
