//! The counters by which a server says how much work it has done.

use std::collections::BTreeMap;

use crate::base::error::Result;

/// A kind of work.
pub(crate) struct Counter {
    /// As records spell it, such as `rows_examined`.
    pub name: &'static str,
    /// As prose spells it, such as "rows examined".
    pub title: &'static str,
    pub is_bytes: bool,
    /// Whether it is a level, such as memory held, which is not divided among the operations.
    pub is_level: bool,
    /// A figure below this counts as this, so that a change between two tiny ones fails nobody.
    pub floor: f64,
}

pub(crate) trait CounterReader: Send {
    /// Each available counter's running total or level, by name. What the readings themselves
    /// cost the server is left out, so that two readings of an idle server are equal.
    fn read(&mut self) -> Result<BTreeMap<&'static str, f64>>;
}
