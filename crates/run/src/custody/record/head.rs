//! What becomes of the checkout's `HEAD`, stash and index, and under whom. Git is asked only when its files change.

use super::Record;
use super::journal::{FileState, GitState, Line};
use agents_base::Result;
use agents_git::disk::{Disk, Step};
use agents_git::history::is_ancestor;
use agents_git::snapshot::Stash;
use agents_git::{git, merge};
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

impl Record {
    fn marks(&self, branch: Option<&str>) -> [u64; 3] {
        let own = self.checkout.git_dir();
        let common = if own.join("commondir").exists() { own.join("../..") } else { own.into() };
        let mark = |files: &[PathBuf]| {
            let mut hasher = DefaultHasher::new();
            files.iter().for_each(|file| file.metadata().ok().map(|found| FileState::of(&found)).hash(&mut hasher));
            hasher.finish()
        };
        let (table, branch) = (common.join("reftable/tables.list"), common.join(branch.unwrap_or("HEAD")));
        [
            mark(&[own.join("HEAD"), own.join("logs/HEAD"), own.join("reftable/tables.list"), branch, table.clone()]),
            mark(&[common.join("refs/stash"), common.join("logs/refs/stash"), table]),
            mark(&[own.join("index")]),
        ]
    }

    pub(super) fn note_git(&mut self, git: GitState) {
        if git != self.state.git {
            self.note(Line::Git(git.into()));
        }
    }

    /// Gives the paths that a switch of branch has changed, and for each whether the disk holds that branch's version.
    /// A repository that git cannot read stops no tool call.
    pub(super) fn look_at_git(&mut self, by_command: bool) -> HashMap<PathBuf, bool> {
        let mut git = self.state.git.clone();
        let (marks, known) = (self.marks(git.branch.as_deref()), git.switches.len());
        // The run's own worktree is the run's to commit in, and its stash is lent.
        if marks == git.marks || !self.state.keeps_copies {
            return HashMap::new();
        }
        if marks[0] != git.marks[0] {
            let _ = self.follow_head(&mut git, by_command);
        }
        if marks[1] != git.marks[1] {
            let _ = self.follow_stash(&mut git, by_command);
        }
        if marks[2] != git.marks[2] && git.marks != [0; 3] {
            *if by_command { &mut git.staged_by_run } else { &mut git.staged_by_user } = true;
        }
        git.marks = marks;
        let steps = self.switch_steps(&git.switches[known..]).unwrap_or_default();
        self.note_git(git);
        let Ok(disk) = Disk::at(&self.checkout, &steps) else { return HashMap::new() };
        steps.iter().map(|step| (step.path.clone(), disk.holds(&step.path, &step.to))).collect()
    }

    fn follow_head(&self, git: &mut GitState, by_command: bool) -> Result<()> {
        let (commit, branch) = self.checkout.position()?;
        if (&commit, &branch) == (&git.commit, &git.branch) {
            return Ok(());
        }
        let mut arrived_at = git.commit.clone();
        if let Some((before, now)) = git.commit.as_ref().zip(commit.as_ref()).filter(|(before, now)| before != now) {
            // With no reflog, a commit on a new branch cannot be told from a switch to one that is ahead.
            let is_switch = || branch != git.branch && !(by_command && is_ancestor(&self.checkout, before, now));
            let unlogged = || Vec::from_iter(is_switch().then(|| (before.clone(), now.clone())));
            let switches = self.logged_switches(before).unwrap_or_else(unlogged);
            if let Some((_, last)) = switches.last().filter(|_| branch != git.branch || branch.is_none()) {
                (arrived_at, git.users_commit) = (Some(last.clone()), Some(last.clone()));
                git.is_moved = false;
            }
            git.switches.extend(switches);
        }
        if by_command {
            git.is_moved = commit != git.users_commit && (git.is_moved || commit != arrived_at);
            git.was_moved |= commit != arrived_at;
            git.was_switched |= branch != git.branch;
        } else {
            (git.users_commit, git.is_moved) = (commit.clone(), false);
        }
        (git.commit, git.branch) = (commit, branch);
        Ok(())
    }

    /// Those since `HEAD` was last at `before`, or `None` if the reflog does not reach back to that.
    fn logged_switches(&self, before: &str) -> Option<Vec<(String, String)>> {
        let log = ["log", "-g", "-z", "-1000", "--no-show-signature", "--format=%H %gs", "HEAD", "--"];
        let listing = self.checkout.bytes(&log).ok()?;
        let entries: Vec<_> = git::entries(&listing).map(String::from_utf8_lossy).collect();
        let entries: Vec<_> = entries.iter().filter_map(|entry| entry.split_once(' ')).collect();
        let since = &entries[..=entries.iter().position(|(commit, _)| *commit == before)?];
        // Git itself finds the last branch by these words.
        let moves = since.windows(2).rev().filter(|pair| pair[0].1.starts_with("checkout: moving from "));
        let moves = moves.filter(|pair| pair[0].0 != pair[1].0);
        Some(moves.map(|pair| (pair[1].0.into(), pair[0].0.into())).collect())
    }

    fn follow_stash(&self, git: &mut GitState, by_command: bool) -> Result<()> {
        let now = self.checkout.stashes()?;
        let is_in = |list: &[Stash], stash: &Stash| list.iter().any(|other| other.commit == stash.commit);
        let new = now.iter().filter(|stash| !is_in(&git.stashes, stash) && !is_in(&git.runs_stashes, stash));
        let new: Vec<_> = new.cloned().collect();
        if by_command {
            git.dropped.extend(git.stashes.iter().filter(|stash| !is_in(&now, stash)).cloned());
            git.runs_stashes.extend(new);
        } else if !new.is_empty() {
            let commits: Vec<_> = new.iter().map(|stash| stash.commit.as_str()).collect();
            self.checkout.keep_commits(&commits, git.first_commit.as_deref().as_slice())?;
        }
        git.runs_stashes.retain(|stash| is_in(&now, stash));
        git.stashes = now.into_iter().filter(|stash| !is_in(&git.runs_stashes, stash)).collect();
        Ok(())
    }

    /// Puts back the user's entries that went under a command. Each drop is answered once, so the user can pop it.
    pub fn put_back_stashes(&mut self) -> Result<()> {
        self.update(|record| {
            let (mut git, checkout) = (record.state.git.clone(), &record.checkout);
            let present = if git.dropped.is_empty() { return Ok(()) } else { checkout.stashes()? };
            for stash in std::mem::take(&mut git.dropped).into_iter().rev() {
                if present.iter().all(|other| other.commit != stash.commit) {
                    checkout.publish(&[&stash.commit], git.first_commit.as_deref().as_slice())?;
                    git::line(
                        &checkout.root,
                        &["stash", "store", &format!("--message={}", stash.message), &stash.commit],
                    )?;
                    git.put_back.retain(|other| *other != stash);
                    git.put_back.insert(0, stash.clone());
                }
                git.runs_stashes.retain(|other| other.commit != stash.commit);
                git.stashes.insert(0, stash);
            }
            record.note_git(git);
            Ok(())
        })
    }

    /// What the switches come to. A file that they have brought back to where it was has no step.
    fn switch_steps(&self, switches: &[(String, String)]) -> Result<Vec<Step>> {
        let mut net = BTreeMap::<PathBuf, Step>::new();
        for (from, to) in switches {
            for step in Step::between(&self.checkout, from, to)? {
                net.entry(step.path.clone()).and_modify(|first| first.to = step.to.clone()).or_insert(step);
            }
        }
        Ok(net.into_values().filter(|step| step.from != step.to).collect())
    }

    fn after_switches(&self, tree: &str, switches: &[(String, String)]) -> Result<String> {
        let moved = merge::with_steps(&self.checkout, tree, &self.switch_steps(switches)?)?;
        self.checkout.keep(&moved, Some(tree)).map(|_| moved)
    }

    /// The files as they would be without the run, on the branch that the checkout has now.
    pub fn files_before(&self) -> Result<String> {
        let GitState { files: (tree, counted), switches, .. } = &self.state.git;
        self.after_switches(tree, &switches[*counted..])
    }

    /// The base and the commit that the change is to be measured from, if a switch of branch has moved those.
    pub fn switched_base(&mut self, base: &str, head: &str) -> Result<Option<(String, String)>> {
        self.update(|record| {
            let mut git = record.state.git.clone();
            let Some((_, now)) = git.switches.last() else { return Ok(None) };
            let (first_base, first_head) = git.anchor.get_or_insert((base.into(), head.into())).clone();
            let moved = record.after_switches(&first_base, &git.switches)?;
            let head_now = if moved == first_base { first_head } else { now.clone() };
            let onto = (moved, head_now);
            record.note_git(git);
            Ok(Some(onto).filter(|onto| (&*onto.0, &*onto.1) != (base, head)))
        })
    }

    /// With `landed`, the run keeps its base, and so the switches still count for that.
    pub(super) fn measure_from(&mut self, files: &str, landed: Option<&str>) {
        let GitState { marks, commit, branch, stashes, runs_stashes, switches, anchor, .. } = self.state.git.clone();
        let (switches, anchor) = if landed.is_some() { (switches, anchor) } else { Default::default() };
        let (files, landed) = ((files.into(), switches.len()), landed.map(Into::into));
        let (first_commit, users_commit) = (self.state.git.first_commit.clone(), commit.clone());
        let kept = GitState { marks, commit, branch, stashes, runs_stashes, ..GitState::default() };
        self.note_git(GitState { first_commit, users_commit, switches, anchor, files, landed, ..kept });
    }
}
