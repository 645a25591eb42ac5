//! Amounts that are spelled alike as a flag and in the configuration.

use crate::duration;
use agents_base::limits::{MOST_COST, MOST_COUNT, MOST_REPAIR_ROUNDS, MOST_SECONDS};
use agents_base::{Error, Result};
use serde_json::Value;

/// Defines an amount that `$parse` reads from a flag's text, or from a JSON number or string.
/// `$first` may refuse it in words of its own.
macro_rules! quantity {
    ($(#[$meta:meta])* $name:ident($inner:ty), $expected:expr, $parse:expr $(, $first:expr)?) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "Value")]
        pub struct $name(pub $inner);

        impl std::str::FromStr for $name {
            type Err = Error;
            fn from_str(text: &str) -> Result<Self> {
                $($first(text)?;)?
                $parse(text.trim()).map(Self).ok_or_else(|| {
                    let message = format!("{:?} is not a valid amount here.", agents_base::text::clip(text, 80));
                    Error::refused("invalid_limit", message, format!("Give {}.", $expected))
                })
            }
        }

        impl TryFrom<Value> for $name {
            type Error = Error;
            fn try_from(value: Value) -> Result<Self> {
                value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": ["number", "string"], "description": $expected})
            }
        }
    };
}

const DURATION: &str = "a number of seconds or a time such as 90s, 20m or 2h, from a second to 365 days";

quantity!(Seconds(u64), DURATION, seconds, unambiguous);
quantity!(SecondsOrZero(u64), format!("{DURATION}, or 0"), or_zero, unambiguous);
quantity!(TimeLimit(Option<u64>), format!("{DURATION}, or off"), |text| or_off(text, seconds), unambiguous);
quantity!(CountLimit(Option<u64>), format!("a whole number from 1 to {MOST_COUNT}, or off"), |text| or_off(
    text,
    |text| text.parse().ok().filter(|count| (1..=MOST_COUNT).contains(count))
));
quantity!(CostLimit(Option<f64>), format!("an amount such as 2.50, above 0 and up to {MOST_COST}, or off"), |text| {
    or_off(text, |text| text.parse().ok().filter(|cost| *cost > 0.0 && *cost <= MOST_COST))
});
quantity!(RoundLimit(Option<u32>), format!("a whole number from 0 to {MOST_REPAIR_ROUNDS}, or off"), |text| or_off(
    text,
    |text| text.parse().ok().filter(|rounds| u64::from(*rounds) <= MOST_REPAIR_ROUNDS)
));

fn or_off<T>(text: &str, parse: impl Fn(&str) -> Option<T>) -> Option<Option<T>> {
    if text.eq_ignore_ascii_case("off") { Some(None) } else { parse(text).map(Some) }
}

fn or_zero(text: &str) -> Option<u64> {
    let is_zero = text.eq_ignore_ascii_case("off") || duration::parse(text).is_ok_and(|time| time.is_zero());
    if is_zero { Some(0) } else { seconds(text) }
}

fn unambiguous(text: &str) -> Result<()> {
    duration::parse(text).err().filter(|error| error.code == duration::AMBIGUOUS).map_or(Ok(()), Err)
}

fn seconds(text: &str) -> Option<u64> {
    let seconds = duration::parse(text).ok()?.as_secs();
    (1..=MOST_SECONDS).contains(&seconds).then_some(seconds)
}
