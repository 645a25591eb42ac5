// Sends plain Pi back to work when its change does not pass `check`, in a project that asks for that.
import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { core, executable } from "../../npm/index.js";
import { messageOf } from "./program.mjs";

const NAME = "pi-tmux-agents-check";

/**
 * The time-out in seconds, if `init --stop-hook pi` was given for the project that holds `folder`.
 * @param {string} folder
 * @returns {number | undefined}
 */
function configuredSeconds(folder) {
  const file = join(folder, ".pi/settings.json");
  try {
    const seconds = JSON.parse(readFileSync(file, "utf8").trimStart()).piTmuxAgents?.stopHook?.timeout;
    if (seconds > 0) return seconds;
  } catch {
    // Most folders have no such file, and Pi itself reports one that it cannot read.
  }
  const isTop = existsSync(join(folder, ".git")) || dirname(folder) === folder;
  return isTop ? undefined : configuredSeconds(dirname(folder));
}

/**
 * The message that sends Pi back, if any. The executable counts the tries.
 * @param {import("./program.mjs").Context} ctx
 * @param {number} seconds
 * @param {AbortSignal} signal
 * @returns {Promise<string | undefined>}
 */
const ask = (ctx, seconds, signal) =>
  new Promise((resolve, reject) => {
    const options = { cwd: ctx.cwd, signal, timeout: Math.min(Math.ceil(seconds * 1000), 2 ** 31 - 1) };
    const child = execFile(executable, ["check", "--stop-hook"], options, (error, stdout, stderr) => {
      if (!error) resolve(JSON.parse(stdout).reason);
      else reject(new Error(error.killed ? `It had not finished after ${seconds} s.` : stderr.trim() || error.message));
    });
    const event = {
      hook_event_name: "agent_before_settle",
      session_id: ctx.sessionManager.getSessionId(),
      cwd: ctx.cwd,
      project_trusted: ctx.isProjectTrusted(),
    };
    child.stdin?.on("error", () => {}).end(JSON.stringify(event));
  });

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export function registerStopHook(pi) {
  const closing = new AbortController();
  /** As it was before the model could edit the settings. @type {number | undefined} */
  let atStart;
  pi.on("session_start", (_event, ctx) => {
    atStart = configuredSeconds(ctx.cwd);
  });
  pi.on("session_shutdown", () => closing.abort());
  pi.on("agent_before_settle", async (event, ctx) => {
    if (event.outcome !== "completed" || event.continue) return;
    const seconds = configuredSeconds(ctx.cwd) ?? atStart;
    if (!seconds) return;
    const signal = AbortSignal.any([closing.signal, ...(ctx.signal ? [ctx.signal] : [])]);
    ctx.ui.setStatus(NAME, "checking the change");
    try {
      const content = await ask(ctx, seconds, signal);
      if (!content) return;
      /** @type {(typeof event.entries)[number]} */
      const entry = { type: "custom_message", customType: NAME, content, display: true };
      return { entries: [...event.entries, entry], continue: true };
    } catch (error) {
      if (signal.aborted) return;
      const warning = core.printable(`The change was not checked.\n${messageOf(error)}`);
      if (ctx.hasUI) ctx.ui.notify(warning, "warning");
      else console.error(warning);
    } finally {
      if (!closing.signal.aborted) ctx.ui.setStatus(NAME, undefined);
    }
  });
}
