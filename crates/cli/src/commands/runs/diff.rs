//! `diff`.

use super::Target;
use crate::output::Outcome;
use crate::output::run::RunName;
use crate::output::terminal::{self, Style};
use crate::present::projection;
use agents_base::text::printable;
use agents_base::{Error, PROGRAM, Result};
use agents_core::workflow::Record;
use agents_git::git;
use agents_host::process;
use agents_run::custody;
use agents_run::store::catalog;
use agents_run::store::database::Database;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Patch {
    #[serde(flatten)]
    name: RunName,
    base: String,
    tree: String,
    patch: String,
    /// With --stat.
    stat: Option<String>,
}

crate::outputs! { Patch => ["diff"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The change as it stood after this round's implementation
    #[arg(long, value_name = "N")]
    round: Option<u32>,
    /// Print only the files, with how much each changed
    #[arg(long)]
    stat: bool,
}

pub fn run(args: &Args, as_json: bool) -> Result<Outcome> {
    let dir = args.target.select()?;
    let view = catalog::stored_view(&dir)?;
    let (Some(repository), Some(base)) = (&view.manifest.workspace.repository, view.run.base.clone()) else {
        let message = "This run has no snapshot: it is outside git, or has not begun.";
        return Err(Error::refused("no_snapshot", message, format!("`{PROGRAM} report` shows what its roles said.")));
    };
    let history = Database::read(&dir.database(), Database::history)?;
    let mut checkout = None;
    let (base, tree) = match (args.round, view.approved_tree()) {
        (Some(wanted), _) => {
            let found = history.into_iter().rev().find_map(|record| match record {
                Record::Candidate { round, base, candidate, .. } if round == wanted => base.zip(candidate.tree),
                _ => None,
            });
            let hint =
                format!("The run is in round {}; leave --round out for the change as it is now.", view.run.round);
            found.ok_or_else(|| {
                Error::refused("round_not_found", format!("Round {wanted} has no implementation."), hint)
            })?
        }
        (None, _)
            if !view.manifest.plan.options.worktree
                && let Some(undone) = &view.run.undone =>
        {
            (base, undone.clone())
        }
        (None, Some(approved)) => (base, approved.into()),
        // Once a run has let go of the user's checkout, what is in it is no longer the run's doing.
        (None, None) if view.holds_checkout() || view.manifest.plan.options.worktree => {
            (base, checkout.insert(custody::workspace(&dir, repository)?.disposable()?).snapshot()?)
        }
        (None, None) => (base.clone(), view.run.tree().cloned().unwrap_or(base)),
    };
    let checkout = checkout.map_or_else(|| custody::checkout(&dir, &repository.origin), Ok)?;
    let stat = || checkout.diff_tree(&["-M", &format!("--stat={}", terminal::size().0)], &base, &tree);
    let stat = args.stat.then(|| process::stdout(&mut stat(), b"")).transpose()?;
    let patch = if as_json || !args.stat { checkout.patch(&base, &tree)? } else { Vec::new() };
    let text = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).into_owned();
    let data = Patch { name: projection::name(&dir), base, tree, patch: text(&patch), stat: stat.as_ref().map(text) };
    let body = stat.unwrap_or(patch);
    if as_json || !terminal::is_present() || body.is_empty() {
        return Ok(Outcome::verbatim(data, body));
    }
    let setting =
        |arguments: &[&str]| process::line(&mut git::as_user(&repository.origin, arguments)).unwrap_or_default();
    let mut screen = printable(&text(&body));
    if terminal::wants_colour() && setting(&["config", "--get-colorbool", "color.diff", "true"]) == "true" {
        screen = if args.stat { coloured_stat(&screen) } else { coloured_patch(&screen) };
    }
    // This setting is a yes, a no, or a pager.
    let pager = match setting(&["config", "--type=bool-or-str", "pager.diff"]).as_str() {
        "" | "true" => setting(&["var", "GIT_PAGER"]),
        "false" => String::new(),
        own => own.into(),
    };
    let is_paged = !pager.is_empty() && terminal::page(&pager, &screen);
    Ok(if is_paged { Outcome::new(data, "") } else { Outcome::styled(data, &screen) })
}

fn coloured_patch(patch: &str) -> String {
    let mut in_hunk = false;
    let paint = |line: &str| {
        in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff --git "));
        let style = match line.chars().next() {
            _ if !in_hunk => Style::Bold,
            Some('@') => Style::Cyan,
            Some('+') => Style::Green,
            Some('-') => Style::Red,
            _ => Style::Plain,
        };
        style.paint(line) + "\n"
    };
    patch.lines().map(paint).collect()
}

fn coloured_stat(stat: &str) -> String {
    let paint = |line: &str| {
        let to_removed = line.trim_end_matches('-');
        let to_added = to_removed.trim_end_matches('+');
        let (added, removed) = (&to_removed[to_added.len()..], &line[to_removed.len()..]);
        format!("{to_added}{}{}\n", Style::Green.paint(added), Style::Red.paint(removed))
    };
    stat.lines().map(paint).collect()
}
