// A worker's line to the broker, and all that it has been told. It belongs to the process, not to one load
// of the extension, so /reload and /new lose nothing.
import { readFileSync, rmSync } from "node:fs";
import { core } from "../../npm/index.js";
import { Connection, wellFormedJson } from "../connection.mjs";

/**
 * @typedef {{ socket: string, token: string, role: string, kind: string, generation: number, retain: boolean,
 *   declinesDialogs: boolean, roots: string[], calls: string | null,
 *   secrets: string[], shell: object | null, scratch: string, worktree: import("./worktree.mjs").Worktree | null }} Bootstrap
 * @typedef {{ assignment: string, delivery: string, kind: string, text: string, wake: number,
 *   nudge: string | null }} WorkOrder
 * @typedef {{ id: string, text: string }} Inquiry
 * @typedef {{ seq: number, text: string, delivery: string, typed: boolean, held?: boolean }} Note
 * @typedef {{ refusal: { code: string, message: string, hint: string } | null, advice: string | null,
 *   relay: boolean }} Answer
 * @typedef {{ type: "refused", error: { code: string, message: string, hint: string } }
 *   | ({ type: "answer", seq: number } & Answer) | { type: "abort" } | { type: "task" | "part", text: string }
 *   | ({ type: "note" } & Note) | ({ type: "inquiry" } & Inquiry) | { type: "duty", duty: WorkOrder | null }} FromBroker
 * @typedef {{ changed: () => void, abort: () => void }} Driver
 */

const KEY = Symbol.for("pi-tmux-agents.worker");
/** How long Pi may be without the extension, as when a reload fails, before the worker ends itself. */
const UNGUARDED_MS = 15_000;

/** @param {string} why @returns {never} */
function quit(why) {
  console.error(`pi-tmux-agents: ${why}`);
  process.exit(1);
}

export class Link {
  task = "";
  /** @type {Note[]} */
  notes = [];
  /** What the broker wants done. @type {WorkOrder | null} */
  order = null;
  /** The order that the model was last set to, until it reports. @type {WorkOrder | null} */
  active = null;
  /** A person's latest question. @type {Inquiry & { taken?: boolean } | null} */
  inquiry = null;
  /** The id of the question that this turn answers. @type {string | null} */
  answering = null;
  /** Whether this turn has given its report or asked its question. */
  finished = false;
  /** The latest message that the model has been shown. */
  seen = 0;
  /** The tools that Pi would offer by itself. @type {string[]} */
  usersTools = [];
  /** Those that we chose last. @type {string[]} */
  offeredTools = [];
  /** For the model, with its next tool result. @type {string | null} */
  advice = null;
  /** @type {string | null} */
  acknowledged = null;
  /** @type {string | null} */
  #holding = null;
  /** @type {{ frame: Uint8Array, seq: number, resolve: (answer: Answer) => void }[]} */
  #outbox = [];
  #seq = 0;
  /** The start of an assignment that comes in several frames. */
  #parts = "";
  /** @type {Connection<FromBroker> | undefined} */
  #connection;
  /** @type {Driver | undefined} */
  #driver;
  /** @type {NodeJS.Timeout | undefined} */
  #watchdog;
  #token;
  #model = {};

  /** The bootstrap file is read once and removed, so no shell command can find the token. */
  static ofProcess() {
    const shared = /** @type {{ [KEY]?: Link }} */ (globalThis);
    if (shared[KEY]) return shared[KEY];
    const path = process.env.PI_TMUX_AGENTS_BOOTSTRAP;
    if (!path) throw new Error("This extension is for the workers that pi-tmux-agents starts; do not load it by hand.");
    delete process.env.PI_TMUX_AGENTS_BOOTSTRAP;
    shared[KEY] = new Link(JSON.parse(readFileSync(path, "utf8")));
    rmSync(path);
    return shared[KEY];
  }

  /** @param {Bootstrap} bootstrap */
  constructor({ token, ...settings }) {
    this.#token = token;
    this.settings = settings;
  }

  /** The order that this turn is for. An answer is for none, so it is read-only and cannot report. */
  get inHand() {
    return this.answering ? null : this.active;
  }

  /** @param {Driver} driver @param {object} model The greeting's facts about Pi's model. */
  attach(driver, model) {
    clearTimeout(this.#watchdog);
    this.#driver = driver;
    this.#model = model;
    const { socket, role, generation } = this.settings;
    this.#connection ??= new Connection(socket, this.#token, {
      peer: () => ({ as: "worker", role, generation, greeting: { holding: this.#holding, ...this.#model } }),
      opened: () => this.#sendFirst(),
      message: (message) => this.#receive(message),
    });
  }

  detach() {
    this.#driver = undefined;
    this.#watchdog = setTimeout(() => quit("the worker extension did not load again."), UNGUARDED_MS).unref();
  }

  /**
   * Requests go one at a time, and again after a reconnect; the broker applies each once.
   * @param {object} request
   * @returns {Promise<Answer>}
   */
  async request(request) {
    const seq = this.#seq + 1;
    const frame = core.encodeFrame(wellFormedJson({ type: "request", seq, request }));
    this.#seq = seq;
    return new Promise((resolve) => {
      if (this.#outbox.push({ frame, seq, resolve }) === 1) this.#sendFirst();
    });
  }

  /** @param {{ provider: string, model: string }} model */
  switchModel(model) {
    this.#model = { ...this.#model, model };
    void this.request({ do: "switch", model });
  }

  /** @param {string} activity */
  progress(activity) {
    this.#connection?.write(core.encodeFrame(JSON.stringify({ type: "progress", activity })));
  }

  #sendFirst() {
    if (this.#outbox.length > 0) this.#connection?.write(this.#outbox[0].frame);
  }

  /** @param {FromBroker} message */
  #receive(message) {
    switch (message.type) {
      case "refused":
        // The broker has not yet noticed that our last connection closed.
        if (message.error.code === "duplicate_connection") return;
        return quit(`${message.error.message} ${message.error.hint}`);
      case "answer":
        if (this.#outbox[0]?.seq !== message.seq) return;
        this.advice = message.advice ?? this.advice;
        this.#outbox.shift()?.resolve(message);
        return this.#sendFirst();
      case "abort":
        return this.#driver?.abort();
      case "task":
        this.task = message.text;
        this.#parts = "";
        return;
      case "part":
        this.#parts += message.text;
        return;
      case "note":
        if (message.seq > (this.notes.at(-1)?.seq ?? 0)) this.notes.push({ ...message, held: true });
        break;
      case "inquiry":
        if (message.id !== this.inquiry?.id) this.inquiry = message;
        break;
      case "duty":
        this.order = message.duty && { ...message.duty, text: this.#parts + message.duty.text };
        this.#parts = "";
        if (message.duty && message.duty.delivery !== this.#holding) void this.#acknowledge(message.duty.delivery);
    }
    this.#driver?.changed();
  }

  /** @param {string} delivery */
  async #acknowledge(delivery) {
    this.#holding = delivery;
    if ((await this.request({ do: "acknowledge", delivery })).refusal) return;
    this.acknowledged = delivery;
    this.#driver?.changed();
  }
}
