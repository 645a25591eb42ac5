// Loaded into the Pi that plays a standing agent. It supplies the read-only shell, and it reports to the
// parent itself, so that the one ACK and the one FINAL do not depend on a model following instructions.
import { cli } from "../cli.mjs";
import { readingRefusal } from "../paths.mjs";
import { registerShell } from "../shell.mjs";

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function standingAgent(pi) {
  const { PI_TMUX_AGENTS_STANDING: settings, PI_TMUX_AGENTS_RUN: folder } = process.env;
  if (!settings || !folder) throw new Error("Only pi-tmux-agents starts a standing agent.");
  /** @type {{ policy: { checkout: string, secrets: { files: string[] } }, echo: [string, object] | null, reports: boolean }} */
  const { policy, echo, reports } = JSON.parse(settings);
  registerShell(pi, policy);
  pi.on("tool_call", (call, { cwd }) => {
    const reason = readingRefusal(call, cwd, policy.secrets.files);
    return reason ? { block: true, reason } : undefined;
  });
  if (echo) serveDispatcher(pi, echo);
  if (reports) reportToParent(pi, folder);
}

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {[string, object]} echo
 */
function serveDispatcher(pi, echo) {
  const dispatcher = process.ppid;
  pi.on("session_start", () => {
    pi.appendEntry(...echo);
    // Once the dispatcher is killed, nobody can take the answer.
    setInterval(() => process.ppid === dispatcher || process.kill(process.pid, "SIGTERM"), 500).unref();
  });
}

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {string} folder
 */
function reportToParent(pi, folder) {
  /** Gives the reason if it failed. A repeat of either kind is dropped by the executable. */
  const send = (/** @type {string} */ kind, input = "") =>
    cli(["_peer", folder, kind], { cwd: folder, input }).then(({ error }) => error?.message, String);

  pi.on("input", async (_event, ctx) => {
    const failure = await send("PEER_ACK");
    if (!failure) return { action: "continue" };
    ctx.ui.notify(`ACK_FAILED: ${failure} No work was started.`, "error");
    return { action: "handled" };
  });

  let lastWords = "";
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    const text = message.content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
    const answered = message.stopReason === "stop" && text.trim();
    const cause = message.errorMessage ?? `the model stopped (${message.stopReason}) without a whole answer`;
    lastWords = answered ? text : `FAILED: ${cause}\n${text}`;
  });

  pi.on("agent_settled", async ({ aborted }, ctx) => {
    // Whoever pressed Escape in this window may yet let the agent go on.
    if (aborted) return;
    const failure = await send("PEER_FINAL", lastWords);
    if (failure) ctx.ui.notify(`FINAL_FAILED: ${failure}`, "error");
  });
}
