//! Plans, questions and follow-ups.

use super::*;
use crate::approval::Receipt;
use crate::manifest::Manifest;

impl Bench {
    fn ask(&mut self, name: &str) -> Result<Step> {
        self.try_command(Command::Ask { role: role(name), question: Digest::of("why") })
    }

    fn land(&mut self, tree: &str) {
        let landing = Landing { commit: "c1".into(), tree: tree.into(), result: None };
        self.try_command(Command::Land { landing }).unwrap();
    }
}

#[test]
fn only_continue_takes_a_run_past_its_plan() {
    let mut bench = Bench::with_plan(Plan {
        options: crate::options::RunOptions { approve_plan: true, ..Default::default() },
        implementation_flow: crate::roles::Flow::Phased,
        ..crate::sample::plan(2)
    });
    let plan = json!({
        "kind": "plan", "summary": "THE-PLAN", "relevant_paths": [], "relevant_symbols": [], "intended_changes": [],
        "required_checks": [], "risks": [], "open_questions": [],
    });
    bench.report(&role("implementer"), plan.clone());
    let first = crate::observer::outcome_id(&bench.run, &bench.run.status(&bench.plan, true));
    bench.send("reviewer");
    bench.resume(true);
    assert_eq!(bench.status(), (State::NeedsAttention, "plan".into()));
    bench.send("implementer");
    assert!(bench.run.stage == Stage::Planning && bench.assignment_text("implementer").contains("THE-PLAN"));
    bench.report(&role("implementer"), plan);
    assert_ne!(crate::observer::outcome_id(&bench.run, &bench.run.status(&bench.plan, true)), first);
    bench.try_command(Command::Stop {}).unwrap();
    bench.try_command(Command::Continue {}).unwrap();
    assert_eq!((bench.run.stage, bench.run.round, &bench.run.end), (Stage::Implementing, 1, &None));
}

#[test]
fn a_question_changes_nothing_but_usage_even_in_a_stopped_run() {
    let mut bench = Bench::approved("t1");
    bench.try_command(Command::Stop {}).unwrap();
    let (approval, reviewer) = (bench.run.approval.clone(), role("reviewer"));
    bench.ask("reviewer").unwrap();
    assert_eq!(bench.ask("reviewer").unwrap_err().code, "still_answering");
    assert!(!bench.run.is_over());
    bench.feed(Input::Boot { tmux_socket: None });
    bench.connect(&reviewer);
    assert_eq!(bench.answer("reviewer", WorkerRequest::Permit { assignment: None, batch: None }), Answer::Yes);
    let reply = |inquiry| WorkerRequest::Reply { inquiry, text: Digest::of("so"), failed: false };
    bench.answer("reviewer", reply(Id::from_bytes([9; 16])));
    let inquiry = bench.run.roles[&reviewer].inquiry.clone().expect("another question's answer is none to this");
    bench.answer("reviewer", reply(inquiry.id));
    assert!(bench.run.is_over());
    assert_eq!((&bench.run.approval, bench.run.round, bench.run.usage().provider_calls), (&approval, 1, 1));
}

#[test]
fn a_question_passes_a_pause_but_no_limit_and_ends_with_its_worker() {
    let mut bench = Bench::connected(2);
    bench.report(&role("implementer"), json!({"kind": "implementation", "summary": "s"}));
    bench.finish_job(JobOutcome::Failed { error: Digest::of("") });
    let permit = || WorkerRequest::Permit { assignment: None, batch: None };
    assert_eq!(bench.answer("implementer", permit()), Answer::Paused);
    bench.run.allowance.ceilings.max_calls = Some(1);
    bench.ask("implementer").unwrap();
    assert_eq!([(); 2].map(|()| bench.answer("implementer", permit())), [Answer::Yes, Answer::Paused]);
    assert_eq!(bench.ask("reviewer").unwrap_err().code, "max_calls");
    bench.exit("implementer", FaultKind::Closed);
    assert!(!bench.run.is_answering());
    assert_eq!(bench.ask("implementer").unwrap_err().code, "role_not_running");
}

#[test]
fn a_follow_up_is_a_change_of_its_own_only_if_the_branch_has_the_landed_one() {
    for onto in [None, Some(Rebase { base: "b2".into(), head: "c2".into() })] {
        let mut bench = Bench::approved("t1");
        bench.send("reviewer");
        bench.land("t1");
        bench.send("implementer");
        bench.finish_job(JobOutcome::FollowedUp { onto: onto.clone() });
        bench.implement("t2");
        assert_eq!(bench.assignment_text("reviewer").contains("Your last report"), onto.is_none());
        bench.review("approved", "t2");
        let workspace = serde_json::from_value(json!({"directory": "/sample"})).unwrap();
        let (run_id, created_at, coord, brief) = ("run".into(), String::new(), "/state".into(), Digest::of(""));
        let manifest = Manifest { version: 9, run_id, created_at, coord, workspace, brief, plan: bench.plan.clone() };
        let receipt = Receipt::of(&manifest, &bench.run, &bench.history, String::new(), &bench).unwrap();
        let rounds: Vec<_> = receipt.reports.iter().map(|report| report.round).collect();
        let told = (receipt.base.as_deref(), rounds, receipt.message_sha256.len(), bench.run.follow_up_request());
        match onto {
            None => assert_eq!(told, (Some("base"), vec![1, 1, 2, 2], 2, None)),
            Some(_) => assert_eq!(told, (Some("b2"), vec![2, 2], 1, Some(&Digest::of("implementer")))),
        }
    }
}

#[test]
fn more_work_on_a_tree_that_was_not_the_landed_one_is_no_follow_up() {
    let mut bench = Bench::approved("t1");
    bench.land("an earlier tree");
    bench.send("implementer");
    assert_eq!((bench.run.stage, bench.run.round), (Stage::Implementing, 2));
}
