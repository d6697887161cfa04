//! The public seeding library, against a real MySQL.

mod bulk;

use mysql::Conn;
use mysql::prelude::Queryable;
use twinbench::seed::Tables;

use crate::mysql_store::{one, status, tables};
use crate::support::TestServer;

fn checksum(conn: &mut Conn, table: &str) -> u64 {
    one(
        conn,
        &format!("SELECT BIT_XOR(CRC32(CONCAT_WS('|', id, k, c, pad))) FROM {table}"),
    )
}

fn binary_log_bytes(conn: &mut Conn) -> u64 {
    let logs: Vec<(String, u64, String)> = conn.query("SHOW BINARY LOGS").unwrap();
    logs.iter().map(|log| log.1).sum()
}

#[test]
fn a_seed_gives_the_same_rows_by_any_route_and_thread_count() {
    const ROWS: u64 = 40_001;
    let server = TestServer::mysql(&[]);
    let conn = &mut server.mysql_connection();
    let tables = |prefix| Tables::new(1, ROWS).seed(7).prefix(prefix);

    let empty_log = binary_log_bytes(conn);
    tables("a_").threads(1).load(&server.url).unwrap();
    assert!(
        status(conn, "Com_insert") > 1,
        "the stock server refuses LOAD DATA LOCAL"
    );
    let full_log = binary_log_bytes(conn);
    assert!(
        full_log > empty_log + ROWS * 180,
        "the binary log is kept by default"
    );

    conn.query_drop("SET GLOBAL local_infile = ON").unwrap();
    let inserts = status(conn, "Com_insert");
    tables("b_")
        .threads(3)
        .skip_binary_log(true)
        .load(&server.url)
        .unwrap();
    assert_eq!(status(conn, "Com_insert"), inserts);
    assert_eq!(binary_log_bytes(conn), full_log);
    assert_eq!(checksum(conn, "a_sbtest1"), checksum(conn, "b_sbtest1"));

    let shaped = format!(
        "SELECT COUNT(DISTINCT c) FROM b_sbtest1 FORCE INDEX (k_1) WHERE k BETWEEN 1 AND {ROWS} \
         AND id BETWEEN 1 AND {ROWS} AND c REGEXP '^[0-9]{{11}}(-[0-9]{{11}}){{9}}$' \
         AND pad REGEXP '^[0-9]{{11}}(-[0-9]{{11}}){{4}}$'"
    );
    assert_eq!(one::<u64>(conn, &shaped), ROWS);
}

#[test]
fn only_a_finished_and_whole_table_of_ours_is_reused_and_no_other_is_touched() {
    let server = TestServer::mysql(&[]);
    let conn = &mut server.mysql_connection();
    let load = |tables: Tables| {
        tables
            .load(&server.url)
            .map(|done| (done.created, done.reused))
    };
    let three = || Tables::new(3, 50);
    assert_eq!(load(three()).unwrap(), (3, 0));
    let first = checksum(conn, "sbtest1");
    assert_ne!(first, checksum(conn, "sbtest2"));
    assert_eq!(load(three()).unwrap(), (0, 3));

    // As a load that was interrupted before its index leaves it.
    conn.query_drop("ALTER TABLE sbtest1 DROP INDEX k_1, COMMENT = 'twinbench: loading'")
        .unwrap();
    conn.query_drop("DELETE FROM sbtest2 WHERE id = 7").unwrap();
    assert_eq!(load(three()).unwrap(), (2, 1));
    assert_eq!(checksum(conn, "sbtest1"), first);
    assert_eq!(load(three().seed(1)).unwrap(), (3, 0));
    let reseeded = checksum(conn, "sbtest1");
    assert_ne!(reseeded, first);

    conn.query_drop("CREATE TABLE sbtest4 AS SELECT 'theirs' AS note")
        .unwrap();
    let refused = load(Tables::new(4, 60)).unwrap_err().to_string();
    assert!(refused.contains("sbtest4 exists"), "{refused}");
    assert_eq!(checksum(conn, "sbtest1"), reseeded);
    assert_eq!(Tables::new(4, 60).remove(&server.url).unwrap(), 3);
    assert_eq!(tables(conn), ["sbtest4"]);
    assert_eq!(one::<String>(conn, "SELECT note FROM sbtest4"), "theirs");

    for (bad, cause) in [
        (Tables::new(0, 1), "number of tables"),
        (Tables::new(1, u64::MAX), "at most 2147483647 rows"),
        (three().threads(0), "at least one thread"),
    ] {
        let error = load(bad).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
