//! The repository's commit hooks. Those that come before a commit run in a trial copy, where the index holds the tree
//! that would land and `HEAD` is its parent. So whatever they do, the user's checkout stays as it is.

use super::approved::Approved;
use super::message;
use super::obstacle::{Cause, Objection};
use super::target::Branch;
use crate::person::Person;
use crate::trial::Inputs;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::limits::CHECK_OUTPUT_BYTES;
use agents_base::text::shell_words;
use agents_core::commit;
use agents_core::prompt::render;
use agents_evidence::copy::{Purpose, Untracked, View};
use agents_evidence::runner::Runner;
use agents_git::git;
use agents_git::snapshot::Checkout;
use agents_host::shell::{Variables, Workdir};
use agents_host::{files, paths, process};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const MESSAGE_FILE: &str = ".git/COMMIT_EDITMSG";
/// In git's order, with the arguments of `git commit -m`.
const BEFORE_COMMIT: [(&str, &[&str]); 3] =
    [("pre-commit", &[]), ("prepare-commit-msg", &[MESSAGE_FILE, "message"]), ("commit-msg", &[MESSAGE_FILE])];
pub const AFTER_COMMIT: &str = "post-commit";

pub struct Hooks {
    folder: PathBuf,
    /// Where that folder belongs in a copy. Absent for one outside the project, which is used where it is.
    within: Option<PathBuf>,
    /// The checkout that has the folder.
    root: PathBuf,
    /// The checkout whose configuration may name more.
    configured_in: PathBuf,
    /// The commit hooks that are installed, in git's order.
    pub names: Vec<&'static str>,
}

fn is_runnable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

impl Hooks {
    /// A linked worktree lacks hooks that lie in an ignored folder, and git would skip them without a word.
    pub fn of(root: &Path) -> Result<Self> {
        let asked = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "hooks"];
        let answer = process::stdout(&mut git::as_user(root, &asked), b"")?;
        let mut places = answer.split(|byte| *byte == b'\n').map(|line| paths::resolved(git::path(line)));
        let (common, mut folder) = (places.next().unwrap_or_default(), places.next().unwrap_or_default());
        let (mut root, configured_in) = (root.to_owned(), root.to_owned());
        let within = match folder.strip_prefix(&common) {
            Ok(within) => Some(Path::new(".git").join(within)),
            Err(_) => folder.strip_prefix(&root).ok().map(PathBuf::from),
        };
        if let Some((within, main)) = within.as_ref().zip(common.parent()).filter(|_| !folder.exists()) {
            (folder, root) = (main.join(within), main.into());
        }
        let mut hooks = Self { folder, within, root, configured_in, names: Vec::new() };
        let names = BEFORE_COMMIT.iter().map(|(name, _)| *name).chain([AFTER_COMMIT]);
        hooks.names = names.filter(|name| hooks.has(name)).collect();
        Ok(hooks)
    }

    pub fn has(&self, name: &str) -> bool {
        self.in_folder(name).is_some() || !git::hooks_on(&self.configured_in, name).is_empty()
    }

    pub(super) fn in_folder(&self, name: &str) -> Option<PathBuf> {
        let is_only_a_stub = self.is_huskys() && !self.folder.with_file_name(name).exists();
        Some(self.folder.join(name)).filter(|program| is_runnable(program) && !is_only_a_stub)
    }

    /// Runs the configuration's hooks and then `program`, as git does. If one fails, completes "The hook …".
    fn run(
        &self,
        (name, arguments): (&str, &[&str]),
        program: Option<PathBuf>,
        runner: Runner,
        workdir: &Workdir,
    ) -> Result<Option<String>> {
        let in_shell = |command: String| vec!["sh".into(), "-c".into(), format!("{command} \"$@\""), command];
        let configured = git::hooks_on(&self.configured_in, name).into_iter().map(|hook| in_shell(hook.command));
        for words in configured.chain(program.map(|program| vec![program.to_string_lossy().into()])) {
            let command = shell_words(words.iter().map(String::as_str).chain(arguments.iter().copied()));
            if let Some(failure) = run(runner, workdir, &command)? {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// Husky installs a stub for every hook, which calls the project's own in the folder above, if there is one.
    fn is_huskys(&self) -> bool {
        self.folder.ends_with("_") && self.folder.join("h").exists()
    }

    pub fn any_before_commit(&self) -> bool {
        self.names.iter().any(|name| *name != AFTER_COMMIT)
    }

    /// Gives the message as they left it, or why nothing may land.
    pub(super) fn before_commit(
        &self,
        approved: &Approved,
        checkout: &Checkout,
        branch: &Branch,
        tree: &str,
        message: &str,
        person: &dyn Person,
    ) -> Result<std::result::Result<String, Cause>> {
        let shown = View { tree, head: branch.commit.as_deref(), staged: true };
        let inputs = Inputs::of(approved.dir, &approved.view.manifest, &[])?.for_landing();
        inputs.with_copies(&|_| (), |runner| {
            let mut trial = inputs.copy(checkout, Purpose::Checks, runner)?;
            trial.show(shown, &Untracked::of(checkout, &inputs.scratch.needs), &[])?;
            let copy = &trial.workdir;
            let root = &copy.root;
            let folder = self.install(root, &checkout.root, branch)?;
            let variables =
                [copy.variables.clone(), variables(&checkout.root, ".git/index".as_ref(), &copy.variables)?];
            let workdir = Workdir { directory: root.clone(), variables: variables.concat(), ..copy.clone() };
            files::write_scratch(&root.join(MESSAGE_FILE), message)?;
            for (name, arguments) in BEFORE_COMMIT.into_iter().filter(|(name, _)| self.names.contains(name)) {
                person.note(&format!("Running the {name} hook."));
                let program = self.in_folder(name).map(|own| {
                    let program = Some(folder.join(name)).filter(|twin| is_runnable(twin)).unwrap_or(own);
                    // A hook may be a link to a script of the checkout's, which finds its project by its own path.
                    trial.twin(&paths::resolved(&program)).filter(|twin| is_runnable(twin)).unwrap_or(program)
                });
                let failure = self.run((name, arguments), program, runner, &workdir)?;
                let rewritten = rewritten(checkout, root, tree)?;
                if failure.is_some() || rewritten.is_some() {
                    return Ok(Err(Cause::Hook(Objection { hook: name, failure, rewritten })));
                }
            }
            let left = std::fs::read(root.join(MESSAGE_FILE)).at("read", &root.join(MESSAGE_FILE))?;
            Ok(match commit::tidy(&String::from_utf8_lossy(&left)) {
                left if left.is_empty() => Err(Cause::Hook(Objection {
                    hook: "commit-msg",
                    failure: Some("left no message.".into()),
                    rewritten: None,
                })),
                left => Ok(left + "\n"),
            })
        })
    }

    /// In the checkout, whose `HEAD` is now the commit. As in git, its failure changes nothing.
    pub fn after_commit(&self, approved: &Approved, checkout: &Checkout, person: &dyn Person) -> Result<()> {
        let root = checkout.root.clone();
        let variables = variables(&root, &checkout.git_dir().join("index"), &Vec::new())?;
        let workdir = Workdir { directory: root.clone(), root, variables, ..Workdir::default() };
        let failure =
            Inputs::of(approved.dir, &approved.view.manifest, &[])?.for_landing().in_foreground(&|_| (), |runner| {
                self.run((AFTER_COMMIT, &[]), self.in_folder(AFTER_COMMIT), runner, &workdir)
            })?;
        failure.iter().for_each(|failure| person.note(&format!("warning: The {AFTER_COMMIT} hook {failure}")));
        Ok(())
    }

    /// Makes the copy look like a checkout of `branch`, and gives its hooks' folder. Hooks find their project by
    /// their own path, and their helpers under `.git/`, so both must be really there.
    fn install(&self, copy: &Path, checkout: &Path, branch: &Branch) -> Result<PathBuf> {
        let (git_dir, inside) =
            (PathBuf::from(git::line(copy, &["rev-parse", "--absolute-git-dir"])?), copy.join(".git"));
        files::remove_tree(&inside)?;
        copy_missing(&git_dir, &inside).at("copy", &git_dir)?;
        if let Some(name) = &branch.name {
            git::line(copy, &["symbolic-ref", "HEAD", name])?;
            branch.commit.iter().try_for_each(|commit| git::line(copy, &["update-ref", name, commit]).map(drop))?;
        }
        // The user's may come from a setting that holds only for their own folder.
        let (name, address) = message::identity(checkout, "GIT_COMMITTER_IDENT")?;
        git::line(copy, &["config", "--", "user.name", &name])?;
        git::line(copy, &["config", "--", "user.email", &address])?;
        if let Some(brought) = self.bring(copy)? {
            let exclude = inside.join("info/exclude");
            let rules = std::fs::read_to_string(&exclude).unwrap_or_default();
            files::write_scratch(&exclude, format!("{rules}\n/{}/\n", brought.display()))?;
        }
        Ok(self.folder_in(copy))
    }

    pub(super) fn folder_in(&self, copy: &Path) -> PathBuf {
        self.within.as_ref().map_or(self.folder.clone(), |within| copy.join(within))
    }

    /// Whether they lie among the project's files, and not in git's own folder.
    pub(super) fn are_in_project(&self) -> bool {
        self.within.as_ref().is_some_and(|within| !within.starts_with(".git"))
    }

    /// Adds to `copy` what it lacks of the hooks' folder, and gives that folder.
    pub(super) fn bring(&self, copy: &Path) -> Result<Option<&Path>> {
        let Some(within) = &self.within else { return Ok(None) };
        let (from, to) = match within.parent().filter(|_| self.is_huskys()) {
            Some(parent) => (self.root.join(parent), parent),
            None => (self.folder.clone(), within.as_path()),
        };
        if to.as_os_str().is_empty() || !from.exists() {
            return Ok(None);
        }
        copy_missing(&from, &copy.join(to)).at("copy", &from).map(|()| Some(to))
    }
}

/// What git tells a hook. `given` may have moved `PATH`.
fn variables(root: &Path, index: &Path, given: &Variables) -> Result<Variables> {
    let (name, address) = message::identity(root, "GIT_AUTHOR_IDENT")?;
    let programs = git::line(root, &["--exec-path"])?;
    let path = given.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path.clone()).or(std::env::var_os("PATH"));
    let path = [format!("{programs}:").into(), path.unwrap_or_default()].into_iter().collect();
    let variables = [
        ("GIT_INDEX_FILE", index.into()),
        ("GIT_EDITOR", ":".into()),
        ("GIT_AUTHOR_NAME", name.into()),
        ("GIT_AUTHOR_EMAIL", address.into()),
        ("GIT_EXEC_PATH", programs.into()),
        ("PATH", path),
    ];
    Ok(variables.map(|(name, value)| (name.into(), value)).into())
}

/// If it fails, completes "The hook …". Through a shell, which like git runs a script that names no interpreter.
fn run(runner: Runner, workdir: &Workdir, command: &str) -> Result<Option<String>> {
    let redirecting = git::REDIRECTING_VARIABLES.iter().filter(|name| **name != "GIT_INDEX_FILE");
    let ran = runner.run_above(
        &format!("unset {}; {command}", redirecting.copied().collect::<Vec<_>>().join(" ")),
        workdir,
        0,
    )?;
    let said = || render::fence("", &ran.excerpt(CHECK_OUTPUT_BYTES));
    Ok((!ran.result.passed()).then(|| format!("{}:\n{}", ran.result.describe(), said())))
}

/// The tree that a hook made of `tree`, staged or not, if it is another. Its objects go to the run's store.
fn rewritten(checkout: &Checkout, copy: &Path, tree: &str) -> Result<Option<String>> {
    let staged = git::line(copy, &["write-tree"])?;
    git::line(copy, &["add", "--update"])?;
    let Some(made) = [git::line(copy, &["write-tree"])?, staged].into_iter().find(|made| made != tree) else {
        return Ok(None);
    };
    let mut pack = git::command(copy, &["pack-objects", "-q", "--revs", "--stdout"]);
    let pack = process::stdout(&mut pack, format!("{made}\n^{tree}\n").as_bytes())?;
    process::stdout(&mut checkout.git(&["unpack-objects", "-q"]), &pack).map(|_| Some(made))
}

/// Adds what `to` lacks. A link that would lead nowhere from there leads to what it does now.
fn copy_missing(from: &Path, to: &Path) -> std::io::Result<()> {
    let kind = from.symlink_metadata()?.file_type();
    if kind.is_dir() && !to.is_symlink() && !to.is_file() {
        std::fs::create_dir_all(to)?;
        return from
            .read_dir()?
            .flatten()
            .try_for_each(|entry| copy_missing(&entry.path(), &to.join(entry.file_name())));
    }
    match to.symlink_metadata() {
        Err(_) if kind.is_symlink() => {
            let target = Some(from.read_link()?).filter(|target| to.with_file_name(target).exists());
            std::os::unix::fs::symlink(target.unwrap_or_else(|| paths::resolved(from)), to)
        }
        Err(_) if kind.is_file() => std::fs::copy(from, to).map(drop),
        _ => Ok(()),
    }
}
