//! `bulk_insert` as sysbench counts it: an event adds one row to a statement, which is sent when
//! it is full. (In a suite an operation is a whole statement, so that each one is checked work.)

use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use mysql::Conn;
use mysql::prelude::Queryable;

use crate::cancel;
use crate::error::{Error, Result};
use crate::load::{Client, Outcome, Sample};
use crate::server::{Endpoint, mysql_error};

/// The size of sysbench's statements.
const STATEMENT_BYTES: usize = 512 << 10;

/// The longest text of a row.
const ROW_BYTES: usize = ",(2147483647,2147483647)".len();

/// Shared between a client's thread and whoever sends its last rows.
#[derive(Clone)]
pub(super) struct BulkClient(Arc<Mutex<State>>);

struct State {
    conn: Conn,
    table: String,
    sql: String,
    /// Rows in `sql`.
    unsent: u64,
    last_id: u64,
}

impl BulkClient {
    pub fn connect(endpoint: &Endpoint, table: &str) -> Result<Self> {
        let mut conn = endpoint.mysql()?;
        conn.query_drop("SET autocommit = 1").map_err(mysql_error)?;
        Ok(Self(Arc::new(Mutex::new(State {
            conn,
            table: table.to_owned(),
            sql: String::new(),
            unsent: 0,
            last_id: 0,
        }))))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Client for BulkClient {
    fn execute(&mut self, _size: u32) -> Result<Outcome> {
        let state = &mut *self.state();
        let full = state.sql.len() + ROW_BYTES > STATEMENT_BYTES;
        let writes = if full { state.send()? } else { 0 };
        state.last_id += 1;
        let (table, id) = (&state.table, state.last_id);
        // Writing to a string cannot fail.
        let _ = match state.unsent {
            0 => write!(state.sql, "INSERT INTO {table} VALUES({id},{id})"),
            _ => write!(state.sql, ",({id},{id})"),
        };
        state.unsent += 1;
        Ok(Outcome {
            writes,
            ..Outcome::default()
        })
    }
}

impl State {
    /// Returns the number of statements that it took.
    fn send(&mut self) -> Result<u64> {
        let rows = std::mem::take(&mut self.unsent);
        if rows == 0 {
            return Ok(0);
        }
        self.conn.query_drop(&self.sql).map_err(mysql_error)?;
        self.sql.clear();
        match self.conn.affected_rows() {
            stored if stored == rows => Ok(1),
            stored => Err(Error::failed(format_args!(
                "MySQL stored {stored} of {rows} rows"
            ))),
        }
    }
}

/// Sends the rows that `sample` counted and that are still waiting, and charges it the time.
pub(super) fn flush(clients: &[BulkClient], sample: &mut Sample) -> Result<()> {
    if clients.is_empty() {
        return Ok(());
    }
    let (clients, start) = (clients.to_vec(), Instant::now());
    sample.tally.outcome.writes += cancel::abandonable(move || {
        let send = |client: BulkClient| std::thread::spawn(move || client.state().send());
        let sending: Vec<_> = clients.into_iter().map(send).collect();
        let panicked = |_| Err(Error::failed("a client panicked"));
        sending
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(panicked))
            .sum::<Result<u64>>()
    })?;
    sample.elapsed += start.elapsed();
    Ok(())
}
