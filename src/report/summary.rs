//! What there is to say about one record, before it is laid out as text, Markdown or HTML.

use super::words::{self, NONE, distinct, plural};
use crate::base::units::Count;
use crate::model::record::{Case, CaseStatus, Comparison, LatencyKind, Record, Verdict};

/// Rows of text. The first `labels` columns are words, and the rest figures.
pub(super) struct TextTable {
    pub header: Vec<&'static str>,
    pub labels: usize,
    pub rows: Vec<Vec<String>>,
}

/// Comparisons that differ in the same way.
pub(super) struct Rung<'a> {
    pub name: &'a str,
    pub note: &'a str,
    pub comparisons: Vec<&'a Comparison>,
}

/// A case's warning, numbered in the tables that refer to it.
pub(super) struct Footnotes<'a>(pub Vec<&'a str>);

impl<'a> Footnotes<'a> {
    pub fn of(record: &'a Record) -> Self {
        let warnings = record.all_cases().flat_map(|case| &case.warnings);
        Self(distinct(warnings.map(String::as_str)))
    }

    /// `label`, followed by the numbers of the warnings of `cases`.
    fn mark(&self, label: &str, cases: &[&Case]) -> String {
        let applies = |text: &str| cases.iter().any(|c| c.warnings.iter().any(|w| w == text));
        let numbers = (1..).zip(&self.0).filter(|(_, text)| applies(text));
        numbers.fold(label.to_owned(), |label, (n, _)| format!("{label} [{n}]"))
    }
}

/// The id and the message of each case that failed.
pub(super) fn failures(record: &Record) -> Vec<(&str, &str)> {
    let failed = record
        .all_cases()
        .filter(|case| case.status == CaseStatus::Failed);
    distinct(failed.map(|c| (c.id.as_str(), c.error.as_deref().unwrap_or("no message"))))
}

pub(super) fn headline(record: &Record) -> String {
    let Some(gate) = &record.gate else {
        let mut parts = Vec::new();
        if !record.cases.is_empty() || record.comparisons.is_empty() {
            parts.push(plural(record.cases.len(), "case"));
        }
        if !record.comparisons.is_empty() {
            parts.push(plural(record.comparisons.len(), "comparison"));
        }
        let failed = match failures(record).len() {
            0 => String::new(),
            count => format!(", {count} failed"),
        };
        let (parts, time) = (parts.join(" and "), words::duration(record));
        return format!("Suite {}: {parts} in {time}{failed}", record.suite);
    };
    let name = |case: &Case| match words::is_accepted(case) {
        true => format!("{} but accepted", words::verdict_name(case)),
        false => words::verdict_name(case).replace('_', " "),
    };
    let names: Vec<String> = worst_first(record).into_iter().map(name).collect();
    let runs = names.chunk_by(|a, b| a == b);
    let counts: Vec<_> = runs
        .map(|run| format!("{} {}", run.len(), run[0]))
        .collect();
    let counts = if counts.is_empty() {
        "no cases".to_owned()
    } else {
        counts.join(", ")
    };
    if let Some(shard) = &gate.shard {
        let (index, count, cases) = (shard.index, shard.count, plural(record.cases.len(), "case"));
        return format!(
            "Shard {index} of {count} against {}: {cases}, to be merged",
            gate.base
        );
    }
    let outcome = if gate.passed { "passed" } else { "failed" };
    let strict = if gate.strict { " (strict)" } else { "" };
    format!("Gate {outcome}{strict} against {}: {counts}", gate.base)
}

/// What ran on what.
pub(super) fn facts(record: &Record) -> Vec<(&'static str, String)> {
    let servers = distinct(record.servers.values().map(words::server));
    let base = record.gate.as_ref().and_then(|gate| gate.base_git.as_ref());
    let gate = record.gate.as_ref();
    let facts = [
        ("Cause", gate.and_then(|gate| gate.failure.clone())),
        ("Notice", gate.and_then(|gate| gate.notice.clone())),
        ("Servers", (!servers.is_empty()).then(|| servers.join(", "))),
        ("Machine", Some(words::machine(&record.environment))),
        ("Commit", record.git.as_ref().map(words::commit)),
        ("Base", base.map(words::commit)),
    ];
    facts
        .into_iter()
        .filter_map(|(name, fact)| Some((name, fact?)))
        .collect()
}

/// What could spoil the whole record.
pub(super) fn warnings(record: &Record) -> Vec<String> {
    let mut warnings = Vec::new();
    if !record.complete {
        warnings.push("the run was interrupted, so some cases are missing".to_owned());
    }
    if record.environment.debug_build {
        let text = "twinbench was a debug build, so these figures mostly measure the client; \
                    build it with --release";
        warnings.push(text.to_owned());
    }
    let of_base = record
        .gate
        .iter()
        .flat_map(|gate| gate.base_servers.values());
    for server in record.servers.values().chain(of_base) {
        let named = |text| format!("{} {}: {text}", server.product, server.version);
        warnings.extend(server.warnings.iter().map(named));
    }
    distinct(warnings)
}

/// How to read the table, as far as it applies to this record.
pub(super) fn notes(record: &Record) -> Vec<&'static str> {
    let any = |test: fn(&Case) -> bool| record.all_cases().any(test);
    let notes = [
        (
            record.gate.is_some(),
            "The time ratio is the candidate's time per operation over the base's: 1.10 is 10% \
             slower. Throughput and p99 are the candidate's, with p99's change from the base.",
        ),
        (
            any(|case| case.verdict == Some(Verdict::Unchanged)),
            "After unchanged comes the largest slowdown that the interval allows.",
        ),
        (
            any(|case| case.verdict == Some(Verdict::Inconclusive)),
            "After inconclusive comes the smallest change that could have been seen.",
        ),
        (
            any(|case| case.depth > 1),
            "Latency is that of a whole batch, from writing it to its last reply.",
        ),
        (
            any(|case| case.latency_kind == LatencyKind::OpenLoop),
            "At a fixed rate, latency counts from when a request was due.",
        ),
        (
            any(|case| case.driver == "text" && case.depth > 1),
            "MySQL has no pipelining: its depth is a multi-statement batch in the text protocol, \
             at every depth of a sweep including 1.",
        ),
    ];
    notes
        .into_iter()
        .filter_map(|(applies, note)| applies.then_some(note))
        .collect()
}

/// A gate's cases, with what needs attention at the top.
pub(super) fn worst_first(record: &Record) -> Vec<&Case> {
    let rank = |case: &Case| match case.verdict {
        Some(Verdict::Regressed) => u8::from(words::is_accepted(case)),
        None => 2,
        Some(Verdict::Inconclusive) => 3,
        Some(Verdict::Unchanged) => 4,
        Some(Verdict::Improved) => 5,
        Some(Verdict::NotComparable) => 6,
        Some(Verdict::Removed) => 7,
        Some(Verdict::New) => 8,
    };
    let ratio = |case: &Case| case.time_ratio.map_or(0.0, |ratio| ratio.estimate);
    let mut cases: Vec<&Case> = record.cases.iter().collect();
    cases.sort_by(|a, b| rank(a).cmp(&rank(b)).then(ratio(b).total_cmp(&ratio(a))));
    cases
}

pub(super) fn ladder(record: &Record) -> Vec<Rung<'_>> {
    let rungs = record.comparisons.iter().map(|c| (&c.rung, &c.note));
    let rung = |(name, note)| {
        let on_it = |c: &&Comparison| (&c.rung, &c.note) == (name, note);
        let comparisons = record.comparisons.iter().filter(on_it).collect();
        Rung {
            name,
            note,
            comparisons,
        }
    };
    distinct(rungs).into_iter().map(rung).collect()
}

impl TextTable {
    pub fn of_cases(record: &Record, footnotes: &Footnotes) -> Self {
        match record.gate {
            Some(_) => Self::of_gate(record, footnotes),
            None => Self::of_run(record, footnotes),
        }
    }

    fn of_run(record: &Record, footnotes: &Footnotes) -> Self {
        let row = |case: &Case| {
            vec![
                footnotes.mark(&case.id, &[case]),
                match case.status {
                    CaseStatus::Ok => words::throughput(case),
                    CaseStatus::Failed => "failed".to_owned(),
                },
                words::throughput_interval(case),
                case.queries_per_second
                    .map_or(String::new(), |q| Count(q).to_string()),
                words::nanos(case.latency_ns.map(|l| l.p50)),
                words::nanos(case.latency_ns.map(|l| l.p99)),
            ]
        };
        let mut header = vec!["case", "ops/s", "95% interval", "queries/s", "p50", "p99"];
        let mut rows: Vec<Vec<String>> = record.cases.iter().map(row).collect();
        if rows.iter().all(|row| row[3].is_empty()) {
            header.remove(3);
            rows.iter_mut().for_each(|row| drop(row.remove(3)));
        }
        Self {
            header,
            labels: 1,
            rows,
        }
    }

    fn of_gate(record: &Record, footnotes: &Footnotes) -> Self {
        let row = |case: &Case| {
            let verdict = words::verdict_name(case);
            let ends = words::interval(case.time_ratio, |end| format!("{end:.2}"));
            vec![
                footnotes.mark(&case.id, &[case]),
                words::qualifier(case).map_or(verdict.to_owned(), |q| format!("{verdict} {q}")),
                case.time_ratio
                    .map_or(NONE.to_owned(), |r| format!("{:.3} ({ends})", r.estimate)),
                words::throughput(case),
                p99_with_change(case),
            ]
        };
        Self {
            header: vec!["case", "verdict", "time ratio", "ops/s", "p99"],
            labels: 2,
            rows: worst_first(record).into_iter().map(row).collect(),
        }
    }

    pub fn of_rung(rung: &Rung, footnotes: &Footnotes) -> Self {
        let row = |c: &&Comparison| {
            vec![
                footnotes.mark(&c.work, &c.sides()),
                words::throughput(c.sides()[0]),
                words::throughput(c.sides()[1]),
                c.ratio
                    .map_or("failed".to_owned(), |ratio| words::times(ratio.estimate)),
                words::interval(c.ratio, words::times),
            ]
        };
        Self {
            header: vec![
                "work",
                "Redis ops/s",
                "MySQL ops/s",
                "Redis ÷ MySQL",
                "95% interval",
            ],
            labels: 1,
            rows: rung.comparisons.iter().map(row).collect(),
        }
    }
}

pub(super) fn p99_with_change(case: &Case) -> String {
    let p99 = case.latency_ns.map(|latency| latency.p99);
    let base = case.gate.as_ref().and_then(|gate| gate.base_latency_ns);
    match p99.zip(base.filter(|base| base.p99 > 0)) {
        Some((now, base)) => {
            let percent = ((now as f64 / base.p99 as f64 - 1.0) * 100.0).round() as i64;
            format!("{} ({percent:+}%)", words::nanos(p99))
        }
        None => words::nanos(p99),
    }
}
