//! What gets joined into a trend, and what is marked on it.

use serde_json::{Value, json};

use super::{html, synthetic};

fn run(n: u32, speed: f64) -> Value {
    let noise = 1.0 + f64::from(n * 7 % 5) / 200.0;
    synthetic::record(n, vec![synthetic::case("g/get", speed * noise)])
}

/// The card with this anchor.
fn card(records: impl IntoIterator<Item = Value>, anchor: &str) -> String {
    let page = html(records);
    let from = page
        .split_once(&format!("id=\"{anchor}\""))
        .expect("no such trend")
        .1;
    from.split_once("</figure>").unwrap().0.to_owned()
}

#[test]
fn a_step_is_marked_with_its_commits_whatever_order_they_were_measured_in() {
    let measured_backwards = |n: u32| {
        let mut record = run(24 - n, if n < 12 { 1e5 } else { 8e4 });
        record["git"] = run(n, 1.0)["git"].take();
        record
    };
    let card = card((0..24).map(measured_backwards), "trend-g/get");
    assert_eq!(card.matches("class=\"event").count(), 2, "{card}");
    assert!(card.contains("A costlier</b> server CPU"), "{card}");
    assert!(
        card.contains("A slower") && card.contains("in c000011..c000012"),
        "{card}"
    );
}

#[test]
fn a_step_beside_uncommitted_changes_says_so() {
    let edited = |n: u32| {
        let mut record = run(n, if n < 12 { 1e5 } else { 8e4 });
        record["git"]["dirty"] = json!(n >= 12);
        record
    };
    let card = card((0..24).map(edited), "trend-g/get");
    assert!(card.contains("with uncommitted changes"), "{card}");
}

#[test]
fn a_slowdown_is_news_until_its_case_is_no_longer_measured() {
    let stepped = || (0..18).map(|n| run(n, if n < 12 { 1e5 } else { 8e4 }));
    let without = (18..40).map(|n| synthetic::record(n, vec![synthetic::case("g/set", 1e5)]));
    let alert = "<b class=\"tag\">trend</b>";
    assert!(html(stepped()).contains(alert));
    let behind_a_gate = html(stepped().chain([synthetic::explained(18)]));
    let (gate, run) = behind_a_gate.split_once("</article>").unwrap();
    assert!(!gate.contains(alert) && run.contains(alert));
    assert!(!html(stepped().chain(without)).contains(alert));
}

#[test]
fn other_machines_providers_networks_and_work_get_lines_of_their_own() {
    let fields = [
        ("/environment/cpu_model", "Another CPU"),
        ("/servers/redis/provider", "container"),
        ("/servers/redis/network", "published_port"),
        ("/cases/0/identity", "more keys"),
    ];
    for (field, value) in fields {
        let moved = |n| {
            let mut record = run(n, 5e4);
            *record.pointer_mut(field).unwrap() = json!(value);
            record
        };
        let records = (0..8).map(|n| run(n, 1e5)).chain((8..16).map(moved));
        let card = card(records, "trend-g/get");
        assert_eq!(card.matches("<li>").count(), 2, "{field}");
        assert!(!card.contains("class=\"event"), "{field}");
    }
}

#[test]
fn a_new_server_version_is_a_marker_on_the_same_line() {
    let mut upgraded = run(2, 1e5);
    upgraded["servers"]["redis"]["version"] = json!("8.4.0");
    let card = card([run(1, 1e5), upgraded], "trend-g/get");
    assert_eq!(card.matches("<li>").count(), 1);
    assert!(
        card.contains("Redis 8.2.1 → Redis 8.4.0 in c000001..c000002"),
        "{card}"
    );
}

#[test]
fn ten_small_steps_add_up_against_a_pinned_reference() {
    let gate = |n: u32| synthetic::gate(n, &[("g/get", "unchanged", 1.01f64.powf(n.into()))]);
    let mut pull_request = synthetic::gate(11, &[("g/get", "regressed", 3.0)]);
    pull_request["gate"]["base_git"]["commit"] = json!(synthetic::hash(10));
    let card = card((1..=10).map(gate).chain([pull_request]), "reference-g/get");
    assert_eq!(card.matches("<li>").count(), 1);
    assert!(
        card.contains("against c000000") && card.contains("latest +10.5%"),
        "{card}"
    );
}

#[test]
fn a_step_in_a_cost_is_marked_where_throughput_has_none() {
    let record = |n: u32| {
        let mut record = run(n, 1e5);
        let case = &mut record["cases"][0];
        // The first records are the first release's, which have no counters.
        if n >= 4 {
            *case = synthetic::with_work(case.take(), if n < 12 { 2.0 } else { 3.0 });
            case["work"]["evictions"] = json!(if n < 9 { 0.001 } else { 0.002 });
        }
        case["server_cpu_ns_per_op"] = json!(if n < 7 { 9e3 } else { 6e3 });
        record
    };
    let records = || (0..18).map(record);
    let card = card(records(), "trend-g/get");
    assert_eq!(card.matches("class=\"event").count(), 2, "{card}");
    for expected in [
        "A cheaper</b> server CPU 9.00 µs → 6.00 µs in c000006..c000007",
        "B costlier</b> commands 2.00 → 3.00 in c000011..c000012",
        "<span>memory held</span>",
    ] {
        assert!(card.contains(expected), "no {expected:?} in {card}");
    }
    assert!(html(records()).contains("g/get</a>: commands 2.00 → 3.00"));
}

#[test]
fn costs_are_followed_against_a_pinned_reference() {
    let gate = |n: u32| {
        let mut record = synthetic::explained(n);
        if n < 5 {
            record["cases"][0]["metrics"][1]["ratio"]["estimate"] = json!(1.0);
        }
        record
    };
    let card = card((1..10).map(gate), "reference-mysql_shop/scan");
    let step = "A costlier</b> rows examined +20.0% in c000004..c000005";
    assert!(card.contains(step), "{card}");
}

#[test]
fn a_trend_goes_on_through_renames_but_not_into_other_work_or_a_reused_name() {
    let named = |n: u32, id: &str, identity: &str, formerly: &Value| {
        let mut record = run(n, if n < 12 { 1e5 } else { 8e4 });
        let case = &mut record["cases"][0];
        (case["id"], case["identity"]) = (json!(id), json!(identity));
        case["formerly"] = formerly.clone();
        record
    };
    let none = json!({});
    let second = json!({ "ids": ["old/m"], "ops": { "a": "z" } });
    let third = json!({ "ids": ["mid/m"], "ops": { "m": "n", "z": "y" } });
    let history = |first: &'static str| {
        (0..26).map(move |n| match n {
            0..12 => (n, "old/m", first, 0),
            12..14 => (n, "mid/m", "redis m mix=b:1,z:2", 1),
            14..16 => (n, "new/n", "redis n mix=b:1,y:2", 2),
            16..24 => (n, "new/n", "redis n mix=b:1,y:2", 0),
            _ => (n, "old/m", first, 0),
        })
    };
    let records = |first| {
        let formers = [&none, &second, &third];
        history(first).map(move |(n, id, identity, at)| named(n, id, identity, formers[at]))
    };
    let kept = card(records("redis m mix=a:2,b:1"), "trend-new/n");
    assert!(kept.contains("in c000011..c000012"), "{kept}");
    let reused = card(records("redis m mix=a:2,b:1"), "trend-old/m");
    assert!(!reused.contains("A slower"), "{reused}");
    let cut = card(records("redis m mix=a:3,b:1"), "trend-new/n");
    assert!(
        cut.contains("different work") && !cut.contains("A slower"),
        "{cut}"
    );
}
