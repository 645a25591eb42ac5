// A worker's tools: the addon chooses them, refuses the others at call time, and bounds their results.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { core } from "../../npm/index.js";
import { wellFormedJson } from "../connection.mjs";
import { registerShell } from "../shell.mjs";
import { textOf } from "./context.mjs";
import { keepToWorktree } from "./worktree.mjs";

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {import("./link.mjs").Link} link
 * @param {() => void} releaseNotes
 * @returns {() => void} Offers the tools of the link's active assignment.
 */
export function guardTools(pi, link, releaseNotes) {
  const { role, shell, scratch, worktree } = link.settings;
  if (shell) registerShell(pi, shell);
  if (worktree) keepToWorktree(pi, worktree);

  /** @type {string | undefined} */
  let registeredKind;
  /** @param {string} kind */
  function registerReport(kind) {
    if (kind === registeredKind) return;
    registeredKind = kind;
    pi.registerTool({
      ...core.reportTool(kind),
      label: "report",
      executionMode: "sequential",
      // Ahead of Pi's own validation, whose errors do not name the limit.
      prepareArguments: (report) => core.validateReport(kind, wellFormedJson(report)),
      async execute(_id, validated) {
        const report = /** @type {{ summary?: string, verdict?: string, question?: string }} */ (validated);
        const { refusal } = await link.request({
          do: "report",
          assignment: link.active?.assignment,
          seen: link.seen,
          report,
        });
        if (refusal) {
          releaseNotes();
          throw new Error(`${refusal.message} ${refusal.hint}`);
        }
        link.finished = true;
        if (!report.question) link.active = null;
        const text = report.question ? `Asked: ${report.question}` : `Reported: ${report.verdict ?? report.summary}`;
        return { content: [{ type: "text", text }], details: {}, terminate: true };
      },
    });
  }
  registerReport(link.active?.kind ?? link.settings.kind);

  pi.on("tool_call", ({ toolName }) => {
    const reason = core.toolRefusal(role, link.active?.kind, toolName);
    return reason ? { block: true, reason, terminate: link.finished } : undefined;
  });

  pi.on("tool_result", (event) => {
    const { toolName } = event;
    const { offset } = /** @type {{ offset?: number }} */ (event.input);
    const details = /** @type {{ fullOutputPath?: string } | undefined} */ (event.details);
    const text = textOf(event);
    let { content } = event;
    if (core.isOversized(toolName, text)) {
      let whole = details?.fullOutputPath;
      if (!whole && core.needsFullOutput(toolName)) {
        whole = join(scratch, `output-${randomUUID().slice(0, 8)}.log`);
        writeFileSync(whole, text, { mode: 0o600 });
      }
      content = [{ type: "text", text: core.cutResult(toolName, text, Math.max(offset ?? 1, 1), whole) }];
    }
    if (link.advice) content = [...content, { type: "text", text: link.advice }];
    link.advice = null;
    return content === event.content ? undefined : { content };
  });

  return () => {
    link.usersTools ??= pi.getActiveTools();
    if (link.active) registerReport(link.active.kind);
    pi.setActiveTools(core.activeTools(role, link.active?.kind, link.usersTools));
  };
}
