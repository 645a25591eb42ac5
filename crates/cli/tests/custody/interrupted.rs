//! A landing that is cut off, fails half way, or meets another.

use crate::world::Place::{InPlace, Worktree};
use crate::world::{Answer, World, until};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use std::process::Child;

const FILES: &str = "mkdir d z; seq 9 > app; echo 1 > d/x; echo 2 > gone; echo 3 > z/last";
const CHANGE: &str = "echo 10 >> app; rm -r d gone; echo file > d; mkdir new; echo x > new/x; echo 4 > z/last";
const LAND: &str = "land demo --yes";
/// Says that it has begun, then waits for as long as it is told to.
const SLOW: &str = "touch \"$ROOT/signs/began\"; while test -e \"$ROOT/slow\"; do sleep 0.05; done";

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id() as i32)
}

fn slow_landing(world: &World) -> Child {
    world.sh("rm -rf ../signs; mkdir ../signs; touch ../slow");
    let landing = world.spawn_in(&world.project, LAND);
    until("the slow step", || world.root.join("signs/began").exists());
    landing
}

#[track_caller]
fn assert_lands_once(world: &World, commits: usize) {
    world.ok(LAND);
    assert_eq!(
        world.sh("git status --porcelain; git rev-list --count HEAD; tail -1 app; cat d"),
        format!("{commits}\n10\nfile")
    );
    assert_eq!(world.litter(), "");
}

#[test]
fn killed_after_any_git_command_a_second_land_finishes() {
    for place in [InPlace, Worktree] {
        let world = World::new(FILES);
        world.approved(place, CHANGE);
        let again = if place == InPlace { "git reset -q HEAD~" } else { "git reset -q --hard HEAD~" };
        let kills = (1..).take_while(|number| {
            world.kill_after_git(*number);
            let was_killed = world.cli(LAND).exit.is_none();
            world.unwrap_git();
            assert_lands_once(&world, 2);
            world.sh(again);
            was_killed
        });
        assert!(kills.count() > 15);
    }
}

#[test]
fn a_half_landing_is_taken_back_when_it_can_no_longer_finish() {
    let world = World::new(FILES);
    world.approved(Worktree, CHANGE);
    let before = world.state();
    // Git dies too, holding the branch's lock.
    world.wrap_git(
        "case \"$*\" in *update-ref*) for word; do new=$old; old=$word; done
           echo $new > .git/refs/heads/main.lock; : > .git/HEAD.lock; kill -9 $PPID;;
         *) real \"$@\";; esac",
    );
    assert_eq!(world.cli(LAND).exit, None);
    world.unwrap_git();
    assert_ne!(world.state(), before);
    world.refused("clean demo --yes", "run_kept", "cut off");
    world.sh("echo mine >> z/last");
    assert_eq!(world.cli(LAND).error["paths"][0], "z/last");
    assert_eq!(world.sh("git status --porcelain; cat z/last; find .git -name '*.lock'"), " M z/last\n4\nmine");
    world.sh("git checkout -q z/last");
    assert_eq!(world.state(), before);
    assert_lands_once(&world, 2);
}

#[test]
fn a_slow_or_failing_filter_changes_nothing() {
    let world = World::new(&format!("{FILES}; echo 'last filter=slow' > .gitattributes"));
    world.approved(Worktree, CHANGE);
    let before = world.state();
    world.sh("git config filter.slow.clean cat; git config filter.slow.required true; git config filter.slow.smudge 'echo No space left >&2; false'");
    let failed = world.cli(LAND);
    assert!(
        failed.exit == Some(1) && failed.error["message"].as_str().unwrap().contains("No space left"),
        "{failed:?}"
    );
    world.sh(&format!("git config filter.slow.required false; git config filter.slow.smudge '{SLOW}; cat'"));
    for (signal, to_all) in [(Signal::SIGINT, true), (Signal::SIGTERM, false), (Signal::SIGKILL, false)] {
        let landing = slow_landing(&world);
        if to_all { killpg(pid(&landing), signal) } else { kill(pid(&landing), signal) }.unwrap();
        let answer = Answer::of(landing);
        assert_eq!(world.state(), before);
        assert!(
            signal == Signal::SIGKILL || (answer.error["code"] == "cancelled" && world.litter().is_empty()),
            "{answer:?}"
        );
    }
    let landing = slow_landing(&world);
    world.sh("echo mine >> app; rm ../slow");
    assert_eq!(Answer::of(landing).error["paths"][0], "app");
    assert_eq!(world.sh("git status --porcelain; git checkout -q app"), " M app");
    assert_lands_once(&world, 2);
}

#[test]
fn a_folder_that_cannot_be_written_puts_the_rest_back() {
    let mut world = World::new(FILES);
    world.approved(Worktree, CHANGE);
    world.leave_root();
    world.sh("chmod a-w z");
    let (before, failed) = (world.state(), world.cli(LAND));
    assert!(failed.exit == Some(1) && failed.error["message"].as_str().unwrap().contains("z/last"), "{failed:?}");
    assert_eq!((world.state(), world.litter()), (before, String::new()));
    world.sh("chmod u+w z");
    assert_lands_once(&world, 2);
}

fn with_slow_check() -> World {
    let mut world = World::new(FILES);
    world.checks = vec![SLOW.into()];
    world.approved(Worktree, CHANGE);
    world.sh("git commit -q --allow-empty -m Empty; echo x > other; git add other; git commit -qm Mine");
    world
}

#[test]
fn a_landing_killed_in_its_check_leaks_nothing_and_two_at_once_commit_once() {
    let world = with_slow_check();
    let mut killed = slow_landing(&world);
    killed.kill().unwrap();
    killed.wait().unwrap();
    let (first, second) = (slow_landing(&world), world.spawn_in(&world.project, LAND));
    world.sh("rm ../slow");
    let answers = [Answer::of(first), Answer::of(second)];
    assert_eq!(
        answers.each_ref().map(|answer| answer.data["duplicate"].as_bool()),
        [Some(false), Some(true)],
        "{answers:?}"
    );
    assert_lands_once(&world, 4);
    assert_eq!(world.sh("git worktree list | wc -l | tr -d ' '"), "2");
}

#[test]
fn two_runs_that_land_at_once_take_turns() {
    let world = with_slow_check();
    world.approved_as("second", Worktree, "echo x > second");
    let (first, second) = (slow_landing(&world), world.spawn_in(&world.project, "land second --yes"));
    world.sh("rm ../slow");
    assert_eq!([first, second].map(|landing| Answer::of(landing).exit), [Some(0); 2]);
    assert_lands_once(&world, 5);
}

#[test]
fn a_branch_that_moves_during_the_check_is_left_as_it_is() {
    for (script, code) in
        [("git commit -q --allow-empty -m Meanwhile", "branch_moved"), ("git switch -qc other", "branch_moved")]
    {
        let world = with_slow_check();
        let landing = slow_landing(&world);
        world.sh(script);
        let before = world.state();
        world.sh("rm ../slow");
        assert_eq!(Answer::of(landing).error["code"], code);
        assert_eq!((world.state(), world.litter()), (before, String::new()));
    }
}

#[test]
fn ctrl_c_stops_a_landing_that_waits_for_its_lock_after_a_check() {
    let world = with_slow_check();
    let (before, landing) = (world.state(), slow_landing(&world));
    let lock = agents_host::files::lock(&world.root.join(".pi/agent/orchestrations/.lock")).unwrap();
    world.sh("rm ../slow");
    until("the landing to begin", || world.litter().contains("landing.json"));
    kill(pid(&landing), Signal::SIGINT).unwrap();
    assert_eq!(Answer::of(landing).error["code"], "cancelled");
    drop(lock);
    assert_eq!((world.state(), world.litter()), (before, String::new()));
}
