//! Where `check` gets its checks: from the flags, else the settings, else from what `init` would propose.

use super::proposal::{self, folders};
use crate::plan::checks::{CheckArgs, CheckSettings};
use crate::plan::project_file::Found;
use crate::plan::settings::project_entry;
use agents_base::blob::{Blob, Committed};
use agents_base::ids::Digest;
use agents_base::limits::SETTINGS_FILE_BYTES;
use agents_base::{Error, PROGRAM, Result, read};
use agents_core::config::PROJECT_FILE;
use agents_core::options::{Origin, ProjectFile};
use agents_evidence::Checks;
use agents_evidence::copy::Untracked;
use agents_git::snapshot::Checkout;
use std::path::Path;

pub struct Settings {
    pub checks: Checks,
    pub allow_known_failures: bool,
    /// Nobody named the checks: they were chosen from the project's files.
    pub is_proposed: bool,
}

impl Settings {
    /// As the user has them now. A proposal is for `tree`.
    pub fn of_checkout(args: &CheckArgs, project: &Path, source: &Checkout, tree: &str) -> Result<Self> {
        Self::resolve(args, project, args.project_file(project, true)?, source, tree)
    }

    /// As they are in `base`, since the author of the change can edit the checkout's. A project file that is not
    /// committed yet counts once it is approved. Without `may_propose`, only commands that the user named are run.
    pub fn of_base(args: &CheckArgs, project: &Path, source: &Checkout, base: &str, may_propose: bool) -> Result<Self> {
        let is_allowed = |file: &Found| args.trust_project_file || file.is_approved();
        let approved_now = || Found::nearest(project).ok().flatten().filter(Found::is_approved);
        let file = match committed_file(project, source, base)? {
            Some(file) if is_allowed(&file) => Some(file),
            Some(file) => Some(approved_now().map_or_else(|| file.require_approval(false).map(|()| file), Ok)?),
            None => approved_now(),
        };
        let settings = Self::resolve(args, project, file, source, base)?;
        if settings.is_proposed && !may_propose {
            let message = "This project is not trusted, and has no checks that you have approved.";
            return Err(Error::refused("no_checks_found", message, format!("Approve some with `{PROGRAM} init`.")));
        }
        Ok(settings)
    }

    fn resolve(args: &CheckArgs, project: &Path, file: Option<Found>, source: &Checkout, tree: &str) -> Result<Self> {
        let entry = project_entry(project)?;
        let CheckSettings { options, checks_above, setup_above, origins } =
            args.resolve(project, &entry, file.as_ref().map(|file| (&file.settings, file.folder())))?;
        let allow_known_failures = options.allow_known_failures;
        let mut checks = agents_run::trial::for_engine(&options, checks_above, setup_above);
        let is_proposed = checks.commands.is_empty();
        if is_proposed {
            let none = |cause: String| {
                let hint = format!("Name one with --check COMMAND, or for good with `{PROGRAM} init --check COMMAND`.");
                Error::refused("no_checks_found", format!("There is no check to run: {cause}."), hint)
            };
            if origins.get("checks") != Origin::Default {
                return Err(none("the settings or the flags say to run none".into()));
            }
            let found = proposal::for_tree(project, source, tree)?;
            let (levels, proposal) = found.ok_or_else(|| none(format!("found no tests in {}", project.display())))?;
            (checks.commands, checks.checks_above) = (proposal.checks, levels);
            // A copy gets what is installed in the checkout, which is much quicker than installing it again.
            if checks.setup.is_none()
                && proposal.setup.is_some()
                && !Untracked::of(source, &agents_host::paths::needs_root()).has_dependencies()?
            {
                (checks.setup, checks.setup_above) = (proposal.setup, levels);
            }
        }
        Ok(Self { checks, allow_known_failures, is_proposed })
    }
}

/// The project file of `tree` that is nearest to `project`.
fn committed_file(project: &Path, source: &Checkout, tree: &str) -> Result<Option<Found>> {
    let files = source.files(tree);
    for within in folders(project, source).into_iter().map(|folder| folder.join(PROJECT_FILE)) {
        let path = source.root.join(&within);
        let bytes = match files.blob(&within.to_string_lossy(), SETTINGS_FILE_BYTES) {
            Blob::Absent => continue,
            // An approval is of the bytes on the disk, whose line ends git may have changed.
            Blob::Found { .. } => source.bytes(&["cat-file", "--filters", &format!("{tree}:{}", within.display())])?,
            Blob::TooLarge | Blob::Unreadable => Vec::new(),
        };
        let text = read::plain_text(&bytes).filter(|text| !text.is_empty()).ok_or_else(|| {
            let message = format!("The base's {} is not UTF-8 text of up to 64 KiB.", within.display());
            Error::refused("invalid_project_file", message, "Commit a valid one to the base branch.")
        })?;
        return Ok(Some(Found { settings: ProjectFile::parse(&path, &text)?, digest: Digest::of(bytes), path }));
    }
    Ok(None)
}
