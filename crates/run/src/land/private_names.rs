//! The names of the files that are in no commit, which a pull request must not publish.

use crate::custody;
use crate::store::run_dir::RunDir;
use agents_base::observation::Facts;
use agents_base::paths::names;
use agents_base::{Result, expendable};
use agents_core::markdown;
use agents_core::texts::Texts;
use agents_core::view::RunView;
use agents_git::git;
use agents_git::snapshot::Checkout;
use std::collections::{BTreeSet, HashSet};

const STAND_IN: &str = "(an uncommitted file)";

pub struct PrivateNames {
    /// Longest first. That of a folder ends in a slash.
    private: Vec<String>,
    /// The committed files and folders, by their paths and by their names alone.
    public: HashSet<String>,
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl PrivateNames {
    /// `commit` is the one that is pushed.
    pub fn of(dir: &RunDir, view: &RunView, checkout: &Checkout, commit: &str) -> Result<Self> {
        let listed = |listing: Vec<u8>| names(git::entries(&listing).map(git::path));
        let (run, mut public, mut private) = (&view.run, HashSet::new(), BTreeSet::new());
        for commit in run.head.as_deref().into_iter().chain([commit]) {
            let paths = listed(checkout.bytes(&["ls-tree", "-r", "-t", "-z", "--name-only", "--full-tree", commit])?);
            public.extend(paths.iter().flat_map(|path| [last_part(path).to_owned(), path.clone()]));
        }
        if let Some((base, tree)) = run.base.as_ref().zip(run.tree()) {
            private.extend(names(checkout.changes(base, tree)?.into_iter().map(|change| change.path)));
        }
        let own = view.manifest.workspace.repository.as_ref().filter(|it| it.root.exists());
        let own = own.map(|repository| custody::workspace(dir, repository)).transpose()?;
        for checkout in own.iter().chain([checkout]) {
            for flags in [&["--cached", "--others"][..], &["--others", "--ignored", "--directory"]] {
                private.extend(listed(checkout.bytes(&[&["ls-files", "-z", "--exclude-standard"], flags].concat())?));
            }
            private.extend(checkout.start().iter().flat_map(|start| names(start.untracked.iter().map(|it| &it.0))));
        }
        for concern in &run.concerns {
            private.extend(dir.json::<Facts>(&concern.facts)?.paths);
        }
        // A check may well name its runner by a path among the dependencies.
        let is_installed = |path: &str| path.strip_suffix('/').map(last_part).is_some_and(is_for_packages);
        private.retain(|path| !public.contains(path.trim_end_matches('/')) && !is_installed(path));
        let alone = private.iter().map(|path| last_part(path)).filter(|name| name.contains('.'));
        let alone: Vec<_> = alone.filter(|name| !public.contains(*name)).map(String::from).collect();
        Ok(Self::new(private.into_iter().chain(alone), public))
    }

    fn new(private: impl Iterator<Item = String>, public: HashSet<String>) -> Self {
        let spellings = private.filter(|name| !name.is_empty()).flat_map(|name| [markdown::line(&name), name]);
        let mut private = Vec::from_iter(spellings.filter(|name| !name.is_empty()).collect::<BTreeSet<_>>());
        private.sort_by_key(|name| std::cmp::Reverse(name.len()));
        Self { private, public }
    }

    /// `markdown` with a stand-in for each path that holds such a name, or the start of one that was cut.
    pub fn leave_out_of(&self, markdown: &str) -> String {
        let mut spans = Vec::new();
        for name in &self.private {
            spans.extend(markdown.match_indices(name).filter_map(|(at, _)| self.path_at(markdown, at, name)));
            let cut = markdown.match_indices('…').flat_map(|(end, _)| {
                let starts = (3..name.len().min(end + 1)).rev().filter_map(|length| name.get(..length));
                starts.filter(move |start| markdown[..end].ends_with(start)).map(move |start| (end - start.len(), end))
            });
            spans.extend(cut);
        }
        spans.sort();
        let (mut shown, mut done) = (String::new(), 0);
        for (start, end) in spans {
            if start >= done {
                shown.extend([&markdown[done..start], STAND_IN]);
            }
            done = done.max(end);
        }
        shown + &markdown[done..]
    }

    /// The ends of the whole path around `name`, unless that is only part of another name.
    fn path_at(&self, text: &str, at: usize, name: &str) -> Option<(usize, usize)> {
        let is_in_path = |letter: char| letter.is_alphanumeric() || "._-/\\~".contains(letter);
        let start = text[..at].trim_end_matches(is_in_path).len();
        let after = &text[at + name.len()..];
        let rest = after[..after.len() - after.trim_start_matches(is_in_path).len()].trim_end_matches('.');
        let end = at + name.len() + rest.len();
        let stands_apart = (start == at || text[..at].ends_with('/'))
            && (rest.is_empty() || rest.starts_with('/') || name.ends_with('/'));
        (stands_apart && (start == at || !self.public.contains(&text[start..end]))).then_some((start, end))
    }
}

fn is_for_packages(name: &str) -> bool {
    ["node_modules", "venv"].contains(&name) || expendable::is_tools_own(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_goes_however_it_is_spelt_and_takes_no_other_with_it() {
        let private = ["notes", ".env", "my plan.md", "data/", "_draft_.txt"].map(String::from);
        let names = PrivateNames::new(private.into_iter(), ["src/notes".into()].into());
        let shown = |text: &str| names.leave_out_of(text).replace(STAND_IN, "X");
        assert_eq!(shown("Paths: .env, /home/me/app/notes, `my plan.md`, data/a/b.csv."), "Paths: X, X, `X`, X.");
        assert_eq!(shown(&markdown::line("Gone: _draft_.txt and my pl…")), "Gone: X and X…");
        let others = "src/notes, footnotes, notes.rs, .env.example and the data";
        assert_eq!(shown(others), others);
    }
}
