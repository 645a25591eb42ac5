//! Tests that only follow the code in calling something by a new name. They ask of it just what they did.

use crate::ecosystems;
use crate::syntax::{Parsed, walk};
use std::collections::{BTreeMap, BTreeSet};

/// The names that a file of code defines, its own included. To use another's name in place of one is no renaming.
pub fn names(path: &str, text: &str) -> BTreeSet<String> {
    let mut names =
        BTreeSet::from_iter(path.rsplit('/').next().and_then(|name| name.split('.').next()).map(Into::into));
    let Some((ecosystem, grammar)) = ecosystems::of_source(path) else { return names };
    let code = ecosystem.inline_tests.as_ref().map_or(text.into(), |inline| (inline.cross)(text, ""));
    let Some(parsed) = Parsed::new(grammar, &code) else { return names };
    for node in walk(parsed.root()) {
        let kind = node.kind();
        let defines =
            ["_definition", "_declaration", "_declarator", "_item", "_spec"].iter().any(|end| kind.ends_with(end));
        let field = if kind.starts_with("assignment") { "left" } else { "name" };
        names.extend(
            parsed.field(node, field).rsplit('.').next().filter(|_| defines || field == "left").map(Into::into),
        );
    }
    names
}

/// `is_renamed` tells whether the code has lost the first name and gained the second.
pub fn only_renames(old: &str, new: &str, is_renamed: &dyn Fn(&str, &str) -> bool) -> bool {
    let (mut before, mut after, mut differing) = (tokens(old), tokens(new), BTreeMap::new());
    loop {
        match (before.next(), after.next()) {
            (None, None) => break,
            (Some(old), Some(new)) if old == new => {}
            (Some(old), Some(new)) if is_name(old) && is_name(new) && *differing.entry(old).or_insert(new) == new => {}
            _ => return false,
        }
    }
    let (renames, others): (Vec<_>, Vec<_>) = differing.into_iter().partition(|(old, new)| is_renamed(old, new));
    // A test is often named after what it tests.
    let follows = |(old, new): &(&str, &str)| {
        let [old, new] = [old, new].map(|name| name.to_lowercase());
        old.contains("test")
            && renames.iter().any(|(from, to)| old.replace(&from.to_lowercase(), &to.to_lowercase()) == new)
    };
    !renames.is_empty() && others.iter().all(follows)
}

fn is_of_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| is_of_name(first) && !first.is_numeric())
}

/// Names, single signs, and each line's indentation.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| {
        let (indentation, mut rest) = line.split_at(line.len() - line.trim_start().len());
        let next = move || {
            rest = rest.trim_start();
            let name = rest.find(|letter| !is_of_name(letter)).unwrap_or(rest.len());
            let token;
            (token, rest) = rest.split_at(name.max(rest.chars().next()?.len_utf8()));
            Some(token)
        };
        [indentation].into_iter().chain(std::iter::from_fn(next))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_but_the_codes_own_new_names_may_differ() {
        let old = "def test_double():\n    assert double(2) == four\n";
        let is_so = |new: &str| only_renames(old, new, &|old, new| (old, new) == ("double", "twice"));
        let new = old.replace("double", "twice");
        assert!(is_so(&new));
        for bent in
            [new.replace('2', "3"), new.replace("four", "five"), new.replace("==", "!="), format!("{new}x"), old.into()]
        {
            assert!(!is_so(&bent), "{bent}");
        }
    }
}
