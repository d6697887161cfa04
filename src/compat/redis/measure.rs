//! Runs one test on the load engine.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use super::catalogue::Test;
use super::flags::Flags;
use super::target::Target;
use crate::error::{Error, Result};
use crate::load::{Distribution, NoUpkeep, Sample, Stop, Tally, Workload};
use crate::record::{self, Point};
use crate::store::redis::{self, Check, Keys, Member, Plan, Session};
use crate::suite::{Body, Case, DriverKind, Op};
use crate::units::Bytes;

/// How often the progress line is redrawn, and the length of a record's samples.
const TICK: Duration = Duration::from_millis(250);

/// Refuses a test whose requests in flight would fill half of this machine's memory.
pub(super) fn check_size(flags: &Flags, test: &Test) -> Result<()> {
    let mut in_flight = u64::from(flags.clients) * u64::from(flags.depth);
    if flags.duration.is_none() && flags.warmup.is_none() {
        in_flight = in_flight.min(flags.requests);
    }
    let needed = in_flight.saturating_mul(test.size());
    let memory = || record::Environment::detect().memory_bytes;
    if needed > 64 << 20
        && let Some(memory) = memory().filter(|memory| needed > memory / 2)
    {
        return Err(Error::usage(format_args!(
            "{}: the requests in flight would take {} of this machine's {}; lower -c, -P or -d",
            test.title,
            Bytes(needed),
            Bytes(memory)
        )));
    }
    Ok(())
}

pub(super) fn case(flags: &Flags, test: &Test, target: &Target) -> Case {
    let group = "redis-benchmark";
    Case {
        id: format!("{group}/{}", test.name),
        group: group.to_owned(),
        function: test.name.clone(),
        sweep: None,
        op: Op {
            name: test.name.clone(),
            body: Body::Mix(Vec::new()),
        },
        driver: match target.endpoint.tls {
            Some(_) => DriverKind::RedisRs,
            None => DriverKind::Wire,
        },
        depth: flags.depth,
        payload: test.payload,
        clients: flags.clients,
        threads: flags.threads.unwrap_or(1),
        rate: flags.rps.filter(|rate| *rate > 0),
        keys: flags.keys.filter(|_| test.is_random()).map(|n| n.max(1)),
        tables: 0,
        distribution: Distribution::Uniform,
        setup: None,
        threshold: 0.0,
        time: flags.duration,
        min_operations: None,
        server: target.spec.clone(),
    }
}

/// Connects the test's clients. Nil and empty replies are counted, as the original times them too.
pub(super) fn connect(case: &Case, test: &Test, session: &Session) -> Result<Workload> {
    let member = Member {
        commands: vec![test.command()],
        checks: vec![Check::HitOrMiss],
        style: test.style,
    };
    let sampler = case.distribution.over(case.keys.unwrap_or(1));
    let plan = Plan::new(vec![(1, member)], Keys { sampler, first: 0 });
    let drivers = redis::connect(case, session, plan)?;
    Workload::new(case.shape(), drivers, Box::new(NoUpkeep))
}

/// Warms up if asked to, then measures. The points add up to the sample.
pub(super) fn run(
    flags: &Flags,
    title: &str,
    workload: &mut Workload,
) -> Result<(Sample, Vec<Point>)> {
    let for_time = |time| Stop {
        time: Some(time),
        ..Stop::default()
    };
    if let Some(time) = flags.warmup {
        let mut progress = Progress::new(format!("Warming up {title}"));
        workload.run_watched(for_time(time), TICK, &mut |tally| progress.tick(tally))?;
        workload.forget_backlog();
    }
    let stop = (flags.duration).map_or(Stop::exactly(flags.requests), for_time);
    let mut progress = Progress::new(title.to_owned());
    let sample = workload.run_watched(stop, TICK, &mut |tally| progress.tick(tally))?;
    let points = points(&progress.totals, Point::of(&sample));
    Ok((sample, points))
}

/// Cuts `whole` at the running `totals` that fall inside it.
fn points(totals: &[Point], whole: Point) -> Vec<Point> {
    let inside = |p: &&Point| p.elapsed_ns < whole.elapsed_ns && p.operations < whole.operations;
    let mut before = (0, 0);
    let since = |total: &Point| {
        let (operations, elapsed_ns) = (total.operations - before.0, total.elapsed_ns - before.1);
        before = (total.operations, total.elapsed_ns);
        Point {
            operations,
            elapsed_ns,
        }
    };
    let cuts = totals.iter().filter(inside);
    cuts.chain([&whole]).map(since).collect()
}

/// Keeps running totals, and shows them on a terminal in a line that is wiped at the end.
struct Progress {
    title: String,
    start: Instant,
    totals: Vec<Point>,
    /// The sum of all latencies so far, in nanoseconds.
    waited: f64,
    on_terminal: bool,
}

impl Progress {
    fn new(title: String) -> Self {
        Self {
            title,
            start: Instant::now(),
            totals: Vec::new(),
            waited: 0.0,
            on_terminal: std::io::stderr().is_terminal(),
        }
    }

    fn tick(&mut self, tally: &Tally) {
        let elapsed = self.start.elapsed();
        let operations = self.totals.last().map_or(0, |p| p.operations) + tally.operations;
        self.totals.push(Point {
            operations,
            elapsed_ns: elapsed.as_nanos() as u64,
        });
        self.waited += tally.latencies.sum();
        self.draw(&format!(
            "{:.20}: rps={:.1} (overall: {:.1}) avg_msec={:.3} (overall: {:.3})",
            self.title,
            tally.operations as f64 / TICK.as_secs_f64(),
            operations as f64 / elapsed.as_secs_f64(),
            tally.latencies.mean() / 1e6,
            self.waited / operations.max(1) as f64 / 1e6,
        ));
    }

    fn draw(&self, line: &str) {
        if self.on_terminal {
            // Wrapping is off while the line is written, so that one erase removes all of it.
            let _ = write!(std::io::stderr(), "\r\x1b[K\x1b[?7l{line}\x1b[?7h");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.draw("");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_add_up_to_the_whole_when_a_tick_comes_after_the_last_reply() {
        let point = |(operations, elapsed_ns)| Point {
            operations,
            elapsed_ns,
        };
        let totals = [(10, 250), (25, 500), (30, 750)].map(point);
        let expected = [(10, 250), (15, 250), (5, 240)].map(point);
        assert_eq!(points(&totals, point((30, 740))), expected);
    }
}
