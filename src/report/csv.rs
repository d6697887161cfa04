//! A record as CSV: a row for each case, with unrounded figures in base units.

use super::escape::cell;
use crate::model::record::{Case, CaseStatus, Comparison, LatencyKind, Record};

pub(crate) fn csv(record: &Record) -> String {
    let mut bytes = Vec::new();
    write(record, &mut bytes).expect("rows of one length can be written to memory");
    String::from_utf8_lossy(&bytes).into_owned()
}

fn write(record: &Record, bytes: &mut Vec<u8>) -> ::csv::Result<()> {
    let alone = record.cases.iter().map(|case| (case, None));
    let compared = record
        .comparisons
        .iter()
        .flat_map(|c| [(c.sides()[0], Some(c)), (c.sides()[1], Some(c))]);
    let mut writer = ::csv::Writer::from_writer(bytes);
    writer.write_record(COLUMNS.iter().map(|(name, _)| name))?;
    for (case, comparison) in alone.chain(compared) {
        let row = Row {
            record,
            case,
            comparison,
        };
        writer.write_record(
            COLUMNS
                .iter()
                .map(|(_, value)| value(&row).unwrap_or_default()),
        )?;
    }
    Ok(writer.flush()?)
}

struct Row<'a> {
    record: &'a Record,
    case: &'a Case,
    comparison: Option<&'a Comparison>,
}

fn text(value: &str) -> Option<String> {
    Some(cell(value))
}

fn number(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

type Column = (&'static str, fn(&Row) -> Option<String>);

/// Scripts may count columns, so new ones go at the end.
#[rustfmt::skip]
const COLUMNS: &[Column] = &[
    ("id", |r| text(&r.case.id)),
    ("status", |r| text(match r.case.status {
        CaseStatus::Ok => "ok",
        CaseStatus::Failed => "failed",
    })),
    ("store", |r| text(r.case.store.name())),
    ("op", |r| text(&r.case.op)),
    ("driver", |r| text(&r.case.driver)),
    ("depth", |r| number(r.case.depth)),
    ("payload", |r| number(r.case.payload?)),
    ("clients", |r| number(r.case.clients)),
    ("rate", |r| number(r.case.rate?)),
    ("operations", |r| number(r.case.operations)),
    ("errors", |r| number(r.case.errors)),
    ("misses", |r| number(r.case.misses)),
    ("throughput", |r| number(r.case.throughput?.estimate)),
    ("throughput_low", |r| number(r.case.throughput?.low)),
    ("throughput_high", |r| number(r.case.throughput?.high)),
    ("queries_per_second", |r| number(r.case.queries_per_second?)),
    ("latency_kind", |r| text(match r.case.latency_kind {
        LatencyKind::ClosedLoop => "closed_loop",
        LatencyKind::OpenLoop => "open_loop",
    })),
    ("p50_ns", |r| number(r.case.latency_ns?.p50)),
    ("p95_ns", |r| number(r.case.latency_ns?.p95)),
    ("p99_ns", |r| number(r.case.latency_ns?.p99)),
    ("p999_ns", |r| number(r.case.latency_ns?.p999)),
    ("max_ns", |r| number(r.case.latency_ns?.max)),
    ("client_cpu_ns_per_op", |r| number(r.case.client_cpu_ns_per_op?)),
    ("server_cpu_ns_per_op", |r| number(r.case.server_cpu_ns_per_op?)),
    ("verdict", |r| text(r.case.verdict?.name())),
    ("accepted", |r| number(r.case.gate.as_ref()?.accepted)),
    ("time_ratio", |r| number(r.case.time_ratio?.estimate)),
    ("time_ratio_low", |r| number(r.case.time_ratio?.low)),
    ("time_ratio_high", |r| number(r.case.time_ratio?.high)),
    ("comparison", |r| text(&r.comparison?.id)),
    ("redis_over_mysql", |r| number(r.comparison?.ratio?.estimate)),
    ("redis_over_mysql_low", |r| number(r.comparison?.ratio?.low)),
    ("redis_over_mysql_high", |r| number(r.comparison?.ratio?.high)),
    ("server", |r| {
        let server = r.record.servers.get(r.case.server.as_ref()?)?;
        text(&format!("{} {}", server.product, server.version))
    }),
    ("run", |r| text(&r.record.id)),
    ("started_at", |r| number(r.record.started_at)),
    ("commit", |r| text(&r.record.git.as_ref()?.commit)),
    ("branch", |r| text(r.record.git.as_ref()?.branch.as_ref()?)),
    ("warnings", |r| text(&r.case.warnings.join("; "))),
    ("error", |r| text(r.case.error.as_ref()?)),
];
