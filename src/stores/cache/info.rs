//! What the cache says of itself, and its limit on memory.

use crate::base::error::{Error, Result};
use crate::base::units::Bytes;
use crate::model::Endpoint;
use crate::servers::Server;
use crate::stores::redis::redis_error;

const POLICY: &str = "maxmemory-policy";
const NO_EVICTION: &str = "noeviction";

/// The answer to `INFO`; empty where that is denied.
pub(super) struct Info(String);

impl Info {
    pub fn ask(connection: &mut redis::Connection) -> Result<Self> {
        match redis::cmd("INFO").query(connection) {
            Err(error) if error.code().is_some() => Ok(Self(String::new())),
            answer => answer.map(Self).map_err(redis_error),
        }
    }

    fn text(&self, name: &str) -> Option<&str> {
        (self.0.lines()).find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.text(name)?.parse().ok()
    }

    /// In all databases.
    pub fn keys(&self) -> u64 {
        let count = |line: &str| -> Option<u64> {
            let (_, rest) = line.strip_prefix("db")?.split_once(":keys=")?;
            rest.split(',').next()?.parse().ok()
        };
        self.0.lines().filter_map(count).sum()
    }

    /// The bytes past which it evicts, and how it chooses what.
    pub fn eviction(&self) -> Option<(u64, &str)> {
        let limit = self.number("maxmemory").filter(|it| *it > 0);
        limit.zip(
            self.text("maxmemory_policy")
                .filter(|it| *it != NO_EVICTION),
        )
    }
}

/// A throwaway server's settings as they were before a case's `maxmemory`.
pub(super) struct Limit {
    endpoint: Endpoint,
    before: [(&'static str, String); 2],
}

impl Limit {
    /// A server that would refuse writes at its limit is told to evict the least recently used keys.
    pub fn set(server: &Server, bytes: u64) -> Result<Self> {
        if !server.is_throwaway() {
            return Err(Error::usage("`maxmemory` is never set on your own server"));
        }
        let endpoint = server.endpoint().clone();
        let info = Info::ask(&mut endpoint.redis()?)?;
        if let Some(used) = info.number("used_memory").filter(|used| *used >= bytes) {
            return Err(Error::usage(format_args!(
                "a `maxmemory` of {} leaves no room for entries: Redis uses {} when it is empty",
                Bytes(bytes),
                Bytes(used)
            )));
        }
        let policy = info.text("maxmemory_policy").unwrap_or(NO_EVICTION);
        let evicting = match policy {
            NO_EVICTION => "allkeys-lru",
            chosen => chosen,
        };
        let settings = |bytes: u64, policy: &str| {
            [
                ("maxmemory", bytes.to_string()),
                (POLICY, policy.to_owned()),
            ]
        };
        configure(&endpoint, &settings(bytes, evicting))?;
        let before = settings(info.number("maxmemory").unwrap_or(0), policy);
        Ok(Self { endpoint, before })
    }

    pub fn undo(self) -> Result<()> {
        configure(&self.endpoint, &self.before)
    }
}

fn configure(endpoint: &Endpoint, settings: &[(&str, String)]) -> Result<()> {
    let mut commands = redis::pipe();
    for setting in settings {
        commands.cmd("CONFIG").arg("SET").arg(setting);
    }
    let done = commands.exec(&mut endpoint.redis()?);
    done.map_err(|error| redis_error(error).during("setting maxmemory"))
}
