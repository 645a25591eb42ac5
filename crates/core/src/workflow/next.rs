//! The command that moves a run on, as data. Its text is spelled from that, so nobody needs to parse the text.

use crate::roles::RoleId;
use agents_base::ids::SessionName;
use agents_base::text::shell_words;
use agents_base::{PROGRAM, named_enum};
use serde::{Deserialize, Serialize};
use std::fmt;

named_enum!(NextCommand {
    Accept = "accept",
    Attach = "attach",
    Batch = "batch",
    Continue = "continue",
    Diff = "diff",
    Doctor = "doctor",
    Land = "land",
    Restart = "restart",
    Resume = "resume",
    Send = "send",
    Stop = "stop",
    Undo = "undo",
    Wait = "wait",
});

/// A command of ours. It is part of the output, so its field names are released.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Next {
    pub command: NextCommand,
    /// What follows the command, one argument each, without `choice`.
    pub args: Vec<String>,
    /// The last option, whose value is for a person to choose.
    pub choice: Option<Choice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Choice {
    pub flag: String,
    /// Absent where we have nothing to propose, as for the answer to a question.
    pub proposed: Option<String>,
}

impl Next {
    pub fn doctor() -> Self {
        Self { command: NextCommand::Doctor, args: Vec::new(), choice: None }
    }

    pub fn on(command: NextCommand, session: &SessionName) -> Self {
        Self { command, args: vec![session.to_string()], choice: None }
    }

    pub fn for_role(mut self, role: &RoleId) -> Self {
        self.args.extend(["--role".into(), role.to_string()]);
        self
    }

    /// The same command, with another name for its run.
    pub fn naming(mut self, name: &str) -> Self {
        let session = self.args.first_mut().filter(|_| self.command != NextCommand::Batch);
        session.into_iter().for_each(|session| *session = name.into());
        self
    }

    pub fn with(mut self, flag: &str) -> Self {
        self.args.push(flag.into());
        self
    }

    pub fn confirmed(self) -> Self {
        self.with("--yes")
    }

    pub fn choosing(self, flag: &str, proposed: Option<String>) -> Self {
        Self { choice: Some(Choice { flag: flag.into(), proposed }), ..self }
    }
}

impl fmt::Display for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PROGRAM} {}", self.command)?;
        self.args.iter().try_for_each(|argument| write!(f, " {}", shell_words([argument])))?;
        // Proposals are our own words and numbers, so only a space can need quoting.
        match &self.choice {
            None => Ok(()),
            Some(Choice { flag, proposed: None }) => write!(f, " {flag} \"...\""),
            Some(Choice { flag, proposed: Some(value) }) if value.contains(' ') => write!(f, " {flag} \"{value}\""),
            Some(Choice { flag, proposed: Some(value) }) => write!(f, " {flag} {value}"),
        }
    }
}
