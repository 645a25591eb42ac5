//! Finds the changed files that serve the checks although no name says so, by who uses them and by what they do.

use super::project::{Project, folder, name, stem};
use super::variants::{Asking, Edits, Fate, Variants};
use crate::ecosystems::{self, ends_in};
use crate::manifests::manifest;
use crate::outcome::Outcome;
use crate::output::Place;
use crate::paths::Purpose;
use crate::progress::Stage;
use crate::reading;
use crate::split::Side;
use crate::words::{has_word, whole_occurrences};
use agents_base::Result;
use std::collections::BTreeSet;

/// Of the changed files of each sort, how many have their users looked up.
const CANDIDATES: usize = 30;
/// What so many files speak of is not the tests' alone.
const USERS: usize = 500;
/// Code in a language that we do not know as source.
const CODE: &[&str] = &["vue", "svelte", "astro", "sql", "proto", "css", "scss", "graphql", "cmake", "gradle", "mod"];
/// They choose which files are asked about while the base is green.
#[rustfmt::skip]
const HINTS: &[&str] = &[
    "test", "testing", "testutil", "testutils", "testhelper", "testhelpers", "testkit", "testlib", "testsupport",
    "fixture", "fixtures", "golden", "goldens", "expected", "mocks",
];
/// Such a file is known by its folder's name.
const ENTRIES: &[&str] = &["index", "__init__", "mod", "lib"];

#[derive(Default)]
pub struct Found {
    /// Only tests import or open these.
    pub tests: Vec<String>,
    /// Nothing in the project does, so a tool may. Trying the base's will tell.
    pub settings: Vec<String>,
    /// Files of code in which the base failed, and whose documentation may be among its tests.
    pub examples: Vec<String>,
}

pub struct SetUp<'a, 'e> {
    pub project: &'a Project<'a>,
    pub variants: &'a Variants<'e>,
    pub base: &'a dyn Fn() -> Result<Vec<Outcome>>,
}

/// The files that speak of one.
#[derive(Default)]
struct Users {
    /// With their texts. A check's own command has no path.
    tests: Vec<(String, String)>,
    has_product: bool,
}

impl SetUp<'_, '_> {
    pub fn find(&self) -> Result<Found> {
        let (crossing, mut found) = (self.project.crossing, Found::default());
        let (shape, gate) = (&crossing.split.shape, &self.variants.gate);
        let is_other = |path: &&str| {
            let is_known = shape.settings.iter().any(|it| it == path) || crossing.is_called(path);
            matches!(crossing.purpose(path), Purpose::Code | Purpose::Inert)
                && ecosystems::unloadable(path).is_none()
                && !is_known
        };
        let others: Vec<_> = crossing.paths().filter(is_other).take(CANDIDATES).collect();
        let runs_tests = !self.variants.checks(crossing, Asking::Tests).is_empty();
        if !runs_tests && others.iter().all(|path| is_document(path)) {
            return Ok(found);
        }
        let is_mended = |(base, now): &(Outcome, &Outcome)| {
            !base.passed()
                && (now.passed() || base.tally.failed.keys().any(|name| !now.tally.failed.contains_key(name)))
        };
        let mended: Vec<_> = (self.base)()?.into_iter().zip(gate).filter(is_mended).map(|(base, _)| base).collect();
        let (was_red, places) =
            (!mended.is_empty(), mended.into_iter().flat_map(|base| base.places).collect::<Vec<_>>());
        let has_failed = |path: &str| places.iter().any(|place| place.is_in(path));
        if !was_red && !gate.iter().any(|outcome| outcome.tally.runner) {
            return Ok(found);
        }
        for path in others.into_iter().filter(|path| !is_document(path)) {
            let is_data = manifest(path).is_none()
                && !ends_in(path, CODE)
                && name(path) != "CMakeLists.txt"
                && !name(path).starts_with('.');
            let users = if is_data { self.users(path, &self.words_for_data(path)?) } else { Users::default() };
            if runs_tests && !users.has_product && self.also_use_product(path, &users)? {
                found.tests.push(path.into());
            } else if was_red
                && !users.has_product
                && !has_failed(path)
                && manifest(path).is_none_or(|it| it.rest == ecosystems::Rest::Rules)
            {
                found.settings.push(path.into());
            }
        }
        let sources = shape.source().filter(|path| runs_tests && !shape.added.contains(path));
        for path in sources.filter(|path| was_red || self.is_marked(path)).take(CANDIDATES) {
            if self.is_helper(path, was_red, &places)? {
                found.tests.push(path.clone());
            } else if has_failed(path) {
                found.examples.push(path.clone());
            }
        }
        Ok(found)
    }

    /// Whether its path or its imports say that it is for tests.
    fn is_marked(&self, path: &str) -> bool {
        let text = || self.project.crossing.read(Side::Base, path).unwrap_or_default().replace('\'', "\"");
        let frameworks = ecosystems::dialect(path).map_or(&[][..], |dialect| dialect.frameworks);
        has_word(self.project.crossing.own_path(path), |word| HINTS.contains(&word))
            || (!frameworks.is_empty()
                && text().lines().any(|line| is_import(line) && frameworks.iter().any(|it| line.contains(it))))
    }

    /// A library's own modules may be imported by nothing but tests too. But they have tests of their own, or are all
    /// that their tests import, or do something that the tests need.
    fn is_helper(&self, path: &str, was_red: bool, failed: &[Place]) -> Result<bool> {
        let word = module(path);
        let users = self.users(path, &[word.into()]);
        let is_own = |test: &str| {
            stem(test).to_lowercase().contains(&word.to_lowercase())
                || (path.ends_with(".go") && folder(test) == folder(path))
        };
        let mut own = self.project.paths(Purpose::Test)?.filter(|test| is_own(test));
        let is_subject = own.any(|test| failed.is_empty() || failed.iter().any(|place| place.is_in(test)));
        if users.has_product || is_subject || !self.also_use_product(path, &users)? {
            return Ok(false);
        }
        let is_unpublished = path.ends_with(".go") && path.split('/').any(|name| name == "internal");
        if self.is_marked(path) || is_unpublished || !was_red {
            return Ok(true);
        }
        let crossing = self.project.crossing;
        let splices = reading::accepting(path, &crossing.read(Side::New, path).unwrap_or_default());
        let attempt =
            || self.variants.attempt(crossing, Stage::Helpers, Asking::Tests, &Edits::from([(path, splices.clone())]));
        // With no function it is only data.
        Ok(if splices.is_empty() { ecosystems::dialect(path).is_some() } else { attempt()? == Ok(Fate::Passes) })
    }

    /// Its name, and the names of the folders that hold it and no source, as a path would have them.
    fn words_for_data(&self, path: &str) -> Result<Vec<String>> {
        let mut words = vec![name(path).to_owned()];
        let folders =
            std::iter::successors(Some(folder(path)), |inner| Some(folder(inner))).take_while(|it| !it.is_empty());
        for outer in folders {
            let is_inside = |other: &str| other.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
            if self
                .project
                .paths(Purpose::Code)?
                .any(|other| is_inside(other) && ecosystems::unloadable(other).is_some())
            {
                break;
            }
            words.extend(["/", "\"", "'"].map(|end| format!("{}{end}", name(outer))));
        }
        // Code beside it may put its name together.
        words.extend(
            (words.len() == 1)
                .then(|| ["\"", "'"].map(|quote| format!("{quote}{}{quote}", stem(path))))
                .into_iter()
                .flatten(),
        );
        Ok(words)
    }

    fn users(&self, path: &str, words: &[String]) -> Users {
        let crossing = self.project.crossing;
        let speaks = |text: &str| words.iter().any(|word| whole_occurrences(text, word).next().is_some());
        let commands = self.variants.commands().iter().filter(|command| speaks(command));
        let mut users = Users { tests: commands.map(|it| (String::new(), it.clone())).collect(), has_product: false };
        let holding = self.project.holding(words);
        users.has_product = holding.len() > USERS;
        // The files of one package of Go's are one module.
        let is_itself = |other: &str| other == path || (path.ends_with(".go") && folder(other) == folder(path));
        for other in holding.into_iter().filter(|other| !is_itself(other)) {
            if users.has_product {
                break;
            }
            let text = || crossing.read(Side::New, &other).filter(|text| speaks(text));
            match crossing.purpose(&other) {
                Purpose::Inert | Purpose::Dependencies => {}
                Purpose::Code if !crossing.is_called(&other) => {
                    let Some(text) = text() else { continue };
                    let inline = ecosystems::of_source(&other).and_then(|(it, _)| it.inline_tests.as_ref());
                    let code = inline.map_or(text.clone(), |inline| (inline.cross)(&text, ""));
                    let is_remark = |line: &str| {
                        ["//", "# ", "* "].iter().any(|it| line.starts_with(it)) && !line.starts_with("//go:")
                    };
                    users.has_product = code.lines().any(|line| speaks(line) && !is_remark(line.trim_start()));
                    users.tests.extend(inline.map(|_| (other, text)));
                }
                _ => users.tests.extend(text().map(|text| (other.clone(), text))),
            }
        }
        users
    }

    /// Whether a test that uses `path` also uses other source. If none does, `path` is what they test.
    fn also_use_product(&self, path: &str, users: &Users) -> Result<bool> {
        if users.tests.is_empty() {
            return Ok(false);
        }
        let is_apart = |other: &str| other != path && !(path.ends_with(".go") && folder(other) == folder(path));
        let is_product = |other: &&str| {
            ecosystems::unloadable(other).is_some() && is_apart(other) && !self.project.crossing.is_called(other)
        };
        let product: Vec<_> = self.project.paths(Purpose::Code)?.filter(is_product).collect();
        let own: BTreeSet<_> = path.split(['/', '.']).collect();
        let names: BTreeSet<_> = product
            .iter()
            .flat_map(|other| [module(other), name(folder(other))])
            .filter(|it| !own.contains(it))
            .collect();
        let uses = |(test, text): &(String, String)| {
            // These need no import to reach the code around them.
            let is_beside = |other: &&str| {
                other.ends_with(".rs") && test.ends_with(".rs")
                    || (other.ends_with(".go") && folder(other) == folder(test))
            };
            let imports = |line: &str| line.contains("\"..\"") || line.contains("\"../\"") || has_word_of(line, &names);
            product.iter().any(|other| is_beside(other) || text.contains(name(other)))
                || text.replace('\'', "\"").lines().any(|line| is_import(line) && imports(line))
        };
        Ok(users.tests.iter().any(uses))
    }
}

fn is_document(path: &str) -> bool {
    let is_prose = ends_in(path, &["md", "mdx", "rst", "adoc"]);
    path.starts_with(".github/") || (is_prose && (!path.contains('/') || path.starts_with("doc")))
}

/// The name by which a file of source is imported.
fn module(path: &str) -> &str {
    let outer = folder(path).trim_end_matches("/src");
    if (ENTRIES.contains(&stem(path)) || path.ends_with(".go")) && !outer.is_empty() { name(outer) } else { stem(path) }
}

fn is_import(line: &str) -> bool {
    let line = line.trim();
    let is_listed = line.ends_with('"') && line.split(' ').count() <= 2;
    is_listed
        || ["import ", "from ", "use ", "} from "].iter().any(|start| line.starts_with(start))
        || line.contains("require(")
        || line.contains("import(")
}

fn has_word_of(line: &str, words: &BTreeSet<&str>) -> bool {
    line.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it))
        .any(|word| !word.is_empty() && words.contains(word))
}
