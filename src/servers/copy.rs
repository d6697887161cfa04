//! Copies a data folder.

use std::fs::{self, File};
use std::path::Path;

use super::Backend;
use crate::base::cancel;
use crate::base::error::{Context, Result};

/// Copies a stopped server's data, and syncs it so that no write-back falls into a measurement.
pub(crate) fn copy_data(backend: &dyn Backend, from: &Path, to: &Path) -> Result<()> {
    let copying = format!("copying {} to {}", from.display(), to.display());
    fs::create_dir_all(to).context(&copying)?;
    for entry in fs::read_dir(from).context(&copying)? {
        let entry = entry.context(&copying)?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        let kind = entry.file_type().context(&copying)?;
        if kind.is_dir() {
            copy_data(backend, &source, &target)?;
        } else if kind.is_file() && !backend.is_scratch_file(&source) {
            cancel::check()?;
            let copy =
                move || fs::copy(source, &target).and_then(|_| File::open(target)?.sync_all());
            let copying = copying.clone();
            cancel::abandonable(move || copy().context(copying))?;
        }
    }
    Ok(())
}
