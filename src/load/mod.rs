//! How load is applied, for any store: client threads, stopping rules, pacing, key choice and the
//! tally of what was done.
//!
//! A store supplies [`Driver`]s (or blocking [`Client`]s) and an [`Upkeep`]. Criterion, the gate and
//! the compatible commands all call [`Workload::run`].

mod cpu;
mod distribution;
mod draws;
mod driver;
mod feed;
mod tally;
#[cfg(test)]
mod tests;
mod workload;

pub(crate) use cpu::CpuClock;
pub(crate) use distribution::{Distribution, Sampler};
pub(crate) use draws::{Draws, Rng, filler};
pub(crate) use driver::{Blocking, Client, Driver, NoUpkeep, Upkeep};
pub(crate) use feed::{Feed, Ticket};
pub(crate) use tally::{Latencies, Outcome, Sample, Tally};
pub(crate) use workload::{MIN_ROUNDS, Shape, Stop, Workload};
