// /or-dashboard: every run, and what can be done to it.
import { setTimeout as delay } from "node:timers/promises";
import { accept, ask, attach, carryOn, compose, land, resume, stop, undo } from "./actions.mjs";
import { observe } from "./observer.mjs";
import { choose, panel } from "./panel.mjs";
import { about, data, isOurs, messageOf, words } from "./program.mjs";

/**
 * @typedef {import("./program.mjs").Context} Context
 * @typedef {import("../../npm/output.js").ListEntry} ListEntry
 * @typedef {import("../../npm/output.js").RunSummary} RunSummary
 * @typedef {import("./observer.mjs").Observers} Observers
 * @typedef {(ctx: Context, observers: Observers, run: RunSummary) => Promise<string | undefined>} Action
 */

const REFRESH_PAUSE_MS = 300;
const MOVING = ["starting", "active", "recovering", "stalled"];

/** @type {import("./panel.mjs").Content["colour"]} */
const patchColour = (line) =>
  line.startsWith("+")
    ? "toolDiffAdded"
    : line.startsWith("-")
      ? "toolDiffRemoved"
      : line.startsWith("@@")
        ? "accent"
        : undefined;
/** @type {import("./panel.mjs").Content["colour"]} */
const headingColour = (line) => (line.startsWith("#") ? "mdHeading" : undefined);

/**
 * @param {string} command @param {import("./panel.mjs").Content["colour"]} [colour]
 * @returns {(ctx: Context, observers: Observers, run: ListEntry) => Promise<undefined>}
 */
const page = (command, colour) => async (ctx, _observers, run) => {
  const text = await words(ctx, [command, ...about(run)]);
  await panel(ctx, { title: `${command} ${run.session}`, text: text || "No file differs.", colour });
  return undefined;
};

const status = page("status");

/** @type {Action} */
async function logs(ctx, _observers, run) {
  const { lines, omitted } = await data(ctx, ["logs", ...about(run)]);
  const earlier = omitted ? [`${omitted} earlier lines: pi-tmux-agents logs ${run.id}`] : [];
  const text = [...earlier, ...lines.map(({ role, text }) => `${role} ${text}`)].join("\n");
  await panel(ctx, { title: `logs ${run.session}`, text: text || "Nothing has been said yet." });
  return undefined;
}

/** @param {Context} ctx @param {Observers} _observers @param {ListEntry | undefined} run */
async function doctor(ctx, _observers, run) {
  const text = await words(ctx, ["doctor", ...(run?.valid ? [`--project=${run.project}`] : [])]);
  await panel(ctx, { title: "doctor", text });
  return undefined;
}

/** By key. @type {Record<string, [string, Action]>} */
const ACTIONS = {
  enter: ["attach", attach],
  i: ["status", status],
  r: ["report", page("report", headingColour)],
  d: ["diff", page("diff", patchColour)],
  g: ["logs", logs],
  m: ["message", compose],
  a: ["ask", ask],
  c: ["continue", carryOn],
  y: ["accept", accept],
  u: ["resume", resume],
  l: ["land", land],
  z: ["undo", undo],
  s: ["stop", (ctx, _observers, run) => stop(ctx, run)],
  o: ["doctor", doctor],
};
const HINT = [
  ...Object.entries(ACTIONS).map(([key, [name]]) => `${key === "enter" ? "Enter" : key}\u00a0${name}`),
  "Esc\u00a0close",
].join(" · ");

/** @param {{ cwd: string }} place @param {string[]} flags */
async function listRuns(place, ...flags) {
  const { sessions, retained } = await data(place, ["list", ...flags]);
  return [...sessions, ...retained];
}

/**
 * Calls `changed` with the recent runs whenever a live one's broker has news. Gives the function that ends this.
 * @param {{ cwd: string }} place @param {ListEntry[]} runs @param {(runs: ListEntry[]) => void} changed
 */
function follow(place, runs, changed) {
  /** @type {Map<string, ReturnType<typeof observe>>} */
  const connections = new Map();
  let open = true;
  let stale = false;
  let refreshing = false;
  /** @param {ListEntry[]} runs */
  function connect(runs) {
    const live = runs.filter(isOurs).filter((run) => run.running);
    for (const [id, connection] of connections) {
      if (live.some((run) => run.run_id === id)) continue;
      connection.close();
      connections.delete(id);
    }
    for (const run of live.filter(({ run_id }) => !connections.has(run_id))) {
      connections.set(run.run_id, observe(run, { message: refresh, lost: refresh }));
    }
  }
  async function refresh() {
    stale = true;
    if (refreshing) return;
    refreshing = true;
    try {
      while (stale && open) {
        await delay(REFRESH_PAUSE_MS);
        stale = false;
        const fresh = await listRuns(place);
        if (open) for (const use of [connect, changed]) use(fresh);
      }
    } catch {
      // The list stays as it was, and the next action reports whatever is wrong.
    }
    refreshing = false;
  }
  connect(runs);
  return () => {
    open = false;
    connect([]);
  };
}

/** @param {ListEntry[]} runs */
function labels(runs) {
  const width = Math.max(...runs.map((run) => run.session.length));
  return runs.map((run) => {
    const { workflow, usage } = run.valid ? run.dashboard : {};
    const state = !run.valid
      ? "unreadable"
      : isOurs(run) && run.approval?.landed
        ? "landed"
        : (workflow?.state ?? "retained");
    const progress = workflow ? `round ${workflow.round}  $${(usage?.cost_total ?? 0).toFixed(2)}` : "";
    return `${run.session.padEnd(width)}  ${state.padEnd(15)}  ${progress}${isOurs(run) ? `  ${run.title}` : ""}`;
  });
}

/** @param {ListEntry | undefined} run */
function details(run) {
  if (!run) return "No runs yet. /or-start TASK begins one.";
  if (!run.valid) return run.error.message;
  const team = run.roles.map((role) => role.name).join(", ");
  const standing = isOurs(run) ? run.dashboard.workflow.explanation : "Made by pi-tmux-orchestrator: read-only.";
  return `${run.project}\n${team}\n${standing}`;
}

/** Shows the runs, kept current by their brokers, until a key is pressed. @param {Context} ctx @param {string} note @param {string} [selectedId] */
async function pick(ctx, note, selectedId) {
  const place = { cwd: ctx.cwd };
  let runs = await listRuns(place, "--all");
  const position = (/** @type {string | undefined} */ id) =>
    Math.max(
      0,
      runs.findIndex((run) => run.run_id === id),
    );
  /** By the entry, which is a new one whenever the list has been read again. @type {Map<ListEntry, string>} */
  const closings = new Map();
  /** The closing screen of a run that has stopped moving, once it has been fetched. @param {ListEntry | undefined} run */
  function story(run) {
    if (!run || !isOurs(run) || MOVING.includes(run.dashboard.workflow.state)) return details(run);
    if (!closings.has(run)) {
      closings.set(run, details(run));
      const show = (/** @type {import("../../npm/output.js").Outputs["report"]} */ report) => {
        if ("closing" in report) closings.set(run, `${run.project}\n${report.closing}`);
        redraw();
      };
      // The plain details stay, and the next action reports whatever is wrong.
      data(place, ["report", "--brief", ...about(run)]).then(show, () => {});
    }
    return closings.get(run);
  }
  const content = {
    title: "Runs",
    choices: labels(runs),
    selected: position(selectedId),
    keys: Object.keys(ACTIONS),
    hint: HINT,
    describe: (/** @type {number} */ index) => [note, story(runs[index])].filter(Boolean).join("\n\n"),
  };
  let [unfollow, redraw] = [() => {}, () => {}];
  const answer = await panel(ctx, content, {
    opened(shown) {
      redraw = () => shown.tui.requestRender();
      // Rows keep their places, so that a key never acts on a run that has just moved under the cursor.
      unfollow = follow(place, runs, (fresh) => {
        const added = fresh.filter((run) => !runs.some(({ run_id }) => run_id === run.run_id));
        runs = [...runs.map((run) => fresh.find(({ run_id }) => run_id === run.run_id) ?? run), ...added];
        content.choices = labels(runs);
        shown.tui.requestRender();
      });
    },
  }).finally(() => unfollow());
  if (!answer || ctx.mode === "tui") return answer && { key: answer.key, run: runs[answer.index] };
  const key = await choose(
    ctx,
    { title: details(runs[answer.index]) },
    Object.entries(ACTIONS).map(([key, [name]]) => [name, key]),
  );
  return key && { key, run: runs[answer.index] };
}

/** @param {Context} ctx @param {Observers} observers */
export async function overlay(ctx, observers) {
  let picked = await pick(ctx, "");
  while (picked) {
    const { key, run } = picked;
    const [name, action] = ACTIONS[key];
    let note = "";
    try {
      if (action === doctor) await doctor(ctx, observers, run);
      else if (run && isOurs(run)) note = (await action(ctx, observers, run)) ?? "";
      else if (run?.valid && action === status) await status(ctx, observers, run);
      else if (run?.valid) throw new Error("Only its status can be read.");
      if (run?.valid && action === attach) return note;
    } catch (error) {
      note = `Cannot ${name}. ${messageOf(error)}`;
    }
    if (ctx.mode !== "tui") return note;
    picked = await pick(ctx, note, run?.run_id);
  }
}
