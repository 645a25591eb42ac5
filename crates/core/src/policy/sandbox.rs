//! The read-only shell's policy, which each OS's sandbox is translated from.

use crate::named_enum;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

named_enum!(
    /// What keeps a read-only shell from writing.
    Protection { Landlock = "landlock", Seatbelt = "seatbelt", None = "none" }
);

impl Protection {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Landlock => "read-only shells are sandboxed (Landlock)",
            Self::Seatbelt => "read-only shells are sandboxed (Seatbelt)",
            Self::None => "no sandbox on this system; only the tree comparison guards",
        }
    }
}

/// Terminals, shared memory and the sinks that ordinary programs write to.
pub const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// Everything is readable and nothing is writable, except as listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellPolicy {
    /// What the launcher announced. A shell that cannot get it refuses to run.
    pub protection: Protection,
    /// A git checkout whose ignored directories are writable.
    pub checkout: Option<PathBuf>,
    /// The private `TMPDIR`.
    pub tmp: PathBuf,
    /// Takes the caches and build output that tools would put in the home folder or the tree.
    pub cache: PathBuf,
    pub writable: Vec<PathBuf>,
    /// A folder whose files cannot be read, except under `readable` and what is writable.
    pub hidden: Option<PathBuf>,
    pub readable: Vec<PathBuf>,
}

impl ShellPolicy {
    /// Every writable path, given the checkout's ignored directories.
    pub fn writable_paths(&self, ignored: Vec<PathBuf>) -> Vec<PathBuf> {
        // Our own state may sit, ignored, inside a checkout.
        let reaches_hidden = |dir: &Path| {
            self.hidden.as_ref().is_some_and(|hidden| {
                hidden.starts_with(dir)
                    || (dir.starts_with(hidden) && !self.readable.iter().any(|r| dir.starts_with(r)))
            })
        };
        let listed = [&self.tmp, &self.cache].into_iter().chain(&self.writable).cloned();
        listed.chain(ignored.into_iter().filter(|dir| !reaches_hidden(dir))).collect()
    }

    /// Arguments for macOS's `sandbox-exec`. Paths travel as parameters, so none is read as profile text.
    pub fn seatbelt_arguments(&self, writable: &[PathBuf]) -> Vec<String> {
        let mut profile = String::from("(version 1)\n(allow default)\n(deny file-write*)\n");
        profile += "(allow file-write* (regex #\"^/dev/(null|zero|tty.*|ptmx|fd/.*|dtracehelper)$\"))\n";
        let mut arguments = Vec::new();
        // Later rules win.
        let hidden = self.hidden.iter().map(|path| ("deny file-read-data", path));
        let readable = self.readable.iter().map(|path| ("allow file-read-data", path));
        let writable = writable.iter().map(|path| ("allow file-read-data file-write*", path));
        for (index, (rule, path)) in hidden.chain(readable).chain(writable).enumerate() {
            profile += &format!("({rule} (subpath (param \"P{index}\")))\n");
            arguments.push(format!("-DP{index}={}", path.display()));
        }
        arguments.extend(["-p".into(), profile]);
        arguments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy() -> ShellPolicy {
        ShellPolicy {
            protection: Protection::Seatbelt,
            checkout: Some("/p".into()),
            tmp: "/t".into(),
            cache: "/c".into(),
            writable: vec!["/odd\") (allow default".into()],
            hidden: Some("/p/.pi/state".into()),
            readable: vec![],
        }
    }

    #[test]
    fn an_ignored_directory_never_opens_our_state() {
        let paths = policy().writable_paths(["/p/target", "/p/.pi", "/p/.pi/state/run"].map(PathBuf::from).into());
        assert_eq!(paths[3..], [PathBuf::from("/p/target")]);
    }

    #[test]
    fn seatbelt_paths_stay_out_of_the_profile() {
        let arguments = policy().seatbelt_arguments(&policy().writable_paths(vec![]));
        let profile = arguments.last().unwrap();
        assert!(profile.contains("(deny file-write*)") && !profile.contains("odd"));
        assert!(arguments.contains(&"-DP3=/odd\") (allow default".to_owned()));
    }
}
