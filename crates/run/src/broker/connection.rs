//! One connection: its first frame, then frames both ways.

use super::door::Door;
use super::{ConnectionId, Signal};
use agents_base::Result;
use agents_base::ids::Id;
use agents_core::view::Live;
use agents_core::wire::frame::{self, Decoder};
use agents_core::wire::{FromBroker, Peer, ToBroker};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, watch};

/// How long a peer may take to greet, and to leave once it is sent away.
const TIMEOUT: Duration = Duration::from_secs(10);

pub async fn accept(mut door: Door, control: Id, signals: mpsc::Sender<Signal>, states: watch::Receiver<Arc<Live>>) {
    for id in 0.. {
        let connection = Connection { stream: door.accept().await, decoder: Decoder::default() };
        tokio::spawn(connection.serve(id, control.clone(), signals.clone(), states.clone()));
    }
}

struct Connection {
    stream: UnixStream,
    decoder: Decoder,
}

impl Connection {
    async fn serve(
        mut self,
        id: ConnectionId,
        control: Id,
        signals: mpsc::Sender<Signal>,
        states: watch::Receiver<Arc<Live>>,
    ) {
        let served = async {
            let Some(first) = tokio::time::timeout(TIMEOUT, self.read()).await.unwrap_or(Ok(None))? else {
                return Ok(());
            };
            match Peer::authenticate(first, &control)? {
                Peer::Observer {} => self.observe(states).await,
                peer => {
                    let relayed = self.relay(id, peer, &signals).await;
                    let _ = signals.send(Signal::Left { id }).await;
                    relayed
                }
            }
        };
        if let Err(error) = served.await {
            let _ = self.write(&FromBroker::Refused { error }).await;
        }
        // A peer that is still writing to a closed socket gets an error, and may never read why it was refused.
        let _ = self.stream.shutdown().await;
        let _ = tokio::time::timeout(TIMEOUT, tokio::io::copy(&mut self.stream, &mut tokio::io::sink())).await;
    }

    /// `None` once the peer is gone. It is safe to cancel: bytes that were read stay in the decoder.
    async fn read(&mut self) -> Result<Option<ToBroker>> {
        let mut buffer = [0; 8 * 1024];
        loop {
            if let Some(message) = self.decoder.pop()? {
                return Ok(Some(message));
            }
            match self.stream.read(&mut buffer).await {
                Ok(count @ 1..) => self.decoder.push(&buffer[..count]),
                _ => return Ok(None),
            }
        }
    }

    /// A failed write is no error here: the next read tells that the peer is gone.
    async fn write(&mut self, message: &FromBroker) -> Result<()> {
        let _ = self.stream.write_all(&frame::encode(message)?).await;
        Ok(())
    }

    async fn relay(&mut self, id: ConnectionId, peer: Peer, signals: &mpsc::Sender<Signal>) -> Result<()> {
        let (outbox, mut outgoing) = mpsc::unbounded_channel();
        let _ = signals.send(Signal::Joined { id, peer, outbox }).await;
        loop {
            tokio::select! {
                biased;
                message = outgoing.recv() => match message {
                    Some(message) => self.write(&message).await?,
                    None => return Ok(()),
                },
                message = self.read() => match message? {
                    Some(message) => drop(signals.send(Signal::Frame { id, message }).await),
                    None => return Ok(()),
                },
            }
        }
    }

    /// An observer is only ever written to: anything more that it sends ends the connection.
    async fn observe(&mut self, mut states: watch::Receiver<Arc<Live>>) -> Result<()> {
        loop {
            let live = Box::new(Live::clone(&states.borrow_and_update()));
            self.write(&FromBroker::State { live }).await?;
            tokio::select! {
                changed = states.changed() => if changed.is_err() { return Ok(()) },
                message = self.read() => return message?.map_or(Ok(()), |_| Err(super::peers::forbidden())),
            }
        }
    }
}
