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

named_enum!(
    /// Whether the implementer and the checks are kept from writing to the user's checkout.
    Confinement { Confined = "confined", Off = "off", Unavailable = "unavailable", InPlace = "in_place" }
);

impl Confinement {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Confined => "confined: the run cannot write to your checkout",
            Self::Off => "not confined: with --no-confine the run can write to your checkout",
            Self::Unavailable => "not confined: no sandbox can keep the run out of your checkout",
            Self::InPlace => "not confined: the run works in your checkout",
        }
    }

    /// Whether the run works elsewhere, and could write to the checkout all the same.
    pub fn is_lacking(self) -> bool {
        matches!(self, Self::Off | Self::Unavailable)
    }
}

/// Terminals, shared memory and the sinks that ordinary programs write to.
pub const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

pub const CHECKOUT_NOTICE: &str = "[This shell starts in a copy of the project, where tools can write their caches. \
The project's own folder is read-only, so use relative paths.]";

/// For a command that changed files of the tree under review, where nothing could stop it.
pub fn altered_notice(paths: &[String]) -> String {
    let more = if paths.len() > 5 { format!(" and {} more", paths.len() - 5) } else { String::new() };
    let paths = paths[..paths.len().min(5)].join(", ");
    format!(
        "[Denied: the project's files are read-only, and this command changed {paths}{more} in its copy. \
        That is undone, so what it printed may not hold for the real files.]"
    )
}

/// Whether a command's output reads as though a write was denied. That is only ever a reason to explain the sandbox.
pub fn tells_of_denial(output: &str) -> bool {
    let output = output.to_lowercase();
    let signs = ["read-only file system", "permission denied", "operation not permitted", "resource busy"];
    signs.iter().any(|sign| output.contains(sign))
}

/// What to say after a failure, if the kernel's sandbox may be the cause.
pub fn kernel_notice(protection: Protection, can_move_files: bool) -> Option<&'static str> {
    let notice = "[This kernel's sandbox (before Linux 5.19) lets no file be moved or linked into another folder, which \
        cargo and some other tools need. \"Invalid cross-device link\" is that limit, not a fault of the change: \
        rely on the checks, and mention it in your report.]";
    (protection == Protection::Landlock && !can_move_files).then_some(notice)
}

/// What a command must not learn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Secrets {
    /// By name. They are taken out of its environment.
    pub variables: Vec<String>,
    /// With links resolved. Only a sandbox can keep these from it.
    pub files: Vec<PathBuf>,
}

/// Everything is readable and nothing is writable, except as listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellPolicy {
    /// What the launcher announced. A shell that cannot get it refuses to run.
    pub protection: Protection,
    /// The git checkout. Without a trial copy, its ignored caches are writable.
    pub checkout: Option<PathBuf>,
    /// The folder of the run in whose trial copy commands run. A standing agent has none.
    #[serde(default)]
    pub run: Option<PathBuf>,
    /// The private `TMPDIR`.
    pub tmp: PathBuf,
    /// Takes the caches and build output that tools would put in the home folder or the tree.
    pub cache: PathBuf,
    pub writable: Vec<PathBuf>,
    /// A folder whose files cannot be read, except under `readable` and what is writable.
    pub hidden: Option<PathBuf>,
    pub readable: Vec<PathBuf>,
    #[serde(default)]
    pub secrets: Secrets,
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
        // Of Unix sockets only the resolver's: tmux's would run any command outside the sandbox.
        profile +=
            "(deny signal)\n(allow signal (target same-sandbox))\n(deny network-outbound (remote unix-socket))\n";
        profile += "(allow network-outbound (remote unix-socket (path-literal \"/private/var/run/mDNSResponder\")))\n";
        let mut arguments = Vec::new();
        // Later rules win.
        let hidden = self.hidden.iter().map(|path| ("deny file-read-data", path));
        let readable = self.readable.iter().map(|path| ("allow file-read-data", path));
        let writable = writable.iter().map(|path| ("allow file-read-data file-write*", path));
        let secret = self.secrets.files.iter().map(|path| ("deny file-read-data", path));
        for (index, (rule, path)) in hidden.chain(readable).chain(writable).chain(secret).enumerate() {
            profile += &format!("({rule} (subpath (param \"P{index}\")))\n");
            arguments.push(format!("-DP{index}={}", path.components().as_path().display()));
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
            run: None,
            tmp: "/t".into(),
            cache: "/c".into(),
            writable: vec!["/odd\") (allow default".into()],
            hidden: Some("/p/.pi/state".into()),
            readable: vec![],
            secrets: Secrets::default(),
        }
    }

    #[test]
    fn an_ignored_directory_never_opens_our_state() {
        let paths = policy().writable_paths(["/p/target", "/p/.pi", "/p/.pi/state/run"].map(PathBuf::from).into());
        assert_eq!(paths[3..], [PathBuf::from("/p/target")]);
    }

    #[test]
    fn only_the_first_landlock_is_blamed_for_a_failure() {
        assert!(kernel_notice(Protection::Landlock, false).is_some_and(|notice| notice.contains("cross-device link")));
        assert_eq!([kernel_notice(Protection::Landlock, true), kernel_notice(Protection::None, false)], [None; 2]);
    }

    #[test]
    fn seatbelt_paths_stay_out_of_the_profile() {
        let arguments = policy().seatbelt_arguments(&policy().writable_paths(vec![]));
        let profile = arguments.last().unwrap();
        assert!(profile.contains("(deny file-write*)") && !profile.contains("odd"));
        assert!(arguments.contains(&"-DP3=/odd\") (allow default".to_owned()));
    }
}
