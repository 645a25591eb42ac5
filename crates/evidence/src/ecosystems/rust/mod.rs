//! Rust.

mod dialect;
mod inline;
mod manifest;
mod output;
mod places;
mod source;

use super::ecosystem::{BuildOutput, Commands, Dependencies, Ecosystem, Folder, InlineTests, UnsureEnd};
use crate::tally::Sign;

pub const RUST: Ecosystem = Ecosystem {
    set_up_files: &["nextest.toml"],
    is_set_up: |path| path.starts_with(".cargo/config") || path.contains("/.cargo/config"),
    // Cargo fetches each tree's own.
    reach: |path| path.ends_with("Cargo.lock").then_some(Dependencies::Same),
    inert_files: &["*clippy.toml", "*rustfmt.toml"],
    manifests: &[manifest::CARGO_TOML],
    grammar: |path| path.ends_with(".rs").then(source::grammar),
    tests: source::tests,
    inline_tests: Some(InlineTests { parts: inline::parts, cross: inline::cross, ranges: inline::ranges }),
    dialect: Some(&dialect::DIALECT),
    linter_files: &["*clippy.toml", "*rustfmt.toml"],
    tool_caches: &["$SCCACHE_DIR", "sccache"],
    runners: &["nextest"],
    linters: &["clippy", "rustfmt"],
    lints: |words| words.starts_with(&["cargo", "check"]),
    listeners: || vec![Box::<output::Cargo>::default()],
    sign: output::sign,
    separators: &[".rs - "],
    propose,
    cache_variables: places::cache_variables,
    unsure_end: Some(UnsureEnd {
        sign: Sign::StoppedAtBinary,
        note: "cargo stopped there, so the other tests never ran. The operator can add --no-fail-fast to the check",
        reaches: |check, path| path.ends_with(".rs") && !runs_one_binary(check),
        count: |_, text| source::count(text),
    }),
    build_output: Some(BuildOutput { is_at: places::is_output, is_reusable: places::is_compiled }),
    copy_variables: places::copy_variables,
    unloadable: |path| path.ends_with(".rs").then_some("compile_error!(\"made unloadable, as a control\");\n"),
    home_folders: &[".cargo"],
    ..Ecosystem::NONE
};

fn runs_one_binary(check: &str) -> bool {
    let has = |flags: &[&str]| check.split_whitespace().any(|word| flags.contains(&word));
    has(&["--lib", "--test", "--bin"]) && !has(&["--workspace", "--all", "--tests", "--bins"])
}

fn propose(folder: &dyn Folder) -> Option<Commands> {
    let is_workspace = folder.text("Cargo.toml").lines().any(|line| line.trim().starts_with("[workspace"));
    // Cargo stops at the first binary that fails, and an old failure must not hide a new one.
    let check = format!("cargo test{} --no-fail-fast", if is_workspace { " --workspace" } else { "" });
    folder.has("Cargo.toml").then(|| Commands { checks: vec![check], setup: None, build: None, is_fallback: false })
}
