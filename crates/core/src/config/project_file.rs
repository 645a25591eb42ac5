//! `.pi-tmux-agents.json`: the checks and limits that a team commits with its project.

use super::file::Project;
use super::json::Document;
use super::quantity::{CostLimit, CountLimit, RoundLimit, Seconds, TimeLimit};
use crate::roles::Contract;
use agents_base::Result;
use agents_base::format::{Format, JsonStep};
use agents_base::limits::{CHECKS, TEST_PATHS};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const FORMAT: Format<JsonStep> = Format { name: "project file", first: 1, steps: &[] };

/// Each setting is a field of a personal [`Project`] entry too, and has the name of its origin.
macro_rules! project_file {
    ($($(#[$about:meta])* $field:ident: $kind:ty,)+) => {
        /// A project's shared settings. Flags, and then the user's own project entry, win over them.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        pub struct ProjectFile {
            /// For editors; it is not read.
            #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
            pub schema: Option<String>,
            #[schemars(range(min = 1, max = FORMAT.current()))]
            pub version: u32,
            $($(#[$about])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$kind>,)+
        }

        impl ProjectFile {
            /// Sets what `entry` leaves open, and gives the names of those settings.
            pub fn fill(&self, entry: &mut Project) -> Vec<&'static str> {
                let mut filled = Vec::new();
                $(if entry.$field.is_none() && self.$field.is_some() {
                    entry.$field = self.$field.clone();
                    filled.push(stringify!($field));
                })+
                filled
            }
        }
    };
}

project_file! {
    /// Shell commands that must pass before each review. They run in this file's folder.
    #[schemars(length(max = CHECKS))]
    checks: Vec<String>,
    check_timeout: Seconds,
    /// A shell command that prepares a new worktree, and each trial copy.
    setup: String,
    /// Give each run a git worktree of its own.
    worktree: bool,
    specialists: Vec<Contract>,
    /// Only a person can waive a concern.
    strict: bool,
    /// Approve although tests fail, if only those that failed before the change.
    allow_known_failures: bool,
    /// With false, the checks run on the candidate alone.
    experiments: bool,
    /// Patterns, as in .gitignore, for further paths that are tests or test set-up.
    #[schemars(length(max = TEST_PATHS))]
    test_paths: Vec<String>,
    /// The file or folder in which the checks leave JUnit XML.
    junit: PathBuf,
    /// Have `land` run the repository's commit hooks.
    hooks: bool,
    /// Have `land` add a Signed-off-by trailer.
    signoff: bool,
    max_cost: CostLimit,
    max_tokens: CountLimit,
    max_calls: CountLimit,
    max_time: TimeLimit,
    max_repair_rounds: RoundLimit,
}

impl ProjectFile {
    pub fn new() -> Self {
        Self { version: FORMAT.current(), ..Self::default() }
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let document = Document { path, code: "invalid_project_file" };
        let file: Self = document.parse(text, &FORMAT)?;
        let mut entry = Project::default();
        file.fill(&mut entry);
        entry.check(document, "").map(|()| file)
    }

    /// A short list goes on one line, as Prettier has it. A team's formatter would otherwise change the approved bytes.
    pub fn text(&self) -> String {
        let pretty = serde_json::to_string_pretty(self).expect("plain data");
        let list = regex_lite::Regex::new(r"(?ms)^(  [^\n]*\[)\n    (.*?)\n  (\],?)$").expect("the pattern is valid");
        let joined = |found: &regex_lite::Captures| {
            let line = format!("{}{}{}", &found[1], found[2].replace("\n    ", " "), &found[3]);
            if line.chars().count() <= 80 { line } else { found[0].into() }
        };
        format!("{}\n", list.replace_all(&pretty, joined))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_that_fits_goes_on_one_line() {
        let (short, long) = (vec!["a [".into(), "b\n]".into()], "x".repeat(70));
        let file = ProjectFile { checks: Some(short), test_paths: Some(vec![long.clone()]), ..ProjectFile::new() };
        let lists = format!("\"checks\": [\"a [\", \"b\\n]\"],\n  \"testPaths\": [\n    \"{long}\"\n  ]");
        assert_eq!(file.text(), format!("{{\n  \"version\": 1,\n  {lists}\n}}\n"));
    }
}
