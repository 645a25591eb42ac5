// Builds the executable and the addon into npm/native. As `prepare`, it may use no development dependency.
// With --debug it builds without optimisation, which is quicker while developing.
import { join } from "node:path";
import { placeNative } from "./lib/native.js";
import { run, targetRoot } from "./lib/tools.js";

const debug = process.argv.includes("--debug");
// Built apart, the simulation's own dependencies would make cargo compile our crates a second time.
const targets = process.argv.includes("--with-simulation") ? ["--lib", "--bins", "--test", "simulation"] : [];
run("cargo", ["build", "--workspace", "--locked", ...(debug ? [] : ["--release"]), ...targets], {
  stdio: ["ignore", 2, 2],
});

const built = join(targetRoot, debug ? "debug" : "release");
placeNative({ executable: built, addon: built });
