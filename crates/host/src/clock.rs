//! Wall-clock time as milliseconds since the epoch.

use jiff::Timestamp;

pub fn now() -> u64 {
    Timestamp::now().as_millisecond().unsigned_abs()
}

pub fn format(millis: u64, pattern: &str) -> String {
    Timestamp::from_millisecond(millis as i64).unwrap_or_default().strftime(pattern).to_string()
}

/// In the predecessor's spelling, which Python before 3.11 can also parse.
pub fn rfc3339(millis: u64) -> String {
    format(millis, "%Y-%m-%dT%H:%M:%S.%6f+00:00")
}
