// What we use of the running Pi. These are set once the entry has loaded, so call them only inside functions.

/**
 * @typedef {typeof import("@earendil-works/pi-coding-agent")} Agent
 * @typedef {typeof import("@earendil-works/pi-ai")} Ai
 * @typedef {typeof import("@earendil-works/pi-tui")} Tui
 */

/** @type {Agent["createBashToolDefinition"]} */
export let createBashToolDefinition;
/** @type {Agent["getAgentDir"]} */
export let getAgentDir;
/** @type {Agent["loadProjectContextFiles"]} */
export let loadProjectContextFiles;
/** @type {Agent["convertToLlm"]} */
export let convertToLlm;
/** @type {Agent["serializeConversation"]} */
export let serializeConversation;
/** @type {Agent["buildSessionContext"]} */
export let buildSessionContext;
/** @type {Agent["truncateHead"]} */
export let truncateHead;
/** @type {string} */
export let VERSION;
/** @type {Ai["isContextOverflow"]} */
export let isContextOverflow;
/** @type {Ai["isRetryableAssistantError"]} */
export let isRetryableAssistantError;
/** @type {Ai["getSupportedThinkingLevels"]} */
export let getSupportedThinkingLevels;
/** @type {Tui["matchesKey"]} */
export let matchesKey;
/** @type {Tui["truncateToWidth"]} */
export let truncateToWidth;
/** @type {Tui["visibleWidth"]} */
export let visibleWidth;
/** @type {Tui["wrapTextWithAnsi"]} */
export let wrapTextWithAnsi;

/** @param {Agent} agent @param {Ai} ai @param {Tui} tui */
export function provide(agent, ai, tui) {
  ({ createBashToolDefinition, getAgentDir, loadProjectContextFiles, truncateHead, VERSION } = agent);
  ({ buildSessionContext, convertToLlm, serializeConversation } = agent);
  ({ getSupportedThinkingLevels, isContextOverflow, isRetryableAssistantError } = ai);
  ({ matchesKey, truncateToWidth, visibleWidth, wrapTextWithAnsi } = tui);
}
