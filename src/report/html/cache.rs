//! The chart of a cache.

use super::plot::{self, Chart, Legend, Rule, Series};
use super::scale::{Scale, Unit};
use crate::base::error::Result;
use crate::model::record::cache::CachePoint;
use crate::model::record::{Estimate, Record};

/// `None` if the question `id` is not about a cache, or has nothing to draw.
pub(super) fn chart(record: &Record, id: &str) -> Result<Option<Chart>> {
    let Some(cache) = record.caches.iter().find(|it| it.id == id) else {
        return Ok(None);
    };
    let points = cache.by_hit_rate();
    let line = |name, figure: fn(&CachePoint) -> Option<Estimate>| Series {
        legend: Legend::named(name),
        points: Vec::from_iter(
            points
                .iter()
                .filter_map(|(rate, it)| Some((rate * 100.0, figure(it)?))),
        ),
    };
    let mut series = vec![
        line("speed", |it| it.speed_up),
        line("MySQL's CPU time for an operation", |it| {
            it.database_cpu_ratio
        }),
    ];
    series.retain(|it| !it.points.is_empty());
    let (title, unit, rules) = match series.is_empty() {
        false => (
            "With the cache, against MySQL alone",
            "× MySQL alone",
            vec![Rule::Level(1.0)],
        ),
        true => {
            series.push(line("", |it| it.case.throughput));
            ("Throughput by hit rate", "ops/s", Vec::new())
        }
    };
    if series[0].points.is_empty() {
        return Ok(None);
    }
    let ticks = (0..=100)
        .step_by(20)
        .map(|it| (f64::from(it), format!("{it}%")));
    let x = Scale::marked("hit rate", false, ticks.collect());
    let heights = plot::heights(&series).into_iter().chain([0.0, 1.1]);
    Chart::new(
        title,
        x,
        Scale::linear(unit, Unit::Count, heights),
        series,
        &rules,
    )
    .map(Some)
}
