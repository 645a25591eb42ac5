//! Files that hold both code and test set-up, and are crossed key by key.

use crate::ecosystems::{ALL, Manifest};
use crate::words::is_checking;

pub fn manifest(path: &str) -> Option<&'static Manifest> {
    let name = path.rsplit('/').next()?;
    ALL.iter().flat_map(|it| it.manifests).find(|manifest| manifest.names.contains(&name))
}

/// A build step stays code though a check calls it: it must build the code that it came with.
pub fn is_set_up(name: &str, is_called: bool) -> bool {
    let builds = ["build", "compile", "generate", "install", "all"].iter().any(|word| name.contains(word));
    is_checking(name) || (is_called && !builds)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cross(path: &str, code: &str, tests: &str) -> String {
        (manifest(path).unwrap().cross)(code, tests, &|name| is_set_up(name, ["unit", "build"].contains(&name)))
            .unwrap()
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
        let parts = |text| (manifest("package.json").unwrap().parts)(text, &|name| is_set_up(name, false)).unwrap();
        let before = parts(r#"{"version": "1", "scripts": {"test": "tap", "start": "a"}}"#);
        assert!(before == parts("{\"scripts\": {\"start\": \"b\",\r\n\"test\": \"tap\"}, \"version\": \"2\"}"));
        assert!(before.set_up != parts(r#"{"scripts": {"test": "tap", "pretest": "rm test/a.js"}}"#).set_up);
    }
}
