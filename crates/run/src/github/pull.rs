//! Where a pull request stands. Ancestry cannot tell a squash or a rebase from work that was never merged.

use super::gh;
use agents_base::{Error, Result};
use serde::Deserialize;
use std::path::Path;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    pub url: String,
    state: String,
    pub head_ref_oid: String,
    pub base_ref_name: String,
}

/// `which` are the arguments that name it. `None` if a branch is named that has none.
pub fn view(root: &Path, which: &[&str]) -> Result<Option<Pull>> {
    match gh::json(root, &[&["pr", "view"], which, &["--json", "url,state,headRefOid,baseRefName"]].concat()) {
        Err(error) if error.message.contains("no pull requests found") => Ok(None),
        viewed => viewed.map(Some),
    }
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "OPEN"
    }

    pub fn is_merged(&self) -> bool {
        self.state == "MERGED"
    }

    pub fn closed(&self) -> Error {
        let message = format!("{} was closed without a merge. Nothing was changed.", self.url);
        let hint =
            format!("Reopen it with `gh pr reopen {}`, or open another with `land --pr --branch NAME`.", self.url);
        Error::refused("pull_request_closed", message, hint)
    }
}
