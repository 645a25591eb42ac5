//! How a task is known again after its list was edited, with none of its text kept.

use agents_base::ids::Digest;
use agents_base::text::one_line;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// Of what tells it from the others while its detail is edited.
    name: Digest,
    /// Of its whole text.
    text: Digest,
    /// Of the headings above it.
    place: Digest,
    /// The name and the text again, with their signs and capitals. A record of version 1 lacks them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    exact: Option<(Digest, Digest)>,
}

/// Of the words alone, in any case.
pub fn rough(text: &str) -> Digest {
    let text = text.to_lowercase().replace("[x]", "[ ]");
    Digest::of(text.split_whitespace().filter(|word| !["-", "*", "+"].contains(word)).collect::<Vec<_>>().join(" "))
}

/// Spacing, bullets, ticks and the first letter's case make no other task.
fn exact(text: &str) -> Digest {
    let lines = text.lines().map(str::trim_start);
    let lines = lines.map(|line| ["- ", "* ", "+ "].iter().find_map(|it| line.strip_prefix(it)).unwrap_or(line));
    let text = one_line(&lines.collect::<Vec<_>>().join(" ")).replace("[x]", "[ ]").replace("[X]", "[ ]");
    let mut letters = text.chars();
    Digest::of(letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect::<String>())
}

impl Identity {
    pub(super) fn new(name: &str, text: &str, place: Digest) -> Self {
        Self { name: rough(name), text: rough(text), place, exact: Some((exact(name), exact(text))) }
    }

    fn agrees(&self, other: &Self, part: fn(&(Digest, Digest)) -> &Digest) -> bool {
        self.exact.as_ref().zip(other.exact.as_ref()).is_none_or(|(one, other)| part(one) == part(other))
    }

    pub fn has_same_text(&self, other: &Self) -> bool {
        self.text == other.text && self.agrees(other, |exact| &exact.1)
    }

    pub fn has_same_place(&self, other: &Self) -> bool {
        self.place == other.place
    }

    fn has_same_name(&self, other: &Self) -> bool {
        self.name == other.name && self.agrees(other, |exact| &exact.0)
    }

    /// Equal for the same task in the same place, within one reading.
    pub(super) fn key(&self) -> impl std::hash::Hash + Eq {
        self.exact.as_ref().map(|exact| (&exact.1, &self.place))
    }
}

/// For each of `now`, which of `known` it is. The same words under another heading are another task, unless that
/// heading has taken the place of theirs: the old one is gone, and several of its tasks stand under the new one.
pub fn recognise(now: &[&Identity], known: &[&Identity]) -> Vec<Option<usize>> {
    let (mut found, mut is_taken) = (vec![None; now.len()], vec![false; known.len()]);
    let mut pair = |found: &mut [Option<usize>], is_like: &dyn Fn(&Identity, &Identity) -> bool| {
        for (identity, slot) in now.iter().zip(found).filter(|(_, slot)| slot.is_none()) {
            *slot = (0..known.len()).find(|index| !is_taken[*index] && is_like(identity, known[*index]));
            slot.iter().for_each(|index| is_taken[*index] = true);
        }
    };
    pair(&mut found, &|new, old| new.has_same_place(old) && new.has_same_text(old));
    let is_gone = |old: &&&Identity| now.iter().all(|new| !new.has_same_place(old));
    let mut moves: HashMap<_, usize> = HashMap::new();
    for old in known.iter().filter(is_gone) {
        for new in now.iter().filter(|new| new.has_same_text(old)) {
            *moves.entry((old.place.clone(), new.place.clone())).or_default() += 1;
        }
    }
    moves.retain(|_, count| *count > 1);
    let is_renamed = |new: &Identity, old: &Identity| moves.contains_key(&(old.place.clone(), new.place.clone()));
    pair(&mut found, &|new, old| new.has_same_text(old) && is_renamed(new, old));
    pair(&mut found, &|new, old| new.has_same_name(old) && (new.has_same_place(old) || is_renamed(new, old)));
    found
}
