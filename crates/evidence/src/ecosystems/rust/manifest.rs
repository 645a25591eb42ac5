//! `Cargo.toml`.

use crate::ecosystems::ecosystem::{Manifest, Parts, Rest, Words};
use crate::ecosystems::keyed::{cross_keys, pick, table};

#[rustfmt::skip]
const SET_UP: Words = &[
    "test", "profile.test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "workspace.default-members",
    "lints", "workspace.lints",
];

pub const CARGO_TOML: Manifest = Manifest {
    names: &["Cargo.toml"],
    empty: "",
    parts: |text, _| Some(Parts { set_up: pick(&table(text)?, SET_UP), ..Parts::default() }),
    cross: |code, tests, _| {
        let tests = table(tests)?;
        // Tests may need a crate of their own, and so may the examples that go with the code.
        let theirs = tests.get("dev-dependencies").and_then(toml::Value::as_table).into_iter().flatten();
        let crates = theirs.map(|(name, _)| format!("dev-dependencies.{name}"));
        cross_keys(code, &tests, SET_UP.iter().map(|key| key.to_string()).chain(crates))
    },
    rest: Rest::Fetched,
};
