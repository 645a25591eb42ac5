//! The one reader of the fields at the top of a Markdown file: a task's, an agent's or a skill's.
//!
//! People write `title: Fix: it` and `assignee: @me`, which are no YAML, so each field can also be read alone.

use yaml_rust2::{Yaml, YamlLoader};

pub struct FrontMatter<'a> {
    /// `---` opens YAML, and `+++` TOML.
    pub opening: &'a str,
    pub closing: &'a str,
    /// What stands between the two.
    pub text: &'a str,
    pub body: &'a str,
}

/// Fields were begun, and no line ends them.
#[derive(Debug)]
pub struct Unclosed;

/// A line that begins with a key.
pub struct Field<'a> {
    pub key: &'a str,
    raw: &'a str,
}

impl<'a> Field<'a> {
    pub fn on(line: &'a str) -> Option<Self> {
        let (key, raw) = line.split_once([':', '='])?;
        let key = key.trim_end().trim_matches(['"', '\'']);
        let is_plain = key.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
        (is_plain && key.contains(char::is_alphanumeric)).then_some(Self { key, raw })
    }

    /// What YAML makes of this line alone, or else its words as they stand.
    pub fn value(&self) -> String {
        match yaml(self.raw) {
            Some(Yaml::String(text)) => text,
            Some(Yaml::Boolean(flag)) => flag.to_string(),
            _ => self.raw.trim().into(),
        }
    }
}

/// A text that may hold anchors and aliases is not loaded, since those can grow without bound.
fn yaml(text: &str) -> Option<Yaml> {
    let may_grow = text.contains('&') && text.contains('*');
    YamlLoader::load_from_str(Some(text).filter(|_| !may_grow)?).ok()?.into_iter().next()
}

impl<'a> FrontMatter<'a> {
    /// `None` if the text has none. A fence that no field follows is a Markdown rule.
    pub fn read(whole: &'a str) -> Result<Option<Self>, Unclosed> {
        let Some((opening, rest)) = whole.trim_start_matches('\u{feff}').trim_start().split_once('\n') else {
            return Ok(None);
        };
        let opening = opening.trim_end();
        if !["---", "+++"].contains(&opening) {
            return Ok(None);
        }
        let closes = |line: &str| line.trim_end() == opening || line.trim_end() == "...";
        let first = rest.trim_start().lines().find(|line| !line.starts_with('#'));
        let begins_with_field = first.is_some_and(|line| Field::on(line).is_some() || closes(line));
        let mut at = 0;
        for line in rest.split_inclusive('\n') {
            if closes(line) {
                let found =
                    Self { opening, closing: line.trim_end(), text: &rest[..at], body: &rest[at + line.len()..] };
                return Ok(Some(found).filter(|it| begins_with_field || it.is_all_fields()));
            }
            at += line.len();
        }
        if begins_with_field { Err(Unclosed) } else { Ok(None) }
    }

    /// A heading and a blank line before the first field could as well be Markdown, so then all must be valid YAML.
    fn is_all_fields(&self) -> bool {
        self.fields().next().is_some() && self.yaml().is_some_and(|yaml| yaml.is_hash())
    }

    /// Only front matter that is closed, and that is fenced as YAML.
    pub fn in_yaml(whole: &'a str) -> Option<Self> {
        Self::read(whole).ok()?.filter(|found| found.opening == "---")
    }

    pub fn fields(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        self.text.lines().filter_map(Field::on)
    }

    /// All of it as one document, if it is valid.
    pub fn yaml(&self) -> Option<Yaml> {
        yaml(self.text)
    }

    /// A field's text, which may go on over indented lines. It is read alone, since another field may be no YAML.
    pub fn value(&self, key: &str) -> Option<String> {
        let is_named = |line: &&str| Field::on(line).is_some_and(|field| field.key.eq_ignore_ascii_case(key));
        let mut lines = self.text.lines().skip_while(|line| !is_named(line));
        let field = Field::on(lines.next()?)?;
        let more: Vec<_> = lines.take_while(|line| line.starts_with([' ', '\t']) || line.is_empty()).collect();
        let alone = || yaml(&format!("key:{}\n{}", field.raw, more.join("\n")));
        let folded = |document: Option<Yaml>, key: &str| Some(document?[key].as_str()?.to_owned());
        folded(self.yaml(), field.key).or_else(|| folded(alone(), "key")).or_else(|| Some(field.value()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_found_however_it_is_written() {
        for (text, title) in [
            ("---\ntitle: >-\n  a\n  b\n---\nBody", "a b"),
            ("\u{feff}\n--- \r\n# note\r\nTitle: a: b\r\nby: @me\r\n...\r\nBody", "a: b"),
            ("---\n# note\n\ntitle: a\n---\nBody", "a"),
            ("---\nby: @me\nTitle: >-\n  a\n  b\nstatus: To Do\n---\nBody", "a b"),
            ("+++\ntitle = \"a: b\"\n+++\nBody", "a: b"),
            ("---\nx: &x [a]\ny: [*x, *x]\ntitle: a # why\n---\nBody", "a"),
        ] {
            let found = FrontMatter::read(text).unwrap().unwrap();
            assert_eq!((found.value("title").as_deref(), found.body), (Some(title), "Body"), "{text}");
        }
    }

    #[test]
    fn a_rule_opens_none_and_fields_must_be_closed() {
        for text in ["", "---", "---\nSee this: it\n---\n", "a: b\n---\n"] {
            assert!(FrontMatter::read(text).unwrap().is_none(), "{text}");
        }
        assert!(FrontMatter::read("---\na: b\n").is_err());
    }
}
