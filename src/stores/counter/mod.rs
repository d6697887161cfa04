//! The counters by which a server says how much work it has done.

use std::collections::BTreeMap;

use crate::base::error::{Error, Result};

/// Connections that a reader leaves free, for resetting and removing a case's data.
const SPARE_CONNECTIONS: f64 = 2.0;

/// Counters' values by name.
pub(crate) type Reading = BTreeMap<&'static str, f64>;

/// A kind of work.
pub(crate) struct Counter {
    /// As records spell it, such as `rows_examined`.
    pub name: &'static str,
    /// As prose spells it, such as "rows examined".
    pub title: &'static str,
    /// What an operation does, with `#` for the figure: "reads # row(s)".
    pub phrase: &'static str,
    pub is_bytes: bool,
    /// Whether it is a level, such as memory held, which is not divided among the operations.
    pub is_level: bool,
    /// A figure below this counts as this, so that a change between two tiny ones fails nobody.
    pub floor: f64,
}

impl Counter {
    pub(super) const fn count([name, title, phrase]: [&'static str; 3], floor: f64) -> Self {
        Self {
            name,
            title,
            phrase,
            is_bytes: false,
            is_level: false,
            floor,
        }
    }

    pub(super) const fn bytes(words: [&'static str; 3], floor: f64) -> Self {
        Self {
            is_bytes: true,
            ..Self::count(words, floor)
        }
    }

    pub(super) const fn level(self) -> Self {
        Self {
            is_level: true,
            ..self
        }
    }
}

/// It keeps a connection, so make it after the case's clients have theirs.
pub(crate) trait CounterReader: Send {
    /// Each available counter's running total or level, by name. What the readings themselves
    /// cost the server is left out, so that two readings of an idle server are equal.
    fn read(&mut self) -> Result<Reading>;
}

/// Refuses a reader whose connection, counted in `connected`, the case itself may need.
pub(super) fn leave_room(connected: Option<f64>, limit: Option<f64>, setting: &str) -> Result<()> {
    match connected.zip(limit) {
        Some((connected, limit)) if connected + SPARE_CONNECTIONS > limit => Err(Error::failed(
            format_args!("{setting} = {limit} leaves no connection to read the counters on"),
        )),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests;
