//! Runs one test on the load engine.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use super::catalogue::Test;
use super::flags::Flags;
use super::target::Target;
use crate::base::error::{Error, Result};
use crate::base::machine;
use crate::base::units::Bytes;
use crate::cli::compat;
use crate::load::{Sample, Stop, Tally};
use crate::measure::Measurement;
use crate::model::Case;
use crate::model::DriverKind;
use crate::stores::redis::{self, Check, Keys, Member, Plan, Session};

/// How often the progress line is redrawn, and the length of a record's samples.
const TICK: Duration = Duration::from_millis(250);

/// Refuses a test whose requests in flight would fill half of this machine's memory.
pub(super) fn check_size(flags: &Flags, test: &Test) -> Result<()> {
    let mut in_flight = u64::from(flags.clients) * u64::from(flags.depth);
    if flags.duration.is_none() && flags.warmup.is_none() {
        in_flight = in_flight.min(flags.requests);
    }
    let needed = in_flight.saturating_mul(test.size());

    if needed > 64 << 20
        && let Some(memory) = machine::total_memory().filter(|memory| needed > memory / 2)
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
    let driver = DriverKind::WIRE;
    let variants = [
        flags.server.resp3.then_some("resp3"),
        (flags.keep_alive == 0).then_some("reconnect"),
        flags.server.cluster.then_some("tags"),
    ];
    Case {
        depth: flags.depth,
        payload: test.payload,
        clients: flags.clients,
        threads: flags.threads.unwrap_or(1),
        rate: flags.rps.filter(|rate| *rate > 0),
        keys: flags.keys.filter(|_| test.is_random()).map(|n| n.max(1)),
        variant: variants.into_iter().flatten().map(str::to_owned).collect(),
        ..compat::case("redis-benchmark", &test.name, driver, &target.servers)
    }
}

/// Connects the test's clients. Nil and empty replies are counted, as the original times them too.
pub(super) fn open(
    flags: &Flags,
    case: &Case,
    test: &Test,
    target: &mut Target,
    seed: u64,
) -> Result<Measurement> {
    let session = Session {
        endpoint: target.endpoint.clone(),
        seed,
        resp3: flags.server.resp3,
        reconnect: flags.keep_alive == 0,
    };
    let member = Member {
        values: Arc::default(),
        commands: vec![test.command()],
        checks: vec![Check::HitOrMiss],
        style: test.style,
    };
    let keys = Keys {
        sampler: case.distribution.over(case.keys.unwrap_or(1)),
        first: 0,
    };
    let plan = Arc::new(Plan::new(vec![(1, member)], keys));
    compat::open(
        case,
        &mut target.servers,
        seed,
        Arc::new(move |case, _, _| redis::connect(case, &session, &plan)),
    )
}

/// Warms up if asked to, then measures.
pub(super) fn run(flags: &Flags, title: &str, measurement: &mut Measurement) -> Result<Sample> {
    let mut line = StatusLine::default();
    if let Some(time) = flags.warmup {
        line.draw(&format!("Warming up {title}"));
        measurement.warm_up(Stop::after_time(time))?;
    }
    let stop = flags
        .duration
        .map_or(Stop::exactly(flags.requests), Stop::after_time);
    measurement.measure(stop, TICK, &mut |tally, elapsed| {
        line.tick(title, tally, elapsed)
    })
}

/// Shows running totals on a terminal, in a line that is wiped at the end.
#[derive(Default)]
struct StatusLine {
    operations: u64,
    /// The sum of all latencies so far, in nanoseconds.
    waited: f64,
}

impl StatusLine {
    fn tick(&mut self, title: &str, tally: &Tally, elapsed: Duration) {
        self.operations += tally.operations;
        let operations = self.operations;
        self.waited += tally.latencies.sum();
        self.draw(&format!(
            "{:.20}: rps={:.1} (overall: {:.1}) avg_msec={:.3} (overall: {:.3})",
            title,
            tally.operations as f64 / TICK.as_secs_f64(),
            operations as f64 / elapsed.as_secs_f64(),
            tally.latencies.mean() / 1e6,
            self.waited / operations.max(1) as f64 / 1e6,
        ));
    }

    fn draw(&self, line: &str) {
        if std::io::stderr().is_terminal() {
            // Wrapping is off while the line is written, so that one erase removes all of it.
            let _ = write!(std::io::stderr(), "\r\x1b[K\x1b[?7l{line}\x1b[?7h");
        }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.draw("");
    }
}
