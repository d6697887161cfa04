//! The command `run`: connects the clients, measures, and prints the text or the record.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::bulk::{self, BulkClient};
use super::options::Options;
use super::output::{self, Interval, Output};
use super::tables;
use super::target::Target;
use crate::error::Result;
use crate::load::{Blocking, Draws, Driver, NoUpkeep, Sample, Stop, Tally, Workload};
use crate::record::{self, Point, Record};
use crate::server::{Endpoint, Server, ServerSpec};
use crate::store::Store;
use crate::store::mysql::{Batch, Oltp, OltpOptions, Plan, Protocol, Recovery, SqlClient};
use crate::suite::{Body, Case, DriverKind, Op};
use crate::{cancel, console};

/// The length of a record's samples, unless `--report-interval` gives another.
const SAMPLE: Duration = Duration::from_secs(1);

struct Measured {
    sample: Sample,
    points: Vec<Point>,
    reconnects: u64,
}

/// `rerun` is the command line, for the record.
pub(super) fn run(options: &Options, target: &mut Target, rerun: String) -> Result<()> {
    let case = case(options);
    let mut result = record::Case::describe(&case);
    let plan = plan(options);
    let statements = if options.protocol == Protocol::Prepared {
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
            &target.describe()?,
        ));
    }
    let measured = measure(options, &case, plan, target);
    let measured = measured.map_err(|error| match &mut target.throwaway {
        Some(server) => server.explain(error),
        None => error,
    });
    let said = result.warnings.len();
    match &measured {
        Ok(run) => result.measure(&run.sample, run.points.clone(), options.threads as usize),
        Err(error) => result.fail(error),
    }
    let warnings = result.warnings[said..].to_vec();
    if let Some(mut record) = record {
        result.rerun = rerun;
        result.identity += &script_identity(&options.oltp);
        record.cases.push(result);
        record.end();
        console::out(record.to_json())?;
    } else if let Ok(run) = &measured {
        if options.histogram {
            Output::Text.line(output::histogram(&run.sample.tally.latencies))?;
        }
        Output::Text.line(output::summary(options, &run.sample, run.reconnects))?;
    }
    warnings.iter().for_each(console::warn);
    measured.map(drop)
}

fn measure(options: &Options, case: &Case, plan: Plan, target: &Target) -> Result<Measured> {
    let output = options.output();
    output.line(output::preamble(options))?;
    let recovery = Recovery {
        codes: options.ignored_errors.clone(),
        ..Recovery::default()
    };
    let reconnects = Arc::clone(&recovery.reconnects);
    let (owned, endpoints) = (options.clone(), target.endpoints.clone());
    let (drivers, bulk) =
        cancel::abandonable(move || connect(&owned, &endpoints, plan, &recovery))?;
    let mut workload = Workload::new(case.shape(), drivers, Box::new(NoUpkeep))?;
    workload.watch_server_cpu(target.throwaway.as_ref().and_then(Server::cpu_clock));
    output.line("Threads started!\n")?;
    if let Some(time) = options.warm_up {
        output.line(format_args!(
            "Warming up for {} seconds...\n",
            time.as_secs()
        ))?;
        let mut uncounted = workload.run(Stop {
            time: Some(time),
            ..Stop::default()
        })?;
        bulk::flush(&bulk, &mut uncounted)?;
        workload.forget_backlog();
        reconnects.store(0, Ordering::Relaxed);
    }

    let every = options.report_interval.unwrap_or(SAMPLE);
    let (mut points, mut done, mut reconnected) = (Vec::new(), 0, 0);
    let mut last = Instant::now();
    let mut watch = |tally: &Tally| {
        let now = Instant::now();
        let length = now - std::mem::replace(&mut last, now);
        points.push(Point {
            operations: tally.operations,
            elapsed_ns: length.as_nanos() as u64,
        });
        done += tally.operations;
        let reconnects = reconnects.load(Ordering::Relaxed) - reconnected;
        reconnected += reconnects;
        if options.report_interval.is_some() {
            let at = every * points.len() as u32;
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
    };
    let mut sample = workload.run_watched(options.stop, every, &mut watch)?;
    bulk::flush(&bulk, &mut sample)?;
    workload.close()?;

    // The last sample takes in what followed it, so that the samples add up to the whole.
    points.pop();
    let mut rest = Point::of(&sample);
    for point in &points {
        rest.operations -= point.operations;
        rest.elapsed_ns = rest.elapsed_ns.saturating_sub(point.elapsed_ns);
    }
    points.push(rest);
    Ok(Measured {
        sample,
        points,
        reconnects: reconnects.load(Ordering::Relaxed),
    })
}

fn plan(options: &Options) -> Plan {
    let operation = options.script.operation(&options.oltp).lenient();
    Plan::new(
        vec![(1, operation)],
        &options.tables_in_use(),
        options.table_size,
    )
}

type Clients = (Vec<Box<dyn Driver>>, Vec<BulkClient>);

fn connect(
    options: &Options,
    endpoints: &[Endpoint],
    plan: Plan,
    recovery: &Recovery,
) -> Result<Clients> {
    let threads = (0..options.threads).zip(endpoints.iter().cycle());
    if options.script == Oltp::BulkInsert {
        let tables = threads.zip(options.tables_in_use());
        let clients = tables.map(|((_, endpoint), table)| BulkClient::connect(endpoint, &table));
        let clients: Vec<_> = clients.collect::<Result<_>>()?;
        return Ok((Blocking::all(clients.clone()), clients));
    }
    let seed = options.seed.unwrap_or_else(rand::random);
    // So that another run does not make up the same ids.
    plan.sequence.store((seed << 24) ^ seed, Ordering::Relaxed);
    let plan = Arc::new(plan);
    // The two scripts that search by `k` give each thread a stretch of the values to itself.
    let stretches = if options.script.reads_by_k() {
        options.threads
    } else {
        1
    };
    let stretch = options.table_size / u64::from(stretches);
    let keys = options.shape.distribution.over(stretch);
    let connect = |(number, endpoint): (u32, &Endpoint)| {
        cancel::check()?;
        let first_key = 1 + stretch * u64::from(number % stretches);
        let batch = Batch::new(
            Arc::clone(&plan),
            Draws::new(seed, number, keys),
            number,
            first_key,
        );
        SqlClient::connect(endpoint, batch, options.protocol, recovery.clone())
            .map_err(|e| e.during(format_args!("thread {} of {}", number + 1, options.threads)))
    };
    let clients: Vec<_> = threads.map(connect).collect::<Result<_>>()?;
    Ok((Blocking::all(clients), Vec::new()))
}

/// The run in a suite's terms, for its record.
fn case(options: &Options) -> Case {
    let (name, sized) = (options.name.clone(), options.script != Oltp::BulkInsert);
    Case {
        id: format!("sysbench/{name}"),
        group: "sysbench".to_owned(),
        function: name.clone(),
        sweep: None,
        op: Op {
            name,
            body: Body::Mix(Vec::new()),
        },
        driver: match options.protocol {
            Protocol::Prepared => DriverKind::Prepared,
            _ => DriverKind::Text,
        },
        depth: 1,
        payload: None,
        clients: options.threads,
        threads: 1,
        rate: options.rate,
        keys: sized.then_some(options.table_size),
        tables: if sized { options.tables } else { 0 },
        distribution: options.shape.distribution,
        setup: None,
        threshold: 0.0,
        time: options.stop.time,
        min_operations: None,
        server: ServerSpec::stock(Store::Mysql),
    }
}

/// Each of the script's options that is not at its default, since it changes the work.
fn script_identity(options: &OltpOptions) -> String {
    let (given, default) = (
        serde_json::json!(options),
        serde_json::json!(OltpOptions::default()),
    );
    let fields = given.as_object().into_iter().flatten();
    let changed = fields.filter(|(name, value)| default[name] != **value);
    changed
        .map(|(name, value)| format!(" {name}={value}"))
        .collect()
}
