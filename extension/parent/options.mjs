// The options of a start. Each editor gives the fields of the request that it changes, or nothing.
import { getSupportedThinkingLevels } from "../pi-modules.mjs";
import { choose, confirm } from "./panel.mjs";
import { data } from "./program.mjs";

/**
 * @typedef {import("./program.mjs").Context} Context
 * @typedef {import("../../npm/output.js").Preview} Preview
 * @typedef {import("./request.mjs").Seat} Seat
 * @typedef {import("./request.mjs").Request} Request
 * @typedef {(ctx: Context, request: Request, plan: Preview) => Promise<Request | undefined>} Editor
 */

const SPECIALISTS = { probe: "withProbe", playwright: "withPlaywright", django: "withDjangoExpert" };

/** @param {Preview} plan */
const customRoles = (plan) => plan.roles.filter((role) => role.specialist_contract);

/** @param {Request} request @param {Seat[]} roles */
const withCustom = (request, roles) => ({ projectCustomRoles: false, own: { ...request.own, customRoles: roles } });

/** @param {Context} ctx @param {string} title @param {string[]} present */
async function editLines(ctx, title, present) {
  const text = await ctx.ui.editor(`${title}, one on each line`, present.join("\n"));
  if (text === undefined || text === present.join("\n")) return;
  return text.split("\n").flatMap((line) => line.trim() || []);
}

/** @param {Context} ctx @param {Preview} plan @param {AbortSignal} [signal] */
export const askTrust = (ctx, plan, signal) =>
  confirm(
    ctx,
    "Let the workers trust this project?",
    `For this run they would load the settings, skills and extensions in ${plan.project}/.pi without asking. Extensions run code as you.`,
    signal,
  );

/** @type {Editor} */
async function team(ctx, request, plan) {
  const { roles } = await data(ctx, ["role list"]);
  const names = [...Object.keys(SPECIALISTS), ...roles.map((role) => role.id)];
  const has = (/** @type {string} */ name) => plan.roles.some((role) => role.name === name);
  const text = "Only specialists can be added or removed.";
  const name = await choose(
    ctx,
    { title: "Team", text },
    names.map((name) => [`${has(name) ? "Remove" : "Add"} ${name}`, name]),
  );
  if (!name) return;
  const forceSpecialists = request.forceSpecialists?.filter((forced) => forced !== name);
  const parameter = SPECIALISTS[/** @type {keyof typeof SPECIALISTS} */ (name)];
  if (parameter) return { [parameter]: !has(name), forceSpecialists };
  const others = customRoles(plan).filter((role) => role.name !== name);
  const reviewer = plan.roles.find((role) => role.name === "reviewer");
  return { forceSpecialists, ...withCustom(request, has(name) ? others : [...others, { ...reviewer, name }]) };
}

/** @type {Editor} */
async function models(ctx, request, plan) {
  /** @type {[string, string][]} */
  const seats = plan.roles.map((role) => [
    `${role.name}: ${role.provider}/${role.model}, thinking ${role.thinking}`,
    role.name,
  ]);
  const name = await choose(ctx, { title: "Whose model?" }, [["Every built-in role", "all"], ...seats]);
  if (!name) return;
  const available = ctx.modelRegistry.getAvailable();
  const model = await choose(
    ctx,
    { title: `Model for ${name}` },
    available.map((model) => [`${model.provider}/${model.id}`, model]),
  );
  if (!model) return;
  const levels = getSupportedThinkingLevels(model);
  const thinking =
    levels.length > 1
      ? await choose(
          ctx,
          { title: "Thinking" },
          levels.map((level) => [level, level]),
        )
      : levels[0];
  if (!thinking) return;
  const choice = { provider: model.provider, model: model.id, thinking };
  if (!customRoles(plan).some((role) => role.name === name)) {
    return { modelOverrides: { ...(name === "all" ? {} : request.modelOverrides), [name]: choice } };
  }
  return withCustom(
    request,
    customRoles(plan).map((role) => (role.name === name ? { name, ...choice } : role)),
  );
}

/** @type {Editor} */
async function checks(ctx, _request, plan) {
  const checks = await editLines(ctx, "Commands that must pass before each review", plan.checks);
  return checks && { checks };
}

/** @type {Editor} */
async function limits(ctx, _request, plan) {
  const { max_cost, max_tokens, max_calls, max_seconds } = plan.limits;
  /** @type {[string, string, string | number | null][]} */
  const present = [
    ["Cost in dollars", "maxCost", max_cost],
    ["Tokens", "maxTokens", max_tokens],
    ["Model calls", "maxCalls", max_calls],
    ["Working time", "maxTime", max_seconds && `${max_seconds}s`],
    ["Repair rounds", "maxRepairRounds", plan.continuation_policy.max_repair_rounds],
  ];
  const limit = await choose(
    ctx,
    { title: "Pause the run at" },
    present.map((limit) => [`${limit[0]}: ${limit[2] ?? "off"}`, limit]),
  );
  const value = limit && (await ctx.ui.input(`${limit[0]}, or off`))?.trim();
  return limit && value ? { [limit[1]]: value } : undefined;
}

/** @type {Editor} */
async function protection(ctx, request, plan) {
  const place = async () => ({ worktree: !plan.worktree, setup: undefined });
  const setup = async () => {
    const command = await ctx.ui.editor("The command that prepares the worktree", plan.setup ?? "");
    return command === undefined ? undefined : { worktree: true, setup: command.trim() || undefined };
  };
  const writable = async () => {
    const paths = await editLines(ctx, "Paths that read-only shells may write to", plan.writable);
    return paths && { own: { ...request.own, writable: paths } };
  };
  const trust = async () => ({ approveProject: !request.approveProject && (await askTrust(ctx, plan)) });
  /** @type {[string, () => Promise<Request | undefined>][]} */
  const choices = [
    [plan.worktree ? "Work in place" : "Work in a git worktree of its own", place],
    ["Work in a worktree, prepared by a command…", setup],
    ["Let read-only shells write to more paths…", writable],
    [
      request.approveProject ? "Take back the trust in the project's .pi folder" : "Trust the project's .pi folder…",
      trust,
    ],
  ];
  return (await choose(ctx, { title: "Protection" }, choices))?.();
}

/** @type {Editor} */
export async function changeOne(ctx, request, plan) {
  const phased = plan.implementation_flow === "phased";
  /** @type {[string, Editor][]} */
  const editors = [
    ["Team…", team],
    ["Models…", models],
    ["Checks…", checks],
    ["Limits…", limits],
    ["Protection: worktree, writable paths, trust…", protection],
    ["Read or edit the task…", async () => ({ task: (await ctx.ui.editor("Task", request.task)) ?? request.task })],
    [
      phased ? "Implement without a plan" : "Plan first, read-only",
      async () => ({ implementationFlow: phased ? "single" : "phased" }),
    ],
    [
      request.rpcWorkers ? "Show workers as Pi screens" : "Show workers as plain logs",
      async () => ({ rpcWorkers: !request.rpcWorkers }),
    ],
  ];
  return (await choose(ctx, { title: "Options" }, editors))?.(ctx, request, plan);
}
