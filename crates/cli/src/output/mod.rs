//! What a command prints, as text or as the JSON envelope, and how it exits.

pub mod events;
pub mod predecessor;
mod registry;
pub mod run;
pub mod terminal;
pub mod usage;

pub use registry::{Output, Registry};

use agents_base::error::ErrorKind;
use agents_base::text::printable;
use agents_base::{Error, Result};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Refused = 2,
    NotApproved = 3,
    TimedOut = 4,
}

pub struct Outcome {
    data: Value,
    body: Vec<u8>,
    /// Whether the body's escape sequences are all our own.
    is_styled: bool,
    exit: Exit,
    /// Why the exit status is not 0, for the envelope's `error`.
    shortfall: Option<Error>,
}

impl Outcome {
    /// `text` may quote users and models: it is made safe for a terminal here.
    pub fn new(data: impl Output, text: impl AsRef<str>) -> Self {
        let text = printable(text.as_ref().trim_end());
        Self::verbatim(data, if text.is_empty() { Vec::new() } else { (text + "\n").into_bytes() })
    }

    /// For output that programs read, such as a patch: every byte is kept, except on a terminal.
    pub fn verbatim(data: impl Output, body: Vec<u8>) -> Self {
        Self { data: to_json(data), body, is_styled: false, exit: Exit::Done, shortfall: None }
    }

    /// For a screen that was made safe before it was coloured.
    pub fn styled(data: impl Output, screen: &str) -> Self {
        Self { is_styled: true, ..Self::verbatim(data, format!("{}\n", screen.trim_end()).into_bytes()) }
    }

    /// The command has an answer to give, and the answer is no.
    pub fn falling_short(self, exit: Exit, why: Error) -> Self {
        Self { exit, shortfall: Some(why), ..self }
    }
}

pub fn finish(command: &str, as_json: bool, result: Result<Outcome>) -> ExitCode {
    let outcome = result.unwrap_or_else(|error| {
        agents_host::trace::error(command, &error);
        if !as_json {
            note(&format!("error: {}\nhint: {}", error.message, error.hint));
        }
        let exit = if error.kind == ErrorKind::External { Exit::Failed } else { Exit::Refused };
        Outcome::new((), "").falling_short(exit, error)
    });
    let mut stdout = std::io::stdout();
    let body = if as_json {
        format!("{}\n", envelope(command, &outcome)).into_bytes()
    } else if stdout.is_terminal() && !outcome.is_styled {
        printable(&String::from_utf8_lossy(&outcome.body)).into_bytes()
    } else {
        outcome.body
    };
    match stdout.write_all(&body).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            note(&format!("error: Cannot write the output: {cause}."));
            ExitCode::from(Exit::Failed as u8)
        }
        _ => ExitCode::from(outcome.exit as u8),
    }
}

/// What `--json` prints.
#[derive(Serialize, JsonSchema)]
struct Envelope<'a> {
    /// The command's first word.
    command: &'a str,
    /// Null when the command was refused, or failed before it had an answer.
    data: &'a Value,
    error: Option<EnvelopeError<'a>>,
    schema_version: &'static str,
    success: bool,
}

#[derive(Serialize, JsonSchema)]
struct EnvelopeError<'a> {
    code: &'a str,
    /// The next step.
    hint: &'a str,
    /// The cause.
    message: &'a str,
    #[serde(flatten)]
    details: Map<String, Value>,
}

fn envelope(command: &str, outcome: &Outcome) -> Value {
    let error = outcome.shortfall.as_ref().map(|error| EnvelopeError {
        code: &error.code,
        hint: &error.hint,
        message: &error.message,
        details: error.details.as_deref().cloned().unwrap_or_default(),
    });
    to_json(Envelope { command, data: &outcome.data, schema_version: "1", success: error.is_none(), error })
}

/// Its keys come out sorted, however the types order their fields.
pub fn to_json(data: impl Serialize) -> Value {
    serde_json::to_value(data).expect("our output has string keys and UTF-8 paths")
}

/// A line for the person at the terminal. It goes to stderr, and a closed stderr is no error.
pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(text));
}

/// Passes with `--yes`, or with a yes typed at the terminal. `action` completes "This will …".
pub fn confirm(yes: bool, action: &str) -> Result<()> {
    confirm_with(yes, action, "")
}

/// `lines` are shown before the question.
pub fn confirm_with(yes: bool, action: &str, lines: &str) -> Result<()> {
    if yes {
        return Ok(());
    }
    let (message, gap) = match lines {
        "" => (format!("This will {action}."), ' '),
        _ => (format!("This will {action}:\n{lines}"), '\n'),
    };
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return Err(Error::refused("confirmation_required", message, "Add --yes to go ahead."));
    }
    let _ = write!(std::io::stderr(), "{}{gap}Go ahead? [y/N] ", printable(&message));
    let answer = std::io::stdin().lines().next().and_then(|line| line.ok()).unwrap_or_default();
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => {
            Err(Error::refused("cancelled", "Cancelled; nothing was changed.", "Answer y, or add --yes, to go ahead."))
        }
    }
}

/// Rows as aligned columns.
pub fn table(rows: &[Vec<String>]) -> String {
    use unicode_width::UnicodeWidthStr;
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
