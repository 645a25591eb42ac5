//! `report`.

use super::Target;
use crate::output::Outcome;
use crate::output::run::RunName;
use crate::output::usage::{TotalUsage, UsageFigures};
use crate::present::broker_state::{self, Workflow};
use crate::present::closing::Closing;
use crate::present::{briefing, concerns, projection, report, sarif};
use agents_base::Result;
use agents_base::ids::{Digest, Id};
use agents_core::concern::FullConcern;
use agents_core::manifest::Brief;
use agents_core::prompt::Texts;
use agents_core::report::Verdict;
use agents_core::roles::{Kind, Model, RoleId};
use agents_core::workflow::Record;
use agents_run::client;
use agents_run::store::database::Database;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Serialize, JsonSchema)]
struct Briefing<'a> {
    #[serde(flatten)]
    name: RunName,
    /// The outcome that it describes.
    outcome_id: Option<Digest>,
    /// What was left out for size.
    omitted: Vec<String>,
    /// The closing screen, for a narrow dialog.
    closing: String,
    markdown: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct RunReport<'a> {
    #[serde(flatten)]
    name: RunName,
    workflow: Workflow,
    task: String,
    /// The closing screen, for a narrow dialog.
    closing: String,
    /// The question, last words or error that the run waits on.
    waiting_on: Option<String>,
    /// The specialists' critical findings on the approved round.
    approved_over: Vec<String>,
    concerns: Vec<FullConcern>,
    evidence: concerns::EvidenceState,
    reports: Vec<RoleReport>,
    usage: TotalUsage,
    markdown: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct RoleReport {
    assignment: Id,
    role: RoleId,
    kind: Kind,
    round: u32,
    digest: Digest,
    verdict: Option<Verdict>,
    /// The tree that a reviewer or specialist looked at.
    tree: Option<String>,
    finding_ids: Vec<String>,
    model: Option<Model>,
    usage: UsageFigures,
    /// As the role gave it to `orchestrator_report`.
    report: Map<String, Value>,
}

crate::outputs! { RunReport<'_> => ["report"], Briefing<'_> => ["report"], sarif::Log => ["report"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Print only where it stands and each role's latest report, in a size that suits a model
    #[arg(long)]
    brief: bool,
    /// With sarif, the open findings and concerns for code scanning
    #[arg(long, value_enum, ignore_case = true, default_value_t, conflicts_with = "brief")]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Markdown,
    Sarif,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let dir = args.target.select()?;
    let view = client::with_approval_checked(&dir, client::view(&dir)?);
    if args.format == Format::Sarif {
        let log = sarif::log(&dir, &view)?;
        return Ok(Outcome::new(&log, serde_json::to_string_pretty(&log).expect("plain data")));
    }
    let closing = Closing::of(&dir, &view)?.for_dialog();
    if args.brief {
        let (markdown, omitted) = briefing::briefing(&dir, &view)?;
        let outcome_id = agents_core::observer::outcome_id(&view.run, &view.status);
        let data = Briefing { name: projection::name(&dir), outcome_id, omitted, closing, markdown: &markdown };
        return Ok(Outcome::new(data, &markdown));
    }
    let history = Database::read(&dir.database(), Database::history)?;
    let markdown = report::markdown(&dir, &view, &history)?;
    let reports = history.iter().filter_map(Record::report).map(|reported| {
        Ok(RoleReport {
            assignment: reported.assignment.clone(),
            role: reported.role.clone(),
            kind: reported.kind,
            round: reported.round,
            digest: reported.digest.clone(),
            verdict: reported.verdict,
            tree: reported.tree.clone(),
            finding_ids: reported.finding_ids.clone(),
            model: reported.model.clone(),
            usage: (&reported.usage).into(),
            report: dir.json(&reported.digest)?,
        })
    });
    let data = RunReport {
        name: projection::name(&dir),
        workflow: broker_state::workflow(&view),
        task: dir.json::<Brief>(&view.manifest.brief)?.task,
        closing,
        waiting_on: crate::present::waiting::detail(&dir, &view)?,
        approved_over: report::overruled(&dir, &view)?,
        concerns: concerns::in_full(&dir, &view)?,
        evidence: concerns::evidence(&view),
        reports: reports.collect::<Result<_>>()?,
        usage: broker_state::total_usage(&view),
        markdown: &markdown,
    };
    Ok(Outcome::new(data, &markdown))
}
