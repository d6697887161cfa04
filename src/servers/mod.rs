//! Where to measure: a container, a child process or the user's own server.

pub(crate) mod advice;
mod backend;
pub(crate) mod cache;
mod child;
mod cluster;
mod conda;
mod container;
mod copy;
mod describe;
mod dial;
mod disk;
mod external;
mod finder;
mod folder;
mod in_force;
mod log;
mod pool;
mod process;
mod program;
mod provisioner;
mod reaper;
mod refusals;
mod running;
mod seed_cache;
mod server;
mod settings;
mod slot;
mod snapshot;
mod targets;
mod throwaway;
mod tls;
mod url;

pub(crate) use backend::{Backend, Clustering, ContainerSetup, Description, Launch, Threading};
pub(crate) use child::Child;
#[cfg(test)]
pub(crate) use container::Engine;
pub(crate) use container::reap_if_asked;
pub(crate) use copy::copy_data;
pub(crate) use dial::{Dialer, Roots};
pub(crate) use external::{check_prefix, is_external_in_use, new_prefix, open_shared};
pub(crate) use folder::Folder;
pub(crate) use in_force::in_bytes;
pub(crate) use pool::Pool;
pub(crate) use program::{Program, leading_version, on_path};
pub(crate) use provisioner::preview;
pub(crate) use seed_cache::SeedCache;
pub(crate) use server::Server;
pub(crate) use settings::{Settings, listed, options};
pub(crate) use slot::Slot;
pub(crate) use snapshot::Snapshot;
pub(crate) use targets::Targets;
pub(crate) use throwaway::PATIENCE;
pub(crate) use tls::Certificates;
pub(crate) use url::{UrlParts, UrlSyntax};

use crate::base::error::Result;
use crate::base::machine::data_root;

/// What the program says of a folder or a container if it has to end at once.
const LEFT_HERE: &str =
    "a throwaway server's folder or container is left: `twinbench clean` removes it";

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

/// A server from `image` on an engine of the test's own.
#[cfg(test)]
pub(crate) fn start_container(
    backend: &'static dyn Backend,
    engine: Engine,
    image: &str,
    spec: &crate::model::ServerSpec,
) -> Result<Server> {
    let containers = container::Containers {
        engine: engine.into(),
        image: image.to_owned(),
        snapshot: None,
    };
    throwaway::start(backend, &containers, spec)
}
