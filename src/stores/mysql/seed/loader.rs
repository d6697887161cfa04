//! Decides which tables need making, and makes them in parallel.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::table::{MARK, MAX_ROWS};
use super::{Table, quoted, transfer};
use crate::base::error::{Error, Result};
use crate::model::Endpoint;
use crate::stores::mysql::Admin;

/// The fewest rows that are worth a connection of their own.
const STRIPE_ROWS: u64 = 20_000;

pub(crate) struct Loader<'a> {
    endpoint: &'a Endpoint,
    pub threads: usize,
    pub skip_binary_log: bool,
    /// Whether a table that we finished with other options may be dropped and made again.
    pub replace: bool,
    /// Told as each table reaches each stage.
    pub observer: &'a (dyn Fn(Stage, &Table) + Sync),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Reused,
    Dropping,
    Creating,
    Filling,
    Indexing,
}

/// A run of ids that one connection loads in rising order, which leaves InnoDB's pages full.
struct Stripe<'a> {
    table: &'a Table,
    ids: Range<u64>,
    /// How many of the table's stripes are not loaded yet.
    unfinished: &'a AtomicU64,
}

impl<'a> Loader<'a> {
    pub fn new(endpoint: &'a Endpoint) -> Self {
        Self {
            endpoint,
            threads: std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8)),
            skip_binary_log: false,
            replace: true,
            observer: &|_, _| (),
        }
    }

    fn connect(&self) -> Result<Admin> {
        let mut admin = Admin::connect(self.endpoint)?;
        if self.skip_binary_log {
            admin.skip_binary_log()?;
        }
        Ok(admin)
    }

    pub fn load(&self, tables: &[Table]) -> Result<Loaded> {
        if self.threads == 0 {
            return Err(Error::usage("loading needs at least one thread"));
        }
        if let Some(Table { rows, .. }) = tables.iter().find(|table| table.rows > MAX_ROWS) {
            return Err(Error::usage(format_args!(
                "a table holds at most {MAX_ROWS} rows, not {rows}"
            )));
        }
        let mut admin = self.connect()?;
        let comments = comments(&mut admin)?;
        let foreign = |t: &&Table| comments.get(&t.name).is_some_and(|c| !c.starts_with(MARK));
        if let Some(Table { name, .. }) = tables.iter().find(foreign) {
            return Err(Error::failed(format_args!(
                "the table {name} exists and twinbench did not make it, so it is left as it is; \
                 drop it or use another database"
            )));
        }
        for table in tables.iter().filter(|_| !self.replace) {
            let is_other = |c: &&String| **c != Table::unfinished() && **c != table.finished();
            if let Some(comment) = comments.get(&table.name).filter(is_other) {
                return Err(Error::failed(format_args!(
                    "the table {} was prepared with other options ({}), so it is left as it is; \
                     run `cleanup` first",
                    table.name,
                    &comment[MARK.len()..]
                )));
            }
        }
        let mut missing = Vec::new();
        for table in tables {
            let comment = comments.get(&table.name);
            if comment == Some(&table.finished()) && is_whole(&mut admin, table)? {
                (self.observer)(Stage::Reused, table);
                continue;
            }
            if comment.is_some() {
                (self.observer)(Stage::Dropping, table);
                admin.run(format!("DROP TABLE {}", quoted(&table.name)))?;
            }
            (self.observer)(Stage::Creating, table);
            let created = admin.run(table.create());
            created.map_err(|e| e.during(format_args!("creating {}", table.name)))?;
            missing.push(table);
        }
        drop(admin);
        self.fill(&missing)?;
        Ok(Loaded {
            created: missing.len() as u32,
            reused: (tables.len() - missing.len()) as u32,
        })
    }

    fn fill(&self, tables: &[&Table]) -> Result<()> {
        if tables.is_empty() {
            return Ok(());
        }
        let per_table = self.threads.div_ceil(tables.len()) as u64;
        let count = |table: &Table| (table.rows / STRIPE_ROWS).clamp(1, per_table);
        let unfinished: Vec<_> = tables.iter().map(|t| AtomicU64::new(count(t))).collect();
        let mut stripes = Vec::new();
        for (table, unfinished) in tables.iter().zip(&unfinished) {
            let edge = |n| 1 + table.rows * n / count(table);
            stripes.extend((0..count(table)).map(|n| Stripe {
                table,
                ids: edge(n)..edge(n + 1),
                unfinished,
            }));
        }
        let bar = progress_bar(tables.iter().map(|table| table.rows).sum());
        let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
        let work = || {
            let mut admin = self.connect()?;
            while let Some(stripe) = stripes.get(next.fetch_add(1, Ordering::Relaxed))
                && failure.get().is_none()
            {
                let loaded = self.load_stripe(&mut admin, stripe, &bar);
                loaded.map_err(|e| e.during(format_args!("filling {}", stripe.table.name)))?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            for _ in 0..self.threads.min(stripes.len()) {
                scope.spawn(|| work().map_err(|error| failure.set(error)));
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn load_stripe(&self, admin: &mut Admin, stripe: &Stripe, bar: &ProgressBar) -> Result<()> {
        let table = stripe.table;
        if stripe.ids.start == 1 && table.rows > 0 {
            bar.suspend(|| (self.observer)(Stage::Filling, table));
        }
        transfer::fill(admin, table, stripe.ids.clone(), bar)?;
        if stripe.unfinished.fetch_sub(1, Ordering::AcqRel) > 1 {
            return Ok(());
        }
        if let Some(index) = table.index() {
            bar.suspend(|| (self.observer)(Stage::Indexing, table));
            admin.run(index)?;
        }
        // Without fresh statistics the plans would depend on when the server got round to them.
        let (name, comment) = (quoted(&table.name), table.finished());
        admin.run(format!("ANALYZE TABLE {name}"))?;
        admin.run(format!("ALTER TABLE {name} COMMENT = '{comment}'"))
    }
}

/// Drops those of `tables` that exist and that we made, and says how many they were.
pub(crate) fn remove(admin: &mut Admin, tables: &[Table]) -> Result<u32> {
    let comments = comments(admin)?;
    let ours = |t: &&Table| comments.get(&t.name).is_some_and(|c| c.starts_with(MARK));
    let names: Vec<_> = tables
        .iter()
        .filter(ours)
        .map(|t| quoted(&t.name))
        .collect();
    if !names.is_empty() {
        admin.run(format!("DROP TABLE {}", names.join(", ")))?;
    }
    Ok(names.len() as u32)
}

/// The comment of each table in the database, by name.
fn comments(admin: &mut Admin) -> Result<HashMap<String, String>> {
    let rows = admin.rows(
        "SELECT table_name, COALESCE(table_comment, '') FROM information_schema.tables \
         WHERE table_schema = DATABASE()",
    )?;
    Ok(rows.into_iter().collect())
}

/// Whether no row has been added or deleted since the load.
fn is_whole(admin: &mut Admin, table: &Table) -> Result<bool> {
    let name = quoted(&table.name);
    let sql = format!("SELECT (SELECT COUNT(*) FROM {name}), COALESCE(MAX(id), 0) FROM {name}");
    Ok(admin.rows::<(u64, i64)>(sql)? == [(table.rows, table.rows as i64)])
}

/// Hidden unless standard error is a terminal.
fn progress_bar(rows: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("seeding {wide_bar} {human_pos}/{human_len} rows, {eta}");
    ProgressBar::new(rows)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

/// What [`Tables::load`](crate::seed::Tables::load) did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loaded {
    /// Tables that were filled.
    pub created: u32,
    /// Tables that an earlier load had finished, and that were kept.
    pub reused: u32,
}
