//! One connection: sends a batch's statements, counts them, and starts again after a deadlock.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use mysql::consts::CapabilityFlags;
use mysql::prelude::{self, Queryable};
use mysql::{Conn, QueryResult, Statement};

use super::advice::query_error;
use super::batch::{Batch, Call};
use super::check::Reply;
use super::mysql_error;
use super::plan::{Plan, Sql, StatementKind};
use crate::base::error::{Error, Result};
use crate::base::{cancel, console};
use crate::load::{Client, Outcome, Ticket};
use crate::model::{Endpoint, Row};

/// How often in a row an operation is started again before its error ends the run.
const MAX_RETRIES: u32 = 100;

/// The server cannot prepare this kind of statement, as with `BEGIN`.
const UNPREPARABLE: u16 = 1295;

const SYNTAX_ERROR: u16 = 1064;

/// The line break ends any comment that the statement before it closed with.
pub(super) const BATCH_SEPARATOR: &str = "\n;";

/// The most that the protocol allows, in bytes.
const MAX_PACKET: usize = 1 << 30;

/// The C client library's codes for a lost connection.
const CONNECTION_LOST: [u16; 2] = [2006, 2013];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    /// Prepared statements, one a round trip.
    Prepared,
    /// Text, one statement a round trip.
    Text,
    /// Text, the whole batch in one round trip.
    Batched,
}

/// After which errors an operation is rolled back and drawn afresh.
#[derive(Clone, Debug)]
pub(crate) struct Recovery {
    /// `None` stands for every error.
    pub codes: Option<Vec<u16>>,
    pub reconnects: Arc<AtomicU64>,
}

impl Default for Recovery {
    /// A deadlock, a row that changed since it was read, and a lock waited for too long.
    fn default() -> Self {
        Self {
            codes: Some(vec![1213, 1020, 1205]),
            reconnects: Arc::default(),
        }
    }
}

impl Recovery {
    fn covers(&self, error: &mysql::Error) -> bool {
        self.codes.as_ref().is_none_or(|codes| match error {
            mysql::Error::MySqlError(error) => codes.contains(&error.code),
            _ => CONNECTION_LOST.iter().any(|code| codes.contains(code)),
        })
    }
}

pub(crate) struct SqlClient {
    endpoint: Endpoint,
    conn: Conn,
    /// By the plan's statements; `None` for one that is sent as text.
    prepared: Vec<Option<Statement>>,
    protocol: Protocol,
    recovery: Recovery,
    plan: Arc<Plan>,
    batch: Batch,
    text: String,
    /// Whether `text` holds the first round trip, which was written off the clock.
    is_rendered: bool,
    /// Whether it gave up waiting for a reply, so that the server may still be at work.
    abandoned: bool,
}

/// How far a batch has got.
#[derive(Default)]
struct BatchState {
    outcome: Outcome,
    operations: u32,
    /// Whether a statement of the operation in hand found no row.
    missed: bool,
    /// The statement whose reply is awaited.
    statement: usize,
}

enum Failure {
    Server(mysql::Error),
    WrongReply(String),
}

impl From<mysql::Error> for Failure {
    fn from(error: mysql::Error) -> Self {
        Self::Server(error)
    }
}

impl SqlClient {
    pub fn connect(
        endpoint: &Endpoint,
        batch: Batch,
        protocol: Protocol,
        recovery: Recovery,
    ) -> Result<Self> {
        let (conn, prepared) = open(endpoint, &batch.plan, protocol)?;
        Ok(Self {
            endpoint: endpoint.clone(),
            conn,
            prepared,
            protocol,
            recovery,
            plan: Arc::clone(&batch.plan),
            batch,
            text: String::new(),
            is_rendered: false,
            abandoned: false,
        })
    }

    fn draw(&mut self, size: u32) {
        self.batch.draw(&self.plan, size);
        self.is_rendered = self.protocol == Protocol::Batched && self.render(self.trip(0)).is_ok();
    }

    /// The calls from `first` on that go in one round trip.
    fn trip(&self, first: usize) -> Range<usize> {
        let calls = &self.batch.calls[first..];
        let has_result = |call: &Call| self.plan.steps[call.step].step.result.is_some();
        let count = match self.protocol {
            Protocol::Batched => calls
                .iter()
                .position(has_result)
                .map_or(calls.len(), |at| at + 1),
            Protocol::Prepared | Protocol::Text => 1,
        };
        first..first + count
    }

    fn render(&mut self, calls: Range<usize>) -> Result<(), (usize, String)> {
        self.text.clear();
        for at in calls {
            if !self.text.is_empty() {
                self.text.push_str(BATCH_SEPARATOR);
            }
            let rendered = self.batch.render(&self.plan, at, &mut self.text);
            rendered.map_err(|why| (self.batch.calls[at].statement, why))?;
        }
        Ok(())
    }

    fn send(&mut self, progress: &mut BatchState) -> Result<(), Failure> {
        let mut first = 0;
        while first < self.batch.calls.len() {
            let trip = self.trip(first);
            progress.statement = self.batch.calls[first].statement;
            let result = if let Some(statement) = &self.prepared[progress.statement] {
                let parameters = self.batch.take_parameters(&self.plan, first);
                let results = self.conn.exec_iter(statement, parameters)?;
                progress.read(&self.plan, &self.batch.calls[trip.clone()], results)?
            } else {
                if !std::mem::take(&mut self.is_rendered)
                    && let Err((statement, why)) = self.render(trip.clone())
                {
                    progress.statement = statement;
                    return Err(Failure::WrongReply(why));
                }
                let results = self.conn.query_iter(&self.text)?;
                progress.read(&self.plan, &self.batch.calls[trip.clone()], results)?
            };
            if let Some(row) = result {
                self.batch.bind(&self.plan, trip.end - 1, &row);
            }
            first = trip.end;
        }
        Ok(())
    }

    /// Ends the failed transaction, or replaces a lost connection once the server is back.
    fn recover(&mut self, error: &mysql::Error) -> Result<()> {
        if matches!(error, mysql::Error::MySqlError(_)) {
            match self.conn.query_drop("ROLLBACK") {
                Ok(()) => return Ok(()),
                Err(error) if !self.recovery.covers(&error) => return Err(mysql_error(error)),
                Err(_) => {}
            }
        }
        let deadline = Instant::now() + self.endpoint.timeout;
        (self.conn, self.prepared) = loop {
            match open(&self.endpoint, &self.plan, self.protocol) {
                Err(_) if Instant::now() < deadline => cancel::sleep(Duration::from_millis(10))?,
                opened => break opened.map_err(|e| e.during("connecting again"))?,
            }
        };
        self.recovery.reconnects.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}

impl Drop for SqlClient {
    fn drop(&mut self) {
        if let Some(sessions) = self.plan.sessions.as_ref().filter(|_| !self.abandoned) {
            sessions.forget(&self.conn);
        }
    }
}

impl Client for SqlClient {
    fn prepare(&mut self, ticket: Ticket) {
        self.batch.members.clear();
        self.batch.draws.only_member = ticket.member;
        self.draw(ticket.size);
    }

    fn members(&self) -> &[usize] {
        &self.batch.members
    }

    fn execute(&mut self, size: u32) -> Result<Outcome> {
        let mut progress = BatchState::default();
        let mut in_a_row = 0;
        loop {
            let before = progress.operations;
            let Err(failure) = self.send(&mut progress) else {
                return Ok(progress.outcome);
            };
            let sql = &self.plan.statements[progress.statement];
            in_a_row = if progress.operations > before {
                1
            } else {
                in_a_row + 1
            };
            match failure {
                Failure::WrongReply(problem) => {
                    return Err(Error::failed(format_args!("{} {problem}", sql.brief())));
                }
                Failure::Server(error) if !self.recovery.covers(&error) => {
                    self.abandoned = !matches!(error, mysql::Error::MySqlError(_));
                    return Err(query_error(error, self.endpoint.timeout).during(sql.brief()));
                }
                Failure::Server(error) if in_a_row > MAX_RETRIES => {
                    let what = format!("{} still fails after {MAX_RETRIES} retries", sql.brief());
                    return Err(mysql_error(error).during(what));
                }
                Failure::Server(error) => self.recover(&error)?,
            }
            progress.outcome.retries += 1;
            progress.missed = false;
            // The server stops a batch at its first error, and the operations before it stand.
            self.batch.members.truncate(progress.operations as usize);
            self.draw(size - progress.operations);
        }
    }
}

impl BatchState {
    /// Reads, checks and counts the replies to `calls`. Returns the result that later steps need.
    fn read<P: prelude::Protocol>(
        &mut self,
        plan: &Plan,
        calls: &[Call],
        mut results: QueryResult<'_, '_, '_, P>,
    ) -> Result<Option<Row>, Failure> {
        let mut result = None;
        let wrong = |problem: &str| Failure::WrongReply(problem.to_owned());
        for call in calls {
            self.statement = call.statement;
            let kind = plan.statements[call.statement].kind;
            let reply = Reply::read(&mut results, kind)?.ok_or_else(|| wrong("got no reply"))?;
            let check = &plan.steps[call.step].step.check;
            let hit = reply.check(check, kind, call.rows, plan.payload);
            self.missed |= !hit.map_err(Failure::WrongReply)?;
            if let Some(value) = plan.steps[call.step].step.result {
                let fields = plan.members[call.member].values.result_fields(value);
                result = Some(reply.result(fields, check).map_err(Failure::WrongReply)?);
            }
            match kind {
                _ if reply.is_table => self.outcome.reads += 1,
                StatementKind::Write | StatementKind::Call if reply.rows > 0 => {
                    self.outcome.writes += 1
                }
                _ => self.outcome.others += 1,
            }
            if call.ends_operation {
                self.operations += 1;
                self.outcome.misses += u64::from(std::mem::take(&mut self.missed));
            }
        }
        match results.iter() {
            Some(_) => Err(wrong("gave more than one result; a step is one statement")),
            None => Ok(result),
        }
    }
}

fn open(
    endpoint: &Endpoint,
    plan: &Plan,
    protocol: Protocol,
) -> Result<(Conn, Vec<Option<Statement>>)> {
    let options = endpoint
        .mysql_options()?
        // The crate closes a statement that falls out of its cache, even one still in use.
        .stmt_cache_size(plan.statements.len() + 1)
        // By default the crate applies the server's limit to replies too, which the server does not.
        // For text it stays, since a server hangs up on too long a query and may not say why.
        .max_allowed_packet((protocol == Protocol::Prepared).then_some(MAX_PACKET))
        // An update that happens to write what the row holds has still found its row.
        .additional_capabilities(CapabilityFlags::CLIENT_FOUND_ROWS);
    let mut conn = endpoint.mysql_with(options)?;
    // Where the server's default is otherwise, single writes would never be committed.
    conn.query_drop("SET autocommit = 1").map_err(mysql_error)?;
    if plan.read_only {
        let read_only = conn.query_drop("SET SESSION TRANSACTION READ ONLY");
        read_only.map_err(mysql_error)?;
    }
    if let Some(sessions) = &plan.sessions {
        sessions.add(endpoint, &mut conn);
    }
    let prepared = plan.statements.iter().map(|sql| match protocol {
        Protocol::Prepared => prepare(&mut conn, sql),
        Protocol::Text | Protocol::Batched => Ok(None),
    });
    let prepared = prepared.collect::<Result<_>>()?;
    Ok((conn, prepared))
}

/// `None` for a statement that has to be sent as text.
fn prepare(conn: &mut Conn, sql: &Sql) -> Result<Option<Statement>> {
    use mysql::Error::MySqlError;
    match sql.with_parameters.as_ref().map(|text| conn.prep(text)) {
        Some(Ok(statement)) => return Ok(Some(statement)),
        Some(Err(MySqlError(error))) if error.code == UNPREPARABLE => return Ok(None),
        // Only the server knows where its grammar wants a literal, as after DATE or `->>`. A real
        // syntax error comes back when the text is sent, and then quotes what the user wrote.
        Some(Err(MySqlError(error))) if error.code == SYNTAX_ERROR && !sql.slots.is_empty() => {}
        Some(Err(error)) => {
            return Err(mysql_error(error).during(format_args!("preparing {}", sql.brief())));
        }
        None if sql.has_list => return Ok(None),
        None => {}
    }
    sql.warning.call_once(|| {
        console::warn(format_args!(
            "{} cannot be prepared with parameters for its placeholders, so it is sent as text",
            sql.brief()
        ));
    });
    Ok(None)
}
