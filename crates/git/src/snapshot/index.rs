//! An index of our own, which git can change freely.

use super::{Checkout, SUBMODULE_MODE, nul_separated, temporary_folder};
use crate::git;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_host::process;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct PrivateIndex<'a> {
    checkout: &'a Checkout,
    folder: tempfile::TempDir,
}

/// The entries that git does not simply compare with the disk.
#[derive(Default)]
pub(super) struct Special {
    pub assumed_unchanged: Vec<PathBuf>,
    pub skipped: Vec<PathBuf>,
    /// With the commit that each names.
    pub submodules: Vec<(PathBuf, String)>,
}

impl Checkout {
    pub fn empty_index(&self) -> Result<PrivateIndex<'_>> {
        Ok(PrivateIndex { checkout: self, folder: temporary_folder()? })
    }

    /// A copy of the user's index.
    pub fn copy_of_index(&self) -> Result<PrivateIndex<'_>> {
        self.index_from(&self.git_dir.join("index"))
    }

    pub(super) fn index_from(&self, original: &Path) -> Result<PrivateIndex<'_>> {
        let private = self.empty_index()?;
        if original.exists() {
            copy_index(original, &private.path())?;
        }
        Ok(private)
    }
}

/// The copy keeps the original's time, by which git knows which entries it must read again.
pub fn copy_index(from: &Path, to: &Path) -> Result<std::fs::File> {
    let copy = || {
        let (mut original, mut copy) = (std::fs::File::open(from)?, std::fs::File::create(to)?);
        std::io::copy(&mut original, &mut copy)?;
        copy.set_modified(original.metadata()?.modified()?).map(|()| copy)
    };
    copy().at("copy", from)
}

impl PrivateIndex<'_> {
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        // Nobody else reads this index, so its checksum is not worth computing.
        let settings = ["-c", "index.skipHash=true", "-c", "core.sparseCheckout=false"];
        let mut git = self.checkout.git(&[&settings, arguments].concat());
        git.env("GIT_INDEX_FILE", self.path());
        git
    }

    pub fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        process::stdout_within(&mut self.command(arguments), input, self.checkout.timeout)
    }

    pub fn write_tree(&self) -> Result<String> {
        // To make sure of each object, a partial clone would fetch all those that it lacks.
        process::line(&mut self.command(&["write-tree", "--missing-ok"]))
    }

    /// `git SETTINGS update-index FLAGS` on `paths`, if there are any.
    pub(super) fn update(&self, settings: &[&str], flags: &[&str], paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.run(&[settings, &["update-index"], flags, &["-z", "--stdin"]].concat(), &nul_separated(paths)).map(drop)
    }

    /// Sets entries to objects, whatever is on the disk. The mode of all zeros removes one.
    pub fn set<'e>(&self, entries: impl IntoIterator<Item = (&'e str, &'e str, &'e Path)>) -> Result<()> {
        let line = |(mode, object, path)| [format!("{mode} {object}\t").into_bytes(), nul_separated([path])].concat();
        let input: Vec<_> = entries.into_iter().flat_map(line).collect();
        if input.is_empty() { Ok(()) } else { self.run(&["update-index", "-z", "--index-info"], &input).map(drop) }
    }

    pub(super) fn special_entries(&self) -> Result<Special> {
        let mut special = Special::default();
        for entry in git::entries(&self.run(&["ls-files", "-v", "--stage", "-z"], b"")?) {
            let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else { continue };
            let (tag, path) = (entry[0], || git::path(&entry[tab + 1..]).to_owned());
            if tag.is_ascii_lowercase() {
                special.assumed_unchanged.push(path());
            }
            if tag.eq_ignore_ascii_case(&b'S') {
                special.skipped.push(path());
            } else if entry[2..].starts_with(SUBMODULE_MODE.as_bytes()) {
                let commit = String::from_utf8_lossy(&entry[..tab]).split(' ').nth(2).unwrap_or_default().to_owned();
                special.submodules.push((path(), commit));
            }
        }
        Ok(special)
    }
}
