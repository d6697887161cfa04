//! Makes and fills the tables that built-in operations work on.

mod loader;
mod table;
mod transfer;

pub use loader::Loaded;
pub(crate) use loader::{Loader, Stage, remove};
pub(crate) use table::{Layout, MAX_ROWS, MAX_TABLES, Sbtest, Table, digit_groups, quoted};
