//! `send --ask`.

use super::Acknowledgement;
use crate::output::Outcome;
use crate::present::person::AtTerminal;
use agents_base::Result;
use agents_base::ids::Id;
use agents_core::roles::RoleId;
use agents_run::steering;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Answered<'a> {
    #[serde(flatten)]
    accepted: Acknowledgement,
    answer: &'a str,
}

crate::outputs! { Answered<'_> => ["send"] }

pub fn run(dir: &RunDir, id: &Id, role: RoleId, question: String) -> Result<Outcome> {
    let (answer, duplicate) = steering::ask(dir, id, role.clone(), question, &AtTerminal::UNASKED)?;
    Ok(Outcome::new(Answered { accepted: Acknowledgement::new(dir, id, role, duplicate), answer: &answer }, &answer))
}
