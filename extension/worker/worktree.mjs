// A worker in a run's own worktree: it gets the instructions that it would in the user's checkout, and cannot edit that.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { core } from "../../npm/index.js";
import { getAgentDir, loadProjectContextFiles } from "../pi-modules.mjs";

/** @typedef {{ root: string, origin: string, project: string, confined: boolean }} Worktree */

/** With the links in its existing part resolved. @param {string} path @returns {string} */
const real = (path) => (existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path)));

/** The file that Pi's tools take this argument for. @param {string} given @param {string} cwd */
function fileOf(given, cwd) {
  const path = given.replace(/^@/, "").replace(/^~(?=\/|$)/, () => homedir());
  return real(resolve(cwd, path.startsWith("file://") ? fileURLToPath(path) : path));
}

/** The one file that a call writes, if it names that. @param {{ toolName: string, input: unknown }} call @param {string} cwd */
export function writtenFile({ toolName, input }, cwd) {
  const { path } = /** @type {{ path?: unknown }} */ (input);
  return ["write", "edit"].includes(toolName) && typeof path === "string" ? fileOf(path, cwd) : undefined;
}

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
