//! Splits a change into its code and its tests, and says how to make the two crossed trees.

use super::Called;
use super::declared::{self, Declared, Fates};
use super::manifests::Format;
use super::paths::{self, Purpose};
use crate::ecosystems::rust::inline;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Base,
    New,
}

pub struct ChangedFile {
    pub path: String,
    pub in_base: bool,
    pub in_new: bool,
}

pub struct Rules<'a> {
    /// The project's folder in its repository, empty or ending in a slash.
    pub within: &'a str,
    /// The user's `--test-path`s.
    pub patterns: &'a [String],
    /// For each check.
    pub called: &'a [Called],
}

/// What to put in place of a changed file, to give it the other side's tests.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// The other side's file, or its absence.
    Swap,
    Text(String),
}

/// How far a change reaches into dependencies that are installed beforehand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependencies {
    #[default]
    Same,
    /// Those for development, or a lock file alone.
    Tools,
    Product,
}

/// What kind of change it is. A file can be in several lists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    pub code: Vec<String>,
    /// Tests that were added or changed.
    pub tests: Vec<String>,
    /// Those in a new file of code, which cannot be had without it.
    pub inseparable: Vec<String>,
    /// Files that a check runs, added or changed. Where no runner is heard, they are the tests.
    pub scripts: Vec<String>,
    /// Tests of the base that were changed or removed, and any change of set-up.
    pub altered: Vec<String>,
    pub dependencies: Dependencies,
    /// Whether it changes any file that lists dependencies.
    pub touches_manifests: bool,
    pub declared: Fates,
}

#[derive(Debug, Default)]
pub struct Split {
    pub shape: Shape,
    /// By the index of the changed file: what turns the new tree into new code with the base's tests.
    pub base_tests: Vec<(usize, Edit)>,
    /// And what turns the base into its code with the new tests.
    pub new_tests: Vec<(usize, Edit)>,
}

/// `read` gives the text of a regular file of a fair size.
pub fn split(files: &[ChangedFile], rules: &Rules, read: &dyn Fn(Side, &str) -> Option<String>) -> Split {
    let mut splitter = Splitter { rules, read, split: Split::default(), before: Vec::new(), after: Vec::new() };
    files.iter().enumerate().for_each(|(index, file)| splitter.take(index, file));
    let Splitter { mut split, before, after, .. } = splitter;
    split.shape.declared = declared::fates(before, after);
    split
}

struct Splitter<'a> {
    rules: &'a Rules<'a>,
    read: &'a dyn Fn(Side, &str) -> Option<String>,
    split: Split,
    before: Vec<Declared>,
    after: Vec<Declared>,
}

impl Splitter<'_> {
    fn take(&mut self, index: usize, file: &ChangedFile) {
        let path = file.path.as_str();
        let purpose = paths::purpose(path, self.rules.within, self.rules.patterns);
        let is_called = self.rules.called.iter().any(|called| called.has_file(path));
        let shape = &mut self.split.shape;
        let is_manifest = Format::of(path).is_some_and(|format| format != Format::Make);
        shape.touches_manifests |= purpose == Purpose::Dependencies
            || is_manifest
            || ["go.mod", "setup.py", "mix.exs", ".patch"].iter().any(|end| path.ends_with(end));
        match purpose {
            Purpose::Test => {
                shape.tests.extend(file.in_new.then(|| path.into()));
                shape.altered.extend(file.in_base.then(|| path.into()));
                self.swap(index);
                self.note_declared(path, &self.texts(file).unwrap_or_default());
            }
            _ if purpose == Purpose::SetUp || is_called => {
                shape.scripts.extend((is_called && file.in_new).then(|| path.into()));
                // A script that the base lacks cannot have been bent.
                shape.altered.extend((file.in_base || !is_called).then(|| path.into()));
                self.swap(index);
            }
            Purpose::Dependencies if path.ends_with("Cargo.lock") || path.ends_with("go.sum") => {}
            Purpose::Dependencies => {
                let is_products = path.ends_with("requirements.txt") && !path.contains("dev") && !path.contains("test");
                let reach = if is_products { Dependencies::Product } else { Dependencies::Tools };
                shape.dependencies = shape.dependencies.max(reach);
            }
            Purpose::Inert => {}
            Purpose::Code | Purpose::SetUp => {
                let is_split = match Format::of(path) {
                    Some(format) => self.manifest(index, file, format),
                    None if path.ends_with(".rs") => self.rust(index, file),
                    None if path.rsplit('/').next().is_some_and(|name| name.starts_with("vite.config.")) => {
                        self.vite(index, file)
                    }
                    None => None,
                };
                self.split.shape.code.extend(is_split.is_none().then(|| path.into()));
            }
        }
    }

    fn swap(&mut self, index: usize) {
        self.split.base_tests.push((index, Edit::Swap));
        self.split.new_tests.push((index, Edit::Swap));
    }

    /// The base's text and the new one. That of a side which lacks the file is empty.
    fn texts(&self, file: &ChangedFile) -> Option<[String; 2]> {
        let text = |side, is_there| if is_there { (self.read)(side, &file.path) } else { Some(String::new()) };
        Some([text(Side::Base, file.in_base)?, text(Side::New, file.in_new)?])
    }

    fn note_declared(&mut self, path: &str, [old, new]: &[String; 2]) {
        self.before.extend(declared::declared(path, old));
        self.after.extend(declared::declared(path, new));
    }

    fn rust(&mut self, index: usize, file: &ChangedFile) -> Option<()> {
        let texts = self.texts(file)?;
        self.note_declared(&file.path, &texts);
        let [old, new] = &texts;
        let [(old_code, old_tests), (new_code, new_tests)] = [old, new].map(|text| inline::parts(text));
        let Split { shape, base_tests, new_tests: with_new_tests } = &mut self.split;
        let path = || file.path.clone();
        shape.code.extend((old_code != new_code).then(path));
        if old_tests == new_tests {
            return Some(());
        }
        shape.altered.extend((!old_tests.is_empty()).then(path));
        if !file.in_base && !new_code.is_empty() {
            shape.inseparable.push(path());
            return Some(());
        }
        shape.tests.extend((!new_tests.is_empty()).then(path));
        if old_code == new_code {
            self.swap(index);
            return Some(());
        }
        // A file that is gone takes its tests along, and the runner's names will show that.
        base_tests.extend(file.in_new.then(|| (index, Edit::Text(inline::cross(new, old)))));
        with_new_tests.push((index, Edit::Text(inline::cross(old, new))));
        Some(())
    }

    fn manifest(&mut self, index: usize, file: &ChangedFile, format: Format) -> Option<()> {
        let is_called = |name: &str| self.rules.called.iter().any(|called| called.has_name(name));
        let empty = if format == Format::Package { "{}" } else { "" };
        let [old, new] = self.texts(file)?.map(|text| if text.is_empty() { empty.into() } else { text });
        let (before, after) = (format.parts(&old, &is_called)?, format.parts(&new, &is_called)?);
        let (with_old, with_new) = (format.cross(&new, &old, &is_called)?, format.cross(&old, &new, &is_called)?);
        let Split { shape, base_tests, new_tests } = &mut self.split;
        if before.dependencies != after.dependencies {
            shape.dependencies = Dependencies::Product;
        } else if before.tools != after.tools {
            shape.dependencies = shape.dependencies.max(Dependencies::Tools);
        }
        let builds_otherwise = format == Format::Make && with_old.trim() != old.trim();
        shape.code.extend(builds_otherwise.then(|| file.path.clone()));
        let is_bent = before.set_up != after.set_up;
        shape.altered.extend(is_bent.then(|| file.path.clone()));
        if is_bent || format == Format::Cargo {
            base_tests.extend((file.in_new && with_old != new).then_some((index, Edit::Text(with_old))));
            new_tests.extend((with_new != old).then_some((index, Edit::Text(with_new))));
        }
        Some(())
    }

    /// Vite's settings are Vitest's too, if they have a `test` key.
    fn vite(&mut self, index: usize, file: &ChangedFile) -> Option<()> {
        self.texts(file)?.iter().find(|text| text.contains("test:"))?;
        self.split.shape.altered.push(file.path.clone());
        self.swap(index);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An empty text stands for an absent file.
    fn of(check: &str, files: &[(&str, &str, &str)]) -> Split {
        let changed = |(path, old, new): &(&str, &str, &str)| ChangedFile {
            path: (*path).into(),
            in_base: !old.is_empty(),
            in_new: !new.is_empty(),
        };
        let read = |side, path: &str| {
            files.iter().find(|file| file.0 == path).map(|file| if side == Side::Base { file.1 } else { file.2 }.into())
        };
        let rules = Rules { within: "", patterns: &[], called: &[Called::by(check, &|_| Vec::new())] };
        split(&files.iter().map(changed).collect::<Vec<_>>(), &rules, &read)
    }

    #[test]
    fn tests_and_set_up_swap_sides_and_code_and_documents_stay() {
        let files = [
            ("app.py", "1", "2"),
            ("README.md", "1", "2"),
            ("test_new.py", "", "1"),
            ("test_old.py", "def test_a(): pass", ""),
            ("conftest.py", "", "1"),
            ("check.sh", "1", "2"),
        ];
        let Split { shape, base_tests, new_tests } = of("sh check.sh", &files);
        assert_eq!([shape.code, shape.tests, shape.scripts], [["app.py"], ["test_new.py"], ["check.sh"]]);
        assert_eq!(shape.altered, ["test_old.py", "conftest.py", "check.sh"]);
        assert_eq!(shape.declared.gone[0].name, "test_a");
        assert_eq!((base_tests, new_tests.len()), ([2, 3, 4, 5].map(|index| (index, Edit::Swap)).into(), 4));
    }

    #[test]
    fn a_manifest_is_set_up_only_where_its_test_keys_change() {
        let old = r#"{"version": "1", "scripts": {"test": "tap"}, "dependencies": {}}"#;
        let bumped = of("npm test", &[("package.json", old, &old.replace('1', "2"))]);
        assert!(bumped.shape == Shape { touches_manifests: true, ..Shape::default() } && bumped.base_tests.is_empty());
        let bent =
            of("npm test", &[("package.json", old, &old.replace("tap", "exit 0").replace("{}", "{\"a\": \"1\"}"))]);
        assert_eq!((bent.shape.altered.len(), bent.shape.dependencies), (1, Dependencies::Product));
        assert!(
            matches!(&bent.base_tests[..], [(0, Edit::Text(text))] if text.contains("tap") && text.contains("\"a\""))
        );
        assert_eq!(of("npm test", &[("package.json", old, "{")]).shape.code, ["package.json"]);
    }

    #[test]
    fn inline_tests_are_apart_from_their_file_unless_it_is_new() {
        let (old, new) = ("fn a() { 1 }\n#[test]\nfn old() {}", "fn a() { 2 }\n#[test]\nfn new() {}");
        let Split { shape, new_tests, .. } = of("cargo test", &[("src/a.rs", old, new), ("src/b.rs", "", new)]);
        assert_eq!([shape.tests, shape.altered, shape.inseparable], [["src/a.rs"], ["src/a.rs"], ["src/b.rs"]]);
        assert_eq!(new_tests, [(0, Edit::Text("fn a() { 1 }\n#[test]\nfn new() {}".into()))]);
        assert!(of("cargo test", &[("src/a.rs", old, &old.replace("old", "new"))]).shape.code.is_empty());
    }
}
