//! `verify`.

use super::Target;
use crate::output::run::RunName;
use crate::output::{Exit, Outcome};
use crate::present::projection;
use crate::present::text::short;
use agents_base::paths::some_of;
use agents_base::{Error, PROGRAM, Result};
use agents_run::land;
use agents_run::store::catalog;
use agents_run::verification::{self, Compared, Relation};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
struct Verification {
    #[serde(flatten)]
    name: RunName,
    verified: bool,
    /// The approved tree.
    tree: Option<String>,
    /// Absent without an intact approval.
    #[serde(flatten)]
    comparison: Option<Comparison>,
}

#[derive(Serialize, JsonSchema)]
struct Comparison {
    /// The tree of the files, or of the commit.
    actual: String,
    receipt: PathBuf,
    changed_paths: Vec<String>,
}

/// The answer to a `--rev` of zeros.
#[derive(Serialize, JsonSchema)]
struct Deletion {
    verified: bool,
    deletion: bool,
}

crate::outputs! { Verification => ["verify"], Deletion => ["verify"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Compare this commit instead of the files; with no run named, one that `land` made is held to its own run
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let revision = args.rev.as_deref();
    if revision.is_some_and(verification::is_deletion) {
        return Ok(Outcome::new(Deletion { verified: true, deletion: true }, "A deletion pushes no commit."));
    }
    let dir = verification::select(args.target.named(), revision)?;
    let view = catalog::stored_view(&dir)?;
    let tree = view.approved_tree().map(Into::into);
    let mut data = Verification { name: projection::name(&dir), verified: false, tree, comparison: None };
    let no =
        |data, why: Error| Ok(Outcome::new(data, format!("Not verified. {why}")).falling_short(Exit::NotApproved, why));
    let approved = match land::approved(&dir, &view) {
        Ok(approved) => approved,
        Err(why) => return no(data, why),
    };
    let revision = revision.or(verification::in_place_of_files(&view));
    let Compared { actual, changed_paths, relation } = verification::compare(&dir, &view, &approved, revision)?;
    let (subject, tree, changed) = (revision.unwrap_or("The worktree"), short(approved.tree), some_of(&changed_paths));
    data.comparison = Some(Comparison { actual, receipt: dir.receipt_path(approved.receipt), changed_paths });
    let text = match relation {
        Relation::Same => format!("{subject} is exactly the approved tree {tree}, and the receipt is intact."),
        Relation::AsLanded => format!("{subject} is what `land` made of the approved tree {tree}, and checked."),
        Relation::Other => {
            let message = format!("{subject} differs from the approved tree in {changed}.");
            let hint = format!("Undo that, or have it reviewed: {PROGRAM} resume {} --yes", dir.session());
            return no(data, Error::refused("changed_since_approval", message, hint));
        }
    };
    Ok(Outcome::new(Verification { verified: true, ..data }, text))
}
