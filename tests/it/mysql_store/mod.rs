//! Suites on a real MySQL: what is counted, what is checked, and what is left behind.

mod same_as_client;
mod setup;
mod wire;

use std::process::Stdio;

use mysql::Conn;
use mysql::prelude::{FromRow, Queryable};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Ran, Sandbox, TestServer, case, run, wait_until};

const WIRE: &str = "driver = \"wire\"";

/// Durability costs time and changes no count.
pub fn quick_server() -> TestServer {
    TestServer::mysql(&[
        "--skip-log-bin",
        "--innodb-flush-log-at-trx-commit=0",
        "--local-infile",
    ])
}

#[track_caller]
pub fn one<T: FromRow>(conn: &mut Conn, sql: &str) -> T {
    conn.query_first(sql).unwrap().unwrap()
}

pub fn status(conn: &mut Conn, name: &str) -> u64 {
    one::<(String, u64)>(conn, &format!("SHOW GLOBAL STATUS LIKE '{name}'")).1
}

pub fn tables(conn: &mut Conn) -> Vec<String> {
    conn.query("SHOW TABLES").unwrap()
}

fn run_on(sandbox: &Sandbox, server: &TestServer, filter: &str) -> Ran {
    let mut command = sandbox.twinbench();
    run(command
        .args(["run", filter, "--json"])
        .env("TWINBENCH_MYSQL_URL", &server.url))
}

fn group(name: &str, keys: &str) -> String {
    format!("[[group]]\nname = \"{name}\"\nstore = \"mysql\"\n{keys}\n")
}

fn count(case: &Value, field: &str) -> u64 {
    case[field].as_u64().unwrap()
}

#[test]
fn every_builtin_runs_checked_in_any_order_on_one_throwaway_server() {
    let sandbox = Sandbox::new();
    let batching = r#""oltp_delete", "oltp_insert", "oltp_update_index", "oltp_point_select",
        "oltp_update_non_index", "select_random_points", "select_random_ranges""#;
    let transactions = r#""oltp_write_only", "oltp_read_write", "oltp_read_only""#;
    let key_value = r#""point_write", "point_read", "batch_read""#;
    sandbox.suite(
        &[
            "[mysql]\nargs = [\"--skip-log-bin\", \"--innodb-flush-log-at-trx-commit=0\"]\n".into(),
            group(
                "a",
                &format!("ops = [{batching}, {transactions}]\ntables = 2\nrows = 300"),
            ),
            group("b", &format!("ops = [{batching}]\ndepth = 3\nrows = 400")),
            // With seven keys, ten draws always repeat one.
            group(
                "c",
                &format!("ops = [{key_value}, \"read_modify_write\"]\nkeys = 7"),
            ),
            group(
                "d",
                &format!("ops = [{key_value}]\nkeys = 7\ndepth = 4\npayload = [1, 9000]"),
            ),
            group("e", "ops = [\"ping\", \"bulk_insert\"]"),
            group(
                "f",
                &format!("ops = [{batching}, {transactions}]\ndepth = [1, 3]\nrows = 400\n{WIRE}"),
            ),
            group(
                "g",
                &format!(
                    "ops = [{key_value}, \"ycsb_f\", \"ping\", \"bulk_insert\"]\nkeys = 7\n{WIRE}"
                ),
            ),
        ]
        .concat(),
    );
    let record = sandbox.run(&["run", "--json"]).exits(0).json();
    let cases = record["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 10 + 7 + 4 + 6 + 2 + 20 + 6);
    for case in cases {
        assert!(count(case, "operations") > 0, "{case}");
    }
    for id in [
        "a/oltp_read_only",
        "f/oltp_read_only/1",
        "f/oltp_read_only/3",
    ] {
        let mixed = case(&record, id);
        let per_transaction = mixed["queries_per_second"].as_f64().unwrap()
            / mixed["throughput"]["estimate"].as_f64().unwrap();
        assert!((per_transaction - 16.0).abs() < 1e-6, "{mixed}");
    }
}

#[test]
fn the_server_sees_whole_operations_and_a_drained_table_is_refilled() {
    let (sandbox, server) = (Sandbox::new(), quick_server());
    sandbox.suite(
        &[
            group(
                "write",
                "ops = [\"oltp_write_only\"]\nclients = 1\nrows = 50",
            ),
            group(
                "drain",
                "ops = [\"oltp_delete\"]\ndepth = 2\nclients = 2\nrows = 60\noperations = 200",
            ),
        ]
        .concat(),
    );
    let conn = &mut server.mysql_connection();
    let record = run_on(&sandbox, &server, "write").exits(0).json();
    // One commit ends the seeding.
    let commits = status(conn, "Com_commit") - 1;
    assert!((1..commits).contains(&count(&record["cases"][0], "operations")));
    let seen = ["Com_update", "Com_delete", "Com_insert"].map(|name| status(conn, name));
    assert_eq!(seen, [2 * commits, commits, commits]);

    let deleted = status(conn, "Innodb_rows_deleted");
    let record = run_on(&sandbox, &server, "drain").exits(0).json();
    let deletes = status(conn, "Com_delete") - commits;
    assert!((200..deletes).contains(&count(&record["cases"][0], "operations")));
    assert_eq!(status(conn, "Innodb_rows_deleted") - deleted, deletes);
    assert_eq!(tables(conn), [""; 0]);
}

const SCHEMA: &str = "\
CREATE TABLE ${prefix}users (id INT PRIMARY KEY, name VARCHAR(20) UNIQUE, visits INT DEFAULT 0);
INSERT INTO ${prefix}users (id, name)
  WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${keys})
  SELECT i, CONCAT('user', i) FROM n;
CREATE VIEW ${prefix}names AS SELECT name FROM ${prefix}users;
CREATE PROCEDURE ${prefix}find(wanted INT) BEGIN SELECT id FROM ${prefix}users WHERE id = wanted; END;
-- the end
";

#[test]
fn users_scripts_are_checked_in_each_driver_and_their_schema_is_removed() {
    let (sandbox, server) = (Sandbox::new(), quick_server());
    sandbox.write("schema.sql", SCHEMA);
    sandbox.write(
        "broken.sql",
        "CREATE TABLE ${prefix}half (id INT);\nSELECT ${keys} FORM t;",
    );
    let ops = r#"
[op.by_name]
run = "SELECT name FROM ${prefix}names WHERE name = 'user${key}';"
[op.call]
run = "CALL ${prefix}find(${key})"
expect = { rows = 1 }
[op.half]
run = "SELECT id FROM ${prefix}users WHERE id = ${int:1-2400} AND ${key} > 0"
expect = "hit_or_miss"
[op.miss]
run = "UPDATE ${prefix}users SET visits = 1 WHERE id = -${key}"
[op.unequal]
run = "SELECT visits FROM ${prefix}users WHERE id = ${key}"
expect = { equals = "1" }
[op.late_error]
run = ["SELECT ${key}", "INSERT INTO ${prefix}users (id) VALUES (1)"]
"#;
    let keys = "keys = 1200\nsetup = \"schema.sql\"\n\
                ops = [\"by_name\", \"call\", \"half\", \"miss\", \"unequal\", \"late_error\"]";
    sandbox.suite(
        &[
            ops.to_owned(),
            group("prepared", keys),
            group("text", &format!("{keys}\ndepth = 5")),
            group("wire", &format!("{keys}\ndepth = 5\n{WIRE}")),
            group(
                "broken",
                "keys = 5\nsetup = \"broken.sql\"\nops = [\"by_name\"]",
            ),
        ]
        .concat(),
    );
    let record = run_on(&sandbox, &server, ".").exits(3).json();
    let fails = |id: &str, cause: &str| {
        let error = case(&record, id)["error"].to_string();
        assert!(error.contains(cause), "{id}: {error}");
    };
    for driver in ["prepared", "text", "wire"] {
        for op in ["by_name", "call", "half"] {
            let case = case(&record, &format!("{driver}/{op}"));
            assert_eq!(
                (&case["status"], &case["driver"]),
                (&"ok".into(), &driver.into()),
                "{case}"
            );
            assert_eq!(count(case, "misses") > 0, op == "half", "{case}");
            assert!(count(case, "misses") < count(case, "operations"), "{case}");
        }
        fails(&format!("{driver}/miss"), "found no row");
        fails(&format!("{driver}/unequal"), r#"returned \"0\", not \"1\""#);
        fails(&format!("{driver}/late_error"), "Duplicate entry");
    }
    fails("broken/by_name", "broken.sql:2: ");
    let conn = &mut server.mysql_connection();
    assert_eq!(tables(conn), [""; 0]);
    let routines =
        "SELECT COUNT(*) FROM information_schema.routines WHERE routine_schema = 'sbtest'";
    assert_eq!(one::<u64>(conn, routines), 0);
}

#[test]
fn deadlocks_are_rolled_back_retried_and_counted_apart() {
    let (sandbox, server) = (Sandbox::new(), quick_server());
    let conn = &mut server.mysql_connection();
    sandbox.write(
        "pair.sql",
        "CREATE TABLE ${prefix}pair (id INT PRIMARY KEY, n INT); \
         INSERT INTO ${prefix}pair VALUES (1, 0), (2, 0)",
    );
    // Two clients that begin at different rows wait for each other. The last step would find any
    // half of a transaction that was kept.
    let cross = r#"
[op.cross]
transaction = true
run = [
  "UPDATE ${prefix}pair SET n = n + 1 WHERE id = ${key}",
  "SELECT SLEEP(0.005)",
  "UPDATE ${prefix}pair SET n = n + 1 WHERE id = 3 - ${key}",
  { run = "SELECT MAX(n) - MIN(n) FROM ${prefix}pair", expect = { equals = "0" } },
]
"#;
    let keys = "ops = [\"cross\"]\nkeys = 2\nclients = 2\nsetup = \"pair.sql\"";
    let batched = format!("{keys}\ndepth = 4");
    sandbox.suite(&[cross, &group("prepared", keys), &group("text", &batched)].concat());
    for driver in ["prepared", "text"] {
        let (commits, rollbacks) = (status(conn, "Com_commit"), status(conn, "Com_rollback"));
        let record = run_on(&sandbox, &server, driver).exits(0).json();
        let case = &record["cases"][0];
        // The server's counts take in the warm-up too, and one commit ends the set-up.
        let commits = status(conn, "Com_commit") - commits - 1;
        let rollbacks = status(conn, "Com_rollback") - rollbacks;
        assert!((1..=rollbacks).contains(&count(case, "retries")), "{case}");
        assert!((1..commits).contains(&count(case, "operations")), "{case}");
        if driver == "text" {
            assert_eq!(commits % 4, 0, "a batch that was cut short is made up");
        }
    }
}

#[test]
fn a_long_set_up_outlasts_the_time_out_and_a_signal_ends_it_and_removes_its_tables() {
    let (sandbox, server) = (Sandbox::new(), quick_server());
    sandbox.write(
        "slow.sql",
        "CREATE TABLE ${prefix}t (id INT); DO SLEEP(3600);",
    );
    let slow = group("slow", "ops = [\"ping\"]\nsetup = \"slow.sql\"");
    sandbox.suite(&format!(
        "[mysql]\nurl = \"{}\"\ntimeout = \"3s\"\n{slow}",
        server.url
    ));
    let child = sandbox
        .twinbench()
        .arg("run")
        .stderr(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn();
    let mut child = child.unwrap();
    let conn = &mut server.mysql_connection();
    let sleeping = "SELECT COALESCE(MAX(time), -1) FROM information_schema.processlist \
                    WHERE state = 'User sleep'";
    wait_until("the script has run past the time-out", || {
        one::<i64>(conn, sleeping) > 4 || child.try_wait().unwrap().is_some()
    });
    let made = tables(conn).len();
    let _ = kill_process(Pid::from_child(&child), Signal::INT);
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(3);
    assert_eq!(made, 1, "{ran:?}");
    assert_eq!(tables(conn), [""; 0]);
    assert_eq!(one::<i64>(conn, sleeping), -1);
}

#[test]
fn huge_values_deep_batches_and_many_clients_do_not_deadlock() {
    let server = TestServer::mysql(&[
        "--skip-log-bin",
        "--max-connections=1100",
        "--max-allowed-packet=256M",
    ]);
    let sandbox = Sandbox::new();
    let read = |name, keys| group(name, &format!("ops = [\"point_read\"]\nkeys = 1\n{keys}"));
    sandbox.suite(
        &[
            read("huge", "payload = \"64MiB\"\nclients = 1"),
            read("deep", "depth = 10_000\nclients = 1"),
            read("many", "clients = 1000"),
            group(
                "wide",
                &format!(
                    "op = \"read_modify_write\"\nkeys = 1\npayload = \"17MiB\"\nclients = 1\n{WIRE}"
                ),
            ),
            read("long", &format!("depth = 10_000\nclients = 1\n{WIRE}")),
            read("crowd", &format!("clients = 1000\nthreads = 2\n{WIRE}")),
        ]
        .concat(),
    );
    let mut conn = server.mysql_connection();
    for (name, in_flight) in [
        ("huge", 1),
        ("deep", 10_000),
        ("many", 1000),
        ("wide", 1),
        ("long", 10_000),
        ("crowd", 1000),
    ] {
        let before = status(&mut conn, "Com_select");
        let mut command = sandbox.one_sample(&format!("^{name}/"));
        run(command.env("TWINBENCH_MYSQL_URL", &server.url)).exits(0);
        let seen = status(&mut conn, "Com_select") - before;
        assert!(seen >= 4 * in_flight, "{name}: {seen}");
    }
}
