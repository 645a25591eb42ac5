//! What `init` proposes for a project, from the files at its top.

pub use crate::ecosystems::Folder;
use crate::ecosystems::{ALL, lists};

/// Files that ask for commit hooks, which this clone may not have installed yet.
const HOOK_MANAGERS: &[&str] =
    &[".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook.yaml", ".githooks"];

pub struct Proposal {
    pub checks: Vec<String>,
    pub setup: Option<String>,
    /// For checks that turn out to need what it builds.
    pub build: Option<String>,
    /// Whether the project asks for commit hooks.
    pub hooks: bool,
}

pub fn propose(folder: &impl Folder) -> Proposal {
    let (fallbacks, found): (Vec<_>, Vec<_>) =
        ALL.iter().filter_map(|it| (it.propose)(folder)).partition(|commands| commands.is_fallback);
    let mut checks: Vec<_> = found.iter().flat_map(|commands| commands.checks.clone()).collect();
    let is_runner = |word: &str| word.contains("test") || lists(|it| it.runners, word);
    if !checks.iter().flat_map(|check| check.split(' ')).any(is_runner) {
        checks.extend(fallbacks.into_iter().flat_map(|commands| commands.checks));
    }
    let build = found.iter().find_map(|commands| commands.build.clone());
    let setup: Vec<_> = found.into_iter().filter_map(|commands| commands.setup).collect();
    let hooks = HOOK_MANAGERS.iter().any(|path| folder.has(path));
    Proposal { checks, build, setup: (!setup.is_empty()).then(|| setup.join(" && ")), hooks }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Files<'a>(&'a [(&'a str, &'a str)]);

    impl Folder for Files<'_> {
        fn has(&self, path: &str) -> bool {
            self.0.iter().any(|(name, _)| wildmatch::WildMatch::new(path).matches(name))
        }

        fn has_program(&self, name: &str) -> bool {
            self.has(&format!("/bin/{name}"))
        }

        fn text(&self, path: &str) -> String {
            let found = self.0.iter().find(|(name, _)| wildmatch::WildMatch::new(path).matches(name));
            found.map(|(_, text)| text.to_string()).unwrap_or_default()
        }
    }

    #[test]
    fn each_kind_of_project_gets_its_own_commands() {
        let package =
            ("package.json", r#"{"scripts": {"test": "jest", "lint": "x"}, "devDependencies": {"jest": "1"}}"#);
        let watching = r#"{"scripts": {"test": "jest --watch", "test:ci": "npm run lint && jest", "lint": "x"}}"#;
        let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        let cases: &[(&[_], &str, &str)] = &[
            (&[package, ("package-lock.json", "")], "npm run lint; npm test", "npm ci"),
            (&[package], "npm run lint; npm test", "npm install --no-package-lock"),
            (&[package, ("pnpm-lock.yaml", "")], "pnpm run lint; pnpm test", "pnpm install --frozen-lockfile"),
            (&[package, ("yarn.lock", "")], "yarn run lint; yarn test", "yarn install --frozen-lockfile"),
            (
                &[package, ("yarn.lock", ""), (".yarnrc.yml", "")],
                "yarn run lint; yarn test",
                "yarn install --immutable",
            ),
            (&[("package.json", watching)], "npm run test:ci", ""),
            (&[("package.json", placeholder), ("Makefile", ".PHONY: test\nall check: x\n")], "make check", ""),
            (&[("Cargo.toml", "[workspace]"), ("Makefile", "test:\n")], "cargo test --workspace", ""),
            (&[("Cargo.toml", "[package]"), ("go.mod", "")], "cargo test; go test ./...", ""),
            (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], "uv run python -m pytest", "uv sync --frozen"),
            (&[("tests/test_a.py", "def test_a(): pass"), (".venv/bin/python", "")], ".venv/bin/python -m pytest", ""),
            (&[("tests/test_a.py", "import unittest")], "python3 -m unittest discover -s tests", ""),
            (&[("tox.ini", "[testenv]\ndeps = pytest"), ("/bin/tox", ""), ("Makefile", "test:\n")], "tox -e py", ""),
            (&[("tox.ini", "[testenv]\ndeps = pytest")], "python3 -m pytest", ""),
            (&[("test_a.py", "import unittest")], "python3 -m unittest", ""),
            (&[("manage.py", ""), ("poetry.lock", "")], "poetry run python manage.py test", "poetry install"),
            (
                &[("CMakeLists.txt", "include (CTest)"), (".gitignore", "/build*/\n"), ("Makefile", "test:\n")],
                "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure",
                "",
            ),
            (&[("requirements.txt", ""), ("Makefile", "test := 1\n")], "", ""),
        ];
        for (files, checks, setup) in cases {
            let file = propose(&Files(files));
            assert_eq!((&*file.checks.join("; "), &*file.setup.unwrap_or_default()), (*checks, *setup));
            assert!(!file.hooks);
        }
        assert!(propose(&Files(&[(".pre-commit-config.yaml", "")])).hooks);
    }
}
