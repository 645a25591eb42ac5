//! `agents lint`.

use crate::output::{Exit, Outcome, table};
use agents_base::{Error, Result};
use agents_fleet::lint::{self, Options};
use agents_fleet::rules::limits::{REPOSITORIES, STALE_AFTER_DAYS};
use agents_fleet::rules::lint::State;
use agents_fleet::rules::to_json;
use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::PathBuf;

/// Judge what every agent has committed: a table on a terminal, otherwise the JSON report
#[derive(clap::Args)]
#[command(after_help = "\
Exit status: 0 healthy or allowed, 1 unhealthy, 2 when the roots or the profiles cannot be read.

Examples:
  pi-tmux-agents agents lint
  pi-tmux-agents agents lint --root '~/agents/agent-*' --pretty > report.json")]
pub struct Lint {
    /// A repository, or a folder with a pattern as its last segment (repeatable)
    #[arg(long = "root", value_name = "ROOT")]
    roots: Vec<PathBuf>,
    /// The skill profiles file
    #[arg(long, value_name = "FILE")]
    ec_profiles: Option<PathBuf>,
    /// The report's time, as in 2030-01-31T09:00:00Z; now by default
    #[arg(long, value_name = "TIME")]
    observed_at: Option<jiff::Timestamp>,
    /// Warn of an agent with no activity for this long
    #[arg(long, value_name = "DAYS", default_value_t = STALE_AFTER_DAYS)]
    stale_after_days: u32,
    /// Lint no more than this many; leaving any out is an error
    #[arg(long, value_name = "N", default_value_t = REPOSITORIES as u16,
        value_parser = clap::value_parser!(u16).range(1..=REPOSITORIES as i64))]
    max_repositories: u16,
    /// Print the report as indented JSON, also on a terminal
    #[arg(long)]
    pretty: bool,
    /// Exit 0 even if there are errors
    #[arg(long)]
    allow_unhealthy: bool,
}

impl Lint {
    pub fn run(self) -> Result<Outcome> {
        let report = lint::run(&Options {
            roots: self.roots,
            profiles: self.ec_profiles,
            observed_at: self.observed_at.unwrap_or_else(jiff::Timestamp::now),
            stale_after_days: self.stale_after_days,
            max_repositories: self.max_repositories.into(),
        })?;
        let (json, state) = (to_json(&report), &report.dated.state);
        let body = match self.pretty {
            true => format!("{json:#}\n"),
            false if std::io::stdout().is_terminal() => readable(state),
            false => format!("{json}\n"),
        };
        let outcome = Outcome::verbatim(&report, body.into_bytes());
        if state.summary.errors == 0 || self.allow_unhealthy {
            return Ok(outcome);
        }
        Ok(outcome.falling_short(
            Exit::Failed,
            Error::refused("fleet_unhealthy", verdict(state), "Follow each diagnostic's hint."),
        ))
    }
}

fn verdict(report: &State) -> String {
    let summary = &report.summary;
    format!(
        "The fleet is {}. Repositories: {}, errors: {}, warnings: {}.",
        summary.status, summary.included_repositories, summary.errors, summary.warnings
    )
}

fn readable(report: &State) -> String {
    if report.diagnostics.is_empty() {
        return verdict(report) + "\n";
    }
    let mut rows = vec![["REPOSITORY", "SEVERITY", "CODE", "FINDING"].map(String::from).to_vec()];
    let mut hints = BTreeMap::new();
    for one in &report.diagnostics {
        rows.push(vec![one.repo.clone(), one.severity.to_string(), one.code.into(), one.message.clone()]);
        hints.insert(one.code, vec![one.code.to_owned(), one.hint.into()]);
    }
    format!("{}\n{}\n{}\n", table(&rows), table(&hints.into_values().collect::<Vec<_>>()), verdict(report))
}
