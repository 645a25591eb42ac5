//! Each way in which a run comes to wait, and what sets it going again.

use super::*;
use crate::budget::{Enforcement, Level, Metric, Scope};

impl Bench {
    fn open(&self, name: &str) -> Assignment {
        self.run.roles[&role(name)].assignment.clone().unwrap()
    }

    fn permit(&mut self, name: &str) -> Answer {
        let input = self.prepare(&role(name), |open| WorkerRequest::Permit { assignment: Some(open.id), batch: None });
        self.feed(input).answer.unwrap()
    }

    fn end_turn(&mut self, name: &str, ending: TurnEnd, seen: u32) {
        let last_words = Digest::of("");
        self.request(&role(name), |open| WorkerRequest::Settle {
            assignment: open.id,
            wake: open.wake,
            seen,
            ending,
            last_words,
        });
    }

    fn next(&self) -> String {
        let next = self.run.status(&self.plan, true).next.unwrap().to_string();
        next.replace("pi-tmux-agents ", "").replace(" pi-sample-agents", "")
    }
}

#[test]
fn each_ceiling_stops_the_next_call_and_only_a_higher_one_lifts_it() {
    type Set = fn(&mut crate::budget::Allowance, u64);
    let ceilings: [(Set, &str); 4] = [
        (|it, times| it.ceilings.max_calls = Some(2 * times), "--max-calls 4"),
        (|it, times| it.ceilings.max_tokens = Some(60 * times), "--max-tokens 120"),
        (|it, times| it.ceilings.max_cost = Some(3.0 * times as f64), "--max-cost 6"),
        (
            |it, times| {
                it.budget_policy.enforcement = Enforcement::Hard;
                it.budget_policy.set(Level::Hard, Scope::Role, Metric::OperationalTokens, Some((60 * times).into()));
            },
            "--budget-override hard.role.operational_tokens=120",
        ),
    ];
    for (set, raised) in ceilings {
        let mut bench = Bench::connected(2);
        set(&mut bench.run.allowance, 1);
        for _ in 0..2 {
            assert_eq!(bench.permit("implementer"), Answer::Yes, "{raised}");
            let usage = Usage { provider_calls: 7, output_tokens: 30, cost_total: 1.5, ..Usage::default() };
            bench.answer("implementer", WorkerRequest::Spend { usage });
        }
        assert_eq!((bench.permit("implementer"), bench.run.usage().provider_calls), (Answer::Paused, 2));
        assert_eq!(bench.next(), format!("resume --yes {raised}"));
        bench.send("implementer");
        assert_eq!(bench.permit("implementer"), Answer::Paused);
        let mut allowance = bench.run.allowance.clone();
        assert_eq!(bench.try_command(Command::resume(allowance.clone())).unwrap_err().code, "limit_not_raised");
        set(&mut allowance, 2);
        bench.try_command(Command::resume(allowance)).unwrap();
        assert_eq!((bench.permit("implementer"), bench.status().0), (Answer::Yes, State::Active));
    }
}

#[test]
fn the_time_limit_aborts_what_is_in_flight_and_a_wait_for_a_person_does_not_count() {
    let mut bench = Bench::connected(2);
    bench.run.allowance.ceilings.max_seconds = Some(30);
    bench.now = 10_000;
    bench.end_turn("implementer", TurnEnd::Aborted, 0);
    assert_eq!((bench.status().1, bench.run.next_deadline(&bench.plan)), ("aborted".into(), None));
    bench.now = 500_000;
    bench.resume(false);
    assert_eq!(bench.run.next_deadline(&bench.plan), Some(520_000));
    bench.now = 520_000;
    assert_eq!(bench.feed(Input::Tick).effects, [Effect::Abort { role: role("implementer") }]);
    assert_eq!(bench.next(), "resume --yes --max-time 60s");
}

#[test]
fn a_turn_without_a_report_gets_one_reminder_and_a_message_gives_it_another() {
    let mut bench = Bench::connected(2);
    for seen in [0, 1] {
        bench.end_turn("implementer", TurnEnd::Completed, seen);
        assert_eq!((bench.status().0, bench.open("implementer").nudge), (State::Active, Some(Nudge::Reminder)));
        bench.end_turn("implementer", TurnEnd::Completed, seen);
        assert_eq!(bench.status().1, "no_report");
        bench.send("implementer");
    }
    bench.end_turn("implementer", TurnEnd::Completed, 1);
    assert_eq!((bench.open("implementer").nudge, bench.open("implementer").reminded), (Some(Nudge::Message), false));
}

#[test]
fn a_report_or_a_question_counts_only_for_its_own_assignment_with_every_message_read() {
    let mut bench = Bench::connected(2);
    bench.send("implementer");
    bench.permit("implementer");
    let (own, other, question) = (bench.open("implementer").id, Id::from_bytes([9; 16]), Digest::of("?"));
    let mut report = |assignment: &Id, seen, value| {
        let report = bench.facts(&role("implementer"), value);
        bench.answer("implementer", WorkerRequest::Report { assignment: assignment.clone(), seen, report })
    };
    let work = json!({"kind": "implementation", "summary": "s"});
    assert_eq!(report(&other, 1, work.clone()), Answer::NoAssignment);
    assert_eq!(report(&own, 1, json!({"kind": "review", "summary": "s", "verdict": "approved"})), Answer::WrongKind);
    assert_eq!(report(&own, 0, work), Answer::Unread);
    let ask = |seen| WorkerRequest::Ask { assignment: own.clone(), seen, question: question.clone() };
    assert_eq!([0, 1].map(|seen| bench.answer("implementer", ask(seen))), [Answer::Unread, Answer::Yes]);
    bench.try_command(Command::Abort { role: role("implementer") }).unwrap();
    assert_eq!((bench.status().1, bench.permit("implementer")), ("question".into(), Answer::Paused));
}

#[test]
fn repairs_stop_at_their_limit_or_when_two_change_nothing_and_continue_allows_one() {
    let mut bench = Bench::connected(2);
    bench.run.allowance.max_repair_rounds = Some(1);
    assert_eq!(bench.try_command(Command::Continue {}).unwrap_err().code, "not_paused");
    for tree in ["t1", "t2"] {
        bench.implement(tree);
        bench.review("changes_requested", tree);
    }
    assert_eq!((bench.status().1, bench.run.round), ("repair_round_limit".into(), 3));
    assert_eq!(bench.try_command(Command::resume(bench.run.allowance.clone())).unwrap_err().code, "limit_not_raised");
    bench.try_command(Command::Continue {}).unwrap();
    assert_eq!((bench.run.repairs, bench.run.allowance.max_repair_rounds), (2, Some(2)));
    bench.run.allowance.max_repair_rounds = None;
    bench.implement("t2");
    bench.review("changes_requested", "t2");
    bench.implement("t2");
    assert_eq!(bench.status().1, "no_progress");
    bench.send("reviewer");
    assert_eq!(bench.status().1, "no_progress");
    bench.send("implementer");
    assert_eq!(bench.run.stage, Stage::Implementing);
}

#[test]
fn a_worker_is_respawned_three_times_on_the_same_assignment_and_an_old_one_is_refused() {
    let (mut bench, implementer) = (Bench::connected(2), role("implementer"));
    let assignment = bench.open("implementer").id;
    for generation in 1..=RESPAWNS {
        bench.permit("implementer");
        bench.exit("implementer", FaultKind::Exited);
        assert_eq!(bench.status(), (State::Recovering, "worker_starting".into()));
        assert_eq!(bench.run.current(&implementer, generation).unwrap_err().code, "stale_generation");
        bench.connect(&implementer);
        bench.feed(Input::Disconnected { role: implementer.clone(), generation });
        assert_eq!((bench.open("implementer").nudge, bench.status().0), (Some(Nudge::Restarted), State::Active));
    }
    bench.permit("implementer");
    bench.exit("implementer", FaultKind::Exited);
    assert_eq!((bench.next(), bench.open("implementer").id), ("restart --role implementer --yes".into(), assignment));
    bench.resume(false);
    assert_eq!(bench.status().1, "worker_starting");
}

#[test]
fn a_silent_worker_is_stalled_and_then_waited_on_and_any_sign_of_life_ends_that() {
    let mut bench = Bench::connected(2);
    bench.permit("implementer");
    let progress = || Input::Progress { role: role("implementer"), activity: Activity::Tool };
    bench.feed(progress());
    bench.jump();
    assert_eq!((bench.now, bench.status().0), (STALL_MILLIS, State::Stalled));
    bench.jump();
    assert_eq!((bench.now, bench.status().0), (DEFAULT_SILENCE_SECONDS * 1000, State::NeedsAttention));
    bench.feed(progress());
    assert_eq!(bench.status().0, State::Active);
    bench.feed(Input::Disconnected { role: role("implementer"), generation: 1 });
    assert_eq!(bench.run.next_deadline(&bench.plan), Some(bench.now + AWAY_MILLIS));
}

#[test]
fn an_old_jobs_result_is_ignored_and_a_message_that_came_during_review_opens_a_round() {
    let mut bench = Bench::connected(2);
    bench.report(&role("implementer"), json!({"kind": "implementation", "summary": "s"}));
    let job = bench.run.job.unwrap();
    bench.resume(true);
    bench.feed(Input::JobDone { job, outcome: JobOutcome::Failed { error: Digest::of("") } });
    bench.inspect("t1");
    bench.send("implementer");
    bench.review("approved", "t1");
    assert_eq!((bench.run.stage, bench.run.round, &bench.run.approval), (Stage::Implementing, 2, &None));
}
