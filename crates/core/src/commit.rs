//! The message of a landing. Whoever wrote its text, git reads no patch in it, and no trailer but the true ones.

use crate::concern::Concern;
use crate::manifest::IssueName;
use agents_base::text::{head, one_line, printable};
use regex_lite::Regex;
use std::sync::LazyLock;

/// The width of a subject that we take from a task, and of the lines of a model's prose.
const WIDTH: usize = 72;
const UNTITLED: &str = "Apply the approved change";
/// Headings of templates, which say nothing of the task at hand.
const GENERIC_TITLES: &[&str] = &[
    "task",
    "todo",
    "goal",
    "issue",
    "bug",
    "bug report",
    "describe the bug",
    "feature request",
    "problem",
    "description",
    "summary",
    "overview",
    "context",
    "background",
];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Where `git am` ends a message, starts another, or takes the author or the subject from it.
static MAIL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(---|diff -|Index: |>?From .*\d:\d\d|(?i:from|subject|date):|\[PATCH|[#; -]*(>8|8<|>%|%<) ?--)")
});
static OUR_TRAILER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(approved-tree|approval-receipt|waived-concern)\s*:"));
/// A claim that a person wrote, read or signed the change.
static PERSONS_TRAILER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^([a-z-]+-by|cc|change-id)\s*:"));
static ANY_TRAILER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z0-9-]+: "));

/// A message without our trailers.
pub struct Draft {
    text: String,
    /// A person's own, which stay trailers.
    trailers: Vec<String>,
}

impl Draft {
    /// As `git commit -m` takes them. `None` if they are blank.
    pub fn by_person(paragraphs: &[String]) -> Option<Self> {
        let text = tidy(&paragraphs.join("\n\n"));
        let text = disarm(&text, |line| MAIL.is_match(line) || OUR_TRAILER.is_match(line));
        match text.rsplit_once("\n\n").filter(|(_, last)| last.lines().all(|line| ANY_TRAILER.is_match(line))) {
            Some((text, last)) => Some(Self { text: text.into(), trailers: last.lines().map(Into::into).collect() }),
            None => (!text.is_empty()).then_some(Self { text, trailers: Vec::new() }),
        }
    }

    /// The first line with a word in it is the subject.
    pub fn by_model(text: &str) -> Self {
        let text = tidy(text);
        let mut lines = text.lines().skip_while(|line| !line.contains(char::is_alphanumeric));
        let subject = lines.next().map_or(UNTITLED.into(), one_line);
        let body: Vec<_> = lines.flat_map(wrap).collect();
        let text = tidy(&format!("{subject}\n\n{}", body.join("\n")));
        let acts = |line: &str| MAIL.is_match(line) || OUR_TRAILER.is_match(line) || PERSONS_TRAILER.is_match(line);
        Self { text: disarm(&text, acts), trailers: Vec::new() }
    }

    /// `signer` is `Name <address>`.
    pub fn finish(mut self, tree: &str, receipt: &str, concerns: &[&Concern], signer: Option<&str>) -> String {
        let waived = concerns.iter().filter_map(|concern| {
            Some(format!("Waived-Concern: {} {}, by the {}", concern.id, concern.code, concern.waived_by?))
        });
        let signature = signer.map(|signer| format!("Signed-off-by: {signer}"));
        self.trailers.retain(|trailer| Some(trailer) != signature.as_ref());
        self.trailers.extend([format!("Approved-Tree: {tree}"), format!("Approval-Receipt: sha256:{receipt}")]);
        self.trailers.extend(waived.chain(signature));
        format!("{}\n\n{}\n", self.text, self.trailers.join("\n"))
    }
}

/// `text`, with a word put between each of GitHub's closing keywords and any issue but this one.
pub fn closing_only(text: &str, issue: &IssueName) -> String {
    let closer = pattern(
        r"(?i)\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b[:\s]*)((?:([\w.-]+/[\w.-]+)?#|gh-|https?://[^/\s]+/([\w.-]+/[\w.-]+)/(?:issues|pull)/)(\d+))",
    );
    let disarmed = closer.replace_all(text, |found: &regex_lite::Captures| {
        let repository = found.get(3).or(found.get(4));
        let is_there =
            repository.map_or(issue.is_the_projects, |it| it.as_str().eq_ignore_ascii_case(&issue.repository));
        match is_there && found[5].parse() == Ok(issue.number) {
            true => found[0].to_owned(),
            false => format!("{} issue {}", found[1].trim_end_matches([':', ' ', '\n']), &found[2]),
        }
    });
    disarmed.into()
}

/// As `git commit --cleanup=whitespace` leaves it, and with nothing that acts on a terminal.
pub fn tidy(text: &str) -> String {
    let text = printable(text);
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let paragraphs = lines.split(|line| line.is_empty()).filter(|paragraph| !paragraph.is_empty());
    paragraphs.map(|paragraph| paragraph.join("\n")).collect::<Vec<_>>().join("\n\n")
}

/// Git acts only on what starts a line. Its scissors line may be indented, but not follow a word.
fn disarm(text: &str, acts: impl Fn(&str) -> bool) -> String {
    let is_scissors = |line: &str| line.trim_start_matches(['#', ';', ' ', '-']).starts_with(['>', '8', '%']);
    let line = |line: &str| match acts(line) {
        true if is_scissors(line) => line.replace("--", "=="),
        true => format!("  {line}"),
        false => line.into(),
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// Models write a paragraph on one line, and teams' hooks limit a line's length. Indented lines are code.
fn wrap(line: &str) -> Vec<String> {
    if line.chars().count() <= WIDTH || line.starts_with("    ") || line.starts_with('\t') {
        return vec![line.into()];
    }
    let words = line.trim_start();
    let indent = &line[..line.len() - words.len()];
    let hanging = format!("{indent}{}", if words.starts_with("- ") || words.starts_with("* ") { "  " } else { "" });
    let mut lines: Vec<String> = Vec::new();
    for word in words.split_whitespace() {
        match lines.last_mut() {
            Some(last) if last.chars().count() + word.chars().count() < WIDTH => *last += &format!(" {word}"),
            Some(_) => lines.push(format!("{hanging}{word}")),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines
}

/// What a task is called: the title in its front matter, or else its first words, without their markup.
pub fn title(task: &str) -> String {
    let front = crate::front_matter::FrontMatter::read(task).ok().flatten();
    let named = front.as_ref().and_then(|front| front.value("title"));
    let rest = front.map_or(task.trim_start_matches('\u{feff}'), |front| front.body);
    let rest = pattern(r"(?s)<!--.*?-->").replace_all(rest, "");
    let markup = pattern(r"^(\s*(#+\s|>|[-*+]\s|\d+[.)]\s|\[[ xX]\]\s))*\s*|\s+#+\s*$|</?h[1-6]>");
    let prose = rest.split("```").step_by(2).flat_map(str::lines);
    let plain = |line: &str| {
        let line = one_line(&markup.replace_all(line, ""));
        line.strip_prefix("**").and_then(|line| line.strip_suffix("**")).map_or(line.clone(), Into::into)
    };
    let says_something = |line: &String| {
        line.contains(char::is_alphanumeric)
            && !GENERIC_TITLES.contains(&line.trim_end_matches(':').to_lowercase().as_str())
    };
    let title = named.iter().map(|title| one_line(title)).chain(prose.map(plain)).find(says_something);
    shorten(title.as_deref().unwrap_or(UNTITLED))
}

/// To its first sentence, or else to whole words.
fn shorten(title: &str) -> String {
    let Some((end, _)) = title.char_indices().nth(WIDTH) else { return title.into() };
    let room = head(title, end - 1);
    match room.find(". ").filter(|at| *at > WIDTH / 4) {
        Some(at) => room[..at].into(),
        None => format!("{}…", room.rsplit_once(' ').map_or(room, |(words, _)| words)),
    }
}

/// A subject as part of a branch's name.
pub fn slug(subject: &str) -> String {
    let lowered = subject.to_lowercase();
    let words = lowered.split(|each: char| !each.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.take(6).collect::<Vec<_>>().join("-");
    if slug.is_empty() { "change".into() } else { head(&slug, 48).trim_end_matches('-').into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_closes_no_issue_but_the_one_that_it_was_given() {
        let issue = IssueName { repository: "ada/app".into(), number: 7, is_the_projects: true };
        let own = "Fixes #7, closes Ada/app#7. See #8, and the prefix #9.";
        assert_eq!(closing_only(own, &issue), own);
        for (other, said) in [
            ("Fixes #70", "Fixes issue #70"),
            ("CLOSED:\nGH-8", "CLOSED issue GH-8"),
            ("resolve bob/app#7", "resolve issue bob/app#7"),
            ("fix https://github.com/ada/app/issues/8", "fix issue https://github.com/ada/app/issues/8"),
        ] {
            assert_eq!(closing_only(other, &issue), said);
        }
    }

    #[test]
    fn a_task_is_known_by_its_real_title() {
        let long = "word ".repeat(30);
        let cases = [
            ("---\nid: 7\ntitle: \"Add a flag\"\n---\n# Other\n", "Add a flag"),
            ("\u{feff}---\r\ntitle: fix: the parser\r\n---\r\nBody", "fix: the parser"),
            ("---\ntitle: >-\n  Folded over\n  two lines\n---\n", "Folded over two lines"),
            ("+++\ntitle = 'From TOML'\n+++\nBody", "From TOML"),
            ("---\nstatus: open\n---\n\n## Mend the cache ##\n", "Mend the cache"),
            ("---\nBetween two rules\n---\n", "Between two rules"),
            ("<!-- a\ntemplate -->\n# Task\n\n- [ ] **Drop Node 18**\n", "Drop Node 18"),
            ("```\nTraceback\n```\nWhy does it crash?", "Why does it crash?"),
            ("Underlined\n==========\n", "Underlined"),
            ("#12 comes back", "#12 comes back"),
            (&format!("Make the parser accept tabs. {long}"), "Make the parser accept tabs"),
            (&long, &format!("{}word…", "word ".repeat(13))),
            (&"語".repeat(100), &format!("{}…", "語".repeat(71))),
            ("---\n", UNTITLED),
        ];
        for (task, expected) in cases {
            assert_eq!(title(task), expected, "{task:?}");
        }
    }

    #[test]
    fn a_models_prose_is_wrapped_before_it_is_disarmed() {
        let line = format!("{} --- Signed-off-by: Someone", "x".repeat(70));
        let text = Draft::by_model(&format!("---\nfix: it\n{line}\n- {}\n", "item ".repeat(16))).text;
        let item = format!("- {}item\n  item item", "item ".repeat(13));
        assert_eq!(text, format!("fix: it\n\n{}\n  --- Signed-off-by: Someone\n{item}", "x".repeat(70)));
    }

    #[test]
    fn a_persons_trailers_stay_trailers_and_are_signed_once() {
        let given = ["Subject  ", "# Kept", "Refs: #1\nSigned-off-by: A <a@b>"].map(String::from);
        assert_eq!(
            Draft::by_person(&given).unwrap().finish("T", "R", &[], Some("A <a@b>")),
            "Subject\n\n# Kept\n\nRefs: #1\nApproved-Tree: T\nApproval-Receipt: sha256:R\nSigned-off-by: A <a@b>\n"
        );
        assert!(Draft::by_person(&[" \n".into()]).is_none());
    }
}
