//! The command `run`: connects the clients, measures, and prints the text or the record.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::bulk::BulkClient;
use super::destination::Output;
use super::options::Options;
use super::output::{self, Interval};
use super::tables;
use super::target::Target;
use crate::base::error::{Error, Result};
use crate::base::{cancel, console, machine};
use crate::cli::compat;
use crate::load::{Blocking, Draws, Driver, EventLoop, Sample, Stop};
use crate::model::record::{self, Record};
use crate::model::{Case, DriverKind, Endpoint};
use crate::servers::Targets;
use crate::stores;
use crate::stores::mysql::{Batch, Oltp, OltpOptions, Plan, Recovery, Wire, WireSettings};

/// The length of a record's samples, unless `--report-interval` gives another.
const SAMPLE: Duration = Duration::from_secs(1);

/// An event loop takes about a fifth of the CPU time that the server does for a point select, so it
/// keeps up with this many busy server threads.
const CLIENTS_PER_LOOP: u32 = 4;

/// `rerun` is the command line, for the record.
pub(super) fn run(options: &Options, target: &mut Target, rerun: String) -> Result<()> {
    let case = case(options, &target.servers);
    let mut result = record::Case::describe(&case);
    let plan = plan(options);
    let statements = if options.prepares {
        plan.preparable()
    } else {
        0
    };
    for endpoint in &target.endpoints {
        let clients = u64::from(options.threads).div_ceil(target.endpoints.len() as u64);
        let warning = tables::inspect(options, endpoint, clients, statements)?;
        result.warnings.extend(warning);
    }
    let mut record = options
        .json
        .then(|| Record::begin(record::Kind::Run, "sysbench"));
    if let Some(record) = &mut record {
        result.server = Some(record::list_server(
            &mut record.servers,
            target.servers.primary().info(),
        ));
    }
    let said = result.warnings.len();
    let measured = measure(options, &case, plan, target, &mut result);
    let measured = measured
        .map_err(|error| target.servers.explain(error))
        .inspect_err(|error| result.fail(error));
    let warnings = result.warnings[said..].to_vec();
    if let Some(mut record) = record {
        result.rerun = rerun;

        record.cases.push(result);
        record.end();
        console::out(record.to_json())?;
    } else if let Ok((sample, reconnects)) = &measured {
        if options.histogram {
            Output::Text.line(output::histogram(&sample.tally.latencies))?;
        }
        Output::Text.line(output::summary(options, sample, *reconnects))?;
    }
    warnings.iter().for_each(console::warn);
    measured.map(drop)
}

/// Puts the figures into `result`, and gives their sample and the number of reconnections.
fn measure(
    options: &Options,
    case: &Case,
    plan: Plan,
    target: &mut Target,
    result: &mut record::Case,
) -> Result<(Sample, u64)> {
    let output = options.output();
    output.line(output::preamble(options))?;
    let recovery = Recovery {
        codes: options.ignored_errors.clone(),
        ..Recovery::default()
    };
    let reconnects = Arc::clone(&recovery.reconnects);
    let clients = Arc::new((
        options.clone(),
        target.endpoints.clone(),
        Arc::new(plan),
        recovery,
    ));
    let seed = options.seed.unwrap_or_else(rand::random);
    let mut measurement = compat::open(
        case,
        &mut target.servers,
        seed,
        Arc::new(move |_, _, seed| {
            let it = Arc::clone(&clients);
            cancel::abandonable(move || connect(&it.0, &it.1, &it.2, &it.3, seed))
        }),
    )?;
    output.line("Threads started!\n")?;
    if let Some(time) = options.warm_up {
        output.line(format_args!(
            "Warming up for {} seconds...\n",
            time.as_secs()
        ))?;
        measurement.warm_up(Stop::after_time(time))?;
        reconnects.store(0, Ordering::Relaxed);
    }

    let every = options.report_interval.unwrap_or(SAMPLE);
    let (mut at, mut last, mut done, mut reconnected) = (Duration::ZERO, Duration::ZERO, 0, 0);
    let sample = measurement.measure(options.stop, every, &mut |tally, elapsed| {
        let length = elapsed - std::mem::replace(&mut last, elapsed);
        let reconnects = reconnects.load(Ordering::Relaxed) - reconnected;
        (at, done, reconnected) = (
            at + every,
            done + tally.operations,
            reconnected + reconnects,
        );
        if options.report_interval.is_some() {
            let interval = Interval {
                at,
                length,
                tally,
                reconnects,
                done,
            };
            // Output that cannot be written is reported with the summary.
            let _ = output.line(output::interval(options, &interval));
        }
    })?;
    measurement.figures.fill(result);
    measurement.close(false)?;
    Ok((sample, reconnects.load(Ordering::Relaxed)))
}

fn plan(options: &Options) -> Plan {
    let operation = options.script.operation(&options.oltp).lenient();
    Plan::new(
        vec![(1, operation)],
        &options.tables_in_use(),
        options.table_size,
    )
}

fn connect(
    options: &Options,
    endpoints: &[Endpoint],
    plan: &Arc<Plan>,
    recovery: &Recovery,
    seed: u64,
) -> Result<Vec<Box<dyn Driver>>> {
    if options.script == Oltp::BulkInsert {
        let threads = (0..options.threads).zip(endpoints.iter().cycle());
        let tables = threads.zip(options.tables_in_use());
        let clients = tables.map(|((_, endpoint), table)| BulkClient::connect(endpoint, &table));
        let clients: Vec<_> = clients.collect::<Result<_>>()?;
        return Ok(Blocking::all(clients));
    }
    // So that another run does not make up the same ids.
    plan.sequence.store((seed << 24) ^ seed, Ordering::Relaxed);
    // The two scripts that search by `k` give each thread a stretch of the values to itself.
    let stretches = if options.script.reads_by_k() {
        options.threads
    } else {
        1
    };
    let stretch = options.table_size / u64::from(stretches);
    let keys = options.shape.distribution.over(stretch);
    let settings = |endpoint| {
        WireSettings::new(
            endpoint,
            plan,
            options.depth,
            options.prepares,
            recovery.clone(),
        )
    };
    let settings: Vec<_> = endpoints.iter().map(settings).collect::<Result<_>>()?;
    let client = |number: u32| {
        let first_key = 1 + stretch * u64::from(number % stretches);
        let batch = Batch::new(
            Arc::clone(plan),
            Draws::new(seed, number, keys),
            number,
            first_key,
        );
        Wire::new(&settings[number as usize % settings.len()], batch)
    };
    let during = |error: Error, number| {
        error.during(format_args!("thread {} of {}", number + 1, options.threads))
    };
    // At most half of the cores, since the server may need the rest.
    let loops = options
        .threads
        .div_ceil(CLIENTS_PER_LOOP)
        .min(machine::core_count() as u32 / 2);
    EventLoop::all(options.threads, loops, client, during)
}

/// The run in a suite's terms.
fn case(options: &Options, servers: &Targets) -> Case {
    let sized = options.script != Oltp::BulkInsert;
    let driver = if sized {
        DriverKind::WIRE
    } else {
        stores::mysql::TEXT
    };
    let mut variant = variant(&options.oltp);
    variant.extend((sized && !options.prepares).then(|| "unprepared".to_owned()));
    Case {
        clients: options.threads,
        rate: options.rate,
        keys: sized.then_some(options.table_size),
        tables: if sized { options.tables } else { 0 },
        distribution: options.shape.distribution,
        depth: options.depth,
        variant,
        ..compat::case("sysbench", &options.name, driver, servers)
    }
}

/// Each of the script's options that is not at its default, since it changes the work.
fn variant(options: &OltpOptions) -> Vec<String> {
    let (given, default) = (
        serde_json::json!(options),
        serde_json::json!(OltpOptions::default()),
    );
    let fields = given.as_object().into_iter().flatten();
    let changed = fields.filter(|(name, value)| default[name] != **value);
    changed
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}
