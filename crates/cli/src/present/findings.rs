//! What the reviewer and the specialists found in the latest tree that they looked at.

use agents_base::Result;
use agents_core::prompt::{Texts, render};
use agents_core::report::{Finding, Report, Severity};
use agents_core::roles::RoleId;
use agents_core::view::RunView;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Serialize, JsonSchema)]
pub struct OpenFinding {
    /// Only the reviewer's have one.
    pub id: Option<String>,
    pub role: RoleId,
    pub severity: Severity,
    /// As the role wrote it, which is meant to be from the project's folder.
    pub path: Option<String>,
    pub line: Option<u32>,
    pub summary: String,
    /// What would settle it.
    pub acceptance: Option<String>,
    /// A command that the reviewer says will exit 0 once the defect is gone.
    pub reproduce: Option<String>,
}

impl OpenFinding {
    pub fn label(&self) -> String {
        self.id.clone().unwrap_or_else(|| self.role.to_string())
    }

    pub fn in_brief(&self) -> String {
        let Self { severity, path, line, summary, acceptance, reproduce, .. } = self.clone();
        render::finding(
            &Finding { id: None, severity, path, line, summary, acceptance, reproduce },
            Some(&self.label()),
        )
    }
}

/// The gravest first.
pub fn open(dir: &RunDir, view: &RunView) -> Result<Vec<OpenFinding>> {
    let mut findings = Vec::new();
    for reported in view.run.roles.values().filter_map(|role| role.last_report.as_ref()) {
        // The reviewer's findings stay open until it looks again; a specialist's are of one tree.
        let is_current = reported.role.is_specialist() && reported.tree.as_ref() == view.run.tree();
        if !is_current && !reported.role.is_reviewer() {
            continue;
        }
        for (index, found) in dir.json::<Report>(&reported.digest)?.details.findings.into_iter().enumerate() {
            findings.push(OpenFinding {
                id: reported.finding_ids.get(index).cloned(),
                role: reported.role.clone(),
                severity: found.severity,
                path: found.path,
                line: found.line,
                summary: found.summary,
                acceptance: found.acceptance,
                reproduce: found.reproduce,
            });
        }
    }
    findings.sort_by_key(|finding| finding.severity);
    Ok(findings)
}
