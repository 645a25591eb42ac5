//! Runs the commands that the user wrote, checks and set-up alike: the one place where we use a shell.

use crate::ecosystems;
use crate::outcome::Outcome;
use crate::output::{JunitReader, Reader, Tally};
use crate::progress::Progress;
use crate::request::Checks;
use agents_base::error::IoContext;
use agents_base::excerpt::excerpt;
use agents_base::gate::CheckResult;
use agents_base::ids::Digest;
use agents_base::limits::CHECK_OUTPUT_BYTES;
use agents_base::shell_policy::{Secrets, ShellPolicy};
use agents_base::{Error, Result, text};
use agents_git::lent::LentFolder;
use agents_host::contained::Contained;
use agents_host::process::Capture;
use agents_host::shell::{Fence, Workdir};
use agents_host::{signals, sweep};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

/// The part of their owner's work that checks are marked with.
pub const PART: &str = "checks";
const OUTPUT_BYTES: usize = 2 << 20;

/// For whom commands run.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub checks: &'a Checks,
    /// A path of the caller's and a part of its work, by which what a command leaves behind is found.
    pub owner: &'a Path,
    pub part: &'a str,
    /// Once this is false, nothing more is started, and what was cut short gives an error instead of a result.
    pub wanted: &'a (dyn Fn() -> bool + Sync),
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// How long a command may take and, if it is not to be trusted, where it may write.
#[derive(Clone, Copy)]
pub(crate) struct Bounds<'a> {
    pub limit: Duration,
    pub sandbox: Option<&'a ShellPolicy>,
}

#[derive(Clone)]
pub struct Ran {
    pub result: CheckResult,
    /// Its start and its end.
    pub output: String,
    /// From the whole of the output.
    pub tally: Tally,
}

impl Ran {
    pub fn outcome(&self) -> Outcome {
        // Times, counters and the names of temporary folders differ from run to run, and all have digits.
        let end = self.output.split_whitespace().map(|word| word.rsplit('/').next().unwrap_or(word));
        let steady: Vec<_> = end.rev().filter(|word| !word.contains(char::is_numeric)).take(20).collect();
        let ending = Some(Digest::of(steady.join(" ")));
        Outcome { exit: self.result.exit, tally: self.tally.clone(), ending, ..Outcome::default() }
    }

    pub fn excerpt(&self, bytes: usize) -> String {
        excerpt(&text::without_escapes(&self.output), bytes)
    }
}

impl Runner<'_> {
    pub fn run_all(&self, checks: &[String], workdir: &Workdir) -> Result<Vec<Ran>> {
        checks.iter().map(|check| self.run(check, workdir)).collect()
    }

    pub fn run(&self, script: &str, workdir: &Workdir) -> Result<Ran> {
        (self.progress)(Progress::Running(script));
        self.run_above(script, workdir, self.checks.checks_above)
    }

    /// In the folder that lies `levels` above the workdir's.
    pub fn run_above(&self, script: &str, workdir: &Workdir, levels: usize) -> Result<Ran> {
        self.run_within(
            script,
            workdir,
            levels,
            Bounds { limit: Duration::from_secs(self.checks.seconds), sandbox: None },
        )
    }

    pub(crate) fn run_within(&self, script: &str, workdir: &Workdir, levels: usize, bounds: Bounds) -> Result<Ran> {
        self.require_wanted()?;
        let directory = workdir.directory.ancestors().nth(levels).unwrap_or(&workdir.directory);
        let junit = self.checks.junit.as_ref().map(|path| directory.join(path));
        let earlier_reports = junit.as_deref().map(reports).unwrap_or_default();
        let lent = LentFolder::of(&workdir.root).filter(|_| workdir.has_own_git);
        lent.iter().try_for_each(LentFolder::lend)?;
        let ran = execute(script, workdir, directory, (self.owner, self.part), self.checks, bounds);
        lent.iter().try_for_each(LentFolder::take_back)?;
        let mut ran = ran?;
        self.require_wanted()?;
        if let Some(reported) =
            junit.and_then(|path| read_junit(&path, &earlier_reports, &workdir.root.to_string_lossy()))
        {
            ran.tally = ran.tally.replaced_by(reported);
        }
        Ok(ran)
    }

    /// Runs the set-up command, if there is one.
    pub fn set_up(&self, workdir: &Workdir) -> Result<()> {
        let Some(setup) = &self.checks.setup else { return Ok(()) };
        (self.progress)(Progress::SettingUp(setup));
        let ran = self.run_above(setup, workdir, self.checks.setup_above)?;
        if ran.result.passed() {
            return Ok(());
        }
        let message = format!("The set-up command {}:\n{}", ran.result.describe(), ran.excerpt(CHECK_OUTPUT_BYTES / 4));
        Err(Error::external(SETUP_FAILED, message, "Mend the --setup command, then try again."))
    }

    pub fn require_wanted(&self) -> Result<()> {
        if (self.wanted)() {
            return Ok(());
        }
        Err(cancelled())
    }
}

/// Whatever the command started is ended with it.
fn execute(
    script: &str,
    workdir: &Workdir,
    directory: &Path,
    (owner, part): (&Path, &str),
    checks: &Checks,
    Bounds { limit, sandbox }: Bounds,
) -> Result<Ran> {
    let started = Instant::now();
    let (pipe, writer) = std::io::pipe().at("run a command in", directory)?;
    let reader = Arc::new(Mutex::new(Reader::new(&workdir.root.to_string_lossy())));
    let output = Capture::start(Tee { pipe, reader: reader.clone() }, OUTPUT_BYTES);
    let variables = ecosystems::check_variables(workdir.variables.clone());
    let Secrets { variables: withheld, files } = &checks.secrets;
    let fence = if checks.confine { workdir.fence.clone() } else { Fence::default() };
    let fence = &Fence { hidden: files.clone(), ..fence };
    let exit = Contained { script, fence, directory, variables, withheld, owner, part, limit, sandbox }.run(writer)?;
    let millis = started.elapsed().as_millis() as u64;
    let output = output.finish();
    let tally = reader.lock().map(|mut reader| std::mem::take(&mut *reader).finish()).unwrap_or_default();
    Ok(Ran { result: CheckResult { command: script.into(), exit, millis, ..CheckResult::default() }, output, tally })
}

pub fn cancelled() -> Error {
    Error::refused("cancelled", "Interrupted; nothing was changed.", "Give the command again.")
}

pub const SETUP_FAILED: &str = "setup_failed";

/// For a caller in the foreground: Ctrl-C ends the command and becomes an error, so the caller can tidy up.
pub fn interruptible<T>(
    checks: &Checks,
    owner: &Path,
    progress: &(dyn Fn(Progress) + Sync),
    work: impl FnOnce(Runner) -> Result<T>,
) -> Result<T> {
    let marked = owner.to_owned();
    let watch = signals::watch(&signals::ENDING, move |_| sweep::end_marked(&marked, Some(PART)));
    let runner = Runner { checks, owner, part: PART, wanted: &|| !watch.interrupted(), progress };
    // Ctrl-C reaches git too, whose failure is then not the news.
    work(runner).or_else(|error| runner.require_wanted().and(Err(error)))
}

/// Shows the reader all that passes through, since only the ends of it are kept.
struct Tee {
    pipe: std::io::PipeReader,
    reader: Arc<Mutex<Reader>>,
}

impl Read for Tee {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.pipe.read(buffer)?;
        if let Ok(mut reader) = self.reader.lock() {
            reader.push(&buffer[..count]);
        }
        Ok(count)
    }
}

/// The file at `path`, or the XML files in that folder, each with the time of its last change.
fn reports(path: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let inside = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let files = inside.filter(|file| file.extension().is_some_and(|end| end == "xml")).chain([path.into()]);
    let stamped = |file: PathBuf| {
        let modified = file.metadata().ok().filter(|metadata| metadata.is_file())?.modified().ok()?;
        Some((file, modified))
    };
    files.filter_map(stamped).collect()
}

/// Reads only what the command wrote: an older report is of another tree.
fn read_junit(path: &Path, earlier: &BTreeMap<PathBuf, SystemTime>, root: &str) -> Option<Tally> {
    let mut reader = JunitReader::new(root);
    for (file, _) in reports(path).iter().filter(|(file, modified)| earlier.get(*file) != Some(modified)) {
        reader.read(std::io::BufReader::new(std::fs::File::open(file).ok()?)).ok()?;
    }
    Some(reader.finish()).filter(|tally| tally.runner)
}
