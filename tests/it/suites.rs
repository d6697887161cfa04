//! Suite files as people write and save them, through `twinbench list`.

use crate::support::{Ran, Sandbox, run};

const GROUP: &str = "[[group]]\nname = \"g\"\nstore = \"redis\"\n";

fn list(contents: impl AsRef<[u8]>) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("twinbench.toml", contents);
    sandbox.run(&["list"])
}

#[track_caller]
fn assert_refused(text: &str, line: usize, cause: &str) {
    let ran = list(text).exits(2);
    let place = format!("twinbench.toml:{line}: ");
    assert!(
        ran.stderr.contains(&place) && ran.stderr.contains(cause),
        "{text}\n{}",
        ran.stderr
    );
    assert_eq!(ran.stdout, "");
}

#[test]
fn every_built_in_suite_lists_without_a_server() {
    let sandbox = Sandbox::new();
    for (suite, id) in [
        ("default", "redis_payload/get/1048576"),
        ("smoke", "mysql_oltp/oltp_read_write"),
        ("gate", "redis_crate/get/50"),
        ("full", "redis_pipeline/get,payload=1024/10"),
        ("classic", "redis_pipeline/set/200"),
        ("versus", "versus/synced_ycsb_f"),
    ] {
        let mut command = sandbox.twinbench();
        let ran = run(command.env("PATH", "").args(["list", "--suite", suite])).exits(0);
        assert!(ran.stdout.lines().any(|line| line == id), "{ran:?}");
    }
    assert_eq!(sandbox.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_filter_selects_by_id_and_must_select_something() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&["list", "pipeline/get/1|/usual$"]).exits(0);
    assert_eq!(
        ran.stdout,
        "redis_pipeline/get/1\nredis_pipeline/get/10\nversus/usual\n"
    );
    let ran = sandbox.run(&["list", "postgres"]).exits(2);
    assert!(ran.stderr.contains("redis_pipeline, "), "{ran:?}");
}

#[test]
fn an_unknown_suite_gets_the_nearest_name() {
    let ran = Sandbox::new().run(&["list", "--suite", "smok"]).exits(2);
    assert!(ran.stderr.contains("did you mean \"smoke\"?"), "{ran:?}");
}

#[test]
fn a_mistake_in_a_group_is_named_with_its_line() {
    #[rustfmt::skip]
    let mistakes = [
        ("ops = [\n'set',\n'gte']", 6, r#"unknown op "gte" for redis; did you mean "get"?"#),
        ("ops = ['oltp_insert']", 4, "it is an op for mysql"),
        ("ops = []", 4, "`ops` is an empty list"),
        ("ops = ['get', 'GET']", 4, "duplicate id"),
        ("", 1, "needs `ops`"),
        ("op = 'get'\nclinets = 4", 5, r#"did you mean "clients"?"#),
        ("op = 'get'\ndepth = [1, 0]", 5, "at least 1"),
        ("op = 'get'\nclients = -4", 5, "must not be negative"),
        ("op = 'get'\nclients = true", 5, "not true or false"),
        ("op = 'get'\npayload = [1024, '1KiB']", 5, "duplicate id"),
        ("op = 'get'\npayload = 1KiB", 5, "needs quotes"),
        ("op = 'get'\nkeys = 100.000", 5, "thousands or decimals"),
        ("op = 'get'\nthreshold = 5", 5, r#"write it like "5%""#),
        ("op = 'get'\ndistribution = 'zipf'", 5, r#"did you mean "zipfian"?"#),
        ("op = 'get'\nrows = 5", 5, "sized by `keys`"),
        ("op = 'get'\nsetup = 'absent.txt'", 5, "absent.txt cannot be read"),
        ("ops = ['set', 'incr']\npayload = [3, 9]", 5, r#""incr" has no payload"#),
        ("op = 'read_modify_write'\ndepth = 5", 5, "would ignore `depth`"),
        ("op = 'x'\n[op.x]\nrun = 'GET ${kye}'", 6, r#"did you mean "key"?"#),
        ("op = 'x'\n[op.x]\nrun = 'GET ${int:9-1}'", 6, "the lower first"),
        ("op = 'x'\n[op.x]\nrun = 'GET \"a'", 6, "never closed"),
        ("op = 'x'\n[op.x]\nrun = 'PING'\nexpect = 'PONG'", 7, "equals"),
        ("op = 'x'\n[op.x]\nmix = { get = 1, lpop = 1 }", 4, "cannot be part of the mix"),
        ("op = 'x'\n[op.x]\nmix = { x = 1 }", 6, "cannot be part of a mix"),
        ("op = 'get'\n[op.get]\nrun = 'PING'", 5, "already an op"),
        ("op = 'get'\n[[group]]\nname = 'G'", 6, "also on line 2"),
    ];
    for (keys, line, cause) in mistakes {
        assert_refused(&format!("{GROUP}{keys}\n"), line, cause);
    }
}

#[test]
fn a_mistake_outside_a_group_is_named_with_its_line() {
    #[rustfmt::skip]
    let mistakes = [
        ("[[groups]]", 1, r#"did you mean "group"?"#),
        ("[redis]\nversion = 8\nimage = 'redis'", 3, "two ways to get one Redis"),
        ("[redis]\nversion = 'latest'", 2, "use `image`"),
        ("[redis]\nurl = 'redis://127.0.0.1'\nargs = ['--hz', 5]", 3, "never changes"),
        ("[mysql]\nurl = 'redis://127.0.0.1'", 2, "wrong scheme"),
        ("[measure]\nsamples = 3", 2, "at least 10"),
        ("[measure]\nresamples = 1", 2, "at least 2: a confidence interval"),
        ("[mysql]\ndisposable = 'yes'", 2, "true or false"),
        ("judge = ['time', 'p98']", 1, r#"did you mean "p99"?"#),
        ("judge = []", 1, "empty list"),
        ("threshold = { tiem = '5%' }", 1, r#"did you mean "time"?"#),
        ("[threshold]\nwork = 10", 2, "%"),
        ("[measure]\ntime = '3 fortnights'", 2, "not a time"),
        ("[[compare]]\nname = 'c'\nop = 'ping'\nclients = [1, 2]", 1, "one case a side"),
        ("[[compare]]\nname = 'a/b'", 2, "letters, digits"),
    ];
    for (text, line, cause) in mistakes {
        assert_refused(text, line, cause);
    }
    assert!(list("").exits(2).stderr.contains("nothing to measure"));
}

#[test]
fn a_suite_past_a_limit_is_refused() {
    let many = format!("{:?}", (1..=1000).collect::<Vec<_>>());
    let product = format!("depth = {many}\npayload = {many}\nclients = {many}\nrate = {many}");
    for (keys, line, cause) in [
        (product.as_str(), 1, "limit of 10000 cases"),
        ("keys = '10M'\npayload = '1MiB'", 1, "keys × payload"),
        (
            "depth = 10_000\npayload = '1MiB'",
            1,
            "clients × depth × payload",
        ),
        ("payload = '1GiB'", 5, "limit of 512 MiB"),
        ("keys = 99999999999999999999", 5, "too large"),
    ] {
        assert_refused(&format!("{GROUP}op = 'get'\n{keys}\n"), line, cause);
    }
    let long = list("#\n".repeat(1 << 20)).exits(2);
    assert!(long.stderr.contains("limit of 1 MiB"), "{long:?}");
    list(format!("a = {}", "[".repeat(100_000))).exits(2);
}

#[test]
fn a_script_past_the_limit_is_refused_without_being_read() {
    let sandbox = Sandbox::new();
    let sparse = std::fs::File::create(sandbox.path().join("huge")).unwrap();
    sparse.set_len((16 << 30) + 1).unwrap();
    for (name, cause) in [("huge", "limit of 16 GiB"), (".", "not a regular file")] {
        sandbox.suite(&format!("{GROUP}op = 'get'\nsetup = '{name}'"));
        let ran = sandbox.run(&["list"]).exits(2);
        assert!(ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn files_as_people_save_them_give_the_same_cases() {
    let clean = format!("{GROUP}ops = [\"get\"]\npayload = [1024]\nrate = [100000]\n");
    let utf16 = format!("\u{feff}{clean}");
    let saved = [
        clean.clone().into_bytes(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        clean.replace("get", "GET").replace("redis", "Redis").into(),
        clean
            .replace("1024", "'1kb'")
            .replace("100000", "'100k'")
            .into(),
        clean
            .replace("1024", "'1 KiB'")
            .replace("100000", "'100,000'")
            .into(),
    ];
    for contents in saved {
        assert_eq!(list(contents).exits(0).stdout, "g/get,rate=100000/1024\n");
    }
}

#[test]
fn paths_are_relative_to_the_suite_and_may_hold_any_letters() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mes données/größe 1.txt",
        "\u{feff}# keys\r\nSET a 1\r\nSET '\r\n",
    );
    let text = format!("{GROUP}op = 'get'\nsetup = 'größe 1.txt'");
    sandbox.write("mes données/a b.toml", text);
    let ran = sandbox
        .run(&["list", "--suite", "mes données/a b.toml"])
        .exits(2);
    assert!(
        ran.stderr.contains("a b.toml:5: größe 1.txt:3: "),
        "{ran:?}"
    );
    sandbox.write("mes données/größe 1.txt", "\u{feff}# keys\r\nSET a 1\r\n");
    sandbox
        .run(&["list", "--suite", "mes données/a b.toml"])
        .exits(0);
}

#[test]
fn two_variables_for_one_server_are_refused() {
    let mut command = Sandbox::new().twinbench();
    command.current_dir("/").arg("list");
    command.env("TWINBENCH_REDIS_IMAGE", "redis");
    let ran = run(command.env("TWINBENCH_REDIS_BINARY", "redis-server")).exits(2);
    assert!(ran.stderr.contains("two ways"), "{ran:?}");
}

#[test]
fn a_bad_url_is_refused_without_its_password() {
    for line in [
        "url = 'redis://:hunter2@127.0.0.1:99999'",
        "url = 'redis://:hunter2'",
        "url = 'redis://:hunter2@127.0.0.1/?x=1'",
        "url = 'redis://:hunter2@127.0.0.1",
        "url = ['redis://:hunter2@127.0.0.1']",
    ] {
        let ran = list(format!("[redis]\n{line}\n")).exits(2);
        assert!(
            ran.stderr.contains(":2: ") && !ran.stderr.contains("hunter2"),
            "{ran:?}"
        );
    }
}

#[test]
fn a_script_that_could_touch_the_users_data_is_refused_on_their_server() {
    for (store, script, fine) in [
        ("redis", "SET user:${key} x", false),
        ("redis", "FLUSHALL", false),
        ("redis", "GET user:${key}", true),
        ("redis", "SET ${prefix}user:${key} x", true),
        ("mysql", "DELETE FROM users", false),
        ("mysql", "SELECT c FROM sbtest1", false),
        ("mysql", "UPDATE ${prefix}sbtest1 SET k = 1", true),
    ] {
        let ran = list(format!(
            "{store}.url = '{store}://127.0.0.1'\nop.x.run = '{script}'\n\
             [[group]]\nname = 'g'\nstore = '{store}'\nop = 'x'"
        ));
        assert_eq!(ran.stderr.contains("${prefix}"), !fine, "{script}: {ran:?}");
        ran.exits(if fine { 0 } else { 2 });
    }
}

#[test]
fn a_disposable_server_takes_what_another_refuses() {
    let sandbox = Sandbox::new();
    sandbox.write("a.sql", "DO 1;\nsource b.sql");
    sandbox.write("b.sql", "\n\nDROP TABLE orders");
    let suite = "mysql.url = 'mysql://127.0.0.1/d'\n\
                 [[group]]\nname = 'g'\nstore = 'mysql'\nop = 'ping'\nsetup = 'a.sql'";
    sandbox.suite(suite);
    let ran = sandbox.run(&["list"]).exits(2);
    for part in ["b.sql:3: ", "orders", "disposable = true"] {
        assert!(ran.stderr.contains(part), "{ran:?}");
    }
    sandbox.suite(&format!("mysql.disposable = true\n{suite}"));
    assert_eq!(sandbox.run(&["list"]).exits(0).stdout, "g/ping\n");
    // The suite vouches for its own URL, and not for one that a variable puts in its place.
    for (url, status) in [("mysql://127.0.0.1/d", 0), ("mysql://127.0.0.1/live", 2)] {
        let mut command = sandbox.twinbench();
        run(command.arg("list").env("TWINBENCH_MYSQL_URL", url)).exits(status);
    }
}
