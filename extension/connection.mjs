// A connection to a run's broker that comes back by itself when the broker does.
import { connect } from "node:net";
import { core } from "../npm/index.js";

const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;

/** JSON text that is valid Unicode: a model can emit half of a surrogate pair. @param {unknown} value */
export const wellFormedJson = (value) =>
  JSON.stringify(value, (_, field) => (typeof field === "string" ? field.toWellFormed() : field));

/**
 * @template Message What the broker sends to this kind of peer.
 * @typedef {object} Listener
 * @property {() => object} peer Who is connecting, asked anew for each connection.
 * @property {(message: Message) => void} message
 * @property {() => void} [opened]
 * @property {() => void} [lost] After each connection or attempt that ends.
 */

/** @template Message */
export class Connection {
  /** @type {import("node:net").Socket | undefined} */
  #socket;
  /** @type {NodeJS.Timeout | undefined} */
  #retry;
  #pause = FIRST_PAUSE_MS;
  #closed = false;

  /** @param {string} path @param {string} token @param {Listener<Message>} listener */
  constructor(path, token, listener) {
    const open = () => {
      const decoder = new core.FrameDecoder();
      const socket = connect(path, () => {
        this.#socket = socket;
        socket.write(core.encodeHello(wellFormedJson(listener.peer()), token));
        listener.opened?.();
      });
      socket.unref().on("error", () => {});
      socket.on("data", (/** @type {Buffer} */ bytes) => {
        /** @type {string[]} */
        let messages = [];
        try {
          messages = decoder.push(bytes);
        } catch {
          socket.destroy();
        }
        for (const json of messages) {
          const message = JSON.parse(json);
          if (message.type !== "refused") this.#pause = FIRST_PAUSE_MS;
          if (!this.#closed) listener.message(message);
        }
      });
      socket.on("close", () => {
        this.#socket = undefined;
        if (this.#closed) return;
        this.#retry = setTimeout(open, this.#pause).unref();
        this.#pause = Math.min(this.#pause * 2, LONGEST_PAUSE_MS);
        listener.lost?.();
      });
    };
    open();
  }

  /** Dropped if there is no connection now. @param {Uint8Array} frame */
  write(frame) {
    this.#socket?.write(frame);
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#retry);
    this.#socket?.destroy();
  }
}
