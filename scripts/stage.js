// Builds and packs the package, then installs the tarball as a user would. It takes build.js's flags.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run, stageRoot } from "./lib/tools.js";

run(process.execPath, ["scripts/build.js", ...process.argv.slice(2)]);
rmSync(stageRoot, { recursive: true, force: true });
mkdirSync(stageRoot, { recursive: true });
writeFileSync(join(stageRoot, "package.json"), "{}");
const quiet = ["--ignore-scripts", "--loglevel=error"];
const tarball = run("npm", ["pack", ...quiet, "--pack-destination", stageRoot], {
  stdio: ["ignore", "pipe", 2],
}).trim();
run("npm", ["install", ...quiet, "--offline", `./${tarball}`], { cwd: stageRoot, stdio: ["ignore", "ignore", 2] });
