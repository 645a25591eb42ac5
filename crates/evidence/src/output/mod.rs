//! Reads what test runners print by default, in bounded memory, however much they print.

mod go;
mod javascript;
mod junit;
mod python;
mod rust;
mod tally;
mod tap;
#[cfg(test)]
mod tests;

pub use junit::JunitReader;
pub use tally::{Names, Sign, Tally, Totals};

/// The rest of a longer line is passed over.
const LINE_BYTES: usize = 2048;

/// Takes a check's output in pieces of any size. One check may call several runners, so each line goes to all.
#[derive(Default)]
pub struct Reader {
    line: Vec<u8>,
    tally: Tally,
    python: python::State,
    rust: rust::State,
    go: go::State,
    tap: tap::State,
    javascript: javascript::State,
}

impl Reader {
    /// `root` is taken out of names, so that those from a checkout and from a copy compare.
    pub fn new(root: &str) -> Self {
        Self { tally: Tally::under(root), ..Self::default() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = LINE_BYTES - self.line.len();
            self.line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    pub fn finish(mut self) -> Tally {
        self.end_line();
        self.tally
    }

    fn end_line(&mut self) {
        let mut bytes = std::mem::take(&mut self.line);
        if bytes.contains(&0x1b) {
            remove_escapes(&mut bytes);
        }
        let text = String::from_utf8_lossy(&bytes);
        // A terminal would show only what follows the last carriage return.
        let line = text.trim_end().rsplit('\r').next().unwrap_or_default();
        match go::printed_in_event(line) {
            Some(printed) => self.read(printed.trim_end()),
            None => self.read(line),
        }
        bytes.clear();
        self.line = bytes;
    }

    fn read(&mut self, line: &str) {
        let tally = &mut self.tally;
        let taken = self.tap.read(line, tally).is_some()
            || self.rust.read(line, tally).is_some()
            || self.go.read(line, tally).is_some()
            || self.python.read(line, tally).is_some()
            || self.javascript.read(line, tally).is_some();
        if !taken {
            tally.signs.extend(sign(line.trim_start()));
        }
    }
}

fn remove_escapes(bytes: &mut Vec<u8>) {
    let (mut escaped, mut in_sequence) = (false, false);
    bytes.retain(|&byte| {
        let keep = !escaped && !in_sequence && byte != 0x1b;
        in_sequence = (escaped && byte == b'[') || (in_sequence && !(b'@'..=b'~').contains(&byte));
        escaped = byte == 0x1b;
        keep
    });
}

/// What compilers, interpreters and launchers say when they never reach the tests.
fn sign(line: &str) -> Option<Sign> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
    let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
    if starts(&["error[E", "error: cannot find", "error: no rules expected", "ImportError", "ModuleNotFoundError"])
        || starts(&["Traceback (most recent", "SyntaxError", "Error: Cannot find module", "Error [ERR_MODULE_NOT"])
        || (line.starts_with("process didn't exit successfully") && line.contains("(signal"))
    {
        return Some(Sign::Aborted);
    }
    if starts(&["Error: no test specified", "No tests found", "No test files found", "Error: No test files found"]) {
        return Some(Sign::NoTests);
    }
    // The searches below are the costly part of reading a line.
    if !line.contains(':') {
        return None;
    }
    if has(&[": error TS", " - error TS"]) {
        Some(Sign::Aborted)
    } else if line.starts_with("error") && has(&["--locked was passed", "--frozen was passed"]) {
        Some(Sign::StaleLockFile)
    } else {
        let unknown = starts(&["error: no such command", "error: no such subcommand"])
            || (line.starts_with("npm ") && line.contains("Missing script"))
            || (line.starts_with("make: ") && line.contains("No rule to make target") && !line.contains("needed by"))
            || line.split_once(": No module named ").is_some_and(|(program, _)| program.contains("python"));
        unknown.then_some(Sign::UnknownCommand)
    }
}

/// The numbers in a summary such as `2 failed, 1 passed`, each with the word after it.
fn counts(summary: &str) -> impl Iterator<Item = (u64, &str)> {
    summary.split([',', ';', '|']).filter_map(|part| {
        let mut words = part.split_whitespace();
        Some((words.next()?.parse().ok()?, words.next()?))
    })
}

fn count(summary: &str, words: &[&str]) -> u64 {
    counts(summary).filter(|(_, word)| words.contains(word)).fold(0, |sum, (number, _)| sum.saturating_add(number))
}

/// `name` without the time that a runner put after it: `(3 ms)`, `(0.01s)` or `12ms`.
fn untimed(name: &str) -> &str {
    let is_time = |text: &str| {
        let number = text.strip_suffix("ms").or(text.strip_suffix('s')).unwrap_or_default().trim_end();
        !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    };
    let split = name.strip_suffix(')').map_or(name.rsplit_once(' '), |rest| rest.rsplit_once(" ("));
    split.filter(|(_, time)| is_time(time)).map_or(name, |(name, _)| name.trim_end())
}

/// A runner names a file in place of a test when the file cannot be loaded.
fn is_file_name(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"].contains(&end))
}
