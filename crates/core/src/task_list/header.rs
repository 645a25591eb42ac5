//! What the front matter of a task's file says of it.

use crate::front_matter::FrontMatter;
use agents_base::{Error, Result};

const FINISHED: &[&str] = &["done", "complete", "completed", "closed", "finished", "cancelled", "canceled"];

#[derive(Default)]
pub struct Header {
    pub title: Option<String>,
    pub is_done: bool,
}

pub fn read(file: &str, front: Option<&FrontMatter>) -> Result<Header> {
    let mut found = Header::default();
    for field in front.into_iter().flat_map(FrontMatter::fields) {
        let key = field.key.to_lowercase();
        match key.as_str() {
            "title" => {
                let title = front.and_then(|front| front.value(field.key));
                found.title = title.filter(|title| title.contains(char::is_alphanumeric));
            }
            "status" | "state" => {
                found.is_done |=
                    FINISHED.contains(&field.value().to_lowercase().trim_matches(|c: char| !c.is_alphanumeric()))
            }
            "done" | "completed" => match field.value().to_lowercase().as_str() {
                "true" | "yes" => found.is_done = true,
                "false" | "no" | "null" | "~" | "" => {}
                date if date.starts_with(|c: char| c.is_ascii_digit()) && date.len() >= 8 => found.is_done = true,
                other => {
                    let message = format!("{file} says \"{key}: {other}\", which does not tell whether it is done.");
                    return Err(Error::refused("task_list_ambiguous", message, "Write true or false."));
                }
            },
            _ => {}
        }
    }
    Ok(found)
}
