//! What a file is for, by its path.

use crate::ecosystems::{ALL, Ecosystem, Words, fits, lists};
use agents_base::{Error, Result, text};
use globset::{GlobBuilder, GlobMatcher};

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

// The names that any project may use. Each ecosystem adds its own.
#[rustfmt::skip]
const TEST_FOLDERS: Words = &[
    "test", "tests", "unittests", "unit_tests", "unit-tests", "integration_tests", "integration-tests", "testsuite",
    "testdata", "test_data", "test-data", "test-fixtures", "test_fixtures", "e2e",
];
const TOP_TEST_FOLDERS: Words = &["spec", "specs", "testing"];
#[rustfmt::skip]
const TEST_FILES: Words = &[
    "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*", "*.snap", "*.snapshot", "*.feature", "test.*",
    "tests.*", "*_unittest.*",
];
const SET_UP_FILES: Words = &[".env.test"];
const DEPENDENCY_FILES: Words = &["*.lock"];
#[rustfmt::skip]
const INERT_FILES: Words = &[
    "*.md", "*.mdx", "*.rst", "*.adoc", "readme", "readme.txt", "licen?e", "licen?e.txt", "licen?e-*", "copying",
    "notice", "authors", "changelog", "changes", "changes.txt", "news", "codeowners", "citation.cff", ".gitignore",
    ".gitattributes", ".editorconfig", ".mailmap", ".git-blame-ignore-revs", ".worktreeinclude", ".travis.yml",
    ".gitlab-ci.yml", ".readthedocs.y*ml", ".pre-commit-config.yaml", "*codecov.yml", ".release-please-*",
    "release-please-*", ".commitlintrc*",
];
#[rustfmt::skip]
const INERT_FOLDERS: &[&str] = &[
    "docs", "doc", ".github", ".circleci", ".vscode", ".idea", ".changeset", "changelog.d", "newsfragments",
    "benches", "benchmarks", "examples", "fuzz",
];

/// `within` is the project's folder in its repository, empty or ending in a slash. `patterns` are the user's own.
pub fn purpose(path: &str, within: &str, patterns: &[Pattern]) -> Purpose {
    let own = path.strip_prefix(within).unwrap_or(path);
    let lower = own.to_lowercase();
    let mut folders: Vec<_> = lower.split('/').collect();
    let name = folders.pop().unwrap_or_default();
    let top = folders.first().copied();
    let is_in = |name: &str, general: Words, list: fn(&Ecosystem) -> Words| {
        general.iter().any(|pattern| fits(pattern, name)) || lists(list, name)
    };
    let is_document = [".md", ".rst"].iter().any(|end| name.ends_with(end));
    let in_tests = folders.iter().any(|folder| is_in(folder, TEST_FOLDERS, |it| it.test_folders))
        || (top.is_some_and(|top| is_in(top, TOP_TEST_FOLDERS, |it| it.top_test_folders)) && !is_document);

    if is_in(name, SET_UP_FILES, |it| it.set_up_files) || ALL.iter().any(|it| (it.is_set_up)(&lower)) {
        Purpose::SetUp
    } else if patterns.iter().rfind(|pattern| pattern.matches(own)).is_some_and(|last| !last.is_negated) {
        Purpose::Test
    } else if top == Some(".github") || name.starts_with("readme.") {
        Purpose::Inert
    } else if is_in(name, DEPENDENCY_FILES, |it| it.dependency_files) && (!in_tests || name.ends_with(".txt")) {
        Purpose::Dependencies
    } else if in_tests
        || (is_in(name, TEST_FILES, |it| it.test_files) && !is_document)
        || ALL.iter().any(|it| (it.is_test)(own))
    {
        Purpose::Test
    } else if is_in(name, INERT_FILES, |it| it.inert_files) || top.is_some_and(|top| INERT_FOLDERS.contains(&top)) {
        Purpose::Inert
    } else {
        Purpose::Code
    }
}

/// As in `.gitignore`: one with no inner slash matches at any depth, and a folder stands for all that is in it.
pub struct Pattern {
    glob: GlobMatcher,
    is_negated: bool,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let plain = pattern.strip_prefix('!').unwrap_or(pattern).trim_end_matches('/');
        let parts = plain.split('/').filter(|part| !part.is_empty() && *part != ".");
        let whole: Vec<_> = (!plain.contains('/')).then_some("**").into_iter().chain(parts).collect();
        let glob = GlobBuilder::new(&whole.join("/")).literal_separator(true).build().map_err(|cause| {
            let message = format!("The test path {:?} cannot be read: {}.", text::head(pattern, 100), cause.kind());
            Error::refused("invalid_test_path", message, "Write it as in .gitignore, such as checks/ or '*.golden'.")
        })?;
        Ok(Self { glob: glob.compile_matcher(), is_negated: pattern.starts_with('!') })
    }

    fn matches(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([path]).any(|path| self.glob.is_match(path))
    }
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
            ("*.[jt]s", "a/b.ts", "a/b.rs"),
        ] {
            let read = Pattern::new(pattern).unwrap();
            assert!(read.matches(yes) && !read.matches(no), "{pattern}");
        }
        let patterns = ["qa/", "!qa/app.sh"].map(|pattern| Pattern::new(pattern).unwrap());
        assert_eq!(["qa/a.sh", "qa/app.sh"].map(|path| purpose(path, "", &patterns)), [Purpose::Test, Purpose::Code]);
        assert!(Pattern::new("*.[jt").err().unwrap().message.contains("unclosed character class"));
    }
}
