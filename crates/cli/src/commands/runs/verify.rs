//! `verify`.

use super::Target;
use crate::host::git;
use crate::host::snapshot::Checkout;
use crate::output::{Exit, Outcome};
use crate::present::text::short;
use crate::store::catalog;
use agents_core::{Error, PROGRAM, Result};
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Compare this commit instead of the files
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let dir = args.target.select()?;
    let view = catalog::stored_view(&dir)?;
    let mut data =
        json!({"session": dir.session(), "run_id": dir.run_id(), "verified": false, "tree": view.approved_tree()});
    let no =
        |data, why: Error| Ok(Outcome::new(data, format!("Not verified. {why}")).falling_short(Exit::NotApproved, why));
    let (repository, receipt, approved) = match crate::land::approved(&dir, &view) {
        Ok(approved) => (approved.repository, approved.receipt, approved.tree),
        Err(why) => return no(data, why),
    };
    let (subject, actual) = match &args.rev {
        Some(revision) => {
            let unknown = || {
                Error::refused(
                    "revision_not_found",
                    format!("Git knows no commit {revision:?}."),
                    "Give a commit, such as HEAD.",
                )
            };
            (revision.as_str(), git::resolve(&repository.origin, &format!("{revision}^{{tree}}"))?.ok_or_else(unknown)?)
        }
        None => ("The worktree", Checkout::open(&repository.root)?.snapshot()?),
    };
    let changed = Checkout::open(&repository.origin)?.changes(approved, &actual)?;
    let changed: Vec<_> = changed.iter().map(|change| change.path.to_string_lossy()).collect();
    data["actual"] = json!(actual);
    data["receipt"] = json!(dir.receipt_path(receipt));
    data["changed_paths"] = json!(changed);
    if actual != approved {
        let message = format!("{subject} differs from the approved tree in {}.", crate::land::some_of(&changed));
        let hint =
            format!("Undo that, or have it reviewed: {PROGRAM} send {} --message \"Check my edits\"", dir.session());
        return no(data, Error::refused("changed_since_approval", message, hint));
    }
    data["verified"] = true.into();
    Ok(Outcome::new(
        data,
        format!("{subject} is exactly the approved tree {}, and the receipt is intact.", short(approved)),
    ))
}
