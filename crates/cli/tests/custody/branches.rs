//! `land --branch` and `land --pr`, with a bare repository as the remote and a stand-in for `gh`.

use crate::world::Place::{InPlace, Worktree};
use crate::world::World;
use serde_json::{Value, json};

const APP: &str = "seq 9 > app";
const PR: &str = "land demo --yes --pr";
const GH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/support/gh");

/// `name` has the address of `owner`'s repository on GitHub, which git takes for a folder.
fn add_remote(world: &World, name: &str, owner: &str) {
    world.sh(&format!(
        "git config url.$ROOT/hub/.insteadOf https://github.com/; git init -q --bare ../hub/{owner}/app.git
        git remote add {name} https://github.com/{owner}/app.git; git push -qu {name} main"
    ));
}

fn hosted() -> World {
    let world = World::new(APP);
    add_remote(&world, "origin", "ada");
    world.sh(&format!("cp '{GH}' ../bin"));
    world
}

fn branches_of(world: &World, owner: &str) -> String {
    world.sh(&format!("git -C ../hub/{owner}/app.git for-each-ref --format='%(refname:short) %(subject)'"))
}

#[track_caller]
fn falls_short(world: &World, code: &str, words: &str) -> Value {
    let answer = world.cli(PR);
    assert_eq!((answer.exit, answer.error["code"].as_str()), (Some(1), Some(code)), "{answer:#?}");
    assert!(answer.error["hint"].as_str().unwrap().contains(words), "{answer:#?}");
    assert_eq!(answer.data["commit"], world.sh("git rev-parse change-the-app"));
    answer.error
}

#[test]
fn a_new_branch_gets_the_change_alone_and_the_checkout_stays_as_it_is() {
    for place in [InPlace, Worktree] {
        let world = hosted();
        world.sh("echo mine > notes; git branch taken/sub");
        world.approved(place, "echo 10 >> app");
        world.sh("echo later >> app; git add notes");
        for (name, code) in [("main", "branch_exists"), ("taken", "branch_exists"), ("a..b", "invalid_branch")] {
            world.refused(&format!("land demo --yes --branch {name}"), code, name);
        }
        let before = world.state();
        let landed = world.ok("land demo --yes --branch fix/it");
        assert_eq!((&landed["branch"], &landed["pull_request"]), (&json!("fix/it"), &Value::Null));
        assert_eq!(world.sh("git diff --numstat main fix/it"), "1\t0\tapp");
        assert_eq!(world.ok("land demo --yes --branch fix/it")["duplicate"], true);
        assert_eq!(world.cli("verify demo --rev fix/it").exit, Some(0));
        world.sh("git branch -qD fix/it");
        assert_eq!(world.state(), before);
        assert_eq!(branches_of(&world, "ada"), "main Start", "nothing is pushed unasked");
    }
}

#[test]
fn a_branch_is_checked_if_it_is_a_merge_and_killed_anywhere_it_is_made_once() {
    let mut world = World::new(APP);
    world.checks = vec!["test ! -e poison".into()];
    world.approved(Worktree, "echo 10 >> app");
    world.sh("touch poison; git add poison; git commit -qm Poison");
    world.refused("land demo --yes --branch fix", "check_failed", "poison");
    world.sh("git reset -q --hard HEAD~");
    for number in 1.. {
        world.kill_after_git(number);
        let first = world.cli("land demo --yes --branch fix");
        world.unwrap_git();
        world.ok("land demo --yes --branch fix");
        assert_eq!(
            (world.sh("git log --format=%s fix"), world.litter()),
            ("Change the app\nStart".into(), String::new())
        );
        world.sh("git branch -qD fix");
        if first.exit.is_some() {
            break;
        }
    }
}

#[test]
fn a_pull_request_says_what_else_would_go_and_a_second_try_updates_it() {
    let world = hosted();
    world.sh("git commit -q --allow-empty -m 'Private work'; git tag -a v1 -m v1; git config push.followTags true");
    world.approved(Worktree, "echo 10 >> app");
    world.refused("land demo --pr", "confirmation_required", "Private work");
    assert_eq!(branches_of(&world, "ada"), "main Start");
    let answer = world.cli(PR);
    assert!(answer.stderr.contains("Private work"), "{answer:#?}");
    assert_eq!(answer.data["pull_request"]["url"], "https://github.com/ada/app/pull/1");
    assert_eq!(branches_of(&world, "ada"), "change-the-app Change the app\nmain Start");
    assert_eq!(world.sh("cat ../pulls/1/place ../pulls/1/title"), "ada/app change-the-app main\nChange the app");
    let again = world.ok(PR);
    assert_eq!(
        (&again["pull_request"]["updated"], &again["pull_request"]["other_commits"]),
        (&json!(true), &json!([]))
    );
    assert_eq!(world.sh("ls ../pulls; git branch --show-current; git status --porcelain"), "1\nmain");
}

#[test]
fn from_a_fork_it_pushes_to_the_fork_and_asks_upstream() {
    for setting in ["remote.pushDefault", "branch.main.pushRemote"] {
        let world = hosted();
        add_remote(&world, "mine", "bob");
        world
            .sh(&format!("git remote rename origin upstream; git branch -qu upstream/main; git config {setting} mine"));
        world.approved(InPlace, "echo 10 >> app");
        world.ok(&format!("{PR} --branch fix"));
        assert_eq!(branches_of(&world, "bob"), "fix Change the app\nmain Start");
        assert_eq!(branches_of(&world, "ada"), "main Start");
        assert_eq!(world.sh("cat ../pulls/1/place"), "ada/app bob:fix main");
    }
}

#[test]
fn a_change_that_landed_here_already_gets_a_branch_and_a_name_that_is_free() {
    let world = hosted();
    world.sh("git push -q origin main:change-the-app");
    world.approved(InPlace, "echo 10 >> app");
    world.ok("land demo --yes");
    world.refused("land demo --pr", "confirmation_required", "push change-the-app-2 to origin");
    assert_eq!(world.ok(PR)["pull_request"]["other_commits"], json!([]));
    assert_eq!(branches_of(&world, "ada"), "change-the-app Start\nchange-the-app-2 Change the app\nmain Start");
}

#[test]
fn no_remote_no_gh_no_login_and_a_rejected_push_lose_nothing() {
    let world = World::new(APP);
    world.approved(Worktree, "echo 10 >> app");
    world.refused(PR, "no_remote", "git remote add");
    add_remote(&world, "origin", "ada");
    let theirs = "git -C ../hub/ada/app.git";
    world.sh(&format!("{theirs} branch change-the-app $({theirs} commit-tree -p main -m Theirs 'main^{{tree}}')"));
    falls_short(&world, "push_failed", "git push -u origin change-the-app");
    assert_eq!(branches_of(&world, "ada"), "change-the-app Theirs\nmain Start", "it never forces");
    world.sh(&format!("{theirs} branch -qD change-the-app"));

    world.hide_programs_but(&["git", "sh"]);
    let error = falls_short(&world, "gh_unavailable", "Install GitHub's CLI");
    world.show_programs();
    world.sh(&format!("cp '{GH}' ../bin; touch ../logged-out"));
    falls_short(&world, "gh_not_logged_in", "gh auth login");
    let (_, by_hand) = error["hint"].as_str().unwrap().split_once("by hand: ").unwrap();
    world.sh(&format!("rm ../logged-out; GH_PROMPT_DISABLED=1 ../bin/{by_hand}"));
    assert_eq!(world.ok(PR)["pull_request"]["url"], "https://github.com/ada/app/pull/1");
    assert_eq!(world.sh("git rev-list --count change-the-app"), "2");
}

#[test]
fn with_no_name_a_second_try_means_the_same_run() {
    let world = hosted();
    world.approved_as("before", Worktree, "echo new > new");
    world.approved(Worktree, "echo 10 >> app");
    world.sh("touch ../logged-out");
    assert_eq!(world.cli("land --yes --pr").error["code"], "gh_not_logged_in");
    world.sh("rm ../logged-out");
    assert_eq!(world.ok("land --yes --pr")["session"], "demo");
    assert_eq!(world.ok("land --yes --pr")["session"], "before");
}

#[test]
fn after_a_run_in_place_undo_clears_the_way_to_the_branch_and_to_its_merge() {
    let world = hosted();
    world.sh("sed s/1/mine/ app > new; mv new app; echo mine > notes");
    world.approved(InPlace, "echo 10 >> app; echo new > new; echo x > staged; git add staged");
    let answer = world.cli(&format!("{PR} --branch \"it's\""));
    assert_eq!(answer.data["left_in_files"], true, "{answer:#?}");
    world.sh("echo edited >> new");
    world.refused("undo demo --yes", "edited_since", "new");
    world.sh("echo new > new");
    assert_eq!(world.ok("undo demo --yes")["kept_on"], "it's");
    assert_eq!(world.sh("git status --porcelain; sed -n '1p;$p' app"), " M app\n?? notes\nmine\n9");
    world.sh(
        "git checkout -q app; git switch -q \"it's\"; git push -q origin HEAD:main; git switch -q main; git pull -q",
    );
    assert_eq!(world.sh("git status --porcelain; cat new"), "?? notes\nnew");
    world.refused("undo demo --yes", "already_landed", "git revert");
    world.ok("clean demo --yes");
}

#[test]
fn a_pre_push_hook_judges_the_commit_that_is_pushed_wherever_it_lies() {
    let script = "printf '#!/bin/sh\\ncd $(dirname $(readlink -f $0))/..; grep -q good app\\n' > hooks/pre-push";
    let installs = [
        "printf '#!/bin/sh\\ngrep -q good app\\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push",
        "ln -s ../../hooks/pre-push .git/hooks",
        "git config core.hooksPath $PWD/hooks",
        "cp -r hooks .ignored; echo .ignored >> .git/info/exclude; git config core.hooksPath .ignored",
    ];
    for (install, (before, after)) in installs.iter().flat_map(|it| [(it, ("bad", "good")), (it, ("good", "bad"))]) {
        let world = World::new(&format!("echo {before} > app; mkdir hooks; {script}; chmod +x hooks/*"));
        add_remote(&world, "origin", "ada");
        world.sh(&format!("cp '{GH}' ../bin; {install}"));
        world.approved(Worktree, &format!("echo {after} > app"));
        let (worktrees, answer) = (world.sh("git worktree list"), world.cli(PR));
        assert_eq!(answer.data["pull_request"]["pushed"], after == "good", "{install}: {answer:#?}");
        assert_eq!(world.sh("git worktree list"), worktrees);
    }
}

#[test]
fn the_users_own_git_work_stops_only_a_landing_on_the_branch_that_it_is_about() {
    let world = World::new(APP);
    world.approved(Worktree, "echo 10 >> app");
    world.ok("land demo --yes --branch fix");
    world.approved_as("other", Worktree, "echo 0 > zero");
    world.sh("GIT_SEQUENCE_EDITOR='echo break >>' git rebase -q -i main fix");
    world.refused("land demo --yes --branch fix", "branch_in_use", "rebase");
    world.ok("land other --yes --branch zero");
}
