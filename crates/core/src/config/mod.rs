//! The files that users edit, and how their settings combine.

pub mod agent_file;
pub mod budgets;
pub mod file;
pub mod json;
pub mod project_file;
pub mod quantity;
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
        (PROJECT_FILE.trim_start_matches('.'), schema_for!(project_file::ProjectFile).to_value()),
        (REGISTRY_FILE, schema_for!(registry::Registry).to_value()),
        (BUDGET_FILE, schema_for!(budgets::BudgetFile).to_value()),
    ]
}

/// The candidates most like `wanted`, the closest first.
pub fn closest<T: AsRef<str>>(wanted: &str, candidates: impl IntoIterator<Item = T>, count: usize) -> Vec<T> {
    let wanted = agents_base::text::head(wanted, 2 * agents_base::limits::MODEL_CHARS).to_lowercase();
    let name = wanted.rsplit('/').next().unwrap_or_default();
    let score = |candidate: &T| {
        let candidate = candidate.as_ref().to_lowercase();
        // People shorten ids more often than they misspell them.
        f64::from(candidate.contains(name)) + strsim::normalized_damerau_levenshtein(&wanted, &candidate)
    };
    let mut scored: Vec<_> = candidates.into_iter().map(|candidate| (score(&candidate), candidate)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(count).map(|(_, candidate)| candidate).collect()
}
