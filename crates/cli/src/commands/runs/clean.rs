//! `clean`.

use crate::output::run::RunName;
use crate::output::{self, Exit, Outcome};
use crate::present::person::AtTerminal;
use crate::present::projection;
use crate::present::text::counted;
use agents_base::{Error, PROGRAM, Result};
use agents_run::cleaning::{self, Decision};
use agents_run::land;
use agents_run::land::removal::OnlyCopies;
use agents_run::operator::require_operator;
use agents_run::store::catalog;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Serialize, JsonSchema)]
struct Cleaned {
    removed: Vec<CleanedRun>,
    kept: Vec<CleanedRun>,
    /// How many results and copies that `check` had kept were removed.
    cached: usize,
}

#[derive(Serialize, JsonSchema)]
struct CleanedRun {
    #[serde(flatten)]
    name: RunName,
    /// Why it was kept.
    reason: Option<String>,
    /// The files that exist only in the run or its worktree.
    paths: Vec<String>,
    /// The commits that only its worktree reaches.
    commits: Vec<String>,
    /// The folder with the files that may be somebody's only copy.
    rescued: Option<PathBuf>,
}

crate::outputs! { Cleaned => ["clean"] }

#[derive(clap::Args)]
pub struct Args {
    /// The runs of this name, or the one with this id [default: this project's runs]
    session: Option<String>,
    /// Only runs that last changed longer ago than this, such as 30d
    #[arg(long, value_name = "TIME", value_parser = agents_core::duration::parse_with_unit)]
    older_than: Option<Duration>,
    /// Every project's runs
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// Also remove unfinished runs, and their own work that exists nowhere else
    #[arg(long)]
    force: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    require_operator("clean")?;
    land::follow_moved_project()?;
    let runs = cleaning::selected(args.session.as_deref(), args.all, args.older_than)?;
    let name = |dir: &RunDir| format!("{} {}", dir.session(), dir.run_id());
    // With no question to wait for, each run is looked at once, just before it goes.
    let shown: Vec<_> = runs.iter().map(|dir| (!args.yes).then(|| Decision::of(dir, args.force))).collect();
    let going: Vec<_> = runs
        .iter()
        .zip(&shown)
        .filter_map(|(dir, shown)| Some((dir, shown.as_ref()?)))
        .filter(|(_, shown)| shown.reason.is_none())
        .collect();
    if !going.is_empty() {
        let losses = going
            .iter()
            .flat_map(|(dir, shown)| shown.own_work().into_iter().map(|work| format!("  {}: {work}", name(dir))));
        let action = format!(
            "delete the reports, receipts, conversations and worktrees of {}",
            counted(going.len() as u64, "run")
        );
        output::confirm_with(false, &action, &losses.collect::<Vec<_>>().join("\n"))?;
    }
    let (mut data, mut words) = (Cleaned { removed: Vec::new(), kept: Vec::new(), cached: 0 }, Vec::new());
    for (dir, shown) in runs.iter().zip(shown) {
        // Another `clean` may have removed it by now.
        let Some(_turn) = land::take_turn(&dir.path, &AtTerminal::UNASKED).ok().filter(|_| dir.path.exists()) else {
            continue;
        };
        let decision = Decision::at_its_turn(dir, args.force, shown);
        let OnlyCopies { unlanded, strays, commits, users_files, .. } = &decision.at_stake;
        let mut entry = CleanedRun {
            name: projection::name(dir),
            reason: decision.reason.clone(),
            paths: agents_base::paths::names(unlanded.iter().chain(strays).chain(users_files)),
            commits: commits.clone(),
            rescued: None,
        };
        if let Some(reason) = &decision.reason {
            words.push(format!("Kept {}: {reason}.", name(dir)));
            data.kept.push(entry);
            continue;
        }
        decision.own_work().iter().for_each(|work| output::note(&format!("Removing {}, with {work}.", name(dir))));
        let rescued = cleaning::remove(dir, &decision.at_stake)?;
        words.extend(rescued.iter().map(|rescued| rescued.describe()));
        entry.rescued = rescued.map(|rescued| rescued.folder);
        data.removed.push(entry);
    }
    catalog::finish_removals();
    if args.session.is_none() {
        data.cached = crate::check::cache::prune(args.older_than.unwrap_or_default());
        words.extend((data.cached > 0).then(|| "Removed what `check` had cached.".into()));
    }
    let is_refused = args.session.is_some() && data.removed.is_empty() && !data.kept.is_empty();
    let why = words.join("\n");
    let outcome = Outcome::new(&data, format!("Removed {}.\n{why}", counted(data.removed.len() as u64, "run")));
    if is_refused {
        return Ok(
            outcome.falling_short(Exit::Refused, Error::refused("run_kept", why, format!("See `{PROGRAM} status`.")))
        );
    }
    Ok(outcome)
}
