//! What the general code may ask of an ecosystem. Each fills in what it has, and takes the rest from `NONE`.

use crate::output::Sign;
use agents_base::Result;
use agents_host::shell::Variables;
use std::path::{Path, PathBuf};

/// Names, in which `*` and `?` stand for any letters and for one.
pub type Words = &'static [&'static str];

pub struct Ecosystem {
    // Running its checks.
    pub unsure_end: Option<UnsureEnd>,
    /// Adds what every check is run with to the variables so far.
    pub check_variables: fn(&mut Variables),

    // What is installed.
    /// What a package manager fills, and a copy needs.
    pub dependency_folders: Words,
    /// A copy needs these too, though they describe the project itself.
    pub metadata_folders: Words,
    /// A folder that holds such a file is an environment, whatever its name.
    pub environment_marks: Words,
    /// What an installer writes last, but for its scripts.
    pub install_records: Words,
    /// Dependency folders that have a record whenever an installer filled them.
    pub recorded_folders: Words,
    /// What tools write among the dependencies as they run. Hidden names count as that too.
    pub scratch_names: Words,
    /// Hidden names that are installed content all the same.
    pub hidden_content: Words,
    /// The folders of libraries that go with a folder of programs. Installing or removing a package changes one.
    pub libraries: fn(&Path) -> Vec<PathBuf>,

    // Copies.
    /// Installers write absolute paths into the files of these folders.
    pub script_folders: Words,
    /// And into these files.
    pub placed_files: Words,
    pub build_output: Option<BuildOutput>,
    /// Adds to the variables so far, so that its tools see a copy's code.
    pub copy_variables: fn(&Relocated, &mut Variables),
    /// Writes what those name.
    pub prepare_copy: fn(&Relocated) -> Result<()>,
}

impl Ecosystem {
    pub const NONE: Self = Self {
        unsure_end: None,
        check_variables: |_| {},
        dependency_folders: &[],
        metadata_folders: &[],
        environment_marks: &[],
        install_records: &[],
        recorded_folders: &[],
        scratch_names: &[],
        hidden_content: &[],
        libraries: |_| Vec::new(),
        script_folders: &[],
        placed_files: &[],
        build_output: None,
        copy_variables: |_, _| {},
        prepare_copy: |_| Ok(()),
    };
}

/// A runner that ends at a failure without saying whether tests were left. The tree's source must tell.
pub struct UnsureEnd {
    pub sign: Sign,
    /// What happened if tests were left, and what to do about it.
    pub note: &'static str,
    /// Whether this check would go on to this file.
    pub reaches: fn(check: &str, path: &str) -> bool,
    /// How many tests a file declares, if that can be told.
    pub count: fn(path: &str, source: &str) -> Option<u64>,
}

/// An ignored folder of compiled code, from which a new copy gets the dependencies.
pub struct BuildOutput {
    pub is_at: fn(&Path) -> bool,
    pub is_reusable: fn(folder: &Path, inner: &Path) -> bool,
}

/// A copy that stands in for checkouts.
pub struct Relocated<'a> {
    pub from: &'a [PathBuf],
    pub to: &'a Path,
    /// A folder outside the copy, for what belongs to it but to no tree.
    pub scratch: &'a Path,
    /// For build output that would otherwise be shared with a checkout.
    pub build: PathBuf,
}

/// The value that a command would see: the last in `variables`, or else this process's.
pub fn value_of(variables: &Variables, name: &str) -> Option<std::ffi::OsString> {
    let set = variables.iter().rfind(|(other, _)| other == name).map(|(_, value)| value.clone());
    set.or_else(|| std::env::var_os(name)).filter(|value| !value.is_empty())
}
