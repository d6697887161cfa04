//! A throwaway server is loaded without its protection against crashes, and measured with it.

use crate::support::{Sandbox, case, have, run};

/// The names are not written whole, since a script that has them is loaded as the server stands.
const STATE: &str = "(SELECT GROUP_CONCAT(variable_value ORDER BY variable_name SEPARATOR ' ') \
    FROM (SELECT * FROM SCHEMA.global_status UNION ALL SELECT * FROM SCHEMA.global_variables) v \
    WHERE variable_name REGEXP '^innodb_(extend_and_initialize|flush_log_at_trx_commit|redo_log_enabled)')";

fn op(name: &str, select: &str, expected: &str) -> String {
    format!("[op.{name}]\nrun = \"SELECT {select}\"\nexpect = {{ equals = '{expected}' }}\n")
}

fn group(name: &str, keys: &str) -> String {
    format!("[[group]]\nname = '{name}'\nstore = 'mysql'\nclients = 1\n{keys}\n")
}

/// A script that notes `state`, a fill and a key-value table, of 20 MB each, and then a check that
/// `state` was `loading` and is now `measuring`.
fn loads(state: &str, loading: &str, measuring: &str, more_checks: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let script = format!(
        "CREATE TABLE seen SELECT {state} AS state;
         CREATE TABLE wide (id INT PRIMARY KEY, body TEXT NOT NULL);"
    );
    sandbox.write("setup.sql", script);
    let both = format!("CONCAT(state, ', ', {state}) FROM seen {more_checks}");
    let keys = "setup = 'setup.sql'\nops = ['point_read', 'state']\nkeys = 20_000\n\
                fill.wide = { rows = 4000, columns.body.length = 5000 }\n\
                args = ['--innodb-flush-log-at-trx-commit=2']";
    sandbox.suite(&(op("state", &both, &format!("{loading}, {measuring}")) + &group("g", keys)));
    sandbox
}

#[test]
fn mysql_loads_without_its_redo_log_and_is_measured_with_it() {
    let little_redo = "WHERE (SELECT variable_value FROM performance_schema.global_status \
                       WHERE variable_name = 'Innodb_os_log_written') < 5e6";
    let state = STATE.replace("SCHEMA", "performance_schema");
    let sandbox = loads(&state, "OFF 0 OFF", "ON 2 ON", little_redo);
    sandbox.run(&["run"]).exits(0);
}

#[test]
fn mariadb_loads_unsynced_and_is_measured_as_the_suite_says() {
    if have("mariadbd") {
        let sandbox = loads(&STATE.replace("SCHEMA", "information_schema"), "0", "2", "");
        let mut command = sandbox.twinbench();
        run(command.arg("run").env("TWINBENCH_MYSQL_BINARY", "mariadbd")).exits(0);
    }
}

#[test]
fn what_a_script_sets_itself_stays_even_if_it_is_what_the_load_would_use() {
    let sandbox = Sandbox::new();
    let script =
        "SET GLOBAL innodb_flush_log_at_trx_commit = 0; CREATE TABLE t (id INT PRIMARY KEY)";
    sandbox.write("setup.sql", script);
    let state = op(
        "state",
        &STATE.replace("SCHEMA", "performance_schema"),
        "ON 0 ON",
    );
    sandbox.suite(&(state + &group("g", "setup = 'setup.sql'\nfill.t = 10\nop = 'state'")));
    sandbox.run(&["run"]).exits(0);
}

/// The gate goes on with the other cases of a server, and a stopped server remembers its redo log.
#[test]
fn a_failed_load_leaves_the_redo_log_on_for_the_next_case() {
    let sandbox = Sandbox::new();
    // A wrong reply ends the case at once, and is quoted.
    let state = op(
        "state",
        &STATE.replace("SCHEMA", "performance_schema"),
        "never",
    );
    let keys = "ops = ['point_read', 'state']\nkeys = 10_000\n\
                args = ['--local-infile=OFF', '--max-allowed-packet=64K']";
    sandbox.suite(&(state + &group("g", keys)));
    let ran = sandbox.run(&["gate", "--base", "twinbench.toml", "--json"]);
    for (id, said) in [("g/point_read", "filling kv_"), ("g/state", "\"ON 1 ON\"")] {
        let record = ran.json();
        let error = case(&record, id)["error"].as_str();
        assert!(error.is_some_and(|it| it.contains(said)), "{ran:?}");
    }
}
