//! What `mysql < file` loads, a set-up script loads to the same data.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use mysql::Conn;
use mysql::prelude::Queryable;

use super::{group, one};
use crate::support::{Ran, Sandbox, TestServer, conda_bin, succeed, wait_until};

pub const SHOP: &str = include_str!("shop.sql");

/// A server with its product's own client and dump program.
struct Reference {
    server: TestServer,
    conn: Conn,
    client: PathBuf,
    dumper: PathBuf,
    has_gtids: bool,
    sandbox: Sandbox,
}

impl Reference {
    fn new(server: TestServer, client: PathBuf, dumper: PathBuf, has_gtids: bool) -> Self {
        let sandbox = Sandbox::new();
        sandbox.suite(&format!(
            "[mysql]\nurl = \"{}\"\ndisposable = true\ntimeout = \"5min\"\n\
             [op.wait]\nrun = \"SELECT GET_LOCK('pause', 240)\"\n{}",
            server.url,
            group("g", "op = \"wait\"\nclients = 1\nsetup = \"script.sql\"")
        ));
        Self {
            conn: server.mysql_connection(),
            server,
            client,
            dumper,
            has_gtids,
            sandbox,
        }
    }

    fn command(&self, program: &PathBuf) -> Command {
        let mut command = self.sandbox.command(program);
        command.args(["--no-defaults", "-uroot", "--default-character-set=utf8mb4"]);
        command.arg("--socket").arg(self.server.socket());
        command
    }

    fn databases(&mut self) -> Vec<String> {
        let system = ["mysql", "sys", "information_schema", "performance_schema"];
        let mut all: Vec<String> = self.conn.query("SHOW DATABASES").unwrap();
        all.retain(|name| !system.contains(&name.as_str()));
        all
    }

    fn dump(&self, arguments: &[&str]) -> Vec<u8> {
        let mut command = self.command(&self.dumper);
        let output = command.args(["--routines", "--events"]).args(arguments);
        let output = output.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    }

    /// Every object and row, as text.
    fn contents(&mut self) -> String {
        let databases = self.databases();
        let mut arguments = vec!["--hex-blob", "--skip-comments", "--databases"];
        arguments.extend(self.has_gtids.then_some("--set-gtid-purged=OFF"));
        arguments.extend(databases.iter().map(String::as_str));
        String::from_utf8(self.dump(&arguments)).unwrap()
    }

    fn wipe(&mut self) {
        for name in self.databases() {
            (self.conn.query_drop(format!("DROP DATABASE `{name}`"))).unwrap();
        }
        self.conn.query_drop("CREATE DATABASE sbtest").unwrap();
        if self.has_gtids {
            self.conn.query_drop("RESET BINARY LOGS AND GTIDS").unwrap();
        }
    }

    fn load_with_client(&mut self, script: &[u8]) {
        self.wipe();
        let script = File::open(self.sandbox.write("script.sql", script)).unwrap();
        let mut client = self.command(&self.client);
        succeed(client.args(["--local-infile", "sbtest"]).stdin(script));
    }

    /// The contents while the case is being measured, and the database that its client is in.
    fn load_with_twinbench(&mut self, script: &[u8]) -> (String, String) {
        self.wipe();
        let empty = self.contents();
        self.sandbox.write("script.sql", script);
        assert_eq!(
            one::<u8>(&mut self.conn, "SELECT GET_LOCK('pause', 240)"),
            1
        );
        let mut command = self.sandbox.twinbench();
        let command = command.arg("run").stdout(Stdio::null());
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let waiting = "SELECT db FROM information_schema.processlist \
                       WHERE state = 'User lock' AND info LIKE '%pause%'";
        let mut database: Option<String> = None;
        wait_until("the operation runs", || {
            database = self.conn.query_first(waiting).unwrap();
            database.is_some() || child.try_wait().unwrap().is_some()
        });
        let contents = self.contents();
        self.conn.query_drop("DO RELEASE_LOCK('pause')").unwrap();
        Ran::from(child.wait_with_output().unwrap()).exits(0);
        assert_eq!(self.contents(), empty, "what the script made is removed");
        (contents, database.unwrap())
    }

    /// `saved` are other ways to save `script`, which must load the same.
    #[track_caller]
    fn compare(&mut self, script: &[u8], saved: &[Vec<u8>], database: &str) {
        self.load_with_client(script);
        let expected = (self.contents(), database.to_owned());
        assert!(expected.0.contains("INSERT INTO"), "{}", expected.0);
        for script in saved.iter().map(Vec::as_slice).chain([script]) {
            assert_eq!(self.load_with_twinbench(script), expected);
        }
    }

    /// The schema, and the dumps of it that the product's own program makes.
    fn compare_shop_and_its_dumps(&mut self, mark: &str) {
        let utf16 = SHOP.encode_utf16().flat_map(u16::to_le_bytes);
        let saved = [
            format!("\u{feff}{}", SHOP.replace('\n', "\r\n")).into_bytes(),
            [0xff, 0xfe].into_iter().chain(utf16).collect(),
        ];
        self.compare(SHOP.as_bytes(), &saved, "sbtest");

        let two = format!("{SHOP};\nCREATE DATABASE `my shop`;\nUSE `my shop`\n{SHOP}");
        self.load_with_client(two.as_bytes());
        let plain = self.dump(&["sbtest"]);
        let both = self.dump(&["--databases", "sbtest", "my shop"]);
        let latin1 = self.dump(&["--default-character-set=latin1", "sbtest", "items"]);
        assert!(str::from_utf8(&plain).is_err(), "it has raw binary columns");
        assert!(String::from_utf8_lossy(&plain).contains(mark));
        self.compare(&plain, &[], "sbtest");
        self.compare(&both, &[], "my shop");
        self.compare(&latin1, &[], "sbtest");
    }
}

#[test]
fn scripts_and_mysqldump_output_load_as_with_mysql() {
    let server = TestServer::mysql(&[
        "--gtid-mode=ON",
        "--enforce-gtid-consistency=ON",
        "--sync-binlog=0",
        "--innodb-flush-log-at-trx-commit=0",
        "--local-infile",
    ]);
    let bin = conda_bin("mysql-client=8.4");
    let mut mysql = Reference::new(server, bin.join("mysql"), bin.join("mysqldump"), true);
    mysql.compare_shop_and_its_dumps("GTID_PURGED");

    let write = |name, text: &[u8]| mysql.sandbox.write(name, text);
    write(
        "db/001 a.sql",
        b"CREATE TABLE t (id INT, v BLOB);\nsource db/002.sql",
    );
    write(
        "db/002.sql",
        b"LOAD DATA LOCAL INFILE 'db/t.csv' INTO TABLE t\nCHARACTER SET binary FIELDS TERMINATED BY ','",
    );
    write("db/t.csv", b"1,\xff\xfe\r\n2,${prefix}\n");
    let script = b"DROP DATABASE IF EXISTS other; CREATE DATABASE other;\nuse other\n\
        source db/001 a.sql;\n\\. db/002.sql\n\
        SET @v = 'x'; CREATE TEMPORARY TABLE kept SELECT @v AS v;\n\
        CREATE TABLE copy (v CHAR(1)); INSERT INTO copy SELECT v FROM kept WHERE v = @v\\G\n\
        SET sql_mode = 'NO_BACKSLASH_ESCAPES';\nINSERT INTO t VALUES (3, 'c:\\');\n\
        SET sql_mode = '';\nINSERT INTO t VALUES (4, '\\';');\n";
    mysql.compare(script, &[], "other");
}
