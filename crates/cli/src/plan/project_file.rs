//! Finds a project's shared file, and keeps the record of which ones this user has approved.

use crate::output;
use agents_base::ids::Digest;
use agents_base::limits::SETTINGS_FILE_BYTES;
use agents_base::{Error, PROGRAM, Result};
use agents_core::config::PROJECT_FILE;
use agents_core::options::ProjectFile;
use agents_core::trust::Source;
use agents_host::{files, paths};
use agents_run::land::target::common_dir;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Found {
    pub path: PathBuf,
    pub settings: ProjectFile,
    /// Of its exact bytes.
    pub digest: Digest,
}

/// The top of the checkout that holds `folder`.
pub fn top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

impl Found {
    /// The nearest one in or above `project`. A repository inside another is a project of its own.
    pub fn nearest(project: &Path) -> Result<Option<Self>> {
        let top = top(project).unwrap_or("/".as_ref());
        let places = project.ancestors().take_while(|above| above.starts_with(top));
        places.map(Self::at).find_map(Result::transpose).transpose()
    }

    pub fn at(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(PROJECT_FILE);
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        let content = Source { name: "project file", path: &path, limit: SETTINGS_FILE_BYTES }.read_regular()?;
        Ok(Some(Self { settings: ProjectFile::parse(&path, &content.text)?, digest: content.sha256, path }))
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// `npm test` is another program in another project, so an approval is of these bytes at this place. The
    /// worktrees of a repository count as one place.
    fn approval(&self) -> PathBuf {
        let in_repository = || {
            let top = top(self.folder())?;
            let plain = Some(top.join(".git")).filter(|git_dir| git_dir.is_dir()).map(|it| paths::resolved(&it));
            Some(plain.or_else(|| common_dir(top))?.join(self.path.strip_prefix(top).ok()?))
        };
        let place = in_repository().unwrap_or(self.path.clone());
        let name = Digest::of([self.digest.as_str().as_bytes(), place.as_os_str().as_bytes()].concat());
        paths::agent_dir().join("orchestration-approved").join(name.as_str())
    }

    pub fn is_approved(&self) -> bool {
        self.approval().exists()
    }

    pub fn approve(&self) -> Result<()> {
        agents_run::operator::require_operator("init")?;
        files::replace(&self.approval(), [self.path.as_os_str().as_bytes(), b"\n"].concat())
    }

    /// Shows it as it was understood, so that nothing in it can hide from the reader.
    pub fn confirm(&self, yes: bool) -> Result<()> {
        let action = format!("approve {}, whose commands runs will then use", self.path.display());
        output::confirm_with(yes, &action, self.settings.text().trim_end())
    }

    /// With `may_ask`, a person at a terminal can approve it on the spot.
    pub fn require_approval(&self, may_ask: bool) -> Result<()> {
        if self.is_approved() {
            return Ok(());
        }
        if may_ask && self.confirm(false).is_ok() {
            return self.approve();
        }
        let message =
            format!("{} names commands to run, and you have not approved it as it now is.", self.path.display());
        let hint = format!(
            "Read it, then approve it with `{PROGRAM} init --yes` in {}. A CI job can add --trust-project-file.",
            self.folder().display()
        );
        Err(Error::refused("project_file_unapproved", message, hint).with("file", self.path.to_string_lossy()))
    }
}
