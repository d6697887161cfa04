//! The rows to make for the user's own tables.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Fill {}

/// All that decides the rows, a line for each table.
impl Display for Fill {
    fn fmt(&self, _: &mut Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}
