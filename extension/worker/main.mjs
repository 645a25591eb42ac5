// The extension inside each worker's Pi: it starts a turn when the broker has work, and says how the turn ended.
import { core } from "../../npm/index.js";
import { VERSION } from "../pi-modules.mjs";
import { ASSIGNMENT, arrange, keyOf, NOTE, NUDGE, QUESTION, textOf } from "./context.mjs";
import { reportDialogs } from "./dialogs.mjs";
import { Link } from "./link.mjs";
import { meterCalls } from "./meter.mjs";
import { guardTools } from "./tools.mjs";
import { watchForTrouble } from "./trouble.mjs";

/** @typedef {import("@earendil-works/pi-coding-agent").ExtensionContext} Context */

/** Pi aborts the turn just before /compact, /new or /reload says so; only an abort with no sequel means "stop". */
const ABORT_SEQUEL_MS = 300;

/** A pane would take seconds to draw a patch that fills a large window. The model gets the whole. */
const PANE_CHARS = 160_000;
/** @param {string} text */
const forPane = (text) => (text.length > PANE_CHARS ? `${text.slice(0, PANE_CHARS).toWellFormed()}\n[…]` : text);

/** What was typed could not be sent. @param {Error} error */
const asRefusal = (error) => ({ refusal: { message: error.message, hint: "" }, relay: false });

/** @param {Context} ctx */
async function describeModel({ model, modelRegistry }) {
  if (!model) return { model: null, model_usable: false };
  const usable = () => Boolean(modelRegistry.find(model.provider, model.id)) && modelRegistry.hasConfiguredAuth(model);
  // Pis that start together can find the auth file locked by one another.
  if (!usable()) await modelRegistry.refresh();
  return {
    model: { provider: model.provider, model: model.id },
    model_usable: usable(),
    context_window: Math.round(model.contextWindow) || 0,
  };
}

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function worker(pi) {
  core.requirePi(VERSION);
  const link = Link.ofProcess();
  const trouble = watchForTrouble(pi, (text) => post(NUDGE, text, "looping", false));
  const calls = meterCalls(pi, link, trouble);
  reportDialogs(pi, link);
  const offerTools = guardTools(pi, link, () => releaseNotes(true));
  /** @type {Context} */
  let ctx;
  /** From asking for a turn until it has settled. */
  let working = false;
  /** @type {import("@earendil-works/pi-ai").AssistantMessage | undefined} */
  let lastReply;
  /** @type {NodeJS.Timeout | undefined} */
  let pendingAbort;

  /** @param {string} type @param {unknown} key */
  const inSession = (type, key) => ctx.sessionManager.getBranch().some((entry) => keyOf(entry, type) === key);
  /** @param {string} customType @param {string} text @param {unknown} key @param {boolean} triggerTurn */
  function post(customType, text, key, triggerTurn) {
    const opensSession = customType === ASSIGNMENT && !ctx.sessionManager.getBranch().some((e) => keyOf(e, ASSIGNMENT));
    const content = core.printable(forPane(opensSession ? `${link.task}\n\n${text}` : text));
    pi.sendMessage({ customType, content, display: true, details: { key, text } }, { triggerTurn });
  }

  /** @param {boolean} followUps Whether the model has finished, so that a follow-up is due. */
  function releaseNotes(followUps) {
    for (const note of link.notes.filter((note) => note.held && (followUps || note.delivery === "steer"))) {
      note.held = false;
      if (!note.typed && !inSession(NOTE, note.seq)) post(NOTE, note.text, note.seq, false);
    }
  }

  function startTurnIfDue() {
    const idle = !working && !calls.compacting && ctx.isIdle();
    releaseNotes(idle);
    const { order, active, inquiry } = link;
    if (idle && inquiry && !inquiry.taken) {
      inquiry.taken = true;
      link.answering = inquiry.id;
      return startTurn(() => post(QUESTION, inquiry.text, inquiry.id, true));
    }
    const done = order?.delivery === active?.delivery && order?.wake === active?.wake;
    if (!idle || !order || done || order.delivery !== link.acknowledged) return;
    link.active = order;
    if (order.nudge && inSession(ASSIGNMENT, order.assignment))
      startTurn(() => post(NUDGE, order.nudge ?? "", order.wake, true));
    else startTurn(() => post(ASSIGNMENT, order.text, order.assignment, true));
  }

  /** @param {() => void} prompt */
  function startTurn(prompt) {
    working = true;
    trouble.reset();
    offerTools(ctx);
    prompt();
  }

  /** @param {string} inquiry @param {boolean} wasAborted */
  function reply(inquiry, wasAborted) {
    link.answering = null;
    const answer = textOf(lastReply ?? {}).trim();
    const cutOff = wasAborted ? "it was aborted, or the run reached a limit." : undefined;
    const failure = trouble.latest?.words ?? cutOff ?? (answer ? undefined : "its model said nothing.");
    void link.request({
      do: "reply",
      inquiry,
      text: core.boundedAnswer(failure ?? answer),
      failed: failure !== undefined,
    });
  }

  /** @param {object} ending */
  function endTurn(ending, words = textOf(lastReply ?? {})) {
    if (!link.active) return;
    const { assignment, wake } = link.active;
    const last_words = core.lastWords(words);
    void link.request({ do: "settle", assignment, wake, seen: link.seen, ending, last_words });
  }

  pi.on("session_start", async ({ reason }, context) => {
    ctx = context;
    offerTools(ctx);
    link.attach({ changed: startTurnIfDue, abort: () => ctx.abort() }, await describeModel(ctx));
    if (reason !== "startup") void link.request({ do: "refresh" });
    startTurnIfDue();
  });
  pi.on("session_shutdown", () => {
    clearTimeout(pendingAbort);
    link.detach();
  });

  pi.on("context", ({ messages }) => {
    const firstHeld = link.notes.find((note) => note.held);
    link.seen = firstHeld ? firstHeld.seq - 1 : (link.notes.at(-1)?.seq ?? 0);
    return { messages: arrange(messages, link) };
  });

  pi.on("input", async ({ text, source }) => {
    if (source === "extension") return;
    const { refusal, relay } = await link.request({ do: "typed", text }).catch(asRefusal);
    if (refusal) ctx.ui.notify(`${refusal.message} ${refusal.hint}`, "error");
    if (relay) clearTimeout(pendingAbort);
    return { action: relay ? "continue" : "handled" };
  });

  pi.registerCommand("ask", {
    description: "Ask this role a read-only question. It opens no round",
    async handler(question, { ui }) {
      const { refusal } = await link.request({ do: "inquire", question }).catch(asRefusal);
      if (refusal) ui.notify(`${refusal.message} ${refusal.hint}`, "error");
    },
  });

  pi.on("agent_start", () => {
    working = true;
    lastReply = undefined;
  });
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") lastReply = message;
  });
  pi.on("agent_settled", ({ aborted }) => {
    working = false;
    link.finished = false;
    const { active } = link;
    const wasAborted = aborted || lastReply?.stopReason === "aborted";
    if (link.answering) {
      reply(link.answering, wasAborted);
    } else if (trouble.latest && (trouble.isFinal || !wasAborted)) {
      endTurn(trouble.latest.ending, trouble.latest.words);
    } else if (wasAborted) {
      pendingAbort = setTimeout(() => link.active === active && endTurn({ how: "aborted" }), ABORT_SEQUEL_MS);
    } else {
      endTurn({ how: "completed" });
    }
    trouble.reset();
    if (!active) offerTools(ctx);
    startTurnIfDue();
  });

  pi.on("session_before_compact", ({ reason }) => {
    if (reason === "manual") clearTimeout(pendingAbort);
  });
  /** @param {{ reason: string }} event */
  const afterCompaction = ({ reason }) => {
    if (reason !== "manual") return;
    clearTimeout(pendingAbort);
    void link.request({ do: "refresh" });
  };
  pi.on("session_compact", afterCompaction);
  pi.on("session_compact_failed", afterCompaction);
}
