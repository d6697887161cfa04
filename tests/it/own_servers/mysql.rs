//! The user's own MySQL or MariaDB.

use std::path::Path;

use mysql::prelude::Queryable;

use super::mariadb::MariaDb;
use super::{PASSWORD, assert_fails, measure, server_of};
use crate::support::{TestServer, conda_bin};

const WORK: &str = "ops = ['oltp_read_write', 'point_write', 'own']\nrows = 500\nkeys = 200\n\
    clients = 2\n[op.own]\nrun = 'UPDATE ${prefix}sbtest1 SET k = k + 1 WHERE id = ${key}'";
const PIPELINED: &str = "ops = ['oltp_read_write', 'point_read']\nrows = 200\nkeys = 200\nclients = 2\n\
    driver = 'wire'\ndepth = 3";
const READ: &str = "op = 'oltp_point_select'\nrows = 200\nclients = 2";

pub(super) fn connect(url: &str) -> mysql::Result<mysql::Conn> {
    mysql::Conn::new(format!("{url}?prefer_socket=false").as_str())
}

/// Makes the user `bench`, with rights in one database only, and gives its URL.
pub(super) fn plain_user(root_url: &str) -> String {
    let admin = &mut connect(root_url).unwrap();
    let rights = "CREATE, DROP, ALTER, INDEX, SELECT, INSERT, UPDATE, DELETE";
    for sql in [
        format!("CREATE USER bench IDENTIFIED BY '{PASSWORD}'"),
        format!("GRANT {rights} ON sbtest.* TO bench"),
    ] {
        admin.query_drop(sql).unwrap();
    }
    root_url.replace("root@", &format!("bench:{PASSWORD}@"))
}

fn contents(admin: &mut mysql::Conn) -> Vec<Vec<mysql::Row>> {
    let questions = [
        "SHOW DATABASES",
        "SHOW TABLES",
        "SELECT * FROM sbtest1",
        "SHOW GLOBAL VARIABLES WHERE variable_name NOT LIKE '%gtid%'",
    ];
    questions.map(|sql| admin.query(sql).unwrap()).into()
}

fn keeps_other_data(root_url: &str, socket: &Path, product: &str, version: &str) {
    let url = plain_user(root_url);
    let admin = &mut connect(root_url).unwrap();
    admin
        .query_drop("CREATE TABLE sbtest1 (id INT PRIMARY KEY, k INT)")
        .unwrap();
    admin
        .query_drop("INSERT INTO sbtest1 VALUES (1, 7), (2, 8)")
        .unwrap();
    let before = contents(admin);
    let over_socket = format!("{url}?socket={}", socket.display());
    // Only `root` could do harm outside the database, and only `bench` is ever denied.
    for (url, work) in [
        (root_url, WORK),
        (&url, WORK),
        (&url, PIPELINED),
        (&over_socket, PIPELINED),
    ] {
        let described = server_of(measure(url, work));
        assert_eq!(described["product"], product);
        assert!(described["version"].as_str().unwrap().starts_with(version));
        assert_eq!(contents(admin), before);
    }
}

#[test]
fn a_run_leaves_other_data_on_mysql_8_and_its_binary_log_on() {
    let server = TestServer::mysql(&["--local-infile=ON", "--general-log", "--log-output=TABLE"]);
    keeps_other_data(&server.url, &server.socket(), "MySQL", "8.4");
    let count = |pattern: &str| {
        let sql = "SELECT COUNT(*) FROM mysql.general_log \
                   WHERE thread_id != CONNECTION_ID() AND CONVERT(argument USING latin1) RLIKE ?";
        let found = server.mysql_connection().exec_first(sql, (pattern,));
        found.unwrap().unwrap_or(0_u64)
    };
    assert!(count("^DROP TABLE") > 0);
    assert_eq!(count("sql_log_bin|SET GLOBAL|SET PERSIST|^FLUSH"), 0);
}

#[test]
fn a_run_leaves_other_data_on_mysql_9() {
    let server = TestServer::mysql_from(&conda_bin("mysql-server=9").join("mysqld"), &[]);
    keeps_other_data(&server.url, &server.socket(), "MySQL", "9.");
}

#[test]
fn the_wire_driver_logs_in_to_mysql_8_0_in_each_way_and_pipelines() {
    let server = TestServer::mysql_from(
        &conda_bin("mysql-server=8.0").join("mysqld"),
        &["--skip-log-bin"],
    );
    let (url, admin) = (plain_user(&server.url), &mut server.mysql_connection());
    assert!(
        server_of(measure(&url, PIPELINED))["version"]
            .as_str()
            .unwrap()
            .starts_with("8.0")
    );
    let native = format!("ALTER USER bench IDENTIFIED WITH mysql_native_password BY '{PASSWORD}'");
    admin.query_drop(native).unwrap();
    server_of(measure(&url, PIPELINED));
}

#[test]
fn a_run_leaves_other_data_on_mariadb() {
    if let Some(server) = MariaDb::start() {
        keeps_other_data(&server.url, &server.socket, "MariaDB", "1");
    }
}

#[test]
fn a_refusal_gives_the_servers_message_and_what_to_change() {
    let server = TestServer::mysql(&["--max-connections=12"]);
    let url = plain_user(&server.url);
    let wrong = measure(&url.replace("s3cr3t", "s3cr3t2"), READ);
    assert_fails(wrong, &["Access denied", "check the user and the password"]);
    let elsewhere = measure(&server.url.replace("sbtest", "absent"), READ);
    assert_fails(elsewhere, &["Unknown database", "name a database"]);
    let crowded = measure(&url, "op = 'oltp_point_select'\nrows = 200\nclients = 30");
    assert_fails(crowded, &["Too many connections", "max_connections"]);

    let admin = &mut server.mysql_connection();
    assert_eq!(admin.query::<String, _>("SHOW TABLES").unwrap(), [""; 0]);
    admin
        .query_drop("REVOKE CREATE ON sbtest.* FROM bench")
        .unwrap();
    assert_fails(
        measure(&url, READ),
        &["CREATE command denied", "grant this user"],
    );
    admin.query_drop("SET GLOBAL super_read_only = ON").unwrap();
    assert_fails(measure(&url, READ), &["read-only replica"]);
}
