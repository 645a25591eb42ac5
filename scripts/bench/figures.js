// Sampling, summarising and printing.
import { run } from "../lib/tools.js";

/** @typedef {{ repeats: number, predecessor?: string }} Options */

/** The nearest-rank percentile. @param {number[]} samples @param {number} share */
export const percentile = (samples, share) => samples.toSorted((a, b) => a - b)[Math.ceil(share * samples.length) - 1];

/** @param {number[]} samples */
export function median(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** @param {number[]} samples */
export const sum = (samples) => samples.reduce((total, sample) => total + sample, 0);

/** @param {number} value */
export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });

/** The median, then the middle half of the samples. @param {number[]} samples @param {string} unit */
export function spread(samples, unit) {
  const [low, high] = [0.25, 0.75].map((share) => number(percentile(samples, share)));
  return `${number(median(samples))} ${unit}${low === high ? "" : ` (${low}–${high})`}`;
}

/** @param {boolean} met */
export const verdict = (met) => (met ? "met" : "**missed**");

/** The cells of a ratio of medians, its target and the verdict. @param {number[]} ours @param {number[]} theirs @param {number} [target] */
export function ratio(ours, theirs, target) {
  const value = median(ours) / median(theirs);
  return [value.toFixed(2), ...(target ? [`≤ ${target}`, verdict(value <= target)] : ["", ""])];
}

/** @param {string[]} head @param {string[][]} rows */
export function table(head, rows) {
  const line = (/** @type {string[]} */ cells) => `| ${cells.join(" | ")} |`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

/** Thousands of files just made or removed would otherwise reach the disk while something is being timed. */
export const settleDisk = () => void run("sync", []);

/**
 * Times each action in turn, `count` times over, after a turn that warms the caches. Gives milliseconds by action.
 * @param {number} count
 * @param {(() => unknown)[]} actions
 */
export async function timeInTurn(count, ...actions) {
  const samples = actions.map(() => /** @type {number[]} */ ([]));
  for (let turn = 0; turn <= count; turn++) {
    for (const [index, action] of actions.entries()) {
      const begun = performance.now();
      await action();
      if (turn > 0) samples[index].push(performance.now() - begun);
    }
  }
  return samples;
}
