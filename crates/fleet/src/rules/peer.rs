//! The two messages that a launched agent sends to its parent session.

use super::gates::Pair;
use super::limits::PEER_MESSAGE_BYTES;
use super::manifest::Form;
use agents_base::ids::Id;
use agents_base::{Error, Result, checked_string, named_enum, text};
use agents_core::fleet_tools::ReportBack;
use serde::{Deserialize, Serialize};

const SCHEMA: &str = "pi-tmux-agents.peer-message/1";
static SESSION: Form = Form::new("^session-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", "session-UUID");
static RUN: Form = Form::new("^standingagent-[0-9a-z]{1,13}-[0-9a-f]{8}$", "a launch's run id");

named_enum!(PeerKind { Ack = "PEER_ACK", Final = "PEER_FINAL" });

checked_string!(
    /// Identifies one visible launch.
    RunId,
    |id: &str| RUN.fits(id).then_some(()).ok_or_else(|| {
        Error::refused("invalid_id", format!("The value is not {}.", RUN.described), "Copy it from the receipt.")
    })
);

impl RunId {
    pub fn new(now: u64, random: &Id) -> Self {
        let places = std::iter::successors(Some(now), |rest| Some(rest / 36).filter(|rest| *rest > 0));
        let digits: Vec<_> = places.filter_map(|rest| char::from_digit((rest % 36) as u32, 36)).collect();
        Self(format!("standingagent-{}-{}", digits.iter().rev().collect::<String>(), &random.as_str()[..8]))
    }

    pub fn suffix(&self) -> &str {
        text::tail(&self.0, 8)
    }
}

/// The target that names the Pi session with this id.
pub fn session_target(id: &str) -> String {
    format!("session-{}", id.to_lowercase())
}

/// The exact session to report to. An alias such as `parent` could reach the wrong one, so none is accepted.
pub fn target(report_back: ReportBack, given: Option<&str>) -> Result<Option<String>> {
    let problem = match given.map(str::to_lowercase) {
        Some(session) if SESSION.fits(&session) => return Ok(Some(session)),
        None if report_back != ReportBack::Intercom => return Ok(None),
        Some(other) => format!("The parent {:?} is not of the form {}.", text::clip(&other, 80), SESSION.described),
        None => "Reporting by intercom needs the parent's session.".into(),
    };
    let hint = "Give --parent-peer-target session-UUID (Pi's /session shows the id), or --report-back manual.";
    Err(Error::refused("invalid_parent_peer_target", problem, hint))
}

/// Who reports to whom.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub run_id: RunId,
    pub parent_peer_target: String,
    #[serde(flatten)]
    pub pair: Pair,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PeerMessage {
    pub schema: String,
    #[serde(flatten)]
    pub route: Route,
    pub kind: PeerKind,
    /// What the parent's model reads.
    pub text: String,
    pub recorded_at: String,
}

impl Route {
    pub fn message(&self, kind: PeerKind, words: &str, recorded_at: String) -> PeerMessage {
        let Self { run_id, pair: Pair { agent, task }, .. } = self;
        let body = match kind {
            PeerKind::Ack => format!("{agent} has started on task {task}."),
            PeerKind::Final if words.len() > PEER_MESSAGE_BYTES => format!(
                "{agent} reports on task {task}. Only the first {PEER_MESSAGE_BYTES} bytes follow; its window has all.\n\n{}",
                text::head(words, PEER_MESSAGE_BYTES)
            ),
            PeerKind::Final => format!("{agent} reports on task {task}.\n\n{words}"),
        };
        let text = text::printable(&format!("{kind} peer_run_id={run_id}: {body}"));
        PeerMessage { schema: SCHEMA.into(), route: self.clone(), kind, text, recorded_at }
    }

    /// Each run has one name for each kind, so a second message cannot be stored.
    pub fn file_stem(&self, kind: PeerKind) -> String {
        format!("{}.{}.{kind}", self.parent_peer_target, self.run_id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_id_is_base_36() {
        let id = RunId::new(36 * 36 + 35, &Id::from_bytes([0xab; 16]));
        assert_eq!((id.as_str(), id.suffix()), ("standingagent-10z-abababab", "abababab"));
    }

    #[test]
    fn only_an_exact_session_is_a_target() {
        let session = "session-0199aaaa-bbbb-7ccc-8ddd-eeeeeeeeeeee";
        assert_eq!(target(ReportBack::Intercom, Some(&session.to_uppercase())), Ok(Some(session.into())));
        assert_eq!(target(ReportBack::Manual, None), Ok(None));
        for given in [None, Some("parent"), Some("session-../x"), Some(&session[8..])] {
            assert!(target(ReportBack::Intercom, given).is_err());
        }
    }
}
