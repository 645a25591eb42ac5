//! `report`.

use super::Target;
use crate::client;
use crate::output::Outcome;
use crate::present::{briefing, projection, report};
use crate::store::database::Database;
use agents_core::Result;
use agents_core::manifest::Brief;
use agents_core::prompt::Texts;
use agents_core::workflow::Record;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Print only where it stands and each role's latest report, in a size that suits a model
    #[arg(long)]
    brief: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let dir = args.target.select()?;
    let view = client::with_approval_checked(client::view(&dir)?);
    if args.brief {
        let (markdown, omitted) = briefing::briefing(&dir, &view)?;
        let outcome_id = agents_core::observer::outcome_id(&view.run, &view.status);
        let data = json!({"session": dir.session(), "run_id": dir.run_id(), "outcome_id": outcome_id, "omitted": omitted, "markdown": markdown});
        return Ok(Outcome::new(data, markdown));
    }
    let history = Database::read(&dir.database(), Database::history)?;
    let markdown = report::markdown(&dir, &view, &history)?;
    let reports = history.iter().filter_map(Record::report).map(|reported| {
        Ok(projection::merged(
            json!(agents_core::stored::form::Stored::to_form(reported)),
            json!({"report": dir.json::<Value>(&reported.digest)?}),
        ))
    });
    let data = json!({
        "session": dir.session(),
        "run_id": dir.run_id(),
        "workflow": projection::workflow(&view),
        "task": dir.json::<Brief>(&view.manifest.brief)?.task,
        "waiting_on": report::waiting_detail(&dir, &view)?,
        "approved_over": report::overruled(&dir, &view)?,
        "reports": reports.collect::<Result<Vec<_>>>()?,
        "usage": projection::total_usage(&view),
        "markdown": markdown,
    });
    Ok(Outcome::new(data, markdown))
}
