//! All drivers give the same answer to the same op.

use mysql::prelude::Queryable;

use crate::mysql_store::{one, quick_server, status};
use crate::support::{Ran, Sandbox};

/// Runs one op with these steps and what each must return, in each driver.
fn run_each(url: &str, steps: &[(String, String)]) -> Ran {
    let step = |(sql, wanted): &(String, String)| {
        format!("{{ run = {sql:?}, expect = {{ equals = {wanted:?} }} }}")
    };
    let steps: Vec<_> = steps.iter().map(step).collect();
    let mut suite = format!("mysql.url = '{url}'\nop.x.run = [{}]\n", steps.join(",\n"));
    for driver in ["prepared", "text", "wire"] {
        suite += &format!(
            "[[group]]\nname = '{driver}'\nstore = 'mysql'\nop = 'x'\nclients = 1\nkeys = 1\n\
             driver = '{driver}'\n"
        );
    }
    let sandbox = Sandbox::new();
    sandbox.suite(&suite);
    sandbox.run(&["run"])
}

#[test]
fn values_and_placeholders_mean_the_same_in_each_driver() {
    let server = quick_server();
    let conn = &mut server.mysql_connection();
    for sql in [
        "CREATE TABLE part_1 (id INT, doc JSON, f FLOAT, g FLOAT(7, 2), z INT(5) ZEROFILL, y YEAR, \
         t TIMESTAMP(2))",
        r#"INSERT INTO part_1 VALUES (1, '{"tags": ["a", "b"]}', 1234567.8, 1.5, 42, 0,
           '2024-03-01 00:00:00.5')"#,
    ] {
        conn.query_drop(sql).unwrap();
    }
    #[rustfmt::skip]
    let values = [
        "CAST('12:30:00' AS TIME)", "CAST('-838:00:01.25' AS TIME(3))", "CAST('00:00:00' AS TIME)",
        "CAST('2024-03-01' AS DATETIME)", "CAST('2024-03-01' AS DATETIME(6))", "DATE '2024-03-01'",
        "t", "f", "g", "z", "y", "1.50", "1e14", "1e15", "1e-15", "-1.5e-16", "1234567890123456.7e0",
        "0.1e0 + 0.2e0", "ROUND(2.5e0, 3)", "CAST(0.1 AS FLOAT)", "18446744073709551615",
    ];
    let as_text = |value| {
        let sql = format!("SELECT {value} FROM part_1 WHERE id = ");
        (format!("{sql}${{key}}"), one(conn, &format!("{sql}1")))
    };
    let ran = run_each(&server.url, &values.map(as_text)).exits(0);
    assert!(!ran.stderr.contains("as text"), "{ran:?}");

    let owned = |(sql, wanted): (&str, &str)| (sql.to_owned(), wanted.to_owned());
    let parameters = [
        (
            "SELECT id FROM part_1\n-- WHERE id > ${key}\nWHERE id = ${key}",
            "1",
        ),
        (
            "SELECT 'u${key}:${int:7-7}?' /* :id ? ${payload} */; -- by ${key}",
            "u1:7?",
        ),
        ("SELECT LENGTH('<${payload}>') + LENGTH(${payload})", "202"),
    ];
    let executed = status(conn, "Com_stmt_execute");
    let ran = run_each(&server.url, &parameters.map(owned)).exits(0);
    assert!(!ran.stderr.contains("as text"), "{ran:?}");
    assert!(status(conn, "Com_stmt_execute") > executed);

    let written_in = [
        ("SELECT doc->>'$.tags[${int:1-1}]' FROM part_1", "b"),
        ("SELECT DATE '2024-03-${int:28-28}'", "2024-03-28"),
        (
            "SELECT id FROM part_${key} JOIN `part_${key}` p USING (id)",
            "1",
        ),
        ("SELECT ${int:10-10}.99", "10.99"),
    ];
    let ran = run_each(&server.url, &written_in.map(owned)).exits(0);
    assert_eq!(ran.stderr.matches("as text").count(), 8, "{ran:?}");

    for mark in ["?", ":id"] {
        let sql = format!("SELECT ${{key}} FROM part_1 WHERE id = {mark}");
        let ran = run_each(&server.url, &[owned((&sql, "1"))]).exits(2);
        assert!(
            ran.stderr.contains(mark) && ran.stderr.contains("${key}"),
            "{ran:?}"
        );
    }
}
