//! A landing's message, and the repository's commit hooks.

use crate::world::Place::{InPlace, Worktree};
use crate::world::World;
use serde_json::json;

const APP: &str = "seq 9 > app";
const HOOKED: &str = "land demo --yes --hooks";

fn hook(world: &World, path: &str, script: &str) {
    std::fs::write(world.root.join("hook"), format!("#!/bin/sh\n{script}\n")).unwrap();
    world.sh(&format!("mkdir -p $(dirname {path}); cp ../hook {path}; chmod +x {path}"));
}

#[test]
fn a_persons_message_and_sign_off_work_as_in_git_and_carry_no_patch() {
    let world = World::new(APP);
    let run = world.approved(Worktree, "echo 10 >> app");
    world.refused("land demo --yes -m ' '", "message_empty", "empty");
    let patch = "---\ndiff --git a/evil b/evil\nnew file mode 100644\n--- /dev/null\n+++ b/evil\n@@ -0,0 +1 @@\n+x";
    world.ok(&format!("land demo --yes --signoff -m '-v works' -m '{patch}' -m 'Approved-Tree: 0' -m 'Refs: #7'"));
    let trailers = world.sh("git log -1 --format=%B | git interpret-trailers --parse | grep -v Receipt");
    assert_eq!(trailers, format!("Refs: #7\nApproved-Tree: {}\nSigned-off-by: Sample <sample@example.com>", run.tree));
    world.sh("git format-patch -1 --stdout > ../mail; git reset -q --hard HEAD~; git am -q ../mail");
    assert_eq!(world.sh("git log -1 --format='%s %T'"), format!("-v works {}", run.tree));
}

#[test]
fn hooks_are_named_if_skipped_and_else_run_as_git_would() {
    for place in [InPlace, Worktree] {
        let world = World::new(APP);
        world.sh("echo mine > notes; touch ../log");
        world.approved(place, "echo 10 >> app");
        let seen = "echo $(git diff --cached --name-only) $(git branch --show-current) $(git config user.name)";
        hook(&world, ".git/hooks/pre-commit", &format!("{seen} >> $ROOT/log"));
        hook(&world, ".git/hooks/prepare-commit-msg", "echo $2 >> $ROOT/log");
        hook(&world, ".git/hooks/commit-msg", "echo 'Change-Id: I1' >> $1");
        hook(&world, ".git/hooks/post-commit", "git log -1 --format=%s >> $ROOT/log; exit 1");
        let all = json!(["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"]);
        assert_eq!(world.ok("land demo --yes --branch plain")["hooks_skipped"], all);
        world.sh("test ! -s ../log");
        assert_eq!(world.ok(HOOKED)["hooks_run"], all);
        assert_eq!(world.sh("cat ../log"), "app main Sample\nmessage\nChange the app");
        assert_eq!(world.sh("git log -1 --format='%(trailers:key=Change-Id)'"), "Change-Id: I1");
        assert_eq!(world.sh("git status --porcelain"), "?? notes");
    }
}

#[test]
fn a_hook_that_fails_or_changes_the_tree_stops_the_landing_and_touches_nothing() {
    let cases = [
        ("pre-commit", "git diff --cached | grep SECRET && exit 1", "hook_failed", "+SECRET"),
        ("pre-commit", "echo x >> app; git add app", "hook_changed_tree", "rewrote app"),
        ("pre-commit", "echo x >> app; exit 1", "hook_changed_tree", "--hooks --repair"),
        ("pre-commit", "echo x > made; git add made", "hook_changed_tree", "rewrote made"),
        ("pre-commit", "git stash -uq; git clean -fdxq; exit 1", "hook_changed_tree", "app"),
        ("commit-msg", "grep -q ^Signed-off-by $1", "hook_failed", "--signoff"),
        ("commit-msg", ": > $1", "hook_failed", "no message"),
    ];
    let world = World::new(APP);
    world.sh("echo mine > notes");
    world.approved(InPlace, "echo SECRET >> app");
    for (name, script, code, words) in cases {
        world.sh("rm -rf .git/hooks");
        hook(&world, &format!(".git/hooks/{name}"), script);
        assert_eq!(world.refused(HOOKED, code, words)["hook"], name);
    }
    hook(&world, ".git/hooks/commit-msg", "grep -q ^Signed-off-by $1");
    world.ok(&format!("{HOOKED} --signoff"));
    assert_eq!(world.litter(), "");
}

#[test]
fn hooks_in_an_ignored_folder_run_with_the_dependencies_from_any_checkout() {
    let world =
        World::new("seq 9 > app; echo node_modules > .gitignore; mkdir .husky; echo 'lint $1' > .husky/commit-msg");
    hook(&world, "node_modules/.bin/lint", "grep -q '^fix: ' $1 || { echo not conventional; exit 1; }");
    hook(
        &world,
        ".husky/_/h",
        "s=$(dirname $(dirname $0))/$(basename $0); PATH=node_modules/.bin:$PATH sh -e $s \"$@\"",
    );
    for name in ["pre-commit", "commit-msg"] {
        hook(&world, &format!(".husky/_/{name}"), ". $(dirname $0)/h");
    }
    world.sh("echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_");
    world.approved(Worktree, "echo 10 >> app");
    world.refused(HOOKED, "hook_failed", "not conventional");
    world.sh("git worktree add -q ../second; cp -R node_modules ../second");
    let second = world.root.join("second");
    assert_eq!(world.cli_in(&second, HOOKED).error["code"], "hook_failed");
    let landed = world.cli_in(&second, &format!("{HOOKED} -m 'fix: count on'")).data;
    assert_eq!((&landed["hooks_run"], &landed["branch"]), (&json!(["commit-msg"]), &json!("second")));
}
