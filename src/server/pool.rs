//! Starts servers on demand, and keeps the running ones.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use super::process::Processes;
use super::way::Way;
use super::{Server, ServerSpec, Source, folder, own, throwaway};
use crate::console;
use crate::error::{Error, Result};
use crate::record::Provider;
use crate::store::Store;

/// Decides once how each kind of server is had, and keeps the running ones.
pub(crate) struct Pool {
    provider: Option<Provider>,
    /// Failures too, so that each case does not wait for the same failed download.
    ways: HashMap<(Store, Source, bool), Result<Way>>,
    running: HashMap<ServerSpec, Server>,
    swept: BTreeSet<Provider>,
    allow_replicas: bool,
}

impl Pool {
    /// `provider` insists on containers or on processes where a suite names only a version.
    pub fn new(provider: Option<Provider>) -> Self {
        Self {
            provider,
            ways: HashMap::new(),
            running: HashMap::new(),
            swept: BTreeSet::new(),
            allow_replicas: false,
        }
    }

    /// Accepts a read-only replica, for a caller that may only read.
    pub fn allow_replicas(mut self) -> Self {
        self.allow_replicas = true;
        self
    }

    /// The running server with these settings, started if need be. Any other throwaway server is
    /// stopped first, so that its background work cannot disturb a measurement.
    pub fn get(&mut self, spec: &ServerSpec) -> Result<&Server> {
        (self.running).retain(|other, server| other == spec || !server.is_throwaway());
        if !self.running.contains_key(spec) {
            let server = self.start(spec)?;
            self.running.insert(spec.clone(), server);
        }
        Ok(&self.running[spec])
    }

    /// A new server that the caller owns.
    pub fn start(&mut self, spec: &ServerSpec) -> Result<Server> {
        let way = self.way(spec)?;
        if self.swept.insert(way.provider()) {
            // What cannot be removed is for `twinbench clean` to report.
            folder::sweep(&folder::data_root());
            if let Way::Container(containers) = &way {
                containers.engine.sweep();
            }
        }
        let server = match way {
            Way::Own(endpoint) => {
                let mut visit = own::Visit::new(&endpoint);
                visit.allow_replica = self.allow_replicas;
                visit.open(spec)
            }
            Way::Container(containers) => throwaway::start(&containers, spec),
            Way::Process(program) => {
                let snapshot = None;
                throwaway::start(&Processes { program, snapshot }, spec)
            }
        }?;
        announce(&server);
        Ok(server)
    }

    /// Stops the running servers. The next `get` starts one by the same way.
    pub fn stop_all(&mut self) {
        self.running.clear();
    }

    /// How this server would be started. It starts none, but may pull or install one.
    pub fn provider_for(&mut self, spec: &ServerSpec) -> Result<Provider> {
        Ok(self.way(spec)?.provider())
    }

    /// After a case failed: discards its throwaway server, so that the next `get` starts another,
    /// and adds the end of its log to `error` if it had died.
    pub fn discard(&mut self, spec: &ServerSpec, error: Error) -> Error {
        if self.running.get(spec).is_some_and(Server::is_throwaway)
            && let Some(mut server) = self.running.remove(spec)
        {
            return server.explain(error);
        }
        error
    }

    fn way(&mut self, spec: &ServerSpec) -> Result<Way> {
        let key = (spec.store, spec.source.clone(), spec.any_version);
        let choose = || Way::choose(spec, self.provider);
        self.ways.entry(key).or_insert_with(choose).clone()
    }
}

/// Says which way was used, once however many servers it gives.
fn announce(server: &Server) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let info = server.info();
    let how = match info.provider {
        Provider::Container => "in a container, from",
        Provider::Process => "as a child process, from",
        Provider::External => "at",
    };
    let line = format!(
        "using {} {} {how} {}",
        info.product, info.version, info.source
    );
    if SAID.lock().is_ok_and(|mut said| said.insert(line.clone())) {
        console::note(line);
    }
}
