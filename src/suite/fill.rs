//! A group's `fill`.

use super::node::TomlTable;
use crate::base::error::Result;
use crate::model::{Fill, ServerSpec, SetupScript};

/// `None` if the group has no `fill`.
pub(super) fn read(
    _group: &TomlTable,
    _server: &ServerSpec,
    _setup: Option<&SetupScript>,
) -> Result<Option<Fill>> {
    Ok(None)
}
