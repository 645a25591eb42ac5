//! Go.

mod dialect;
mod flags;
mod output;

use super::ecosystem::{Commands, Dependencies, Ecosystem, Folder, Mark, SourceTest, has_flag};
use crate::syntax::{Node, Parsed, children, walk};

pub const GO: Ecosystem = Ecosystem {
    dependency_files: &["go.sum"],
    // Go fetches each tree's own.
    reach: |path| path.ends_with("go.sum").then_some(Dependencies::Same),
    installing_files: &["go.mod"],
    grammar: |path| path.ends_with(".go").then(|| tree_sitter_go::LANGUAGE.into()),
    tests,
    dialect: Some(&dialect::DIALECT),
    linter_files: &[".golangci.*", "staticcheck.conf"],
    tool_caches: &["$GOCACHE", "go-build"],
    runners: &["gotestsum"],
    linters: &["gofmt", "vet"],
    fails_fast: |words, _| has_flag(words, &["-failfast"]),
    listeners: || vec![Box::<output::GoTest>::default()],
    interleaver: Some(|| Box::new(output::Events)),
    propose,
    cache_variables: |caches| vec![("GOCACHE", caches.cache.join("go"))],
    check_variables: flags::for_checks,
    dependency_folders: &["vendor"],
    install_records: &["modules.txt"],
    unloadable: |path| path.ends_with(".go").then_some("made unloadable, as a control\n"),
    home_folders: &["go"],
    ..Ecosystem::NONE
};

fn propose(folder: &dyn Folder) -> Option<Commands> {
    folder.has("go.mod").then(|| Commands {
        checks: vec!["go test ./...".into()],
        setup: None,
        build: None,
        is_fallback: false,
    })
}

fn tests(parsed: &Parsed) -> Vec<SourceTest> {
    let skips = |node: Node| {
        node.kind() == "selector_expression" && ["Skip", "Skipf", "SkipNow"].contains(&parsed.field(node, "field"))
    };
    let test = |function: Node| {
        let name =
            Some(parsed.field(function, "name")).filter(|name| name.starts_with("Test") && *name != "TestMain")?;
        let mark = if walk(function).any(skips) { Mark::Skipped } else { Mark::None };
        Some(SourceTest { name: name.into(), range: function.byte_range(), mark })
    };
    children(parsed.root()).into_iter().filter(|node| node.kind() == "function_declaration").filter_map(test).collect()
}
