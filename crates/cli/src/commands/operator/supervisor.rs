//! `supervisor`.

use super::events::Limit;
use crate::commands::runs::Target;
use crate::output::{Outcome, Output, to_json};
use crate::present::capabilities::Capabilities;
use crate::present::stored::Stored;
use crate::present::supervisor_api::{RunSnapshot, UsagePage};
use crate::present::supervisor_pages::{
    CommandLookup, EventsByRole, SessionList, SessionRuns, command, events, invalid_cursor, runs, sessions,
};
use agents_base::Result;
use agents_base::ids::Id;
use agents_core::roles::RoleId;
use agents_run::store::catalog;

crate::outputs! {
    Capabilities => ["supervisor capabilities"],
    SessionList => ["supervisor sessions"],
    SessionRuns => ["supervisor runs"],
    RunSnapshot => ["supervisor snapshot"],
    UsagePage => ["supervisor usage"],
    EventsByRole => ["supervisor events"],
    CommandLookup => ["supervisor command"],
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Describe this API and its limits
    Capabilities,
    /// List each session's latest run, newest first
    Sessions,
    /// List one session's runs, newest first
    Runs {
        /// The run's name [default: that of this project's run]
        session: Option<String>,
        #[command(flatten)]
        page: Limit,
    },
    /// Give a run's stored state
    Snapshot(Target),
    /// Give a run's usage by role and by assignment
    Usage {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        page: Limit,
    },
    /// Give a page of events for each role, each with its own cursor
    Events {
        #[command(flatten)]
        target: Target,
        /// A role to include; repeatable [default: all]
        #[arg(long)]
        role: Vec<RoleId>,
        /// Begin that role's page after this sequence number; repeatable
        #[arg(long, value_name = "ROLE=SEQUENCE", value_parser = cursor)]
        cursor: Vec<(RoleId, u64)>,
        #[command(flatten)]
        page: Limit,
    },
    /// Say whether a command was accepted
    #[command(name = "command")]
    Lookup {
        #[command(flatten)]
        target: Target,
        /// The role that it was for
        #[arg(long)]
        role: RoleId,
        /// The id that it was given, or that its answer named
        #[arg(long, value_name = "ID")]
        command_id: Id,
    },
}

fn cursor(text: &str) -> Result<(RoleId, u64)> {
    let parts = text.split_once('=').and_then(|(role, sequence)| Some((role, sequence.parse().ok()?)));
    let (role, sequence) =
        parts.ok_or_else(|| invalid_cursor(format!("{text:?} is not a role, '=' and a whole number.")))?;
    Ok((role.parse()?, sequence))
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        let open = |target: &Target| Stored::open(&target.select()?);
        Ok(match self {
            Self::Capabilities => answer(Capabilities::default()),
            Self::Sessions => answer(sessions()),
            Self::Runs { session, page } => {
                answer(runs(catalog::select(session.as_deref(), None)?.session(), page.limit as usize))
            }
            Self::Snapshot(target) => answer(open(&target)?.recorded.snapshot()),
            Self::Usage { target, page } => {
                let run = open(&target)?;
                answer(run.recorded.usage(&run.assignments()?, page.limit as usize))
            }
            Self::Events { target, role, cursor, page } => answer(events(&open(&target)?, role, cursor, page.limit)?),
            Self::Lookup { target, role, command_id } => answer(command(&open(&target)?, role, &command_id)?),
        })
    }
}

/// This API has no other words than its JSON.
fn answer(data: impl Output) -> Outcome {
    Outcome::new(&data, format!("{:#}", to_json(&data)))
}
