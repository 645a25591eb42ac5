//! What has been recorded of one agent: dispatches, launches with their messages, reservations and releases.

use super::dispatch::ANSWER;
use crate::rules::gates::Pair;
use crate::rules::peer::{PeerKind, Route};
use crate::rules::records::{dispatch, launch};
use crate::store::mailbox::Mailbox;
use crate::store::records::Records;
use agents_base::Result;
use agents_base::receipt::{DIGEST_KEY, intact_digest};
use agents_host::files;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// A record may be damaged, and then what it should have said is null or left out.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct History {
    pub dispatches: Vec<PastDispatch>,
    pub launches: Vec<PastLaunch>,
    pub reservations: Vec<PairRecord>,
    pub releases: Vec<PairRecord>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PastDispatch {
    pub task: u64,
    pub attempt_index: u32,
    /// `settled`, `not_settled`, `corrupt`, `running` or `no_receipt`.
    pub state: String,
    pub receipt_path: Option<PathBuf>,
    pub output_path: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PastLaunch {
    pub run_id: Option<String>,
    pub task: Option<u64>,
    pub receipt: LaunchClaims,
    pub evidence: Vec<SentMessage>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LaunchClaims {
    pub path: PathBuf,
    pub intact: bool,
    pub admission: Option<String>,
    pub session_started: Option<String>,
    pub ack: Option<String>,
    pub task_completion: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SentMessage {
    pub kind: PeerKind,
    pub text: String,
    pub recorded_at: String,
    pub parent_peer_target: String,
    pub delivered: bool,
}

/// A reservation or a release.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PairRecord {
    pub task: Option<u64>,
    pub path: PathBuf,
    pub intact: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub released_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

fn text(field: &Value) -> Option<String> {
    field.as_str().map(String::from)
}

pub fn of(agent: &str) -> Result<History> {
    let records = Records::of_launches();
    let named = |prefix: String, suffix: &str| -> Result<Vec<String>> {
        Ok(records.names(&prefix)?.into_iter().filter(|name| name.ends_with(suffix)).collect())
    };
    let pair = format!("pair-{agent}.ak-");
    let summary = |name: &String| {
        let record = records.read(name);
        PairRecord {
            task: name[pair.len()..].split('.').next().and_then(|id| id.parse().ok()),
            path: records.path(name),
            intact: intact_digest(&record, launch::SEAL_KEY).is_some(),
            run_id: text(&record["runId"]),
            recorded_at: text(&record["recordedAt"]),
            released_by: text(&record["releasedBy"]),
            reason: text(&record["reason"]),
        }
    };
    Ok(History {
        dispatches: dispatches(agent)?,
        launches: named(format!("visible-{agent}."), launch::RECEIPT_SUFFIX)?
            .iter()
            .map(|name| launched(&records, name))
            .collect(),
        reservations: named(pair.clone(), launch::RESERVATION_SUFFIX)?.iter().map(summary).collect(),
        releases: named(pair.clone(), launch::RELEASE_SUFFIX)?.iter().map(summary).collect(),
    })
}

fn dispatches(agent: &str) -> Result<Vec<PastDispatch>> {
    let records = Records::of_dispatches();
    let names = records.names("ak-")?;
    let attempts = names.iter().filter_map(|name| {
        let stem = name.strip_suffix(dispatch::RECEIPT_SUFFIX).or(name.strip_suffix(dispatch::ATTEMPT_SUFFIX))?;
        let (task, index) = stem.strip_prefix("ak-")?.split_once(&format!(".{agent}."))?;
        Some((task.parse::<u64>().ok()?, index.parse::<u32>().ok()?, stem))
    });
    let attempts: BTreeSet<_> = attempts.collect();
    let summary = |&(task, index, stem): &(u64, u32, &str)| {
        let name = format!("{stem}{}", dispatch::RECEIPT_SUFFIX);
        let receipt = records.read(&name);
        let is_latest =
            || attempts.range((task, index.saturating_add(1), "")..).next().is_none_or(|next| next.0 != task);
        let state = match receipt["dispatch"]["settlement"].as_str() {
            Some(settlement) if dispatch::is_sound(&name, &receipt) => settlement,
            _ if records.has(&name) => "corrupt",
            _ if is_latest() && files::is_locked(&records.path(&format!("ak-{task}.{agent}.lock"))) => "running",
            _ => "no_receipt",
        };
        let [receipt_path, output_path] = [records.path(&name), records.path(stem).join(ANSWER)]
            .map(|path| path.metadata().is_ok_and(|file| file.len() > 0).then_some(path));
        PastDispatch { task, attempt_index: index, state: state.into(), receipt_path, output_path }
    };
    Ok(attempts.iter().map(summary).collect())
}

/// The receipt's own claims, and apart from them what the agent has sent since.
fn launched(records: &Records, name: &str) -> PastLaunch {
    let receipt = records.read(name);
    let (launch, task) = (&receipt["launch"], receipt["task"]["id"].as_u64());
    let route = || {
        Some(Route {
            run_id: launch["runId"].as_str()?.parse().ok()?,
            parent_peer_target: text(&launch["parentPeerTarget"])?,
            pair: Pair { agent: receipt["agent"]["name"].as_str()?.parse().ok()?, task: task? },
        })
    };
    let sent = route().map(|route| Mailbox::of(records).sent(&route)).unwrap_or_default();
    let evidence = sent.into_iter().map(|(message, delivered)| SentMessage {
        kind: message.kind,
        text: message.text,
        recorded_at: message.recorded_at,
        parent_peer_target: message.route.parent_peer_target,
        delivered,
    });
    PastLaunch {
        run_id: text(&launch["runId"]),
        task,
        receipt: LaunchClaims {
            path: records.path(name),
            intact: intact_digest(&receipt, DIGEST_KEY).is_some(),
            admission: text(&launch["admission"]),
            session_started: text(&launch["sessionStarted"]),
            ack: text(&launch["ack"]),
            task_completion: text(&launch["taskCompletion"]),
        },
        evidence: evidence.collect(),
    }
}
