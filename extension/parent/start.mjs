// Starting a run: one preview, which the user confirms, changes or cancels.
import { truncateToWidth } from "../pi-modules.mjs";
import { askTrust, changeOne } from "./options.mjs";
import { panel } from "./panel.mjs";
import { data, messageOf, Refusal } from "./program.mjs";
import { startFlags, startTexts } from "./request.mjs";

/**
 * @typedef {import("./program.mjs").Context} Context
 * @typedef {import("../../npm/output.js").Preview} Preview
 * @typedef {import("./request.mjs").Request} Request
 */

const TASK_COLUMNS = 145;

/** The controller's own folder is no project. */
export const inController = () => Boolean(process.env.PI_TMUX_AGENTS_CONTROLLER);

/**
 * The text to confirm, and which of its lines warn.
 * @param {Request} request @param {Preview} plan @param {string} note
 * @returns {Pick<import("./panel.mjs").Content, "text" | "colour">}
 */
function describe(request, plan, note) {
  const task = (request.task ?? "").trim().replace(/\s+/g, " ");
  const commands = [...plan.checks, plan.setup, plan.notify].flatMap((command) => command || []);
  // The summary shortens long lines, and nobody may confirm a command that they have not seen whole.
  const shortened = commands.some((command) => !plan.summary.some((line) => line.includes(command)));
  const skills = Object.values(plan.worker_resources.skills).flat();
  const shortTask = truncateToWidth(task, TASK_COLUMNS, "").replaceAll("\x1b[0m", "");
  const trust = plan.trust.child_bypass ? ["Trust: workers load the project's .pi folder"] : [];
  const notes = [...plan.warning_details.map(({ message }) => message), note]
    .filter(Boolean)
    .map((text) => `Note: ${text}`);
  const warnings = new Set([...trust, ...notes].flatMap((text) => text.split("\n")));
  const text = [
    ...(task ? [`${plan.change_summary ? "Intent" : "Task"}: ${shortTask}${shortTask === task ? "" : "…"}`] : []),
    ...(plan.change_summary ? [plan.change_summary] : []),
    `In: ${plan.project}`,
    ...plan.summary,
    ...trust,
    ...(plan.writable.length ? [`Read-only shells may write: ${plan.writable.join(", ")}`] : []),
    ...(skills.length ? [`Skills: ${skills.join(", ")}`] : []),
    ...(shortened ? ["The commands in full:", ...commands.map((command) => `$ ${command}`)] : []),
    ...notes,
  ].join("\n");
  return { text, colour: (line) => (warnings.has(line) ? "warning" : undefined) };
}

/**
 * Gives the `data` of `start`, or nothing if the user cancels.
 * @param {Context} ctx
 * @param {import("./observer.mjs").Observers} observers
 * @param {Request} asked
 * @param {{ byModel?: boolean, signal?: AbortSignal }} [options]
 */
export async function start(ctx, observers, asked, { byModel = false, signal } = {}) {
  const parent = { provider: ctx.model?.provider, model: ctx.model?.id, thinking: ctx.thinkingLevel };
  /** @type {["start" | "review", ...string[]]} */
  const command = asked.action === "review" ? ["review", "--detach"] : ["start"];
  /** @param {Request} request @param {string[]} flags */
  const call = (request, ...flags) =>
    /** @type {Promise<import("../../npm/output.js").Outputs["start"]>} */ (
      data(ctx, [...command, ...startFlags(request, parent), ...flags], startTexts(request))
    );
  /** @param {Request} request @param {string[]} flags */
  const preview = (request, ...flags) => call(request, "--dry-run", "--skip-model-check", ...flags);

  /** @type {Request} */
  let request = { ...asked, approveProject: false };
  let note = "";
  const guard = byModel ? ["--only-tighten"] : [];
  let plan = await preview(request, ...guard).catch((error) => {
    if (!(error instanceof Refusal) || error.code !== "checkout_busy" || asked.worktree === false) throw error;
    // A worktree would leave the uncommitted work out of the change.
    if (asked.action === "review") throw error;
    note = "Another run writes in this checkout, so this one gets a worktree.";
    return preview(Object.assign(request, { worktree: true }), ...guard);
  });
  if (asked.approveProject === true) {
    request.approveProject = await askTrust(ctx, plan, signal);
    plan = await preview(request);
  }
  while (!signal?.aborted) {
    const content = {
      title: `Start ${plan.session}?`,
      ...describe(request, plan, note),
      choices: ["Start", "Options…"],
      mustRead: true,
    };
    const answer = await panel(ctx, content, { signal });
    if (!answer) break;
    if (answer.index === 0) {
      ctx.ui.setStatus("tmux-orchestrator-start", `${plan.session}: starting`);
      const started = await call(request).finally(() => ctx.ui.setStatus("tmux-orchestrator-start", undefined));
      await observers.watch(ctx, started);
      return started;
    }
    try {
      const changed = { ...request, ...(await changeOne(ctx, request, plan)) };
      plan = await preview(changed);
      request = changed;
      note = "";
    } catch (error) {
      note = `Not changed. ${messageOf(error)}`;
    }
  }
}
