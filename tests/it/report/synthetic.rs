//! Made-up records, shaped and sized like real ones. Record `n` is measured at commit `n`, `n`
//! hours after the first.

use serde_json::{Value, json};

/// The hash of commit `n`. Its short form is `c` and six digits.
pub fn hash(n: u32) -> String {
    format!("c{n:06}{}", "0".repeat(33))
}

fn time(n: u32) -> jiff::Timestamp {
    jiff::Timestamp::from_second(1_767_225_600 + i64::from(n) * 3600).unwrap()
}

fn commit(n: u32) -> Value {
    json!({ "commit": hash(n), "subject": format!("Change number {n}"), "committed_at": time(n),
            "branch": "main", "dirty": false })
}

fn estimate(value: f64) -> Value {
    json!({ "estimate": value, "low": value * 0.98, "high": value * 1.02 })
}

fn server(store: &str, product: &str, version: &str) -> Value {
    json!({ "store": store, "product": product, "version": version, "provider": "process",
            "source": format!("/usr/bin/{store}"), "network": "loopback", "warnings": [],
            "durability": "nothing is synced", "settings": { "io-threads": "1" } })
}

/// A record with these cases.
pub fn record(n: u32, cases: Vec<Value>) -> Value {
    let mut record = json!({
        "format": 1, "kind": "run", "complete": true, "started_at": time(n), "duration_s": 200.0,
        "id": format!("{}-{n:08x}", time(n).strftime("%Y%m%dT%H%M%S%.3fZ")),
        "twinbench": "0.1.0", "suite": "default", "git": commit(n),
        "environment": { "os": "Linux", "kernel": "6.1", "arch": "x86_64", "cpu_model": "Some CPU",
                         "cores": 4, "memory_bytes": 8u64 << 30, "debug_build": false },
        "servers": { "redis": server("redis", "Redis", "8.2.1"),
                     "mysql": server("mysql", "MySQL", "8.4.6") },
    });
    record["cases"] = Value::Array(cases);
    record
}

/// A case that does `speed` operations a second. The last of three parts of `id` is its depth.
pub fn case(id: &str, speed: f64) -> Value {
    let parts: Vec<&str> = id.split('/').collect();
    let function = parts.get(1).unwrap_or(&id);
    let depth: Option<u32> = parts.get(2).and_then(|depth| depth.parse().ok());
    let payload = function
        .split_once("payload=")
        .map_or(3, |(_, n)| n.parse().unwrap());
    let is_mysql = id.starts_with("mysql");
    let store = if is_mysql { "mysql" } else { "redis" };
    let p50 = (f64::from(depth.unwrap_or(1)) * 5e10 / speed) as u64;
    let sample = |n: u64| json!({ "operations": speed as u64 / 10, "elapsed_ns": 97_000_000 + n * 7 % 6 * 1_200_000 });
    let bucket = |n: u64| {
        json!([
            p50 / 2 + p50 * n / 50,
            400_000 / (20 + n.abs_diff(20).pow(3) / 9)
        ])
    };
    json!({
        "id": id, "identity": id, "group": parts[0], "function": function,
        "sweep": depth.map(|_| "depth"), "server": store, "status": "ok",
        "latency_kind": "closed_loop", "store": store, "op": function.split(',').next(),
        "driver": if is_mysql { "text" } else { "wire" }, "depth": depth.unwrap_or(1),
        "payload": payload, "clients": 50, "keys": 100_000, "distribution": "uniform",
        "operations": speed as u64 * 2, "errors": 0, "misses": 0, "retries": 0,
        "throughput": estimate(speed), "queries_per_second": is_mysql.then_some(speed),
        "latency_ns": { "p50": p50, "p95": p50 * 3 / 2, "p99": p50 * 2, "p999": p50 * 4, "max": p50 * 5 },
        "client_cpu_ns_per_op": 4e8 / speed, "server_cpu_ns_per_op": 9.8e8 / speed,
        "client_threads": 1, "samples": (0..20).map(sample).collect::<Value>(),
        "histogram": (0..200).map(bucket).collect::<Value>(), "warnings": [],
        "rerun": format!("twinbench run '^{id}$'"),
    })
}

/// A run with something for every sort of chart, `factor` times as fast as usual.
pub fn run(n: u32, factor: f64) -> Value {
    let mut cases = Vec::new();
    for (payload, cost) in [(3, 1.0), (1024, 1.6)] {
        for (depth, speed) in [(1, 9e4), (10, 7.2e5), (200, 1.8e6)] {
            let id = format!("redis_pipeline/get,payload={payload}/{depth}");
            cases.push(case(&id, speed / cost * factor));
        }
    }
    let others = [
        ("redis_ops/incr", 8e4),
        ("redis_ops/lrange_100", 3e4),
        ("redis_ops/set", 8.5e4),
        ("mysql_batch/point_select/1", 2e4),
        ("mysql_batch/point_select/10", 3.5e4),
    ];
    cases.extend(others.map(|(id, speed)| case(id, speed * factor)));
    for rate in [10_000, 40_000] {
        let mut case = case(&format!("redis_rate/get/{rate}"), f64::from(rate));
        case["sweep"] = json!("rate");
        case["depth"] = json!(1);
        case["rate"] = json!(rate);
        case["latency_kind"] = json!("open_loop");
        cases.push(case);
    }
    let rung = |id: &str, rung: &str, note: &str, ratio: f64| {
        json!({ "id": id, "rung": rung, "note": note, "work": "point read", "blocks": 4,
                "ratio": estimate(ratio), "redis": case(&format!("redis_versus/{id}"), 2e4 * ratio),
                "mysql": case(&format!("mysql_versus/{id}"), 2e4) })
    };
    let mut record = record(n, cases);
    record["comparisons"] = json!([
        rung("equal", "Equal work", "Both sides do the same.", 2.5),
        rung(
            "usual",
            "The usual comparison",
            "Only Redis gets a pipeline.",
            80.0
        ),
    ]);
    record
}

/// A gate against commit 0, with each case's id, verdict and time ratio.
pub fn gate(n: u32, verdicts: &[(&str, &str, f64)]) -> Value {
    let judged = |&(id, verdict, ratio): &(&str, &str, f64)| {
        let mut case = case(id, 1e5 / ratio);
        case["verdict"] = json!(verdict);
        case["time_ratio"] = estimate(ratio);
        case["gate"] = json!({
            "threshold": 0.05, "block_ratios": [ratio * 0.99, ratio * 1.01, ratio],
            "detectable": 0.12, "accepted": false, "base_throughput": estimate(1e5),
            "base_latency_ns": self::case(id, 1e5)["latency_ns"],
        });
        case
    };
    let mut record = record(n, verdicts.iter().map(judged).collect());
    record["kind"] = json!("gate");
    record["suite"] = json!("gate");
    record["gate"] = json!({
        "base": "v1", "base_git": commit(0), "base_servers": record["servers"], "strict": false,
        "differences": [{ "what": "redis io-threads", "base": "2", "candidate": "1" }],
        "passed": verdicts.iter().all(|case| case.1 != "regressed"),
    });
    record
}

/// `case` with its store's counters, and `size` rows examined or commands for each operation.
pub fn with_work(mut case: Value, size: f64) -> Value {
    case["work"] = match case["store"].as_str() {
        Some("mysql") => json!({ "rows_examined": size, "pages_read": 21.3, "redo_bytes": 512.0,
            "syncs": 0.0, "temporary_tables": 0.0, "sorts": 0.0, "bytes_sent": 204.0 }),
        _ => json!({ "commands": size, "bytes": 48.0, "memory_bytes": 8e6, "evictions": 0.0 }),
    };
    case
}

/// A metric's name, verdict, and the base's and the candidate's figure.
type Judged<'a> = (&'a str, &'a str, f64, f64);

fn metrics(metrics: &[Judged]) -> Value {
    let metric = |&(name, verdict, base, candidate): &Judged| {
        json!({ "name": name, "verdict": verdict, "base": base, "candidate": candidate,
                "ratio": estimate(candidate / base),
                "threshold": if ["time", "cpu"].contains(&name) { 0.05 } else { 0.1 } })
    };
    metrics.iter().map(metric).collect()
}

/// A gate from MySQL 8.0 to 8.4 that judges several metrics, with a case for each sort of finding.
pub fn explained(n: u32) -> Value {
    let findings: [(&str, &str, Judged, Judged); 6] = [
        (
            "scan",
            "regressed",
            ("time", "unchanged", 1e4, 1.01e4),
            ("rows_examined", "regressed", 5.0, 6.0),
        ),
        (
            "synced",
            "regressed",
            ("time", "regressed", 1e4, 1.88e4),
            ("syncs", "regressed", 0.5, 1.0),
        ),
        (
            "traded",
            "improved",
            ("time", "improved", 1e4, 8e3),
            ("pages_read", "regressed", 20.0, 40.0),
        ),
        (
            "mix",
            "regressed",
            ("time", "unchanged", 1e4, 1.02e4),
            ("cpu", "unchanged", 9e3, 9e3),
        ),
        (
            "unsure",
            "inconclusive",
            ("time", "unchanged", 1e4, 1e4),
            ("cpu", "inconclusive", 9e3, 9.81e3),
        ),
        (
            "same",
            "unchanged",
            ("time", "unchanged", 1e4, 9.9e3),
            ("redo_bytes", "unchanged", 512.0, 512.0),
        ),
    ];
    let ids = findings.map(|it| format!("mysql_shop/{}", it.0));
    let verdicts = ids.iter().zip(findings);
    let verdicts: Vec<_> = verdicts
        .map(|(id, it)| (&**id, it.1, it.2.3 / it.2.2))
        .collect();
    let mut record = gate(n, &verdicts);
    record["gate"]["base_servers"]["mysql"]["version"] = json!("8.0.43");
    let cases = &mut record["cases"];
    for (at, (_, _, time, other)) in findings.into_iter().enumerate() {
        cases[at] = with_work(cases[at].take(), 6.0);
        cases[at]["metrics"] = metrics(&[time, other]);
        cases[at]["gate"]["base"] = with_work(case(&ids[at], 1e5), 5.0);
    }
    cases[0]["why"] = json!(["reads 6 rows in place of 5: the plan no longer uses by_customer"]);
    cases[0]["statements"] = json!([{
        "member": "scan", "text": "SELECT total\n  FROM orders WHERE customer = ?",
        "plan": ["orders: full scan"], "base_plan": ["orders: lookup by_customer"],
    }]);
    cases[1]["gate"]["lower_bound"] = json!(true);
    cases[1]["why"] = json!(["syncs once in place of every second time"]);
    let member = |name: &str, of: &Value, share: f64, p50: u64| {
        json!({ "name": name, "operations": (of["operations"].as_f64().unwrap() * share) as u64,
                "latency_ns": { "p50": p50, "p95": p50, "p99": p50 * 2, "p999": p50 * 3, "max": p50 * 3 },
                "work": { "rows_examined": 5.0 } })
    };
    let mix = |of: &Value, p50| {
        json!([
            member("browse", of, 0.99, 400_000),
            member("rare", of, 0.01, p50)
        ])
    };
    cases[3]["members"] = mix(&cases[3], 9_000_000);
    cases[3]["gate"]["base"]["members"] = mix(&cases[3]["gate"]["base"], 500_000);
    for (at, verdict, rows) in [(0, "unchanged", 5.0), (1, "regressed", 2e4)] {
        cases[3]["members"][at]["verdict"] = json!(verdict);
        cases[3]["members"][at]["metrics"] = metrics(&[("rows_examined", verdict, 5.0, rows)]);
    }
    cases[3]["why"] = json!(["rare reads 20,000 rows in place of 5"]);
    cases[4]["other_load"] = json!(0.02);
    cases[4]["gate"]["base"]["other_load"] = json!(0.48);
    cases[5]["work_left_out"] = json!("sorts: the server does not report this");
    record
}
