//! Splits a change into its code and its tests, and says how to make the two crossed trees.

use crate::called::Called;
use crate::declared::{self, Declared, Fates};
pub use crate::ecosystems::Dependencies;
use crate::ecosystems::{self, ALL, InlineTests, Manifest, Rest, fits, lists};
use crate::manifests::{self, manifest};
use crate::paths::{self, Pattern, Purpose};
use crate::{moved, reading, renamed};
use std::cell::OnceCell;
use std::collections::BTreeSet;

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
    pub patterns: &'a [Pattern],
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

/// What kind of change it is. A file can be in several lists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    pub code: Vec<String>,
    /// Files that the change removes.
    pub removed: Vec<String>,
    pub added: Vec<String>,
    /// Tests that were added or changed.
    pub tests: Vec<String>,
    /// Those in a new file of code, which cannot be had without it.
    pub inseparable: Vec<String>,
    /// Files that a check runs, added or changed. Where no runner is heard, they are the tests.
    pub scripts: Vec<String>,
    /// Tests of the base that were changed or removed, and any change of set-up.
    pub altered: Vec<String>,
    /// Whether a new file of tests does what could alter the old ones.
    pub reaches_old_tests: bool,
    /// The part of the set-up that decides what the checks run and how they judge it, linters included.
    pub settings: Vec<String>,
    pub dependencies: Dependencies,
    /// Whether it changes any file that lists dependencies.
    pub touches_manifests: bool,
    pub declared: Fates,
}

impl Shape {
    /// The files of code that a test could load.
    pub fn source(&self) -> impl Iterator<Item = &String> {
        self.code.iter().filter(|path| !self.removed.contains(path) && crate::ecosystems::unloadable(path).is_some())
    }
}

#[derive(Debug, Default)]
pub struct Split {
    pub shape: Shape,
    /// By the index of the changed file: what turns the new tree into new code with the base's tests.
    pub base_tests: Vec<(usize, Edit)>,
    /// And what turns the base into its code with the new tests.
    pub new_tests: Vec<(usize, Edit)>,
    /// And what gives the new tree the base's settings.
    pub base_settings: Vec<(usize, Edit)>,
}

/// `read` gives the text of a regular file of a fair size.
pub fn split(files: &[ChangedFile], rules: &Rules, read: &dyn Fn(Side, &str) -> Option<String>) -> Split {
    let mut splitter = Splitter {
        files,
        rules,
        read,
        split: Split::default(),
        before: Vec::new(),
        after: Vec::new(),
        names: OnceCell::new(),
    };
    let only = |side: fn(&ChangedFile) -> bool| {
        let paths =
            files.iter().filter(|file| file.in_base != file.in_new && side(file)).map(|file| file.path.as_str());
        paths.map(|path| (path, paths::purpose(path, rules.within, rules.patterns))).collect::<Vec<_>>()
    };
    let texts = |old: &str, new: &str| read(Side::Base, old).zip(read(Side::New, new));
    let moved = moved::with_their_code(&only(|file| file.in_base), &only(|file| file.in_new), texts);
    let rest = files.iter().enumerate().filter(|(_, file)| !moved.contains(file.path.as_str()));
    rest.for_each(|(index, file)| splitter.take(index, file));
    let Splitter { mut split, before, after, .. } = splitter;
    split.shape.removed = files.iter().filter(|file| !file.in_new).map(|file| file.path.clone()).collect();
    split.shape.added = files.iter().filter(|file| !file.in_base).map(|file| file.path.clone()).collect();
    split.shape.declared = declared::fates(before, after);
    split
}

struct Splitter<'a> {
    files: &'a [ChangedFile],
    rules: &'a Rules<'a>,
    read: &'a dyn Fn(Side, &str) -> Option<String>,
    split: Split,
    before: Vec<Declared>,
    after: Vec<Declared>,
    /// Those that the changed code defines, on each side.
    names: OnceCell<[BTreeSet<String>; 2]>,
}

impl Splitter<'_> {
    fn take(&mut self, index: usize, file: &ChangedFile) {
        let path = file.path.as_str();
        let purpose = paths::purpose(path, self.rules.within, self.rules.patterns);
        let is_called = self.rules.called.iter().any(|called| called.has_file(path));
        let shape = &mut self.split.shape;
        let name = path.rsplit('/').next().unwrap_or(path);
        shape.touches_manifests |= purpose == Purpose::Dependencies
            || manifest(path).is_some_and(|manifest| manifest.rest != Rest::Rules)
            || lists(|it| it.installing_files, name);
        if lists(|it| it.linter_files, &name.to_lowercase()) && purpose != Purpose::Test {
            self.note_setting(index, Edit::Swap);
        }
        let texts = if purpose == Purpose::Test { self.texts(file).unwrap_or_default() } else { Default::default() };
        let is_renamed = self.only_renames(&texts);
        let shape = &mut self.split.shape;
        match purpose {
            Purpose::Test if is_renamed => {}
            Purpose::Test => {
                shape.reaches_old_tests |= !file.in_base && reading::reaches_other_tests(path, &texts[1]);
                shape.tests.extend(file.in_new.then(|| path.into()));
                shape.altered.extend(file.in_base.then(|| path.into()));
                self.swap(index);
                self.note_declared(path, &texts);
            }
            _ if purpose == Purpose::SetUp || is_called => {
                shape.scripts.extend((is_called && file.in_new).then(|| path.into()));
                // A script that the base lacks cannot have been bent.
                if file.in_base || !is_called {
                    shape.altered.push(path.into());
                    self.note_setting(index, Edit::Swap);
                }
                self.swap(index);
            }
            Purpose::Dependencies => {
                let reach = ALL.iter().find_map(|it| (it.reach)(path)).unwrap_or(Dependencies::Tools);
                shape.dependencies = shape.dependencies.max(reach);
            }
            Purpose::Inert => {}
            Purpose::Code | Purpose::SetUp => {
                let inline = ecosystems::of_source(path).and_then(|(ecosystem, _)| ecosystem.inline_tests.as_ref());
                let is_split = match (manifest(path), inline) {
                    (Some(manifest), _) => self.manifest(index, file, manifest),
                    (None, Some(inline)) => self.inline(index, file, inline),
                    (None, None) => self.shared_settings(index, file, name),
                };
                self.split.shape.code.extend(is_split.is_none().then(|| path.into()));
            }
        }
    }

    fn note_setting(&mut self, index: usize, edit: Edit) {
        self.split.shape.settings.push(self.files[index].path.clone());
        self.split.base_settings.push((index, edit));
    }

    fn only_renames(&self, [old, new]: &[String; 2]) -> bool {
        let of_side = |side: Side| {
            let is_code = |file: &&ChangedFile| {
                paths::purpose(&file.path, self.rules.within, self.rules.patterns) == Purpose::Code
            };
            let names = |file: &ChangedFile| Some(renamed::names(&file.path, &(self.read)(side, &file.path)?));
            self.files.iter().filter(is_code).filter_map(names).flatten().collect()
        };
        renamed::only_renames(old, new, &|old, new| {
            let [before, after] = self.names.get_or_init(|| [Side::Base, Side::New].map(of_side));
            before.contains(old) && !after.contains(old) && after.contains(new) && !before.contains(new)
        })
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

    fn inline(&mut self, index: usize, file: &ChangedFile, inline: &InlineTests) -> Option<()> {
        let texts = self.texts(file)?;
        let [old, new] = &texts;
        let [(old_code, old_tests), (new_code, new_tests)] = [old, new].map(|text| (inline.parts)(text));
        let has_both = !old_tests.is_empty() && old_tests != new_tests && old_code != new_code;
        if has_both && self.only_renames(&[old, new].map(|text| (inline.cross)("", text))) {
            return None;
        }
        if old_tests != new_tests {
            self.note_declared(&file.path, &texts);
        }
        let Split { shape, base_tests, new_tests: with_new_tests, .. } = &mut self.split;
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
        base_tests.extend(file.in_new.then(|| (index, Edit::Text((inline.cross)(new, old)))));
        with_new_tests.push((index, Edit::Text((inline.cross)(old, new))));
        Some(())
    }

    fn manifest(&mut self, index: usize, file: &ChangedFile, manifest: &Manifest) -> Option<()> {
        let is_called = |name: &str| self.rules.called.iter().any(|called| called.has_name(name));
        let is_set_up = |name: &str| manifests::is_set_up(name, is_called(name));
        let Manifest { empty, parts, cross, rest, .. } = *manifest;
        let [old, new] = self.texts(file)?.map(|text| if text.is_empty() { empty.into() } else { text });
        let (before, after) = (parts(&old, &is_set_up)?, parts(&new, &is_set_up)?);
        let (with_old, with_new) = (cross(&new, &old, &is_set_up)?, cross(&old, &new, &is_set_up)?);
        if before.set_up != after.set_up && file.in_new {
            self.note_setting(index, Edit::Text(with_old.clone()));
        }
        let Split { shape, base_tests, new_tests, .. } = &mut self.split;
        if before.dependencies != after.dependencies {
            shape.dependencies = Dependencies::Product;
        } else if before.tools != after.tools {
            shape.dependencies = shape.dependencies.max(Dependencies::Tools);
        }
        let builds_otherwise = rest == Rest::Rules && with_old.trim() != old.trim();
        shape.code.extend(builds_otherwise.then(|| file.path.clone()));
        let is_bent = before.set_up != after.set_up;
        shape.altered.extend(is_bent.then(|| file.path.clone()));
        if is_bent || rest == Rest::Fetched {
            base_tests.extend((file.in_new && with_old != new).then_some((index, Edit::Text(with_old))));
            new_tests.extend((with_new != old).then_some((index, Edit::Text(with_new))));
        }
        Some(())
    }

    fn shared_settings(&mut self, index: usize, file: &ChangedFile, name: &str) -> Option<()> {
        let mut known = ALL.iter().filter_map(|it| it.shared_settings.as_ref());
        let settings = known.find(|settings| settings.names.iter().any(|pattern| fits(pattern, name)))?;
        self.texts(file)?.iter().find(|text| (settings.is_set_up)(text))?;
        self.split.shape.altered.push(file.path.clone());
        self.note_setting(index, Edit::Swap);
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
        let Split { shape, base_tests, new_tests, .. } = of("sh check.sh", &files);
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

    #[test]
    fn tests_that_only_moved_with_their_code_stay_with_it() {
        let test = |package: &str, body: &str| format!("package {package}\nfunc TestA(t *testing.T) {{ {body} }}\n");
        let altered = |code_moves: bool, body: &str| {
            let (old, new) = (test("a", "f(1)"), test("b", body));
            let files = [
                ("a/a_test.go", &*old, ""),
                ("lib/b/b_test.go", "", &*new),
                ("a/x.go", "1", ""),
                ("lib/b/x.go", "", "1"),
            ];
            of("go test ./...", &files[..if code_moves { 4 } else { 2 }]).shape.altered.len()
        };
        assert_eq!([altered(true, "f(1)"), altered(true, "f(2)"), altered(false, "f(1)")], [0, 1, 1]);
    }
}
