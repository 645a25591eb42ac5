//! The verdict as GitHub's workflow commands, which it shows on the lines of a pull request.

use super::words;
use crate::check::Verdict;
use crate::present::sarif::{Place, Places};
use agents_base::limits::KIB;
use agents_base::text::printable;
use agents_evidence::Checked;

pub fn annotations(verdict: &Verdict, places: &Places) -> String {
    let failure = |check: &Checked| {
        let (result, blame) = (words::result(check), words::blame(check).unwrap_or_default());
        let message = format!("{}: {result}. {blame}\n\n{}", check.ran.result.command, check.ran.excerpt(3 * KIB));
        command("error", "A check fails", Some(places.fallback()), &message)
    };
    let concerns = verdict.concerns.iter().map(|concern| {
        let level = if concern.blocking && concern.waived_by.is_none() { "error" } else { "notice" };
        let place = places.of_concern(concern).into_iter().next().unwrap_or_else(|| places.fallback());
        command(level, concern.code.as_str(), Some(place), &crate::present::concerns::line(concern))
    });
    let rewrite =
        verdict.rewrite().map(|said| command("error", "The checks change files", Some(places.fallback()), &said));
    let passed = verdict.passes().then(|| command("notice", "The change passes", None, &words::outcome(verdict)));
    verdict.failures().map(failure).chain(rewrite).chain(concerns).chain(passed).collect()
}

/// On one line, so that nothing in `message` can begin a command of its own.
fn command(level: &str, title: &str, place: Option<Place>, message: &str) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let place = place.map(|place| format!("file={},line={},", property(&place.path), place.line)).unwrap_or_default();
    format!("::{level} {place}title={}::{}\n", property(title), data(message.trim_end()))
}
