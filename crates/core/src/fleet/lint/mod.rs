//! The fleet lint: a report on what each agent has committed. It observes, and authorizes nothing.

mod codes;
mod repository;
mod source;
mod template;

pub use codes::{Code, Diagnostic, Severity};
pub use repository::{ACTIVITY_PATHS, Activity, Checkout, Repository};
pub use source::ProfileSource;
pub use template::{TEMPLATE_FILES, Templates};

use crate::receipt::{digest, seal};
use codes::Findings;
use serde::Serialize;
use serde_json::{Value, json};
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

pub struct Report {
    pub json: Value,
    pub diagnostics: Vec<Diagnostic>,
    pub healthy: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Collision {
    kind: &'static str,
    normalized_value: String,
    repositories: Vec<String>,
}

impl Fleet<'_> {
    pub fn report(mut self) -> Report {
        self.repositories.sort_by(|a, b| a.repo.cmp(&b.repo));
        let collisions: Vec<_> = [("name", Code::NameCollision), ("role", Code::RoleCollision)]
            .into_iter()
            .flat_map(|(kind, code)| collide(&mut self.repositories, kind, code))
            .collect();
        let included = self.repositories.len();
        let mut fleet = Findings::new("fleet");
        if self.candidates > included {
            fleet.add(
                Code::RepositoryLimit,
                None,
                format!("Only {included} of {} repositories were linted.", self.candidates),
            );
        }
        let (source, mut diagnostics) =
            self.policy.profiles.map(|source| source.judge(self.profiles_recheck)).unwrap_or_default();
        diagnostics.extend(fleet.list);
        diagnostics.extend(self.repositories.iter().flat_map(|repository| repository.findings.list.clone()));
        diagnostics.sort();

        let count = |severity| diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count();
        let signals = |signal: &str| self.repositories.iter().filter(|one| one.lifecycle["signal"] == signal).count();
        let healthy = count(Severity::Error) == 0;
        let mut report = json!({
            "schema": SCHEMA,
            "kind": "immutable_observation",
            "authorityEffect": "none",
            "roots": self.roots,
            "profileSource": source,
            "policy": {
                "staleAfterDays": self.policy.stale_after_days,
                "lifecycleAuthority": "advisory_signal_only",
                "dispatchPosture": "fleet_phase_0_disabled",
            },
            "repositories": self.repositories.iter().map(Repository::to_json).collect::<Vec<_>>(),
            "collisions": collisions,
            "diagnostics": diagnostics,
            "summary": {
                "status": if healthy { "healthy" } else { "unhealthy" },
                "candidateRepositories": self.candidates,
                "includedRepositories": included,
                "omittedRepositories": self.candidates - included,
                "manifests": self.repositories.iter().filter(|one| one.manifest["present"] == true).count(),
                "errors": count(Severity::Error),
                "warnings": count(Severity::Warning),
                "infos": count(Severity::Info),
                "recentActivitySignals": signals("recent_activity"),
                "staleCandidateSignals": signals("stale_candidate"),
                "unknownLifecycleSignals": signals("unknown"),
            },
        });
        report["stateSha256"] = json!(digest(&report));
        report["observedAt"] = self.observed_at.into();
        Report { json: seal(&report, "reportSha256"), diagnostics, healthy }
    }
}

/// Finds the repositories whose manifests agree in `kind`, and tells each of them.
fn collide(repositories: &mut [Repository], kind: &'static str, code: Code) -> Vec<Collision> {
    let mut holders: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, repository) in repositories.iter().enumerate() {
        if let Some(value) = repository.manifest[kind].as_str() {
            holders
                .entry(crate::text::one_line(&value.nfkc().collect::<String>().to_lowercase()))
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
