//! Takes the prompt out of an agent file written for Claude Code or pi-subagents.

use agents_base::{Error, Result};

#[derive(Debug, PartialEq)]
pub struct AgentFile {
    pub body: String,
    /// The names of the front matter's fields.
    pub fields: Vec<String>,
}

impl AgentFile {
    /// Fields are found by line: only their names matter, and real agent files are often not valid YAML.
    pub fn split(text: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut lines = text.trim_start().lines();
        let opens = lines.next().is_some_and(is_fence);
        let lines: Vec<_> = lines.collect();
        let first = lines.iter().find(|line| !line.trim().is_empty() && !line.starts_with('#'));
        // Without a field after it, the fence is a Markdown rule.
        if !opens || !first.is_some_and(|line| field(line).is_some() || is_fence(line)) {
            return Ok(Self { body: text, fields: Vec::new() });
        }
        let refuse =
            |problem: &str, hint| Error::refused("invalid_prompt", format!("The prompt file {problem}."), hint);
        let end = lines.iter().position(|line| is_fence(line));
        let end = end.ok_or_else(|| refuse("has front matter that never ends", "Close it with a line of ---."))?;
        let body = lines[end + 1..].join("\n");
        if body.trim().is_empty() {
            return Err(refuse("has nothing after its front matter", "Write the prompt below the second ---."));
        }
        let fields = lines[..end].iter().filter_map(|line| field(line)).map(Into::into).collect();
        Ok(Self { body: format!("{}\n", body.trim_start_matches('\n').trim_end()), fields })
    }
}

fn is_fence(line: &str) -> bool {
    line.trim_end() == "---"
}

fn field(line: &str) -> Option<&str> {
    let name = line.split_once(':')?.0.trim_end().trim_matches(['"', '\'']);
    let plain = name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    (plain && name.starts_with(char::is_alphabetic)).then_some(name)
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
