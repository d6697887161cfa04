//! The first screen: what ran on what, the headline figures, the ladder, and what went wrong.

use super::row::Row;
use crate::model::Store;
use crate::model::record::{Case, CaseStatus, Comparison, Record};
use crate::report::{summary, words};

pub(super) struct Overview {
    pub headline: String,
    pub facts: Vec<(&'static str, String)>,
    pub alerts: Vec<Alert>,
    pub tiles: Vec<Tile>,
    pub ladder: Vec<Rung>,
    pub notes: Vec<&'static str>,
}

pub(super) struct Alert {
    /// `regressed`, `accepted`, `outweighed`, `failed` or `warning`.
    pub kind: &'static str,
    /// The id and the anchor of the case that it is about.
    pub case: Option<(String, String)>,
    pub text: String,
    /// Figures to go under the text.
    pub sizes: Option<String>,
}

pub(super) struct Tile {
    pub label: String,
    pub figure: String,
    pub unit: &'static str,
    pub id: String,
    pub anchor: String,
    pub p99: String,
}

pub(super) struct Rung {
    pub name: String,
    pub note: String,
    pub steps: Vec<Step>,
}

pub(super) struct Step {
    pub work: String,
    pub ratio: String,
    pub interval: String,
    pub sides: String,
    /// Percentages of the track's width: the bar's two ends, then the interval's.
    pub places: Option<[String; 4]>,
}

impl Overview {
    /// Beyond the regressions, alerts after this many are folded away.
    pub const OPEN_ALERTS: usize = 4;

    pub fn of(record: &Record, rows: &[Row]) -> Self {
        Self {
            headline: summary::headline(record),
            facts: summary::facts(record),
            alerts: alerts(record, rows),
            tiles: if record.gate.is_some() {
                Vec::new()
            } else {
                tiles(record, rows)
            },
            ladder: ladder(record),
            notes: summary::notes(record),
        }
    }

    pub fn open_alerts(&self) -> &[Alert] {
        let regressions = self.alerts.iter().filter(|it| it.kind == "regressed");
        &self.alerts[..self
            .alerts
            .len()
            .min(regressions.count() + Self::OPEN_ALERTS)]
    }

    pub fn folded_alerts(&self) -> &[Alert] {
        &self.alerts[self.open_alerts().len()..]
    }
}

fn alerts(record: &Record, rows: &[Row]) -> Vec<Alert> {
    let about = |row: &Row, kind, text| {
        let case = Some((row.case.id.clone(), row.anchor.clone()));
        Alert {
            kind,
            case,
            text,
            sizes: None,
        }
    };
    let mut alerts = Vec::new();
    for row in rows {
        if row.case.status == CaseStatus::Failed {
            alerts.push(about(
                row,
                "failed",
                row.case.error.clone().unwrap_or_default(),
            ));
        } else if let Some(finding) = &row.finding {
            alerts.push(Alert {
                sizes: finding.sizes.clone(),
                ..about(row, finding.kind, finding.sentences.join("; "))
            });
        }
    }
    let general = |text| Alert {
        kind: "warning",
        case: None,
        text,
        sizes: None,
    };
    let of_cases = rows.iter().flat_map(|row| {
        let warnings = row.case.warnings.iter();
        warnings.map(move |text| about(row, "warning", text.clone()))
    });
    let (urgent, others): (Vec<_>, Vec<_>) =
        of_cases.partition(|it| summary::is_about_results(&it.text));
    alerts.extend(urgent);
    alerts.extend(summary::warnings(record).into_iter().map(general));
    alerts.extend(others);
    alerts
}

/// The fastest case of each sort. One that reads or writes data beats a bare round trip.
fn tiles(record: &Record, rows: &[Row]) -> Vec<Tile> {
    let sort_of = |case: &Case| {
        let statements = case.queries_per_second.zip(case.throughput);
        match case.depth {
            2.. => "batched",
            _ if statements.is_some_and(|(queries, t)| queries > 2.5 * t.estimate) => "transaction",
            _ => "at depth 1",
        }
    };
    let values = record.sweeps.iter().flat_map(|it| &it.values);
    let is_asked = |case: &Case| values.clone().any(|it| it.case.id == case.id);
    let tile = |store: Store, sort: &str| {
        let fits = |case: &Case| {
            let is_ordinary = case.search.is_none() && case.cache.is_none() && !is_asked(case);
            is_ordinary && case.store == store && sort_of(case) == sort
        };
        let merit = |row: &&Row| {
            Some((
                row.case.keys.is_some(),
                row.case.throughput?.estimate as u64,
            ))
        };
        let row = rows
            .iter()
            .filter(|row| fits(row.case) && merit(row).is_some())
            .max_by_key(merit)?;
        let server = row
            .case
            .server
            .as_ref()
            .and_then(|name| record.servers.get(name));
        let product = server.map_or(store.title(), |server| &server.product);
        Some(Tile {
            label: format!("{product}, fastest {sort}"),
            figure: row.throughput.clone(),
            unit: if sort == "transaction" {
                "tx/s"
            } else {
                "ops/s"
            },
            id: row.case.id.clone(),
            anchor: row.anchor.clone(),
            p99: row.p99.clone(),
        })
    };
    let sorts = |store| ["at depth 1", "batched", "transaction"].map(|sort| tile(store, sort));
    Store::ALL.into_iter().flat_map(sorts).flatten().collect()
}

/// Bars start at a ratio of 1, on one log scale for all rungs.
fn ladder(record: &Record) -> Vec<Rung> {
    let ratios = record
        .comparisons
        .iter()
        .filter_map(|comparison| comparison.ratio);
    let logs = ratios
        .map(|ratio| ratio.estimate.ln())
        .filter(|log| log.is_finite());
    let (low, high) = logs.fold((0.0, 1.0), |(low, high), log| (log.min(low), log.max(high)));
    let place = |ratio: f64| {
        let share = (ratio.ln() - low) / (high - low) / 1.05;
        format!("{:.1}", (share * 100.0).clamp(0.0, 100.0))
    };
    let step = |c: &&Comparison| Step {
        work: c.work.clone(),
        ratio: c
            .ratio
            .map_or("failed".to_owned(), |ratio| words::times(ratio.estimate)),
        interval: words::interval(c.ratio, words::times),
        sides: format!(
            "{} ÷ {}",
            words::throughput(c.sides()[0]),
            words::throughput(c.sides()[1])
        ),
        places: c
            .ratio
            .map(|r| [r.estimate.min(1.0), r.estimate.max(1.0), r.low, r.high].map(place)),
    };
    let rung = |rung: summary::Rung| Rung {
        name: rung.name.to_owned(),
        note: rung.note.to_owned(),
        steps: rung.comparisons.iter().map(step).collect(),
    };
    summary::ladder(record).into_iter().map(rung).collect()
}
