//! The receipt of an approval: what was approved, on what evidence, by whom, and under what protection.

use crate::concern::FullConcern;
use crate::manifest::Manifest;
use crate::provider::Trouble;
use crate::report::{Report, Requirement, Verdict};
use crate::reproduction::FullReproduction;
use crate::roles::{Kind, Model, RoleId, Thinking};
use crate::texts::Texts;
use crate::usage::Usage;
use crate::workflow::{Record, Run};
use agents_base::Result;
use agents_base::gate::Counts;
use agents_base::ids::Digest;
use agents_base::shell_policy::{Confinement, Protection};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub const SCHEMA: &str = "pi-tmux-agents.approval-receipt/1";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub schema: String,
    pub recorded_at: String,
    pub session: String,
    pub run_id: String,
    pub project: PathBuf,
    pub round: u32,
    pub brief_sha256: Digest,
    pub message_sha256: Vec<Digest>,
    /// `head`, `base` and `tree` are null outside git.
    pub head: Option<String>,
    pub base: Option<String>,
    pub tree: Option<String>,
    pub checks: Vec<Check>,
    pub roles: BTreeMap<RoleId, Member>,
    pub specialists: Vec<Decision>,
    pub reports: Vec<ReportDigest>,
    pub usage: Usage,
    pub protection: Protection,
    /// Receipts before release 0.3 do not say.
    #[serde(default)]
    pub confinement: Option<Confinement>,
    /// A receipt of release 0.1 has none of these.
    #[serde(default)]
    pub concerns: Vec<FullConcern>,
    #[serde(default)]
    pub evidence: Shown,
    #[serde(default)]
    pub takeovers: Vec<BackupUse>,
    /// Receipts before release 0.3 lack these.
    #[serde(default)]
    pub reproductions: Vec<FullReproduction>,
    #[serde(default)]
    pub reviewer_claims: Claims,
}

/// What the reviewer said beside its verdict. Nothing verified it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    pub requirements: Vec<Requirement>,
    pub limitations: Vec<String>,
    pub risks: Vec<String>,
}

impl Claims {
    /// Those of its latest report.
    pub fn of(run: &Run, texts: &impl Texts) -> Result<Self> {
        let Some(reported) = run.roles.get(&RoleId::reviewer()).and_then(|role| role.last_report.as_ref()) else {
            return Ok(Self::default());
        };
        let Report { details, .. } = texts.json(&reported.digest)?;
        Ok(Self { requirements: details.requirements, limitations: details.limitations, risks: details.risks })
    }
}

/// The backup model took a role over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BackupUse {
    pub role: RoleId,
    pub round: u32,
    pub from: Option<Model>,
    pub to: Model,
    pub cause: Trouble,
}

/// What the experiments showed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    pub tests_detect_change: Option<bool>,
    pub not_established: Vec<String>,
    /// False if they were turned off, and their controls with them. Receipts before release 0.3 do not say.
    pub experiments: Option<bool>,
    /// Sentences on the ignored files that the trial copies got and lacked.
    #[serde(default)]
    pub copies: Vec<String>,
    /// Whether the tests notice each changed function being emptied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub functions: Option<agents_base::emptied::EmptiedFunctions>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    pub exit: Option<i32>,
    pub passed: bool,
    pub millis: u64,
    /// The tests' counts, where a runner was heard. Receipts before release 0.3 have neither.
    pub counts: Option<Counts>,
    pub base_counts: Option<Counts>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    #[serde(flatten)]
    pub model: Option<Model>,
    pub thinking: Thinking,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub role: RoleId,
    pub decision: String,
    pub rule: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportDigest {
    pub role: RoleId,
    pub kind: Kind,
    pub round: u32,
    pub verdict: Option<Verdict>,
    pub model: Option<Model>,
    pub sha256: Digest,
}

impl Receipt {
    pub fn of(
        manifest: &Manifest,
        run: &Run,
        history: &[Record],
        recorded_at: String,
        texts: &impl Texts,
    ) -> Result<Self> {
        let plan = &manifest.plan;
        let history = || history.iter().filter(|record| run.is_of_this_change(record.round()));
        let messages = run.messages.iter().filter(|message| run.is_of_this_change(message.round));
        let results = run.candidate.iter().flat_map(|candidate| &candidate.checks);
        let checks = results.map(|result| Check {
            command: result.command.clone(),
            exit: result.exit,
            passed: result.passed(),
            millis: result.millis,
            counts: result.counts,
            base_counts: result.base_counts,
        });
        let roles = run.roles.iter().map(|(id, role)| {
            (id.clone(), Member { model: role.model.clone(), thinking: role.thinking, usage: role.usage })
        });
        let specialists = run.roles.iter().filter_map(|(id, role)| {
            let rule = role.activation?.rule;
            Some(Decision { role: id.clone(), decision: rule.decision().into(), rule: rule.id(id) })
        });
        let reports = history().filter_map(Record::report).map(|report| ReportDigest {
            role: report.role.clone(),
            kind: report.kind,
            round: report.round,
            verdict: report.verdict,
            model: report.model.clone(),
            sha256: report.digest.clone(),
        });
        let shown = |candidate: &crate::workflow::Candidate| {
            let evidence: crate::prompt::Evidence = texts.json(&candidate.evidence)?;
            Ok(Shown {
                tests_detect_change: candidate.tests_detect_change,
                not_established: evidence.not_established,
                copies: evidence.copies,
                functions: evidence.functions,
                experiments: Some(plan.checking.experiments),
            })
        };
        let takeovers = history().filter_map(|record| match record.clone() {
            Record::Takeover { role, round, from, to, cause } => Some(BackupUse { role, round, from, to, cause }),
            _ => None,
        });
        Ok(Self {
            schema: SCHEMA.into(),
            recorded_at,
            session: plan.session.to_string(),
            run_id: manifest.run_id.clone(),
            project: plan.project.clone(),
            round: run.round,
            brief_sha256: manifest.brief.clone(),
            message_sha256: messages.map(|message| message.text.clone()).collect(),
            head: run.head.clone(),
            base: run.base.clone(),
            tree: run.tree().cloned(),
            checks: checks.collect(),
            roles: roles.collect(),
            specialists: specialists.collect(),
            reports: reports.collect(),
            usage: run.usage(),
            protection: plan.protection,
            confinement: Some(plan.confinement()),
            concerns: run.open_concerns().map(|concern| concern.in_full(texts)).collect::<Result<_>>()?,
            takeovers: takeovers.collect(),
            reproductions: run.reproductions_in_full(texts)?,
            reviewer_claims: Claims::of(run, texts)?,
            evidence: run.candidate.as_ref().map(shown).transpose()?.unwrap_or_default(),
        })
    }
}
