//! `pyproject.toml` and `setup.cfg`.

use crate::ecosystems::ecosystem::{Manifest, Parts, Rest, Words};
use crate::ecosystems::keyed::{Blocks, cross_keys, pick, table, without_bom};
use crate::ecosystems::printed::starts;

#[rustfmt::skip]
const SET_UP: Words = &[
    "tool.pytest", "tool.coverage", "tool.tox", "tool.poe", "tool.hatch.envs", "tool.mypy", "tool.pyright", "tool.ty",
    "tool.ruff", "tool.pylint", "tool.black", "tool.isort", "tool.flake8",
];
const DEPENDENCIES: Words = &["project.dependencies", "tool.poetry.dependencies"];
const TOOLS: Words = &["project.optional-dependencies", "dependency-groups", "tool.poetry.group", "tool.uv"];

pub const PYPROJECT: Manifest = Manifest {
    names: &["pyproject.toml"],
    empty: "",
    parts: |text, _| {
        let table = table(text)?;
        Some(Parts {
            set_up: pick(&table, SET_UP),
            dependencies: pick(&table, DEPENDENCIES),
            tools: pick(&table, TOOLS),
        })
    },
    cross: |code, tests, _| cross_keys(code, &table(tests)?, SET_UP),
    rest: Rest::Installed,
};

pub const SETUP_CFG: Manifest = Manifest {
    names: &["setup.cfg"],
    empty: "",
    parts: |text, _| Some(Parts { set_up: sections(text).set_up(&is_set_up), ..Parts::default() }),
    cross: |code, tests, _| Some(sections(code).cross(sections(tests), &is_set_up)),
    rest: Rest::Installed,
};

fn is_set_up(section: &str) -> bool {
    starts(section, &["tool:pytest", "pytest", "coverage:", "tox:", "testenv", "mypy", "flake8", "pylint", "isort"])
}

fn sections(text: &str) -> Blocks<'_> {
    let text = without_bom(text);
    let names = ini_core::Parser::new(text).filter_map(|item| match item {
        ini_core::Item::Section(name) => Some(name),
        // Python allows anything after the closing bracket, and this parser nothing.
        ini_core::Item::Error(line) => Some(line.strip_prefix('[')?.split_once(']')?.0),
        _ => None,
    });
    // Each name is a slice of the text, just after its opening bracket.
    Blocks::at(text, names.map(|name| (name, name.as_ptr().addr() - text.as_ptr().addr() - 1)).collect())
}
