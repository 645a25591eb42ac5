// A worker's tools: the addon chooses them, refuses the others at call time, and bounds their results.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { core } from "../../npm/index.js";
import { wellFormedJson } from "../connection.mjs";
import { readingRefusal } from "../paths.mjs";
import { registerShell } from "../shell.mjs";
import { announceCalls } from "./calls.mjs";
import { textOf } from "./context.mjs";
import { keepToWorktree } from "./worktree.mjs";

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {import("./link.mjs").Link} link
 * @param {() => void} releaseNotes
 * @returns {(ctx: import("@earendil-works/pi-coding-agent").ExtensionContext) => void} Offers the tools of the link's active assignment.
 */
export function guardTools(pi, link, releaseNotes) {
  const { role, secrets, shell, scratch, worktree, roots, calls } = link.settings;
  if (shell) registerShell(pi, shell, core.shellPlaceSchema(role));
  if (worktree) keepToWorktree(pi, worktree);

  /** @type {string | undefined} */
  let registered;
  /** @param {string} kind @param {string} [api] */
  function registerReport(kind, api) {
    // Codex may take every field for required, unless the optional ones are sent as nullable.
    const nullable = api === "openai-codex-responses";
    if (registered === `${kind} ${nullable}`) return;
    registered = `${kind} ${nullable}`;
    pi.registerTool({
      ...core.reportTool(kind),
      parameters: core.offeredReportSchema(kind),
      constrainedSampling: nullable && { type: "json_schema", strict: "prefer" },
      label: "report",
      executionMode: "sequential",
      // Ahead of Pi's own validation, whose errors do not name the limit.
      prepareArguments: (report) =>
        core.validateReport(kind, core.normaliseReport(role, kind, wellFormedJson(report), roots)),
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

  pi.on("tool_call", (call, { cwd }) => {
    const kind = link.inHand?.kind;
    const isReadOnly = core.toolRefusal(role, kind, "bash") !== null;
    const reason = core.toolRefusal(role, kind, call.toolName) ?? (isReadOnly && readingRefusal(call, cwd, secrets));
    return reason ? { block: true, reason, terminate: link.finished } : undefined;
  });
  if (calls) announceCalls(pi, link, calls);

  pi.on("tool_result", (event) => {
    // A script's own calls go to the script, not to the model. Given a cut file, it would write that back.
    if (event.parentToolCallId) return;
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
    const denial =
      worktree?.confined && core.mayWrite(toolName) && core.denialNotice(text, worktree.origin, worktree.root);
    if (denial) content = [...content, { type: "text", text: denial }];
    if (link.advice) content = [...content, { type: "text", text: link.advice }];
    link.advice = null;
    return content === event.content ? undefined : { content };
  });

  return (ctx) => {
    // Pi drops these along with its own tools, which we start it without.
    const configured = (pi.getSettings().defaultTools ?? []).flatMap((name) => name.match(/^\+?(\w.*)/)?.[1] ?? []);
    // What is active and not by our choice has come since, as an MCP server's tools do once it connects.
    const added = pi.getActiveTools().filter((name) => !link.offeredTools.includes(name));
    link.usersTools = [...new Set([...link.usersTools, ...configured, ...added])];
    if (link.active) registerReport(link.active.kind, ctx.model?.api);
    link.offeredTools = core.activeTools(role, link.inHand?.kind, link.usersTools);
    pi.setActiveTools(link.offeredTools);
  };
}
