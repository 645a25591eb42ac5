//! What operators and workers tell the workflow. These are frames' contents, and a command's digest is stored to
//! know a repeat by, so a field that is added must be left out of the JSON while it is unused.

use crate::budget::Allowance;
use crate::provider::Signs;
use crate::roles::{Model, RoleId, Thinking};
use agents_base::ids::Id;
use agents_base::{Result, named_enum};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Command<Text = String> {
    Send {
        role: RoleId,
        text: Text,
        delivery: Delivery,
    },
    /// A read-only question.
    Ask {
        role: RoleId,
        question: Text,
    },
    Abort {
        role: RoleId,
    },
    Restart {
        role: RoleId,
        model: Option<Model>,
        thinking: Option<Thinking>,
    },
    Continue {},
    Resume {
        allowance: Allowance,
        /// Replace the run's checks.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        checks: Option<Vec<String>>,
        /// The files were edited by hand since they were reviewed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        edited: bool,
        /// Whoever resumes has other variables than the workers. The broker finds that out, so it is never sent.
        #[serde(skip)]
        new_environment: bool,
    },
    /// A person waives the concerns that hold a reviewed tree back.
    Accept {
        reason: Option<Text>,
    },
    Stop {},
    /// `land` has committed the approved change.
    Land {
        landing: Landing,
    },
    /// `undo` is about to take this tree, the run's work, out of the checkout. It also stops the run.
    Undo {
        tree: String,
    },
    /// `land --repair` has put the change on a newer base, and a round must resolve what that broke.
    Repair {
        onto: Rebase,
        text: Text,
    },
}

impl<Text> Command<Text> {
    pub fn resume(allowance: Allowance) -> Self {
        Self::Resume { allowance, checks: None, edited: false, new_environment: false }
    }

    pub fn action(&self) -> &'static str {
        match self {
            Self::Send { .. } => "send",
            Self::Ask { .. } => "ask",
            Self::Abort { .. } => "abort",
            Self::Restart { .. } => "restart",
            Self::Continue {} => "continue",
            Self::Resume { .. } => "resume",
            Self::Accept { .. } => "accept",
            Self::Stop {} => "stop",
            Self::Land { .. } => "land",
            Self::Undo { .. } => "undo",
            Self::Repair { .. } => "repair",
        }
    }

    /// The role it is aimed at. What concerns the whole run is filed under the implementer.
    pub fn role(&self) -> RoleId {
        match self {
            Self::Send { role, .. } | Self::Ask { role, .. } | Self::Abort { role } | Self::Restart { role, .. } => {
                role.clone()
            }
            _ => RoleId::implementer(),
        }
    }

    /// The same command with its text replaced, such as by the text's digest.
    pub fn map_text<To>(self, convert: impl FnOnce(Text) -> Result<To>) -> Result<Command<To>> {
        Ok(match self {
            Self::Send { role, text, delivery } => Command::Send { role, text: convert(text)?, delivery },
            Self::Repair { onto, text } => Command::Repair { onto, text: convert(text)? },
            Self::Ask { role, question } => Command::Ask { role, question: convert(question)? },
            Self::Abort { role } => Command::Abort { role },
            Self::Restart { role, model, thinking } => Command::Restart { role, model, thinking },
            Self::Continue {} => Command::Continue {},
            Self::Resume { allowance, checks, edited, new_environment } => {
                Command::Resume { allowance, checks, edited, new_environment }
            }
            Self::Accept { reason } => Command::Accept { reason: reason.map(convert).transpose()? },
            Self::Stop {} => Command::Stop {},
            Self::Land { landing } => Command::Land { landing },
            Self::Undo { tree } => Command::Undo { tree },
        })
    }
}

named_enum!(
    /// When a working role sees a message: before its next model call, or when it is about to finish.
    Delivery { Steer = "steer", FollowUp = "follow-up" }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub commit: String,
    /// The approved tree whose change the commit carries.
    pub tree: String,
    /// The commit's own tree, if `land` made the commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rebase {
    pub base: String,
    pub head: String,
}

/// What a worker knows about itself when it connects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Greeting {
    /// The latest delivery that this process received.
    pub holding: Option<Id>,
    /// The model that Pi chose.
    pub model: Option<Model>,
    /// Whether Pi's catalogue has that model, and credentials for it.
    pub model_usable: bool,
    /// In tokens; 0 if Pi does not know it.
    #[serde(default)]
    pub context_window: u64,
}

/// How a turn ended without a report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "how", rename_all = "snake_case", deny_unknown_fields)]
pub enum Ending {
    Completed {},
    Aborted {},
    Looping {},
    /// `status` is absent when no response came.
    Failed {
        status: Option<u16>,
        #[serde(default)]
        signs: Signs,
    },
}

named_enum!(
    /// What became of a dialog of one of the user's extensions.
    DialogState { Open = "open", Closed = "closed", Declined = "declined" }
);
