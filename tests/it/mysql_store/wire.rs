//! What only pipelining can get wrong, checked by the server's own counters and data.

use mysql::prelude::Queryable;

use super::{WIRE, count, group, one, run_on, status};
use crate::support::{Sandbox, TestServer, case};

const BANK: &str = "
    CREATE TABLE accounts (id INT PRIMARY KEY, balance INT);
    INSERT INTO accounts VALUES (1, 0), (2, 0);
    CREATE TABLE journal (id INT AUTO_INCREMENT PRIMARY KEY, what CHAR(9));
    CREATE PROCEDURE fickle() BEGIN
        START TRANSACTION; INSERT INTO journal (what) VALUES ('before');
        IF RAND() < 0.3 THEN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1205; END IF;
        INSERT INTO journal (what) VALUES ('after'); SELECT 1; SELECT 2; COMMIT; END";

/// Clients that begin at different accounts deadlock in the middle of a pipeline. Half of a transfer
/// would leave the balances, or the journal's pairs, uneven.
const OPS: &str = r#"
[mysql]
disposable = true
timeout = "2s"

[op.transfer]
transaction = true
run = [
    "INSERT INTO journal (what) VALUES ('before')",
    "UPDATE accounts SET balance = balance + 1 WHERE id = ${key}",
    "SELECT SLEEP(0.002)",
    "UPDATE accounts SET balance = balance - 1 WHERE id = 3 - ${key}",
    "INSERT INTO journal (what) VALUES ('after')",
]

[op.note]
run = "INSERT INTO journal (what) VALUES ('note')"

[op.call]
run = "CALL fickle()"

[op.all]
mix = { transfer = 2, note = 1, call = 1 }

[op.duplicate]
transaction = true
run = ["INSERT INTO journal (what) VALUES ('before')", "INSERT INTO accounts VALUES (1, 0)", "UPDATE accounts SET balance = 7"]

[op.unmatched]
run = ["START TRANSACTION", "INSERT INTO journal (what) VALUES ('before')", "DELETE FROM accounts WHERE id = 9", "COMMIT"]

[op.stuck]
run = "SELECT IF(${int:1-200} = 1, SLEEP(600), 0)"

[op.large]
run = "SELECT LENGTH(${payload})"
"#;

#[test]
fn no_error_in_a_pipeline_commits_half_of_a_transaction() {
    let flags = [
        "--skip-log-bin",
        "--innodb-flush-log-at-trx-commit=0",
        "--max-allowed-packet=1M",
    ];
    let (sandbox, server) = (Sandbox::new(), TestServer::mysql(&flags));
    let conn = &mut server.mysql_connection();
    BANK.split(";\n    CREATE")
        .enumerate()
        .for_each(|(at, sql)| {
            conn.query_drop(if at == 0 {
                sql.to_owned()
            } else {
                format!("CREATE{sql}")
            })
            .unwrap();
        });
    let wire = |name, keys: &str| group(name, &format!("{keys}\n{WIRE}"));
    let mix = "op = \"all\"\nkeys = 2\nclients = 3\ndepth = [1, 5]\noperations = 200";
    sandbox.suite(
        &[
            OPS.to_owned(),
            wire("mixed", mix),
            wire(
                "paced",
                &mix.replace("[1, 5]", "4\nrate = 300").replace("200", "50"),
            ),
            wire(
                "fatal",
                "ops = [\"duplicate\", \"unmatched\", \"stuck\"]\ndepth = 4\noperations = 5000",
            ),
            wire("fatal_size", "op = \"large\"\npayload = \"2MiB\""),
        ]
        .concat(),
    );
    let journal = |conn: &mut _, what: &str| {
        one::<u64>(
            conn,
            &format!("SELECT COUNT(*) FROM journal WHERE what = '{what}'"),
        )
    };
    let assert_whole = |conn: &mut _| {
        assert_eq!(one::<i64>(conn, "SELECT SUM(balance) FROM accounts"), 0);
        assert_eq!(journal(conn, "before"), journal(conn, "after"));
    };

    let record = run_on(&sandbox, &server, "mixed|paced").exits(0).json();
    assert_whole(conn);
    assert_eq!(journal(conn, "after"), status(conn, "Com_commit"));
    assert_eq!(status(conn, "Aborted_clients"), 0);
    let cases = record["cases"].as_array().unwrap();
    for case in cases {
        let members = case["members"].as_array().unwrap().iter();
        assert_eq!(
            members.map(|it| count(it, "operations")).sum::<u64>(),
            count(case, "operations")
        );
        assert!(count(case, "retries") > 0, "{case}");
    }
    // The server's counts take in the warm-ups too.
    let total = |field| cases.iter().map(|it| count(it, field)).sum::<u64>();
    assert!(total("operations") < journal(conn, "after") + journal(conn, "note"));
    assert!(total("retries") <= status(conn, "Com_rollback"));

    let record = run_on(&sandbox, &server, "fatal").exits(3).json();
    for (id, cause) in [
        ("fatal/duplicate", "Duplicate entry"),
        ("fatal/unmatched", "found no row"),
        ("fatal/stuck", "timed out after 2s"),
        ("fatal_size/large", "max_allowed_packet"),
    ] {
        let error = case(&record, id)["error"].to_string();
        assert!(error.contains(cause), "{id}: {error}");
    }
    assert_whole(conn);
    let sleeping = "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User sleep'";
    assert_eq!(one::<u64>(conn, sleeping), 0);
}
