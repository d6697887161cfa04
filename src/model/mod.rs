//! The data that the other layers pass around: stores, cases, operations, endpoints and the
//! record. Nothing here connects, measures or writes.

mod cache;
mod case;
mod distribution;
mod endpoint;
mod fill;
mod inspection;
mod op;
mod part;
pub(crate) mod record;
mod renames;
mod setup;
mod sizes;
mod spec;
mod store;
mod template;
mod thresholds;
mod values;

pub(crate) use cache::Cache;
pub(crate) use case::{Case, DriverKind};
pub(crate) use distribution::Distribution;
pub(crate) use endpoint::{Address, Endpoint, Tls};
pub(crate) use fill::*;
pub(crate) use inspection::*;
pub(crate) use op::*;
pub(crate) use part::Part;
pub(crate) use renames::*;
pub(crate) use setup::*;
pub(crate) use sizes::Sizes;
pub(crate) use spec::{NamedFile, ServerSpec, Source};
pub(crate) use store::Store;
pub(crate) use template::*;
pub(crate) use thresholds::{MetricKind, Thresholds};
pub(crate) use values::*;
