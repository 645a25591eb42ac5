//! Every checkout of a repository, since a path may lead to any of them.

use agents_git::lent;
use agents_host::paths;
use std::path::{Path, PathBuf};

fn named_in(file: &Path) -> Option<PathBuf> {
    let text = std::fs::read_to_string(file).ok()?;
    Some(paths::resolved(&file.parent()?.join(text.trim_end_matches('\n'))))
}

/// The git folder that all of a repository's checkouts share, given the top of one.
pub fn common_dir(top: &Path) -> PathBuf {
    let own = lent::own_git_dir(top).unwrap_or_else(|| paths::resolved(&top.join(".git")));
    named_in(&own.join("commondir")).unwrap_or(own)
}

/// The tops of `known` and of their repository's other checkouts. One that lies inside another comes before it.
pub fn all(known: &[&Path]) -> Vec<PathBuf> {
    let common = common_dir(known[0]);
    let linked = common.join("worktrees").read_dir().into_iter().flatten().flatten();
    let linked = linked.filter_map(|entry| named_in(&entry.path().join("gitdir")));
    let tops = linked.chain([common]).filter(|path| path.ends_with(".git")).filter_map(|it| Some(it.parent()?.into()));
    let mut tops: Vec<PathBuf> = tops.chain(known.iter().map(PathBuf::from)).collect();
    tops.sort_by(|first, second| second.cmp(first));
    tops.dedup();
    tops
}
