//! `cargo bench` in a separate crate that has twinbench as a dev-dependency.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::support::{Ran, Sandbox, case, run, succeed};

const EXAMPLE: &str = include_str!("../../examples/own_code.rs");

const SWEEPS: &str = r#"
[[group]]
name = "depth"
store = "redis"
ops = ["get"]
depth = [1, 10]
clients = 2
keys = 100

[[group]]
name = "payload"
store = "redis"
ops = ["get"]
payload = [10, 1000]
clients = 2
keys = 100

[[group]]
name = "paced"
store = "redis"
ops = ["ping"]
rate = 1000
"#;

/// A crate named `shop` with the bench target `queries`.
struct Shop {
    sandbox: Sandbox,
    /// The crates share a target folder, in which they have the same names.
    _turn: MutexGuard<'static, ()>,
}

impl Shop {
    fn new(source: &str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (sandbox, root) = (Sandbox::new(), env!("CARGO_MANIFEST_DIR"));
        let manifest = format!(
            r#"
            [package]
            name = "shop"
            edition = "2024"
            [features]
            nap = []
            [dev-dependencies]
            twinbench = {{ path = {root:?} }}
            redis = {{ version = "1", default-features = false }}
            mysql = {{ version = "28", default-features = false }}
            [[bench]]
            name = "queries"
            harness = false
            [profile.bench]
            opt-level = 0
            "#
        );
        sandbox.write("Cargo.toml", manifest);
        sandbox.write(
            "Cargo.lock",
            fs::read(Path::new(root).join("Cargo.lock")).unwrap(),
        );
        sandbox.write("benches/queries.rs", source);
        Self { sandbox, _turn }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.sandbox.command(program);
        command
            .env(
                "CARGO_TARGET_DIR",
                Path::new(env!("CARGO_TARGET_TMPDIR")).join("shop"),
            )
            .env("CARGO_NET_OFFLINE", "true")
            .env("CRITERION_HOME", self.sandbox.path().join("criterion"));
        command
    }

    fn bench(&self, flags: &str) -> Ran {
        run(self
            .command(env!("CARGO"))
            .args(["bench", "-q", "--"])
            .args(flags.split_whitespace()))
    }

    fn latest_record(&self) -> Value {
        let files = fs::read_dir(self.sandbox.path().join(".twinbench/runs")).unwrap();
        let latest = files.map(|file| file.unwrap().path()).max().unwrap();
        serde_json::from_slice(&fs::read(latest).unwrap()).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.path().join(name)).unwrap_or_else(|e| panic!("{name}: {e}"))
    }
}

#[test]
fn closures_appear_in_criterion_the_record_and_the_report() {
    assert!(EXAMPLE.lines().count() < 25);
    let shop = Shop::new(EXAMPLE);
    let ran = shop
        .bench("--warm-up-time 0.05 --measurement-time 0.2 --nresamples 1001 --noplot")
        .exits(0);
    let (record, report) = (
        shop.latest_record(),
        shop.read(".twinbench/report/index.html"),
    );
    let cases = record["cases"].as_array().unwrap();
    assert_eq!(
        cases.iter().map(|case| &case["op"]).collect::<Vec<_>>(),
        ["visit_in_redis", "visit_in_mysql"]
    );
    for case in cases {
        let id = case["id"].as_str().unwrap();
        assert!(case["driver"] == "rust" && case["operations"].as_u64().unwrap() >= 160);
        assert!(ran.stdout.contains(id) && report.contains(case["op"].as_str().unwrap()));
        assert!(
            shop.read(&format!("criterion/{id}/new/estimates.json"))
                .contains("mean")
        );
    }
    shop.sandbox.assert_nothing_left(&[]);
}

#[test]
fn an_error_or_a_panic_in_a_closure_fails_its_case_and_reveals_no_password() {
    let shop = Shop::new(
        r#"fn main() -> std::process::ExitCode {
            let connect = |url: &str| Ok::<_, String>(url.to_owned());
            twinbench::Bench::new()
                .redis("fails", connect, |url, _| Err::<(), _>(format!("no luck at {url}")))
                .redis("panics", connect, |url, _| -> Result<(), String> { panic!("at {url}") })
                .redis("panics_early", |url| -> Result<(), String> { panic!("to {url}") }, |_, _| Ok::<_, String>(()))
                .run()
        }"#,
    );
    let ran = shop.bench("").exits(3);
    assert!(!ran.stderr.contains("Tb0_"), "{ran:?}");
    let record = shop.latest_record();
    for (id, start) in [
        ("rust/fails", "the closure failed: no luck at"),
        ("rust/panics", "the closure failed: panicked: at"),
        ("rust/panics_early", "connecting: panicked: to"),
    ] {
        let error = case(&record, id)["error"].as_str().unwrap();
        assert!(
            error.starts_with(&format!("{start} redis://:***@127.0.0.1:")),
            "{error}"
        );
    }
    shop.sandbox.assert_nothing_left(&[]);
}

#[test]
fn criterions_flags_work_and_each_sweep_gets_a_line_chart() {
    let shop = Shop::new(include_str!("../../benches/stores.rs"));
    let measure = "[measure]\nwarm_up = \"20ms\"\ntime = \"100ms\"\nresamples = 1001";
    shop.sandbox
        .write("twinbench.toml", format!("{measure}\n{SWEEPS}"));

    let listed = shop.bench("--list depth").exits(0);
    assert_eq!(
        listed.stdout.trim(),
        "depth/get/1: benchmark\ndepth/get/10: benchmark"
    );
    assert!(!listed.stderr.contains("using") && !shop.sandbox.path().join(".twinbench").exists());
    shop.bench("no_such_case").exits(2);
    assert!(
        shop.bench("--baseline old")
            .exits(2)
            .stderr
            .contains("--save-baseline old")
    );

    let saved = shop.bench("--save-baseline old").exits(0);
    assert!(
        saved.stdout.contains("elem/s") && saved.stdout.contains("iB/s"),
        "{}",
        saved.stdout
    );
    let paced = "paced/ping: at a fixed rate, Criterion's `time:` is only the gap between requests";
    assert!(saved.stderr.contains(paced), "{}", saved.stderr);
    assert_eq!(saved.stderr.matches("at a fixed rate").count(), 1);
    for group in ["depth", "payload"] {
        assert!(
            shop.read(&format!("criterion/{group}/report/lines.svg"))
                .contains("<polyline")
        );
    }
    let page = case(&shop.latest_record(), "depth/get/1")["criterion_page"].clone();
    assert_eq!(page, "../criterion/depth/get/1/report/index.html");

    let compared = shop
        .bench(
            "--exact depth/get/1 --baseline old --sample-size 12 --measurement-time 0.3 --noplot",
        )
        .exits(0);
    assert!(compared.stdout.contains("change:") && compared.stdout.contains("is no verdict"));
    let record = shop.latest_record();
    assert_eq!(record["cases"].as_array().unwrap().len(), 1);
    assert_eq!(record["cases"][0]["samples"].as_array().unwrap().len(), 12);

    let has_colour = |no_color| {
        let line = format!("'{}' bench -q -- get/1000 --noplot", env!("CARGO"));
        let mut terminal = shop.command("script");
        terminal.args(["-qec", &line, "/dev/null"]);
        terminal.env("TERM", "xterm").env("NO_COLOR", no_color);
        run(&mut terminal).exits(0).stdout.contains("\x1b[1m")
    };
    assert!(!crate::support::have("script") || (has_colour("") && !has_colour("1")));
}

#[test]
fn the_gate_builds_both_sides_with_their_features_and_catches_slower_code() {
    let source = |milliseconds| {
        format!(
            r#"fn main() -> std::process::ExitCode {{
                let nap = std::time::Duration::from_millis(if cfg!(feature = "nap") {{ {milliseconds} }} else {{ 1 }});
                let work = move |_: &mut (), _: &mut twinbench::Input| Ok::<_, String>(std::thread::sleep(nap));
                twinbench::Bench::new().redis_setup("PING").redis("work", |_| Ok::<_, String>(()), work).run()
            }}"#
        )
    };
    let shop = Shop::new(&source(1));
    let commit = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -q -m Base";
    succeed(shop.command("sh").args(["-c", commit]));
    shop.sandbox.write("benches/queries.rs", source(30));
    let gate = "gate --base HEAD --bench queries --package shop --features nap --json";
    let record = run(shop
        .command(env!("CARGO_BIN_EXE_twinbench"))
        .args(gate.split(' ')))
    .exits(1)
    .json();
    assert_eq!(case(&record, "rust/work")["verdict"], "regressed");
}
