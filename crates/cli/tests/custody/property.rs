//! Random repositories, changes and commands, with kills. Each line that anyone writes is unique, so the test can
//! tell whose it is, and whether it still exists.
//!
//! `CUSTODY_SEEDS=0..2000` plays more; `CUSTODY_SEEDS=17..18` replays one, and prints its steps if it fails.

use crate::world::{Approved, Place, World};
use std::collections::BTreeSet;

const PATHS: &[&str] =
    &["a", "b", "d", "d/x", "d/y", "d/e", "d/e/z", "s p", "n/f", "secret.env", "d/key.env", "ig", "ig/f"];
const START: &str = "mkdir d; for f in a b d/x d/y; do seq 9 > $f; done; printf '*.env\\nig/\\n' > .gitignore";
/// `put PATH LINE` makes room as a person would, and `mark WHO` lists that writer's lines in its input.
const TOOLS: &str = r#"
room() { p=$(dirname "$1"); while [ "$p" != . ]; do if [ -L "$p" ] || [ -f "$p" ]; then rm "$p"; fi; p=$(dirname "$p"); done; mkdir -p "$(dirname "$1")"; }
put() { room "$1"; rm -rf "$1"; echo "$2" > "$1"; }
plain() { room "$1"; [ -f "$1" ] && [ ! -L "$1" ] || put "$1" text; }
append() { plain "$1"; echo "$2" >> "$1"; }
prepend() { plain "$1"; { echo "$2"; cat "$1"; } > "$ROOT/t"; cat "$ROOT/t" > "$1"; }
link() { room "$1"; rm -rf "$1"; ln -s "$2" "$1"; }
nest() { put n/f "$1"; git init -q n; git -C n add f; git -C n commit -qm Nested; }
files() { find "$1" -name .git -prune -o -type f -exec cat {} +; }
mark() { grep -ao "$1-[0-9]*-" | sort -u; }
set +e
"#;

struct Game {
    world: World,
    dice: fastrand::Rng,
    lines: usize,
    /// How often each command ended each way.
    outcomes: Vec<String>,
}

type Lines = BTreeSet<String>;

impl Game {
    fn sh(&self, script: &str) -> String {
        self.world.sh(&format!("{TOOLS}{script}\ntrue"))
    }

    fn lines_of(&self, who: &str, source: &str) -> Lines {
        self.sh(&format!("{{ {source}; }} | mark {who}")).lines().map(String::from).collect()
    }

    /// What a person can get at without the run: files, the index, branches, the stash, and rescued files.
    fn within_reach(&self, who: &str) -> Lines {
        let in_git = "git grep -h --cached .; git log -p -m main $(git stash list --format=%H); git -C n log -p --all";
        self.lines_of(who, &format!("files .; files ../.pi/agent/orchestration-rescued; {in_git}"))
    }

    fn edits(&mut self, who: &str, most: usize) -> String {
        let mut edit = || {
            self.lines += 1;
            let (line, path) = (format!("{who}-{}-", self.lines), self.dice.choice(PATHS).unwrap());
            match self.dice.u8(..20) {
                0..4 => format!("put '{path}' {line}"),
                4..8 => format!("append '{path}' {line}"),
                8..11 => format!("prepend '{path}' {line}"),
                11 => format!("room '{path}'; rm -rf '{path}'"),
                12 => format!("link '{path}' {}", self.dice.choice(["a", "d", "nowhere"]).unwrap()),
                13 => format!("plain '{path}'; chmod +x '{path}'"),
                14 => format!("nest {line}"),
                15 | 16 => format!("append '{path}' {line}; git add '{path}'"),
                17 | 18 => format!("append '{path}' {line}; git add '{path}'; git commit -qm Commit '{path}'"),
                _ if who == "RUN" => "git reset -q --hard; git clean -qfd".into(),
                _ => self
                    .dice
                    .choice([
                        "git stash -q",
                        "git update-index --skip-worktree a",
                        "git update-index --assume-unchanged b",
                    ])
                    .unwrap()
                    .into(),
            }
        };
        let script = (0..most).map(|_| edit()).collect::<Vec<_>>().join("\n");
        println!("{who}:\n{script}");
        script
    }

    fn user_edits(&mut self, most: usize) {
        let count = self.dice.usize(..=most);
        let script = self.edits("USER", count);
        self.sh(&script);
    }

    fn play(&mut self) {
        self.user_edits(5);
        let place = if self.dice.bool() { Place::InPlace } else { Place::Worktree };
        // What git ignores, or keeps in another repository, is never copied, so an implementer can destroy it for good.
        let copied = self.lines_of(
            "USER",
            "git ls-files -zco --exclude-standard | xargs -0 sh -c 'for f; do [ -L \"$f\" ] || cat \"$f\"; done' -",
        );
        let count = self.dice.usize(1..=4);
        let script = self.edits("RUN", count);
        println!("{place:?}");
        let run = self.world.approved(place, &format!("{TOOLS}{script}\ntrue"));
        let taken: Lines = &copied - &self.within_reach("USER");
        let approved = self.lines_of(
            "RUN",
            &format!(
                "GIT_ALTERNATE_OBJECT_DIRECTORIES='{}/objects' git grep -h . {}",
                run.dir.snapshots().display(),
                run.tree
            ),
        );
        for _ in 0..4 {
            if self.dice.bool() {
                self.user_edits(2);
            }
            let command =
                self.dice.choice(["land", "land", "land", "undo", "undo", "clean", "clean", "clean --force"]).unwrap();
            self.give(command, &run, &approved, &taken);
            if !run.dir.path.exists() {
                break;
            }
        }
    }

    fn give(&mut self, command: &str, run: &Approved, approved: &Lines, taken: &Lines) {
        let (users, before) = (self.within_reach("USER"), self.world.state());
        let committed = |game: &Self, who| game.lines_of(who, "git grep -h . HEAD");
        let (users_committed, runs_committed) = (committed(self, "USER"), committed(self, "RUN"));
        let (typed, head) = (format!("{command} --yes"), self.sh("git rev-parse HEAD"));
        let kill = (self.dice.u8(..3) == 0).then(|| self.dice.usize(5..45));
        println!("{typed}, killed at {kill:?}");
        if let Some(number) = kill {
            self.world.kill_after_git(number);
            let first = self.world.cli(&typed);
            self.world.unwrap_git();
            self.outcomes.extend(first.exit.is_none().then(|| "killed".into()));
            assert_eq!(&users - &self.within_reach("USER"), Lines::new(), "lost in the kill");
        }
        let answer = self.world.cli(&typed);
        println!("{answer:?}");
        let (is_removed, has_committed) = (!run.dir.path.exists(), self.sh("git rev-parse HEAD") != head);
        let outcome = answer.error["code"].as_str().unwrap_or(if command.starts_with("clean") && !is_removed {
            "kept"
        } else {
            "done"
        });
        self.outcomes.push(format!("{command}: {outcome}"));

        let now = self.within_reach("USER");
        assert_eq!(&users - &now, Lines::new(), "the user's lines are lost");
        assert!(matches!(answer.exit, Some(0 | 2)), "it failed");
        assert_eq!(self.world.litter(), "");
        if outcome != "done" {
            return assert_eq!(self.world.state(), before, "a refusal changed something");
        }
        if is_removed && !self.outcomes.iter().any(|outcome| outcome == "undo: done")
            || command == "undo" && answer.data["files"][0].is_object()
        {
            assert_eq!(taken - &now, Lines::new(), "what the implementer took is lost");
        }
        if command == "clean" {
            assert_eq!(approved - &self.within_reach("RUN"), Lines::new(), "the change is lost");
        }
        if has_committed {
            assert_eq!(command, "land");
            let runs = committed(self, "RUN");
            // A line that the implementer committed itself, the user may have committed away since.
            assert_eq!(
                &(approved - &runs) - &self.lines_of("RUN", "git log -p HEAD~"),
                Lines::new(),
                "not all of the change landed"
            );
            assert_eq!(&(&runs - approved) - &runs_committed, Lines::new(), "more than the change landed");
            assert_eq!(&committed(self, "USER") - &users_committed, Lines::new(), "the user's uncommitted work landed");
            assert_eq!(
                &(&runs - &runs_committed) - &self.lines_of("RUN", "files ."),
                Lines::new(),
                "the files lack what landed"
            );
        }
    }
}

#[test]
fn no_byte_of_the_users_is_lost_and_what_lands_is_the_approved_change() {
    let seeds = std::env::var("CUSTODY_SEEDS").unwrap_or("0..40".into());
    let (first, end) =
        seeds.split_once("..").map(|(first, end)| (first.parse::<u64>().unwrap(), end.parse().unwrap())).unwrap();
    let (mut counts, mut failed) = (std::collections::BTreeMap::<String, usize>::new(), Vec::new());
    for seed in first..end {
        println!("== seed {seed}");
        let mut game =
            Game { world: World::new(START), dice: fastrand::Rng::with_seed(seed), lines: 0, outcomes: Vec::new() };
        failed.extend(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| game.play())).is_err().then_some(seed));
        game.outcomes.drain(..).for_each(|outcome| *counts.entry(outcome).or_default() += 1);
    }
    println!("{counts:#?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    for outcome in ["land: done", "land: dirty_overlap", "undo: done", "clean: done", "clean: kept", "killed"] {
        assert!(end - first < 40 || counts.contains_key(outcome), "no seed reached {outcome}");
    }
}
