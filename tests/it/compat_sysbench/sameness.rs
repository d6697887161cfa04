//! What a server and a script see is the same from both programs.

use mysql::prelude::Queryable;
use regex::Regex;

use super::Program::{self, Ours, Theirs};
use super::{Bench, figure};
use crate::mysql_store::one;
use crate::support::{Ran, have};

fn replace(pattern: &str, text: &str, with: &str) -> String {
    Regex::new(pattern)
        .unwrap()
        .replace_all(text, with)
        .into_owned()
}

impl Bench {
    /// The workload's statements as the server logged them, each after `Query` or `Execute`.
    fn logged(&mut self, program: Program, args: &str) -> (Vec<String>, Ran) {
        let file = self.sandbox.write("general.log", "");
        let on = format!(
            "SET GLOBAL general_log_file = '{}', general_log = ON",
            file.display()
        );
        self.conn.query_drop(on).unwrap();
        let ran = self.succeed(program, args);
        self.conn
            .query_drop("SET GLOBAL general_log = OFF")
            .unwrap();
        let log = replace(r"\n +", &std::fs::read_to_string(file).unwrap(), " ");
        let entry = Regex::new(r"(?m)\d (Query|Execute)\t(BEGIN|COMMIT|.* sbtest\d.*)$").unwrap();
        let entries = entry
            .captures_iter(&log)
            .map(|e| format!("{} {}", &e[1], e[2].trim()));
        // Our look at the tables before the run is not part of the workload.
        (
            entries.filter(|sql| !sql.contains("MAX(id)")).collect(),
            ran,
        )
    }
}

/// A statement without its random values. A range keeps its width, and a text its length.
fn shape(sql: &str) -> String {
    let number = |text: &str| text.parse::<i64>().unwrap();
    let range = Regex::new(r"BETWEEN (\d+) AND (\d+)").unwrap();
    let sql = range.replace_all(sql, |ends: &regex::Captures| {
        format!("WIDTH{}", number(&ends[2]) - number(&ends[1]))
    });
    let sql = replace(r"\d{11}", &sql, "D");
    replace(r"([=(, ])-?[1-9]\d*", &sql, "${1}N")
}

#[test]
fn each_script_sends_the_same_statements_and_counts_them_alike_on_the_others_tables() {
    if !have("sysbench") {
        return;
    }
    let mut bench = Bench::new();
    let runs = [
        "oltp_point_select",
        "oltp_read_only",
        "oltp_write_only",
        "oltp_read_write",
        "oltp_update_index --index_updates=2",
        "oltp_update_non_index",
        "select_random_points --random-points=3",
        "select_random_ranges --number-of-ranges=2 --delta=9",
        "oltp_read_write --db-ps-mode=disable --skip-trx --point-selects=2 --range-size=7 \
         --simple-ranges=0 --sum-ranges=2 --delete-inserts=2 --non-index-updates=0",
        "oltp_read_only --range-selects=off",
        "oltp_delete --events=1",
        "oltp_insert",
        "oltp_insert --auto-inc=off",
    ];
    let [ours, theirs] = [(Ours, Theirs), (Theirs, Ours)].map(|(runner, preparer)| {
        let mut seen = Vec::new();
        let mut observe = |bench: &mut Bench, args: &str| {
            let (sent, ran) = bench.logged(runner, &format!("--time=0 --events=3 {args} run"));
            let counts = ["read:", "write:", "other:", "transactions:"].map(|l| figure(&ran, l));
            assert_eq!(
                counts[..3].iter().sum::<f64>(),
                sent.len() as f64,
                "{runner:?} {args}"
            );
            seen.push((
                args.to_owned(),
                sent.iter().map(|sql| shape(sql)).collect::<Vec<_>>(),
                counts,
            ));
        };
        bench.succeed(preparer, "oltp_read_write --table-size=500 prepare");
        bench.succeed(runner, "oltp_read_write --table-size=500 prewarm");
        for args in runs {
            observe(&mut bench, &format!("--table-size=500 {args}"));
        }
        bench.succeed(runner, "oltp_read_write cleanup");
        bench.succeed(preparer, "bulk_insert prepare");
        observe(&mut bench, "bulk_insert");
        bench.succeed(runner, "bulk_insert cleanup");
        seen
    });
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert_eq!(ours, theirs);
    }
}

#[test]
fn tables_and_output_have_the_same_layout() {
    if !have("sysbench") {
        return;
    }
    let mut bench = Bench::new();
    // The first line names the program.
    let text = |ran: Ran| ran.stdout.split_once('\n').unwrap().1.to_owned();
    for args in [
        "oltp_read_write --table-size=30",
        "oltp_read_write --table-size=30 --secondary --create-secondary=off",
        "oltp_insert --auto-inc=off --mysql-storage-engine=myisam",
        "bulk_insert",
        "oltp_read_write --table-size=30 --tables=2",
        "bulk_insert --threads=2 --verbosity=1",
    ] {
        let [ours, theirs] = [Ours, Theirs].map(|program| {
            let prepared = text(bench.succeed(program, &format!("{args} prepare")));
            let (_, definition): (String, String) =
                one(&mut bench.conn, "SHOW CREATE TABLE sbtest1");
            let rows: u64 = one(&mut bench.conn, "SELECT COUNT(*) FROM sbtest1");
            let cleaned = text(bench.succeed(program, &format!("{args} cleanup")));
            (
                prepared,
                replace(" COMMENT='.*'", &definition, ""),
                rows,
                cleaned,
            )
        });
        assert_eq!(ours, theirs, "{args}");
    }

    bench.succeed(Ours, "oltp_read_write prepare");
    for args in [
        "--events=20",
        "--events=20 --percentile=0 --rand-seed=5 --threads=2",
        "--time=2 --report-interval=1 --rate=20 --histogram --percentile=99",
        "--events=20 --forced-shutdown=50% --report-checkpoints=9,8",
        "--events=20 --histogram --verbosity=2",
    ] {
        let [ours, theirs] = [Ours, Theirs].map(|program| {
            let printed = text(bench.succeed(program, &format!("oltp_read_only {args} run")));
            let mut lines: Vec<_> = printed.lines().map(layout).collect();
            // How many intervals and buckets there are depends on timing.
            let mut seen = std::collections::HashSet::new();
            lines.retain(|line| line.is_empty() || seen.insert(line.clone()));
            lines
        });
        assert_eq!(ours, theirs, "{args}");
    }
}

/// A line without its figures. Their decimals stay, and so does the width of a padded one.
fn layout(line: &str) -> String {
    let line = replace(r"\d", &line.replace('*', " "), "0");
    let right = Regex::new(r"^( +(?:min|avg|max|sum|00th percentile):)?( +0+)\.").unwrap();
    let line = right.replace(&line, |c: &regex::Captures| {
        format!(
            "{}<{}>.",
            c.get(1).map_or("", |label| label.as_str()),
            c[2].len()
        )
    });
    let left = Regex::new(r" (0+ +)\(0").unwrap();
    let line = left.replace(&line, |c: &regex::Captures| format!(" <{}>(0", c[1].len()));
    replace(r"(^|[^.0])0+", &line, "${1}N")
}

/// The largest gap between the cumulative distributions of two samples of equal size.
fn distance(a: &[u64], b: &[u64]) -> f64 {
    let upto = |sample: &[u64], value| sample.partition_point(|v| *v <= value);
    let gaps = a.iter().chain(b).map(|v| upto(a, *v).abs_diff(upto(b, *v)));
    gaps.max().unwrap() as f64 / a.len() as f64
}

#[test]
fn each_distribution_has_the_same_shape() {
    if !have("sysbench") {
        return;
    }
    let mut bench = Bench::new();
    bench.succeed(Ours, "oltp_point_select prepare");
    let mut samples = Vec::new();
    for name in ["special", "uniform", "gaussian", "pareto"] {
        let args = format!(
            "oltp_point_select --rand-type={name} --rand-seed=1 --events=6000 --time=0 run"
        );
        let [ours, theirs] = [Ours, Theirs].map(|program| {
            let id = |sql: &String| sql.rsplit_once('=').unwrap().1.parse().unwrap();
            let mut ids: Vec<u64> = bench.logged(program, &args).0.iter().map(id).collect();
            ids.sort_unstable();
            assert!(
                ids.len() == 6000 && ids[0] >= 1 && ids[5999] <= 10_000,
                "{name}"
            );
            ids
        });
        // Kolmogorov and Smirnov: samples of one distribution are this far apart once in 10,000.
        assert!(
            distance(&ours, &theirs) < 0.041,
            "{name}: {}",
            distance(&ours, &theirs)
        );
        assert!(
            samples
                .iter()
                .all(|other: &Vec<u64>| distance(&ours, other) > 0.15),
            "{name}"
        );
        samples.push(theirs);
    }
}
