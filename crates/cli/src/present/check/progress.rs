//! The progress of `check` on stderr: a line for each tree, and on a terminal a live line below them.

use crate::output;
use crate::present::progress::live_line;
use agents_base::text::one_line;
use agents_evidence::Progress;
use indicatif::ProgressBar;
use std::time::Instant;

pub struct Steps {
    live_line: ProgressBar,
    started: Instant,
}

impl Steps {
    pub fn begin() -> Self {
        Self { live_line: live_line(), started: Instant::now() }
    }

    pub fn show(&self, progress: Progress) {
        let seconds = self.started.elapsed().as_secs();
        let say = |words: &str| {
            self.live_line.suspend(|| output::note(&format!("[{:02}:{:02}] {words}", seconds / 60, seconds % 60)))
        };
        let doing = |words: &str| self.live_line.set_message(agents_base::text::printable(&one_line(words)));
        match progress {
            Progress::Began(stage) => say(stage.describe()),
            Progress::Copying => doing("making a copy"),
            Progress::SettingUp(command) | Progress::Running(command) => doing(command),
        }
    }
}

impl Drop for Steps {
    fn drop(&mut self) {
        self.live_line.finish_and_clear();
    }
}
