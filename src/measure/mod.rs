//! Measuring: one timed run of a case, one scheduler that pairs the runs of several sides, and
//! the verdicts that follow from them.

mod affinity;
mod block;
mod cache;
mod capacity;
mod caveats;
mod figures;
pub(crate) mod gate;
mod heartbeat;
mod listing;
mod local;
mod measurement;
mod members;
mod meter;
mod nodes;
mod percentiles;
pub(crate) mod pods;
mod preparation;
mod protocol;
mod provenance;
pub(crate) mod questions;
mod ranking;
mod remote;
mod scheduler;
#[cfg(test)]
mod scripted;
mod side;
mod sizing;
mod stats;
mod sweep;
mod trial;
mod turns;
pub(crate) mod versus;
mod warming;
mod worker;

pub(crate) use figures::Figures;
pub(crate) use measurement::Measurement;
pub(crate) use protocol::{Listed, TREE_VARIABLES, WORKER_VARIABLE};
pub(crate) use provenance::environment;
pub(crate) use remote::RemoteSide;
pub(crate) use worker::{serve, serve_pod};
