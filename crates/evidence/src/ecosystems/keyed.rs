//! What the manifests of several ecosystems share: TOML's dotted keys, and texts made of named blocks.

use super::ecosystem::{OfChecks, Words};

pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

pub fn table(text: &str) -> Option<toml::Table> {
    without_bom(text).parse().ok()
}

/// The values of `keys`, in a form that compares.
pub fn pick(table: &toml::Table, keys: Words) -> String {
    format!("{:?}", keys.iter().map(|key| at(table, key)).collect::<Vec<_>>())
}

/// `code` with the values that `tests` has, or lacks, for `keys`. Its very text, if they are the same.
pub fn cross_keys(code: &str, tests: &toml::Table, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let original = table(code)?;
    let mut crossed = original.clone();
    keys.into_iter().for_each(|key| put(&mut crossed, key.as_ref(), at(tests, key.as_ref()).cloned()));
    if crossed == original { Some(code.into()) } else { toml::to_string(&crossed).ok() }
}

fn at<'t>(table: &'t toml::Table, dotted: &str) -> Option<&'t toml::Value> {
    match dotted.split_once('.') {
        Some((first, rest)) => at(table.get(first)?.as_table()?, rest),
        None => table.get(dotted),
    }
}

fn put(table: &mut toml::Table, dotted: &str, value: Option<toml::Value>) {
    match (dotted.split_once('.'), value) {
        (None, Some(value)) => drop(table.insert(dotted.into(), value)),
        (None, None) => drop(table.remove(dotted)),
        (Some((first, _)), None) if !table.contains_key(first) => {}
        (Some((first, rest)), value) => {
            if let Some(inner) = table.entry(first).or_insert_with(|| toml::Table::new().into()).as_table_mut() {
                put(inner, rest, value);
            }
        }
    }
}

/// Sections, or rules and variables, each with its name. Together they are the whole text.
pub struct Blocks<'t>(pub Vec<(&'t str, &'t str)>);

impl<'t> Blocks<'t> {
    /// `starts` has the name and the offset of each. What precedes the first has no name.
    pub fn at(text: &'t str, starts: Vec<(&'t str, usize)>) -> Self {
        let ends = starts.iter().map(|(_, start)| *start).chain([text.len()]);
        let blocks = [("", 0)].iter().chain(&starts).zip(ends).map(|((name, start), end)| (*name, &text[*start..end]));
        Self(blocks.filter(|(_, block)| !block.is_empty()).collect())
    }

    /// The lines of those that are set-up, in a form that compares.
    pub fn set_up(self, is_set_up: OfChecks) -> String {
        let blocks = self.0.into_iter().filter(|(name, _)| is_set_up(name));
        let lines = blocks.flat_map(|(_, block)| block.lines().map(str::trim));
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect::<Vec<_>>().join("\n")
    }

    /// The text, with the set-up of `tests` in place of its own.
    pub fn cross(self, tests: Self, is_set_up: OfChecks) -> String {
        let mut theirs: Vec<_> = tests.0.into_iter().filter(|(name, _)| is_set_up(name)).collect();
        let mut blocks = Vec::new();
        for (name, block) in self.0 {
            let twin = theirs.iter().position(|(other, _)| *other == name);
            blocks.extend(if is_set_up(name) { twin.map(|index| theirs.remove(index).1) } else { Some(block) });
        }
        blocks.extend(theirs.into_iter().map(|(_, block)| block));
        blocks.iter().map(|block| format!("{}\n", block.strip_suffix('\n').unwrap_or(block))).collect()
    }
}
