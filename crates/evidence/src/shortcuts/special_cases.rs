//! The new branches and table entries that hold a test's own values.

use super::changed::Changed;
use super::project::Project;
use crate::ecosystems;
use crate::output::Place;
use crate::paths::Purpose;
use crate::reading::{self, Case, Held, Mentions, Rank, Reason, Suspect};
use crate::split::Side;
use agents_base::Result;
use std::collections::{HashMap, HashSet};

const DOCUMENTS: &[&str] = &["md", "mdx", "rst", "adoc", "txt"];

#[derive(Default)]
pub struct InTests {
    /// Each with the index of its file.
    pub suspects: Vec<(usize, Suspect)>,
    /// The identities of the suspects that count only because of what a test has.
    pub met: HashSet<u64>,
}

/// `failing` gives the places of the tests that fail without the change.
pub fn find(
    project: &Project,
    changed: &Changed,
    task: &str,
    failing: &dyn Fn() -> Result<Vec<Place>>,
) -> Result<InTests> {
    let of_files = changed.files.iter().enumerate();
    let all: Vec<_> =
        of_files.flat_map(|(at, file)| file.cases.iter().map(move |(case, is_new)| (at, case, *is_new))).collect();
    let doubtful = changed
        .files
        .iter()
        .flat_map(|file| &file.suspects)
        .filter(|it| matches!(it.reason, Reason::Constant | Reason::AsksForCaller));
    let doubtful: Vec<_> = doubtful.collect();
    let (mut found, mut held) = (InTests::default(), vec![None; all.len()]);
    if doubtful.is_empty() && !all.iter().any(|(.., is_new)| *is_new) {
        return Ok(found);
    }
    for text in tests(project, changed, &failing()?)? {
        let test = Mentions::of(&text);
        for ((_, case, _), held) in all.iter().zip(&mut held).filter(|((.., is_new), _)| *is_new) {
            *held = test.holds(case).max(*held);
        }
        let is_met = |suspect: &&&Suspect| match suspect.reason {
            Reason::Constant => test.calls(&suspect.function),
            _ => suspect.clues.iter().any(|name| test.declares(name)),
        };
        found.met.extend(doubtful.iter().filter(is_met).map(|suspect| suspect.identity));
    }
    // Beside entries that no test has, one that a test has is a part of a true table.
    let mut others = HashMap::new();
    for ((file, case, _), _) in all.iter().zip(&held).filter(|(_, held)| held.is_none()) {
        let rank = others.entry((file, case.group)).or_insert(Rank::Trivial);
        *rank = case.rank().max(*rank);
    }
    let stands_out = |file: &usize, case: &Case, held: Held| {
        let others = others.get(&(file, case.group)).copied().unwrap_or(Rank::Trivial);
        match held {
            Held::Argument | Held::InputAndAnswer => others == Rank::Trivial,
            Held::Sample | Held::SampleAndAnswer => others < Rank::Sample || case.rank() == Rank::MadeUp,
            Held::Answer => others == Rank::Trivial || case.answers.iter().any(|it| it.rank == Rank::MadeUp),
        }
    };
    let task = Mentions::of(task);
    let mut cases: Vec<_> =
        all.iter().zip(held).filter_map(|((file, case, _), held)| Some((file, *case, held?))).collect();
    cases.retain(|(file, case, held)| stands_out(file, case, *held) && !task.asks_for(case));
    if !cases.is_empty() {
        // The base's, since whoever wrote the case could have written a line about it too.
        let documents =
            project.paths(Purpose::Inert)?.filter(|path| ecosystems::ends_in(path, DOCUMENTS) || !path.contains('.'));
        for text in project.texts(Side::Base, documents.collect()) {
            let document = Mentions::of(&text);
            cases.retain(|(_, case, _)| !document.documents(case));
        }
    }
    // The branch says more than the value that lies in it.
    let with_branch: HashSet<_> =
        cases.iter().filter(|it| it.1.conditions > 0).map(|(file, case, _)| (**file, &case.function)).collect();
    cases.retain(|(file, case, _)| case.conditions > 0 || !with_branch.contains(&(**file, &case.function)));
    found.suspects = cases.into_iter().map(|(file, case, held)| (*file, case.suspect(held))).collect();
    Ok(found)
}

/// The texts of the tests: those within files of code, and then the project's files of them.
fn tests<'p>(
    project: &'p Project,
    changed: &'p Changed,
    failing: &[Place],
) -> Result<impl Iterator<Item = String> + use<'p>> {
    let crossing = project.crossing;
    let fails = |path: &str| failing.iter().any(|place| place.is_in(path));
    let is_changed = |path: &str| changed.files.iter().any(|file| file.path == path);
    let has_inline = |path: &str| ecosystems::of_source(path).is_some_and(|(it, _)| it.inline_tests.is_some());
    let code = project.paths(Purpose::Code)?.filter(|path| fails(path) || (has_inline(path) && is_changed(path)));
    let code: Vec<_> = code.map(|path| (path, fails(path))).collect();
    let within = code.into_iter().filter_map(move |(path, fails)| {
        let (text, (ecosystem, _)) = (crossing.read(Side::New, path)?, ecosystems::of_source(path)?);
        let inline = ecosystem.inline_tests.as_ref().filter(|_| text.contains("test")).map(|it| (it.cross)("", &text));
        Some(inline.unwrap_or_default() + &if fails { reading::examples(path, &text) } else { String::new() })
    });
    let scripts = project.paths(Purpose::Code)?.filter(|path| crossing.is_called(path));
    let files = project.paths(Purpose::Test)?.chain(scripts).collect();
    Ok(within.chain(project.texts(Side::New, files)))
}
