// The machine's processes. A slim Linux has no `ps`, and macOS has no /proc.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/**
 * @typedef {object} Process
 * @property {number} pid
 * @property {number} parent
 * @property {number} mebibytes Resident memory.
 * @property {string} command The arguments, with a space between them.
 */

/** @param {boolean} withEnvironment @returns {Process[]} */
function fromProc(withEnvironment) {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    const read = (/** @type {string} */ file) => readFileSync(`/proc/${pid}/${file}`, "utf8");
    try {
      const status = read("status");
      if (/^State:\s+[ZX]/m.test(status)) return [];
      const number = (/** @type {string} */ name) => Number(status.match(`\n${name}:\\s+(\\d+)`)?.[1] ?? 0);
      const words = `${read("cmdline")}\0${withEnvironment ? read("environ") : ""}`;
      const command = words.replace(/[\0\n]+/g, " ").trim();
      return [{ pid: Number(pid), parent: number("PPid"), mebibytes: number("VmRSS") / 1024, command }];
    } catch {
      // It has ended, or its environment is another user's.
      return [];
    }
  });
}

/** @param {boolean} withEnvironment @returns {Process[]} */
function fromPs(withEnvironment) {
  const args = [withEnvironment ? "-axEww" : "-axww", "-o", "pid=,ppid=,rss=,stat=,command="];
  const listing = execFileSync("/bin/ps", args, { encoding: "utf8", maxBuffer: 1 << 28 });
  return [...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(.*)$/gm)].map(
    ([, pid, parent, kibibytes, command]) => ({
      pid: Number(pid),
      parent: Number(parent),
      mebibytes: Number(kibibytes) / 1024,
      command,
    }),
  );
}

/** Zombies are left out. `withEnvironment` adds each process's variables to its `command`. */
export const liveProcesses = ({ withEnvironment = false } = {}) =>
  (process.platform === "linux" ? fromProc : fromPs)(withEnvironment);
