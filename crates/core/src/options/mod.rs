//! Every option that is both a flag and a key in the settings, declared once.
//!
//! `name: Type` gives the key in the user's project entry, and `as Shared` the same key in the project file.
//! After `=>` come the field that a run stores and its preview prints, the default, and the label in a dry run.

mod choice;
mod declaration;
mod generate;
mod origin;
pub mod quantity;
mod value;

pub use choice::{Choice, Choices, ModelId};
pub use declaration::{Declaration, Flag, Layer, Row, at_most, check_command, check_pattern, check_variable};
pub use origin::{Origin, Origins, first};
pub use value::{Arity, Value};

use crate::budget::Allowance;
use crate::roles::{Contract, Flow, RoleId, Thinking};
use agents_base::format::{Format, JsonStep};
use agents_base::limits::{
    CHECKS, CUSTOM_ROLES, DEFAULT_CHECK_SECONDS, DEFAULT_SILENCE_SECONDS, PASSED_VARIABLES, TEST_PATHS, WRITABLE_PATHS,
};
use declaration::{flag, key, switch};
use quantity::{CostLimit, CountLimit, RoundLimit, Seconds, SecondsOrZero, TimeLimit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The headings of `--help`. A flag with none is listed first.
pub mod heading {
    pub const TASK: &str = "Task";
    pub const CHECKS: &str = "More on checks and the workspace";
    pub const MODELS: &str = "More on models";
    pub const TEAM: &str = "Team";
    pub const LIMITS: &str = "More limits";
}

generate::options! {
    /// The defaults for one folder. A flag overrides each.
    Project {
        /// An existing folder, as `pwd -P` prints it. It matches that folder alone.
        pub directory: PathBuf,
        pub profile: Option<String>,
        /// PROVIDER/ID for every built-in role; short for `defaults.provider` and `defaults.model`.
        pub model: Option<ModelId>,
        /// Short for `defaults.thinking`.
        pub thinking: Option<Thinking>,
        #[serde(default)]
        pub defaults: Choice,
        #[serde(default)]
        pub roles: BTreeMap<RoleId, Choice>,
        pub implementation_flow: Option<Flow>,
        pub specialists: Option<Vec<Contract>>,
        /// Registered specialists to add to the team. Needs version 4.
        #[serde(default)]
        #[schemars(length(max = CUSTOM_ROLES))]
        pub custom_roles: Vec<ProjectRole>,
    }

    /// A project's shared settings. Flags, and then the user's own project entry, win over them.
    ProjectFile {
        /// For editors; it is not read.
        #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
        pub schema: Option<String>,
        #[schemars(range(min = 1, max = PROJECT_FILE_FORMAT.current()))]
        pub version: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub specialists: Option<Vec<Contract>>,
    }

    /// How a change is checked. None of it needs a model or a team.
    CheckLayer => CheckOptions {
        checks: Vec<String> as Shared =
            flag("check", "COMMAND", "A shell command that must pass before each review; repeatable; replaces the project's checks")
            .under(heading::CHECKS).listed_first()
            .opposite("no-checks", "Run none of the project's checks")
            .in_files("Shell commands that must pass before each review. Those of a project file run in its folder.")
            .at_most(CHECKS, "checks").each(|check| check_command("check command", check)).if_empty("checks", "none")
            => checks: Vec<String> = Vec::new(), "check";
        check_timeout: Seconds as Shared =
            flag("check-timeout", "TIME", "How long one check may take, such as 90s or 20m [default: 10m]")
            .under(heading::CHECKS)
            => check_seconds: u64 = DEFAULT_CHECK_SECONDS, "check timeout";
        setup: String as Shared =
            flag("setup", "COMMAND", "A shell command that prepares the new worktree and each trial copy, such as `npm ci`")
            .under(heading::CHECKS).each(|setup| check_command("setup command", setup))
            => setup: Option<String> = None, "setup";
        allow_known_failures: bool as Shared =
            switch("allow-known-failures", "Approve although tests fail, if only those that failed before the change")
            .under(heading::CHECKS)
            .opposite("no-allow-known-failures", "Wait for a person on such failures, even if the project allows them")
            => #[serde(default)] allow_known_failures: bool = false, "allow known failures";
        // The runs of release 0.1 never agreed to experiments, so a manifest without the key has them off.
        experiments: bool as Shared =
            switch("experiments", "Run the experiments, even if the project turns them off")
            .under(heading::CHECKS)
            .opposite("no-experiments", "Run the checks on the change alone, never on the base or a crossed tree: for slow suites, or side effects")
            .in_files("With false, the checks run on the candidate alone.")
            => #[serde(default)] experiments: bool = true, "experiments";
        // Where there is no sandbox, it matters whether the user gave it.
        experiment_time: SecondsOrZero as Shared =
            flag("experiment-time", "TIME", "How long to go on emptying changed functions, to see if the tests notice; 0 for not at all [default: 1m]")
            .under(heading::CHECKS)
            => #[serde(default)] experiment_seconds: Option<u64> = None, "experiment time";
        test_paths: Vec<String> as Shared =
            flag("test-path", "GLOB", "Count more paths as tests or test set-up, written as in .gitignore; repeatable")
            .under(heading::CHECKS)
            .in_files("Patterns, as in .gitignore, for further paths that are tests or test set-up.")
            .at_most(TEST_PATHS, "test paths").each(check_pattern)
            => #[serde(default)] test_paths: Vec<String> = Vec::new(), "test path";
        junit: PathBuf as Shared =
            flag("junit", "PATH", "The file or folder in which the checks leave JUnit XML, from the project's folder")
            .under(heading::CHECKS)
            .in_files("The file or folder in which the checks leave JUnit XML.")
            => #[serde(default)] junit: Option<PathBuf> = None, "junit";
    }

    /// Where a run works, when it waits for a person, and how it is landed.
    RunLayer => RunOptions {
        strict: bool as Shared =
            switch("strict", "Let only a person waive a concern, with `accept`")
            .under(heading::CHECKS).listed_first()
            .opposite("no-strict", "Let the reviewer waive concerns, even if the project says strict")
            => #[serde(default)] strict: bool = false, "strict";
        approve_plan: bool =
            switch("approve-plan", "Have the implementer plan read-only, and pause until you accept the plan with `continue`")
            .under(heading::TEAM)
            .opposite("no-approve-plan", "Do not pause for the plan, even if the project's entry asks for that")
            => #[serde(default)] approve_plan: bool = false, "approve plan";
        hooks: bool as Shared =
            key("Have `land` run the repository's commit hooks.")
            => #[serde(default)] hooks: bool = false, "land runs hooks";
        signoff: bool as Shared =
            key("Have `land` add a Signed-off-by trailer.")
            => #[serde(default)] signoff: bool = false, "land signs off";
        worktree: bool as Shared =
            switch("worktree", "Work in a new git worktree and branch, made from HEAD")
            .under(heading::CHECKS).listed_first()
            .opposite("no-worktree", "Work in place, even if the project's entry asks for a worktree")
            => worktree: bool = false, "worktree";
        // Earlier releases confined nothing, so a manifest without the key has it off.
        confine: bool as Shared =
            switch("confine", "Keep the implementer and the checks from writing to your checkout, wherever they work elsewhere [default]")
            .under(heading::CHECKS)
            .opposite("no-confine", "Let them write there, as for a tool that needs sudo")
            .in_files("With false, an implementer or a check that works elsewhere can write to the user's checkout.")
            => #[serde(default)] confine: bool = true, "confine";
        pass_env: Vec<String> =
            flag("pass-env", "NAME", "Give this provider's key to the checks of a review and to read-only shells; repeatable")
            .under(heading::CHECKS)
            .in_files("Variables with a provider's key that the checks of a review and read-only shells get all the same.")
            .at_most(PASSED_VARIABLES, "variables").each(check_variable)
            => #[serde(default)] pass_env: Vec<String> = Vec::new(), "pass env";
        notify: String =
            flag("notify", "COMMAND", "A shell command to run when the run is approved or needs a person")
            .each(|notify| check_command("notify command", notify))
            => notify: Option<String> = None, "notify";
        writable: Vec<PathBuf> =
            flag("writable", "PATH", "Let read-only shells write under this path; repeatable")
            .under(heading::CHECKS)
            .in_files("Paths that read-only shells may write to: absolute, or relative to the project.")
            .at_most(WRITABLE_PATHS, "writable paths")
            => writable: Vec<PathBuf> = Vec::new(), "writable";
        silence_limit: Seconds =
            flag("silence-limit", "TIME", "How long a working role may stay silent before the run asks for a person [default: 30m]")
            .under(heading::LIMITS)
            => silence_seconds: u64 = DEFAULT_SILENCE_SECONDS, "silence limit";
    }

    /// What the workers are told, and what they do when a provider fails.
    WorkerLayer {
        workspace_capsule: bool =
            switch("workspace-capsule", "Tell workers which instruction and build files the project has")
            .under(heading::TASK)
            .opposite("no-workspace-capsule", "Leave that out, even if the project's entry asks for it");
        backup_model: ModelId =
            flag("backup-model", "PROVIDER/ID", "Takes over a built-in role whose provider is down or at its limit")
            .under(heading::MODELS)
            .in_files("PROVIDER/ID of the model that takes over a built-in role whose provider is down or at its limit.");
        wait_for_limits: TimeLimit =
            flag("wait-for-limits", "TIME|off", "Wait up to this long for a provider's usage limit to lift, then go on [default: off]")
            .under(heading::MODELS);
    }

    /// The ceilings at which a run pauses. `resume` can change them.
    LimitLayer {
        max_cost: CostLimit as Shared =
            flag("max-cost", "AMOUNT|off", "Pause once the providers have reported this cost, in dollars");
        max_tokens: CountLimit as Shared =
            flag("max-tokens", "N|off", "Pause once the team has used this many tokens").under(heading::LIMITS);
        max_calls: CountLimit as Shared =
            flag("max-calls", "N|off", "Pause after exactly this many model calls").under(heading::LIMITS);
        max_time: TimeLimit as Shared =
            flag("max-time", "TIME|off", "Pause after this much working time, such as 45m or 2h").under(heading::LIMITS);
        max_repair_rounds: RoundLimit as Shared =
            flag("max-repair-rounds", "N|off", "Pause after this many repair rounds; 0 pauses before the first [default: 5]")
            .under(heading::LIMITS);
    }
}

pub(crate) const PROJECT_FILE_FORMAT: Format<JsonStep> = Format { name: "project file", first: 1, steps: &[] };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectRole {
    pub id: RoleId,
    pub provider: String,
    pub model: String,
    pub thinking: Thinking,
}

impl LimitLayer {
    pub fn apply(&self, allowance: &mut Allowance) {
        let ceilings = &mut allowance.ceilings;
        ceilings.max_cost = self.max_cost.map_or(ceilings.max_cost, |limit| limit.0);
        ceilings.max_tokens = self.max_tokens.map_or(ceilings.max_tokens, |limit| limit.0);
        ceilings.max_calls = self.max_calls.map_or(ceilings.max_calls, |limit| limit.0);
        ceilings.max_seconds = self.max_time.map_or(ceilings.max_seconds, |limit| limit.0);
        allowance.max_repair_rounds = self.max_repair_rounds.map_or(allowance.max_repair_rounds, |limit| limit.0);
    }
}
