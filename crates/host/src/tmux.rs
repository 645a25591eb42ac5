//! The user's `tmux`. Arguments stay text: none is read as a command separator or expanded as a format.

use super::process;
use agents_base::{Error, Result};
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::process::Command;

/// A tmux server: the one at `socket`, or the one that the environment selects.
#[derive(Clone, Debug, Default)]
pub struct Tmux {
    pub socket: Option<PathBuf>,
}

/// Commands that one call runs in order, before the server does anything else.
#[derive(Default)]
pub struct Script(Vec<OsString>);

impl Script {
    pub fn of<S: AsRef<OsStr>>(words: impl IntoIterator<Item = S>) -> Self {
        Self::default().then(words)
    }

    /// Starts another command.
    pub fn then<S: AsRef<OsStr>>(mut self, words: impl IntoIterator<Item = S>) -> Self {
        if !self.0.is_empty() {
            self.0.push(";".into());
        }
        self.with(words)
    }

    /// Adds words to the current command. A program given as two or more words runs without a shell.
    pub fn with<S: AsRef<OsStr>>(mut self, words: impl IntoIterator<Item = S>) -> Self {
        // tmux ends a command at any word that ends in a semicolon.
        self.0.extend(words.into_iter().map(|word| match word.as_ref().as_bytes().strip_suffix(b";") {
            Some(rest) => OsString::from_vec([rest, b"\\;"].concat()),
            None => word.as_ref().into(),
        }));
        self
    }
}

/// `text` for an argument that tmux expands as a format, such as a title, a window name or `-c`.
pub fn literal(text: &str) -> String {
    text.replace('#', "##")
}

impl Tmux {
    pub fn command(&self, script: Script) -> Command {
        let mut tmux = Command::new("tmux");
        // Without -u, a client in the C locale prints tabs and non-ASCII text as underscores.
        tmux.arg("-u").args(self.socket.iter().flat_map(|socket| ["-S".as_ref(), socket.as_os_str()])).args(script.0);
        tmux
    }

    pub fn run(&self, script: Script) -> Result<String> {
        process::line(&mut self.command(script))
    }

    /// Shows a session in this terminal: by switching if we are in a pane of its server, else by attaching.
    pub fn attach(&self, target: &str) -> Result<()> {
        let own_server = std::env::var("TMUX").ok().and_then(|value| value.rsplitn(3, ',').last().map(PathBuf::from));
        if inside_tmux() && (self.socket.is_none() || own_server == self.socket) {
            return self.run(Script::of(["switch-client", "-t", target])).map(drop);
        }
        if !std::io::stdin().is_terminal() {
            return Err(Error::refused(
                "terminal_required",
                "Attaching needs a terminal.",
                "Run it from one, or use `status`.",
            ));
        }
        let mut client = process::spawn(self.command(Script::of(["attach-session", "-t", target])).env_remove("TMUX"))?;
        match client.wait() {
            Ok(status) if status.success() => Ok(()),
            _ => Err(Error::external("tmux_failed", "tmux could not attach.", "Mend what it reports, then try again.")),
        }
    }

    /// Matches the name exactly, never as a prefix.
    pub fn has_session(&self, name: &str) -> bool {
        self.run(Script::of(["has-session", "-t", &format!("={name}")])).is_ok()
    }
}

pub fn inside_tmux() -> bool {
    std::env::var_os("TMUX").is_some_and(|value| !value.is_empty())
}
