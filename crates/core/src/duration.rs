//! Lengths of time as users write them: `90s`, `20m`, `1h 30m` or `2 days`, in any letter case.

use agents_base::{Error, Result, text};
use std::time::Duration;

/// The released flags disagree about a bare number and about a capital `M`, and each keeps its meaning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// A run's limits. A bare whole number is seconds, and `5M` is minutes.
    Limit,
    /// How long to wait. Any bare number is seconds, and `5M` is months.
    Timeout,
    /// An age or a lease, where a bare `30` could as well mean days, and is refused. `5M` is months.
    Period,
}

impl Dialect {
    pub fn parse(self, given: &str) -> Result<Duration> {
        let bare = match self {
            Self::Limit => given.parse().ok().map(Duration::from_secs),
            Self::Timeout => given.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            Self::Period => None,
        };
        bare.or_else(|| humantime::parse_duration(&self.in_lower_case(given)).ok()).ok_or_else(|| {
            let hint = match self {
                Self::Limit | Self::Timeout => "Give seconds, or a time such as 90s, 20m or 2h.",
                Self::Period => "Give it with a unit, such as 30m, 2h or 30d.",
            };
            Error::refused("invalid_arguments", format!("{:?} is not a length of time.", text::clip(given, 80)), hint)
        })
    }

    fn in_lower_case(self, given: &str) -> String {
        let unit = regex_lite::Regex::new("[A-Za-z]+").expect("the pattern is valid");
        let lower = |found: &regex_lite::Captures| match &found[0] {
            "M" if self != Self::Limit => "M".into(),
            other => other.to_lowercase(),
        };
        unit.replace_all(given, lower).into()
    }
}

pub fn spell_seconds(seconds: u64) -> String {
    humantime::format_duration(Duration::from_secs(seconds)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_released_flag_accepted_keeps_its_meaning() {
        const MONTH: f64 = 2_630_016.0;
        let everywhere = |seconds| [Some(seconds); 3];
        for (given, expected) in [
            ("5M", [Some(300.0), Some(5.0 * MONTH), Some(5.0 * MONTH)]),
            ("1M1m", [Some(120.0), Some(MONTH + 60.0), Some(MONTH + 60.0)]),
            ("30", [Some(30.0), Some(30.0), None]),
            ("0.5", [None, Some(0.5), None]),
            ("0", everywhere(0.0)),
            ("5m", everywhere(300.0)),
            ("5MIN", everywhere(300.0)),
            ("250ms", everywhere(0.25)),
            ("1H 30m", everywhere(5400.0)),
            ("1 month", everywhere(MONTH)),
            ("", [None; 3]),
            ("-1", [None; 3]),
            ("inf", [None; 3]),
            ("soon", [None; 3]),
        ] {
            let dialects = [Dialect::Limit, Dialect::Timeout, Dialect::Period];
            assert_eq!(dialects.map(|dialect| Some(dialect.parse(given).ok()?.as_secs_f64())), expected, "{given}");
        }
    }
}
