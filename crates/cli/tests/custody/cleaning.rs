//! What `clean` keeps, and what `undo` gives back.

use crate::world::Place::{InPlace, Worktree};
use crate::world::World;
use serde_json::json;
use std::path::Path;

const FILES: &str = "seq 9 > app; printf 'lib/\\n.env\\nnode_modules\\n__pycache__\\n*.log\\n' > .gitignore";
const CLEAN: &str = "clean demo --yes";
const UNDO: &str = "undo demo --yes";

#[test]
fn an_only_copy_in_a_worktree_is_saved_and_the_rest_goes() {
    let cases = [
        ("mkdir lib; echo code > lib/m.py", "lib/m.py"),
        ("echo edited > .env", ".env"),
        ("git init -q lib; git -C lib commit -q --allow-empty -m Scaffold", "lib/.git"),
        ("mkdir lib; dd if=/dev/zero of=lib/big bs=1048576 count=17 2>&1", "lib/big"),
    ];
    for (script, named) in cases {
        let world = World::new(FILES);
        world.sh("echo KEY > .env");
        let run = world.approved(Worktree, "echo 10 >> app");
        world.ok("land --yes");
        world.sh_in(&run.folder, script);
        let removed = world.ok(CLEAN)["removed"][0].take();
        assert_eq!(removed["paths"], json!([named]));
        assert!(Path::new(removed["rescued"].as_str().unwrap()).join(named).exists());
        assert!(!run.folder.exists() && !run.dir.path.exists());
    }
}

#[test]
fn a_scaffold_with_its_own_repository_lands_as_files() {
    let world = World::new(FILES);
    world.approved(Worktree, "git init -q web; echo app > web/f; git -C web add f; git -C web commit -qm Scaffold");
    world.ok("land --yes");
    assert_eq!(world.sh("git show HEAD:web/f; cat web/f; git status --porcelain"), "app\napp");
    assert_eq!(world.ok(CLEAN)["removed"][0]["paths"], json!(["web/.git"]));
}

#[test]
fn caches_copies_and_the_implementers_own_commits_do_not_keep_a_landed_run() {
    let mut world = World::new(FILES);
    world.sh("echo KEY > .env");
    world.approved(
        Worktree,
        "echo WIP >> app; git commit -qam WIP; seq 10 > app; cp \"$ROOT/project/.env\" .
         mkdir -p node_modules/a __pycache__; echo x | tee node_modules/a/i.js __pycache__/m.pyc run.log; chmod -R a-w node_modules",
    );
    world.leave_root();
    world.ok("land --yes");
    assert_eq!(world.ok(CLEAN)["removed"][0]["paths"], json!([]));
    assert_eq!(
        world.sh(
            "git for-each-ref --format='%(refname)'; ls ../.pi/agent/orchestration-worktrees; git worktree prune -n"
        ),
        "refs/heads/main"
    );
}

#[test]
fn a_commit_that_only_the_worktree_reaches_keeps_it() {
    for leave in ["git revert --no-edit HEAD", "git switch -q --detach HEAD~"] {
        let world = World::new(FILES);
        let run = world.approved(Worktree, "echo 10 >> app; git commit -qam Done");
        world.ok("land --yes");
        let commit = world.sh_in(
            &run.folder,
            &format!("echo x > mine; git add mine; git commit -qm Mine; git rev-parse HEAD; {leave} >&2"),
        );
        world.refused(CLEAN, "run_kept", &commit[..12]);
        world.sh(&format!("git branch kept {commit}"));
        world.ok(CLEAN);
    }
}

#[test]
fn a_change_whose_worktree_is_gone_or_reset_is_still_kept_and_lands() {
    for script in ["git checkout -q .", "rm -rf \"$PWD\""] {
        let world = World::new(FILES);
        let run = world.approved(Worktree, "echo 10 >> app");
        world.sh_in(&run.folder, script);
        world.refused(CLEAN, "run_kept", "not landed (app)");
        world.sh("git gc -q --prune=now");
        world.ok("land --yes");
        assert_eq!(world.sh("git rev-parse HEAD^{tree}"), run.tree);
        world.ok(CLEAN);
    }
}

fn with_work_destroyed() -> (World, String) {
    let world = World::new(FILES);
    world.sh("echo staged >> app; git add app; echo edit >> app; mkdir docs; echo note > docs/notes; ln -s app link; echo KEY > .env");
    let before = world.state();
    world.approved(InPlace, "git reset -q --hard; git clean -qfd; mkdir src; echo new > src/new; git add src");
    (world, before)
}

#[test]
fn undo_restores_what_the_run_destroyed_and_clean_waits_for_that() {
    let (world, before) = with_work_destroyed();
    world.refused("clean demo --force --yes", "run_kept", "(app, docs/notes, link); `undo`");
    world.sh("echo later > later");
    assert_eq!(world.refused("undo", "confirmation_required", "D src/new")["files"].as_array().unwrap().len(), 4);
    world.ok(UNDO);
    world.sh("rm later; test ! -e src");
    assert_eq!(world.state(), before);
    assert_eq!(world.ok(UNDO)["files"], json!([]));
    assert_eq!(world.ok("status")["broker"]["workflow"]["reason"], "undone");
    assert!(world.ok("diff")["patch"].as_str().unwrap().contains("+new"));
    world.refused(CLEAN, "run_kept", "src/new");
    world.ok("clean demo --force --yes");
    assert_eq!(world.state(), before);
}

#[test]
fn after_a_landing_undo_refuses_and_force_saves_the_users_work() {
    let world = World::new(FILES);
    world.sh("echo note > notes");
    world.approved(InPlace, "rm notes; echo 10 >> app");
    world.ok("land --yes");
    world.refused(UNDO, "already_landed", "git revert");
    world.refused(CLEAN, "run_kept", "notes");
    let rescued = world.ok("clean demo --force --yes")["removed"][0]["rescued"].take();
    assert_eq!(world.sh_in(rescued.as_str().unwrap().as_ref(), "ls; cat notes"), "notes\nnote");

    let world = World::new(FILES);
    world.approved(InPlace, "echo 10 >> app");
    world.sh("git commit -qam 'By hand'");
    world.refused(UNDO, "already_landed", "git revert");
}

#[test]
fn a_damaged_run_gives_up_the_users_work_before_it_goes() {
    let (world, _) = with_work_destroyed();
    world.sh("for database in ../.pi/agent/orchestrations/*/*/state.sqlite3; do echo damaged > $database; done");
    let rescued = world.ok("clean demo --force --yes")["removed"][0]["rescued"].take();
    assert_eq!(world.sh_in(rescued.as_str().unwrap().as_ref(), "cat docs/notes; tail -1 app"), "note\nedit");
}

#[test]
fn undo_names_the_runs_files_that_were_edited_since() {
    let world = World::new(FILES);
    world.sh("echo mine > d");
    let before = world.state();
    world.approved(InPlace, "echo 10 >> app; echo new > new; rm d; mkdir d; echo x > d/x");
    world.sh("echo later | tee -a app new; echo KEY > d/.env");
    assert_eq!(world.refused(UNDO, "dirty_overlap", "edited since")["paths"], json!(["app", "new"]));
    world.sh("mv app new ..");
    assert_eq!(world.refused(UNDO, "dirty_overlap", "would be lost")["paths"], json!(["d/.env"]));
    world.sh("rm d/.env");
    world.ok(UNDO);
    assert_eq!(world.state(), before);
}

#[test]
fn an_undone_change_can_still_land_beside_the_users_work() {
    let world = World::new(FILES);
    world.sh("sed -i.old s/1/mine/ app; rm app.old");
    world.approved(InPlace, "echo 10 >> app; echo new > new");
    world.ok(UNDO);
    world.ok("land --yes");
    assert_eq!(
        world.sh("git status --porcelain; sed -n '1p;$p' app; git show HEAD:app | sed -n '1p;$p'"),
        " M app\nmine\n10\n1\n10"
    );
    assert_eq!(world.ok("status")["broker"]["workflow"]["reason"], json!(null));
}

#[test]
fn undo_reaches_into_a_submodule() {
    let world = World::new(
        "git init -q ../sub; cd ../sub; echo 1 > f; git add f; git commit -qm One; cd ../project; git submodule -q add ../sub sub",
    );
    world.sh("echo mine >> sub/f");
    let before = world.state();
    world.approved(InPlace, "git -C sub checkout -q f; echo new > sub/new");
    world.ok(UNDO);
    assert_eq!(world.state(), before);
}

#[test]
fn killed_after_any_git_command_undo_and_clean_can_be_given_again() {
    let kills = |prepare: &dyn Fn() -> (World, String), command: &str| {
        let survives = |number: &usize| {
            let (world, expected) = prepare();
            world.kill_after_git(*number);
            let was_killed = world.cli(command).exit.is_none();
            world.unwrap_git();
            assert!(world.ok(command)["kept"].as_array().is_none_or(Vec::is_empty));
            assert_eq!((world.state(), world.litter()), (expected, String::new()), "killed at {number}");
            was_killed
        };
        // Each try needs a world of its own, so not every command is tried. The property test tries the others.
        assert!((1..).step_by(3).take_while(survives).count() > 3);
    };
    kills(&with_work_destroyed, UNDO);
    let landed = || {
        let world = World::new(FILES);
        world.approved(Worktree, "echo 10 >> app; git commit -qam Done");
        world.ok("land --yes");
        let state =
            world.state().lines().filter(|line| !line.contains("pi-tmux-agents/")).collect::<Vec<_>>().join("\n");
        (world, state)
    };
    kills(&landed, "clean --yes");
}
