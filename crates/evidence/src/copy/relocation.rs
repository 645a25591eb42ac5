//! Makes commands in a copy see the copy's code, though the user's environment leads to the checkout's.

use crate::ecosystems::{self, Relocated};
use agents_base::Result;
use agents_host::shell::Variables;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// These say where the user is, not where the project is, even if their home is the repository.
const FIXED_PREFIXES: &[&str] = &["HOME", "PWD", "OLDPWD", "TMP", "XDG_", "PI_", "GIT_", "SSH_", "SHELL", "_"];

pub struct Relocation {
    /// The tops of the checkouts that the copy stands in for.
    pub from: Vec<PathBuf>,
    pub to: PathBuf,
    /// A folder outside the copy, for what belongs to it but to no tree.
    pub scratch: PathBuf,
}

impl Relocation {
    /// The place in the copy of a path in a checkout.
    pub fn twin(&self, path: &Path) -> Option<PathBuf> {
        let within = self.from.iter().find_map(|checkout| path.strip_prefix(checkout).ok())?;
        (!path.starts_with(&self.to)).then(|| self.to.components().chain(within.components()).collect())
    }

    /// Points a copied script at the copy.
    pub fn rewrite(&self, file: &Path, mode: u32) -> std::io::Result<()> {
        let Ok(text) = String::from_utf8(std::fs::read(file)?) else { return Ok(()) };
        let names = self.from.iter().filter_map(|checkout| checkout.to_str());
        let (Some(from), Some(to)) = (names.into_iter().find(|name| text.contains(name)), self.to.to_str()) else {
            return Ok(());
        };
        let mut pieces = text.split(from);
        let mut rewritten = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            // `/work/app` is not the start of `/work/app-2`.
            let is_whole = piece.chars().next().is_none_or(|next| "/\"':\r\n ".contains(next));
            rewritten += if is_whole { to } else { from };
            rewritten += piece;
        }
        std::fs::remove_file(file)?;
        std::fs::write(file, rewritten)?;
        std::fs::set_permissions(file, std::fs::Permissions::from_mode(mode))
    }

    /// For build output that would otherwise be shared with a checkout.
    pub fn build_folder(&self) -> PathBuf {
        self.scratch.join("build")
    }

    fn described(&self) -> Relocated<'_> {
        Relocated { from: &self.from, to: &self.to, scratch: &self.scratch, build: self.build_folder() }
    }

    /// Writes what [`Self::variables`] names.
    pub fn prepare(&self) -> Result<()> {
        ecosystems::ALL.iter().try_for_each(|it| (it.prepare_copy)(&self.described()))
    }

    /// What to change in this process's environment, for a command in the copy.
    pub fn variables(&self) -> Variables {
        let moved = |(name, value): (OsString, OsString)| Some((self.moved(&name, &value)?, name));
        let mut variables: Variables =
            std::env::vars_os().filter_map(moved).map(|(value, name)| (name, value)).collect();
        ecosystems::ALL.iter().for_each(|it| (it.copy_variables)(&self.described(), &mut variables));
        variables
    }

    /// A path or a list of them, with each that the copy has in place of the checkout's.
    fn moved(&self, name: &OsStr, value: &OsStr) -> Option<OsString> {
        if FIXED_PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            return None;
        }
        let mut entries = Vec::new();
        for entry in std::env::split_paths(value) {
            let twin = self.twin(&entry).filter(|twin| twin.exists());
            // The copy may hold only some of a folder of programs.
            let keeps_original = twin.is_none() || name == "PATH";
            entries.extend(twin.into_iter().chain(keeps_original.then_some(entry)));
        }
        std::env::join_paths(entries).ok().filter(|moved| moved != value)
    }
}
