//! Lengths of time as users write them: `90`, `90s`, `20m`, `1h 30m` or `2 days`.

use agents_base::{Error, Result, text};
use std::time::Duration;

/// The code of the refusal of a capital `M`.
pub const AMBIGUOUS: &str = "ambiguous_duration";

/// A bare number is seconds. Letter case does not count, except that `M` alone is refused.
pub fn parse(given: &str) -> Result<Duration> {
    let shown = text::clip(given, 80);
    if given.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        let hint = "Write m for minutes, as in 5m, or spell months out, as in 5months.";
        return Err(Error::refused(AMBIGUOUS, format!("In {shown:?}, M could mean minutes or months."), hint));
    }
    let bare = given.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    bare.or_else(|| humantime::parse_duration(&given.to_lowercase()).ok()).ok_or_else(|| {
        let message = format!("{shown:?} is not a length of time.");
        Error::refused("invalid_arguments", message, "Give a time such as 90s, 20m, 2h or 30d.")
    })
}

/// For an age or a lease, where whoever types a bare `30` may well mean days.
pub fn parse_with_unit(given: &str) -> Result<Duration> {
    let duration = parse(given)?;
    if duration.is_zero() || given.parse::<f64>().is_err() {
        return Ok(duration);
    }
    let message = format!("{:?} has no unit.", text::clip(given, 80));
    Err(Error::refused("invalid_arguments", message, "Give it with a unit, such as 30m, 2h or 30d."))
}

pub fn spell_seconds(seconds: u64) -> String {
    humantime::format_duration(Duration::from_secs(seconds)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_one_meaning() {
        for (given, seconds) in [
            ("30", 30.0),
            ("0.5", 0.5),
            ("0", 0.0),
            ("5m", 300.0),
            ("5MIN", 300.0),
            ("250MS", 0.25),
            ("1H 30m", 5400.0),
            ("1 Month", 2_630_016.0),
        ] {
            assert_eq!(parse(given).unwrap().as_secs_f64(), seconds, "{given}");
        }
        assert!(["", "-1", "inf", "soon"].into_iter().all(|given| parse(given).is_err()));
        assert!(parse_with_unit("30").is_err() && parse_with_unit("30d").is_ok());
    }

    #[test]
    fn a_capital_m_is_refused_with_both_readings() {
        for given in ["5M", "1H 5 M", "1M1m"] {
            assert!(parse(given).unwrap_err().message.contains("minutes or months"), "{given}");
        }
    }
}
