// Tells the keeper when the implementer's tool calls begin and end, and waits while it looks at the files.
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { core } from "../../npm/index.js";
import { wellFormedJson } from "../connection.mjs";
import { writtenFile } from "../paths.mjs";

const GONE = "The keeper of this run does not answer.";

/** @type {ReturnType<typeof lineTo> | undefined} */
let line;

/** The files as a tree, for a role whose calls are announced. */
export const lookAtFiles = async () => line?.tell({ do: "tree" });

/** @param {string} path @returns {{ tell: (message: object) => Promise<string | null>, end: () => void }} */
function lineTo(path) {
  /** @type {((failure: string | null) => void)[]} */
  const waiting = [];
  /** @type {import("node:net").Socket | undefined} */
  let socket;
  function open() {
    const opened = connect(path).unref();
    createInterface({ input: opened })
      .on("line", (answer) => waiting.shift()?.(JSON.parse(answer)))
      .on("error", () => {});
    return opened.on("close", () => {
      socket = undefined;
      for (const answer of waiting.splice(0)) answer(GONE);
    });
  }
  return {
    tell: (message) =>
      new Promise((resolve) => {
        waiting.push(resolve);
        socket ??= open();
        socket.write(`${wellFormedJson(message)}\n`);
      }),
    end: () => socket?.end(),
  };
}

/**
 * Call it after the handlers that may refuse a call.
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {import("./link.mjs").Link} link
 * @param {string} socket
 */
export function announceCalls(pi, link, socket) {
  const keeper = lineTo(socket);
  line = keeper;
  /** @type {Set<string>} */
  const running = new Set();

  pi.on("agent_start", () => {
    if (link.inHand) void keeper.tell({ do: "prepare" });
  });
  pi.on("tool_call", async (event, { cwd }) => {
    if (!core.mayWrite(event.toolName)) return undefined;
    // A script's own calls end before it does.
    if (!event.parentToolCallId) running.add(event.toolCallId);
    const failure = await keeper.tell({ do: "open", path: writtenFile(event, cwd) ?? null });
    if (!failure) return undefined;
    return { block: true, reason: `Nothing was done, since the user's files cannot be guarded. ${failure}` };
  });
  pi.on("tool_execution_end", async ({ toolCallId }) => {
    if (running.delete(toolCallId) && running.size === 0) await keeper.tell({ do: "close" });
  });
  pi.on("agent_end", async () => {
    if (running.size === 0) return;
    running.clear();
    await keeper.tell({ do: "close" });
  });
  pi.on("session_shutdown", keeper.end);
}
