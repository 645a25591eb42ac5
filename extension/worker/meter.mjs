// No model call without a permit from the broker, and every call's usage reported as the provider gave it.

/** A sign of life is worth a frame only when it is of a new sort, or after this long. */
const PROGRESS_MS = 2000;
const UNSENDABLE = {
  toJSON() {
    throw new Error("Request was aborted");
  },
};

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {import("./link.mjs").Link} link
 * @param {import("./trouble.mjs").Trouble} trouble
 * @returns {{ compacting: boolean }} Whether Pi is compacting.
 */
export function meterCalls(pi, link, trouble) {
  const state = { compacting: false };
  let permitted = true;

  // This hook, unlike the others, fires for retries and for compaction too.
  pi.on("before_provider_headers", async (_event, ctx) => {
    permitted = false;
    // Pi goes on after a report that came in a batch with other calls, and retries some errors that cannot pass.
    if ((link.finished || trouble.isFinal) && !state.compacting) return ctx.abort();
    const { inHand: active, order } = link;
    const assignment = state.compacting ? null : (active?.assignment ?? null);
    const { refusal } = await link.request({ do: "permit", assignment });
    // A wake that finds the model at work needs no turn of its own.
    if (!refusal && assignment && link.active && order?.delivery === active?.delivery) link.active = order;
    permitted = !refusal;
    // An exception here would be swallowed, and the request sent.
    if (refusal) ctx.abort();
  });
  // On a socket that is already open, Pi sends without looking at the abort. It cannot send what it cannot spell.
  pi.on("before_provider_request", () => (permitted ? undefined : UNSENDABLE));
  pi.on("model_select", ({ model }) => link.switchModel({ provider: model.provider, model: model.id }));
  pi.on("cache_warming_decision", () => ({ action: "stop" }));

  /** @param {import("@earendil-works/pi-ai").Usage} reported @param {number} [window] Left out for a call outside the conversation. */
  function spend(reported, window = 0) {
    const count = (/** @type {unknown} */ value) => Math.max(Math.round(Number(value) || 0), 0);
    const tokens = [reported.input, reported.output, reported.cacheRead, reported.cacheWrite].map(count);
    const total = tokens.reduce((sum, each) => sum + each);
    if (total === 0) return;
    const usage = {
      input_tokens: tokens[0],
      output_tokens: tokens[1],
      cache_read_tokens: tokens[2],
      cache_write_tokens: tokens[3],
      reasoning_tokens: reported.reasoning === undefined ? null : count(reported.reasoning),
      cost_total: Number(reported.cost?.total) || 0,
      context_tokens: window ? total : 0,
      context_window: count(window),
    };
    void link.request({ do: "spend", usage });
  }
  pi.on("message_end", ({ message }, ctx) => {
    if (message.role === "assistant") spend(message.usage, ctx.model?.contextWindow);
  });
  pi.on("session_before_compact", ({ reason }) => {
    // Turns that the next assignment will prune are not worth a summary.
    if (reason !== "manual" && !link.active && !link.answering && !link.settings.retain) return { cancel: true };
    state.compacting = true;
  });
  pi.on("session_compact", ({ compactionEntry }) => {
    state.compacting = false;
    if (compactionEntry.usage) spend(compactionEntry.usage);
  });
  pi.on("session_compact_failed", () => {
    state.compacting = false;
  });

  let latest = { activity: "", at: 0 };
  /** @param {string} activity */
  const showing = (activity) => () => {
    if (activity === latest.activity && Date.now() - latest.at < PROGRESS_MS) return;
    latest = { activity, at: Date.now() };
    link.progress(activity);
  };
  pi.on("message_update", showing("streaming"));
  pi.on("tool_execution_start", showing("tool"));
  pi.on("tool_execution_update", showing("tool"));
  return state;
}
