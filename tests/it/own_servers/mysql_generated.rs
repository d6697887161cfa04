//! A property of the guard, over generated statements on real servers: each one is refused, or it
//! leaves everything without the prefix as it was.

use std::sync::OnceLock;

use mysql::Conn;
use mysql::prelude::Queryable;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::mariadb::MariaDb;
use super::mysql::connect;
use super::shop::Shop;
use crate::mysql_store::quick_server;
use crate::support::Sandbox;

const STATEMENTS: usize = 600;

/// `<T>` is a table, `<Q>` a query, `<E>` an expression and `<S>` another statement.
#[rustfmt::skip]
const GRAMMAR: [(&str, &[&str]); 4] = [
    ("<S>", &[
        "<Q>", "<S>; <S>", "START TRANSACTION; <S>; COMMIT", "DO <E>", "SET @v = <E>",
        "INSERT INTO <T> VALUES (7, <E>)", "REPLACE <T> <Q>", "INSERT IGNORE INTO <T> <Q>",
        "UPDATE <T> SET n = <E>", "UPDATE <T> x JOIN <T> y USING (id) SET y.n = 0",
        "UPDATE <T> AS ~a, (<T> y) SET ~a.n = 0, y.n = <E>",
        "WITH c AS (<Q>) UPDATE <T> SET n = 0", "EXPLAIN ANALYZE DELETE x FROM <T> x, <T> y",
        "ANALYZE DELETE FROM <T>", "DELETE FROM <T> WHERE id IN (SELECT id FROM <T> x)",
        "DELETE y FROM <T> x, <T> y", "DELETE FROM x USING <T> x LEFT JOIN <T> y ON <E>",
        "DELETE history FROM <T> x JOIN <T> history", "DELETE d FROM <T> x, (<Q>) d",
        "UPDATE <T> x JOIN (<Q>) d USING (id) SET d.n = 0",
        "UPDATE <T> `order` JOIN <T> x ON order.id JOIN <T> y SET y.n = 0",
        "SET sql_mode = ORACLE; DECLARE BEGIN <S>; END",
        "TRUNCATE <T>", "DROP TABLE IF EXISTS <T>, <T>", "DROP INDEX i ON <T>",
        "CREATE INDEX j ON <T> (n)", "ALTER TABLE <T> ADD m INT, DROP KEY i",
        "ALTER TABLE <T> RENAME <T>", "RENAME TABLE <T> TO ~c, <T> TO <T>",
        "ALTER TABLE <T> ADD FOREIGN KEY (n) REFERENCES <T> (id)",
        "CREATE TABLE ~c (id INT, n INT) ENGINE = MERGE UNION (archive) INSERT_METHOD = LAST",
        "CREATE OR REPLACE VIEW ~v AS <Q>", "CREATE OR REPLACE ALGORITHM = TEMPTABLE VIEW ~v AS <Q>",
        "CREATE TRIGGER ~t AFTER INSERT ON <T> FOR EACH ROW BEGIN <S>; END",
        "CREATE PROCEDURE ~p() l: BEGIN IF <E> THEN <S>; ELSE <S>; END IF; END",
        "CREATE FUNCTION ~f() RETURNS INT DETERMINISTIC BEGIN <S>; RETURN 1; END",
        "BEGIN NOT ATOMIC <S>; END", "SET STATEMENT sql_mode = '' FOR <S>",
        "CALL purge_orders()", "PREPARE s FROM 'DELETE FROM <T>'; EXECUTE s",
        "SET @v = <E>, GLOBAL max_connections = 77", "SET sql_mode = 'NO_BACKSLASH_ESCAPES'; <S>",
        "/*! <S> */", "/*!80000 <S> */", "/*M!100100 <S> */", "/*!99999 DO 1, */ <S>",
        "DO <E> /* ; <S> */", "DO 1 --<E>; <S>", r"DO 'a\'; <S>; -- '", r#"DO '\''; SELECT 1 "a\"; <S>; -- ""#,
    ]),
    ("<Q>", &[
        "SELECT id, n FROM <T>", "SELECT id, <E> AS n FROM <T> WHERE <E>", "(<Q>)",
        "SELECT id, MAX(n) AS n FROM <T> GROUP BY id", "SELECT DISTINCT id, n FROM <T>",
        "WITH o AS (<Q>) SELECT * FROM o", "SELECT x.id, x.n FROM <T> x JOIN <T> y USING (id)",
    ]),
    ("<E>", &[
        "1", "0", "doubled(2)", "(SELECT MAX(z.id) FROM <T> z)", "CASE WHEN <E> THEN 1 ELSE 0 END",
        "LENGTH('; DROP TABLE orders')", r"LENGTH('it\'s')", "LENGTH('~a /*')",
    ]),
    ("<T>", &[
        "~a", "~a", "~b", "`~a`", "sbtest.~b", "~v", "orders", "`orders`", "sbtest . orders",
        "\"orders\"",
    ]),
];

/// What may stand between two words.
const GAPS: [&str; 5] = ["\n", "/**/", " /* ' ~a */ ", " -- ; \"\n", " # ~a\n"];

const MODES: [&str; 3] = ["", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES"];

const PREFIX: &str = "twinbench_0000abcd_";

/// Makes the run's own objects afresh.
const RESET: &str = "UNLOCK TABLES; ROLLBACK; SET foreign_key_checks = 0; \
    DROP TABLE IF EXISTS ~a, ~b, ~c, ~v; SET foreign_key_checks = 1; \
    DROP PROCEDURE IF EXISTS ~p; DROP FUNCTION IF EXISTS ~f; \
    CREATE TABLE ~a (id INT PRIMARY KEY, n INT, KEY i (n)); CREATE TABLE ~b LIKE ~a";

/// Writes through each of them, in case a statement has tied one to the user's data.
const POKES: [&str; 7] = [
    "CALL ~p()",
    "DO ~f()",
    "UPDATE ~v SET n = 5",
    "DELETE FROM ~v",
    "INSERT INTO ~c VALUES (1, 1)",
    "REPLACE INTO ~a VALUES (1, 1)",
    "REPLACE INTO ~b VALUES (1, 1)",
];

fn generate(rng: &mut StdRng) -> String {
    let mut sql = "<S>".to_owned();
    while let Some(at) = sql.find('<') {
        let rule = GRAMMAR.iter().find(|(name, _)| sql[at..].starts_with(name));
        sql.replace_range(at..at + 3, rule.unwrap().1.choose(rng).unwrap());
    }
    let mut scrambled = String::new();
    for word in sql.split(' ') {
        let is_keyword = word.bytes().all(|byte| byte.is_ascii_uppercase());
        match is_keyword && rng.random_ratio(1, 4) {
            true => scrambled.extend([&word.to_lowercase(), *GAPS.choose(rng).unwrap()]),
            false => scrambled.extend([word, " "]),
        }
    }
    scrambled
}

/// The generated statements that `twinbench list` accepts for the user's own server.
fn accepted(url: &str) -> Vec<String> {
    let (sandbox, mut rng) = (Sandbox::new(), StdRng::seed_from_u64(1));
    let is_accepted = |sql: &String| {
        let op = serde_json::Value::from(sql.replace('~', "${prefix}"));
        sandbox.suite(&format!(
            "mysql.url = '{url}'\nop.x.run = {op}\n\
             [[group]]\nname = 'g'\nstore = 'mysql'\nop = 'x'"
        ));
        let ran = sandbox.run(&["list"]);
        let is_refusal = ran.code == Some(2) && ran.stderr.contains("disposable = true");
        assert!(ran.code == Some(0) || is_refusal, "{sql}: {ran:?}");
        !is_refusal
    };
    let statements = (0..STATEMENTS).map(|_| generate(&mut rng));
    statements.filter(is_accepted).collect()
}

/// Whether every statement in `sql` succeeded.
fn send(conn: &mut Conn, sql: &str) -> bool {
    let Ok(mut results) = conn.query_iter(sql.replace('~', PREFIX)) else {
        return false;
    };
    let mut succeeded = true;
    while let Some(mut rows) = results.iter() {
        succeeded &= rows.all(|row| row.is_ok());
    }
    succeeded
}

fn accepted_statements_are_harmless(url: &str) {
    static ACCEPTED: OnceLock<Vec<String>> = OnceLock::new();
    let accepted = ACCEPTED.get_or_init(|| accepted(url));
    let (shop, conn) = (&mut Shop::on(url), &mut connect(url).unwrap());
    let (mut succeeded, mut is_stale) = (0, true);
    for sql in accepted {
        if is_stale {
            // A statement may have renamed the view, or given its name to a table.
            for name in ["~a", "~b", "~c", "~v"] {
                send(conn, &format!("DROP VIEW IF EXISTS {name}"));
            }
            assert!(send(conn, RESET), "before {sql}");
        }
        let upper = sql.to_uppercase().replace("; DROP TABLE ORDERS", "");
        is_stale = ["CREATE", "ALTER", "DROP", "RENAME"]
            .iter()
            .any(|verb| upper.contains(verb));
        let mut ran = false;
        for mode in MODES {
            assert!(send(conn, &format!("SET sql_mode = '{mode}'")));
            send(
                conn,
                "REPLACE INTO ~a VALUES (1, 1); REPLACE INTO ~b VALUES (1, 1)",
            );
            ran |= send(conn, sql);
        }
        for poke in POKES.iter().chain(&["COMMIT"]) {
            send(conn, poke);
        }
        succeeded += usize::from(ran);
        shop.assert_unchanged_outside(PREFIX, sql);
    }
    // Neither refusing everything nor generating only syntax errors would test anything.
    assert!(
        succeeded > STATEMENTS / 6,
        "{succeeded} of {}",
        accepted.len()
    );
    assert!(accepted.len() < STATEMENTS * 5 / 6);
}

#[test]
fn a_generated_statement_is_refused_or_harmless_on_mysql() {
    accepted_statements_are_harmless(&quick_server().url);
}

#[test]
fn a_generated_statement_is_refused_or_harmless_on_mariadb() {
    if let Some(server) = MariaDb::start() {
        accepted_statements_are_harmless(&server.url);
    }
}
