//! What the page's first screen leads with.

use serde_json::{Value, json};

use super::synthetic::{self, case, record, with_work};
use super::{assert_has, html, words};

const MISSED: &str = "the rate was not held: 500k/s of the 900k/s offered";

/// The newest record's first screen, in words.
fn lead(records: impl IntoIterator<Item = Value>) -> String {
    let page = html(records);
    let from = page.split_once("<section class=\"overview\">").unwrap().1;
    let ends = ["-charts\"", "-cases\""].into_iter();
    words(&from[..ends.filter_map(|it| from.find(it)).min().unwrap()])
}

fn own(n: u32, cases: Vec<Value>) -> Value {
    let mut record = record(n, cases);
    record["suite"] = json!("twinbench.toml");
    record
}

fn at_rate(id: &str, rate: u32, done: f64) -> Value {
    let mut case = case(id, done);
    case["rate"] = json!(rate);
    case["depth"] = json!(1);
    case["sweep"] = json!("rate");
    case["latency_kind"] = json!("open_loop");
    if done < f64::from(rate) {
        case["warnings"] = json!([MISSED]);
        case["latency_ns"]["p50"] = json!(900_000_000);
    }
    case
}

#[test]
fn a_users_suite_leads_with_its_slowest_operations_and_where_their_time_goes() {
    let mut mix = synthetic::explained(1)["cases"][3].take();
    mix["gate"].take();
    mix["verdict"].take();
    mix["why"] = json!([]);
    let mut scan = with_work(case("mysql_shop/scan", 1e4), 5e3);
    scan["histogram"] = json!([[1_000_000, 3], [5_000_000, 1]]);
    scan["server_cpu_ns_per_op"] = json!(5e5);
    let mut unseen = case("g/get/1", 1e5);
    unseen["server_cpu_ns_per_op"].take();
    let cases = vec![unseen, case("g/get/200", 1e5), mix, scan];
    let text = lead([synthetic::run(1, 1.0), own(2, cases)]);
    let ranking = "rare in mysql_shop/mix, 50 clients 9.00 ms 18.0 ms rows examined 5.00 \
        scan mysql_shop/scan, 50 clients 5.00 ms 10.0 ms rows examined 5.00k \
        get g/get/1, 50 clients 500 µs 1.00 ms \
        browse in mysql_shop/mix, 50 clients 400 µs 800 µs";
    // 99 calls of 0.4 ms and one of 9 ms; and 0.5 ms of CPU in a mean of 2 ms.
    let splits = "mysql_shop/mix browse 81% (99% of the calls) rare 19% (1% of the calls) \
        mysql_shop/scan server CPU 25% (500 µs an operation, 500% of a core) waiting 75%";
    assert_has(&text, &[ranking, splits]);
    assert_eq!(text.matches("server CPU").count(), 1, "{text}");
    for absent in ["fastest", "g/get/200", "Redis against MySQL"] {
        assert!(!text.contains(absent), "{text}");
    }
}

#[test]
fn a_rate_that_was_not_held_is_no_headline() {
    let cases = vec![
        at_rate("g/get/20000", 20_000, 2e4),
        at_rate("g/get/900000", 900_000, 5e5),
        case("h/set", 1e4),
    ];
    let built_in = lead([record(1, cases.clone())]);
    assert_has(&built_in, &["fastest at depth 1 10.0k ops/s", MISSED]);
    let text = lead([own(1, cases.clone())]);
    assert_has(
        &text,
        &[
            "get g/get/20000, 50 clients at 20k ops/s",
            "leaves out 1 case whose rate was not held",
        ],
    );
    assert!(!text.contains("900 ms"), "{text}");
    let marks = [
        "get (held 20k ops/s)",
        "rate 900k, not held",
        ">rate not held<",
    ];
    assert_has(&html([own(1, cases)]), &marks);
}

#[test]
fn an_answer_says_when_its_rate_was_not_held() {
    let value = |label: &str, standing: &str, done| {
        json!({ "label": label, "in_force": {}, "standing": standing,
                "case": at_rate(&format!("g/get/{label}"), 900_000, done) })
    };
    let sweep = |best| {
        let values = [value("a=1", "winner", best), value("a=2", "behind", 5e5)];
        let mut record = own(1, Vec::new());
        record["sweeps"] =
            json!([{ "id": "g/get", "ranked_by": "p99", "blocks": 4, "values": values }]);
        lead([record])
    };
    assert_has(
        &sweep(9e5),
        &[
            "a=1 is best",
            "the rate was not held with a=2.",
            "a=2 (rate not held)",
        ],
    );
    let text = sweep(6e5);
    assert!(
        text.contains("not held with a=1 and a=2, so") && !text.contains("a=1 is best"),
        "{text}"
    );

    let mut record = own(1, Vec::new());
    let mut cached = at_rate("g/page/hit_rate=95%", 900_000, 9e5);
    cached["hit_rate"] = json!(0.95);
    let speed_up = json!({ "estimate": 5000.0, "low": 4000.0, "high": 6000.0 });
    record["caches"] = json!([{ "id": "g/page", "alone": at_rate("g/page/alone", 900_000, 5e5),
                                "points": [{ "case": cached, "blocks": 4, "speed_up": speed_up }] }]);
    let text = lead([record]);
    assert_has(
        &text,
        &["900k ops/s was held with the cache at 95% hits, but not by MySQL alone"],
    );
    assert!(
        !text.contains("as fast as") && !text.contains("against MySQL alone"),
        "{text}"
    );
}

#[test]
fn a_regression_comes_with_the_plans_that_differ() {
    let mut gate = synthetic::explained(1);
    gate["gate"]["failure"] = json!("3 of 6 cases regressed; rare reads 20,000 rows in place of 5");
    let text = lead([gate]);
    let mix = "s time per operation is unchanged at +2.0%";
    assert_has(
        &text,
        &["orders: lookup by_customer", "orders: full scan", mix],
    );
    assert_eq!(text.matches("rare reads 20,000 rows").count(), 1, "{text}");
}

#[test]
fn a_hot_shard_is_drawn_under_its_warning() {
    let on_nodes = |id, requests: [u32; 2]| {
        let mut case = case(id, 1e5);
        case["nodes"] = json!([{ "name": "node 1", "requests": requests[0] },
                               { "name": "node 2", "requests": requests[1] }]);
        case
    };
    let mut hot = on_nodes("g/hset", [100, 400]);
    hot["warnings"] = json!(["a hot shard: node 2 ran 80% of the requests"]);
    let run = own(1, vec![on_nodes("g/get", [250, 250]), hot]);
    let text = lead([run.clone()]);
    assert!(
        text.contains("node 2 80%") && !text.contains("node 2 50%"),
        "{text}"
    );
    assert_has(&html([run]), &["--to:calc(0.250*100%)", ">hot shard<"]);
}
