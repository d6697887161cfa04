//! Where to measure: a container, a child process or the user's own server.

mod cache;
mod child;
mod conda;
mod connect;
mod container;
mod describe;
mod endpoint;
mod folder;
mod initialise;
mod own;
mod pool;
mod process;
mod program;
mod settings;
mod spec;
mod throwaway;
mod way;

pub(crate) use connect::{mysql_error, redis_error};
pub(crate) use endpoint::{Address, Endpoint, Secret, Tls};
pub(crate) use folder::{Folder, data_root};
pub(crate) use pool::Pool;
pub(crate) use spec::{ServerSpec, Source};
pub(crate) use way::preview;

use crate::error::{Error, Result};
use crate::load::CpuClock;
use crate::record::{self, Provider};
use throwaway::{Launcher, Running};

/// A server that answers. Dropping a throwaway one removes it and its data.
pub(crate) struct Server {
    spec: ServerSpec,
    endpoint: Endpoint,
    info: record::Server,
    hold: Hold,
}

/// What has to be undone when a server is dropped.
enum Hold {
    Throwaway(Box<dyn Running>),
    Own(Box<own::Visit>),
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
        match &self.hold {
            Hold::Throwaway(_) => "",
            Hold::Own(visit) => &visit.prefix,
        }
    }

    pub fn cpu_clock(&self) -> Option<CpuClock> {
        let Hold::Throwaway(running) = &self.hold else {
            return None;
        };
        let clock = CpuClock::of(running.pid()?);
        clock.read().map(|_| clock)
    }

    /// Keeps a throwaway Redis on `core`, where that is allowed. One with I/O threads stays free.
    pub fn hold_on(&self, core: usize) {
        let has_one_thread = self
            .info
            .settings
            .get("io-threads")
            .is_none_or(|n| n == "1");
        if let Hold::Throwaway(running) = &self.hold
            && has_one_thread
        {
            running.hold_on(core);
        }
    }

    /// Whether the server may still be writing to disk after it has answered a write.
    pub fn defers_writes(&self) -> bool {
        describe::defers_writes(&self.info)
    }

    /// Adds the end of a throwaway server's log to `error` if the server has died.
    pub fn explain(&mut self, error: Error) -> Error {
        match &mut self.hold {
            Hold::Throwaway(running) => throwaway::explain(running.as_mut(), error),
            Hold::Own(_) => error,
        }
    }

    /// Stops a throwaway server cleanly and keeps its data, to start copies from.
    pub fn into_snapshot(self) -> Result<Snapshot> {
        let data = match self.hold {
            Hold::Throwaway(running) => {
                Data::Kept(throwaway::stop(running, self.spec.store, &self.endpoint)?)
            }
            Hold::Own(visit) => Data::Own(visit),
        };
        let spec = self.spec;
        Ok(Snapshot { spec, data })
    }
}

/// A stopped server's data.
pub(crate) struct Snapshot {
    spec: ServerSpec,
    data: Data,
}

enum Data {
    Kept(Box<dyn Launcher>),
    Own(Box<own::Visit>),
}

impl Snapshot {
    /// A fresh server on a copy of the data, by the same provider and network path. For the user's
    /// own server, that server again.
    pub fn start(&self) -> Result<Server> {
        match &self.data {
            Data::Kept(launcher) => throwaway::start(launcher.as_ref(), &self.spec),
            Data::Own(visit) => visit.clone().open(&self.spec),
        }
    }
}

/// Removes the folders and containers that killed runs left, and says how each removal went.
pub(crate) fn sweep() -> Vec<Result<String>> {
    let mut results = folder::sweep(&data_root());
    if let Ok(engine) = container::Engine::shared() {
        results.extend(engine.sweep());
    }
    results
}

/// Hexadecimal digits that nobody can guess.
fn random_hex(digits: usize) -> String {
    format!("{:032x}", rand::random::<u128>())[..digits].to_owned()
}

#[cfg(test)]
mod tests;
