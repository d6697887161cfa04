//! What `twinbench sysbench` counts, refuses and warns of.

use std::process::Stdio;

use mysql::prelude::Queryable;

use super::Program::Ours;
use super::{Bench, figure};
use crate::mysql_store::{one, status, tables};
use crate::support::{Ran, Sandbox, have, run, succeed, wait_until};

#[test]
fn counts_agree_with_the_servers_own() {
    let mut bench = Bench::new();
    // On so few rows, four threads deadlock often.
    let args = "oltp_read_write --tables=2 --table_size=4 --threads=4 --time=0";
    bench.succeed(Ours, &format!("{args} prepare"));
    assert!(
        bench
            .succeed(Ours, &format!("{args} prepare"))
            .stdout
            .contains("Keeping table")
    );
    bench.fails(
        "oltp_read_write --tables=2 prepare",
        "other options (rows=4 ",
    );
    // `prepare` has had transactions of its own.
    let prepared = status(&mut bench.conn, "Com_commit") as f64;
    let ran = bench.succeed(Ours, &format!("{args} --events=301 run"));
    let mut counted = |name| status(&mut bench.conn, name) as f64;
    let retries = figure(&ran, "ignored errors:");
    assert_eq!(figure(&ran, "transactions:"), 301.0);
    assert_eq!(counted("Com_commit") - prepared, 301.0);
    assert_eq!(counted("Com_rollback"), retries);
    assert_eq!(counted("Com_begin") - prepared, 301.0 + retries);
    assert_eq!(counted("Com_stmt_reprepare"), 0.0);
    // The server also counts the statement that a deadlock ended.
    let writes = counted("Com_update") + counted("Com_delete") + counted("Com_insert");
    assert_eq!(figure(&ran, "total:"), counted("Com_stmt_execute") + 301.0);
    assert_eq!(figure(&ran, "write:"), writes - retries, "{ran:?}");

    // In a pipeline, the statements behind a deadlock are executed and then rolled back.
    let names = [
        "Com_commit",
        "Com_rollback",
        "Com_stmt_execute",
        "Com_begin",
    ];
    let before = names.map(|name| status(&mut bench.conn, name));
    let ran = bench.succeed(Ours, &format!("{args} --events=301 --pipeline=7 run"));
    let mut more = |at: usize| (status(&mut bench.conn, names[at]) - before[at]) as f64;
    let retries = figure(&ran, "ignored errors:");
    assert_eq!(
        [more(0), more(1), more(3)],
        [301.0, retries, 301.0 + retries]
    );
    assert_eq!(more(2), 18.0 * (301.0 + retries) + 301.0);
    assert_eq!(
        one::<u64>(&mut bench.conn, "SELECT COUNT(*) FROM sbtest1"),
        4
    );

    let ran = bench.succeed(
        Ours,
        "oltp_delete --table-size=4 --rand-type=uniform --events=100 run",
    );
    assert_eq!(
        (figure(&ran, "write:"), figure(&ran, "other:")),
        (4.0, 96.0)
    );
    assert!(ran.stderr.contains("96.0%"), "{}", ran.stderr);

    bench.succeed(Ours, &format!("{args} cleanup"));
    bench.succeed(Ours, "bulk_insert --threads=2 prepare");
    let inserts = status(&mut bench.conn, "Com_insert");
    let ran = bench.succeed(Ours, "bulk_insert --threads=2 --events=90000 --time=0 run");
    assert_eq!(
        figure(&ran, "write:"),
        (status(&mut bench.conn, "Com_insert") - inserts) as f64
    );
    let rows = "SELECT (SELECT COUNT(*) FROM sbtest1) + (SELECT COUNT(*) FROM sbtest2)";
    assert_eq!(one::<u64>(&mut bench.conn, rows), 90_000);
}

#[test]
fn a_run_that_could_not_work_is_refused_with_the_cause() {
    let mut bench = Bench::new();
    bench.fails("oltp_read_write run", "sbtest1 does not exist");
    bench.succeed(Ours, "oltp_read_write --table-size=100 prepare");
    bench.fails(
        "oltp_read_write run",
        "go up to 100, but --table-size is 10000",
    );
    let ran = bench.succeed(Ours, "oltp_point_select --table-size=10 --events=1 run");
    assert!(ran.stderr.contains("only part of the table"), "{ran:?}");
    bench.fails("bulk_insert run", "needs id,k");

    let args = "oltp_read_write --table-size=100 --events=2 --threads=2 run";
    bench
        .conn
        .query_drop("SET GLOBAL max_prepared_stmt_count = 19")
        .unwrap();
    bench.fails(args, "would prepare 20 statements");
    bench.succeed(Ours, &format!("{args} --db-ps-mode=disable"));
    bench
        .conn
        .query_drop("SET GLOBAL max_prepared_stmt_count = 20")
        .unwrap();
    bench.succeed(Ours, args);

    bench
        .conn
        .query_drop("ALTER TABLE sbtest1 MODIFY id TINYINT NOT NULL")
        .unwrap();
    let all_errors = "oltp_insert --auto-inc=off --mysql-ignore-errors=all run";
    bench.fails(all_errors, "still fails after 100 retries");

    bench
        .conn
        .query_drop("CREATE TABLE sbtest2 (invoice INT)")
        .unwrap();
    bench.fails("oltp_read_write --tables=2 prepare", "sbtest2 exists");
    bench.fails("oltp_read_write --tables=2 cleanup", "nothing was dropped");
    assert_eq!(tables(&mut bench.conn), ["sbtest1", "sbtest2"]);
}

#[test]
fn localhost_is_the_socket_and_a_lost_connection_can_be_ignored() {
    let mut bench = Bench::new();
    let mut prepare = bench.command(Ours, "oltp_point_select.lua --mysql-host=localhost prepare");
    succeed(prepare.env("MYSQL_UNIX_PORT", bench.server.socket()));
    let mut json = bench.command(
        Ours,
        "oltp_point_select --mysql-host=localhost --events=5 --json run",
    );
    let record = succeed(json.env("MYSQL_UNIX_PORT", bench.server.socket())).json();
    assert_eq!(record["servers"]["mysql"]["network"], "unix_socket");

    let executed = status(&mut bench.conn, "Com_stmt_execute");
    let args = "oltp_point_select --rate=50 --time=0 --events=150 --mysql-ignore-errors=2013 run";
    let child = bench
        .command(Ours, args)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("it runs", || {
        status(&mut bench.conn, "Com_stmt_execute") > executed
    });
    let client = "SELECT MAX(id) FROM information_schema.processlist";
    let client: u64 = one(&mut bench.conn, client);
    bench.conn.query_drop(format!("KILL {client}")).unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(0);
    assert_eq!(
        (figure(&ran, "reconnects:"), figure(&ran, "transactions:")),
        (1.0, 150.0)
    );
}

#[test]
fn tls_verifies_the_server_unless_told_not_to() {
    if !have("openssl") {
        return;
    }
    let mut bench = Bench::new();
    let args = "oltp_point_select --table-size=10 --events=3";
    bench.succeed(Ours, &format!("{args} prepare"));
    bench
        .conn
        .query_drop("SET GLOBAL require_secure_transport = ON")
        .unwrap();
    bench.fails(&format!("{args} run"), "insecure transport");
    // So far the server has the certificate that it made for itself.
    bench.succeed(Ours, &format!("{args} --mysql-ssl=required run"));
    bench.fails(&format!("{args} --mysql-ssl run"), "certificate");

    for request in [
        "-subj /CN=ca -keyout ca-key.pem -out cacert.pem",
        "-subj /CN=server -keyout key.pem -out cert.pem -CA cacert.pem -CAkey ca-key.pem \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let mut openssl = bench.sandbox.command("openssl");
        openssl.args(["req", "-x509", "-newkey", "rsa:2048", "-nodes"]);
        succeed(openssl.args(request.split_whitespace()));
    }
    let folder = bench.sandbox.path().display();
    let reload = format!(
        "SET GLOBAL ssl_ca = '{folder}/cacert.pem', GLOBAL ssl_cert = '{folder}/cert.pem', \
         GLOBAL ssl_key = '{folder}/key.pem'"
    );
    bench.conn.query_drop(reload).unwrap();
    bench.conn.query_drop("ALTER INSTANCE RELOAD TLS").unwrap();
    bench.fails(
        &format!("{args} --mysql-ssl=verify_identity run"),
        "certificate",
    );
    for tls in ["on", "verify_identity --mysql-ssl-ca=cacert.pem"] {
        let ran = bench.succeed(Ours, &format!("{args} --mysql-ssl={tls} --json run"));
        assert_eq!(ran.json()["servers"]["mysql"]["network"], "tls");
    }
}

#[test]
fn throwaway_prepares_runs_prints_a_record_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let args = "sysbench /usr/share/sysbench/oltp_read_only.lua --throwaway --json --table-size=200 \
                --mysql-password=hunter2 --point-selects=3 --rand-type=zipfian --rate=20 \
                --warmup-time=1 --time=0 --events=45 run";
    let ran = succeed(sandbox.twinbench().args(args.split_whitespace()));
    assert!(!format!("{ran:?}").contains("hunter2"));
    let record = ran.json();
    let case = &record["cases"][0];
    assert_eq!(
        (&case["operations"], &case["latency_kind"]),
        (&45.into(), &"open_loop".into())
    );
    assert!(
        case["throughput"]["estimate"].as_f64().unwrap() <= 20.001,
        "{case}"
    );
    assert!(
        case["identity"]
            .as_str()
            .unwrap()
            .ends_with("point_selects=3"),
        "{case}"
    );
    let samples = case["samples"].as_array().unwrap().iter();
    assert_eq!(
        samples
            .map(|s| s["operations"].as_u64().unwrap())
            .sum::<u64>(),
        45
    );
    assert_eq!(std::fs::read_dir(sandbox.path()).unwrap().count(), 0);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let nothing = format!(
        "--mysql-socket={}",
        sandbox.path().join("nothing").display()
    );
    for (args, cause) in [
        ("mine.lua run", "mine.lua is not supported"),
        ("cpu run", "cpu is not supported"),
        ("oltp_read_write", "one script and one command"),
        ("oltp_read_write go", "unknown command \"go\""),
        (
            "oltp_read_write --db-driver=pgsql run",
            "--db-driver is not supported",
        ),
        (
            "oltp_read_write --report-checkpoints=5,soon run",
            "--report-checkpoints must be",
        ),
        ("oltp_read_write --verbosity=6 run", "--verbosity must be"),
        (
            "oltp_read_write --forced-shutdown=x run",
            "--forced-shutdown must be",
        ),
        (
            "oltp_read_write --config-file=none.cfg run",
            "--config-file: none.cfg",
        ),
        ("oltp_read_write --out= run", "--out must be"),
        (
            "oltp_read_write --mysql-pasword=hunter2 run",
            "did you mean --mysql-password?",
        ),
        (
            "oltp_read_write --mysql-password hunter2 run",
            "write --mysql-password=VALUE",
        ),
        ("oltp_read_write -phunter2 run", "unknown option -p"),
        ("oltp_read_write --threads=0 run", "--threads must be"),
        (
            "oltp_read_write --rand-type=normal run",
            "--rand-type must be",
        ),
        ("oltp_read_write --delta=3 run", "no option --delta"),
        (
            "oltp_read_write --mysql-ssl=preferred run",
            "--mysql-ssl must be",
        ),
        ("oltp_read_write --mysql-ssl-ca=ca.pem run", "TLS is off"),
        ("oltp_update_index --index-updates=0 run", "no statement"),
        (
            "oltp_read_write --db-driver=mysql --num-threads=2 run",
            "Add --throwaway",
        ),
    ] {
        let mut command = sandbox.twinbench();
        let ran = run(command.args(["sysbench", &nothing]).args(args.split(' '))).exits(1);
        assert!(
            ran.stderr.contains(cause) && !ran.stderr.contains("hunter2"),
            "{args}: {ran:?}"
        );
    }
}
