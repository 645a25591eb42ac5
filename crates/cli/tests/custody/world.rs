//! One test's home and repository.

use agents_base::ids::Id;
use agents_core::approval::Receipt;
use agents_core::manifest::{Brief, Manifest, Repository, Workspace};
use agents_core::stored::upgrades::MANIFEST;
use agents_core::workflow::{Admission, Approval, Run, Stage};
use agents_host::files;
use agents_run::custody;
use agents_run::store::database::Database;
use agents_run::store::run_dir::RunDir;
use serde_json::Value;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const NOBODY: u32 = 65534;
const GIT_SETTINGS: &str = "[user]\nname = Sample\nemail = sample@example.com\n[init]\ndefaultBranch = main\n\
    [safe]\ndirectory = *\n[protocol \"file\"]\nallow = always\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    InPlace,
    Worktree,
}

pub struct World {
    folder: tempfile::TempDir,
    pub root: PathBuf,
    pub project: PathBuf,
    pub checks: Vec<String>,
    executable: PathBuf,
    user: Option<u32>,
}

pub struct Approved {
    pub dir: RunDir,
    /// Where it worked.
    pub folder: PathBuf,
    pub tree: String,
}

#[derive(Debug)]
pub struct Answer {
    /// Absent if a signal ended it.
    pub exit: Option<i32>,
    pub data: Value,
    pub error: Value,
    pub stderr: String,
}

impl Answer {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let mut envelope: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let stderr = String::from_utf8_lossy(&output.stderr).into();
        Self { exit: output.status.code(), data: envelope["data"].take(), error: envelope["error"].take(), stderr }
    }
}

pub fn until(what: &str, is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl World {
    /// `files` is a script, and what it makes is the first commit. `$ROOT` is a folder outside the repository.
    pub fn new(files: &str) -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        let executable = env!("CARGO_BIN_EXE_pi-tmux-agents").into();
        let world = Self { folder, project: root.join("project"), root, checks: Vec::new(), executable, user: None };
        std::fs::write(world.root.join(".gitconfig"), GIT_SETTINGS).unwrap();
        world.sh_in(&world.root, "mkdir bin; git init -q project");
        // This process takes the snapshots, and reads the settings of whoever runs the tests.
        world.sh("git config core.excludesFile /dev/null; git config core.autocrlf false");
        world.sh(&format!("{files}\ngit add -A; git commit -q --allow-empty -m Start"));
        world
    }

    /// Root may write anywhere, and so would hide what a permission stops. Call it after the run is made.
    pub fn leave_root(&mut self) {
        if nix::unistd::geteuid().is_root() {
            let copy = self.root.join("executable");
            std::fs::hard_link(&self.executable, &copy)
                .or_else(|_| std::fs::copy(&self.executable, &copy).map(drop))
                .unwrap();
            self.sh_in(&self.root, &format!("find . ! -name executable -exec chown -h {NOBODY} {{}} +"));
            self.executable = copy;
            self.user = Some(NOBODY);
        }
    }

    fn command(&self, program: &Path, folder: &Path) -> Command {
        let mut command = Command::new(program);
        let path = std::env::var("PATH").unwrap();
        command
            .current_dir(folder)
            .env_clear()
            .env("HOME", &self.root)
            .env("ROOT", &self.root)
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("PATH", path).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    /// The output, if the script succeeds.
    pub fn try_sh(&self, folder: &Path, script: &str) -> Result<String, String> {
        let output = self.command("/bin/sh".as_ref(), folder).args(["-ec", script]).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    #[track_caller]
    pub fn sh_in(&self, folder: &Path, script: &str) -> String {
        self.try_sh(folder, script).unwrap_or_else(|said| panic!("{script}\n{said}"))
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.project, script)
    }

    /// Puts a script in front of git for the executable alone. `real` in it runs the command that was asked for.
    pub fn wrap_git(&self, script: &str) {
        let real = which::which("git").unwrap();
        let text = format!("#!/bin/sh\nreal() {{ '{}' \"$@\"; }}\n{script}\n", real.display());
        std::fs::write(self.root.join("git-script"), text).unwrap();
        // Copied by another process: while this one has a file open for writing, its children cannot run it.
        self.sh_in(&self.root, "rm -f bin/git; cp git-script bin/git; chmod +x bin/git; : > calls");
    }

    pub fn unwrap_git(&self) {
        self.sh_in(&self.root, "rm -f bin/git");
    }

    /// The executable is killed once its git command of this number has run.
    pub fn kill_after_git(&self, number: usize) {
        self.wrap_git(&format!(
            "real \"$@\"; status=$?; echo >> \"$ROOT/calls\"\n\
             [ $(wc -l < \"$ROOT/calls\") -lt {number} ] || kill -9 $PPID\nexit $status"
        ));
    }

    /// From the executable, whatever this machine has installed.
    pub fn hide_programs_but(&self, kept: &[&str]) {
        let links: String = kept.iter().map(|name| format!("; ln -s \"$(command -v {name})\" only")).collect();
        self.sh_in(&self.root, &format!("mkdir only{links}"));
    }

    pub fn show_programs(&self) {
        self.sh_in(&self.root, "rm -r only");
    }

    pub fn spawn_in(&self, folder: &Path, arguments: &str) -> Child {
        let mut path = format!("{}/bin:{}", self.root.display(), std::env::var("PATH").unwrap());
        if self.root.join("only").exists() {
            path = format!("{}/only", self.root.display());
        }
        let mut command = self.command(&self.executable, folder);
        command.env("PATH", path).arg("--json").args(shlex::split(arguments).unwrap()).process_group(0).spawn().unwrap()
    }

    pub fn cli_in(&self, folder: &Path, arguments: &str) -> Answer {
        Answer::of(self.spawn_in(folder, arguments))
    }

    pub fn cli(&self, arguments: &str) -> Answer {
        self.cli_in(&self.project, arguments)
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Value {
        let answer = self.cli(arguments);
        assert_eq!(answer.exit, Some(0), "{arguments}: {answer:#?}");
        answer.data
    }

    /// The command is refused with `code`, says `words`, and changes nothing.
    #[track_caller]
    pub fn refused(&self, arguments: &str, code: &str, words: &str) -> Value {
        let (before, answer) = (self.state(), self.cli(arguments));
        assert_eq!((answer.exit, answer.error["code"].as_str()), (Some(2), Some(code)), "{arguments}: {answer:#?}");
        assert!(format!("{} {}", answer.error["message"], answer.error["hint"]).contains(words), "{answer:#?}");
        assert_eq!(self.state(), before, "{arguments}");
        answer.error
    }

    /// The checkout's files with their modes and bytes, its index with its flags, and its branches.
    pub fn state(&self) -> String {
        self.sh("list() { find . -name .git -prune -o \"$@\"; }
            { list -type f -exec cksum {} +; list -type f -perm -100 -print; list -type l -print -exec readlink {} ';'; } | sort
            git ls-files -v --stage; git for-each-ref refs/heads refs/stash; cat \"$(git rev-parse --git-path HEAD)\"")
    }

    /// What a landing that was cut off could leave in git's folder or in the run's.
    pub fn litter(&self) -> String {
        self.sh("find .git \"$ROOT/.pi\" -name 'pi-tmux-agents-*' -o -name landing.json -o -name index.lock -o -name '*.removing'")
    }

    /// A run named `demo`, in which the implementer ran `script`.
    pub fn approved(&self, place: Place, script: &str) -> Approved {
        self.approved_as("demo", place, script)
    }

    pub fn approved_as(&self, session: &str, place: Place, script: &str) -> Approved {
        let (agent_dir, run_id) = (self.root.join(".pi/agent"), format!("20260101T000000Z-{session}"));
        let dir = RunDir::new(agent_dir.join("orchestrations").join(session).join(&run_id));
        files::create_private_dir(&dir.path).unwrap();
        let head = self.try_sh(&self.project, "git rev-parse -q --verify HEAD").ok();
        let mut repository = Repository {
            root: self.project.clone(),
            origin: self.project.clone(),
            head: head.clone(),
            worktree_branch: None,
        };
        if place == Place::Worktree {
            let branch = format!("pi-tmux-agents/{session}");
            repository.root = agent_dir.join("orchestration-worktrees").join(session);
            self.sh(&format!("git worktree add -q -b {branch} '{}'", repository.root.display()));
            repository.worktree_branch = Some(branch);
        }
        let base = custody::begin(&dir, &repository, Duration::from_secs(60)).unwrap();
        self.sh_in(&repository.root, script);
        let workspace = custody::workspace(&dir, &repository).unwrap();
        let (reviewed_on, tree) = (workspace.position().unwrap().0, workspace.snapshot().unwrap());
        workspace.keep(&tree, Some(&base)).unwrap();

        let mut plan = agents_core::sample::plan(2);
        plan.session = session.parse().unwrap();
        plan.project = self.project.clone();
        plan.options.worktree = place == Place::Worktree;
        plan.checking.checks = self.checks.clone();
        let mut run = Run::new(&plan, Id::from_bytes([0; 16]), head, agents_host::clock::now());
        let mut candidate = agents_core::sample::candidate(
            Some(tree.clone()),
            dir.put_json(&agents_core::prompt::Evidence::default()).unwrap(),
        );
        candidate.head = reviewed_on;
        run.base = Some(base);
        run.candidate = Some(candidate);
        run.admission = Admission::Admitted;
        run.stage = Stage::Ready;
        let manifest = Manifest {
            version: MANIFEST.current(),
            run_id,
            created_at: "2026-01-01T00:00:00Z".into(),
            coord: dir.path.clone(),
            workspace: Workspace { directory: repository.root.clone(), repository: Some(repository.clone()) },
            brief: dir.put_json(&Brief { task: "Change the app".into(), ..Brief::default() }).unwrap(),
            plan,
        };
        let receipt = dir.publish_receipt(&Receipt::of(&manifest, &run, &[], String::new(), &dir).unwrap()).unwrap();
        run.approval = Some(Approval { round: 1, tree: Some(tree.clone()), receipt });
        Database::create(&dir.database(), &run).unwrap();
        dir.write_tokens(&Id::from_bytes([1; 16])).unwrap();
        dir.write_manifest(&manifest).unwrap();
        Approved { dir, folder: repository.root, tree }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        match std::env::var_os("KEEP_WORLD") {
            Some(_) => {
                self.folder.disable_cleanup(true);
                eprintln!("Kept {}", self.root.display());
            }
            None => drop(files::remove_tree(&self.root)),
        }
    }
}
