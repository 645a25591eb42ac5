import assert from "node:assert/strict";
import { test } from "node:test";
import { cycles } from "../scripts/lib/cycles.js";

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
