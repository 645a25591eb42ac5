// The extension for the user's own Pi: the /or-* commands, the tmux_orchestrator tool and the observer.
import { core } from "../../npm/index.js";
import { insideWorker } from "../cli.mjs";
import { compose, pickRun, stop } from "./actions.mjs";
import { Observers } from "./observer.mjs";
import { overlay } from "./overlay.mjs";
import { panel } from "./panel.mjs";
import { words } from "./program.mjs";
import { inController, start } from "./start.mjs";
import { registerTool } from "./tool.mjs";

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function parent(pi) {
  if (insideWorker()) return;
  const observers = new Observers(pi);
  registerTool(pi, observers);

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

  command("or-start", "Hand TASK to an implementer and a reviewer", async (argument, ctx) => {
    const task = argument || (await ctx.ui.editor("What should the team do?"));
    if (!task?.trim()) return;
    const project = inController() ? await ctx.ui.input("The project's folder") : ctx.cwd;
    const run = project && (await start(ctx, observers, { task, project }));
    return run && `Started ${run.session}. The result will arrive here; /or-dashboard shows it meanwhile.`;
  });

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

  command("or-dashboard", "Show all runs: attach, report, diff, continue, resume, land, stop", (_argument, ctx) =>
    overlay(ctx, observers),
  );
}
