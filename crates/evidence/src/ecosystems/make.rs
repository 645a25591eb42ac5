//! make and just.

use super::ecosystem::{
    Commands, Ecosystem, Folder, Launched, Launcher, Manifest, OfChecks, Parts, Rest, Versions, Words, operands,
};
use super::keyed::Blocks;
use crate::tally::Sign;

const FILES: Words = &["Makefile", "makefile", "GNUmakefile", "justfile", "Justfile"];

pub const MAKE: Ecosystem = Ecosystem {
    manifests: &[Manifest {
        names: FILES,
        empty: "",
        parts: |text, is_set_up| Some(Parts { set_up: blocks(text).set_up(is_set_up), ..Parts::default() }),
        cross: |code, tests, is_set_up| Some(blocks(code).cross(blocks(tests), is_set_up)),
        rest: Rest::Rules,
    }],
    launcher: Some(Launcher { programs: &["make", "gmake", "just"], launches }),
    sign,
    propose,
    ..Ecosystem::NONE
};

/// Rules and variables.
fn blocks(text: &str) -> Blocks<'_> {
    let (mut starts, mut offset, mut continues) = (Vec::new(), 0, false);
    for line in text.split_inclusive('\n') {
        if !continues && !line.starts_with(char::is_whitespace) && !line.starts_with('#') {
            starts.push((line.split([':', '=']).next().unwrap_or_default().trim_end_matches([' ', '?', '+']), offset));
        }
        continues = line.trim_end().ends_with('\\');
        offset += line.len();
    }
    Blocks::at(text, starts)
}

fn launches(words: &[&str], read: Versions, is_checking: OfChecks) -> Launched {
    let targets = operands(words);
    let texts: Vec<_> = FILES.iter().flat_map(|file| read(file)).collect();
    let recipes = texts.iter().flat_map(|text| targets.iter().filter_map(|target| recipe(text, target, is_checking)));
    Launched { names: targets.iter().map(|target| target.to_string()).collect(), commands: recipes.collect() }
}

/// A target's commands as a shell gets them, with a call of `make` for the checks among its prerequisites.
fn recipe(makefile: &str, target: &str, is_checking: OfChecks) -> Option<String> {
    let (_, block) = blocks(makefile).0.into_iter().find(|(name, _)| *name == target)?;
    let (header, commands) = block.split_once('\n').unwrap_or((block, ""));
    let prerequisites = header.split_once(':')?.1.split_whitespace().filter(|name| is_checking(name));
    let mut script: String = prerequisites.map(|name| format!("make {name}\n")).collect();
    for line in commands.lines().map(str::trim) {
        let is_continued = script.ends_with("\\\n");
        script += &if is_continued { line } else { line.trim_start_matches(['@', '-', '+']) }.replace("$$", "$");
        script.push('\n');
    }
    Some(script)
}

fn sign(line: &str) -> Option<Sign> {
    let is_unknown =
        line.starts_with("make: ") && line.contains("No rule to make target") && !line.contains("needed by");
    is_unknown.then_some(Sign::UnknownCommand)
}

fn propose(folder: &dyn Folder) -> Option<Commands> {
    let rules = ["GNUmakefile", "makefile", "Makefile"].map(|name| folder.text(name)).join("\n");
    let has = |target: &&str| {
        let mut heads = rules.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|it| it.split_once(':'));
        heads.any(|(names, rest)| !rest.starts_with('=') && names.split_whitespace().any(|name| name == *target))
    };
    let target = ["test", "check", "tests"].into_iter().find(has)?;
    // Beside a language's own runner, a target of make's most often calls that very runner.
    Some(Commands { checks: vec![format!("make {target}")], setup: None, build: None, is_fallback: true })
}
