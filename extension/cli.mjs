// Calls the package's own executable, which need not be on PATH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { executable } from "../npm/index.js";

/**
 * @typedef {{ code: string, message: string, hint: string, [key: string]: unknown }} CliError
 * @typedef {{ success: boolean, data: any, error: CliError | null }} Envelope
 */

/** True inside any Pi that we launched, where the operator's commands and tools must not appear. */
export const insideWorker = () => Boolean(process.env.PI_TMUX_AGENTS_RUN);

/**
 * Runs one command with `--json`. Long text goes in `input`, which is the command's stdin.
 * @param {string[]} args
 * @param {{ cwd: string, input?: string, signal?: AbortSignal }} options
 * @returns {Promise<Envelope>}
 */
export async function cli(args, { cwd, input, signal }) {
  const child = spawn(executable, ["--json", ...args], { cwd, signal });
  // A command that refuses early does not read its input.
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  if (!stdout) throw new Error(`pi-tmux-agents ${args[0]} gave no answer: ${stderr.trim()}`);
  return JSON.parse(stdout);
}
