//! Whether an agent may stop.

use super::event::Event;
use super::memory::{Conversation, Judgement, Note};
use super::message;
use crate::check::cache;
use crate::check::examination::{Request, Subject};
use crate::check::settings::Settings;
use crate::plan::change;
use agents_base::Result;
use agents_base::ids::Digest;
use agents_evidence::copy::Untracked;

/// The message that sends the agent back to work, if it should go back.
pub fn decide(request: &Request, event: &Event) -> Result<Option<String>> {
    if event.was_cut_off() {
        return Ok(None);
    }
    let project = if request.checks.project.is_some() { request.checks.project()? } else { event.project()? };
    let mut subject = Subject::take(request, project)?;
    let (root, agent) = (subject.source.root.clone(), event.agent());
    let folder = cache::results(&root)?;
    let own = Note::new(&folder, "conversation", &format!("{root:?} {agent} {}", event.session()));
    // An agent that takes a new id whenever it goes on must not get a new count with it.
    let latest = Note::new(&folder, "latest", &format!("{root:?} {agent}"));
    let known = own.read().or_else(|| latest.read().filter(|_| event.was_sent_back()));
    let mut conversation = Conversation::at(known.unwrap_or_default(), event);

    let tree = Digest::of(format!("{root:?} {} {} {request:?}", subject.base(), subject.candidate()));
    let reason = if conversation.was_told_of(&tree) {
        None
    } else if conversation.is_at_limit() {
        conversation.tell_of(tree);
        None
    } else {
        let reason = judge(request, event, &mut subject, &Note::new(&folder, "judgement", tree.as_str()))?;
        reason.inspect(|_| conversation.tell_of(tree))
    };
    conversation.end_try(reason.is_some());
    // If the count cannot be kept, the error lets the agent stop.
    own.write(&conversation).and_then(|()| latest.write(&conversation))?;
    Ok(reason)
}

fn judge(request: &Request, event: &Event, subject: &mut Subject, note: &Note) -> Result<Option<String>> {
    let surroundings = |subject: &Subject| {
        agents_evidence::surroundings(&Untracked::of(&subject.source, &agents_host::paths::needs_root()))
    };
    match note.read() {
        Some(Judgement::MayStop) => return Ok(None),
        Some(Judgement::GoBack { reason, surroundings: then }) if then == surroundings(subject)? => {
            return Ok(Some(reason));
        }
        _ => {}
    }
    let change = match subject.measure() {
        Err(error) if error.code == change::EMPTY => return Ok(None),
        change => change?,
    };
    let Subject { project, source, .. } = &*subject;
    let settings = Settings::of_base(request.checks, project, source, subject.base(), event.is_trusted())?;
    let verdict = subject.examine(request, change, settings, &|_| ())?;
    let reason = message::for_agent(&verdict)?;
    match reason.clone() {
        Some(reason) => note.write(&Judgement::GoBack { reason, surroundings: surroundings(subject)? })?,
        None => note.write(&Judgement::MayStop)?,
    }
    Ok(reason)
}
