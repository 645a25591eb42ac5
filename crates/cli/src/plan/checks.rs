//! The options on checks, which are resolved with no Pi, model or team.

use super::flags::Flags;
use super::project_file::Found;
use agents_base::{Error, Result};
use agents_core::manifest::above;
use agents_core::options::{CheckLayer, CheckOptions, Origin, Origins, Project, ProjectFile};
use agents_host::paths;
use std::path::{Path, PathBuf};

const PROJECT: &str = "The project";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub flags: Flags<CheckLayer>,
    /// The folder to work in [default: the current one]
    #[arg(long, value_name = "PATH", help_heading = PROJECT)]
    pub project: Option<PathBuf>,
    /// Use the project's .pi-tmux-agents.json although you have not approved it, as a CI job must
    #[arg(long, help_heading = PROJECT)]
    pub trust_project_file: bool,
}

pub struct CheckSettings {
    pub options: CheckOptions,
    /// How many folders above the project the checks run, and the set-up: a project file's commands run in its folder.
    pub checks_above: usize,
    pub setup_above: usize,
    pub origins: Origins,
}

impl CheckArgs {
    /// Canonical.
    pub fn project(&self) -> Result<PathBuf> {
        paths::project(self.project.as_deref())
    }

    /// The nearest project file on disk, which must be approved or trusted. With `may_ask`, it can be approved now.
    pub fn project_file(&self, project: &Path, may_ask: bool) -> Result<Option<Found>> {
        let file = Found::nearest(project)?;
        if let Some(file) = file.as_ref().filter(|_| !self.trust_project_file) {
            file.require_approval(may_ask)?;
        }
        Ok(file)
    }

    /// `file` comes with its folder, which is `project` or above it.
    pub fn resolve(
        &self,
        project: &Path,
        entry: &Project,
        file: Option<(&ProjectFile, &Path)>,
    ) -> Result<CheckSettings> {
        let mut origins = Origins::default();
        let mut options = CheckOptions::from(self.flags.over(entry, file.map(|(file, _)| file), &mut origins)?);
        let depth = file.map_or(0, |(_, folder)| project.iter().count().saturating_sub(folder.iter().count()));
        let levels_up = |setting| if origins.get(setting) == Origin::ProjectFile { depth } else { 0 };
        let (checks_above, setup_above) = (levels_up("checks"), levels_up("setup"));
        options.junit = options.junit.map(|given| junit(&given, above(project, checks_above))).transpose()?;
        Ok(CheckSettings { options, checks_above, setup_above, origins })
    }
}

/// A path in the project is kept relative, so that it holds in a worktree and in a trial copy too.
fn junit(given: &Path, project: &Path) -> Result<PathBuf> {
    if given.to_str().is_none_or(|path| path.is_empty() || path.contains(['*', '?'])) {
        let message = format!("{} is no path for JUnit reports.", given.display());
        return Err(Error::refused("invalid_junit_path", message, "Name the XML file, or the folder that holds them."));
    }
    let whole = paths::resolved(&project.join(paths::expand_home(given)));
    let outside = if given.is_relative() { paths::expand_home(given) } else { whole.clone() };
    Ok(whole.strip_prefix(project).map_or(outside, PathBuf::from))
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::{Args, FromArgMatches};

    fn parse(words: &[&str]) -> std::result::Result<CheckArgs, clap::Error> {
        let command = CheckArgs::augment_args(clap::Command::new("check").no_binary_name(true));
        CheckArgs::from_arg_matches(&command.try_get_matches_from(words)?)
    }

    #[test]
    fn a_flag_beats_the_entry_which_beats_the_file() {
        let entry = Project { setup: Some("mine".into()), experiments: Some(false), ..Project::default() };
        let (checks, setup) = (Some(vec!["shared".into()]), Some("theirs".into()));
        let file = ProjectFile { checks, setup, ..ProjectFile::new() };
        let resolve = |words| parse(words).unwrap().resolve("/p/a/b".as_ref(), &entry, Some((&file, "/p".as_ref())));
        let CheckSettings { options, checks_above, setup_above, origins } = resolve(&["--experiments"]).unwrap();
        assert_eq!((options.checks, options.setup.unwrap()), (vec!["shared".into()], "mine".into()));
        assert_eq!((options.experiments, options.check_seconds, checks_above, setup_above), (true, 600, 2, 0));
        assert_eq!(
            ["experiments", "setup", "checks", "junit"].map(|setting| origins.get(setting)),
            [Origin::Flag, Origin::Project, Origin::ProjectFile, Origin::Default]
        );
        let none = resolve(&["--no-checks"]).unwrap();
        assert_eq!((none.options.checks.len(), none.options.experiments, none.checks_above), (0, false, 0));
        assert!(resolve(&["--check", " "]).is_err() && parse(&["--check=a", "--no-checks"]).is_err());
    }
}
