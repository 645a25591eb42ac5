// Where a script tries the product: a throwaway home, a git project and a scripted model.
import { execFile, spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { createHome, processesIn } from "./home.js";
import { startModel } from "./model.js";

/** @typedef {Awaited<ReturnType<typeof createPlace>>} Place */

/**
 * Waits until `probe` gives something truthy, and gives that.
 * @template T
 * @param {string} what
 * @param {() => T | Promise<T>} probe
 * @returns {Promise<NonNullable<T>>}
 */
export async function until(what, probe) {
  for (const deadline = Date.now() + 90_000; Date.now() < deadline; await delay(50)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Timed out waiting for ${what}.`);
}

/** @param {string} folder @param {Record<string, string>} files */
export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** Waits for the programs too, which write in the home as they end. @param {Record<string, string>} env */
function endTmux(env) {
  spawnSync("tmux", ["kill-server"], { env });
  const deadline = Date.now() + 10_000;
  while (processesIn(env.HOME).length > 0 && Date.now() < deadline) spawnSync("sleep", ["0.05"]);
}

/** @param {import("./model.js").Script} script */
async function createPlace(script) {
  // The predecessor's report schema is one that llama.cpp refuses.
  const model = await startModel(script, "completions", false);
  const home = createHome(model.modelsFile(), Object.keys(script)[0]);
  const project = join(home.root, "project");
  mkdirSync(project);
  /** @type {Set<import("node:child_process").ChildProcess>} */
  const children = new Set();

  /**
   * Gives a program's output, or throws. It does not block, because this process serves the model.
   * @param {string} program
   * @param {string[]} args
   * @param {{ cwd?: string, env?: NodeJS.ProcessEnv }} [options]
   */
  async function exec(program, args, { cwd = project, env } = {}) {
    const running = promisify(execFile)(program, args, { cwd, env: { ...home.env, ...env }, maxBuffer: Infinity });
    const { child } = running;
    children.add(child.once("exit", () => children.delete(child)));
    child.stdin?.end();
    const { stdout } = await running.catch((error) => {
      throw new Error(`${error.message}${error.stdout ?? ""}`);
    });
    return stdout;
  }

  return {
    ...home,
    model,
    project,
    exec,
    close() {
      for (const child of children) child.kill();
      endTmux(home.env);
      model.close();
      rmSync(home.root, { recursive: true, force: true, maxRetries: 10 });
    },
    /** Makes a repository whose first commit holds `files`. @param {Record<string, string>} files */
    async repository(files, cwd = project) {
      writeFiles(cwd, files);
      await exec("sh", ["-c", "git init -q && git add -A && git -c gc.auto=0 commit -qm Start"], { cwd });
    },
  };
}

/**
 * Does `work` in a new place, then ends what it started and removes it.
 * @template T
 * @param {import("./model.js").Script} script The first model is Pi's default.
 * @param {(place: Place) => Promise<T>} work
 */
export async function inPlace(script, work) {
  const place = await createPlace(script);
  process.once("exit", place.close);
  try {
    return await work(place);
  } finally {
    process.off("exit", place.close);
    place.close();
  }
}
