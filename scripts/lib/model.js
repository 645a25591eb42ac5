// A scripted model: an OpenAI-style endpoint on loopback that drives real Pi without an account.
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text as readBody } from "node:stream/consumers";

export const PROVIDER = "scripted";

/**
 * @typedef {{ name: string, args: object }} Call
 * @typedef {{ calls?: Call[], text?: string, status?: number, usage?: object }} Reply
 * @typedef {{ model: string, body: any, raw: string, headers: import("node:http").IncomingHttpHeaders,
 *   at: number, answeredAt?: number }} Request
 * @typedef {Reply | ((request: Request) => Reply | Promise<Reply>)} Step
 * @typedef {Record<string, Step[] | Step>} Script Steps by model id: a list is used up in order, one step repeats.
 */

/** @type {(name: string, args: object) => Reply} */
export const call = (name, args) => ({ calls: [{ name, args }] });
/** @type {(text: string) => Reply} */
export const say = (text) => ({ text });
/** @type {(status: number) => Reply} */
export const httpError = (status) => ({ status });
/** @type {(kind: string, fields?: object) => Reply} */
export const report = (kind, fields) => call("orchestrator_report", { kind, summary: `${kind} done`, ...fields });

/** @param {Script} script */
export async function startModel(script) {
  /** @type {Request[]} */
  const requests = [];
  /** Requests that the script had no step for. @type {Request[]} */
  const unscripted = [];
  const arrivals = new EventEmitter().setMaxListeners(0);
  /** @param {string} model */
  const requestsOf = (model) => requests.filter((request) => request.model === model);

  const server = createServer(async (incoming, response) => {
    const at = performance.now();
    const raw = await readBody(incoming).catch(() => undefined);
    if (raw === undefined) return;
    const body = JSON.parse(raw);
    /** @type {Request} */
    const request = { model: body.model, body, raw, headers: incoming.headers, at };
    const steps = script[request.model];
    const step = Array.isArray(steps) ? steps[requestsOf(request.model).length] : steps;
    const serial = requests.push(request);
    if (!step) unscripted.push(request);
    arrivals.emit("request");
    answer(response, typeof step === "function" ? await step(request) : (step ?? httpError(400)), serial);
    request.answeredAt = performance.now();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());

  return {
    requests,
    unscripted,
    requestsOf,
    /** Resolves with a model's `count`th request once it has arrived. @param {string} model */
    async request(model, count = 1) {
      const signal = AbortSignal.timeout(90_000);
      while (requestsOf(model).length < count) await once(arrivals, "request", { signal });
      return requestsOf(model)[count - 1];
    },
    /** The contents of Pi's `models.json`: a token costs $0.00001 either way. */
    modelsFile(apiKey = "scripted") {
      const cost = { input: 10, output: 10, cacheRead: 0, cacheWrite: 0 };
      const models = Object.keys(script).map((id) => ({ id, cost, contextWindow: 128_000 }));
      const baseUrl = `http://127.0.0.1:${port}/v1`;
      return { providers: { [PROVIDER]: { api: "openai-completions", baseUrl, apiKey, models } } };
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/**
 * @param {import("node:http").ServerResponse} response
 * @param {Reply} reply
 * @param {number} serial
 */
function answer(response, reply, serial) {
  if (reply.status) {
    response.writeHead(reply.status, { "content-type": "application/json" });
    response.end(JSON.stringify({ error: { message: reply.text ?? `scripted ${reply.status}` } }));
    return;
  }
  const tool_calls = reply.calls?.map(({ name, args }, index) => ({
    index,
    id: `call_${serial}_${index}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const usage = reply.usage ?? { prompt_tokens: 1000, completion_tokens: 20 };
  const chunks = [
    { choices: [{ index: 0, delta: { role: "assistant", content: reply.text, tool_calls } }] },
    { choices: [{ index: 0, delta: {}, finish_reason: tool_calls ? "tool_calls" : "stop" }], usage },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`);
}
