//! A shop's migrations, and the traffic of its application.

use mysql::prelude::Queryable;
use mysql::{Conn, Opts, OptsBuilder};

use crate::support::Sandbox;

pub const PASSWORD: &str = "correct-horse";
pub const ROUNDS: u64 = 60;

/// Its id in production, which no filled table reaches. Half of all requests are this customer's.
pub const HOT_CUSTOMER: u64 = 7_000_001;

const TABLES: &str = "
CREATE TABLE customers (
    id BIGINT PRIMARY KEY AUTO_INCREMENT, email VARCHAR(80) NOT NULL UNIQUE,
    password_hash VARCHAR(60) NOT NULL, deleted_at DATETIME NULL);
CREATE TABLE products (
    id INT PRIMARY KEY, title VARCHAR(40) NOT NULL, kind VARCHAR(10) NOT NULL,
    stock INT UNSIGNED NOT NULL, `library` INT NOT NULL DEFAULT 0, KEY (title));
CREATE TABLE orders (
    id BIGINT PRIMARY KEY AUTO_INCREMENT, customer_id BIGINT NOT NULL,
    status ENUM('placed', 'shipped') NOT NULL, placed_at DATETIME NOT NULL, KEY (placed_at),
    FOREIGN KEY (customer_id) REFERENCES customers (id));
CREATE TABLE items (
    order_id BIGINT NOT NULL, product_id INT NOT NULL, quantity INT NOT NULL,
    PRIMARY KEY (order_id, product_id), FOREIGN KEY (order_id) REFERENCES orders (id));
CREATE TABLE likes (
    customer_id BIGINT NOT NULL, product_id INT NOT NULL, PRIMARY KEY (customer_id, product_id));
CREATE TABLE visits (id BINARY(16) PRIMARY KEY, customer_id BIGINT NOT NULL, data BLOB);
CREATE TABLE unused (id INT PRIMARY KEY);
";

const BLOG: &str = "
CREATE DATABASE blog;
CREATE TABLE blog.posts (id INT PRIMARY KEY, site INT NOT NULL, slug VARCHAR(30) NOT NULL,
    UNIQUE (site, slug));
";

pub fn write_migrations(sandbox: &Sandbox) {
    sandbox.write("db/migrations/V1__shop.sql", TABLES);
    sandbox.write("db/migrations/V2__blog.sql", BLOG);
}

pub fn connect(url: &str, database: &str) -> Conn {
    let options = OptsBuilder::from_opts(Opts::from_url(url).unwrap());
    Conn::new(options.prefer_socket(false).db_name(Some(database))).unwrap()
}

/// Has the server at `url` write `slow.log` and `general.log` of the traffic into the sandbox.
pub fn record(url: &str, sandbox: &Sandbox, more_settings: &str) {
    let mut admin = connect(url, "sbtest");
    let customers = (0..40).map(|n| format!("({}, 'c{n}@shop.test', '', NULL)", HOT_CUSTOMER + n));
    for sql in [
        format!("CREATE DATABASE shop; USE shop; {TABLES} {BLOG} CREATE TABLE legacy (id INT)"),
        format!(
            "INSERT INTO customers VALUES {}",
            Vec::from_iter(customers).join(",")
        ),
        "ALTER TABLE orders AUTO_INCREMENT = 900000".to_owned(),
    ] {
        admin.query_drop(sql).unwrap();
    }
    start_logs(&mut admin, sandbox, more_settings);
    let [mut web, mut till, mut batch] = [(); 3].map(|()| connect(url, "shop"));
    let mut blog = connect(url, "blog");
    batch.query_drop("SET autocommit = 0").unwrap();
    for n in 0..ROUNDS {
        round(n, [&mut web, &mut till, &mut batch, &mut blog]);
    }
    let user = format!("CREATE USER clerk IDENTIFIED BY '{PASSWORD}'");
    for sql in [
        &user,
        "SHOW TABLES",
        "SELECT * FROM legacy",
        "SELECT 1 FROM mysql.user",
    ] {
        web.query_drop(sql).unwrap();
    }
    stop_logs(&mut admin, [&mut web, &mut till, &mut batch, &mut blog]);
}

/// For the connections that are made after this.
pub fn start_logs(admin: &mut Conn, sandbox: &Sandbox, more_settings: &str) {
    let folder = sandbox.path().display();
    for sql in [
        &format!(
            "SET GLOBAL slow_query_log_file = '{folder}/slow.log', long_query_time = 0, \
             GLOBAL general_log_file = '{folder}/general.log' {more_settings}"
        ),
        "SET GLOBAL long_query_time = 0, GLOBAL innodb_flush_log_at_trx_commit = 0",
        "SET GLOBAL slow_query_log = ON, GLOBAL general_log = ON",
    ] {
        admin.query_drop(sql).unwrap();
    }
}

pub fn stop_logs<const N: usize>(admin: &mut Conn, clients: [&mut Conn; N]) {
    // A slow log gets an entry after the client has its reply.
    clients.into_iter().for_each(|it| it.ping().unwrap());
    let stop = "SET GLOBAL slow_query_log = OFF, GLOBAL general_log = OFF";
    admin.query_drop(stop).unwrap();
}

/// The connections take turns, also within transactions.
fn round(n: u64, [web, till, batch, blog]: [&mut Conn; 4]) {
    let customer = HOT_CUSTOMER + if n.is_multiple_of(2) { 0 } else { 1 + n % 39 };
    let (product, day) = (500_000 + n, 1 + n % 28);
    let products = || (0..=n % 4).map(|more| product + more);
    let send = |connection: &mut Conn, sql: String| connection.query_drop(sql).unwrap();

    send(till, "BEGIN".into());
    send(
        till,
        format!(
            "INSERT INTO orders (customer_id, status, placed_at) \
         VALUES ({customer}, 'placed', '2019-03-{day:02} 10:00:00')"
        ),
    );
    let order = till.last_insert_id();
    let ids = Vec::from_iter(products().map(|id| id.to_string())).join(", ");
    send(
        web,
        format!("SELECT title FROM products WHERE id IN ({ids}) /* request {n} */"),
    );
    let items = Vec::from_iter(products().map(|id| format!("({order}, {id}, 2)"))).join(",");
    send(till, format!("INSERT INTO items VALUES {items}"));
    send(
        batch,
        format!(
            "UPDATE orders SET status = 'shipped' WHERE id = {}",
            800_000 + n
        ),
    );
    send(
        till,
        format!("UPDATE products SET stock = stock - 2 WHERE id = {product}"),
    );
    send(
        blog,
        format!(
            "SELECT id FROM posts WHERE site = {} AND slug = 'post-{n}'",
            n % 3
        ),
    );
    send(till, "COMMIT".into());
    send(
        batch,
        if n.is_multiple_of(3) {
            "ROLLBACK"
        } else {
            "COMMIT"
        }
        .into(),
    );

    let by_id = "SELECT email FROM customers WHERE id = ?";
    (0..3).for_each(|_| web.exec_drop(by_id, (customer,)).unwrap());
    let id = [[0xff, 0, b'\'', b'\n', 0xfe, 1, 2, 3], n.to_be_bytes()].concat();
    let visit = "INSERT INTO visits (id, customer_id, data) VALUES (?, ?, ?)";
    web.exec_drop(visit, (id, customer, vec![0xc3_u8, 0x28, n as u8]))
        .unwrap();
    let kind = ["book", "toy"][n as usize % 2];
    for sql in [
        format!(
            "SELECT o.id, i.quantity\n  FROM `shop`.`orders` o\n  JOIN items i ON i.order_id = o.id\n  \
             WHERE o.customer_id = {customer}\n  ORDER BY 1 LIMIT 20"
        ),
        format!(
            "SELECT id FROM orders WHERE placed_at >= '2019-03-{day:02} 00:00:00' \
             AND placed_at < '2019-03-{day:02} 12:00:00'"
        ),
        format!(
            "SELECT id FROM customers WHERE email = 'c{n}@shop.test' \
             AND password_hash = '{PASSWORD}{n}' AND deleted_at IS NULL"
        ),
        format!("SELECT library FROM products WHERE kind = '{kind}' LIMIT 5"),
        format!("SELECT id FROM products WHERE title LIKE 'teapot{n}%'"),
        format!(
            "INSERT INTO customers (email, password_hash) VALUES ('new{n}@shop.test', '{PASSWORD}')"
        ),
        format!("INSERT INTO likes VALUES ({customer}, {product})"),
        format!("DELETE FROM visits WHERE customer_id = {customer}"),
    ] {
        send(web, sql);
    }
}
