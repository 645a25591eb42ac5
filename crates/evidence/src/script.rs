//! The simple commands of a shell script.

use crate::ecosystems::lists;
use crate::syntax::{Node, Parsed, children, walk};
use std::collections::BTreeSet;
use std::ops::Range;

/// They come before the program.
const PREFIXES: &[&str] = &["env", "exec", "time", "timeout", "nice", "command", "run"];
/// They run text that the script does not show.
const OPAQUE: &[&str] = &["eval", "xargs", "parallel"];

#[derive(Clone, Debug)]
pub struct Script {
    /// In the order of the text.
    pub steps: Vec<Step>,
    /// If not, it may run more than its steps, and nothing may be concluded from their absence.
    pub is_understood: bool,
    /// Whether it goes from each step to the next, whatever their exit statuses.
    pub goes_on: bool,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// From its program on, without quotes.
    words: Vec<String>,
    pub range: Range<usize>,
    pub writes_to_pipe: bool,
    pub reads_from_pipe: bool,
    /// Whether it lies in a loop or a function, and so may run again after what follows it.
    pub may_repeat: bool,
}

impl Step {
    pub fn words(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }
}

impl Script {
    pub fn read(text: &str) -> Self {
        let mut script = Self { steps: Vec::new(), is_understood: false, goes_on: true };
        let Some(parsed) = Parsed::new(tree_sitter_bash::LANGUAGE.into(), text) else { return script };
        script.is_understood = !parsed.root().has_error();
        // Where the commands begin that stand before or after a pipe.
        let (mut writers, mut readers, mut repeats_until) = (BTreeSet::new(), BTreeSet::new(), 0);
        for node in walk(parsed.root()) {
            match node.kind() {
                "pipeline" => {
                    let members: Vec<_> = children(node).into_iter().filter(|member| member.is_named()).collect();
                    writers.extend(members.iter().rev().skip(1).map(|member| last_command(*member).start_byte()));
                    readers.extend(members.iter().skip(1).map(Node::start_byte));
                }
                "for_statement" | "c_style_for_statement" | "while_statement" | "function_definition" => {
                    repeats_until = repeats_until.max(node.end_byte());
                }
                "list" | "if_statement" | "case_statement" => script.goes_on = false,
                "command" => {
                    let (words, start) = (words(&parsed, node), node.start_byte());
                    let Some(program) = words.first() else { continue };
                    script.is_understood &= !OPAQUE.contains(&program.as_str());
                    script.goes_on &= program != "set";
                    script.steps.push(Step {
                        words,
                        range: node.byte_range(),
                        writes_to_pipe: writers.contains(&start),
                        reads_from_pipe: readers.contains(&start),
                        may_repeat: start < repeats_until,
                    });
                }
                _ => {}
            }
        }
        script
    }
}

/// The grammar takes all of `a && b 2>&1` for the left side of a pipe that follows it.
fn last_command(mut node: Node) -> Node {
    loop {
        let inner = match node.kind() {
            "redirected_statement" => node.child_by_field_name("body"),
            "list" => children(node).pop(),
            _ => None,
        };
        let Some(inner) = inner else { return node };
        node = inner;
    }
}

fn words(parsed: &Parsed, command: Node) -> Vec<String> {
    let arguments: Vec<_> = command.children_by_field_name("argument", &mut command.walk()).collect();
    let unquoted = |node: Node| match shlex::split(parsed.text(node)) {
        Some(mut one) if one.len() == 1 => one.remove(0),
        _ => parsed.text(node).into(),
    };
    let is_prefix = |word: &String| {
        let is_setting = word.contains('=') || word.starts_with(|first: char| first.is_ascii_digit());
        PREFIXES.contains(&word.as_str()) || lists(|it| it.prefixes, word) || is_setting
    };
    command.child_by_field_name("name").into_iter().chain(arguments).map(unquoted).skip_while(is_prefix).collect()
}
