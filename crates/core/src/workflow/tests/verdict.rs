//! Requirements and reproducers.

use super::*;
use crate::reproduction::{Reproduction, ReproductionState, Seen};

impl Bench {
    fn review_with(&mut self, verdict: &str, key: &str, value: Value) {
        self.report(&role("reviewer"), json!({"kind": "review", "summary": "s", "verdict": verdict, key: value}));
    }

    /// Each reproducer that has not been run fails.
    fn reproduce(&mut self) {
        let seen = Some(self.store(json!(Seen { words: "fails".into(), output: "OUTPUT".into() })));
        let untried = self.run.reproductions.iter().filter(|it| it.state.is_none()).cloned();
        let tried =
            untried.map(|it| Reproduction { state: Some(ReproductionState::Reproduced), seen: seen.clone(), ..it });
        let tried = tried.collect();
        let facts = self.store(json!({"summary": "F1 fails", "paths": ["a_test.py"], "tests": []}));
        let observed = vec![Observed { code: ConcernCode::FindingReproduces, facts }];
        self.finish_job(JobOutcome::Reproduced { tried, observed });
    }

    fn confirm(&mut self) {
        self.finish_job(JobOutcome::Snapshot { tree: self.run.tree().cloned() });
    }
}

#[test]
fn an_approval_with_an_unmet_requirement_is_refused_once_and_then_opens_a_repair() {
    let (mut bench, id) = (Bench::connected(2), role("reviewer"));
    bench.implement("one");
    let requirements = json!([{"text": "RAISES", "status": "unmet"}]);
    let report = bench
        .facts(&id, json!({"kind": "review", "summary": "s", "verdict": "approved", "requirements": requirements}));
    let input = bench.prepare(&id, |open| WorkerRequest::Report { assignment: open.id, seen: 0, report });
    assert_eq!(bench.feed(input).answer, Some(Answer::UnmetRequirement));
    bench.review_with("approved", "requirements", requirements);
    bench.confirm();
    assert!(bench.assignment_text("implementer").contains("[unmet] RAISES"));
    bench.implement("two");
    bench.review_with("approved", "requirements", json!([{"text": "RAISES", "status": "unchecked"}]));
    bench.confirm();
    assert_eq!(bench.run.stage, Stage::Sealing);
}

#[test]
fn a_reproducer_that_fails_beside_an_approval_goes_to_the_implementer_and_then_needs_an_answer() {
    let mut bench = Bench::connected(2);
    bench.implement("one");
    bench.review_with("approved", "findings", json!([{"severity": "low", "summary": "s", "reproduce": "COMMAND"}]));
    assert_eq!(bench.run.stage, Stage::Reproducing);
    bench.reproduce();
    bench.confirm();
    assert!(bench.assignment_text("implementer").contains("$ COMMAND\nOUTPUT"));
    bench.seen.push((ConcernCode::FindingReproduces, "F1 fails"));
    bench.implement("two");
    bench.review_with("approved", "waivers", json!([{"id": "C1", "reason": "It asks too much"}]));
    bench.confirm();
    assert_eq!((bench.run.stage, bench.run.reproductions.len()), (Stage::Sealing, 1));
}

#[test]
fn a_repeated_command_is_not_tried_anew_and_the_gravest_are_kept_within_the_limit() {
    let mut bench = Bench::connected(2);
    let finding =
        |number: usize, severity| json!({"severity": severity, "summary": format!("{number}"), "reproduce": "a"});
    let mut findings: Vec<_> = (0..REPRODUCERS).map(|number| finding(number, "low")).collect();
    findings.push(finding(99, "high"));
    bench.implement("one");
    bench.review_with("changes_requested", "findings", findings.into());
    let last = format!("F{}", REPRODUCERS + 1);
    assert_eq!((bench.run.reproductions.len(), &bench.run.reproductions[0].id), (REPRODUCERS, &last));
    bench.reproduce();
    bench.confirm();
    bench.implement("two");
    bench.review_with("changes_requested", "findings", json!([finding(99, "high")]));
    assert_eq!(bench.run.stage, Stage::Comparing);
}
