//! A row for each case, and what opens under it.

use std::collections::HashSet;
use std::path::Path;

use super::row::{Judged, Row};
use super::scale::Unit;
use super::trends::Trends;
use super::{anchor, case_charts, encode, groups};
use crate::base::error::Result;
use crate::base::units::{Bytes, Count, Nanos};
use crate::model::record::{Axis, Case, Record};
use crate::report::{summary, words};

/// Hands out anchors and links. The newest result of a case gets the short anchor, which therefore
/// stays valid from one rebuild to the next.
pub(super) struct Links<'a> {
    out: &'a Path,
    trends: &'a Trends,
    taken: HashSet<String>,
}

impl<'a> Links<'a> {
    pub fn new(out: &'a Path, trends: &'a Trends) -> Self {
        Self {
            out,
            trends,
            taken: HashSet::new(),
        }
    }

    fn anchor(&mut self, record: &Record, case: &Case) -> String {
        let short = anchor("case", &case.id);
        match self.taken.insert(short.clone()) {
            true => short,
            false => format!("{}-{short}", anchor("run", &record.id)),
        }
    }

    /// Criterion overwrites a case's page, so only the newest run of the case links to it.
    fn criterion(&mut self, case: &Case) -> Option<String> {
        let page = case.criterion_page.as_ref()?;
        let href = format!("../{}", encode(page));
        let is_there = Path::new(page).is_relative() && self.out.join(page).is_file();
        (is_there && self.taken.insert(href.clone())).then_some(href)
    }
}

pub(super) fn rows<'a>(record: &'a Record, links: &mut Links) -> Result<Vec<Row<'a>>> {
    let mut cases: Vec<&Case> = match record.gate {
        Some(_) => summary::worst_first(record),
        None => record.all_cases().collect(),
    };
    let mut seen = HashSet::new();
    cases.retain(|case| seen.insert(&case.id));
    let reach = reach(&cases);
    let row = |case: &'a Case| {
        let anchor = links.anchor(record, case);
        let mut further = vec![("Link to this case", format!("#{anchor}"))];
        further.extend(links.trends.links(&case.id));
        further.extend(links.criterion(case).map(|href| ("Criterion's page", href)));
        Ok(Row {
            case,
            anchor,
            throughput: words::throughput(case),
            interval: words::throughput_interval(case),
            p50: words::nanos(case.latency_ns.map(|latency| latency.p50)),
            p99: summary::p99_with_change(case),
            judged: record.gate.as_ref().map(|_| Judged::of(case, reach)),
            facts: facts(record, case),
            charts: case_charts::of(case)?,
            links: further,
        })
    };
    cases.into_iter().map(row).collect()
}

impl Row<'_> {
    /// What the columns sort by: throughput, p50, p99 and time ratio.
    pub fn keys(&self) -> [String; 4] {
        let case = self.case;
        let keys = [
            case.throughput.map(|throughput| throughput.estimate),
            case.latency_ns.map(|latency| latency.p50 as f64),
            case.latency_ns.map(|latency| latency.p99 as f64),
            case.time_ratio.map(|ratio| ratio.estimate),
        ];
        keys.map(|key| key.map_or(String::new(), |key| format!("{key:.5e}")))
    }
}

/// How far the ratios' track extends to either side, on the log scale. It follows the estimates,
/// and lets a very wide interval run off the end.
fn reach(cases: &[&Case]) -> f64 {
    let thresholds = cases
        .iter()
        .filter_map(|c| Some(c.gate.as_ref()?.threshold.ln_1p() * 3.0));
    let ratios = cases
        .iter()
        .filter_map(|c| Some(c.time_ratio?.estimate.ln().abs() * 1.3));
    thresholds
        .chain(ratios)
        .filter(|reach| reach.is_finite())
        .fold(0.05, f64::max)
}

impl Judged {
    fn of(case: &Case, reach: f64) -> Self {
        let place = |ratio: f64| {
            format!(
                "{:.1}",
                (50.0 + 50.0 * ratio.ln() / reach).clamp(0.0, 100.0)
            )
        };
        let limit = 1.0 + case.gate.as_ref().map_or(0.0, |gate| gate.threshold);
        let ratio = case.time_ratio;
        let ends = ratio.map(|r| format!("{} to {}", words::change(r.low), words::change(r.high)));
        Self {
            verdict: words::verdict_name(case),
            qualifier: words::qualifier(case).unwrap_or_default(),
            change: ratio.map_or(words::NONE.to_owned(), |r| words::change(r.estimate)),
            interval: ends.unwrap_or_default(),
            places: ratio.map(|r| [1.0 / limit, limit, r.low, r.estimate, r.high].map(place)),
        }
    }
}

fn facts(record: &Record, case: &Case) -> Vec<(&'static str, String)> {
    let data = case.store.unit();
    let mut work = vec![
        words::plural(case.clients as usize, "client"),
        format!("depth {}", case.depth),
    ];
    work.extend(
        case.payload
            .map(|bytes| format!("{} payload", Bytes(bytes))),
    );
    work.extend(
        case.keys
            .map(|keys| format!("{} {data}", Unit::Count.label(keys as f64))),
    );
    work.extend(
        case.distribution
            .iter()
            .map(|name| format!("{name} distribution")),
    );
    work.extend(
        case.rate
            .map(|rate| format!("{}/s offered", Count(rate as f64))),
    );
    work.push(format!("{} driver", case.driver));
    let cpu = |nanos: f64| {
        let cores = nanos * case.throughput.map_or(0.0, |t| t.estimate) / 1e9;
        format!(
            "{} an operation, {:.0}% of a core",
            Nanos(nanos),
            cores * 100.0
        )
    };
    let latency = case.latency_ns.map(|l| {
        let [p50, p95, p99, p999, max] =
            [l.p50, l.p95, l.p99, l.p999, l.max].map(|n| Nanos(n as f64));
        format!("p50 {p50}, p95 {p95}, p99 {p99}, p99.9 {p999}, max {max}")
    });
    let (operations, misses, retries) = (Count(case.operations as f64), case.misses, case.retries);
    let server = case
        .server
        .as_ref()
        .and_then(|name| record.servers.get(name));
    let gate = case.gate.as_ref();
    let ran = case.throughput.is_some();
    let facts = [
        ("Work", Some(work.join(", "))),
        (
            "Server",
            server.map(|s| format!("{}; {}", words::server(s), s.durability)),
        ),
        (
            "Operations",
            ran.then(|| format!("{operations} (misses: {misses}, retries: {retries})")),
        ),
        (
            "Queries",
            case.queries_per_second
                .map(|rate| format!("{}/s", Count(rate))),
        ),
        ("Speed-up", speed_up(record, case)),
        ("Latency", latency),
        ("Client CPU", case.client_cpu_ns_per_op.map(cpu)),
        (
            "Server CPU",
            case.server_cpu_ns_per_op
                .map(cpu)
                .or(ran.then(|| "not visible".to_owned())),
        ),
        (
            "Base",
            gate.and_then(|g| g.base_throughput)
                .map(|t| format!("{} ops/s", Count(t.estimate))),
        ),
        ("Threshold", gate.map(|gate| words::percent(gate.threshold))),
    ];
    facts
        .into_iter()
        .filter_map(|(name, fact)| Some((name, fact?)))
        .collect()
}

fn speed_up(record: &Record, case: &Case) -> Option<String> {
    let rest = |case| groups::setting(case, &[Axis::Depth]);
    let mut unbatched = record
        .cases
        .iter()
        .filter(|c| c.depth == 1 && c.group == case.group);
    let base = unbatched.find(|other| case.depth > 1 && rest(other) == rest(case))?;
    let ratio = case.throughput?.estimate / base.throughput?.estimate;
    Some(format!("{} over depth 1", words::times(ratio)))
}
