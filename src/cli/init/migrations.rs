//! Chooses the migrations that a new suite starts from.

use std::path::Path;

use crate::base::console;
use crate::base::error::{Error, Result};
use crate::base::text::plain;
use crate::model::{ServerSpec, SetupScript, Store};
use crate::{stores, suite};

/// The most folders that are read before giving up, or listed beside the chosen one.
const MOST_FOLDERS: usize = 10;

/// The entries of `setup`, and the script that they make.
pub(super) type Migrations = (Vec<String>, SetupScript);

/// Those that the user named. Doubt about their database is only a warning.
pub(super) fn named(paths: &[String]) -> Result<Migrations> {
    let script = read(paths).map_err(|why| Error::usage(format_args!("--setup: {why}")))?;
    if let Some(why) = &script.survey.foreign {
        console::warn(plain(&format!(
            "{why}, so MySQL may not run these migrations"
        )));
    }
    Ok((paths.to_vec(), script))
}

/// The likeliest folder here that can be run. Each one that is passed over gets a warning.
pub(super) fn discover() -> Option<Migrations> {
    let folders = suite::migration_folders(Path::new("."));
    let folders = folders.iter().filter_map(|it| it.to_str());
    let folders: Vec<_> = folders.take(MOST_FOLDERS).collect();
    for (at, folder) in folders.iter().enumerate() {
        let why = match read(&[folder]) {
            Err(why) => why,
            Ok(script) => match &script.survey.foreign {
                Some(why) => format!("they seem to be for another database than MySQL: {why}"),
                None => {
                    announce_others(&folders[at + 1..]);
                    return Some((vec![(*folder).to_owned()], script));
                }
            },
        };
        console::warn(plain(&format!(
            "the migrations in {folder} are not used: {why}"
        )));
    }
    None
}

fn announce_others(others: &[&str]) {
    if !others.is_empty() {
        let others = others.join(", ");
        console::note(plain(&format!(
            "there are also migrations in {others}; to start from those, remove twinbench.toml and \
             name them with --setup"
        )));
    }
}

fn read(paths: &[impl AsRef<str>]) -> Result<SetupScript, String> {
    let has_tables = |store: &Store| stores::adapter(*store).profile().table_name.is_some();
    let store = Store::ALL
        .into_iter()
        .find(has_tables)
        .expect("one store has tables");
    suite::setup_script(paths, Path::new("."), &ServerSpec::stock(store))
}
