//! The rules of standing agents: their files, the gates before a dispatch or a launch, their records, and the fleet lint.

pub mod compose;
pub mod gates;
pub mod lint;
pub mod manifest;
pub mod peer;
pub mod persona;
pub mod profiles;
pub mod records;
pub mod roots;
pub mod scaffold;
mod schema;
pub mod task;

pub use schema::schemas;

/// Every bound on a fleet, in one place.
pub mod limits {
    use agents_base::limits::KIB;
    pub use agents_core::fleet_tools::{DISPATCH_ATTEMPTS, DISPATCH_OBJECTIVE_CHARS, LAUNCH_OBJECTIVE_BYTES};

    pub const MANIFEST_BYTES: usize = 64 * KIB;
    pub const PROMPT_BYTES: usize = 512 * KIB;
    pub const SKILL_BYTES: usize = 512 * KIB;
    pub const PROFILES_BYTES: usize = 2048 * KIB;
    pub const TEMPLATE_FILE_BYTES: usize = 64 * KIB;
    pub const REPOSITORIES: usize = 5000;
    pub const STALE_AFTER_DAYS: u32 = 90;

    pub const TITLE_BYTES: usize = KIB;
    pub const LEASE_DAYS: u64 = 365;
    pub const AK_SECONDS: u64 = 15;

    pub const STARTUP_SECONDS: u64 = 120;
    pub const EXECUTION_SECONDS: u64 = 900;

    pub const ARGUMENTS: usize = 900;
    pub const ARGUMENT_BYTES: usize = 131_070;
    pub const ARGV_BYTES: usize = 240 * KIB;
    pub const PEER_MESSAGE_BYTES: usize = 64 * KIB;
}

/// One look at a checkout.
#[derive(Clone, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub commit: String,
    pub tree_oid: String,
    pub status_sha256: agents_base::ids::Digest,
}

impl Revision {
    pub fn is_clean(&self) -> bool {
        self.status_sha256 == agents_base::ids::Digest::of("")
    }
}

/// One of our own types as JSON, whose keys are sorted.
pub fn to_json(value: &impl serde::Serialize) -> serde_json::Value {
    serde_json::to_value(value).expect("our records have string keys and UTF-8 paths")
}
