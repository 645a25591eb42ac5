//! One broker, as its supervisor sees it.

use super::Event;
use crate::broker::Notice;
use crate::client::{Connection, Received};
use crate::store::run_dir::RunDir;
use agents_base::{Error, Result};
use agents_core::wire::{FromBroker, Peer};
use agents_host::{files, paths, process};
use agents_pi::environment::Environment;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::Sender;

pub struct BrokerProcess {
    /// Its stdin stays open for as long as we live, which is how the broker knows that we do.
    child: Child,
    log: PathBuf,
}

impl BrokerProcess {
    pub fn start(dir: &RunDir, environment: &Environment, events: Sender<Event>) -> Result<Self> {
        let (log, mut command) = (dir.path.join("broker.log"), Command::new(paths::executable()?));
        // Out of the terminal's process group, so that Ctrl-C reaches the supervisor alone.
        command.arg(crate::broker::COMMAND).arg(&dir.path).current_dir("/").process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(files::open_private(&log)?);
        let mut child = process::spawn(environment.apply(&mut command))?;
        let (notices, dir) = (BufReader::new(child.stdout.take().expect("it is piped")), dir.clone());
        std::thread::spawn(move || {
            let mut cause = None;
            for notice in
                notices.lines().map_while(std::io::Result::ok).filter_map(|line| serde_json::from_str(&line).ok())
            {
                match notice {
                    Notice::Listening => observe(&dir, events.clone()),
                    Notice::Environment(encoded) => {
                        drop(events.send(Event::Environment(Environment::decode(&encoded))))
                    }
                    Notice::Failed(error) => cause = Some(error),
                }
            }
            events.send(Event::BrokerEnded(cause)).is_ok()
        });
        Ok(Self { child, log })
    }

    /// Every step is committed before it is acted on, so there is nothing for a broker to finish.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn unexplained_end(&self) -> Error {
        Error::external(
            "broker_failed",
            "The broker keeps dying.",
            format!("See {}, then resume the run.", self.log.display()),
        )
    }
}

fn observe(dir: &RunDir, events: Sender<Event>) {
    let Ok(Some(mut connection)) = Connection::open(dir, &Peer::Observer {}) else { return };
    std::thread::spawn(move || {
        while let Ok(Received::Message(FromBroker::State { live })) = connection.receive(None) {
            let _ = events.send(Event::State(live));
        }
    });
}
