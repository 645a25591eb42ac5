//! Ecosystems of which we know only some names: the JVM, .NET, Ruby, PHP, Perl, C, shell scripts and more.

use super::ecosystem::{Ecosystem, ends_in};
use crate::tally::Sign;

pub const OTHERS: Ecosystem = Ecosystem {
    test_folders: &["androidtest", "*.tests"],
    top_test_folders: &["t"],
    test_files: &["*.bats", "test_*.sh", "test-*.sh", "*-test.sh", "test_*.c", "test_*.cpp", "test_*.rb"],
    is_test: is_test_class,
    set_up_files: &[".rspec", "phpunit.xml*"],
    dependency_files: &["gemfile", "composer.json"],
    installing_files: &["mix.exs"],
    runners: &["rspec", "bats", "phpunit"],
    linters: &["shellcheck", "rubocop"],
    interpreters: &["ruby", "perl", "php", "lua"],
    dependency_folders: &["vendor", ".bundle", "Pods", "deps", "elm-stuff", ".dart_tool", ".terraform"],
    script_folders: &["bin"],
    unloadable,
    sign: |line| line.ends_with("#error made unloadable").then_some(Sign::Aborted),
    install_records: &["installed.json"],
    home_folders: &[".m2", ".gradle", ".nuget", ".dotnet", ".gem", ".bundle", ".hex", ".mix", ".pub-cache"],
    cache_variables: |caches| {
        // The JVM takes no notice of `TMPDIR`.
        let options = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
        vec![("JAVA_TOOL_OPTIONS", format!("{options} -Djava.io.tmpdir=\"{}\"", caches.tmp.display()).trim().into())]
    },
    ..Ecosystem::NONE
};

fn unloadable(path: &str) -> Option<&'static str> {
    #[rustfmt::skip]
    const BY_SYNTAX: &[&str] = &[
        "java", "kt", "scala", "groovy", "cs", "fs", "swift", "rb", "pl", "pm", "lua", "ex", "exs", "erl", "hs", "ml",
        "zig", "dart", "clj", "jl", "sh", "bash",
    ];
    match () {
        () if ends_in(path, &["c", "h", "cc", "cpp", "cxx", "hpp", "hh", "m"]) => Some("#error made unloadable\n"),
        () if ends_in(path, &["php"]) => Some("<?php throw new Error('made unloadable, as a control');\n"),
        () => ends_in(path, BY_SYNTAX).then_some(")( made unloadable, as a control\n"),
    }
}

/// Here the capital letter tells `UserTest` from `Latest`.
fn is_test_class(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(stem, end)| {
        ["java", "kt", "scala", "groovy", "cs", "php", "swift"].contains(&end)
            && ["Test", "Tests", "Spec", "IT"].iter().any(|suffix| stem.ends_with(suffix))
    })
}
