//! JavaScript and TypeScript.

mod ava;
mod bail;
mod bun;
mod dialect;
mod mocha;
mod output;
mod package;
mod proposal;
mod source;
mod uvu;
mod workspaces;

use super::ecosystem::{Caches, Ecosystem, Launcher, SharedSettings, UnsureEnd, Words};
use crate::tally::Sign;
use agents_host::paths;
pub use source::is_source;
use std::path::PathBuf;

#[rustfmt::skip]
const TEST_FOLDERS: Words = &[
    "__tests__", "__test__", "__fixtures__", "__snapshots__", "__mocks__", "tap-snapshots", "cypress",
];
#[rustfmt::skip]
const SET_UP_FILES: Words = &[
    "jest.config.*", "jest.setup.*", "jest-setup.*", "jest.*.config.*", "vitest.*", "setuptests.*", "test-setup.*",
    ".mocharc*", "mocha.opts", ".taprc", ".nycrc*", "nyc.config.*", ".c8rc*", "ava.config.*", "karma.conf.*",
    "playwright.config.*", "cypress.config.*", "jasmine.json", "node.config.json", ".npmrc",
    "pnpm-workspace.yaml", "lerna.json",
];
#[rustfmt::skip]
const INERT_FILES: Words = &[
    ".npmignore", ".eslintrc*", "eslint.config.*", ".eslintignore", ".prettier*", "biome.json",
];
const LAUNCHERS: Words = &["npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "turbo"];

pub const JAVASCRIPT: Ecosystem = Ecosystem {
    test_folders: TEST_FOLDERS,
    test_files: &["*.test-d.ts", "test-*js", "*-test.*js", "test-*.ts", "*-test.ts", "test_*js"],
    set_up_files: SET_UP_FILES,
    // Vite's settings are Vitest's too, if they have a `test` key.
    shared_settings: Some(SharedSettings { names: &["vite.config.*"], is_set_up: |text| text.contains("test:") }),
    dependency_files: &["*.lockb", "*-lock.json", "*-lock.yaml", "npm-shrinkwrap.json"],
    installing_files: &["*.patch"],
    inert_files: INERT_FILES,
    manifests: &[package::PACKAGE_JSON],
    grammar: source::grammar,
    tests: source::tests,
    dialect: Some(&dialect::DIALECT),
    linter_files: &[
        "tsconfig*.json",
        "jsconfig.json",
        ".eslint*",
        "eslint.config.*",
        ".prettier*",
        "biome.json*",
        ".oxlintrc*",
    ],
    tool_caches: &["$npm_config_cache", "~/.npm", "~/.local/share/pnpm/store", "~/.yarn/berry", "node", "pnpm", "yarn"],
    runners: &["jest", "vitest", "mocha", "tap", "ava", "uvu"],
    linters: &["eslint", "tsc", "prettier", "biome", "standard", "xo"],
    interpreters: &["node", "tsx", "bun", "deno"],
    prefixes: &["npx"],
    launcher: Some(Launcher { programs: LAUNCHERS, launches: package::launches }),
    fails_fast: bail::fails_fast,
    listeners: || {
        vec![
            Box::<bun::Bun>::default(),
            Box::<uvu::Uvu>::default(),
            Box::<ava::Ava>::default(),
            Box::<mocha::Mocha>::default(),
            Box::<output::Ticks>::default(),
        ]
    },
    interleaver: Some(|| Box::<workspaces::Workspaces>::default()),
    sign: output::sign,
    separators: &[" > ", " › "],
    propose: proposal::propose,
    unsure_end: Some(UnsureEnd {
        sign: Sign::EndedAtFailure,
        note: "Mocha ended there with tests still to run, as it does with `bail`. The operator can turn that off",
        reaches: |_, path| is_source(path) && (path.contains("test") || path.contains("spec")),
        count: source::count,
    }),
    cache_variables,
    dependency_folders: &["node_modules", "bower_components", "jspm_packages", ".pnpm-store", ".yarn", ".pnp.*"],
    install_records: &[".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"],
    recorded_folders: &["node_modules"],
    hidden_content: &[".pnpm", ".bin"],
    script_folders: &[".bin"],
    unloadable: |path| {
        let is_source = source::grammar(path).is_some() && !path.contains(".d.");
        is_source.then_some("throw new Error(\"made unloadable, as a control\");\n")
    },
    type_checkers: &["tsc", "typecheck", "tsd"],
    home_folders: &[".npm", ".yarn", ".bun"],
    ..Ecosystem::NONE
};

fn cache_variables(caches: &Caches) -> Vec<(&'static str, PathBuf)> {
    let mut variables = vec![("npm_config_cache", caches.cache.join("npm"))];
    // Playwright keeps its browsers in the user's cache, for which the command gets an empty one.
    let browsers =
        paths::from_env("XDG_CACHE_HOME").unwrap_or_else(|| paths::home().join(".cache")).join("ms-playwright");
    if browsers.is_dir() && std::env::var_os("PLAYWRIGHT_BROWSERS_PATH").is_none() {
        variables.push(("PLAYWRIGHT_BROWSERS_PATH", browsers));
    }
    variables
}
