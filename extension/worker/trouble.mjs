// What ends a turn against the model's will: a call that failed, or calls that go round in circles.
import { core } from "../../npm/index.js";
import { wellFormedJson } from "../connection.mjs";
import { isContextOverflow, isRetryableAssistantError } from "../pi-modules.mjs";
import { lookAtFiles } from "./calls.mjs";
import { textOf } from "./context.mjs";

const EVENT_CHARACTERS = 2000;

/**
 * @typedef {object} Trouble
 * @property {{ ending: object, words: string } | undefined} latest How the turn ends if nothing more happens.
 * @property {boolean} isFinal Whether another call would be wasted.
 */

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {(text: string) => void} nudge Tells the model something before its next call.
 * @returns {Trouble & { reset: () => void }}
 */
export function watchForTrouble(pi, nudge) {
  /** When each call of this turn began, and then how long it took. @type {Map<string, number>} */
  const millis = new Map();
  let loops = new core.LoopWatch();
  const unanswered = () => ({ status: /** @type {number | null} */ (null), headers: "", event: "" });
  let response = unanswered();
  /** @type {ReturnType<typeof watchForTrouble>} */
  const trouble = {
    latest: undefined,
    isFinal: false,
    reset() {
      Object.assign(trouble, { latest: undefined, isFinal: false });
      loops = new core.LoopWatch();
    },
  };

  pi.on("after_provider_response", ({ status, headers }) => {
    const aboutLimits = Object.entries(headers).filter(([name]) => /^retry-after$|unified-(status|reset)$/i.test(name));
    response = {
      ...response,
      status,
      headers: status < 400 ? "" : aboutLimits.map((header) => header.join(": ")).join("\n"),
    };
  });
  pi.on("provider_stream_event", ({ data }) => {
    const event = /** @type {{ type?: string, response?: { error?: object } } | null} */ (data);
    if (event?.type !== "error" && event?.type !== "response.failed") return;
    response.event = JSON.stringify(event.response?.error ?? event).slice(0, EVENT_CHARACTERS);
  });
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    // The next call may fail before it is sent, as when a sign-in cannot be renewed.
    const { status, ...seen } = response;
    response = unanswered();
    if (trouble.isFinal) return;
    trouble.latest = undefined;
    if (message.stopReason !== "error") return;
    const [words, stop] = [core.lastWords(message.errorMessage ?? ""), message.rawStopReason ?? ""];
    const signs = {
      ...seen,
      stop,
      retryable: isRetryableAssistantError(message),
      overflow: isContextOverflow(message),
    };
    trouble.latest = { ending: { how: "failed", status, signs }, words };
    trouble.isFinal = !core.isWorthRetrying(status, words, wellFormedJson(signs), Date.now());
  });
  pi.on("tool_execution_start", ({ toolCallId }) => void millis.set(toolCallId, performance.now()));
  pi.on("tool_execution_end", ({ toolCallId }) => {
    millis.set(toolCallId, performance.now() - (millis.get(toolCallId) ?? performance.now()));
  });
  pi.on("turn_end", async ({ message, toolResults }) => {
    if (message.role !== "assistant" || toolResults.length === 0) return;
    const asked = message.content.flatMap((part) => (part.type === "toolCall" ? [part] : []));
    const calls = toolResults.map((result) => ({
      tool: result.toolName,
      arguments: JSON.stringify(asked.find(({ id }) => id === result.toolCallId)?.arguments ?? {}),
      result: textOf(result),
      failed: result.isError,
      millis: millis.get(result.toolCallId) ?? 0,
    }));
    millis.clear();
    const byResults = loops.observe(wellFormedJson(calls));
    const tree = byResults.isStale && (await lookAtFiles());
    const advice = tree ? loops.seeFiles(tree) : byResults;
    if (advice.nudge) nudge(advice.nudge);
    if (!advice.stop) return;
    const words = calls
      .map((call) => `${call.tool} ${call.arguments.slice(0, 300)}\n${call.result.slice(0, 500)}`)
      .join("\n");
    Object.assign(trouble, { latest: { ending: { how: "looping" }, words: core.lastWords(words) }, isFinal: true });
  });
  return trouble;
}
