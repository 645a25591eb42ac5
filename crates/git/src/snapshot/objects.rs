//! The run's own objects: keeping them whole, and letting chosen ones into the repository.

use super::diff::RAW;
use super::{ABSENT_MODE, Change, Checkout, SUBMODULE_MODE};
use crate::blobs::Files;
use crate::git;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_host::process;
use std::path::Path;

impl Checkout {
    /// Copies in what `tree` only borrows. Git writes no object that the repository has, even one that nothing
    /// there reaches, such as a file that was once staged; and `git gc` takes those. `kept` is safe already.
    /// Gives whether the two differ.
    pub fn keep(&self, tree: &str, kept: Option<&str>) -> Result<bool> {
        let mut diff = self.diff_tree(&[&["-t"], &RAW[..]].concat(), kept.unwrap_or(git::empty_tree(tree)), tree);
        let changes = Change::parse(&process::stdout(&mut diff, b"")?);
        let added = changes.iter().filter(|change| ![ABSENT_MODE, SUBMODULE_MODE].contains(&change.new_mode.as_str()));
        let own = self.written_objects();
        let borrowed: String = (added.map(|change| change.new_object.as_str()))
            .chain((!changes.is_empty()).then_some(tree))
            .filter(|object| !own.join(&object[..2]).join(&object[2..]).exists())
            .map(|object| format!("{object}\n"))
            .collect();
        if !borrowed.is_empty() {
            self.pack(&[], &borrowed, &own.join("pack"))?;
        }
        Ok(!changes.is_empty())
    }

    /// Copies in all that `commits` reach and `kept` do not.
    pub fn keep_commits(&self, commits: &[&str], kept: &[&str]) -> Result<()> {
        self.pack(&["--revs"], &revisions(commits, kept), &self.written_objects().join("pack")).map(drop)
    }

    /// Copies into the repository all that `objects` reach and `present` do not. Nothing else of the run enters it.
    pub fn publish(&self, objects: &[&str], present: &[&str]) -> Result<()> {
        // Git moves the finished pack out of the object folder, which it cannot do to another disk.
        let own = self.written_objects();
        agents_host::files::create_private_dir(&own)?;
        let inside = tempfile::tempdir_in(&own).at("write in", &own)?;
        let name = self.pack(&["--revs"], &revisions(objects, present), inside.path())?;
        let pack = inside.path().join(format!("pack-{name}.pack"));
        let mut unpack = git::command(&self.root, &["unpack-objects", "-q"]);
        process::stdout_from(&mut unpack, std::fs::File::open(&pack).at("read", &pack)?).map(drop)
    }

    fn pack(&self, flags: &[&str], input: &str, folder: &Path) -> Result<String> {
        agents_host::files::create_private_dir(folder)?;
        let mut git = self.git(&["-c", "pack.packSizeLimit=0", "pack-objects", "-q", "--window=0"]);
        let name = process::stdout(git.args(flags).arg(folder.join("pack")), input.as_bytes())?;
        Ok(String::from_utf8_lossy(&name).trim().into())
    }

    /// The files of `tree`, which may also be a commit.
    pub fn files(&self, tree: &str) -> Files {
        let checkout = self.clone();
        Files::through(move |arguments| checkout.git(arguments), &format!("{tree}^{{tree}}"))
    }

    pub fn blob(&self, object: &str) -> Result<Vec<u8>> {
        self.bytes(&["cat-file", "blob", object])
    }

    /// A commit on no branch, which depends on its arguments alone and needs no identity of the user's.
    pub fn scratch_commit(&self, tree: &str, parents: &[&str], subject: &str) -> Result<String> {
        self.scratch_commit_at(0, tree, parents, subject)
    }

    /// The same, for tools that read its date.
    pub fn scratch_commit_at(&self, seconds: u64, tree: &str, parents: &[&str], subject: &str) -> Result<String> {
        let mut git = self.git(&["commit-tree", "--no-gpg-sign", "-m", subject]);
        git.args(parents.iter().flat_map(|parent| ["-p", parent])).arg(tree);
        for who in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{who}_NAME"), agents_base::PROGRAM).env(format!("GIT_{who}_EMAIL"), "");
            git.env(format!("GIT_{who}_DATE"), format!("@{seconds} +0000"));
        }
        process::line(&mut git)
    }
}

fn revisions(wanted: &[&str], unwanted: &[&str]) -> String {
    let wanted = wanted.iter().map(|object| format!("{object}\n"));
    wanted.chain(unwanted.iter().map(|object| format!("^{object}\n"))).collect()
}
