//! What the standing agents have spent.

use crate::store::records::Records;
use agents_core::usage::Spending;
use agents_host::files;
use agents_pi::conversation::{self, Conversation};

/// From their conversations, which also cover an agent that was killed, or is still at work in a window.
pub fn since(time: u64) -> Spending {
    let folders = [Records::of_dispatches(), Records::of_launches()].map(|records| records.0.read_dir());
    let folders = folders.into_iter().flatten().flatten().flatten();
    let paths = folders.flat_map(|folder| conversation::files_in(&folder.path()));
    let paths = paths.filter(|path| files::changed_since(path, time).unwrap_or(false));
    let entries = paths.filter_map(|path| Conversation::open(&path)).flatten();
    let calls =
        entries.filter(|entry| entry.millis().is_some_and(|at| at >= time)).filter_map(|entry| entry.call_usage());
    calls.map(|usage| Spending { calls: 1, tokens: usage.tokens(), cost: usage.cost }).sum()
}
