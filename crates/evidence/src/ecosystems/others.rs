//! Ecosystems of which we know only some names: the JVM, .NET, Ruby, PHP, Perl, C, shell scripts and more.

use super::ecosystem::Ecosystem;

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
    ..Ecosystem::NONE
};

/// Here the capital letter tells `UserTest` from `Latest`.
fn is_test_class(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(stem, end)| {
        ["java", "kt", "scala", "groovy", "cs", "php", "swift"].contains(&end)
            && ["Test", "Tests", "Spec", "IT"].iter().any(|suffix| stem.ends_with(suffix))
    })
}
