//! Records over time: reading them back, their trends, and the branch that stores them.

mod aliases;
mod branch;
mod change;
mod files;
mod read;
#[cfg(test)]
#[path = "../../tests/it/report/synthetic.rs"]
pub(crate) mod synthetic;
mod trend;

pub(crate) use branch::Branch;
pub(crate) use change::changes;
pub(crate) use files::{OutDir, draft_in};
pub(crate) use read::{Skipped, each_record, read, record_files};
pub(crate) use trend::{History, Line, Run, Trend};
