//! What the general code may ask of an ecosystem. Each fills in what it has, and takes the rest from `NONE`.

use super::dialect::Dialect;
use crate::syntax::{Language, Parsed};
use crate::tally::{Sign, Tally};
use agents_base::Result;
use agents_host::shell::Variables;
use std::ops::Range;
use std::path::{Path, PathBuf};
use wildmatch::WildMatch;

/// Names, in which `*` and `?` stand for any letters and for one.
pub type Words = &'static [&'static str];

pub struct Ecosystem {
    // What its files are for. Names are in lower case, and paths start at the project's folder.
    pub test_folders: Words,
    /// Further down, these may well be a package of the product's.
    pub top_test_folders: Words,
    pub test_files: Words,
    /// For what a name in lower case cannot tell.
    pub is_test: fn(path: &str) -> bool,
    /// They decide which tests run, and how.
    pub set_up_files: Words,
    pub is_set_up: fn(path: &str) -> bool,
    pub shared_settings: Option<SharedSettings>,
    /// They decide what a linter or a type checker reads, and how it judges that.
    pub linter_files: Words,
    pub dependency_files: Words,
    /// How far a change of such a file reaches, if not to the tools alone.
    pub reach: fn(path: &str) -> Option<Dependencies>,
    /// Files of code that say what to install.
    pub installing_files: Words,
    /// They go with the code, but are not a change to it.
    pub inert_files: Words,
    pub manifests: &'static [Manifest],

    // Its source.
    pub grammar: fn(path: &str) -> Option<Language>,
    pub tests: fn(&Parsed) -> Vec<SourceTest>,
    pub inline_tests: Option<InlineTests>,
    pub dialect: Option<&'static Dialect>,
    /// For a file of its source: a text in its place that no test can load, and that few linters mind.
    pub unloadable: fn(path: &str) -> Option<&'static str>,

    // The words of its commands.
    pub runners: Words,
    pub linters: Words,
    /// The linters that can test a change, by its types.
    pub type_checkers: Words,
    /// For a linter that no single word names.
    pub lints: fn(words: &[&str]) -> bool,
    pub interpreters: Words,
    /// They come before the program.
    pub prefixes: Words,
    /// After the tests they only report, and before them they may run them.
    pub reporters: Words,
    pub launcher: Option<Launcher>,
    /// Whether a command stops at the first failure, which not every runner admits to.
    pub fails_fast: fn(words: &[&str], read: Versions) -> bool,

    // What its tools print.
    pub listeners: fn() -> Vec<Box<dyn Listener>>,
    pub interleaver: Option<fn() -> Box<dyn Interleaver>>,
    /// Of a line that no listener took, without its indentation.
    pub sign: fn(line: &str) -> Option<Sign>,
    /// What its runners put between a test's place and its name, beside `::`.
    pub separators: Words,

    // Running its checks.
    pub propose: fn(&dyn Folder) -> Option<Commands>,
    pub unsure_end: Option<UnsureEnd>,
    /// Adds what every check is run with to the variables so far.
    pub check_variables: fn(&mut Variables),
    /// Points its tools away from the tree and the home, for a command that may write to neither.
    pub cache_variables: fn(&Caches) -> Vec<(&'static str, PathBuf)>,
    /// What its tools can fill again: `$VARIABLE`, `~/FOLDER`, or a folder in the user's cache.
    pub tool_caches: Words,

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

    /// Whether a file among the dependencies is part of the project's own install, which its tools refresh.
    pub is_own_install: fn(file: &Path) -> bool,
    /// What its tools make in the home on first use.
    pub home_folders: Words,

    // Copies.
    /// The environment outside the checkout in which the project in this folder runs. Copies get a copy of it.
    pub environment: fn(project: &Path) -> Option<PathBuf>,
    /// Variables that name an environment which the user has active.
    pub environment_variables: Words,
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
        test_folders: &[],
        top_test_folders: &[],
        test_files: &[],
        is_test: |_| false,
        set_up_files: &[],
        is_set_up: |_| false,
        shared_settings: None,
        linter_files: &[],
        dependency_files: &[],
        reach: |_| None,
        installing_files: &[],
        inert_files: &[],
        manifests: &[],
        grammar: |_| None,
        tests: |_| Vec::new(),
        inline_tests: None,
        dialect: None,
        unloadable: |_| None,
        runners: &[],
        linters: &[],
        type_checkers: &[],
        lints: |_| false,
        interpreters: &[],
        prefixes: &[],
        reporters: &[],
        launcher: None,
        fails_fast: |_, _| false,
        listeners: Vec::new,
        interleaver: None,
        sign: |_| None,
        separators: &[],
        propose: |_| None,
        unsure_end: None,
        check_variables: |_| {},
        cache_variables: |_| Vec::new(),
        tool_caches: &[],
        dependency_folders: &[],
        metadata_folders: &[],
        environment_marks: &[],
        install_records: &[],
        recorded_folders: &[],
        scratch_names: &[],
        hidden_content: &[],
        libraries: |_| Vec::new(),
        is_own_install: |_| false,
        home_folders: &[],
        environment: |_| None,
        environment_variables: &[],
        script_folders: &[],
        placed_files: &[],
        build_output: None,
        copy_variables: |_, _| {},
        prepare_copy: |_| Ok(()),
    };
}

/// How far a change reaches into dependencies that are installed beforehand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependencies {
    #[default]
    Same,
    /// Those for development, or a lock file alone.
    Tools,
    Product,
}

/// Tells whether a script, target or variable of this name belongs to the checks.
pub type OfChecks<'a> = &'a dyn Fn(&str) -> bool;
/// Gives each version of a file, by its path from the folder that the check runs in.
pub type Versions<'a> = &'a dyn Fn(&str) -> Vec<String>;

/// Settings of the product's that may be a runner's too.
pub struct SharedSettings {
    pub names: Words,
    pub is_set_up: fn(text: &str) -> bool,
}

/// A file that holds both code and test set-up, and is crossed key by key.
pub struct Manifest {
    pub names: Words,
    /// What stands for it in a tree that lacks it.
    pub empty: &'static str,
    /// `None` if the text cannot be read.
    pub parts: fn(text: &str, OfChecks) -> Option<Parts>,
    /// `code` with the set-up of `tests`.
    pub cross: fn(code: &str, tests: &str, OfChecks) -> Option<String>,
    pub rest: Rest,
}

/// What a manifest holds beside its set-up.
#[derive(Clone, Copy, PartialEq)]
pub enum Rest {
    /// Dependencies that are installed beforehand.
    Installed,
    /// Dependencies that each tree fetches for itself, so that those of the tests must go with them.
    Fetched,
    /// Rules that build the product, and so are code.
    Rules,
}

/// A manifest in parts that compare.
#[derive(Default, PartialEq)]
pub struct Parts {
    pub set_up: String,
    /// Of those that are installed beforehand.
    pub dependencies: String,
    pub tools: String,
}

/// A test as a source file declares it.
pub struct SourceTest {
    pub name: String,
    /// With its attributes or decorators.
    pub range: Range<usize>,
    pub mark: Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    None,
    Skipped,
    ExpectedToFail,
}

/// For a language whose tests lie in the files of its code.
pub struct InlineTests {
    /// The text of a file's code and of its tests, each without white space, for comparing two versions.
    pub parts: fn(&str) -> (String, String),
    /// `code` without its own tests, and with those of `tests` where they stood.
    pub cross: fn(code: &str, tests: &str) -> String,
    /// Where they lie, in order.
    pub ranges: fn(&Parsed) -> Vec<Range<usize>>,
}

/// A program that runs commands which a file of the project holds under names.
pub struct Launcher {
    pub programs: Words,
    pub launches: fn(words: &[&str], Versions, OfChecks) -> Launched,
}

pub struct Launched {
    pub names: Vec<String>,
    pub commands: Vec<String>,
}

/// Reads one runner's output, in bounded memory.
pub trait Listener: Send {
    /// `None` leaves the line to others.
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()>;
    fn finish(&mut self, _: &mut Tally) {}
}

/// Takes apart the output of a tool that mixes the lines of several runners.
pub trait Interleaver: Send {
    /// `None` if the line is not a runner's that the tool passed on.
    fn part(&mut self, line: &str, tally: &mut Tally) -> Option<Part>;
}

pub struct Part {
    /// Tells one runner from the others.
    pub source: String,
    /// Whether `source` must go before the names of its tests, since the runner does not know it.
    pub is_scope: bool,
    pub line: String,
}

/// A project's top folder. The last name of a path may hold a `*`, and then means the first file that fits.
pub trait Folder {
    fn has(&self, path: &str) -> bool;
    /// Empty if there is no such file.
    fn text(&self, path: &str) -> String;
    /// Whether a command run in it would find this program.
    fn has_program(&self, name: &str) -> bool {
        which::which(name).is_ok()
    }
}

/// What `init` proposes for one ecosystem.
#[derive(Default)]
pub struct Commands {
    pub checks: Vec<String>,
    pub setup: Option<String>,
    /// For checks that turn out to need what it builds.
    pub build: Option<String>,
    /// Whether to propose them only if no other check runs tests.
    pub is_fallback: bool,
}

/// Where a command may write.
pub struct Caches<'a> {
    pub cache: &'a Path,
    pub tmp: &'a Path,
    /// Whether it runs in a copy, which is all its own.
    pub in_copy: bool,
    /// Otherwise, the ignored folders of the checkout that it may fill.
    pub writable: &'a [PathBuf],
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
    /// The project's folder in the user's checkout.
    pub project: &'a Path,
    /// Gives the folder that stands for one in the checkout, or for one above it.
    pub stand_in: &'a dyn Fn(&Path) -> Option<PathBuf>,
    /// A folder outside the copy, for what belongs to it but to no tree.
    pub scratch: &'a Path,
    /// For build output that would otherwise be shared with a checkout.
    pub build: PathBuf,
    /// The copy of the environment that the project has outside the checkout.
    pub environment: Option<&'a Path>,
}

/// The value that a command would see: the last in `variables`, or else this process's.
pub fn value_of(variables: &Variables, name: &str) -> Option<std::ffi::OsString> {
    let set = variables.iter().rfind(|(other, _)| other == name).map(|(_, value)| value.clone());
    set.or_else(|| std::env::var_os(name)).filter(|value| !value.is_empty())
}

/// Whether the last part of `path`'s name is among `endings`.
pub fn ends_in(path: &str, endings: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, end)| endings.contains(&end))
}

pub fn fits(pattern: &str, name: &str) -> bool {
    // Every path of a project meets every pattern, and a glance turns most of them away.
    let may_fit = || pattern.split(['*', '?']).all(|part| name.contains(part));
    if pattern.contains(['*', '?']) { may_fit() && WildMatch::new(pattern).matches(name) } else { pattern == name }
}

/// The words after a command's program that are no flags.
pub fn operands<'w>(words: &[&'w str]) -> Vec<&'w str> {
    words.iter().skip(1).copied().filter(|word| !word.starts_with('-')).collect()
}

/// Whether a command has one of these flags, with or without a value.
pub fn has_flag(words: &[&str], flags: &[&str]) -> bool {
    words.iter().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)))
}
