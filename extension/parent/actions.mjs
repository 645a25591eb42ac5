// What the user can do to a run that exists, from a command, the overlay or the tool.
import { spawnSync } from "node:child_process";
import { core, executable } from "../../npm/index.js";
import { choose, confirm, panel } from "./panel.mjs";
import { about, data, isOurs, ownRun, Refusal, words } from "./program.mjs";

/**
 * @typedef {import("./program.mjs").Context} Context
 * @typedef {import("../../npm/output.js").RunSummary} RunSummary
 * @typedef {import("./program.mjs").Target} Target
 * @typedef {import("./observer.mjs").Observers} Observers
 */

/**
 * The named run, the only unfinished one, or the one that the user picks.
 * @param {Context} ctx @param {string} session @param {string} title
 * @returns {Promise<Target | undefined>}
 */
export async function pickRun(ctx, session, title) {
  if (session) return { session };
  const runs = (await data(ctx, ["list"])).sessions.filter(isOurs);
  if (runs.length === 0)
    return void ctx.ui.notify("No run is under way. /or-start begins one; /or-dashboard shows earlier ones.");
  if (runs.length === 1) return runs[0];
  return choose(
    ctx,
    { title },
    runs.map((run) => [`${run.session}  ${run.dashboard.workflow.state}  ${run.title}`, run]),
  );
}

/**
 * Sends a message, and watches for what comes of it. Gives the result in words.
 * @param {Context} ctx @param {Observers} observers @param {Target} target @param {string} role @param {string} message
 */
export async function send(ctx, observers, target, role, message) {
  const run = await observers.watch(ctx, target, { fromNow: true });
  const sent = await data(ctx, ["send", `--role=${role}`, ...about(run)], { message });
  if ("next" in sent && sent.next)
    return `Stored for ${role}. ${run.session} has no process: resume it in /or-dashboard.`;
  return `Sent to ${role} of ${run.session}.`;
}

/** Asks for the role and the message. @param {Context} ctx @param {Observers} observers @param {Target} target */
export async function compose(ctx, observers, target) {
  const run = await ownRun(ctx, target);
  const { waiting_role: waiting, reason, explanation } = run.broker.workflow;
  const report = waiting ? await data(ctx, ["report", ...about(run)]) : undefined;
  const said = report && "waiting_on" in report && report.waiting_on;
  const text = said ? `${reason === "question" ? `${waiting} asks:` : explanation}\n${said}` : explanation;
  /** @type {[string, string][]} */
  const roles = run.roles.map((role) => [`${role.name} (${role.broker_state?.state})`, role.name]);
  const selected = Math.max(
    0,
    roles.findIndex(([, name]) => name === waiting),
  );
  const role = await choose(ctx, { title: `Send to a role of ${run.session}`, text, selected }, roles);
  const message = role && (await ctx.ui.editor(`Message for ${role}`));
  return role && message?.trim() ? send(ctx, observers, run, role, message) : undefined;
}

/** @param {Context} ctx @param {Target} target @param {AbortSignal} [signal] */
export async function stop(ctx, target, signal) {
  const run = await ownRun(ctx, target);
  const text = `${run.project}\n${run.broker.workflow.explanation}\nIts workers end. Its files stay, and it can be resumed.`;
  if (!(await confirm(ctx, `Stop ${run.session}?`, text, signal))) return;
  await data(ctx, ["stop", "--yes", ...about(run)]);
  return `Stopped ${run.session}.`;
}

/** @param {Context} ctx @param {Observers} observers @param {Target} target */
export async function attach(ctx, observers, target) {
  const run = await observers.watch(ctx, target, { fromNow: true });
  try {
    await data(ctx, ["attach", ...about(run)]);
    return `Switched to ${run.session}. The tmux prefix, then L, comes back.`;
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== "terminal_required" || ctx.mode !== "tui") throw error;
  }
  // This Pi is outside the run's tmux server, so it lends its terminal until the user detaches.
  const failure = await ctx.ui.custom((tui, _theme, _keys, done) => {
    tui.stop();
    const { status, stderr } = spawnSync(executable, ["attach", ...about(run)], {
      stdio: ["inherit", "inherit", "pipe"],
    });
    tui.start();
    tui.requestRender(true);
    done(status === 0 ? "" : `Could not attach. ${stderr}`);
    return { render: () => [], invalidate() {} };
  });
  if (failure) throw new Error(core.printable(String(failure)));
  return `Back from ${run.session}.`;
}

/**
 * Gives a command that sets a run going. A headless run is supervised by that command, so it is not waited for.
 * @param {Context} ctx @param {Observers} observers @param {RunSummary} run
 * @param {["accept" | "continue" | "resume" | "land", ...string[]]} command
 */
async function setGoing(ctx, observers, run, command) {
  const place = { cwd: ctx.cwd };
  const going = observers.revive(ctx, run, () => data(place, [...command, "--yes", ...about(run)]));
  if (run.headless) going.catch((error) => observers.warn(ctx, error));
  else await going;
  return `${run.session} goes on.`;
}

/** @param {Context} ctx @param {Observers} observers @param {RunSummary} run */
export async function carryOn(ctx, observers, run) {
  if (run.dashboard.workflow.reason === "plan") return judgePlan(ctx, observers, run);
  const sure = await confirm(ctx, `Allow ${run.session} one more repair round?`, run.dashboard.workflow.explanation);
  return sure ? setGoing(ctx, observers, run, ["continue"]) : undefined;
}

/** @param {Context} ctx @param {Observers} observers @param {RunSummary} run */
async function judgePlan(ctx, observers, run) {
  const report = await data(ctx, ["report", ...about(run)]);
  const text = ("waiting_on" in report && report.waiting_on) || "";
  const choices = ["Accept the plan", "Send it back…"];
  const answer = await panel(ctx, { title: `The plan of ${run.session}`, text, choices, mustRead: true });
  if (answer?.index === 0) return setGoing(ctx, observers, run, ["continue"]);
  const message = answer && (await ctx.ui.editor("What should change in the plan?"));
  return message?.trim() ? send(ctx, observers, run, "implementer", message) : undefined;
}

/** @param {Context} ctx @param {Observers} _observers @param {RunSummary} run */
export async function ask(ctx, _observers, run) {
  const roles = run.roles.map(({ name }) => /** @type {[string, string]} */ ([name, name]));
  const role = await choose(ctx, { title: "Ask whom?", text: "It answers read-only, and no round is opened." }, roles);
  const message = role && (await ctx.ui.editor(`Question for ${role}`));
  if (!message?.trim()) return;
  const answered = new AbortController();
  const waiting = { title: `Asking ${role}`, text: message, hint: "Esc leaves the answer for the report" };
  const asking = data({ cwd: ctx.cwd }, ["send", "--ask", `--role=${role}`, ...about(run)], { message });
  const end = () => answered.abort();
  asking.then(end, end);
  await panel(ctx, waiting, { signal: answered.signal });
  if (ctx.mode === "tui" && !answered.signal.aborted) return "The answer will be in the report.";
  const reply = await asking;
  if ("answer" in reply) await panel(ctx, { title: `${role} answers`, text: reply.answer });
}

/**
 * What a command says that it would do. Without --yes it changes nothing.
 * @param {Context} ctx @param {"accept" | "land" | "undo"} command @param {RunSummary} run
 */
const questionOf = (ctx, command, run) =>
  data(ctx, [command, ...about(run)]).then(
    () => undefined,
    (error) => {
      if (error instanceof Refusal && error.code === "confirmation_required") return error.reason;
      throw error;
    },
  );

/** @param {Context} ctx @param {Observers} observers @param {RunSummary} run */
export async function accept(ctx, observers, run) {
  const question = await questionOf(ctx, "accept", run);
  if (!question || !(await confirm(ctx, `Accept ${run.session}?`, question))) return;
  const reason = await ctx.ui.input("Why? It goes into the receipt, and may be empty");
  if (reason === undefined) return;
  return setGoing(ctx, observers, run, ["accept", ...(reason.trim() ? [`--reason=${reason}`] : [])]);
}

/** @param {Context} ctx @param {Observers} _observers @param {RunSummary} run */
export async function undo(ctx, _observers, run) {
  const question = await questionOf(ctx, "undo", run);
  if (question && !(await confirm(ctx, `Undo ${run.session}?`, question))) return;
  return words(ctx, ["undo", "--yes", ...about(run)]);
}

/** @param {Context} ctx @param {Observers} observers @param {RunSummary} run */
export async function resume(ctx, observers, run) {
  const { explanation, next_command: next } = run.dashboard.workflow;
  // The run's own next command has the flag that raises a limit, or that answers a question.
  const { flag, proposed } = (next?.command === "resume" && next.choice) || {};
  const value = flag && (await ctx.ui.editor(`${explanation} Resume with ${flag}`, proposed ?? ""))?.trim();
  const others = next?.args.slice(1).filter((word) => word !== "--yes") ?? [];
  if (flag) return value ? setGoing(ctx, observers, run, ["resume", ...others, `${flag}=${value}`]) : undefined;
  const sure = await confirm(
    ctx,
    `Resume ${run.session}?`,
    `${explanation}\nAny delivery that is in doubt is repeated.`,
  );
  return sure ? setGoing(ctx, observers, run, ["resume"]) : undefined;
}

/** @param {Context} ctx @param {Observers} observers @param {RunSummary} run */
export async function land(ctx, observers, run) {
  try {
    const question = await questionOf(ctx, "land", run);
    if (question && !(await confirm(ctx, `Land ${run.session}?`, question))) return;
    const landed = await data(ctx, ["land", "--yes", ...about(run)]);
    if ("commit" in landed)
      return `${landed.duplicate ? "Already landed" : "Landed"} as ${landed.commit.slice(0, 12)}.`;
  } catch (error) {
    if (!(error instanceof Refusal) || !error.repairable) throw error;
    const sure = await confirm(ctx, "Open a reviewed round to resolve this?", error.message);
    return sure ? setGoing(ctx, observers, run, ["land", "--repair"]) : undefined;
  }
}
