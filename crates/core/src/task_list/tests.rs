use super::*;

fn read(text: &str, by: Option<By>) -> TaskList {
    TaskList::of_checklist("todo.md", text, by).unwrap()
}

fn open(list: &TaskList) -> Vec<&str> {
    list.tasks.iter().filter(|task| !task.is_done).map(|task| task.title.as_str()).collect()
}

fn refusal(text: &str, by: Option<By>) -> Error {
    TaskList::of_checklist("todo.md", text, by).err().unwrap()
}

const CHECKLIST: &str = "---
owner: me
---
# Night

Keep the API stable.

- [ ] Add `--quiet`
  to the **CLI**
  - [ ] and document it

  ```sh
  - [ ] not a box
  ```
- [x] Done before
  - [ ] left over
* [ ] Second
1. [ ] Third
- [ ]
- [] near miss

```
- [ ] in code
```
<!--
- [ ] in a comment
-->

Use tabs.
";

#[test]
fn a_task_is_an_open_item_inside_no_other_and_is_told_of_no_other() {
    let list = read(CHECKLIST, None);
    assert_eq!(open(&list), ["Add `--quiet` to the CLI", "Second", "Third"]);
    assert_eq!(list.tasks.iter().map(|task| task.line.unwrap()).collect::<Vec<_>>(), [8, 15, 17, 18]);
    let brief = list.brief(&list.tasks[0], "docs/todo.md");
    assert!(
        brief.starts_with("Add `--quiet`\nto the **CLI**\n- [ ] and document it\n\n```sh\n- [ ] not a box\n```\n"),
        "{brief}"
    );
    for wanted in ["docs/todo.md, under \"Night\"", "Keep the API stable.", "Use tabs."] {
        assert!(brief.contains(wanted), "{brief}");
    }
    assert!(
        !["Second", "Third", "Done before", "left over", "owner"].iter().any(|other| brief.contains(other)),
        "{brief}"
    );
    assert!(list.notes[0].starts_with("Line 15 is ticked") && list.notes[1].contains("line 20:"), "{:?}", list.notes);
}

const PLAN: &str = "# Plan
Shared.
## Work
### Task 1: Parse
Why one.
- [ ] a
- [x] b
#### Notes
Only for one.
### Task 2: Print
- [ ] c
### Task 3: Old
- [x] d
## Style
Also shared.
";

#[test]
fn open_boxes_under_several_headings_need_a_choice() {
    let error = refusal(PLAN, None);
    assert!(error.message.contains("\"Task 1: Parse\", \"Task 2: Print\"") && error.hint.contains("--by"));
    assert_eq!(open(&read(PLAN, Some(By::Item))), ["a", "c"]);
    let list = read(PLAN, Some(By::Heading));
    assert_eq!(open(&list), ["Task 1: Parse", "Task 2: Print"]);
    let [one, two] = [0, 1].map(|index| list.brief(&list.tasks[index], "plan.md"));
    assert!(one.contains("Why one.\n- [ ] a\n- [x] b\n\n#### Notes\nOnly for one.") && !one.contains("Print"), "{one}");
    assert!(
        two.contains("Shared.") && two.contains("Also shared.") && !two.contains("for one") && !two.contains("Old"),
        "{two}"
    );
    assert_eq!(open(&read("# Done\n- [x] a\n# Next\n- [ ] b\n- [ ] c\n", None)), ["b", "c"]);
}

#[test]
fn odd_spaces_and_a_rule_at_the_top_hide_no_task() {
    assert_eq!(open(&read("-\u{a0}[\u{a0}]\u{a0}a\r  - [ ] detail\r- [ ] b", None)), ["a", "b"]);
    assert_eq!(open(&read("---\n# Plan\n\nGoal: this\n- [ ] a\n\n---\n", None)), ["a"]);
}

#[test]
fn a_plain_bullet_above_boxes_is_a_heading() {
    let text = "- Login\n  - [ ] form\n  - [ ] test\n- Logout\n  - [ ] button\n";
    assert_eq!(refusal(text, None).code, "task_list_ambiguous");
    assert_eq!(open(&read(text, Some(By::Item))), ["form", "test", "button"]);
    let list = read(text, Some(By::Heading));
    assert_eq!(open(&list), ["Login", "Logout"]);
    assert!(!list.brief(&list.tasks[0], "todo.md").contains("button"));
}

#[test]
fn what_cannot_be_a_list_is_refused_with_its_cause() {
    assert!(refusal("-[ ] a\n", None).message.contains("line 1"));
    assert!(refusal("- [ ] a\n- [ ] A\n", None).message.contains("line 1 and at line 2"));
    let many: String = (0..=BATCH_TASKS).map(|number| format!("- [ ] {number}\n")).collect();
    assert!(refusal(&many, None).message.contains("limit of 1000"));
    assert!(refusal(&format!("- [ ] {}", "a".repeat(LISTED_TASK_BYTES + 1)), None).message.contains("line 1"));
    let longest = read(&format!("# {0}\n{0}\n\n- [ ] {0}", "a".repeat(LISTED_TASK_BYTES)), None);
    assert!(longest.brief(&longest.tasks[0], &"p".repeat(5000)).len() <= agents_base::limits::TASK_BYTES);
}

#[test]
fn a_folder_is_read_in_natural_order_without_what_is_done() {
    let files = [
        ("task-10.md", "\n# Ten\nText"),
        ("task-2.1.md", "Two and one"),
        ("Task-2.md", "---\ntitle: Fix: it\nassignee: @me\nstatus: To Do\n---\n- [ ] criterion"),
        ("task-3.md", "---\nStatus: \"Done\" # at last\n---\nThree"),
        ("task-4.md", "---\ndone: true\n---\nFour"),
        ("task-5.md", "---\nstatus: not done\n---\nFive"),
    ];
    let list = TaskList::of_folder("tasks", files.map(|(name, text)| (name.into(), text.into())).into()).unwrap();
    assert_eq!(open(&list), ["Fix: it", "Two and one", "Five", "Ten"]);
    assert!(
        list.brief(&list.tasks[0], "tasks")
            .starts_with("Fix: it\n\n- [ ] criterion\n\n## Where this task is from\nIt is in tasks/Task-2.md.")
    );
    assert_eq!(
        ["a.MD", "README.md", "readme.de.md", ".a.md", "a.txt"].map(is_task_file),
        [true, false, false, false, false]
    );
}

/// For each task of `after`, its place in `before`.
fn recognised(before: &str, after: &str) -> Vec<Option<usize>> {
    let before = read(before, Some(By::Item));
    read(after, Some(By::Item)).recognise(&before.tasks.iter().map(|task| &task.identity).collect::<Vec<_>>())
}

#[test]
fn tasks_are_known_again_after_the_list_is_edited() {
    let before = "# A\n- [ ] One\n- [ ] Test\n# B\n- [ ] Test\n- [ ] Two\n  detail\n- [ ] Gone\n";
    let after = "# C\n* [ ] Test\n* [ ] New\n# B\n* [ ] two\n  other detail\n* [ ] Test\n# A\n* [x] Test\n* [ ]  One\n";
    assert_eq!(recognised(before, after), [None, None, Some(3), Some(2), Some(1), Some(0)]);
    let renamed = recognised("# Monday\n- [ ] a\n- [ ] b\n- [ ] c", "# Tuesday\n- [ ] b\n- [ ] a\n- [ ] c\n  more");
    assert_eq!(renamed, [Some(1), Some(0), Some(2)]);
}

#[test]
fn two_different_tasks_are_never_taken_for_one() {
    for (before, after) in [
        ("- [ ] support a + b", "- [ ] support a * b"),
        ("- [ ] support a - b", "- [ ] support a b"),
        ("- [ ] Rename foo to Foo", "- [ ] Rename Foo to foo"),
        ("# API\n- [ ] Add tests\n  for users", "# Web\n- [ ] Add tests\n  for the cart"),
        ("# API\n- [ ] Add tests", "# Web\n- [ ] Add tests"),
    ] {
        assert_eq!(recognised(before, after), [None], "{after}");
        assert_eq!(recognised(before, &format!("{after}\n{before}")), [None, Some(0)], "{after}");
    }
}

#[test]
fn no_box_is_dropped_without_a_word() {
    let lost = ["- [-] a", "- [~] a", "* [/] a", "1. [?] a", "- [ x] a", "  - [] a", "  - [-] a", "> -[ ] a", "- ☐ a"];
    let misplaced = ["\n## [ ] a", "\n| [ ] | a |", "\n<details>\n- [ ] a", "\nText\n\n    - [ ] a"];
    for line in lost.iter().chain(&misplaced) {
        let list = read(&format!("- [ ] Open\n- [x] Done\n{line}\n"), None);
        let number = 2 + line.lines().count();
        assert!(list.notes.concat().contains(&format!("line {number}:")), "{line}: {:?}", list.notes);
    }
    let plain = "- [ ] Open\n  - [-] its detail\n- [x] Done\n- [a](b)\n- [1] A source\n- [WIP] x\n\n[a]: b\n";
    assert_eq!(read(plain, None).notes, [""; 0]);
    let folded = ("a.md".into(), "---\ntitle: >-\n  Fix\n  it\nassignee: @me\n---\nBody".into());
    assert_eq!(TaskList::of_folder("tasks", vec![folded]).unwrap().tasks[0].text, "Fix it\n\nBody");
}

#[test]
fn a_long_heading_is_not_kept_once_for_each_task() {
    let boxes: String = (0..BATCH_TASKS).map(|number| format!("- [ ] {number}\n")).collect();
    let list = read(&format!("# {}\n{boxes}", "a".repeat(2 << 20)), None);
    assert!(list.tasks.iter().map(|task| task.under.len()).sum::<usize>() < 2 << 20);
}

#[test]
fn shards_split_a_list_without_overlap() {
    let shards = ["1/3", "2/3", "3/3"].map(|text| text.parse::<Shard>().unwrap());
    assert!((0..20).all(|position| shards.iter().filter(|shard| shard.has(position)).count() == 1));
    assert!(["0/3", "4/3", "1/0", "1", "a/b", "-1/2"].iter().all(|text| text.parse::<Shard>().is_err()));
}

proptest::proptest! {
    #[test]
    fn no_markdown_makes_it_panic(pieces in proptest::collection::vec("- \\[[ x]\\] |\n|\n\n|  |\t|# |> |1\\. |- |```|---|===|é|a|<!--|\\[\\^a\\]: ", 0..40)) {
        for by in [None, Some(By::Item), Some(By::Heading)] {
            if let Ok(list) = TaskList::of_checklist("todo.md", &pieces.concat(), by) {
                list.tasks.iter().for_each(|task| assert!(list.brief(task, "todo.md").contains("todo.md")));
            }
        }
    }
}
