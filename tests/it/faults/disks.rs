//! Disks that fill. Each is a small tmpfs in a mount namespace of its own.
#![cfg(target_os = "linux")]

use std::fs;

use crate::servers::live::REDIS_GROUP;
use crate::support::{QUICK, Ran, Running, Sandbox, run, skip};

/// Runs the shell `script`, in which `$0` is the program and the folder `small` holds only `size`.
fn with_small_disk(sandbox: &Sandbox, size: &str, script: &str) -> Option<Ran> {
    fs::create_dir(sandbox.path().join("small")).unwrap();
    let command = |script: &str| {
        let script = format!("mount -t tmpfs -o size={size} small small || exit; {script}");
        let mut command = sandbox.command("unshare");
        command.args(["-rm", "sh", "-c", &script, env!("CARGO_BIN_EXE_twinbench")]);
        command
    };
    let can_mount = run(&mut command("true")).code == Some(0);
    (can_mount || skip("this user cannot make a mount namespace"))
        .then(|| Running::start(&mut command(script)).finish())
}

#[test]
fn a_data_disk_that_fills_during_set_up_is_named() {
    let sandbox = Sandbox::new();
    // Only the binary log grows, and for that MySQL waits until somebody makes room.
    let rows = "INSERT INTO t VALUES (REPEAT('x', 30000));\n".repeat(10_000);
    sandbox.write(
        "fill.sql",
        format!("CREATE TABLE t (b BLOB) ENGINE = BLACKHOLE;\nSET sql_log_bin = 1;\n{rows}"),
    );
    sandbox.suite(
        "[mysql]\nargs = [\"--innodb-redo-log-capacity=8M\", \"--sync-binlog=0\"]\n\
         [op.one]\nrun = \"SELECT 1\"\n\
         [[group]]\nname = \"g\"\nstore = \"mysql\"\nsetup = \"fill.sql\"\nops = [\"one\"]",
    );
    let script =
        "TWINBENCH_DATA_DIR=$PWD/small \"$0\" run --json; status=$?; ls small >left; exit $status";
    let Some(ran) = with_small_disk(&sandbox, "160m", script) else {
        return;
    };
    let ran = ran.exits(3);
    assert!(ran.stderr.contains("using MySQL"), "{ran:?}");
    let error = ran.json()["cases"][0]["error"].to_string();
    assert!(
        error.contains("its disk full") && error.contains("TWINBENCH_DATA_DIR"),
        "{error}"
    );
    assert_eq!(fs::read_to_string(sandbox.path().join("left")).unwrap(), "");
}

#[test]
fn an_output_disk_that_fills_stops_the_run_and_loses_no_figures() {
    for plots in ["true", "false"] {
        let sandbox = Sandbox::new();
        sandbox.script(
            "fills",
            "cat /dev/zero >\"$FILLER\"\nexec redis-server \"$@\"",
        );
        let (later, measure) = (
            REDIS_GROUP.replace("\"r\"", "\"later\""),
            QUICK.replace("false", plots),
        );
        let suite = format!("[redis]\nbinary = \"./fills\"\n{REDIS_GROUP}{later}{measure}");
        sandbox.write("twinbench.toml", suite);
        let script = "FILLER=$PWD/small/filler \"$0\" run --out small/out --json; status=$?; \
                      cat small/out/runs/*.json >saved; exit $status";
        let Some(ran) = with_small_disk(&sandbox, "4m", script) else {
            return;
        };
        let ran = ran.exits(3);
        assert!(
            ran.stderr
                .contains("error: the disk that holds small/out is full"),
            "{ran:?}"
        );
        assert!(!ran.stderr.contains("panicked"), "{ran:?}");
        let record = ran.json();
        assert_eq!(record["complete"], false);
        assert_eq!(record["cases"].as_array().unwrap().len(), 1);
        assert_eq!(record["cases"][0]["status"], "ok");
        assert!(record["cases"][0]["throughput"]["estimate"].as_f64() > Some(0.0));
        assert_eq!(
            fs::read_to_string(sandbox.path().join("saved")).unwrap(),
            ran.stdout
        );
    }
}

#[test]
fn a_gate_saves_its_record_on_a_disk_that_filled_meanwhile() {
    let sandbox = Sandbox::new();
    sandbox.script("fills", "cat /dev/zero >>\"$FILLER\"\nexit 1");
    sandbox.suite(&format!("[redis]\nbinary = \"./fills\"\n{REDIS_GROUP}"));
    let script = "FILLER=$PWD/small/filler \"$0\" gate --base twinbench.toml --out small/out --json; \
                  cat small/out/runs/*.json >saved; test -s small/filler";
    let Some(ran) = with_small_disk(&sandbox, "4m", script) else {
        return;
    };
    let ran = ran.exits(0);
    assert_eq!(ran.json()["kind"], "gate");
    assert_eq!(
        fs::read_to_string(sandbox.path().join("saved")).unwrap(),
        ran.stdout
    );
}
