//! The table that `tests/protocol.test.js` also puts through the addon. In it, `<3 a>` stands for `aaa`.

use agents_core::report;
use agents_core::wire::{ToBroker, frame};
use serde_json::Value;

fn cases(name: &str) -> Vec<Value> {
    let repeat = |found: &regex_lite::Captures| found[2].repeat(found[1].parse().unwrap());
    let table = regex_lite::Regex::new(r"<(\d+) (.)>")
        .unwrap()
        .replace_all(include_str!("../../../tests/protocol-cases.json"), repeat);
    serde_json::from_str::<Value>(&table).unwrap()[name].as_array().unwrap().clone()
}

#[test]
fn frames_get_the_tables_verdicts() {
    for (index, case) in cases("frames").iter().enumerate() {
        let body = case["json"].as_str().unwrap().as_bytes();
        let mut decoder = frame::Decoder::default();
        decoder.push(&[&(body.len() as u32).to_be_bytes(), body].concat());
        let verdict = decoder.pop::<ToBroker>().map(Option::unwrap).err().map(|error| error.code);
        assert_eq!(verdict.as_deref(), case["error"].as_str(), "frame {index}");
    }
}

#[test]
fn reports_get_the_tables_verdicts() {
    for (index, case) in cases("reports").iter().enumerate() {
        match (
            report::validate(case["kind"].as_str().unwrap().parse().unwrap(), &case["report"]),
            case["problem"].as_str(),
        ) {
            (Ok(_), None) => {}
            (Err(error), Some(problem)) if error.message.contains(problem) => {}
            (verdict, expected) => panic!("report {index}: expected {expected:?}, got {verdict:?}"),
        }
    }
}
