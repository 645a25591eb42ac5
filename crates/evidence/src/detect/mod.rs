//! What `init` proposes for a project, from the files at its top.

mod workflows;

pub use crate::ecosystems::Folder;
use crate::ecosystems::{ALL, lists};
pub use workflows::{Offer, UNRECOGNISED, offers};

/// Files that ask for commit hooks, which this clone may not have installed yet.
const HOOK_MANAGERS: &[&str] =
    &[".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook.yaml", ".githooks"];

pub struct Proposal {
    pub checks: Vec<String>,
    pub setup: Option<String>,
    /// The programs that the project installs with, and that are not here.
    pub missing: Vec<String>,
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
    let program = |setup: &String| setup.split(' ').next().unwrap_or_default().to_owned();
    let (setup, lacking): (Vec<_>, Vec<_>) =
        found.into_iter().filter_map(|commands| commands.setup).partition(|setup| folder.has_program(&program(setup)));
    let missing = lacking.iter().map(program).collect();
    let hooks = HOOK_MANAGERS.iter().any(|path| folder.has(path));
    Proposal { checks, missing, build, setup: (!setup.is_empty()).then(|| setup.join(" && ")), hooks }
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
            !self.has(&format!("no {name}"))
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
        let bailing = r#"{"scripts": {"test": "tsc && mocha --bail"}}"#;
        let recursive = r#"{"scripts": {"test": "pnpm -r test"}}"#;
        let prepared = r#"{"scripts": {"pretest": "tsc", "test": "pnpm -r test"}}"#;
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
            (&[("Cargo.toml", "[workspace]"), ("Makefile", "test:\n")], "cargo test --workspace --no-fail-fast", ""),
            (&[("Cargo.toml", "[package]"), ("go.mod", "")], "cargo test --no-fail-fast; go test ./...", ""),
            (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], "uv run python -m pytest", "uv sync --frozen"),
            (&[("tests/test_a.py", "def test_a(): pass"), (".venv/bin/python", "")], ".venv/bin/python -m pytest", ""),
            (&[("tests/test_a.py", "import unittest")], "python3 -m unittest discover -s tests", ""),
            (&[("tox.ini", "[testenv]\ndeps = pytest"), ("Makefile", "test:\n")], "tox -e py", ""),
            (&[("tox.ini", "[testenv]\ndeps = pytest"), ("no tox", "")], "python3 -m pytest", ""),
            (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", ""), ("no uv", "")], "python3 -m pytest", ""),
            (&[("pytest.ini", "[pytest]\naddopts = -ra -x")], "python3 -m pytest --maxfail=0", ""),
            (&[package, ("bun.lock", "")], "bun run lint; bun run test", "bun install --frozen-lockfile"),
            (&[("package.json", "{}"), ("bun.lockb", "")], "bun test", ""),
            (&[("package.json", bailing), ("yarn.lock", ""), ("no yarn", "")], "npm test -- --no-bail", ""),
            (&[("package.json", recursive), ("pnpm-lock.yaml", "")], "pnpm --no-bail -r test", ""),
            (&[("package.json", prepared), ("pnpm-lock.yaml", "")], "pnpm test", ""),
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
        assert_eq!(propose(&Files(&[("setup.py", ""), ("uv.lock", ""), ("no uv", "")])).missing, ["uv"]);
        assert!(propose(&Files(&[(".pre-commit-config.yaml", "")])).hooks);
    }
}
