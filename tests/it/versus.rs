//! Redis against MySQL.

use crate::support::{Sandbox, assert_fits_schema};

#[test]
fn a_comparison_has_a_ratio_with_its_interval_and_its_rung_sets_the_durability() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "twinbench.toml",
        r#"
        [measure]
        warm_up = "20ms"
        compare_blocks = 2
        compare_time = "100ms"

        [rung.synced]
        title = "Synced"
        note = "Both sync every commit."
        clients = 2
        keys = 200
        redis.args = ["--appendonly", "yes", "--appendfsync", "always"]
        mysql.args = ["--skip-log-bin"]

        [[compare]]
        name = "write"
        rung = "synced"
        work = "point write"
        op = "point_write"

        [[compare]]
        name = "unfair"
        rung = "synced"
        work = "pipelined reads against single ones"
        op = "point_read"
        payload = 10
        redis.depth = 200
        "#,
    );
    let ran = sandbox.run(&["run", "--json"]).exits(0);
    let record = ran.json();
    assert_fits_schema(&record);
    sandbox.assert_nothing_left(&[]);
    assert!(ran.stderr.contains("Both sync every commit."));
    assert_eq!(
        record["servers"]["redis"]["settings"]["appendfsync"],
        "always"
    );
    assert_eq!(record["servers"]["mysql"]["settings"]["log_bin"], "OFF");

    for comparison in record["comparisons"].as_array().unwrap() {
        let rate = |side: &str, block: usize| {
            let sample = &comparison[side]["samples"][block];
            sample["operations"].as_f64().unwrap() / sample["elapsed_ns"].as_f64().unwrap()
        };
        let expected = (0..2)
            .map(|block| rate("redis", block) / rate("mysql", block))
            .product::<f64>()
            .sqrt();
        let ratio = |field: &str| comparison["ratio"][field].as_f64().unwrap();
        assert!((ratio("estimate") / expected - 1.0).abs() < 1e-6);
        assert!(ratio("low") < expected && expected < ratio("high"));
    }
    assert!(
        record["comparisons"][1]["ratio"]["estimate"]
            .as_f64()
            .unwrap()
            > 2.0
    );
}

#[test]
fn a_comparison_that_kills_its_server_fails_alone() {
    let sandbox = Sandbox::new();
    let compare = |name, op| {
        format!(
            "[[compare]]\nname = \"{name}\"\nrung = \"r\"\nnote = \"n\"\nwork = \"w\"\n\
             clients = 1\nredis.op = \"{op}\"\nmysql.op = \"ping\"\n"
        )
    };
    let settings = "[measure]\nwarm_up = \"10ms\"\ncompare_blocks = 2\ncompare_time = \"20ms\"\n\
                    [op.quit]\nrun = \"SHUTDOWN NOSAVE\"\n";
    let pairs = [
        compare("fatal", "quit"),
        compare("b", "ping"),
        compare("c", "ping"),
        compare("d", "ping"),
    ];
    sandbox.write("twinbench.toml", settings.to_owned() + &pairs.concat());
    let record = sandbox.run(&["run", "--json"]).exits(3).json();
    let comparisons = record["comparisons"].as_array().unwrap();
    assert!(comparisons[0]["ratio"].is_null());
    assert!(
        comparisons[0]["redis"]["error"]
            .as_str()
            .unwrap()
            .contains("the server died")
    );
    assert!(
        comparisons[1..].iter().all(|pair| pair["blocks"] == 2),
        "{record}"
    );
}
