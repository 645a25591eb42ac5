//! What a file is for, by its path.

use wildmatch::WildMatch;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Code,
    Test,
    /// Decides which tests run, and how.
    SetUp,
    /// Says which dependencies to install.
    Dependencies,
    /// Documents and the like, which go with the code but are not a change to it.
    Inert,
}

#[rustfmt::skip]
const TEST_FOLDERS: &[&str] = &[
    "test", "tests", "__tests__", "__test__", "unittests", "unit_tests", "unit-tests", "integration_tests",
    "integration-tests", "testsuite", "testdata", "test_data", "test-data", "test-fixtures", "test_fixtures",
    "__fixtures__", "__snapshots__", "__mocks__", "tap-snapshots", "e2e", "cypress", "androidtest",
];
/// Further down, these may well be a package of the product's.
const TOP_TEST_FOLDERS: &[&str] = &["spec", "specs", "testing", "t"];
#[rustfmt::skip]
const TEST_FILES: &[&str] = &[
    "test_*.py", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*", "*.test-d.ts", "*.snap", "*.snapshot",
    "*.bats", "*.feature", "test.*", "tests.*", "test_*.sh", "test-*.sh", "*-test.sh", "test_*.c", "test_*.cpp",
    "test_*.rb", "test-*js", "*-test.*js", "test-*.ts", "*-test.ts", "test_*js", "*_unittest.*",
];
/// Here the capital letter tells `UserTest` from `Latest`.
const TEST_CLASSES: &[&str] = &["Test", "Tests", "Spec", "IT"];
const CLASS_LANGUAGES: &[&str] = &["java", "kt", "scala", "groovy", "cs", "php", "swift"];
#[rustfmt::skip]
const SET_UP_FILES: &[&str] = &[
    "conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml", "noxfile.py",
    ".coveragerc", "sitecustomize.py", "usercustomize.py", "jest.config.*", "jest.setup.*", "jest-setup.*",
    "jest.*.config.*", "vitest.*", "setuptests.*", "test-setup.*", ".mocharc*", "mocha.opts", ".taprc", ".nycrc*",
    "nyc.config.*", ".c8rc*", "ava.config.*", "karma.conf.*", "playwright.config.*", "cypress.config.*",
    "jasmine.json", "node.config.json", ".npmrc", "nextest.toml", ".rspec", "phpunit.xml*", ".env.test",
];
/// At a project's top, these are found before the runner of the same name.
const RUNNERS: &[&str] = &["pytest", "_pytest", "unittest"];
#[rustfmt::skip]
const DEPENDENCY_FILES: &[&str] = &[
    "*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "npm-shrinkwrap.json", "go.sum", "*requirements*.txt",
    "requirements*.in", "constraints*.txt", "pipfile", "gemfile", "composer.json", "environment.yml",
];
#[rustfmt::skip]
const INERT_FILES: &[&str] = &[
    "*.md", "*.mdx", "*.rst", "*.adoc", "readme", "readme.txt", "licen?e", "licen?e.txt", "licen?e-*", "copying", "notice",
    "authors", "changelog", "changes", "changes.txt", "news", "codeowners", "citation.cff", ".gitignore",
    ".gitattributes", ".editorconfig", ".mailmap", ".git-blame-ignore-revs", ".npmignore", "manifest.in",
    ".worktreeinclude", ".travis.yml", ".gitlab-ci.yml", ".readthedocs.y*ml", ".pre-commit-config.yaml", ".eslintrc*",
    "eslint.config.*", ".eslintignore", ".prettier*", ".flake8", "*ruff.toml", "*clippy.toml", "*rustfmt.toml",
    "biome.json", "*codecov.yml", ".release-please-*", "release-please-*", ".commitlintrc*", "*.pyi",
];
#[rustfmt::skip]
const INERT_FOLDERS: &[&str] = &[
    "docs", "doc", ".github", ".circleci", ".vscode", ".idea", ".changeset", "changelog.d", "newsfragments",
    "benches", "benchmarks", "examples", "fuzz",
];

/// `within` is the project's folder in its repository, empty or ending in a slash. `patterns` are the user's own.
pub fn purpose(path: &str, within: &str, patterns: &[String]) -> Purpose {
    let own = path.strip_prefix(within).unwrap_or(path);
    let lower = own.to_lowercase();
    let mut folders: Vec<_> = lower.split('/').collect();
    let name = folders.pop().unwrap_or_default();
    let is_among = |names: &[&str]| names.iter().any(|pattern| WildMatch::new(pattern).matches(name));
    let top = folders.first().copied();
    let is_document = [".md", ".rst"].iter().any(|end| name.ends_with(end));
    let in_tests = folders.iter().any(|folder| TEST_FOLDERS.contains(folder) || folder.ends_with(".tests"))
        || (top.is_some_and(|top| TOP_TEST_FOLDERS.contains(&top)) && !is_document);
    let shadows_runner = RUNNERS.contains(&top.unwrap_or(name.trim_end_matches(".py")));

    if is_among(SET_UP_FILES) || (folders.last() == Some(&".cargo") && name.starts_with("config")) || shadows_runner {
        Purpose::SetUp
    } else if patterns.iter().any(|pattern| matches(pattern, own)) {
        Purpose::Test
    } else if top == Some(".github") || name.starts_with("readme.") {
        Purpose::Inert
    } else if is_among(DEPENDENCY_FILES) && (!in_tests || name.ends_with(".txt")) {
        Purpose::Dependencies
    } else if in_tests || (is_among(TEST_FILES) && !is_document) || is_test_class(own) {
        Purpose::Test
    } else if is_among(INERT_FILES) || top.is_some_and(|top| INERT_FOLDERS.contains(&top)) {
        Purpose::Inert
    } else {
        Purpose::Code
    }
}

fn is_test_class(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(stem, end)| {
        CLASS_LANGUAGES.contains(&end) && TEST_CLASSES.iter().any(|suffix| stem.ends_with(suffix))
    })
}

/// As in `.gitignore`: a pattern with no inner slash matches at any depth, and a folder stands for all that is in it.
fn matches(pattern: &str, path: &str) -> bool {
    let pattern = pattern.trim_end_matches('/');
    let mut parts: Vec<_> = pattern.split('/').filter(|part| !part.is_empty() && *part != ".").collect();
    if !pattern.contains('/') {
        parts.insert(0, "**");
    }
    let names: Vec<_> = path.split('/').collect();
    // How many of the path's names the parts so far can have used up.
    let mut reached = vec![0];
    for part in parts {
        reached = match (part, reached.first()) {
            ("**", Some(least)) => (*least..names.len()).collect(),
            _ => {
                let fits = |used: &usize| names.get(*used).is_some_and(|name| WildMatch::new(part).matches(name));
                reached.into_iter().filter(fits).map(|used| used + 1).collect()
            }
        };
    }
    !reached.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_path_has_its_purpose() {
        let cases = [
            (Purpose::Test, "tests/a.py test.js a/test_b.py a_test.go src/x.spec.tsx src/a/tests.rs spec/a_helper.rb"),
            (Purpose::Test, "Tests/A.swift src/UserTest.java a/testdata/x.md test/fixtures/yarn.lock test-a.mjs"),
            (Purpose::SetUp, "tests/conftest.py .cargo/config.toml vitest.config.mts pytest.py unittest/__main__.py"),
            (Purpose::Code, "src/latest.py contest.js src/Latest.java numpy/testing/a.py app.txt src/test_runner.rs"),
            (Purpose::Code, "src/spec/parse.rs src/docs/render.py attest.go src/license_check.py"),
            (Purpose::Dependencies, "Cargo.lock web/package-lock.json dev-requirements.txt tests/requirements.txt"),
            (Purpose::Inert, "README.md docs/conf.py .github/workflows/test.yml tests/README.md specs/plan.md LICENSE"),
        ];
        for (expected, paths) in cases {
            paths.split(' ').for_each(|path| assert_eq!(purpose(path, "", &[]), expected, "{path}"));
        }
    }

    #[test]
    fn a_project_inside_a_folder_of_tests_still_has_code() {
        assert_eq!(purpose("tests/tool/main.py", "tests/tool/", &[]), Purpose::Code);
    }

    #[test]
    fn the_users_patterns_read_as_in_gitignore() {
        for (pattern, yes, no) in [
            ("*.golden", "a/b/x.golden", "a/golden"),
            ("checks/", "a/checks/x", "a/checks2/x"),
            ("./qa/*.sh", "qa/x.sh", "a/qa/x.sh"),
            ("qa/**", "qa/a/b", "qa"),
            ("/a/**/b.txt", "a/b.txt", "x/a/b.txt"),
        ] {
            assert!(matches(pattern, yes) && !matches(pattern, no), "{pattern}");
        }
    }
}
