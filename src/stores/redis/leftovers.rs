//! Removes a run's keys from a server that stays.

use std::time::{Duration, Instant};

use redis::{Connection, RedisResult};

use super::redis_error;
use crate::base::error::{Error, Result};
use crate::base::{cancel, console};
use crate::model::Endpoint;

const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// Commands that were on their way when a client left may still make keys behind the scan, so it is
/// repeated until it finds none. After this many scans, something else is writing.
const MOST_SCANS: u32 = 20;

/// Removes the keys that begin with the text `prefix` from the endpoint's database, and says how many
/// there were. A signal does not stop it.
pub(crate) fn remove(endpoint: &Endpoint, prefix: &str) -> Result<u64> {
    if prefix.is_empty() {
        return Err(Error::usage("the prefix is empty, so every key would go"));
    }
    let mut removal = Removal {
        connection: endpoint.redis()?,
        prefix,
        removed: 0,
        // After a signal the user is waiting for the program to end.
        next_report: Instant::now() + PROGRESS_EVERY * u32::from(!cancel::requested()),
    };
    for _ in 0..MOST_SCANS {
        if !removal.scan().map_err(redis_error)? {
            return Ok(removal.removed);
        }
    }
    Err(Error::failed(format_args!(
        "new keys that begin with {prefix} keep appearing; stop the run that writes them"
    )))
}

/// The numbers of the databases that hold keys. None, if the server will not say.
pub(super) fn databases(endpoint: &Endpoint) -> Result<Vec<String>> {
    let info = redis::cmd("INFO").arg("keyspace").clone();
    let info: String = info.query(&mut endpoint.redis()?).unwrap_or_default();
    let number = |line: &str| Some(line.strip_prefix("db")?.split_once(':')?.0.to_owned());
    Ok(info.lines().filter_map(number).collect())
}

struct Removal<'a> {
    connection: Connection,
    prefix: &'a str,
    removed: u64,
    next_report: Instant,
}

impl Removal<'_> {
    /// Goes through the database once, and says whether it found any key.
    fn scan(&mut self) -> RedisResult<bool> {
        let escaped = self.prefix.bytes().flat_map(|byte| [b'\\', byte]);
        let pattern: Vec<u8> = escaped.chain(*b"*").collect();
        let (mut cursor, mut found) = (0u64, false);
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor).arg("MATCH").arg(&pattern);
            let scan = scan.arg("COUNT").arg(5000);
            let (next, keys): (u64, Vec<Vec<u8>>) = scan.query(&mut self.connection)?;
            if !keys.is_empty() {
                found = true;
                self.removed += self.delete(&keys)?;
            }
            if Instant::now() >= self.next_report {
                let (prefix, removed) = (self.prefix, self.removed);
                console::note(format_args!(
                    "removing the keys {prefix}*: {removed} so far"
                ));
                self.next_report = Instant::now() + PROGRESS_EVERY;
            }
            if next == 0 {
                return Ok(found);
            }
            cursor = next;
        }
    }

    /// `UNLINK` frees a large key without stalling the server. Not every user may call it.
    fn delete(&mut self, keys: &[Vec<u8>]) -> RedisResult<u64> {
        match redis::cmd("UNLINK").arg(keys).query(&mut self.connection) {
            Err(error) if error.code().is_some() => {
                redis::cmd("DEL").arg(keys).query(&mut self.connection)
            }
            unlinked => unlinked,
        }
    }
}
