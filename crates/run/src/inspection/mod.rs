//! What a candidate is: its tree, what the checks make of it, what became of the user's work, and its patch.

mod documents;
mod facts;
mod gate;
mod losses;
mod patch;
pub mod reproducers;
pub mod unread;

pub use gate::Subject;

use crate::custody::{Call, Witness};
use agents_base::Result;
use agents_base::observation::{ConcernCode, Observation};
use agents_base::paths::names;
use agents_core::activation::PathCounts;
use agents_core::prompt::Evidence;
use agents_core::workflow::Candidate;
use agents_git::snapshot::{Change, Checkout, Snapshot};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// `witness` has just looked.
pub fn inspect(subject: &Subject, witness: &mut Witness) -> Result<Candidate> {
    // Before the checks, which may be slow or may fail.
    witness.users().map(|record| record.put_back_stashes()).transpose()?;
    let position = subject.checkout.map(Checkout::position).transpose()?.unwrap_or_default();
    let plan = &subject.manifest.plan;
    let head = plan.reviewed_commit().map(String::from).or(position.0.clone());
    // A commit in the run's own worktree is not the user's.
    let users =
        head.as_ref().filter(|_| plan.review.is_some() && (!plan.options.worktree || head == plan.start_commit));
    let committed = subject.checkout.zip(users).map(|(checkout, head)| checkout.resolve(&format!("{head}^{{tree}}")));
    let committed = committed.transpose()?.flatten();
    let check = || gate::run(subject, head.as_deref());
    let gate = if subject.run.checks(plan).is_empty() { check()? } else { witness.during(&Call::Checks, check)? };
    let mut evidence = Evidence {
        check_output: gate::explain_failures(subject, &gate.checks)?,
        unsettled_paths: names(&gate.unsettled),
        copies: gate.copies(),
        not_established: gate.not_established,
        exhibits: gate.exhibits,
        functions: gate.functions,
        ..Evidence::default()
    };
    let (mut paths, mut observations, mut loss, mut users_files) =
        (PathCounts::default(), Vec::new(), None, Vec::new());
    if let (Some(checkout), Some(base), Some(snapshot)) = (subject.checkout, &subject.run.base, &gate.files) {
        // The git calls do not depend on each other, and the next role is waiting, so they run side by side.
        std::thread::scope(|scope| {
            let described = scope.spawn(|| describe(subject, checkout, base, &snapshot.tree, &mut evidence));
            let kept = scope.spawn(|| keep(checkout, base, &snapshot.tree));
            let changes = checkout.changes(base, &snapshot.tree)?;
            paths = count(&changes);
            let mut seen = losses::observe(subject, witness, &position.0)?;
            seen.shown.extend(plan.writes().then(|| checkout.changed_outside_tree(snapshot)).into_iter().flatten());
            loss = seen.loss;
            observations.extend(seen.history.into_iter().chain(binding(checkout, snapshot, &changes, seen.shown)?));
            let edited =
                witness.of(subject.manifest).map(|record| record.with_users_edits(changes.iter().map(|it| &it.path)));
            users_files = edited.unwrap_or_default();
            kept.join().expect("git calls do not panic")?;
            described.join().expect("git calls do not panic")
        })?;
    }
    evidence.users_files = names(&users_files);
    let plain = |seen| facts::store(subject.dir, seen, None);
    let loss = loss.map(|(seen, fingerprint)| facts::store(subject.dir, seen, Some(fingerprint)));
    let observed = gate.observations.into_iter().map(plain).chain(loss).chain(observations.into_iter().map(plain));
    Ok(Candidate {
        tree: gate.files.map(|snapshot| snapshot.tree),
        head,
        committed,
        paths,
        checks: gate.checks.into_iter().map(|check| check.ran.result).collect(),
        gate: gate.outcome,
        rewritten: gate.rewritten,
        unsettled: !gate.unsettled.is_empty(),
        observed: observed.collect::<Result<_>>()?,
        tests_detect_change: gate.tests_detect_change,
        evidence: subject.dir.put_json(&evidence)?,
    })
}

fn keep(checkout: &Checkout, base: &str, tree: &str) -> Result<()> {
    // `land --repair` moves the base, and a run of release 0.1 keeps its own by a ref.
    if let Some(start) = checkout.start().filter(|start| start.base != base) {
        checkout.keep(base, Some(&start.base))?;
    }
    checkout.keep(tree, Some(base)).map(drop)
}

fn count(changes: &[Change]) -> PathCounts {
    let mut counts = PathCounts::default();
    for change in changes {
        let plain =
            [&change.old_mode, &change.new_mode].iter().all(|mode| matches!(mode.as_str(), "100644" | "000000"));
        counts.add(&change.path.to_string_lossy(), plain);
    }
    counts
}

fn describe(subject: &Subject, checkout: &Checkout, base: &str, tree: &str, evidence: &mut Evidence) -> Result<()> {
    let roles = subject.run.roles.values();
    let looked_at: BTreeSet<_> = roles.filter_map(|role| role.last_report.as_ref()?.tree.as_ref()).collect();
    let folder = subject.dir.shared();
    std::thread::scope(|scope| {
        let since = scope.spawn(|| {
            let since = |earlier: &String| Ok((earlier.clone(), patch::bounded(checkout, earlier, tree, &folder)?));
            looked_at.into_iter().map(since).collect::<Result<_>>()
        });
        evidence.change = Some(patch::bounded(checkout, base, tree, &folder)?);
        evidence.documents = documents::named(subject, checkout, base)?;
        evidence.since = since.join().expect("git calls do not panic")?;
        Ok(())
    })
}

/// Where the tree says less than the files do.
fn binding(
    checkout: &Checkout,
    snapshot: &Snapshot,
    changes: &[Change],
    outside: Vec<PathBuf>,
) -> Result<Vec<Observation>> {
    let lists = [
        (
            ConcernCode::AlteredByGit,
            "A git filter or attribute stores these files otherwise than the checks read them, so no tree binds them whole.",
            checkout.altered_by_git(snapshot, changes)?,
        ),
        (
            ConcernCode::OutsideTree,
            "These ignored, very large or passing files changed during the run. No tree binds that, and it will not land.",
            BTreeSet::from_iter(outside).into_iter().collect(),
        ),
    ];
    let lists = lists.into_iter().filter(|(.., paths)| !paths.is_empty());
    let lists = lists.map(|(code, summary, paths)| Observation::of_paths(code, summary, names(&paths)));
    let summary = "No file differs from the start.";
    Ok(lists
        .chain(changes.is_empty().then(|| Observation::of_paths(ConcernCode::NoChange, summary, Vec::new())))
        .collect())
}
