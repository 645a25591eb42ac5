//! The flags that `go test` gets in every check.

use crate::ecosystems::ecosystem::value_of;
use agents_host::paths;
use agents_host::shell::Variables;
use std::path::PathBuf;

/// Go's cache of results misses what a test's own child processes read, and without `-v` no passing test is named.
/// Go's other commands pass over both flags, and those of the user and of the command come later and win.
const FLAGS: &str = "-count=1 -test.v";

pub fn for_checks(variables: &mut Variables) {
    let mut flags = std::ffi::OsString::from(FLAGS);
    if let Some(users) = value_of(variables, "GOFLAGS").or_else(|| Some(stored(variables)?.into())) {
        flags.extend([" ".as_ref(), users.as_os_str()]);
    }
    variables.push(("GOFLAGS".into(), flags));
}

/// What `go env -w` stored, which the variable would hide.
fn stored(variables: &Variables) -> Option<String> {
    let path = |name| value_of(variables, name).map(PathBuf::from);
    let settings = match cfg!(target_os = "macos") {
        true => paths::home().join("Library/Application Support"),
        false => path("XDG_CONFIG_HOME").unwrap_or_else(|| paths::home().join(".config")),
    };
    let text = std::fs::read_to_string(path("GOENV").unwrap_or_else(|| settings.join("go/env"))).ok()?;
    text.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_own_flags_stay() {
        let mut variables = vec![("GOFLAGS".into(), "-tags=slow".into())];
        for_checks(&mut variables);
        assert_eq!(value_of(&variables, "GOFLAGS").unwrap(), "-count=1 -test.v -tags=slow");
    }
}
