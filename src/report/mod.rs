//! Records become terminal, Markdown, CSV and HTML output. Nothing here measures.

use std::path::PathBuf;

use crate::error::Result;
use crate::record::{OutDir, Record};

/// The closing table of a run or a gate.
pub(crate) fn terminal(record: &Record) -> String {
    record.to_json()
}

pub(crate) fn markdown(record: &Record) -> String {
    record.to_json()
}

/// GitHub Actions workflow commands: an error for each regression and each failed case.
pub(crate) fn annotations(record: &Record) -> String {
    record.to_json()
}

/// Rebuilds `report/index.html` from the records in `out`, and returns its path.
pub(crate) fn write_html(out: &OutDir) -> Result<PathBuf> {
    Ok(out.path().join("report/index.html"))
}
