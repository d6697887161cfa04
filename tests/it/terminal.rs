//! What `twinbench run` shows while it runs, on a terminal and in a log.

use regex::Regex;

use crate::gate::assert_says;
use crate::support::{Running, Sandbox, have, succeed};

const SUITE: &str =
    "[[group]]\nname = 'g'\nstore = 'redis'\nops = ['get', 'set']\nkeys = 10\ntime = '1s'";

#[test]
fn a_terminal_gets_one_live_line_and_keeps_a_line_for_each_case() {
    if !have("script") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.suite(SUITE);
    let run = format!("'{}' run > /dev/null", env!("CARGO_BIN_EXE_twinbench"));
    let mut script = sandbox.command("script");
    let seen = succeed(
        script
            .env("TERM", "xterm")
            .args(["-qec", &run, "/dev/null"]),
    )
    .stdout;
    let live = Regex::new(
        r"\[2/2\] g/set · [0-9.]+[kM]?/s, p99 [0-9.]+ .?s · (about|at least) \d+ s left",
    );
    assert!(live.unwrap().is_match(&seen), "{seen:?}");
    // What stays of a line is what came after it was last erased.
    let kept = seen
        .lines()
        .map(|line| line.rsplit("\x1b[K").next().unwrap());
    let kept = Vec::from_iter(kept.filter(|it| !it.starts_with("using Redis")));
    assert_eq!(kept.len(), 3, "{kept:?}");
    assert!(kept[0].starts_with("[1/2] g/get: ") && kept[1].starts_with("[2/2] g/set: "));
    assert_eq!(kept[2], "\x1b[?7l\x1b[?7h");
}

#[test]
fn a_log_gets_plain_lines_and_none_of_criterions() {
    let sandbox = Sandbox::new();
    sandbox.suite(SUITE);
    let log = sandbox.run(&["run"]).exits(0).stderr;
    let ours =
        Regex::new(r"^(using Redis|\[\d/2\] g/[gs]et( \(about \d+ s left\)|: .*/s, p99 .*s)$)");
    let ours = ours.unwrap();
    assert!(log.lines().all(|it| ours.is_match(it)), "{log}");
    assert_eq!(log.lines().count(), 5, "{log}");
}

#[test]
fn the_time_left_counts_the_seeding_ahead() {
    let sandbox = Sandbox::new();
    let large = "[[group]]\nname = 'm'\nstore = 'mysql'\nop = 'oltp_read_only'\nrows = 45_000_000";
    sandbox.suite(&format!("{SUITE}\n{large}"));
    let mut running = Running::start(sandbox.twinbench().arg("run"));
    running.wait_for("[1/3]");
    running.signal(rustix::process::Signal::INT);
    assert_says(&running.finish().stderr, "g/get (about 5 min left)");
}
