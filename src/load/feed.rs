//! Hands out batches to the clients and collects what they did.
//!
//! All of it sits behind one lock, taken once a batch for a few dozen nanoseconds. That keeps counts
//! exact and lets the totals be read at any moment.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Outcome, Shape, Stop, Tally};

/// Leave to send one batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    /// The workload's depth, or less for the last batch of an exact count.
    pub size: u32,
    /// At a fixed rate: the batch is not sent before this time, and its latency counts from it.
    pub due: Option<Instant>,
}

pub(crate) struct Feed {
    shape: Shape,
    aborted: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    leg: Leg,
    tally: Tally,
    /// How overdue the next batch was when a client first came free for it. The next leg starts as
    /// far behind, so that a stall is charged to every request that it delayed even where a sample
    /// ends in between.
    lag: Duration,
}

/// An unbroken stretch of load. Its clock runs from the first ticket to the last reply.
#[derive(Default)]
struct Leg {
    stop: Stop,
    /// Operations left before the data needs a reset. Unlike `stop`, nothing overrides it.
    room: u64,
    issued: u64,
    rounds: Vec<u32>,
    initial_lag: Duration,
    /// The value of `issued` when the lag was last taken.
    lag_noted_at: Option<u64>,
    start: Option<Instant>,
    end: Option<Instant>,
}

impl Feed {
    pub(super) fn new(shape: Shape) -> Self {
        Self {
            shape,
            aborted: AtomicBool::new(false),
            state: Mutex::default(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first batch of this leg for `client`, or `None` when there is no more to send.
    pub fn first(&self, client: u32) -> Option<Ticket> {
        self.issue(&mut self.lock(), client, Instant::now())
    }

    /// Records a finished batch that was written at `sent`, and gives `client` its next one.
    #[inline]
    pub fn next(
        &self,
        client: u32,
        done: Ticket,
        sent: Instant,
        outcome: Outcome,
    ) -> Option<Ticket> {
        let now = Instant::now();
        let latency = now - done.due.unwrap_or(sent);
        let mut state = self.lock();
        state.tally.record(client, done.size, latency, outcome);
        state.leg.end = state.leg.end.max(Some(now));
        self.issue(&mut state, client, now)
    }

    #[inline]
    fn issue(&self, state: &mut State, client: u32, now: Instant) -> Option<Ticket> {
        let leg = &mut state.leg;
        let start = *leg.start.get_or_insert(now);
        let due = self.schedule(leg.issued).map(|offset| {
            let on_time = start + offset;
            on_time.checked_sub(leg.initial_lag).unwrap_or(on_time)
        });
        if let Some(due) = due
            && leg.lag_noted_at.replace(leg.issued) != Some(leg.issued)
        {
            state.lag = now - due;
        }
        let mut size = u64::from(self.shape.depth).min(leg.room - leg.issued);
        if leg.rounds[client as usize] >= leg.stop.min_rounds {
            let sending = due.map_or(now, |due| due.max(now));
            if leg.stop.time.is_some_and(|time| sending - start >= time) {
                return None;
            }
            if let Some(operations) = leg.stop.operations {
                size = size.min(operations.saturating_sub(leg.issued));
            }
        }
        if size == 0 || self.aborted() {
            return None;
        }
        leg.issued += size;
        let rounds = &mut leg.rounds[client as usize];
        *rounds = rounds.saturating_add(1);
        let size = size as u32;
        Some(Ticket { size, due })
    }

    /// When the operation after the first `issued` is due, from the start of an unbroken schedule.
    #[inline]
    fn schedule(&self, issued: u64) -> Option<Duration> {
        let rate = self.shape.rate?;
        Some(Duration::from_secs_f64(issued as f64 / rate as f64))
    }

    /// Whether a client failed or the run was cancelled. A driver that waits checks this.
    #[inline]
    pub fn aborted(&self) -> bool {
        self.aborted.load(Ordering::Relaxed)
    }

    pub(super) fn abort(&self) {
        self.aborted.store(true, Ordering::Relaxed);
    }

    pub(super) fn begin(&self, stop: Stop, room: u64) {
        let mut state = self.lock();
        state.leg = Leg {
            stop,
            room,
            rounds: vec![0; self.shape.clients as usize],
            initial_lag: state.lag,
            ..Leg::default()
        };
    }

    /// The length of the leg that just ended.
    pub(super) fn elapsed(&self) -> Duration {
        let state = self.lock();
        let leg = &state.leg;
        let worked = leg.start.zip(leg.end).map(|(start, end)| end - start);
        // At a fixed rate the last batch owns the gap after it, or short legs would beat the rate.
        let scheduled = self.schedule(leg.issued).unwrap_or_default();
        worked
            .unwrap_or_default()
            .max(scheduled.saturating_sub(leg.initial_lag))
    }

    /// What was done since the last call.
    pub(super) fn take_tally(&self) -> Tally {
        let fresh = Tally::default();
        std::mem::replace(&mut self.lock().tally, fresh)
    }

    pub(super) fn forget_lag(&self) {
        self.lock().lag = Duration::ZERO;
    }
}
