//! Whether a command asked git about a checkout's files or commits, as git's own trace tells.

use crate::runner::{Ran, Runner};
use agents_base::Result;
use agents_base::error::IoContext;
use agents_host::paths;
use agents_host::shell::Workdir;
use serde::Deserialize;
use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// They answer the same whether the change is committed or not, but for a version's name.
const INDIFFERENT: &[&str] = &[
    "rev-parse",
    "config",
    "describe",
    "version",
    "var",
    "remote",
    "symbolic-ref",
    "branch",
    "tag",
    "check-ignore",
    "check-attr",
    "for-each-ref",
    "show-ref",
    "init",
    "clone",
];

#[derive(Deserialize)]
struct Event {
    sid: String,
    event: String,
    name: Option<String>,
    worktree: Option<PathBuf>,
}

/// Runs `script`, and says also whether it did.
pub fn run_observed(runner: Runner, script: &str, workdir: &Workdir) -> Result<(Ran, bool)> {
    let folder = paths::runtime_dir()?;
    let trace = tempfile::NamedTempFile::new_in(&folder).at("write in", &folder)?;
    let mut traced = workdir.clone();
    traced.variables.push(("GIT_TRACE2_EVENT".into(), trace.path().into()));
    traced.variables.push(("GIT_TRACE2_EVENT_BRIEF".into(), "1".into()));
    let ran = runner.run(script, &traced)?;
    Ok((ran, asks_about(BufReader::new(trace.as_file()), &workdir.root)))
}

fn asks_about(trace: impl BufRead, root: &Path) -> bool {
    // For each git at work: whether it is in the checkout, and whether its command cares.
    let mut at_work = HashMap::<String, (bool, bool)>::new();
    for event in trace.split(b'\n').map_while(std::io::Result::ok).filter_map(|line| serde_json::from_slice(&line).ok())
    {
        let Event { sid, event, name, worktree } = event;
        let known = at_work.entry(sid.clone()).or_default();
        match event.as_str() {
            "def_repo" => known.0 |= worktree.as_deref() == Some(root),
            "cmd_name" => known.1 = name.is_some_and(|name| !INDIFFERENT.contains(&name.as_str())),
            _ => {}
        }
        if *known == (true, true) {
            return true;
        } else if event == "atexit" {
            at_work.remove(&sid);
        }
    }
    false
}
