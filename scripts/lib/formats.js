// The providers' wire formats: how each spells a conversation and a reply, and what it refuses.

/**
 * @typedef {import("./model.js").Reply} Reply
 * @typedef {{ role: string, content: string, calls?: string[], answers?: string, signed?: boolean }} Turn One
 *   message in a form common to all formats. `calls` and `answers` are tool calls' ids.
 * @typedef {{ name: string, schema: unknown }} Tool
 * @typedef {{ id: string, calls: { id: string, name: string, args: object }[], input: number, output: number }} Parts
 * @typedef {object} Format
 * @property {string} provider Pi's own name for it.
 * @property {string[]} [models] Entries of Pi's catalogue, which stand for a script's models in order.
 * @property {string} path Under which Pi expects the API.
 * @property {(body: any) => Turn[]} turns
 * @property {(body: any) => Tool[]} tools
 * @property {(reply: Reply, parts: Parts) => object[]} events
 * @property {boolean} [signs] Whether a turn with tool calls must come back with its signed thinking.
 */

const SIGNATURE = "c2NyaXB0ZWQ=";
/** @type {(content: any) => string} */
const plain = (content) =>
  Array.isArray(content) ? content.flatMap((part) => part.text ?? []).join("\n") : (content ?? "");

/** @type {Format} */
const completions = {
  provider: "scripted",
  path: "/v1",
  turns: ({ messages }) =>
    messages.map((/** @type {any} */ { role, content, tool_calls, tool_call_id }) => ({
      role,
      content: plain(content),
      calls: tool_calls?.map((/** @type {{ id: string }} */ { id }) => id),
      answers: tool_call_id,
    })),
  tools: ({ tools = [] }) =>
    tools.map((/** @type {any} */ tool) => ({ name: tool.function.name, schema: tool.function.parameters })),
  events({ text, stop }, { calls, input, output }) {
    const tool_calls = calls.map(({ id, name, args }, index) => ({
      index,
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    const delta = { role: "assistant", content: text, tool_calls: calls.length > 0 ? tool_calls : undefined };
    const finish_reason = stop ?? (calls.length > 0 ? "tool_calls" : "stop");
    return [
      { choices: [{ index: 0, delta }] },
      { choices: [{ index: 0, delta: {}, finish_reason }], usage: { prompt_tokens: input, completion_tokens: output } },
    ];
  },
};

/** @type {Format} */
const anthropic = {
  provider: "anthropic",
  models: ["claude-sonnet-5-5", "claude-opus-5-5", "claude-sonnet-5"],
  path: "",
  signs: true,
  turns: ({ system, messages }) => [
    { role: "system", content: plain(system) },
    ...messages.flatMap((/** @type {{ role: string, content: any }} */ { role, content }) => {
      /** @type {(type: string) => any[]} */
      const blocks = (type) => (Array.isArray(content) ? content.filter((block) => block.type === type) : []);
      const results = blocks("tool_result").map((block) => ({
        role: "tool",
        content: plain(block.content),
        answers: block.tool_use_id,
      }));
      const signed = blocks("thinking").some((block) => block.signature === SIGNATURE);
      const own = { role, content: plain(content), calls: blocks("tool_use").map(({ id }) => id), signed };
      return results.length > 0 && !own.content ? results : [...results, own];
    }),
  ],
  tools: ({ tools = [] }) => tools.map((/** @type {any} */ tool) => ({ name: tool.name, schema: tool.input_schema })),
  events({ text, stop }, { id, calls, input, output }) {
    const blocks = [
      [
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking: "Hm." },
        { type: "signature_delta", signature: SIGNATURE },
      ],
      ...(text
        ? [
            [
              { type: "text", text: "" },
              { type: "text_delta", text },
            ],
          ]
        : []),
      ...calls.map(({ id, name, args }) => [
        { type: "tool_use", id, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(args) },
      ]),
    ];
    const stop_reason = stop ?? (calls.length > 0 ? "tool_use" : "end_turn");
    return [
      {
        type: "message_start",
        message: { id, role: "assistant", content: [], usage: { input_tokens: input, output_tokens: 0 } },
      },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: output } },
      { type: "message_stop" },
    ];
  },
};

/** @type {Format} */
const responses = {
  provider: "openai",
  models: ["gpt-6.2-sol", "gpt-6.3-astra", "gpt-6.1-sol"],
  path: "/v1",
  signs: true,
  turns({ instructions, input }) {
    /** @type {Turn[]} */
    const turns = instructions ? [{ role: "system", content: instructions }] : [];
    for (const item of input) {
      const isModels = ["reasoning", "function_call"].includes(item.type) || item.role === "assistant";
      if (!isModels) {
        turns.push({
          role: item.call_id ? "tool" : item.role,
          content: plain(item.output ?? item.content),
          answers: item.call_id,
        });
        continue;
      }
      if (turns.at(-1)?.role !== "assistant") turns.push({ role: "assistant", content: "", calls: [] });
      const turn = turns[turns.length - 1];
      if (item.type === "reasoning") turn.signed = item.encrypted_content === SIGNATURE;
      else if (item.call_id) turn.calls?.push(item.call_id);
      else turn.content += plain(item.content);
    }
    return turns;
  },
  tools: ({ tools = [] }) => tools.map((/** @type {any} */ tool) => ({ name: tool.name, schema: tool.parameters })),
  events({ text, stop }, { id, calls, input, output }) {
    const said = {
      type: "message",
      id: `msg_${id}`,
      role: "assistant",
      status: "completed",
      content: [{ type: "output_text", text, annotations: [] }],
    };
    const items = [
      { type: "reasoning", id: `rs_${id}`, summary: [], encrypted_content: SIGNATURE },
      ...(text ? [said] : []),
      ...calls.map(({ id, name, args }) => ({
        type: "function_call",
        id: `fc_${id}`,
        call_id: id,
        name,
        arguments: JSON.stringify(args),
      })),
    ];
    const usage = { input_tokens: input, output_tokens: output, total_tokens: input + output };
    const ending = stop ? { status: "incomplete", incomplete_details: { reason: stop } } : { status: "completed" };
    return [
      { type: "response.created", response: { id } },
      ...items.flatMap((item, output_index) =>
        ["added", "done"].map((stage) => ({ type: `response.output_item.${stage}`, output_index, item })),
      ),
      { type: `response.${ending.status}`, response: { id, ...ending, output: items, usage } },
    ];
  },
};

/** @type {Format} */
const gemini = {
  provider: "google",
  models: ["gemini-pro-latest", "gemini-flash-latest", "gemini-flash-lite-latest"],
  path: "/v1beta",
  signs: true,
  // A call need not have an id here: its answer goes by name and order.
  turns: ({ systemInstruction, contents }) => [
    { role: "system", content: plain(systemInstruction?.parts) },
    ...contents.flatMap((/** @type {{ role: string, parts: any[] }} */ { role, parts }) => {
      const results = parts.flatMap(({ functionResponse: result }) =>
        result
          ? [{ role: "tool", content: result.response.output ?? result.response.error, answers: result.name }]
          : [],
      );
      const calls = parts.flatMap((part) => part.functionCall?.name ?? []);
      const signed = parts.some((part) => part.thoughtSignature);
      return results.length > 0
        ? results
        : [{ role: role === "model" ? "assistant" : role, content: plain(parts), calls, signed }];
    }),
  ],
  tools: ({ tools = [] }) =>
    tools
      .flatMap((/** @type {any} */ { functionDeclarations }) => functionDeclarations)
      .map((/** @type {any} */ tool) => ({ name: tool.name, schema: tool.parametersJsonSchema })),
  events({ text, stop }, { calls, input, output }) {
    const asked = calls.map(({ name, args }, index) => ({
      functionCall: { name, args },
      thoughtSignature: index === 0 ? SIGNATURE : undefined,
    }));
    const content = { role: "model", parts: [...(text ? [{ text }] : []), ...asked] };
    const usageMetadata = { promptTokenCount: input, candidatesTokenCount: output, totalTokenCount: input + output };
    return [{ candidates: [{ content, finishReason: stop ?? "STOP" }], usageMetadata }];
  },
};

/** @type {Format} */
const codex = { ...responses, provider: "openai-codex", path: "" };

/** Codex takes a WebSocket unless the server refuses one. */
export const FORMATS = { completions, anthropic, responses, gemini, codex, "codex-http": codex };

/**
 * Why the provider would answer 400, if it would: the rules on pairing and signatures that all of them share, and
 * the bounds that llama.cpp's grammars and Gemini cannot take.
 * @param {Format} format @param {Turn[]} turns @param {Tool[]} tools
 */
export function violation(format, turns, tools) {
  /** @type {string[]} */
  let open = [];
  for (const { role, calls = [], answers, signed } of turns) {
    if (role === "tool" && !open.includes(answers ?? "")) return `the result ${answers} answers no call`;
    if (role !== "tool" && open.length > 0) return `the call ${open[0]} has no result`;
    if (calls.length > 0 && format.signs && !signed) return `the call ${calls[0]} has lost its signature`;
    open = role === "tool" ? open.toSpliced(open.indexOf(answers ?? ""), 1) : calls;
  }
  if (open.length > 0 || turns.at(-1)?.role === "assistant") return "the conversation ends with the model's turn";
  const unbounded = tools.find(({ schema }) => /"maxLength":\d{4}|"maxItems":\d{2}/.test(JSON.stringify(schema)));
  return unbounded && `the schema of ${unbounded.name} has too large a bound`;
}
