// The read-only shell. It has its own name because an override of `bash` would give way to the
// unrestricted built-in if this extension ever failed to load.

import { executable } from "../npm/index.js";
import { createBashToolDefinition } from "./pi-modules.mjs";

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {{ run?: string | null, checkout?: string | null }} policy The launcher's `ShellPolicy`, passed on whole.
 * @param {object | null} [places] The schema of `where`, for a role that may choose.
 */
export function registerShell(pi, policy, places) {
  const toolIn = (where = "change") =>
    createBashToolDefinition(process.cwd(), {
      spawnHook: ({ command, cwd, env }) => ({
        command: 'exec "$PI_TMUX_AGENTS_EXECUTABLE" _shell',
        cwd,
        env: {
          ...env,
          PI_TMUX_AGENTS_EXECUTABLE: executable,
          PI_TMUX_AGENTS_SHELL_POLICY: JSON.stringify(policy),
          PI_TMUX_AGENTS_SHELL_PLACE: where,
          PI_TMUX_AGENTS_SHELL_COMMAND: command,
        },
      }),
    });
  const [tool, inCopy] = [toolIn(), policy.run && policy.checkout];
  /** @typedef {Parameters<typeof tool.execute>[1] & { where?: string }} Input */
  /** @type {Partial<typeof tool>} */
  const choosing = {
    description: "Run a bash command, such as git diff or the tests, in a copy of the project. Use relative paths.",
    parameters: Object.assign({}, tool.parameters, { properties: { ...tool.parameters.properties, where: places } }),
    prepareArguments(given) {
      const { where, ...rest } = /** @type {Input} */ (given);
      return where ? { ...rest, where: String(where).trim().toLowerCase() } : rest;
    },
    execute: (id, input, ...rest) => toolIn(/** @type {Input} */ (input).where).execute(id, input, ...rest),
  };
  pi.registerTool({
    ...tool,
    name: "shell",
    label: "shell (read-only)",
    description: inCopy
      ? "Run a bash command, such as git diff or the tests, in a copy of the project. Its files are read-only; use relative paths."
      : "Run a bash command in the project, such as git diff or the tests. It can write only to $TMPDIR and git-ignored caches.",
    // Where a write to the copy can only be found afterwards, it must be known whose it was.
    ...(inCopy ? { executionMode: "sequential" } : {}),
    ...(places && inCopy ? choosing : {}),
  });
}
