// A worker in a run's own worktree: it gets the instructions that it would in the user's checkout, and cannot edit that.
import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { core } from "../../npm/index.js";
import { real, writtenFile } from "../paths.mjs";
import { getAgentDir, loadProjectContextFiles } from "../pi-modules.mjs";

/** @typedef {{ root: string, origin: string, project: string, confined: boolean }} Worktree */

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi @param {Worktree} worktree */
export function keepToWorktree(pi, { root, origin, project }) {
  pi.on("tool_call", (call, { cwd }) => {
    const file = writtenFile(call, cwd);
    const reason = file && core.worktreeRefusal(file, origin, real(root));
    return reason ? { block: true, reason } : undefined;
  });

  /** @type {{ path: string, content: string }[] | undefined} */
  let instructions;
  /** @param {{ path: string, content: string }} file */
  function own(file) {
    const within = relative(origin, file.path);
    const path = join(root, within);
    return within.startsWith("../") || !existsSync(path) ? file : { path, content: readFileSync(path, "utf8") };
  }
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    // Pi looked in the folders above the worktree, which are not those above the project.
    if (!existsSync(project)) return;
    instructions ??= loadProjectContextFiles({ cwd: project, agentDir: getAgentDir() }).map(own);
    const inWorktree = systemPromptOptions.contextFiles.filter(({ path }) => path.startsWith(`${root}/`));
    const further = inWorktree.filter(({ path }) => !instructions?.some((file) => file.path === path));
    systemPromptOptions.contextFiles = [...instructions, ...further];
  });
}
