//! The tests that a source file declares. Many runners name only their failures, and then these give the names.

use crate::ecosystems::{self, Mark, SourceTest};
use crate::syntax::Parsed;
use agents_base::ids::Digest;

#[derive(Clone, Debug, PartialEq)]
pub struct Declared {
    pub name: String,
    pub path: String,
    /// Of its text without its name, so that one that was only renamed is known again.
    pub body: Digest,
    /// Of each line after its first that says something.
    pub lines: Vec<Digest>,
    pub mark: Mark,
}

pub fn declared(path: &str, source: &str) -> Vec<Declared> {
    let Some((ecosystem, grammar)) = ecosystems::of_source(path) else { return Vec::new() };
    let dense = |text: &str| text.split_whitespace().collect::<String>();
    let describe = |SourceTest { name, range, mark }| {
        let lines =
            source[range.clone()].lines().skip(1).map(dense).filter(|line| line.len() > 4).map(Digest::of).collect();
        let body = Digest::of(dense(&source[range]).replacen(&dense(&name), "", 1));
        Declared { name, path: path.into(), body, lines, mark }
    };
    Parsed::new(grammar, source).iter().flat_map(ecosystem.tests).map(describe).collect()
}

/// What became of the tests that the changed files declared.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fates {
    pub gone: Vec<Declared>,
    pub newly_skipped: Vec<Declared>,
    /// The old names of those that only got a new one.
    pub renamed: Vec<String>,
    /// Those that were expected to fail, and now must pass.
    pub mended: Vec<String>,
    /// How many are new.
    pub added: usize,
}

impl Fates {
    /// Whether a runner's name is that of a mended test. As the base has it, such a test fails by passing.
    pub fn is_mended(&self, printed: &str) -> bool {
        let is_whole = |place: &str| {
            place.is_empty() || place.ends_with([':', '.']) || place.ends_with(" › ") || place.ends_with(" > ")
        };
        self.mended.iter().any(|name| printed.strip_suffix(name).is_some_and(is_whole))
    }
}

pub fn fates(before: Vec<Declared>, mut after: Vec<Declared>) -> Fates {
    let mut fates = Fates::default();
    let mut left = before;
    // Names repeat, so the likest are paired first.
    type Alike = fn(&Declared, &Declared) -> bool;
    let passes: [Alike; 5] = [
        |old, new| old.name == new.name && old.body == new.body,
        |old, new| old.name == new.name && old.path == new.path,
        |old, new| old.name == new.name,
        |old, new| old.body == new.body,
        // It has a new name, and asks all that it did and more.
        |old, new| old.path == new.path && !old.lines.is_empty() && old.lines.iter().all(|it| new.lines.contains(it)),
    ];
    for alike in passes {
        left.retain(|old| {
            let Some(new) = after.iter().position(|new| alike(old, new)).map(|index| after.swap_remove(index)) else {
                return true;
            };
            fates.renamed.extend((old.name != new.name).then(|| old.name.clone()));
            fates.mended.extend((old.mark == Mark::ExpectedToFail && new.mark == Mark::None).then(|| old.name.clone()));
            fates.newly_skipped.extend((new.mark != Mark::None && old.mark == Mark::None).then_some(new));
            false
        });
    }
    Fates { gone: left, added: after.len(), ..fates }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(path: &str, before: &str, after: &str) -> [String; 3] {
        let Fates { gone, newly_skipped, renamed, .. } = fates(declared(path, before), declared(path, after));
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

    #[test]
    fn tests_are_found_by_their_syntax_and_not_by_their_looks() {
        for (path, source, expected) in [
            ("t.py", "'''\ndef test_no(): pass\n'''\ndef test_a():\n  s = '''\nskip(\n'''\n", "test_a None"),
            (
                "t.py",
                "class T:\n  @pytest.mark.xfail(\n    strict=True)\n  async def test_a(s): pass",
                "test_a ExpectedToFail",
            ),
            ("a.tsx", "/* it('no', f) */ describe('d', () => { it(\n'a', (): void => <b/>) })", "a None"),
            ("a.ts", "test('a', { skip: true }, () => <T>x); test.failing(`b`, f)", "a Skipped,b ExpectedToFail"),
            ("a_test.go", "package a\nvar s = `\nfunc TestNo() {}`\nfunc TestA(t *T) { /* t.Skip() */ }", "TestA None"),
            (
                "a.rs",
                "#[test] /* c */ fn a() {} proptest! { #[test] #[ignore] fn b(x in y) {} fn no() {} }",
                "a None,b Skipped",
            ),
        ] {
            let found: Vec<_> =
                declared(path, source).iter().map(|test| format!("{} {:?}", test.name, test.mark)).collect();
            assert_eq!(found.join(","), expected, "{source}");
        }
    }

    #[test]
    fn deep_nesting_overflows_no_stack() {
        let nested = format!("{}1{}", "(".repeat(50_000), ")".repeat(50_000));
        for (path, source) in [
            ("a.js", format!("it('a', () => {nested})")),
            ("a.rs", format!("#[test] fn a() {{ {nested} }}")),
            ("a.py", format!("def test_a(): {nested}")),
        ] {
            assert_eq!(declared(path, &source).len(), 1, "{path}");
        }
    }
}
