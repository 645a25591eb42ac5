//! The environment of whoever called `start` or `resume`. It holds API keys, so it travels only in memory.

use crate::pi;
use agents_git::git;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

const PIECE_BYTES: usize = 64 * 1024;

#[derive(Clone, Default)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    pub fn current() -> Self {
        Self::of(std::env::vars_os())
    }

    pub fn of(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let misleads =
            |name: &OsStr| pi::is_ambient(name) || git::REDIRECTING_VARIABLES.iter().any(|known| name == *known);
        Self(variables.into_iter().filter(|(name, _)| !misleads(name)).collect())
    }

    /// With this process's own terminal in place of the caller's.
    pub fn in_this_terminal(mut self) -> Self {
        let of_terminal = |name: &OsString| pi::TERMINAL_VARIABLES.iter().any(|known| name == known);
        self.0.retain(|(name, _)| !of_terminal(name));
        self.0.extend(std::env::vars_os().filter(|(name, _)| of_terminal(name)));
        self
    }

    /// Makes it this process's whole environment.
    ///
    /// # Safety
    /// No other thread may be running.
    pub unsafe fn adopt(&self) {
        let settable = |name: &OsString| !name.is_empty() && !name.as_bytes().contains(&b'=');
        for (name, _) in std::env::vars_os().filter(|(name, _)| settable(name)) {
            unsafe { std::env::remove_var(name) };
        }
        for (name, value) in self.0.iter().filter(|(name, _)| settable(name)) {
            unsafe { std::env::set_var(name, value) };
        }
    }

    /// Makes it that of every program that this process starts from now on.
    pub fn give_to_programs(&self) {
        agents_host::process::start_programs_with(self.0.clone());
    }

    /// Whether it differs in more than what every shell and terminal sets for itself.
    pub fn differs_from(&self, other: &Self) -> bool {
        let counts = |(name, _): &&(OsString, OsString)| {
            !pi::TERMINAL_VARIABLES.iter().chain(&["_", "SHLVL", "PWD", "OLDPWD"]).any(|known| name == known)
        };
        let [ours, theirs] =
            [self, other].map(|each| each.0.iter().filter(counts).collect::<std::collections::BTreeSet<_>>());
        ours != theirs
    }

    /// Makes it the command's whole environment.
    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env_clear().envs(self.0.iter().map(|(name, value)| (name, value)))
    }

    /// Text that fits in frames, whatever bytes the variables hold. Joined, the pieces are what `decode` takes.
    pub fn pieces(&self) -> Vec<String> {
        let fields = self.0.iter().flat_map(|(name, value)| [name.as_bytes(), b"\0", value.as_bytes(), b"\0"]);
        fields.collect::<Vec<_>>().concat().chunks(PIECE_BYTES).map(hex::encode).collect()
    }

    pub fn decode(joined: &str) -> Self {
        let bytes = hex::decode(joined).unwrap_or_default();
        let mut fields = bytes.split(|byte| *byte == 0).map(|field| OsStr::from_bytes(field).to_owned());
        Self(std::iter::from_fn(|| fields.next().zip(fields.next())).collect())
    }
}
