//! The monitor pane.

use crate::supervisor::{Display, Event};
use agents_core::view::RunView;
use std::io::Write;
use std::sync::mpsc::Sender;

pub struct Screen;

impl Screen {
    pub fn open(_events: Sender<Event>) -> Self {
        Self
    }
}

impl Display for Screen {
    fn show(&mut self, view: &RunView) {
        let _ = write!(
            std::io::stdout(),
            "\x1b[H\x1b[2J{}",
            agents_core::text::printable(&crate::present::text::status(view))
        );
    }
}
