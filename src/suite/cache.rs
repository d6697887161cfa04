//! Groups that put one store in front of the other.

use super::Question;
use super::context::Reader;
use super::node::TomlTable;
use crate::base::error::Result;

/// The `store` of such a group.
pub(super) const STORE: &str = "redis+mysql";

/// What is asked about a cache, apart from its cases.
#[derive(Clone, Debug)]
pub(crate) struct Plan;

/// The questions of the group in `table`, whose keys have not been checked yet.
pub(super) fn read<'a>(
    _reader: &mut Reader<'a>,
    _name: &'a str,
    _table: TomlTable<'a>,
) -> Result<Vec<Question>> {
    Ok(Vec::new())
}
