//! The workspace capsule: names and digests that save a worker its first look around. It holds no file's text.

use agents_base::ids::Digest;
use agents_base::limits::{CAPSULE_PATH_BYTES, CAPSULE_PATHS, INSTRUCTION_FILE_BYTES, WORKSPACE_CAPSULE_BYTES};
use agents_base::{Error, Result, text};
use agents_core::manifest::{Resource, WorkspaceCapsule};
use agents_core::options::at_most;
use agents_core::trust::Source;
use agents_git::git;
use std::collections::BTreeSet;
use std::path::Path;

/// Pi reads the first of these that a folder has.
const INSTRUCTION_FILES: &[&str] = &["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];
const MARKERS: &[&str] = &[
    "CMakeLists.txt",
    "Cargo.toml",
    "Gemfile",
    "Makefile",
    "build.gradle",
    "composer.json",
    "go.mod",
    "justfile",
    "manage.py",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "pytest.ini",
    "requirements.txt",
    "tox.ini",
    "tsconfig.json",
];

pub fn build(wanted: bool, project: &Path, relevant: &[String]) -> Result<Option<WorkspaceCapsule>> {
    if !wanted {
        let unused = refuse("--workspace-relevant-path adds to it, but it is off", "Add --workspace-capsule.");
        return if relevant.is_empty() { Ok(None) } else { Err(unused) };
    }
    if git::toplevel(project)?.as_deref() != Some(project) {
        let hint = "Give the repository's top folder with --project, or add --no-workspace-capsule.";
        return Err(refuse("the project is not the top of a git checkout", hint));
    }
    let dirty = !git::bytes(project, &["status", "--porcelain", "--untracked-files=normal"])?.is_empty();
    let capsule = WorkspaceCapsule { dirty, ..observe(project, relevant)? };
    if encode(&capsule).len() > WORKSPACE_CAPSULE_BYTES {
        return Err(refuse(&format!("it is over the limit of {WORKSPACE_CAPSULE_BYTES} bytes"), "Give fewer paths."));
    }
    Ok(Some(capsule))
}

/// Whether the hints still hold in `directory`, the project or its twin in a worktree. Ordinary edits keep them so.
pub fn is_current(capsule: &WorkspaceCapsule, directory: &Path) -> bool {
    observe(directory, &capsule.relevant_paths).is_ok_and(|now| {
        *capsule == WorkspaceCapsule { dirty: capsule.dirty, root_sha256: capsule.root_sha256.clone(), ..now }
    })
}

pub fn encode(capsule: &WorkspaceCapsule) -> String {
    serde_json::to_string(capsule).expect("a capsule's paths are UTF-8")
}

fn observe(root: &Path, relevant: &[String]) -> Result<WorkspaceCapsule> {
    let head = git::resolve(root, "HEAD^{commit}")?;
    let head =
        head.ok_or_else(|| refuse("the repository has no commit", "Commit first, or add --no-workspace-capsule."))?;
    at_most("relevant paths", relevant.len(), CAPSULE_PATHS)?;
    let mut relevant_paths = BTreeSet::new();
    for path in relevant {
        check_relevant(root, path)?;
        if !relevant_paths.insert(path.clone()) {
            return Err(refuse(&format!("the path {path:?} is given twice"), "Keep only one of them."));
        }
    }
    let folders: BTreeSet<_> =
        relevant.iter().flat_map(|path| Path::new(path).ancestors()).chain(["".as_ref()]).collect();
    let mut instructions = Vec::new();
    for folder in folders {
        let candidates = INSTRUCTION_FILES.iter().map(|name| folder.join(name));
        if let Some(path) = regular_files(root, candidates).next().transpose()? {
            instructions.push(Resource { sha256: digest(&root.join(&path))?, path });
        }
    }
    at_most("instruction files", instructions.len(), CAPSULE_PATHS)?;
    Ok(WorkspaceCapsule {
        schema_version: 1,
        root_sha256: Digest::of(root.as_os_str().as_encoded_bytes()),
        head,
        dirty: false,
        instructions,
        markers: regular_files(root, MARKERS.iter().map(|name| name.to_string())).collect::<Result<_>>()?,
        relevant_paths: relevant_paths.into_iter().collect(),
    })
}

fn digest(path: &Path) -> Result<Digest> {
    match (Source { name: "instruction file", path, limit: INSTRUCTION_FILE_BYTES }).read_regular() {
        Err(error) if error.code == "file_empty" => Ok(Digest::of("")),
        content => Ok(content?.sha256),
    }
}

/// Those of `candidates` that are regular files. A link among them is an error.
fn regular_files<P: AsRef<Path>>(root: &Path, candidates: impl Iterator<Item = P>) -> impl Iterator<Item = Result<P>> {
    candidates.filter_map(|path| match root.join(&path).symlink_metadata().ok()? {
        metadata if metadata.is_symlink() => Some(Err(linked(path.as_ref()))),
        metadata => metadata.is_file().then_some(Ok(path)),
    })
}

fn check_relevant(root: &Path, path: &str) -> Result<()> {
    let shown = format!("the path {:?}", text::clip(path, 80));
    if path.len() > CAPSULE_PATH_BYTES {
        return Err(refuse(&format!("{shown} is over the limit of {CAPSULE_PATH_BYTES} bytes"), "Name its folder."));
    }
    if path.split('/').any(|part| ["", ".", ".."].contains(&part)) || path.contains(char::is_control) {
        let hint = "Write it as in src/app.py: no leading or trailing slash, and no . or .. in it.";
        return Err(refuse(&format!("{shown} is not a plain project-relative path"), hint));
    }
    Path::new(path).ancestors().try_for_each(|part| match root.join(part).symlink_metadata() {
        Ok(metadata) if metadata.is_symlink() => Err(linked(part)),
        Ok(_) => Ok(()),
        Err(cause) => Err(refuse(&format!("{shown} cannot be found: {cause}"), "Name something that the project has.")),
    })
}

fn linked(path: &Path) -> Error {
    refuse(&format!("{} is a symbolic link", path.display()), "Name only real files, or add --no-workspace-capsule.")
}

fn refuse(problem: &str, hint: &str) -> Error {
    Error::refused("invalid_workspace_capsule", format!("Cannot make the workspace capsule: {problem}."), hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_edits_keep_a_capsule_current_and_changed_hints_do_not() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let write = |name: &str, text: &str| std::fs::write(root.join(name), text).unwrap();
        let identity = ["-c", "user.name=Sample", "-c", "user.email=sample@example.com", "-c", "commit.gpgSign=false"];
        let commit = || git::line(&root, &[&identity[..], &["commit", "--allow-empty", "-m", "x"]].concat()).unwrap();
        git::line(&root, &["init"]).unwrap();
        commit();
        write("app.py", "one");
        let changes: [&dyn Fn(); 5] = [
            &|| write("AGENTS.md", "rules"),
            &|| write("AGENTS.md", "other rules"),
            &|| write("Makefile", ""),
            &|| drop(commit()),
            &|| std::fs::remove_file(root.join("app.py")).unwrap(),
        ];
        for change in changes {
            let capsule = build(true, &root, &["app.py".into()]).unwrap().unwrap();
            write("app.py", "two");
            assert!(is_current(&capsule, &root));
            change();
            assert!(!is_current(&capsule, &root));
        }
    }
}
