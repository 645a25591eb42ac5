//! Whether one more message fits. Every request holds the task and all messages whole, so no compaction helps.

use super::Texts;
use crate::manifest::Brief;
use crate::roles::RoleId;
use crate::workflow::Run;
use agents_base::limits::MESSAGES_PERCENT;
use agents_base::{Error, PROGRAM, Result};

const BYTES_A_TOKEN: usize = 4;

pub fn require_room(run: &Run, brief: &Brief, to: &RoleId, message: &str, texts: &impl Texts) -> Result<()> {
    let readers =
        run.roles.iter().filter(|(id, role)| (*id == to || to.is_implementer()) && role.usage.context_window > 0);
    for (id, role) in readers {
        let earlier = run.messages_for(id).map(|(_, earlier)| Ok(texts.text(&earlier.text)?.len()));
        let bytes = super::task(brief, id).len() + earlier.sum::<Result<usize>>()?;
        let most = (role.usage.context_window.saturating_mul(MESSAGES_PERCENT) / 100) as usize;
        // A short answer must get through even when the task alone is over the share.
        let room = most.saturating_mul(BYTES_A_TOKEN).saturating_sub(bytes).max(500);
        if message.len() > room {
            let window = role.usage.context_window;
            return Err(Error::refused(
                "context_too_small",
                format!(
                    "With the task and the earlier messages, this would take over {MESSAGES_PERCENT}% of the {window} tokens that the model of {id} can hold. About {room} bytes are left."
                ),
                format!(
                    "Put the text in a file and name that file, or give the role a larger model with `{PROGRAM} restart`."
                ),
            ));
        }
    }
    Ok(())
}
