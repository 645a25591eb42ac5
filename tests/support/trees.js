// Reading a run's trees, which are in its own object store and not in the repository.
import { execFileSync } from "node:child_process";
import { join } from "node:path";

/** Git in the project, with the objects of `store` to hand. */
export const gitWith = (world, store, ...args) =>
  execFileSync("git", ["-c", "core.quotePath=false", ...args], {
    cwd: world.project,
    env: { ...world.env, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(store, "objects")) },
    encoding: "utf8",
    stdio: "pipe",
  }).trimEnd();

/** A file of the approved tree. `status` is what `run` or `status` answered. */
export const approvedFile = (world, status, path) =>
  gitWith(world, join(status.paths.coordination, "snapshots"), "show", `${status.approval.tree}:${path}`);
