//! The files that users edit, and how their settings combine.

pub mod agent_file;
pub mod budgets;
pub mod file;
mod project_file;
pub mod registry;
pub mod team;
#[cfg(test)]
mod tests;

use schemars::schema_for;
use serde_json::Value;

pub const CONFIG_FILE: &str = "tmux-orchestrator.json";
pub const PROJECT_FILE: &str = ".pi-tmux-agents.json";
pub const REGISTRY_FILE: &str = "tmux-orchestrator-roles.json";
pub const BUDGET_FILE: &str = "tmux-orchestrator-budgets.json";

/// The JSON Schema of each file that users edit, by the file's name.
pub fn schemas() -> Vec<(&'static str, Value)> {
    vec![
        (CONFIG_FILE, schema_for!(file::Config).to_value()),
        (PROJECT_FILE.trim_start_matches('.'), schema_for!(crate::options::ProjectFile).to_value()),
        (REGISTRY_FILE, schema_for!(registry::Registry).to_value()),
        (BUDGET_FILE, schema_for!(budgets::BudgetFile).to_value()),
    ]
}
