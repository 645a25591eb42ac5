//! mise, which reads a project's settings only in the folders that the user has trusted.

use super::ecosystem::{Ecosystem, Relocated, Words, value_of};
use crate::tally::Sign;
use agents_host::process;
use agents_host::shell::Variables;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

#[rustfmt::skip]
const SETTINGS: Words = &[
    "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", "mise/config.toml", ".mise/config.toml",
    ".config/mise.toml", ".config/mise",
];
const TRUSTED: &str = "MISE_TRUSTED_CONFIG_PATHS";
const ASKING: Duration = Duration::from_secs(30);

pub const MISE: Ecosystem = Ecosystem {
    sign: |line| (line.starts_with("mise ERROR") && line.contains("not trusted")).then_some(Sign::Untrusted),
    copy_variables,
    ..Ecosystem::NONE
};

/// A copy has the user's trust if mise says that all the settings which the project has in the checkout do.
fn copy_variables(copy: &Relocated, variables: &mut Variables) {
    let has_settings = |folder: &&Path| SETTINGS.iter().any(|name| folder.join(name).exists());
    if !copy.project.ancestors().any(|folder| has_settings(&folder)) {
        return;
    }
    let mut mise = Command::new("mise");
    let said = process::text_within(mise.args(["trust", "--show"]).current_dir(copy.project), ASKING, 1 << 16);
    let said = said.unwrap_or_default();
    let verdicts: Vec<_> = said.lines().filter_map(|line| line.rsplit_once(": ")).collect();
    if verdicts.iter().any(|(_, verdict)| *verdict != "trusted") {
        return;
    }
    let trusted = verdicts.iter().map(|(folder, _)| agents_host::paths::expand_home(folder.as_ref()));
    let twins: Vec<_> = trusted.filter_map(|folder| (copy.stand_in)(&folder)).collect();
    let own = value_of(variables, TRUSTED);
    let all = std::env::join_paths(own.iter().flat_map(std::env::split_paths).chain(twins.iter().cloned()));
    variables.extend(all.ok().filter(|_| !twins.is_empty()).map(|all| (TRUSTED.into(), all)));
}
