// The extension for the user's own Pi: the /or-* commands, the tmux_orchestrator tool, the observer and the stop hook.
import { core } from "../../npm/index.js";
import { insideWorker } from "../cli.mjs";
import { compose, pickRun, stop } from "./actions.mjs";
import { taskOf } from "./brief.mjs";
import { check } from "./check.mjs";
import { Observers } from "./observer.mjs";
import { overlay } from "./overlay.mjs";
import { panel } from "./panel.mjs";
import { data, words } from "./program.mjs";
import { fromFlags } from "./request.mjs";
import { inController, start } from "./start.mjs";
import { registerStopHook } from "./stop-hook.mjs";
import { registerTool } from "./tool.mjs";

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function parent(pi) {
  if (insideWorker()) return;
  const observers = new Observers(pi);
  registerTool(pi, observers);
  registerStopHook(pi);

  /**
   * @param {string} name
   * @param {string} description
   * @param {(argument: string, ctx: import("./program.mjs").Context) => Promise<string | undefined>} handler
   *   Gives what to tell the user; a cancelled command says nothing.
   */
  const command = (name, description, handler) =>
    pi.registerCommand(name, {
      description,
      async handler(argument, ctx) {
        try {
          const result = await handler(argument.trim(), ctx);
          if (result) ctx.ui.notify(core.printable(result), "info");
        } catch (error) {
          observers.warn(ctx, error);
        }
      },
    });

  /** @param {import("./program.mjs").Context} ctx @param {import("./request.mjs").Request} request */
  async function begin(ctx, request) {
    const project = request.project ?? (inController() ? await ctx.ui.input("The project's folder") : ctx.cwd);
    const run = project ? await start(ctx, observers, { ...request, project }) : undefined;
    return run && `Started ${run.session}. The result will arrive here; /or-dashboard shows it meanwhile.`;
  }

  command("or-start", "Hand [FLAGS] TASK to an implementer and a reviewer", async (line, ctx) => {
    const typed = line ? await data(ctx, ["_typed"], { line }) : { flags: [], task: "" };
    const task = await taskOf(ctx, typed.task);
    if (!task?.trim()) return;
    return begin(ctx, { ...fromFlags(typed.flags), task });
  });

  command("or-review", "Check and review this branch's change: [FLAGS] [INTENT]", async (line, ctx) => {
    const typed = line ? await data(ctx, ["_typed", "--of=review"], { line }) : { flags: [], task: "" };
    return begin(ctx, { ...fromFlags(typed.flags), action: "review", task: typed.task || undefined });
  });

  command("or-check", "Run the checks and experiments on this branch's change: [FLAGS]", (line, ctx) =>
    check(pi, ctx, line),
  );

  command("or-send", "Send a message to a role of a run, or answer its question", async (session, ctx) => {
    const run = await pickRun(ctx, session, "Send to which run?");
    return run && compose(ctx, observers, run);
  });

  command("or-stop", "Stop a run; it can be resumed", async (session, ctx) => {
    const run = await pickRun(ctx, session, "Stop which run?");
    return run && stop(ctx, run);
  });

  command("or-models", "List the model ids that workers can use, filtered by QUERY", async (query, ctx) => {
    await panel(ctx, { title: "Models", text: await words(ctx, ["models", "--", query]) });
    return undefined;
  });

  command("or-dashboard", "Show all runs, and read, steer, land or undo one", (_argument, ctx) =>
    overlay(ctx, observers),
  );
}
