//! Where sysbench's text goes.

use std::fmt::Display;

use crate::base::console;
use crate::base::error::Result;

#[derive(Clone, Copy)]
pub(super) enum Output {
    Text,
    /// Standard output is kept for the record.
    Progress,
}

impl Output {
    pub fn line(self, text: impl Display) -> Result<()> {
        match self {
            Self::Text => return console::out(format_args!("{text}\n")),
            Self::Progress => console::note(text),
        }
        Ok(())
    }
}
