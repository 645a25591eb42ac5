// A throwaway home whose Pi knows only the scripted model, with a tmux server of its own.
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { liveProcesses } from "./processes.js";
import { stagedExecutable, toolsPath } from "./tools.js";

/**
 * @param {ReturnType<Awaited<ReturnType<typeof import("./model.js").startModel>>["modelsFile"]>} modelsFile
 * @param {string} [defaultModel]
 */
export function createHome(modelsFile, defaultModel) {
  // Not TMPDIR: tmux's socket goes here, and its path must be short.
  const root = realpathSync(mkdtempSync("/tmp/pta-"));
  const home = join(root, "home");
  const agentDir = join(home, ".pi/agent");
  mkdirSync(agentDir, { recursive: true, mode: 0o700 });
  writeFileSync(join(agentDir, "models.json"), JSON.stringify(modelsFile));
  const [defaultProvider] = Object.keys(modelsFile.providers);
  writeFileSync(join(agentDir, "settings.json"), JSON.stringify({ defaultProvider, defaultModel }));
  const identity = "[user]\nname = Sample\nemail = sample@example.com\n[init]\ndefaultBranch = main\n";
  writeFileSync(join(home, ".gitconfig"), identity);
  /** @type {Record<string, string>} */
  const env = {
    HOME: home,
    TMUX_TMPDIR: root,
    PATH: [dirname(stagedExecutable), toolsPath].join(delimiter),
    PI_OFFLINE: "1",
    LANG: "C.UTF-8",
    TERM: "xterm-256color",
    SHELL: "/bin/sh",
  };
  return { root, home, agentDir, env };
}

/** The live processes that were given this home. @param {string} home */
export function processesIn(home) {
  return liveProcesses({ withEnvironment: true }).filter(({ command }) => `${command} `.includes(` HOME=${home} `));
}
