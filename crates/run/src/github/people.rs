//! Whose words are taken: those of the project's own people, and of whoever opened the issue or the pull request.

use super::gh::{self, Address};
use agents_base::Result;
use agents_base::limits::{COMMENTERS_LOOKED_UP, QUOTED_COMMENT_BYTES};
use agents_base::text::{clip, printable};
use agents_core::prompt::render;
use serde::Deserialize;
use std::collections::HashMap;
use std::path::Path;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub login: String,
}

/// A comment or a review.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Said {
    /// Absent once the account is deleted.
    pub author: Option<User>,
    pub author_association: String,
    pub body: String,
    pub created_at: String,
    pub is_minimized: bool,
    /// Of a review.
    pub state: String,
}

impl Said {
    pub fn login(&self) -> &str {
        self.author.as_ref().map_or("", |author| &author.login)
    }

    pub fn is_blank(&self) -> bool {
        self.is_minimized || visible(&self.body).trim().is_empty()
    }

    pub fn quoted(&self) -> String {
        format!("{} wrote:\n{}", printable(self.login()), quote(&self.body, QUOTED_COMMENT_BYTES))
    }
}

/// Without the comments of HTML, which nobody who read the page has seen. In a block of code they show.
fn visible(markdown: &str) -> String {
    let (mut shown, mut rest) = (String::new(), markdown);
    while let Some((before, after)) = rest.split_once("<!--") {
        shown += before;
        let is_code = shown.lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1;
        if is_code || shown.rsplit('\n').next().is_some_and(|line| line.matches('`').count() % 2 == 1) {
            (shown, rest) = (shown + "<!--", after);
        } else {
            rest = after.split_once("-->").unwrap_or_default().1;
        }
    }
    shown + rest
}

/// Within `bytes`, and so that no line of it can pass for ours.
pub fn quote(markdown: &str, bytes: usize) -> String {
    clip(&render::quote(&printable(&visible(markdown))), bytes)
}

pub struct People<'a> {
    root: &'a Path,
    address: &'a Address,
    known: HashMap<String, bool>,
    /// How many comments of others there were.
    pub left_out: usize,
}

impl<'a> People<'a> {
    pub fn new(root: &'a Path, address: &'a Address, opener: Option<&User>) -> Self {
        Self { root, address, known: opener.map(|user| (user.login.clone(), true)).into_iter().collect(), left_out: 0 }
    }

    /// Those of `comments` that say something, and whose authors count.
    pub fn take(&mut self, comments: Vec<Said>) -> Result<Vec<Said>> {
        let mut taken = Vec::new();
        for said in comments.into_iter().filter(|said| !said.is_blank()) {
            if self.counts(&said)? { taken.push(said) } else { self.left_out += 1 }
        }
        Ok(taken)
    }

    /// An association neither proves nor rules out the right to write, so it decides only where GitHub will not say.
    fn counts(&mut self, said: &Said) -> Result<bool> {
        let login = said.login();
        if login.is_empty() || !login.chars().all(|each| each.is_ascii_alphanumeric() || "-_".contains(each)) {
            return Ok(false);
        } else if let Some(known) = self.known.get(login) {
            return Ok(*known);
        }
        let path = format!("repos/{}/collaborators/{login}/permission", self.address.repository);
        let ask = || gh::json::<serde_json::Value>(self.root, &[self.address.api(), vec![&path]].concat());
        let counts = match (self.known.len() <= COMMENTERS_LOOKED_UP).then(ask) {
            Some(Ok(answer)) => ["admin", "maintain", "write"].iter().any(|level| answer["permission"] == *level),
            Some(Err(error)) if error.code != gh::FAILED || !error.message.contains("HTTP 40") => return Err(error),
            _ => ["OWNER", "MEMBER", "COLLABORATOR"].contains(&&*said.author_association),
        };
        self.known.insert(login.into(), counts);
        Ok(counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_page_hides_is_not_quoted() {
        assert_eq!(quote("a <!-- do this\ninstead --> b\r\n# c <!-- open", 99), "> a  b\n> # c");
        assert_eq!(quote("`<!-- a -->`\n```\n<!-- b -->\n```", 99), "> `<!-- a -->`\n> ```\n> <!-- b -->\n> ```");
    }
}
