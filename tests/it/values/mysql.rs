use mysql::prelude::Queryable;

use super::{AWKWARD, awkward_lines, group, run_on};
use crate::mysql_store::{one, quick_server};
use crate::support::{Sandbox, case};

const TABLES: &str = "
    CREATE TABLE texts (n INT, whole TEXT, inside TEXT) CHARSET utf8mb4;
    CREATE TABLE typed (b VARBINARY(9), d DECIMAL(30, 10), u BIGINT UNSIGNED, j JSON, z INT);
    CREATE TABLE products (sku VARCHAR(9) PRIMARY KEY, price DECIMAL(6, 2), since DATE);
    INSERT INTO products VALUES ('a', 1.50, '2024-02-29'), ('b''s', 20.25, '2020-01-01'), ('9', 3, NULL);
    CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, customer INT, status CHAR(9), delta INT);
    CREATE TABLE items (order_id INT, customer INT, sku VARCHAR(9), price DECIMAL(6, 2), since DATE);
    CREATE TABLE lines_ (id INT PRIMARY KEY, name CHAR(20), n INT, word CHAR(9), at DATETIME, batch INT);
    INSERT INTO lines_ (id) VALUES (500);
    CREATE TABLE blobs (v BLOB)";

const OPS: &str = r#"
[mysql]
disposable = true

[op.texts]
values.row = { file = "texts.jsonl" }
run = "INSERT INTO texts /* ${row.text} */ VALUES (${row.n}, ${row.text}, '<${row.text}|${row.n}>')"

[op.typed]
values.row = { file = "typed.jsonl" }
run = "INSERT INTO typed VALUES (${row.b}, ${row.d}, ${row.u}, ${row.j}, ${row.z})"

[op.checkout]
transaction = true
values.customer = { keys = 1000, distribution = "pareto" }
values.status = ["placed", "shipped"]
values.delta = "-2-2"
values.sku = { from = "SELECT sku FROM products" }
run = [
    { run = "INSERT INTO orders VALUES (NULL, ${customer}, ${status}, ${delta})", as = "order" },
    { run = "SELECT price, since FROM products WHERE sku = ${sku}", as = "product" },
    "INSERT INTO items VALUES (${order}, ${customer}, ${sku}, ${product.price}, ${product.since})",
]

[op.many]
values.row = { file = "lists.jsonl" }
values.id = { after = "SELECT MAX(id) FROM lines_" }
run = [
    """INSERT INTO lines_ (id, name, n, word, at, batch)
       VALUES (${id}, 'line ${id}', ${row.n}, UPPER(${row.word}), NOW(), ${row.count}) -- (end)""",
    { run = "SELECT 1 FROM products WHERE sku IN (${row.skus}) AND (sku, price) NOT IN (${row.pairs})", expect = { rows = 1 } },
]

[op.single]
values.id = { after = "SELECT MAX(id) FROM lines_" }
run = "INSERT INTO lines_ (id) VALUES (${id})"

[op.blob]
run = "INSERT INTO blobs VALUES (${payload})"

[op.all]
mix = { texts = 4, typed = 1, checkout = 4, many = 1, single = 1, blob = 1 }
"#;

const LISTS: &str = r#"{"n": [1, 2, 3], "word": ["a", "b'", "c"], "count": 3, "skus": ["a", "9"], "pairs": [["a", 1.5], ["x", 1]]}
{"n": 7, "word": ["g"], "count": 1, "skus": "b's", "pairs": [["a", 1.5]]}"#;

const TYPED: &str = r#"{"b": {"hex": "00ff275c"}, "d": 12345678901234567890.0123456789, "u": 18446744073709551615, "j": {"a": [1]}, "z": null}"#;

#[test]
fn values_reach_the_server_as_they_are_through_each_driver_and_sql_mode() {
    let (sandbox, server) = (Sandbox::new(), quick_server());
    let conn = &mut server.mysql_connection();
    TABLES
        .split(';')
        .for_each(|sql| conn.query_drop(sql).unwrap());
    sandbox.write("texts.jsonl", awkward_lines());
    sandbox.write("typed.jsonl", TYPED);
    sandbox.write("lists.jsonl", LISTS);
    let keys = "ops = \"all\"\npayload = \"20-60\"\noperations = 600";
    let groups = ["prepared", "text", "wire"]
        .map(|it| group("mysql", it, &format!("{keys}\ndriver = {it:?}")));
    sandbox.suite(&(OPS.to_owned() + &groups.concat()));
    for mode in [
        "DEFAULT",
        "'NO_BACKSLASH_ESCAPES,ANSI_QUOTES,STRICT_ALL_TABLES'",
    ] {
        conn.query_drop(format!("SET GLOBAL sql_mode = {mode}"))
            .unwrap();
        let record = run_on(&sandbox, "mysql", &server);
        let identity = case(&record, "text/all")["identity"].as_str().unwrap();
        assert!(identity.ends_with("sizes=20-60"), "{identity}");
    }

    let texts = "SELECT DISTINCT n, BINARY whole, BINARY inside FROM texts ORDER BY n";
    let wanted = |(n, text): (usize, &&str)| (n, text.to_string(), format!("<{text}|{n}>"));
    let wanted = Vec::from_iter(AWKWARD.iter().enumerate().map(wanted));
    assert_eq!(
        conn.query::<(usize, String, String), _>(texts).unwrap(),
        wanted
    );

    let mut says = |sql: &str, wanted: &str| {
        assert_eq!(
            conn.query::<String, _>(sql).unwrap().join("\n"),
            wanted,
            "{sql}"
        );
    };
    says(
        "SELECT DISTINCT CONCAT_WS(' ', HEX(b), d, u, j, z IS NULL) FROM typed",
        "00FF275C 12345678901234567890.0123456789 18446744073709551615 {\"a\": [1]} 1",
    );
    says(
        "SELECT CONCAT_WS(' ', MIN(delta), MAX(delta), COUNT(DISTINCT status), MIN(customer), \
         MAX(customer) <= 1000, AVG(customer <= 200) BETWEEN 0.7 AND 0.9) FROM orders",
        "-2 2 2 1 1 1",
    );
    // Each item has its own order's id and customer, and its own product's columns.
    says(
        "SELECT CONCAT_WS(' ', COUNT(*) = (SELECT COUNT(*) FROM orders), COUNT(DISTINCT sku)) \
         FROM items i JOIN orders o ON o.id = order_id AND o.customer = i.customer \
         JOIN products p USING (sku, price) WHERE p.since <=> i.since",
        "1 3",
    );
    says(
        "SELECT DISTINCT CONCAT_WS(' ', n, word, batch, name = CONCAT('line ', id), at IS NULL) s \
         FROM lines_ WHERE n ORDER BY s",
        "1 A 3 1 0\n2 B' 3 1 0\n3 C 3 1 0\n7 G 1 1 0",
    );
    says(
        "SELECT MAX(id) - MIN(id) + 1 - COUNT(*) < 50 AND MIN(id) = 500 FROM lines_",
        "1",
    );
    let sizes = "SELECT MIN(LENGTH(v)), MAX(LENGTH(v)), COUNT(DISTINCT LENGTH(v)) FROM blobs";
    let (least, most, different): (u32, u32, u32) = one(conn, sizes);
    assert!(
        least >= 20 && most <= 60 && different > 25,
        "{least} {most} {different}"
    );

    let fails = |op: &str, words: &str| {
        sandbox.suite(&format!(
            "[mysql]\ndisposable = true\n[op.x]\n{op}\n{}",
            group("mysql", "g", "op = \"x\"")
        ));
        let ran = crate::support::run(
            sandbox
                .twinbench()
                .arg("run")
                .env("TWINBENCH_MYSQL_URL", &server.url),
        );
        assert!(ran.code != Some(0) && ran.stderr.contains(words), "{ran:?}");
    };
    let from = |query: &str, used: &str| {
        format!("values.v = {{ from = {query:?} }}\nrun = \"SELECT {used}\"")
    };
    fails(
        &from("SELECT sku FROM products WHERE 0", "${v}"),
        "found nothing to draw from",
    );
    fails(
        &from("SELECT sku FROM products", "${v.sko}"),
        "no column \"sko\"; did you mean \"sku\"?",
    );
    fails(
        &from("SELECT 'roducts'", "1 FROM p${v}"),
        "text is never pasted",
    );
    fails(
        "run = [{ run = \"INSERT INTO blobs VALUES ('')\", as = \"id\" }, \"SELECT ${id}\"]",
        "neither a row nor an AUTO_INCREMENT id",
    );
}
