//! What scripts that were written for sysbench rely on.

use mysql::prelude::Queryable;

use super::Program::{Ours, Theirs};
use super::{Bench, figure};
use crate::mysql_store::status;
use crate::support::{Running, Sandbox, assert_fits_schema, have, run, wait_until};

const ARGS: &str = "oltp_point_select --table-size=10";

/// The number after each `label` in the text.
fn figures(text: &str, label: &str) -> Vec<f64> {
    let after = text.split(label).skip(1);
    let words = after.map(|rest| rest.split_whitespace().next().unwrap());
    words.map(|word| word.parse().unwrap()).collect()
}

#[test]
fn options_come_from_a_file_and_a_clean_run_is_silent_and_can_be_saved() {
    let mut bench = Bench::new();
    let config =
        "\u{feff}# shared\r\n[all]\r\ntable_size=10\r\nevents=\"7\" # few\r\nthreads=3\r\n";
    bench.sandbox.write("sb.cfg", config);
    let args = "oltp_point_select --events=1 --config-file=sb.cfg --threads=2 --out=results";
    assert_eq!(bench.succeed(Ours, &format!("{args} prepare")).stderr, "");
    let results = bench.sandbox.path().join("results");
    assert!(!results.exists());
    let ran = bench.succeed(Ours, &format!("{args} run"));
    let counts = ["transactions:", "Number of threads:"].map(|label| figure(&ran, label));
    assert_eq!((counts, ran.stderr.as_str()), ([7.0, 2.0], ""));
    let saved = results.join("runs").read_dir().unwrap().next().unwrap();
    let record = serde_json::from_slice(&std::fs::read(saved.unwrap().path()).unwrap()).unwrap();
    assert_fits_schema(&record);
    assert_eq!(record["cases"][0]["operations"], 7);
    assert!(results.join("report/index.html").is_file());

    let ran = bench.succeed(Ours, &format!("{args} --table-size=5 --verbosity=1 run"));
    assert_eq!(ran.stdout + &ran.stderr, "");
    bench.sandbox.write("sb.cfg", "time=1\nthread=2\n");
    bench.fails(&format!("{args} run"), "sb.cfg:2: the option --thread");

    // Every other insert fails as a deadlock does, which by default is ignored.
    let trigger = "CREATE TRIGGER t BEFORE INSERT ON sbtest1 FOR EACH ROW \
                   IF (@n := COALESCE(@n, 0) + 1) % 2 THEN \
                   SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213; END IF";
    bench.conn.query_drop(trigger).unwrap();
    for program in [Ours].into_iter().chain(have("sysbench").then_some(Theirs)) {
        let ran = bench.succeed(program, "oltp_insert --events=2 run");
        assert_eq!(figure(&ran, "ignored errors:"), 2.0);
        let bare = "oltp_insert --events=2 --mysql-ignore-errors run";
        let ran = run(&mut bench.command(program, bare)).exits(1);
        assert!(format!("{ran:?}").contains("1213"), "{ran:?}");
    }
}

#[test]
fn checkpoints_share_out_the_run_and_a_stalled_one_is_cut_off() {
    let mut bench = Bench::new();
    bench.succeed(Ours, &format!("{ARGS} prepare"));
    let before = status(&mut bench.conn, "Com_stmt_execute");
    let flags = "--rate=100 --time=0 --events=230 --report-checkpoints=2,1 --report-interval=2 \
                 --threads=2";
    let text = bench.succeed(Ours, &format!("{ARGS} {flags} run")).stdout;
    let events = figures(&text, "total number of events:");
    assert_eq!((events.len(), events.iter().sum()), (3, 230.0), "{text}");
    assert_eq!(figures(&text, "read:"), events);
    assert_eq!(status(&mut bench.conn, "Com_stmt_execute") - before, 230);
    assert!(text.contains("[ 1s ] Checkpoint report:") && !text.contains("[ 1s ] thds"));
    assert!(text.contains("[ 2s ] thds"), "{text}");
    // Two threads' counts are the mean plus and minus the deviation.
    let fairness = text.split("events (avg/stddev):").skip(1);
    assert_eq!(fairness.clone().count(), 3);
    for (rest, events) in fairness.zip(events) {
        let pair = rest
            .split_whitespace()
            .next()
            .unwrap()
            .split_once('/')
            .unwrap();
        let [mean, deviation] = [pair.0, pair.1].map(|it| it.parse::<f64>().unwrap());
        assert!(mean * 2.0 == events && deviation <= mean, "{text}");
        assert_eq!((mean + deviation).fract(), 0.0, "{text}");
    }

    let before = status(&mut bench.conn, "Com_stmt_execute");
    let args = format!("{ARGS} --rate=50 --time=2 --forced-shutdown=0 run");
    let running = Running::start(&mut bench.command(Ours, &args));
    wait_until("it runs", || {
        status(&mut bench.conn, "Com_stmt_execute") > before
    });
    // The lock is held until the run has ended.
    bench.conn.query_drop("LOCK TABLES sbtest1 WRITE").unwrap();
    let ran = running.finish().exits(2);
    assert!(ran.stdout.contains("forcing shutdown..."), "{ran:?}");
    assert!(ran.stderr.contains("--forced-shutdown ended"), "{ran:?}");
    let sent = status(&mut bench.conn, "Com_stmt_execute") - before;
    assert!(figure(&ran, "transactions:") <= sent as f64);
}

#[test]
fn an_edited_script_is_refused_and_a_copy_of_the_stock_one_is_not() {
    if !have("sysbench") {
        return;
    }
    let sandbox = Sandbox::new();
    let stock = |name| std::fs::read_to_string(format!("/usr/share/sysbench/{name}.lua")).unwrap();
    let said = |script: &str| {
        let args = ["sysbench", script, "--mysql-socket=nothing", "run"];
        sandbox.run(&args).exits(1).stderr
    };
    for file in std::fs::read_dir("/usr/share/sysbench").unwrap().flatten() {
        let said = said(file.path().to_str().unwrap());
        assert!(!said.contains("is not sysbench"), "{said}");
    }
    let copy = format!("-- ours\n{}", stock("oltp_read_only")).replace('\n', "\r\n");
    sandbox.write("lua/oltp_read_only.lua", copy);
    assert!(said("lua/oltp_read_only.lua").contains("Add --throwaway"));

    let edited = stock("oltp_common").replace("SELECT c FROM", "SELECT pad FROM");
    sandbox.write("lua/oltp_common.lua", &edited);
    let refused = said("lua/oltp_read_only.lua");
    assert!(
        refused.starts_with("error: lua/oltp_common.lua is not"),
        "{refused}"
    );
    let mut with_path = sandbox.twinbench();
    with_path.env("LUA_PATH", "lua/?.lua;;");
    let refused = run(with_path.args(["sysbench", "oltp_delete", "run"])).exits(1);
    assert!(
        refused
            .stderr
            .starts_with("error: lua/oltp_common.lua is not"),
        "{refused:?}"
    );
    sandbox.write("oltp_insert.lua", "function event() end");
    for word in ["oltp_insert", "oltp_insert.lua"] {
        assert!(said(word).starts_with("error: oltp_insert.lua is not"));
    }
    sandbox.write(
        "share/sysbench/oltp_delete.lua",
        "-- another release\nx = 1",
    );
    let warned = said("share/sysbench/oltp_delete.lua");
    assert!(warned.starts_with("warning: share/") && warned.contains("Add --throwaway"));
}
