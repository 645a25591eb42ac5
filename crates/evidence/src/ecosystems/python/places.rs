//! Where Python finds code, and where its tools write.

use crate::ecosystems::ecosystem::{Caches, Relocated, value_of};
use agents_base::Result;
use agents_host::files;
use agents_host::shell::Variables;
use std::path::{Path, PathBuf};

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
}

pub fn libraries(programs: &Path) -> Vec<PathBuf> {
    let libraries = programs.with_file_name("lib").read_dir().into_iter().flatten().flatten();
    let ours = libraries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"));
    ours.map(|entry| entry.path().join("site-packages")).collect()
}

pub fn cache_variables(caches: &Caches) -> Vec<(&'static str, PathBuf)> {
    let options = std::env::var("PYTEST_ADDOPTS").unwrap_or_default();
    vec![
        ("RUFF_CACHE_DIR", caches.cache.join("ruff")),
        ("MYPY_CACHE_DIR", caches.cache.join("mypy")),
        ("COVERAGE_FILE", caches.cache.join("coverage")),
        ("PYTHONDONTWRITEBYTECODE", "1".into()),
        ("PYTEST_ADDOPTS", format!("{options} -o cache_dir={}/pytest", caches.tmp.display()).into()),
    ]
}
