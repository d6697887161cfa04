//! What a worker does for each request, and what it keeps between them.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::protocol::{Listed, Offer, Prepared, Request, Slice};
use super::{BUILT_IN, describe};
use crate::cancel;
use crate::error::{Error, Result};
use crate::load::{Sample, Stop, Workload};
use crate::record::{self, Point, Provider};
use crate::server::{Pool, Server, Snapshot, Source};
use crate::store;
use crate::suite::{self, Case, Options};

/// The fields are dropped in this order: clients, then their server, then what it came from.
#[derive(Default)]
pub(super) struct Session {
    open: Option<Open>,
    server: Option<Server>,
    snapshots: HashMap<String, Rc<Snapshot>>,
    pools: BTreeMap<Option<Provider>, Pool>,
    /// Without the variables that replace a server's source.
    options: Options,
    cases: HashMap<String, Case>,
    /// Each case's sum over its blocks, and one point a block.
    totals: HashMap<String, (Sample, Vec<Point>)>,
}

struct Open {
    case: Case,
    workload: Workload,
    measured: Sample,
}

impl Session {
    pub fn new(options: Options) -> Self {
        Self {
            options: Options {
                sources: Vec::new(),
                exact_versions: true,
                ..options
            },
            ..Self::default()
        }
    }

    pub fn answer(&mut self, request: Request) -> Result<Value> {
        let answer = match request {
            Request::Load { suite, root } => self
                .load(suite.as_deref(), root.as_deref())
                .map(|a| json!(a)),
            Request::Offer { case } => self.offer(&case).map(|a| json!(a)),
            Request::Prepare { cases, provider } => {
                self.prepare(&cases, provider).map(|a| json!(a))
            }
            Request::Start { case, core } => self.start(&case, core).map(|()| Value::Null),
            Request::Open { case, seed, cores } => {
                self.open(&case, seed, cores).map(|()| Value::Null)
            }
            Request::Run { nanos, warm_up } => self.run(nanos, warm_up).map(|a| json!(a)),
            Request::Close { stop } => self.close(stop).map(|a| json!(a)),
            Request::Stop | Request::Quit => {
                self.stop();
                Ok(Value::Null)
            }
        };
        answer.map_err(|error| match &mut self.server {
            Some(server) => server.explain(error),
            None => error,
        })
    }

    fn load(&mut self, name: Option<&str>, root: Option<&Path>) -> Result<Vec<Listed>> {
        let load = |options| suite::load(name, BUILT_IN, options).map(|suite| suite.cases);
        let with_variables = Options {
            sources: Options::from_env()?.sources,
            ..self.options.clone()
        };
        let cases = load(&with_variables)?;
        // A suite may be valid only with the variables, and then it declares nothing else.
        let declared = load(&self.options).unwrap_or_default();
        let listed = describe::list(&cases, &declared, root);
        self.cases = cases.into_iter().map(|c| (c.id.clone(), c)).collect();
        Ok(listed)
    }

    fn case(&self, id: &str) -> Result<Case> {
        let case = self.cases.get(id).cloned();
        case.ok_or_else(|| Error::failed(format_args!("no case {id} is loaded")))
    }

    fn pool(&mut self, provider: Option<Provider>) -> &mut Pool {
        let pool = self.pools.entry(provider);
        pool.or_insert_with(|| Pool::new(provider))
    }

    fn offer(&mut self, id: &str) -> Result<Offer> {
        let spec = self.case(id)?.server;
        Ok(Offer {
            provider: self.pool(None).provider_for(&spec)?,
            fixed: !matches!(spec.source, Source::Version(_)),
        })
    }

    fn prepare(&mut self, ids: &[String], provider: Option<Provider>) -> Result<Prepared> {
        let cases: Vec<Case> = ids.iter().map(|id| self.case(id)).collect::<Result<_>>()?;
        let first = cases.first().ok_or(Error::failed("no case to prepare"))?;
        let mut server = self.pool(provider).start(&first.server)?;
        let mut prepared = Prepared {
            server: server.info().clone(),
            deferred: Vec::new(),
            failed: BTreeMap::new(),
        };
        for case in &cases {
            if let Err(error) = store::seed(case, &server) {
                cancel::check()?;
                let error = server.explain(error).to_string();
                prepared.failed.insert(case.id.clone(), error);
            }
            if case.op.writes() && server.defers_writes() {
                prepared.deferred.push(case.id.clone());
            }
        }
        let snapshot = Rc::new(server.into_snapshot()?);
        for case in cases {
            self.snapshots.insert(case.id, Rc::clone(&snapshot));
        }
        Ok(prepared)
    }

    fn start(&mut self, id: &str, core: Option<usize>) -> Result<()> {
        self.stop();
        let snapshot = self.snapshots.get(id);
        let snapshot = snapshot.ok_or_else(|| Error::failed(format_args!("{id} is unprepared")))?;
        let server = self.server.insert(snapshot.start()?);
        if let Some(core) = core {
            server.hold_on(core);
        }
        Ok(())
    }

    fn open(&mut self, id: &str, seed: u64, cores: Vec<usize>) -> Result<()> {
        self.open = None;
        let case = self.case(id)?;
        let server = self.server.as_ref();
        let server = server.ok_or_else(|| Error::failed("no server is started"))?;
        let mut workload = store::open(&case, server, seed)?;
        workload.hold_on(cores);
        self.open = Some(Open {
            workload,
            case,
            measured: Sample::default(),
        });
        Ok(())
    }

    fn run(&mut self, nanos: u64, warm_up: bool) -> Result<Slice> {
        let open = self.open.as_mut().ok_or_else(nothing_open)?;
        let stop = Stop::slice(Duration::from_nanos(nanos));
        let sample = open.workload.run(stop)?;
        if warm_up {
            open.workload.forget_backlog();
        } else {
            open.measured.merge(&sample);
        }
        Ok(Slice {
            operations: sample.tally.operations,
            elapsed_ns: sample.elapsed.as_nanos() as u64,
            latency_ns: sample.tally.latencies.sum(),
        })
    }

    fn close(&mut self, stop: bool) -> Result<record::Case> {
        let open = self.open.take().ok_or_else(nothing_open)?;
        let threads = open.workload.threads();
        if stop && self.server.as_ref().is_some_and(Server::is_throwaway) {
            open.workload.abandon();
        } else {
            open.workload.close()?;
        }
        if stop {
            self.stop();
        }
        let (total, points) = self.totals.entry(open.case.id.clone()).or_default();
        total.merge(&open.measured);
        points.push(Point::of(&open.measured));
        let mut case = record::Case::describe(&open.case);
        case.measure(total, points.clone(), threads);
        Ok(case)
    }

    fn stop(&mut self) {
        self.open = None;
        self.server = None;
    }
}

fn nothing_open() -> Error {
    Error::failed("no case is open")
}
