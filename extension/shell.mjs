// The read-only shell. It has its own name because an override of `bash` would give way to the
// unrestricted built-in if this extension ever failed to load.

import { executable } from "../npm/index.js";
import { createBashToolDefinition } from "./pi-modules.mjs";

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {{ run?: string | null, checkout?: string | null }} policy The launcher's `ShellPolicy`, passed on whole.
 */
export function registerShell(pi, policy) {
  const tool = createBashToolDefinition(process.cwd(), {
    spawnHook: ({ command, cwd, env }) => ({
      command: 'exec "$PI_TMUX_AGENTS_EXECUTABLE" _shell',
      cwd,
      env: {
        ...env,
        PI_TMUX_AGENTS_EXECUTABLE: executable,
        PI_TMUX_AGENTS_SHELL_POLICY: JSON.stringify(policy),
        PI_TMUX_AGENTS_SHELL_COMMAND: command,
      },
    }),
  });
  pi.registerTool({
    ...tool,
    name: "shell",
    label: "shell (read-only)",
    description:
      policy.run && policy.checkout
        ? "Run a bash command, such as git diff or the tests, in a copy of the project. Its files are read-only; use relative paths."
        : "Run a bash command in the project, such as git diff or the tests. It can write only to $TMPDIR and git-ignored caches.",
  });
}
