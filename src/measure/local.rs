//! A side that is this process: what it does for each request, and what it keeps between them.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use super::protocol::{Answer, Listed, Offer, Prepared, Request, Turn};
use super::side::Side;
use super::{Figures, Measurement, listing};
use crate::base::cancel;
use crate::base::error::{Error, Result};
use crate::load::Stop;
use crate::model::record::{self, Provider};
use crate::model::{Case, Source};
use crate::servers::{Pool, Snapshot, Targets};
use crate::stores;
use crate::suite::{self, Options};

/// The fields are dropped in this order: clients, then their servers, then what those came from.
#[derive(Default)]
pub(super) struct LocalSide {
    open: Option<(String, Measurement)>,
    targets: Option<Targets>,
    snapshots: HashMap<String, Rc<Vec<Snapshot>>>,
    pools: BTreeMap<Option<Provider>, Pool>,
    /// Without the variables that replace a server's source.
    options: Options,
    cases: HashMap<String, Case>,
    /// Each case's figures over its blocks.
    totals: HashMap<String, Figures>,
    request: Option<Request>,
}

impl Side for LocalSide {
    fn send(&mut self, request: Request) {
        self.request = Some(request);
    }

    fn receive(&mut self) -> Result<Answer> {
        let answer = match self.request.take().unwrap_or(Request::Stop) {
            Request::Load { suite, root } => self
                .load(suite.as_deref(), root.as_deref())
                .map(Answer::Cases),
            Request::Offer { case } => self.offer(&case).map(Answer::Offer),
            Request::Prepare { cases, provider } => {
                self.prepare(&cases, provider).map(Answer::Prepared)
            }
            Request::Start { case, core } => self.start(&case, core).map(Answer::Done),
            Request::Open { case, seed, cores } => self.open(case, seed, cores).map(Answer::Done),
            Request::Run { nanos, warm_up } => self.run(nanos, warm_up).map(Answer::Turn),
            Request::Close { stop } => self.close(stop).map(Answer::Figures),
            Request::Stop | Request::Quit => {
                self.stop();
                Ok(Answer::Done(()))
            }
        };
        answer.map_err(|error| match &mut self.targets {
            Some(targets) => targets.explain(error),
            None => error,
        })
    }
}

impl LocalSide {
    /// A side that has `cases`, until it is asked to load a suite with `options`.
    pub fn new(options: Options, cases: impl IntoIterator<Item = Case>) -> Self {
        Self {
            options: Options {
                sources: Vec::new(),
                exact_versions: true,
                ..options
            },
            cases: cases
                .into_iter()
                .map(|case| (case.id.clone(), case))
                .collect(),
            ..Self::default()
        }
    }

    fn load(&mut self, name: Option<&str>, root: Option<&Path>) -> Result<Vec<Listed>> {
        let load = |options| suite::load(name, suite::GATE, options).map(|suite| suite.cases);
        let with_variables = Options {
            sources: Options::from_env()?.sources,
            ..self.options.clone()
        };
        let cases = load(&with_variables)?;
        // A suite may be valid only with the variables, and then it declares nothing else.
        let declared = load(&self.options).unwrap_or_default();
        let listed = listing::list(&cases, &declared, root);
        self.cases = cases.into_iter().map(|c| (c.id.clone(), c)).collect();
        Ok(listed)
    }

    fn case(&self, id: &str) -> Result<Case> {
        let case = self.cases.get(id).cloned();
        case.ok_or_else(|| Error::failed(format_args!("no case {id} is loaded")))
    }

    fn pool(&mut self, provider: Option<Provider>) -> &mut Pool {
        let pool = self.pools.entry(provider);
        pool.or_insert_with(|| stores::pool(provider))
    }

    fn offer(&mut self, id: &str) -> Result<Offer> {
        let spec = self.case(id)?.server().clone();
        Ok(Offer {
            provider: self.pool(None).provider_for(&spec)?,
            fixed: !matches!(spec.source, Source::Version(_)),
        })
    }

    fn prepare(&mut self, ids: &[String], provider: Option<Provider>) -> Result<Prepared> {
        let cases: Vec<Case> = ids.iter().map(|id| self.case(id)).collect::<Result<_>>()?;
        let first = cases.first().ok_or(Error::failed("no case to prepare"))?;
        let mut targets = self.pool(provider).start(&first.targets)?;
        let mut prepared = Prepared {
            server: targets.primary().info().clone(),
            deferred: Vec::new(),
            failed: BTreeMap::new(),
        };
        for case in &cases {
            if let Err(error) = stores::adapter(case.store()).seed(case, targets.primary_mut()) {
                cancel::check()?;
                let error = targets.explain(error).to_string();
                prepared.failed.insert(case.id.clone(), error);
            }
            if stores::writes(case) && targets.primary().defers_writes() {
                prepared.deferred.push(case.id.clone());
            }
        }
        if first.setup.is_some() && prepared.failed.is_empty() {
            targets.primary_mut().describe_again()?;
            prepared.server = targets.primary().info().clone();
        }
        let snapshot = Rc::new(targets.into_snapshots()?);
        for case in cases {
            self.snapshots.insert(case.id, Rc::clone(&snapshot));
        }
        Ok(prepared)
    }

    fn start(&mut self, id: &str, core: Option<usize>) -> Result<()> {
        self.stop();
        let snapshot = self.snapshots.get(id);
        let snapshot = snapshot.ok_or_else(|| Error::failed(format_args!("{id} is unprepared")))?;
        let targets = self.targets.insert(Targets::restore(snapshot)?);
        if let Some(core) = core {
            targets.primary_mut().pin_to(core);
        }
        Ok(())
    }

    fn open(&mut self, id: String, seed: u64, cores: Vec<usize>) -> Result<()> {
        self.open = None;
        let case = self.case(&id)?;
        let targets = self.targets.as_mut();
        let targets = targets.ok_or_else(|| Error::failed("no server is started"))?;
        let measurement = Measurement::open(&case, targets, &self.options.closures, seed, cores)?;
        self.open = Some((id, measurement));
        Ok(())
    }

    fn run(&mut self, nanos: u64, warm_up: bool) -> Result<Turn> {
        let (_, measurement) = self.open.as_mut().ok_or_else(nothing_open)?;
        let stop = Stop::at_least(Duration::from_nanos(nanos));
        let sample = match warm_up {
            true => measurement.warm_up(stop)?,
            false => measurement
                .sample(stop)
                .inspect(|it| measurement.figures.add(it))?,
        };
        Ok(Turn {
            operations: sample.tally.operations,
            elapsed_ns: sample.elapsed.as_nanos() as u64,
            latency_ns: sample.tally.latencies.sum(),
        })
    }

    fn close(&mut self, stop: bool) -> Result<Box<record::Case>> {
        let (id, mut measurement) = self.open.take().ok_or_else(nothing_open)?;
        measurement.close(stop && self.targets.as_ref().is_some_and(Targets::are_throwaway))?;
        if stop {
            self.stop();
        }
        let mut case = record::Case::describe(&self.case(&id)?);
        let figures = self.totals.entry(id).or_default();
        figures.add_block(&measurement.figures);
        figures.fill(&mut case);
        Ok(case.into())
    }

    fn stop(&mut self) {
        self.open = None;
        self.targets = None;
    }
}

fn nothing_open() -> Error {
    Error::failed("no case is open")
}
