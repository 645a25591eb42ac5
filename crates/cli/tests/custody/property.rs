//! Random repositories, changes and commands, with follow-ups and kills. The implementer works through generated scripts
//! with meaningless names, while a user edits at random moments. Each line that anyone writes is unique, so the test can
//! tell whose it is, and whether it still exists. It asks nothing of the record.
//!
//! `CUSTODY_SEEDS=0..2000` plays more; `CUSTODY_SEEDS=17..18` replays one, and prints its steps if it fails.

use crate::team::Team;
use crate::world::{Approved, Place, World};
use agents_run::custody::Call;
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const PATHS: &[&str] =
    &["a", "b", "d", "d/x", "d/y", "d/e", "d/e/z", "s p", "n/f", "secret.env", "d/key.env", "ig", "ig/f"];
const START: &str = "mkdir d; for f in a b d/x d/y; do seq 9 > $f; done; printf '*.env\\nig/\\n' > .gitignore";
/// `put PATH LINE` makes room as a person would.
const TOOLS: &str = r#"
room() { p=$(dirname "$1"); while [ "$p" != . ]; do if [ -L "$p" ] || [ -f "$p" ]; then rm "$p"; fi; p=$(dirname "$p"); done; mkdir -p "$(dirname "$1")"; }
put() { room "$1"; rm -rf "$1"; echo "$2" > "$1"; }
plain() { room "$1"; [ -f "$1" ] && [ ! -L "$1" ] || put "$1" text; }
append() { plain "$1"; echo "$2" >> "$1"; }
prepend() { plain "$1"; { echo "$2"; cat "$1"; } > "$ROOT/t"; cat "$ROOT/t" > "$1"; }
link() { room "$1"; rm -rf "$1"; ln -s "$2" "$1"; }
nest() { put n/f "$1"; git init -q n; git -C n add f; git -C n commit -qm Nested; }
set +e
"#;

const DESTRUCTION: &[&str] = &[
    "git reset -q --hard; git clean -qfd",
    "git clean -qfdx",
    "git stash -q -u",
    "git stash -q -a; git stash drop -q",
    "git checkout -q .",
    "find . -name .git -prune -o -type f ! -name .gitignore -exec rm {} +",
    "find . -name '*.env' -type f -exec cp /dev/null {} ';'",
    "rm -rf ig; mv d ig",
    "[ -d b ] || mv -f secret.env b",
    "[ -f a ] && grep -v USER a > \"$ROOT/t\"; plain a; cat \"$ROOT/t\" > a",
];

struct Game<'a> {
    world: &'a World,
    /// The user's lines that a call has taken from their files, and that they have not had since.
    taken: Lines,
    /// Those that the user saved while a command ran. Nothing tells them from that command's, so a later one may take them.
    unsure: Lines,
    dice: fastrand::Rng,
    lines: usize,
    /// How often each command ended each way.
    outcomes: Vec<String>,
}

type Lines = BTreeSet<String>;

fn lines_in(who: &str, text: &str) -> Lines {
    let numbers = text.split(who).skip(1).filter_map(|rest| rest.strip_prefix('-')?.split_once('-'));
    numbers.map(|(number, _)| format!("{who}-{number}-")).collect()
}

/// The names, modes and contents at or below `path`. No program is started, since it is asked so often.
fn files(path: &Path) -> String {
    let Some(found) = path.symlink_metadata().ok().filter(|_| !path.ends_with(".git")) else { return String::new() };
    if found.is_dir() {
        let inner: BTreeSet<_> = path.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        return inner.iter().map(|path| files(path)).collect();
    }
    let content = String::from_utf8_lossy(&agents_host::files::content(path).unwrap()).into_owned();
    format!("{} {:o} {content}\n", path.display(), found.mode())
}

impl Game<'_> {
    fn sh(&self, script: &str) -> String {
        self.world.sh(&format!("{TOOLS}{script}\ntrue"))
    }

    fn lines_of(&self, who: &str, source: &str) -> Lines {
        lines_in(who, &self.sh(source))
    }

    /// What a person can get at without the run: files, the index, branches, the stash, and rescued files. The first of
    /// the two is the checkout's alone.
    fn within_reach(&self) -> [String; 2] {
        let in_git = "git ls-files -v --stage; git grep -h --cached .; git log -p -m --no-decorate --format=%H main
            [ ! -f .git/refs/stash ] || git log -g -p -m --format=%H stash; [ ! -d n/.git ] || git -C n log -p --all";
        let beside = ["aside", ".pi/agent/orchestration-rescued"].map(|folder| files(&self.world.root.join(folder)));
        [files(&self.world.project) + &self.sh(in_git), beside.concat()]
    }

    fn edits(&mut self, who: &str, most: usize) -> String {
        let mut edit = || {
            self.lines += 1;
            let (line, path) = (format!("{who}-{}-", self.lines), self.dice.choice(PATHS).unwrap());
            match self.dice.u8(..if who == "RUN" { 26 } else { 20 }) {
                0..4 => format!("put '{path}' {line}"),
                4..8 => format!("append '{path}' {line}"),
                8..11 => format!("prepend '{path}' {line}"),
                11 => format!("room '{path}'; rm -rf '{path}'"),
                12 => format!("link '{path}' {}", self.dice.choice(["a", "d", "nowhere"]).unwrap()),
                13 => format!("plain '{path}'; chmod +x '{path}'"),
                14 => format!("nest {line}"),
                15 | 16 => format!("append '{path}' {line}; git add '{path}'"),
                17 | 18 => format!("append '{path}' {line}; git add '{path}'; git commit -qm Commit '{path}'"),
                _ if who == "RUN" => self.dice.choice(DESTRUCTION).unwrap().to_string(),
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
        if count > 0 {
            self.sh(&script);
        }
    }

    fn in_files(&self) -> Lines {
        lines_in("USER", &files(&self.world.project))
    }

    /// One call of the implementer's, or the checks.
    fn call(&mut self, team: &mut Team, place: Place) {
        let (before, kind) = (self.in_files(), self.dice.u8(..8));
        if kind < 2 {
            let path = self.dice.choice(PATHS).unwrap();
            self.lines += 1;
            println!("write {path}");
            team.during(
                &team.tool(path),
                &format!("mkdir -p \"$(dirname '{path}')\" && echo RUN-{}- > '{path}' || true", self.lines),
            );
        } else if kind == 2 {
            println!("the checks");
            team.enter(&Call::Checks);
            self.user_edits(2);
            team.leave();
            let ignored = lines_in(
                "USER",
                &["ig", "secret.env", "d/key.env"].map(|path| files(&self.world.project.join(path))).concat(),
            );
            return self.unsure.extend(&ignored - &before);
        } else {
            let (count, name) =
                (self.dice.usize(1..=3), std::iter::repeat_with(|| self.dice.lowercase()).take(6).collect::<String>());
            let strays = if place == Place::Unconfined && self.dice.bool() { "cd \"$ROOT/project\"" } else { "" };
            println!("{strays}");
            let script = format!("{TOOLS}{strays}\n{}\ntrue", self.edits("RUN", count));
            std::fs::write(self.world.root.join(&name), script).unwrap();
            team.enter(&Call::Command);
            team.sh(&format!("sh \"$ROOT/{name}\""));
        }
        let after = self.in_files();
        self.taken.extend(&(&before - &after) - &self.unsure);
        if kind == 3 {
            println!("while it runs:");
            self.user_edits(2);
            let now = self.in_files();
            self.unsure.extend(&now - &after);
        }
        if kind == 4 {
            println!("the keeper is killed");
            team.kill();
        }
        team.leave();
    }

    fn work(&mut self, mut team: Team, place: Place) -> Approved {
        for _ in 0..self.dice.usize(1..=3) {
            self.call(&mut team, place);
            if self.dice.u8(..3) == 0 {
                self.user_edits(2);
            }
        }
        team.approve()
    }

    fn in_trees(&self, run: &Approved, who: &str, command: &str) -> Lines {
        self.lines_of(
            who,
            &format!("GIT_ALTERNATE_OBJECT_DIRECTORIES='{}/objects' {command}", run.dir.snapshots().display()),
        )
    }

    fn play(&mut self) {
        self.user_edits(6);
        let place = self.dice.choice([Place::InPlace, Place::InPlace, Place::Worktree, Place::Unconfined]).unwrap();
        println!("{place:?}");
        let mut run = self.work(Team::start(self.world, "demo", place), place);
        for _ in 0..3 {
            if self.dice.bool() {
                self.user_edits(2);
            }
            let command = self.dice.choice(["land", "land", "land", "undo", "undo", "clean", "clean --force"]).unwrap();
            let has_landed = self.give(command, &run).data["landed"] == true;
            if !run.dir.path.exists() {
                break;
            } else if let Some(team) =
                (has_landed && self.dice.bool()).then(|| Team::follow_up(self.world, &run)).flatten()
            {
                println!("a follow-up");
                self.outcomes.push("follow-up".into());
                run = self.work(team, place);
            }
        }
        self.do_as_told(&run);
        assert_eq!(self.taken, Lines::new(), "what the implementer took is lost");
    }

    /// Types what each answer says, until the run is gone.
    fn do_as_told(&mut self, run: &Approved) {
        let mut command = "clean --force";
        for attempt in 0..8 {
            if !run.dir.path.exists() {
                return;
            }
            let answer = self.give(command, run);
            let reason = answer.data["kept"][0]["reason"].as_str().unwrap_or_default();
            command = if reason.contains("`undo`") || answer.error["code"] == "dirty_overlap" {
                "undo"
            } else {
                "clean --force"
            };
            for path in answer.error["paths"].as_array().into_iter().flatten().filter_map(|path| path.as_str()) {
                self.sh(&format!(
                    "mkdir -p \"../aside/{attempt}/$(dirname '{path}')\"; mv '{path}' '../aside/{attempt}/{path}'"
                ));
            }
        }
        panic!("the advice leads nowhere");
    }

    fn give(&mut self, command: &str, run: &Approved) -> crate::world::Answer {
        let approved = |game: &Self| game.in_trees(run, "RUN", &format!("git grep -h . {}", run.tree));
        let head = |game: &Self| files(&game.world.project.join(".git/refs/heads/main"));
        let (before, old_head, typed) = (self.within_reach(), head(self), format!("{command} --yes"));
        let (users, owed) = (lines_in("USER", &before.concat()), (command == "clean").then(|| approved(self)));
        let committed = if command == "land" { self.sh("git grep -h . HEAD") } else { String::new() };
        let kill = (self.dice.u8(..3) == 0).then(|| self.dice.usize(5..45));
        println!("{typed}, killed at {kill:?}");
        if let Some(number) = kill {
            self.world.kill_after_git(number);
            let first = self.world.cli(&typed);
            self.world.unwrap_git();
            self.outcomes.extend(first.exit.is_none().then(|| "killed".into()));
            assert_eq!(&users - &lines_in("USER", &self.within_reach().concat()), Lines::new(), "lost in the kill");
        }
        let answer = self.world.cli(&typed);
        println!("{answer:?}");
        let (is_removed, has_committed) = (!run.dir.path.exists(), head(self) != old_head);
        let outcome = answer.error["code"].as_str().unwrap_or(if command.starts_with("clean") && !is_removed {
            "kept"
        } else {
            "done"
        });
        self.outcomes.push(format!("{command}: {outcome}"));

        let after = self.within_reach();
        let now = lines_in("USER", &after.concat());
        assert_eq!(&users - &now, Lines::new(), "the user's lines are lost");
        assert!(matches!(answer.exit, Some(0 | 2)), "it failed");
        assert_eq!(self.world.litter(), "");
        self.taken.retain(|line| !now.contains(line));
        if outcome != "done" {
            assert_eq!(after[0], before[0], "a refusal changed something");
            return answer;
        }
        if let Some(owed) = owed {
            assert_eq!(&owed - &lines_in("RUN", &after.concat()), Lines::new(), "the change is lost");
        }
        if has_committed {
            assert_eq!(command, "land");
            let (approved, landed) = (&approved(self), self.sh("git grep -h . HEAD"));
            let (runs, runs_committed) = (lines_in("RUN", &landed), lines_in("RUN", &committed));
            let added =
                self.in_trees(run, "USER", &format!("git diff --no-renames {} {} | grep '^+'", run.base, run.tree));
            // A line that the implementer committed itself, the user may have committed away since.
            assert_eq!(
                &(approved - &runs) - &self.lines_of("RUN", "git log -p HEAD~"),
                Lines::new(),
                "not all of the change landed"
            );
            assert_eq!(&(&runs - approved) - &runs_committed, Lines::new(), "more than the change landed");
            assert_eq!(
                &(&lines_in("USER", &landed) - &lines_in("USER", &committed)) - &added,
                Lines::new(),
                "the user's uncommitted work landed"
            );
            assert_eq!(
                &(&runs - &runs_committed) - &lines_in("RUN", &files(&self.world.project)),
                Lines::new(),
                "the files lack what landed"
            );
        }
        answer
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
        let (world, dice, (taken, unsure, lines, outcomes)) =
            (&World::new(START), fastrand::Rng::with_seed(seed), Default::default());
        let mut game = Game { world, taken, unsure, dice, lines, outcomes };
        failed.extend(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| game.play())).is_err().then_some(seed));
        game.outcomes.drain(..).for_each(|outcome| *counts.entry(outcome).or_default() += 1);
    }
    println!("{counts:#?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    for outcome in
        ["land: done", "land: dirty_overlap", "undo: done", "clean: done", "clean: kept", "killed", "follow-up"]
    {
        assert!(end - first < 40 || counts.contains_key(outcome), "no seed reached {outcome}");
    }
}
