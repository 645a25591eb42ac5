//! A `pre-push` hook judges the files that git runs it in. So a branch is pushed from a worktree that holds it.

use super::hooks::Hooks;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::ids::Digest;
use agents_base::text::head;
use agents_evidence::Repository;
use agents_evidence::copy::Worktree;
use agents_git::git;
use agents_git::snapshot::Checkout;
use agents_host::{files, paths, process, signals};
use std::path::{Path, PathBuf};
use std::process::Command;

const HOOK: &str = "pre-push";

/// Gives `push` the user's own git, in a folder that holds `tip` and nothing else.
pub fn with_git<T>(origin: &Path, tip: &str, push: impl FnOnce(Command) -> Result<T>) -> Result<T> {
    let hooks = Hooks::of(origin)?;
    let holds_it = || {
        let is_clean = || git::bytes(origin, &["status", "--porcelain", "-unormal"]).is_ok_and(|it| it.is_empty());
        git::resolve(origin, "HEAD").is_ok_and(|head| head.as_deref() == Some(tip)) && is_clean()
    };
    if !hooks.has(HOOK) || holds_it() {
        return push(git::as_user(origin, &[]));
    }
    // One name for each checkout, so that the next push removes what a kill has left.
    let name = format!("push-{}", head(Digest::of(origin.as_os_str().as_encoded_bytes()).as_str(), 12));
    let _alone = files::lock(&paths::runtime_dir()?.join(&name))?;
    let folder = paths::home_for_copies(&[origin])?.join(name);
    let (root, scratch) = (&Worktree::place(&folder.join("tree"), origin), &folder.join("scratch"));
    let remove = || {
        let _ = process::line(git::command(origin, &["worktree", "remove", "--force", "--force"]).arg(root));
        Worktree::remove_surroundings(root, origin);
        files::remove_tree(&folder)
    };
    let _interrupts_only_git = signals::catch();
    remove()?;
    let pushed = prepare(&Worktree { origin, root, scratch }, tip, &hooks).and_then(push);
    let _ = remove().map(|()| std::fs::remove_dir(paths::visible_home()));
    pushed
}

fn prepare(worktree: &Worktree, tip: &str, hooks: &Hooks) -> Result<Command> {
    let Worktree { origin, root, scratch } = *worktree;
    [root.parent().unwrap_or(root), scratch].into_iter().try_for_each(files::create_private_dir)?;
    let mut add = git::command(origin, &["worktree", "add", "--quiet", "--no-checkout", "--detach"]);
    process::line(add.arg(root).arg(tip))?;
    let source = &Checkout::open(origin, scratch)?;
    let repository = Repository { source, origin, worktree: None, within: "".as_ref() };
    worktree.fill(&repository, &paths::needs_root(), tip, &[], None)?;
    let mut git = git::as_user(root, &[]);
    git.envs(worktree.workdir(root).variables);
    if let Some(folder) = own_hooks(worktree, hooks)? {
        git.arg("-c").arg(format!("core.hooksPath={}", folder.display()));
    }
    Ok(git)
}

/// A hook among the project's files finds its project by its own path, so the worktree's twin of it must run.
fn own_hooks(&Worktree { origin, root, scratch }: &Worktree, hooks: &Hooks) -> Result<Option<PathBuf>> {
    if hooks.are_in_project() {
        return hooks.bring(root).map(|_| Some(hooks.folder_in(root)));
    }
    let script = hooks.in_folder(HOOK).map(|program| paths::resolved(&program));
    let twin = script.and_then(|script| Some(root.join(script.strip_prefix(origin).ok()?)));
    let link = |twin| std::os::unix::fs::symlink(twin, scratch.join(HOOK)).at("write in", scratch);
    twin.filter(|twin| twin.is_file()).map(|twin| link(twin).map(|()| scratch.into())).transpose()
}
