//! What a suite's own SQL may do on the user's MySQL, and what is left of it afterwards.

use mysql::prelude::Queryable;
use rustix::process::Signal;

use super::mariadb::MariaDb;
use super::mysql::connect;
use super::shop::Shop;
use crate::mysql_store::{one, quick_server};
use crate::support::{Ran, Running, wait_until};

const TABLE: &str = "CREATE TABLE ~a (id INT PRIMARY KEY, n INT); INSERT INTO ~a VALUES (1, 1);\n";

const EVERY_KIND: &str = "\
CREATE DATABASE ~db;
CREATE TABLE ~db.parents (id INT PRIMARY KEY);
CREATE TABLE ~b (id INT, FOREIGN KEY (id) REFERENCES ~db.parents (id));
CREATE VIEW ~v AS SELECT * FROM ~a;
CREATE TRIGGER ~t BEFORE UPDATE ON ~a FOR EACH ROW SET NEW.n = doubled(1);
CREATE PROCEDURE ~p() UPDATE ~v SET n = 3;
CREATE FUNCTION ~f() RETURNS INT DETERMINISTIC RETURN 1;
CREATE EVENT ~e ON SCHEDULE EVERY 1 HOUR DO CREATE TABLE IF NOT EXISTS ~late (id INT);
";

#[track_caller]
fn assert_refused(ran: Ran, object: &str) {
    let says = |part| ran.stderr.contains(part);
    assert!(
        says(object) && says("disposable = true"),
        "{object}: {ran:?}"
    );
    assert!(matches!(ran.code, Some(2 | 3)), "{ran:?}");
}

fn harm_is_refused(shop: &mut Shop) {
    for (op, object) in [
        (
            "START TRANSACTION; DELETE FROM orders; COMMIT",
            "changes orders",
        ),
        (
            "DELETE FROM orders WHERE id IN (SELECT id FROM ~a)",
            "changes orders",
        ),
        ("SELECT PURGED(1)", "function sbtest.purged"),
        (
            "UPDATE ~a SET n = (SELECT id FROM purging)",
            "view sbtest.purging",
        ),
        ("SELECT * FROM tuning", "setting max_connections"),
        ("CREATE TABLE ~b LIKE all_archives", "copies all_archives"),
    ] {
        assert_refused(shop.run(TABLE, &[op]), object);
    }
    for (statement, object) in [
        ("DROP INDEX i ON orders", "of orders"),
        (
            "UPDATE ~a JOIN orders USING (id) SET orders.n = 0",
            "changes orders",
        ),
        ("RENAME TABLE ~a TO ~b, orders TO ~c", "renames orders"),
        (
            "CREATE TRIGGER ~t BEFORE INSERT ON orders FOR EACH ROW SET NEW.n = 0",
            "on orders",
        ),
        ("SET GLOBAL max_connections = 77", "max_connections"),
        (
            "INSERT INTO ~a VALUES (2, sbtest.`purged`(1))",
            "function sbtest.purged",
        ),
        (
            "CREATE TABLE ~b LIKE all_archives; INSERT INTO ~b VALUES (1, 1)",
            "all_archives",
        ),
    ] {
        assert_refused(
            shop.run(&format!("{TABLE}{statement};"), &["SELECT 1"]),
            object,
        );
    }
}

fn harmless_text_runs_and_all_that_it_makes_is_removed(shop: &mut Shop) {
    let reads = [
        "/* report: one order */ SELECT id FROM orders WHERE id = 1",
        "WITH o AS (SELECT id FROM doubles) SELECT doubled(id) FROM o",
        r"(SELECT 'it\'s; DELETE FROM orders', 1 AS purged)",
    ];
    shop.run("", &reads).exits(0);
    let writes = ["CALL ~p()", "CREATE TABLE IF NOT EXISTS ~by_op (id INT)"];
    shop.run(&format!("{TABLE}{EVERY_KIND}"), &writes).exits(0);
    shop.run("", &writes[1..]).exits(0);
}

fn reads_get_a_read_only_session(shop: &mut Shop, variable: &str) {
    let ops = format!(
        "[op.read]\nrun = 'SELECT @@{variable}'\nexpect = {{ equals = '1' }}\n\
         [op.both]\nrun = ['SELECT @@{variable}', 'SELECT 0 FROM DUAL FOR UPDATE']\n\
         expect = {{ equals = '0' }}\n"
    );
    let group = "[[group]]\nname = 'g'\nstore = 'mysql'\nclients = 1\nops = ['read', 'both']";
    let url = &shop.url;
    (shop.sandbox).suite(&format!("[mysql]\nurl = '{url}'\n{ops}{group}"));
    shop.sandbox.run(&["run"]).exits(0);
}

fn a_disposable_server_may_be_changed(shop: &mut Shop) {
    let setup = "CREATE USER ~u; CREATE ROLE ~r;\n\
                 CREATE TRIGGER ~t BEFORE INSERT ON orders FOR EACH ROW SET NEW.n = 0;";
    let op = "UPDATE orders SET n = 9 WHERE id = 1";
    shop.suite("disposable = true", "", setup, &[op]);
    shop.sandbox.run(&["run"]).exits(0);
    assert_eq!(one::<u64>(&mut shop.root, "SELECT MAX(n) FROM orders"), 9);
    shop.root.query_drop("UPDATE orders SET n = id").unwrap();
    shop.assert_unchanged("a run with accounts and a trigger of its own");
}

fn guards(url: &str, read_only_variable: &str) {
    let shop = &mut Shop::on(url);
    harm_is_refused(shop);
    harmless_text_runs_and_all_that_it_makes_is_removed(shop);
    reads_get_a_read_only_session(shop, read_only_variable);
    a_disposable_server_may_be_changed(shop);
}

#[test]
fn a_suite_changes_only_its_own_objects_on_mysql() {
    guards(&quick_server().url, "transaction_read_only");
}

#[test]
fn a_suite_changes_only_its_own_objects_on_mariadb() {
    if let Some(server) = MariaDb::start() {
        guards(&server.url, "tx_read_only");
    }
}

#[test]
fn a_query_that_outlives_the_run_is_killed_and_its_tables_are_dropped() {
    let server = quick_server();
    let shop = &mut Shop::on(&server.url);
    // Unlike SLEEP, this does not notice that its client has gone.
    let endless = ["SELECT BENCHMARK(1e15, SHA2(n, 512)) FROM ~a"];
    let running = "SELECT COUNT(*) FROM information_schema.processlist \
                   WHERE info LIKE 'SELECT BENCHMARK%'";

    shop.suite("timeout = '2s'", "", TABLE, &endless);
    let ran = shop.sandbox.run(&["run"]).exits(3);
    assert!(
        ran.stderr.contains("BENCHMARK") && ran.stderr.contains("`timeout`"),
        "{ran:?}"
    );
    assert_eq!(one::<u64>(&mut shop.root, running), 0);
    shop.assert_unchanged("a time-out");

    let setup = format!("{TABLE}CREATE TABLE ~b LIKE ~a;");
    shop.suite("timeout = '10m'", "", &setup, &endless);
    for signals in [1, 2] {
        let mut run = Running::start(shop.sandbox.twinbench().arg("run"));
        wait_until("both clients wait", || {
            one::<u64>(&mut shop.root, running) == 2
        });
        let table: String = one(&mut shop.root, r"SHOW TABLES LIKE 'twinbench%\_a'");
        let prefix = table.strip_suffix('a').unwrap();
        // Someone else's transaction holds up the first DROP for as long as the test likes.
        let mut other = connect(&server.url).unwrap();
        other.query_drop("BEGIN").unwrap();
        let read = format!("SELECT * FROM {prefix}a, {prefix}b");
        other.query_drop(read).unwrap();
        run.signal(Signal::INT);
        run.wait_for(&format!("dropping table {prefix}"));
        if signals == 1 {
            run.wait_for("still cleaning up");
            drop(other);
            run.finish().exits(3);
        } else {
            run.signal(Signal::INT);
            let ran = run.finish().exits(3);
            assert!(
                ran.stderr.contains(&format!("--prefix {prefix}")),
                "{ran:?}"
            );
            drop(other);
            let clean = ["clean", "--url", &server.url, "--prefix", prefix];
            let cleaned = shop.sandbox.run(&clean).exits(0);
            assert!(cleaned.stdout.contains("removed"), "{cleaned:?}");
        }
        assert_eq!(one::<u64>(&mut shop.root, running), 0);
        shop.assert_unchanged("Ctrl-C");
    }
}
