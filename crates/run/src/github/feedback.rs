//! What a pull request still asks for: its unresolved threads, its reviews and comments, and its failed checks.

use super::gh::{self, Address};
use super::people::{People, Said, User};
use super::pull::Pull;
use agents_base::Result;
use agents_base::ids::Digest;
use agents_base::limits::QUOTED_COMMENT_BYTES;
use agents_base::text::{clip, one_line, printable, tail, without_escapes};
use agents_core::prompt::render;
use serde::Deserialize;
use serde_json::Value;
use std::path::Path;

const THREADS: &str = "query($o:String!,$r:String!,$n:Int!,$endCursor:String){repository(owner:$o,name:$r){\
    pullRequest(number:$n){reviewThreads(first:100,after:$endCursor){pageInfo{hasNextPage endCursor} \
    nodes{id isResolved isOutdated path line originalLine \
    comments(first:100){totalCount nodes{body author{login} authorAssociation}}}}}}}";
/// `gh` follows one connection's pages, so a long thread needs a query of its own.
const COMMENTS: &str = "query($id:ID!,$endCursor:String){node(id:$id){... on PullRequestReviewThread{\
    comments(first:100,after:$endCursor){pageInfo{hasNextPage endCursor} nodes{body author{login} authorAssociation}}}}}";
const RED: &[&str] = &["FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Thread,
    Comment,
    Check,
}

pub struct Item {
    pub kind: Kind,
    /// The same as long as it says the same.
    pub key: Digest,
    pub text: String,
}

#[derive(Default)]
pub struct Feedback {
    pub items: Vec<Item>,
    /// Comments by neither the pull request's author nor anybody who may write to the repository.
    pub left_out: usize,
    /// Checks that have not ended.
    pub pending: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Viewed {
    author: Option<User>,
    reviews: Vec<Said>,
    comments: Vec<Said>,
    status_check_rollup: Option<Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Thread {
    id: String,
    is_resolved: bool,
    is_outdated: bool,
    path: String,
    line: Option<u32>,
    original_line: Option<u32>,
    comments: Value,
}

/// All but what is `taken`.
pub fn gather(root: &Path, pull: &Pull, taken: &[Digest]) -> Result<Feedback> {
    let address = Address::parse(&pull.url)?;
    let viewed: Viewed =
        gh::json(root, &["pr", "view", &pull.url, "--json", "author,reviews,comments,statusCheckRollup"])?;
    let mut people = People::new(root, &address, viewed.author.as_ref());
    let mut items = Vec::new();
    for said in people.take(standing(viewed.reviews))?.into_iter().chain(people.take(viewed.comments)?) {
        let title = if said.state == "CHANGES_REQUESTED" { "Changes are requested" } else { "A comment" };
        let key = Digest::of(format!("{}\n{}\n{}", said.login(), said.created_at, said.body));
        items.push(Item { kind: Kind::Comment, key, text: format!("## {title}\n{}", said.quoted()) });
    }
    for thread in threads(root, &address)?.into_iter().filter(|thread| !thread.is_resolved) {
        items.extend(thread.item(&people.take(thread.all_comments(root, &address)?)?));
    }
    let checks = viewed.status_check_rollup.unwrap_or_default();
    for check in checks.iter().filter(|check| RED.contains(&outcome(check))) {
        items.extend(failed_check(root, &address, &pull.head_ref_oid, check, taken)?);
    }
    items.retain(|item| !taken.contains(&item.key));
    let pending = checks.iter().filter(|check| ["", "PENDING", "EXPECTED"].contains(&outcome(check))).count();
    Ok(Feedback { items, left_out: people.left_out, pending })
}

/// The reviews that ask or remark, and that their authors have not since followed with an approval.
fn standing(mut reviews: Vec<Said>) -> Vec<Said> {
    let mut approvers = Vec::new();
    reviews.reverse();
    reviews.retain(|review| {
        approvers.extend((review.state == "APPROVED").then(|| review.login().to_owned()));
        ["CHANGES_REQUESTED", "COMMENTED"].contains(&&*review.state) && !approvers.iter().any(|it| it == review.login())
    });
    reviews.into_iter().rev().collect()
}

fn nodes<T: serde::de::DeserializeOwned>(connection: &Value) -> Vec<T> {
    connection["nodes"].as_array().into_iter().flatten().filter_map(|node| T::deserialize(node).ok()).collect()
}

/// The nodes of all pages of the connection at `pointer`.
fn query<T: serde::de::DeserializeOwned>(
    root: &Path,
    address: &Address,
    fields: &[&str],
    pointer: &str,
) -> Result<Vec<T>> {
    let pages: Vec<Value> = gh::pages(root, &[&address.api()[..], &["graphql", "--paginate"], fields].concat())?;
    Ok(pages.iter().filter_map(|page| page.pointer(pointer)).flat_map(nodes).collect())
}

fn threads(root: &Path, address: &Address) -> Result<Vec<Thread>> {
    let (owner, name) = address.repository.split_once('/').unwrap_or_default();
    let values =
        [format!("query={THREADS}"), format!("o={owner}"), format!("r={name}"), format!("n={}", address.number)];
    let fields = ["-f", &values[0], "-f", &values[1], "-f", &values[2], "-F", &values[3]];
    query(root, address, &fields, "/data/repository/pullRequest/reviewThreads")
}

impl Thread {
    fn all_comments(&self, root: &Path, address: &Address) -> Result<Vec<Said>> {
        let first: Vec<Said> = nodes(&self.comments);
        if self.comments["totalCount"].as_u64().is_none_or(|total| total <= first.len() as u64) {
            return Ok(first);
        }
        let fields = ["-f", &format!("query={COMMENTS}"), "-f", &format!("id={}", self.id)];
        query(root, address, &fields, "/data/node/comments")
    }

    fn item(&self, comments: &[Said]) -> Option<Item> {
        let quoted: Vec<_> = comments.iter().map(Said::quoted).collect();
        let (first, replies) = quoted.split_first()?;
        let line = self.line.or(self.original_line).map(|line| format!(":{line}")).unwrap_or_default();
        let moved = if self.is_outdated { ", as it was in an earlier commit" } else { "" };
        let replies = replies.join("\n");
        // The latest replies say where it stands.
        let latest = tail(&replies, QUOTED_COMMENT_BYTES);
        let latest =
            if latest == replies { latest.into() } else { format!("(Earlier replies are cut.)\n> …{latest}") };
        let text =
            format!("## An unresolved thread at {}{line}{moved}\n{first}\n{latest}", one_line(&printable(&self.path)));
        Some(Item {
            kind: Kind::Thread,
            key: Digest::of(format!("{}\n{first}\n{replies}", self.id)),
            text: text.trim().into(),
        })
    }
}

/// The first of `keys` that has words. A job and a commit's status name the same things differently.
fn either<'a>(check: &'a Value, keys: &[&str]) -> &'a str {
    keys.iter().filter_map(|key| check[key].as_str()).find(|text| !text.is_empty()).unwrap_or_default()
}

fn outcome(check: &Value) -> &str {
    either(check, &["conclusion", "state"])
}

fn failed_check(root: &Path, address: &Address, head: &str, check: &Value, taken: &[Digest]) -> Result<Option<Item>> {
    let name = format!("{} {}", either(check, &["workflowName"]), either(check, &["name", "context"]));
    let (name, link) = (one_line(&printable(&name)), one_line(&printable(either(check, &["detailsUrl", "targetUrl"]))));
    // A job that is run again on the same commit is the same failure. Its log is news, if that came late.
    let key = |has_log: bool| Digest::of(format!("{head}\n{name}\n{has_log}"));
    if taken.contains(&key(true)) {
        return Ok(None);
    }
    let job =
        link.split_once("/actions/runs/").and_then(|(_, rest)| rest.split(['/', '?']).nth(2)?.parse::<u64>().ok());
    let repository = address.whole_repository();
    let read = |job: u64| {
        gh::run(root, &["run", "view", "--repo", &repository, "--job", &job.to_string(), "--log-failed"], "")
    };
    let (has_log, detail) = match job.map(read) {
        Some(Ok(log)) if !log.trim().is_empty() => (true, render::fence("", &failing_part(&log))),
        Some(Err(error)) if error.code != gh::FAILED => return Err(error),
        Some(Err(error)) => (false, format!("Its log cannot be read. {}", clip(&one_line(&error.message), 300))),
        _ => (false, format!("It has no log that can be read here: {}", clip(&link, 300))),
    };
    let text = format!("## A check failed: {}\n{detail}", clip(&name, 200));
    Ok(Some(Item { kind: Kind::Check, key: key(has_log), text }))
}

/// What leads up to the last error. Each line begins with its job, its step and its time.
fn failing_part(log: &str) -> String {
    let words = |line: &str| {
        let line = line.splitn(3, '\t').last().unwrap_or_default().trim_start_matches('\u{feff}');
        let is_time = |word: &str| word.ends_with('Z') && word.starts_with(|each: char| each.is_ascii_digit());
        line.split_once(' ').filter(|(first, _)| is_time(first)).map_or(line, |(_, rest)| rest).to_owned()
    };
    let mut lines: Vec<_> = log.lines().map(words).collect();
    lines.truncate(lines.iter().rposition(|line| line.starts_with("##[error]")).map_or(usize::MAX, |last| last + 1));
    without_escapes(tail(&lines.join("\n"), QUOTED_COMMENT_BYTES))
}
