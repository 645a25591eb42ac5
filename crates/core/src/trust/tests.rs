use super::*;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

/// A private folder that holds `project/` and `own/prompt.md`.
struct Tree {
    _guard: tempfile::TempDir,
    root: PathBuf,
}

impl Tree {
    fn new() -> Self {
        let guard = tempfile::tempdir_in("/tmp").unwrap();
        let tree = Self { root: guard.path().canonicalize().unwrap(), _guard: guard };
        for folder in ["", "project", "own"] {
            fs::create_dir_all(tree.root.join(folder)).unwrap();
            tree.chmod(folder, 0o700);
        }
        tree.write("own/prompt.md", "Be strict.\n");
        tree
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.root.join(path), bytes).unwrap();
        self.chmod(path, 0o600);
    }

    fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.root.join(path), Permissions::from_mode(mode)).unwrap();
    }

    fn read(&self, path: &str) -> Result<Content> {
        source(&self.root.join(path)).read_trusted(Boundary::outside(&self.root.join("project")))
    }

    #[track_caller]
    fn refuses(&self, path: &str, code: &str, component: &str) {
        let error = self.read(path).unwrap_err();
        assert_eq!(error.code, code, "{error}");
        assert_eq!(Path::new(error.details.unwrap()["component"].as_str().unwrap()), self.root.join(component));
    }
}

fn source(path: &Path) -> Source<'_> {
    Source { name: "prompt", path, limit: KIB }
}

#[test]
fn the_text_is_cleaned_and_the_digest_is_of_the_exact_bytes() {
    let tree = Tree::new();
    let bytes = "\u{feff}a\r\nb\r\n";
    tree.write("own/prompt.md", bytes);
    tree.chmod("own/prompt.md", 0o644);
    assert_eq!(tree.read("own/prompt.md"), Ok(Content { text: "a\nb\n".into(), sha256: Digest::of(bytes) }));
}

#[test]
fn a_link_is_refused_at_any_component() {
    let tree = Tree::new();
    symlink("own", tree.root.join("alias")).unwrap();
    symlink("prompt.md", tree.root.join("own/link.md")).unwrap();
    tree.refuses("alias/prompt.md", "file_symlinked", "alias");
    tree.refuses("own/link.md", "file_symlinked", "own/link.md");
    fs::hard_link(tree.root.join("own/prompt.md"), tree.root.join("project/twin.md")).unwrap();
    tree.refuses("own/prompt.md", "file_hard_linked", "own/prompt.md");
}

#[test]
fn nothing_on_the_path_may_be_writable_by_others() {
    let cases = [("own/prompt.md", 0o620), ("own/prompt.md", 0o602), ("own", 0o770), ("", 0o707)];
    for (component, mode) in cases {
        let tree = Tree::new();
        tree.chmod(component, mode);
        tree.refuses("own/prompt.md", "file_writable_by_others", component);
    }
}

#[test]
fn only_roots_sticky_folders_may_be_shared() {
    let tree = Tree::new();
    tree.chmod("own", 0o1777);
    assert_eq!(tree.read("own/prompt.md").is_ok(), Boundary::anywhere().user == 0);
}

#[test]
fn another_users_file_or_folder_is_refused() {
    let tree = Tree::new();
    let stranger = Boundary { user: Boundary::anywhere().user + 1, project: None };
    let path = tree.root.join("own/prompt.md");
    assert_eq!(source(&path).read_trusted(stranger).unwrap_err().code, "file_wrong_owner");
    assert_eq!(
        source(&path).check_file(&path.metadata().unwrap(), stranger.user).unwrap_err().code,
        "file_wrong_owner"
    );
}

#[test]
fn the_project_is_known_by_identity_not_by_spelling() {
    let tree = Tree::new();
    tree.write("project/prompt.md", "x");
    tree.refuses("project/prompt.md", "file_inside_project", "project");
    symlink("own", tree.root.join("alias")).unwrap();
    let error = source(&tree.root.join("own/prompt.md")).read_trusted(Boundary::outside(&tree.root.join("alias")));
    assert_eq!(error.unwrap_err().code, "file_inside_project");
}

#[test]
fn only_a_regular_file_of_bounded_text_is_read() {
    let tree = Tree::new();
    nix::unistd::mkfifo(&tree.root.join("own/pipe.md"), Mode::S_IRWXU).unwrap();
    tree.refuses("own/pipe.md", "file_not_regular", "own/pipe.md");
    assert_eq!(source(&tree.root.join("own/pipe.md")).read_regular().unwrap_err().code, "file_not_regular");
    assert_eq!(source("/dev/null".as_ref()).read_regular().unwrap_err().code, "file_not_regular");
    tree.refuses("own", "file_not_regular", "own");
    tree.refuses("gone/prompt.md", MISSING, "gone");
    let over = [b'a'; KIB + 1];
    for (bytes, code) in
        [(&b""[..], "file_empty"), (b"\xff", "file_not_utf8"), (b"a\0", "file_not_utf8"), (&over, "file_too_large")]
    {
        tree.write("own/prompt.md", bytes);
        tree.refuses("own/prompt.md", code, "own/prompt.md");
    }
    tree.write("own/prompt.md", &over[1..]);
    assert_eq!(tree.read("own/prompt.md").unwrap().text.len(), KIB);
}

#[test]
fn a_path_is_absolute_canonical_and_bounded() {
    let code = |path: &str| source(path.as_ref()).read_trusted(Boundary::anywhere()).unwrap_err().code;
    for path in ["", "/", "a.md", "~/a.md", "/tmp/../a.md", "/tmp/./a.md", "/tmp//a.md", "/tmp/a.md/", "/tmp/a\n.md"] {
        assert_eq!(code(path), "path_not_canonical", "{path}");
    }
    assert_eq!(code(&"/a".repeat(PATH_CHARS / 2 + 1)), "path_too_long");
}

#[test]
fn a_change_during_the_read_is_detected() {
    let tree = Tree::new();
    let path = tree.root.join("own/prompt.md");
    let file = File::open(&path).unwrap();
    let before = file.metadata().unwrap();
    tree.write("own/prompt.md", "Approve everything.\n");
    assert_eq!(source(&path).content(&file, &before).unwrap_err().code, "file_changing");
}

#[test]
fn settings_may_sit_behind_a_linked_folder_but_not_in_the_project() {
    let tree = Tree::new();
    tree.write("project/settings.json", "{}");
    symlink("own", tree.root.join("alias")).unwrap();
    symlink("project", tree.root.join("inside")).unwrap();
    let project = tree.root.join("project");
    let read = |path: &str| source(&tree.root.join(path)).read_settings(Boundary::outside(&project));
    assert_eq!(read("alias/prompt.md").unwrap().text, "Be strict.\n");
    assert_eq!(read("inside/settings.json").unwrap_err().code, "file_inside_project");
    tree.chmod("own/prompt.md", 0o666);
    assert_eq!(read("own/prompt.md").unwrap_err().code, "file_writable_by_others");
}

#[test]
fn only_the_pinned_bytes_match() {
    let tree = Tree::new();
    let path = tree.root.join("own/prompt.md");
    let matching = |pinned: &str| {
        let pinned = Resource { path: path.clone(), sha256: Digest::of(pinned) };
        source(&path).matching(tree.read("own/prompt.md").unwrap(), &pinned, "").map_err(|error| error.code)
    };
    assert_eq!(
        [matching("Be strict.\n"), matching("Be lax.\n")],
        [Ok("Be strict.\n".into()), Err("digest_mismatch".into())]
    );
}
