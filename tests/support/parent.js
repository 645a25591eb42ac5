// The user's own Pi, with the package loaded, in a tmux pane that tests type into and read.
import { join } from "node:path";
import { pinned, writeConfig, writeRegistry } from "./roles.js";
import { createRunWorld } from "./runs.js";
import { PROVIDER, stagedPackage } from "./world.js";

/** A world whose first model, `parent`, is Pi's default; the implementer and reviewer are configured. */
export async function createParentWorld(t, script, project = {}) {
  const world = await createRunWorld(t, script);
  const roles = ["implementer", "reviewer"].filter((role) => role in script);
  if (project.customRoles) {
    const prompt = pinned(world, "role.md", "Look for holes.");
    writeRegistry(
      world,
      project.customRoles.map(({ id }) => ({ id, contract: "probe", prompt })),
    );
  }
  writeConfig(world, {
    version: 4,
    roles: Object.fromEntries(roles.map((role) => [role, { provider: PROVIDER, model: role }])),
    projects: [{ directory: world.project, ...project }],
  });
  return world;
}

export async function openPi(world, columns, rows, wrapper = []) {
  const size = ["-x", String(columns), "-y", String(rows)];
  const program = [...wrapper, "pi", "-e", stagedPackage, "--session-dir", join(world.home, "sessions")];
  const pane = world.tmux("new-session", "-d", "-s", "user", ...size, "-P", "-F", "#{pane_id}", ...program);
  const pi = {
    pane,
    sees: (pattern) => world.screen(pane, pattern),
    keys: (...keys) => world.tmux("send-keys", "-t", pane, ...keys),
    /** Waits for `pattern`, then presses keys. */
    async at(pattern, ...keys) {
      const screen = await pi.sees(pattern);
      pi.keys(...keys);
      return screen;
    },
    /** The trailing space closes Pi's completion list, which would take the Enter. */
    type: (line) => world.type(pane, `${line} `),
  };
  await pi.sees(/\[Extensions\][\s\S]*128k/);
  return pi;
}
