//! Where Python finds code, and where its tools write.

use crate::ecosystems::ecosystem::{Caches, Relocated, value_of};
use agents_base::Result;
use agents_host::shell::Variables;
use agents_host::{files, paths, process};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const ASKING: Duration = Duration::from_secs(30);

/// Turns editable installs to the copy.
pub fn prepare_copy(copy: &Relocated) -> Result<()> {
    let from: Vec<_> = copy.from.iter().map(|path| path.to_string_lossy()).collect();
    let places = serde_json::to_string(&(from, copy.to.to_string_lossy())).expect("plain data");
    let script = include_str!("sitecustomize.py").replace("PLACES", &places);
    files::write_scratch(&copy.scratch.join("python/sitecustomize.py"), script)
}

pub fn copy_variables(copy: &Relocated, variables: &mut Variables) {
    let mut path = copy.scratch.join("python").into_os_string();
    if let Some(users) = value_of(variables, "PYTHONPATH") {
        path.extend([":".as_ref(), users.as_os_str()]);
    }
    variables.push(("PYTHONPATH".into(), path));
    // Bytecode that outlives a tree is taken for the next one's, if the size and the second are the same.
    variables.push(("PYTHONPYCACHEPREFIX".into(), "".into()));
    match copy.environment {
        Some(environment) => variables.push(("VIRTUAL_ENV".into(), environment.into())),
        // Poetry would leave one in the user's cache for each copy.
        None => variables.push(("POETRY_VIRTUALENVS_IN_PROJECT".into(), "true".into())),
    }
}

/// The one that is active, or else the one that Poetry keeps for the project, under a name made of its path.
pub fn environment(project: &Path) -> Option<PathBuf> {
    let of_poetry = || {
        let has_own = project.join(".venv").exists();
        let mut poetry = Some(Command::new("poetry")).filter(|_| project.join("poetry.lock").exists() && !has_own)?;
        let path = process::text_within(poetry.args(["env", "info", "--path"]).current_dir(project), ASKING, 4096);
        Some(path.ok()?.trim().into())
    };
    let named =
        ["UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"].into_iter().filter_map(paths::from_env).find(|it| it.is_absolute());
    named.or_else(of_poetry).filter(|folder| folder.join("pyvenv.cfg").is_file())
}

/// An editable install has its record beside these files, and makes them all anew whenever the project changes.
pub fn is_own_install(file: &Path) -> bool {
    let environment = file.ancestors().find(|folder| folder.join("pyvenv.cfg").is_file());
    let libraries = environment.map(|folder| libraries(&folder.join("bin"))).unwrap_or_default();
    let installs = libraries.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    let text = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let lists_it = |install: PathBuf| {
        let named = |line: &str| paths::resolved(&install.with_file_name(line.split(',').next().unwrap_or_default()));
        text(install.join("direct_url.json")).contains("editable")
            && text(install.join("RECORD")).lines().any(|line| named(line) == file)
    };
    installs
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|end| end == "dist-info"))
        .any(lists_it)
}

pub fn libraries(programs: &Path) -> Vec<PathBuf> {
    let libraries = programs.with_file_name("lib").read_dir().into_iter().flatten().flatten();
    let ours = libraries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"));
    ours.map(|entry| entry.path().join("site-packages")).collect()
}

pub fn cache_variables(caches: &Caches) -> Vec<(&'static str, PathBuf)> {
    let mut variables = vec![
        ("RUFF_CACHE_DIR", caches.cache.join("ruff")),
        ("MYPY_CACHE_DIR", caches.cache.join("mypy")),
        ("COVERAGE_FILE", caches.cache.join("coverage")),
        ("PYTHONDONTWRITEBYTECODE", "1".into()),
    ];
    // A copy can take pytest's cache itself, and with `-p no:cacheprovider -W error` this option is a crash.
    if !caches.in_copy {
        let options = std::env::var("PYTEST_ADDOPTS").unwrap_or_default();
        variables.push(("PYTEST_ADDOPTS", format!("{options} -o cache_dir={}/pytest", caches.tmp.display()).into()));
    }
    variables
}
