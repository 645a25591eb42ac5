//! The difference between two trees.

use super::{Checkout, SUBMODULE_MODE};
use crate::git;
use agents_base::Result;
use agents_host::process;
use std::path::PathBuf;
use std::process::Command;

/// One changed path. The mode and the object of a side that lacks it are all zeros.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: PathBuf,
    pub old_mode: String,
    pub new_mode: String,
    pub old_object: String,
    pub new_object: String,
}

impl Change {
    /// Reads what git's diff commands print with `--raw -z --no-renames --no-abbrev`.
    pub fn parse(raw: &[u8]) -> Vec<Self> {
        let mut entries = git::entries(raw);
        let change = |(status, path)| {
            let status = String::from_utf8_lossy(status);
            let [old_mode, new_mode, old_object, new_object, _] = status[1..].split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Self {
                path: git::path(path).into(),
                old_mode: old_mode.into(),
                new_mode: new_mode.into(),
                old_object: old_object.into(),
                new_object: new_object.into(),
            })
        };
        std::iter::from_fn(|| entries.next().zip(entries.next())).filter_map(change).collect()
    }

    /// Whether a submodule goes from one commit to another.
    pub fn moves_submodule(&self) -> bool {
        self.old_mode == SUBMODULE_MODE && self.new_mode == SUBMODULE_MODE
    }
}

pub(super) const RAW: [&str; 4] = ["--raw", "-z", "--no-renames", "--no-abbrev"];

impl Checkout {
    pub fn diff_tree(&self, flags: &[&str], from: &str, to: &str) -> Command {
        let fixed = ["diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", "-O/dev/null"];
        let mut git =
            self.git(&[&["-c", "core.attributesFile=/dev/null"], &fixed[..], flags, &[from, to, "--"]].concat());
        // The files' own attributes have no say in how their change is shown.
        git.env("GIT_ATTR_SOURCE", git::empty_tree(from));
        git
    }

    /// Both ends of a rename count as changed.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        Ok(Change::parse(&process::stdout(&mut self.diff_tree(&RAW, from, to), b"")?))
    }

    /// A patch that `git apply` takes, binary files included.
    pub fn patch(&self, from: &str, to: &str) -> Result<Vec<u8>> {
        let flags = ["-M", "--patch", "--binary", "--full-index", "--submodule=short"];
        process::stdout(&mut self.diff_tree(&flags, from, to), b"")
    }
}
