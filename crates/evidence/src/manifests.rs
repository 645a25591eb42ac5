//! Files that hold both code and test set-up, and are crossed key by key.

use super::words::is_checking;
use serde::de::IgnoredAny;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Package,
    Cargo,
    PyProject,
    SetupCfg,
    Make,
}

/// A manifest in parts that compare.
#[derive(Default, PartialEq)]
pub struct Parts {
    pub set_up: String,
    /// Of those that are installed beforehand. Cargo fetches each tree's own.
    pub dependencies: String,
    pub tools: String,
}

/// Tells whether the checks call a script or a target of this name.
pub type IsCalled<'a> = &'a dyn Fn(&str) -> bool;

const PACKAGE_SET_UP: &[&str] = &["jest", "mocha", "ava", "tap", "nyc", "c8", "vitest", "jasmine"];
#[rustfmt::skip]
const CARGO_SET_UP: &[&str] = &[
    "test", "profile.test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "workspace.default-members",
];
const PYPROJECT_SET_UP: &[&str] = &["tool.pytest", "tool.coverage", "tool.tox", "tool.poe", "tool.hatch.envs"];
const PYPROJECT_DEPENDENCIES: &[&str] = &["project.dependencies", "tool.poetry.dependencies"];
const PYPROJECT_TOOLS: &[&str] =
    &["project.optional-dependencies", "dependency-groups", "tool.poetry.group", "tool.uv"];

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit('/').next()? {
            "package.json" => Some(Self::Package),
            "Cargo.toml" => Some(Self::Cargo),
            "pyproject.toml" => Some(Self::PyProject),
            "setup.cfg" => Some(Self::SetupCfg),
            "Makefile" | "makefile" | "GNUmakefile" | "justfile" | "Justfile" => Some(Self::Make),
            _ => None,
        }
    }

    /// `None` if the text cannot be read.
    pub fn parts(self, text: &str, is_called: IsCalled) -> Option<Parts> {
        let mut parts = Parts::default();
        match self {
            Self::Package => {
                let package: BTreeMap<String, Value> = serde_json::from_str(plain(text)).ok()?;
                let pick =
                    |keys: &[&str]| format!("{:?}", keys.iter().map(|key| package.get(*key)).collect::<Vec<_>>());
                let scripts = scripts(text).into_iter().filter(|(name, _)| is_set_up(name, is_called));
                parts.set_up = format!("{} {:?}", pick(PACKAGE_SET_UP), scripts.collect::<Vec<_>>());
                parts.dependencies = pick(&["dependencies", "optionalDependencies", "peerDependencies", "overrides"]);
                parts.tools = pick(&["devDependencies"]);
            }
            Self::Cargo | Self::PyProject => {
                let table: toml::Table = plain(text).parse().ok()?;
                let pick = |keys: &[&str]| format!("{:?}", keys.iter().map(|key| at(&table, key)).collect::<Vec<_>>());
                parts.set_up = pick(self.set_up_keys());
                parts.dependencies = pick(PYPROJECT_DEPENDENCIES);
                parts.tools = pick(PYPROJECT_TOOLS);
            }
            Self::SetupCfg | Self::Make => {
                let blocks = self.blocks(text).into_iter().filter(|(name, _)| self.is_set_up_block(name, is_called));
                let lines = blocks.flat_map(|(_, block)| block.lines().map(str::trim));
                parts.set_up =
                    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect::<Vec<_>>().join("\n");
            }
        }
        Some(parts)
    }

    /// `code` with the set-up of `tests`.
    pub fn cross(self, code: &str, tests: &str, is_called: IsCalled) -> Option<String> {
        match self {
            Self::Package => cross_package(plain(code), plain(tests), is_called),
            Self::Cargo | Self::PyProject => {
                let (original, tests): (toml::Table, toml::Table) =
                    (plain(code).parse().ok()?, plain(tests).parse().ok()?);
                let mut crossed = original.clone();
                for key in self.set_up_keys() {
                    put(&mut crossed, key, at(&tests, key).cloned());
                }
                // Tests may need a crate of their own, and so may the examples that go with the code.
                let theirs = at(&tests, "dev-dependencies").and_then(toml::Value::as_table).into_iter().flatten();
                for (name, requirement) in theirs {
                    put(&mut crossed, &format!("dev-dependencies.{name}"), Some(requirement.clone()));
                }
                if crossed == original { Some(code.into()) } else { toml::to_string(&crossed).ok() }
            }
            Self::SetupCfg | Self::Make => {
                let is_set_up = |name: &str| self.is_set_up_block(name, is_called);
                let mut theirs: Vec<_> = self.blocks(tests).into_iter().filter(|(name, _)| is_set_up(name)).collect();
                let mut blocks = Vec::new();
                for (name, block) in self.blocks(code) {
                    let twin = theirs.iter().position(|(other, _)| *other == name);
                    blocks.extend(if is_set_up(name) { twin.map(|index| theirs.remove(index).1) } else { Some(block) });
                }
                blocks.extend(theirs.into_iter().map(|(_, block)| block));
                Some(blocks.iter().map(|block| format!("{}\n", block.strip_suffix('\n').unwrap_or(block))).collect())
            }
        }
    }

    fn set_up_keys(self) -> &'static [&'static str] {
        if self == Self::Cargo { CARGO_SET_UP } else { PYPROJECT_SET_UP }
    }

    fn is_set_up_block(self, name: &str, is_called: IsCalled) -> bool {
        match self {
            Self::Make => is_set_up(name, is_called),
            _ => ["tool:pytest", "pytest", "coverage:", "tox:", "testenv"].iter().any(|start| name.starts_with(start)),
        }
    }

    /// Sections, or rules and variables, each with its name. Together they are the whole text.
    fn blocks(self, text: &str) -> Vec<(&str, &str)> {
        let mut starts = vec![("", 0)];
        let (mut offset, mut continues) = (0, false);
        for line in text.split_inclusive('\n') {
            let name = match self {
                _ if continues || line.starts_with(char::is_whitespace) || line.starts_with('#') => None,
                Self::Make => Some(line.split([':', '=']).next().unwrap_or_default().trim_end_matches([' ', '?', '+'])),
                _ => plain(line).strip_prefix('[').and_then(|rest| rest.split(']').next()),
            };
            starts.extend(name.map(|name| (name, offset)));
            continues = self == Self::Make && line.trim_end().ends_with('\\');
            offset += line.len();
        }
        let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([text.len()]);
        let blocks = starts.iter().zip(ends).map(|((name, start), end)| (*name, &text[*start..end]));
        blocks.filter(|(_, block)| !block.is_empty()).collect()
    }
}

/// A build step stays code though a check calls it: it must build the code that it came with.
fn is_set_up(name: &str, is_called: IsCalled) -> bool {
    let builds = ["build", "compile", "generate", "install", "all"].iter().any(|word| name.contains(word));
    is_checking(name) || (is_called(name) && !builds)
}

fn plain(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

pub fn scripts(package: &str) -> BTreeMap<String, String> {
    let package: Value = serde_json::from_str(plain(package)).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    scripts.filter_map(|(name, script)| Some((name.clone(), script.as_str()?.into()))).collect()
}

/// A target's commands, with a call of `make` for the checks among its prerequisites.
pub fn recipe(makefile: &str, target: &str) -> Option<String> {
    let (_, block) = Format::Make.blocks(makefile).into_iter().find(|(name, _)| *name == target)?;
    let (header, commands) = block.split_once('\n').unwrap_or((block, ""));
    let prerequisites = header.split_once(':')?.1.split_whitespace().filter(|name| is_checking(name));
    Some(prerequisites.map(|name| format!("make {name}\n")).chain([commands.into()]).collect())
}

/// The other members keep their very text: the order of `exports` has a meaning.
fn cross_package(code: &str, tests: &str, is_called: IsCalled) -> Option<String> {
    let is_theirs = |key: &str| PACKAGE_SET_UP.contains(&key);
    let ours = scripts(code).into_iter().filter(|(name, _)| !is_set_up(name, is_called));
    let theirs = scripts(tests).into_iter().filter(|(name, _)| is_set_up(name, is_called));
    let scripts = serde_json::to_string(&ours.chain(theirs).collect::<BTreeMap<_, _>>()).ok()?;
    let ours = members(code)?.into_iter().filter(|(key, _)| !is_theirs(key) && key != "scripts");
    let theirs = members(tests)?.into_iter().filter(|(key, _)| is_theirs(key));
    let all = ours.chain(theirs).chain([("scripts".into(), scripts.as_str())]);
    let lines: Vec<_> = all.map(|(key, value)| format!("  {}: {value}", Value::from(key))).collect();
    Some(format!("{{\n{}\n}}\n", lines.join(",\n")))
}

/// Each key of a JSON object, with the text of its value.
fn members(object: &str) -> Option<Vec<(String, &str)>> {
    fn value_at(text: &str) -> Option<(&str, &str)> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (value, rest) = text.split_at(values.byte_offset());
        Some((value.trim(), rest.trim_start()))
    }
    let (mut members, mut rest) = (Vec::new(), object.trim_start().strip_prefix('{')?.trim_start());
    while !rest.starts_with('}') {
        let (key, after) = value_at(rest)?;
        let (value, after) = value_at(after.strip_prefix(':')?)?;
        members.push((serde_json::from_str(key).ok()?, value));
        rest = after.strip_prefix(',').unwrap_or(after);
    }
    Some(members)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn cross(path: &str, code: &str, tests: &str) -> String {
        Format::of(path).unwrap().cross(code, tests, &|name| ["unit", "build"].contains(&name)).unwrap()
    }

    #[test]
    fn a_package_keeps_its_code_and_takes_the_other_sides_set_up() {
        let code = "\u{feff}{\"exports\": {\"z\": 1, \"a\": 2}, \"tap\": {}, \"scripts\": {\"test\": \"exit 0\", \"build\": \"new\"}}";
        let tests = r#"{"exports": 0, "jest": [1], "scripts": {"unit": "jest", "build": "old"}}"#;
        let expected = r#"{"exports":{"z":1,"a":2},"jest":[1],"scripts":{"build":"new","unit":"jest"}}"#;
        assert_eq!(cross("web/package.json", code, tests).replace([' ', '\n'], ""), expected);
    }

    #[test]
    fn toml_is_crossed_by_key_however_it_is_spelt() {
        let code = "[tool]\npytest.ini_options.addopts = '-k nothing'\n[project]\ndependencies = ['b']\n";
        let crossed = cross("pyproject.toml", code, "[project]\r\ndependencies = ['a']\r\n");
        assert!(crossed.contains("\"b\"") && !crossed.contains("pytest"), "{crossed}");
        let code = "[lib]\ntest = false\npath = 'new.rs'\n[dev-dependencies]\nx = '1'\n";
        let crossed = cross("Cargo.toml", code, "[dev-dependencies]\ny = '2'\n").replace('\n', " ");
        assert_eq!(crossed, "[dev-dependencies] x = \"1\" y = \"2\"  [lib] path = \"new.rs\" ");
    }

    #[test]
    fn sections_and_rules_are_crossed_whole() {
        let code = "[options]\na = 2\n[tool:pytest]\naddopts = -k nothing";
        assert_eq!(cross("setup.cfg", code, "[options]\na = 1\n"), "[options]\na = 2\n");
        let code = "PYTEST ?= true\napp: a.c \\\nb.c\n\tcc $^\ntest: app\n\t-$(PYTEST)\n";
        let tests = "PYTEST ?= pytest\napp: a.c\n\tcc $^\ntest: app\n\t$(PYTEST)";
        assert_eq!(
            cross("Makefile", code, tests),
            "PYTEST ?= pytest\napp: a.c \\\nb.c\n\tcc $^\ntest: app\n\t$(PYTEST)\n"
        );
    }

    #[test]
    fn a_new_version_or_layout_is_no_change_of_set_up() {
        let parts = |text| Format::Package.parts(text, &|_| false).unwrap();
        let before = parts(r#"{"version": "1", "scripts": {"test": "tap", "start": "a"}}"#);
        assert!(before == parts("{\"scripts\": {\"start\": \"b\",\r\n\"test\": \"tap\"}, \"version\": \"2\"}"));
        assert!(before.set_up != parts(r#"{"scripts": {"test": "tap", "pretest": "rm test/a.js"}}"#).set_up);
    }
}
