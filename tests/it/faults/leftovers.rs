//! What a run that could not clean up leaves, and how that is removed.

use std::os::unix::process::CommandExt;
use std::time::Duration;

use mysql::prelude::Queryable;
use regex::Regex;
use rustix::process::Signal;

use crate::servers::live::REDIS_GROUP;
use crate::support::{Running, Sandbox, TestServer, wait_until};

#[test]
fn a_second_ctrl_c_ends_criterions_analysis_and_says_how_to_remove_the_keys() {
    let (sandbox, server) = (Sandbox::new(), TestServer::redis(&[]));
    let mut connection = server.redis_connection();
    let others = ["mine", "twinbench_00000000_key"];
    for key in others {
        redis::cmd("SET")
            .arg(key)
            .arg(1)
            .exec(&mut connection)
            .unwrap();
    }
    let mut keys = || {
        redis::cmd("DBSIZE")
            .query::<usize>(&mut connection)
            .unwrap()
    };
    let measure = "warm_up = \"20ms\"\ntime = \"100ms\"\nsamples = 200\nresamples = 10_000_000";
    let suite = format!(
        "[redis]\nurl = \"{}\"\n[measure]\n{measure}\n{REDIS_GROUP}",
        server.url
    );
    sandbox.write("twinbench.toml", suite);
    let mut running = Running::start(sandbox.twinbench().arg("run"));
    running.wait_for("using Redis");
    let mut before = 0;
    wait_until(
        "Criterion has begun its analysis, which no signal stops",
        || {
            std::thread::sleep(Duration::from_secs(1));
            let calls = server.statistic("cmdstat_get:calls=");
            calls > 0 && std::mem::replace(&mut before, calls) == calls
        },
    );
    running.signal(Signal::INT);
    std::thread::sleep(Duration::from_millis(500));
    running.signal(Signal::INT);
    let ran = running.finish().exits(3);
    assert!(keys() > others.len());

    let advice = Regex::new(r"`twinbench clean --url URL --prefix (\w+)`").unwrap();
    let prefix = &advice.captures(&ran.stderr).expect(&ran.stderr)[1];
    let clean = ["clean", "--url", &server.url, "--prefix", prefix];
    assert!(sandbox.run(&clean).exits(0).stdout.starts_with("removed"));
    assert_eq!(keys(), others.len());
    assert!(sandbox.run(&clean).exits(0).stdout.starts_with("nothing"));
}

#[test]
fn a_second_ctrl_c_ends_a_gate_whose_server_is_frozen_and_each_side_gives_its_prefix() {
    let (sandbox, server) = (Sandbox::new(), TestServer::redis(&[]));
    let url = &server.url;
    sandbox.suite(&format!(
        "[redis]\nurl = \"{url}\"\ntimeout = \"600s\"\n{REDIS_GROUP}"
    ));
    let mut command = sandbox.twinbench();
    let mut gate = Running::start(
        command
            .args(["gate", "--base", "twinbench.toml"])
            .process_group(0),
    );
    let mut connection = server.redis_connection();
    wait_until("both sides have keys", || {
        redis::cmd("DBSIZE").query(&mut connection) == Ok(20)
    });
    server.signal(Signal::STOP);
    gate.signal_group(Signal::INT);
    std::thread::sleep(Duration::from_millis(500));
    gate.assert_running();
    gate.signal_group(Signal::INT);
    let ran = gate.finish().exits(3);
    server.signal(Signal::CONT);
    let keys: Vec<String> = redis::cmd("KEYS").arg("*").query(&mut connection).unwrap();
    assert!(!keys.is_empty());
    let advice = |key: &String| format!("--prefix {}`", &key[.."twinbench_0123abcd_".len()]);
    assert!(
        keys.iter().all(|key| ran.stderr.contains(&advice(key))),
        "{ran:?}"
    );
}

#[test]
fn clean_drops_one_runs_tables_and_refuses_any_other_prefix() {
    let (sandbox, server) = (Sandbox::new(), TestServer::mysql(&[]));
    let mut connection = server.mysql_connection();
    let tables = ["orders", "twinbench_0123abcd_t", "twinbench_89abcdef_t"];
    for table in tables {
        connection
            .query_drop(format!("CREATE TABLE {table} (id INT)"))
            .unwrap();
    }
    let mut left = || connection.query::<String, _>("SHOW TABLES").unwrap();
    let clean = |url, prefix| sandbox.run(&["clean", "--url", url, "--prefix", prefix]);
    for prefix in [
        "",
        "orders",
        "twinbench_",
        "twinbench_0123abcd",
        "twinbench_%%%%%%%%_",
        "twinbench_settings_",
    ] {
        let ran = clean(&server.url, prefix).exits(2);
        assert!(ran.stderr.contains("is not a run's prefix"), "{ran:?}");
    }
    let ran = clean("localhost", "twinbench_0123abcd_").exits(2);
    assert!(ran.stderr.contains("mysql://"), "{ran:?}");
    sandbox.run(&["clean", "--url", &server.url]).exits(2);
    assert_eq!(left(), tables);
    clean(&server.url, "twinbench_0123abcd_").exits(0);
    assert_eq!(left(), [tables[0], tables[2]]);
}

#[test]
fn one_resample_is_a_bad_suite() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "twinbench.toml",
        format!("[measure]\nresamples = 1\n{REDIS_GROUP}"),
    );
    let ran = sandbox.run(&["run"]).exits(2);
    assert!(ran.stderr.contains("`resamples`"), "{ran:?}");
}
