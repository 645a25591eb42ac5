//! Pushes a branch where git would, and opens a pull request for it with `gh`.

use super::pushed_files;
use crate::github::gh::{self, Address};
use crate::github::pull::{self, Pull};
use agents_base::text::{clip, head, shell_words, tail};
use agents_base::{Error, Result};
use agents_git::{git, history};
use agents_host::process;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;

/// GitHub takes 256 characters and 65,536.
const TITLE_BYTES: usize = 250;
const BODY_BYTES: usize = 65_000;

/// Where a branch goes, and where its pull request does. Working it out needs no network.
pub struct Destination {
    root: PathBuf,
    pub branch: String,
    pub remote: String,
    /// The remote whose repository gets the pull request. From a fork, it is another one.
    base_remote: String,
    /// Absent if that repository is not known to have the branch that we started from. Then its default is taken.
    pub base: Option<String>,
}

/// How far a pull request got.
#[derive(serde::Serialize, schemars::JsonSchema)]
pub struct PullRequest {
    remote: String,
    pub pushed: bool,
    /// Null if it could not be opened.
    pub url: Option<String>,
    /// It was open already, and has the new body.
    updated: bool,
    /// The user's own commits that the remote lacked, each as its id and its subject.
    other_commits: Vec<String>,
}

impl PullRequest {
    pub fn describe(&self) -> Option<String> {
        let verb = if self.updated { "updated" } else { "opened" };
        Some(format!("Pushed to {}, and {verb} {}", self.remote, self.url.as_ref()?))
    }
}

/// What a pull request is to say.
pub struct Text<'a> {
    pub title: &'a str,
    pub body: &'a str,
    /// Where the body is left if `gh` fails.
    pub kept: &'a Path,
    /// For a new one.
    pub is_draft: bool,
}

struct Opened {
    url: String,
    updated: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Hosted {
    host: String,
    owner: String,
    name: String,
}

impl Hosted {
    /// From `https://host/owner/name.git`, `ssh://git@host:22/owner/name` or `git@host:owner/name.git`.
    fn parse(url: &str) -> Option<Self> {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
        };
        let host = authority.rsplit('@').next()?.split(':').next().filter(|host| !host.is_empty())?;
        let path = path.trim_matches('/');
        let (owner, name) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;
        (!name.contains('/')).then(|| Self { host: host.to_lowercase(), owner: owner.into(), name: name.into() })
    }
}

fn setting(root: &Path, key: &str) -> Option<String> {
    git::line(root, &["config", "--get", key]).ok().filter(|value| !value.is_empty())
}

/// A cut within a line could undo its escaping.
fn whole_lines(body: &str) -> String {
    match head(body, BODY_BYTES).rsplit_once('\n') {
        Some((start, _)) if body.len() > BODY_BYTES => format!("{start}\n\n(Cut at GitHub's limit.)"),
        _ => clip(body, BODY_BYTES),
    }
}

/// With the user's credentials, for which git may ask only at a terminal.
fn to_remote(git: &mut Command) -> Result<std::result::Result<(), String>> {
    if !std::io::stdin().is_terminal() {
        git.env("GIT_TERMINAL_PROMPT", "0");
    }
    let output = process::output(git, b"")?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok(if output.status.success() { Ok(()) } else { Err(tail(said.trim(), 2000).into()) })
}

impl Destination {
    /// `from` is the branch that `branch` was started from.
    pub fn of(root: &Path, branch: &str, from: Option<&str>) -> Result<Self> {
        let listing = git::line(root, &["remote"])?;
        let remotes: Vec<_> = listing.lines().collect();
        let named = |name: &str| remotes.contains(&name).then(|| name.to_owned());
        let of = |branch: Option<&str>, key: &str| {
            setting(root, &format!("branch.{}.{key}", branch?)).filter(|it| it != ".")
        };
        let remote = of(Some(branch), "pushRemote")
            .or_else(|| setting(root, "remote.pushDefault"))
            .or_else(|| of(Some(branch), "remote"))
            .or_else(|| of(from, "pushRemote"))
            .or_else(|| named("origin"))
            .or_else(|| of(from, "remote"))
            .or_else(|| remotes.first().filter(|_| remotes.len() == 1).map(|only| only.to_string()))
            .ok_or_else(|| {
                let message = format!("Git knows no remote to push {branch} to. Nothing was changed.");
                let hint = "Add one with `git remote add origin URL`, or choose one with `git config remote.pushDefault NAME`.";
                Error::refused("no_remote", message, hint)
            })?;
        // In gh's own order.
        let chosen = remotes.iter().find(|name| setting(root, &format!("remote.{name}.gh-resolved")).is_some());
        let base_remote = chosen.into_iter().chain(&["upstream", "github", "origin"]).find_map(|name| named(name));
        let base_remote = base_remote.unwrap_or(remote.clone());
        let known = git::line(root, &["for-each-ref", "--format=%(refname)", &format!("refs/remotes/{base_remote}/")])?;
        let is_there = |name: &String| {
            known.is_empty() || known.lines().any(|known| known == format!("refs/remotes/{base_remote}/{name}"))
        };
        let tracked = of(from, "merge").and_then(|whole| Some(whole.strip_prefix("refs/heads/")?.to_owned()));
        let base = tracked.into_iter().chain(from.map(Into::into)).filter(|name| name != branch).find(is_there);
        Ok(Self { root: root.into(), branch: branch.into(), remote, base_remote, base })
    }

    /// The commits up to `tip` that the remotes lacked when they were last fetched, as `ID SUBJECT`, newest first.
    /// Those with one of `receipts` are the landings that were asked for, and are left out.
    pub fn also_going(&self, tip: &str, receipts: &[String]) -> Result<Vec<String>> {
        let mut git = git::command(&self.root, &["log", "--no-show-signature", "--format=%h %s", "--fixed-strings"]);
        git.args(receipts.iter().map(|receipt| format!("--grep=Approval-Receipt: sha256:{receipt}")));
        git.args((!receipts.is_empty()).then_some("--invert-grep")).args([tip, "--not"]);
        git.args([&self.remote, &self.base_remote].map(|remote| format!("--remotes={remote}/*")));
        Ok(process::line(git.arg("--"))?.lines().map(Into::into).collect())
    }

    /// The commit that the base had when it was last fetched.
    pub fn fetched_base(&self) -> Option<String> {
        let name = format!("refs/remotes/{}/{}", self.base_remote, self.base.as_deref().unwrap_or("HEAD"));
        git::resolve(&self.root, &name).ok()?
    }

    /// Its pull request, as GitHub has it now. With no address known, an earlier branch may have had the same name.
    pub fn look(&self, url: Option<&str>) -> Result<Option<Pull>> {
        if let Some(url) = url {
            return pull::view(&self.root, &[url]);
        }
        let Some(pushed) = git::resolve(&self.root, &format!("refs/remotes/{}/{}", self.remote, self.branch))? else {
            return Ok(None);
        };
        let (repository, head) = self.places();
        let which: Vec<_> = [&*head].into_iter().chain(repository.iter().flat_map(|it| ["--repo", it])).collect();
        Ok(pull::view(&self.root, &which)?.filter(|pull| pull.is_open() || pull.head_ref_oid == pushed))
    }

    /// Gives the tip of the branch that `pull` goes to.
    pub fn fetch_base(&self, pull: &Pull) -> Result<String> {
        self.fetch(&self.base_remote, &pull.base_ref_name)
    }

    pub fn fetch_branch(&self) -> Result<String> {
        self.fetch(&self.remote, &self.branch)
    }

    fn fetch(&self, remote: &str, branch: &str) -> Result<String> {
        let arguments = ["fetch", "-q", "--no-tags", "--no-recurse-submodules", "--", remote];
        to_remote(git::command(&self.root, &arguments).arg(format!("refs/heads/{branch}")))?.map_err(|said| {
            let message = format!("Git could not fetch {branch} from {remote}. Nothing was changed.\n{said}");
            Error::external("fetch_failed", message, "Mend what it reports, then give this command again.")
        })?;
        history::commit(&self.root, "FETCH_HEAD")
    }

    /// Whether a number alone, in its pull request, means an issue of the repository `OWNER/NAME`.
    pub fn is_in(&self, repository: &str) -> bool {
        let base = self.hosted(&self.base_remote, &["url"]);
        base.is_some_and(|base| format!("{}/{}", base.owner, base.name).eq_ignore_ascii_case(repository))
    }

    /// Pushes, and opens the pull request or gives the open one this body.
    pub fn publish(&self, text: &Text, other_commits: Vec<String>) -> (PullRequest, Option<Error>) {
        let pushed = self.push();
        let mut request = PullRequest {
            remote: self.remote.clone(),
            pushed: pushed.is_ok(),
            url: None,
            updated: false,
            other_commits,
        };
        match pushed.and_then(|()| self.open(text)) {
            Ok(opened) => request = PullRequest { url: Some(opened.url), updated: opened.updated, ..request },
            Err(error) => return (request, Some(error)),
        }
        (request, None)
    }

    /// With the user's hooks and credentials, and never with force.
    fn push(&self) -> Result<()> {
        let refspec = format!("refs/heads/{0}:refs/heads/{0}", self.branch);
        let (Self { branch, remote, .. }, tip) =
            (self, history::commit(&self.root, &format!("refs/heads/{}", self.branch))?);
        let push = |mut git: Command| {
            to_remote(git.args(["push", "--no-follow-tags", "--set-upstream", "--", remote, &refspec]))
        };
        let Err(said) = pushed_files::with_git(&self.root, &tip, push)? else { return Ok(()) };
        let message = format!("The change is on the branch {branch}, but git could not push it:\n{said}");
        let (switch, pull) =
            (shell_words(["git", "switch", branch]), shell_words(["git", "pull", "--no-rebase", remote, branch]));
        let push = shell_words(["git", "push", "-u", remote, branch]);
        let hint = format!(
            "Mend what it reports, then give this command again, or `{push}`. If the remote's branch has moved: `{switch}`, then `{pull}`."
        );
        Err(Error::external("push_failed", message, hint))
    }

    /// By the address as the user wrote it: `url.….insteadOf` may lead to a mirror.
    fn hosted(&self, remote: &str, keys: &[&str]) -> Option<Hosted> {
        keys.iter().find_map(|key| Hosted::parse(&setting(&self.root, &format!("remote.{remote}.{key}"))?))
    }

    /// The repository to ask, unless `gh` is to choose; and the branch as that knows it.
    fn places(&self) -> (Option<String>, String) {
        let pushed_to = self.hosted(&self.remote, &["pushurl", "url"]);
        let resolved = setting(&self.root, &format!("remote.{}.gh-resolved", self.base_remote));
        let told = std::env::var("GH_REPO").ok().into_iter().chain(resolved).find(|named| named.contains('/'));
        let base = self.hosted(&self.base_remote, &["url"]).filter(|_| told.is_none());
        let base_owner =
            told.as_deref().and_then(|named| named.rsplit('/').nth(1)).or(base.as_ref().map(|it| &*it.owner));
        let fork = pushed_to.filter(|fork| base_owner.is_some_and(|owner| !owner.eq_ignore_ascii_case(&fork.owner)));
        let head = fork.map_or(self.branch.clone(), |fork| format!("{}:{}", fork.owner, self.branch));
        // Any other host may be an alias of ssh's, which gh looks up when it reads the remotes itself.
        let repository =
            base.filter(|base| base.host == "github.com").map(|base| format!("{}/{}", base.owner, base.name));
        (repository, head)
    }

    fn open(&self, text: &Text) -> Result<Opened> {
        let (title, body, (repository, head)) = (clip(text.title, TITLE_BYTES), whole_lines(text.body), self.places());
        let options = [
            ("--repo", repository.as_ref()),
            ("--head", Some(&head)),
            ("--base", self.base.as_ref()),
            ("--title", Some(&title)),
        ];
        let options = options.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
        let create: Vec<_> =
            ["pr", "create"].into_iter().chain(options).chain(text.is_draft.then_some("--draft")).collect();
        let address = |said: &str| said.split_whitespace().rfind(|word| word.contains("://")).map(String::from);
        let kept = text.kept.to_string_lossy();
        let (failure, by_hand) = match gh::run(&self.root, &[&create[..], &["--body-file", "-"]].concat(), &body) {
            Ok(said) => return Ok(Opened { url: address(&said).unwrap_or_default(), updated: false }),
            Err(error) => match address(&error.message).filter(|_| error.message.contains("already exists")) {
                None => (error, shell_words([&create[..], &["--body-file", &kept]].concat())),
                Some(url) => {
                    // `gh pr edit` asks for what GitHub has since removed, until gh 2.82.1.
                    let pull = Address::parse(&url)?;
                    let path = format!("repos/{}/pulls/{}", pull.repository, pull.number);
                    let edit = [pull.api(), vec!["-X", "PATCH", &path]].concat();
                    match gh::run(&self.root, &[&edit[..], &["-f", &format!("body={body}")]].concat(), "") {
                        Ok(_) => return Ok(Opened { url, updated: true }),
                        Err(error) => (error, shell_words([&edit[..], &["-F", &format!("body=@{kept}")]].concat())),
                    }
                }
            },
        };
        agents_host::files::replace(text.kept, body)?;
        Err(Error {
            message: format!(
                "{} is pushed to {}, but its pull request is not written. {}",
                self.branch, self.remote, failure.message
            ),
            hint: format!("{} Or by hand: gh {by_hand}", failure.hint),
            ..failure
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_address_gives_its_owner() {
        let expected = Hosted { host: "github.com".into(), owner: "ada".into(), name: "app.js".into() };
        for url in [
            "https://x:y@GitHub.com/ada/app.js.git/",
            "git@github.com:ada/app.js",
            "ssh://git@github.com:22/ada/app.js.git",
        ] {
            assert_eq!(Hosted::parse(url), Some(expected.clone()), "{url}");
        }
        for url in ["/srv/ada/app.git", "../a:b/c", "file:///ada/app", "https://example.com/group/sub/app"] {
            assert_eq!(Hosted::parse(url), None, "{url}");
        }
    }
}
