//! The fleet lint: a report on what each agent has committed. It observes, and authorizes nothing.

mod codes;
mod report;
mod repository;
mod source;
mod template;

pub use codes::{Code, Diagnostic, Severity};
pub use report::{Report, State};
pub use repository::{ACTIVITY_PATHS, Activity, Checkout, Repository};
pub use source::ProfileSource;
pub use template::{TEMPLATE_FILES, Templates};

use agents_base::receipt::digest;
use codes::Findings;
use report::{Collision, Dated, LintPolicy, LintSummary, LintedManifest};
use std::collections::BTreeMap;
use unicode_normalization::UnicodeNormalization;

pub const SCHEMA: &str = "ai-society.agent-fleet-lint/1";

/// What every repository is judged against.
pub struct Policy<'a> {
    /// Milliseconds since the epoch.
    pub observed_at: i64,
    pub stale_after_days: u32,
    pub profiles: Option<&'a ProfileSource<'a>>,
}

/// What a second look at a checkout found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recheck {
    Unchanged,
    Moved,
    Failed,
}

pub struct Fleet<'a> {
    pub observed_at: String,
    pub roots: Vec<String>,
    pub candidates: usize,
    pub repositories: Vec<Repository>,
    pub policy: &'a Policy<'a>,
    pub profiles_recheck: Recheck,
}

impl Fleet<'_> {
    pub fn report(mut self) -> Report {
        self.repositories.sort_by(|a, b| a.repo.cmp(&b.repo));
        let mut collisions = collide(&mut self.repositories, "name", Code::NameCollision, |manifest| &manifest.name);
        collisions.extend(collide(&mut self.repositories, "role", Code::RoleCollision, |manifest| &manifest.role));
        let included = self.repositories.len();
        let mut fleet = Findings::new("fleet");
        if self.candidates > included {
            fleet.add(
                Code::RepositoryLimit,
                None,
                format!("Only {included} of {} repositories were linted.", self.candidates),
            );
        }
        let (profile_source, of_profiles) =
            self.policy.profiles.map(|source| source.judge(self.profiles_recheck)).unzip();
        let mut diagnostics = of_profiles.unwrap_or_default();
        diagnostics.extend(fleet.list);
        diagnostics.extend(self.repositories.iter().flat_map(|repository| repository.findings.list.clone()));
        diagnostics.sort();

        let count = |severity| diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count();
        let signals = |signal: &str| self.repositories.iter().filter(|one| one.lifecycle.signal == signal).count();
        let summary = LintSummary {
            status: if count(Severity::Error) == 0 { "healthy" } else { "unhealthy" },
            candidate_repositories: self.candidates,
            included_repositories: included,
            omitted_repositories: self.candidates - included,
            manifests: self.repositories.iter().filter(|one| one.manifest.present).count(),
            errors: count(Severity::Error),
            warnings: count(Severity::Warning),
            infos: count(Severity::Info),
            recent_activity_signals: signals("recent_activity"),
            stale_candidate_signals: signals("stale_candidate"),
            unknown_lifecycle_signals: signals("unknown"),
        };
        let state = State {
            schema: SCHEMA,
            kind: "immutable_observation",
            authority_effect: "none",
            roots: self.roots,
            profile_source,
            policy: LintPolicy {
                stale_after_days: self.policy.stale_after_days,
                lifecycle_authority: "advisory_signal_only",
                dispatch_posture: "fleet_phase_0_disabled",
            },
            repositories: self.repositories.into_iter().map(Repository::into_report).collect(),
            collisions,
            diagnostics,
            summary,
        };
        let dated = Dated { state_sha256: digest(&state), state, observed_at: self.observed_at };
        Report { report_sha256: digest(&dated), dated }
    }
}

/// Finds the repositories whose manifests agree in `kind`, and tells each of them.
fn collide(
    repositories: &mut [Repository],
    kind: &'static str,
    code: Code,
    field: fn(&LintedManifest) -> &Option<String>,
) -> Vec<Collision> {
    let mut holders: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, repository) in repositories.iter().enumerate() {
        if let Some(value) = field(&repository.manifest) {
            holders
                .entry(agents_base::text::one_line(&value.nfkc().collect::<String>().to_lowercase()))
                .or_default()
                .push(index);
        }
    }
    holders.retain(|_, indexes| indexes.len() > 1);
    let collision = |(value, indexes): (String, Vec<usize>)| {
        let message = format!("{} repositories have the {kind} {value:?}.", indexes.len());
        for index in &indexes {
            repositories[*index].findings.add(code, super::manifest::FILE, &message);
        }
        let repositories = indexes.iter().map(|index| repositories[*index].repo.clone()).collect();
        Collision { kind, normalized_value: value, repositories }
    };
    holders.into_iter().map(collision).collect()
}
