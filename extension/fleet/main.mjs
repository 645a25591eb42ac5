// Standing agents in the user's own Pi. The tools appear only once a fleet exists, so others pay nothing for them.
import { cli, insideWorker } from "../cli.mjs";
import { openInbox } from "./inbox.mjs";
import { explain, registerTools } from "./tools.mjs";

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function fleet(pi) {
  if (insideWorker()) return;

  pi.registerCommand("agents", {
    description: "List the standing agents",
    async handler(_args, ctx) {
      const { data, error } = await cli(["agents list"], { cwd: ctx.cwd });
      if (error) ctx.ui.notify(explain(error), "error");
      else if (data) ctx.ui.notify(data.listing.trimEnd(), "info");
    },
  });

  /** @type {Awaited<ReturnType<typeof openInbox>>} */
  let inbox;
  /** @type {(event: unknown, ctx: import("@earendil-works/pi-coding-agent").ExtensionContext) => Promise<void>} */
  const lookForFleet = async (_event, ctx) => {
    if (inbox) return;
    inbox = await openInbox(pi, ctx);
    if (inbox) registerTools(pi, inbox.target);
  };
  pi.on("session_start", lookForFleet);
  // The first agent may be made in the middle of a session.
  pi.on("input", lookForFleet);
  pi.on("turn_start", () => inbox?.check());
  pi.on("agent_settled", () => inbox?.check());
  pi.on("session_shutdown", () => inbox?.close());
}
