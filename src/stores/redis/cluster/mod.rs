//! Redis Cluster.
//!
//! `topology` asks which node has which slots, and `map` keeps that current during a run. `routes`
//! finds each command's key, by which `client` splits a batch among the nodes. Off the clock,
//! `loader` makes and removes keys.

mod client;
mod form;
mod link;
mod loader;
mod map;
mod request;
mod routes;
mod slot;
mod topology;

pub(super) use client::connect;
pub(super) use form::CLUSTERING;
pub(super) use loader::Loader;
pub(super) use routes::check_for_the_crate;
pub(crate) use topology::Topology;
pub(super) use topology::each_primary;
