// The ways to install the package, and a trial of one in an empty home.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { call, PROVIDER, report } from "./model.js";
import { inPlace } from "./place.js";
import { toolsPath } from "./tools.js";

/** @typedef {import("./place.js").Place} Place */

const FROM_NPM = 'pi install "$(npm root -g)/pi-tmux-agents"';
/** @param {string} folder */
const link = (folder) => ["mkdir -p ~/.local/bin", `ln -sf ${folder}/npm/native/pi-tmux-agents ~/.local/bin/`];

/** The lines of docs/install.md. Its words in capitals are variables here. */
export const ROUTES = {
  tarball: ['npm install -g "$TARBALL"', FROM_NPM],
  folder: ['pi install "$PACKAGE"', ...link('"$PACKAGE"')],
  "npm-git": ['npm install -g --install-links "git+$GIT_URL"', FROM_NPM],
  "pi-git": ['pi install "$GIT_URL"', ...link('~/.pi/agent/git/"$HOST_AND_PATH"')],
};

/** An empty home still needs this machine's Rust toolchain, and its way to the registries. @param {Place} place */
function installerEnvironment(place) {
  const { env } = process;
  // `npm run` passes down where the checkout and its global prefix are.
  const inherited = Object.entries(env).filter(
    ([name]) => !/^(npm_(?!config_registry$)|PI_|XDG_|INIT_CWD)/i.test(name),
  );
  return {
    ...Object.fromEntries(inherited),
    ...place.env,
    CARGO_HOME: env.CARGO_HOME ?? join(homedir(), ".cargo"),
    RUSTUP_HOME: env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
    npm_config_userconfig: env.npm_config_userconfig ?? join(homedir(), ".npmrc"),
    npm_config_prefix: join(place.home, ".local"),
  };
}

/** The names of the commands that the home's Pi offers. @param {Place} place @returns {Promise<string[]>} */
async function piCommands({ project, env }) {
  const pi = spawn("pi", ["--mode", "rpc", "--no-session"], { cwd: project, env, stdio: ["pipe", "pipe", "inherit"] });
  pi.stdin.write('{"type":"get_commands"}\n');
  for await (const line of createInterface(pi.stdout)) {
    const { command, data } = JSON.parse(line);
    if (command !== "get_commands") continue;
    pi.stdin.end();
    pi.stdout.resume();
    await once(pi, "exit");
    return data.commands.map((/** @type {{ name: string }} */ { name }) => name);
  }
  throw new Error("Pi ended before it listed its commands.");
}

/**
 * Types a route's lines into an empty home. Throws unless a reviewed run then completes and Pi has the commands.
 * @param {keyof typeof ROUTES} route
 * @param {(place: Place) => Promise<Record<string, string>>} prepare Gives the variables of those lines.
 */
export function tryRoute(route, prepare) {
  const script = {
    implementer: [call("write", { path: "app.txt", content: "two\n" }), report("implementation")],
    reviewer: [call("shell", { command: "git diff" }), report("review", { verdict: "approved" })],
  };
  return inPlace(script, async (place) => {
    place.env.PATH = [join(place.home, ".local/bin"), toolsPath].join(delimiter);
    const env = { ...installerEnvironment(place), ...(await prepare(place)) };
    for (const line of ROUTES[route]) await place.exec("sh", ["-c", line], { cwd: place.home, env });

    const executable = realpathSync((await place.exec("sh", ["-c", "command -v pi-tmux-agents"])).trim());
    assert.ok(executable.startsWith(`${place.home}/`), `${executable} is not in the new home`);
    await place.repository({ "app.txt": "one\n" });
    const reviewer = ["--reviewer-provider", PROVIDER, "--reviewer-model", "reviewer"];
    await place.exec("pi-tmux-agents", ["run", "Make it two", "--check", "grep two app.txt", ...reviewer]);
    await place.exec("pi-tmux-agents", ["verify"]);
    assert.match(place.model.requestsOf("reviewer")[1].body.messages.at(-1).content, /\+two/, "the reviewer's shell");

    const commands = await piCommands(place);
    for (const name of ["or-start", "or-models", "or-dashboard", "or-send", "or-stop", "agents"]) {
      assert.ok(commands.includes(name), `Pi has no /${name} among ${commands.join(", ")}`);
    }
  });
}

/** The routes that need no compiler, given a packed tarball. @param {string} tarball */
export const prebuilt = (tarball) => ({
  tarball: () => tryRoute("tarball", async () => ({ TARBALL: tarball })),
  folder: () =>
    tryRoute("folder", async ({ exec, home }) => {
      await exec("tar", ["-xzf", tarball], { cwd: home });
      return { PACKAGE: join(home, "package") };
    }),
});
