// Fails when a part reaches for what docs/architecture.md forbids it.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cycles, fileCycles } from "./lib/cycles.js";
import { root, run } from "./lib/tools.js";

/** Crates that bring a clock, randomness, sockets, storage or a terminal. */
const FORBIDDEN_CRATES =
  /^(tokio|mio|socket2|rusqlite|libsqlite3-sys|getrandom|rand|fastrand|jiff|chrono|time|clap|ratatui|sysinfo) /;
const IMPURE = /\b(std::(env|process|net|thread)|SystemTime|Instant::|UnixStream)\b/;
const PRINTS = /\b(e?print(ln)?!|io::std(out|err))/;
/** @type {[folder: string, forbidden: RegExp, except?: RegExp][]} */
const FORBIDDEN_CODE = [
  ["crates/base/src", IMPURE],
  ["crates/core/src", IMPURE],
  ["crates/fleet/src/rules", IMPURE],
  ["crates/base/src", /\bstd::fs\b/],
  ["crates/core/src", /\b(std::fs|nix::)/, /^trust/],
  ["crates/fleet/src/rules", /\b(std::fs|nix::|agents_(host|git|sql)|crate::(?!rules\b))/],
  ["crates/evidence/src", PRINTS],
  ["crates/git/src", PRINTS],
  ["crates/fleet/src", PRINTS],
  // Each of these is a process of its own, whose output is its pipe or its pane. `own_output` only looks at the files.
  ["crates/run/src", PRINTS, /^(broker\/mod|batch\/task_process|keeper\/|custody\/own_output)/],
  ["crates/run/src", /\brusqlite\b/, /^store\//],
  ["crates/fleet/src", /\brusqlite\b/, /^store\//],
  ["crates/cli/src", /\brusqlite\b/, /^predecessor/],
  ["crates/run/src/store", /\bprocess::/],
];
/** The folders in which not even two files may import each other. @type {Record<string, string[]>} */
const WITHOUT_FILE_CYCLES = {
  cli: ["plan/", "present/"],
  run: ["land/", "store/", "trial/", "delivery/"],
  evidence: [""],
};

/** The code outside tests of each Rust file, by its path in `folder`. @param {string} folder */
function sources(folder) {
  const files = readdirSync(join(root, folder), { recursive: true, encoding: "utf8" });
  const code = (/** @type {string} */ file) =>
    readFileSync(join(root, folder, file), "utf8").split(/#\[cfg\(test\)\]\nmod \w+ \{/)[0];
  return new Map(
    files.filter((file) => file.endsWith(".rs") && !/\btests\b/.test(file)).map((file) => [file, code(file)]),
  );
}

const breaches = [];
for (const part of ["agents-core", "agents-napi"]) {
  const tree = run("cargo", ["tree", "--locked", "-p", part, "-e", "normal,no-proc-macro", "--prefix", "none"], {
    stdio: ["ignore", "pipe", 2],
  });
  breaches.push(
    ...tree.split("\n").flatMap((crate) => (FORBIDDEN_CRATES.test(crate) ? [`${part} depends on ${crate}`] : [])),
  );
}
for (const [folder, forbidden, except] of FORBIDDEN_CODE) {
  for (const [file, code] of sources(folder)) {
    if (except?.test(file)) continue;
    if (forbidden.test(code)) breaches.push(`${folder}/${file} uses ${code.match(forbidden)?.[0]}`);
  }
}
for (const crate of readdirSync(join(root, "crates"))) {
  const code = sources(`crates/${crate}/src`);
  const ofFiles = (WITHOUT_FILE_CYCLES[crate] ?? []).flatMap((folder) => fileCycles(code, folder));
  breaches.push(...[...cycles(code), ...ofFiles].map((cycle) => `crates/${crate}/src has an import cycle: ${cycle}`));
}
if (breaches.length > 0) {
  console.error(`${breaches.join("\n")}\nMove that work to a part that may do it; see docs/architecture.md.`);
  process.exit(1);
}
