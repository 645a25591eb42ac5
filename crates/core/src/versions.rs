//! The lowest versions of other programs that really work.

use agents_base::{Error, Result};

/// Before it, Pi tells an extension nothing of a failed response, so every provider error would be misread.
pub const PI: &str = "1.6.1";
/// What Pi itself requires.
pub const NODE: &str = "22.19";
pub const TMUX: &str = "3.2";
/// For `rev-parse --path-format` and `--end-of-options`.
pub const GIT: &str = "2.31";
/// For `merge-tree --write-tree`, which `land` needs whenever the change must be merged.
pub const GIT_TO_MERGE: &str = "2.38";

fn numbers(text: &str) -> Vec<u32> {
    text.split(|each: char| !each.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).take(3).collect()
}

/// `found` is what the program prints for its version. One that we cannot read passes.
pub fn require(name: &str, found: &str, lowest: &str) -> Result<()> {
    if numbers(found).len() < 2 || numbers(found) >= numbers(lowest) {
        return Ok(());
    }
    let hint = format!("Install {name} {lowest} or later, and put it first on PATH.");
    Err(Error::refused(&format!("{name}_too_old"), format!("{name}: {found} is older than {lowest}."), hint))
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_compare_by_number() {
        let passes = |found| super::require("pi", found, "1.6.1").is_ok();
        assert_eq!(
            ["1.6.0", "1.0.3", "1.6.1", "v1.10.0", "pi 2.0", "next"].map(passes),
            [false, false, true, true, true, true]
        );
    }
}
