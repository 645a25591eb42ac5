//! What `init` proposes for a project, from the files at its top.

use serde_json::Value;

/// A project's top folder. The last name of a path may hold a `*`, and then means the first file that fits.
pub trait Folder {
    fn has(&self, path: &str) -> bool;
    /// Empty if there is no such file.
    fn text(&self, path: &str) -> String;
}

/// Files that ask for commit hooks, which this clone may not have installed yet.
const HOOK_MANAGERS: &[&str] =
    &[".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook.yaml", ".githooks"];

#[derive(Default)]
struct Commands {
    checks: Vec<String>,
    setup: Option<String>,
}

pub struct Proposal {
    pub checks: Vec<String>,
    pub setup: Option<String>,
    /// Whether the project asks for commit hooks.
    pub hooks: bool,
}

pub fn propose(folder: &impl Folder) -> Proposal {
    let found: Vec<_> = [node(folder), cargo(folder), python(folder), go(folder)].into_iter().flatten().collect();
    let mut checks: Vec<_> = found.iter().flat_map(|commands| commands.checks.clone()).collect();
    // Beside a language's own runner, a target of make's most often calls that very runner.
    if !checks.iter().any(|check| check.contains("test")) {
        checks.extend(make(folder));
    }
    let setup: Vec<_> = found.into_iter().filter_map(|commands| commands.setup).collect();
    let hooks = HOOK_MANAGERS.iter().any(|path| folder.has(path));
    Proposal { checks, setup: (!setup.is_empty()).then(|| setup.join(" && ")), hooks }
}

fn node(folder: &impl Folder) -> Option<Commands> {
    let package: Value = serde_json::from_str(&folder.text("package.json")).ok()?;
    let declared = package["packageManager"].as_str().unwrap_or_default();
    let uses = |name: &str, lock: &str| declared.starts_with(name) || (declared.is_empty() && folder.has(lock));
    let is_old_yarn = declared.starts_with("yarn@1.") || (declared.is_empty() && !folder.has(".yarnrc.yml"));
    let (manager, install) = match () {
        () if uses("pnpm", "pnpm-lock.yaml") => ("pnpm", "pnpm install --frozen-lockfile"),
        () if uses("yarn", "yarn.lock") && is_old_yarn => ("yarn", "yarn install --frozen-lockfile"),
        () if uses("yarn", "yarn.lock") => ("yarn", "yarn install --immutable"),
        () if folder.has("package-lock.json") || folder.has("npm-shrinkwrap.json") => ("npm", "npm ci"),
        () => ("npm", "npm install --no-package-lock"),
    };
    let script = |name: &str| package["scripts"][name].as_str();
    // npm's placeholder always fails, and a watcher never ends.
    let can_pass = |name: &&str| {
        let watches = |word: &str| matches!(word, "--watch" | "--watchAll" | "watch");
        script(name).is_some_and(|text| !text.contains("no test specified") && !text.split(' ').any(watches))
    };
    let test = ["test", "test:ci", "test:unit"].into_iter().find(can_pass);
    let in_test = |name: &str| test.into_iter().chain(["pretest"]).filter_map(script).any(|text| text.contains(name));
    let others = ["lint", "typecheck", "type-check"].into_iter().filter(can_pass).filter(|name| !in_test(name));
    let command = |name| if name == "test" { format!("{manager} test") } else { format!("{manager} run {name}") };
    let needs_packages = ["dependencies", "devDependencies", "workspaces"]
        .iter()
        .any(|key| package[key].is_array() || package[key].as_object().is_some_and(|listed| !listed.is_empty()));
    let setup = (needs_packages || folder.has("pnpm-workspace.yaml")).then(|| install.into());
    Some(Commands { checks: others.chain(test).map(command).collect(), setup })
}

fn cargo(folder: &impl Folder) -> Option<Commands> {
    let is_workspace = folder.text("Cargo.toml").lines().any(|line| line.trim().starts_with("[workspace"));
    let check = if is_workspace { "cargo test --workspace" } else { "cargo test" };
    folder.has("Cargo.toml").then(|| Commands { checks: vec![check.into()], setup: None })
}

fn go(folder: &impl Folder) -> Option<Commands> {
    folder.has("go.mod").then(|| Commands { checks: vec!["go test ./...".into()], setup: None })
}

fn python(folder: &impl Folder) -> Option<Commands> {
    let manifests = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    let of_pytest = ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|path| folder.has(path));
    let tests = ["tests", "test"].into_iter().find(|name| folder.has(&format!("{name}/test*.py")));
    let has_tests = tests.is_some() || folder.has("test*.py");
    if !(of_pytest || has_tests || folder.has("manage.py") || manifests.iter().any(|path| folder.has(path))) {
        return None;
    }
    let (python, setup) = match () {
        () if folder.has("uv.lock") => ("uv run python", Some("uv sync --frozen")),
        () if folder.has("poetry.lock") => ("poetry run python", Some("poetry install")),
        () if folder.has(".venv/bin/python") => (".venv/bin/python", None),
        () => ("python3", None),
    };
    let is_named = manifests.iter().any(|path| folder.text(path).contains("pytest"));
    // unittest would find none of a file's bare test functions, and pass.
    let sample = tests.map_or("test*.py".into(), |name| format!("{name}/test*.py"));
    let has_bare_tests = folder.text(&sample).lines().any(|line| line.starts_with("def test"));
    let runner = match tests {
        _ if of_pytest || is_named || has_bare_tests => Some("-m pytest".into()),
        _ if folder.has("manage.py") => Some("manage.py test".into()),
        Some(name) if !folder.has(&format!("{name}/__init__.py")) => Some(format!("-m unittest discover -s {name}")),
        _ => has_tests.then(|| "-m unittest".to_owned()),
    };
    let checks = runner.iter().map(|runner| format!("{python} {runner}")).collect();
    Some(Commands { checks, setup: setup.map(Into::into) })
}

fn make(folder: &impl Folder) -> Option<String> {
    let rules = ["GNUmakefile", "makefile", "Makefile"].map(|name| folder.text(name)).join("\n");
    let has = |target: &&str| {
        let mut heads = rules.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|it| it.split_once(':'));
        heads.any(|(names, rest)| !rest.starts_with('=') && names.split_whitespace().any(|name| name == *target))
    };
    ["test", "check", "tests"].into_iter().find(has).map(|target| format!("make {target}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Files<'a>(&'a [(&'a str, &'a str)]);

    impl Folder for Files<'_> {
        fn has(&self, path: &str) -> bool {
            self.0.iter().any(|(name, _)| wildmatch::WildMatch::new(path).matches(name))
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
            (&[("test_a.py", "import unittest")], "python3 -m unittest", ""),
            (&[("manage.py", ""), ("poetry.lock", "")], "poetry run python manage.py test", "poetry install"),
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
