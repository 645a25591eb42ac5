// A bare remote, and the stand-in for `gh` with what its host knows.
import { delimiter, join } from "node:path";

export const said = (login, body, more) => ({ author: login && { login }, authorAssociation: "NONE", body, ...more });
export const thread = (id, comments, more) => ({ id, isResolved: false, path: "app.txt", line: 2, comments, ...more });
export const job = (name, id, conclusion = "FAILURE") => ({
  __typename: "CheckRun",
  name,
  conclusion,
  detailsUrl: `https://github.com/ada/app/actions/runs/1/job/${id}`,
});

/**
 * `known` has `issues` and `pulls` by number, `permissions` by login (null if the user may not see them), `logs` by
 * job, and `isRateLimited`.
 */
export function hosted(world, known = {}) {
  const [remote, clone] = ["remote.git", "colleague"].map((name) => join(world.root, name));
  world.git("init", "-q", "--bare", remote);
  world.git("remote", "add", "origin", remote);
  world.git("push", "-qu", "origin", "main");
  world.env.PATH = [import.meta.dirname, world.env.PATH].join(delimiter);
  const colleague = (...args) => world.git("-C", clone, ...args);
  function take(branch) {
    if (!world.exists(clone)) world.git("clone", "-q", remote, clone);
    colleague("fetch", "-q");
    colleague("checkout", "-qB", branch, `origin/${branch}`);
  }
  const host = {
    git: (...args) => world.git("-C", remote, ...args),
    set: (more) => world.write(join(world.home, "github.json"), Object.assign(known, more)),
    pull: (number, part = "body") => world.read(join(world.home, `pulls/${number}/${part}`)).trimEnd(),
    calls: () => world.read(join(world.home, "gh-calls")),
    /** Somebody else commits these files. */
    push(branch, files) {
      take(branch);
      for (const [path, content] of Object.entries(files)) world.write(join(clone, path), content);
      colleague("add", "-A");
      colleague("commit", "-qm", "A colleague's commit");
      colleague("push", "-q", "origin", branch);
    },
    /** `how` is squash, rebase or merge. The branch is deleted, as the button offers. */
    merge(number, branch, how = "squash") {
      const headRefOid = host.git("rev-parse", branch);
      take("main");
      if (how === "rebase") colleague("cherry-pick", "-x", `main..origin/${branch}`);
      else colleague("merge", "-q", "--no-commit", how === "squash" ? "--squash" : "--no-ff", `origin/${branch}`);
      if (how !== "rebase") colleague("commit", "-qm", `Merged #${number}`);
      colleague("push", "-q", "origin", "main", `:${branch}`);
      host.set({ pulls: { ...known.pulls, [number]: { state: "MERGED", headRefOid } } });
    },
  };
  host.set();
  return host;
}
