// The files that a tool call names, as Pi's tools find them.
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { core } from "../npm/index.js";

/** With the links in its existing part resolved. @param {string} path @returns {string} */
export const real = (path) => (existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path)));

/** The file that Pi's tools take this argument for. @param {string} given @param {string} cwd */
function fileOf(given, cwd) {
  const path = given.replace(/^@/, "").replace(/^~(?=\/|$)/, () => homedir());
  return real(resolve(cwd, path.startsWith("file://") ? fileURLToPath(path) : path));
}

/** The one file that a call writes, if it names that. @param {{ toolName: string, input: unknown }} call @param {string} cwd */
export function writtenFile({ toolName, input }, cwd) {
  const { path } = /** @type {{ path?: unknown }} */ (input);
  return ["write", "edit"].includes(toolName) && typeof path === "string" ? fileOf(path, cwd) : undefined;
}

/**
 * Why a read-only agent may not make this call, if it would show the providers' keys.
 * @param {{ toolName: string, input: unknown }} call
 * @param {string} cwd
 * @param {string[]} secrets The files that hold them.
 */
export function readingRefusal({ toolName, input }, cwd, secrets) {
  if (!["read", "grep"].includes(toolName)) return null;
  const { path } = /** @type {{ path?: unknown }} */ (input);
  return core.readingRefusal(fileOf(typeof path === "string" ? path : ".", cwd), secrets);
}
