// A run's processes, and what they use.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { liveProcesses } from "../lib/processes.js";

/** @typedef {import("../lib/processes.js").Process} Process */

/** The processes in a place's tmux panes, and all below them. @param {import("../lib/place.js").Place} place */
export async function processesOf(place) {
  const panes = await place.exec("tmux", ["list-panes", "-a", "-F", "#{pane_pid}"]);
  const all = liveProcesses();
  const found = all.filter(({ pid }) => panes.split("\n").includes(String(pid)));
  for (const { pid } of found) found.push(...all.filter(({ parent }) => parent === pid));
  return found;
}

/** @param {Process[]} processes @param {RegExp} pattern */
export function named(processes, pattern) {
  const matches = processes.filter(({ command }) => pattern.test(command));
  assert.ok(matches.length > 0, `No ${pattern} among:\n${processes.map(({ command }) => command).join("\n")}`);
  return matches;
}

/** The most memory that a process has had resident. Linux only. @param {number} pid */
export const peakMebibytes = (pid) =>
  Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)?.[1]) / 1024;

/** Its memory with each shared page divided among those that map it. Only Linux tells. @param {number} pid */
export const proportionalMebibytes = (pid) =>
  process.platform === "linux"
    ? [Number(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8").match(/^Pss:\s*(\d+)/m)?.[1]) / 1024]
    : [];
