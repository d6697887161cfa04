//! Set-up scripts: what each case starts from, what is left afterwards, and their errors.

use mysql::prelude::Queryable;
use serde_json::Value;

use super::same_as_client::SHOP;
use super::{group, one, quick_server, tables};
use crate::support::{Sandbox, case};

/// An op that fails unless `sql` returns `value`.
fn expects(name: &str, sql: &str, value: &str) -> String {
    format!("[op.{name}]\nrun = \"{sql}\"\nexpect = {{ equals = \"{value}\" }}\n")
}

fn settings<'a>(record: &'a Value, id: &str) -> &'a Value {
    &record["servers"][case(record, id)["server"].as_str().unwrap()]["settings"]
}

/// Does all that a restart, or a later group, could get wrong.
const UNTIDY: &str = "\
SET @@GLOBAL.GTID_PURGED = /*!80000 '+'*/ '3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5';
SET GLOBAL innodb_flush_log_at_trx_commit = 0, GLOBAL sort_buffer_size = 65536;
SET GLOBAL time_zone = '+02:00';
DROP DATABASE sbtest;
CREATE DATABASE shop;
USE shop;
source shop.sql
CREATE TABLE hot (id INT PRIMARY KEY) ENGINE = MEMORY;
INSERT INTO hot VALUES (1), (${keys});
CREATE USER app;
ALTER USER CURRENT_USER() IDENTIFIED BY 'from-the-script';
";

/// The script, and the ops `loaded`, which checks its work, and `spoil`, which destroys it.
fn untidy(sandbox: &Sandbox) -> String {
    sandbox.write("db/untidy.sql", UNTIDY);
    sandbox.write("db/shop.sql", SHOP);
    let facts = "SELECT CONCAT_WS(' ', DATABASE(), @@innodb_flush_log_at_trx_commit, \
                 @@sort_buffer_size, @@time_zone, (SELECT COUNT(*) FROM sales), \
                 (SELECT SUM(id) FROM hot), (SELECT HEX(tag) FROM items WHERE id = 1))";
    expects("loaded", facts, "shop 0 65536 +02:00 2 8 FFFE0027")
        + "[op.spoil]\nrun = \"DELETE FROM sales WHERE ${key} > 0\"\nexpect = \"any\"\n"
}

#[test]
fn each_case_starts_from_its_script_and_nothing_reaches_another_group() {
    let sandbox = Sandbox::new();
    let stock = "SELECT CONCAT_WS(' ', DATABASE(), @@innodb_flush_log_at_trx_commit, \
                 (SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name = 'shop'), \
                 (SELECT COUNT(*) FROM mysql.user WHERE user = 'app'))";
    let script = "setup = \"db/untidy.sql\"\nclients = 1";
    sandbox.suite(
        &[
            untidy(&sandbox),
            expects("stock", stock, "sbtest 1 0 0"),
            expects("nine", "SELECT MAX(id) FROM hot", "9"),
            expects(
                "view",
                "SELECT COUNT(*) FROM sold WHERE state = 'sold'",
                "2",
            ),
            group(
                "first",
                &format!(
                    "{script}\nkeys = 7\nops = [\"spoil\", \"loaded\", \"point_read\", \"view\"]"
                ),
            ),
            group("resized", &format!("{script}\nkeys = 9\nop = \"nine\"")),
            group("later", "op = \"stock\""),
        ]
        .concat(),
    );
    let record = sandbox.run(&["run", "--json"]).exits(0).json();
    let (first, later) = (
        settings(&record, "first/loaded"),
        settings(&record, "later/stock"),
    );
    assert_eq!(first["innodb_flush_log_at_trx_commit"], "0");
    assert_eq!(first["sort_buffer_size"], "65536");
    assert_eq!(later["innodb_flush_log_at_trx_commit"], "1");
}

#[test]
fn the_gates_restarted_servers_are_as_the_script_left_them() {
    let sandbox = Sandbox::new();
    let keys = "setup = \"db/untidy.sql\"\nclients = 1\nkeys = 7\nthreshold = \"1000%\"\n\
                ops = [\"spoil\", \"loaded\"]";
    let suite = untidy(&sandbox) + &group("g", keys);
    sandbox.write("twinbench.toml", &suite);
    // The base differs only in a sourced file.
    sandbox.write("base/twinbench.toml", &suite);
    sandbox.write("base/db/untidy.sql", UNTIDY);
    let index = "CREATE INDEX by_name ON items (name);";
    sandbox.write("base/db/shop.sql", format!("{SHOP}\n;\n{index}"));
    let ran = sandbox.run(&["gate", "loaded", "--base", "base/twinbench.toml", "--json"]);
    let record = ran.exits(0).json();
    assert_eq!(case(&record, "g/loaded")["status"], "ok");
    assert_eq!(settings(&record, "g/loaded")["sort_buffer_size"], "65536");
    let differences = record["gate"]["differences"].to_string();
    assert!(differences.contains(index), "{differences}");
}

#[test]
fn a_mistake_is_named_with_its_file_and_line_before_any_server_starts() {
    let sandbox = Sandbox::new();
    sandbox.suite(&group("g", "op = \"ping\"\nsetup = \"a.sql\""));
    sandbox.write("b.sql", "DO 1;\n\nsource b.sql\n");
    for (script, cause) in [
        (
            &b"DO 1;\r\nsource gone.sql;"[..],
            "a.sql:2: gone.sql cannot be read",
        ),
        (
            b"\nLOAD DATA LOCAL INFILE 'gone.csv' INTO TABLE t",
            "a.sql:2: gone.csv cannot be read",
        ),
        (b"source b.sql", "b.sql:3: `source` goes 32 files deep"),
        (b"DO 1;\n\\! make data", "a.sql:2: `system` runs a program"),
        (b"D\0O\0 \x001\0", "a.sql:1: a NUL byte"),
        (b"-- nothing yet\n", "a.sql is empty"),
    ] {
        sandbox.write("a.sql", script);
        let ran = sandbox.run(&["list"]).exits(2);
        assert!(ran.stderr.contains(cause), "{cause}: {ran:?}");
    }
}

#[test]
fn a_disposable_server_is_put_back_after_each_case_and_after_an_error() {
    let (sandbox, server) = (Sandbox::new(), quick_server());
    let conn = &mut server.mysql_connection();
    let existing =
        "CREATE TABLE orders (id INT PRIMARY KEY, n INT); INSERT INTO orders VALUES (1, 1)";
    conn.query_drop(existing).unwrap();
    let scripts = [
        (
            "good",
            &b"CREATE INDEX by_n ON orders (n); CREATE USER app; SET GLOBAL sort_buffer_size = 65536;
               CREATE TABLE lines_of (o INT, FOREIGN KEY (o) REFERENCES orders (id));
               CREATE TABLE ${prefix}own (id INT); CREATE DATABASE made;"[..],
        ),
        ("syntax", b"CREATE TABLE half (id INT);\n\nSELECT 1,\n  2 FORM orders x;"),
        ("nested", b"DO 1;\nsource duplicate.sql"),
        ("pasted", "DO\u{a0}1".as_bytes()),
        ("database", b"USE absent;"),
        ("latin1", b"CREATE TABLE half (v TEXT);\nINSERT INTO half VALUES ('caf\xe9');"),
        ("renames", b"RENAME TABLE orders TO old_orders"),
    ];
    sandbox.write(
        "duplicate.sql",
        "-- again\n/*\n*/ INSERT INTO orders\nVALUES (1, 1)",
    );
    let mut suite = format!("[mysql]\nurl = \"{}\"\ndisposable = true\n", server.url);
    for (name, script) in scripts {
        sandbox.write(&format!("{name}.sql"), script);
        suite += &group(
            name,
            &format!("op = \"ping\"\nclients = [1, 2]\nsetup = \"{name}.sql\""),
        );
    }
    sandbox.suite(&suite);
    let ran = sandbox.run(&["run", "--json", "good|/1"]).exits(3);
    let record = ran.json();
    assert_eq!(case(&record, "good/ping/2")["status"], "ok", "{ran:?}");
    for (name, causes) in [
        ("syntax", ["syntax.sql:4: ", "near 'orders x'"]),
        ("nested", ["duplicate.sql:3: ", "Duplicate entry"]),
        ("pasted", ["pasted.sql:1: ", "no-break space"]),
        ("database", ["database.sql:1: ", "CREATE DATABASE"]),
        ("latin1", ["latin1.sql:2: ", "SET NAMES latin1"]),
    ] {
        let error = case(&record, &format!("{name}/ping/1"))["error"].to_string();
        assert!(causes.iter().all(|it| error.contains(it)), "{error}");
    }
    assert!(ran.stderr.contains("dropped or renamed `sbtest`.`orders`"));
    assert_eq!(tables(conn), ["old_orders"]);
    let left = "SELECT @@GLOBAL.sort_buffer_size, (SELECT COUNT(*) FROM old_orders), \
        (SELECT COUNT(*) FROM mysql.user WHERE user = 'app') \
        + (SELECT COUNT(*) FROM information_schema.statistics WHERE index_name = 'by_n') \
        + (SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name = 'made')";
    assert_eq!(one::<(u64, u64, u64)>(conn, left), (262_144, 1, 0));

    // Two sides would share the same tables, and so could never differ.
    conn.query_drop("DO GET_LOCK('twinbench_setup', 240)")
        .unwrap();
    let ran = sandbox.run(&["run", "good/ping/1"]).exits(3);
    assert!(ran.stderr.contains("the gate's other side"), "{ran:?}");
}
