//! What providers reported. Nothing here is estimated.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    pub provider_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// Part of the output; absent until a provider reports it.
    pub reasoning_tokens: Option<u64>,
    pub cost_total: f64,
    /// The size of the latest request with its answer.
    pub context_tokens: u64,
    pub context_window: u64,
    pub peak_context_tokens: u64,
}

impl Usage {
    pub fn operational_tokens(&self) -> u64 {
        [self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens]
            .into_iter()
            .fold(0, u64::saturating_add)
    }

    pub fn context_percent(&self) -> f64 {
        if self.context_window == 0 { 0.0 } else { self.context_tokens as f64 * 100.0 / self.context_window as f64 }
    }

    /// Adds `later`: counts sum, and its context, if it has one, replaces ours.
    pub fn add(&mut self, later: &Self) {
        self.provider_calls = self.provider_calls.saturating_add(later.provider_calls);
        self.input_tokens = self.input_tokens.saturating_add(later.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(later.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(later.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(later.cache_write_tokens);
        if let Some(tokens) = later.reasoning_tokens {
            self.reasoning_tokens = Some(self.reasoning_tokens.unwrap_or(0).saturating_add(tokens));
        }
        self.cost_total = (self.cost_total + later.cost_total.max(0.0)).min(f64::MAX);
        if later.context_window > 0 {
            self.context_tokens = later.context_tokens;
            self.context_window = later.context_window;
        }
        self.peak_context_tokens = self.peak_context_tokens.max(later.peak_context_tokens).max(later.context_tokens);
    }
}

/// The totals that a person reads.
#[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Spending {
    pub calls: u64,
    /// Input, output and cache.
    pub tokens: u64,
    /// In dollars, as the providers reported it.
    pub cost: f64,
}

impl From<&Usage> for Spending {
    fn from(usage: &Usage) -> Self {
        Self { calls: usage.provider_calls, tokens: usage.operational_tokens(), cost: usage.cost_total }
    }
}

impl Spending {
    pub fn include(&mut self, other: Self) {
        *self = [*self, other].into_iter().sum();
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            calls: self.calls.saturating_sub(earlier.calls),
            tokens: self.tokens.saturating_sub(earlier.tokens),
            cost: self.cost - earlier.cost,
        }
    }
}

impl std::iter::Sum for Spending {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            calls: sum.calls + one.calls,
            tokens: sum.tokens + one.tokens,
            cost: sum.cost + one.cost,
        })
    }
}
