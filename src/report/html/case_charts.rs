//! The charts of one case: its latency, its samples, and in a gate its blocks.

use super::plot::{Chart, Legend, Rule, Series, exact, heights};
use super::scale::{Scale, Unit};
use crate::base::error::Result;
use crate::model::record::{Case, LatencyKind, Point};

/// Longer courses are merged into this many points.
const MOST_SAMPLES: usize = 200;

pub(super) fn of(case: &Case) -> Result<Vec<Chart>> {
    Ok([latency(case)?, course(case)?, blocks(case)?]
        .into_iter()
        .flatten()
        .collect())
}

/// The x axis counts nines, which gives the tail as much room as the body.
fn latency(case: &Case) -> Result<Option<Chart>> {
    let Some(known) = case.latency_ns else {
        return Ok(None);
    };
    let nines = |quantile: f64| -(1.0 - quantile).log10();
    let total: f64 = case.histogram.iter().map(|bucket| bucket.1 as f64).sum();
    let from_histogram = |quantile: f64| {
        let mut below = 0.0;
        let bucket = case.histogram.iter().find(|bucket| {
            below += bucket.1 as f64;
            below >= quantile * total
        })?;
        Some((quantile, bucket.0))
    };
    let recorded = [
        (0.5, known.p50),
        (0.95, known.p95),
        (0.99, known.p99),
        (0.999, known.p999),
    ];
    let between = [0.0, 0.75, 0.9, 0.98, 0.995, 0.998]
        .into_iter()
        .filter_map(from_histogram);
    // A bucket's upper bound may lie just above the next exact percentile.
    let cap = |q: f64| recorded.iter().find(|r| r.0 > q).map_or(u64::MAX, |r| r.1);
    let mut points: Vec<_> = between
        .map(|(q, nanos)| (q, nanos.min(cap(q))))
        .chain(recorded)
        .collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let line = |name: &str, points: &[(f64, u64)]| Series {
        legend: Legend {
            name: name.to_owned(),
            ..Legend::default()
        },
        points: points
            .iter()
            .map(|&(q, nanos)| (nines(q), exact(nanos as f64)))
            .collect(),
    };
    let series = match case.gate.as_ref().and_then(|gate| gate.base_latency_ns) {
        Some(b) => {
            let base = [(0.5, b.p50), (0.95, b.p95), (0.99, b.p99), (0.999, b.p999)];
            vec![line("candidate", &points), line("base", &base)]
        }
        None => vec![line("", &points)],
    };
    let ticks = [
        (0.0, "min"),
        (0.5, "p50"),
        (0.9, "p90"),
        (0.99, "p99"),
        (0.999, "p99.9"),
    ];
    let x = Scale::marked(
        "percentile",
        false,
        ticks.map(|(q, p)| (nines(q), p.to_owned())).into(),
    );
    let y = Scale::log("latency (log)", Unit::Nanos, heights(&series));
    let title = match case.latency_kind {
        LatencyKind::ClosedLoop if case.depth > 1 => "Latency of a batch",
        LatencyKind::ClosedLoop => "Latency of an operation",
        LatencyKind::OpenLoop => "Latency from when a request was due",
    };
    Chart::new(title, x, y, series, &[]).map(Some)
}

fn course(case: &Case) -> Result<Option<Chart>> {
    if case.samples.len() < 2 {
        return Ok(None);
    }
    let mut clock = 0.0;
    let point = |samples: &[Point]| {
        let nanos: f64 = samples.iter().map(|sample| sample.elapsed_ns as f64).sum();
        let operations: f64 = samples.iter().map(|sample| sample.operations as f64).sum();
        clock += nanos;
        (clock, exact(operations / nanos.max(1.0) * 1e9))
    };
    let points = case
        .samples
        .chunks(case.samples.len().div_ceil(MOST_SAMPLES))
        .map(point)
        .collect();
    let series = vec![Series {
        legend: Legend::default(),
        points,
    }];
    let x = Scale::linear("time measured", Unit::Nanos, [0.0, clock]);
    let y = Scale::linear(
        "ops/s",
        Unit::Count,
        heights(&series).into_iter().chain([0.0]),
    );
    let mean = case
        .throughput
        .map(|throughput| Rule::Level(throughput.estimate));
    Chart::new("Samples over time", x, y, series, mean.as_slice()).map(Some)
}

fn blocks(case: &Case) -> Result<Option<Chart>> {
    let Some(gate) = case
        .gate
        .as_ref()
        .filter(|gate| !gate.block_ratios.is_empty())
    else {
        return Ok(None);
    };
    let points: Vec<_> = (1..)
        .map(f64::from)
        .zip(gate.block_ratios.iter().map(|r| exact(*r)))
        .collect();
    let ticks = points
        .iter()
        .map(|point| (point.0, point.0.to_string()))
        .collect();
    let series = vec![Series {
        legend: Legend::default(),
        points,
    }];
    let limit = 1.0 + gate.threshold;
    let x = Scale::marked("pair of fresh servers", false, ticks);
    let y = Scale::linear(
        "time per operation",
        Unit::Change,
        heights(&series).into_iter().chain([1.0, limit]),
    );
    Chart::new(
        "Each block, against the threshold",
        x,
        y,
        series,
        &[Rule::Level(limit)],
    )
    .map(Some)
}
