// The three standing-agent tools. Each is one call of the executable, which holds every rule.

import { core } from "../../npm/index.js";
import { cli } from "../cli.mjs";
import { truncateHead } from "../pi-modules.mjs";

/**
 * @typedef {import("@earendil-works/pi-coding-agent").ExtensionContext} Context
 * @typedef {import("../cli.mjs").Outputs} Outputs
 * @typedef {{ action: "list" | "refresh" | "show" | "validate" | "lint", agent?: string }} RegistryParams
 * @typedef {{ agent: string, task: number, objective: string }} CallParams
 * @typedef {CallParams & { reportBack?: string, parentPeerTarget?: string, cwd?: string }} SpawnParams
 */

/** @param {import("../cli.mjs").CliError} error */
export function explain({ code, message, hint, effectDisposition }) {
  return `${code}${effectDisposition ? ` (${effectDisposition})` : ""}: ${message} ${hint}`;
}

/** Keeps a result within Pi's own bounds. @type {(text: string, whereAllIs: string) => string} */
function bounded(text, whereAllIs) {
  const { content, truncated } = truncateHead(text);
  return truncated ? `${content}\n[Cut here. The whole is in ${whereAllIs}.]` : text;
}

/** A model's text is always joined to its option or put after `--`, so it never reads as an option. */
const options = (/** @type {Record<string, unknown>} */ values) =>
  Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}=${value}`]));

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {string} ownTarget How a launched agent addresses this session.
 */
export function registerTools(pi, ownTarget) {
  const definitions = core.fleetTools();
  /**
   * @template Params
   * @template {keyof Outputs & `agents ${string}`} Command
   * @param {string} name
   * @param {(params: Params, ctx: Context) => { args: [Command, ...string[]], input?: string }} command
   * @param {(data: Outputs[Command], args: string[]) => string} present
   */
  const register = (name, command, present) =>
    pi.registerTool({
      name,
      label: name,
      ...definitions[name],
      async execute(_id, params, signal, _onUpdate, ctx) {
        const { args, input } = command(/** @type {Params} */ (params), ctx);
        const { data, error } = await cli(args, { cwd: ctx.cwd, input, signal });
        const text = [error && explain(error), data && present(data, args)].filter(Boolean).join("\n");
        const details = error ? { ok: false, reason: error.code, ...error, ...data } : { ok: true, ...data };
        // An unhealthy fleet is an answer, not a failure of the tool.
        return { content: [{ type: "text", text }], details, isError: !data };
      },
    });
  /**
   * @type {<Command>(command: Command, params: CallParams, ctx: Context, more?: object) =>
   *   { args: [Command, ...string[]], input: string }}
   */
  const call = (command, { agent, task, objective }, { model }, more) => ({
    args: [
      command,
      ...options({ task, "objective-file": "-", model: model && `${model.provider}/${model.id}`, ...more }),
      "--",
      agent,
    ],
    input: objective,
  });

  register(
    "agent_registry",
    // Every call reads the disk afresh, so there is nothing to refresh.
    (/** @type {RegistryParams} */ { action, agent }) => ({
      args: [
        `agents ${action === "refresh" ? "list" : action}`,
        ...(agent && ["show", "validate"].includes(action) ? ["--", agent] : []),
      ],
    }),
    (data, args) =>
      bounded(
        "listing" in data ? data.listing : JSON.stringify(data, null, 1),
        `the output of pi-tmux-agents ${args.join(" ")}`,
      ),
  );
  register(
    "dispatch_agent",
    (/** @type {CallParams} */ params, ctx) => call("agents dispatch", params, ctx),
    ({ output, outputPath, receiptPath }) => `${bounded(output, outputPath)}\n\nReceipt: ${receiptPath}`,
  );
  register(
    "standing_agent_spawn",
    (/** @type {SpawnParams} */ params, ctx) =>
      call("agents spawn", params, ctx, {
        "report-back": params.reportBack,
        "parent-peer-target": params.parentPeerTarget ?? ownTarget,
        cwd: params.cwd,
      }),
    ({ runId, target, receiptPath }) =>
      `Run ${runId} is admitted in tmux window ${target}. That proves neither its start nor its result.\nReceipt: ${receiptPath}`,
  );
}
