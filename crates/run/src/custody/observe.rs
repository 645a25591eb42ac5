//! The concerns about the user's work, their checkout and their history.

use super::lost::{self, Harm};
use super::record::inventory::Tally;
use super::record::{Author, Content, Record};
use agents_base::Result;
use agents_base::limits::CONCERN_FACTS;
use agents_base::observation::{ConcernCode, Observation, some_of};
use agents_base::paths::names;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Seen {
    /// With a fingerprint of all the versions that are lost, since a waiver is of those and of no others.
    pub loss: Option<(Observation, u64)>,
    pub history: Option<Observation>,
    /// Files that changed or went, and that are nobody's work.
    pub shown: Vec<PathBuf>,
}

/// `record` is that of the user's checkout, and `copy` the top of the checks' trial copy. No sentence names an author:
/// what a command was running beside is all that is known.
pub fn observe(record: &Record, in_place: bool, copy: &Path) -> Result<Seen> {
    let mut losses = lost::losses(record)?;
    losses.retain(|loss| !loss.version.is_past);
    losses.sort_by_key(|loss| loss.is_ignored);
    let ((bulk, remade), mut all, mut for_good) = (record.compare_inventory(copy), Tally::default(), Vec::new());
    let lost: Vec<_> = losses.iter().filter(|loss| loss.harm == Harm::Lost).collect();
    for versions in lost.chunk_by(|one, next| one.path == next.path) {
        let digests: Vec<_> = versions.iter().map(|loss| (loss.index, &loss.version.digest)).collect();
        let is_kept = versions.iter().all(|it| it.version.file.is_none() || it.version.content != Content::NotKept);
        all.add(&versions[0].path, digests);
        for_good.extend((!is_kept).then(|| versions[0].path.clone()));
    }
    let (count, beyond, git) = (all.count + bulk.count, for_good.len() + bulk.count, &record.state.git);
    let place = if in_place { "" } else { " in their checkout" };
    let mut sentences = Vec::from_iter(match count {
        0 => None,
        1 => Some(format!("1 file of the user's{place} vanished or was overwritten during the run.")),
        _ => Some(format!("{count} files of the user's{place} vanished or were overwritten during the run.")),
    });
    if count > beyond {
        sentences.push(format!(
            "`undo` restores {}.",
            if beyond == 0 { "that work".into() } else { (count - beyond).to_string() }
        ));
    }
    if beyond > 0 {
        let first = names(for_good.iter().chain(&bulk.first).take(5));
        let more = if beyond > first.len() { format!(" and {} more", beyond - first.len()) } else { String::new() };
        sentences.push(format!(
            "These were too large or too many to copy, and cannot be restored: {}{more}.",
            some_of(&first, 5)
        ));
    }
    let put_back = git.put_back.iter().take(10);
    sentences.extend(
        put_back.map(|it| format!("A command dropped the user's stash entry \"{}\", which was put back.", it.message)),
    );
    let paths = all.first.iter().chain(&bulk.first).take(CONCERN_FACTS);
    let paths = names(paths.map(|path| if in_place { path.clone() } else { record.root().join(path) }));
    let code = if in_place { ConcernCode::UserWorkLost } else { ConcernCode::WroteOutside };
    let loss = (!sentences.is_empty()).then(|| Observation::of_paths(code, sentences.join(" "), paths));
    let mut seen =
        Seen { loss: loss.map(|it| (it, all.fingerprint.wrapping_add(bulk.fingerprint))), ..Seen::default() };
    if in_place {
        let is_moved = git.is_moved || (git.was_moved && git.commit != git.first_commit);
        let acts = [
            (is_moved, "HEAD moved"),
            (git.was_switched, "the branch was switched"),
            (!git.put_back.is_empty(), "the stash changed"),
        ];
        let acts: Vec<_> = acts.into_iter().filter_map(|(happened, what)| happened.then_some(what)).collect();
        let summary = format!("While a command of the run's was at work, {}.", acts.join(" and "));
        seen.history =
            (!acts.is_empty()).then(|| Observation::of_paths(ConcernCode::HistoryChanged, summary, Vec::new()));
        let shown = losses.iter().filter(|loss| loss.harm == Harm::Remade).map(|loss| loss.path.clone());
        seen.shown = shown.chain(remade.first).chain(gone_unharmed(record, &lost)?).collect();
    }
    Ok(seen)
}

/// The user's ignored files that were gone at some time, though nothing is lost by that: they deleted one themselves,
/// or the checks have made the same again.
fn gone_unharmed(record: &Record, lost: &[&lost::Loss]) -> Result<Vec<PathBuf>> {
    let was_gone = record.state.histories.iter().filter(|(path, history)| {
        let present = &history[history.iter().rposition(|it| it.author == Author::Nobody).unwrap_or(0)..];
        present[0].file.is_some()
            && present.iter().any(|it| it.file.is_none())
            && lost.binary_search_by(|it| (it.is_ignored, &it.path).cmp(&(true, *path))).is_err()
    });
    Ok(record.checkout.among_ignored(&was_gone.map(|(path, _)| path).collect::<Vec<_>>())?.into_iter().collect())
}
