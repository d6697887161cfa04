//! The user's own MySQL or MariaDB.

use std::path::Path;
use std::process::{Child, Command, Stdio};

use mysql::prelude::Queryable;

use super::{PASSWORD, assert_fails, free_port, measure, server_of};
use crate::support::{TestServer, conda_bin, have, succeed, wait_until};

const WORK: &str = "ops = ['oltp_read_write', 'point_write', 'own']\nrows = 500\nkeys = 200\n\
    clients = 2\n[op.own]\nrun = 'UPDATE ${prefix}sbtest1 SET k = k + 1 WHERE id = ${key}'";
const READ: &str = "op = 'oltp_point_select'\nrows = 200\nclients = 2";

fn connect(url: &str) -> mysql::Result<mysql::Conn> {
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
    for (url, work) in [(root_url, WORK), (&url, WORK), (&over_socket, READ)] {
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
fn a_run_leaves_other_data_on_mariadb() {
    if !have("mariadb-install-db") {
        return;
    }
    let path = std::env::var_os("PATH").unwrap();
    let bin = std::env::split_paths(&path).find(|dir| dir.join("mariadb-install-db").is_file());
    let base = bin.unwrap().canonicalize().unwrap().with_file_name("");
    let folder = tempfile::tempdir().unwrap();
    let (socket, port) = (folder.path().join("socket"), free_port());
    let command = |program| {
        let mut command = Command::new(base.join(program));
        command.arg("--no-defaults");
        command.arg(format!("--basedir={}", base.display()));
        command.arg(format!("--datadir={}/data", folder.path().display()));
        command
    };
    let options = ["--skip-test-db", "--auth-root-authentication-method=normal"];
    succeed(command("bin/mariadb-install-db").args(options));
    let mut mariadbd = command("sbin/mariadbd");
    mariadbd.args(["--bind-address=127.0.0.1", &format!("--port={port}")]);
    mariadbd.arg(format!("--socket={}", socket.display()));
    mariadbd.args(
        rustix::process::geteuid()
            .is_root()
            .then_some("--user=root"),
    );
    let mut server = Killed(mariadbd.stderr(Stdio::null()).spawn().unwrap());

    let url = format!("mysql://root@127.0.0.1:{port}/");
    wait_until("MariaDB is up", || {
        assert_eq!(server.0.try_wait().unwrap(), None);
        // The socket is made after the port is bound.
        socket.exists() && connect(&url).is_ok()
    });
    let mut admin = connect(&url).unwrap();
    admin.query_drop("CREATE DATABASE sbtest").unwrap();
    keeps_other_data(&format!("{url}sbtest"), &socket, "MariaDB", "1");
}

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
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
