//! The MySQL store.
//!
//! Built-in operations (`builtins`, `oltp`) and users' scripts (`script`) both become an
//! [`Operation`]. A [`Plan`] holds a mix of them, each client draws its statements from the plan
//! (`batch`), sends them (`client`) and checks the replies (`check`). `data` looks after the tables.

mod batch;
mod builtins;
mod check;
mod client;
mod data;
mod oltp;
mod operation;
mod plan;
mod script;
mod setup;

pub(crate) use batch::Batch;
pub(super) use builtins::builtins;
pub(crate) use client::{Protocol, Recovery, SqlClient};
pub(crate) use oltp::{Oltp, OltpOptions};
pub(crate) use plan::Plan;
pub(crate) use script::only_reads;

use std::sync::Arc;

use data::Data;

use crate::cancel;
use crate::error::{Error, Result};
use crate::load::{Blocking, Draws, Driver, Upkeep, Workload};
use crate::server::Server;
use crate::suite::{Action, Body, Case, DriverKind, Member};

pub(super) fn seed(case: &Case, server: &Server) -> Result<()> {
    // The user's own server has no snapshot, and only an open workload removes its tables again.
    if !server.is_throwaway() {
        return Ok(());
    }
    Data::of(case, server)?.load()
}

pub(super) fn open(case: &Case, server: &Server, seed: u64) -> Result<Workload> {
    let mut data = Data::of(case, server)?;
    let drivers = data.load().and_then(|()| match &case.op.body {
        Body::Closure(closure) => (closure.connect)(case, server, seed),
        Body::Mix(members) => connect(case, members, server, &data, seed),
    });
    match drivers {
        Ok(drivers) => Workload::new(case.shape(), drivers, Box::new(data)),
        Err(error) => {
            // The first error is the one to report, and most likely the cause of any other.
            let _ = data.finish();
            Err(error)
        }
    }
}

fn connect(
    case: &Case,
    members: &[Member],
    server: &Server,
    data: &Data,
    seed: u64,
) -> Result<Vec<Box<dyn Driver>>> {
    let operation = |member: &Member| {
        let operation = match &member.action {
            Action::Script(script) => script::operation(script, server.prefix()),
            Action::Builtin(builtin) => {
                builtins::operation(builtin.name, &data.key_value_name())
                    .ok_or_else(|| Error::usage(format_args!("MySQL has no op {}", builtin.name)))?
            }
        };
        Ok((member.weight, operation))
    };
    let mix = members.iter().map(operation).collect::<Result<_>>()?;
    let rows = case.keys.unwrap_or(1);
    let mut plan = Plan::new(mix, &data.numbered_names(), rows);
    plan.payload = case.payload.unwrap_or(0) as usize;
    plan.sequence = data.sequence();
    let plan = Arc::new(plan);
    let protocol = match case.driver {
        DriverKind::Prepared if case.depth == 1 => Protocol::Prepared,
        _ => Protocol::Batched,
    };
    let keys = case.distribution.over(rows);
    let (endpoint, clients) = (server.endpoint().clone(), case.clients);
    let clients = cancel::abandonable(move || {
        let connect = |number| {
            cancel::check()?;
            let draws = Draws::new(seed, number, keys);
            let batch = Batch::new(Arc::clone(&plan), draws, number, 1);
            SqlClient::connect(&endpoint, batch, protocol, Recovery::default())
                .map_err(|e| e.during(format_args!("client {} of {clients}", number + 1)))
        };
        (0..clients).map(connect).collect::<Result<Vec<_>>>()
    })?;
    Ok(Blocking::all(clients))
}
