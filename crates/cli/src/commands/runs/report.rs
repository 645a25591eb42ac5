//! `report`.

use super::Target;
use crate::client;
use crate::output::Outcome;
use crate::present::{projection, report};
use crate::store::database::Database;
use agents_core::Result;
use agents_core::manifest::Brief;
use agents_core::prompt::Texts;
use agents_core::workflow::Record;
use serde_json::{Value, json};

pub fn run(target: &Target) -> Result<Outcome> {
    let dir = target.select()?;
    let view = client::with_approval_checked(client::view(&dir)?);
    let history = Database::open(&dir.database())?.history()?;
    let markdown = report::markdown(&dir, &view, &history)?;
    let reports = history.iter().filter_map(Record::report).map(|reported| {
        Ok(projection::merged(json!(reported), json!({"report": dir.json::<Value>(&reported.digest)?})))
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
