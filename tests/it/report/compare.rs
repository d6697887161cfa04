//! `twinbench compare`.

use serde_json::{Value, json};

use super::synthetic::{self, case, record, with_work};
use super::{HOSTILE, assert_has, holding, line, words};

fn compare(first: Value, second: Value, format: &str) -> String {
    let args = ["compare", "T01", "T02", "--format", format];
    holding([first, second]).run(&args).exits(0).stdout
}

fn with(mut case: Value, fields: Value) -> Value {
    for (name, value) in fields.as_object().unwrap() {
        case[name] = value.clone();
    }
    case
}

#[test]
fn two_runs_stand_side_by_side_with_what_differs_and_no_verdict() {
    let scan = |speed, rows| with_work(case("mysql_shop/scan", speed), rows);
    let first = record(1, vec![scan(1e5, 5.0), case("g/gone", 1e5)]);
    let mut second = record(2, vec![scan(8e4, 5e3), case("g/added", 1e5)]);
    second["servers"]["mysql"]["settings"]["io-threads"] = json!("4");
    second["servers"]["redis"]["version"] = json!("unused by both");
    second["environment"]["cores"] = json!(8);
    for format in ["text", "markdown"] {
        let text = compare(first.clone(), second.clone(), format);
        assert_has(
            &words(&text),
            &[
                "This is no verdict.",
                "mysql_shop/scan 100k 80.0k -20.0% 500 µs 625 µs 1.00 ms 1.25 ms +25.0%",
                "mysql_shop/scan rows examined 5.00 5.00k 1000×",
                "mysql_shop/scan server CPU 9.80 µs 12.2 µs +25.0%",
                "Cores: 4 in A, 8 in B",
                "MySQL io-threads: 1 in A, 4 in B",
                "Only in A: g/gone",
                "Only in B: g/added",
            ],
        );
        for absent in ["pages read", "unused by both", "regressed"] {
            assert!(!text.contains(absent), "{text}");
        }
        assert!(format != "text" || text.lines().all(|it| it.chars().count() <= 100));
    }
}

#[test]
fn a_change_is_given_only_between_figures_that_mean_the_same() {
    let capacity = |rate: f64, outcome: &str| {
        json!({ "capacity": { "estimate": rate, "low": rate, "high": rate },
                "search": { "limits": [{ "percentile": 99.0, "latency_ns": 5_000_000 }], "probes": [],
                            "outcome": outcome, "unpaced_throughput": 2e5, "confirmations": [] } })
    };
    let missed = json!({ "rate": 100_000, "warnings": ["the rate was not held: 50.0k/s"] });
    let pairs = [
        (
            "work",
            json!({ "identity": "get clients=4" }),
            json!({ "identity": "get clients=8" }),
        ),
        (
            "fixed",
            json!({ "rate": 100_000 }),
            json!({ "rate": 100_000 }),
        ),
        ("missed", json!({ "rate": 100_000 }), missed),
        (
            "broken",
            json!({}),
            json!({ "status": "failed", "error": "OOM" }),
        ),
        ("found", capacity(2e4, "found"), capacity(3e4, "found")),
        (
            "bound",
            capacity(2e4, "found"),
            capacity(3e4, "client_gave_out"),
        ),
        (
            "old",
            json!({ "identity": "redis old" }),
            json!({ "id": "g/new", "identity": "redis new",
                 "formerly": { "ids": ["g/old"], "ops": { "old": "new" } } }),
        ),
    ];
    let (first, second) = (pairs.into_iter())
        .map(|(name, a, b)| {
            let id = format!("g/{name}");
            (with(case(&id, 1e5), a), with(case(&id, 5e4), b))
        })
        .unzip();
    let text = compare(record(1, first), record(2, second), "text");
    for (start, speeds, p99) in [
        ("g/work", "100k 50.0k –", "–"),
        ("g/fixed", "100k 50.0k –", "+100%"),
        ("g/missed", "100k not held –", "–"),
        ("g/broken", "100k failed –", "–"),
        ("g/found (capacity)", "20.0k 30.0k +50.0%", "–"),
        ("g/bound (capacity)", "20.0k ≥ 30.0k –", "–"),
        ("g/new", "100k 50.0k -50.0%", "+100%"),
    ] {
        let expected = format!("{start} {speeds} 500 µs 1.00 ms 1.00 ms 2.00 ms {p99}");
        assert_eq!(line(&text, start), expected);
    }
    let remarks = [
        "g/work has clients=4 in A and clients=8 in B",
        "Warning in B: g/missed: the rate was not held",
        "Failed in B: g/broken: OOM",
    ];
    assert_has(&text, &remarks);
    assert!(!text.contains("Only in"), "{text}");
}

#[test]
fn the_members_of_a_mix_are_compared_too() {
    let mut mix = synthetic::explained(1)["cases"][3].take();
    let before = mix["gate"].take()["base"].take();
    mix["members"][1]["work"]["rows_examined"] = json!(2e4);
    let text = compare(record(1, vec![before]), record(2, vec![mix]), "text");
    let rows = [
        "· rare 500 µs 9.00 ms 1.00 ms 18.0 ms 18.0×",
        "mysql_shop/mix · rare rows examined 5.00 20.0k 4000×",
    ];
    assert_has(&words(&text), &rows);
}

#[test]
fn a_run_that_is_missing_ambiguous_or_a_gate_is_refused_by_name() {
    let sandbox = holding([
        record(1, vec![case("g/a", 1e5)]),
        record(2, vec![case("g/b", 1e5)]),
        synthetic::gate(3, &[]),
    ]);
    let compare = |first, second| sandbox.run(&["compare", first, second]);
    for (first, second, error) in [
        ("1999", "T01", "the first run: \"1999\" is no file"),
        ("T01", "2026", "the second run: 3 records"),
        ("T01", "T03", "is a gate"),
    ] {
        assert_has(&compare(first, second).exits(2).stderr, &[error]);
    }
    assert_has(
        &compare("T01", "T02").exits(0).stdout,
        &["no case in common"],
    );
}

#[test]
fn a_released_record_can_be_compared_and_outside_text_stays_text() {
    let released = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/format-1/run.json"
    );
    let ran = holding([]).run(&["compare", released, released]).exits(0);
    assert_has(&ran.stdout, &[" 0.0% "]);

    let fields = json!({ "id": HOSTILE, "warnings": [HOSTILE] });
    let run = |n| record(n, vec![with(case("g/a", 1e5), fields.clone())]);
    for format in ["text", "markdown"] {
        let text = compare(run(1), run(2), format);
        assert!(text.contains("window.hit") && !text.contains('\u{1b}') && !text.contains("##["));
        assert_eq!(text.contains("<script>"), format == "text", "{text}");
    }
}
