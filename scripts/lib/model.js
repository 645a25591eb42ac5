// A scripted model: an endpoint on loopback that drives real Pi without an account, in any provider's format.
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { buffer as readBody } from "node:stream/consumers";
import * as zlib from "node:zlib";
import { WebSocketServer } from "ws";
import { FORMATS, violation } from "./formats.js";

export const PROVIDER = FORMATS.completions.provider;

/**
 * @typedef {{ name: string, args: object }} Call
 * @typedef {object} Reply
 * @property {Call[]} [calls]
 * @property {string} [text]
 * @property {string} [stop] The format's own word for why the reply ends.
 * @property {number} [status] Of an error, with its `body` and `headers`.
 * @property {object} [body]
 * @property {Record<string, string>} [headers]
 * @property {{ prompt_tokens: number, completion_tokens: number }} [usage]
 * @typedef {{ model: string, body: any, raw: string, headers: import("node:http").IncomingHttpHeaders,
 *   turns: import("./formats.js").Turn[], tools: import("./formats.js").Tool[], at: number, answeredAt?: number,
 *   overSocket: boolean }} Request
 * @typedef {Reply | ((request: Request) => Reply | Promise<Reply>)} Step
 * @typedef {Record<string, Step[] | Step>} Script Steps by model id: a list is used up in order, one step repeats.
 */

/** @type {(name: string, args: object) => Reply} */
export const call = (name, args) => ({ calls: [{ name, args }] });
/** @type {(text: string) => Reply} */
export const say = (text) => ({ text });
/** @type {(status: number, body?: object, headers?: Record<string, string>) => Reply} */
export const httpError = (status, body, headers) => ({ status, body, headers });
/** @type {(kind: string, fields?: object) => Reply} */
export const report = (kind, fields) => call("orchestrator_report", { kind, summary: `${kind} done`, ...fields });

/** Codex reads the account from its key. */
const claims = { "https://api.openai.com/auth": { chatgpt_account_id: "scripted" } };
const CODEX_KEY = `e30.${btoa(JSON.stringify(claims))}.scripted`;

/**
 * @param {Script} script
 * @param {keyof typeof FORMATS} [formatName]
 * @param {boolean} [isStrict] Whether it refuses what the strictest provider of that format would.
 */
export async function startModel(script, formatName = "completions", isStrict = true) {
  const [format, names] = [FORMATS[formatName], Object.keys(script)];
  /** The id by which Pi knows one of the script's models. @param {string} name */
  const idOf = (name) => format.models?.[names.indexOf(name)] ?? name;
  /** @type {Request[]} */
  const requests = [];
  /** Requests that the script had no step for, or that the provider would have refused. @type {Request[]} */
  const unscripted = [];
  const arrivals = new EventEmitter().setMaxListeners(0);
  /** @param {string} model */
  const requestsOf = (model) => requests.filter((request) => request.model === model);

  /**
   * Plays the next step. It gives the reply, and unless that is an error its events.
   * @param {import("node:http").IncomingMessage} incoming
   * @param {Pick<Request, "body" | "raw" | "at" | "overSocket">} received
   */
  async function play({ url = "", headers }, received) {
    const { body } = received;
    const id = body.model ?? url.match(/models\/([^:]+):/)?.[1];
    const model = names.find((name) => idOf(name) === id) ?? id;
    /** @type {Request} */
    const request = { ...received, model, headers, turns: format.turns(body), tools: format.tools(body) };
    const [steps, refusal] = [script[model], isStrict ? violation(format, request.turns, request.tools) : undefined];
    const step = refusal ? undefined : Array.isArray(steps) ? steps[requestsOf(model).length] : steps;
    const serial = requests.push(request);
    if (!step) unscripted.push(request);
    arrivals.emit("request");
    const reply = typeof step === "function" ? await step(request) : (step ?? { status: 400, text: refusal });
    const { prompt_tokens: input, completion_tokens: output } = reply.usage ?? {
      prompt_tokens: 1000,
      completion_tokens: 20,
    };
    const calls = (reply.calls ?? []).map((call, index) => ({ ...call, id: `call_${serial}_${index}` }));
    const events = reply.status ? [] : format.events(reply, { id: `reply_${serial}`, calls, input, output });
    request.answeredAt = performance.now();
    return { ...reply, body: reply.body ?? { error: { message: reply.text ?? `scripted ${reply.status}` } }, events };
  }

  const server = createServer(async (incoming, response) => {
    const at = performance.now();
    const bytes = await readBody(incoming).catch(() => undefined);
    if (bytes === undefined) return;
    const raw = String(incoming.headers["content-encoding"] === "zstd" ? zlib.zstdDecompressSync(bytes) : bytes);
    const { status, headers, body, events } = await play(incoming, {
      body: JSON.parse(raw),
      raw,
      at,
      overSocket: false,
    });
    response.writeHead(status ?? 200, {
      "content-type": status ? "application/json" : "text/event-stream",
      ...headers,
    });
    const sent = events.map(
      (event) => `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
    );
    response.end(
      status ? JSON.stringify(body) : sent.join("") + (formatName === "completions" ? "data: [DONE]\n\n" : ""),
    );
  });
  const sockets = new WebSocketServer({ server, verifyClient: () => formatName === "codex" });
  sockets.on("connection", (socket, incoming) => {
    /** A request on a socket may hold only what follows the last response. @type {object[]} */
    let conversation = [];
    socket
      .on("error", () => {})
      .on("message", async (bytes) => {
        const [raw, at] = [String(bytes), performance.now()];
        const sent = JSON.parse(raw);
        const input = [...(sent.previous_response_id ? conversation : []), ...sent.input];
        const { status, body, events } = await play(incoming, { body: { ...sent, input }, raw, at, overSocket: true });
        const last = /** @type {{ response?: { output: object[] } } | undefined} */ (events.at(-1));
        conversation = [...input, ...(last?.response?.output ?? [])];
        for (const event of status ? [{ type: "error", status, ...body }] : events) socket.send(JSON.stringify(event));
      });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());

  return {
    provider: format.provider,
    idOf,
    requests,
    unscripted,
    requestsOf,
    /** Resolves with a model's `count`th request once it has arrived. @param {string} model */
    async request(model, count = 1) {
      const signal = AbortSignal.timeout(90_000);
      while (requestsOf(model).length < count) await once(arrivals, "request", { signal });
      return requestsOf(model)[count - 1];
    },
    /** The contents of Pi's `models.json`. Outside Pi's catalogue, a token costs $0.00001 either way. */
    modelsFile(apiKey = format.provider === FORMATS.codex.provider ? CODEX_KEY : "scripted") {
      const cost = { input: 10, output: 10, cacheRead: 0, cacheWrite: 0 };
      const own = { api: "openai-completions", models: names.map((id) => ({ id, cost, contextWindow: 128_000 })) };
      const baseUrl = `http://127.0.0.1:${port}${format.path}`;
      return { providers: { [format.provider]: { baseUrl, apiKey, ...(format.models ? {} : own) } } };
    },
    close() {
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
      server.close();
    },
  };
}
