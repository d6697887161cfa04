//! A suite after validation.

use std::time::Duration;

use regex::Regex;

use super::{Body, Op};
use crate::error::{Error, Result};
use crate::load::{Distribution, Shape};
use crate::record::Axis;
use crate::server::ServerSpec;
use crate::store::Store;

#[derive(Clone, Debug)]
pub(crate) struct Suite {
    /// A built-in's name, or the path as it was given.
    pub name: String,
    pub timing: Timing,
    /// In the file's order, so that a group's cases are together.
    pub cases: Vec<Case>,
    pub comparisons: Vec<Comparison>,
}

impl Suite {
    /// The cases' ids, then the comparisons'.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let cases = self.cases.iter().map(|case| case.id.as_str());
        cases.chain(self.comparisons.iter().map(|it| it.id.as_str()))
    }

    /// Keeps the cases and comparisons whose ids match. It is an error if none does.
    pub fn select(&mut self, filter: Option<&Regex>) -> Result<()> {
        let Some(filter) = filter else { return Ok(()) };
        if !self.ids().any(|id| filter.is_match(id)) {
            let mut groups: Vec<_> = self.ids().filter_map(|id| id.split('/').next()).collect();
            groups.dedup();
            return Err(Error::usage(format_args!(
                "the filter \"{filter}\" matches no case of the suite {}, whose groups are {}",
                self.name,
                groups.join(", ")
            )));
        }
        self.cases.retain(|case| filter.is_match(&case.id));
        self.comparisons.retain(|it| filter.is_match(&it.id));
        Ok(())
    }
}

/// The suite's `[measure]` table. Criterion's own flags beat it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Timing {
    pub warm_up: Duration,
    /// For all of a case's samples together.
    pub time: Duration,
    pub samples: usize,
    /// Criterion's bootstrap resamples.
    pub resamples: usize,
    /// Whether Criterion draws its pages.
    pub plots: bool,
    /// Pairs of fresh servers for the comparisons.
    pub compare_blocks: u32,
    /// The time that each side of a comparison gets in each block.
    pub compare_time: Duration,
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub id: String,
    pub group: String,
    pub function: String,
    /// The axis and value that end the id.
    pub sweep: Option<(Axis, u64)>,
    pub op: Op,
    pub driver: DriverKind,
    pub depth: u32,
    /// `None` for an operation without one.
    pub payload: Option<u64>,
    pub clients: u32,
    /// Threads that the `wire` driver spreads its clients over.
    pub threads: u32,
    pub rate: Option<u64>,
    /// Keys, or rows in each table, after shrinking to the memory budget. `None` if unused.
    pub keys: Option<u64>,
    /// The number of sysbench tables; 0 if the operation uses none.
    pub tables: u32,
    pub distribution: Distribution,
    /// The user's script that creates and fills their own data.
    pub setup: Option<NamedFile>,
    /// The gate's threshold: 0.05 is 5%.
    pub threshold: f64,
    /// The group's own measuring time, in place of the suite's.
    pub time: Option<Duration>,
    /// The fewest operations to measure, however long they take.
    pub min_operations: Option<u64>,
    pub server: ServerSpec,
}

impl Case {
    pub fn store(&self) -> Store {
        self.server.store
    }

    pub fn shape(&self) -> Shape {
        Shape {
            clients: self.clients,
            depth: self.depth,
            rate: self.rate,
        }
    }

    /// The work asked for: operation, axes, data size, distribution and mix weights. Statements,
    /// set-up scripts, Rust code and server settings are what gets tested, and are not in it.
    pub fn identity(&self) -> String {
        let numbers = [
            ("depth", Some(self.depth.into())),
            ("payload", self.payload),
            ("clients", Some(self.clients.into())),
            ("threads", (self.threads > 1).then_some(self.threads.into())),
            ("rate", self.rate),
            ("tables", (self.tables > 0).then_some(self.tables.into())),
            (if self.tables > 0 { "rows" } else { "keys" }, self.keys),
        ];
        let number = |(name, value): (&str, Option<u64>)| Some(format!("{name}={}", value?));
        let mut parts = vec![self.store().name().to_owned(), self.op.name.clone()];
        parts.extend(self.mix());
        parts.push(format!("driver={}", self.driver.name()));
        parts.extend(numbers.into_iter().filter_map(number));
        parts.extend(
            self.keys
                .map(|_| format!("distribution={}", self.distribution.name())),
        );
        parts.join(" ")
    }

    /// A mix's members in order of name, with their weights in lowest terms.
    fn mix(&self) -> Option<String> {
        let Body::Mix(members) = &self.op.body else {
            return None;
        };
        if members.iter().all(|member| member.name == self.op.name) {
            return None;
        }
        let unit = members.iter().map(|member| member.weight).fold(0, gcd);
        let share = |member: &super::Member| format!("{}:{}", member.name, member.weight / unit);
        let mut shares: Vec<_> = members.iter().map(share).collect();
        shares.sort();
        Some(format!("mix={}", shares.join(",")))
    }
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DriverKind {
    /// Redis: pre-encoded batches on an event loop.
    Wire,
    /// Redis: the `redis` crate's ordinary API.
    RedisRs,
    /// MySQL: prepared statements, one a round trip.
    Prepared,
    /// MySQL: the text protocol, with a batch as one multi-statement query. Every case of a group
    /// that has a depth other than a plain 1 uses it, so that a sweep changes only the depth.
    Text,
    /// The user's closure, which brings its own client.
    Rust,
}

impl DriverKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Wire => "wire",
            Self::RedisRs => "redis-rs",
            Self::Prepared => "prepared",
            Self::Text => "text",
            Self::Rust => "rust",
        }
    }
}

/// A file that a suite names, read when the suite is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NamedFile {
    /// As the suite wrote it.
    pub name: String,
    /// Without a byte-order mark, and with LF line ends.
    pub text: String,
}

/// A Redis case and a MySQL case whose ratio is wanted.
#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub id: String,
    pub rung: String,
    pub note: String,
    pub work: String,
    pub redis: Case,
    pub mysql: Case,
}
