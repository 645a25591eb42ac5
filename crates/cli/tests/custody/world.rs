//! One test's home and repository.

use crate::team::Team;
use agents_host::files;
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
#[expect(clippy::enum_variant_names, reason = "\"in place\" is the product's own term")]
pub enum Place {
    InPlace,
    Worktree,
    /// In a worktree, with nothing to keep it out of the checkout.
    Unconfined,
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
    pub base: String,
    pub tree: String,
    /// What the user is told they have lost.
    pub loss: Option<agents_base::observation::Facts>,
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
        let mut team = Team::start(self, session, place);
        team.command(script);
        team.approve()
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
