//! Looks for a project's folders of migrations.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::layout::{files_under, home};
use super::name::{self, Role, has_ending};

/// A folder's usual names, apart from those that have `migrat` in them.
const USUAL: [&str; 6] = ["sql", "db", "database", "schema", "flyway", "goose"];

/// A project for several databases keeps a folder for each.
const OURS: [&str; 2] = ["mysql", "mariadb"];
#[rustfmt::skip]
const OTHERS: [&str; 9] = [
    "postgres", "postgresql", "pg", "sqlite", "sqlite3", "h2", "oracle", "sqlserver", "mssql",
];

/// Where migrations are seldom the project's own.
const ASIDE: [&str; 7] = [
    "test", "tests", "testdata", "fixtures", "example", "examples", "docs",
];

/// The folders under `root` that hold SQL migrations, from `root` and the most likely first.
pub(crate) fn migration_folders(root: &Path) -> Vec<PathBuf> {
    let mut counts = BTreeMap::<_, usize>::new();
    // What could be read is enough to choose from.
    for path in files_under(root).0 {
        let path = path.strip_prefix(root).unwrap_or(&path);
        if let Some(folder) = folder_of(path).filter(|it| is_usual(it)) {
            *counts.entry(folder).or_default() += 1;
        }
    }
    let mut folders = Vec::from_iter(counts);
    folders.sort_by_key(|(folder, files)| {
        (
            has_part(folder, &ASIDE),
            has_part(folder, &OTHERS),
            !has_part(folder, &OURS),
            !is_named_for_migrations(folder),
            std::cmp::Reverse(*files),
        )
    });
    folders.into_iter().map(|(folder, _)| folder).collect()
}

/// The folder that a suite would name to run this file, if it is a migration.
fn folder_of(path: &Path) -> Option<PathBuf> {
    match name::role(path, has_ending(path, &["sql"])) {
        // Flyway's migrations may be sorted into subfolders.
        Role::Flyway(_) => {
            let is_top = |folder: &&Path| {
                let last = Path::new(folder.file_name().unwrap_or_default());
                is_usual(last) || has_part(last, &OURS) || has_part(last, &OTHERS)
            };
            path.ancestors().skip(1).find(is_top).map(Path::to_owned)
        }
        role @ (Role::Numbered(_) | Role::Diesel(_) | Role::Prisma) => Some(home(path, &role)),
        _ => None,
    }
}

fn is_usual(folder: &Path) -> bool {
    is_named_for_migrations(folder) || has_part(folder, &USUAL)
}

fn is_named_for_migrations(folder: &Path) -> bool {
    folder.to_string_lossy().to_lowercase().contains("migrat")
}

fn has_part(folder: &Path, names: &[&str]) -> bool {
    (folder.iter()).any(|part| names.iter().any(|name| part.eq_ignore_ascii_case(name)))
}
