//! Tests that moved to another folder together with their code. In their old place they would find no code to test.

use crate::paths::Purpose;
use std::collections::{BTreeMap, BTreeSet};

/// Of the added files with one name, how many are compared with a removed one.
const NAMESAKES: usize = 32;

/// The old and the new paths of those that say what they said before, but for the names of the folders.
pub fn with_their_code<'p>(
    removed: &[(&'p str, Purpose)],
    added: &[(&'p str, Purpose)],
    texts: impl Fn(&str, &str) -> Option<(String, String)>,
) -> BTreeSet<&'p str> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for file in added {
        names(file.0).for_each(|name| by_name.entry(name).or_default().push(*file));
    }
    let pairs = |purpose: Purpose| {
        let by_name = &by_name;
        removed.iter().filter(move |old| old.1 == purpose).flat_map(move |old| {
            let namesakes = names(old.0).filter_map(|name| by_name.get(name)).flatten().take(NAMESAKES);
            namesakes.filter(move |new| new.1 == purpose).map(|new| (old.0, new.0))
        })
    };
    let moves: BTreeSet<_> = pairs(Purpose::Code).map(|(old, new)| folders(old, new)).collect();
    let mut moved = BTreeSet::new();
    for (old, new) in pairs(Purpose::Test) {
        let between = folders(old, new);
        let is_same = |(before, after): (String, String)| is_same_but_for(&between, &before, &after);
        if moves.contains(&between)
            && !moved.contains(old)
            && !moved.contains(new)
            && texts(old, new).is_some_and(is_same)
        {
            moved.extend([old, new]);
        }
    }
    moved
}

/// A file's name and, for one that is named after its folder and so may be renamed with it, the rest of that.
fn names(path: &str) -> impl Iterator<Item = &str> {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or(path);
    [name].into_iter().chain(parts.next().and_then(|folder| name.strip_prefix(folder)))
}

/// The folders of each path, without the last ones that both share.
fn folders<'p>(old: &'p str, new: &'p str) -> [Vec<&'p str>; 2] {
    let shared = 1 + old.rsplit('/').zip(new.rsplit('/')).skip(1).take_while(|(old, new)| old == new).count();
    [old, new].map(|path| path.split('/').take(path.split('/').count() - shared).collect())
}

/// A move changes the package's own name, and the paths by which it is imported.
fn is_same_but_for([from, to]: &[Vec<&str>; 2], before: &str, after: &str) -> bool {
    let is_renamed = |old: &str, new: &str| {
        let by_path = ["/", "."].iter().any(|joint| old.replacen(&from.join(joint), &to.join(joint), 1) == new);
        let by_name = from.last().zip(to.last()).is_some_and(|(from, to)| old.replacen(from, to, 1) == new);
        old == new || by_path || by_name
    };
    let [old, new] = [before, after].map(|text| text.split_whitespace().collect::<Vec<_>>());
    old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_renamed(old, new))
}
