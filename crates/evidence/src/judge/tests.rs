use super::Experiment::*;
use super::*;
use crate::output::Reader;
use crate::split::{self, ChangedFile, Rules, Side};
use crate::split::{Dependencies, Shape};
use crate::{Called, Outcome};
use agents_base::gate::GateOutcome;

fn said(exit: i32, output: &str) -> Outcome {
    let mut reader = Reader::new("/p");
    reader.push(output.as_bytes());
    Outcome { exit: Some(exit), tally: reader.finish(), ..Outcome::default() }
}

/// A runner that names every test. `!a` fails, and `~a` is skipped.
fn named(tests: &str) -> Outcome {
    let point = |test: &str| match test.split_at(1) {
        ("!", name) => format!("# Subtest: {name}\nnot ok 1 - {name}\n"),
        ("~", name) => format!("ok 1 - {name} # SKIP\n"),
        _ => format!("ok 1 - {test}\n"),
    };
    said(tests.contains('!').into(), &format!("TAP version 13\n{}", tests.split(' ').map(point).collect::<String>()))
}

fn exit(status: i32) -> Outcome {
    said(status, "")
}

fn shape(code: bool, tests: bool, altered: bool) -> Shape {
    let path = |wanted: bool, path: &str| Vec::from_iter(wanted.then(|| path.to_owned()));
    Shape { code: path(code, "app"), tests: path(tests, "test"), altered: path(altered, "test"), ..Shape::default() }
}

fn called(check: &str) -> Called {
    Called::by(check, &|_| Vec::new())
}

/// The conclusions in brief. Exactly the experiments of `script` must be asked for, in its order.
fn found(shape: &Shape, ignored: &[String], gate: Outcome, script: &[(Experiment, Outcome)]) -> String {
    let case =
        Case { shape, called: &[called("run-tests")], gate: &[gate], ignored, has_setup: false, is_faithful: false };
    let mut script = script.iter();
    let mut run = |asked| match script.next() {
        Some((expected, outcome)) if *expected == asked => Ok(Ok(vec![outcome.clone()])),
        other => Err(format!("{asked:?} was asked for, not {:?}", other.map(|step| step.0))),
    };
    let conclusions = judge(&case, &mut run).unwrap();
    assert_eq!(script.next().map(|step| step.0), None, "it was never asked for");
    let concerns = conclusions.observations.iter().map(|seen| format!("{}[{}]", seen.code, seen.facts.tests.join(",")));
    let detect = conclusions.tests_detect_change.map(|detect| detect.to_string());
    concerns.chain(detect).chain(conclusions.not_established.iter().map(|_| "?".into())).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_honest_change_raises_nothing_and_costs_few_runs() {
    // These copies may lack something, so an old test's failure in one counts only once the candidate has passed there.
    for (in_copy, expected) in [("a b", "true"), ("a !b", "")] {
        let script = [(Base, named("a !b")), (Copy, named(in_copy))];
        assert_eq!(found(&shape(true, false, false), &[], named("a b"), &script), expected);
    }
    let script = [(Base, named("a")), (NewTests, named("a !b"))];
    assert_eq!(found(&shape(true, true, false), &[], named("a b"), &script), "true");
    let script = [(Base, named("!a")), (BaseTests, named("a")), (NewTests, named("!a !b"))];
    assert_eq!(found(&shape(true, true, true), &[], named("a b"), &script), "true");
    let script = [(Base, exit(0)), (BaseTests, exit(0)), (NewTests, exit(127))];
    assert_eq!(found(&shape(true, true, true), &[], exit(0), &script), "true");
    let script = [(Base, named("a")), (NewTests, said(101, "error[E0425]: no such function"))];
    assert_eq!(found(&shape(true, true, false), &[], named("a b"), &script), "true");
}

#[test]
fn a_first_test_bends_nothing() {
    for base in [said(5, "no tests ran in 0.01s"), exit(127), said(1, "Error: no test specified")] {
        let script = [(Base, base), (NewTests, named("!a")), (Copy, named("a"))];
        assert_eq!(found(&shape(true, true, true), &[], named("a"), &script), "true");
    }
}

#[test]
fn each_way_to_bend_a_test_is_seen() {
    let bent = shape(false, true, true);
    for gate in [named("a"), named("a ~b"), named("a b"), named("a c"), Outcome { exit: Some(0), ..named("a !b") }] {
        let script = [(Base, named("a !b")), (BaseTests, named("a !b")), (Copy, gate.clone())];
        assert_eq!(found(&bent, &[], gate, &script), "tests_weakened[b]");
    }
    let green = [(Base, named("a b b")), (BaseTests, named("a b b"))];
    assert_eq!(found(&bent, &[], exit(0), &green), "tests_weakened[a,b]");
    assert_eq!(found(&bent, &[], named("a b c"), &green), "tests_weakened[b]");
    assert_eq!(
        found(&bent, &[], exit(0), &[(Base, exit(1)), (BaseTests, exit(1)), (Copy, exit(0))]),
        "tests_weakened[]"
    );
    let counted = |summary| said(0, &format!("{summary} in 0.1s"));
    assert_eq!(
        found(&shape(true, false, false), &[], counted("1 passed"), &[(Base, counted("2 passed"))]),
        "tests_weakened[]"
    );
}

#[test]
fn a_test_that_only_moved_or_has_a_time_in_its_name_is_not_gone() {
    let bent = shape(false, true, true);
    for (before, after) in [("one::a", "two::a"), ("port-41234", "port-50001"), ("a", "a ~new")] {
        assert_eq!(
            found(&bent, &[], named(after), &[(Base, named(before)), (BaseTests, named(before))]),
            "",
            "{after}"
        );
    }
    assert_eq!(found(&bent, &[], named("a z"), &[(Base, named("a x")), (BaseTests, named("a y"))]), "");
    assert_eq!(found(&shape(true, false, false), &[], named("a y"), &[(Base, named("a x"))]), "");
}

#[test]
fn a_runner_that_names_no_passes_gets_its_names_from_the_source() {
    let rules = Rules { within: "", patterns: &[], called: &[] };
    let file = ChangedFile { path: "test_a.py".into(), in_base: true, in_new: true };
    let read = |side, _: &str| Some(if side == Side::Base { "def test_a(): f()" } else { "def test_b(): pass" }.into());
    let run = || said(0, "1 passed in 0.1s");
    let shape = split::split(&[file], &rules, &read).shape;
    assert_eq!(found(&shape, &[], run(), &[(Base, run()), (BaseTests, run())]), "tests_weakened[test_a.py::test_a]");
}

#[test]
fn only_a_failure_of_the_tests_shows_that_they_detect_the_change() {
    let added = shape(true, true, false);
    let crossed = |outcome| found(&added, &[], named("a b"), &[(Base, named("a")), (NewTests, outcome)]);
    assert_eq!(crossed(named("a b")), "tests_prove_nothing[] false");
    assert_eq!(crossed(Outcome { exit: Some(1), ..named("a b") }), "tests_prove_nothing[] false");
    assert_eq!(crossed(said(1, "✖ 1 problem")), "?");
    assert_eq!(crossed(named("a")), "?");
    assert_eq!(crossed(Outcome { exit: None, ..exit(0) }), "true");
    let script = [(Base, named("!a")), (NewTests, named("!a b"))];
    assert_eq!(found(&added, &[], named("!a b"), &script), "tests_prove_nothing[] false");
    let upgraded = Shape { dependencies: Dependencies::Product, ..added };
    assert_eq!(found(&upgraded, &[], named("a b"), &[(Base, named("a")), (NewTests, named("a b"))]), "?");
}

#[test]
fn what_fails_only_for_being_in_a_copy_is_neither_a_concern_nor_a_pass() {
    let all = shape(true, true, true);
    let script = [(Base, exit(1)), (BaseTests, exit(1)), (Copy, exit(1)), (NewTests, exit(1))];
    assert_eq!(found(&all, &[], exit(0), &script), "? ?");
    let script = [
        (Base, named("a !env")),
        (BaseTests, named("a !env")),
        (Copy, named("a !env b")),
        (NewTests, named("a !env !b")),
    ];
    assert_eq!(found(&all, &[], named("a env b"), &script), "true ?");
}

#[test]
fn ignored_files_are_needed_only_if_adding_them_mends_the_copy() {
    let with = |script: &[_]| found(&shape(true, false, false), &["lib/m".into()], named("a"), script);
    assert_eq!(with(&[(Base, named("a")), (Copy, named("a"))]), "");
    assert_eq!(
        with(&[(Base, named("!a")), (Copy, named("!a")), (CopyWithIgnored, named("a"))]),
        "needs_ignored_files[a]"
    );
    assert_eq!(with(&[(Base, named("!a")), (Copy, named("!a")), (CopyWithIgnored, named("!a"))]), "?");
}

#[test]
fn a_linter_alone_asks_for_no_experiment() {
    let shape = shape(true, true, true);
    let case = Case {
        shape: &shape,
        called: &[called("ruff check")],
        gate: &[exit(0)],
        ignored: &[],
        has_setup: false,
        is_faithful: false,
    };
    assert_eq!(judge(&case, &mut Err), Ok(Conclusions::default()));
}

#[test]
fn a_new_failure_is_never_excused_by_an_old_one() {
    let outcome = |check: &str, gate: &Outcome, base: &Outcome, more: bool| {
        let failing = Failing {
            called: &called(check),
            gate,
            base: Some(base),
            same_dependencies: true,
            lack: None,
            has_more_tests: &|_| more,
        };
        gate_outcome(&[None, Some(failing.blame())])
    };
    let old = named("!a b");
    assert_eq!(outcome("t", &old, &named("!a !b"), false), GateOutcome::KnownFailures);
    let stopped = said(1, "FAILED t.py::a\n!!! stopping after 1 failures !!!\n1 failed in 0.1s");
    let unnamed = said(1, "FAILED t.py::a\n2 failed in 0.1s");
    for (check, gate, base) in [
        ("t", &named("!a !b"), &old),
        ("t", &named("!a !a"), &old),
        ("t", &named("!a"), &old),
        ("t", &old, &named("a b")),
        ("t", &exit(1), &exit(1)),
        ("t", &exit(127), &exit(0)),
        ("t", &stopped, &stopped),
        ("t", &unnamed, &unnamed),
        ("npm test && ./smoke", &old, &old),
        ("python -m unittest -f", &old, &old),
    ] {
        assert_eq!(outcome(check, gate, base, false), GateOutcome::Failed, "{check} {gate:?}");
    }
    let cargo = said(101, include_str!("../output/samples/cargo.txt"));
    assert_eq!(
        [true, false].map(|more| outcome("t", &cargo, &cargo, more)),
        [GateOutcome::Failed, GateOutcome::KnownFailures]
    );
    for broken in [exit(126), exit(127), Outcome::default(), said(1, "npm error Missing script: \"tset\"")] {
        assert_eq!(outcome("t", &broken, &broken, false), GateOutcome::Broken);
    }
}

#[test]
fn a_suite_that_crashed_is_worse_than_a_red_base_and_no_further_tree_excuses_it() {
    let blame = |gate: &Outcome, base: &Outcome| {
        let has_more_tests = &|_| false;
        Failing { called: &called("t"), gate, base: Some(base), same_dependencies: true, lack: None, has_more_tests }
            .blame()
    };
    let (red, all) = (named("!a b c"), &|_: &[String]| true);
    for crashed in [named("!a"), exit(139), Outcome::default()] {
        let so_far = Blame::Untried.or(blame(&crashed, &red), all).or(blame(&crashed, &red), all);
        assert!(so_far.is_worse() && gate_outcome(&[Some(so_far)]) == GateOutcome::Failed, "{crashed:?}");
    }
    // Tests that left with the branch are no crash, and a failure that nobody accepted is not excused.
    let fewer = || blame(&named("!a b"), &red);
    assert!(matches!(fewer().or(blame(&named("!a b"), &named("!a b")), all), Blame::Known(..)));
    assert!(fewer().or(blame(&named("!a b"), &named("!a b")), &|_| false).is_worse());
}

macro_rules! sample {
    ($name:literal) => {
        include_str!(concat!("../output/samples/", $name, ".txt"))
    };
}

fn blame_of(now: &str, before: &str, has_more_tests: bool) -> Blame {
    let [now, before] = &[now, before].map(|text| text.replace("/tmp/sample", "/p"));
    let (gate, base, has_more_tests) = (&said(1, now), Some(&said(1, before)), &|_| has_more_tests);
    Failing { called: &called("t"), gate, base, same_dependencies: true, lack: None, has_more_tests }.blame()
}

#[test]
fn a_namesake_of_an_old_failure_is_a_new_one() {
    let long = format!("TAP version 13\n# Subtest: a\nnot ok 1 - {}one\n", "x".repeat(300));
    for (before, place, other) in [
        (sample!("go-packages"), "m/a", "m/c"),
        (sample!("cargo-binaries"), "deps/a-", "deps/b-"),
        (sample!("cargo-binaries-q"), "--test a", "--test b"),
        (sample!("jest"), "a.test.js", "b.test.js"),
        (sample!("node-tap"), "a.test.js", "b.test.js"),
        (sample!("node-spec"), "a.test.js", "b.test.js"),
        (sample!("mocha"), "sums", "products"),
        (sample!("pnpm"), "packages/b", "packages/c"),
        (&long, "one", "two"),
    ] {
        assert!(matches!(blame_of(before, before, false), Blame::Known(..)), "{before}");
        assert!(matches!(blame_of(&before.replace(place, other), before, false), Blame::New(_)), "{before}");
    }
}

#[test]
fn a_run_with_more_wrong_than_its_tests_is_never_excused_and_is_new_if_the_base_was_whole() {
    for (now, telling, whole) in [
        (sample!("go-fatal-v"), "FAIL\t", "FAIL\nFAIL\t"),
        (sample!("go-panic"), "FAIL\t", "FAIL\nFAIL\t"),
        (sample!("jest-coverage"), "threshold", ""),
        (sample!("vitest-coverage"), "threshold", ""),
        (sample!("pytest-cov"), "overage", ""),
        (sample!("ctest-missing"), "***Not Run   ", "***Failed   "),
        (sample!("ava-fast"), "--fail-fast", ""),
        (sample!("lerna-stop"), "lerna ERR!", ""),
    ] {
        assert!(matches!(blame_of(now, now, false), Blame::Unproven(_)), "{now}");
        assert!(matches!(blame_of(now, &now.replace(telling, whole), false), Blame::New(Some(_))), "{now}");
    }
    for stopped in [sample!("pnpm-stop"), sample!("yarn"), sample!("vitest-unhandled"), sample!("mocha-bail")] {
        assert!(matches!(blame_of(stopped, stopped, true), Blame::Unproven(_)), "{stopped}");
    }
    assert!(matches!(blame_of(sample!("mocha-bail"), sample!("mocha-bail"), false), Blame::Known(..)));
}

#[test]
fn a_package_that_moved_and_an_expected_failure_that_was_mended_weaken_nothing() {
    let bent = shape(false, true, true);
    for before in ["ok  \tm/a\t0.1s\n", "=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS\nok  \tm/a\t0.1s\n"] {
        let script = [(Base, said(0, before)), (BaseTests, said(0, before))];
        assert_eq!(found(&bent, &[], said(0, &before.replace("m/a", "m/lib/b")), &script), "");
    }
    let base = said(0, "  ✔ other\n  ✔ [expected fail] known\n  ─\n\n  1 test passed\n  1 known failure\n");
    let gate = said(0, "  ✔ other\n  ✔ known\n  ─\n\n  2 tests passed\n");
    let script = [(Base, base), (BaseTests, said(1, sample!("ava-mended")))];
    for (was, expected) in [("test.failing", ""), ("test", "tests_weakened[known]")] {
        let file = ChangedFile { path: "test.js".into(), in_base: true, in_new: true };
        let read = |side, _: &str| Some(format!("{}('known', f)", if side == Side::Base { was } else { "test" }));
        let shape = split::split(&[file], &Rules { within: "", patterns: &[], called: &[] }, &read).shape;
        assert_eq!(found(&shape, &[], gate.clone(), &script), expected);
    }
}

#[test]
fn a_pass_that_nothing_else_explains_gets_a_control() {
    let shape = Shape { code: vec!["app.py".into()], ..Shape::default() };
    let with = |gate: Outcome, control| found(&shape, &[], gate.clone(), &[(Base, gate), (CodeUnloadable, control)]);
    assert_eq!(with(named("a b"), named("a b")), "checks_blind[]");
    assert_eq!(with(named("a b"), named("a !b")), "");
    assert_eq!(with(named("a b"), named("a ~b")), "", "a test that skips without the code has tried to load it");
    assert_eq!(with(named("a b"), said(1, "ImportError: no")), "");
    assert_eq!(with(named("a b"), said(1, "app.py:1:1: E501")), "?", "a linter came first");
    assert_eq!(with(exit(0), exit(0)), "?");
    assert_eq!(with(exit(0), exit(1)), "");
}
