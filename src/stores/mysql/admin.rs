//! A connection for statements that may run for minutes.
//!
//! It has no time-out of its own. Instead each call runs on a thread while the caller watches for a
//! signal, and asks over a second connection whether the server still answers.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use mysql::Conn;
use mysql::prelude::{FromRow, Queryable};

use super::mysql_error;
use crate::base::cancel;
use crate::base::error::{Context, Error, Result};
use crate::model::Endpoint;

/// How long a call runs before the server is asked for a sign of life, and between two askings.
const PROBE: Duration = Duration::from_secs(2);

/// How long cleaning up may go on after a signal.
const GRACE: Duration = Duration::from_secs(2);

/// How long a signal waits for the server to take a `KILL`.
const KILL: Duration = Duration::from_millis(500);

pub(crate) struct Admin {
    endpoint: Endpoint,
    /// `None` once a call was given up.
    conn: Option<Conn>,
    /// How long calls may still run after a signal.
    grace: Duration,
    /// Which server this is, since behind a balancer the next connection may reach another.
    node: Option<Node>,
}

/// A server's host name and port, as it gives them.
type Node = Vec<(String, String)>;

fn node(conn: &mut Conn) -> mysql::Result<Node> {
    conn.query("SHOW VARIABLES WHERE Variable_name IN ('hostname', 'port')")
}

impl Admin {
    pub fn connect(endpoint: &Endpoint) -> Result<Self> {
        Self::with_grace(endpoint, Duration::ZERO)
    }

    /// A connection that goes on working for a moment after a signal.
    pub fn for_clean_up(endpoint: &Endpoint) -> Result<Self> {
        Self::with_grace(endpoint, GRACE)
    }

    fn with_grace(endpoint: &Endpoint, grace: Duration) -> Result<Self> {
        if endpoint.database.is_none() {
            return Err(Error::usage(
                "the MySQL URL names no database to keep tables in; end it with /NAME",
            ));
        }
        let mut admin = Self {
            endpoint: endpoint.clone(),
            conn: None,
            grace,
            node: None,
        };
        let options = endpoint.mysql_options()?;
        let options = options.read_timeout(None).write_timeout(None);
        let endpoint = endpoint.clone();
        let connecting = spawn(move || endpoint.mysql_with(options))?;
        admin.conn = Some(admin.wait(&connecting)??);
        // The server's default may be otherwise, and then nothing loaded would be kept.
        admin.run("SET autocommit = 1")?;
        admin.node = admin.call(|conn| Ok(node(conn).ok()))?;
        Ok(admin)
    }

    pub fn skip_binary_log(&mut self) -> Result<()> {
        self.run("SET sql_log_bin = 0")
    }

    /// Runs one statement or several, and reads every result so that no error is lost.
    pub fn run(&mut self, sql: impl Into<String>) -> Result<()> {
        let sql = sql.into();
        self.call(move |conn| {
            let mut results = conn.query_iter(sql)?;
            while let Some(mut rows) = results.iter() {
                rows.try_for_each(|row| row.map(drop))?;
            }
            Ok(())
        })
    }

    pub fn rows<T: FromRow + Send + 'static>(&mut self, sql: impl Into<String>) -> Result<Vec<T>> {
        let sql = sql.into();
        let rows = self.call(move |conn| conn.query_opt(sql))?;
        let rows = rows.into_iter().collect::<Result<_, _>>();
        rows.context("reading MySQL's answer")
    }

    pub fn call<T: Send + 'static>(
        &mut self,
        call: impl FnOnce(&mut Conn) -> mysql::Result<T> + Send + 'static,
    ) -> Result<T> {
        if self.grace.is_zero() {
            cancel::check()?;
        }
        let lost = || Error::failed("the connection to MySQL was given up");
        let mut conn = self.conn.take().ok_or_else(lost)?;
        let id = conn.connection_id();
        let running = spawn(move || (call(&mut conn), conn))?;
        let (result, conn) = self.wait(&running).inspect_err(|_| self.kill(id))?;
        self.conn = Some(conn);
        result.map_err(mysql_error)
    }

    fn wait<T>(&mut self, running: &Receiver<T>) -> Result<T> {
        let mut probe: Option<Receiver<Result<()>>> = None;
        let mut alive = Instant::now();
        loop {
            let round = Instant::now();
            match running.recv_timeout(cancel::POLL) {
                Ok(value) => return Ok(value),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(_) => return Err(Error::failed("a thread that talks to MySQL panicked")),
            }
            if cancel::requested() {
                let left = self.grace.checked_sub(round.elapsed());
                self.grace = left.ok_or_else(Error::cancelled)?;
            }
            match probe.as_ref().map(Receiver::try_recv) {
                None if alive.elapsed() >= PROBE => {
                    let endpoint = self.endpoint.clone();
                    probe = Some(spawn(move || answers(&endpoint))?);
                }
                None | Some(Err(TryRecvError::Empty)) => {}
                Some(Ok(Err(error))) => return Err(error),
                Some(_) => (probe, alive) = (None, Instant::now()),
            }
        }
    }

    /// Ends our own connection `id`, whose statement would otherwise go on and hold its locks.
    fn kill(&self, id: u32) {
        let (endpoint, ours) = (self.endpoint.clone(), self.node.clone());
        let kill = move || {
            let mut conn = endpoint.mysql().ok()?;
            let is_same_server = node(&mut conn).ok()? == ours?;
            is_same_server.then(|| conn.query_drop(format!("KILL {id}")))
        };
        if let Ok(killing) = spawn(kill) {
            let _ = killing.recv_timeout(KILL);
        }
    }
}

/// A refusal, such as "too many connections", is an answer too.
fn answers(endpoint: &Endpoint) -> Result<()> {
    match Conn::new(endpoint.mysql_options()?) {
        Ok(_) | Err(mysql::Error::MySqlError(_)) => Ok(()),
        Err(error) => Err(mysql_error(error).during(&endpoint.address)),
    }
}

fn spawn<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> Result<Receiver<T>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new()
        .spawn(move || drop(sender.send(call())))
        .context("starting a thread")?;
    Ok(receiver)
}
