//! The Pi that plays a standing agent: its folder, its command line, and its life in a window.

use super::discovery;
use super::resolve::Resolved;
use crate::rules::peer::{PeerKind, Route};
use crate::rules::records::launch::Bootstrap;
use crate::rules::records::{Equipment, Pinned};
use crate::rules::{compose, gates};
use crate::store::mailbox::Mailbox;
use crate::store::records::Records;
use agents_base::error::IoContext;
use agents_base::format::{Format, JsonStep};
use agents_base::ids::Digest;
use agents_base::receipt::canonical;
use agents_base::shell_policy::ShellPolicy;
use agents_base::{Error, PROGRAM, Result};
use agents_core::roles::Thinking;
use agents_host::signals::{self, Watch};
use agents_host::{files, paths, process, sandbox, sweep};
use agents_pi::environment::Environment;
use agents_pi::{handover, pi};
use nix::sys::signal::{Signal, kill};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

pub const FILE: &str = "child.json";
const FORMAT: Format<JsonStep> = Format { name: "launch description", first: 1, steps: &[] };
const EXTENSION: &str = "extension/fleet/child.js";
const PROMPT: &str = "system-prompt.md";
const SCRATCH: &str = "scratch";

/// The Pi to run, and the extensions that every standing agent gets.
#[derive(PartialEq)]
pub struct Runtime {
    pi: PathBuf,
    pub bootstrap: Vec<Bootstrap>,
}

impl Runtime {
    pub fn locate() -> Result<Self> {
        let pi = pi::locate()?;
        let digest = |path: &Path| std::fs::read(path).at("read", path).map(Digest::of);
        let entry = |package: &str, path: &Path, manifest_sha256| {
            Ok(Bootstrap { package: package.into(), entry: text(path), manifest_sha256, entry_sha256: digest(path)? })
        };
        let ours = entry(PROGRAM, &paths::packaged(EXTENSION)?, Some(digest(&paths::packaged("package.json")?)?));
        let providers = discovery::path_list("PI_AGENT_REGISTRY_PROVIDER_EXTENSIONS");
        let bootstrap =
            providers.iter().map(|path| entry("provider", path, None)).chain([ours]).collect::<Result<_>>()?;
        Ok(Self { pi: discovery::absolute(&pi), bootstrap })
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}

/// What an agent is made of, once it has passed the gates.
pub struct Kit<'a> {
    pub runtime: &'a Runtime,
    pub resolved: &'a Resolved,
    pub equipment: Equipment,
    pub system_prompt: String,
    thinking: Thinking,
}

impl<'a> Kit<'a> {
    pub fn new(runtime: &'a Runtime, agent: &Pinned, resolved: &'a Resolved, inherited_model: Option<&str>) -> Self {
        let (manifest, protection) = (&agent.manifest, sandbox::available());
        let equipment = Equipment {
            model: manifest.model.as_deref().or(inherited_model).map(String::from),
            skills: resolved.skills.iter().map(|skill| skill.name.clone()).collect(),
            tools: gates::effective_tools(&manifest.tools, !resolved.skills.is_empty(), protection),
            protection,
        };
        let system_prompt = compose::system_prompt(&agent.persona, manifest);
        Self { runtime, resolved, equipment, system_prompt, thinking: manifest.thinking }
    }

    /// Pi's command line for a child whose folder is `dir`. `conversation` gives its mode, session and first message.
    pub fn argv(&self, dir: &Path, conversation: pi::Launch) -> Vec<String> {
        let common = self.runtime.bootstrap.iter().map(|extension| PathBuf::from(&extension.entry));
        let launch = pi::Launch {
            offline: true,
            trust_project: false,
            discovery: pi::Discovery::Nothing,
            model: self.equipment.model.clone(),
            thinking: Some(self.thinking),
            system_prompt: Some(dir.join(PROMPT)),
            tools: Some(self.equipment.tools.clone()),
            extensions: common.chain(self.resolved.extensions.clone()).collect(),
            skills: self.resolved.skills.iter().map(|skill| dir.join("skills").join(&skill.name)).collect(),
            ..conversation
        };
        let arguments = launch.arguments().into_iter().map(|word| text(word.as_ref()));
        [text(&self.runtime.pi)].into_iter().chain(arguments).collect()
    }

    /// Writes what `argv` names, and the description of the child itself.
    pub fn stage(&self, child: &Child) -> Result<()> {
        files::replace(&child.dir.join(PROMPT), &self.system_prompt)?;
        for skill in &self.resolved.skills {
            files::replace(&child.dir.join("skills").join(&skill.name).join("SKILL.md"), &skill.text)?;
        }
        files::create_private_dir(&child.policy.tmp)?;
        files::create_private_dir(&child.policy.cache)?;
        files::replace(&child.dir.join(FILE), canonical(child))
    }

    /// A child that works in the checkout `root`, and whose shell sees nothing of `records` but its own folder.
    pub fn child(&self, records: &Records, dir: &Path, root: &str, argv: Vec<String>, marker: (&str, String)) -> Child {
        let policy = ShellPolicy {
            protection: self.equipment.protection,
            checkout: Some(root.into()),
            run: None,
            tmp: dir.join(SCRATCH).join("tmp"),
            cache: dir.join(SCRATCH).join("cache"),
            writable: Vec::new(),
            hidden: Some(records.0.clone()),
            readable: vec![dir.into()],
            secrets: agents_pi::keys::secrets(&[]),
        };
        let marker = (marker.0.into(), marker.1);
        Child {
            version: FORMAT.current(),
            dir: dir.into(),
            cwd: root.into(),
            argv,
            marker,
            policy,
            echo: None,
            reports: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Child {
    version: u32,
    dir: PathBuf,
    pub cwd: PathBuf,
    argv: Vec<String>,
    marker: (String, String),
    policy: ShellPolicy,
    /// For a dispatch: the session entry that our extension must append, as its type and data.
    pub echo: Option<(String, Echo)>,
    /// For a launch by intercom: to whom, and through which mailbox.
    pub reports: Option<(Route, PathBuf)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Echo {
    pub effect_correlation_id: String,
}

/// What `extension/fleet/agent.mjs` is told.
#[derive(Serialize)]
struct ExtensionSettings<'a> {
    policy: &'a ShellPolicy,
    echo: &'a Option<(String, Echo)>,
    reports: bool,
}

impl Child {
    pub fn load(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE);
        let damaged = |cause: serde_json::Error| {
            let message = format!("{} is damaged: {cause}.", path.display());
            Error::external("launch_unreadable", message, "Launch the agent again.").caused_by(cause)
        };
        let bytes = std::fs::read(&path).at("read", &path)?;
        let fields: serde_json::Map<_, _> = serde_json::from_slice(&bytes).map_err(damaged)?;
        let mut document = serde_json::Value::Object(fields);
        let version = document["version"].as_u64().unwrap_or_default();
        FORMAT.upgrade(&path, version, &mut document).map_err(gates::reason("launch_unreadable"))?;
        serde_json::from_value(document).map_err(damaged)
    }

    pub fn command(&self, environment: &Environment) -> Command {
        let settings = ExtensionSettings { policy: &self.policy, echo: &self.echo, reports: self.reports.is_some() };
        let mut pi = Command::new(&self.argv[0]);
        environment.apply(&mut pi).args(&self.argv[1..]).current_dir(&self.cwd);
        pi.env(&self.marker.0, &self.marker.1).env("PI_TMUX_AGENTS_STANDING", canonical(&settings));
        sweep::mark(&mut pi, &self.dir, "standing-agent");
        pi
    }

    pub fn report(&self, kind: PeerKind, words: &str) -> Result<()> {
        let Some((route, mailbox)) = &self.reports else { return Ok(()) };
        Mailbox(Records(mailbox.clone())).send(&route.message(kind, words, super::now()))
    }

    /// What runs in the window: Pi, and then whatever Pi could not do for itself. `hold_open` shows how a failed Pi ended.
    pub fn live_in_window(&self, address: &Path, hold_open: impl FnOnce(&str)) -> Result<()> {
        let watch = signals::catch();
        process::adopt_orphans();
        let (environment, taken) = handover::take(address)?;
        let pi = process::spawn(&mut self.command(&environment));
        drop(taken);
        let exit = pi.and_then(|mut pi| wait_and_relay(&mut pi, &watch).at("wait for", self.argv[0].as_ref()));
        let ending = exit.as_ref().map_or_else(|error| error.message.clone(), |status| format!("Pi ended ({status})."));
        // If the agent has sent its FINAL, this one is dropped.
        let reported = self.report(PeerKind::Final, &format!("FAILED: there is no answer. {ending}"));
        sweep::end_descendants();
        tidy(&self.dir);
        if !exit.is_ok_and(|status| status.success()) && !watch.interrupted() {
            drop(watch);
            hold_open(&ending);
        }
        reported
    }
}

/// Passes on any request to end: a closing window signals only its first process.
fn wait_and_relay(pi: &mut std::process::Child, so_far: &Watch) -> std::io::Result<ExitStatus> {
    let pid = process::pid(pi);
    let end_pi = move || {
        let _ = kill(pid, Signal::SIGTERM);
    };
    let _relay = signals::watch(&signals::ENDING, move |_| end_pi());
    if so_far.interrupted() {
        end_pi();
    }
    pi.wait()
}

/// Ends what still works for the child in `dir`, and removes its temporary files.
pub fn tidy(dir: &Path) {
    sweep::end_marked(dir, None);
    let _ = std::fs::remove_dir_all(dir.join(SCRATCH));
}
