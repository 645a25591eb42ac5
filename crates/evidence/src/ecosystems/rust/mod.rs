//! Rust.

pub mod inline;
mod places;
mod source;

use super::ecosystem::{BuildOutput, Ecosystem, UnsureEnd};
use crate::output::Sign;

pub const RUST: Ecosystem = Ecosystem {
    unsure_end: Some(UnsureEnd {
        sign: Sign::StoppedAtBinary,
        note: "cargo stopped there, so the other tests never ran. The operator can add --no-fail-fast to the check",
        reaches: |check, path| path.ends_with(".rs") && !runs_one_binary(check),
        count: |_, text| source::count(text),
    }),
    build_output: Some(BuildOutput { is_at: places::is_output, is_reusable: places::is_compiled }),
    copy_variables: places::copy_variables,
    ..Ecosystem::NONE
};

fn runs_one_binary(check: &str) -> bool {
    let has = |flags: &[&str]| check.split_whitespace().any(|word| flags.contains(&word));
    has(&["--lib", "--test", "--bin"]) && !has(&["--workspace", "--all", "--tests", "--bins"])
}
