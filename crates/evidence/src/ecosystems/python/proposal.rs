//! What `init` proposes.

use crate::ecosystems::ecosystem::{Commands, Folder};

pub fn propose(folder: &dyn Folder) -> Option<Commands> {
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
        () if super::tox::is_used(folder) => {
            return Some(Commands { checks: vec!["tox -e py".into()], ..Commands::default() });
        }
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
    Some(Commands { checks, setup: setup.map(Into::into), build: None, is_fallback: false })
}
