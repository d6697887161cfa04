//! How `twinbench report` copes with a long history: `cargo bench --bench report_scale`.
//!
//! It builds the page from 100 and from 1,000 made-up runs of 100 cases, opens it in Chromium, and
//! fails if a limit is passed.

#[path = "../tests/it/report/browser.rs"]
mod browser;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/it/report/synthetic.rs"]
mod synthetic;
#[path = "common/watch.rs"]
mod watch;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const MIB: f64 = (1 << 20) as f64;
const REPEATS: usize = 3;

/// The figures for one length of history. Memory and load time are missing where they cannot be had.
struct Figures {
    build_s: f64,
    memory_mib: Option<f64>,
    page_mib: f64,
    load_s: Option<f64>,
}

fn main() -> ExitCode {
    if !std::env::args().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    println!(
        "| Runs | Records | Build | Peak memory | Page | Opens in |\n|--:|--:|--:|--:|--:|--:|"
    );
    let [short, long] = [100, 1000].map(measure);
    let limits = [
        ("build time in seconds", Some(long.build_s), 10.0),
        ("peak memory in MiB", long.memory_mib, 512.0),
        ("page size in MiB", Some(long.page_mib), 10.0),
        ("time to open in seconds", long.load_s, 2.0),
        (
            "growth in time for ten times the runs",
            Some(long.build_s / short.build_s),
            12.0,
        ),
    ];
    let mut status = ExitCode::SUCCESS;
    for (what, figure, limit) in limits {
        match figure {
            Some(figure) if figure <= limit => {}
            Some(figure) => {
                eprintln!("{what} is {figure:.1}, over the limit of {limit}");
                status = ExitCode::FAILURE;
            }
            None => eprintln!("{what} was not measured: that takes Linux, and chromium on PATH"),
        }
    }
    status
}

fn measure(runs: u32) -> Figures {
    let out = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let records_mib = write_records(out.path(), runs) as f64 / MIB;
    let builds: Vec<_> = (0..REPEATS).map(|_| build(out.path())).collect();
    let page = out.path().join("report/index.html");
    let figures = Figures {
        build_s: median(builds.iter().map(|build| build.0)),
        memory_mib: builds.iter().filter_map(|build| build.1).reduce(f64::max),
        page_mib: fs::metadata(&page).unwrap().len() as f64 / MIB,
        load_s: load(&page),
    };
    println!(
        "| {runs} | {records_mib:.0} MiB | {:.2} s | {} | {:.1} MiB | {} |",
        figures.build_s,
        figures
            .memory_mib
            .map_or("–".to_owned(), |mib| format!("{mib:.0} MiB")),
        figures.page_mib,
        figures
            .load_s
            .map_or("–".to_owned(), |seconds| format!("{seconds:.2} s")),
    );
    figures
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Noisy runs in which one operation of the twenty gets slower half-way. Returns their bytes.
fn write_records(out: &Path, runs: u32) -> usize {
    fs::create_dir(out.join("runs")).unwrap();
    let mut rng = StdRng::seed_from_u64(4);
    let write = |n: u32| {
        let case = |number: u32| {
            let (op, depth) = (number / 5, [1, 3, 10, 50, 200][number as usize % 5]);
            let step = if op == 0 && n > runs / 2 { 0.85 } else { 1.0 };
            let speed = 9e4 * f64::from(depth).sqrt() * step * rng.random_range(0.95..1.05);
            let case = synthetic::case(&format!("redis_{}/op{op}/{depth}", op / 4), speed);
            synthetic::with_work(case, 1.0)
        };
        let record = synthetic::record(n, (0..100).map(case).collect());
        let (id, text) = (record["id"].as_str().unwrap(), record.to_string());
        fs::write(out.join(format!("runs/{id}.json")), &text).unwrap();
        text.len()
    };
    (0..runs).map(write).sum()
}

fn build(out: &Path) -> (f64, Option<f64>) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_twinbench"));
    command.args(["report", "--out"]).arg(out);
    watch::run(command.stdout(Stdio::null()))
}

/// Seconds from asking for the page until a frame has been drawn after it loaded.
fn load(page: &Path) -> Option<f64> {
    Command::new("chromium").arg("--version").output().ok()?;
    let mut browser = browser::Browser::start();
    let drawn = "new Promise(done =>
        requestAnimationFrame(() => setTimeout(() => done(performance.now()))))";
    Some(median((0..REPEATS).map(|_| {
        browser.open(page, "");
        browser.eval(drawn).as_f64().unwrap() / 1000.0
    })))
}
