//! Fills MySQL with sysbench's tables.
//!
//! ```no_run
//! use twinbench::seed::Tables;
//!
//! let url = "mysql://app:secret@127.0.0.1/scratch";
//! let tables = Tables::new(2, 100_000).seed(7);
//! let loaded = tables.load(url)?; // sbtest1 and sbtest2
//! println!("{} made, {} reused", loaded.created, loaded.reused);
//! tables.remove(url)?;
//! # Ok::<(), twinbench::Error>(())
//! ```
//!
//! Rows are streamed in constant memory, by `LOAD DATA LOCAL` where the server allows it and by
//! multi-row `INSERT`s elsewhere. The index on `k` is built afterwards. A progress bar is drawn if
//! standard error is a terminal.
//!
//! Each table's comment says that twinbench made it, and whether the load finished. A table without
//! that comment is never changed or dropped.

use crate::base::error::{Error, Result};
use crate::stores::mysql::seed::{Loader, MAX_TABLES, Sbtest, Table, remove};
use crate::stores::mysql::{Admin, URL};

pub use crate::stores::mysql::seed::Loaded;

/// Which tables to make: `sbtest1`, `sbtest2` and so on, with sysbench's columns and row shapes.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tables {
    count: u32,
    rows: u64,
    prefix: String,
    seed: u64,
    threads: Option<usize>,
    skip_binary_log: bool,
}

impl Tables {
    /// `count` tables of `rows` rows each.
    pub fn new(count: u32, rows: u64) -> Self {
        Self {
            count,
            rows,
            prefix: String::new(),
            seed: 0,
            threads: None,
            skip_binary_log: false,
        }
    }

    /// Puts `prefix` in front of each table's name.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// The same seed gives the same rows, whatever the number of threads. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// The most connections to load through at once. The default is one a core, up to 8.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Keeps the load out of the binary log, which is faster but hides the tables from replicas.
    /// Needs the privilege to set `sql_log_bin`. Off by default.
    pub fn skip_binary_log(mut self, skip: bool) -> Self {
        self.skip_binary_log = skip;
        self
    }

    /// Makes the tables in the database that `url` names, such as `mysql://user:password@host/db`.
    ///
    /// A table that an earlier call finished with the same size and seed is kept if it still has
    /// all of its rows and no others; values updated since stay as they are. One that was
    /// interrupted or differs is dropped and made again.
    ///
    /// # Errors
    ///
    /// If a table of one of these names was made by someone else, in which case nothing is changed,
    /// or if the server cannot be reached or refuses a statement.
    pub fn load(&self, url: &str) -> Result<Loaded, Error> {
        let endpoint = URL.parse(url)?;
        let mut loader = Loader::new(&endpoint);
        loader.skip_binary_log = self.skip_binary_log;
        loader.threads = self.threads.unwrap_or(loader.threads);
        loader.load(&self.tables()?)
    }

    /// Drops those of the tables that exist and that twinbench made, and says how many they were.
    ///
    /// # Errors
    ///
    /// If the server cannot be reached or refuses a statement.
    pub fn remove(&self, url: &str) -> Result<u32, Error> {
        let endpoint = URL.parse(url)?;
        let mut admin = Admin::connect(&endpoint)?;
        if self.skip_binary_log {
            admin.skip_binary_log()?;
        }
        remove(&mut admin, &self.tables()?)
    }

    fn tables(&self) -> Result<Vec<Table>> {
        if !(1..=MAX_TABLES).contains(&self.count) {
            return Err(Error::usage(format_args!(
                "the number of tables must be from 1 to {}, not {}",
                MAX_TABLES, self.count
            )));
        }
        let shape = Sbtest {
            seed: self.seed,
            ..Sbtest::default()
        };
        let name = |number| format!("{}sbtest{number}", self.prefix);
        Ok(shape.tables(self.count, self.rows, name))
    }
}
