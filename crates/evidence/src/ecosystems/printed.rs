//! Pieces of text that many runners print alike.

/// The numbers in a summary such as `2 failed, 1 passed`, each with the word after it.
pub fn counts(summary: &str) -> impl Iterator<Item = (u64, &str)> {
    summary.split([',', ';', '|']).filter_map(|part| {
        let mut words = part.split_whitespace();
        Some((words.next()?.parse().ok()?, words.next()?))
    })
}

pub fn count(summary: &str, words: &[&str]) -> u64 {
    counts(summary).filter(|(_, word)| words.contains(word)).fold(0, |sum, (number, _)| sum.saturating_add(number))
}

/// `name` without the time that a runner put after it: `(3 ms)`, `(0.01s)` or `12ms`.
pub fn untimed(name: &str) -> &str {
    let is_time = |text: &str| {
        let number = text.strip_suffix("ms").or(text.strip_suffix('s')).unwrap_or_default().trim_end();
        !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    };
    let split = name.strip_suffix(')').map_or(name.rsplit_once(' '), |rest| rest.rsplit_once(" ("));
    split.filter(|(_, time)| is_time(time)).map_or(name, |(name, _)| name.trim_end())
}

pub fn starts(line: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| line.starts_with(prefix))
}
