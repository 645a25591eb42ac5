//! Which tools a role has. One rule answers at launch, at activation and again at each call.

use crate::roles::{Kind, RoleId};
use std::path::{Path, PathBuf};

pub const REPORT_TOOL: &str = "orchestrator_report";
pub const SHELL_TOOL: &str = "shell";
const READ_ONLY: &[&str] = &["read", "grep", "find", "ls", SHELL_TOOL, REPORT_TOOL];
const CUSTOM: &[&str] = &["read", "grep", "find", "ls", REPORT_TOOL];
const WRITER: &[&str] = &["read", "bash", "edit", "write", REPORT_TOOL];

agents_base::named_enum!(
    /// Where the reviewer's shell runs a command.
    ShellPlace { Change = "change", Base = "base", Scratch = "scratch" }
);

/// The schema of the shell's `where`, for the role that has it. The specialists work side by side, and would meet
/// each other's edits.
pub fn shell_place_schema(role: &RoleId) -> Option<serde_json::Value> {
    let about = "change (default) and base are read-only. scratch is a copy of the change that you may edit, as to break a \
        line and see if a test notices; it keeps your edits until `git checkout .`, and HEAD~ is the base";
    role.is_reviewer().then(|| serde_json::json!({"type": "string", "enum": ShellPlace::NAMES, "description": about}))
}

/// The fixed set of a role that cannot write now, or `None` for the implementer while it implements.
pub fn fixed_set(role: &RoleId, assignment: Option<Kind>) -> Option<&'static [&'static str]> {
    match assignment {
        Some(Kind::Implementation) if role.is_implementer() => None,
        _ if role.is_custom() => Some(CUSTOM),
        _ => Some(READ_ONLY),
    }
}

/// The tools to offer the model. `users` are those that Pi would offer by itself, the user's extensions' included.
pub fn active(role: &RoleId, assignment: Option<Kind>, users: &[String]) -> Vec<String> {
    let (base, extra) = fixed_set(role, assignment).map_or((WRITER, users), |fixed| (fixed, &[]));
    let extra = extra.iter().map(String::as_str).filter(|tool| !base.contains(tool));
    base.iter().copied().chain(extra).filter(|tool| refusal(role, assignment, tool).is_none()).map(Into::into).collect()
}

/// Why a call may not go ahead, in words for the model.
pub fn refusal(role: &RoleId, assignment: Option<Kind>, tool: &str) -> Option<String> {
    match fixed_set(role, assignment) {
        _ if tool == REPORT_TOOL && assignment.is_none() => Some("You have no open assignment. End your turn.".into()),
        None if tool == SHELL_TOOL => Some("Use bash.".into()),
        Some(fixed) if !fixed.contains(&tool) => {
            Some(format!("{tool} is refused: {role} is read-only here. Your tools are {}.", fixed.join(", ")))
        }
        _ => None,
    }
}

/// Why a worktree run may not write to `path`, a resolved path in the user's checkout, with the right one.
pub fn worktree_refusal(path: &Path, origin: &Path, worktree: &Path) -> Option<String> {
    let within = path.strip_prefix(origin).ok().filter(|_| !path.starts_with(worktree))?;
    let right = worktree.join(within);
    Some(format!(
        "{} is in the user's checkout, and this run has its own worktree. Use {}.",
        path.display(),
        right.display()
    ))
}

/// Why a read-only agent may not read or search `path`, which is resolved. Pi's own tools work outside the sandbox, in
/// a process whose environment has the keys.
pub fn reading_refusal(path: &Path, secrets: &[PathBuf]) -> Option<String> {
    (path.starts_with("/proc") || secrets.iter().any(|secret| secret.starts_with(path)))
        .then(|| format!("{} is refused, since it holds the providers' keys. Name a narrower path.", path.display()))
}

/// Whether a call of this tool can change a file.
pub fn may_write(tool: &str) -> bool {
    !READ_ONLY.contains(&tool)
}

/// What to add to a confined command's output, if that looks as though a write was denied.
pub fn denial_notice(output: &str, origin: &Path, worktree: &Path) -> Option<String> {
    agents_base::shell_policy::tells_of_denial(output).then(|| {
        format!(
            "[This run cannot write to the user's checkout, {}, or to their git hooks and settings, and may be unable \
            to make a new entry in a folder above it. Write in the run's own worktree, {}, or in \"${{TMPDIR:-/tmp}}\".]",
            origin.display(),
            worktree.display()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_implementing_implementer_can_write() {
        let users = ["write", "codemode", "mcp__x"].map(String::from);
        let roles = RoleId::built_in().chain(["custom-a".parse().unwrap()]);
        for role in roles {
            for kind in Kind::ALL.iter().copied().map(Some).chain([None]) {
                let writes = role.is_implementer() && kind == Some(Kind::Implementation);
                for tool in ["write", "edit", "bash", "codemode", "mcp__x"] {
                    assert_eq!(refusal(&role, kind, tool).is_none(), writes, "{role} {kind:?} {tool}");
                    assert_eq!(active(&role, kind, &users).contains(&tool.into()), writes);
                }
            }
        }
    }

    #[test]
    fn only_the_users_checkout_is_closed_to_a_worktree_run() {
        let refusal = |path: &str| worktree_refusal(path.as_ref(), "/home".as_ref(), "/home/.pi/tree".as_ref());
        assert!(refusal("/home/src/a").is_some_and(|why| why.ends_with("Use /home/.pi/tree/src/a.")));
        assert_eq!([refusal("/home/.pi/tree/a"), refusal("/home-2/a"), refusal("/tmp/a")], [None, None, None]);
    }

    #[test]
    fn the_shell_is_for_readers_and_the_report_for_an_assignment() {
        let offered = |role: RoleId, kind| active(&role, kind, &[SHELL_TOOL.into()]).join(",");
        assert_eq!(offered(RoleId::implementer(), None), "read,grep,find,ls,shell");
        assert_eq!(offered(RoleId::reviewer(), Some(Kind::Review)), "read,grep,find,ls,shell,orchestrator_report");
        assert_eq!(
            offered(RoleId::implementer(), Some(Kind::Implementation)),
            "read,bash,edit,write,orchestrator_report"
        );
    }

    #[test]
    fn a_custom_role_has_no_shell() {
        let tools = active(&"custom-a".parse().unwrap(), Some(Kind::Probe), &["shell".into()]);
        assert_eq!(tools.join(","), "read,grep,find,ls,orchestrator_report");
    }
}
