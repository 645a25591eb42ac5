//! Thresholds on usage, and which of them a run has reached.

use crate::usage::Usage;
use agents_base::named_enum;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

named_enum!(Enforcement { WarnOnly = "warn-only", Hard = "hard" });
named_enum!(Level { Warning = "warning", Hard = "hard" });
named_enum!(Scope { Run = "run", Role = "role", Assignment = "assignment" });
named_enum!(Metric {
    ProviderCalls = "provider_calls",
    InputTokens = "input_tokens",
    OutputTokens = "output_tokens",
    CacheReadTokens = "cache_read_tokens",
    CacheWriteTokens = "cache_write_tokens",
    ReasoningTokens = "reasoning_tokens",
    OperationalTokens = "operational_tokens",
    CostTotal = "cost_total",
    ContextTokens = "context_tokens",
    ContextPercent = "context_percent",
});

impl Metric {
    pub fn of(self, usage: &Usage) -> f64 {
        let count = match self {
            Self::CostTotal => return usage.cost_total,
            Self::ContextPercent => return usage.context_percent(),
            Self::ProviderCalls => usage.provider_calls,
            Self::InputTokens => usage.input_tokens,
            Self::OutputTokens => usage.output_tokens,
            Self::CacheReadTokens => usage.cache_read_tokens,
            Self::CacheWriteTokens => usage.cache_write_tokens,
            Self::ReasoningTokens => usage.reasoning_tokens.unwrap_or(0),
            Self::OperationalTokens => usage.operational_tokens(),
            Self::ContextTokens => usage.context_tokens,
        };
        count as f64
    }
}

/// A JSON number, so that a count is written back without a decimal point.
pub type Threshold = serde_json::Number;
/// Holds every scope, each perhaps empty.
pub type Thresholds = BTreeMap<Scope, BTreeMap<Metric, Threshold>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct BudgetPolicy {
    pub version: u32,
    pub enforcement: Enforcement,
    pub warning: Thresholds,
    pub hard: Thresholds,
}

impl Default for BudgetPolicy {
    fn default() -> Self {
        let none: Thresholds = Scope::ALL.iter().map(|scope| (*scope, BTreeMap::new())).collect();
        let mut policy = Self { version: 1, enforcement: Enforcement::WarnOnly, warning: none.clone(), hard: none };
        for (scope, tokens) in [(Scope::Run, 600_000), (Scope::Role, 200_000)] {
            policy.set(Level::Warning, scope, Metric::OperationalTokens, Some(tokens.into()));
        }
        policy
    }
}

/// A threshold that usage has reached.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crossing {
    pub level: Level,
    pub scope: Scope,
    pub metric: Metric,
    pub observed: f64,
    pub threshold: f64,
}

impl BudgetPolicy {
    fn thresholds(&self, level: Level, scope: Scope) -> Option<&BTreeMap<Metric, Threshold>> {
        if level == Level::Warning { &self.warning } else { &self.hard }.get(&scope)
    }

    pub fn get(&self, level: Level, scope: Scope, metric: Metric) -> Option<&Threshold> {
        self.thresholds(level, scope)?.get(&metric)
    }

    /// Sets one threshold, or lifts it.
    pub fn set(&mut self, level: Level, scope: Scope, metric: Metric, threshold: Option<Threshold>) {
        let metrics =
            if level == Level::Warning { &mut self.warning } else { &mut self.hard }.entry(scope).or_default();
        match threshold {
            Some(threshold) => metrics.insert(metric, threshold),
            None => metrics.remove(&metric),
        };
    }

    pub fn crossing(&self, level: Level, scope: Scope, usage: &Usage) -> Option<Crossing> {
        self.thresholds(level, scope)?.iter().find_map(|(&metric, threshold)| {
            let (observed, threshold) = (metric.of(usage), threshold.as_f64()?);
            (observed >= threshold).then_some(Crossing { level, scope, metric, observed, threshold })
        })
    }
}

/// The `--max-*` ceilings on a whole run. They are hard whatever the policy's enforcement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Ceilings {
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    pub max_calls: Option<u64>,
    /// Counts only the time in which the run was moving.
    pub max_seconds: Option<u64>,
}

/// Everything that can pause a run for spending too much; `resume` may replace it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub budget_policy: BudgetPolicy,
    pub ceilings: Ceilings,
    /// `None` lifts the cap.
    pub max_repair_rounds: Option<u32>,
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            budget_policy: BudgetPolicy::default(),
            ceilings: Ceilings::default(),
            max_repair_rounds: Some(agents_base::limits::DEFAULT_REPAIR_ROUNDS),
        }
    }
}
