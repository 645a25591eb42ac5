//! The terminal on standard output: its size, its colours and its pager.

use std::io::{IsTerminal, Write};
use std::process::{Command, Stdio};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

impl Style {
    pub fn paint(self, text: &str) -> String {
        if self == Self::Plain { text.into() } else { format!("\x1b[{}m{text}\x1b[m", self as u8) }
    }
}

pub fn is_present() -> bool {
    std::io::stdout().is_terminal()
}

/// Columns and rows; 80 by 24 where there is no terminal.
pub fn size() -> (usize, usize) {
    let size = is_present().then(ratatui::crossterm::terminal::size).and_then(Result::ok);
    size.filter(|(width, _)| *width > 0).map_or((80, 24), |(width, height)| (width.into(), height.into()))
}

pub fn wants_colour() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    is_present() && !is_dumb && allows_colour()
}

pub fn allows_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Shows `text` in the user's `pager`, a shell command, with the settings that git gives it. False if it cannot run.
pub fn page(pager: &str, text: &str) -> bool {
    let mut shell = Command::new("sh");
    shell.args(["-c", pager]).stdin(Stdio::piped());
    shell.envs([("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
    // Ctrl-C is the pager's, and we must not leave it behind on the screen.
    let _watch = agents_host::signals::catch();
    let Ok(mut child) = shell.spawn() else { return false };
    // A reader who has seen enough closes the pipe.
    let _ = child.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
    child.wait().is_ok_and(|status| !matches!(status.code(), Some(126 | 127)))
}
