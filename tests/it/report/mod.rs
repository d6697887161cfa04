//! `twinbench report`, on made-up records.

mod browser;
mod compare;
mod findings;
mod lead;
mod page;
pub mod synthetic;
mod text;
mod trends;

use std::fs;
use std::path::PathBuf;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::Sandbox;

/// Something to act on in each of HTML, Markdown, a workflow's log and a terminal.
const HOSTILE: &str =
    "=1+1 <script>window.hit=1</script> a|b `c` \"q\"\n::error::x ##[error]y \u{1b}[2J";

/// Saves `record` in the output folder `out`, and returns its file's name.
pub fn save(sandbox: &Sandbox, out: &str, record: &Value) -> String {
    let name = format!("{}.json", record["id"].as_str().unwrap());
    sandbox.write(&format!("{out}/runs/{name}"), record.to_string());
    name
}

fn holding(records: impl IntoIterator<Item = Value>) -> Sandbox {
    let sandbox = Sandbox::new();
    for record in records {
        save(&sandbox, ".twinbench", &record);
    }
    sandbox
}

fn build(sandbox: &Sandbox) -> PathBuf {
    sandbox
        .path()
        .join(sandbox.run(&["report"]).exits(0).stdout.trim())
}

pub fn print(record: Value, format: &str) -> String {
    holding([record])
        .run(&["report", "--format", format])
        .exits(0)
        .stdout
}

fn html(records: impl IntoIterator<Item = Value>) -> String {
    fs::read_to_string(build(&holding(records))).unwrap()
}

/// The words of `text`, without HTML's or Markdown's markup.
fn words(text: &str) -> String {
    let markup = Regex::new(r"(?s)<style>.*?</style>|<script>.*?</script>|<[^>]*>|[|*]").unwrap();
    let text = text.replace("<wbr>", "").replace('\\', "");
    let text = markup.replace_all(&text, " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_has(text: &str, expected: &[&str]) {
    for expected in expected {
        assert!(text.contains(expected), "no {expected:?} in\n{text}");
    }
}

/// The words of the line that begins with `start`, one space apart.
#[track_caller]
fn line(text: &str, start: &str) -> String {
    let line = text.lines().find(|line| line.starts_with(start));
    let line = line.unwrap_or_else(|| panic!("no {start} in\n{text}"));
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A gate with [`HOSTILE`] wherever outside text can get in.
fn hostile(n: u32) -> Value {
    let mut record = synthetic::gate(n, &[("g/a", "regressed", 1.2), ("g/b", "unchanged", 1.0)]);
    for field in ["id", "group", "function", "op", "rerun", "criterion_page"] {
        record["cases"][0][field] = json!(HOSTILE);
    }
    record["cases"][0]["warnings"] = json!([HOSTILE]);
    let mut mix = synthetic::explained(n)["cases"][3].take();
    mix["members"][1]["name"] = json!(HOSTILE);
    mix["metrics"][1]["name"] = json!(HOSTILE);
    mix["why"] = json!([HOSTILE]);
    mix["work"] = json!({ HOSTILE: 1.0 });
    mix["work_left_out"] = json!(HOSTILE);
    mix["statements"] = json!([{ "member": HOSTILE, "text": HOSTILE, "plan": [HOSTILE],
                                 "base_text": "```\n\n# x", "base_plan": [HOSTILE] }]);
    for field in [
        "members",
        "metrics",
        "why",
        "work",
        "work_left_out",
        "statements",
    ] {
        record["cases"][0][field] = mix[field].take();
    }
    record["cases"][0]["gate"]["base"] = mix["gate"]["base"].take();
    record["cases"][1]["status"] = json!("failed");
    record["cases"][1]["verdict"] = Value::Null;
    record["cases"][1]["error"] = json!("::error::x ".repeat(30));
    record["git"]["branch"] = json!(HOSTILE);
    record["git"]["subject"] = json!(HOSTILE);
    record["git"]["commit"] = json!("<b>&\"'x");
    record["gate"]["base"] = json!(HOSTILE);
    record["gate"]["differences"][0]["base"] = json!(HOSTILE);
    record["servers"]["redis"]["warnings"] = json!([HOSTILE]);
    record["servers"]["redis"]["settings"][HOSTILE] = json!(HOSTILE);
    record
}

#[test]
fn damaged_and_newer_records_are_named_skipped_and_kept() {
    let sandbox = holding([synthetic::run(1, 1.0)]);
    let files = [
        ("9-cut.json", r#"{"format":1,"ki"#),
        ("9-newer.json", r#"{"format":2}"#),
    ];
    let paths = files.map(|(name, text)| sandbox.write(&format!(".twinbench/runs/{name}"), text));
    let ran = sandbox.run(&["report"]).exits(0);
    let page = fs::read_to_string(sandbox.path().join(ran.stdout.trim())).unwrap();
    for text in [&ran.stderr, &page] {
        assert!(text.contains("9-cut.json: it is damaged"), "{text}");
        assert!(text.contains("9-newer.json: it has format 2"), "{text}");
    }
    assert!(page.contains("redis_ops/incr"));
    assert_eq!(
        paths.map(|path| fs::read_to_string(path).unwrap()),
        files.map(|file| file.1)
    );
}

#[test]
fn without_records_it_says_how_to_get_one_and_creates_nothing() {
    let sandbox = Sandbox::new();
    for args in [&["report"][..], &["report", "--format", "csv"]] {
        assert!(sandbox.run(args).exits(2).stderr.contains("twinbench run"));
    }
    assert!(!sandbox.path().join(".twinbench").exists());
}

#[test]
fn any_record_can_be_printed_by_a_part_of_its_id_or_by_its_file() {
    let sandbox = holding([synthetic::run(1, 1.0), synthetic::run(2, 1.0)]);
    let elsewhere = format!(
        "other/runs/{}",
        save(&sandbox, "other", &synthetic::run(7, 1.0))
    );
    let print = |run: &str| sandbox.run(&["report", "--run", run]);
    assert!(print("T01").exits(0).stdout.contains("Change number 1"));
    assert!(
        print(&elsewhere)
            .exits(0)
            .stdout
            .contains("Change number 7")
    );
    assert!(print("2026").exits(2).stderr.contains("2 records"));
    assert!(print("1999").exits(2).stderr.contains("no record"));
    let newest = sandbox.run(&["report", "--format", "text"]).exits(0);
    assert!(newest.stdout.contains("Change number 2"));
}

#[test]
fn a_run_gets_sweeps_a_heat_map_a_ranking_and_the_ladder() {
    let page = html([synthetic::run(1, 1.0)]);
    for expected in [
        "Throughput against depth",
        "20.0× at depth 200 over depth 1",
        "8.00× over depth 1",
        "Throughput against payload",
        "Depth × payload: get",
        "Latency against offered load: get",
        "Only Redis gets a pipeline.",
        "Samples over time",
        "98% of a core",
    ] {
        assert!(page.contains(expected), "no {expected:?}");
    }
    let ranking = page.split_once("Operations ranked").unwrap().1;
    assert!(
        [">set<", ">incr<", ">lrange_100<"]
            .map(|op| ranking.find(op).unwrap())
            .is_sorted()
    );
}

#[test]
fn filtered_runs_and_gates_do_not_push_the_last_full_run_off_the_page() {
    let filtered =
        (3..9).map(|n| synthetic::record(n, vec![synthetic::case("redis_ops/set", 8e4)]));
    let full = [synthetic::run(1, 1.0), synthetic::run(2, 1.0)];
    let gate = synthetic::gate(9, &[("redis_ops/incr", "unchanged", 1.0)]);
    let page = html(full.into_iter().chain(filtered).chain([gate]));
    let first = page.split_once("</article>").unwrap().0;
    assert!(first.contains("Gate passed") && !first.contains("Only Redis gets a pipeline."));
    assert_eq!(page.matches("Only Redis gets a pipeline.").count(), 1);
    assert_eq!(page.matches("Depth × payload: get").count(), 1);
}

#[test]
fn a_setting_that_changed_since_the_last_run_is_marked() {
    let mut changed = synthetic::run(2, 1.0);
    changed["servers"]["redis"]["settings"]["io-threads"] = json!("4");
    let page = html([synthetic::run(1, 1.0), changed]);
    assert!(page.contains("<mark>4</mark> <small>was 1</small>"));
    assert_eq!(page.matches("<small>was ").count(), 1);
}
