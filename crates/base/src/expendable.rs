//! Names under which tools keep what they can make again. They say nothing of a file that git tracks.

use std::path::Path;

/// What a package manager fills, and a trial copy needs.
const DEPENDENCY_FOLDERS: &[&str] = &[
    "node_modules",
    "bower_components",
    "jspm_packages",
    ".pnpm-store",
    ".yarn",
    ".venv",
    "venv",
    "__pypackages__",
    "vendor",
    ".bundle",
    "Pods",
    "deps",
    "elm-stuff",
    ".dart_tool",
    ".terraform",
];
const CACHE_FOLDERS: &[&str] = &[
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".eggs",
    ".pytype",
    ".pyre",
    ".ipynb_checkpoints",
    ".benchmarks",
    "htmlcov",
    "coverage",
    ".nyc_output",
    ".tap",
    ".cache",
    ".parcel-cache",
    ".turbo",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".angular",
    ".vite",
    ".astro",
    ".docusaurus",
    ".sass-cache",
    "test-results",
    "playwright-report",
    "target",
    "dist",
    "build",
    "_build",
    "out",
    "obj",
    ".build",
    ".gradle",
    ".zig-cache",
    "zig-out",
    ".stack-work",
    "dist-newstyle",
    "CMakeFiles",
    "DerivedData",
];
const CACHE_FILES: &[&str] = &[
    ".coverage",
    "coverage.xml",
    "coverage.out",
    "lcov.info",
    "junit.xml",
    ".eslintcache",
    ".stylelintcache",
    ".phpunit.result.cache",
    ".rspec_status",
    ".pnp.cjs",
    ".pnp.loader.mjs",
    "package-lock.json",
    "Cargo.lock",
];
const CACHE_EXTENSIONS: &[&str] =
    &["pyc", "pyo", "o", "obj", "class", "tsbuildinfo", "egg-info", "gcda", "gcno", "profraw", "pid", "sock"];

pub fn is_dependency_folder(name: &str) -> bool {
    DEPENDENCY_FOLDERS.contains(&name)
}

/// Whether a tool keeps a hidden folder of this name for itself alone.
pub fn is_tools_own(name: &str) -> bool {
    // Anybody may use `.cache`.
    name.starts_with('.') && name != ".cache" && (is_dependency_folder(name) || CACHE_FOLDERS.contains(&name))
}

/// Whether a tool makes such a file by itself, whenever it finds none.
pub fn is_litter(path: &Path) -> bool {
    let name = file_name(path);
    [".pyc", ".pyo", ".tsbuildinfo"].iter().any(|end| name.ends_with(end))
        || [".coverage", ".eslintcache", ".stylelintcache"].contains(&name)
        || is_editors(path)
}

/// Whether an ignored path is, or lies in, a cache, build output, a dependency folder, a log or an editor's file.
pub fn is_cache(path: &Path) -> bool {
    let is_known = |name: &str| {
        is_dependency_folder(name)
            || CACHE_FOLDERS.contains(&name)
            || CACHE_FILES.contains(&name)
            || name.starts_with(".coverage.")
            || name.rsplit_once('.').is_some_and(|(_, extension)| CACHE_EXTENSIONS.contains(&extension))
    };
    path.iter().filter_map(|name| name.to_str()).any(is_known) || is_log(path) || is_editors(path)
}

/// As [`is_cache`], by the file's own name and not by its folder's.
pub fn is_cache_file(path: &Path) -> bool {
    let name = file_name(path);
    is_cache(name.as_ref()) && !CACHE_FOLDERS.contains(&name) && !is_dependency_folder(name)
}

/// Whether a program is likely to be appending to it.
pub fn is_log(path: &Path) -> bool {
    let name = file_name(path).to_lowercase();
    name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.').ends_with(".log") || name == "nohup.out"
}

/// Whether an editor or a file manager made it for itself.
pub fn is_editors(path: &Path) -> bool {
    let name = file_name(path);
    let is_swap =
        name.starts_with('.') && [".swp", ".swo", ".swn", ".swx", ".kate-swp"].iter().any(|end| name.ends_with(end));
    is_swap
        || name.ends_with('~')
        || name.starts_with(".#")
        || name.starts_with(".~lock.")
        || (name.starts_with('#') && name.ends_with('#'))
        || name.ends_with("___jb_tmp___")
        || name.ends_with("___jb_old___")
        // Vim tests a folder with this name.
        || ["4913", ".DS_Store", "Thumbs.db"].contains(&name)
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_tool_makes_is_a_cache() {
        for path in ["node_modules/a/b.js", "src/__pycache__/m.pyc", "a.egg-info/PKG-INFO", "run.log.1", ".app.py.swp"]
        {
            assert!(is_cache(path.as_ref()), "{path}");
        }
        for path in [".env", "lib/m.py", "data/dump.sql", "conftest.py", "catalog", "build.rs", "notes.swp.md"] {
            assert!(!is_cache(path.as_ref()), "{path}");
        }
    }
}
