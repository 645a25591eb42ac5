// A list whose tasks each make a file, and a scripted team for it.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { approve, createRunWorld, done, together, told, write } from "./runs.js";

export const list = (...names) => names.map((name) => `- [ ] Make ${name}\n`).join("");
export const taskOf = (request) => told(request).match(/# Task\nMake (\w+)/)[1];
export const make = (name) => together(write(`${name}.txt`, `${name}\n`), done({ commit_message: `Make ${name}` }));
export const states = ({ data }) =>
  data.tasks.map(({ title, state, reason }) => `${title.split(" ")[1]} ${reason ?? state}`);

/** `special` gives a task's next steps, by its name; after those it is simply done. */
export async function createBatchWorld(t, todo, special = {}, reviewer = approve(), files = {}) {
  const implementer = (request) => {
    const step = special[taskOf(request)]?.shift() ?? make(taskOf(request));
    return typeof step === "function" ? step(request) : step;
  };
  const world = await createRunWorld(
    t,
    { implementer, reviewer },
    { files: { "app.txt": "one\n", "todo.md": todo, ...files } },
  );
  const command = (...flags) => ["batch", "todo.md", ...world.team, ...flags];
  return Object.assign(world, {
    command,
    batch: (...flags) => world.json(command(...flags)),
    begun: () => world.model.requestsOf("implementer").map(taskOf),
    subjects: (branch) => world.git("log", "--reverse", "--format=%s", branch).split("\n").slice(1),
    assertTidy() {
      assert.equal(world.git("worktree", "list").split("\n").length, 1);
      const worktrees = join(world.home, "pi-worktrees");
      assert.deepEqual(world.exists(worktrees) ? readdirSync(worktrees) : [], []);
      assert.deepEqual(world.processes(), []);
    },
  });
}
