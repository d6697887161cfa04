//! Which batches are sent in one unbroken run of a workload, and when. All its threads share it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::Sample;
use crate::model::Case;

/// The fewest batches that each client sends in a timed sample. With fewer, a sample would mostly
/// measure clients starting and stopping.
pub(crate) const MIN_ROUNDS: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    /// Operations in a batch.
    pub depth: u32,
    /// Operations per second over all clients. Without it each client sends as soon as it can.
    pub rate: Option<u64>,
}

impl Shape {
    pub fn of(case: &Case) -> Self {
        Self {
            depth: case.depth,
            rate: case.rate,
        }
    }
}

/// When to stop: at whichever limit comes first, but not before each client has had its rounds.
/// With no limit, only a signal stops the run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stop {
    pub operations: Option<u64>,
    pub time: Option<Duration>,
    pub min_rounds: u32,
}

impl Stop {
    pub fn exactly(operations: u64) -> Self {
        Self {
            operations: Some(operations),
            ..Self::default()
        }
    }

    pub fn after_time(time: Duration) -> Self {
        Self {
            time: Some(time),
            ..Self::default()
        }
    }

    /// At least `time`, and at least [`MIN_ROUNDS`] of every client.
    pub fn at_least(time: Duration) -> Self {
        Self {
            operations: None,
            time: Some(time),
            min_rounds: MIN_ROUNDS,
        }
    }

    /// What is left of this after `done`, if anything.
    pub(super) fn after(self, done: &Sample) -> Option<Self> {
        let operations = self
            .operations
            .map(|n| n.saturating_sub(done.tally.operations));
        let time = self.time.map(|time| time.saturating_sub(done.elapsed));
        let rest = Self {
            operations,
            time,
            min_rounds: 0,
        };
        (operations != Some(0) && time != Some(Duration::ZERO)).then_some(rest)
    }
}

/// Permission for a client to send one batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    /// The workload's depth, or less for the last batch of an exact count.
    pub size: u32,
    /// At a fixed rate: the batch is not sent before this time, and its latency counts from it.
    pub due: Option<Instant>,
    /// How many batches its client has sent before.
    pub(super) round: u32,
}

/// Its clock runs from the first ticket to the last reply.
pub(super) struct Schedule {
    shape: Shape,
    stop: Stop,
    /// Operations left before the data needs a reset. Unlike `stop`, nothing overrides it.
    room: u64,
    start: OnceLock<Instant>,
    issued: AtomicU64,
    aborted: AtomicBool,
    /// How far behind its fixed rate the load begins.
    initial_lag: Duration,
    /// How overdue the next batch was when a client first came free for it, and `issued` then.
    lag: Mutex<(Duration, Option<u64>)>,
}

impl Schedule {
    pub fn new(shape: Shape, stop: Stop, room: u64, initial_lag: Duration) -> Self {
        Self {
            shape,
            stop,
            room,
            start: OnceLock::new(),
            issued: AtomicU64::new(0),
            aborted: AtomicBool::new(false),
            initial_lag,
            lag: Mutex::default(),
        }
    }

    #[inline]
    pub fn issue(&self, round: u32, now: Instant) -> Option<Ticket> {
        let start = *self.start.get_or_init(|| now);
        let mut lag = self
            .shape
            .rate
            .map(|_| self.lag.lock().unwrap_or_else(PoisonError::into_inner));
        let due = lag.as_mut().map(|lag| {
            let issued = self.issued.load(Relaxed);
            let due = start + self.offset(issued) - self.initial_lag;
            if lag.1 != Some(issued) {
                **lag = (now - due, Some(issued));
            }
            due
        });
        let stop = if round < self.stop.min_rounds {
            Stop::default()
        } else {
            self.stop
        };
        let sending = due.map_or(now, |due| due.max(now));
        if self.aborted() || stop.time.is_some_and(|time| sending - start >= time) {
            return None;
        }
        let limit = stop.operations.unwrap_or(u64::MAX).min(self.room);
        let size = |issued: u64| limit.saturating_sub(issued).min(self.shape.depth.into());
        let issued = self
            .issued
            .fetch_update(Relaxed, Relaxed, |n| (n < limit).then(|| n + size(n)));
        Some(Ticket {
            size: size(issued.ok()?) as u32,
            due,
            round,
        })
    }

    /// When the operation after the first `issued` is due, from the start of an unbroken schedule.
    fn offset(&self, issued: u64) -> Duration {
        Duration::from_secs_f64(
            self.shape
                .rate
                .map_or(0.0, |rate| issued as f64 / rate as f64),
        )
    }

    #[inline]
    pub fn aborted(&self) -> bool {
        self.aborted.load(Relaxed)
    }

    pub fn abort(&self) {
        self.aborted.store(true, Relaxed);
    }

    /// The time on the clock, once the run has ended with a reply at `end`.
    pub fn elapsed(&self, end: Option<Instant>) -> Duration {
        let worked = self.start.get().zip(end).map(|(start, end)| end - *start);
        // At a fixed rate the last batch owns the gap after it, or short runs would beat the rate.
        let scheduled = self.offset(self.issued.load(Relaxed));
        worked
            .unwrap_or_default()
            .max(scheduled.saturating_sub(self.initial_lag))
    }

    /// The next run starts this far behind, so that a stall is charged to every request that it
    /// delayed even where a sample ends in between.
    pub fn lag(&self) -> Duration {
        self.lag.lock().unwrap_or_else(PoisonError::into_inner).0
    }
}
