//! What `init` proposes.

use crate::ecosystems::ecosystem::{Commands, Folder};

/// Each with its lock file, and the command with which it installs.
const MANAGERS: [(&str, &str, &str); 2] =
    [("uv", "uv.lock", "uv sync --frozen"), ("poetry", "poetry.lock", "poetry install")];

pub fn propose(folder: &dyn Folder) -> Option<Commands> {
    let manifests = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    let of_pytest = ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|path| folder.has(path));
    let tests = ["tests", "test"].into_iter().find(|name| folder.has(&format!("{name}/test*.py")));
    let has_tests = tests.is_some() || folder.has("test*.py");
    if !(of_pytest || has_tests || folder.has("manage.py") || manifests.iter().any(|path| folder.has(path))) {
        return None;
    }
    let managed = MANAGERS.iter().find(|(_, lock, _)| folder.has(lock));
    let own = [".venv/bin/python", "venv/bin/python"].into_iter().find(|python| folder.has(python));
    let setup = managed.map(|(.., install)| install.to_string());
    let python = match (managed.filter(|(manager, ..)| folder.has_program(manager)), own) {
        (Some((manager, ..)), _) => format!("{manager} run python"),
        (None, Some(python)) => python.into(),
        _ if super::tox::is_used(folder) => {
            return Some(Commands { checks: vec!["tox -e py".into()], ..Commands::default() });
        }
        _ => "python3".into(),
    };
    let is_named = manifests.iter().any(|path| folder.text(path).contains("pytest"));
    // unittest would find none of a file's bare test functions, and pass.
    let sample = tests.map_or("test*.py".into(), |name| format!("{name}/test*.py"));
    let has_bare_tests = folder.text(&sample).lines().any(|line| line.starts_with("def test"));
    let runner = match tests {
        _ if of_pytest || is_named || has_bare_tests => Some(format!("-m pytest{}", to_the_end(folder))),
        _ if folder.has("manage.py") => Some("manage.py test".into()),
        Some(name) if !folder.has(&format!("{name}/__init__.py")) => Some(format!("-m unittest discover -s {name}")),
        _ => has_tests.then(|| "-m unittest".to_owned()),
    };
    let checks = runner.iter().map(|runner| format!("{python} {runner}")).collect();
    Some(Commands { checks, setup, build: None, is_fallback: false })
}

/// The flag that undoes a setting by which pytest stops early, since an old failure must not hide a new one.
fn to_the_end(folder: &dyn Folder) -> &'static str {
    let settings = ["pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"].map(|it| folder.text(it));
    let options = settings.iter().filter_map(|text| text.split_once("addopts")).map(|(_, rest)| rest);
    let mut words = options.flat_map(|rest| rest.split(|letter: char| !letter.is_alphanumeric() && letter != '-'));
    // As in `-x` and `-svx`. In `-rx` the letter is a value.
    let has_x = |word: &str| {
        word.strip_prefix('-').is_some_and(|it| it.trim_start_matches(['q', 'v', 's', 'l']).starts_with('x'))
    };
    if words.any(|word| has_x(word) || ["--exitfirst", "--maxfail"].contains(&word)) { " --maxfail=0" } else { "" }
}
