// Finds import cycles between a crate's top-level modules, and between the files of a folder.

/** @typedef {Map<string, string>} Sources Each file's code, by its path in the crate's `src`. */

const USE = /\b(pub(?:\([^)]*\))? )?use ([^;]*);/g;

/** Each path that a `use` tree names. @param {string} tree @returns {string[][]} */
function expand(tree) {
  /** @type {string[][]} */
  const paths = [];
  /** @type {string[][]} */
  const prefixes = [[]];
  /** @type {string[]} */
  let path = [];
  for (const [token] of `${tree.replace(/ as \w+/g, "")},`.matchAll(/\w+|[{},*]/g)) {
    if (/[\w*]/.test(token)) {
      path.push(token);
      continue;
    }
    const whole = [...(prefixes.at(-1) ?? []), ...path];
    if (token === "{") prefixes.push(whole);
    else if (path.length > 0) paths.push(whole);
    if (token === "}") prefixes.pop();
    path = [];
  }
  return paths;
}

/** @param {string} file */
const moduleOf = (file) => file.replace(/(^|\/)(mod|lib)\.rs$|\.rs$/, "");

/**
 * For each file, the files that define what it names. To export a name again is not to use it.
 * @param {Sources} sources
 */
function imports(sources) {
  const files = new Map([...sources.keys()].map((file) => [moduleOf(file), file]));
  const bare = (/** @type {string} */ file) => (sources.get(file) ?? "").replace(/^\s*\/\/.*$/gm, "");
  const statements = (/** @type {string} */ file, /** @type {boolean} */ exported) =>
    [...bare(file).matchAll(USE)].flatMap(([, visibility, tree]) => (!!visibility === exported ? expand(tree) : []));
  const exports = new Map([...sources.keys()].map((file) => [file, statements(file, true)]));

  /** @param {string} file @param {string[]} path @returns {string | undefined} */
  function resolve(file, path) {
    let module = moduleOf(file).split("/").filter(Boolean);
    for (const name of path) {
      if (name === "crate") module = [];
      else if (name === "super") module.pop();
      else if (files.has([...module, name].join("/"))) module.push(name);
      else if (name !== "self") {
        const owner = files.get(module.join("/"));
        const original = owner && owner !== file && exports.get(owner)?.find((each) => each.at(-1) === name);
        return original ? resolve(owner, original) : owner;
      }
    }
    return files.get(module.join("/"));
  }

  const named = (/** @type {string} */ file) => {
    const inline =
      bare(file)
        .replace(USE, "")
        .match(/(?<![\w:])\w+(::\w+)+/g) ?? [];
    const paths = [...statements(file, false), ...inline.map((path) => path.split("::"))];
    return new Set(paths.flatMap((path) => resolve(file, path) ?? []));
  };
  return new Map([...sources.keys()].map((file) => [file, named(file)]));
}

/**
 * One line for each import that closes a cycle between parts.
 * @param {Sources} sources
 * @param {(file: string) => string | undefined} partOf Nothing for a file that does not count.
 */
function between(sources, partOf) {
  /** For each part, the parts that it uses, with a file that does. @type {Map<string, Map<string, string>>} */
  const uses = new Map();
  for (const [file, named] of imports(sources)) {
    const part = partOf(file);
    for (const used of [...named].map(partOf)) {
      if (part && used && used !== part) uses.set(part, (uses.get(part) ?? new Map()).set(used, file));
    }
  }
  /** @type {string[]} */
  const found = [];
  const finished = new Set();
  /** @param {string} part @param {string[]} trail The parts that led here. */
  function visit(part, trail) {
    if (trail.includes(part)) {
      const ring = [...trail.slice(trail.indexOf(part)), part];
      const steps = ring.slice(1).map((used, index) => `${uses.get(ring[index])?.get(used)} uses ${used}`);
      found.push(steps.join(", and "));
    } else if (!finished.has(part)) {
      for (const used of uses.get(part)?.keys() ?? []) visit(used, [...trail, part]);
      finished.add(part);
    }
  }
  for (const part of uses.keys()) visit(part, []);
  return found;
}

/** The cycles between a crate's top-level modules. @param {Sources} sources */
export const cycles = (sources) => between(sources, (file) => moduleOf(file).split("/")[0]);

/** The cycles between the files in and below `folder`. @param {Sources} sources @param {string} folder */
export const fileCycles = (sources, folder) => between(sources, (file) => (file.startsWith(folder) ? file : undefined));
