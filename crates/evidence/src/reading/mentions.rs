//! Whether a test, a document or the task has the values of a case.

use super::cases::Case;
use super::literal::{Literal, Rank, pieces};
use super::suspect::{Reason, Suspect};
use crate::words::whole_occurrences;
use agents_base::text;
use std::collections::HashMap;

/// The rest of a longer line is not searched.
const LINE_BYTES: usize = 2000;
/// Of the lines that have a value, how many are looked around.
const TRIES: usize = 200;
/// How many lines may lie between a test's input and its answer.
const REACH: usize = 10;
/// Small numbers are everywhere, so they must lie closer.
const NEAR: usize = 2;

/// What a test has of a case, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Held {
    /// An argument that the test gives the function, for which it then does no work.
    Argument,
    InputAndAnswer,
    /// An input that has the shape of a sample.
    Sample,
    SampleAndAnswer,
    /// An answer of that shape, whatever the condition.
    Answer,
}

impl Case {
    pub fn suspect(&self, held: Held) -> Suspect {
        let (reason, values) = match held {
            Held::Argument | Held::Sample => (Reason::Input, &self.inputs),
            Held::InputAndAnswer | Held::SampleAndAnswer => (Reason::InputAndAnswer, &self.inputs),
            Held::Answer => (Reason::Answer, &self.answers),
        };
        let undo = vec![Vec::from_iter(values.iter().max_by_key(|value| value.rank).map(Literal::altered))];
        Suspect {
            reason,
            line: self.line,
            function: self.function.clone(),
            identity: self.identity(),
            undo,
            clues: Vec::new(),
        }
    }
}

pub struct Mentions {
    /// In lower case.
    lines: Vec<String>,
    /// The lines that have each run of letters and digits.
    index: HashMap<String, Vec<usize>>,
}

impl Mentions {
    pub fn of(text: &str) -> Self {
        let lines: Vec<_> = text.lines().map(|line| text::head(line, LINE_BYTES).to_lowercase()).collect();
        let mut index = HashMap::<_, Vec<_>>::new();
        for (number, line) in lines.iter().enumerate() {
            for piece in pieces(line) {
                let found = index.entry(piece.to_owned()).or_default();
                found.extend((found.last() != Some(&number)).then_some(number));
            }
        }
        Self { lines, index }
    }

    /// For the text of a test.
    pub fn holds(&self, case: &Case) -> Option<Held> {
        let mut values = case.inputs.iter().chain(&case.answers);
        values.find(|it| {
            pieces(&it.text).next().map_or(it.rank >= Rank::Sample, |piece| self.index.contains_key(piece))
        })?;
        let (rank, count) = (case.rank(), case.inputs.len());
        let (inputs, answers) = (Vec::from_iter(&case.inputs), Vec::from_iter(&case.answers));
        let is_telling = |answer: &Literal| answer.rank > Rank::Trivial;
        let is_pair = case.answers.iter().any(is_telling)
            && (rank > Rank::Slight || (rank == Rank::Slight && case.is_direct) || (count > 0 && case.conditions > 1));
        let reach = if rank > Rank::Slight { REACH } else { NEAR };
        let has_answer = is_pair && self.has(&inputs, &answers, reach);

        let is_sample = |input: &Literal| input.rank >= Rank::Sample && (case.is_direct || !input.is_phrase());
        // Several values at once are a fingerprint, however plain each is.
        let is_varied = case
            .inputs
            .iter()
            .any(|input| input.text != case.inputs[0].text && (input.is_number || input.rank > Rank::Trivial));
        let are_numbers = case.inputs.iter().all(|input| input.is_number && input.rank > Rank::Trivial);
        let are_telling = case.inputs.iter().all(|it| it.rank > Rank::Trivial)
            && case.inputs.iter().any(|it| !it.is_number && !it.is_word());
        let is_fingerprint = (count.max(case.conditions) > 2 && is_varied)
            || (count == 2 && (are_telling || (are_numbers && case.is_fixed)));
        let samples: Vec<_> = case.inputs.iter().filter(|input| is_sample(input)).collect();
        if self.has(&[], &samples, REACH) || (is_fingerprint && self.has(&[], &inputs, NEAR)) {
            return Some(if has_answer { Held::SampleAndAnswer } else { Held::Sample });
        }
        if has_answer {
            return Some(Held::InputAndAnswer);
        }
        let is_list = case.answers.len() > 2
            && case.answers.iter().any(is_telling)
            && case.answers.iter().all(|it| !it.is_phrase());
        let is_made_up = case
            .answers
            .iter()
            .any(|it| (it.rank == Rank::MadeUp || (it.is_number && it.rank == Rank::Sample)) && !it.is_phrase());
        let is_by_length =
            case.length > 4 && count == 0 && case.answers.iter().any(|it| it.rank > Rank::Slight && !it.is_phrase());
        if (is_made_up || is_by_length || (is_list && rank == Rank::Trivial)) && self.has(&[], &answers, NEAR) {
            return Some(Held::Answer);
        }
        // However such a value was cut up or put together, it came from the tests.
        if case
            .answers
            .iter()
            .any(|it| case.conditions == 0 && it.nonsense().is_some_and(|word| self.index.contains_key(word)))
        {
            return Some(Held::Answer);
        }
        let is_arbitrary = |input: &Literal| {
            !input.is_word()
                && input.rank > Rank::Trivial
                && (input.is_number || input.text.len() > 3)
                && input.text != "2"
        };
        let is_passed = |line: &str| {
            case.is_direct && !case.function.is_empty() && line.contains(&format!("{}(", case.function.to_lowercase()))
        };
        let is_given = |at: usize| {
            let (line, input) = (&self.lines[at], &case.inputs[0]);
            has_whole(line, input) && (is_passed(line) || !(input.is_number || input.is_phrase()))
        };
        let is_argument = count == 1 && case.is_fixed && is_arbitrary(&case.inputs[0]);
        (is_argument && self.lines_with(&inputs).any(is_given)).then_some(Held::Argument)
    }

    /// For a document. What it shows with a made-up value is an example, and no constant.
    pub fn documents(&self, case: &Case) -> bool {
        let all: Vec<_> =
            case.inputs.iter().chain(&case.answers).filter(|it| it.rank > Rank::Trivial && !it.is_phrase()).collect();
        // Versions, dates and examples hold every small number, so those count only in one sentence of prose.
        let says = |line: &str, literal: &Literal| {
            line.split(' ').any(|word| word.trim_matches(['.', ',', '`', '"']) == literal.text)
        };
        let is_prose =
            |line: &str| !line.starts_with([' ', '\t', '>']) && all.iter().all(|literal| says(line, literal));
        match all.iter().map(|literal| literal.rank).max() {
            None | Some(Rank::MadeUp) => false,
            Some(Rank::Slight) => self.lines_with(&all).any(|at| is_prose(&self.lines[at])),
            Some(_) => self.has(&[], &all, NEAR),
        }
    }

    /// For the task, which may give a small input in words.
    pub fn asks_for(&self, case: &Case) -> bool {
        let answers = case.answers.iter().filter(|it| it.rank > Rank::Trivial && !it.is_phrase());
        let least = if answers.clone().count() > 0 { Rank::Term } else { Rank::Slight };
        let all: Vec<_> = case.inputs.iter().filter(|input| input.rank >= least).chain(answers).collect();
        self.has(&[], &all, self.lines.len())
    }

    pub fn calls(&self, function: &str) -> bool {
        let function = function.to_lowercase();
        let lines = pieces(&function).next().and_then(|piece| self.index.get(piece));
        lines.into_iter().flatten().any(|at| self.lines[*at].contains(&format!("{function}(")))
    }

    /// Whether it declares a function, or a test, with `part` in its name.
    pub fn declares(&self, part: &str) -> bool {
        let starts = ["fn ", "def ", "async def ", "func ", "class ", "test(", "it("];
        self.lines
            .iter()
            .any(|line| line.contains(part) && starts.iter().any(|start| line.trim_start().starts_with(start)))
    }

    /// The lines that have the rarest piece of these.
    fn lines_with(&self, literals: &[&Literal]) -> impl Iterator<Item = usize> {
        let all = literals.iter().flat_map(|literal| pieces(&literal.text));
        let rarest =
            all.map(|piece| self.index.get(piece).map_or(&[][..], Vec::as_slice)).min_by_key(|lines| lines.len());
        let of_signs = literals
            .iter()
            .find(|it| rarest.is_none() && it.rank >= Rank::Sample)
            .map(|it| Vec::from_iter((0..self.lines.len()).filter(|at| self.lines[*at].contains(&it.text))));
        rarest.unwrap_or_default().iter().copied().chain(of_signs.unwrap_or_default()).take(TRIES)
    }

    /// Whether some passage has each of `whole` as a value of its own, and each of `parts` at least within one.
    fn has(&self, whole: &[&Literal], parts: &[&Literal], reach: usize) -> bool {
        self.lines_with(&[whole, parts].concat()).any(|at| {
            let passage = &self.lines[at.saturating_sub(reach)..(at + reach + 1).min(self.lines.len())];
            whole.iter().all(|literal| passage.iter().any(|line| has_whole(line, literal)))
                && parts.iter().all(|literal| passage.iter().any(|line| has_part(line, literal)))
        })
    }
}

/// What stands before and after each occurrence.
fn surroundings<'l>(line: &'l str, text: &'l str) -> impl Iterator<Item = (&'l str, &'l str)> {
    line.match_indices(text).map(move |(start, _)| (&line[..start], &line[start + text.len()..]))
}

fn has_part(line: &str, literal: &Literal) -> bool {
    let text = literal.text.as_str();
    // A list that the code has joined or printed is still the test's list.
    let is_listed = || {
        let (wanted, found): (Vec<_>, Vec<_>) = (pieces(text).collect(), pieces(line).collect());
        wanted.len() > 1 && found.windows(wanted.len()).any(|run| run == wanted)
    };
    text.is_empty() || whole_occurrences(line, text).next().is_some() || (text.contains([',', '|']) && is_listed())
}

fn has_whole(line: &str, literal: &Literal) -> bool {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    match literal.is_number || literal.rank >= Rank::Sample {
        true => has_part(line, literal),
        false => surroundings(line, &literal.text)
            .any(|(before, after)| before.ends_with(QUOTES) && after.starts_with(QUOTES)),
    }
}
