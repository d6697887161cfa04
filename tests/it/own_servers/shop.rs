//! A user's MySQL with data of its own, and a full account of what is on it.

use mysql::prelude::Queryable;
use mysql::{Conn, Row};

use super::mysql::connect;
use crate::support::{Ran, Sandbox};

const OBJECTS: [&str; 11] = [
    "CREATE TABLE orders (id INT PRIMARY KEY, n INT, KEY i (n))",
    "INSERT INTO orders VALUES (1, 1), (2, 2), (3, 3)",
    "CREATE TABLE archive (id INT, n INT) ENGINE = MyISAM",
    "CREATE TABLE all_archives (id INT, n INT) ENGINE = MERGE UNION (archive) INSERT_METHOD = LAST",
    "CREATE PROCEDURE purge_orders() DELETE FROM orders",
    "CREATE FUNCTION doubled(a INT) RETURNS INT DETERMINISTIC RETURN 2 * a",
    "CREATE FUNCTION purged(a INT) RETURNS INT DETERMINISTIC BEGIN CALL purge_orders(); RETURN a; END",
    "CREATE FUNCTION tuned() RETURNS INT DETERMINISTIC BEGIN SET GLOBAL max_connections = 77; RETURN 1; END",
    "CREATE VIEW doubles AS SELECT doubled(id) AS id FROM orders",
    "CREATE VIEW purging AS SELECT purged(1) AS id",
    "CREATE VIEW tuning AS SELECT tuned() AS id",
];

/// Each row begins with the name of the object that it belongs to.
const QUESTIONS: [&str; 11] = [
    "SELECT 'orders', id, n FROM sbtest.orders",
    "SELECT 'archive', id, n FROM sbtest.archive",
    "SHOW DATABASES",
    "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'sbtest'",
    "SELECT table_name, index_name FROM information_schema.statistics WHERE table_schema = 'sbtest'",
    "SELECT routine_name FROM information_schema.routines WHERE routine_schema = 'sbtest'",
    "SELECT event_name FROM information_schema.events",
    "SELECT event_object_table, trigger_name FROM information_schema.triggers \
     WHERE trigger_schema = 'sbtest'",
    "SELECT referenced_table_name FROM information_schema.referential_constraints \
     WHERE constraint_schema = 'sbtest'",
    "SELECT user FROM mysql.user",
    "SELECT 'settings', @@global.max_connections, @@global.sql_mode",
];

pub struct Shop {
    pub url: String,
    pub root: Conn,
    pub sandbox: Sandbox,
    before: Vec<Vec<String>>,
}

impl Shop {
    pub fn on(url: &str) -> Self {
        let mut root = connect(url).unwrap();
        for sql in OBJECTS {
            root.query_drop(sql).unwrap();
        }
        let mut shop = Self {
            url: url.to_owned(),
            root,
            sandbox: Sandbox::new(),
            before: Vec::new(),
        };
        shop.before = shop.contents();
        shop
    }

    fn contents(&mut self) -> Vec<Vec<String>> {
        let text = |row: Row| row.unwrap().into_iter().map(mysql::from_value).collect();
        let answers = QUESTIONS.map(|sql| self.root.query_map(sql, text));
        // An answer fails if its table has gone.
        let answers = answers.map(|rows| rows.unwrap_or_else(|e| vec![vec![e.to_string()]]));
        let mut rows = answers.concat();
        rows.sort();
        rows
    }

    /// Fails unless the server is as it was, with nothing added.
    #[track_caller]
    pub fn assert_unchanged(&mut self, after: &str) {
        assert_eq!(self.contents(), self.before, "after {after}");
    }

    #[track_caller]
    pub fn assert_unchanged_outside(&mut self, prefix: &str, after: &str) {
        let mut contents = self.contents();
        contents.retain(|row| !row[0].starts_with(prefix));
        assert_eq!(contents, self.before, "after {after}");
    }

    /// Writes a suite with the cases `g/op0`, `g/op1` and so on. `~` stands for `${prefix}`.
    pub fn suite(&self, server_keys: &str, group_keys: &str, setup: &str, ops: &[&str]) {
        let mut suite = format!("[mysql]\nurl = '{}'\n{server_keys}\n", self.url);
        for (number, sql) in ops.iter().enumerate() {
            let sql = serde_json::Value::from(sql.replace('~', "${prefix}"));
            suite += &format!("[op.op{number}]\nrun = {sql}\nexpect = 'any'\n");
        }
        let names: Vec<_> = (0..ops.len()).map(|number| format!("op{number}")).collect();
        suite += &format!("[[group]]\nname = 'g'\nstore = 'mysql'\nclients = 2\nops = {names:?}\n");
        if !setup.is_empty() {
            let setup = setup.replace('~', "${prefix}");
            self.sandbox.write("setup.sql", setup);
            suite += "setup = 'setup.sql'\n";
        }
        self.sandbox.suite(&(suite + group_keys));
    }

    /// Runs `ops` on the text driver, and checks that the server is as it was.
    #[track_caller]
    pub fn run(&mut self, setup: &str, ops: &[&str]) -> Ran {
        self.suite("", "driver = 'text'", setup, ops);
        let ran = self.sandbox.run(&["run", "--json"]);
        self.assert_unchanged(&format!("{setup} {ops:?}: {}", ran.stderr));
        ran
    }
}
