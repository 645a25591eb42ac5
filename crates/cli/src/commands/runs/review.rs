//! `review`.

use super::start;
use crate::output::{self, Outcome};
use crate::plan::change::ChosenChange;
use crate::plan::review::{self, ReviewArgs};
use crate::present::findings::{self, OpenFinding};
use crate::present::projection::RunStatus;
use agents_base::Result;
use agents_run::operator::require_operator;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Reviewed {
    #[serde(flatten)]
    status: RunStatus,
    change: ChosenChange,
    findings: Vec<OpenFinding>,
}

crate::outputs! { Reviewed => ["review"] }

pub fn run(args: &ReviewArgs, as_json: bool) -> Result<Outcome> {
    require_operator("review")?;
    let (planned, change) = review::resolve(args)?;
    if !planned.plan.headless {
        return start::launch_in_tmux(&args.run, as_json, planned);
    } else if args.run.dry_run {
        return start::dry_run(planned);
    }
    output::note(&change.summary);
    let view = start::supervise(planned)?;
    let findings = findings::open(&RunDir::new(&view.manifest.coord), &view)?;
    Ok(super::verdict(view, |status| Reviewed { status, change, findings }))
}
