// Builds this platform's package and bare executable into target/dist, with their checksums.
// On Linux it needs cargo-zigbuild and glibc's static library. It uses no development dependency.
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { placeNative } from "./lib/native.js";
import { root, run, targetRoot } from "./lib/tools.js";

/** Older than any that Pi's Node runs on. */
const OLDEST_GLIBC = "2.17";
const captured = /** @type {import("node:child_process").SpawnSyncOptions} */ ({ stdio: ["ignore", "pipe", 2] });

if (process.platform === "linux") {
  const triple = run("rustc", ["--print", "host-tuple"], captured).trim();
  const flags = ["--locked", "--release", "--target"];
  // The executable holds its C library, so it runs on any Linux. An addon must use that of the Node which loads it.
  const env = { RUSTFLAGS: "-C target-feature=+crt-static" };
  run("cargo", ["build", "--package", "pi-tmux-agents", ...flags, triple], { env });
  run("cargo", ["zigbuild", "--package", "agents-napi", ...flags, `${triple}.${OLDEST_GLIBC}`]);
  const built = join(targetRoot, triple, "release");
  placeNative({ executable: built, addon: built });
} else {
  run(process.execPath, ["scripts/build.js"]);
}

const dist = join(targetRoot, "dist");
rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
const packed = run(
  "npm",
  ["pack", "--ignore-scripts", "--loglevel=error", "--pack-destination", dist],
  captured,
).trim();
const name = packed.replace(/\.tgz$/, `-${process.platform}-${process.arch}`);
renameSync(join(dist, packed), join(dist, `${name}.tgz`));
copyFileSync(join(root, "npm/native/pi-tmux-agents"), join(dist, name));
const line = (/** @type {string} */ file) =>
  `${createHash("sha256")
    .update(readFileSync(join(dist, file)))
    .digest("hex")}  ${file}\n`;
const checksums = [name, `${name}.tgz`].map(line).join("");
writeFileSync(join(dist, `${name}.sha256`), checksums);
process.stdout.write(checksums);
