//! What containers and child processes share: a port, a password, the wait until the server answers,
//! and the end of the log when it does not.

use std::net::{Ipv4Addr, TcpListener};
use std::time::{Duration, Instant};

use mysql::prelude::Queryable;

use super::settings::Settings;
use super::{Address, Endpoint, Hold, Secret, Server, ServerSpec};
use super::{describe, mysql_error, random_hex, redis_error};
use crate::cancel;
use crate::error::{Context, Error, Kind, Result};
use crate::record::{Network, Provider};
use crate::store::Store;

/// The database that a throwaway MySQL comes with.
pub(super) const DATABASE: &str = "sbtest";

/// How long a server may take to start or to stop. Initialising MySQL on a slow disk takes minutes.
pub(super) const PATIENCE: Duration = Duration::from_secs(300);

const LOG_LINES: usize = 15;

/// Starts servers: on empty data, or on copies of a stopped server's.
pub(super) trait Launcher: Send + Sync {
    /// Returns without waiting for the server to answer.
    fn launch(&self, settings: &Settings) -> Result<Launched>;
}

pub(super) struct Launched {
    pub running: Box<dyn Running>,
    /// On 127.0.0.1.
    pub port: u16,
    pub password: Secret,
    pub origin: Origin,
}

/// What a record holds about a server that the server cannot say itself.
pub(super) struct Origin {
    pub provider: Provider,
    pub source: String,
    pub network: Network,
    pub warnings: Vec<String>,
}

/// A server that we started. Dropping it kills it and removes its data.
pub(super) trait Running: Send + Sync {
    /// The server's process, if it is visible from here.
    fn pid(&self) -> Option<u32>;
    /// Keeps at least its main thread on `core`, where that is allowed.
    fn hold_on(&self, core: usize);
    /// How it ended, if it has.
    fn ended(&mut self) -> Option<String>;
    /// At least the last lines of its output.
    fn log(&self) -> String;
    /// Keeps the data of a server that has ended.
    fn keep(self: Box<Self>) -> Result<Box<dyn Launcher>>;
}

pub(super) fn start(launcher: &dyn Launcher, spec: &ServerSpec) -> Result<Server> {
    let settings = Settings::of(spec);
    let mut retries = 0..4;
    loop {
        let mut launched = launcher.launch(&settings)?;
        let endpoint = Endpoint {
            address: Address::Tcp {
                host: Ipv4Addr::LOCALHOST.to_string(),
                port: launched.port,
            },
            user: (spec.store == Store::Mysql).then(|| "root".to_owned()),
            password: Some(launched.password),
            database: (spec.store == Store::Mysql).then(|| DATABASE.to_owned()),
            tls: None,
            timeout: spec.timeout,
        };
        let patient = patient(&endpoint);
        if let Err(error) = wait_until_ready(launched.running.as_mut(), spec.store, &patient) {
            if error.kind() == Kind::Cancelled {
                return Err(error);
            }
            let log = launched.running.log();
            // Another program can take the port between our finding it free and the server's start.
            if log.contains("Address already in use") && retries.next().is_some() {
                continue;
            }
            let (title, source) = (spec.store.title(), launched.origin.source);
            let message = format!("{title} ({source}) did not start: {error}{}", tail(&log));
            return Err(Error::failed(hide(&message, &endpoint)));
        }
        launched.origin.warnings.extend(settings.warnings());
        let description = describe::ask(spec.store, &patient)?;
        return Ok(Server {
            spec: spec.clone(),
            endpoint,
            info: description.into_record(launched.origin, &settings.changed()),
            hold: Hold::Throwaway(launched.running),
        });
    }
}

/// A suite's short time-out is for its cases, not for a server that is starting or stopping.
fn patient(endpoint: &Endpoint) -> Endpoint {
    Endpoint {
        timeout: endpoint.timeout.max(ServerSpec::DEFAULT_TIMEOUT),
        ..endpoint.clone()
    }
}

/// Only a query with our password shows that this is our server, and not an image's temporary one.
fn wait_until_ready(running: &mut dyn Running, store: Store, endpoint: &Endpoint) -> Result<()> {
    let began = Instant::now();
    loop {
        if let Some(how) = running.ended() {
            return Err(Error::failed(format_args!("it ended with {how}")));
        }
        let endpoint = endpoint.clone();
        let answer = cancel::abandonable(move || match store {
            Store::Redis => (redis::cmd("PING").exec(&mut endpoint.redis()?)).map_err(redis_error),
            Store::Mysql => (endpoint.mysql()?.query_drop("SELECT 1")).map_err(mysql_error),
        });
        match answer {
            Ok(()) => return Ok(()),
            Err(error) if began.elapsed() > PATIENCE => {
                return Err(error.during(format_args!("no answer in {} s", PATIENCE.as_secs())));
            }
            Err(_) => cancel::sleep((began.elapsed() / 10).clamp(cancel::POLL / 10, cancel::POLL))?,
        }
    }
}

/// Shuts the server down with all of its data on disk, so that a copy has nothing to recover.
pub(super) fn stop(
    mut running: Box<dyn Running>,
    store: Store,
    endpoint: &Endpoint,
) -> Result<Box<dyn Launcher>> {
    let endpoint = Endpoint {
        timeout: PATIENCE,
        ..endpoint.clone()
    };
    let asked = cancel::abandonable(move || match store {
        Store::Redis => {
            let mut connection = endpoint.redis()?;
            match redis::cmd("SHUTDOWN").arg("SAVE").exec(&mut connection) {
                // Success is a closed connection.
                Err(error) if !error.is_io_error() => Err(redis_error(error)),
                _ => Ok(()),
            }
        }
        Store::Mysql => match endpoint.mysql()?.query_drop("SHUTDOWN") {
            Err(error @ mysql::Error::MySqlError(_)) => Err(mysql_error(error)),
            _ => Ok(()),
        },
    });
    let doing = format!("stopping {} to copy its data", store.title());
    asked.map_err(|error| explain(running.as_mut(), error).during(&doing))?;
    let began = Instant::now();
    let problem = loop {
        match running.ended() {
            Some(how) if how == exit_status(0) => return running.keep(),
            Some(how) => break format!("it ended with {how}"),
            None if began.elapsed() > PATIENCE => break "it did not stop".to_owned(),
            None => cancel::sleep(cancel::POLL / 2)?,
        }
    };
    Err(Error::failed(problem + &tail(&running.log())).during(doing))
}

pub(super) fn exit_status(code: i64) -> String {
    format!("exit status {code}")
}

pub(super) fn explain(running: &mut dyn Running, error: Error) -> Error {
    if error.kind() == Kind::Cancelled {
        return error;
    }
    // A dying server's sockets close a moment before its end can be seen.
    for _ in 0..10 {
        if let Some(how) = running.ended() {
            let log = tail(&running.log());
            return Error::failed(format_args!("{error}; the server died with {how}{log}"));
        }
        std::thread::sleep(cancel::POLL);
    }
    error
}

/// The last lines of a log, to end an error with.
pub(super) fn tail(log: &str) -> String {
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    if lines.is_empty() {
        return "; its log is empty".to_owned();
    }
    let last = &lines[lines.len().saturating_sub(LOG_LINES)..];
    format!("; the end of its log:\n    {}", last.join("\n    "))
}

/// A server that rejects a line of its configuration prints that line.
fn hide(text: &str, endpoint: &Endpoint) -> String {
    match &endpoint.password {
        Some(password) => text.replace(password.reveal(), "***"),
        None => text.to_owned(),
    }
}

pub(super) fn free_port() -> Result<u16> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|l| l.local_addr());
    Ok(address.context("finding a free port")?.port())
}

/// Has every class of character that a password policy may ask for, and none that needs quoting.
pub(super) fn new_password() -> Secret {
    Secret::new(format!("Tb0_{}", random_hex(28)))
}
