//! The files around a change, which are listed only once something asks for them.

use crate::crossing::Crossing;
use crate::paths::Purpose;
use crate::split::Side;
use agents_base::Result;
use agents_base::limits::SEARCHED_BYTES;
use agents_git::git;
use std::cell::OnceCell;

pub struct Project<'a> {
    pub crossing: &'a Crossing<'a>,
    paths: OnceCell<Vec<(String, Purpose)>>,
}

impl<'a> Project<'a> {
    pub fn of(crossing: &'a Crossing<'a>) -> Self {
        Self { crossing, paths: OnceCell::new() }
    }

    /// Those of the new tree that have this purpose.
    pub fn paths(&self, purpose: Purpose) -> Result<impl Iterator<Item = &str>> {
        if self.paths.get().is_none() {
            let listing = self.crossing.source.bytes(&[
                "ls-tree",
                "-r",
                "-z",
                "--name-only",
                "--full-tree",
                &self.crossing.tree,
            ])?;
            let paths = git::entries(&listing).filter_map(|path| str::from_utf8(path).ok());
            self.paths.get_or_init(|| paths.map(|path| (path.into(), self.crossing.purpose(path))).collect());
        }
        Ok(self.paths.get().into_iter().flatten().filter(move |(_, it)| *it == purpose).map(|(path, _)| path.as_str()))
    }

    /// One text at a time, until the allowance is used up. Those that share a name with changed code come first.
    pub fn texts(&self, side: Side, mut paths: Vec<&str>) -> impl Iterator<Item = String> {
        let shape = &self.crossing.split.shape;
        let stems: Vec<_> = shape.code.iter().take(100).map(|path| stem(path)).collect();
        paths.sort_by_cached_key(|path| {
            (!shape.tests.iter().any(|it| it == path), !stems.iter().any(|stem| path.contains(stem)))
        });
        let mut left = SEARCHED_BYTES;
        let has_room = move |text: &String| {
            left = left.saturating_sub(text.len() + FILE_BYTES);
            left > 0
        };
        paths.into_iter().filter_map(move |path| self.crossing.read(side, path)).take_while(has_room)
    }

    /// The files of the new tree that hold one of `words`.
    pub fn holding(&self, words: &[String]) -> Vec<String> {
        let tree = &self.crossing.tree;
        let mut arguments =
            vec!["grep", "-l", "-z", "-F", "-I", "--no-color", "--full-name", "--no-recurse-submodules"];
        arguments.extend(words.iter().flat_map(|word| ["-e", word]).chain([tree.as_str()]));
        // Finding nothing is a failure to git.
        let listing = self.crossing.source.bytes(&arguments).unwrap_or_default();
        let paths = git::entries(&listing).filter_map(|entry| str::from_utf8(entry).ok()?.split_once(':'));
        paths.map(|(_, path)| path.into()).collect()
    }
}

/// What it costs to fetch a file, however small, in bytes that could have been read meanwhile.
const FILE_BYTES: usize = 2048;

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn stem(path: &str) -> &str {
    name(path).split('.').find(|part| !part.is_empty()).unwrap_or(path)
}

/// Empty at the top.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
