//! The stores: what each can be asked to do, and how a case becomes a workload on it.

mod closure;
pub(crate) mod mysql;
pub(crate) mod redis;

use serde::{Deserialize, Serialize};

pub(crate) use closure::Closure;

use crate::error::Result;
use crate::load::{Distribution, Workload};
use crate::server::Server;
use crate::suite::Case;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Store {
    Redis,
    Mysql,
}

impl Store {
    pub const ALL: [Self; 2] = [Self::Redis, Self::Mysql];

    /// As suites and records spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Redis => "redis",
            Self::Mysql => "mysql",
        }
    }

    /// As prose spells it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Redis => "Redis",
            Self::Mysql => "MySQL",
        }
    }

    pub fn builtins(self) -> Vec<Builtin> {
        match self {
            Self::Redis => redis::builtins(),
            Self::Mysql => mysql::builtins(),
        }
    }
}

/// What a suite needs to know of a built-in operation to check a group that names it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Builtin {
    pub name: &'static str,
    pub data: Data,
    /// The default payload in bytes; `None` if the operation has none.
    pub payload: Option<u64>,
    /// Payloads that one operation sends or receives, such as 10 for MSET.
    pub values: u32,
    /// Whether several fit in one round trip, so that `depth` means something.
    pub batches: bool,
    pub writes: bool,
    /// Whether it can be part of a mix. One that drains or grows its data cannot.
    pub mixes: bool,
    /// The default distribution.
    pub distribution: Distribution,
}

/// What an operation works on, and so which of a group's size keys apply to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Data {
    /// Nothing that a suite can size.
    None,
    /// `keys` keys, members or rows.
    Keys,
    /// `tables` sysbench tables of `rows` rows.
    Tables,
}

/// Loads the data that `case` needs and that is slow to make, so that a snapshot can hold it.
/// [`open`] does this too, and finds it done.
pub(crate) fn seed(case: &Case, server: &Server) -> Result<()> {
    match case.store() {
        // Redis is filled faster than it reads a dump.
        Store::Redis => Ok(()),
        Store::Mysql => mysql::seed(case, server),
    }
}

/// Loads the case's data and connects its clients. `seed` decides their keys and bytes; a new
/// workload on data that an earlier one wrote needs a new seed, or it would write the same again.
///
/// Only one workload is open on a server at a time.
pub(crate) fn open(case: &Case, server: &Server, seed: u64) -> Result<Workload> {
    let mut workload = match case.store() {
        Store::Redis => redis::open(case, server, seed),
        Store::Mysql => mysql::open(case, server, seed),
    }?;
    workload.watch_server_cpu(server.cpu_clock());
    Ok(workload)
}
