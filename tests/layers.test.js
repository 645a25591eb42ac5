import assert from "node:assert/strict";
import { test } from "node:test";
import { cycles, fileCycles } from "../scripts/lib/cycles.js";

const found = (sources) => cycles(new Map(Object.entries(sources)));

test("the layer check finds an import cycle however it is spelt, and no other", () => {
  const store = { "store/mod.rs": "use crate::paths;" };
  for (const spelling of [
    "use crate::store::files;",
    "use crate::{files, store::{a, b}};",
    "fn f() { super::store::open() }",
    "use crate::Records;",
  ]) {
    const sources = { ...store, "paths.rs": spelling, "lib.rs": "pub use store::Records;" };
    assert.deepEqual(found(sources), ["store/mod.rs uses paths, and paths.rs uses store"], spelling);
  }
  assert.deepEqual(found({ ...store, "paths.rs": "// See crate::store.\nuse crate::{files::{a, store}};" }), []);
});

test("it finds a cycle between the files of a folder, where a list of children is none", () => {
  const inLand = (sources) => fileCycles(new Map(Object.entries(sources)), "land/");
  const land = { "land/mod.rs": "mod a;\nmod b;\npub use a::{A, Other};", "land/a.rs": "use super::b::B;" };
  assert.deepEqual(inLand({ ...land, "land/b.rs": "use std::fs;" }), []);
  for (const spelling of ["use super::{A, c};", "use super::a::{self};", "fn f() { crate::land::a::g() }"]) {
    const ring = "land/a.rs uses land/b.rs, and land/b.rs uses land/a.rs";
    assert.deepEqual(inLand({ ...land, "land/b.rs": spelling }), [ring], spelling);
  }
  const parent = { "land/mod.rs": "mod a;\npub struct Shared;\nfn f() { a::g() }", "land/a.rs": "use super::Shared;" };
  assert.deepEqual(inLand(parent), ["land/mod.rs uses land/a.rs, and land/a.rs uses land/mod.rs"]);
  assert.deepEqual(inLand({ "other/a.rs": "use super::b;", "other/b.rs": "use super::a;" }), []);
});
