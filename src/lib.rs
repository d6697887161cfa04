//! Benchmarks Redis and MySQL side by side.
#![allow(dead_code)]

mod cancel;
mod cli;
mod compat;
mod console;
mod error;
mod gate;
mod git;
mod harness;
mod history;
mod load;
mod machine;
mod record;
mod report;
pub mod seed;
mod server;
mod store;
mod suite;
mod units;

#[doc(hidden)]
pub use cli::main as cli_main;
pub use error::Error;
