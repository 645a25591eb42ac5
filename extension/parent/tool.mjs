// The tmux_orchestrator tool. Its declaration goes out with every request of the user's Pi, so it has only
// the common parameters. The skill documents the others, which are accepted all the same.
import { truncateHead } from "../pi-modules.mjs";
import { attach, send, stop } from "./actions.mjs";
import { about, words } from "./program.mjs";
import { START_PARAMETERS } from "./request.mjs";
import { inController, start } from "./start.mjs";

/**
 * @typedef {import("./program.mjs").Context} Context
 * @typedef {import("./request.mjs").Request & { action: string, session?: string, role?: string, query?: string }} Params
 * @typedef {import("./observer.mjs").Observers} Observers
 * @typedef {(ctx: Context, observers: Observers, params: Params, signal?: AbortSignal) => Promise<string>} Action
 */

const KNOWN = new Set(["action", "query", "role", "message", ...START_PARAMETERS]);
const WAIT = "You will be told when it is approved, pauses or asks. End your turn now; do not poll.";

/** @param {string} text */
function bounded(text) {
  const { content, truncated } = truncateHead(text);
  return truncated ? `${content}\n[Cut. Narrow the query.]` : content;
}

/** @param {Params} params @param {string} name */
function required(params, name) {
  const value = params[name];
  if (typeof value !== "string") throw new Error(`The action ${params.action} needs ${name}.`);
  return value;
}

/** @param {Params} params */
const inProject = ({ project }) => (project ? [`--project=${project}`] : []);

/** @type {Action} */
async function begin(ctx, observers, params, signal) {
  if (params.action === "start") required(params, "task");
  if (inController()) required(params, "project");
  const run = await start(ctx, observers, params, { byModel: true, signal });
  if (!run) return "The user declined. Nothing was started.";
  return [`Started ${run.session}.`, ...(run.change_summary ? [run.change_summary] : []), ...run.summary, WAIT].join(
    "\n",
  );
}

/** @type {Record<string, Action>} */
const ACTIONS = {
  start: begin,
  review: begin,
  list: (ctx) => words(ctx, ["list"]).then(bounded),
  status: (ctx, _observers, { session }) => words(ctx, ["status", ...about({ session })]),
  report: (ctx, _observers, { session }) => words(ctx, ["report", "--brief", ...about({ session })]),
  async watch(ctx, observers, { session }) {
    const run = await observers.watch(ctx, { session });
    const { explanation, outcome_id } = run.broker.workflow;
    return `${run.session}: ${explanation} ${run.running && !outcome_id ? WAIT : "Any news that you have not heard follows."}`;
  },
  attach: (ctx, observers, { session }) => attach(ctx, observers, { session }),
  send: (ctx, observers, params) =>
    send(ctx, observers, { session: params.session }, params.role ?? "implementer", required(params, "message")),
  stop: async (ctx, _observers, { session }, signal) =>
    (await stop(ctx, { session }, signal)) ?? "The user declined. Nothing was stopped.",
  models: (ctx, _observers, params) =>
    words(ctx, ["models", ...inProject(params), "--", params.query ?? ""]).then(bounded),
  doctor: (ctx, _observers, params) => words(ctx, ["doctor", ...inProject(params)]),
};

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi @param {Observers} observers */
export function registerTool(pi, observers) {
  const text = (/** @type {string} */ description) => ({ type: "string", description });
  pi.registerTool({
    name: "tmux_orchestrator",
    label: "Agent team",
    description:
      "Hand a coding task to a team of Pi agents in tmux: one implementer, an independent reviewer, optional specialists. review checks and reviews the branch as it is. The user confirms start, review and stop. You are told when a run is approved, pauses or asks, so never poll. Limits can only be lowered; only the user lands a change. The tmux-orchestrator skill has more start parameters.",
    parameters: /** @type {Parameters<typeof pi.registerTool>[0]["parameters"]} */ ({
      type: "object",
      required: ["action"],
      additionalProperties: true,
      properties: {
        action: { type: "string", enum: Object.keys(ACTIONS) },
        session: text("The run's name; default: this project's run"),
        task: text("start: the whole task; workers do not see this conversation"),
        project: text("start, doctor: folder; default: the current one"),
        checks: { type: "array", items: { type: "string" }, description: "start: shell commands that must pass" },
        worktree: { type: "boolean", description: "start: work in a separate git worktree" },
        maxCost: { type: "number", description: "start: pause at this many dollars" },
        maxRepairRounds: { type: "integer" },
        role: text("send: implementer (default), reviewer or another role of the run"),
        message: text("send: the text; to the implementer after approval, it opens a new round"),
        query: text("models: filter"),
      },
    }),
    executionMode: "sequential",
    async execute(_id, given, signal, _onUpdate, ctx) {
      // Models fill parameters that they do not use with null or "".
      const used = Object.entries(/** @type {object} */ (given)).filter(([, value]) => value !== null && value !== "");
      const unknown = used.find(([name]) => !KNOWN.has(name));
      if (unknown) throw new Error(`There is no parameter ${unknown[0]}. There are: ${[...KNOWN].join(", ")}.`);
      const params = /** @type {Params} */ (Object.fromEntries(used));
      // An empty list from a model must not switch off the checks that the user configured.
      if (params.checks?.length === 0) delete params.checks;
      return {
        content: [{ type: "text", text: await ACTIONS[params.action](ctx, observers, params, signal) }],
        details: {},
      };
    },
  });
}
