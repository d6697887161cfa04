//! The stored form of one case's result.

use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::model::Store;

/// One case. In a gate's record the figures are the candidate's, and `gate` holds the base's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Case {
    /// `group/function/value`, or `group/function` in a group that sweeps nothing.
    pub id: String,
    /// Equal for two cases exactly when they ask for the same work.
    pub identity: String,
    pub group: String,
    /// The operation, then `,name=value` for each list but the swept one.
    pub function: String,
    /// The axis whose value ends the id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Axis>,
    /// A key of `servers`; null if the server never came up.
    pub server: Option<String>,
    pub status: CaseStatus,
    /// Why the case failed, in the server's words where it had any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub latency_kind: LatencyKind,
    pub store: Store,
    pub op: String,
    /// `wire` or `redis-rs` for Redis, `prepared` or `text` for MySQL, `rust` for a closure.
    pub driver: String,
    /// Operations per round trip.
    pub depth: u32,
    /// Bytes in a value; null for an operation that has none.
    pub payload: Option<u64>,
    pub clients: u32,
    /// The operations per second that were offered, in a case with a fixed rate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate: Option<u64>,
    /// The number of keys, or of rows in each table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keys: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub distribution: Option<String>,
    /// Checked operations, without the warm-up. A transaction or a script counts as one.
    pub operations: u64,
    /// Errors that ended the case.
    pub errors: u64,
    /// Operations with a nil or empty reply that was allowed. They are part of `operations`.
    pub misses: u64,
    /// Transactions rolled back and started again, as after a deadlock. Not part of `operations`.
    pub retries: u64,
    /// All operations over all the time that they took, with a 95% interval. Null if none ran.
    pub throughput: Option<Estimate>,
    /// SQL statements per second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queries_per_second: Option<f64>,
    pub latency_ns: Option<Percentiles>,
    pub client_cpu_ns_per_op: Option<f64>,
    /// Null where the server's process cannot be seen.
    pub server_cpu_ns_per_op: Option<f64>,
    /// The number of threads that the clients ran on.
    pub client_threads: u32,
    /// The seed of the clients' keys and bytes: one for a run, and one a block in a gate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seeds: Vec<u64>,
    /// The cores that were used with each seed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cores: Vec<Cores>,
    /// In the order in which they were taken.
    pub samples: Vec<Point>,
    /// Pairs of a bucket's upper bound in nanoseconds and its count, rising, at most 3.2% wide.
    pub histogram: Vec<(u64, u64)>,
    pub warnings: Vec<String>,
    /// A shell command that runs this case again.
    pub rerun: String,
    /// Where Criterion's page for this case is, from the output folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub criterion_page: Option<String>,
    /// In a gate's record; absent if the case failed on either side.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The candidate's time per operation over the base's: 1.10 is 10% slower.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_ratio: Option<Estimate>,
    /// What the verdict rests on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<super::Evidence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum CaseStatus {
    Ok,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum LatencyKind {
    /// From writing a batch to its last reply. A client that waits sends nothing.
    ClosedLoop,
    /// From when a batch was due at the fixed rate to its last reply.
    OpenLoop,
}

/// Something that a group can sweep, in the order in which one is chosen for the id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Axis {
    Depth,
    Payload,
    Clients,
    Rate,
}

impl Axis {
    pub const ALL: [Self; 4] = [Self::Depth, Self::Payload, Self::Clients, Self::Rate];

    pub fn name(self) -> &'static str {
        match self {
            Self::Depth => "depth",
            Self::Payload => "payload",
            Self::Clients => "clients",
            Self::Rate => "rate",
        }
    }
}

/// A figure with its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Estimate {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Percentiles {
    pub p50: u64,
    pub p95: u64,
    pub p99: u64,
    pub p999: u64,
    pub max: u64,
}

/// Logical cores, by the system's numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Cores {
    /// Those that the client threads could run on; empty where the system does not say.
    pub clients: Vec<usize>,
    /// The one that the server was pinned to; null if it was free to move.
    pub server: Option<usize>,
}

/// One sample: the operations really done and the time on the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Point {
    pub operations: u64,
    pub elapsed_ns: u64,
}
