//! Runs the checks on the candidate with a small edit of ours. Such code can make a test do harm or never end, so it
//! runs in a sandbox, and all variants together get only so much time.

use crate::called::Later;
use crate::copy::TrialCopy;
use crate::crossing::Crossing;
use crate::ecosystems;
use crate::experiments::Experiments;
use crate::judge::Failure;
use crate::outcome::Outcome;
use crate::output::Sign;
use crate::progress::{Progress, Stage};
use crate::runner::{Bounds, Ran};
use crate::split::Side;
use crate::syntax::{Splice, spliced};
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::ids::Digest;
use agents_base::limits::DEFAULT_EXPERIMENT_SECONDS;
use agents_base::shell_policy::{Protection, ShellPolicy};
use agents_host::shell::Workdir;
use agents_host::{files, paths, sandbox, trace};
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A variant hangs if it takes this many times as long as the control, and this much more.
const HANG: (u32, Duration) = (3, Duration::from_secs(2));

const NO_TIME: &str = "--experiment-time allows no more runs of the checks";
const NO_SANDBOX: &str =
    "this system has no sandbox to keep emptied code from doing harm (--experiment-time asks for it anyway)";
const NO_CONTROL: &str = "the checks do not pass in a copy whose commands can write nowhere else";
const NO_COPY: &str = "no trial copy could be used";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    Passes,
    Fails,
    /// It did not compile, or did not come to the tests.
    Unclear,
}

/// Or why it was not tried.
pub type Tried<T = Fate> = std::result::Result<T, &'static str>;

/// By path.
pub type Edits<'e> = BTreeMap<&'e str, Vec<Splice>>;

/// Which checks are asked. A linter objects to most edits of ours, whatever they do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asking {
    Tests,
    All,
}

/// How variants are run, once the unedited code has been seen to pass that way.
#[derive(Clone, Copy)]
struct Method {
    sets_up: bool,
    takes: Duration,
}

pub struct Variants<'a> {
    experiments: &'a Experiments<'a>,
    pub gate: Vec<Outcome>,
    gate_millis: u64,
    protection: Protection,
    left: Cell<Duration>,
    stage: Cell<Option<Stage>>,
    methods: RefCell<BTreeMap<Asking, Tried<Method>>>,
    /// The digest of the code and tests, and what is known of their variants.
    known: RefCell<Option<(Digest, BTreeMap<String, Fate>)>>,
    /// Of the copy's dependencies, before the first variant.
    dependencies: Cell<Option<u64>>,
}

impl<'a> Variants<'a> {
    pub fn new(experiments: &'a Experiments<'a>, gate: &[Ran]) -> Self {
        let seconds = experiments.runner.checks.experiment_seconds.unwrap_or(DEFAULT_EXPERIMENT_SECONDS);
        Self {
            experiments,
            gate: gate.iter().map(Ran::outcome).collect(),
            gate_millis: gate.iter().map(|ran| ran.result.millis).sum(),
            protection: sandbox::available(),
            left: Duration::from_secs(seconds).into(),
            stage: Cell::default(),
            methods: RefCell::default(),
            known: RefCell::default(),
            dependencies: Cell::default(),
        }
    }

    pub fn commands(&self) -> &[String] {
        &self.experiments.runner.checks.commands
    }

    pub fn are_off(&self) -> bool {
        self.experiments.runner.checks.experiment_seconds == Some(0)
    }

    pub fn checks(&self, crossing: &Crossing, asking: Asking) -> Vec<usize> {
        let runs_tests = |check: &usize| self.gate[*check].tally.runner || !crossing.called[*check].only_lints();
        (0..self.gate.len()).filter(|check| asking == Asking::All || runs_tests(check)).collect()
    }

    pub fn attempt(&self, crossing: &Crossing, stage: Stage, asking: Asking, edits: &Edits) -> Result<Tried> {
        if self.are_off() || self.checks(crossing, asking).is_empty() {
            return Ok(Err(NO_TIME));
        }
        let (results, facts, mut known) =
            (self.experiments.results(), crossing.without_documents(), self.known.borrow_mut());
        if known.as_ref().is_none_or(|(earlier, _)| *earlier != facts) {
            *known = Some((facts.clone(), results.variants(facts.as_str())?));
        }
        let (fates, key) =
            (&mut known.as_mut().expect("it was just read").1, Digest::of(format!("{asking:?} {edits:?}")).to_string());
        if let Some(fate) = fates.get(&key) {
            return Ok(Ok(*fate));
        }
        if self.protection == Protection::None && self.experiments.runner.checks.experiment_seconds.is_none() {
            return Ok(Err(NO_SANDBOX));
        }
        if self.experiments.obstacle().is_some() {
            return Ok(Err(NO_COPY));
        }
        let tried = Attempt { variants: self, crossing, stage, asking }.of(edits).or_else(|error| {
            self.experiments.runner.require_wanted()?;
            trace::error("variant", &error);
            self.experiments.discard_copy();
            self.methods.borrow_mut().insert(asking, Err(NO_COPY));
            Ok::<_, agents_base::Error>(Err(NO_COPY))
        })?;
        if let Ok(fate) = tried {
            fates.insert(key, fate);
            results.keep_variants(facts.as_str(), fates)?;
        }
        Ok(tried)
    }

    /// The copy serves later experiments, so it goes if a variant has damaged what they would not get anew.
    pub fn leave_copy(&self) {
        let before = self.dependencies.take();
        if before.is_some() && before != self.experiments.with_open_copy(TrialCopy::state_of_dependencies) {
            self.experiments.discard_copy();
        }
    }
}

struct Attempt<'v, 'a> {
    variants: &'v Variants<'a>,
    crossing: &'v Crossing<'v>,
    stage: Stage,
    asking: Asking,
}

impl Attempt<'_, '_> {
    fn of(&self, edits: &Edits) -> Result<Tried> {
        let known = self.variants.methods.borrow().get(&self.asking).copied();
        let method = known.map_or_else(|| self.find_method(edits), Ok)?;
        self.variants.methods.borrow_mut().insert(self.asking, method);
        match method {
            Ok(method) if method.takes <= self.variants.left.get() => {
                let tree = self.tree(edits, |path, text| spliced(text, &edits[path]))?;
                self.run(&tree, method.sets_up, Some(method.takes * HANG.0 + HANG.1))
            }
            Ok(_) => Ok(Err(NO_TIME)),
            Err(why) => Ok(Err(why)),
        }
    }

    fn tree(&self, edits: &Edits, edit: impl Fn(&str, &str) -> String) -> Result<String> {
        let edited = |path: &&'_ str| Some((path.to_string(), edit(path, &self.crossing.read(Side::New, path)?)));
        self.crossing.with_texts(edits.keys().filter_map(edited))
    }

    /// A set-up can be slow, so it is run for each variant only if the tests would not see the edit without it.
    fn find_method(&self, edits: &Edits) -> Result<Tried<Method>> {
        let (Variants { experiments, left, gate_millis, .. }, crossing) = (self.variants, self.crossing);
        let touched = |path: &str, text: &str| format!("{text}{}", ecosystems::dialect(path).map_or("", |it| it.touch));
        let mut expected = Duration::from_millis(experiments.quickest.get().min(*gate_millis));
        let has_set_up = experiments.runner.checks.setup.is_some();
        let has_built = experiments.with_open_copy(TrialCopy::has_built) == Some(true);
        for sets_up in [false, true].into_iter().filter(|sets_up| if *sets_up { has_set_up } else { !has_built }) {
            let needs_proof = has_set_up && !sets_up;
            if expected * (2 + u32::from(needs_proof)) > left.get() {
                return Ok(Err(NO_TIME));
            }
            let (control, before) = (self.tree(edits, touched)?, left.get());
            match self.run(&control, sets_up, None)? {
                Err(why) => return Ok(Err(why)),
                Ok(Fate::Passes) => expected = before - left.get(),
                Ok(_) => continue,
            }
            let unloadable = || crossing.with_unloadable(crossing.split.shape.source());
            if !needs_proof || self.run(&unloadable()?, false, None)?.is_ok_and(|fate| fate != Fate::Passes) {
                return Ok(Ok(Method { sets_up, takes: expected }));
            }
        }
        Ok(Err(NO_CONTROL))
    }

    /// It fails if it outlasts `patience`.
    fn run(&self, tree: &str, sets_up: bool, patience: Option<Duration>) -> Result<Tried> {
        let Variants { experiments, left, stage, dependencies, .. } = self.variants;
        let (began, allowed) = (Instant::now(), patience.unwrap_or(Duration::MAX).min(left.get()));
        if stage.replace(Some(self.stage)) != Some(self.stage) {
            (experiments.runner.progress)(Progress::Began(self.stage));
        }
        tracing::info!(tree, "variant");
        let parent = paths::runtime_dir()?;
        let tmp = tempfile::TempDir::with_prefix_in("v", &parent).at("write in", &parent)?;
        let fate = experiments.in_copy(tree, |copy, view| {
            copy.show_without_set_up(view, experiments.untracked)?;
            if dependencies.get().is_none() && !experiments.change.scratch.is_shared {
                dependencies.set(Some(copy.state_of_dependencies()));
            }
            self.run_in(copy, tmp.path(), sets_up, began + allowed)
        });
        // A test may have left what `TempDir` cannot remove.
        let _ = files::remove_tree(tmp.path());
        let was_patient = patience.is_some_and(|patience| patience <= left.get());
        left.set(left.get().saturating_sub(began.elapsed()));
        Ok(fate?.or(was_patient.then_some(Fate::Fails)).ok_or(NO_TIME))
    }

    /// `None` if it had not ended by the `deadline`.
    fn run_in(
        &self,
        copy: &TrialCopy,
        tmp: &std::path::Path,
        sets_up: bool,
        deadline: Instant,
    ) -> Result<Option<Fate>> {
        let Variants { experiments, protection, .. } = self.variants;
        let (runner, origin) = (experiments.runner, experiments.change.repository.origin);
        let caches =
            ecosystems::tool_caches().into_iter().filter(|it| !origin.starts_with(it) && !it.starts_with(origin));
        let policy = ShellPolicy {
            protection: *protection,
            checkout: Some(origin.into()),
            run: None,
            tmp: tmp.into(),
            cache: tmp.into(),
            writable: copy.own_folders()?.into_iter().chain(caches).collect(),
            hidden: None,
            readable: Vec::new(),
            secrets: runner.checks.secrets.clone(),
        };
        let mut workdir = Workdir::clone(&copy.workdir);
        workdir.variables.extend([("TMPDIR".into(), tmp.into()), ("GIT_OPTIONAL_LOCKS".into(), "0".into())]);
        let run = |command: &str, levels: usize| {
            (runner.progress)(Progress::Running(command));
            let limit =
                deadline.saturating_duration_since(Instant::now()).min(Duration::from_secs(runner.checks.seconds));
            let sandbox = (*protection != Protection::None).then_some(&policy);
            runner.run_within(command, &workdir, levels, Bounds { limit, sandbox })
        };
        if let Some(setup) = runner.checks.setup.as_ref().filter(|_| sets_up) {
            let exit = run(setup, runner.checks.setup_above)?.result.exit;
            if exit != Some(0) {
                return Ok(exit.map(|_| Fate::Unclear));
            }
        }
        let mut fate = Fate::Passes;
        for check in self.variants.checks(self.crossing, self.asking) {
            let ran = run(&runner.checks.commands[check], runner.checks.checks_above)?;
            match self.fate(check, &ran) {
                _ if ran.result.exit.is_none() => return Ok(None),
                Fate::Fails => return Ok(Some(Fate::Fails)),
                Fate::Unclear if !ran.tally.runner => return Ok(Some(Fate::Unclear)),
                Fate::Unclear => fate = Fate::Unclear,
                Fate::Passes => {}
            }
        }
        Ok(Some(fate))
    }

    fn fate(&self, check: usize, ran: &Ran) -> Fate {
        let (gate, called) = (&self.variants.gate[check], &self.crossing.called[check]);
        let is_unbuilt = || ecosystems::dialects().flat_map(|it| it.unbuilt).any(|words| ran.output.contains(words));
        match Failure::of(&ran.outcome(), gate, gate.tally.runner) {
            Failure::None => Fate::Passes,
            Failure::Aside if !gate.passed() => Fate::Passes,
            _ if self.asking == Asking::All => Fate::Fails,
            // The tests pass, and what does not has only read our edit.
            Failure::Aside if ran.tally.has(Sign::BelowCoverage) || called.after_runner() == Later::Linters => {
                Fate::Passes
            }
            _ if is_unbuilt() || (called.lints() && !ran.tally.runner) => Fate::Unclear,
            _ => Fate::Fails,
        }
    }
}
