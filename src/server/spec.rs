//! Which server a suite asks for.

use std::path::PathBuf;
use std::time::Duration;

use super::Endpoint;
use crate::store::Store;
use crate::suite::NamedFile;

/// Two cases with equal specs can share a server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ServerSpec {
    pub store: Store,
    pub source: Source,
    /// The server's own flags: the suite's, then the group's.
    pub args: Vec<String>,
    pub config: Option<NamedFile>,
    /// Whether any compatible server will do when the version cannot be had. Only for built-in
    /// suites outside the gate.
    pub any_version: bool,
    /// The longest wait for one reply.
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// Such as `8` or `8.4`, of the product that the store is named after.
    Version(String),
    Image(String),
    /// An absolute path, or a bare name to look up on `PATH`.
    Binary(PathBuf),
    /// The user's own server.
    Url(Endpoint),
}

impl ServerSpec {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

    /// The default version with stock settings.
    pub fn stock(store: Store) -> Self {
        let version = match store {
            Store::Redis => "8",
            Store::Mysql => "8.4",
        };
        Self {
            store,
            source: Source::Version(version.to_owned()),
            args: Vec::new(),
            config: None,
            any_version: false,
            timeout: Self::DEFAULT_TIMEOUT,
        }
    }
}
