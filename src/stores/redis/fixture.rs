//! A case's keys: loading them, refilling or trimming them off the clock, and removing them.

use std::time::Duration;

use super::ops::{self, Needs};
use super::plan::{self, Chooser, Keys, Part, Word};
use super::redis_error;
use crate::base::cancel;
use crate::base::error::{Error, Result};
use crate::load::{Fixture, MIN_ROUNDS, filler};
use crate::model::{Case, Distribution, Endpoint, SetupScript};
use crate::servers::Server;

/// The most that a drained or growing key holds, unless a few rounds of the clients need more.
const MAX_ELEMENTS: u64 = 200_000;
const MAX_BYTES: u64 = 64 << 20;

/// Roughly how much one round trip loads.
const CHUNK_BYTES: usize = 1 << 20;

/// How long clean-up after a signal or a failure waits for a server that may be frozen.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct KeyFixture {
    endpoint: Endpoint,
    prefix: String,
    throwaway: bool,
    /// Whether it is a throwaway server that writes to disk in the background.
    settles: bool,
    payload: u64,
    /// The key that the operation drains or grows, and how many operations it lasts for.
    cycle: Option<(Needs, u64)>,
}

impl KeyFixture {
    /// Whatever was loaded is removed again if this fails.
    pub fn load(case: &Case, server: &Server, needs: &[Needs]) -> Result<Self> {
        let payload = case.payload.unwrap_or(3);
        let round = u64::from(case.clients) * u64::from(case.depth);
        let capacity = (MAX_BYTES / payload.max(1))
            .min(MAX_ELEMENTS)
            .max(2 * u64::from(MIN_ROUNDS) * round);
        let cycle = needs
            .iter()
            .find(|needs| matches!(needs, Needs::Supply(..) | Needs::Space(_)));
        let mut data = Self {
            endpoint: server.endpoint().clone(),
            prefix: server.prefix().to_owned(),
            throwaway: server.is_throwaway(),
            settles: server.is_throwaway() && server.defers_writes(),
            payload,
            cycle: cycle.map(|needs| (*needs, capacity)),
        };
        if let Err(error) = data.load_all(case, needs) {
            let _ = data.finish();
            return Err(error.during("loading the keys"));
        }
        Ok(data)
    }

    fn load_all(&mut self, case: &Case, all: &[Needs]) -> Result<()> {
        let keys = case.keys.unwrap_or(1);
        for (index, needs) in all.iter().enumerate() {
            match *needs {
                _ if all[..index].contains(needs) => {}
                Needs::Keys(command) => self.fill_builtin(command, keys)?,
                Needs::Fixed(count, command) => self.fill_builtin(command, count)?,
                Needs::Supply(..) | Needs::Space(_) => self.reset()?,
                Needs::Nothing => {}
            }
        }
        if let Some(setup) = &case.setup {
            self.run_script(setup, keys)?;
        }
        self.settle()
    }

    /// Rewrites the append-only file and waits for any background save. Otherwise what was loaded,
    /// or what earlier cases wrote, would set off a rewrite on the clock.
    fn settle(&self) -> Result<()> {
        if !self.settles {
            return Ok(());
        }
        let mut connection = self.endpoint.redis()?;
        let mut rewritten = false;
        loop {
            let info = redis::cmd("INFO").arg("persistence").query(&mut connection);
            let info: String = info.map_err(redis_error)?;
            if info.contains("_in_progress:1") || info.contains("aof_rewrite_scheduled:1") {
                cancel::sleep(Duration::from_millis(10))?;
            } else if info.contains("aof_enabled:1") && !std::mem::replace(&mut rewritten, true) {
                // This is refused only if a rewrite has just begun by itself, which does as well.
                let _ = redis::cmd("BGREWRITEAOF").exec(&mut connection);
            } else {
                return Ok(());
            }
        }
    }

    /// One command a line. A line with `${key}` runs once for each key.
    fn run_script(&self, script: &SetupScript, keys: u64) -> Result<()> {
        let text = script.text();
        let lines = (1..).zip(text.lines().map(str::trim));
        for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
            let run = || {
                let words = super::script::words(&line.replace("${keys}", &keys.to_string()));
                let words =
                    plan::command(&words.map_err(Error::failed)?, &self.prefix, self.payload);
                let for_each_key = words.iter().flatten().any(|part| *part == Part::Key);
                self.fill(words, if for_each_key { keys } else { 1 }, keys)
            };
            run().map_err(|error| error.during(format_args!("{}:{number}", script.name)))?;
        }
        Ok(())
    }

    fn fill_builtin(&self, command: &str, count: u64) -> Result<()> {
        self.fill(
            ops::parse(command, &self.prefix, self.payload),
            count,
            count,
        )
    }

    /// Runs `words` with each key from 1 to `count`. Payloads are the plain filler, as in MySQL.
    fn fill(&self, mut words: Vec<Word>, count: u64, keys: u64) -> Result<()> {
        for part in words.iter_mut().flatten() {
            if let Part::Stamp(width) = *part {
                *part = Part::Bytes(filler(width));
            }
        }
        let size: usize = words
            .iter()
            .flatten()
            .map(|part| part.width().unwrap_or(20) + 8)
            .sum();
        let chunk = (CHUNK_BYTES / size.max(1)).clamp(1, 5000) as u64;
        let mut chooser = Chooser::new(
            Keys {
                sampler: Distribution::Uniform.over(keys),
                first: 1,
            },
            0,
            0,
        );
        let endpoint = self.endpoint.clone();
        cancel::abandonable(move || {
            let mut connection = endpoint.redis()?;
            for first in (1..=count).step_by(chunk as usize) {
                cancel::check()?;
                let mut pipeline = redis::pipe();
                for key in first..(first + chunk).min(count + 1) {
                    chooser.key = key;
                    pipeline.add_command(chooser.command(&words));
                }
                pipeline.exec(&mut connection).map_err(first_error)?;
            }
            Ok(())
        })
    }

    fn remove_prefixed(&self, connection: &mut redis::Connection) -> redis::RedisResult<()> {
        let mut cursor = 0u64;
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor)
                .arg("MATCH")
                .arg(format!("{}*", self.prefix))
                .arg("COUNT")
                .arg(5000);
            let (next, keys): (u64, Vec<Vec<u8>>) = scan.query(connection)?;
            if !keys.is_empty() {
                redis::cmd("DEL").arg(keys).exec(connection)?;
            }
            if next == 0 {
                return Ok(());
            }
            cursor = next;
        }
    }
}

/// A pipeline's error lists every command that failed, which may be thousands with one cause.
fn first_error(error: redis::RedisError) -> Error {
    match error.clone().into_server_errors().as_deref() {
        Some([(_, first), ..]) => redis_error(format_args!(
            "{} {}",
            first.code(),
            first.details().unwrap_or_default()
        )),
        _ => redis_error(error),
    }
}

impl Fixture for KeyFixture {
    fn capacity(&self) -> Option<u64> {
        self.cycle.map(|(_, capacity)| capacity)
    }

    fn reset(&mut self) -> Result<()> {
        let Some((needs @ (Needs::Supply(key, _) | Needs::Space(key)), capacity)) = self.cycle
        else {
            return Ok(());
        };
        self.fill_builtin(&format!("DEL ${{prefix}}{key}"), 1)?;
        match needs {
            Needs::Supply(_, command) => self.fill_builtin(command, capacity),
            _ => Ok(()),
        }
    }

    fn finish(&mut self) -> Result<()> {
        let mut endpoint = self.endpoint.clone();
        if cancel::requested() {
            if self.throwaway {
                return Ok(());
            }
            endpoint.timeout = endpoint.timeout.min(CLEAN_UP_TIMEOUT);
        }
        let mut connection = endpoint.redis()?;
        let removed = if self.throwaway {
            match redis::cmd("FLUSHALL").arg("SYNC").exec(&mut connection) {
                // Before version 6.2 there is no such option, and no need for it.
                Err(error) if error.code() == Some("ERR") => {
                    redis::cmd("FLUSHALL").exec(&mut connection)
                }
                flushed => flushed,
            }
        } else {
            self.remove_prefixed(&mut connection)
        };
        let what = format_args!("removing the keys {}*", self.prefix);
        removed.map_err(|error| redis_error(error).during(what))?;
        self.settle()
    }
}
