//! What has been recorded of one agent: dispatches, launches with their messages, reservations and releases.

use super::dispatch::ANSWER;
use crate::files;
use crate::store::mailbox::Mailbox;
use crate::store::records::Records;
use agents_core::Result;
use agents_core::fleet::peer::Route;
use agents_core::fleet::records::{dispatch, launch};
use agents_core::receipt::{DIGEST_KEY, intact_digest};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeSet;

#[derive(Serialize)]
pub struct History {
    pub dispatches: Vec<Value>,
    pub launches: Vec<Value>,
    pub reservations: Vec<Value>,
    pub releases: Vec<Value>,
}

pub fn of(agent: &str) -> Result<History> {
    let records = Records::of_launches();
    let named = |prefix: String, suffix: &str| -> Result<Vec<String>> {
        Ok(records.names(&prefix)?.into_iter().filter(|name| name.ends_with(suffix)).collect())
    };
    let pair = format!("pair-{agent}.ak-");
    let summary = |name: &String| {
        let record = records.read(name);
        let task = name[pair.len()..].split('.').next().and_then(|id| id.parse::<u64>().ok());
        let mut summary = json!({"task": task, "path": records.path(name), "intact": intact_digest(&record, launch::SEAL_KEY).is_some()});
        for key in ["runId", "recordedAt", "releasedBy", "reason"].into_iter().filter(|key| !record[key].is_null()) {
            summary[key] = record[key].clone();
        }
        summary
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

fn dispatches(agent: &str) -> Result<Vec<Value>> {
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
        let [receipt, answer] = [records.path(&name), records.path(stem).join(ANSWER)]
            .map(|path| path.metadata().is_ok_and(|file| file.len() > 0).then_some(path));
        json!({"task": task, "attemptIndex": index, "state": state, "receiptPath": receipt, "outputPath": answer})
    };
    Ok(attempts.iter().map(summary).collect())
}

/// The receipt's own claims, and apart from them what the agent has sent since.
fn launched(records: &Records, name: &str) -> Value {
    let receipt = records.read(name);
    let (launch, task) = (&receipt["launch"], &receipt["task"]["id"]);
    let route = json!({"runId": launch["runId"], "parentPeerTarget": launch["parentPeerTarget"], "agent": receipt["agent"]["name"], "task": task});
    let sent =
        serde_json::from_value::<Route>(route).map(|route| Mailbox::of(records).sent(&route)).unwrap_or_default();
    let evidence = sent.into_iter().map(|(message, delivered)| {
        json!({"kind": message.kind, "text": message.text, "recordedAt": message.recorded_at,
            "parentPeerTarget": message.route.parent_peer_target, "delivered": delivered})
    });
    json!({
        "runId": launch["runId"],
        "task": task,
        "receipt": {
            "path": records.path(name),
            "intact": intact_digest(&receipt, DIGEST_KEY).is_some(),
            "admission": launch["admission"],
            "sessionStarted": launch["sessionStarted"],
            "ack": launch["ack"],
            "taskCompletion": launch["taskCompletion"],
        },
        "evidence": evidence.collect::<Vec<_>>(),
    })
}
