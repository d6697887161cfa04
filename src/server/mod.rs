//! Where to measure: a container, a child process or the user's own server.

mod connect;
mod endpoint;
mod spec;

pub(crate) use connect::{mysql_error, redis_error};
pub(crate) use endpoint::{Address, Endpoint, Secret, Tls};
pub(crate) use spec::{ServerSpec, Source};

use crate::error::{Error, Result};
use crate::load::CpuClock;
use crate::record::{self, Provider};

/// A server that answers. Dropping a throwaway one removes it and its data.
pub(crate) struct Server {
    endpoint: Endpoint,
    info: record::Server,
}

impl Server {
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub fn info(&self) -> &record::Server {
        &self.info
    }

    /// Whether we started it, so that all of its data is ours.
    pub fn is_throwaway(&self) -> bool {
        self.info.provider != Provider::External
    }

    /// What our keys and tables begin with: empty on a throwaway server, and `twinbench_` with a
    /// random part and `_` on the user's own.
    pub fn prefix(&self) -> &str {
        ""
    }

    pub fn cpu_clock(&self) -> Option<CpuClock> {
        None
    }

    /// Whether the server may still be writing to disk after it has answered a write.
    pub fn defers_writes(&self) -> bool {
        true
    }

    /// Stops a throwaway server cleanly and keeps its data, to start copies from.
    pub fn into_snapshot(self) -> Result<Snapshot> {
        Err(Error::failed("not built yet"))
    }
}

/// A stopped server's data.
pub(crate) struct Snapshot;

impl Snapshot {
    /// A fresh server on a copy of the data, by the same provider and network path. For the user's
    /// own server, that server again.
    pub fn start(&self) -> Result<Server> {
        Err(Error::failed("not built yet"))
    }
}

/// Decides once how each kind of server is had, and keeps the running ones.
pub(crate) struct Pool;

impl Pool {
    /// `provider` insists on containers or on processes.
    pub fn new(provider: Option<Provider>) -> Self {
        let _ = provider;
        Self
    }

    /// The running server with these settings, started if need be. Any other throwaway server is
    /// stopped first, so that its background work cannot disturb a measurement.
    pub fn get(&mut self, spec: &ServerSpec) -> Result<&Server> {
        let _ = spec;
        Err(Error::failed("not built yet"))
    }

    /// A new server that the caller owns.
    pub fn start(&mut self, spec: &ServerSpec) -> Result<Server> {
        let _ = spec;
        Err(Error::failed("not built yet"))
    }

    /// After a case failed: discards its throwaway server, so that the next `get` starts another,
    /// and adds the end of its log to `error` if it had died.
    pub fn discard(&mut self, spec: &ServerSpec, error: Error) -> Error {
        let _ = spec;
        error
    }
}
