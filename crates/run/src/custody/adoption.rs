//! Gives a record to a run that an earlier release began, from what its trees say. It is guarded from then on.

use super::parts;
use super::record::{Author, Earlier, FileState, Record};
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::observation::{ConcernCode, Facts};
use agents_core::roles::RoleId;
use agents_core::texts::Texts;
use agents_core::view::RunView;
use agents_core::workflow::Stage;
use agents_git::snapshot::Checkout;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// `checkout` is the one that the run writes in, or else the user's.
pub fn adopt(dir: &RunDir, view: &RunView, checkout: Checkout, folder: &Path, keeps_copies: bool) -> Result<()> {
    let (run, is_workspace) = (&view.run, checkout.root == view.manifest.workspace.checkout());
    let had_start = checkout.start().is_some();
    let base = super::own_base(dir, view)?.filter(|_| is_workspace);
    let checkout = if had_start { checkout } else { checkout.begin_late()? };
    let start = checkout.start().expect("it has begun");
    let is_followed_up = |tree: &String| run.stage != Stage::Ready || run.tree() != Some(tree);
    let landing = run.landing.as_ref().filter(|landing| is_workspace && is_followed_up(&landing.tree));
    let files = landing.map(|landing| landing.tree.clone()).or(base.clone()).unwrap_or(start.base.clone());
    let head = if is_workspace && view.manifest.plan.review.is_none() { &run.head } else { &start.head };
    let differing = |from: &str, to: &str| -> Result<BTreeSet<_>> {
        Ok(parts::paths(&parts::between(&checkout, "".as_ref(), from, to)?).collect())
    };
    let (now, last) = (checkout.snapshot()?, run.tree().filter(|_| is_workspace && run.undone.is_none()));
    let (by_run, since) = (differing(&files, last.unwrap_or(&files))?, differing(last.unwrap_or(&files), &now)?);
    let was_at_work =
        is_workspace && run.undone.is_none() && matches!(run.stage, Stage::Implementing | Stage::Checking);
    let until = last_call(dir);
    let told = told_of(dir, view, &checkout.root)?;
    let mut earlier = Earlier {
        has_moved_head: is_workspace && run.concerns.iter().any(|it| it.code == ConcernCode::HistoryChanged),
        landed: landing.map(|landing| landing.commit.clone()),
        ..Earlier::default()
    };
    for path in differing(&files, &now)? {
        let is_in_time = FileState::at(&checkout.root, &path).is_none_or(|it| it.changed / 1_000_000 <= until);
        let authors = match () {
            () if !since.contains(&path) || (was_at_work && is_in_time) => vec![Author::Command],
            () if told.contains(&path) && is_in_time => vec![Author::Command],
            () if by_run.contains(&path) || told.contains(&path) => vec![Author::Command, Author::User],
            () => vec![Author::User],
        };
        earlier.authors.insert(path, authors);
    }
    let uncopied = start.uncopied().filter(|(path, _)| told.contains(*path) && !checkout.root.join(path).exists());
    earlier.authors.extend(uncopied.map(|(path, _)| (path.into(), vec![Author::Command])));
    let head = head.clone().filter(|head| checkout.line(&["cat-file", "-e", head]).is_ok()).or(start.head.clone());
    Record::begin(checkout, folder, (head.as_deref(), &files), keeps_copies, &earlier)
}

/// When the implementer's last tool call ended, in milliseconds.
fn last_call(dir: &RunDir) -> i64 {
    let conversations = dir.conversations(&RoleId::implementer()).read_dir().into_iter().flatten().flatten();
    let files = conversations.filter_map(|entry| std::fs::File::open(entry.path()).ok());
    let lines = files.flat_map(|file| BufReader::new(file).lines().map_while(std::io::Result::ok));
    let entries = lines.filter_map(|line| serde_json::from_str::<serde_json::Value>(&line).ok());
    let results = entries.filter(|entry| entry["message"]["role"] == "toolResult");
    results.filter_map(|entry| entry["message"]["timestamp"].as_i64()).max().unwrap_or(0)
}

/// The files that the run has said were lost.
fn told_of(dir: &RunDir, view: &RunView, root: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut paths = BTreeSet::new();
    for concern in
        view.run.open_concerns().filter(|it| matches!(it.code, ConcernCode::UserWorkLost | ConcernCode::WroteOutside))
    {
        let named = dir.json::<Facts>(&concern.facts)?.paths.into_iter().map(PathBuf::from);
        paths.extend(named.map(|path| path.strip_prefix(root).map_or(path.clone(), Into::into)));
    }
    Ok(paths)
}
