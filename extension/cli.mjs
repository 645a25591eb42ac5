// Calls the package's own executable, which need not be on PATH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { executable } from "../npm/index.js";

/**
 * @typedef {import("../npm/output.js").EnvelopeError} CliError
 * @typedef {import("../npm/output.js").Outputs & { _peer: null }} Outputs
 */

/** True inside any Pi that we launched, where the operator's commands and tools must not appear. */
export const insideWorker = () => Boolean(process.env.PI_TMUX_AGENTS_RUN);

/**
 * Runs one command with `--json`. Long text goes in `input`, which is the command's stdin.
 * @template {keyof Outputs} Command
 * @param {[Command, ...string[]]} args A subcommand goes with its command, as in "role list".
 * @param {{ cwd: string, input?: string, signal?: AbortSignal, onProgress?: (text: string) => void }} options
 *   `onProgress` hears its stderr as it comes.
 * @returns {Promise<{ data: Outputs[Command] | null, error: CliError | null }>}
 */
export async function cli([command, ...args], { cwd, input, signal, onProgress }) {
  const child = spawn(executable, ["--json", ...command.split(" "), ...args], { cwd, signal });
  // A command that refuses early does not read its input.
  child.stdin.on("error", () => {}).end(input);
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (piece) => {
    stderr += piece;
    onProgress?.(piece);
  });
  const [stdout] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (!stdout) throw new Error(`pi-tmux-agents ${command} gave no answer: ${stderr.trim()}`);
  return JSON.parse(stdout);
}
