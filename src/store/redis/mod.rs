//! Redis: its operations, their data, and the two drivers.

mod batch;
mod check;
mod data;
mod dial;
mod ops;
mod ordinary;
mod plan;
mod scanner;
mod wire;

use std::sync::Arc;

pub(crate) use check::Check;
pub(super) use ops::builtins;
pub(crate) use plan::{Keys, Member, Part, Plan, Style, Word};

use crate::error::Result;
use crate::load::{Blocking, Driver, Upkeep, Workload};
use crate::server::{Endpoint, Server};
use crate::suite::{Action, Body, Case, DriverKind};

/// How a workload's clients connect.
#[derive(Clone)]
pub(crate) struct Session {
    pub endpoint: Endpoint,
    pub seed: u64,
    pub resp3: bool,
    /// A new connection for each batch.
    pub reconnect: bool,
}

/// Connects the clients of `case`, which send what `plan` says.
pub(crate) fn connect(case: &Case, session: &Session, plan: Plan) -> Result<Vec<Box<dyn Driver>>> {
    let plan = Arc::new(plan);
    if case.driver == DriverKind::RedisRs {
        let connect = |client| ordinary::Ordinary::connect(session, &plan, client);
        return Ok(Blocking::all(
            (0..case.clients).map(connect).collect::<Result<Vec<_>>>()?,
        ));
    }
    let threads = case.threads.clamp(1, case.clients);
    let connect = |thread| {
        let clients = (thread..case.clients).step_by(threads as usize);
        Ok(Box::new(wire::Wire::connect(session, &plan, clients)?) as Box<dyn Driver>)
    };
    (0..threads).map(connect).collect()
}

pub(super) fn open(case: &Case, server: &Server, seed: u64) -> Result<Workload> {
    let needs: Vec<_> = match &case.op.body {
        Body::Closure(_) => case
            .setup
            .is_none()
            .then_some(ops::STRINGS)
            .into_iter()
            .collect(),
        Body::Mix(members) => {
            let needs = members.iter().filter_map(|member| match &member.action {
                Action::Builtin(builtin) => Some(ops::find(builtin).needs),
                Action::Script(_) => None,
            });
            needs.collect()
        }
    };
    let mut data = data::Data::load(case, server, &needs)?;
    match drivers(case, server, seed) {
        Ok(drivers) => Workload::new(case.shape(), drivers, Box::new(data)),
        Err(error) => {
            let _ = data.finish();
            Err(error)
        }
    }
}

fn drivers(case: &Case, server: &Server, seed: u64) -> Result<Vec<Box<dyn Driver>>> {
    let members = match &case.op.body {
        Body::Closure(closure) => return (closure.connect)(case, server, seed),
        Body::Mix(members) => members,
    };
    let (prefix, payload) = (server.prefix(), case.payload.unwrap_or_default());
    let mix = members.iter().map(|member| match &member.action {
        Action::Builtin(builtin) => (member.weight, ops::find(builtin).member(prefix, payload)),
        Action::Script(script) => (member.weight, Member::of_script(script, prefix, payload)),
    });
    let sampler = case.distribution.over(case.keys.unwrap_or(1));
    let session = Session {
        endpoint: server.endpoint().clone(),
        seed,
        resp3: false,
        reconnect: false,
    };
    connect(
        case,
        &session,
        Plan::new(mix.collect(), Keys { sampler, first: 1 }),
    )
}
