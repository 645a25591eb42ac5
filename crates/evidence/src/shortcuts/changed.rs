//! What is new in a change's source. Code that was only moved, renamed or laid out anew is not.

use super::project::name;
use crate::crossing::Crossing;
use crate::ecosystems::{self, fits};
use crate::paths::Purpose;
use crate::reading::{Case, Function, Reading, Reason, Suspect};
use crate::split::Side;
use agents_base::limits::{CONCERN_NAMES, READ_FILE_BYTES};
use agents_base::observation::some_of;
use agents_base::text;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::ops::RangeInclusive;

pub struct File {
    pub path: String,
    /// The changed ones.
    pub functions: Vec<Function>,
    /// The new ones.
    pub suspects: Vec<Suspect>,
    /// All of them, each with whether it is new.
    pub cases: Vec<(Case, bool)>,
    /// Where each function lay in the base.
    pub earlier: Vec<(String, RangeInclusive<u32>)>,
}

#[derive(Default)]
pub struct Changed {
    pub files: Vec<File>,
    too_large: Vec<String>,
}

/// How many times the base has each thing that no new one has been paired with yet.
struct Pool<T>(HashMap<T, usize>);

impl<T: Hash + Eq> Pool<T> {
    fn of(all: impl Iterator<Item = T>) -> Self {
        let mut counts = HashMap::new();
        all.for_each(|item| *counts.entry(item).or_default() += 1);
        Self(counts)
    }

    fn take(&mut self, item: &T) -> bool {
        self.0.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}

/// What the base's side of the change has, without its texts.
#[derive(Default)]
struct Before {
    functions: Vec<(String, u64)>,
    suspects: Vec<(u64, (Reason, String))>,
    cases: HashSet<u64>,
    inputs: HashSet<String>,
}

impl Changed {
    /// Only one file is parsed at a time.
    pub fn read(crossing: &Crossing) -> Self {
        let (mut changed, mut before) = (Self::default(), Before::default());
        let code: HashSet<_> = crossing.split.shape.code.iter().map(String::as_str).collect();
        for path in crossing.paths() {
            let read = match ecosystems::dialect(path) {
                Some(dialect) if dialect.build_files.iter().any(|pattern| fits(pattern, name(path))) => continue,
                Some(_) if code.contains(path) => Reading::of_code,
                Some(_) if crossing.purpose(path) == Purpose::Test => Reading::of_test,
                _ => continue,
            };
            let text = |side| crossing.read(side, path).filter(|text| text.len() <= READ_FILE_BYTES);
            let old = text(Side::Base).and_then(|text| read(path, &text)).unwrap_or_default();
            let earlier = old.functions.iter().map(|it| (it.name.clone(), it.lines.clone())).collect();
            before.add(old);
            match text(Side::New).and_then(|text| Some((read(path, &text)?, is_written_by_hand(path, &text)))) {
                Some((Reading { mut functions, cases, suspects }, is_by_hand)) => {
                    functions.retain(|_| is_by_hand);
                    let cases = cases.into_iter().map(|case| (case, true)).collect();
                    changed.files.push(File { path: path.into(), functions, suspects, cases, earlier });
                }
                None => changed.too_large.extend((code.contains(path) && crossing.is_file(path)).then(|| path.into())),
            }
        }
        before.take_from(&mut changed.files);
        changed
    }

    /// A sentence, if some source was not read.
    pub fn unread(&self) -> Option<String> {
        let (files, limit) = (some_of(&self.too_large, CONCERN_NAMES), READ_FILE_BYTES >> 20);
        (!files.is_empty())
            .then(|| format!("Whether there are shortcuts in {files}: only UTF-8 source of up to {limit} MiB is read."))
    }
}

/// Nobody tests each function of what a tool wrote, or of another project's code.
fn is_written_by_hand(path: &str, text: &str) -> bool {
    let is_generated = ["DO NOT EDIT", "@generated"].iter().any(|mark| text::head(text, 1000).contains(mark));
    !is_generated
        && !path.contains(".min.")
        && !path.split('/').any(|it| ecosystems::lists(|it| it.dependency_folders, it))
}

impl Before {
    fn add(&mut self, Reading { functions, cases, suspects }: Reading) {
        self.functions.extend(functions.into_iter().map(|it| (it.name, it.body)));
        self.suspects.extend(suspects.into_iter().map(|it| (it.identity, (it.reason, it.function))));
        self.cases.extend(cases.iter().map(Case::identity));
        self.inputs.extend(cases.into_iter().flat_map(|case| case.inputs).map(|input| input.text));
    }

    /// The likest are paired first.
    fn take_from(self, files: &mut [File]) {
        let mut named = Pool::of(self.functions.iter().cloned());
        let mut same = Pool::of(self.suspects.iter().map(|(identity, _)| *identity));
        for file in files.iter_mut() {
            file.functions.retain(|it| !named.take(&(it.name.clone(), it.body)));
            file.suspects.retain(|it| !same.take(&it.identity));
            for (case, is_new) in &mut file.cases {
                *is_new = !self.cases.contains(&case.identity());
                case.inputs.iter_mut().filter(|it| self.inputs.contains(&it.text)).for_each(|it| it.note_known());
            }
        }
        let mut bodies = Pool::of(self.functions.iter().filter(|it| named.take(it)).map(|(_, body)| *body));
        let mut edited = Pool::of(self.suspects.into_iter().filter(|(it, _)| same.take(it)).map(|(_, kind)| kind));
        for file in files {
            file.functions.retain(|it| !bodies.take(&it.body));
            file.suspects.retain(|it| !edited.take(&(it.reason, it.function.clone())));
        }
    }
}
