//! What lands, where, and what `land` must not destroy.

use crate::world::Place::{InPlace, Worktree};
use crate::world::World;
use serde_json::json;

const APP: &str = "seq 9 > app";
const LAND: &str = "land demo --yes";
const COMMIT: &str = "git add -A; git commit -qm Mine";

#[test]
fn an_only_copy_in_the_way_is_named_and_stays() {
    let cases = [
        ("echo KEY > config/.env", "mv config conf; ln -s conf config", "config/.env"),
        ("echo notes > config/notes", "rm -r config; echo x > config", "config/notes"),
        ("mkdir build; echo mine > build/o", "echo x > build", "build/o"),
        ("echo KEY > .env", "echo other > .env; git add -f .env", ".env"),
        ("echo mine > new", "echo theirs > new", "new"),
        ("echo mine > new", "mkdir new; echo x > new/f", "new"),
        ("mkdir ../data; echo mine > ../data/f; ln -s ../data new", "mkdir new; echo x > new/f", "new"),
        ("git init -q web; git -C web commit -q --allow-empty -m Mine", "echo x > web", "web/.git"),
        ("mkfifo pipe", "echo x > pipe", "pipe"),
    ];
    for (users, change, named) in cases {
        let world = World::new("mkdir config; echo a > config/a; printf '.env\\nbuild/\\n' > .gitignore");
        world.approved(Worktree, change);
        world.sh(users);
        assert_eq!(world.refused(LAND, "dirty_overlap", "would be lost")["paths"], json!([named]), "{change}");
        world.sh(&format!("mv {named} ../aside"));
        world.ok(LAND);
        assert_eq!(world.sh("git status --porcelain"), "", "{change}");
    }
}

#[test]
fn files_folders_links_and_modes_change_places_and_odd_names_land() {
    let world =
        World::new("mkdir d gone; echo 1 > d/x; echo 2 > f; echo 3 > gone/x; ln -s f l; echo 4 > run; echo 5 > secret");
    world.sh("chmod 600 secret");
    let run = world.approved(
        Worktree,
        "rm -r d f l gone; echo 1 > d; mkdir f l; echo 2 > f/x; echo 3 > l/y; chmod +x run; echo 6 > secret
         for name in -n ':(top)*' 'a b' 'é\"' \"$(printf 'x\\ny')\"; do echo odd > \"./$name\"; done",
    );
    world.ok(LAND);
    assert_eq!(world.sh("git rev-parse HEAD^{tree}; git status --porcelain; git diff-files"), run.tree);
    assert_eq!(world.sh("ls -l secret | cut -c1-10; test ! -e gone; git fsck --no-dangling"), "-rw-------");
    assert_eq!(world.litter(), "");
}

#[test]
fn what_a_clean_filter_hides_is_an_only_copy() {
    let world = World::new(
        "git config filter.strip.clean 'grep -v OUTPUT'; echo 'app filter=strip' > .gitattributes; seq 9 > app",
    );
    world.approved(Worktree, "echo 10 >> app");
    assert_eq!(world.sh("echo OUTPUT >> app; git diff"), "");
    world.refused(LAND, "dirty_overlap", "app");
    world.sh("seq 9 > app");
    world.ok(LAND);
}

#[test]
fn line_endings_that_git_converts_are_no_edit() {
    let world =
        World::new("printf 'a\\r\\n' > old; git add old; git config core.autocrlf true; printf 'a\\r\\n' > new");
    world.approved(Worktree, "printf 'b\\r\\n' | tee -a old >> new");
    world.ok(LAND);
    assert_eq!(world.sh("git status --porcelain; cat old new | tr '\\r\\n' RN"), "aRNbRNaRNbRN");
}

#[test]
fn a_change_that_was_reset_or_reverted_lands_again() {
    for place in [InPlace, Worktree] {
        let world = World::new(APP);
        let run = world.approved(place, "echo 10 >> app; echo new > new");
        for take_back in ["git reset -q --hard HEAD~", "git revert --no-edit HEAD"] {
            assert_eq!(world.ok(LAND)["duplicate"], false);
            world.sh(take_back);
            if take_back.contains("reset") {
                assert_eq!(world.ok("status")["approval"]["landed"], json!(null));
                world.refused("clean demo --yes", "run_kept", "not landed (app, new)");
            }
        }
        assert_eq!(world.ok(LAND)["duplicate"], false);
        assert_eq!(world.sh("git rev-parse HEAD^{tree}; git status --porcelain"), run.tree);
        world.sh("git commit -q --amend -m Reworded");
        assert_eq!(world.ok(LAND)["duplicate"], true);
        world.sh(&format!("echo rewritten > app; {COMMIT}"));
        assert_eq!(world.ok(LAND)["duplicate"], true);
        world.ok("clean demo --yes");
    }
}

#[test]
fn a_merge_driver_may_merge_but_not_drop_the_change() {
    for (driver, lands) in
        [("true", false), ("cp %B %A; echo theirs-too >> %A", true), ("git merge-file --ours %A %O %B", false)]
    {
        let world = World::new(&format!(
            "{APP}; echo 'app merge=own' > .gitattributes; git config merge.own.driver '{driver}'"
        ));
        world.approved(Worktree, "sed -i.old 's/1/one/; s/9/nine/' app; rm app.old");
        world.sh(&format!("sed -i.old s/9/NINE/ app; rm app.old; {COMMIT}"));
        if lands {
            world.ok(LAND);
            assert_eq!(world.sh("grep -c 'one\\|nine' app"), "2");
        } else {
            assert_eq!(world.refused(LAND, "merge_dropped_change", "--repair")["paths"], json!(["app"]));
            world.refused("clean demo --yes", "run_kept", "app");
        }
    }
}

#[test]
fn a_change_follows_a_file_that_the_branch_renamed() {
    let world = World::new(APP);
    world.approved(Worktree, "echo 10 >> app");
    world.sh(&format!("git mv app moved; {COMMIT}"));
    assert_eq!(world.ok(LAND)["files"], json!([{"path": "moved", "status": "M"}]));
    assert_eq!(world.sh("ls; tail -1 moved"), "moved\n10");
}

#[test]
fn what_the_implementer_committed_and_took_back_does_not_land() {
    let world = World::new(APP);
    world.sh("echo mine > notes");
    let run = world.approved(
        InPlace,
        "echo x > debug.py; echo DEBUG >> app; git add app debug.py; git commit -qm WIP; rm debug.py; seq 10 > app",
    );
    world.sh("echo later > later; git add later; git commit -qm Mine");
    world.ok(LAND);
    assert_eq!(
        world.sh("git ls-tree --name-only HEAD; git show HEAD:app | tail -2; git status --porcelain"),
        "app\nlater\n9\n10\n?? notes"
    );
    assert!(!world.sh("git rev-list --objects --all").contains(&world.sh("git hash-object notes")));
    assert_ne!(world.sh("git rev-parse HEAD^{tree}"), run.tree);
}

#[test]
fn the_implementers_commits_on_another_branch_land_whole() {
    let world = World::new(APP);
    let run = world.approved(InPlace, "git switch -qc fix; echo a > a; git add a; git commit -qm WIP; echo b > b");
    world.sh("rm b; git switch -q main");
    assert_eq!(world.ok(LAND)["branch"], "main");
    assert_eq!(world.sh("git rev-parse HEAD^{tree}; git status --porcelain"), run.tree);
}

#[test]
fn staged_work_stays_staged_and_the_implementers_staging_is_no_obstacle() {
    let world = World::new("seq 9 > app; seq 20 > old");
    world.sh("sed -i.old s/1/mine/ app; rm app.old; git add app");
    world.approved(InPlace, "echo 10 >> app; git mv old new; echo 21 >> new; echo x > planned; git add -N planned");
    world.ok(LAND);
    assert_eq!(world.sh("git status --porcelain; git diff --cached -U0 | tail -2"), "M  app\n-1\n+mine");

    let world = World::new(APP);
    world.approved(Worktree, "echo 10 >> app; mkdir d; echo x > d/x");
    world.sh("echo only-here >> app; echo only-here > d; git add app d; seq 9 > app; rm d");
    assert_eq!(world.refused(LAND, "dirty_overlap", "staged")["paths"], json!(["app", "d"]));
}

#[test]
fn a_masked_file_keeps_its_mask_and_its_secret() {
    for (flag, tag) in [("--skip-worktree", "S app"), ("--assume-unchanged", "h app")] {
        let hide = format!("git update-index {flag} app; sed -i.old s/1/PASSWORD/ app; rm app.old");
        let world = World::new(APP);
        world.sh(&hide);
        world.approved(InPlace, "echo 10 >> app");
        world.ok(LAND);
        assert_eq!(
            world.sh("git ls-files -v; git status --porcelain; git show HEAD:app | sed -n '1p;$p'; head -1 app"),
            format!("{tag}\n1\n10\nPASSWORD")
        );

        let world = World::new(APP);
        world.approved(Worktree, "echo 10 >> app");
        world.sh(&hide);
        world.refused(LAND, "dirty_overlap", "overlook");
    }
}

#[test]
fn what_the_run_wrote_outside_a_sparse_checkout_lands() {
    let world = World::new("mkdir a b c; echo 1 > a/f; echo 1 > b/old; echo 1 > c/f");
    world.sh("git sparse-checkout set a");
    let run = world.approved(Worktree, "mkdir -p b; echo new > b/f; echo 2 > b/old");
    world.ok(LAND);
    world.ok("clean demo --yes");
    assert_eq!(world.sh("git rev-parse HEAD^{tree}; git status --porcelain"), run.tree);
    assert_eq!(world.sh("git show HEAD:b/f HEAD:b/old HEAD:c/f; git ls-files -v b/old c"), "new\n2\n1\nS b/old\nS c/f");
}

#[test]
fn it_lands_and_verifies_where_it_is_typed_and_says_where() {
    let world = World::new(APP);
    let run = world.approved(Worktree, "echo 10 >> app");
    world.sh("git switch -qc other; git worktree add -q ../second main; mkdir ../second/sub; git clone -q . ../clone");
    let second = world.root.join("second");
    let asked = world.cli_in(&second.join("sub"), "land demo").error;
    assert_eq!(
        (&asked["code"], &asked["files"]),
        (&json!("confirmation_required"), &json!([{"path": "app", "status": "M"}]))
    );
    assert!(asked["message"].as_str().unwrap().contains(&format!("main in {}", second.display())));
    let landed = world.cli_in(&second.join("sub"), LAND).data;
    assert_eq!((&landed["branch"], &landed["checkout"]), (&json!("main"), &json!(second)));
    assert_eq!(world.sh("git rev-parse main^{tree}; git status --porcelain; tail -1 app"), format!("{}\n9", run.tree));
    assert_eq!(world.cli_in(&second, "verify demo --rev HEAD").exit, Some(0));
    assert_eq!(world.cli("verify demo --rev HEAD").exit, Some(3));
    // Neither the run's own worktree nor another repository is a place to land.
    assert_eq!(world.cli_in(&run.folder, LAND).data["branch"], "other");
    assert_eq!(world.cli_in(&world.root.join("clone"), LAND).data["checkout"], json!(world.project));
}

#[test]
fn it_refuses_during_any_git_operation() {
    let operations = [
        ("git bisect start HEAD HEAD~2", "bisect"),
        ("git merge side", "merge"),
        ("git rebase side", "rebase"),
        ("git cherry-pick side", "cherry-pick"),
        ("git revert HEAD~", "revert"),
        ("git format-patch -1 --stdout side | git am", "git am"),
        ("git cherry-pick side side~2; git checkout --ours f; git commit -a --allow-empty -m Resolved", "cherry-pick"),
        ("echo s > f; git stash; echo t > f; git commit -qam T; git stash pop", "unresolved"),
        (": > .git/index.lock", "index.lock"),
    ];
    for (operation, named) in operations {
        let world = World::new("seq 9 > app; echo 0 > f");
        world.sh("git switch -qc side; for n in x y z; do echo $n > f; git commit -qam $n; done; git switch -q main");
        world.sh("for n in 1 2; do echo $n > f; git commit -qam $n; done");
        world.approved(Worktree, "echo 10 >> app");
        world.sh(&format!("set +e; {operation}; true"));
        world.refused(LAND, "git_busy", named);
    }
}

#[test]
fn a_tree_that_no_check_has_seen_is_checked_first() {
    let mut world = World::new(APP);
    world.checks = vec!["sh main.sh".into()];
    world.sh("echo true > mine.sh; echo note > notes");
    world.approved(InPlace, "echo '. ./mine.sh' > main.sh");
    assert_eq!(world.refused(LAND, "check_failed", "mine.sh, notes")["repairable"], false);
    world.refused("land demo --repair --yes", "check_failed", "Commit the part");
    assert!(world.try_sh(&world.project, "git cat-file -e $(git hash-object main.sh)").is_err());
    world.sh("git add mine.sh; git commit -qm Mine");
    assert_eq!(world.ok(LAND)["checked_again"], true);
    assert_eq!(world.sh("git status --porcelain"), "?? notes");
}

#[test]
fn the_check_has_the_dependencies_and_may_leave_what_cannot_be_written() {
    let mut world = World::new("seq 9 > app; printf 'node_modules\\ncache\\n' > .gitignore");
    world.checks = vec!["sh node_modules/test.sh && mkdir -p cache/a && chmod -R a-w cache".into()];
    world.sh("mkdir node_modules; echo 'grep -q 10 app' > node_modules/test.sh; echo note > notes");
    world.approved(InPlace, "echo 10 >> app");
    world.sh("echo x > other; git add other; git commit -qm Unrelated");
    world.leave_root();
    assert_eq!(world.ok(LAND)["checked_again"], true);
    world.ok("clean demo --yes");
    assert_eq!(
        world.sh("git worktree list | wc -l | tr -d ' '; find ../.pi -name cache; git status --porcelain"),
        "1\n?? notes"
    );
}

#[test]
fn checks_that_cannot_pass_in_a_copy_are_not_blamed_on_the_change() {
    let mut world = World::new("seq 9 > app; echo .env > .gitignore");
    world.checks = vec!["test -f .env".into()];
    world.sh("echo KEY > .env; echo note > notes");
    world.approved(InPlace, "echo 10 >> app");
    world.refused(LAND, "check_not_established", ".worktreeinclude");
    world.sh("echo .env > .worktreeinclude");
    world.ok(LAND);
}

#[test]
fn without_merge_tree_only_two_edits_of_one_file_cannot_land() {
    let world = World::new(APP);
    world.sh("echo note > notes");
    world.approved(InPlace, "echo 10 >> app");
    world.approved_as("second", Worktree, "sed -i.old s/1/one/ app; rm app.old");
    // As git 2.34 answers.
    world.wrap_git("case \"$*\" in *merge-tree*) echo 'usage: git merge-tree' >&2; exit 129;; esac; real \"$@\"");
    world.ok(LAND);
    assert!(world.cli("land second --yes").error["hint"].as_str().unwrap().contains("2.38"));
}

#[test]
fn a_moved_project_loses_no_run() {
    for place in [InPlace, Worktree] {
        let mut world = World::new(APP);
        let run = world.approved(place, "echo 10 >> app");
        world.sh("mv ../project ../renamed");
        assert_eq!(world.cli_in(&world.root, LAND).error["code"], "project_not_found");
        assert_eq!(world.cli_in(&world.root, "clean demo --yes").error["code"], "run_kept");
        world.project = world.root.join("renamed");
        if place == Worktree {
            world.sh("git clone -q . ../project");
        } else {
            assert_eq!(world.ok("status")["approval"]["current"], true);
        }
        assert_eq!(world.ok("land --yes")["checkout"], json!(world.project));
        assert_eq!(world.sh("git rev-parse HEAD^{tree}"), run.tree);
        world.ok("verify");
        assert_eq!(world.ok("clean --yes")["removed"][0]["session"], "demo");
        assert_eq!(
            world.sh("git for-each-ref --format='%(refname)'; git worktree list | wc -l | tr -d ' '"),
            "refs/heads/main\n1"
        );
    }
}

#[test]
fn a_submodule_commit_that_only_the_worktree_has_neither_lands_nor_goes() {
    let world =
        World::new("git init -q ../lib; git -C ../lib commit -q --allow-empty -m One; git submodule -q add ../lib lib");
    let run = world.approved(
        Worktree,
        "git submodule -q update --init; echo x > lib/f; git -C lib add f; git -C lib commit -qm Two",
    );
    world.refused(LAND, "submodule_unpublished", "lib");
    world.refused("clean demo --yes", "run_kept", "not landed (lib)");
    world.sh(&format!("git -C lib fetch -q '{}/lib' HEAD:kept", run.folder.display()));
    world.ok(LAND);
    world.ok("clean demo --yes");
    assert_eq!(world.sh("git submodule -q update; cat lib/f"), "x");
}

#[test]
fn a_repair_overwrites_no_only_copy_in_the_worktree() {
    let world = World::new("seq 9 > app; echo data > .gitignore");
    let run = world.approved(Worktree, "echo theirs > app; echo only-here > data");
    world.sh("echo ours > app; echo tracked > data; git add -f app data; git commit -qm Mine");
    world.refused("land demo --repair --yes", "changed_since_approval", "data");
    world.sh_in(&run.folder, "rm data; echo x > mine; git add mine; git commit -qm Mine");
    world.refused("land demo --repair --yes", "changed_since_approval", "git branch");
    assert_eq!(world.sh_in(&run.folder, "cat app"), "theirs");
}
