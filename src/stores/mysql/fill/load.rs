//! Sends one table's rows, and asks the server whether they came out right.

use std::ops::Range;
use std::sync::Arc;

use super::existing;
use super::rows::{Plan, TablePlan, TableRows};
use super::schema::ForeignKey;
use crate::base::error::{Error, ErrorKind, Result};
use crate::stores::mysql::Admin;
use crate::stores::mysql::seed::{TableLoad, Transfer, quoted};

/// The rows of each table that are tried before any is kept.
const REHEARSED_ROWS: u64 = 200;

pub(super) struct Load {
    plan: Arc<Plan>,
    at: usize,
    /// For each foreign key, how many of its values had no parent before.
    orphans: Vec<u64>,
}

impl Load {
    pub fn new(plan: &Arc<Plan>, at: usize, admin: &mut Admin) -> Result<Self> {
        let table = &plan.tables[at];
        let keys = table.definition.foreign_keys.iter();
        let before = |key| match table.existing {
            0 => Ok(0),
            _ => orphans(admin, table, key),
        };
        Ok(Self {
            plan: Arc::clone(plan),
            at,
            orphans: keys.map(before).collect::<Result<_>>()?,
        })
    }

    pub fn table(&self) -> &TablePlan {
        &self.plan.tables[self.at]
    }

    /// Brings out what only the server knows, such as a check that was not understood.
    pub fn rehearse(&self, admin: &mut Admin) -> Result<()> {
        // Other engines cannot take the rows back.
        if !self
            .table()
            .definition
            .engine
            .eq_ignore_ascii_case("InnoDB")
        {
            return Ok(());
        }
        let rows = 0..self.table().rows.min(REHEARSED_ROWS);
        (self.transfer().rehearse(admin, rows)).map_err(|error| self.explain(error))
    }

    /// Foreign keys were not checked during the load, since parents and children came together.
    pub fn verify(&self, admin: &mut Admin) -> Result<()> {
        let table = self.table();
        let fail = |why| Error::failed(why).during(format_args!("filling {}", table.label));
        let (found, expected) = (
            existing::count(admin, &table.definition)?,
            table.existing + table.rows,
        );
        if found < expected {
            let engine = &table.definition.engine;
            return Err(fail(format!(
                "it has {found} rows in place of {expected}; does its engine {engine} keep rows?"
            )));
        }
        for (key, before) in table.definition.foreign_keys.iter().zip(&self.orphans) {
            if orphans(admin, table, key)? > *before {
                return Err(fail(format!(
                    "the foreign key {} has values that {} lacks; give {} only values that it has",
                    key.name,
                    key.parent,
                    key.columns.join(", ")
                )));
            }
        }
        Ok(())
    }
}

impl TableLoad for Load {
    fn transfer(&self) -> Transfer {
        let definition = &self.table().definition;
        let written = definition
            .columns
            .iter()
            .filter(|it| it.generated.is_none());
        Transfer {
            table: definition.qualified(),
            columns: Some(
                written
                    .map(|it| (it.name.clone(), it.kind.is_binary()))
                    .collect(),
            ),
            source: Arc::new(TableRows(Arc::clone(&self.plan), self.at)),
        }
    }

    fn rows(&self) -> Range<u64> {
        0..self.table().rows
    }

    /// Only InnoDB's primary key decides where a row lies.
    fn may_split(&self) -> bool {
        let definition = &self.table().definition;
        definition.primary_key().is_some() && definition.engine.eq_ignore_ascii_case("InnoDB")
    }

    fn explain(&self, error: Error) -> Error {
        #[rustfmt::skip]
        const ABOUT_VALUES: [&str; 9] = [
            "constraint", "duplicate", "out of range", "truncated", "incorrect", "too long", "null",
            "no partition", "division by",
        ];
        let text = error.to_string().to_lowercase();
        if error.kind() == ErrorKind::Failed && ABOUT_VALUES.iter().any(|it| text.contains(it)) {
            return self.table().refuse(format!(
                "{error}; give the columns concerned a `range`, `choices`, `length` or `null` \
                 that the server accepts"
            ));
        }
        error.during(format_args!("filling {}", self.table().label))
    }
}

/// How many of the key's different values its parent lacks.
fn orphans(admin: &mut Admin, table: &TablePlan, key: &ForeignKey) -> Result<u64> {
    let ours: Vec<_> = key.columns.iter().map(|it| quoted(it)).collect();
    let equal = |(ours, theirs): (&String, &String)| format!("p.{} = c.{ours}", quoted(theirs));
    let equal: Vec<_> = ours.iter().zip(&key.parent_columns).map(equal).collect();
    let counts = admin.rows(format!(
        "SELECT COUNT(*) FROM (SELECT DISTINCT {} FROM {} WHERE {} IS NOT NULL) c \
         LEFT JOIN {}.{} p ON {} WHERE p.{} IS NULL",
        ours.join(", "),
        table.definition.qualified(),
        ours.join(" IS NOT NULL AND "),
        quoted(&key.parent_database),
        quoted(&key.parent),
        equal.join(" AND "),
        quoted(&key.parent_columns[0]),
    ))?;
    Ok(counts.first().copied().unwrap_or(0))
}
