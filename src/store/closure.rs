//! A user's Rust closure as an operation.

use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;

use super::Store;
use crate::error::Result;
use crate::load::Driver;
use crate::server::Server;
use crate::suite::Case;

type Connect = dyn Fn(&Case, &Server, u64) -> Result<Vec<Box<dyn Driver>>>;

#[derive(Clone)]
pub(crate) struct Closure {
    pub name: String,
    pub store: Store,
    /// Makes the case's clients, given the seed. The store has loaded the data by then.
    pub connect: Arc<Connect>,
}

impl Debug for Closure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "Closure({})", self.name)
    }
}
