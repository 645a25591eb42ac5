//! The budget file, and the flags that override it.

use crate::budget::{BudgetPolicy, Enforcement, Level, Metric, Scope, Threshold};
use crate::document::Document;
use agents_base::format::{Format, JsonStep};
use agents_base::limits::{MOST_COST, MOST_COUNT};
use agents_base::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

const FORMAT: Format<JsonStep> = Format { name: "budget file", first: 1, steps: &[] };

/// Thresholds on a run's usage. `null` lifts one that is set by default.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BudgetFile {
    #[schemars(range(min = 1, max = FORMAT.current()))]
    version: u32,
    /// With `hard`, a hard threshold pauses the run.
    enforcement: Option<Enforcement>,
    #[serde(default)]
    #[schemars(with = "Table<Scope, Metric>")]
    warning: Table<String, String>,
    #[serde(default)]
    #[schemars(with = "Table<Scope, Metric>")]
    hard: Table<String, String>,
}

/// Read with plain keys, so that a fault in one can name its place.
type Table<S, M> = BTreeMap<S, BTreeMap<M, Option<Threshold>>>;

/// One threshold set or lifted: `LEVEL.SCOPE.METRIC=VALUE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    key: (Level, Scope, Metric),
    threshold: Option<Threshold>,
}

impl Override {
    fn name(&self) -> String {
        format!("{}.{}.{}", self.key.0, self.key.1, self.key.2)
    }

    fn check(&self) -> Result<()> {
        let Some(threshold) = &self.threshold else { return Ok(()) };
        let up_to = |most: f64| {
            (threshold.as_f64().is_some_and(|n| n > 0.0 && n <= most), format!("a number above 0 and up to {most}"))
        };
        let (valid, expected) = match self.key.2 {
            Metric::CostTotal => up_to(MOST_COST),
            Metric::ContextPercent => up_to(100.0),
            _ => (
                threshold.as_u64().is_some_and(|count| (1..=MOST_COUNT).contains(&count)),
                format!("a whole number from 1 to {MOST_COUNT}"),
            ),
        };
        if valid {
            Ok(())
        } else {
            Err(invalid(format!("{} cannot be {threshold}.", self.name()), format!("Give {expected}.")))
        }
    }
}

impl std::str::FromStr for Override {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            let hint = "Write LEVEL.SCOPE.METRIC=VALUE, such as hard.run.provider_calls=200; the value off lifts one.";
            invalid(format!("{:?} is not a budget override.", agents_base::text::clip(text, 80)), hint)
        };
        let (key, value) = text.split_once('=').ok_or_else(malformed)?;
        let [level, scope, metric] = key.split('.').collect::<Vec<_>>()[..] else { return Err(malformed()) };
        let threshold = if value == "off" { None } else { Some(value.parse().map_err(|_| malformed())?) };
        let parsed = Self { key: (level.parse()?, scope.parse()?, metric.parse()?), threshold };
        parsed.check().map(|()| parsed)
    }
}

fn invalid(message: String, hint: impl Into<String>) -> Error {
    Error::refused("invalid_budget", message, hint)
}

/// The default policy with the file's settings laid over it.
pub fn parse(path: &Path, text: &str) -> Result<BudgetPolicy> {
    let document = Document { path, code: "invalid_budget" };
    let file: BudgetFile = document.parse(text, &FORMAT)?;
    let mut overrides = Vec::new();
    for (level, scopes) in [(Level::Warning, file.warning), (Level::Hard, file.hard)] {
        for (scope, metrics) in scopes {
            let scope = document.place(&format!("{level}.{scope}"), scope.parse())?;
            for (metric, threshold) in metrics {
                let metric = document.place(&format!("{level}.{scope}.{metric}"), metric.parse())?;
                let entry = Override { key: (level, scope, metric), threshold };
                document.place(&entry.name(), entry.check())?;
                overrides.push(entry);
            }
        }
    }
    document.place("warning", overlay(&BudgetPolicy::default(), file.enforcement, &overrides))
}

pub fn overlay(base: &BudgetPolicy, enforcement: Option<Enforcement>, overrides: &[Override]) -> Result<BudgetPolicy> {
    let mut policy = BudgetPolicy { enforcement: enforcement.unwrap_or(base.enforcement), ..base.clone() };
    for (index, entry) in overrides.iter().enumerate() {
        if overrides[..index].iter().any(|earlier| earlier.key == entry.key) {
            return Err(invalid(format!("{} is overridden twice.", entry.name()), "Keep only one of them."));
        }
        policy.set(entry.key.0, entry.key.1, entry.key.2, entry.threshold.clone());
    }
    for &(_, scope, metric) in overrides.iter().map(|entry| &entry.key) {
        let get = |level| policy.get(level, scope, metric);
        let (Some(warning), Some(hard)) = (get(Level::Warning), get(Level::Hard)) else { continue };
        if warning.as_f64() <= hard.as_f64() {
            continue;
        }
        // A default warning that the user never wrote is no reason to refuse their lower hard threshold.
        let written = overrides.iter().any(|entry| entry.key == (Level::Warning, scope, metric));
        if written || BudgetPolicy::default().get(Level::Warning, scope, metric) != Some(warning) {
            let message = format!("warning.{scope}.{metric} ({warning}) is above hard.{scope}.{metric} ({hard}).");
            return Err(invalid(message, "Lower the warning, or raise the hard threshold."));
        }
        policy.set(Level::Warning, scope, metric, None);
    }
    Ok(policy)
}
