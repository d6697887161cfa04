//! A side whose turns a test makes up, on a clock of its own.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::protocol::{Answer, Listed, Prepared, Request, Turn};
use super::side::Side;
use crate::base::error::{Error, Result};
use crate::model::{Body, Case, DriverKind, Op, ServerSpec, Store, record};

/// What a scripted side does when it is asked.
pub(super) trait Script {
    /// Sees every request first, and may fail it.
    fn hear(&mut self, _request: &Request) -> Result<()> {
        Ok(())
    }

    /// The operations that `case` does in a turn of `time`, and the time that they really take.
    fn turn(&mut self, case: &str, time: Duration) -> (f64, Duration);
}

pub(super) struct ScriptedSide<S> {
    script: S,
    clock: Rc<Cell<Duration>>,
    request: Option<Request>,
    open: String,
}

impl<S: Script + 'static> ScriptedSide<S> {
    pub fn boxed(script: S, clock: &Rc<Cell<Duration>>) -> Box<dyn Side> {
        Box::new(Self {
            script,
            clock: Rc::clone(clock),
            request: None,
            open: String::new(),
        })
    }
}

/// A case of the group `g`. One whose name begins with `write` has deferred work.
pub(super) fn listed(name: &str) -> Listed {
    let op = Op {
        name: name.trim_start_matches("g/").to_owned(),
        body: Body::Closure,
    };
    let case = Case::new(
        "g",
        op,
        DriverKind::RUST,
        vec![ServerSpec::stock(Store::ALL[0])],
    );
    Listed {
        case: record::Case::describe(&case),
        threshold: 0.05,
        server: 0,
        time_ns: None,
        settings: Default::default(),
        declared: Default::default(),
    }
}

impl<S: Script> Side for ScriptedSide<S> {
    fn send(&mut self, request: Request) {
        self.request = Some(request);
    }

    fn receive(&mut self) -> Result<Answer> {
        let request = self.request.take().ok_or(Error::failed("no request"))?;
        self.script.hear(&request)?;
        Ok(match request {
            Request::Prepare { cases, .. } => Answer::Prepared(Prepared {
                server: record::Server {
                    store: Store::ALL[0],
                    product: "Scripted".to_owned(),
                    version: String::new(),
                    provider: record::Provider::Process,
                    source: String::new(),
                    network: record::Network::Loopback,
                    durability: String::new(),
                    settings: Default::default(),
                    warnings: Vec::new(),
                },
                deferred: cases
                    .into_iter()
                    .filter(|id| id.starts_with("g/write"))
                    .collect(),
                failed: Default::default(),
            }),
            Request::Open { case, .. } => {
                self.open = case;
                Answer::Done(())
            }
            Request::Run { nanos, .. } => {
                let (operations, took) = self.script.turn(&self.open, Duration::from_nanos(nanos));
                self.clock.set(self.clock.get() + took);
                Answer::Turn(Turn {
                    operations: operations as u64,
                    elapsed_ns: took.as_nanos() as u64,
                    latency_ns: took.as_nanos() as f64,
                })
            }
            Request::Close { .. } => Answer::Figures(listed(&self.open).case.into()),
            _ => Answer::Done(()),
        })
    }
}
