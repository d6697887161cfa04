//! Finds server programs, and asks them what they are.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::child::Child;
use crate::error::{Error, Result};
use crate::store::Store;

#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub path: PathBuf,
    pub product: &'static str,
    /// Empty if the program does not say.
    pub version: String,
}

/// What a store's servers are called, its own first.
pub(super) fn names(store: Store) -> [&'static str; 2] {
    match store {
        Store::Redis => ["redis-server", "valkey-server"],
        Store::Mysql => ["mysqld", "mariadbd"],
    }
}

/// Every executable called `name` on `PATH`, then in `/usr/sbin`, which a user's `PATH` often lacks.
pub(super) fn on_path(name: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let dirs: Vec<_> = std::env::split_paths(&path).collect();
    (dirs.into_iter().chain(["/usr/sbin".into()]))
        .filter_map(move |dir| std::path::absolute(dir.join(&name)).ok())
        .filter(|path| path.is_file())
        .filter(|path| rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok())
}

/// The working servers for `store` on this machine, each once.
pub(super) fn all(store: Store) -> impl Iterator<Item = Program> {
    let mut seen = HashSet::new();
    (names(store).into_iter().flat_map(on_path))
        .filter(move |path| seen.insert(path.canonicalize().ok()))
        .filter_map(move |path| Program::at(store, path).ok())
}

impl Program {
    /// The program that a suite names: a path, or a bare name to look up.
    pub fn named(store: Store, name: &Path) -> Result<Self> {
        let shown = name.display();
        if name.components().count() > 1 {
            return Self::at(store, name.to_owned());
        }
        let missing = || Error::failed(format_args!("{shown} is not on PATH or in /usr/sbin"));
        Self::at(store, on_path(name).next().ok_or_else(missing)?)
    }

    pub fn at(store: Store, path: PathBuf) -> Result<Self> {
        let mut command = Command::new(&path);
        if store == Store::Mysql {
            command.arg("--no-defaults");
        }
        command.arg("--version");
        let (product, version) = identify(store, &Child::run(command, Duration::from_secs(60))?);
        Ok(Self {
            path,
            product,
            version,
        })
    }

    /// Whether this is the store's own product, in a version that begins with `wanted`.
    pub fn is(&self, store: Store, wanted: &str) -> bool {
        let rest = self.version.strip_prefix(wanted);
        self.product == store.title() && rest.is_some_and(|r| r.is_empty() || r.starts_with('.'))
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        write!(f, "{} {} at {path}", self.product, self.version)
    }
}

/// The product and version in the output of `--version`.
fn identify(store: Store, output: &str) -> (&'static str, String) {
    let marker = match store {
        Store::Redis => " v=",
        Store::Mysql => " Ver ",
    };
    let (before, after) = output.split_once(marker).unwrap_or_default();
    let product = match store {
        Store::Redis if before.ends_with("Redis server") => "Redis",
        // Valkey 7 calls itself just "Server".
        Store::Redis if before.ends_with("Valkey server") || before == "Server" => "Valkey",
        Store::Mysql if after.contains("MariaDB") => "MariaDB",
        Store::Mysql if after.contains("Percona") => "Percona Server",
        Store::Mysql if !after.is_empty() => "MySQL",
        _ => "an unknown server",
    };
    (product, leading_version(after).to_owned())
}

/// `10.11.6` of `10.11.6-MariaDB-log`.
pub(super) fn leading_version(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    &text[..end.unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_matches_whole_numbers_of_the_named_product_only() {
        let is = |store, output, wanted| {
            let (product, version) = identify(store, output);
            let path = PathBuf::new();
            let program = Program {
                path,
                product,
                version,
            };
            program.is(store, wanted)
        };
        let (redis, mysql) = (Store::Redis, Store::Mysql);
        assert!(is(redis, "Redis server v=8.2.1 sha=0", "8"));
        assert!(is(redis, "Redis server v=8.2.1 sha=0", "8.2.1"));
        assert!(!is(redis, "Redis server v=8.21.0 sha=0", "8.2"));
        assert!(!is(redis, "Valkey server v=8.1.0 sha=0", "8"));
        assert!(is(mysql, "mysqld  Ver 8.4.2-0ubuntu1 for Linux", "8.4"));
        assert!(!is(mysql, "mysqld  Ver 10.11.6-MariaDB for Linux", "10"));
    }
}
