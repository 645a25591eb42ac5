//! Finds by experiment the ignored files that the checks need in a copy, and says what a copy still lacks.

use crate::copy::needs::{Kinds, Needs};
use crate::copy::spare::{Why, is_code};
use crate::copy::{Untracked, common_dir};
use crate::crossing::Crossing;
use crate::experiments::Experiments;
use crate::outcome::Outcome;
use crate::output::Sign;
use crate::progress::Stage;
use agents_base::Result;
use agents_base::ids::Digest;
use agents_base::limits::SEARCH_RUNS;
use agents_base::observation::some_of;
use std::path::PathBuf;

/// How many checks fail, and how many tests fail or are skipped.
pub fn shortfall(outcomes: &[Outcome]) -> (u64, u64) {
    let tests = |outcome: &Outcome| outcome.counts().map_or(0, |counts| counts.failed + counts.skipped);
    (outcomes.iter().filter(|outcome| !outcome.passed()).count() as u64, outcomes.iter().map(tests).sum())
}

/// How many checks pass, and how many tests.
fn score(outcomes: &[Outcome]) -> (usize, u64) {
    let tests = |outcome: &Outcome| {
        outcome.counts().map_or(outcome.tally.count().saturating_sub(outcome.tally.failed.len() as u64), |it| it.passed)
    };
    (outcomes.iter().filter(|outcome| outcome.passed()).count(), outcomes.iter().map(tests).sum())
}

fn is_as_good(found: (usize, u64), wanted: (usize, u64)) -> bool {
    found.0 >= wanted.0 && found.1 >= wanted.1
}

pub struct Search<'a>(pub &'a Experiments<'a>);

impl Search<'_> {
    fn untracked(&self) -> &Untracked<'_> {
        self.0.untracked
    }

    fn needs(&self) -> Needs {
        Needs::read(&self.0.change.scratch.needs, &self.untracked().source.root)
    }

    fn key(&self) -> String {
        let checks = self.0.runner.checks;
        Digest::of(format!("{:?}", (&checks.commands, &checks.setup, self.0.change.repository.checks_folder(checks))))
            .to_string()
    }

    /// The kinds that a copy could get and does not.
    pub fn candidates(&self) -> Result<Kinds> {
        let (spare, built) = (self.untracked().spare()?, self.needs().built);
        let needed = self.untracked().needed.borrow();
        Ok(spare.kinds.keys().filter(|kind| !needed.contains(*kind) && !built.contains(*kind)).cloned().collect())
    }

    pub fn has_untried(&self) -> Result<bool> {
        let tried = self.needs().searches.remove(&self.key()).unwrap_or_default().tried;
        Ok(!self.candidates()?.is_subset(&tried))
    }

    /// Finds what `base` needs beside what is known, unless that was looked for, and remembers it. `before` are its
    /// outcomes so far. Gives whether copies get more from now on.
    pub fn on_base(&self, base: &str, before: &[Outcome]) -> Result<bool> {
        let (candidates, mut needs, mut left) = (self.candidates()?, self.needs(), shortfall(before));
        let earlier = needs.searches.entry(self.key()).or_default();
        let is_no_worse = left.0 <= earlier.shortfall.0 && left.1 <= earlier.shortfall.1;
        if candidates.is_empty() || (candidates.is_subset(&earlier.tried) && is_no_worse) {
            return Ok(false);
        }
        let found = if left == (0, 0) { Found::default() } else { self.find(base, before, &candidates)? };
        if found.is_in_doubt {
            return Ok(false);
        }
        if !found.needed.is_empty() {
            left = shortfall(&self.0.outcomes(Stage::Search, Ok(base.into()), &[])?.unwrap_or_default());
        }
        earlier.tried.extend(candidates);
        earlier.shortfall = (left.0.max(earlier.shortfall.0), left.1.max(earlier.shortfall.1));
        needs.needed.extend(found.needed.iter().cloned());
        needs.built.extend(found.built);
        needs.write(&self.0.change.scratch.needs, &self.untracked().source.root)?;
        Ok(!found.needed.is_empty())
    }

    /// For a change that fails in a copy where its base does not: the kinds with which it does better. Copies get them
    /// until this examination ends.
    pub fn on_change(&self, tree: &str, before: &[Outcome]) -> Result<Kinds> {
        let candidates = self.candidates()?;
        Ok(if candidates.is_empty() { Kinds::new() } else { self.find(tree, before, &candidates)?.needed })
    }

    /// `None` if the checks could not be run.
    fn try_with(&self, tree: &str, known: &Kinds, kinds: &[&String], is_fresh: bool) -> Result<Option<Vec<Outcome>>> {
        self.untracked().needed.replace(known.iter().chain(kinds.iter().copied()).cloned().collect());
        let outcomes = match is_fresh {
            true => self.0.fresh_outcomes(Stage::Search, tree),
            false => self.0.outcomes(Stage::Search, Ok(tree.into()), &[]),
        };
        self.untracked().needed.replace(known.clone());
        Ok(outcomes?.ok())
    }

    /// Tries all of the `candidates`, and then leaves out as many as the checks can do without.
    fn find(&self, tree: &str, before: &[Outcome], candidates: &Kinds) -> Result<Found> {
        let (known, mut kept) = (self.untracked().needed.borrow().clone(), Vec::from_iter(candidates));
        let Some(best) = self.try_with(tree, &known, &kept, false)? else {
            return Ok(Found { is_in_doubt: true, ..Found::default() });
        };
        let does_as_well = |kinds: &[&String], is_fresh| {
            let outcomes = self.try_with(tree, &known, kinds, is_fresh)?;
            Ok::<_, agents_base::Error>(outcomes.is_some_and(|outcomes| is_as_good(score(&outcomes), score(&best))))
        };
        // A file with which a red check passes by running fewer tests, such as a build tool's stamp, mends nothing.
        let is_better = score(&best) != score(before) && is_as_good(score(&best), score(before));
        // A flaky test would otherwise make any file look needed.
        if !is_better || does_as_well(&[], true)? {
            return Ok(Found::default());
        }
        let (mut size, mut runs) = (kept.len().div_ceil(2), 2);
        while kept.len() > 1 && size > 0 {
            let mut at = 0;
            while at < kept.len() && size < kept.len() && runs < SEARCH_RUNS {
                let without = [&kept[..at], &kept[(at + size).min(kept.len())..]].concat();
                runs += 1;
                if does_as_well(&without, false)? {
                    kept = without;
                } else {
                    at += size;
                }
            }
            size = if size == 1 { 0 } else { size.div_ceil(2) };
        }
        let (root, spare) = (&self.untracked().source.root, self.untracked().spare()?);
        let has_code = |kind: &&String| spare.kinds[*kind].iter().any(|file| is_code(root, file));
        let mut built = Kinds::new();
        if kept.iter().any(has_code) && !self.loads_own_code(tree, &known, &kept, &best)? {
            built = kept.extract_if(.., |kind| has_code(&&**kind)).cloned().collect();
        }
        let needed: Kinds = kept.into_iter().cloned().collect();
        self.untracked().needed.borrow_mut().extend(needed.iter().cloned());
        Ok(Found { needed, built, is_in_doubt: false })
    }

    /// Whether the tests, with `kinds` at hand, are seen to fail once none of the tree's own source can be loaded.
    fn loads_own_code(&self, tree: &str, known: &Kinds, kinds: &[&String], best: &[Outcome]) -> Result<bool> {
        let hollow = Crossing::of(self.0.change.repository, self.0.runner.checks, tree, tree)?.with_no_code()?;
        if hollow == tree {
            return Ok(true);
        }
        let outcomes = self.try_with(&hollow, known, kinds, false)?.unwrap_or_default();
        let any_runner = best.iter().any(|outcome| outcome.tally.runner);
        let notices = |(now, best): (&Outcome, &Outcome)| {
            let is_heard = best.tally.runner && (now.tally.runner || now.tally.has(Sign::Aborted));
            let both = [now, best].map(|outcome| score(std::slice::from_ref(outcome)));
            (is_heard || !any_runner) && !is_as_good(both[0], both[1])
        };
        Ok(outcomes.iter().zip(best).any(notices))
    }

    /// A sentence on the ignored files that copies get because the checks need them.
    pub fn brought(&self) -> Result<Option<String>> {
        let needed = self.untracked().needed.borrow().clone();
        let spare = if needed.is_empty() { return Ok(None) } else { self.untracked().spare()? };
        let present: Vec<_> = needed.iter().filter(|kind| spare.kinds.contains_key(*kind)).collect();
        let said = || format!("Copies get these ignored files, which the checks need: {}.", some_of(&present, 10));
        Ok((!present.is_empty()).then(said))
    }

    /// The checkout's ignored files and folders that were built from source.
    pub fn builds(&self) -> Result<Vec<PathBuf>> {
        let spare = self.untracked().spare()?;
        let by_name = spare.left_out.iter().filter(|(why, _)| *why == Why::Built).map(|(_, name)| name.into());
        let built = self.needs().built;
        Ok(built.iter().filter_map(|kind| spare.kinds.get(kind)).flatten().cloned().chain(by_name).collect())
    }

    /// Sentences on what the user's checkout has, and no copy or worktree is given.
    pub fn lack(&self) -> Result<Option<String>> {
        let (repository, needs) = (self.0.change.repository, &self.0.change.scratch.needs);
        let worktree = Some(&repository.source.root).filter(|root| *root != repository.origin);
        let origin = worktree.map(|_| repository.source.inner(repository.origin));
        let spare = match origin.transpose()? {
            Some(origin) => Untracked::of(&origin, needs).spare()?,
            None => self.untracked().spare()?,
        };
        let built = self.needs().built.into_iter().filter(|kind| spare.kinds.contains_key(kind));
        let left_out: Vec<_> = spare.left_out.iter().cloned().chain(built.map(|kind| (Why::Built, kind))).collect();
        let say = |(why, cause): (Why, &str)| {
            let names: Vec<_> = left_out.iter().filter(|(other, _)| *other == why).map(|(_, name)| name).collect();
            (!names.is_empty()).then(|| format!("{} ({cause})", some_of(&names, 5)))
        };
        let causes = [
            (Why::Secret, "may hold secrets: name in .worktreeinclude if needed"),
            (Why::TooLarge, "too large: name in .worktreeinclude if needed"),
            (Why::Built, "built from other code: have --setup build it if needed"),
        ];
        let hook = common_dir(repository.origin).join("hooks/post-checkout");
        let hook = std::fs::read_to_string(hook).is_ok_and(|script| !script.contains("git lfs post-checkout"));
        let hook = hook.then(|| "what the post-checkout hook does (give that as --setup if needed)".to_owned());
        let parts: Vec<_> = causes.into_iter().filter_map(say).chain(hook).collect();
        let by_hand =
            |root: &PathBuf| format!(" This run's worktree is made, so put that in {} yourself.", root.display());
        let by_hand = worktree.map(by_hand).unwrap_or_default();
        Ok((!parts.is_empty()).then(|| format!("A copy lacks {}.{by_hand}", parts.join("; "))))
    }
}

#[derive(Default)]
struct Found {
    needed: Kinds,
    built: Kinds,
    /// The checks could not be run, so nothing was learnt.
    is_in_doubt: bool,
}
