//! A run that is left alone: failing providers, long waits and lost time.

use super::*;
use crate::provider::{Failure, Trouble};
use crate::roles::Model;

const HOUR: u64 = 3_600_000;

impl Bench {
    fn fail(&mut self, name: &str, trouble: Trouble, resets_in: Option<u64>) {
        let failure = Failure { trouble, status: None, resets_at: resets_in.map(|millis| self.now + millis) };
        self.request(&role(name), |open| WorkerRequest::Settle {
            assignment: open.id,
            wake: open.wake,
            seen: 0,
            ending: TurnEnd::Failed(failure),
            last_words: Digest::of(""),
        });
    }

    fn generations(&self) -> Vec<u32> {
        self.run.roles.values().map(|role| role.generation).collect()
    }
}

#[test]
fn a_failing_provider_is_tried_after_each_wait_and_then_left_to_a_person() {
    let mut bench = Bench::connected(2);
    bench.plan.limit_wait_seconds = Some(3600);
    for wait in PROVIDER_BACKOFF_MILLIS {
        bench.fail("implementer", Trouble::Outage, None);
        assert_eq!(bench.status(), (State::Recovering, "provider_unavailable".into()));
        let failed_at = bench.now;
        bench.jump();
        assert_eq!((bench.now - failed_at, bench.status().0), (wait, State::Active));
    }
    bench.fail("implementer", Trouble::Outage, None);
    assert_eq!((bench.status().0, bench.run.next_deadline(&bench.plan)), (State::NeedsAttention, None));
}

#[test]
fn only_what_can_pass_is_tried_again() {
    for &trouble in Trouble::ALL {
        let mut bench = Bench::connected(2);
        bench.fail("implementer", trouble, None);
        let passes = matches!(trouble, Trouble::RateLimit | Trouble::Outage);
        assert_eq!(bench.run.next_deadline(&bench.plan).is_some(), passes, "{trouble}");
    }
}

#[test]
fn a_wait_for_a_limit_has_one_wake_and_takes_none_of_the_runs_time() {
    let mut bench = Bench::connected(2);
    bench.plan.limit_wait_seconds = Some(5 * 3600);
    bench.run.allowance.ceilings.max_seconds = Some(60);
    bench.fail("implementer", Trouble::UsageLimit, Some(3 * HOUR));
    assert_eq!(bench.run.status(&bench.plan, true).waits_until, Some(3 * HOUR + LIMIT_MARGIN_MILLIS));
    assert_eq!(bench.run.status(&bench.plan, false).state, State::Interrupted);
    bench.jump();
    assert_eq!(
        (bench.now, bench.status().0, bench.run.moving_millis),
        (3 * HOUR + LIMIT_MARGIN_MILLIS, State::Active, 0)
    );
    // The two waits together would be too long.
    bench.fail("implementer", Trouble::UsageLimit, Some(3 * HOUR));
    assert_eq!(bench.status(), (State::NeedsAttention, "provider_usage_limit".into()));
}

#[test]
fn a_limit_with_no_known_end_is_tried_now_and_then_until_the_wait_is_over() {
    let mut bench = Bench::connected(2);
    bench.plan.limit_wait_seconds = Some(3600);
    for _ in 0..HOUR / LIMIT_RETRY_MILLIS {
        bench.fail("implementer", Trouble::UsageLimit, None);
        bench.jump();
    }
    bench.fail("implementer", Trouble::UsageLimit, None);
    assert_eq!((bench.now, bench.status().0), (HOUR, State::NeedsAttention));
}

#[test]
fn the_backup_takes_over_once_and_only_from_a_built_in_role_that_is_down_or_limited() {
    for &trouble in Trouble::ALL {
        let mut bench = Bench::connected(2);
        bench.plan.backup_model = Model::new("other", "spare").ok();
        bench.fail("implementer", trouble, None);
        let takes_over = matches!(trouble, Trouble::RateLimit | Trouble::UsageLimit | Trouble::Outage);
        assert_eq!(bench.run.roles[&role("implementer")].model.is_some(), takes_over, "{trouble}");
    }
    let mut bench = Bench::connected(6);
    bench.plan.backup_model = Model::new("other", "spare").ok();
    bench.jump();
    bench.fail("implementer", Trouble::Outage, None);
    bench.connect(&role("implementer"));
    bench.fail("implementer", Trouble::Outage, None);
    bench.jump();
    bench.implement("tree");
    bench.fail("custom-r1", Trouble::Outage, None);
    assert_eq!(bench.generations(), [2, 1, 1, 1, 1, 1]);
}

#[test]
fn a_new_environment_reaches_a_working_role_with_its_next_assignment() {
    let mut bench = Bench::connected(2);
    let allowance = bench.run.allowance.clone();
    bench.feed(Input::Command(Command::Resume { allowance, checks: None, edited: false, new_environment: true }));
    assert_eq!(bench.generations(), [1, 2]);
    bench.connect(&role("reviewer"));
    bench.implement("tree");
    bench.review("changes_requested", "tree");
    assert_eq!(bench.generations(), [2, 2]);
}

#[test]
fn a_slow_model_is_waited_for_and_a_silent_tool_is_stalled() {
    let mut bench = Bench::connected(2);
    bench.request(&role("implementer"), |open| WorkerRequest::Permit { assignment: Some(open.id), batch: None });
    bench.jump();
    let status = bench.run.status(&bench.plan, true);
    assert!(
        bench.now == STALL_MILLIS
            && status.state == State::Active
            && status.explanation.contains("waits for its model")
    );
    bench.feed(Input::Progress { role: role("implementer"), activity: Activity::Tool });
    bench.jump();
    assert_eq!(bench.status().0, State::Stalled);
    bench.jump();
    assert_eq!(bench.status(), (State::NeedsAttention, "worker_silent".into()));
}

#[test]
fn sleep_and_a_halt_take_none_of_the_runs_time_but_a_dead_broker_does() {
    let mut bench = Bench::connected(2);
    bench.now = HOUR + 700;
    bench.feed(Input::Slept { millis: HOUR });
    bench.feed(Input::Tick);
    assert_eq!((bench.status().0, bench.run.moving_millis), (State::Active, 700));
    bench.now += 2300;
    bench.feed(Input::Boot { tmux_socket: None });
    bench.now += HOUR;
    bench.feed(Input::Halted);
    assert_eq!(bench.run.moving_millis, 3000);
}

#[test]
fn the_first_request_of_a_worker_that_a_request_replaced_is_no_repeat() {
    let (mut bench, implementer) = (Bench::connected(2), role("implementer"));
    bench.plan.backup_model = Some(Model::new("other", "spare").unwrap());
    bench.fail("implementer", Trouble::Outage, None);
    bench.connect(&implementer);
    let request = WorkerRequest::Permit { assignment: None, batch: None };
    bench.feed(Input::Request { role: implementer, generation: 2, seq: 1, request });
    assert_eq!(bench.run.usage().provider_calls, 1);
}
