// What a request holds: always the task, the operator's messages and the assignment, then that assignment's turns.

/** @typedef {import("@earendil-works/pi-coding-agent").ContextEvent["messages"][number]} Message */

export const ASSIGNMENT = "assignment";
export const NOTE = "operator";
export const QUESTION = "question";
export const NUDGE = "orchestrator";

/** @param {{ content?: unknown }} message */
export function textOf({ content }) {
  if (!Array.isArray(content)) return String(content ?? "");
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

/** What one of our messages carries, in a request or in the session. @param {object} item */
const ours = (item) => /** @type {{ customType?: string, details?: { key: unknown, text: string } }} */ (item);

/** The key of `item`, if it is our message of this type. @param {object} item @param {string} type */
export const keyOf = (item, type) => (ours(item).customType === type ? ours(item).details?.key : undefined);

/** @param {string} content @returns {Message} */
const fixed = (content) => ({ role: "user", content, timestamp: 0 });

/**
 * What the pane shows of our messages is made safe for a terminal; the model gets them as they are.
 * @param {Message} message
 */
function exact(message) {
  const { customType, details } = ours(message);
  return details && [ASSIGNMENT, NOTE, QUESTION].includes(customType ?? "") ? fixed(details.text) : message;
}

/**
 * Builds from what the link holds, so neither compaction nor a new session can lose the task.
 * @param {Message[]} messages
 * @param {import("./link.mjs").Link} link
 */
export function arrange(messages, { task, notes, inHand: active, settings }) {
  const start = messages.findLastIndex((message) => keyOf(message, ASSIGNMENT));
  const kept = settings.retain ? messages : messages.slice(Math.max(start, 0));
  /** @param {import("./link.mjs").Note} note */
  const isShown = (note) =>
    kept.some(
      (message) =>
        keyOf(message, NOTE) === note.seq ||
        (note.typed && message.role === "user" && note.text.endsWith(`\n${textOf(message)}`)),
    );
  const missing = notes.filter((note) => !note.held && !isShown(note)).map((note) => note.text);
  if (active && !kept.some((message) => keyOf(message, ASSIGNMENT) === active.assignment)) missing.push(active.text);
  return [task, ...missing].map(fixed).concat(kept.map(exact));
}
