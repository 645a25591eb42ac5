//! Who is admitted, who hears what, and in which order the roles work.

use super::*;
use crate::roles::Model;

impl Bench {
    fn starting(plan: Plan) -> Self {
        let mut bench = Self { run: Run::new(&plan, Id::from_bytes([1; 16]), None, 0), plan, ..Self::connected(2) };
        bench.now = 1000;
        bench.feed(Input::Boot { tmux_socket: None });
        bench.finish_job(JobOutcome::Snapshot { tree: Some("base".into()) });
        bench
    }

    fn greet(&mut self, name: &str, greeting: Greeting) {
        self.feed(Input::Connected { role: role(name), generation: self.run.roles[&role(name)].generation, greeting });
    }

    fn has_work(&self, name: &str) -> bool {
        self.run.roles[&role(name)].assignment.is_some()
    }
}

#[test]
fn no_work_starts_until_every_role_has_exactly_its_model_and_can_use_it() {
    let model = |name| Some(Model::new("acme", name).unwrap());
    for (name, usable, state) in
        [("large", true, State::Active), ("large-2", true, State::Failed), ("large", false, State::Failed)]
    {
        let mut plan = Plan { check_models: true, ..crate::sample::plan(2) };
        plan.roles.get_mut(&role("reviewer")).unwrap().model = model("large");
        let mut bench = Bench::starting(plan);
        assert_eq!(bench.run.next_deadline(&bench.plan), Some(1000 + LAUNCH_MILLIS));
        bench.greet(
            "implementer",
            Greeting { model: model("any"), model_usable: true, context_window: 9, holding: None },
        );
        assert_eq!((bench.has_work("implementer"), bench.run.usage().context_window), (false, 9));
        bench.greet("reviewer", Greeting { model: model(name), model_usable: usable, ..Greeting::default() });
        assert_eq!(bench.status().0, state, "{name} {usable}");
        let refusal = bench.try_command(Command::resume(Default::default())).err().map(|error| error.code);
        assert_eq!(refusal.as_deref(), (state == State::Failed).then_some("run_failed"));
    }
}

#[test]
fn a_team_with_custom_roles_is_not_admitted_a_moment_early() {
    let mut bench = Bench::connected(6);
    bench.now = STABILITY_MILLIS - 1;
    bench.feed(Input::Tick);
    assert!(!bench.has_work("implementer"));
}

#[test]
fn a_delivery_is_in_doubt_after_a_crash_unless_its_worker_holds_it() {
    for (halts, holds) in [(false, true), (false, false), (true, false)] {
        let mut bench = Bench::connected(2);
        let delivery = bench.run.roles[&role("implementer")].assignment.clone().unwrap().delivery;
        bench.exit("reviewer", FaultKind::Closed);
        if halts {
            bench.feed(Input::Halted);
        } else {
            bench.now = 1000;
            bench.feed(Input::Boot { tmux_socket: None });
            assert_eq!(bench.run.roles[&role("implementer")].link, Link::Away { deadline: 1000 + AWAY_MILLIS });
            assert!(matches!(bench.run.roles[&role("reviewer")].link, Link::Down { .. }));
            bench.greet("implementer", Greeting { holding: holds.then_some(delivery.clone()), ..Greeting::default() });
        }
        assert_eq!(bench.status().0, if holds { State::Active } else { State::Uncertain });
        bench.resume(false);
        assert_eq!(bench.run.roles[&role("implementer")].assignment.as_ref().unwrap().delivery == delivery, holds);
    }
}

#[test]
fn the_end_of_an_older_process_is_not_taken_for_the_present_ones() {
    let mut bench = Bench::connected(2);
    bench.exit("reviewer", FaultKind::Exited);
    bench.connect(&role("reviewer"));
    let fault = Fault { kind: FaultKind::Closed, detail: None };
    bench.feed(Input::Exited { role: role("reviewer"), generation: 1, fault });
    assert_eq!(bench.run.roles[&role("reviewer")].link, Link::Connected);
}

#[test]
fn the_reviewer_waits_for_every_specialist_and_only_a_grave_finding_is_a_concern() {
    let mut plan = crate::sample::plan(4);
    plan.roles.values_mut().for_each(|spec| spec.forced = true);
    let mut bench = Bench::with_plan(plan);
    bench.implement("t1");
    let findings = ["high", "medium"].map(|severity| json!({"severity": severity, "summary": severity}));
    bench.report(&role("probe"), json!({"kind": "probe", "summary": "s", "findings": findings}));
    assert!(!bench.has_work("reviewer"));
    bench.report(&role("playwright"), json!({"kind": "playwright", "summary": "s", "verdict": "pass"}));
    bench.review("changes_requested", "t1");
    let [concern] = &bench.run.concerns[..] else { panic!("{:?}", bench.run.concerns) };
    assert!(concern.in_full(&bench).unwrap().summary.contains("high"));
    let trees = ["implementer", "reviewer"].map(|name| bench.run.roles[&role(name)].last_report.clone().unwrap().tree);
    assert_eq!((trees, bench.run.findings[0].id.as_str()), ([None, Some("t1".into())], "F1"));
}

#[test]
fn what_is_typed_to_an_idle_implementer_is_a_reviewed_round_and_the_reviewer_hears_it() {
    let mut bench = Bench::approved("t1");
    let typed = |text| WorkerRequest::Typed { text: Digest::of(text) };
    assert_eq!((bench.answer("reviewer", typed("a")), bench.run.round), (Answer::Relay, 1));
    assert_eq!((bench.answer("implementer", typed("b")), bench.run.round), (Answer::Yes, 2));
    assert_eq!(bench.answer("implementer", typed("c")), Answer::Relay);
    let heard = |name| bench.run.messages_for(&role(name)).map(|(number, _)| number).collect::<Vec<_>>();
    assert_eq!([heard("implementer"), heard("reviewer")], [vec![2, 3], vec![1, 2, 3]]);
}

#[test]
fn a_tree_that_fails_its_checks_or_moves_under_review_is_not_approved() {
    let mut bench = Bench { gate: GateOutcome::Failed, ..Bench::connected(2) };
    bench.implement("t1");
    assert!(!bench.has_work("reviewer") && bench.run.cause == Cause::Checks);
    let repair = Command::Repair { onto: Rebase { base: "b".into(), head: "h".into() }, text: Digest::of("") };
    assert_eq!(bench.try_command(repair).unwrap_err().code, "not_approved");
    bench.gate = GateOutcome::Passed;
    bench.implement("t2");
    bench.report(&role("reviewer"), json!({"kind": "review", "summary": "s", "verdict": "approved"}));
    bench.finish_job(JobOutcome::Moved { paths: Digest::of("") });
    assert_eq!((bench.run.stage, bench.run.voided), (Stage::Checking, 1));
    let passed = |exit| CheckResult { exit, ..CheckResult::default() }.passed();
    assert_eq!([Some(0), Some(1), None].map(passed), [true, false, false]);
}

#[test]
fn a_stopped_run_says_whether_it_was_approved_or_undone() {
    let reason = |mut bench: Bench, command| bench.try_command(command).map(|_| bench.status().1).unwrap();
    assert_eq!(Bench::approved("t1").status(), (State::Ready, String::new()));
    assert_eq!(reason(Bench::approved("t1"), Command::Stop {}), "");
    assert_eq!(reason(Bench::connected(2), Command::Stop {}), "stopped");
    assert_eq!(reason(Bench::approved("t1"), Command::Undo { tree: "t1".into() }), "undone");
}

#[test]
fn no_two_assignments_share_an_id_and_each_step_is_an_event() {
    let mut bench = Bench::connected(2);
    let first = bench.run.roles[&role("implementer")].assignment.clone().unwrap();
    assert_ne!(first.id, first.delivery);
    let step = bench.try_command(Command::Abort { role: role("implementer") }).unwrap();
    assert_eq!(step.effects, [Effect::Abort { role: role("implementer") }]);
    assert_eq!(step.events.iter().map(|event| &*event.status).collect::<Vec<_>>(), ["abort", "needs_attention"]);
    assert_eq!(bench.run.status(&bench.plan, true).role, Some(role("implementer")));
}
