//! When an approval stands.

use super::*;
use agents_base::observation::Waiver;

impl Bench {
    fn seeing(seen: &[(ConcernCode, &'static str)]) -> Self {
        Self { seen: seen.into(), ..Self::connected(2) }
    }

    /// Gives the broker's answer, and compares the tree if the review was taken.
    fn offer_approval(&mut self, mut review: Value) -> Answer {
        review.as_object_mut().unwrap().extend(
            [("kind", "review"), ("summary", "s"), ("verdict", "approved")]
                .map(|(key, value)| (key.into(), value.into())),
        );
        let id = role("reviewer");
        let report = self.facts(&id, review);
        let input = self.prepare(&id, |open| WorkerRequest::Report { assignment: open.id, seen: 0, report });
        let answer = self.feed(input).answer.unwrap();
        if answer == Answer::Yes {
            self.finish_job(JobOutcome::Snapshot { tree: self.run.tree().cloned() });
        }
        answer
    }

    fn waivers(&self) -> Vec<(&str, Option<Waiver>)> {
        self.run.open_concerns().map(|concern| (concern.id.as_str(), concern.waived_by)).collect()
    }

    fn give(&mut self, command: Command<Digest>) -> Result<Step> {
        self.run.handle(&self.plan, Input::Command(command), self.now)
    }
}

fn waiving(id: &str) -> Value {
    json!({"waivers": [{"id": id, "reason": "On purpose"}]})
}

#[test]
fn an_unanswered_concern_is_put_to_the_reviewer_once_and_then_to_a_person() {
    let mut bench =
        Bench::seeing(&[(ConcernCode::TestsWeakened, "A test is gone."), (ConcernCode::FlakyCheck, "Flaky.")]);
    bench.implement("tree");
    assert!(
        bench.assignment_text("reviewer").contains("C1 tests_weakened: A test is gone. Paths: a_test.py. [Answer it")
    );
    assert_eq!(bench.give(Command::Accept { reason: None }).unwrap_err().code, "nothing_to_accept");
    assert_eq!(bench.offer_approval(waiving("C7")), Answer::Unanswered);
    assert_eq!(bench.offer_approval(waiving("C2")), Answer::Yes);
    assert_eq!(bench.status(), (State::NeedsAttention, "concerns".into()));
    bench.give(Command::Accept { reason: None }).unwrap();
    assert_eq!(
        (bench.run.stage, bench.waivers()),
        (Stage::Comparing, vec![("C1", Some(Waiver::Operator)), ("C2", None)])
    );
    bench.finish_job(JobOutcome::Snapshot { tree: Some("edited meanwhile".into()) });
    assert_eq!(bench.run.stage, Stage::Checking);
}

#[test]
fn an_id_and_its_waiver_last_as_long_as_the_facts() {
    let mut bench = Bench::seeing(&[(ConcernCode::TestsWeakened, "One")]);
    bench.implement("tree");
    assert_eq!(bench.offer_approval(waiving("C1")), Answer::Yes);
    bench.finish_job(JobOutcome::Published { receipt: Digest::of("") });
    for (summary, expected) in [("One", ("C1", Some(Waiver::Reviewer))), ("Another", ("C2", None))] {
        bench.seen[0].1 = summary;
        bench
            .give(Command::Resume {
                allowance: bench.run.allowance.clone(),
                checks: None,
                edited: true,
                new_environment: false,
            })
            .unwrap();
        assert_eq!(bench.run.approval, None);
        bench.inspect(summary);
        assert_eq!(bench.waivers(), [expected]);
    }
}

#[test]
fn a_reviewer_cannot_waive_what_is_a_persons_to_answer() {
    let strict = (ConcernCode::TestsWeakened, true);
    let own =
        [ConcernCode::UserWorkLost, ConcernCode::WroteOutside, ConcernCode::KnownFailures].map(|code| (code, false));
    for (code, strict) in own.into_iter().chain([strict]) {
        let mut bench = Bench::seeing(&[(code, "Seen.")]);
        bench.plan.options.strict = strict;
        bench.implement("tree");
        assert_eq!(bench.offer_approval(waiving("C1")), Answer::Yes);
        assert_eq!((bench.run.stage, bench.waivers()), (Stage::Concerns, vec![("C1", None)]), "{code}");
    }
}

#[test]
fn known_failures_cost_no_repair_and_can_be_allowed_in_advance() {
    let mut bench = Bench::seeing(&[(ConcernCode::KnownFailures, "Old."), (ConcernCode::NoChange, "None.")]);
    bench.gate = GateOutcome::KnownFailures;
    bench.plan.checking.allow_known_failures = true;
    bench.implement("tree");
    assert!(bench.assignment_text("reviewer").contains("Request changes if the task was to mend"));
    bench.offer_approval(json!({}));
    assert_eq!((bench.run.stage, bench.run.round, bench.run.waives_known_failures()), (Stage::Sealing, 1, true));
    assert_eq!(bench.waivers(), [("C1", Some(Waiver::Operator)), ("C2", None)]);
}

#[test]
fn an_approval_with_a_critical_finding_becomes_a_repair() {
    let mut bench = Bench::connected(2);
    bench.implement("tree");
    let review = json!({"findings": [{"severity": "critical", "summary": "Data loss"}]});
    assert_eq!(bench.offer_approval(review.clone()), Answer::CriticalFinding);
    assert_eq!(bench.offer_approval(review), Answer::Yes);
    assert_eq!((bench.run.stage, bench.run.cause, bench.run.round), (Stage::Implementing, Cause::Review, 2));
}

#[test]
fn a_broken_check_pauses_at_once_and_new_checks_need_no_implementer() {
    let mut bench = Bench { gate: GateOutcome::Broken, ..Bench::connected(2) };
    bench.implement("tree");
    assert_eq!((bench.status().1.as_str(), bench.run.round, bench.run.job), ("check_broken", 1, None));
    let checks = Some(vec!["true".into()]);
    bench
        .give(Command::Resume { allowance: bench.run.allowance.clone(), checks, edited: false, new_environment: false })
        .unwrap();
    bench.gate = GateOutcome::Passed;
    bench.inspect("tree");
    assert_eq!((bench.run.stage, bench.run.checks(&bench.plan)), (Stage::Reviewing, &["true".to_owned()][..]));
    assert_eq!((bench.run.repairs, bench.run.idle_repairs), (0, 0));
}

#[test]
fn known_failures_count_as_waived_only_once_a_person_has_waived_those_very_ones() {
    let mut bench = Bench::seeing(&[(ConcernCode::KnownFailures, "red"), (ConcernCode::TestsWeakened, "gone")]);
    bench.implement("t1");
    bench.offer_approval(json!({"waivers": [{"id": "C2", "reason": "obsolete"}]}));
    assert!(!bench.run.waives_known_failures());
    bench.try_command(Command::Accept { reason: None }).unwrap();
    assert!(bench.run.waives_known_failures());
}
