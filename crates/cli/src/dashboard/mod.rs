//! The monitor pane. It is drawn when the supervisor has an event, and never on a timer.

mod approval_watch;
mod content;
mod layout;
#[cfg(test)]
mod tests;

use crate::present::closing::Closing;
use agents_core::view::RunView;
use agents_run::person::Display;
use agents_run::supervisor::Event;
use approval_watch::ApprovalWatch;
use nix::sys::termios::{self, InputFlags, LocalFlags, SetArg};
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;
use ratatui::widgets::Paragraph;
use ratatui::{Frame, Terminal};
use std::io::Stdout;
use std::sync::mpsc::Sender;

pub struct Screen {
    /// Absent without a terminal. The run matters more than its picture, so no failure to draw ends it.
    terminal: Option<Terminal<CrosstermBackend<Stdout>>>,
    colour: bool,
    events: Sender<Event>,
    watch: Option<ApprovalWatch>,
    /// With the round that it was made in.
    closing: Option<(u32, Closing)>,
}

impl Screen {
    pub fn open(events: Sender<Event>) -> Self {
        // Keys typed into this pane by mistake would otherwise be echoed over the picture, freeze it, or end the run.
        if let Ok(mut modes) = termios::tcgetattr(std::io::stdin()) {
            modes.local_flags.remove(LocalFlags::ECHO | LocalFlags::ISIG);
            modes.input_flags.remove(InputFlags::IXON);
            let _ = termios::tcsetattr(std::io::stdin(), SetArg::TCSANOW, &modes);
        }
        let colour = crate::output::terminal::allows_colour();
        Self {
            terminal: Terminal::new(CrosstermBackend::new(std::io::stdout())).ok(),
            colour,
            events,
            watch: None,
            closing: None,
        }
    }
}

impl Display for Screen {
    fn show(&mut self, view: &RunView) {
        let mut view = view.clone();
        let dir = agents_run::store::run_dir::RunDir::new(&view.manifest.coord);
        let watched = view.approved_tree().and(view.manifest.workspace.repository.as_ref());
        if let Some(repository) = watched.filter(|_| !view.is_landed()) {
            let start = || ApprovalWatch::start(dir.clone(), repository.clone(), self.events.clone());
            if let Some(tree) = self.watch.get_or_insert_with(start).tree() {
                view.compare_worktree(tree.as_deref());
            }
        } else {
            self.watch = None;
        }
        view.land_refusal = agents_run::land::refusal::standing(&dir, &view);
        // While the run moves only the title is shown, and that is read once a round.
        if !view.status.state.is_moving() || self.closing.as_ref().is_none_or(|(round, _)| *round != view.run.round) {
            self.closing = Closing::of(&dir, &view).ok().map(|closing| (view.run.round, closing));
        }
        let closing = self.closing.as_ref().map(|(_, closing)| closing);
        if let Some(terminal) = &mut self.terminal {
            let _ = terminal.draw(|frame| draw(frame, &view, closing, &jiff::tz::TimeZone::system(), self.colour));
        }
    }
}

fn draw(frame: &mut Frame, view: &RunView, closing: Option<&Closing>, zone: &jiff::tz::TimeZone, colour: bool) {
    let area = frame.area();
    let content = content::of(view, closing, zone, area.width.into());
    frame.render_widget(Paragraph::new(layout::fit(content, area.width.into(), area.height.into())), area);
    if !colour {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}
