// Runs a program as on a system that has no mount namespaces, such as macOS, Ubuntu 24.04 or Docker.
import { spawnSync } from "node:child_process";
import { stagedExecutable } from "./world.js";

// The limit belongs to the new user namespace, and ends with it.
const WITHOUT = [
  "unshare",
  "--map-current-user",
  "--keep-caps",
  "sh",
  "-c",
  'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"',
  "sh",
];

/** The words to put before a command. Where they cannot work, the system has no namespaces to take away. */
export const withoutNamespaces = (user = {}) =>
  spawnSync(WITHOUT[0], [...WITHOUT.slice(1), "true"], { cwd: "/", ...user }).status === 0 ? WITHOUT : [];

/** Has the world run our executable behind these words from now on, and gives the world. */
export function runBehind(world, words) {
  const [program, ...rest] = [...words, stagedExecutable];
  return Object.assign(world, { cli: (args, options) => world.spawn(program, [...rest, ...args], options).done });
}
