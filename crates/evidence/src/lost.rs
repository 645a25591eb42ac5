//! Which tests of the base no longer run, from what the runner said on each tree.

use super::ecosystems::every;
use super::output::{Names, Sign, Tally};
use super::split::Shape;

/// Tests that are gone or skipped. Some may have no name.
#[derive(Debug, Default, PartialEq)]
pub struct Lost {
    pub names: Vec<String>,
    pub count: u64,
}

/// `crossed` is of the new code with the base's tests, which has those that the base itself could not build or reach.
pub fn lost(base: Option<&Tally>, crossed: Option<&Tally>, gate: &Tally, shape: &Shape) -> Lost {
    let earlier: Vec<_> = [base, crossed].into_iter().flatten().filter(|tally| tally.runner).collect();
    let most = earlier.iter().map(|tally| tally.count()).max().unwrap_or(0);
    let now = if gate.runner { gate.count() } else { 0 };
    let lists = |tally: &Tally| tally.lists_all() && !tally.has(Sign::PackagesOnly);
    let mut names = Vec::new();
    if gate.lists_all() || !gate.runner {
        // With the same tests and as many run, a name that differs came from the code or from the clock.
        if !shape.altered.is_empty() || now < most || gate.skipped.keys().any(|name| ran_before(&earlier, name)) {
            names = missing(&expected(&earlier), gate, shape);
        }
        // A test that was red must be seen to run, however many others do.
        let red = base
            .iter()
            .filter(|it| it.runner)
            .flat_map(|it| it.failed.keys().filter(|name| it.ran.contains_key(*name)));
        let mut wanted: Names = red.map(|name| (name.clone(), 1)).collect();
        wanted.retain(|name, _| !names.contains(name) && !gate.ran.contains_key(name));
        names.extend(missing(&wanted, &Tally::without(gate, &expected(&earlier)), shape));
    }
    if !lists(gate) || !earlier.iter().any(|tally| lists(tally)) {
        let skipped = |tally: &Tally| tally.totals.map(|totals| totals.skipped);
        let skips_no_more = skipped(gate).is_some() && earlier.iter().all(|tally| skipped(tally) >= skipped(gate));
        let skipping = shape.declared.newly_skipped.iter().filter(|_| !skips_no_more);
        for test in shape.declared.gone.iter().chain(skipping) {
            if !names.iter().any(|name| name.ends_with(&test.name)) {
                names.push(format!("{}::{}", test.path, test.name));
            }
        }
    }
    // A listing is more exact than a total: a file that fails to load counts as one test, and its tests as none.
    let by_total =
        if gate.lists_all() && earlier.iter().all(|tally| tally.lists_all()) { 0 } else { most.saturating_sub(now) };
    Lost { count: by_total.max(names.len() as u64), names }
}

fn ran_before(earlier: &[&Tally], name: &str) -> bool {
    earlier.iter().any(|tally| tally.ran.contains_key(name))
}

/// The names that the base's tests go by.
fn expected(earlier: &[&Tally]) -> Names {
    let listed: Vec<_> = earlier.iter().filter(|tally| tally.lists_all()).collect();
    match listed[..] {
        // Both ran them all, so only what both call the same is a steady name.
        [base, crossed] if base.count() == crossed.count() => {
            let shared =
                base.ran.iter().map(|(name, count)| (name.clone(), *count.min(crossed.ran.get(name).unwrap_or(&0))));
            shared.collect()
        }
        _ => listed.into_iter().max_by_key(|tally| tally.count()).map(|tally| tally.ran.clone()).unwrap_or_default(),
    }
}

/// Those of `expected` that `gate` did not run, under that name or one that it was moved or renamed to.
fn missing(expected: &Names, gate: &Tally, shape: &Shape) -> Vec<String> {
    let surplus = |of: &Names, over: &Names| -> Vec<(String, u64)> {
        let counts = of.iter().map(|(name, count)| (name.clone(), count.saturating_sub(*over.get(name).unwrap_or(&0))));
        counts.filter(|(_, count)| *count > 0).collect()
    };
    let (mut gone, gained) = (surplus(expected, &gate.ran), surplus(&gate.ran, expected));
    // A package that moved may have any name, and then the declarations tell whether its tests came along.
    let widest: fn(&str) -> String = if gate.has(Sign::PackagesOnly) { |_| String::new() } else { last_part };
    for likeness in [without_numbers, widest] {
        let mut spare = Names::new();
        gained.iter().for_each(|(name, count)| *spare.entry(likeness(name)).or_default() += count);
        gone.retain_mut(|(name, count)| {
            let spare = spare.get_mut(&likeness(name)).filter(|_| !gate.skipped.contains_key(name));
            if let Some(spare) = spare {
                let moved = (*count).min(*spare);
                *spare -= moved;
                *count -= moved;
            }
            *count > 0
        });
    }
    let was_renamed = |name: &str| !gained.is_empty() && shape.declared.renamed.iter().any(|old| name.ends_with(old));
    gone.into_iter().map(|(name, _)| name).filter(|name| !was_renamed(name)).collect()
}

/// Times, ports and process ids find their way into names. A short number tells one case from the next.
fn without_numbers(name: &str) -> String {
    let pieces = name.split_inclusive(|letter: char| !letter.is_ascii_hexdigit());
    pieces.filter(|piece| piece.bytes().filter(u8::is_ascii_digit).count() < 4).collect()
}

/// The name without its file, module or class.
fn last_part(name: &str) -> String {
    let after = |text: &str, separator: &str| text.rsplit(separator).next().unwrap_or(text).to_owned();
    let name = every(|it| it.separators).fold(after(name, "::"), |name, separator| after(&name, separator));
    if name.contains([' ', '/']) { name } else { after(&name, ".") }
}
