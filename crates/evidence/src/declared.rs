//! The tests that a source file declares. Many runners name only their failures, and then these give the names.

use agents_base::ids::Digest;

#[rustfmt::skip]
const SKIP_MARKS: &[&str] = &[
    "skip(", "skipif(", "skipIf(", "skipUnless(", "skipTest(", "SkipTest", "mark.skip", "unittest.skip", "xfail",
    "expectedFailure", ".Skip(", ".Skipf(", ".SkipNow(", "#[ignore", "xit(", "xtest(", ".todo(", "skip: true",
];
const JAVASCRIPT_CALLS: &[&str] = &["test", "it", "xit", "xtest", "t.test", "tap.test"];

#[derive(Clone, Debug, PartialEq)]
pub struct Declared {
    pub name: String,
    pub path: String,
    /// Of its text without its name, so that one that was only renamed is known again.
    pub body: Digest,
    pub skips: bool,
}

pub fn declared(path: &str, source: &str) -> Vec<Declared> {
    let lines: Vec<_> = source.lines().collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut tests = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let is_attached = |line: &&&str| line.trim_start().starts_with('@') || line.trim_start().starts_with("#[");
        let first = || index - lines[..index].iter().rev().take(32).take_while(is_attached).count();
        let Some(name) = name(path, line.trim_start(), || lines[first()..=index].concat()) else { continue };
        let is_inside = |inner: &&&str| {
            inner.trim().is_empty() || indent(inner) > indent(line) || inner.trim_start().starts_with(')')
        };
        let last = index + lines[index + 1..].iter().take_while(is_inside).count();
        let text: String = lines[first()..=last].iter().flat_map(|line| line.split_whitespace()).collect();
        let is_mark = |mark: &&str| {
            let mark = mark.replace(' ', "");
            // `exit(` ends in `xit(`.
            if mark.starts_with("xit") || mark.starts_with("xtest") {
                text.starts_with(&mark)
            } else {
                text.contains(&mark)
            }
        };
        let body = Digest::of(text.replacen(&name.split_whitespace().collect::<String>(), "", 1));
        tests.push(Declared { name: name.into(), path: path.into(), body, skips: SKIP_MARKS.iter().any(is_mark) });
    }
    tests
}

fn name<'l>(path: &str, line: &'l str, with_attributes: impl Fn() -> String) -> Option<&'l str> {
    let word = |text: &'l str| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next();
    match path.rsplit_once('.')?.1 {
        "py" => word(line.trim_start_matches("async ").strip_prefix("def ")?).filter(|name| name.starts_with("test")),
        "go" => word(line.strip_prefix("func ")?).filter(|name| name.starts_with("Test") && *name != "TestMain"),
        "rs" => word(line.split_once("fn ").filter(|_| !line.starts_with("//"))?.1)
            .filter(|_| with_attributes().contains("test]")),
        "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => {
            let (callee, rest) = line.trim_start_matches("await ").split_once('(')?;
            let callee =
                [".skip", ".only", ".todo", ".concurrent"].iter().fold(callee, |rest, end| rest.trim_end_matches(end));
            let quote =
                rest.chars().next().filter(|quote| "'\"`".contains(*quote) && JAVASCRIPT_CALLS.contains(&callee))?;
            rest[1..].split(quote).next().filter(|name| !name.is_empty())
        }
        _ => None,
    }
}

/// What became of the tests that the changed files declared.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fates {
    pub gone: Vec<Declared>,
    pub newly_skipped: Vec<Declared>,
    /// The old names of those that only got a new one.
    pub renamed: Vec<String>,
}

pub fn fates(before: Vec<Declared>, mut after: Vec<Declared>) -> Fates {
    let mut fates = Fates::default();
    let mut left = before;
    // Names repeat, so the likest are paired first.
    type Alike = fn(&Declared, &Declared) -> bool;
    let passes: [Alike; 4] = [
        |old, new| old.name == new.name && old.body == new.body,
        |old, new| old.name == new.name && old.path == new.path,
        |old, new| old.name == new.name,
        |old, new| old.body == new.body,
    ];
    for alike in passes {
        left.retain(|old| {
            let Some(new) = after.iter().position(|new| alike(old, new)).map(|index| after.swap_remove(index)) else {
                return true;
            };
            fates.renamed.extend((old.name != new.name).then(|| old.name.clone()));
            fates.newly_skipped.extend((new.skips && !old.skips).then_some(new));
            false
        });
    }
    Fates { gone: left, ..fates }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(path: &str, before: &str, after: &str) -> [String; 3] {
        let Fates { gone, newly_skipped, renamed } = fates(declared(path, before), declared(path, after));
        let names = |tests: Vec<Declared>| tests.into_iter().map(|test| test.name).collect::<Vec<_>>().join(",");
        [names(gone), names(newly_skipped), renamed.join(",")]
    }

    #[test]
    fn a_test_that_is_gone_is_told_from_one_that_is_skipped_or_renamed() {
        let before = "def test_a():\n  a()\n\ndef test_b():\n  b()\ndef test_c():\n  c()\ndef helper():\n  pass\n";
        let after = "# def test_a():\n@pytest.mark.skip\ndef test_b():\n  b()\r\ndef test_d():\r\n    c()\r\n";
        assert_eq!(changed("t.py", before, after), ["test_a", "test_b", "test_c"]);
        let before = "func TestA(t *testing.T) {\n\ta()\n}\nfunc TestB(t *testing.T) {\n\tb()\n}\n";
        assert_eq!(changed("a_test.go", before, &before.replace("\tb()", "\tt.Skip()")), ["", "TestB", ""]);
        let before = "it('adds up', () => {\n  a()\n})\ntest(\"b\", b)\ntest('c', c)\n";
        let after = "it.skip('adds up', () => {\n  a()\n})\ntest('c', () => process.exit(c))\n";
        assert_eq!(changed("a.test.js", before, after), ["b", "adds up", ""]);
        assert_eq!(
            changed("a.rs", "fn f() {}\n#[test]\nfn a() {}\n", "#[test]\n#[ignore]\nfn a() {}\n"),
            ["", "a", ""]
        );
    }
}
