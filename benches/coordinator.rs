//! What `twinbench run --kubernetes` costs the machine that it is run on:
//! `cargo bench --bench coordinator`.
//!
//! This program stands in for `kubectl`, and each of its `attach` calls is a simulated pod that
//! connects to nothing. The figures are twinbench's own, without those of the real `kubectl`.

#[path = "common/watch.rs"]
mod watch;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, stdin};
use std::path::Path;
use std::process::Command;
use std::time::{Instant, SystemTime};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// Set for this program when it is `kubectl`: the number of pods.
const PODS: &str = "SIMULATED_PODS";

const SAMPLES: u64 = 10;
const SECONDS: f64 = 10.0;

/// The requests in a pod's answer to one mark.
const REQUESTS: u64 = 100_000;

fn main() {
    let args = Vec::from_iter(std::env::args());
    if let Ok(pods) = std::env::var(PODS) {
        kubectl(&args[1..], pods.parse().unwrap());
    } else if args.iter().any(|it| it == "--bench") {
        println!(
            "| Pods | CPU for each mark | Of one core | Peak memory | A mark reaches all within |"
        );
        println!("|--:|--:|--:|--:|--:|");
        [10, 100].into_iter().for_each(measure);
    }
}

fn measure(pods: u64) {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::os::unix::fs::symlink(std::env::current_exe().unwrap(), path("kubectl")).unwrap();
    let suite = format!(
        "[measure]\ntime = {SECONDS}\nsamples = {SAMPLES}\n[redis]\nurl = 'redis://127.0.0.1:1'\n\
         [[group]]\nname = 'g'\nstore = 'redis'\nops = ['get']\nclients = 1000\n"
    );
    fs::write(path("twinbench.toml"), suite).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_twinbench"));
    command
        .args(["run", "--json", "--host-network", "--image", "none"])
        .args(["--kubernetes", &pods.to_string()])
        .current_dir(&folder)
        .env_clear()
        .env("PATH", folder.path())
        .env(PODS, pods.to_string())
        .stdout(File::create(path("record")).unwrap())
        .stderr(File::create(path("said")).unwrap());
    let (_, memory) = watch::run(&mut command);

    let record: Value = serde_json::from_slice(&fs::read(path("record")).unwrap()).unwrap();
    assert_eq!(record["cases"][0]["operations"], pods * SAMPLES * REQUESTS);
    let notes = |pod| -> Vec<(f64, Option<f64>)> {
        serde_json::from_slice(&fs::read(path(&format!("pod-{pod}"))).unwrap()).unwrap()
    };
    let notes = Vec::from_iter((0..pods).map(notes));
    let spread = |mark: usize| {
        let times = || notes.iter().map(|it| it[mark].0);
        times().fold(0.0, f64::max) - times().fold(f64::MAX, f64::min)
    };
    let last = SAMPLES as usize;
    let spread = (0..=last).map(spread).fold(0.0, f64::max);
    let [(start, before), (end, after)] = [notes[0][0], notes[0][last]];
    let cpu = after.zip(before).map(|(after, before)| after - before);
    let (cpu, memory) = cpu
        .zip(memory)
        .expect("CPU time and memory are read from /proc");
    println!(
        "| {pods} | {:.0} ms | {:.1}% | {memory:.0} MiB | {:.0} ms |",
        cpu / SAMPLES as f64 * 1e3,
        cpu / (end - start) * 100.0,
        spread * 1e3
    );
}

fn kubectl(args: &[String], pods: u64) {
    let pod = |index: u64| {
        let annotations = json!({ "batch.kubernetes.io/job-completion-index": index.to_string() });
        json!({
            "metadata": { "name": format!("pod-{index}"), "annotations": annotations },
            "spec": { "nodeName": "simulated" },
            "status": { "containerStatuses": [{ "name": "worker", "state": { "running": {} } }] },
        })
    };
    match args[0].as_str() {
        "attach" => simulate(Path::new(&args[1])),
        "get" => println!("{}", json!({ "items": Vec::from_iter((0..pods).map(pod)) })),
        _ => println!("{{}}"),
    }
}

/// Answers as a pod does, and writes to `notes` when each mark came and twinbench's CPU time then.
fn simulate(notes: &Path) {
    let (tally, mut marked, mut marks) = (tally().to_string(), Instant::now(), Vec::new());
    let is_first = notes == Path::new("pod-0");
    println!("twinbench-worker 1");
    for line in stdin().lock().lines().map(Result::unwrap) {
        let Ok(request) = serde_json::from_str::<Value>(&line) else {
            println!("twinbench-worker 1");
            continue;
        };
        let answer = match request["do"].as_str().unwrap() {
            "unpack" => {
                json!({ "os": "", "kernel": "", "arch": "", "cores": 1, "debug_build": false })
            }
            "join" => json!({ "threads": 1, "cores": 1, "server": {
                "store": "redis", "product": "Simulated", "version": "", "provider": "external",
                "source": "", "network": "tcp", "durability": "", "settings": {}, "warnings": [],
            } }),
            "run" => json!({ "operations": 0, "elapsed_ns": 0, "latency_ns": 0 }),
            "mark" | "halt" => {
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
                marks.push((now, is_first.then(parents_cpu).flatten()));
                let nanos = std::mem::replace(&mut marked, Instant::now())
                    .elapsed()
                    .as_nanos();
                println!(
                    r#"{{"ok":{{"tally":{tally},"elapsed_ns":{nanos},"cpu_ns":0,"throttled":0}}}}"#
                );
                continue;
            }
            "quit" => break,
            _ => Value::Null,
        };
        println!("{}", json!({ "ok": answer }));
    }
    fs::write(notes, json!(marks).to_string()).unwrap();
}

/// Log-normal around half a millisecond, in the buckets of a pod's histogram.
fn tally() -> Value {
    let (mut rng, mut buckets) = (StdRng::seed_from_u64(1), BTreeMap::<u64, u64>::new());
    for _ in 0..REQUESTS {
        let normal: f64 = rng.sample(rand_distr::StandardNormal);
        let nanos = (5e5 * (0.5 * normal).exp()) as u64;
        let width = 1 << nanos.ilog2().saturating_sub(10);
        *buckets.entry(nanos | (width - 1)).or_default() += 1;
    }
    let sum: u64 = buckets.iter().map(|(nanos, count)| nanos * count).sum();
    json!({
        "operations": REQUESTS,
        "outcome": {
            "misses": 0, "retries": 0, "reads": 0, "writes": 0, "others": 0,
            "redirects": { "moved": 0, "ask": 0, "deferred": 0, "lost": 0 },
        },
        "latencies": {
            "histogram": Vec::from_iter(&buckets), "listed": [], "count": REQUESTS, "sum": sum,
            "min": buckets.keys().next(), "max": buckets.keys().last(),
        },
        "members": [],
        "nodes": {},
    })
}

/// In seconds, over all of its threads.
fn parents_cpu() -> Option<f64> {
    let threads = fs::read_dir(format!(
        "/proc/{}/task",
        std::os::unix::process::parent_id()
    ));
    let nanos = |thread: fs::DirEntry| {
        let stat = fs::read_to_string(thread.path().join("schedstat")).ok()?;
        stat.split(' ').next()?.parse::<f64>().ok()
    };
    let nanos: Option<f64> = threads.ok()?.flatten().map(nanos).sum();
    Some(nanos? / 1e9)
}
