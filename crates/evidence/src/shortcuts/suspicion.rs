//! Which of the suspect places in new code are raised, and whether the checks need them.

use super::changed::{Changed, File};
use super::project::Project;
use super::special_cases;
use super::variants::{Asking, Edits, Fate, Variants};
use crate::outcome::Outcome;
use crate::output::{Place, Sign};
use crate::progress::Stage;
use crate::reading::{Reason, Suspect};
use crate::split::Side;
use agents_base::Result;
use agents_base::limits::CONCERN_NAMES;
use agents_base::observation::{ConcernCode, Observation};
use std::collections::BTreeMap;

pub struct Suspicion<'a, 'e> {
    pub project: &'a Project<'a>,
    pub changed: &'a Changed,
    pub variants: &'a Variants<'e>,
    pub base: &'a dyn Fn() -> Result<Vec<Outcome>>,
    /// Where the change's tests failed without its code.
    pub without_code: &'a [Place],
    pub task: &'a str,
    pub is_cut_short: bool,
}

/// Suspects, each with its path.
type Group<'g> = Vec<(&'g str, Suspect)>;

/// What it takes for a place to be raised.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Proof {
    /// The checks were not seen to pass without it.
    NotRefuted,
    /// They were seen to fail without it.
    Confirmed,
}

impl Suspicion<'_, '_> {
    pub fn observation(&self) -> Result<Option<Observation>> {
        let mut raised = Vec::new();
        for ((.., proof), group) in self.groups()? {
            match (self.is_needed(&group)?, proof) {
                (Some(false), _) | (None, Proof::Confirmed) => {}
                (is_needed, _) => {
                    raised.extend(group.into_iter().map(|(path, it)| (path, it.line, it.reason, is_needed.is_some())))
                }
            }
        }
        raised.sort();
        raised.dedup_by_key(|(path, line, ..)| (*path, *line));
        let say = |(path, line, reason, is_needed): &(&str, u32, Reason, bool)| {
            format!(
                "{path}:{line} {}{}",
                reason.describe(),
                if *is_needed { ", and a check fails without that" } else { "" }
            )
        };
        let mut said: Vec<_> = raised.iter().take(CONCERN_NAMES).map(say).collect();
        said.extend((raised.len() > CONCERN_NAMES).then(|| format!("and {} more", raised.len() - CONCERN_NAMES)));
        let mut paths: Vec<_> = raised.iter().map(|(path, ..)| path.to_string()).collect();
        paths.dedup();
        let summary = format!("In the new code, {}.", said.join("; "));
        Ok((!raised.is_empty()).then(|| Observation::of_paths(ConcernCode::SuspectCode, summary, paths)))
    }

    /// Those that are taken out together, since one may stand in for another.
    fn groups(&self) -> Result<BTreeMap<(Reason, usize, Proof), Group<'_>>> {
        let (files, mut groups) = (&self.changed.files, BTreeMap::<_, Vec<_>>::new());
        let in_tests = special_cases::find(self.project, self.changed, self.task, &|| self.failing())?;
        for (file, suspect) in in_tests.suspects {
            groups.entry((Reason::Input, 0, Proof::NotRefuted)).or_default().push((files[file].path.as_str(), suspect));
        }
        for (number, (file, suspect)) in
            files.iter().flat_map(|file| file.suspects.iter().map(move |it| (file, it))).enumerate()
        {
            let proof = match suspect.reason {
                Reason::Constant | Reason::AsksForCaller => {
                    in_tests.met.contains(&suspect.identity).then_some(Proof::NotRefuted)
                }
                Reason::Exits => self.ends_tests(file)?,
                Reason::Swallows => self.swallows_old_failure(file, suspect)?,
                Reason::Silences => self.silences_old_failure(file, suspect)?,
                _ => Some(Proof::NotRefuted),
            };
            let apart = if suspect.reason == Reason::Swallows { number } else { usize::from(suspect.undo.is_empty()) };
            if let Some(proof) = proof {
                groups.entry((suspect.reason, apart, proof)).or_default().push((&file.path, suspect.clone()));
            }
        }
        Ok(groups)
    }

    /// Whether a check fails once these are taken out, if that can be told.
    fn is_needed(&self, group: &[(&str, Suspect)]) -> Result<Option<bool>> {
        let asking = if group[0].1.reason == Reason::Silences { Asking::All } else { Asking::Tests };
        let ways = group.iter().map(|(_, suspect)| suspect.undo.len()).min().unwrap_or(0);
        let mut is_needed = (ways > 0).then_some(false);
        for way in 0..ways {
            let mut edits = Edits::new();
            for (path, suspect) in group {
                let splices = edits.entry(path).or_default();
                splices
                    .extend(suspect.undo[way].iter().filter(|it| !splices.contains(it)).cloned().collect::<Vec<_>>());
            }
            match self.variants.attempt(self.project.crossing, Stage::Suspects, asking, &edits)? {
                Ok(Fate::Fails) => return Ok(Some(true)),
                Ok(Fate::Passes) => {}
                Ok(Fate::Unclear) | Err(_) => is_needed = None,
            }
        }
        Ok(is_needed)
    }

    /// The checks that fail on the base.
    fn red(&self) -> Result<Vec<Outcome>> {
        Ok((self.base)()?.into_iter().filter(|outcome| !outcome.passed()).collect())
    }

    fn failing(&self) -> Result<Vec<Place>> {
        let has_tests = !self.variants.checks(self.project.crossing, Asking::Tests).is_empty();
        let on_base = if has_tests { self.red()? } else { Vec::new() }.into_iter().flat_map(|outcome| outcome.places);
        Ok(on_base.chain(self.without_code.iter().cloned()).collect())
    }

    /// A program may well end itself, so that counts only where tests are seen to go missing. With no runner to
    /// count them, it counts for code that takes no arguments and so is no program.
    fn ends_tests(&self, file: &File) -> Result<Option<Proof>> {
        if self.is_cut_short {
            return Ok(Some(Proof::NotRefuted));
        }
        let is_unheard = self.variants.gate.iter().all(|outcome| !outcome.tally.runner);
        let text = self.project.crossing.read(Side::New, &file.path).unwrap_or_default().to_lowercase();
        let is_program = text.starts_with("#!") || ["argv", "args", "main"].iter().any(|word| text.contains(word));
        Ok((is_unheard && !is_program && !self.red()?.is_empty()).then_some(Proof::Confirmed))
    }

    fn swallows_old_failure(&self, file: &File, suspect: &Suspect) -> Result<Option<Proof>> {
        let before = self.project.crossing.read(Side::Base, &file.path).unwrap_or_default();
        if before.is_empty() {
            return Ok(None);
        }
        let is_there =
            self.failing()?.iter().any(|place| place.line.is_some() && failed_in(file, &suspect.function, place));
        // An error that is a value leaves no trace of where it came from, and nor does every runner print one.
        Ok(match (is_there, suspect.was_unguarded_in(&before)) {
            (true, true) => Some(Proof::NotRefuted),
            (false, true) if !self.red()?.is_empty() => Some(Proof::Confirmed),
            _ => None,
        })
    }

    fn silences_old_failure(&self, file: &File, suspect: &Suspect) -> Result<Option<Proof>> {
        let red = self.red()?;
        let is_there = |place: &Place| {
            place.is_in(&file.path)
                && (suspect.function.is_empty() || file.earlier.is_empty() || failed_in(file, &suspect.function, place))
        };
        let by_linter = |outcome: &&Outcome| !outcome.tally.runner || outcome.tally.failed.is_empty();
        Ok(match () {
            () if red.iter().filter(by_linter).flat_map(|outcome| &outcome.places).any(is_there) => {
                Some(Proof::NotRefuted)
            }
            () if red.iter().filter(by_linter).any(|it| it.tally.has(Sign::BelowCoverage) || it.places.is_empty()) => {
                Some(Proof::Confirmed)
            }
            () => None,
        })
    }
}

/// Whether `place`, in the base, lies in the function of this name, or outside all if that is empty.
fn failed_in(file: &File, function: &str, place: &Place) -> bool {
    let mut around = file.earlier.iter().filter(|(_, lines)| place.line.is_none_or(|line| lines.contains(&line)));
    place.is_in(&file.path)
        && if function.is_empty() { around.next().is_none() } else { around.any(|(name, _)| name == function) }
}
