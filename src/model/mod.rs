//! The data that the other layers pass around: stores, cases, operations, endpoints and the
//! record. Nothing here connects, measures or writes.

mod case;
mod distribution;
mod endpoint;
mod op;
pub(crate) mod record;
mod spec;
mod store;

pub(crate) use case::{Case, DriverKind};
pub(crate) use distribution::Distribution;
pub(crate) use endpoint::{Address, Endpoint, Tls};
pub(crate) use op::*;
pub(crate) use spec::{NamedFile, ServerSpec, Source};
pub(crate) use store::Store;
