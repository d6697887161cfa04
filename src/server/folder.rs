//! Throwaway servers' folders. Each is locked for as long as its owner lives, so that one without a
//! lock was left by a killed run.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::random_hex;
use crate::error::{Context, Result};
use crate::{cancel, machine};

const PREFIX: &str = "twinbench-server-";
const DIGITS: usize = 12;

/// Where the folders go: `TWINBENCH_DATA_DIR`, else the first temporary folder on a real disk.
pub(crate) fn data_root() -> PathBuf {
    if let Some(chosen) = std::env::var_os("TWINBENCH_DATA_DIR").filter(|dir| !dir.is_empty()) {
        return std::path::absolute(&chosen).unwrap_or_else(|_| chosen.into());
    }
    let usable = |dir: &PathBuf| {
        rustix::fs::access(dir, rustix::fs::Access::WRITE_OK).is_ok() && !machine::in_memory(dir)
    };
    let candidates = [std::env::temp_dir(), "/var/tmp".into()];
    let root = (candidates.into_iter().find(usable)).unwrap_or_else(std::env::temp_dir);
    std::path::absolute(&root).unwrap_or(root)
}

/// A private folder, removed when dropped, or by a later run if this one is killed.
pub(crate) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn new() -> Result<Self> {
        let root = data_root();
        let create = || loop {
            fs::create_dir_all(&root)?;
            let path = root.join(format!("{PREFIX}{}", random_hex(DIGITS)));
            DirBuilder::new().mode(0o700).create(&path)?;
            // Another run's sweep may take the folder before we have locked it.
            let locked = File::open(&path).and_then(|file| file.lock().map(|()| file));
            if path.exists() {
                return locked.map(|_lock| Self { path, _lock });
            }
        };
        create().context(format_args!(
            "making a data folder in {} (TWINBENCH_DATA_DIR names another place)",
            root.display()
        ))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The server's own data folder.
    pub fn data(&self) -> PathBuf {
        self.path.join("data")
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        fs::write(&path, text).context(format_args!("writing {}", path.display()))?;
        Ok(path)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// Removes this user's folders in `root` whose owner has died, and says how each removal went.
pub(super) fn sweep(root: &Path) -> Vec<Result<String>> {
    let remove = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let random = name.to_str()?.strip_prefix(PREFIX)?;
        let metadata = entry.metadata().ok()?;
        let ours = random.len() == DIGITS
            && random.bytes().all(|digit| digit.is_ascii_hexdigit())
            && metadata.is_dir()
            && metadata.uid() == rustix::process::geteuid().as_raw();
        let path = ours.then(|| entry.path())?;
        let lock = File::open(&path).ok()?;
        lock.try_lock().ok()?;
        let what = format!("folder {}", path.display());
        let removed = path.exists().then(|| fs::remove_dir_all(&path))?;
        Some((removed.context(format_args!("removing {what}"))).map(|()| what))
    };
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    entries.filter_map(remove).collect()
}

/// Copies a stopped server's data, and syncs it so that no write-back falls into a measurement.
pub(super) fn copy_data(from: &Path, to: &Path) -> Result<()> {
    let copying = format!("copying {} to {}", from.display(), to.display());
    fs::create_dir_all(to).context(&copying)?;
    for entry in fs::read_dir(from).context(&copying)? {
        let entry = entry.context(&copying)?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        let kind = entry.file_type().context(&copying)?;
        // InnoDB makes its spare redo files anew at each start.
        let spare = from.ends_with("#innodb_redo") && source.to_string_lossy().ends_with("_tmp");
        if kind.is_dir() {
            copy_data(&source, &target)?;
        } else if kind.is_file() && !spare {
            cancel::check()?;
            let copy =
                move || fs::copy(source, &target).and_then(|_| File::open(target)?.sync_all());
            let copying = copying.clone();
            cancel::abandonable(move || copy().context(copying))?;
        }
    }
    Ok(())
}
