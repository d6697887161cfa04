//! Follows a script's statements to the tables that it leaves.

use std::collections::BTreeMap;

use super::clause::Clause;
use super::columns;
use crate::model::TableSketch;

/// A database and a table.
type Name = (String, String);

pub(super) struct Tables {
    database: String,
    all: BTreeMap<Name, TableSketch>,
}

impl Tables {
    pub fn new() -> Self {
        Self {
            database: "sbtest".to_owned(),
            all: BTreeMap::new(),
        }
    }

    /// Those in the database that the script ends in, by name.
    pub fn finish(self) -> Vec<TableSketch> {
        let own = self.all.into_iter().filter(|it| it.0.0 == self.database);
        own.map(|((_, name), table)| TableSketch { name, ..table })
            .collect()
    }

    /// `None` for a statement that it cannot follow.
    pub fn apply(&mut self, mut sql: Clause) -> Option<()> {
        let is_unique = sql.eat("CREATE UNIQUE INDEX");
        if is_unique || sql.eat("CREATE INDEX") {
            let name = sql.name();
            sql.seek("ON");
            columns::add_index(self.table(&mut sql)?, name, sql.columns(), is_unique);
        } else if sql.eat("DROP INDEX") {
            let name = sql.name()?;
            sql.seek("ON");
            columns::drop_index(self.table(&mut sql)?, &name);
        } else if sql.eat_any(&["CREATE TABLE", "CREATE OR REPLACE TABLE"]) {
            self.create(sql)?;
        } else if sql.eat_any(&["ALTER TABLE", "ALTER IGNORE TABLE", "ALTER ONLINE TABLE"]) {
            self.alter(sql)?;
        } else if sql.eat_any(&["DROP TABLE", "DROP TABLES"]) {
            for mut part in sql.list() {
                self.all.remove(&self.name(&mut part)?);
            }
        } else if sql.eat_any(&["RENAME TABLE", "RENAME TABLES"]) {
            for mut part in sql.list() {
                let old = self.name(&mut part)?;
                part.eat("TO");
                self.rename(&old, self.name(&mut part)?);
            }
        } else if sql.eat_any(&["INSERT IGNORE", "INSERT", "REPLACE"]) {
            sql.eat("INTO");
            self.table(&mut sql)?.has_rows |= !sql.has("SELECT");
        } else if sql.eat("USE") {
            self.database = sql.name()?;
        }
        Some(())
    }

    fn name(&self, sql: &mut Clause) -> Option<Name> {
        let first = sql.name()?;
        Some(match sql.eat(".") {
            true => (first, sql.name()?),
            false => (self.database.clone(), first),
        })
    }

    fn table(&mut self, sql: &mut Clause) -> Option<&mut TableSketch> {
        self.all.get_mut(&self.name(sql)?)
    }

    fn create(&mut self, mut sql: Clause) -> Option<()> {
        let may_exist = sql.eat("IF NOT EXISTS");
        let (name, mut table) = (self.name(&mut sql)?, TableSketch::default());
        if sql.eat_any(&["LIKE", "( LIKE"]) {
            table = self.table(&mut sql)?.clone();
            table.has_rows = false;
        } else if sql.eat("(") && !sql.eat("SELECT") {
            sql.list()
                .into_iter()
                .for_each(|item| _ = columns::add(&mut table, item));
        }
        if !(may_exist && self.all.contains_key(&name)) {
            self.all.insert(name, table);
        }
        Some(())
    }

    fn alter(&mut self, mut sql: Clause) -> Option<()> {
        let mut name = self.name(&mut sql)?;
        for mut change in sql.list() {
            let renames_part = { change }.eat_any(&["RENAME COLUMN", "RENAME INDEX", "RENAME KEY"]);
            if !renames_part && change.eat_any(&["RENAME TO", "RENAME AS", "RENAME"]) {
                let old = std::mem::replace(&mut name, self.name(&mut change)?);
                self.rename(&old, name.clone());
            } else {
                columns::alter(self.all.get_mut(&name)?, change);
            }
        }
        Some(())
    }

    fn rename(&mut self, old: &Name, new: Name) {
        let columns = self.all.values_mut().flat_map(|it| &mut it.columns);
        for parent in columns
            .filter_map(|it| it.parent.as_mut())
            .filter(|it| **it == old.1)
        {
            parent.clone_from(&new.1);
        }
        let table = self.all.remove(old);
        self.all.extend(table.map(|table| (new, table)));
    }
}
