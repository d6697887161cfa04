//! The terminal's table, Markdown, CSV and workflow commands.

use serde_json::{Value, json};

use super::{hostile, line, print, synthetic};

fn judged() -> Value {
    let mut record = synthetic::gate(
        1,
        &[
            ("g/same", "unchanged", 1.01),
            ("g/unsure", "inconclusive", 1.04),
            ("g/meant", "regressed", 2.0),
            ("g/slow", "regressed", 1.25),
        ],
    );
    record["cases"][2]["gate"]["accepted"] = json!(true);
    record
}

#[test]
fn a_runs_table_has_figures_warnings_failures_and_the_ladder_within_100_columns() {
    let mut record = synthetic::run(1, 1.0);
    let long_id = format!("redis_pipeline/{}/1", "long".repeat(15));
    record["cases"][0]["id"] = json!(long_id);
    record["cases"][1]["status"] = json!("failed");
    record["cases"][1]["error"] = json!("OOM command not allowed");
    record["cases"][6]["warnings"] = json!(["the client may be the limit ".repeat(6)]);
    record["environment"]["debug_build"] = json!(true);
    let text = print(record, "text");
    assert!(
        text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
    assert_eq!(
        line(&text, "redis_ops/incr"),
        "redis_ops/incr [1] 80.0k 78.4k–81.6k 625 µs 1.25 ms"
    );
    assert_eq!(
        line(&text, "point read"),
        "point read 50.0k 20.0k 2.50× 2.45×–2.55×"
    );
    assert!(line(&text, "failed:").ends_with("/10: OOM command not allowed"));
    for expected in [
        &long_id,
        "[1] the client",
        "debug build",
        "multi-statement",
        "queries/s",
    ] {
        assert!(text.contains(expected), "no {expected:?} in\n{text}");
    }
}

#[test]
fn a_gates_table_is_worst_first_and_qualifies_its_verdicts() {
    let text = print(judged(), "text");
    let rows: Vec<String> = text
        .lines()
        .filter(|l| l.starts_with("g/"))
        .map(|l| line(l, ""))
        .collect();
    let expected = [
        "g/slow regressed +25.0% (+23% to +27%) 80.0k 1.25 ms (+25%)",
        "g/meant regressed accepted +100% (+96% to +104%) 50.0k 2.00 ms (+100%)",
        "g/unsure inconclusive sees ≥ 12% +4.0% (+2% to +6%) 96.2k 1.04 ms (+4%)",
        "g/same unchanged ≤ +3.0% +1.0% (-1% to +3%) 99.0k 1.01 ms (+1%)",
    ];
    assert_eq!(rows, expected);
    assert!(
        text.contains("+10% is 10%") && !text.contains("1.10"),
        "{text}"
    );
}

#[test]
fn only_what_fails_the_gate_is_annotated_as_an_error() {
    let heads = |record| -> Vec<String> {
        let text = print(record, "annotations");
        text.lines()
            .map(|line| line.split("::").nth(1).unwrap().to_owned())
            .collect()
    };
    let mut record = judged();
    let mut expected = vec![
        "error title=twinbench%3A g/slow regressed",
        "notice title=twinbench%3A g/meant regressed (accepted)",
    ];
    assert_eq!(heads(record.clone()), expected);
    record["gate"]["strict"] = json!(true);
    expected.insert(1, "error title=twinbench%3A g/unsure inconclusive");
    assert_eq!(heads(record), expected);
}

#[test]
fn csv_has_a_row_for_each_case_and_each_side_of_a_comparison() {
    let text = print(synthetic::run(1, 1.0), "csv");
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 13 + 2 * 2);
    assert_eq!(
        (&*rows[1]["depth"], &*rows[1]["throughput"]),
        ("10", "720000")
    );
    assert_eq!(rows[16]["redis_over_mysql"], "80");
}

#[test]
fn outside_text_stays_text_in_every_format() {
    let formats = ["text", "markdown", "csv", "annotations"];
    let [text, markdown, csv, annotations] = formats.map(|format| print(hostile(1), format));
    for output in [&text, &markdown, &csv, &annotations] {
        assert!(
            !output.contains('\u{1b}') && !output.contains("##["),
            "{output}"
        );
        assert!(output.contains("window.hit"), "{output}");
    }
    for output in [&text, &markdown, &csv] {
        assert!(
            !output
                .lines()
                .any(|line| line.trim_start().starts_with("::")),
            "{output}"
        );
    }
    let heads = annotations
        .lines()
        .map(|line| line.split_once(" title=twinbench"));
    let levels: Vec<_> = heads.map(|head| head.unwrap().0).collect();
    assert_eq!(levels, ["::error", "::error", "::notice"], "{annotations}");

    // An indented block is shown as it is, and must follow a paragraph to be one.
    let code = regex::Regex::new(r"(?m)(^[^-\s].*:\n)\n(    .*\n)+").unwrap();
    let markdown = code.replace_all(&markdown, "$1");
    let unescaped = markdown.replace("\\|", "").replace("\\`", "");
    assert!(!unescaped.contains(['<', '`']), "{markdown}");
    assert_eq!(line(&unescaped, "| =1+1").matches('|').count(), 6);

    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert!(rows[0][0].starts_with("'=1+1"));
    assert!(rows.iter().flatten().all(|cell| !cell.starts_with('=')));
}
