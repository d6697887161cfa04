//! Passwords in places where nobody meant one to be shown.

use std::fs;

use crate::servers::live::{MYSQL_GROUP, REDIS_GROUP};
use crate::support::{Sandbox, run};

/// Runs the program as on GitHub. Returns all that it printed and wrote, which has no password.
#[track_caller]
fn everything(sandbox: &Sandbox, args: &[&str], status: i32) -> String {
    let (mut command, out) = (sandbox.twinbench(), sandbox.path().join(".twinbench"));
    let summary = sandbox.path().join("summary");
    command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", &summary);
    let ran = run(command.args(args)).exits(status);
    let records = fs::read_dir(out.join("runs")).into_iter().flatten();
    let files =
        (records.map(|it| it.unwrap().path())).chain([summary, out.join("report/index.html")]);
    let written: String = files
        .filter_map(|file| fs::read_to_string(file).ok())
        .collect();
    let all = ran.stdout + &ran.stderr + &written;
    assert_eq!(all.lines().find(|line| line.contains("sesame")), None);
    all
}

#[test]
fn a_differing_config_line_and_a_rejected_one_are_shown_without_their_passwords() {
    let sandbox = Sandbox::new();
    sandbox.write("my.cnf", "[mysqld]\nwsrep_sst_auth=sst:sesame\n");
    sandbox.write("redis.conf", "requirepas sesame\n");
    // MySQL's lines are compared without a server.
    let groups = format!("binary = \"false\"\n{REDIS_GROUP}{MYSQL_GROUP}");
    sandbox.write("base.toml", format!("[mysql]\n{groups}"));
    sandbox.suite(&format!(
        "[redis]\nconfig = \"redis.conf\"\n[mysql]\nconfig = \"my.cnf\"\n{groups}"
    ));
    let all = everything(&sandbox, &["gate", "--base", "base.toml"], 3);
    for shown in [
        "wsrep_sst_auth=***",
        ">>> 'requirepas ***'",
        "::error",
        "<html",
    ] {
        assert!(all.contains(shown), "{shown}");
    }
    everything(&sandbox, &["run", "^r/"], 3);
}

#[test]
fn a_url_in_the_wrong_place_is_shown_without_its_password() {
    let (sandbox, url) = (Sandbox::new(), "redis://app:sesame@127.0.0.1:1");
    sandbox.suite(&format!("[redis]\nversion = \"{url}\"\n{REDIS_GROUP}"));
    for args in [&["run"][..], &["doctor"], &["clean", url]] {
        let all = everything(&sandbox, args, 2);
        assert!(all.contains("redis://app:***@127.0.0.1"), "{all}");
    }
    sandbox.suite(&format!("[redis]\nbinary = \"{url}\"\n{REDIS_GROUP}"));
    everything(&sandbox, &["run"], 3);
}

#[test]
fn a_password_in_an_earlier_releases_record_reaches_no_report() {
    let sandbox = Sandbox::new();
    let record = include_str!("../../fixtures/format-1/gate.json");
    let mut record: serde_json::Value = serde_json::from_str(record).unwrap();
    record["gate"]["differences"] = serde_json::json!([
        { "what": "mysql config", "base": "(none)", "candidate": "a=1; wsrep_sst_auth = sst:sesame" }
    ]);
    sandbox.write(".twinbench/runs/old.json", record.to_string());
    assert_eq!(sandbox.run(&["report"]).code, Some(0));
    let page = fs::read_to_string(sandbox.path().join(".twinbench/report/index.html")).unwrap();
    assert!(page.contains("wsrep_sst_auth = ***") && !page.contains("sesame"));
}
