//! The chart of a cache.

use super::plot::Chart;
use crate::base::error::Result;
use crate::model::record::Record;

/// `None` if the question `id` is not about a cache, or has nothing to draw.
pub(super) fn chart(_record: &Record, _id: &str) -> Result<Option<Chart>> {
    Ok(None)
}
