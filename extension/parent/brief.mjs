// The team cannot read the user's conversation, so the user's own model can write its task from that.
import { buildSessionContext, convertToLlm, serializeConversation } from "../pi-modules.mjs";
import { choose, panel } from "./panel.mjs";

/** @typedef {import("./program.mjs").Context} Context */

const INSTRUCTION = `Write the task for a team of coding agents who can read the repository but not this conversation.
Begin with a one-line title. Then give what must change and why, the decisions and constraints that the user settled on,
the files concerned, and how to tell that it is done. Keep exact names and error messages. Leave out what the user
rejected, and any secret. Add nothing that they did not ask for. Reply with the task alone.`;

/**
 * Gives nothing if the user cancels.
 * @param {Context} ctx @param {NonNullable<Context["model"]>} model @param {string} text
 */
async function write(ctx, model, text) {
  const [cancelled, written] = [new AbortController(), new AbortController()];
  const request = {
    systemPrompt: INSTRUCTION,
    messages: [{ role: /** @type {const} */ ("user"), content: text, timestamp: Date.now() }],
  };
  const waiting = { title: "Writing the brief", text: `${model.id} is reading this conversation.`, hint: "Esc cancel" };
  const shown = panel(ctx, waiting, { signal: written.signal }).then(() => ctx.mode === "tui" && cancelled.abort());
  const reply = await ctx.modelRegistry
    .complete(model, request, { signal: cancelled.signal })
    .finally(() => written.abort());
  await shown;
  if (reply.stopReason === "aborted") return;
  const brief = reply.content
    .flatMap((part) => (part.type === "text" ? [part.text] : []))
    .join("\n")
    .trim();
  if (reply.stopReason !== "error" && brief) return brief;
  throw new Error(
    `Your model wrote no brief, and nothing was started. Try again, or use the task as typed. ${reply.errorMessage ?? ""}`,
  );
}

/**
 * The task: as typed or, if the user likes, written from the conversation. Nothing if they cancel.
 * @param {Context} ctx @param {string} typed
 */
export async function taskOf(ctx, typed) {
  const asTyped = async () => typed || ctx.ui.editor("What should the team do?");
  const { messages } = buildSessionContext(ctx.sessionManager.getEntries(), ctx.sessionManager.getLeafId());
  const { model } = ctx;
  if (!model || !messages.some(({ role }) => role === "user" || role === "compactionSummary")) return asTyped();
  const fromConversation = async () => {
    const conversation = serializeConversation(convertToLlm(messages));
    const brief = await write(
      ctx,
      model,
      `${conversation}\n\n# What the user now asks of the team\n${typed || "What was discussed."}`,
    );
    return brief && ctx.ui.editor("The team's task. Edit it, then submit", brief);
  };
  const chosen = await choose(ctx, { title: "The team cannot see this conversation" }, [
    ["Write the brief from it, with one call to your model", fromConversation],
    [typed ? "Use only what I typed" : "Let me type the task", asTyped],
  ]);
  return chosen?.();
}
