//! The suite that `twinbench init` starts from a project's migrations.

use super::{GATE, read};
use crate::gate::{assert_says, commit};
use crate::support::Sandbox;

const FIRST: &str = "\
-- migrate:up
CREATE TABLE states (id TINYINT PRIMARY KEY, name VARCHAR(20) NOT NULL);
INSERT INTO states VALUES (1, 'placed'), (2, 'shipped');
CREATE TABLE users (id SERIAL, mail VARCHAR(80) NOT NULL, jsonb JSON, score FLOAT, KEY (score));
CREATE TABLE plans (kind ENUM('a', 'b', 'c') NOT NULL, PRIMARY KEY (kind));
CREATE TABLE prices (kind ENUM('a', 'b', 'c') NOT NULL, is_net BOOL NOT NULL, UNIQUE (kind, is_net));
CREATE TABLE gone (id INT PRIMARY KEY);
-- migrate:down
DROP TABLE users;
";

const SECOND: &str = "\
CREATE TABLE IF NOT EXISTS `order` (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  user_id BIGINT UNSIGNED NOT NULL,
  state TINYINT NOT NULL,
  legacy INT, KEY (legacy),
  CONSTRAINT its_user FOREIGN KEY (user_id) REFERENCES users (id)
);
ALTER TABLE `order` DROP COLUMN legacy, ADD FOREIGN KEY (state) REFERENCES states (id);
CREATE INDEX by_mail ON users (mail);
ALTER TABLE users CHANGE mail email VARCHAR(120) NOT NULL, RENAME TO customers;
DROP TABLE IF EXISTS gone, never_there;
";

fn lines_of(sandbox: &Sandbox, start: &str) -> String {
    let suite = read(sandbox.path().join("twinbench.toml"));
    Vec::from_iter(suite.lines().filter_map(|line| line.strip_prefix(start))).join("; ")
}

#[test]
fn the_suite_fills_the_migrations_tables_and_fails_a_migration_that_drops_an_index() {
    let sandbox = Sandbox::new();
    sandbox.write("db/migrations/01_first.sql", FIRST);
    sandbox.write("db/migrations/02_second.sql", SECOND);
    commit(&sandbox);
    let said = sandbox.run(&["init"]).exits(0).stdout;
    assert_says(
        &said,
        "wrote twinbench.toml, from the migrations in db/migrations\n",
    );
    assert_eq!(
        lines_of(&sandbox, "fill."),
        "customers = 10_000; order = 10_000; plans = 3; prices = 6"
    );
    assert_eq!(
        lines_of(&sandbox, "mix.").replace(" = 1", ""),
        "customers_by_email; customers_by_id; order_by_id; order_by_state; order_by_user_id; \
         plans_by_kind; prices_by_kind"
    );
    let import = "twinbench import slow.log --setup db/migrations --to .";
    assert_says(&lines_of(&sandbox, "#"), import);
    // With a filter on paths, a pull request that has only a migration might not be gated.
    assert!(!read(sandbox.path().join(GATE)).contains("paths"));

    sandbox.write(
        "db/migrations/03_drop.sql",
        "DROP INDEX by_mail ON customers",
    );
    let said = sandbox
        .run(&["gate", "--base", "HEAD", "--budget", "1s"])
        .exits(1)
        .stdout;
    assert_says(&said, "Set-up   db/migrations/03_drop.sql (added)");
    assert_says(&said, "customers_by_email reads 10,0");
}

#[test]
fn each_tools_usual_folder_is_found_and_copies_are_not() {
    let table = "CREATE TABLE t (id INT PRIMARY KEY)";
    for (folder, file) in [
        ("migrations", "000001_a.up.sql"),
        ("migrations", "2024-01-01-000000_a/up.sql"),
        (
            "apps/api/prisma/migrations",
            "20240101000000_a/migration.sql",
        ),
        ("src/main/resources/db/migration", "2024/V1__a.sql"),
        ("src/main/resources/db/migration/mysql", "V1__a.sql"),
        ("sql", "V1__a.sql"),
        ("my db/migrations", "1.sql"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("{folder}/{file}"), table);
        for copy in [
            "target/migrations",
            "node_modules/x/migrations",
            "tests/migrations",
        ] {
            sandbox.write(&format!("{copy}/1_a.sql"), table);
            sandbox.write(&format!("{copy}/2_b.sql"), "DO 1");
        }
        let said = sandbox.run(&["init"]).exits(0).stderr;
        assert_eq!(lines_of(&sandbox, "setup = "), format!("{folder:?}"));
        assert_says(&said, "there are also migrations in tests/migrations;");
        assert_eq!(sandbox.run(&["list"]).exits(0).stdout, "app/lookups\n");
    }
}

#[test]
fn migrations_that_cannot_run_on_mysql_get_a_warning_and_the_general_suite() {
    for (file, sql, words) in [
        (
            "1_a.sql",
            "DO 1;\nCREATE TABLE t (id BIGSERIAL)",
            "1_a.sql:2 has PostgreSQL's `BIGSERIAL`",
        ),
        (
            "1_a.sql",
            "CREATE TABLE t (a TEXT DEFAULT ''::text)",
            "PostgreSQL's `::`",
        ),
        (
            "1_a.sql",
            "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT)",
            "SQLite's",
        ),
        (
            "1_a/migration.sql",
            "CREATE TABLE \"User\" (\"id\" INTEGER)",
            "in double quotes",
        ),
        (
            "V1__a.sql",
            "CREATE TABLE ${app}.t (id INT)",
            "${app} has no value",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("migrations/{file}"), sql);
        let warned = sandbox.run(&["init"]).exits(0).stderr;
        assert_says(&warned, "the migrations in migrations are not used");
        assert_says(&warned, words);
        assert_says(&sandbox.run(&["list"]).exits(0).stdout, "mysql_oltp");
    }
}

#[test]
fn the_flag_names_other_migrations_and_nothing_is_written_if_they_cannot_be_read() {
    let sandbox = Sandbox::new();
    sandbox.write("migrations/1_a.sql", "CREATE TABLE a (id INT)");
    sandbox.write("it's %OPS%/b.sql", "CREATE TABLE b (id INT)");
    let refusal = sandbox.run(&["init", "--setup", "absent"]).exits(2).stderr;
    assert_says(&refusal, "absent cannot be read");
    assert!(!sandbox.path().join(".github").exists());
    sandbox.run(&["init", "--setup", "it's %OPS%"]).exits(0);
    assert_eq!(lines_of(&sandbox, "fill."), "b = 10_000");
    sandbox.run(&["list"]).exits(0);
}
