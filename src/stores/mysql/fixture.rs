//! The tables that a case works on, from loading them to leaving the server as it was.
//!
//! On a throwaway server, cases that keep a table's rows and sizes as they are share it, and its
//! name holds its size so that all of a suite's tables can be there at once. Any other case has
//! tables that are dropped after it. On the user's own server everything is dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::guard::only_reads;
use super::oltp::BULK_ROWS;
use super::seed::{self, Layout, Loader, Sbtest, Table, quoted};
use super::setup::Setup;
use super::{Admin, Oltp};
use crate::base::cancel;
use crate::base::error::Result;
use crate::load::Fixture;
use crate::model::{Action, Body, Builtin, Case, Dataset, Endpoint};
use crate::servers::Server;

/// Rows in each table of a closure whose group names no size: sysbench's default.
const DEFAULT_ROWS: u64 = 10_000;

/// Rows that `oltp_insert` may always add between two resets, however small its tables.
const MIN_INSERTS: u64 = 100_000;

/// Rows that `bulk_insert` may add between two resets.
const BULK_CAPACITY: u64 = 4_000_000;

/// The longest wait for InnoDB to purge what a case deleted or replaced.
const PURGE_WAIT: Duration = Duration::from_secs(2);

/// Transactions left to purge that are too few to disturb the next case.
const PURGED: u64 = 500;

pub(super) struct TableFixture {
    endpoint: Endpoint,
    throwaway: bool,
    numbered: Vec<Table>,
    /// Whether the numbered tables are of no use to a later case.
    private: bool,
    key_value: Option<Table>,
    setup: Option<Setup>,
    /// Whether a script or closure may change data in ways that we know nothing of.
    unknown_writes: bool,
    writes: bool,
    capacity: Option<u64>,
    sequence: Arc<AtomicU64>,
    pub sessions: Arc<super::sessions::Sessions>,
    prefix: String,
}

impl TableFixture {
    pub fn of(case: &Case, server: &Server) -> Result<Self> {
        let (members, closure) = (case.op.members(), matches!(case.op.body, Body::Closure));
        let (mut builtins, mut scripts): (Vec<&Builtin>, Vec<_>) = Default::default();
        for member in members {
            match &member.action {
                Action::Builtin(builtin) => builtins.push(builtin),
                Action::Script(script) => scripts.push(script),
            }
        }
        let oltp: Vec<_> = builtins
            .iter()
            .filter_map(|b| Oltp::named(b.name))
            .collect();
        let (prefix, rows) = (server.prefix(), case.keys.unwrap_or(DEFAULT_ROWS));
        let count = case.tables.max(1);
        // Users' code knows the tables by their plain names.
        let plain = case.setup.is_none() && (closure || (!scripts.is_empty() && case.tables > 0));
        let private = plain || oltp.iter().any(|s| s.resizes() || s.reads_by_k());
        let mut shape = Sbtest::default();
        if oltp.iter().any(|script| script.reads_by_k()) {
            shape.distribution = case.distribution;
        }
        let numbered = if oltp.contains(&Oltp::BulkInsert) {
            Table::pairs(case.clients, &shape.engine, |n| {
                format!("{prefix}sbbulk{n}")
            })
        } else if plain {
            shape.tables(count, rows, |n| format!("{prefix}sbtest{n}"))
        } else if oltp.is_empty() {
            Vec::new()
        } else {
            let family = if private { "sbcase" } else { "sbtest" };
            shape.tables(count, rows, |n| format!("{prefix}{family}{n}_{rows}"))
        };
        let keyed = builtins.iter().find(|b| b.data == Dataset::Keys);
        let key_value = keyed.map(|builtin| {
            let payload = case.payload.or(builtin.payload).unwrap_or_default();
            Table {
                name: format!("{prefix}kv_{rows}_{payload}"),
                rows,
                layout: Layout::KeyValue { payload },
            }
        });
        let all_rows = rows.saturating_mul(count.into());
        let capacity = oltp.iter().find_map(|script| match script {
            Oltp::Delete => Some(all_rows.div_ceil(2)),
            Oltp::Insert => Some(all_rows.max(MIN_INSERTS)),
            Oltp::BulkInsert => Some(BULK_CAPACITY / BULK_ROWS as u64),
            _ => None,
        });
        let unknown_writes = closure || !scripts.into_iter().all(only_reads);
        let setup = case
            .setup
            .as_ref()
            .map(|file| Setup::new(file, prefix, case.keys));
        Ok(Self {
            endpoint: server.endpoint().clone(),
            throwaway: server.is_throwaway(),
            numbered,
            private,
            key_value,
            setup: setup.transpose()?,
            unknown_writes,
            writes: unknown_writes || builtins.iter().any(|builtin| builtin.writes),
            capacity,
            sequence: Arc::default(),
            sessions: Arc::default(),
            prefix: prefix.to_owned(),
        })
    }

    pub fn numbered_names(&self) -> Vec<String> {
        self.numbered
            .iter()
            .map(|table| table.name.clone())
            .collect()
    }

    pub fn key_value_name(&self) -> String {
        self.key_value
            .iter()
            .map(|table| table.name.as_str())
            .collect()
    }

    pub fn sequence(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.sequence)
    }

    fn tables(&self) -> Vec<Table> {
        self.numbered
            .iter()
            .chain(&self.key_value)
            .cloned()
            .collect()
    }

    fn is_empty(&self) -> bool {
        self.numbered.is_empty() && self.key_value.is_none() && self.setup.is_none()
    }

    /// Makes whatever is missing, or has lost or gained rows.
    pub fn load(&mut self) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let mut loader = Loader::new(&self.endpoint);
        loader.skip_binary_log = self.throwaway;
        let mut loaded = loader.load(&self.tables())?.created > 0;
        let mut admin = Admin::connect(&self.endpoint)?;
        if let Some(setup) = &mut self.setup
            && setup.load(&mut admin, &self.endpoint)?
        {
            loaded = true;
            for table in setup.tables(&mut admin)? {
                admin.run(format!("ANALYZE TABLE {}", quoted(&table)))?;
            }
        }
        if loaded && self.throwaway {
            self.settle(&mut admin)?;
        }
        Ok(())
    }

    /// Lets InnoDB finish the work that it put off, so that the next case does not pay for it.
    fn settle(&self, admin: &mut Admin) -> Result<()> {
        let backlog = "SELECT `count` FROM information_schema.innodb_metrics \
                       WHERE name = 'trx_rseg_history_len'";
        let deadline = Instant::now() + PURGE_WAIT;
        while Instant::now() < deadline && admin.rows(backlog)?.iter().any(|n: &u64| *n > PURGED) {
            cancel::sleep(cancel::POLL)?;
        }
        let mut names: Vec<_> = self.tables().into_iter().map(|table| table.name).collect();
        if let Some(setup) = &self.setup {
            names.extend(setup.tables(admin)?);
        }
        for name in names {
            // This writes out the table's dirty pages. Some kinds of table cannot, which is no fault.
            let flush = format!("FLUSH TABLES {} FOR EXPORT; UNLOCK TABLES", quoted(&name));
            let _ = admin.run(flush);
        }
        cancel::check()
    }
}

impl Fixture for TableFixture {
    fn capacity(&self) -> Option<u64> {
        self.capacity
    }

    fn reset(&mut self) -> Result<()> {
        self.sequence.store(0, Ordering::Relaxed);
        self.load()
    }

    fn finish(&mut self) -> Result<()> {
        self.sessions.kill();
        if !self.throwaway && (self.unknown_writes || !self.is_empty()) {
            return super::leftovers::remove(&self.endpoint, &self.prefix).map(drop);
        }
        // After a signal a throwaway server is about to go, with all that is on it.
        let nothing_to_do =
            self.throwaway && (cancel::requested() || !(self.private || self.writes));
        if self.is_empty() || nothing_to_do {
            return Ok(());
        }
        let mut admin = Admin::for_clean_up(&self.endpoint)?;
        let everything = !self.throwaway || self.unknown_writes;
        let mut gone = Vec::new();
        if everything || self.private {
            gone.append(&mut self.numbered);
        }
        if everything {
            gone.extend(self.key_value.take());
            if let Some(mut setup) = self.setup.take() {
                setup.remove(&mut admin)?;
            }
        }
        seed::remove(&mut admin, &gone)?;
        if self.throwaway && self.writes {
            self.settle(&mut admin)?;
        }
        Ok(())
    }
}
