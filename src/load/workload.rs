//! A case that is connected and ready, and can be run again and again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::{CpuClock, Driver, Feed, NoUpkeep, Sample, Tally, Upkeep, cpu};
use crate::error::{Context, Error, Result, panic_text};
use crate::{cancel, machine};

/// The fewest batches that each client sends in a timed sample. With fewer, a sample would mostly
/// measure clients starting and stopping.
pub(crate) const MIN_ROUNDS: u32 = 4;

/// How long clients get to finish the batch in hand before they are left behind.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub clients: u32,
    /// Operations in a batch.
    pub depth: u32,
    /// Operations per second over all clients. Without it each client sends as soon as it can.
    pub rate: Option<u64>,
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

    /// At least `time`, and at least [`MIN_ROUNDS`] of every client.
    pub fn slice(time: Duration) -> Self {
        Self {
            operations: None,
            time: Some(time),
            min_rounds: MIN_ROUNDS,
        }
    }

    /// What is left of this after `done`, if anything.
    fn after(self, done: &Sample) -> Option<Self> {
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

/// Owns the client threads, which keep their connections from one sample to the next.
pub(crate) struct Workload {
    feed: Arc<Feed>,
    /// Starts a thread's leg, on the core that it is sent.
    starts: Vec<Sender<Option<usize>>>,
    cores: Vec<usize>,
    /// Each thread's CPU time for a leg, or why it failed.
    ends: Receiver<Result<Duration>>,
    threads: usize,
    upkeep: Option<Box<dyn Upkeep>>,
    since_reset: u64,
    server_cpu: Option<CpuClock>,
}

/// A caller that wants running totals: how often, and what to call with each interval's tally.
struct Watch<'a> {
    every: Duration,
    next: Instant,
    call: &'a mut dyn FnMut(&Tally),
    interval: Tally,
}

impl Workload {
    pub fn new(
        shape: Shape,
        drivers: Vec<Box<dyn Driver>>,
        upkeep: Box<dyn Upkeep>,
    ) -> Result<Self> {
        let (end, ends) = mpsc::channel();
        let mut workload = Self {
            feed: Arc::new(Feed::new(shape)),
            starts: Vec::new(),
            cores: Vec::new(),
            ends,
            threads: drivers.len(),
            upkeep: Some(upkeep),
            since_reset: 0,
            server_cpu: None,
        };
        for driver in drivers {
            let (start, starts) = mpsc::channel();
            let (feed, end) = (Arc::clone(&workload.feed), end.clone());
            std::thread::Builder::new()
                .name("client".into())
                .spawn(move || serve(driver, &feed, &starts, &end))
                .context("starting a client thread")?;
            workload.starts.push(start);
        }
        Ok(workload)
    }

    pub fn watch_server_cpu(&mut self, clock: Option<CpuClock>) {
        self.server_cpu = clock;
    }

    /// Deals `cores` out to the client threads, which then stay on them.
    pub fn hold_on(&mut self, cores: Vec<usize>) {
        self.cores = cores;
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// At a fixed rate, starts the schedule afresh, so that a warm-up's backlog is not measured.
    pub fn forget_backlog(&mut self) {
        self.feed.forget_lag();
    }

    /// After an error the workload cannot be run again.
    pub fn run(&mut self, stop: Stop) -> Result<Sample> {
        self.run_watched(stop, Duration::from_secs(3600), &mut |_| ())
    }

    /// Like [`Self::run`], and hands `watch` what was done in each whole interval of `every`.
    pub fn run_watched(
        &mut self,
        stop: Stop,
        every: Duration,
        watch: &mut dyn FnMut(&Tally),
    ) -> Result<Sample> {
        let mut watch = Watch {
            every,
            next: Instant::now() + every,
            call: watch,
            interval: Tally::default(),
        };
        let mut sample = Sample::default();
        let mut rest = Some(stop);
        while let Some(leg) = rest {
            cancel::check()?;
            if self.feed.aborted() {
                return Err(Error::failed("the case has already failed"));
            }
            let room = self.make_room()?;
            let done = self.leg(leg, room, &mut watch)?;
            self.since_reset += done.tally.operations;
            sample.merge(&done);
            // Only a leg that ran out of room is followed by another.
            rest = stop
                .after(&sample)
                .filter(|_| done.tally.operations == room);
        }
        Ok(sample)
    }

    /// Resets the data once half of its capacity is used, and says how many operations fit now.
    fn make_room(&mut self) -> Result<u64> {
        let Some((capacity, upkeep)) = self.upkeep.as_mut().and_then(|u| Some((u.capacity()?, u)))
        else {
            return Ok(u64::MAX);
        };
        if self.since_reset > capacity / 2 {
            upkeep.reset().map_err(|e| e.during("resetting the data"))?;
            self.since_reset = 0;
        }
        Ok(capacity - self.since_reset)
    }

    fn leg(&mut self, stop: Stop, room: u64, watch: &mut Watch<'_>) -> Result<Sample> {
        let mut sample = Sample::default();
        let cpu_before = self.server_cpu.and_then(CpuClock::read);
        self.feed.begin(stop, room);
        let mut cores = self.cores.iter().copied().cycle();
        for start in &self.starts {
            start
                .send(cores.next())
                .context("a client thread has gone")?;
        }
        let mut running = self.threads;
        while running > 0 {
            let wait = watch.next.saturating_duration_since(Instant::now());
            let step = match self.ends.recv_timeout(wait.min(cancel::POLL)) {
                Ok(cpu) => cpu.map(|cpu| {
                    sample.client_cpu += cpu;
                    running -= 1;
                }),
                Err(RecvTimeoutError::Timeout) => cancel::check(),
                Err(RecvTimeoutError::Disconnected) => Err(Error::failed("the clients have gone")),
            };
            step.inspect_err(|_| self.feed.abort())?;
            if Instant::now() >= watch.next {
                self.collect(&mut sample, watch);
                (watch.call)(&std::mem::take(&mut watch.interval));
                watch.next += watch.every;
            }
        }
        let cpu_after = self.server_cpu.and_then(CpuClock::read);
        sample.server_cpu = cpu_before.zip(cpu_after).map(|(a, b)| b.saturating_sub(a));
        sample.elapsed = self.feed.elapsed();
        self.collect(&mut sample, watch);
        Ok(sample)
    }

    fn collect(&self, sample: &mut Sample, watch: &mut Watch<'_>) {
        let tally = self.feed.take_tally();
        sample.tally.merge(&tally);
        watch.interval.merge(&tally);
    }

    /// Disconnects the clients and removes the case's data. Dropping does the same, silently.
    pub fn close(mut self) -> Result<()> {
        self.shut_down()
    }

    /// Disconnects the clients and leaves the data, for a server that is about to be removed.
    pub fn abandon(mut self) {
        self.upkeep = Some(Box::new(NoUpkeep));
    }

    fn shut_down(&mut self) -> Result<()> {
        let Some(mut upkeep) = self.upkeep.take() else {
            return Ok(());
        };
        self.feed.abort();
        self.starts.clear();
        // The channel closes with the last thread. One stuck on a frozen server is left behind.
        let deadline = Instant::now() + GRACE;
        let left = || deadline.saturating_duration_since(Instant::now());
        while self.ends.recv_timeout(left()).is_ok() {}
        upkeep.finish()
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        let _ = self.shut_down();
    }
}

fn serve(
    mut driver: Box<dyn Driver>,
    feed: &Feed,
    starts: &Receiver<Option<usize>>,
    end: &Sender<Result<Duration>>,
) {
    // Linux lets a sleep run 50 µs over by default, which a fixed rate would count as latency.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_current_timer_slack(std::num::NonZeroU64::new(1));
    while let Ok(core) = starts.recv() {
        if let Some(core) = core {
            machine::cores::hold(None, core);
        }
        let before = cpu::of_this_thread();
        let result =
            catch_unwind(AssertUnwindSafe(|| driver.drive(feed))).unwrap_or_else(|panic| {
                Err(Error::failed(format_args!(
                    "a client panicked: {}",
                    panic_text(&*panic)
                )))
            });
        let _ = end.send(result.map(|()| cpu::of_this_thread() - before));
    }
}
