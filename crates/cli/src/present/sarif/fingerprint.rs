//! A line's fingerprint as GitHub works it out. Its upload warns of any other value under that name.

/// How many characters from a line's start count.
const WINDOW: usize = 100;
const END_OF_FILE: u16 = 65535;

/// `line` counts from 1. Spaces and tabs do not count, and equal lines are numbered.
pub fn of(content: &str, line: usize) -> String {
    let content = content.replace("\r\n", "\n").replace('\r', "\n").replace([' ', '\t'], "");
    let units: Vec<_> = content.encode_utf16().chain([END_OF_FILE]).collect();
    let hash = |start: usize| {
        let window = units[start..].iter().copied().chain(std::iter::repeat(0)).take(WINDOW);
        window.fold(0_u64, |hash, unit| hash.wrapping_mul(37).wrapping_add(unit.into()))
    };
    let starts = (0..units.len()).filter(|at| *at == 0 || units[at - 1] == u16::from(b'\n'));
    let hashes: Vec<_> = starts.take(line.max(1)).map(hash).collect();
    let own = hashes[hashes.len() - 1];
    format!("{own:x}:{}", hashes.iter().filter(|hash| **hash == own).count())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_values_are_those_that_github_publishes() {
        assert_eq!(super::of("", 1), "c129715d7a2bc9a3:1");
        let lines = [1, 2, 3].map(|line| super::of(" a\r\nb\n  \t\tc\n d", line));
        assert_eq!(lines, ["271789c17abda88f:1", "54703d4cd895b18:1", "180aee12dab6264:1"]);
    }
}
