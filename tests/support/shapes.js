// The keys and types of JSON, for comparing our answers with recorded ones.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);

/** Every `[path, value]` in a value. With `merged`, all elements of an array share the path `[]`. */
export function* walk(value, merged, path = "") {
  yield [path, value];
  if (!value || typeof value !== "object") return;
  for (const [key, inner] of Object.entries(value)) {
    yield* walk(inner, merged, `${path}.${merged && Array.isArray(value) ? "[]" : key}`);
  }
}

/** The types that each path has. */
export function shapeOf(value) {
  const shape = {};
  for (const [path, inner] of walk(value, true)) shape[path] = [...new Set([...(shape[path] ?? []), typeOf(inner)])];
  return shape;
}

/** Revives a release's answer. A question is now answered with one command, where that proposed `send`. */
export function withOneCommand(key, value) {
  if (key === "next") return value?.replace(/ send (\S+) --role implementer /, " resume $1 --yes ") ?? value;
  const isSend = key === "next_command" && value?.command === "send";
  return isSend ? { ...value, command: "resume", args: [value.args[0], "--yes"] } : value;
}

/** `now` has every key of `then`, with the same value. */
export function assertHolds(now, then, at = "") {
  if (then === null || typeof then !== "object") return assert.equal(now, then, at);
  if (Array.isArray(then)) assert.equal(now.length, then.length, at);
  for (const [key, value] of Object.entries(then)) assertHolds(now[key], value, `${at}.${key}`);
}

/** By the name of a recorded answer: for each object's path, its `key:type|type` pairs. */
export const RECORDED = JSON.parse(readFileSync(new URL("../fixtures/predecessor-shapes.json", import.meta.url)));

export function assertShape(name, envelope) {
  const ours = shapeOf(envelope);
  const faults = Object.entries(RECORDED[name]).flatMap(([parent, fields]) =>
    fields.split(" ").flatMap((field) => {
      const [key, types] = field.split(":");
      const [path, theirs] = [`${parent}.${key}`, types.split("|")];
      // A key that was only ever null says nothing of its type.
      const fits = (found) => types === "null" || found.every((type) => theirs.includes(type));
      return ours[path] && fits(ours[path]) ? [] : [`${path} is ${ours[path] ?? "missing"}, not ${types}`];
    }),
  );
  assert.deepEqual(faults, [], name);
}
