//! `.pi-tmux-agents.json`: the checks and limits that a team commits with its project.

use crate::document::Document;
use crate::options::{PROJECT_FILE_FORMAT as FORMAT, ProjectFile};
use agents_base::Result;
use std::path::Path;

impl ProjectFile {
    pub fn new() -> Self {
        Self { version: FORMAT.current(), ..Self::default() }
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let document = Document { path, code: "invalid_project_file" };
        let file: Self = document.parse(text, &FORMAT)?;
        file.as_entry().check(document, "").map(|()| file)
    }

    /// A short list goes on one line, as Prettier has it. A team's formatter would otherwise change the approved bytes.
    pub fn text(&self) -> String {
        let pretty = serde_json::to_string_pretty(self).expect("plain data");
        let list = regex_lite::Regex::new(r"(?ms)^(  [^\n]*\[)\n    (.*?)\n  (\],?)$").expect("the pattern is valid");
        let joined = |found: &regex_lite::Captures| {
            let line = format!("{}{}{}", &found[1], found[2].replace("\n    ", " "), &found[3]);
            if line.chars().count() <= 80 { line } else { found[0].into() }
        };
        format!("{}\n", list.replace_all(&pretty, joined))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_that_fits_goes_on_one_line() {
        let (short, long) = (vec!["a [".into(), "b\n]".into()], "x".repeat(70));
        let file = ProjectFile { checks: Some(short), test_paths: Some(vec![long.clone()]), ..ProjectFile::new() };
        let lists = format!("\"checks\": [\"a [\", \"b\\n]\"],\n  \"testPaths\": [\n    \"{long}\"\n  ]");
        assert_eq!(file.text(), format!("{{\n  \"version\": 1,\n  {lists}\n}}\n"));
    }
}
