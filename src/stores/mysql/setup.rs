//! Runs a group's set-up script, and removes again what it created.
//!
//! A ledger table lists the script's digest and the objects that appeared while it ran. It is in the
//! database itself so that it travels with a snapshot.

use std::collections::BTreeSet;

use mysql::prelude::Queryable;

use super::Admin;
use super::seed::quoted;
use crate::base::error::{Error, Result};
use crate::base::text::digest;
use crate::model::{Endpoint, SetupScript};

/// The kind of the ledger's row that holds the digest. It is written last.
const FINISHED: &str = "finished";

/// A kind, as `DROP` spells it, and a name.
type Object = (String, String);

pub(super) struct Setup {
    name: String,
    sql: String,
    prefix: String,
    /// What was there before the script began, while the ledger does not list its objects yet.
    before: Option<BTreeSet<Object>>,
}

impl Setup {
    pub fn new(file: &SetupScript, prefix: &str, keys: Option<u64>) -> Result<Self> {
        let name = file.name.clone();
        let mut sql = file.text().replace("${prefix}", prefix);
        match keys {
            Some(keys) => sql = sql.replace("${keys}", &keys.to_string()),
            None if sql.contains("${keys}") => {
                return Err(Error::usage(format_args!(
                    "{name} uses ${{keys}}, but the group sets no `keys`"
                )));
            }
            None => {}
        }
        let prefix = prefix.to_owned();
        Ok(Self {
            name,
            sql,
            prefix,
            before: None,
        })
    }

    fn ledger(&self) -> Object {
        (
            "TABLE".to_owned(),
            format!("{}twinbench_setup", self.prefix),
        )
    }

    /// Runs the script unless its work is there already, and says whether it ran.
    pub fn load(&mut self, admin: &mut Admin, endpoint: &Endpoint) -> Result<bool> {
        let finished = (FINISHED.to_owned(), digest(&self.sql));
        if self.listed(admin)?.contains(&finished) {
            return Ok(false);
        }
        self.remove(admin)?;
        let before = self.objects(admin)?;
        self.before = Some(before.clone());
        self.run(endpoint).map_err(|e| e.during(&self.name))?;
        let mut rows: Vec<_> = self.objects(admin)?.difference(&before).cloned().collect();
        rows.push(finished);
        let ledger = quoted(&self.ledger().1);
        admin.run(format!(
            "CREATE TABLE {ledger} (kind VARCHAR(16), name VARBINARY(256), PRIMARY KEY (kind, name))"
        ))?;
        let insert = format!("INSERT INTO {ledger} VALUES (?, ?)");
        admin.call(move |conn| {
            rows.into_iter()
                .try_for_each(|row| conn.exec_drop(&insert, row))
        })?;
        self.before = None;
        Ok(true)
    }

    /// On a connection of its own, so that what the script sets for its session ends with it.
    fn run(&self, endpoint: &Endpoint) -> Result<()> {
        let mut admin = Admin::connect(endpoint)?;
        // A recursive CTE is the usual way to make rows, and MySQL stops one at 1,000 by default.
        // Each product knows only one of the two settings.
        for limit in ["cte_max_recursion_depth", "max_recursive_iterations"] {
            let _ = admin.run(format!("SET SESSION {limit} = {}", u32::MAX));
        }
        admin.run(self.sql.trim_end())?;
        admin.run("COMMIT")
    }

    /// The names of the tables that the script made.
    pub fn tables(&self, admin: &mut Admin) -> Result<Vec<String>> {
        let listed = self.listed(admin)?.into_iter();
        Ok(listed
            .filter(|(kind, _)| kind == "TABLE")
            .map(|(_, name)| name)
            .collect())
    }

    /// Drops what this script made, or another before it.
    pub fn remove(&mut self, admin: &mut Admin) -> Result<()> {
        let mut made = match self.before.take() {
            Some(before) => self.objects(admin)?.difference(&before).cloned().collect(),
            None => self.listed(admin)?,
        };
        made.retain(|(kind, _)| kind != FINISHED);
        let drops = std::iter::once(self.ledger())
            .chain(made)
            .map(|(kind, name)| format!("DROP {kind} IF EXISTS {};", quoted(&name)));
        admin.run(format!(
            "SET foreign_key_checks = 0; {} SET foreign_key_checks = 1",
            drops.collect::<String>()
        ))
    }

    fn listed(&self, admin: &mut Admin) -> Result<Vec<Object>> {
        let ledger = self.ledger();
        if !self.objects(admin)?.contains(&ledger) {
            return Ok(Vec::new());
        }
        admin.rows(format!("SELECT kind, name FROM {}", quoted(&ledger.1)))
    }

    /// Whatever in the database has our prefix. Anything else may be someone else's.
    fn objects(&self, admin: &mut Admin) -> Result<BTreeSet<Object>> {
        let mut all: Vec<Object> = admin.rows(
            "SELECT IF(table_type = 'VIEW', 'VIEW', 'TABLE'), table_name \
             FROM information_schema.tables WHERE table_schema = DATABASE()",
        )?;
        all.extend(admin.rows(
            "SELECT routine_type, routine_name \
             FROM information_schema.routines WHERE routine_schema = DATABASE()",
        )?);
        Ok(all
            .into_iter()
            .filter(|(_, name)| name.starts_with(&self.prefix))
            .collect())
    }
}
