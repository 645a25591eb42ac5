//! CMake, and its runner CTest.

use super::ecosystem::{Commands, Ecosystem, Folder, Listener, fits};
use crate::tally::{Sign, Status, Tally};

pub const CMAKE: Ecosystem = Ecosystem {
    runners: &["ctest"],
    listeners: || vec![Box::<CTest>::default()],
    sign: |line| (line == "No tests were found!!!").then_some(Sign::NoTests),
    propose,
    ..Ecosystem::NONE
};

fn propose(folder: &dyn Folder) -> Option<Commands> {
    let text = folder.text("CMakeLists.txt").to_lowercase().replace(' ', "");
    let has_tests = ["enable_testing(", "include(ctest)"].iter().any(|call| text.contains(call));
    // What is built must be no part of a change.
    let is_ignored = folder.text(".gitignore").lines().any(|line| fits(line.trim().trim_matches('/'), "build"));
    let hide = if is_ignored { "" } else { " && echo '*' > build/.gitignore" };
    let check =
        format!("cmake -S . -B build{hide} && cmake --build build && ctest --test-dir build --output-on-failure");
    has_tests.then(|| Commands { checks: vec![check], ..Commands::default() })
}

#[derive(Default)]
struct CTest {
    /// Passed, failed and skipped.
    counts: [u64; 3],
    /// Whether tests remain after the last result.
    has_more: bool,
}

impl Listener for CTest {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if !line.trim_start().starts_with(|first: char| first.is_ascii_digit()) {
            return None;
        }
        if self.counts != [0; 3] && line.contains("% tests passed") {
            let Self { counts: [passed, failed, skipped], has_more } = std::mem::take(self);
            tally.add_totals(passed, failed, skipped);
            tally.signs.extend(has_more.then_some(Sign::StoppedEarly));
            return Some(());
        }
        // `3/5 Test #3: breaks ......***Failed    0.01 sec`
        let (place, rest) = line.strip_suffix(" sec")?.split_once(" Test ")?;
        let (number, all) = place.trim().split_once('/')?;
        let rest = rest.trim_start().strip_prefix('#')?.split_once(": ")?.1;
        let (name, result) = rest.rsplit_once("***").or_else(|| Some((rest.rsplit_once(" Passed ")?.0, "Passed")))?;
        let status = match result {
            "Passed" => Status::Passed,
            _ if result.starts_with("Skipped") || result.contains("(Disabled)") => Status::Skipped,
            _ => Status::Failed,
        };
        tally.signs.extend((status == Status::Failed && result.starts_with("Not Run")).then_some(Sign::MissingProgram));
        tally.note(status, name.trim_end().trim_end_matches('.'));
        self.counts[status as usize] += 1;
        self.has_more = number != all;
        Some(())
    }
}
