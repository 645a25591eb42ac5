// The executable, as the parent's commands and tool call it.
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { executable } from "../../npm/index.js";
import { cli } from "../cli.mjs";

/**
 * @typedef {import("@earendil-works/pi-coding-agent").ExtensionContext} Context
 * @typedef {import("../../npm/output.js").Outputs} Outputs
 * @typedef {import("../../npm/output.js").RunStatus} RunStatus
 * @typedef {{ session?: string, run_id?: string }} Target Without a session: the project's run.
 */

/** The executable said no. */
export class Refusal extends Error {
  /** @param {import("../cli.mjs").CliError} error */
  constructor({ code, message, hint, repairable }) {
    super(`${message}\n${hint}`);
    this.code = code;
    this.reason = message;
    /** From `land`: `--repair` would open a round that resolves it. */
    this.repairable = repairable === true;
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** The last arguments of a command about one run. @param {Target} target */
export const about = ({ session, run_id }) => [
  ...(run_id ? [`--run=${run_id}`] : []),
  ...(session ? ["--", session] : []),
];

/**
 * A command's `data`. Each of `texts` becomes `--NAME-file`, so that no other process can read it in argv.
 * @template {keyof Outputs} Command
 * @param {{ cwd: string }} place
 * @param {[Command, ...string[]]} args
 * @param {Record<string, string | undefined>} [texts]
 * @returns {Promise<Outputs[Command]>}
 */
export async function data({ cwd }, [command, ...args], texts = {}) {
  const given = Object.entries(texts).filter(([, text]) => text !== undefined);
  const folder = given.length ? await mkdtemp(join(tmpdir(), "pi-tmux-agents-")) : "";
  try {
    await Promise.all(given.map(([name, text]) => writeFile(join(folder, name), String(text), { mode: 0o600 })));
    const files = given.map(([name]) => `--${name}-file=${join(folder, name)}`);
    const envelope = await cli([command, ...files, ...args], { cwd });
    if (envelope.error && envelope.data === null) throw new Refusal(envelope.error);
    return /** @type {Outputs[Command]} */ (envelope.data);
  } finally {
    if (folder) await rm(folder, { recursive: true, force: true });
  }
}

/**
 * What a command prints for people, which also costs a model far less than its JSON.
 * @param {{ cwd: string }} place
 * @param {string[]} args
 * @returns {Promise<string>}
 */
export const words = ({ cwd }, args) =>
  new Promise((resolve, reject) => {
    execFile(executable, args, { cwd, maxBuffer: Infinity }, (error, stdout, stderr) =>
      error && !stdout ? reject(new Error(stderr.trim() || error.message)) : resolve(stdout.trimEnd()),
    );
  });

/** The status of a run that can be watched and steered. @param {{ cwd: string }} place @param {Target} target */
export async function ownRun(place, target) {
  const run = await data(place, ["status", ...about(target)]);
  if ("predecessor" in run)
    throw new Error(`${run.session} was made by pi-tmux-orchestrator. Only its status can be read.`);
  return run;
}

/**
 * Whether an entry of `list` is a run of ours that can be read.
 * @param {import("../../npm/output.js").ListEntry} run
 * @returns {run is import("../../npm/output.js").RunSummary}
 */
export const isOurs = (run) => run.valid && !("predecessor" in run);
