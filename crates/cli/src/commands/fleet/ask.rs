//! `agents ask`.

use crate::output::{self, Exit, Outcome};
use agents_base::Result;
use agents_fleet::dispatch::{self, Request};
use agents_fleet::rules::gates::{self, Disposition};
use agents_fleet::rules::limits::EXECUTION_SECONDS;
use agents_fleet::tasks::Authority;
use agents_fleet::{admission, now, timestamp, user_name};
use agents_host::clock;
use schemars::JsonSchema;
use serde::Serialize;
use std::time::Duration;

/// The repository changed meanwhile, so the receipt does not vouch for it.
#[derive(Serialize, JsonSchema)]
pub struct UnsettledAnswer {
    agent: String,
    task: u64,
    output: String,
    warning: String,
}

/// Ask an agent one read-only question, under a task of its own, and print its answer
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pi-tmux-agents agents ask owl \"Which errors are swallowed?\"")]
pub struct Ask {
    /// The agent
    name: String,
    /// What to find out
    #[arg(allow_hyphen_values = true)]
    question: String,
    /// The model for an agent that names none; your default Pi model otherwise
    #[arg(long, value_name = "PROVIDER/ID")]
    model: Option<String>,
    /// Stop the agent after this long
    #[arg(long, value_name = "SECONDS", default_value_t = EXECUTION_SECONDS, value_parser = super::parse_timeout)]
    timeout: u64,
}

impl Ask {
    /// A slip in the command leaves no task behind.
    fn claimed_task(&self, authority: &Authority) -> Result<u64> {
        gates::check_agent_name(&self.name)?;
        gates::check_dispatch_objective(&self.question)?;
        admission::refuse_recursion("recursive_dispatch")?;
        admission::find(&self.name)?;
        let (ledger, title) = (authority.ledger()?, agents_core::commit::title(&self.question));
        let task = ledger.add(&super::task::repository(None)?, &title, &now())?;
        let until = timestamp(clock::now() + (self.timeout + 60) * 1000);
        ledger.update(task.id, |task| task.claim(&user_name(), until, false)).map(|task| task.id)
    }

    pub fn run(self, as_json: bool) -> Result<Outcome> {
        let authority = Authority::open()?;
        let task = self.claimed_task(&authority).map_err(|error| Disposition::NoEffects.mark(error))?;
        let id = task.to_string();
        let request = Request { agent: &self.name, task: &id, objective: &self.question, model: self.model.as_deref() };
        let result = dispatch::run(&request, Duration::from_secs(self.timeout));
        // The answer matters more than the task, whose lease ends by itself.
        if let Err(error) = authority.ledger()?.finish(task) {
            output::note(&format!("warning: Task {task} was not closed. {error}"));
        }
        let error = match result {
            Ok(settled) => return Ok(super::calls::answered(&settled, as_json)),
            Err(error) => Disposition::NoEffects.mark(error),
        };
        let answer = error.details.as_ref().and_then(|details| details.get("output")?.as_str());
        let Some(answer) = answer.filter(|_| error.code == "read_only_violation_observed") else { return Err(error) };
        let warning = "Files changed while it worked, so the receipt does not vouch for this answer. If you saved them \
                       yourself, it may describe them as they were; otherwise see git status.";
        if !as_json {
            output::note(&format!("warning: {warning}"));
        }
        let data = UnsettledAnswer { agent: self.name.clone(), task, output: answer.into(), warning: warning.into() };
        Ok(Outcome::new(data, answer).falling_short(Exit::Failed, error))
    }
}
