//! Usage as it is printed. A figure is null where the predecessor did not record it.

use agents_core::usage::Usage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What providers reported. Nothing is estimated.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Spending {
    pub provider_calls: Option<u64>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// Part of the output; null until a provider reports it.
    pub reasoning_tokens: Option<u64>,
    /// The sum of input, output, cache read and cache write tokens.
    pub operational_tokens: u64,
    /// In dollars.
    pub cost_total: Option<f64>,
    pub actual_provider_usage_only: bool,
}

/// The size of the latest request with its answer.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ContextUse {
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    pub context_percent: Option<f64>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct UsageFigures {
    #[serde(flatten)]
    pub spending: Spending,
    #[serde(flatten)]
    pub context: ContextUse,
    pub peak_context_tokens: Option<u64>,
}

impl From<&Usage> for UsageFigures {
    fn from(usage: &Usage) -> Self {
        Self {
            spending: Spending {
                provider_calls: Some(usage.provider_calls),
                input_tokens: usage.input_tokens,
                output_tokens: usage.output_tokens,
                cache_read_tokens: usage.cache_read_tokens,
                cache_write_tokens: usage.cache_write_tokens,
                reasoning_tokens: usage.reasoning_tokens,
                operational_tokens: usage.operational_tokens(),
                cost_total: Some(usage.cost_total),
                actual_provider_usage_only: true,
            },
            context: ContextUse {
                context_tokens: Some(usage.context_tokens),
                context_window: Some(usage.context_window),
                context_percent: Some(usage.context_percent()),
            },
            peak_context_tokens: Some(usage.peak_context_tokens),
        }
    }
}

/// What one finished assignment used.
#[derive(Clone, Serialize, JsonSchema)]
pub struct AssignmentUsage {
    pub assignment_id: String,
    pub kind: String,
    pub round: u32,
    pub usage: Option<UsageFigures>,
}

/// A whole run's usage, beside the token counts at which it warns.
#[derive(Clone, Serialize, JsonSchema)]
pub struct TotalUsage {
    #[serde(flatten)]
    pub usage: UsageFigures,
    pub total_tokens: u64,
    pub soft_total_tokens: Option<u64>,
    pub soft_role_tokens: Option<u64>,
    pub soft_total_budget_exceeded: bool,
    /// The time in which the run was moving.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub working_seconds: Option<u64>,
}
