// Finds import cycles between a crate's top-level modules.

/** The first segment of each path in a `use` group, given the text after its opening brace. @param {string} text */
function firstSegments(text) {
  const names = [];
  let depth = 1;
  let atStart = true;
  for (const [token] of text.matchAll(/\w+|[{},]/g)) {
    if (token === "{") depth += 1;
    else if (token === "}") depth -= 1;
    else if (atStart) names.push(token);
    if (depth === 0) break;
    atStart = token === "," && depth === 1;
  }
  return names;
}

/**
 * What a file names directly below its crate's root, through `crate::` or through enough of `super::`.
 * @param {string} file Relative to the crate's `src`.
 * @param {string} code
 */
function rootNames(file, code) {
  const depth = file.replace(/(\/mod)?\.rs$/, "").split("/").length;
  const root = new RegExp(`(?<![\\w:])(?:crate::|(?:super::){${depth}})(\\w+|\\{)`, "g");
  const bare = code.replace(/^\s*\/\/.*$/gm, "");
  return [...bare.matchAll(root)].flatMap(({ 0: whole, 1: next, index }) =>
    next === "{" ? firstSegments(bare.slice(index + whole.length)) : [next],
  );
}

/**
 * One line for each import that closes a cycle.
 * @param {Map<string, string>} sources Each file's code, by its path in the crate's `src`.
 */
export function cycles(sources) {
  const moduleOf = (/** @type {string} */ file) => file.split(/[/.]/)[0];
  /** For each module, the modules that it uses, with a file that does. @type {Map<string, Map<string, string>>} */
  const uses = new Map([...sources.keys()].map((file) => [moduleOf(file), new Map()]));
  /** What lib.rs exports again belongs to the module that it comes from. @type {Map<string, string>} */
  const exported = new Map();
  for (const [, module, names] of (sources.get("lib.rs") ?? "").matchAll(/^pub use (\w+)::(.*);$/gm)) {
    for (const [name] of names.matchAll(/\w+/g)) exported.set(name, module);
  }
  for (const [file, code] of sources) {
    for (const name of rootNames(file, code)) {
      const used = exported.get(name) ?? name;
      if (used !== moduleOf(file) && uses.has(used)) uses.get(moduleOf(file))?.set(used, file);
    }
  }
  /** @type {string[]} */
  const found = [];
  const finished = new Set();
  /** @param {string} module @param {string[]} trail The modules that led here. */
  function visit(module, trail) {
    if (trail.includes(module)) {
      const ring = [...trail.slice(trail.indexOf(module)), module];
      const steps = ring.slice(1).map((used, index) => `${uses.get(ring[index])?.get(used)} uses ${used}`);
      found.push(steps.join(", and "));
    } else if (!finished.has(module)) {
      for (const used of uses.get(module)?.keys() ?? []) visit(used, [...trail, module]);
      finished.add(module);
    }
  }
  for (const module of uses.keys()) visit(module, []);
  return found;
}
