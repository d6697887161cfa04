//! How the keys are read. Nothing here starts a server.

use super::{group, sandbox};
use crate::support::run;

#[test]
fn each_question_is_listed_once_under_the_id_of_its_case() {
    let sandbox = sandbox(&[
        "[mysql]\nversion = ['8.0', 8.4]\n",
        &group(
            "a",
            "redis",
            "op = 'get'\nclients = [1, 2]\nLatency = { P999 = '0.5 ms', median = '250µs' }",
        ),
        &group(
            "b",
            "redis",
            "op = 'get'\nimage = ['a', 'b']\nsettings.io_threads = [1, 2]",
        ),
        &group("c", "mysql", "op = 'ping'"),
        &group(
            "d",
            "redis",
            "op = 'get'\nsettings = { appendonly = true, hz = [5] }",
        ),
    ]);
    let ids = |args: &[&str]| sandbox.run(args).exits(0).stdout;
    assert_eq!(ids(&["list"]), "d/get\na/get/1\na/get/2\nb/get\nc/ping\n");
    assert_eq!(ids(&["list", "/2$"]), "a/get/2\n");

    let mut own = sandbox.twinbench();
    own.env("TWINBENCH_REDIS_URL", "redis://127.0.0.1:1");
    let ran = run(own.arg("list")).exits(0);
    assert_eq!(ran.stdout, "a/get/1\na/get/2\nc/ping\n");
    assert!(
        ran.stderr.contains("cannot be given: d/get b/get"),
        "{ran:?}"
    );
    assert!(ran.stderr.contains("is not swept"));
}

#[test]
fn the_examples_are_valid_suites() {
    for (name, id) in [
        ("capacity", "reads/oltp_read_only\n"),
        ("settings", "pool/oltp_point_select\n"),
        ("durability", "writes/set\n"),
    ] {
        let path = format!("{}/examples/sizing/{name}.toml", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(
            sandbox(&[])
                .run(&["list", "--suite", &path])
                .exits(0)
                .stdout,
            id
        );
    }
}

#[test]
fn mistakes_name_their_line_and_cause() {
    let url = "\n[redis]\nurl = 'redis://127.0.0.1:1'";
    let compare = "[redis]\nversion = [7, 8]\n[[compare]]\nname = 'c'\nop = 'ping'";
    for (keys, cause) in [
        ("latency = '10ms'", "must name a percentile"),
        ("latency = {}", "must name a percentile"),
        ("latency.p99 = 10", "needs a unit"),
        ("latency.p99 = '0ms'", "must be from 1µs to 60s"),
        ("latency.p99 = 'fast'", "not a time"),
        ("latency.mean = '1ms'", "unknown percentile"),
        ("latency.p500 = '1ms'", "unknown percentile"),
        ("latency = { p999 = '1ms', 'p99.9' = '2ms' }", "p99.9 twice"),
        ("latency.p99 = '1ms'\nrate = 5", "cannot have `rate`"),
        (
            "latency.p99 = '1ms'\noperations = 5",
            "would ignore `operations`",
        ),
        ("settings = ['hz']", "must be a table"),
        ("settings = {}", "is empty"),
        ("settings.hz = []", "empty list"),
        ("settings = { io_threads = 1, io-threads = 2 }", "twice"),
        ("settings.dir = ['a', 'b']", "`dir` cannot be set"),
        ("settings.hz = [\"1\\ndir x\"]", "one line"),
        (
            "settings = { a = [1, 2, 3, 4, 5], b = [1, 2, 3, 4] }",
            "limit of 16 servers",
        ),
        ("version = ['8', 'latest']", "is not like"),
        ("version = 8\nimage = 'a'", "two ways"),
        (&format!("settings.hz = [1, 2]{url}"), "never changes"),
        (&format!("version = [7, 8]{url}"), "never changes"),
        ("[redis]\nurl = ['redis://127.0.0.1:1']", "takes one server"),
        (compare, "move this list"),
    ] {
        let sandbox = sandbox(&[&group("g", "redis", &format!("op = 'get'\n{keys}"))]);
        let said = sandbox.run(&["list"]).exits(2).stderr;
        assert!(
            said.contains(cause) && said.contains("twinbench.toml:"),
            "{keys}: {said}"
        );
    }
}
