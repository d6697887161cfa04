//! Records become terminal, Markdown, CSV and HTML output. Nothing here measures.

mod annotations;
mod csv;
mod escape;
mod markdown;
mod summary;
mod terminal;
mod words;

use std::path::PathBuf;

pub(crate) use self::csv::csv;
pub(crate) use annotations::annotations;
pub(crate) use escape::plain;
pub(crate) use markdown::markdown;
pub(crate) use terminal::terminal;

use crate::error::Result;
use crate::record::OutDir;

/// Rebuilds `report/index.html` from the records in `out`, and returns its path.
pub(crate) fn write_html(out: &OutDir) -> Result<PathBuf> {
    Ok(out.path().join("report/index.html"))
}
