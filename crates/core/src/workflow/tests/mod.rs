//! The workflow's rules, with a jumped clock and no process.

mod concerns;
mod pauses;
mod steering;
mod team;
mod unattended;
mod verdict;

use super::*;
use crate::command::{Command, Greeting};
use crate::concern::Observed;
use crate::prompt::{self, Evidence, Texts};
use crate::report::Report;
use agents_base::gate::{CheckResult, GateOutcome};
use agents_base::ids::Digest;
use agents_base::limits::*;
use agents_base::observation::ConcernCode;
use serde_json::{Value, json};
use std::collections::HashMap;

struct Bench {
    plan: Plan,
    run: Run,
    now: u64,
    history: Vec<Record>,
    texts: HashMap<Digest, String>,
    /// What the next inspection finds.
    gate: GateOutcome,
    seen: Vec<(ConcernCode, &'static str)>,
}

impl Texts for Bench {
    fn text(&self, digest: &Digest) -> Result<String> {
        Ok(self.texts[digest].clone())
    }
}

fn role(name: &str) -> RoleId {
    name.parse().unwrap()
}

impl Bench {
    fn connected(size: usize) -> Self {
        Self::with_plan(crate::sample::plan(size))
    }

    fn approved(tree: &str) -> Self {
        let mut bench = Self::connected(2);
        bench.implement(tree);
        bench.review("approved", tree);
        bench.finish_job(JobOutcome::Published { receipt: Digest::of("") });
        bench
    }

    fn with_plan(plan: Plan) -> Self {
        let mut bench = Self {
            run: Run::new(&plan, Id::from_bytes([1; 16]), None, 0),
            plan,
            now: 0,
            history: Vec::new(),
            texts: HashMap::new(),
            gate: GateOutcome::Passed,
            seen: Vec::new(),
        };
        bench.feed(Input::Boot { tmux_socket: None });
        bench.finish_job(JobOutcome::Snapshot { tree: Some("base".into()) });
        bench.plan.roles.clone().keys().for_each(|id| bench.connect(id));
        bench
    }

    fn feed(&mut self, input: Input) -> Step {
        let step = self.run.handle(&self.plan, input, self.now).unwrap();
        self.history.extend(step.records.clone());
        step
    }

    /// As in the store, a refused command changes nothing.
    fn try_command(&mut self, command: Command<Digest>) -> Result<Step> {
        let input = Input::Command(command);
        self.run.clone().handle(&self.plan, input.clone(), self.now).map(|_| self.feed(input))
    }

    fn send(&mut self, name: &str) {
        self.feed(Input::Command(Command::Send {
            role: role(name),
            text: Digest::of(name),
            delivery: Delivery::Steer,
        }));
    }

    fn resume(&mut self, edited: bool) {
        let allowance = self.run.allowance.clone();
        self.feed(Input::Command(Command::Resume { allowance, checks: None, edited, new_environment: false }));
    }

    fn exit(&mut self, name: &str, kind: FaultKind) {
        let generation = self.run.roles[&role(name)].generation;
        self.feed(Input::Exited { role: role(name), generation, fault: Fault { kind, detail: None } });
    }

    fn answer(&mut self, name: &str, request: WorkerRequest) -> Answer {
        let Role { generation, answered: (seq, _), .. } = self.run.roles[&role(name)];
        self.feed(Input::Request { role: role(name), generation, seq: seq + 1, request }).answer.unwrap()
    }

    fn connect(&mut self, id: &RoleId) {
        self.feed(Input::Connected {
            role: id.clone(),
            generation: self.run.roles[id].generation,
            greeting: Greeting::default(),
        });
    }

    fn finish_job(&mut self, outcome: JobOutcome) {
        self.feed(Input::JobDone { job: self.run.job.unwrap(), outcome });
    }

    fn jump(&mut self) {
        self.now = self.run.next_deadline(&self.plan).unwrap();
        self.feed(Input::Tick);
    }

    fn store(&mut self, value: Value) -> Digest {
        self.texts.insert(Digest::of(value.to_string()), value.to_string());
        Digest::of(value.to_string())
    }

    /// Acknowledges the role's assignment, and gives a request about it.
    fn prepare(&mut self, id: &RoleId, request: impl FnOnce(Assignment) -> WorkerRequest) -> Input {
        let Role { generation, answered: (seq, _), assignment, .. } = self.run.roles[id].clone();
        let assignment = assignment.unwrap();
        let numbered = |seq, request| Input::Request { role: id.clone(), generation, seq, request };
        self.feed(numbered(seq + 1, WorkerRequest::Acknowledge { delivery: assignment.delivery.clone() }));
        numbered(seq + 2, request(assignment))
    }

    fn request(&mut self, id: &RoleId, request: impl FnOnce(Assignment) -> WorkerRequest) -> Input {
        let input = self.prepare(id, request);
        assert_eq!(self.feed(input.clone()).answer, Some(Answer::Yes));
        input
    }

    fn facts(&mut self, id: &RoleId, value: Value) -> ReportFacts {
        let store = |text: &str| {
            self.texts.insert(Digest::of(text), text.into());
            Ok(Digest::of(text))
        };
        ReportFacts::of(id, &Report::parse(&value).unwrap(), store).unwrap()
    }

    fn report(&mut self, id: &RoleId, value: Value) -> Input {
        let report = self.facts(id, value);
        let seen = self.run.messages.len() as u32;
        self.request(id, |open| WorkerRequest::Report { assignment: open.id, seen, report })
    }

    fn inspect(&mut self, tree: &str) {
        let evidence = self.store(json!(Evidence::default()));
        let mut candidate = crate::sample::candidate(Some(tree.into()), evidence);
        candidate.gate = self.gate;
        for (code, summary) in self.seen.clone() {
            let facts = self.store(json!({"summary": summary, "paths": ["a_test.py"], "tests": []}));
            candidate.observed.push(Observed { code, facts });
        }
        self.finish_job(JobOutcome::Inspected { candidate, tried: Vec::new() });
    }

    fn implement(&mut self, tree: &str) {
        self.report(
            &role("implementer"),
            json!({"kind": "implementation", "summary": format!("{}END", "i".repeat(1990))}),
        );
        self.inspect(tree);
    }

    fn review(&mut self, verdict: &str, tree_afterwards: &str) {
        self.report(&role("reviewer"), json!({"kind": "review", "summary": "s", "verdict": verdict, "findings": [{"severity": "low", "summary": "Same"}]}));
        self.finish_job(JobOutcome::Snapshot { tree: Some(tree_afterwards.into()) });
    }

    fn assignment_text(&self, name: &str) -> String {
        let kind = self.run.roles[&role(name)].assignment.as_ref().unwrap().kind;
        prompt::assignment(&self.plan, &self.run, &role(name), kind, self).unwrap()
    }

    fn status(&self) -> (State, String) {
        let status = self.run.status(&self.plan, true);
        (status.state, status.reason.map(|reason| reason.to_string()).unwrap_or_default())
    }
}

#[test]
fn a_team_with_custom_roles_must_stay_up_before_any_work() {
    let mut bench = Bench::connected(6);
    assert_eq!((bench.status().0, bench.run.next_deadline(&bench.plan)), (State::Starting, Some(STABILITY_MILLIS)));
    let mut stable = Bench::connected(6);
    stable.jump();
    assert_eq!(stable.status().0, State::Active);
    bench.feed(Input::Exited {
        role: role("custom-r1"),
        generation: 1,
        fault: Fault { kind: FaultKind::Exited, detail: None },
    });
    assert_eq!((bench.status().0, bench.run.next_deadline(&bench.plan)), (State::Failed, None));
}

#[test]
fn a_repeated_report_is_answered_again_and_does_nothing() {
    let mut bench = Bench::connected(2);
    let report = bench.report(&role("implementer"), json!({"kind": "implementation", "summary": "s"}));
    assert_eq!(bench.feed(report), Step { answer: Some(Answer::Yes), ..Step::default() });
}

#[test]
fn a_worker_that_connects_erases_neither_a_handover_nor_a_doubt() {
    let (mut bench, id) = (Bench::connected(2), role("implementer"));
    bench.feed(Input::Command(Command::Restart { role: id.clone(), model: None, thinking: None }));
    bench.connect(&id);
    assert!(bench.run.roles[&id].handover);
    bench.feed(Input::Disconnected { role: id.clone(), generation: 2 });
    bench.feed(Input::Boot { tmux_socket: None });
    bench.connect(&id);
    assert_eq!(bench.status(), (State::Uncertain, "delivery_unconfirmed".into()));
}

#[test]
fn files_that_never_hold_still_pause_the_run_unapproved() {
    let mut bench = Bench::connected(2);
    bench.implement("tree");
    for edit in 1..VOIDED_VERDICTS {
        bench.review("approved", &edit.to_string());
        bench.inspect(&edit.to_string());
    }
    bench.review("approved", "again");
    assert_eq!((bench.status().1.as_str(), &bench.run.approval), ("tree_keeps_changing", &None));
}

#[test]
fn eleven_full_reports_leave_the_implementers_whole_and_each_gravest_finding_in() {
    let mut bench = Bench::connected(13);
    bench.jump();
    bench.implement("tree");
    let specialists: Vec<_> = bench.plan.roles.keys().filter(|id| id.is_specialist()).cloned().collect();
    for id in &specialists {
        let kind = bench.plan.kind(id);
        let mut findings = vec![json!({"severity": "low", "summary": "x".repeat(500)}); 49];
        findings.push(json!({"severity": "critical", "summary": format!("GRAVE-{id}")}));
        let mut report = json!({"kind": kind, "summary": "s".repeat(2000), "findings": findings});
        if let Some(verdict) = crate::report::schema(kind)["properties"].get("verdict") {
            report["verdict"] = verdict["enum"][1].clone();
        }
        bench.report(id, report);
    }
    let text = bench.assignment_text("reviewer");
    assert!(
        text.contains("iEND") && text.len() < SPECIALIST_EVIDENCE_BYTES + CONCERNS_BYTES + 5 * KIB,
        "{}",
        text.len()
    );
    assert!(specialists.iter().all(|id| text.contains(&format!("GRAVE-{id}"))));
}

#[test]
fn an_assignment_does_not_grow_with_the_rounds_and_a_finding_keeps_its_id() {
    let mut bench = Bench::connected(2);
    bench.run.allowance.max_repair_rounds = None;
    let sizes: Vec<_> = (1..=50)
        .map(|round| {
            bench.implement(&round.to_string());
            bench.review("changes_requested", &round.to_string());
            bench.assignment_text("implementer").len()
        })
        .collect();
    assert_eq!(sizes[10], sizes[49]);
    assert!(bench.assignment_text("implementer").contains("F1 [low] Same"));
}
