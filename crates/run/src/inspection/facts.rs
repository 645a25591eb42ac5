//! Stores a concern's facts. A waiver is bound to their digest, so that must change with what the lists leave out too.

use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::ids::Digest;
use agents_base::limits::CONCERN_FACTS;
use agents_base::observation::{Facts, Observation};
use agents_core::concern::Observed;

#[derive(serde::Serialize)]
struct Stored {
    #[serde(flatten)]
    facts: Facts,
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<String>,
}

/// `fingerprint` stands for all that was seen, if the observer has cut its lists already.
pub fn store(dir: &RunDir, Observation { code, mut facts }: Observation, fingerprint: Option<u64>) -> Result<Observed> {
    let (mut fingerprint, count) =
        (fingerprint.map(|it| format!("{it:016x}")), facts.paths.len().max(facts.tests.len()));
    if count > CONCERN_FACTS {
        fingerprint = Some(Digest::of([&facts.paths[..], &facts.tests].concat().join("\0")).to_string());
        facts.summary += &format!(" There are {count} in all.");
        facts.paths.truncate(CONCERN_FACTS);
        facts.tests.truncate(CONCERN_FACTS);
    }
    Ok(Observed { code, facts: dir.put_json(&Stored { facts, fingerprint })? })
}
