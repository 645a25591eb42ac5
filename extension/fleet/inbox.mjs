// Brings launched agents' messages into this session, each once. The session itself is the record of what
// has arrived, so a crash or a reload neither loses a message nor repeats one.
import { watch } from "node:fs";
import { cli } from "../cli.mjs";

const MESSAGE_TYPE = "standing-agent";

/**
 * Gives nothing while there is no fleet.
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {import("@earendil-works/pi-coding-agent").ExtensionContext} ctx
 */
export async function openInbox(pi, ctx) {
  const { cwd, sessionManager } = ctx;
  const session = sessionManager.getSessionId();
  /** @type {(taken?: string[]) => Promise<{ target: string, folder: string | null, messages: Message[] } | null>} */
  const read = async (taken = []) => (await cli(["_inbox", session, ...taken], { cwd })).data;
  const first = await read();
  if (!first) return undefined;

  let closed = false;
  let queue = Promise.resolve();
  /** Handed to Pi, which may not have put them in the session yet. @type {Set<string>} */
  const handed = new Set();
  /** @param {string} id */
  const hasArrived = (id) =>
    sessionManager
      .getEntries()
      .some((entry) => entry.type === "custom_message" && entry.customType === MESSAGE_TYPE && entry.details === id);

  async function deliver() {
    const messages = (await read())?.messages ?? [];
    if (closed) return;
    for (const { id, text, final } of messages) {
      // A FINAL asks for a turn, and waits for an idle session: Pi drops queued turns when the user aborts.
      if (handed.has(id) || hasArrived(id) || (final && !ctx.isIdle())) continue;
      handed.add(id);
      pi.sendMessage({ customType: MESSAGE_TYPE, content: text, display: true, details: id }, { triggerTurn: final });
    }
    const taken = messages.map(({ id }) => id).filter(hasArrived);
    if (taken.length > 0) await read(taken);
  }

  /** @param {unknown} cause */
  const complain = (cause) => closed || ctx.ui.notify(`Cannot read standing agents' messages: ${cause}`, "error");
  const check = () => {
    queue = queue.then(deliver).catch((cause) => void complain(cause));
  };
  const watcher = first.folder
    ? watch(first.folder, { persistent: false }, (_change, name) => {
        if (!name || name.startsWith(first.target)) check();
      }).on("error", complain)
    : undefined;
  check();

  return {
    target: first.target,
    check,
    close() {
      closed = true;
      watcher?.close();
    },
  };
}

/** @typedef {{ id: string, text: string, final: boolean }} Message */
