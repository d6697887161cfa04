//! What every output says of a gate's metrics, members, statements and doubts, and of a run's work.

use std::collections::HashMap;

use regex::Regex;
use serde_json::{Value, json};

use super::{assert_has, html, print, synthetic, words};

/// The terminal's, the step summary's and the page's.
fn outputs(record: &Value) -> [String; 3] {
    let [text, markdown] = ["text", "markdown"].map(|format| print(record.clone(), format));
    assert!(text.lines().all(|it| it.chars().count() <= 100), "{text}");
    [text, markdown, html([record.clone()])].map(|it| words(&it))
}

fn csv(record: Value) -> Vec<HashMap<String, String>> {
    let text = print(record, "csv");
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

/// Without the cases that regressed.
fn passed() -> Value {
    let mut record = synthetic::explained(1);
    let cases = record["cases"].as_array_mut().unwrap();
    cases.retain(|case| case["verdict"] != "regressed");
    record["gate"]["passed"] = json!(true);
    record
}

#[test]
fn a_gate_shows_its_reasons_metrics_members_plans_and_doubts() {
    let quiet = Regex::new(r"redo log (unchanged 512 B 512 B )?0.0% \(?-2.0% to \+2.0%").unwrap();
    for output in outputs(&synthetic::explained(1)) {
        assert_has(
            &output,
            &[
                "base: MySQL 8.0.43 (process, loopback), Redis 8.2.1 (process, loopback); \
                 candidate: MySQL 8.4.6",
                "reads 6 rows in place of 5: the plan no longer uses by_customer",
                "rare reads 20,000 rows in place of 5",
                "rows examined regressed 5.00 6.00 +20.0% +17.6% to +22.4% 10%",
                "time per operation regressed 10.0 µs 18.8 µs ≥ +88.0% +84.2% to +91.8% 5%",
                "is a lower bound",
                "pages read outweighed 20.0 40.0 +100%",
                "inconclusive on CPU",
                "regressed in a member",
                "rare regressed 1% → 1% 500 µs → 9.00 ms 1.00 ms → 18.0 ms",
                "rows examined regressed 5.00 20.0k 4000× 3920× to 4080× 10%",
                "SELECT total FROM orders WHERE customer = ?",
                "orders: lookup by_customer",
                "orders: full scan",
                "sorts: the server does not report this",
                "overloaded in 1 of 6 cases: other work took up to 48% of its CPU time",
            ],
        );
        assert!(quiet.is_match(&output), "{output}");
    }
}

#[test]
fn text_gives_an_unchanged_member_of_a_large_mix_only_its_row() {
    let mut record = synthetic::explained(1);
    let members = record["cases"][3]["members"].as_array_mut().unwrap();
    for number in 0..5 {
        let mut member = members[1].clone();
        member["name"] = json!(format!("calm{number}"));
        member["verdict"] = json!("unchanged");
        members.push(member);
    }
    let outputs = outputs(&record);
    for output in &outputs {
        assert_has(output, &["calm4 unchanged", "rare by itself"]);
    }
    let has_table = outputs.map(|it| it.contains("calm4 by itself"));
    assert_eq!(has_table, [false, false, true]);
}

#[test]
fn a_counter_below_its_floor_gets_no_change_and_an_exact_one_no_interval() {
    let mut record = synthetic::explained(1);
    record["cases"].as_array_mut().unwrap().truncate(1);
    let exact = |ratio: f64| json!({ "estimate": ratio, "low": ratio, "high": ratio });
    let metrics = record["cases"][0]["metrics"].as_array_mut().unwrap();
    metrics[1]["ratio"] = exact(1.2);
    metrics.push(
        json!({ "name": "redo_bytes", "verdict": "unchanged", "base": 4.0,
                         "candidate": 8.0, "ratio": exact(1.0), "threshold": 0.1 }),
    );
    for output in outputs(&record) {
        let rows =
            "rows examined regressed 5.00 6.00 +20.0% 10% too small to matter: redo log 4 B → 8 B";
        assert_has(&output, &[rows]);
    }
}

#[test]
fn a_regression_in_work_alone_does_not_read_as_one_in_time() {
    let mut record = synthetic::explained(1);
    record["cases"].as_array_mut().unwrap().truncate(1);
    for has_reason in [true, false] {
        if !has_reason {
            record["cases"][0]["why"] = json!([]);
        }
        let annotations = print(record.clone(), "annotations").replace("%25", "%");
        for output in outputs(&record).into_iter().chain([annotations]) {
            let sizes = "rows examined +20.0% (+17.6% to +22.4%); \
                         time per operation is unchanged at +1.0%";
            assert_has(&output, &["regressed on work", sizes]);
            assert!(!output.contains("past the threshold"), "{output}");
            assert_eq!(output.contains("reads 6 rows"), has_reason);
        }
    }
    assert!(html([record]).contains("track axis unchanged"));
}

#[test]
fn a_pass_says_what_is_undecided_and_what_a_better_time_made_up_for() {
    let headline = "Gate passed with 1 of 3 cases undecided";
    let outweighed = "a better time makes up for pages read +100% (+96.0% to +104%)";
    for output in outputs(&passed()) {
        assert!(
            output.trim_start_matches(['#', ' ']).starts_with(headline),
            "{output}"
        );
        assert_has(&output, &["improved with more work", outweighed]);
    }
    let mut record = passed();
    record["cases"][2]["warnings"] = json!(["the two sides return different results"]);
    let annotations = print(record, "annotations").replace("%25", "%");
    let level = |text: &str| {
        let line = annotations.lines().find(|line| line.contains(text));
        line.expect(text).split(' ').next().unwrap()
    };
    let texts = [
        headline,
        "overloaded",
        "different results",
        outweighed,
        "left out: sorts",
    ];
    let levels = [
        "::warning",
        "::warning",
        "::warning",
        "::notice",
        "::notice",
    ];
    assert_eq!(texts.map(level), levels);
    assert_eq!(annotations.lines().count(), texts.len());
}

#[test]
fn csv_keeps_the_released_columns_first_and_adds_the_findings() {
    let released = "id,status,store,op,driver,depth,payload,clients,rate,operations,errors,misses,\
        throughput,throughput_low,throughput_high,queries_per_second,latency_kind,p50_ns,p95_ns,\
        p99_ns,p999_ns,max_ns,client_cpu_ns_per_op,server_cpu_ns_per_op,verdict,accepted,\
        time_ratio,time_ratio_low,time_ratio_high,comparison,redis_over_mysql,redis_over_mysql_low,\
        redis_over_mysql_high,server,run,started_at,commit,branch,warnings,error,";
    let text = print(synthetic::explained(1), "csv");
    assert!(text.starts_with(released), "{text}");
    let rows = csv(synthetic::explained(1));
    assert_eq!(
        rows[0].len(),
        text.lines().next().unwrap().split(',').count()
    );
    for (row, column, value) in [
        (0, "time_verdict", "unchanged"),
        (0, "rows_examined", "6"),
        (0, "rows_examined_base", "5"),
        (0, "rows_examined_ratio_high", "1.224"),
        (0, "syncs_verdict", ""),
        (0, "base_server", "MySQL 8.0.43"),
        (1, "lower_bound", "true"),
        (3, "why", "rare reads 20,000 rows in place of 5"),
        (4, "overloaded", "true"),
        (5, "work_left_out", "sorts: the server does not report this"),
    ] {
        assert_eq!(rows[row][column], value, "{column}");
    }
    let list = |row: usize, column| serde_json::from_str::<Value>(&rows[row][column]).unwrap();
    assert_eq!(list(3, "members")[1]["verdict"], "regressed");
    assert_eq!(list(0, "statements")[0]["plan"][0], "orders: full scan");
}

#[test]
fn a_plain_run_shows_work_and_members() {
    let mut mix = synthetic::explained(1)["cases"][3]["gate"]["base"].take();
    mix["work"]["unheard_of"] = json!(0.001);
    mix["other_load"] = json!(0.3);
    let [text, markdown, page] = outputs(&synthetic::record(1, vec![mix]));
    for output in [&text, &markdown] {
        assert_has(
            output,
            &["mysql_shop/mix 9.80 µs 5.00 512 B 21.3 204 B", "0.01"],
        );
    }
    assert_has(&page, &["Rows examined 5.00 an operation", "Unheard of"]);
    for output in [text, markdown, page] {
        assert_has(
            &output,
            &["rare 1% 500 µs 1.00 ms", "rare 5.00", "up to 30%"],
        );
    }
}

#[test]
fn every_chart_of_a_gate_has_both_sides() {
    let mut record = synthetic::gate(1, &[]);
    let [mut base, mut candidate] = [1.0, 0.5].map(|factor| synthetic::run(1, factor));
    for (at, case) in candidate["cases"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .enumerate()
    {
        case["verdict"] = json!("regressed");
        case["gate"] = json!({ "threshold": 0.05, "block_ratios": [], "accepted": false,
                               "base": base["cases"][at].take() });
    }
    record["cases"] = candidate["cases"].take();
    let page = html([record]);
    let charts: Vec<_> = page.split("<figure").skip(1).collect();
    assert!(charts.len() > 2 * 13);
    for chart in charts {
        let chart = chart.split_once("</figure>").unwrap().0;
        let count = |side| chart.matches(side).count();
        let expected = match () {
            () if chart.contains("class=\"heat\"") => count("90.0k → 45.0k") == 1,
            () if chart.contains("class=\"ranking\"") => count("bar base") == count(" → "),
            () => count("base") > 0 && count("base") == count("candidate"),
        };
        assert!(expected, "{chart}");
    }
    assert!(page.contains("bar base"));
}
