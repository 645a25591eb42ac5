//! The profiles file as the lint sees it, and an agent's skills judged against it.

use super::Recheck;
use super::codes::{Code, Diagnostic, Findings};
use super::report::{LintedProfile, LintedProfiles};
use crate::rules::Revision;
use crate::rules::limits::{PROFILES_BYTES, SKILL_BYTES};
use crate::rules::manifest::{AgentManifest, FILE};
use crate::rules::profiles::Profiles;
use agents_base::blob::{Blob, Committed};
use agents_base::ids::Digest;
use agents_base::read::plain_text;
use std::path::Path;

pub struct ProfileSource<'a> {
    /// The file's last two segments.
    pub label: String,
    pub profiles: Profiles,
    pub raw: Vec<u8>,
    /// The repository that holds the file, with the file's path in it.
    pub home: Option<(&'a (dyn Committed + Sync), &'a Revision, &'a Path)>,
}

impl ProfileSource<'_> {
    fn skill(&self, name: &str) -> Blob {
        self.home.map_or(Blob::Absent, |(files, _, path)| {
            files.blob(&path.with_file_name(name).join("SKILL.md").to_string_lossy(), SKILL_BYTES)
        })
    }

    /// The report's `profileSource`, and what is wrong with it.
    pub(super) fn judge(&self, recheck: Recheck) -> (LintedProfiles, Vec<Diagnostic>) {
        let mut findings = Findings::new(&self.label);
        let schema = self.profiles.schema.as_deref().unwrap_or_else(|| {
            findings.add(Code::LegacySchema, None, "The profiles file is a bare map, without a schema.");
            "legacy"
        });
        let mut source = LintedProfiles {
            path: self.label.clone(),
            schema: schema.into(),
            raw_sha256: Digest::of(&self.raw),
            status: "bound",
            commit: None,
            blob_oid: None,
            committed_sha256: None,
        };
        let committed =
            self.home.map(|(files, revision, path)| (files.blob(&path.to_string_lossy(), PROFILES_BYTES), revision));
        if let Some((Blob::Found { oid, bytes }, revision)) = committed {
            source.commit = Some(revision.commit.clone());
            source.blob_oid = Some(oid);
            source.committed_sha256 = Some(Digest::of(&bytes));
            if !revision.is_clean() || plain_text(&bytes) != plain_text(&self.raw) {
                source.status = "dirty";
                findings.add(Code::SourceDirty, None, "The profiles' repository has uncommitted changes.");
            }
        } else {
            source.status = "invalid";
            findings.add(Code::SourceInvalid, None, "The profiles file is not committed.");
        }
        if recheck != Recheck::Unchanged {
            source.status = "invalid";
            match recheck {
                Recheck::Moved => findings.add(
                    Code::SourceConcurrentChange,
                    None,
                    "The profiles' repository changed during the lint.",
                ),
                _ => {
                    findings.add(Code::SourceFinalizeFailed, None, "The profiles' repository could not be read again.")
                }
            };
        }
        (source, findings.list)
    }
}

/// Judges an agent's profile and extras, and gives the report's `profile`.
pub(super) fn skills(
    manifest: &AgentManifest,
    files: &dyn Committed,
    source: Option<&ProfileSource>,
    findings: &mut Findings,
) -> LintedProfile {
    let shared = |name: &str| source.map_or(Blob::Absent, |source| source.skill(name));
    for extra in &manifest.extra_skills {
        let own = || files.blob(&format!(".pi/skills/{extra}/SKILL.md"), SKILL_BYTES);
        match Some(shared(extra)).filter(|blob| *blob != Blob::Absent).unwrap_or_else(own) {
            Blob::Found { .. } => {}
            Blob::Absent => {
                findings.add(
                    Code::ExtraUnbound,
                    FILE,
                    format!("The skill {extra} is committed in neither repository."),
                );
            }
            _ => findings.uncaptured(Code::ExtraCapture, &format!("{extra}/SKILL.md"), SKILL_BYTES),
        }
    }
    let Some(requested) = &manifest.profile else {
        // A fleet without a profiles file has no profile to name.
        if source.is_some() {
            findings.add(Code::ProfileMissing, FILE, "The fleet has skill profiles, and this agent names none.");
        }
        return LintedProfile { status: "none", ..Default::default() };
    };
    let resolved = source.and_then(|source| source.profiles.resolve(requested));
    let status = match resolved {
        None => {
            let why = if source.is_some() {
                "is not in the profiles file"
            } else {
                "needs a profiles file, and there is none"
            };
            findings.add(Code::ProfileUnknown, FILE, format!("The profile {requested} {why}."));
            "unknown"
        }
        Some((name, _)) if name != requested => {
            findings.add(Code::DeprecatedAlias, FILE, format!("The profile {requested} is now called {name}."));
            "deprecated_alias"
        }
        Some(_) => "canonical",
    };
    for member in resolved.into_iter().flat_map(|(_, members)| members) {
        let path = format!("{member}/SKILL.md");
        match shared(member) {
            Blob::Found { .. } => {}
            Blob::Absent => {
                findings.add(Code::MemberMissing, &*path, format!("The profile's skill {member} is not committed."));
            }
            _ => findings.uncaptured(Code::MemberCapture, &path, SKILL_BYTES),
        }
    }
    LintedProfile { status, requested: Some(requested.clone()), resolved: resolved.map(|(name, _)| name.into()) }
}
