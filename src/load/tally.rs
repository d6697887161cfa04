//! What was done, and how long it took.

use std::ops::AddAssign;
use std::time::Duration;

use hdrhistogram::Histogram;

/// What one batch did, apart from its operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Outcome {
    /// Operations with a nil or empty reply, where that is counted rather than an error.
    pub misses: u64,
    /// Transactions that were rolled back and started again.
    pub retries: u64,
    /// SQL statements, classed as sysbench does: a write that changed no row is "other".
    pub reads: u64,
    pub writes: u64,
    pub others: u64,
}

impl Outcome {
    pub fn queries(&self) -> u64 {
        self.reads + self.writes + self.others
    }
}

impl AddAssign for Outcome {
    fn add_assign(&mut self, other: Self) {
        self.misses += other.misses;
        self.retries += other.retries;
        self.reads += other.reads;
        self.writes += other.writes;
        self.others += other.others;
    }
}

/// Latencies in nanoseconds. Percentiles are good to three digits; the extremes and sum are exact.
#[derive(Clone, Debug)]
pub(crate) struct Latencies {
    histogram: Histogram<u64>,
    min: u64,
    max: u64,
    sum: u128,
}

impl Default for Latencies {
    fn default() -> Self {
        Self {
            histogram: Histogram::new(3).expect("three digits are within the crate's range"),
            min: u64::MAX,
            max: 0,
            sum: 0,
        }
    }
}

impl Latencies {
    #[inline]
    pub fn record(&mut self, nanos: u64, count: u64) {
        // Only a value of centuries can be refused: the histogram grows as needed.
        let _ = self.histogram.record_n(nanos, count);
        self.min = self.min.min(nanos);
        self.max = self.max.max(nanos);
        self.sum += u128::from(nanos) * u128::from(count);
    }

    fn merge(&mut self, other: &Self) {
        let _ = self.histogram.add(&other.histogram);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.sum += other.sum;
    }

    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    pub fn min(&self) -> u64 {
        self.min.min(self.max)
    }

    pub fn max(&self) -> u64 {
        self.max
    }

    pub fn sum(&self) -> f64 {
        self.sum as f64
    }

    pub fn mean(&self) -> f64 {
        self.sum() / self.count().max(1) as f64
    }

    /// Never outside the smallest and largest value seen. `quantile` is from 0 to 1.
    pub fn quantile(&self, quantile: f64) -> u64 {
        let value = self.histogram.value_at_quantile(quantile);
        value.clamp(self.min(), self.max)
    }

    /// Each occupied bucket's upper bound and count, in rising order.
    pub fn buckets(&self) -> impl Iterator<Item = (u64, u64)> {
        let buckets = self.histogram.iter_recorded();
        buckets.map(|b| (b.value_iterated_to().min(self.max), b.count_at_value()))
    }
}

/// One client's part of a tally.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Share {
    pub operations: u64,
    /// The sum of its batches' latencies.
    pub busy: Duration,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub operations: u64,
    pub outcome: Outcome,
    /// Each operation counts once, with the latency of its whole batch.
    pub latencies: Latencies,
    /// By client number; clients at the end that did nothing are left out.
    pub shares: Vec<Share>,
}

impl Tally {
    #[inline]
    pub(super) fn record(&mut self, client: u32, size: u32, latency: Duration, outcome: Outcome) {
        let operations = u64::from(size);
        self.operations += operations;
        self.outcome += outcome;
        self.latencies.record(latency.as_nanos() as u64, operations);
        let busy = latency;
        self.credit(client as usize, Share { operations, busy });
    }

    #[inline]
    fn credit(&mut self, client: usize, share: Share) {
        if self.shares.len() <= client {
            self.shares.resize(client + 1, Share::default());
        }
        self.shares[client].operations += share.operations;
        self.shares[client].busy += share.busy;
    }

    pub fn merge(&mut self, other: &Self) {
        self.operations += other.operations;
        self.outcome += other.outcome;
        self.latencies.merge(&other.latencies);
        for (client, share) in other.shares.iter().enumerate() {
            self.credit(client, *share);
        }
    }
}

/// The result of one call to run a workload, or the sum of several. Resets are not in it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub tally: Tally,
    pub elapsed: Duration,
    pub client_cpu: Duration,
    /// `None` where the server's process cannot be seen.
    pub server_cpu: Option<Duration>,
}

impl Sample {
    pub fn merge(&mut self, other: &Self) {
        self.tally.merge(&other.tally);
        self.elapsed += other.elapsed;
        self.client_cpu += other.client_cpu;
        if let Some(cpu) = other.server_cpu {
            *self.server_cpu.get_or_insert_default() += cpu;
        }
    }

    /// Operations per second.
    pub fn throughput(&self) -> f64 {
        self.tally.operations as f64 / self.elapsed.as_secs_f64().max(f64::MIN_POSITIVE)
    }
}
