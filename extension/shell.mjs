// The read-only shell. It has its own name because an override of `bash` would give way to the
// unrestricted built-in if this extension ever failed to load.

import { executable } from "../npm/index.js";
import { createBashToolDefinition } from "./pi-modules.mjs";

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi
 * @param {object} policy The launcher's `ShellPolicy`, passed on unread.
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
      "Run a bash command in the project, such as git diff or the tests. It can write only to $TMPDIR and git-ignored directories.",
  });
}
