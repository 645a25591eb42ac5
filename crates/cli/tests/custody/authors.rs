//! Whose a change is, what is told of a loss, and what comes back.

use crate::team::Team;
use crate::world::Place::{InPlace, Unconfined, Worktree};
use crate::world::World;
use agents_run::custody::Call;
use serde_json::{Value, json};

const FILES: &str = "seq 9 > app; printf '.env\\ndata/\\nvendor/\\nbuild/\\nnode_modules/\\n' > .gitignore";
const UNDO: &str = "undo demo --yes";
const CLEAN: &str = "clean demo --yes";

/// Runs `script` in the folder that an answer names.
fn in_rescued(world: &World, answer: &Value, script: &str) -> String {
    world.sh_in(answer["rescued"].as_str().unwrap().as_ref(), script)
}

#[test]
fn one_of_very_many_ignored_files_is_missed() {
    let world = World::new(FILES);
    world.sh("mkdir data; cd data; seq 20010 | xargs touch; echo x > 15000");
    let loss = world.approved(InPlace, "rm data/15000").loss.unwrap();
    assert_eq!(loss.paths, ["data/15000"]);
    assert!(loss.summary.contains("cannot be restored: data/15000"), "{loss:?}");
}

#[test]
fn what_is_saved_under_a_command_and_then_overwritten_is_rescued() {
    for (ending, place) in [(UNDO, ""), ("clean demo --yes --force", "/removed/0")] {
        let world = World::new(FILES);
        let mut team = Team::start(&world, "demo", InPlace);
        team.command("echo mine >> app");
        team.command("echo run > app");
        team.approve();
        assert_eq!(in_rescued(&world, world.ok(ending).pointer(place).unwrap(), "grep -rh mine ."), "mine");
    }
}

#[test]
fn a_version_that_only_the_index_had_outlives_a_landing() {
    for has_follow_up in [false, true] {
        let world = World::new(FILES);
        world.sh("echo mine > draft; echo kept > same; git add draft same; rm draft");
        let approved = world.approved(InPlace, "echo 10 >> app; git add -A");
        world.ok("land demo --yes");
        if has_follow_up {
            Team::follow_up(&world, &approved).unwrap().approve();
        }
        assert_eq!(
            in_rescued(&world, &world.ok(CLEAN)["removed"][0], "grep -r . ."),
            "./draft:mine",
            "{has_follow_up}"
        );
    }
}

#[test]
fn what_the_user_saves_between_calls_or_under_the_checks_stays() {
    let world = World::new(FILES);
    let mut team = Team::start(&world, "demo", InPlace);
    team.write("README.md", "run");
    world.sh("mkdir notes; echo mine > notes/README.md");
    team.command("cat app");
    team.during(&Call::Checks, "echo saved >> app");
    team.approve();
    let undone = world.ok(UNDO);
    assert_eq!((&undone["left"], &undone["rescued"]), (&json!(["app", "notes/README.md"]), &json!(null)));
    assert_eq!(world.sh("cat notes/README.md; tail -1 app; ls"), "mine\nsaved\napp\nnotes");
}

#[test]
fn an_edit_by_hand_that_was_reviewed_stops_undo_and_land_names_it() {
    let world = World::new(FILES);
    let mut team = Team::start(&world, "demo", InPlace);
    team.write("app", "run");
    world.sh("echo mine >> app");
    team.approve();
    world.refused(UNDO, "dirty_overlap", "edited since: app");
    assert_eq!(world.ok("land --yes")["users_files"], json!(["app"]));
}

#[test]
fn what_is_taken_back_with_no_known_author_outlives_the_run() {
    let world = World::new(FILES);
    world.approved(InPlace, "echo anybody > notes");
    let undone = world.ok(UNDO);
    world.ok("clean demo --force --yes");
    assert_eq!(in_rescued(&world, &undone, "cat notes"), "anybody");
}

#[test]
fn another_worktree_in_the_checkout_is_no_part_of_the_change() {
    for command in [UNDO, "land --yes"] {
        let world = World::new(FILES);
        let mut team = Team::start(&world, "demo", InPlace);
        team.command("echo 10 >> app; git worktree add -q .claude/worktrees/x; echo other > .claude/worktrees/x/f");
        team.approve();
        world.sh("echo more >> .claude/worktrees/x/f");
        assert_eq!(world.ok(command)["files"].as_array().unwrap().len(), 1);
        assert_eq!(world.sh("cat .claude/worktrees/x/f; git ls-tree --name-only HEAD"), "other\nmore\n.gitignore\napp");
    }
}

#[test]
fn a_switch_of_branch_is_no_part_of_the_change() {
    for command in [UNDO, "land --yes"] {
        let world = World::new(FILES);
        world.sh("git switch -qc other; echo o > theirs; git add .; git commit -qm Other; git switch -q main
            echo m > ours; git add .; git commit -qm Main");
        let mut team = Team::start(&world, "demo", InPlace);
        team.write("new", "run");
        world.sh("git switch -q other");
        assert!(team.approve().loss.is_none());
        world.sh("git switch -q main");
        assert_eq!(world.ok(command)["files"].as_array().unwrap().len(), 1);
        assert_eq!(world.sh("git status --porcelain; ls | grep -v new"), "app\nours");
    }
}

#[test]
fn a_lost_file_outlives_landings_and_follow_ups() {
    let world = World::new(FILES);
    world.sh("echo note > notes; echo KEY > .env");
    let run = world.approved(InPlace, "rm notes .env; echo 10 >> app");
    world.ok("land --yes");
    let mut team = Team::follow_up(&world, &run).unwrap();
    team.command("echo 11 >> app");
    assert!(team.approve().loss.is_none());
    world.ok("land --yes");
    world.refused(CLEAN, "run_kept", "(.env, notes)");
    assert_eq!(in_rescued(&world, &world.ok("clean demo --force --yes")["removed"][0], "cat notes .env"), "note\nKEY");
}

#[test]
fn clean_saves_what_the_change_may_need_and_not_what_tools_wrote() {
    let world = World::new(FILES);
    let mut team = Team::start(&world, "demo", Worktree);
    team.command("mkdir -p node_modules/left; echo x | tee node_modules/left/i.js node_modules/.package-lock.json");
    team.command(
        "echo 'import m' >> app; mkdir vendor build; echo code | tee vendor/m.py build/gen.py node_modules/left/fix.js",
    );
    team.during(&Call::Checks, "echo x > build/report");
    let run = team.approve();
    world.ok("land --yes");
    let saved = in_rescued(&world, &world.ok(CLEAN)["removed"][0], "find . -type f | sort");
    assert_eq!((&*saved, run.folder.exists()), ("./build/gen.py\n./node_modules/left/fix.js\n./vendor/m.py", false));
}

#[test]
fn undo_restores_bytes_and_modes_exactly() {
    let world =
        World::new(&format!("{FILES}; echo '* text=auto' > .gitattributes; printf 'a\\r\\n' > dos; chmod 640 app"));
    world.sh("mkdir -m 700 keys; printf 'a\\r\\nb\\n' | tee keys/id .env; chmod 600 keys/id .env");
    let state = || world.state() + &world.sh("ls -ld app keys keys/id .env | cut -c-10");
    let before = state();
    world.approved(InPlace, "rm -r keys .env dos app");
    world.ok(UNDO);
    assert_eq!(state(), before);
    let in_a_store =
        "id=$(git hash-object --no-filters .env); for store in .git ../.pi/agent/orchestrations/*/*/snapshots; do
        GIT_OBJECT_DIRECTORY=$store/objects git cat-file -e $id && echo $store; done; true";
    assert_eq!(world.sh(in_a_store), "");
}

#[test]
fn a_follow_up_to_a_landing_on_another_branch_is_undone() {
    let world = World::new(FILES);
    let run = world.approved(InPlace, "echo 10 >> app");
    world.ok("land --branch side --yes");
    let before = world.state();
    let mut team = Team::follow_up(&world, &run).unwrap();
    team.command("echo 11 >> app; echo new > new");
    team.approve();
    world.ok(UNDO);
    assert_eq!(world.state(), before);
}

#[test]
fn an_undo_that_was_killed_says_what_to_type() {
    let world = World::new(FILES);
    world.approved(InPlace, "echo 10 >> app");
    world.wrap_git("case \"$*\" in *checkout-index*) kill -9 $PPID;; esac; real \"$@\"");
    assert_eq!(world.cli(UNDO).exit, None);
    world.unwrap_git();
    let workflow = || world.ok("status")["broker"]["workflow"].take();
    assert_eq!(workflow()["reason"], "undo_unfinished");
    assert!(world.ok("status").to_string().contains("undo demo"));
    world.refused(CLEAN, "run_kept", "undo it again");
    world.ok(UNDO);
    assert_eq!((world.sh("git status --porcelain"), workflow()["reason"].take()), (String::new(), json!("undone")));
}

#[test]
fn with_no_confinement_only_a_loss_in_the_checkout_is_told_and_undone() {
    let world = World::new(FILES);
    world.sh("echo KEY > .env");
    let run = world.approved(Unconfined, "echo 10 >> app; cd \"$ROOT/project\"; rm .env; echo anybody > notes");
    assert_eq!(run.loss.unwrap().paths, [world.project.join(".env").to_str().unwrap()]);
    world.ok(UNDO);
    assert_eq!(world.sh("cat .env notes"), "KEY\nanybody");
}

#[test]
fn a_rename_that_changes_only_case_lands_under_the_new_name() {
    let world = World::new("seq 9 > app; git config core.ignoreCase true");
    world.approved(InPlace, "mv app App");
    world.ok("land --yes");
    assert_eq!(world.sh("git ls-tree --name-only HEAD; ls"), "App\nApp");
}

#[test]
fn undo_pushes_nothing_of_the_users_out_of_the_index() {
    let world = World::new("mkdir d; echo 1 > d/x");
    world.approved(InPlace, "echo 2 >> d/x");
    world.sh("rm -r d; echo staged > d; git add d; rm d");
    world.ok(UNDO);
    assert_eq!(world.sh("git show :d"), "staged");
}
