//! Python.

mod dialect;
mod manifests;
mod output;
mod places;
mod proposal;
mod source;
mod tox;

use super::ecosystem::{BuildOutput, Dependencies, Ecosystem, Words, ends_in, has_flag};

#[rustfmt::skip]
const SET_UP_FILES: Words = &[
    "conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml", "noxfile.py",
    ".coveragerc", "sitecustomize.py", "usercustomize.py",
];

pub const PYTHON: Ecosystem = Ecosystem {
    test_files: &["test_*.py"],
    set_up_files: SET_UP_FILES,
    is_set_up: shadows_runner,
    dependency_files: &["*requirements*.txt", "requirements*.in", "constraints*.txt", "pipfile", "environment.yml"],
    reach,
    installing_files: &["setup.py"],
    inert_files: &["manifest.in", ".flake8", "*ruff.toml", "*.pyi"],
    manifests: &[manifests::PYPROJECT, manifests::SETUP_CFG],
    grammar: |path| path.ends_with(".py").then(|| tree_sitter_python::LANGUAGE.into()),
    tests: source::tests,
    dialect: Some(&dialect::DIALECT),
    linter_files: &["*mypy.ini", ".flake8", "*ruff.toml", "*pylintrc", "pyrightconfig.json", ".isort.cfg"],
    tool_caches: &["$UV_CACHE_DIR", "$PIP_CACHE_DIR", "uv", "pip", "pypoetry/cache", "pypoetry/artifacts"],
    runners: &["pytest", "unittest", "tox", "nox"],
    linters: &["ruff", "flake8", "pylint", "mypy", "pyright", "black", "isort"],
    interpreters: &["python"],
    prefixes: &["uv", "poetry"],
    reporters: &["coverage"],
    fails_fast: |words, _| has_flag(words, &["unittest"]) && has_flag(words, &["-f", "-vf", "-fv"]),
    listeners: || vec![Box::<output::Runners>::default()],
    sign: output::sign,
    propose: proposal::propose,
    check_variables: tox::for_checks,
    cache_variables: places::cache_variables,
    dependency_folders: &[".venv", "venv", "__pypackages__"],
    metadata_folders: &["*.egg-info"],
    environment_marks: &["pyvenv.cfg"],
    install_records: &["RECORD"],
    scratch_names: &["__pycache__"],
    libraries: places::libraries,
    script_folders: &["bin"],
    // Poetry removes the files that an earlier install's record names, by their absolute paths.
    placed_files: &["RECORD", "*.pth", "*.egg-link", "__editable__*"],
    build_output: Some(BuildOutput { is_at: tox::is_environments, is_reusable: tox::is_reusable }),
    copy_variables: places::copy_variables,
    prepare_copy: places::prepare_copy,
    unloadable: |path| {
        ends_in(path, &["py", "pyx"]).then_some("raise ImportError(\"made unloadable, as a control\")\n")
    },
    type_checkers: &["mypy", "pyright"],
    is_own_install: places::is_own_install,
    home_folders: &[
        ".cache/pip",
        ".cache/uv",
        ".cache/pre-commit",
        ".cache/pypoetry/cache",
        ".cache/pypoetry/artifacts",
    ],
    environment: places::environment,
    environment_variables: &["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"],
    ..Ecosystem::NONE
};

/// At a project's top, a module is found before the runner of the same name.
fn shadows_runner(path: &str) -> bool {
    let top = path.split_once('/').map_or(path.trim_end_matches(".py"), |(top, _)| top);
    ["pytest", "_pytest", "unittest"].contains(&top)
}

fn reach(path: &str) -> Option<Dependencies> {
    let is_products = path.ends_with("requirements.txt") && !path.contains("dev") && !path.contains("test");
    is_products.then_some(Dependencies::Product)
}
