use super::reader::LINE_BYTES;
use super::*;
use agents_base::limits::{TEST_NAME_BYTES, TEST_NAMES};
use proptest::prelude::*;

macro_rules! samples {
    ($($file:literal: $lists_all:literal $failed:literal,)+) => {
        &[$(($file, include_str!(concat!("samples/", $file)), $lists_all, $failed)),+]
    };
}

/// What real runners printed for one suite, in which two tests pass, one fails and one is skipped.
const SAMPLES: &[(&str, &str, bool, &str)] = samples![
    "pytest.txt": false "test_m.py::T::test_breaks",
    "pytest-v.txt": true "test_m.py::T::test_breaks",
    "pytest-qq.txt": false "test_m.py::test_breaks",
    "pytest.xml": true "test_m.T::test_breaks",
    "unittest.txt": false "test_m.T.test_breaks",
    "unittest-v.txt": true "test_m.T.test_breaks",
    "node-tap.txt": true "breaks,sums",
    "node-spec.txt": true "breaks,sums",
    "node.xml": true "test::breaks",
    "jest.txt": true "./a.test.js › sums › breaks",
    "vitest.txt": true "a.test.js > sums > breaks",
    "vitest-verbose.txt": true "a.test.js > sums > breaks",
    "ava.txt": true "breaks",
    "bun.txt": true "a.test.js > sums > breaks",
    "mocha.txt": true "breaks",
    "cargo.txt": true "m::breaks",
    "cargo-q.txt": false "breaks",
    "nextest.txt": true "m breaks",
    "ctest.txt": true "breaks",
    "ctest.xml": true "breaks::breaks",
    "go.txt": true "example.com/m::TestBreaks",
    "go-v.txt": true "example.com/m::TestBreaks",
    "go-json.txt": true "example.com/m::TestBreaks",
];

macro_rules! runs {
    ($($file:literal: $count:literal $failed:literal [$($sign:ident),*],)+) => {
        &[$(($file, include_str!(concat!("samples/", $file, ".txt")), $count, $failed, &[$(Sign::$sign),*])),+]
    };
}

/// What real tools printed for other suites: how many tests ran, which failed, and what else was wrong.
const RUNS: &[(&str, &str, u64, &str, &[Sign])] = runs![
    "go-packages": 2 "example.com/m/a::TestParse" [],
    "go-fatal": 1 "example.com/m/c::TestOld" [StoppedEarly, PackagesOnly],
    "go-fatal-v": 1 "example.com/m/c::TestOld" [StoppedEarly],
    "go-panic": 1 "example.com/m/c::TestOld" [StoppedEarly],
    "cargo-binaries": 2 "a::parse" [],
    "jest-coverage": 2 "./a.test.js › parse" [BelowCoverage],
    "vitest-coverage": 1 "a.test.js > old" [BelowCoverage],
    "vitest-unhandled": 2 "a.test.js > old" [StrayError],
    "pytest-cov": 3 "test_m.py::test_breaks" [BelowCoverage],
    "mocha-bail": 3 "breaks" [EndedAtFailure],
    "mocha-dot": 3 "sums breaks" [EndedAtFailure],
    "bun-crash": 5 "a.test.js > sums > breaks,b.test.js" [StrayError],
    "uvu": 3 "\"breaks\"" [StoppedEarly],
    "ava-files": 4 "a › breaks,b › throws" [],
    "ava-mended": 1 "known" [],
    "ava-fast": 3 "breaks" [StoppedEarly],
    "ava-crash": 3 "a › breaks,c.test.js" [Aborted, StrayError],
    "ctest-missing": 4 "breaks,gone" [MissingProgram],
    "ctest-stop": 1 "breaks" [StoppedEarly],
    "pnpm": 6 "packages/a test::breaks,packages/b test::breaks" [],
    "pnpm-stop": 3 "packages/a test::breaks" [StoppedEarly],
    "turbo": 6 "a:test::breaks,b:test::breaks" [],
    "lerna": 6 "a::breaks,b::breaks" [],
    "lerna-stop": 6 "a::breaks,b::breaks" [StoppedEarly],
    "yarn": 3 "[a]::breaks" [StoppedEarly],
];

#[test]
fn a_test_is_named_with_its_place_and_what_else_is_wrong_is_a_sign() {
    for (file, text, count, failed, signs) in RUNS {
        let tally = read(text);
        let read = (tally.count(), listed(&tally.failed), Vec::from_iter(tally.signs.clone()));
        assert_eq!(read, (*count, failed.to_string(), signs.to_vec()), "{file}");
        assert!(tally.names_all_failures(), "{file}");
    }
    assert_eq!(listed(&read(include_str!("samples/jest-coverage.txt")).ran), "./a.test.js › parse,./b.test.js › parse");
}

#[test]
fn a_report_that_is_cut_or_too_large_in_one_piece_is_read_as_far_as_it_can_be() {
    let huge = format!("<testcase name='a'><![CDATA[{}]]></testcase><testcase name='b'/>", "x".repeat(17 << 20));
    for (xml, ran) in [(&*huge, "a,b"), ("<testcase name='a'/><testcase name='b'><fail", "a")] {
        let tally = read(xml);
        assert_eq!((&*listed(&tally.ran), tally.has(Sign::DamagedReport)), (ran, true));
    }
}

fn read_in_pieces(is_xml: bool, bytes: &[u8], size: usize) -> Tally {
    let (mut reader, mut junit) = (Reader::new("/p"), JunitReader::new("/p"));
    if is_xml {
        junit.read(std::io::BufReader::with_capacity(size.min(1 << 16), bytes)).unwrap();
        return junit.finish();
    }
    bytes.chunks(size).for_each(|piece| reader.push(piece));
    reader.finish()
}

fn read(text: &str) -> Tally {
    read_in_pieces(text.starts_with('<'), text.as_bytes(), 8192)
}

fn listed(names: &Names) -> String {
    names.iter().flat_map(|(name, count)| vec![name.as_str(); *count as usize]).collect::<Vec<_>>().join(",")
}

#[test]
fn each_runners_own_output_is_read() {
    for (file, text, lists_all, failed) in SAMPLES {
        let tally = read(text);
        assert_eq!((listed(&tally.failed).as_str(), tally.lists_all()), (*failed, *lists_all), "{file}");
        assert!(tally.names_all_failures(), "{file}");
        assert_eq!(tally.count(), if *file == "go.txt" { 1 } else { 3 }, "{file}");
        assert!(tally.totals.is_none_or(|totals| totals == Totals { ran: 3, failed: 1, skipped: 1 }), "{file}");
        assert_eq!(read(&text.replace('\n', "\r\n")), tally, "{file}");
    }
}

#[test]
fn names_do_not_depend_on_the_folder_the_line_or_the_time() {
    let doc_tests = "test src/a.rs - f (line 3) ... ok\ntest src/a.rs - f (line 9) - compile fail ... ok\n";
    assert_eq!(listed(&read(doc_tests).ran), "src/a.rs - f,src/a.rs - f");
    assert_eq!(listed(&read("ok 1 - /p/test/a.js # time=3.1ms\n✔ b (c) (0.3ms)\n1..1").ran), "b (c),test/a.js");
    let parameters = "FAILED t.py::a[x - y] - AssertionError: [1] - 2\nERROR t.py::b\n2 failed in 0.1s";
    assert_eq!(listed(&read(parameters).failed), "t.py::a[x - y],t.py::b");
}

#[test]
fn what_only_looks_like_a_runner_is_none() {
    for text in [
        "ok 1 - fine\nFAIL: broken (really)\n✔ done",
        "✖ 3 problems (3 errors, 0 warnings)",
        "Found 2 errors in 1 file\n2 errors in 1 file",
        "ERROR    root:app.py:3 down\nTests are good (mostly)",
    ] {
        assert!(!read(text).runner, "{text}");
    }
}

#[test]
fn a_failure_that_is_no_test_is_not_counted_as_one_that_ran() {
    for text in [
        "TAP version 13\n# Subtest: /p/a.test.js\nnot ok 1 - /p/a.test.js\n1..1",
        "TAP version 13\nnot ok 1 - Cannot read properties of undefined\n1..1",
        "ERROR tests/test_a.py - ImportError\n1 error in 0.1s",
        "FAIL\texample.com/m [build failed]",
        "FAIL ./a.test.js\n  ● Test suite failed to run\nTests:       0 total",
    ] {
        let tally = read(text);
        assert_eq!((tally.runner, tally.ran.len(), tally.failed.len()), (true, 0, 1), "{text}");
    }
    assert!(read("TAP version 13\nnot ok 1 - soon # TODO\n1..1").failed.is_empty());
}

#[test]
fn signs_are_noted() {
    let stopped = "error: test failed, to rerun pass `--lib`\n";
    for (text, sign) in [
        ("!!!! stopping after 1 failures !!!!", Sign::StoppedEarly),
        ("Starting 5 tests across 1 binary\n Summary [ 0.1s] 1/5 tests run: 1 failed", Sign::StoppedEarly),
        ("Test Suites: 1 failed, 1 of 3 total", Sign::StoppedEarly),
        ("Test Suites: 1 failed, 1 skipped, 1 of 3 total", Sign::StoppedEarly),
        (" Test Files  1 failed | 1 passed (3)", Sign::StoppedEarly),
        (stopped, Sign::StoppedAtBinary),
        ("error[E0425]: cannot find function `f`", Sign::Aborted),
        ("src/a.ts(1,2): error TS2304: no", Sign::Aborted),
        ("npm error Missing script: \"tset\"", Sign::UnknownCommand),
        ("/usr/bin/python3: No module named pytset", Sign::UnknownCommand),
        ("error: the lock file needs to be updated but --locked was passed", Sign::StaleLockFile),
    ] {
        assert_eq!(Vec::from_iter(read(text).signs), [sign], "{text}");
    }
    assert!(read(&format!("{stopped}error: 1 target failed:\n")).signs.is_empty());
}

#[test]
fn junit_is_read_whatever_its_text_holds() {
    let xml = r#"<testsuites><testcase classname='c' name="a > &quot;b"/><!-- <testcase name="x"/> > -->
        <testcase name="d"><system-out><![CDATA[it's <failure/> > ]]></system-out></testcase>
        <testcase name="e"><error message="x/>"/></testcase></testsuites>"#;
    let tally = read(xml);
    assert_eq!((listed(&tally.ran).as_str(), listed(&tally.failed).as_str()), ("c::a > \"b,d,e", "e"));
}

#[test]
fn endless_output_keeps_bounded_names_and_every_total() {
    let mut reader = Reader::new("/p");
    let long = "x".repeat(3 * LINE_BYTES);
    reader.push(format!("ok 1 - {long}\n").as_bytes());
    (0..TEST_NAMES + 10).for_each(|number| reader.push(format!("ok 1 - {number}\n").as_bytes()));
    (0..100).for_each(|_| reader.push(long.as_bytes()));
    assert_eq!(reader.line.len(), LINE_BYTES);
    reader.push(b"\nnot ok 2 - last\n# pass 99999\n# fail 1\n# duration_ms 1\n");
    let tally = reader.finish();
    assert!(tally.ran.len() == TEST_NAMES && tally.ran.keys().all(|name| name.len() <= TEST_NAME_BYTES));
    assert_eq!((tally.lists_all(), tally.names_all_failures(), tally.count()), (false, true, 100_000));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: proptest::test_runner::RngSeed::Fixed(13), ..Default::default() })]

    /// Lines of every runner, cut and joined at any byte, with hostile pieces between them.
    #[test]
    fn no_output_panics_and_pieces_read_as_the_whole(
        cuts in prop::collection::vec((0..SAMPLES.len() + RUNS.len(), any::<prop::sample::Index>(), 0..300usize, 0..12usize), 1..12),
        size in 1..64usize,
    ) {
        const JUNK: [&[u8]; 12] = [
            b"", b"\n", b"18446744073709551615", b"\xff\xc3", "é".as_bytes(), b"\x1b[", b"\r", b" (", b") # ", b"<", b"\"", b"\t",
        ];
        let mut bytes = Vec::new();
        for (sample, start, length, junk) in cuts {
            let text = SAMPLES.get(sample).map_or_else(|| RUNS[sample - SAMPLES.len()].1, |it| it.1).as_bytes();
            bytes.extend(text[start.index(text.len())..].iter().take(length).chain(JUNK[junk]));
        }
        for is_xml in [false, true] {
            let whole = read_in_pieces(is_xml, &bytes, usize::MAX);
            prop_assert_eq!(&read_in_pieces(is_xml, &bytes, size), &whole);
            prop_assert!(whole.totals.is_none_or(|totals| totals.failed <= totals.ran));
        }
    }
}
