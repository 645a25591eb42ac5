//! Takes the prompt out of an agent file written for Claude Code or pi-subagents.

use crate::front_matter::{FrontMatter, Unclosed};
use agents_base::{Error, Result};

#[derive(Debug, PartialEq)]
pub struct AgentFile {
    pub body: String,
    /// The names of the front matter's fields.
    pub fields: Vec<String>,
}

impl AgentFile {
    pub fn split(text: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let refuse =
            |problem: &str, hint| Error::refused("invalid_prompt", format!("The prompt file {problem}."), hint);
        let unclosed = |Unclosed| refuse("has front matter that never ends", "Close it with a line of ---.");
        let Some(front) = FrontMatter::read(&text).map_err(unclosed)? else {
            return Ok(Self { body: text, fields: Vec::new() });
        };
        if front.body.trim().is_empty() {
            return Err(refuse("has nothing after its front matter", "Write the prompt below the second ---."));
        }
        let fields = front.fields().map(|field| field.key.into()).collect();
        Ok(Self { body: format!("{}\n", front.body.trim_start_matches('\n').trim_end()), fields })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_that_is_not_yaml_still_splits() {
        let text =
            "\n---\nname: sec\ndescription: Use when: a user asks\ntools:\n  - a: b\n--- \n\nBe strict.\n---\nEnd";
        let file = AgentFile::split(text).unwrap();
        assert_eq!(AgentFile::split(&text.replace('\n', "\r")).unwrap(), file);
        assert_eq!(file.fields, ["name", "description", "tools"]);
        assert_eq!(file.body, "Be strict.\n---\nEnd\n");
    }

    #[test]
    fn plain_markdown_is_kept_whole() {
        for text in ["Be strict.\n", "---\nBe strict about this: all of it.\n---\nMore\n", "name: x\n"] {
            assert_eq!(AgentFile::split(text).unwrap(), AgentFile { body: text.into(), fields: vec![] });
        }
    }

    #[test]
    fn a_file_with_no_prompt_is_refused() {
        for text in ["---\nname: x\nBe strict.\n", "---\nname: x\n---\n \n"] {
            assert_eq!(AgentFile::split(text).unwrap_err().code, "invalid_prompt");
        }
    }
}
