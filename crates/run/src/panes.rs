//! A run's tmux session: the monitor and the two main roles in its first window, two specialists in each further one.
//! A team too large for the monitor's share of that window leaves all of it to the monitor.
//!
//! Only ids are used as targets, and options are set on our own session, windows and panes alone.

use agents_base::{Error, Result};
use agents_core::roles::RoleId;
use agents_host::tmux::{Script, Tmux};
use serde::Serialize;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const RUN_OPTION: &str = "@pi_tmux_agents_run";
const ROLE_OPTION: &str = "@pi_tmux_agents_role";
const MONITOR: &str = "monitor";
/// Below this Pi cannot draw, and may crash.
const USABLE: (u32, u32) = (20, 5);

#[derive(Clone, Debug)]
pub struct Session {
    pub tmux: Tmux,
    pub id: String,
}

#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
pub struct Pane {
    pub id: String,
    pub index: u32,
    pub pid: u32,
    pub dead: bool,
    pub role: String,
    pub window: String,
    pub command: String,
    pub title: String,
    #[serde(skip)]
    usable: bool,
    #[serde(skip)]
    height: usize,
}

/// Tells a run's session from any other of the same name or id, in a form that tmux cannot misread.
fn tag(run_dir: &Path) -> String {
    agents_base::ids::Digest::of(run_dir.as_os_str().as_encoded_bytes()).as_str()[..16].into()
}

fn label(script: Script, pane: &str, name: &str) -> Script {
    let border = format!(" #{{{ROLE_OPTION}}} ");
    script
        .then(["set-option", "-p", "-t", pane, ROLE_OPTION, name])
        .then(["set-option", "-p", "-t", pane, "remain-on-exit", "on"])
        .then(["set-option", "-w", "-t", pane, "pane-border-status", "top"])
        .then(["set-option", "-w", "-t", pane, "pane-border-format", &border])
}

/// A small team always shares; a large one only if the monitor keeps a row for each role, and some for the rest.
fn shares_window(monitor: &Pane, team: &[RoleId]) -> bool {
    team.len() <= 5 || monitor.height * 38 / 100 >= team.len() + 5
}

impl Session {
    /// Creates the session on the server that the environment selects, running `monitor` in its first pane.
    pub fn create(name: &str, run_dir: &Path, monitor: &[OsString]) -> Result<Self> {
        let (columns, rows) = crossterm::terminal::window_size()
            .map(|size| (size.columns, size.rows))
            .ok()
            .filter(|size| size.0 >= 80 && size.1 >= 24)
            .unwrap_or((160, 48));
        let (columns, rows, target) = (columns.to_string(), rows.to_string(), format!("={name}:"));
        if let Some(left) = Self::find(None, run_dir) {
            // The user's own windows kept it alive, and it is theirs now.
            let renamed = Script::of(["rename-session", "-t", &left.id, &format!("{name}-left-{}", &left.id[1..])]);
            left.tmux.run(renamed.then(["set-option", "-u", "-t", &left.id, RUN_OPTION]))?;
        }
        let script = Script::of(["new-session", "-d", "-s", name, "-n", "agents", "-x", &columns, "-y", &rows])
            .with(["-P", "-F", "#{session_id} #{pane_id} #{exit-unattached} #{socket_path}", "--"])
            .with(monitor)
            // In the same call, or tmux would destroy the session as soon as this client left.
            .then(["set-option", "-t", &target, "destroy-unattached", "off"])
            .then(["set-option", "-t", &target, RUN_OPTION, &tag(run_dir)]);
        let created = Tmux::default().run(script)?;
        let answer = created.lines().find(|line| line.starts_with('$')).unwrap_or_default();
        let [id, pane, exits, socket] = answer.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            return Err(Error::external(
                "tmux_failed",
                format!("tmux answered {created:?}."),
                "Use tmux 3.1 or later.",
            ));
        };
        let session = Self { tmux: Tmux { socket: Some(PathBuf::from(socket)) }, id: id.into() };
        // By its id: a hook of the user's may have added a pane, and made that the active one.
        let labelled = session.tmux.run(label(Script::default(), pane, MONITOR));
        if exits == "1" && !agents_host::tmux::inside_tmux() {
            session.kill();
            return Err(Error::refused(
                "tmux_exits_unattached",
                "tmux has exit-unattached on, so it would end the run whenever no terminal is attached.",
                "Turn that option off, or use `run`, which needs no tmux.",
            ));
        }
        labelled.map(|_| session)
    }

    pub fn find(socket: Option<&Path>, run_dir: &Path) -> Option<Self> {
        let tmux = Tmux { socket: socket.map(Into::into) };
        let format = format!("#{{{RUN_OPTION}}} #{{session_id}} #{{socket_path}}");
        let listing = tmux.run(Script::of(["list-sessions", "-F", &format])).ok()?;
        let (id, socket) =
            listing.lines().find_map(|line| line.strip_prefix(&tag(run_dir)))?.trim_start().split_once(' ')?;
        Some(Self { tmux: Tmux { socket: Some(socket.into()) }, id: id.into() })
    }

    /// Ends our panes, and with them the session unless it has others. The monitor goes last, since it may be the caller.
    pub fn kill(&self) {
        let format = format!("#{{pane_id}} #{{{ROLE_OPTION}}}");
        let Ok(listing) = self.tmux.run(Script::of(["list-panes", "-s", "-t", &self.id, "-F", &format])) else {
            return;
        };
        let (mut ours, others): (Vec<_>, Vec<_>) =
            listing.lines().filter_map(|line| line.split_once(' ')).partition(|(_, role)| !role.is_empty());
        ours.sort_by_key(|(_, role)| *role == MONITOR);
        let script = match others.is_empty() {
            true => Script::of(["kill-session", "-t", &self.id]),
            false if ours.is_empty() => return,
            false => ours.iter().fold(Script::default(), |script, (pane, _)| script.then(["kill-pane", "-t", pane])),
        };
        let _ = self.tmux.run(script);
    }

    /// Starts `program` as the role's pane: in its old pane if that is still usable, else in a new one.
    pub fn place(&self, run_dir: &Path, team: &[RoleId], role: &RoleId, program: &[OsString]) -> Result<String> {
        let panes = list(&self.tmux, run_dir)?;
        let pane_of = |name: &str| panes.iter().find(|pane| pane.role == name);
        match pane_of(role.as_str()) {
            Some(pane) if pane.usable => {
                let respawn = Script::of(["respawn-pane", "-k", "-t", &pane.id, "--"]).with(program);
                return self.tmux.run(respawn).map(|_| pane.id.clone());
            }
            Some(pane) => drop(self.tmux.run(Script::of(["kill-pane", "-t", &pane.id]))?),
            None => {}
        }
        let open = |words: &[&str]| {
            self.tmux.run(Script::of(words).with(["-d", "-P", "-F", "#{pane_id}", "--"]).with(program))
        };
        let position = team.iter().position(|member| member == role).unwrap_or_default();
        let neighbour = team.get(position ^ 1).and_then(|member| pane_of(member.as_str()));
        let split = match (neighbour, pane_of(MONITOR)) {
            (Some(pane), _) => {
                open(&["split-window", if position % 2 == 0 { "-hb" } else { "-h" }, "-t", &pane.id]).ok()
            }
            (None, Some(pane)) if position < 2 && shares_window(pane, team) => {
                open(&["split-window", "-vb", "-l", "62%", "-t", &pane.id]).ok()
            }
            (None, _) => None,
        };
        let window = team[position & !1..].iter().take(2).map(|member| member.as_str().trim_start_matches("custom-"));
        let new_window =
            || open(&["new-window", "-t", &format!("{}:", self.id), "-n", &window.collect::<Vec<_>>().join("+")]);
        let pane = split.map_or_else(new_window, Ok)?;
        // If the program has ended already the pane is gone, and its keeper has said why.
        let _ = self.tmux.run(label(Script::default(), &pane, role.as_str()));
        Ok(pane)
    }
}

/// The panes of a run's session, in one call.
pub fn list(tmux: &Tmux, run_dir: &Path) -> Result<Vec<Pane>> {
    let fields =
        ["pane_id", "pane_index", "pane_pid", "pane_dead", "pane_width", "pane_height", ROLE_OPTION, "window_id"];
    let fields = [RUN_OPTION].into_iter().chain(fields).chain(["pane_current_command", "pane_title"]);
    let format = fields.map(|field| format!("#{{{field}}}")).collect::<Vec<_>>().join("\t");
    let (listing, tag) = (tmux.run(Script::of(["list-panes", "-a", "-F", &format]))?, tag(run_dir));
    let pane = |line: &str| {
        let [run, id, index, pid, dead, width, height, role, window, command, title] =
            line.splitn(11, '\t').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        (run == tag).then_some(Pane {
            id: id.into(),
            index: index.parse().ok()?,
            pid: pid.parse().ok()?,
            dead: dead == "1",
            role: role.into(),
            window: window.into(),
            command: command.into(),
            title: title.into(),
            height: height.parse().ok()?,
            usable: width.parse::<u32>().ok()? >= USABLE.0 && height.parse::<u32>().ok()? >= USABLE.1,
        })
    };
    Ok(listing.lines().filter_map(pane).collect())
}
